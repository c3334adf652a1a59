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
use crate::spec::without_build;

/// The version specifier (`==1.2.*`) of each package, by its full name.
type Requirements = BTreeMap<String, String>;

impl Wheels<'_> {
    /// A pin for that patch, or for the newest one of a release.
    pub fn resolve(&self, needs: &Needs, wanted: Release) -> Result<Pin> {
        let file = self.resolved_file(needs, wanted)?;
        // A patch never changes, so the cache may answer for it. A release's newest patch can change.
        if wanted.patch.is_some() || self.cache.is_offline() {
            let remembered = fs::read(&file).ok().and_then(|json| serde_json::from_slice::<Pin>(&json).ok());
            // A wheel that the index lacked may have been published since.
            let is_final = |pin: &Pin| pin.unavailable.is_empty() || self.cache.is_offline();
            if let Some(pin) =
                remembered.filter(|pin| pin.flaw(wanted.without_patch()).is_none() && is_final(pin))
            {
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
        pin.unavailable.retain(|name, _| self.specs.library(name).is_some());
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
        let package = self.numbering_packages(needs, wanted)?.join(" ");
        let asked = serde_json::json!([package, needs.packages(wanted), needs.against(), of_libraries]);
        let name = format!("{wanted}-{}.json", digest::short(asked.to_string()));
        Ok(self.cache.root.join("resolved").join(name))
    }

    /// The package whose versions are the releases of the series, in each of its builds. There is at least one.
    pub(super) fn numbering_packages(&self, needs: &Needs, wanted: Release) -> Result<Vec<String>> {
        let release = wanted.without_patch();
        let packages = match &needs.series {
            Series::Toolkit => {
                Vec::from_iter(self.specs.project.toolkit.iter().map(|it| it.package.as_str()))
            }
            Series::Own(_) => {
                let library = needs.libraries.iter().find(|library| library.is_in(release));
                let builds =
                    library.and_then(|it| Some(it.builds_of(&it.packages(release).next()?.name, release)));
                builds.unwrap_or_default()
            }
        };
        let (file, table) = self.specs.folder_entry(&needs.series, wanted);
        if let Some(package) = packages.iter().find(|package| !is_plain(package, "-_.")) {
            return Err(Error::new(format!("{file}: `{package}` is not a package's name")));
        }
        if packages.is_empty() {
            let owner = needs.series.library().unwrap_or("this project");
            let known = self.specs.folders(&needs.series).keys().join(", ");
            let known = if known.is_empty() { known } else { format!("; it has {known}") };
            return Err(Error::new(format!("{owner} has no release {wanted}{known}"))
                .help(format!("add `{table}` with its `include` folder to {file}, or name its package")));
        }
        Ok(packages.into_iter().map(normalized).collect())
    }

    /// Adds the wheels that `pin` lacks, and lists the headers that its libraries reach.
    fn complete(&self, writer: &Writer<'_>, needs: &Needs, mut pin: Pin) -> Result<Pin> {
        let is_pending = |package: &&str| pin.wheel(package).is_none() && !pin.lacks.contains(*package);
        let pending: Vec<&str> = needs.packages(pin.patch).into_iter().filter(is_pending).collect();
        let mut downloaded = Vec::new();
        if pin.wheels.is_empty() || !pending.is_empty() {
            downloaded = self.add_wheels(writer, needs, &mut pin, &pending)?;
        }
        // A library cannot be parsed without the headers of those that it uses.
        for library in needs.libraries.iter().filter(|library| library.is_in(pin.patch.without_patch())) {
            let cause =
                self.specs.used_by(library).into_iter().find_map(|used| pin.unavailable.get(&used.name));
            if let Some(requirement) = cause.cloned() {
                pin.unavailable.entry(library.name.clone()).or_insert(requirement);
            }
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
                return Err(Error::new(format!("no wheel of {title} holds {header}"))
                    .help(format!(
                        "correct `headers` in {}, add its `[[library.package]]`, or set `since`",
                        library.source.path
                    ))
                    .lasting());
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
        let first_package = self.numbering_packages(needs, wanted)?.swap_remove(0);
        let numbering = match pin.wheel(&first_package) {
            Some((name, _)) => name.clone(),
            None => self.package_with(writer, needs, wanted)?,
        };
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
                // They also come from the same build, if the spec lists it.
                let build = &numbering[without_build(&numbering).len()..];
                let in_build = |package: &str| {
                    let listed =
                        needs.libraries.iter().flat_map(|library| library.builds_of(package, wanted));
                    let mut listed = listed.map(normalized);
                    listed.find(|name| name.ends_with(build)).unwrap_or_else(|| normalized(package))
                };
                let components =
                    packages.iter().map(|name| (in_build(name), format!("=={version}"))).collect();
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
        match self.pin_wheels(writer, pin, requirements.clone()) {
            Err(refusal) if refusal.is_unlisted() && needs.series == Series::Toolkit => {
                downloaded.extend(self.pin_listed_wheels(writer, needs, pin, requirements)?);
            }
            files => downloaded.extend(files?),
        }
        Ok(downloaded)
    }

    /// As `pin_wheels`, but a wheel that the index lacks only makes its libraries unavailable in this patch.
    fn pin_listed_wheels(
        &self,
        writer: &Writer<'_>,
        needs: &Needs,
        pin: &mut Pin,
        mut requirements: Requirements,
    ) -> Result<Vec<PathBuf>> {
        let (release, mut downloaded) = (pin.patch.without_patch(), Vec::new());
        requirements.retain(|name, _| !pin.wheels.contains_key(name));
        for (name, specifier) in requirements {
            let requirement = format!("{name}{specifier}");
            match self.pin_wheels(writer, pin, Requirements::from([(name.clone(), specifier)])) {
                Err(refusal) if refusal.is_unlisted() => {
                    for library in needs.libraries.iter().filter(|library| library.is_in(release)) {
                        for package in
                            library.packages(release).filter(|it| is_package(&name, &it.name, release))
                        {
                            pin.lacks.insert(package.name.clone());
                            pin.unavailable.insert(library.name.clone(), requirement.clone());
                        }
                    }
                }
                files => downloaded.extend(files?),
            }
        }
        if let Some(requirement) = pin.unavailable.values().next()
            && needs.libraries.iter().all(|library| !pin.has(library))
            && needs.libraries.len() == self.specs.libraries_of(&needs.series).count()
        {
            return Err(needs.unlisted(pin.patch, requirement));
        }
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
