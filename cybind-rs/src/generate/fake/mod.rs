//! Builds fake shared libraries, which have a release's symbols and layouts and need no device.
//!
//! A fake is tables of one release's functions and types, and the C code in `templates/fake/common/` that reads
//! those tables. Start reading at `build`, below.
//!
//! - `symbols` lists what the library exports.
//! - `parameters` turns each parameter's role into what the fake does with its memory.
//! - `types` describes each type's layout, and `by_value` finds a C type that is passed in the same way.
//! - `defaults` gives the scripts that the fake starts with.
//! - `source` writes all of that as C, and `compiler` builds it and puts it in place.

mod by_value;
mod c_text;
mod compiler;
mod defaults;
mod parameters;
mod source;
mod symbols;
mod types;

use std::path::{Path, PathBuf};

use self::compiler::{Compiler, Unit};
use crate::base::error::Result;
use crate::base::parallel;
use crate::model::Library;
use crate::model::release::Release;
use crate::spec::LibrarySpec;
use crate::spec::workspace::Project;

/// One version of one library, to be faked.
pub struct Fake<'a> {
    pub spec: &'a LibrarySpec,
    /// Every known version of the library, oldest first.
    pub versions: Vec<Version>,
    /// The position of the wanted one.
    pub wanted: usize,
    /// Whether to export the symbols that the real library keeps although its headers have dropped them.
    pub exports_older_symbols: bool,
}

pub struct Version {
    /// The exact patch, unless the version is a folder of headers.
    pub patch: Release,
    pub library: Library,
}

pub struct Built {
    pub path: PathBuf,
    pub title: String,
    pub exported: usize,
    /// How many symbols the real library is known to have beyond those.
    pub left_out: usize,
}

impl Fake<'_> {
    fn version(&self) -> &Version {
        &self.versions[self.wanted]
    }
}

/// Builds each fake into `folder`. Nothing there changes unless all of them build.
pub fn build<'a>(project: &Project, fakes: &[Fake<'a>], folder: &Path) -> Result<Vec<Built>> {
    let compiler = Compiler::new(&project.templates)?;
    let compile = |fake: &Fake<'a>| {
        let (spec, patch) = (fake.spec, fake.version().patch);
        let (symbols, title) = (symbols::of(fake)?, project.specs.title(&spec.series(), patch));
        let unit = Unit {
            spec,
            soname: spec.required_file(patch)?.linux,
            source: source::of(project, fake, &symbols, &title)?,
        };
        compiler.compile(&unit)?;
        let exported = symbols.iter().filter(|symbol| symbol.is_exported).count();
        let built =
            Built { path: folder.join(&unit.soname), title, exported, left_out: symbols.len() - exported };
        Ok((unit, built))
    };
    let (common, compiled) = parallel::join(|| compiler.compile_common(), || parallel::map(fakes, compile));
    common?;
    let (units, built): (Vec<Unit<'_>>, Vec<Built>) = compiled.into_iter().collect::<Result<_>>()?;
    parallel::map(&units, |unit| compiler.link(unit)).into_iter().collect::<Result<()>>()?;
    compiler.install(&units, folder)?;
    Ok(built)
}
