//! Turns a release's number into a pin, by asking pip's index.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use itertools::Itertools;

use super::cache::Writer;
use super::client::Wheels;
use super::needs::Needs;
use super::pin::{Header, Pin, Wheel, is_package, is_plain, normalized, patch_of};
use super::pip::{self, Refusal};
use super::{archive, includes};
use crate::base::console;
use crate::base::digest;
use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};

/// The version specifier (`==1.2.*`) of each package, by its full name.
type Requirements = BTreeMap<String, String>;

impl Wheels<'_> {
    /// A pin for that patch, or for the newest one of a release.
    pub fn resolve(&self, needs: &Needs, wanted: Release) -> Result<Pin> {
        let file = self.resolved_file(needs, wanted)?;
        // A patch never changes, so the cache may answer for it. A release's newest patch can change.
        if wanted.patch.is_some() || self.cache.is_offline() {
            let remembered = fs::read(&file).ok().and_then(|json| serde_json::from_slice::<Pin>(&json).ok());
            if let Some(pin) = remembered.filter(|pin| pin.flaw(wanted.without_patch()).is_none()) {
                return Ok(pin);
            }
        }
        let writer = self.cache.writer()?;
        let pin = self.complete(&writer, needs, Pin::new(wanted))?;
        for file in [file, self.resolved_file(needs, pin.patch)?] {
            self.cache.explain(fs::write(file, serde_json::json!(pin).to_string()))?;
        }
        Ok(pin)
    }

    /// Updates `pin` to today's needs. It keeps its patch, and the wheels that are still needed.
    pub fn refresh(&self, needs: &Needs, pin: &Pin) -> Result<Pin> {
        let mut pin = pin.clone();
        let (patch, packages) = (pin.patch, needs.packages(pin.patch));
        if needs.are_covered_by(&pin) && packages.len() == pin.wheels.len() + pin.lacks.len() {
            return Ok(pin);
        }
        pin.lacks.retain(|package| packages.contains(package.as_str()));
        pin.wheels.retain(|name, _| packages.iter().any(|package| is_package(name, package, patch)));
        if pin.against != needs.against() {
            pin.headers.retain(|_, header| header.wheel().is_none_or(|name| pin.wheels.contains_key(name)));
        }
        self.complete(&self.cache.writer()?, needs, pin)
    }

    /// Where the cache remembers what `wanted` resolved to.
    fn resolved_file(&self, needs: &Needs, wanted: Release) -> Result<PathBuf> {
        let of_libraries = Vec::from_iter(needs.libraries.iter().map(|library| {
            let packages =
                Vec::from_iter(library.packages(wanted.without_patch()).map(|it| (&it.name, &it.subfolders)));
            (&library.about.headers, &library.about.uses, packages)
        }));
        let package = self.numbering_package(needs, wanted)?;
        let asked = serde_json::json!([package, needs.packages(wanted), needs.against(), of_libraries]);
        let name = format!("{wanted}-{}.json", digest::short(asked.to_string()));
        Ok(self.cache.root.join("resolved").join(name))
    }

    /// The package whose versions are the releases of the series.
    pub(super) fn numbering_package(&self, needs: &Needs, wanted: Release) -> Result<String> {
        let release = wanted.without_patch();
        let package = match &needs.series {
            Series::Toolkit => self.specs.project.toolkit.as_ref().map(|toolkit| &toolkit.package),
            Series::Own(_) => {
                let library = needs.libraries.iter().find(|library| library.is_in(release));
                library.and_then(|library| library.packages(release).next()).map(|package| &package.name)
            }
        };
        let (file, table) = self.specs.folder_entry(&needs.series, wanted);
        match package {
            Some(package) if is_plain(package, "-_.") => Ok(normalized(package)),
            Some(package) => Err(Error::new(format!("{file}: `{package}` is not a package's name"))),
            None => {
                let owner = needs.series.library().unwrap_or("this project");
                let known = self.specs.folders(&needs.series).keys().join(", ");
                let known = if known.is_empty() { known } else { format!("; it has {known}") };
                Err(Error::new(format!("{owner} has no release {wanted}{known}"))
                    .help(format!("add `{table}` with its `include` folder to {file}, or name its package")))
            }
        }
    }

    /// Adds the wheels that `pin` lacks, and lists the headers that its libraries reach.
    fn complete(&self, writer: &Writer<'_>, needs: &Needs, mut pin: Pin) -> Result<Pin> {
        let is_pending = |package: &&str| pin.wheel(package).is_none() && !pin.lacks.contains(*package);
        let pending: Vec<&str> = needs.packages(pin.patch).into_iter().filter(is_pending).collect();
        let mut downloaded = Vec::new();
        if pin.wheels.is_empty() || !pending.is_empty() {
            downloaded = self.add_wheels(writer, needs, &mut pin, &pending)?;
        }
        let (title, mut reached) = (needs.title(pin.patch), BTreeMap::new());
        let libraries = Vec::from_iter(needs.libraries.iter().filter(|library| pin.has(library)));
        if let Some(library) = libraries.first() {
            let wheels = [pin.all_wheels(self.specs, library), needs.borrowed.clone()].concat();
            self.unpack_headers(writer, &title, &wheels, &pin)?;
        }
        for library in libraries {
            let wheels = [pin.wheels_seen_by(self.specs, library), needs.borrowed.clone()].concat();
            let folders = Vec::from_iter(wheels.iter().map(|wheel| self.include(wheel)));
            let found = includes::reached(&folders, &library.about.headers);
            if let Some(header) = library.about.headers.iter().find(|header| !found.contains_key(*header)) {
                return Err(Error::new(format!("no wheel of {title} holds {header}")).help(format!(
                    "correct `headers` in {}, add its `[[library.package]]`, or set `since`",
                    library.source.path
                )));
            }
            for (path, position) in found {
                let sha256 = includes::sha256(&folders, &path).unwrap_or_default();
                let wheel = wheels[position].name.clone();
                reached.entry(path).or_insert(Header::InWheel { wheel, sha256 });
            }
        }
        self.drop_large(downloaded)?;
        Ok(Pin { headers: reached, against: needs.against(), ..pin })
    }

    /// Finds the patch of `pin`, and the wheel of each of `packages` in that patch. Returns the files that
    /// had to be downloaded to learn their hash.
    fn add_wheels(
        &self,
        writer: &Writer<'_>,
        needs: &Needs,
        pin: &mut Pin,
        packages: &[&str],
    ) -> Result<Vec<PathBuf>> {
        let wanted = pin.patch;
        let numbering = self.numbering_package(needs, wanted)?;
        console::status("Resolving", needs.title(wanted));
        let explain = |refusal: Refusal| unknown(needs, wanted, refusal);
        let mut downloaded = Vec::new();
        let (version, components) = match needs.series {
            Series::Toolkit => {
                let specifier = format!("=={wanted}{}", if wanted.patch.is_some() { "" } else { ".*" });
                self.components(writer, &numbering, &specifier).map_err(explain)?
            }
            // All packages of a library with its own versions have the version of the first.
            Series::Own(_) => {
                if !pin.wheels.contains_key(&numbering) {
                    let first = Requirements::from([(numbering.clone(), format!("=={wanted}.*"))]);
                    downloaded = self.pin_wheels(writer, pin, first).map_err(explain)?;
                }
                let version = pin.wheels.get(&numbering).map(|it| it.version.clone()).unwrap_or_default();
                let components =
                    packages.iter().map(|name| (normalized(name), format!("=={version}"))).collect();
                (version, components)
            }
        };
        pin.patch = patch_of(&version).ok_or_else(|| {
            Error::new(format!("pip's index has only {numbering} {version}, which is no release"))
        })?;

        let mut requirements = Requirements::new();
        for &package in packages {
            match components.iter().find(|(name, _)| is_package(name, package, wanted)) {
                Some((name, _)) if pin.wheels.contains_key(name) => {}
                Some((name, specifier)) => drop(requirements.insert(name.clone(), specifier.clone())),
                None => drop(pin.lacks.insert(package.to_owned())),
            }
        }
        downloaded.extend(self.pin_wheels(writer, pin, requirements)?);
        Ok(downloaded)
    }

    /// The version of the toolkit's own wheel, and the requirements that name its components.
    fn components(
        &self,
        writer: &Writer<'_>,
        package: &str,
        specifier: &str,
    ) -> Result<(String, Requirements), Refusal> {
        let by_range = self.index().and_then(|mut index| {
            let link = index.find(package, specifier, None)?;
            let requirements = archive::requirements(index.open(&link)?).ok()?;
            Some((link.version, requirements))
        });
        if let Some(found) = by_range {
            return Ok(found);
        }
        let saved = writer.download(&[format!("{package}{specifier}")], &pip::header_platforms())?;
        let (_, Wheel { version, sha256 }) =
            saved.into_iter().next().ok_or_else(|| Error::new(format!("pip saved no wheel of {package}")))?;
        Ok((version, archive::requirements(archive::file(&self.cache.wheel(&sha256))?)?))
    }

    /// Adds a wheel to `pin` for each requirement. If the index states no hash, the wheel is downloaded, and
    /// its file is returned.
    fn pin_wheels(
        &self,
        writer: &Writer<'_>,
        pin: &mut Pin,
        requirements: Requirements,
    ) -> Result<Vec<PathBuf>, Refusal> {
        let mut without_hash = Vec::new();
        for (name, specifier) in requirements {
            let link = self.index().and_then(|mut index| index.find(&name, &specifier, None));
            let stated = link.and_then(|link| Some(Wheel { sha256: link.sha256?, version: link.version }));
            match stated.filter(|wheel| wheel.flaw(&name).is_none()) {
                Some(wheel) => drop(pin.wheels.insert(name, wheel)),
                None => without_hash.push(name + &specifier),
            }
        }
        if !without_hash.is_empty() && !self.cache.is_offline() {
            console::status("Downloading", without_hash.join(" "));
        }
        let saved = writer.download(&without_hash, &pip::header_platforms())?;
        let files = saved.iter().map(|(_, wheel)| self.cache.wheel(&wheel.sha256)).collect();
        pin.wheels.extend(saved);
        Ok(files)
    }
}

/// Says which releases there are, if pip failed because the index lacks `wanted`.
fn unknown(needs: &Needs, wanted: Release, Refusal { error, offered, is_unanswered }: Refusal) -> Error {
    let offered = BTreeSet::from_iter(offered.iter().filter_map(|version| patch_of(version)));
    let mut choices =
        Vec::from_iter(offered.iter().copied().filter(|it| it.without_patch() == wanted.without_patch()));
    if choices.is_empty() {
        choices.extend(offered.iter().map(|patch| patch.without_patch()).dedup());
    }
    if choices.is_empty() || is_unanswered {
        return error.context(format!("{} is not pinned", needs.title(wanted)));
    }
    Error::new(format!("there is no {} in pip's index", needs.title(wanted)))
        .help(format!("use one of {}", choices.iter().join(", ")))
}
