//! Where the headers of one version of a library are, and what decides its model.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::{digest, parallel};
use crate::headers::pins::{Location, Pins};
use crate::headers::wheels::{Pin, PinnedWheel};
use crate::model::release::Release;
use crate::spec::{LibrarySpec, Specs, StandardHeaders};

/// One version of one library, before it is loaded.
pub struct Origin<'a> {
    pub spec: &'a LibrarySpec,
    /// The release that this version belongs to.
    pub release: Release,
    /// The key in the catalog and the snapshot. It is `release`, or the whole number of a patch that has no module.
    pub version: Release,
    pub label: String,
    /// In the order in which they are searched.
    pub locations: Vec<Location>,
    /// `None` for a folder of headers.
    pub pin: Option<&'a Pin>,
    /// Whether to parse it even if its snapshot is sound.
    pub must_parse: bool,
    /// Whether this is a folder from the command line, which may lack some of the spec's headers.
    pub is_typed_folder: bool,
}

impl<'a> Origin<'a> {
    /// Every version of every library. Releases are oldest first, and a pin's other patches follow it.
    pub(super) fn all(pins: &'a Pins) -> Result<Vec<Self>> {
        let (specs, mut wanted) = (&pins.project.specs, Vec::new());
        for series in specs.series() {
            for release in pins.releases(&series) {
                wanted.extend(specs.libraries_of(&series).map(|spec| (spec, release)));
            }
        }
        let mut origins = Vec::new();
        for versions in parallel::map(wanted, |(spec, release)| Self::with_other_patches(pins, spec, release))
        {
            origins.append(&mut versions?);
        }
        Ok(origins)
    }

    /// The library in `release`, followed by the other patches in which its ABI differs.
    pub fn with_other_patches(pins: &'a Pins, spec: &'a LibrarySpec, release: Release) -> Result<Vec<Self>> {
        let mut origins = Vec::from_iter(Self::of_release(pins, spec, release)?);
        if let Some(pin) = origins.first().and_then(|origin| origin.pin) {
            for other in pin.patches.values().filter(|other| pin.differs(&spec.name, other.patch)) {
                origins.extend(Self::of_pin(pins, spec, other, false)?);
            }
        }
        Ok(origins)
    }

    /// `None` if that release of the project does not have the library.
    pub fn of_release(pins: &'a Pins, spec: &'a LibrarySpec, release: Release) -> Result<Option<Self>> {
        let series = spec.series();
        match (pins.project.specs.folders(&series).get(&release), pins.lock.pin(&series, release)) {
            (Some(folder), _) if spec.is_in(release) => {
                Self::of_folder(pins, spec, release, &pins.project.root.join(&folder.include)).map(Some)
            }
            (None, Some(pin)) => Self::of_pin(pins, spec, pin, true),
            _ => Ok(None),
        }
    }

    pub(super) fn of_folder(
        pins: &Pins,
        spec: &'a LibrarySpec,
        release: Release,
        folder: &Path,
    ) -> Result<Self> {
        let own = Location { folder: pins.include_folder(spec, folder), wheel: None, is_own: true };
        Self::new(pins, spec, release, vec![own])
    }

    /// `has_module` is false for a patch other than the pinned one. `None` if the patch lacks the library.
    pub fn of_pin(
        pins: &Pins,
        spec: &'a LibrarySpec,
        pin: &'a Pin,
        has_module: bool,
    ) -> Result<Option<Self>> {
        if !pin.has(spec) {
            return Ok(None);
        }
        let (specs, release) = (&pins.project.specs, pin.patch.without_patch());
        let own =
            Vec::from_iter(spec.packages(release).filter_map(|package| Some(pin.wheel(&package.name)?.0)));
        let locate = |wheel: PinnedWheel| Location {
            is_own: own.iter().any(|name| **name == *wheel.name),
            ..pins.cached(wheel)
        };
        let locations = pin.wheels_seen_by(specs, spec).into_iter().map(locate).collect();
        let origin = Self::new(pins, spec, release, locations)?;
        let version = if has_module { release } else { pin.patch };
        Ok(Some(Self { version, label: pin.patch.to_string(), pin: Some(pin), ..origin }))
    }

    fn new(pins: &Pins, spec: &'a LibrarySpec, release: Release, own: Vec<Location>) -> Result<Self> {
        Ok(Self {
            spec,
            release,
            version: release,
            label: release.to_string(),
            locations: [own, pins.borrowed(spec)?].concat(),
            pin: None,
            must_parse: false,
            is_typed_folder: false,
        })
    }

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

    /// A library without `uses` sees all wheels of its patch. Only its own wheels count here, so that
    /// adding another library to the project leaves its snapshot valid.
    fn wheel_hashes(&self) -> Vec<&str> {
        let locations = self.locations.iter().filter(|it| it.is_own || !self.spec.sees_whole_release());
        locations.filter_map(|location| Some(location.wheel.as_ref()?.wheel.sha256.as_str())).collect()
    }

    /// Changes when a snapshot can no longer stand in for the headers.
    pub fn fingerprint(&self, specs: &Specs) -> String {
        let describe = |it: &LibrarySpec| json!([it.name, it.about.headers, specs.against(self.spec, it)]);
        let used = Vec::from_iter(specs.used_by(self.spec).into_iter().map(describe));
        let parsed_by = [first_parse_keys(self.spec, self.pin), later_parse_keys(self.spec)];
        digest::short(json!([self.label, self.wheel_hashes(), used, parsed_by]).to_string())
    }

    pub fn package_version(&self) -> Option<String> {
        package_version(self.spec, self.pin)
    }
}

/// The keys of a spec that every fingerprint holds. Those of format 1 hold no others.
pub fn first_parse_keys(spec: &LibrarySpec, pin: Option<&Pin>) -> Value {
    let (about, version) = (&spec.about, package_version(spec, pin));
    json!([spec.name, about.headers, about.defines, about.variants, about.platforms, about.doxygen, version])
}

/// The other keys that the parser reads. Add any new key here: a key counts only where it is set,
/// so the snapshots of projects that do not use it stay valid.
pub fn later_parse_keys(spec: &LibrarySpec) -> Value {
    let keys = [
        ("uses", json!(Vec::from_iter(spec.uses()))),
        ("older_symbols_macro", json!(spec.about.older_symbols_macro)),
        ("system_headers", json!(spec.standard_headers == StandardHeaders::System)),
        ("stand_ins", json!(spec.stand_ins)),
        ("cplusplus", json!(spec.about.cplusplus)),
        ("forwarders", json!(spec.about.forwarders)),
        ("borrows", json!(spec.about.borrows)),
        ("initializers", json!(spec.initializers())),
    ];
    let is_set = |value: &Value| ![Value::Null, json!(false), json!([]), json!({})].contains(value);
    keys.into_iter().filter(|(_, value)| is_set(value)).collect()
}

fn package_version(spec: &LibrarySpec, pin: Option<&Pin>) -> Option<String> {
    let package = spec.about.version.as_ref()?.package.as_ref()?;
    Some(pin?.wheel(package)?.1.version.clone())
}
