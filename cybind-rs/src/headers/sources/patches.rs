//! Compares the other published patches of a release with its pin, and keeps those whose ABI differs.

use std::collections::BTreeMap;

use super::{Selection, Sources};
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::wheels::{Compared, Pin};
use crate::model::release::{Release, Series};
use crate::model::{Catalog, Library, Model};
use crate::review::layout_diff::{self, Finding, Rule};
use crate::spec::LibrarySpec;

impl<'a> Sources<'a> {
    /// Compares the selected versions for which the lock has no verdict that still holds, or all if
    /// `again`. What the index cannot give is a warning, and a later run tries once more.
    pub fn compare_patches(
        &mut self,
        catalog: &mut Catalog,
        selection: &Selection<'a>,
        again: bool,
    ) -> Result<()> {
        let mut open: BTreeMap<(Series, Release), Vec<(&'a LibrarySpec, String)>> = BTreeMap::new();
        for spec in &selection.libraries {
            for release in self.releases(&spec.series()).into_iter().filter(|it| selection.has(spec, *it)) {
                let Some(origin) = self.origin(spec, release)? else { continue };
                let inputs = origin.fingerprint(&self.project.specs);
                let is_known = |pin: &Pin| pin.compared.get(&spec.name).is_some_and(|it| it.inputs == inputs);
                if origin.pin.is_some_and(|pin| again || !is_known(pin)) {
                    open.entry((spec.series(), release)).or_default().push((spec, inputs));
                }
            }
        }
        for (key, libraries) in open {
            match self.compare_release(&key, &libraries, catalog) {
                Ok(pin) => _ = self.lock.pins.insert(key, pin),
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

    /// The release's pin with its new verdicts. Each library comes with its fingerprint.
    fn compare_release(
        &self,
        key @ (series, _): &(Series, Release),
        libraries: &[(&LibrarySpec, String)],
        catalog: &mut Catalog,
    ) -> Result<Pin> {
        let mut pin = self.lock.pins[key].clone();
        let specs = Vec::from_iter(libraries.iter().map(|(spec, _)| *spec));
        let needs = self.needs(series, &specs)?;
        let mut published = self.toolkits.published_patches(&needs, &pin)?;
        // A patch that was withdrawn is still installed somewhere.
        published.extend(pin.patches.keys());
        published.retain(|patch| *patch != pin.patch && patch.patch.is_some());

        let (mut complete, mut differing) = (true, Vec::new());
        for patch in published {
            let verdicts = self
                .pin_for(series, &specs, patch)
                .and_then(|other| Ok((self.compare_patch(&specs, &pin, &other, catalog)?, other)));
            let (verdicts, other) = match verdicts {
                Ok(verdicts) => verdicts,
                Err(error) => {
                    console::warnings(
                        &error.context(format!("{} is not compared with its pin", needs.title(patch))),
                    );
                    complete = false;
                    continue;
                }
            };
            for (name, model) in verdicts {
                let Compared { alike, differs, .. } = pin.compared.entry(name.clone()).or_default();
                let (holds, outdated) = if model.is_some() { (differs, alike) } else { (alike, differs) };
                holds.insert(patch);
                outdated.remove(&patch);
                differing.push((name, patch, model));
            }
            match pin.patches.get_mut(&patch) {
                Some(known) => known.wheels.extend(other.wheels),
                None => _ = pin.patches.insert(patch, other),
            }
        }
        for (spec, inputs) in libraries {
            pin.compared.entry(spec.name.clone()).or_default().inputs =
                if complete { inputs.clone() } else { String::new() };
        }
        self.refresh_patches(series, &mut pin)?;
        for (name, patch, model) in differing {
            match model {
                Some(model) => _ = catalog.patches.entry(name).or_default().insert(patch, model),
                None => _ = catalog.patches.get_mut(&name).map(|versions| versions.remove(&patch)),
            }
        }
        Ok(pin)
    }

    /// Each of the libraries that `other` has, by name, with its model there if that differs from the pin's.
    fn compare_patch(
        &self,
        libraries: &[&LibrarySpec],
        pin: &Pin,
        other: &Pin,
        catalog: &Catalog,
    ) -> Result<BTreeMap<String, Option<Library>>> {
        let (mut verdicts, mut changed) = (BTreeMap::new(), Vec::new());
        for spec in libraries {
            let (Some(pinned), Some(mut origin)) =
                (self.pinned_origin(spec, pin)?, self.patch_origin(spec, other)?)
            else {
                continue;
            };
            verdicts.insert(spec.name.clone(), None);
            if origin.locations != pinned.locations {
                origin.is_selected = true;
                changed.push(origin);
            }
        }
        for model in self.load_each(&changed)? {
            let pinned = catalog.pins_of(&model.name).get(&pin.patch.without_patch());
            let pinned =
                pinned.ok_or_else(|| Error::new(format!("the pin of `{}` is not loaded", model.name)))?;
            let (old, new) = if other.patch < pin.patch { (&model, pinned) } else { (pinned, &model) };
            if self.abi_differs(old, new) {
                verdicts.insert(model.name.clone(), Some(model));
            }
        }
        Ok(verdicts)
    }

    /// Additions, new names and moved sentinels do not count.
    fn abi_differs(&self, old: &Library, new: &Library) -> bool {
        let side =
            |library: &Library| Model { label: library.label.clone(), libraries: vec![library.clone()] };
        let counts = |finding: &Finding| finding.is_breaking() || finding.rule == Rule::GrowthHeld;
        old.items != new.items
            && layout_diff::compare(&self.project.specs, (None, &side(old)), (None, &side(new)))
                .findings
                .iter()
                .any(counts)
    }

    /// Keeps the other patches of `pin` in which a library differs, with just what those need.
    pub(super) fn refresh_patches(&self, series: &Series, pin: &mut Pin) -> Result<()> {
        let libraries = Vec::from_iter(self.project.specs.libraries_of(series).filter(|spec| pin.has(spec)));
        pin.compared.retain(|name, _| libraries.iter().any(|spec| spec.name == *name));
        for (patch, other) in std::mem::take(&mut pin.patches) {
            let differing =
                Vec::from_iter(libraries.iter().copied().filter(|spec| pin.differs(&spec.name, patch)));
            if !differing.is_empty() {
                pin.patches.insert(patch, self.toolkits.refresh(&self.needs(series, &differing)?, &other)?);
            }
        }
        Ok(())
    }
}
