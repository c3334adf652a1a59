//! The published patches whose ABI differs from that of their release's pin.

use super::library::{self, Scope};
use super::{Finding, Sides};
use crate::compat::layout::Declarations;
use crate::model::Catalog;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

pub struct Patch<'a> {
    pub release: Release,
    pub declarations: Declarations<'a>,
    /// With the pin as the old side, whichever came first.
    pub findings: Vec<Finding>,
}

/// Those of the releases in `pins`, oldest first.
pub fn of<'a>(
    spec: &LibrarySpec,
    catalog: &'a Catalog,
    pins: &[(Release, &Declarations<'_>)],
) -> Vec<Patch<'a>> {
    let patches = catalog.patches_of(&spec.name).iter().filter_map(|(&release, library)| {
        let (_, pin) = pins.iter().find(|pin| pin.0.without_patch() == release.without_patch())?;
        let declarations = Declarations::new(library);
        let findings = library::compare(Some(spec), Sides { old: pin, new: &declarations }, Scope::All);
        Some(Patch { release, declarations, findings })
    });
    patches.collect()
}
