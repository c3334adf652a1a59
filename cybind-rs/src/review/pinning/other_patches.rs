//! Compares the other published patches of a release with its pin, and keeps those whose ABI differs.

use std::collections::BTreeMap;

use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::selection::Selection;
use crate::headers::sources::{Origin, Sources};
use crate::headers::wheels::{Compared, Pin};
use crate::model::release::{Release, Series};
use crate::model::{Catalog, Library, Model};
use crate::review::layout_diff::{self, Finding, Rule};
use crate::spec::{LibrarySpec, Specs};

/// Compares the selected versions for which the lock has no valid result, or all of them if `again` is set.
///
/// Unless `again` is set, a failure of pip's index is only a warning, and a later run tries once more. A patch
/// whose headers cannot be read is reported once, and the lock keeps the cause.
pub fn compare_other_patches(
    sources: &mut Sources,
    catalog: &mut Catalog,
    selection: &Selection,
    again: bool,
) -> Result<()> {
    let pins = &sources.pins;
    let mut pending: BTreeMap<(Series, Release), Vec<(&LibrarySpec, String)>> = BTreeMap::new();
    for spec in &selection.libraries {
        for release in pins.releases(&spec.series()).into_iter().filter(|it| selection.has(spec, *it)) {
            let Some(origin) = Origin::of_release(pins, spec, release)? else { continue };
            let inputs = origin.fingerprint(&pins.project.specs);
            let is_known = |pin: &Pin| pin.compared.get(&spec.name).is_some_and(|it| it.inputs == inputs);
            if origin.pin.is_some_and(|pin| again || !is_known(pin)) {
                pending.entry((spec.series(), release)).or_default().push((spec, inputs));
            }
        }
    }
    for (key, libraries) in pending {
        match compare_release(sources, &key, &libraries, catalog) {
            Ok(pin) => _ = sources.pins.lock.pins.insert(key, pin),
            Err(error) if again => return Err(error),
            // The index would fail for the other releases too, and slowly.
            Err(error) => {
                console::warnings(&error.context("other patches are not compared with their pins"));
                break;
            }
        }
    }
    Ok(())
}

/// Returns the release's pin with the new results. Each of `libraries` comes with its fingerprint.
fn compare_release(
    sources: &mut Sources,
    key @ (series, _): &(Series, Release),
    libraries: &[(&LibrarySpec, String)],
    catalog: &mut Catalog,
) -> Result<Pin> {
    let pins = &sources.pins;
    let mut pin = pins.lock.pins[key].clone();
    let specs = Vec::from_iter(libraries.iter().map(|(spec, _)| *spec));
    let needs = pins.needs(series, &specs)?;
    let mut published = pins.wheels.published_patches(&needs, &pin)?;
    // A patch that was withdrawn is still installed somewhere.
    published.extend(pin.patches.keys());
    published.retain(|patch| *patch != pin.patch && patch.patch.is_some());

    let (mut is_complete, mut models) = (true, Vec::new());
    for patch in published {
        let (other, results, fault) = match sources.pins.pin_for(series, &specs, patch) {
            Ok(other) => {
                let (results, fault) = compare_readable(sources, &specs, &pin, &other, catalog);
                let unlisted =
                    other.unavailable.iter().find(|(name, _)| !pin.unavailable.contains_key(*name));
                let unlisted = unlisted.map(|(_, requirement)| needs.unlisted(patch, requirement));
                // The wheel may still be published, so a later run asks again.
                is_complete &= unlisted.is_none();
                (Some(other), results, fault.or(unlisted.map(Error::lasting)))
            }
            Err(error) => (None, BTreeMap::new(), Some(error)),
        };
        match fault {
            Some(error) => {
                is_complete &= error.is_lasting();
                if !error.is_lasting() || sources.pins.note_unreadable(series, patch, &error) {
                    console::warnings(
                        &error.context(format!("{} is not compared with its pin", needs.title(patch))),
                    );
                }
            }
            None => _ = sources.pins.lock.unreadable.remove(&(series.clone(), patch)),
        }
        let Some(other) = other else { continue };
        for (name, model) in results {
            let Compared { alike, differs, .. } = pin.compared.entry(name.clone()).or_default();
            let (right, outdated) = if model.is_some() { (differs, alike) } else { (alike, differs) };
            right.insert(patch);
            outdated.remove(&patch);
            models.push((name, patch, model));
        }
        match pin.patches.get_mut(&patch) {
            Some(known) => known.wheels.extend(other.wheels),
            None => _ = pin.patches.insert(patch, other),
        }
    }
    for (spec, inputs) in libraries {
        pin.compared.entry(spec.name.clone()).or_default().inputs =
            if is_complete { inputs.clone() } else { String::new() };
    }
    sources.pins.refresh_other_patches(series, &mut pin)?;
    for (name, patch, model) in models {
        match model {
            Some(model) => _ = catalog.patches.entry(name).or_default().insert(patch, model),
            None => _ = catalog.patches.get_mut(&name).map(|versions| versions.remove(&patch)),
        }
    }
    Ok(pin)
}

/// As `compare_patch`, for the libraries whose headers can be read. The error is that of the first other one.
fn compare_readable(
    sources: &Sources,
    libraries: &[&LibrarySpec],
    pin: &Pin,
    other: &Pin,
    catalog: &Catalog,
) -> (BTreeMap<String, Option<Library>>, Option<Error>) {
    match compare_patch(sources, libraries, pin, other, catalog) {
        Ok(results) => (results, None),
        Err(error) => {
            let singly = libraries.iter().filter(|_| error.is_lasting() && libraries.len() > 1);
            let results = singly.filter_map(|spec| compare_patch(sources, &[spec], pin, other, catalog).ok());
            (results.flatten().collect(), Some(error))
        }
    }
}

/// Maps each library that `other` has to its model there, or to `None` if its ABI is the same as in `pin`.
fn compare_patch(
    sources: &Sources,
    libraries: &[&LibrarySpec],
    pin: &Pin,
    other: &Pin,
    catalog: &Catalog,
) -> Result<BTreeMap<String, Option<Library>>> {
    let (pins, mut results, mut changed) = (&sources.pins, BTreeMap::new(), Vec::new());
    for spec in libraries {
        let origins = Origin::of_pin(pins, spec, pin, true)?.zip(Origin::of_pin(pins, spec, other, false)?);
        let Some((pinned, origin)) = origins else { continue };
        results.insert(spec.name.clone(), None);
        if origin.locations != pinned.locations {
            changed.push(Origin { must_parse: true, ..origin });
        }
    }
    for model in sources.load_each(&changed)? {
        let pinned = catalog.pins_of(&model.name).get(&pin.patch.without_patch());
        let pinned =
            pinned.ok_or_else(|| Error::new(format!("the pin of `{}` is not loaded", model.name)))?;
        let (old, new) = if other.patch < pin.patch { (&model, pinned) } else { (pinned, &model) };
        if abi_differs(&pins.project.specs, old, new) {
            results.insert(model.name.clone(), Some(model));
        }
    }
    Ok(results)
}

/// Additions, new names and moved sentinels do not count.
fn abi_differs(specs: &Specs, old: &Library, new: &Library) -> bool {
    let side = |library: &Library| Model {
        label: library.label.clone(),
        libraries: vec![library.clone()],
        ..Model::default()
    };
    let counts = |finding: &Finding| finding.is_breaking() || finding.rule == Rule::GrowthHeld;
    old.items != new.items
        && layout_diff::compare_headers(specs, (None, &side(old)), (None, &side(new)))
            .findings
            .iter()
            .any(counts)
}
