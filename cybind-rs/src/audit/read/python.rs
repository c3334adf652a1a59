//! What a Python module shows of the libraries that it loads itself, through `ctypes` or `cffi`.

use memchr::memmem;

use super::reader::Reader;
use super::text;
use crate::audit::inventory::{Binary, Call, Use};
use crate::audit::outcome::Evidence;
use crate::base::error::Result;

/// The ways to load a library in `ctypes` and in `cffi`.
const LOADERS: [&str; 3] = ["CDLL", "cdll.", "dlopen("];
/// What a module may have if it leaves the loading to another module, or calls a loader by another name.
const HINTS: [&str; 4] = ["ctypes", ".so.", ".so\"", ".so'"];
const FINDER: &str = "find_library(";
/// A module with this many of a library's functions is a binding, whoever loads the library for it.
const FEWEST_IN_BINDING: usize = 20;
/// Larger modules are generated tables of data.
const MOST_MODULE_BYTES: u64 = 8 << 20;

/// Whether a file is a Python module that is worth searching. A package's own tests are not.
pub fn is_searched(path: &str, length: u64) -> bool {
    let is_test = || path.split('/').any(|part| ["test", "tests"].contains(&part));
    path.ends_with(".py") && length <= MOST_MODULE_BYTES && !is_test()
}

pub fn may_load_a_library(source: &[u8]) -> bool {
    has_any(source, &LOADERS) || has_any(source, &HINTS)
}

fn has_any(source: &[u8], texts: &[&str]) -> bool {
    texts.iter().any(|text| memmem::find(source, text.as_bytes()).is_some())
}

/// `libNAME.so` for each `find_library("NAME")`.
fn files_to_find(code: &str) -> impl Iterator<Item = String> {
    let names = code
        .split(FINDER)
        .skip(1)
        .filter_map(|rest| rest.strip_prefix(['"', '\''])?.split(['"', '\'']).next());
    names.map(|name| format!("lib{name}.so"))
}

impl Reader<'_> {
    /// Adds a text file: a Python module, or a file that may state a release. `owner` is `None` if no package
    /// lists it.
    pub(super) fn add_text(&mut self, owner: Option<usize>, path: &str, source: &str) -> Result<()> {
        owner.into_iter().for_each(|owner| self.add_stated_release(owner, path, source));
        if !is_searched(path, source.len() as u64) || !may_load_a_library(source.as_bytes()) {
            return Ok(());
        }
        let mut module = Binary { path: path.to_owned(), ..Binary::default() };
        let code =
            String::from_iter(source.split_inclusive('\n').filter(|it| !it.trim_start().starts_with('#')));
        for file in
            text::file_names(code.as_bytes()).map(|(file, _)| file.to_owned()).chain(files_to_find(&code))
        {
            if let Some(library) = self.knowledge.library_in_file(&file)? {
                module.use_of(library, Evidence::Ctypes, None);
            }
        }
        let (has_loader, named) = (has_any(source.as_bytes(), &LOADERS), module.uses.len());
        if !has_loader && named == 0 && !code.contains(HINTS[0]) {
            return Ok(());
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
        // Without a loader, a file's name alone may be in a list of files, and a few functions' names in a comment.
        let is_used = |(at, usage): &(usize, Use<'_>)| {
            has_loader || usage.calls.len() >= if *at < named { 1 } else { FEWEST_IN_BINDING }
        };
        module.uses = module.uses.into_iter().enumerate().filter(is_used).map(|(_, usage)| usage).collect();
        if !module.uses.is_empty() {
            self.keep(module.uses.len())?;
            module.owner = owner.unwrap_or_else(|| self.add_loose_owner(path));
            self.inventory.binaries.push(module);
        }
        Ok(())
    }
}
