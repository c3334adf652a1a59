//! The files that only portable modules have. Their functions and wrappers are those of the releases.

mod library;
mod opaque;
mod report;
mod root;
mod trampolines;

pub use library::files as library_files;
pub use root::base_name;

pub use self::trampolines::name as trampoline_name;
use super::Files;
use super::handwritten::Handwritten;
use super::shares::{PortableShare, Share};
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::spec::Specs;

/// The public feature.
pub const FEATURE: &str = "portable";

pub(super) fn needs_base_module(portable: &Portable<'_>, handwritten: &Handwritten<'_>) -> bool {
    portable.shares_handwritten() && handwritten.children.contains_key(&portable.base().view.origin)
}

pub(super) fn share(portable: &Portable<'_>, handwritten: &Handwritten<'_>) -> PortableShare {
    PortableShare {
        base: portable.base().view.origin.release,
        needs_base_module: needs_base_module(portable, handwritten),
        report: report::section(portable),
    }
}

pub fn shared_files(
    specs: &Specs,
    modules: &[Module<'_>],
    shares: &[Share<'_>],
    templates: &Templates,
) -> Result<Files> {
    if shares.iter().all(|share| share.portable.is_none()) {
        return Ok(Files::new());
    }
    let mut files = root::files(specs, modules, shares, templates)?;
    files.extend(report::files(specs, shares, templates)?);
    Ok(files)
}
