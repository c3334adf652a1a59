//! Decides whether the pin of a release may move to a newer patch.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::pins::News;
use crate::headers::selection::Selection;
use crate::headers::sources::Sources;
use crate::headers::wheels::LOCK_FILE;
use crate::model::Catalog;
use crate::model::release::{Release, Series};
use crate::review::layout_diff::patch_violations;

const MOST_VIOLATIONS_SHOWN: usize = 30;

/// A value of `regenerate --ctk`.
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

impl Wanted {
    /// The release or patch to pin. For `latest`, this asks pip's index.
    pub fn number(self, sources: &mut Sources, series: &Series) -> Result<Release> {
        if let Self::Numbered(release) = self {
            return Ok(release);
        }
        let pins = &sources.pins;
        let news = pins.news_of(&Selection::of_series(&pins.project.specs, series))?.pop();
        let last = pins.releases(series).pop_last();
        match news.filter(|news| Some(news.newest.without_patch()) >= last) {
            Some(news) => patch_to_pin(sources, &news),
            None => last.ok_or_else(|| Error::new("pip's index has no release that the specs cover")),
        }
    }
}

/// Pins a new release or patch. If its headers cannot be read, the lock stays as it is.
pub fn pin_news(sources: &mut Sources, news: &News) -> Result<()> {
    let mut selection = Selection::of_series(&sources.pins.project.specs, &news.series);
    sources.release(news.newest, &selection)?;
    let patch = patch_to_pin(sources, news)?;
    sources.pins.pin(&[patch], &mut selection)
}

/// Only the project's newest release moves to a new patch, and only if that breaks no user of its module.
fn patch_to_pin(sources: &mut Sources, news: &News) -> Result<Release> {
    let (specs, News { series, newest, .. }) = (&sources.pins.project.specs, news);
    let (Some(pinned), release) = (news.pinned, newest.without_patch()) else { return Ok(*newest) };
    if pinned < *newest && sources.pins.releases(series).last() == Some(&release) {
        let selection = Selection::of_series(specs, series);
        let model = |patch: Release| sources.release(patch, &selection).map(|(_, model)| model);
        let violations = patch_violations(&model(pinned)?, &model(*newest)?);
        let Some(violation) = violations.first() else { return Ok(*newest) };
        let (title, module) = (specs.title(series, release), release.module());
        console::warning(format_args!(
            "{title} stays at {pinned}, as {newest} would break users of `{module}`: {violation}"
        ));
    }
    // The pin stays. With its fingerprints cleared, `compare_other_patches` looks at the new patches.
    if let Some(pin) = sources.pins.lock.pins.get_mut(&(series.clone(), release)) {
        pin.compared.values_mut().for_each(|compared| compared.inputs.clear());
    }
    Ok(pinned)
}

/// Refuses this run's changes of patch if one would break a module that users already have.
pub fn check_new_patches(sources: &Sources, catalog: &Catalog) -> Result<()> {
    let pins = &sources.pins;
    for (key @ (series, release), old) in &pins.recorded.pins {
        let Some(new) = pins.lock.pins.get(key).filter(|new| new.patch != old.patch) else { continue };
        let libraries = Vec::from_iter(pins.project.specs.libraries_of(series));
        let models = catalog.releases(libraries.iter().map(|spec| spec.name.as_str()));
        let Some(model) = models.get(release) else { continue };
        let old = pins.wheels.refresh(&pins.needs(series, &libraries)?, old)?;
        let mut violations = patch_violations(&sources.model_of_pin(&old, &libraries, true)?, model);
        if violations.is_empty() {
            continue;
        }
        if let Some(more @ 1..) = violations.len().checked_sub(MOST_VIOLATIONS_SHOWN) {
            violations.splice(MOST_VIOLATIONS_SHOWN.., [format!("... and {more} more")]);
        }
        let (old, new, module, violations) = (old.patch, new.patch, release.module(), violations.join("\n"));
        return Err(Error::new(format!("moving from {old} to {new} would break users of `{module}`:\n{violations}"))
            .help(format!("keep {old}; or, to accept the break, delete the entries of {release} in specs/{LOCK_FILE} and run again")));
    }
    Ok(())
}
