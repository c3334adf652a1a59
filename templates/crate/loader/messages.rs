//! The errors of a library that is loaded, but cannot serve a call.

use super::error::{LoadError, LoadErrorKind};
use super::library::Library;
use super::places::{Loaded, Order};
use super::search::Found;
use super::system::{self, Handle};

impl Library {
    #[inline]
    pub(super) fn unreadable_version(&self, found: &Found, cause: &str) -> LoadError {
        let message = format!("the version of {} cannot be read: {cause}", found.path.display());
        self.error(found, LoadErrorKind::UnknownVersion, message)
    }

    pub(super) fn symbol_not_found(&self, found: &Found, since: Option<&str>) -> LoadError {
        let (product, loaded) = (self.about.product, self.describe(found));
        let facts = match since {
            Some(since) => format!(". It came with {product} {since}, and {loaded}"),
            None => format!(": {loaded}"),
        };
        let message = format!(
            "the library does not export it{facts}. Install a release that has it, or set {} to such a file",
            self.about.variable(),
        );
        self.error(found, LoadErrorKind::SymbolNotFound, message)
    }

    /// For a call that an adapter stopped because of what the caller passed.
    pub(super) fn refused_argument(&self, reason: &str) -> LoadError {
        match self.load() {
            Ok(found) => self.error(
                found,
                LoadErrorKind::Incompatible,
                format!("{reason}, and {}", self.describe(found)),
            ),
            Err(error) => error,
        }
    }

    /// With no `difference`, the library has no symbol that could serve the call.
    pub(super) fn needs_release(&self, found: &Found, difference: Option<&str>, needs: &str) -> LoadError {
        let (kind, cause) = match difference {
            Some(difference) => (LoadErrorKind::Incompatible, difference),
            None => (LoadErrorKind::SymbolNotFound, "the library does not have it"),
        };
        let (product, loaded, variable) = (self.about.product, self.describe(found), self.about.variable());
        let message = format!(
            "{cause}. It needs {product} {needs}, and {loaded}. Install such a release, or set {variable} to its file"
        );
        self.error(found, kind, message)
    }

    pub(super) fn undecided(&self, found: &Found, releases: &[&str]) -> LoadError {
        let (loaded, product, releases) = (self.describe(found), self.about.product, releases.join(", "));
        let message =
            format!("{loaded}, so it may be like any of {product} {releases}, which differ in this call");
        self.error(found, LoadErrorKind::UnknownVersion, message)
    }

    pub(super) fn could_overrun(&self, found: &Found, record: &str) -> LoadError {
        self.unknown_version(found, &format!("it could write past or misplace the fields of {record}"))
    }

    pub(super) fn unknown_version(&self, found: &Found, danger: &str) -> LoadError {
        let (release, version) = self.about.releases.last().copied().unwrap_or_default();
        let message = format!(
            "{}. These bindings do not know that version, so {danger}. The newest that they know is {version} \
             ({} {release}). Update or regenerate {}, set {} to a library of a known release, or vouch for \
             this one with `{}::assume_compatible`",
            self.describe(found),
            self.about.product,
            env!("CARGO_PKG_NAME"),
            self.about.variable(),
            self.about.name,
        );
        self.error(found, LoadErrorKind::UnknownVersion, message)
    }

    /// A clause that says which file is loaded, and of what version.
    pub(super) fn describe(&self, found: &Found) -> String {
        let (version, releases) = match &self.about.builds {
            Some(builds) => (builds.probe.read(&found.handle), Vec::new()),
            None => (self.read_version(found), self.reported_releases(found)),
        };
        let path = found.path.display();
        match version {
            Err(cause) => format!("the version of {path} cannot be read ({cause})"),
            Ok(version) if releases.is_empty() => format!("{path} is version {version}"),
            Ok(version) => {
                format!("{path} is version {version} ({} {})", self.about.product, releases.join(" or "))
            }
        }
    }

    fn error(&self, found: &Found, kind: LoadErrorKind, message: String) -> LoadError {
        let (kind, message) = match kind {
            LoadErrorKind::UnknownVersion => self.blame_loaded(found, message),
            _ => (kind, message),
        };
        LoadError::new(kind, self.about.name, self.read_version(found).ok(), message)
    }

    /// A function that reports a version may need the libraries that this one loads. If it fails, those are the likely
    /// cause, and no advice about versions would help.
    fn blame_loaded(&self, found: &Found, message: String) -> (LoadErrorKind, String) {
        let (search, probe) = (self.about.search, self.about.probe.as_ref());
        let is_exported = probe.is_some_and(|probe| found.handle.symbol(probe.symbol).is_some());
        // A library that comes with the system was installed together with what it loads.
        let (Err(cause), true, Order::EnvironmentsFirst) =
            (self.read_version(found), is_exported, search.order)
        else {
            return (LoadErrorKind::UnknownVersion, message);
        };
        let mut message = message;
        for Loaded { name, file, variable } in search.loads {
            if Handle::already_loaded(file).is_none() && system::candidates(file).is_empty() {
                let message = format!(
                    "{} needs the {name} library, {file}, which is not installed. Install it, or set \
                     {variable} to its path. Without it, the version cannot be read ({cause})",
                    found.path.display()
                );
                return (LoadErrorKind::LibraryNotFound, message);
            }
            message += &format!(
                ". The cause may be that the {name} library, {file}, is too old for it or does not work"
            );
        }
        (LoadErrorKind::UnknownVersion, message)
    }
}
