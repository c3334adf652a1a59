//! Finds the version of each library file that a target holds.

use std::collections::{BTreeMap, BTreeSet};

use super::components::Component;
use super::inventory::{FileState, Installed, Inventory, Place};
use super::knowledge::Knowledge;
use super::known::{Known, Positions, split_file_name};
use super::notes::Notes;
use super::numbering::{OutOfRange, Placed};
use super::outcome::{InstalledLibrary, TargetKind, quoted};
use super::packages::{Package, PackageVersion, major_suffix};
use super::read::file_name;
use crate::headers::wheels::normalized;

/// The library files of a target.
pub struct Copies<'s, 'a> {
    /// In the order of the inventory's `installed`.
    pub all: Vec<LibraryCopy<'s, 'a>>,
    /// The positions of the shared copies, and of each owner's copies.
    shared: Vec<usize>,
    by_owner: BTreeMap<usize, Vec<usize>>,
    by_path: BTreeMap<&'s str, usize>,
    /// Each soname and each file name.
    files: BTreeSet<&'s str>,
}

/// One file of a library.
pub struct LibraryCopy<'s, 'a> {
    pub installed: &'s Installed<'a>,
    pub package: &'s Package,
    label: &'s str,
    /// Its soname, as the specs would write it.
    pub file: String,
    pub version: Option<PackageVersion>,
    pub placed: Placed,
    /// False for a private copy, which only the package that brought it along would load.
    pub is_shared: bool,
    /// Whether the file is not the one that its package installed, so that the package's version does not count.
    pub is_replaced: bool,
}

impl<'s, 'a> Copies<'s, 'a> {
    pub fn identify(knowledge: &Knowledge<'a>, inventory: &'s Inventory<'a>, notes: &mut Notes) -> Self {
        let replaced = inventory.mismatches.iter().filter(|it| it.state == FileState::Replaced);
        let replaced = BTreeSet::from_iter(replaced.map(|mismatch| &mismatch.path));
        let (all, shared, by_owner, by_path, files) = Default::default();
        let mut copies = Self { all, shared, by_owner, by_path, files };
        for (at, installed) in inventory.installed.iter().enumerate() {
            let owner = &inventory.owners[installed.owner];
            let (package, (stem, rest)) = (&owner.package, split_file_name(&installed.soname));
            let mut copy = LibraryCopy {
                installed,
                package,
                label: &owner.label,
                file: installed
                    .library
                    .map_or_else(|| format!("{stem}{rest}"), |it| it.plain_file(&installed.soname)),
                version: None,
                placed: Placed::default(),
                is_shared: owner.is_vendor
                    || package.is_conda
                    || !package.is_real()
                    || installed.library.is_none(),
                is_replaced: replaced.contains(&installed.path),
            };
            if let Some(library) = installed.library {
                copy.place(knowledge, library);
                let may_be_loaded = copy.is_shared && inventory.kind != TargetKind::Binary;
                if may_be_loaded && let Some(doubt) = copy.doubt(library) {
                    notes.doubt(doubt);
                }
            }
            copies.shared.extend(copy.is_shared.then_some(at));
            copies.by_owner.entry(installed.owner).or_default().push(at);
            copies.by_path.insert(&installed.path, at);
            copies.files.extend([installed.soname.as_str(), file_name(&installed.path)]);
            copies.all.push(copy);
        }
        copies
    }

    pub fn shared(&self) -> impl Iterator<Item = &LibraryCopy<'s, 'a>> {
        self.shared.iter().map(|at| &self.all[*at])
    }

    pub fn of_owner(&self, owner: usize) -> impl Iterator<Item = &LibraryCopy<'s, 'a>> {
        self.by_owner.get(&owner).into_iter().flatten().map(|at| &self.all[*at])
    }

    pub fn at_path(&self, path: &str) -> Option<&LibraryCopy<'s, 'a>> {
        self.by_path.get(path).map(|at| &self.all[*at])
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.files.contains(name)
    }

    /// Whether another owner than this one has a shared copy of some library.
    pub fn has_others_than(&self, owner: usize) -> bool {
        self.shared().any(|copy| copy.installed.owner != owner)
    }

    /// The `wanted` copies that `component` may load if no search path settles it: its own, or else the shared
    /// ones. A package takes those of other packages before loose files, and a loose binary does the opposite.
    pub fn visible(
        &self,
        component: &Component<'_, '_>,
        wanted: impl Fn(&LibraryCopy<'s, 'a>) -> bool,
    ) -> Vec<&LibraryCopy<'s, 'a>> {
        let own = Vec::from_iter(self.of_owner(component.owner_at).filter(|copy| wanted(copy)));
        if !own.is_empty() {
            return own;
        }
        let mut shared = Vec::from_iter(self.shared().filter(|copy| wanted(copy)));
        let is_alike = |copy: &&LibraryCopy| copy.package.is_real() == component.owner.package.is_real();
        if shared.iter().any(is_alike) {
            shared.retain(|copy| is_alike(copy) || copy.installed.place == Place::LibraryPath);
        }
        shared
    }
}

impl LibraryCopy<'_, '_> {
    /// Finds the version from the package's version, or else from the file's name, or else from the exported
    /// symbols.
    fn place(&mut self, knowledge: &Knowledge<'_>, library: &Known<'_>) {
        let among = library.in_file(Some(&self.file));
        let is_its_package = knowledge.ships(&self.package.name, Some(library)) && !self.is_replaced;
        let of_package = is_its_package.then(|| self.package.version.parse().ok());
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
        let (name, newest) = (quoted(self.label()), library.versions.len() - 1);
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
    pub fn label(&self) -> &str {
        if self.package.is_real() && !self.is_replaced { self.label } else { &self.installed.path }
    }

    /// The file's path, followed by what is known of its version.
    pub fn described(&self) -> String {
        let version = match (&self.version, self.installed.library) {
            _ if self.package.is_real() && !self.is_replaced => format!("from {}", quoted(self.label)),
            (Some(version), _) => format!("version {version}"),
            (None, library) => format!(
                "{}, by its symbols",
                library.map(|it| it.span(&self.placed.positions)).unwrap_or_default()
            ),
        };
        format!("{} ({version})", quoted(&self.installed.path))
    }

    /// The majors of the toolkit that the file may be built for. `None` if nothing tells.
    pub fn majors(&self) -> Option<BTreeSet<u32>> {
        match self.installed.library? {
            library if library.is_in_toolkit() => Some(library.majors(&self.placed.positions)),
            _ => major_suffix(&normalized(&self.package.name))
                .filter(|_| self.package.is_real())
                .map(|it| [it].into()),
        }
    }

    /// Both must be copies of one library, or of libraries that ship together. A version in a file's name may
    /// have fewer parts than a package's.
    pub fn is_older_than(&self, other: &Self) -> bool {
        if let Some((ours, theirs)) = self.version.as_ref().zip(other.version.as_ref()) {
            let parts = ours.release().len().min(theirs.release().len());
            return ours.release()[..parts] < theirs.release()[..parts];
        }
        let releases = |copy: &Self| {
            copy.installed.library.map(|it| it.releases(&copy.placed.positions)).unwrap_or_default()
        };
        let (ours, theirs) = (releases(self), releases(other));
        ours.last()
            .zip(theirs.first())
            .is_some_and(|(ours, theirs)| ours.without_patch() < theirs.without_patch())
    }

    pub fn is_other_version_than(&self, other: &Self) -> bool {
        self.is_older_than(other) || other.is_older_than(self)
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
