//! The releases and patches that one lock knows and an earlier one does not.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::headers::selection::Selection;
use crate::headers::sources::Sources;
use crate::headers::wheels::Lock;
use crate::model::release::{Release, Series};
use crate::review::layout_diff::{self, Comparison};
use crate::spec::Specs;

pub struct Arrival {
    pub series: Series,
    pub patch: Release,
    pub kind: Kind,
    /// The patch to compare with: the pin of the release before, or the pin that this release had until now.
    pub neighbour: Option<Release>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    NewRelease,
    /// Its release's pin has moved to it.
    NewPin,
    /// The pin is the same, and pip's index now has a wheel that it lacked.
    NewWheel,
    /// The patch was compared with its release's pin, and has no module.
    OtherPatch,
}

/// By series, oldest first.
pub fn arrivals(base: &Lock, lock: &Lock) -> Vec<Arrival> {
    let mut arrivals = Vec::new();
    for ((series, release), pin) in &lock.pins {
        let mut add = |patch: Release, kind: Kind, neighbour: Option<Release>| {
            arrivals.push(Arrival { series: series.clone(), patch, kind, neighbour });
        };
        let Some(old) = base.pin(series, *release) else {
            let before = lock.pins_of(series).rfind(|(other, _)| other < release);
            add(pin.patch, Kind::NewRelease, before.map(|(_, pin)| pin.patch));
            continue;
        };
        if pin.patch == old.patch
            && old.unavailable.keys().any(|library| !pin.unavailable.contains_key(library))
        {
            add(pin.patch, Kind::NewWheel, None);
        }
        let mut patches: BTreeSet<Release> = &pin.known_patches() - &old.known_patches();
        patches.extend((pin.patch != old.patch).then_some(pin.patch));
        for patch in patches {
            add(patch, if patch == pin.patch { Kind::NewPin } else { Kind::OtherPatch }, Some(old.patch));
        }
    }
    arrivals
}

impl Arrival {
    /// The release whose module it adds or changes.
    pub fn module(&self) -> Option<(Series, Release)> {
        (self.kind != Kind::OtherPatch).then(|| (self.series.clone(), self.patch.without_patch()))
    }

    /// Compares the patch with its neighbour, if it has one.
    pub fn compare(&self, specs: &Specs, sources: &Sources) -> Result<Option<Comparison>> {
        let Some(neighbour) = self.neighbour else { return Ok(None) };
        let selection = Selection::of_series(specs, &self.series);
        let side = |patch: Release| sources.release(patch, &selection);
        let (old, new) = (side(neighbour.min(self.patch))?, side(neighbour.max(self.patch))?);
        layout_diff::compare(specs, sources, (Some(old.0), &old.1), (Some(new.0), &new.1)).map(Some)
    }
}
