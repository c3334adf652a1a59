//! Where the headers of one version of a library are, and what decides its model.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Sources;
use crate::base::digest;
use crate::base::error::{Error, Result};
use crate::headers::wheels::{Pin, PinnedWheel, headers};
use crate::model::release::{Release, Series};
use crate::spec::{LibrarySpec, Specs, StandardHeaders};

pub struct Origin<'a> {
    pub spec: &'a LibrarySpec,
    /// The release whose module it is, or whose pin it differs from.
    pub release: Release,
    /// Its key in the catalog and the snapshot: the release, or in full a patch that has no module.
    pub version: Release,
    pub label: String,
    /// In the order in which they are searched.
    pub locations: Vec<Location>,
    /// `None` for a folder of headers.
    pub pin: Option<&'a Pin>,
    /// Whether to parse it even if its snapshot is sound.
    pub is_selected: bool,
    /// Whether it is a folder from the command line, which may lack some of the spec's headers.
    pub is_typed_folder: bool,
}

/// One include folder.
#[derive(Clone, PartialEq)]
pub struct Location {
    pub folder: PathBuf,
    /// The wheel whose headers it holds, if they are pinned.
    pub wheel: Option<PinnedWheel>,
    /// Otherwise it is another library's.
    pub is_own: bool,
}

impl Origin<'_> {
    pub fn is_other_patch(&self) -> bool {
        self.version != self.release
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.locations.iter().map(|location| location.folder.clone()).collect()
    }

    /// Nothing pins a folder's headers, so only parsing them shows whether they changed.
    pub fn has_unpinned_headers(&self) -> bool {
        let mut unpinned = self.locations.iter().filter(|location| location.wheel.is_none()).peekable();
        unpinned.peek().is_some() && unpinned.all(|location| location.folder.is_dir())
    }

    /// The hashes of the wheels that it is made from. A library that does not say what it uses
    /// sees all wheels of its patch, but adding one to the project must not make it stale.
    pub fn wheel_hashes(&self) -> Vec<&str> {
        let locations = self.locations.iter().filter(|it| it.is_own || !self.spec.sees_whole_release());
        locations.filter_map(|location| Some(location.wheel.as_ref()?.wheel.sha256.as_str())).collect()
    }

    /// Changes when a snapshot can no longer stand in for the headers.
    pub fn fingerprint(&self, specs: &Specs) -> String {
        let used = Vec::from_iter(
            specs
                .used_by(self.spec)
                .into_iter()
                .map(|used| json!([used.name, used.about.headers, specs.against(self.spec, used)])),
        );
        let parsed_by = [first_parse_keys(self.spec, self.pin), later_parse_keys(self.spec)];
        digest::short(json!([self.label, self.wheel_hashes(), used, parsed_by]).to_string())
    }

    pub fn package_version(&self) -> Option<String> {
        package_version(self.spec, self.pin)
    }
}

/// What the parser has always read of a spec. Format 1's fingerprints hold exactly this.
pub fn first_parse_keys(spec: &LibrarySpec, pin: Option<&Pin>) -> Value {
    let (about, version) = (&spec.about, package_version(spec, pin));
    json!([spec.name, about.headers, about.defines, about.variants, about.platforms, about.doxygen, version])
}

/// The newer keys that the parser reads, where they are set. A new one goes here, and then leaves
/// the snapshots of those who do not set it alone.
pub fn later_parse_keys(spec: &LibrarySpec) -> Value {
    let keys = [
        ("uses", json!(Vec::from_iter(spec.uses()))),
        ("older_symbols_macro", json!(spec.about.older_symbols_macro)),
        ("system_headers", json!(spec.standard_headers == Some(StandardHeaders::System))),
        ("stand_ins", json!(spec.stand_ins)),
        ("cplusplus", json!(spec.about.cplusplus)),
        ("forwarders", json!(spec.about.forwarders)),
        ("initializers", json!(spec.initializers())),
    ];
    let is_set = |value: &Value| ![Value::Null, json!(false), json!([]), json!({})].contains(value);
    keys.into_iter().filter(|(_, value)| is_set(value)).collect()
}

fn package_version(spec: &LibrarySpec, pin: Option<&Pin>) -> Option<String> {
    let package = spec.about.version.as_ref()?.package.as_ref()?;
    Some(pin?.wheel(package)?.1.version.clone())
}

