//! Finds the include folders of wheels, of installations, and of the libraries that a library uses.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::releases::Pins;
use crate::base::error::{Error, Result};
use crate::headers::wheels::PinnedWheel;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

/// One include folder.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Location {
    pub folder: PathBuf,
    /// The wheel whose headers the folder holds, if they are pinned.
    pub wheel: Option<PinnedWheel>,
    /// False if the folder belongs to another library than the one being parsed.
    pub is_own: bool,
}

impl Pins<'_> {
    /// Where the cache keeps the headers of `wheel`.
    pub fn cached(&self, wheel: PinnedWheel) -> Location {
        Location { folder: self.wheels.include(&wheel), wheel: Some(wheel), is_own: false }
    }

    /// `folder` if it holds a header of the series of `spec`. Otherwise it is the root of an
    /// installation, and this is its `include/`.
    pub fn include_folder(&self, spec: &LibrarySpec, folder: &Path) -> PathBuf {
        let (series, below) = (spec.series(), folder.join("include"));
        let mut headers = self.project.specs.libraries_of(&series).flat_map(|it| &it.about.headers);
        let is_root = below.is_dir() && !headers.any(|header| folder.join(header).is_file());
        if is_root { below } else { folder.to_owned() }
    }

    /// The headers of the libraries that `spec` uses from another series than its own.
    pub fn borrowed(&self, spec: &LibrarySpec) -> Result<Vec<Location>> {
        let (specs, mut locations) = (&self.project.specs, Vec::new());
        for used in specs.used_by(spec).into_iter().filter(|used| used.series() != spec.series()) {
            let (series, release) = (used.series(), self.parsed_against(spec, used)?);
            if let Some(folder) = specs.folders(&series).get(&release) {
                let folder = self.include_folder(used, &self.project.root.join(&folder.include));
                locations.push(Location { folder, wheel: None, is_own: false });
            } else if let Some(pin) = self.lock.pin(&series, release) {
                locations.extend(pin.wheels_of(specs, used).into_iter().map(|wheel| self.cached(wheel)));
            }
        }
        Ok(locations.into_iter().unique().collect())
    }

    /// The release of `used` that `spec` is parsed against. That is the one that its `against` names,
    /// or else the oldest release that has every library that `spec` uses from that series.
    fn parsed_against(&self, spec: &LibrarySpec, used: &LibrarySpec) -> Result<Release> {
        let (specs, series) = (&self.project.specs, used.series());
        let all_used = specs.used_by(spec);
        let has = |release: Release, library: &LibrarySpec| match self.lock.pin(&series, release) {
            Some(pin) if !specs.folders(&series).contains_key(&release) => pin.has(library),
            _ => library.is_in(release),
        };
        let releases = self.releases(&series);
        let fits = |release: &Release| all_used.iter().all(|it| it.series() != series || has(*release, it));
        // A library inherits the `against` of the libraries that it uses.
        let named = [spec].iter().chain(&all_used).find_map(|user| specs.against(user, used));
        let chosen = named.map(|named| self.release_of(&series, named));
        let mut candidates = releases.into_iter().filter(|release| chosen.is_none_or(|it| it == *release));
        candidates.find(fits).ok_or_else(|| {
            let wanted = named.map_or("any release".to_owned(), |release| release.to_string());
            let (user, used, file) = (&spec.name, &used.name, &spec.source.path);
            let option = series.library_option();
            Error::new(format!("`{user}` uses `{used}`, which this project does not have in {wanted}"))
                .help(format!("pin it with `regenerate {option}--ctk V`, or correct `against` in {file}"))
        })
    }
}
