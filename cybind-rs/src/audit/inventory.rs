//! What a target holds, before anything is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::known::{Known, Name, Positions};
use super::notes::Notes;
use super::outcome::{Evidence, TargetKind};
use super::packages::Package;
use super::read::{Exports, GpuCode, Recorded};
use super::requirements::Installation;
use crate::model::release::Release;

/// Everything that gets one verdict: an environment, a wheel, a binary, or the loose files of a folder.
pub struct Inventory<'a> {
    /// The path to show.
    pub name: String,
    pub kind: TargetKind,
    pub supply: Supply,
    pub owners: Vec<Owner>,
    /// The files that use or are one of the libraries.
    pub binaries: Vec<Binary<'a>>,
    pub installed: Vec<Installed<'a>>,
    pub mismatches: Vec<Mismatch>,
    /// The path of each library that `cybind fake` built, with the position of its owner.
    pub fakes: Vec<(String, usize)>,
    /// Each link-time stub that a binary's search path leads to, with the position of that binary's owner.
    pub stubs: BTreeSet<(String, usize)>,
    pub notes: Notes,
}

/// Where a library that the target lacks could come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    /// From any machine that the binaries are copied to.
    Anywhere,
    /// From the installer, which follows the wheels' requirements.
    Installer,
    /// From the machine that the environment is on.
    Machine,
    /// As `Machine`, or from the packages of the Python that the environment was made from.
    BasePython,
    /// From nowhere, since the target is a whole root file system.
    Nowhere,
}

/// A package, or a single file that belongs to no package.
pub struct Owner {
    pub package: Package,
    pub label: String,
    /// Whether this package ships one of the project's libraries. Reports mention it only if it has a
    /// finding.
    pub is_vendor: bool,
    /// The toolkit release that a file says the package was built for, with that file's path.
    pub stated: Option<(Release, String)>,
    /// The minor versions of Python 3 that the package's tag or folder allows.
    pub pythons: RangeInclusive<u64>,
    pub installations: BTreeSet<Installation>,
}

/// An ELF file, or a Python module that loads a library itself.
#[derive(Default)]
pub struct Binary<'a> {
    pub path: String,
    /// The position of its owner.
    pub owner: usize,
    /// Whether the file is one of the libraries, or comes with one.
    pub is_vendor_file: bool,
    pub uses: Vec<Use<'a>>,
    /// The vendor's files that the system loader must find for it, by their names.
    pub needed: BTreeMap<String, Needed>,
    pub gpu_code: GpuCode,
    /// The folders of `DT_RPATH`, which the system loader searches before `LD_LIBRARY_PATH`.
    pub early_folders: Vec<String>,
    /// The folders of `DT_RUNPATH`, which it searches afterwards.
    pub late_folders: Vec<String>,
}

#[derive(Default)]
pub struct Needed {
    /// Each import from the file, with the symbol version that the import asks for.
    pub symbols: BTreeSet<(String, Option<String>)>,
    /// The position among `installed` of the file that the loader's search path leads to.
    pub found: Option<usize>,
    /// The path of a file with this name that lies outside the target or outside the search path.
    pub elsewhere: Option<String>,
}

/// The use of one library, according to one kind of evidence.
#[derive(Clone)]
pub struct Use<'a> {
    pub library: &'a Known<'a>,
    pub evidence: Evidence,
    /// The soname. `None` if the evidence does not name one.
    pub file: Option<String>,
    /// As in `Needed`.
    pub found: Option<usize>,
    pub binaries: BTreeSet<String>,
    pub calls: BTreeSet<Call>,
    /// Imports that no known version declares.
    pub undeclared: BTreeSet<String>,
    /// If the library is linked in statically, the versions that it could be.
    pub linked_in: Positions,
    /// The library's file names among the binary's strings, which it may pass to `dlopen`.
    pub opens: BTreeSet<String>,
    /// Whether the compiler has cut names into pieces, so that some calls are not seen.
    pub has_split_names: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub symbol: String,
    /// The documented name.
    pub function: String,
    /// Whether the program can do without it: a weak import, or a record that says so.
    pub is_optional: bool,
    pub record: Option<Recorded>,
}

/// A library file of the vendor's that the target holds, or that its search path leads to.
pub struct Installed<'a> {
    pub path: String,
    pub soname: String,
    /// The position of its owner.
    pub owner: usize,
    /// `None` if no spec covers it.
    pub library: Option<&'a Known<'a>>,
    pub exports: Exports,
    pub is_stub: bool,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Target,
    /// Outside the target, in a folder of `LD_LIBRARY_PATH`.
    LibraryPath,
    /// Outside the target, in a folder that a binary names or that an image's loader searches.
    System,
}

/// A binary that is not as the packages' lists of files say.
pub struct Mismatch {
    pub path: String,
    /// The positions of the packages that list the file.
    pub owners: Vec<usize>,
    pub state: FileState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileState {
    Gone,
    /// The file is that of the owner at this position, and the other owners list other content.
    OwnedBy(usize),
    /// No owner lists the content that the file has.
    Replaced,
    /// The owners' lists do not tell whose file it is, or none of the owners is installed yet.
    Contested,
}

impl<'a> Binary<'a> {
    /// Finds or adds the use that this evidence belongs to.
    pub fn use_of(
        &mut self,
        library: &'a Known<'a>,
        evidence: Evidence,
        file: Option<String>,
    ) -> &mut Use<'a> {
        let is_it = |it: &Use<'a>| it.library.is(library) && it.evidence == evidence && it.file == file;
        let position = self.uses.iter().position(is_it).unwrap_or(self.uses.len());
        if position == self.uses.len() {
            let (calls, undeclared, linked_in, opens) = Default::default();
            let (binaries, found, has_split_names) = ([self.path.clone()].into(), None, false);
            self.uses.push(Use {
                library,
                evidence,
                file,
                found,
                binaries,
                calls,
                undeclared,
                linked_in,
                opens,
                has_split_names,
            });
        }
        &mut self.uses[position]
    }
}

impl Use<'_> {
    /// Whether it runs on every release, through the portable bindings.
    pub fn is_portable(&self) -> bool {
        self.calls.iter().any(|call| call.record.is_some_and(|record| record.is_portable))
            && self.file.is_none()
    }

    /// Whether it holds the names of most of the library, as a table of stubs or a whole binding does.
    pub fn is_whole_api(&self) -> bool {
        // Any user of a small library calls half of it.
        const SHORTEST_TABLE: usize = 20;
        self.evidence.is_by_name()
            && self.calls.len() >= SHORTEST_TABLE.max(self.library.fewest_functions() / 2)
    }

    /// The versions that it can load.
    pub fn loadable(&self) -> Positions {
        self.library.in_file(self.file.as_deref())
    }

    /// Adds what another binary shows of the same library.
    pub fn merge(&mut self, other: Self) {
        self.binaries.extend(other.binaries);
        self.calls.extend(other.calls);
        self.undeclared.extend(other.undeclared);
        self.linked_in.extend(other.linked_in);
        self.opens.extend(other.opens);
        self.has_split_names |= other.has_split_names;
    }
}

impl Call {
    /// A call that only a string shows.
    pub fn by_name(name: Name<'_>) -> Self {
        let (symbol, function) = (name.text.to_owned(), name.function.to_owned());
        Self { symbol, function, is_optional: false, record: None }
    }
}

impl Installed<'_> {
    pub fn holds(&self, library: &Known<'_>) -> bool {
        self.library.is_some_and(|own| own.is(library))
    }
}
