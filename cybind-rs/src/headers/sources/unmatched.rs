//! Tells a spec's mistakes from its entries for releases that are not pinned.

use std::collections::BTreeSet;
use std::mem;

use super::{Selection, Sources};
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::model::Catalog;
use crate::spec::Unmatched;

impl Sources<'_> {
    /// Fails on those of `found` that are mistakes, and warns of the others.
    ///
    /// An entry is no mistake if `search`, which gave `found`, does not give it once the project also has
    /// the releases that this run drops, or else, if it `may_ask` the index, those that are not pinned yet.
    /// The lock remembers that, so later runs need neither.
    pub fn excuse(
        &mut self,
        found: Vec<Unmatched>,
        may_ask: bool,
        search: impl Fn(&Catalog) -> Result<Vec<Unmatched>>,
    ) -> Result<()> {
        let open = Vec::from_iter(found.iter().filter(|entry| !self.is_excused(entry)));
        if !open.is_empty()
            && let Some(wider) = self.wider_catalog(&open, may_ask)?
        {
            let mistakes = BTreeSet::from_iter(search(&wider)?.into_iter().map(|it| (it.library, it.entry)));
            for Unmatched { library, entry, .. } in open {
                if !mistakes.contains(&(library.clone(), entry.clone())) {
                    self.lock.unmatched.entry(library.clone()).or_default().insert(entry.clone());
                }
            }
        }
        let (excused, mistakes): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|entry| self.is_excused(entry));
        Error::check_all(mistakes.into_iter().map(|mistake| mistake.error))?;
        for Unmatched { library, entry, error } in excused {
            console::warnings(
                &error.help("it is for a release that is not pinned; remove it unless that one will be"),
            );
            self.excused.insert((library, entry));
        }
        Ok(())
    }

    /// Takes from the lock the entries that no `excuse` has met, unless that would be its only change.
    pub fn forget_other_excuses(&mut self) {
        if self.lock != self.recorded {
            self.lock.unmatched.clear();
            for (library, entry) in mem::take(&mut self.excused) {
                self.lock.unmatched.entry(library).or_default().insert(entry);
            }
        }
    }

    fn is_excused(&self, Unmatched { library, entry, .. }: &Unmatched) -> bool {
        self.lock.unmatched.get(library).is_some_and(|entries| entries.contains(entry))
    }

    /// `None` if there is no further release to look in.
    fn wider_catalog(&mut self, open: &[&Unmatched], may_ask: bool) -> Result<Option<Catalog>> {
        let lock = self.lock.clone();
        let dropped_now = Vec::from_iter(lock.dropped.difference(&self.recorded.dropped));
        for &key in &dropped_now {
            self.lock.dropped.remove(key);
            self.lock.pins.extend(self.recorded.pins.get(key).map(|pin| (key.clone(), pin.clone())));
        }
        if may_ask && dropped_now.is_empty() {
            // With no answer from the index, the entries are reported as they would be offline.
            _ = self.pin_news(open);
        }
        let load = |sources: &mut Self| {
            sources.refresh_pins().and_then(|()| sources.load(&Selection::nothing(), None))
        };
        let catalog = (self.lock != lock).then(|| load(self)).transpose();
        self.lock = lock;
        catalog
    }

    fn pin_news(&mut self, open: &[&Unmatched]) -> Result<()> {
        let specs = &self.project.specs;
        for series in
            BTreeSet::from_iter(open.iter().filter_map(|it| Some(specs.library(&it.library)?.series())))
        {
            let libraries = Vec::from_iter(specs.libraries_of(&series));
            for news in self.news(&series)?.into_iter().flatten().filter(|news| news.pinned.is_none()) {
                let pin = self.pin_for(&series, &libraries, news.newest)?;
                self.lock.pins.insert((series.clone(), news.newest.without_patch()), pin);
            }
        }
        Ok(())
    }
}
