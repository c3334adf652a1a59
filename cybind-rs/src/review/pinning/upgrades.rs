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
    All,
    Latest,
    Numbered(Release),
}

impl FromStr for Wanted {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        match typed.trim() {
            "all" => Ok(Self::All),
            "latest" => Ok(Self::Latest),
            _ => typed.parse().map(Self::Numbered),
        }
    }
}

impl Display for Wanted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => formatter.write_str("all"),
            Self::Latest => formatter.write_str("latest"),
            Self::Numbered(release) => release.fmt(formatter),
        }
    }
}

impl Wanted {
    /// The releases or patches to pin. For `all` and `latest`, this asks pip's index.
    pub fn numbers(self, sources: &mut Sources, series: &Series) -> Result<Vec<Release>> {
        let numbers = match self {
            Self::All => all(sources, series)?,
            Self::Latest => Vec::from_iter(latest(sources, series)?),
            Self::Numbered(release) => vec![release],
        };
        if numbers.is_empty() {
            return Err(Error::new("pip's index has no release that the specs cover"));
        }
        Ok(numbers)
    }
}

fn latest(sources: &mut Sources, series: &Series) -> Result<Option<Release>> {
    let pins = &sources.pins;
    let news = pins.news_of(&Selection::of_series(&pins.project.specs, series))?.pop();
    let last = pins.releases(series).pop_last();
    match news.filter(|news| Some(news.newest.without_patch()) >= last) {
        Some(news) => patch_to_pin(sources, &news).map(Some),
        None => Ok(last),
    }
}

/// The project's releases, and the newest readable patch of each other release that was not dropped.
fn all(sources: &mut Sources, series: &Series) -> Result<Vec<Release>> {
    sources.pins.refresh()?;
    let specs = &sources.pins.project.specs;
    let (selection, mut releases) = (Selection::of_series(specs, series), sources.pins.releases(series));
    let (mut wanted, mut failures) = (Vec::from_iter(releases.iter().copied()), Vec::new());
    for patch in sources.pins.published(series)?.into_iter().rev() {
        let release = patch.without_patch();
        if releases.contains(&release) || sources.pins.is_dropped(series, release) {
            continue;
        }
        match sources.release(patch, &selection) {
            Ok(_) => {
                releases.insert(release);
                wanted.push(patch);
            }
            Err(error) if error.is_lasting() => failures.push((patch, error)),
            Err(error) => return Err(error),
        }
    }
    for (patch, error) in failures {
        // If no release can be read, the spec is at fault.
        if wanted.is_empty() {
            return Err(error.context(specs.title(series, patch)));
        } else if sources.pins.note_unreadable(series, patch, &error) {
            console::warnings(&error.context(format!("{} is left out", specs.title(series, patch))));
        }
    }
    Ok(wanted)
}

/// Pins a new release or patch, and returns why any of its patches could not be taken.
///
/// The lock notes a patch whose headers cannot be read, and the patch before it is tried.
pub fn pin_news(sources: &mut Sources, news: &News) -> Vec<Error> {
    let (specs, series, mut failures) = (&sources.pins.project.specs, &news.series, Vec::new());
    for &newest in news.earlier.iter().chain([&news.newest]).rev() {
        let news = News { series: series.clone(), pinned: news.pinned, newest, earlier: Vec::new() };
        let Err(error) = pin_patch(sources, &news) else { break };
        failures.push(error.clone().context(format!("{} is left out", specs.title(series, newest))));
        if !error.is_lasting() {
            break;
        }
        sources.pins.note_unreadable(series, newest, &error);
    }
    failures
}

fn pin_patch(sources: &mut Sources, news: &News) -> Result<()> {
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
