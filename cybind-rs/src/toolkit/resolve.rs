//! Turns a release's number into a pin, by asking pip's index.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::cache::Writer;
use super::lock::{Pin, is_package, is_plain};
use super::pip::{self, Refusal};
use super::{Toolkits, archive, headers};
use crate::error::{Error, Result};
use crate::release::Release;
use crate::{console, digest};

impl Toolkits<'_> {
    /// A pin for that patch, or for the newest one of a release.
    pub fn resolve(&self, wanted: Release) -> Result<Pin> {
        let note = self.note(wanted)?;
        // Which patch is the newest can change, but a patch does not.
        if wanted.patch.is_some() || self.cache.is_offline() {
            let noted = fs::read(&note).ok().and_then(|json| serde_json::from_slice::<Pin>(&json).ok());
            if let Some(pin) = noted.filter(|pin| pin.fault(wanted.without_patch()).is_none()) {
                return Ok(pin);
            }
        }
        let writer = self.cache.writer()?;
        let pin = self.ask_index(&writer, wanted, None)?;
        for note in [note, self.note(pin.patch)?] {
            self.cache.changing(
                serde_json::to_vec(&pin).map_err(Into::into).and_then(|json| fs::write(note, json)),
            )?;
        }
        Ok(pin)
    }

    /// Whether `pin` covers exactly the packages, and all the headers, that the specs name today.
    pub fn is_current(&self, pin: &Pin) -> bool {
        let packages = self.packages(pin.patch);
        packages.len() == pin.wheels.len() + pin.lacks.len()
            && packages.iter().all(|package| pin.wheel(package).is_some() || pin.lacks.contains(*package))
            && self.headers(pin).all(|header| pin.headers.contains_key(header))
    }

    /// `pin` for today's specs: the same patch, and the same wheels where they are still needed.
    pub fn refresh(&self, pin: &Pin) -> Result<Pin> {
        self.ask_index(&self.cache.writer()?, pin.patch, Some(pin))
    }

    fn packages(&self, release: Release) -> BTreeSet<&str> {
        let release = release.without_patch();
        let libraries = self.specs.libraries.iter().filter(|library| library.is_in(release));
        libraries.flat_map(|library| library.packages(release)).collect()
    }

    fn headers(&self, pin: &Pin) -> impl Iterator<Item = &String> {
        self.libraries(pin).into_iter().flat_map(|library| &library.about.headers)
    }

    /// Where the cache remembers what `wanted` resolved to under these specs.
    fn note(&self, wanted: Release) -> Result<PathBuf> {
        let headers = Vec::from_iter(self.specs.libraries.iter().flat_map(|library| &library.about.headers));
        let asked = serde_json::json!([self.toolkit_package(wanted)?, self.packages(wanted), headers]);
        Ok(self.cache.root.join("pins").join(format!("{wanted}-{}.json", digest::short(asked.to_string()))))
    }

    fn toolkit_package(&self, wanted: Release) -> Result<&str> {
        match &self.specs.project.toolkit {
            Some(toolkit) if is_plain(&toolkit.package, "-_.") => Ok(&toolkit.package),
            Some(toolkit) => {
                Err(Error::new(format!("specs/project.toml: `{}` is not a package's name", toolkit.package)))
            }
            None => {
                let known = Vec::from_iter(self.specs.project.folders.keys().map(Release::to_string));
                Err(Error::new(format!("this project has no release {wanted}; it has {}", known.join(", ")))
                    .help(format!(
                        "add `[release.\"{wanted}\"]` with its `include` folder to specs/project.toml"
                    )))
            }
        }
    }

    fn ask_index(&self, writer: &Writer<'_>, wanted: Release, earlier: Option<&Pin>) -> Result<Pin> {
        let packages = self.packages(wanted);
        let mut pin = Pin { patch: wanted, lacks: [].into(), wheels: [].into(), headers: [].into() };
        if let Some(earlier) = earlier {
            pin = earlier.clone();
            pin.lacks.retain(|package| packages.contains(package.as_str()));
            pin.wheels.retain(|name, _| packages.iter().any(|package| is_package(name, package, wanted)));
        }
        let is_open = |package: &&str| pin.wheel(package).is_none() && !pin.lacks.contains(*package);
        let open: Vec<&str> = packages.into_iter().filter(is_open).collect();
        if earlier.is_none() || !open.is_empty() {
            self.add_wheels(writer, &mut pin, &open)?;
        }
        let include = writer.install(&self.title(pin.patch), &pin)?.join("include");
        pin.headers = headers::reached(&include, self.headers(&pin));
        if let Some(header) = self.headers(&pin).find(|header| !pin.headers.contains_key(*header)) {
            return Err(Error::new(format!("no wheel of {} holds {header}", self.title(pin.patch))).help(
                "correct `headers` in the library's spec, add its `[[library.package]]`, or set `since`",
            ));
        }
        Ok(pin)
    }

    /// Settles the patch of `pin`, and which wheel, if any, each of `packages` is there.
    fn add_wheels(&self, writer: &Writer<'_>, pin: &mut Pin, packages: &[&str]) -> Result<()> {
        let (wanted, platforms) = (pin.patch, pip::header_platforms());
        let toolkit = self.toolkit_package(wanted)?;
        console::status("Resolving", self.title(wanted));
        let requirement = format!("{toolkit}=={wanted}{}", if wanted.patch.is_some() { "" } else { ".*" });
        let listing =
            writer.download(&[requirement], &platforms).map_err(|refusal| self.unknown(wanted, refusal))?;
        let (_, listing) =
            listing.first().ok_or_else(|| Error::new(format!("pip saved no wheel of {toolkit}")))?;
        let numbers = Vec::from_iter(listing.version.split('.').take(3)).join(".");
        pin.patch = numbers.parse().map_err(Error::new)?;

        let components = archive::requirements(&self.cache.wheel(&listing.sha256))?;
        let mut requirements = Vec::new();
        for &package in packages {
            match components.iter().find(|(name, _)| is_package(name, package, wanted)) {
                Some((name, specifier)) => requirements.push(format!("{name}{specifier}")),
                None => {
                    console::warning(format_args!(
                        "{} has no {package}, so what needs it is left out",
                        self.title(pin.patch)
                    ));
                    pin.lacks.insert(package.to_owned());
                }
            }
        }
        let count = console::counted(requirements.len(), "wheel");
        console::status("Downloading", format_args!("{} ({count})", self.title(pin.patch)));
        pin.wheels.extend(writer.download(&requirements, &platforms)?);
        Ok(())
    }

    fn unknown(&self, wanted: Release, Refusal { error, offered }: Refusal) -> Error {
        let patches: BTreeSet<Release> =
            offered.iter().copied().filter(|patch| patch.without_patch() == wanted.without_patch()).collect();
        let choices = if patches.is_empty() {
            offered.iter().map(|patch| patch.without_patch()).collect()
        } else {
            patches
        };
        if choices.is_empty() {
            return error.context(format!("{} is not pinned", self.title(wanted)));
        }
        Error::new(format!("there is no {} in pip's index", self.title(wanted)))
            .help(format!("use one of {}", Vec::from_iter(choices.iter().map(Release::to_string)).join(", ")))
    }
}
