//! What a Python module shows of the libraries that it loads itself, through `ctypes` or `cffi`.

use memchr::memmem;

use super::reader::Reader;
use super::text;
use crate::audit::inventory::{Binary, Call};
use crate::audit::outcome::Evidence;
use crate::base::error::Result;

/// The ways to load a library in `ctypes` and in `cffi`.
const LOADERS: [&str; 3] = ["CDLL", "cdll.", "dlopen("];
/// Larger modules are generated tables of data.
const MOST_MODULE_BYTES: u64 = 8 << 20;

/// Whether a file is a Python module that is worth searching. A package's own tests are not.
pub fn is_searched(path: &str, length: u64) -> bool {
    let is_test = || path.split('/').any(|part| ["test", "tests"].contains(&part));
    path.ends_with(".py") && length <= MOST_MODULE_BYTES && !is_test()
}

pub fn loads_a_library(source: &[u8]) -> bool {
    LOADERS.iter().any(|loader| memmem::find(source, loader.as_bytes()).is_some())
}

impl Reader<'_> {
    /// Adds a text file: a Python module, or a file that may state a release. `owner` is `None` if no package
    /// lists it.
    pub(super) fn add_text(&mut self, owner: Option<usize>, path: &str, source: &str) -> Result<()> {
        owner.into_iter().for_each(|owner| self.add_stated_release(owner, path, source));
        if !is_searched(path, source.len() as u64) || !loads_a_library(source.as_bytes()) {
            return Ok(());
        }
        let mut module = Binary { path: path.to_owned(), ..Binary::default() };
        let code =
            String::from_iter(source.split_inclusive('\n').filter(|it| !it.trim_start().starts_with('#')));
        for (file, _) in text::file_names(code.as_bytes()) {
            if let Some(library) = self.knowledge.library_in_file(file)? {
                module.use_of(library, Evidence::Ctypes, None);
            }
        }
        for word in code.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_') {
            let Some((library, name)) = self.knowledge.declaring(word)? else { continue };
            // A name without a prefix may be any word, unless the module names the library's file too.
            if !library.spec.about.prefixes.is_empty() || module.uses.iter().any(|it| it.library.is(library))
            {
                let is_new = module.use_of(library, Evidence::Ctypes, None).calls.insert(Call::by_name(name));
                self.keep(usize::from(is_new))?;
            }
        }
        if !module.uses.is_empty() {
            self.keep(module.uses.len())?;
            module.owner = owner.unwrap_or_else(|| self.add_loose_owner(path));
            self.inventory.binaries.push(module);
        }
        Ok(())
    }
}
