//! Finds the library versions that a binary could load.

use std::collections::BTreeSet;

use super::built::Built;
use super::components::Component;
use super::facts::TargetFacts;
use super::installed::LibraryCopy;
use super::inventory::{Supply, Use};
use super::known::Positions;
use super::notes::Notes;
use super::numbering::{OutOfRange, for_major};
use super::outcome::{Basis, Evidence};
use super::requirements::Required;

/// The versions that one use of a library is compared with.
pub struct Compared<'s, 'a> {
    pub basis: Basis,
    pub positions: Positions,
    /// Every version whose file has a name that the binary would load.
    pub loadable: Positions,
    /// The copies of the library inside the target that the binary could load.
    pub copies: Vec<&'s LibraryCopy<'s, 'a>>,
    /// Set if the compared versions have another file name than the one that the binary needs.
    pub other_file: Option<String>,
}

pub fn choose<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    component: &Component<'_, '_>,
    usage: &Use<'a>,
    built: &Built<'_>,
    required: &Required,
    major: Option<u32>,
    notes: &mut Notes,
) -> Compared<'s, 'a> {
    let (library, built) = (usage.library, built.positions());
    let mut loadable = usage.loadable();
    if !usage.is_portable() {
        let files = BTreeSet::from_iter(built.iter().map(|at| &library.versions[*at].file));
        loadable.retain(|at| usage.file.is_some() || files.contains(&library.versions[*at].file));
    }
    let copies = copies_for(facts, component, usage, &built, &loadable);
    let of_copies = Positions::from_iter(copies.iter().flat_map(|copy| &copy.placed.positions).copied());
    let with = |basis, positions| Compared {
        basis,
        positions,
        loadable: loadable.clone(),
        copies: Vec::new(),
        other_file: None,
    };

    if let (Some(file), true) = (&usage.file, loadable.is_empty()) {
        notes.doubt(library.unknown_file(file));
        return with(Basis::UnknownFile, Positions::new());
    }
    let has_own_copy =
        copies.iter().any(|copy| copy.installed.owner == component.owner_at) && built.is_subset(&of_copies);
    if usage.evidence == Evidence::LinkedIn || has_own_copy {
        return with(Basis::OwnCopy, Positions::new());
    }
    if let Some(placed) = facts.options.machine.as_ref().and_then(|machine| machine.versions_of(library)) {
        if placed.beyond == Some(OutOfRange::Older) && !component.is_vendor() {
            library.note_if_out_of_range(
                &placed,
                &format!("the `{}` library of the named driver", library.spec.name),
                notes,
            );
        }
        return with(Basis::Driver, placed.positions);
    }
    if let Some(release) = facts.options.against.of(library).filter(|_| !component.is_vendor()) {
        let placed = library.place_release(release);
        library.note_if_out_of_range(&placed, &format!("{} {release}", library.product), notes);
        let file = library.spec.file(release).map(|file| file.linux);
        let other_file = file.filter(|file| {
            !usage.is_portable() && loadable.iter().all(|at| library.versions[*at].file != *file)
        });
        return Compared { other_file, ..with(Basis::Option, placed.positions) };
    }
    if !copies.is_empty() {
        return Compared { copies, ..with(Basis::Installed, of_copies) };
    }
    let supply = facts.inventory.supply;
    if supply != Supply::Anywhere && (supply != Supply::Installer || library.comes_with_system()) {
        return with(Basis::NotInstalled, Positions::new());
    }
    let Some(allowed) = &required.enforced else {
        // A wheel for one major is installed beside that major's wheels, even where a soname spans majors.
        let of_major =
            major.filter(|_| supply == Supply::Installer).map(|it| for_major(facts.knowledge, library, it));
        let of_major =
            of_major.map(|positions| &positions & &loadable).filter(|positions| !positions.is_empty());
        return with(Basis::EveryVersion, of_major.unwrap_or_else(|| loadable.clone()));
    };
    let (positions, newest) = (&allowed.positions & &loadable, library.versions.len() - 1);
    if !positions.is_empty() {
        if allowed.allows_newer && loadable.contains(&newest) {
            let (product, newest) = (library.product, library.versions[newest].release);
            notes.note(format!(
                "Its requirements also allow releases after {product} {newest}, whose breaks are not known."
            ));
        }
        return with(Basis::Requirements, positions);
    }
    if let Some(at) = allowed.positions.last() {
        let other_file = Some(library.versions[*at].file.clone());
        return Compared { other_file, ..with(Basis::Requirements, allowed.positions.clone()) };
    }
    if !allowed.allows_newer {
        notes.doubt(format!("its requirements allow no known version of `{}`.", library.spec.name));
        return with(Basis::Requirements, positions);
    }
    let what = format!("each version of `{}` that it allows", library.spec.name);
    notes.doubt(library.out_of_range_note(&what, OutOfRange::Newer));
    with(Basis::Requirements, Positions::from([newest]))
}

/// The copy that the search path leads to, or else those that the component may load. If any of those has the
/// major that the component was built for, the others are left out.
fn copies_for<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    component: &Component<'_, '_>,
    usage: &Use<'a>,
    built: &Positions,
    loadable: &Positions,
) -> Vec<&'s LibraryCopy<'s, 'a>> {
    let major = |at: &usize| usage.library.versions[*at].release.major;
    let is_loadable = |copy: &LibraryCopy| {
        copy.installed.holds(usage.library) && !copy.placed.positions.is_disjoint(loadable)
    };
    // An image may hold a stub or a fallback of the driver, but it runs with that of its host.
    if usage.library.comes_with_system() && facts.inventory.supply == Supply::Nowhere {
        return Vec::new();
    }
    let mut copies = match usage.found {
        Some(at) => Vec::from_iter(Some(&facts.copies.all[at]).filter(|copy| is_loadable(copy))),
        // The system loader does not take a copy that has been renamed for another binary.
        None if usage.evidence == Evidence::Imports && usage.file.is_some() => {
            facts.copies.visible(component, |copy| is_loadable(copy) && copy.installed.soname == copy.file)
        }
        None => facts.copies.visible(component, is_loadable),
    };
    let has_its_major = |copy: &&LibraryCopy| {
        copy.placed.positions.iter().any(|at| built.iter().any(|it| major(it) == major(at)))
    };
    if copies.iter().any(has_its_major) {
        copies.retain(has_its_major);
    }
    copies
}
