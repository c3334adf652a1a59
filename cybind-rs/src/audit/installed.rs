//! Finds the version of each library file that a target holds.

use super::inventory::{Installed, Inventory};
use super::known::{Knowledge, Known, Positions, split_file_name};
use super::numbering::{OutOfRange, Placed};
use super::outcome::{InstalledLibrary, Notes, TargetKind, quoted};
use super::packages::{Package, PackageVersion};

/// One file of a library.
pub struct LibraryCopy<'s, 'a> {
    pub installed: &'s Installed<'a>,
    pub package: &'s Package,
    /// Its soname, as the specs would write it.
    pub file: String,
    pub version: Option<PackageVersion>,
    pub placed: Placed,
    /// False for a private copy, which only the package that brought it along would load.
    pub is_shared: bool,
}

pub fn identify<'s, 'a>(
    knowledge: &Knowledge<'a>,
    inventory: &'s Inventory<'a>,
    notes: &mut Notes,
) -> Vec<LibraryCopy<'s, 'a>> {
    let identified = inventory.installed.iter().map(|installed| {
        let component = &inventory.components[installed.owner];
        let (package, (stem, rest)) = (&component.package, split_file_name(&installed.soname));
        let is_shared = component.is_vendor
            || package.is_conda
            || package.version.is_empty()
            || installed.library.is_none();
        let file = format!("{stem}{rest}");
        let mut copy =
            LibraryCopy { installed, package, file, version: None, placed: Placed::default(), is_shared };
        if let Some(library) = installed.library {
            copy.place(knowledge, library);
            let may_be_loaded = is_shared && inventory.kind != TargetKind::Binary;
            if may_be_loaded && let Some(doubt) = copy.doubt(library) {
                notes.doubt(doubt);
            }
        }
        copy
    });
    identified.collect()
}

impl LibraryCopy<'_, '_> {
    /// Finds the version from the package's version, or else from the file's name, or else from the exported
    /// symbols.
    fn place(&mut self, knowledge: &Knowledge<'_>, library: &Known<'_>) {
        let among = library.in_file(Some(&self.file));
        let of_package =
            knowledge.ships(&self.package.name, Some(library)).then(|| self.package.version.parse().ok());
        self.version = of_package.flatten().or_else(|| self.version_in_name(library, &among));
        let by_number = self.version.as_ref().and_then(|version| match library.versions[0].wheel {
            Some(_) => library.place_package(&among, version),
            None => Some(library.place_release(version.to_string().parse().ok()?)),
        });
        self.placed = by_number.unwrap_or_else(|| {
            self.version = None;
            let positions = library.by_exported_names(&among, |it| self.installed.exports.has(it, None));
            Placed { positions, beyond: None }
        });
    }

    /// The 1.18.1 of `libfoo.so.1.18.1`, if a known version has the same major.
    fn version_in_name(&self, library: &Known<'_>, among: &Positions) -> Option<PackageVersion> {
        let (_, number) = self.installed.path.rsplit_once(".so.")?;
        let version: PackageVersion = number.parse().ok()?;
        let mut majors = among.iter().map(|at| &library.versions[*at]).map(|known| match &known.wheel {
            Some((_, wheel)) => wheel.release()[0],
            None => known.release.major.into(),
        });
        let is_one =
            version.release().len() > 1 && !self.file.ends_with(number) && !library.comes_with_system();
        (is_one && majors.any(|major| major == version.release()[0])).then_some(version)
    }

    fn doubt(&self, library: &Known<'_>) -> Option<String> {
        let (name, newest) = (quoted(&self.label()), library.versions.len() - 1);
        match self.placed.beyond {
            _ if self.placed.positions.is_empty() => Some(library.unknown_file(&self.file)),
            Some(beyond) => Some(library.out_of_range_note(&name, beyond)),
            None => (self.version.is_none() && self.placed.positions.contains(&newest)).then(|| {
                format!(
                    "nothing states the version of {name}, and by its symbols it may be newer than every pin."
                )
            }),
        }
    }

    /// `nvidia-cufile 1.19.1.55`, or the file's path.
    pub fn label(&self) -> String {
        let Package { name, version, .. } = self.package;
        if version.is_empty() { self.installed.path.clone() } else { format!("{name} {version}") }
    }

    pub fn description(&self) -> Option<InstalledLibrary> {
        let (library, is_known) =
            (self.installed.library.filter(|_| self.is_shared)?, self.placed.beyond.is_none());
        Some(InstalledLibrary {
            library: library.spec.name.clone(),
            product: library.product.to_owned(),
            path: self.installed.path.clone(),
            version: self.version.as_ref().map(ToString::to_string),
            releases: if is_known { library.releases(&self.placed.positions) } else { Vec::new() },
        })
    }
}

impl Known<'_> {
    /// The note for a version, described by `what`, that lies outside the pinned range and is compared as the
    /// nearest pin.
    pub fn out_of_range_note(&self, what: &str, beyond: OutOfRange) -> String {
        let (relation, nearest) = match beyond {
            OutOfRange::Older => ("older", &self.versions[0]),
            OutOfRange::Newer => ("newer", &self.versions[self.versions.len() - 1]),
        };
        format!(
            "{what} is {relation} than every pin. It is compared as {} {}, so its own breaks are not known.",
            self.product, nearest.patch
        )
    }

    pub fn note_if_out_of_range(&self, placed: &Placed, what: &str, notes: &mut Notes) {
        if let Some(beyond) = placed.beyond {
            notes.doubt(self.out_of_range_note(what, beyond));
        }
    }

    pub fn unknown_file(&self, file: &str) -> String {
        let (library, file) = (&self.spec.name, quoted(file));
        format!("no pinned release of `{library}` has the file {file}, so its breaks are not known.")
    }
}