impl Sources<'_> {
    /// Each version of each library: by release, oldest first, with other patches after their pin.
    pub(super) fn origins(&self) -> Result<Vec<Origin<'_>>> {
        let (specs, mut origins) = (&self.project.specs, Vec::new());
        for series in specs.series() {
            for release in self.releases(&series) {
                for spec in specs.libraries_of(&series) {
                    let Some(origin) = self.origin(spec, release)? else { continue };
                    let patches = origin.pin.into_iter().flat_map(|pin| {
                        pin.patches.values().filter(|other| pin.differs(&spec.name, other.patch))
                    });
                    origins.push(origin);
                    for patch in patches {
                        origins.extend(self.patch_origin(spec, patch)?);
                    }
                }
            }
        }
        Ok(origins)
    }

    /// `None` if that release of the project does not have the library.
    pub(super) fn origin<'s>(
        &'s self,
        spec: &'s LibrarySpec,
        release: Release,
    ) -> Result<Option<Origin<'s>>> {
        let series = spec.series();
        match (self.project.specs.folders(&series).get(&release), self.lock.pin(&series, release)) {
            (Some(folder), _) if spec.is_in(release) => {
                self.folder_origin(spec, release, &self.project.root.join(&folder.include)).map(Some)
            }
            (None, Some(pin)) => self.pinned_origin(spec, pin),
            _ => Ok(None),
        }
    }

    pub(super) fn folder_origin<'s>(
        &'s self,
        spec: &'s LibrarySpec,
        release: Release,
        folder: &Path,
    ) -> Result<Origin<'s>> {
        let own = Location { folder: self.include_folder(spec, folder), wheel: None, is_own: true };
        self.origin_in(spec, release, vec![own], None)
    }

    pub(super) fn pinned_origin<'s>(
        &'s self,
        spec: &'s LibrarySpec,
        pin: &'s Pin,
    ) -> Result<Option<Origin<'s>>> {
        let specs = &self.project.specs;
        let own = pin.wheels_of(specs, spec);
        let locate = |wheel: PinnedWheel| Location { is_own: own.contains(&wheel), ..self.cached(wheel) };
        let locations = pin.wheels_seen_by(specs, spec).into_iter().map(locate).collect();
        pin.has(spec)
            .then(|| self.origin_in(spec, pin.patch.without_patch(), locations, Some(pin)))
            .transpose()
    }

    /// For a patch other than the pinned one.
    pub(super) fn patch_origin<'s>(
        &'s self,
        spec: &'s LibrarySpec,
        pin: &'s Pin,
    ) -> Result<Option<Origin<'s>>> {
        Ok(self.pinned_origin(spec, pin)?.map(|origin| Origin { version: pin.patch, ..origin }))
    }

    fn origin_in<'s>(
        &'s self,
        spec: &'s LibrarySpec,
        release: Release,
        mut locations: Vec<Location>,
        pin: Option<&'s Pin>,
    ) -> Result<Origin<'s>> {
        locations.extend(self.borrowed(spec)?);
        let label = pin.map_or(release, |pin| pin.patch).to_string();
        Ok(Origin {
            spec,
            release,
            version: release,
            label,
            locations,
            pin,
            is_selected: false,
            is_typed_folder: false,
        })
    }

    pub(super) fn cached(&self, wheel: PinnedWheel) -> Location {
        Location { folder: self.toolkits.include(&wheel), wheel: Some(wheel), is_own: false }
    }

    /// The headers of the libraries that `spec` uses in other series than its own.
    pub(super) fn borrowed(&self, spec: &LibrarySpec) -> Result<Vec<Location>> {
        let (specs, mut locations) = (&self.project.specs, Vec::new());
        for used in specs.used_by(spec).into_iter().filter(|used| used.series() != spec.series()) {
            let (series, release) = (used.series(), self.parsed_against(spec, used)?);
            let found = match specs.folders(&series).get(&release) {
                Some(folder) => {
                    let folder = self.include_folder(used, &self.project.root.join(&folder.include));
                    vec![Location { folder, wheel: None, is_own: false }]
                }
                None => {
                    let wheels = self.lock.pin(&series, release).map(|pin| pin.wheels_of(specs, used));
                    wheels.into_iter().flatten().map(|wheel| self.cached(wheel)).collect()
                }
            };
            for location in found {
                if !locations.contains(&location) {
                    locations.push(location);
                }
            }
        }
        Ok(locations)
    }

    /// The release of the series of `used` that `spec` names, or else the oldest with all that it uses there.
    fn parsed_against(&self, spec: &LibrarySpec, used: &LibrarySpec) -> Result<Release> {
        let (specs, series) = (&self.project.specs, used.series());
        let all_used = specs.used_by(spec);
        let has = |release: Release, library: &LibrarySpec| match self.lock.pin(&series, release) {
            Some(pin) if !specs.folders(&series).contains_key(&release) => pin.has(library),
            _ => library.is_in(release),
        };
        let mut fitting = self.releases(&series);
        fitting.retain(|&release| all_used.iter().all(|it| it.series() != series || has(release, it)));
        // What one of the used libraries is parsed against suits its users too.
        let named = [spec].iter().chain(&all_used).find_map(|user| specs.against(user, used));
        let chosen = match named {
            Some(named) => Some(self.folder_release(&series, named).unwrap_or(named.without_patch())),
            None => fitting.first().copied(),
        };
        chosen.filter(|release| fitting.contains(release)).ok_or_else(|| {
            let wanted = named.map_or("any release".to_owned(), |release| release.to_string());
            let option =
                if series == Series::Toolkit { String::new() } else { format!("--library {} ", used.name) };
            Error::new(format!(
                "`{}` uses `{}`, which this project does not have in {wanted}",
                spec.name, used.name
            ))
            .help(format!(
                "pin it with `regenerate {option}--ctk V`, or correct `against` in {}",
                spec.source.path
            ))
        })
    }

    /// `folder`, or its `include/` if it is the root of an installation of the series of `spec`.
    pub(super) fn include_folder(&self, spec: &LibrarySpec, folder: &Path) -> PathBuf {
        let series = spec.series();
        let libraries = self.project.specs.libraries_of(&series);
        headers::include_folder(folder, libraries.flat_map(|library| &library.about.headers))
    }
}
