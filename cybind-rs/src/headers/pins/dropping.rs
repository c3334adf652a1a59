//! Takes releases out of a project.

use std::fs;

use itertools::Itertools;

use super::releases::Pins;
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};

impl Pins<'_> {
    /// Removes `typed` from the lock, and returns the release that it belongs to.
    pub fn drop_release(&mut self, series: &Series, typed: Release) -> Result<Release> {
        let specs = &self.project.specs;
        let release = self.release_of(series, typed);
        let (key, title) = ((series.clone(), release), specs.title(series, release));
        let releases = self.releases(series);
        if let Some(pin) = self.lock.pins.get(&key).filter(|pin| ![release, pin.patch].contains(&typed)) {
            return Err(Error::new(format!("{typed} is not pinned: {title} stands for {}", pin.patch))
                .help(format!("drop the whole release with --drop {release}")));
        }
        if !releases.contains(&release) && !self.is_gap(series, release) {
            let known = releases.iter().join(", ");
            return Err(Error::new(format!("this project has no {title}")).help(format!("it has: {known}")));
        }
        if specs.libraries_of(series).any(|spec| specs.portable_base(spec) == Some(release)) {
            let (file, _) = specs.folder_entry(series, release);
            let message = format!("{title} is the portable base: the portable modules have its API");
            return Err(Error::new(message)
                .help(format!("keep it; to give up those modules, remove `portable` from {file}")));
        }
        if releases.iter().all(|other| *other == release) {
            return Err(Error::new(format!("{title} is the only release")).help("pin another first"));
        }
        for spec in &specs.libraries {
            let used = specs.used_by(spec).into_iter().filter(|used| used.series() == *series);
            if used.filter_map(|used| specs.against(spec, used)).any(|it| it.without_patch() == release) {
                return Err(Error::new(format!("`{}` is parsed against the headers of {title}", spec.name))
                    .help(format!("first name another release under `against` in {}", spec.source.path)));
            }
        }
        self.lock.pins.remove(&key);
        self.lock.dropped.insert(key);
        Ok(release)
    }

    /// Whether the release is published, not pinned, and older than a pinned one. Dropping it hides it from `outdated`.
    fn is_gap(&self, series: &Series, release: Release) -> bool {
        let mut news = self.news(series).ok().flatten().into_iter().flatten();
        Some(&release) < self.releases(series).last()
            && news.any(|news| news.newest.without_patch() == release)
    }

    /// Warns of each example and `Cargo.toml` that still needs the feature of a dropped release.
    pub fn warn_of_users(&self, series: &Series, release: Release) {
        let (specs, root) = (&self.project.specs, &self.project.root);
        let feature = specs.feature(series, release);
        for (example, _) in specs.project.examples.iter().filter(|(_, needed)| needed.contains(&feature)) {
            console::warning(format_args!("the example `{example}` needs `{feature}`, so it is left out"));
        }
        let manifest =
            |folder: &str| fs::read_to_string(root.join(folder).join("Cargo.toml")).unwrap_or_default();
        let top: toml::Value = toml::Value::Table(manifest(".").parse().unwrap_or_default());
        let members = top.get("workspace").and_then(|workspace| workspace.get("members")?.as_array());
        for member in members.into_iter().flatten().filter_map(toml::Value::as_str).chain(["."]) {
            if manifest(member).contains(&format!("{feature}\"")) {
                console::warning(format_args!(
                    "{member}/Cargo.toml names the feature `{feature}`; cargo builds nothing here until it does not"
                ));
            }
        }
    }
}
