//! What the index has and the lock does not know.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::str::FromStr;

use super::{Selection, Sources};
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::wheels::Needs;
use crate::model::release::{Release, Series};
use crate::review::layout_diff;

/// A release as `regenerate` takes it.
#[derive(Debug, Clone, Copy)]
pub enum Wanted {
    Latest,
    Numbered(Release),
}

impl FromStr for Wanted {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        if typed.trim() == "latest" { Ok(Self::Latest) } else { typed.parse().map(Self::Numbered) }
    }
}

impl Display for Wanted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => formatter.write_str("latest"),
            Self::Numbered(release) => release.fmt(formatter),
        }
    }
}

/// A release that is not pinned, or a pinned one that has new patches.
pub struct News {
    pub series: Series,
    /// The patch that the lock has.
    pub pinned: Option<Release>,
    /// The newest patch that the lock does not know.
    pub newest: Release,
    /// The others, oldest first.
    pub earlier: Vec<Release>,
}

impl Sources<'_> {
    /// Oldest first. `None` if the series does not come from wheels.
    ///
    /// What is older than the project's first release is no news, nor is a dropped release once a later
    /// one is pinned. Of a series without a release, only the newest is.
    pub fn news(&self, series: &Series) -> Result<Option<Vec<News>>> {
        let (specs, releases) = (&self.project.specs, self.releases(series));
        let needs = Needs::new(specs, series, &Vec::from_iter(specs.libraries_of(series)), Vec::new());
        let published = self.toolkits.published(&needs, releases.iter().copied())?;
        let Some(first) = releases.first().or(published.last()) else { return Ok(None) };
        let is_unknown = |patch: &Release| {
            let release = patch.without_patch();
            let is_passed_over = self.lock.dropped.contains(&(series.clone(), release))
                && releases.last().is_some_and(|&last| release < last);
            let is_known = self.folder_release(series, release).is_some()
                || self.lock.pin(series, release).is_some_and(|pin| {
                    // A version of two parts cannot be asked for beside its patches.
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

    /// The same for each series of `selection`, of which one at least must come from wheels.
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

    /// The numbers to give to `pin`.
    pub fn numbered(&mut self, wanted: &[Wanted], series: &Series) -> Result<Vec<Release>> {
        let number = |wanted: &Wanted| match wanted {
            Wanted::Latest => self.latest(series),
            Wanted::Numbered(release) => Ok(*release),
        };
        wanted.iter().map(number).collect()
    }

    fn latest(&mut self, series: &Series) -> Result<Release> {
        let news = self.news_of(&Selection::of_series(&self.project.specs, series))?.pop();
        let last = self.releases(series).pop_last();
        match (news.filter(|news| Some(news.newest.without_patch()) >= last), last) {
            (Some(news), _) => self.patch_to_pin(&news),
            (None, Some(last)) => Ok(last),
            (None, None) => Err(Error::new("pip's index has no release that the specs cover")),
        }
    }

    /// Pins what `news` tells of, in memory, and leaves the lock alone if its headers cannot be read.
    pub fn take(&mut self, news: &News) -> Result<()> {
        let mut selection = Selection::of_series(&self.project.specs, &news.series);
        self.side(&news.newest.to_string(), &selection)?;
        let patch = self.patch_to_pin(news)?;
        self.pin(&[patch], &mut selection)
    }

    /// Also has the next `compare_patches` look at the release again. Only the pin of the project's newest
    /// release follows its patches, and only as long as they break no user of its module.
    fn patch_to_pin(&mut self, news: &News) -> Result<Release> {
        let News { series, newest, .. } = news;
        let (Some(pinned), release) = (news.pinned, newest.without_patch()) else { return Ok(*newest) };
        if pinned < *newest && self.releases(series).last() == Some(&release) {
            let selection = Selection::of_series(&self.project.specs, series);
            let model = |patch: Release| self.side(&patch.to_string(), &selection).map(|(_, model)| model);
            let violations = layout_diff::patch_violations(&model(pinned)?, &model(*newest)?);
            let Some(violation) = violations.first() else { return Ok(*newest) };
            console::warning(format_args!(
                "{} {release} stays at {pinned}, as {newest} would break users of `{}`: {violation}",
                self.project.specs.product_of(series),
                release.module()
            ));
        }
        let pin = self.lock.pins.get_mut(&(series.clone(), release));
        pin.into_iter()
            .flat_map(|pin| pin.compared.values_mut())
            .for_each(|compared| compared.inputs.clear());
        Ok(pinned)
    }
}
