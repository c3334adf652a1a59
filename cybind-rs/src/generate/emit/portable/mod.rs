//! The files that only portable modules have. Their functions and wrappers are those of the releases.

mod library;
mod report;
mod root;
mod trampolines;

use rayon::prelude::*;

pub use root::base_name;

pub use self::trampolines::name as trampoline_name;
use super::Files;
use super::handwritten::Handwritten;
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::spec::Specs;

/// The public feature.
pub const FEATURE: &str = "portable";

pub fn files(
    specs: &Specs,
    modules: &[Module<'_>],
    portables: &[Portable<'_>],
    handwritten: &Handwritten<'_>,
    templates: &Templates,
) -> Result<Files> {
    if portables.is_empty() {
        return Ok(Files::new());
    }
    let of_library = |portable: &Portable<'_>| library::files(specs, portable, templates);
    let mut files = root::files(specs, modules, portables, handwritten, templates)?;
    files.extend(portables.par_iter().map(of_library).collect::<Result<Vec<Files>>>()?.into_iter().flatten());
    files.extend(report::files(specs, portables, templates)?);
    Ok(files)
}
