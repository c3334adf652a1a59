//! Finds the releases and patches that pip's index has and the lock does not know.

use std::collections::BTreeSet;

use super::releases::Pins;
use crate::base::error::{Error, Result};
use crate::headers::selection::Selection;
use crate::headers::wheels::Needs;
use crate::model::release::{Release, Series};

/// A release that is not pinned, or a pinned one that has new patches.
pub struct News {
    pub series: Series,
    /// The patch that the lock has.
    pub pinned: Option<Release>,
    /// The newest patch that the lock does not know.
    pub newest: Release,
    /// The other unknown patches, oldest first.
    pub earlier: Vec<Release>,
}

impl Pins<'_> {
    /// Every patch of `series` that pip's index has and the specs cover.
    pub fn published(&self, series: &Series) -> Result<BTreeSet<Release>> {
        let specs = &self.project.specs;
        self.wheels.published(&Needs::new(
            specs,
            series,
            &Vec::from_iter(specs.libraries_of(series)),
            Vec::new(),
        ))
    }

    /// Notes in the lock why `patch` cannot be read. Returns whether that is news.
    pub fn note_unreadable(&mut self, series: &Series, patch: Release, error: &Error) -> bool {
        let cause = error.first_message().replace('\n', " ");
        self.lock.unreadable.insert((series.clone(), patch), cause.clone()) != Some(cause)
    }

    /// The news of one series, oldest first. `None` if the series does not come from wheels.
    ///
    /// Releases older than the project's first are left out, and so is a dropped release once a later one is pinned.
    /// If the project has no release of the series yet, only the newest one counts.
    pub fn news(&self, series: &Series) -> Result<Option<Vec<News>>> {
        let releases = self.releases(series);
        let published = self.published(series)?;
        let Some(first) = releases.first().or(published.last()) else { return Ok(None) };
        let is_unknown = |patch: &Release| {
            let release = patch.without_patch();
            let is_passed_over =
                self.is_dropped(series, release) && releases.last().is_some_and(|&last| release < last);
            let is_known = self.folder_release(series, release).is_some()
                || self.lock.unreadable.contains_key(&(series.clone(), *patch))
                || self.lock.pin(series, release).is_some_and(|pin| {
                    // A wheel of version `1.2` cannot be pinned apart from `1.2.0`, so it is never news.
                    patch.patch.is_none() || pin.known_patches().contains(patch)
                });
            first.without_patch() <= release && !is_passed_over && !is_known
        };
        let unknown = Vec::from_iter(published.iter().copied().filter(is_unknown));
        let news = unknown.chunk_by(|one, other| one.without_patch() == other.without_patch()).filter_map(
            |patches| {
                let (&newest, earlier) = patches.split_last()?;
                let pinned = self.lock.pin(series, newest.without_patch()).map(|pin| pin.patch);
                Some(News { series: series.clone(), pinned, newest, earlier: earlier.to_vec() })
            },
        );
        Ok((!published.is_empty()).then(|| news.collect()))
    }

    /// The news of each series of `selection`. At least one of those must come from wheels.
    pub fn news_of(&self, selection: &Selection) -> Result<Vec<News>> {
        let all = BTreeSet::from_iter(selection.libraries.iter().map(|library| library.series()));
        let news: Vec<Option<Vec<News>>> =
            all.iter().map(|series| self.news(series)).collect::<Result<_>>()?;
        if news.iter().all(Option::is_none) {
            return Err(Error::new("these releases do not come from wheels, so no index lists them")
                .help("set `toolkit.package` in specs/project.toml, or give the library a `[library.series]` and a package"));
        }
        Ok(news.into_iter().flatten().flatten().collect())
    }
}
