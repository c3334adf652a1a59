//! Tells mistakes in a spec from entries that are meant for a release that is not pinned.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::pins::Pins;
use crate::headers::sources::Sources;
use crate::model::Catalog;
use crate::spec::Unmatched;

/// The spec entries that match nothing, and that this run lets pass with a warning.
pub struct UnmatchedEntries {
    /// Whether to ask pip's index for releases that are not pinned.
    may_ask: bool,
    by_library: BTreeMap<String, BTreeSet<String>>,
}

impl UnmatchedEntries {
    pub fn new(may_ask: bool) -> Self {
        Self { may_ask, by_library: BTreeMap::new() }
    }

    /// Fails on the entries of `found` that are mistakes, and warns of the others.
    ///
    /// `search` is the function that gave `found`. It runs again on a wider catalog, which also has the releases
    /// that this run drops, or else those that are not pinned yet. An entry that matches there is no mistake.
    /// The lock remembers such entries, so later runs need no wider catalog.
    pub fn check(
        &mut self,
        sources: &mut Sources,
        found: Vec<Unmatched>,
        search: impl Fn(&Catalog) -> Result<Vec<Unmatched>>,
    ) -> Result<()> {
        let new = Vec::from_iter(found.iter().filter(|entry| !is_accepted(&sources.pins, entry)));
        if !new.is_empty()
            && let Some(wider) = wider_catalog(sources, &new, self.may_ask)?
        {
            let mistakes = BTreeSet::from_iter(search(&wider)?.into_iter().map(|it| (it.library, it.entry)));
            for Unmatched { library, entry, .. } in new {
                if !mistakes.contains(&(library.clone(), entry.clone())) {
                    sources.pins.lock.unmatched.entry(library.clone()).or_default().insert(entry.clone());
                }
            }
        }
        let (accepted, mistakes): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|entry| is_accepted(&sources.pins, entry));
        Error::check_all(mistakes.into_iter().map(|mistake| mistake.error))?;
        for Unmatched { library, entry, error } in accepted {
            let help = "it is for a release that is not pinned; remove it unless that one will be";
            console::warnings(&error.help(help));
            self.by_library.entry(library).or_default().insert(entry);
        }
        Ok(())
    }

    pub fn has_any_of(&self, library: &str) -> bool {
        self.by_library.contains_key(library)
    }

    /// Removes from the lock the entries that this run did not meet, unless that would be the lock's only change.
    pub fn record(self, pins: &mut Pins) {
        if pins.lock != pins.recorded {
            pins.lock.unmatched = self.by_library;
        }
    }
}

fn is_accepted(pins: &Pins, Unmatched { library, entry, .. }: &Unmatched) -> bool {
    pins.lock.unmatched.get(library).is_some_and(|entries| entries.contains(entry))
}

/// `None` if there is no further release to look in. The lock is left as it was.
fn wider_catalog(sources: &mut Sources, entries: &[&Unmatched], may_ask: bool) -> Result<Option<Catalog>> {
    let pins = &mut sources.pins;
    let lock = pins.lock.clone();
    let dropped_now = Vec::from_iter(lock.dropped.difference(&pins.recorded.dropped));
    for &key in &dropped_now {
        pins.lock.dropped.remove(key);
        pins.lock.pins.extend(pins.recorded.pins.get(key).map(|pin| (key.clone(), pin.clone())));
    }
    if may_ask && dropped_now.is_empty() {
        // If the index does not answer, the entries are reported as they would be offline.
        _ = pin_new_releases(pins, entries);
    }
    let catalog = (pins.lock != lock).then(|| sources.load_all()).transpose();
    sources.pins.lock = lock;
    catalog
}

fn pin_new_releases(pins: &mut Pins, entries: &[&Unmatched]) -> Result<()> {
    let specs = &pins.project.specs;
    let series_of = |entry: &&Unmatched| Some(specs.library(&entry.library)?.series());
    for series in BTreeSet::from_iter(entries.iter().filter_map(series_of)) {
        let libraries = Vec::from_iter(specs.libraries_of(&series));
        for news in pins.news(&series)?.into_iter().flatten().filter(|news| news.pinned.is_none()) {
            let pin = pins.pin_for(&series, &libraries, news.newest)?;
            pins.lock.pins.insert((series.clone(), news.newest.without_patch()), pin);
        }
    }
    Ok(())
}
