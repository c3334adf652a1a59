//! What a target holds, before anything is judged.

use std::collections::{BTreeMap, BTreeSet};

use super::known::{Known, Positions};
use super::outcome::{Evidence, Notes, TargetKind};
use super::packages::Package;
use super::read::{Exports, Recorded};
use crate::model::release::Release;

pub struct Inventory<'a> {
    pub kind: TargetKind,
    pub components: Vec<Component<'a>>,
    pub installed: Vec<Installed<'a>>,
    pub notes: Notes,
}

/// Binaries that were built together: a package, or a single binary that belongs to no package.
#[derive(Default)]
pub struct Component<'a> {
    /// For a binary without a package, the name is its path and the version is empty.
    pub package: Package,
    /// Whether this package ships one of the project's libraries. Reports mention it only if it has a
    /// finding.
    pub is_vendor: bool,
    /// The toolkit release that a file says the package was built for, with that file's path.
    pub stated: Option<(Release, String)>,
    pub uses: Vec<Use<'a>>,
    /// The imports from each of the vendor's files, by the file's name.
    pub links: BTreeMap<String, Links>,
}

/// A component's use of one library, according to one kind of evidence.
pub struct Use<'a> {
    pub library: &'a Known<'a>,
    pub evidence: Evidence,
    /// The soname. `None` if the evidence does not name one.
    pub file: Option<String>,
    pub binaries: BTreeSet<String>,
    pub calls: BTreeSet<Call>,
    /// Imports that no known version declares.
    pub undeclared: BTreeSet<String>,
    /// If the library is linked in statically, the versions that it could be.
    pub linked_in: Positions,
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

#[derive(Default)]
pub struct Links {
    pub binaries: BTreeSet<String>,
    /// Each symbol, with the symbol version that the import asks for.
    pub symbols: BTreeSet<(String, Option<String>)>,
}

/// A library file of the vendor's that the target holds.
pub struct Installed<'a> {
    pub path: String,
    pub soname: String,
    /// The position of its component.
    pub owner: usize,
    /// `None` if no spec covers it.
    pub library: Option<&'a Known<'a>>,
    pub exports: Exports,
}

impl<'a> Component<'a> {
    /// `torch 2.9.0`, or a binary's path.
    pub fn label(&self) -> String {
        format!("{} {}", self.package.name, self.package.version).trim_end().to_owned()
    }

    /// Finds or adds the use that this evidence belongs to, and lists `binary` in it.
    pub fn use_of(
        &mut self,
        binary: &str,
        library: &'a Known<'a>,
        evidence: Evidence,
        file: Option<String>,
    ) -> &mut Use<'a> {
        let is_it = |it: &Use<'a>| it.library.is(library) && it.evidence == evidence && it.file == file;
        let position = self.uses.iter().position(is_it).unwrap_or(self.uses.len());
        if position == self.uses.len() {
            let (binaries, calls, undeclared, linked_in) = Default::default();
            self.uses.push(Use { library, evidence, file, binaries, calls, undeclared, linked_in });
        }
        self.uses[position].binaries.insert(binary.to_owned());
        &mut self.uses[position]
    }

    /// Combines the evidence of the component's binaries, once all have been read.
    pub fn finish(&mut self) {
        // A binary that wraps a statically linked library holds its function names too, and does not look
        // them up.
        let linked_in = self.uses.iter().filter(|usage| usage.evidence == Evidence::LinkedIn);
        let linked_in = Vec::from_iter(linked_in.map(|usage| usage.library));
        self.uses
            .retain(|it| it.evidence != Evidence::Dlsym || !linked_in.iter().any(|own| own.is(it.library)));
        // One binary may import from a file that another one loads.
        let without_file = |usage: &mut Use<'a>| usage.evidence == Evidence::Imports && usage.file.is_none();
        for usage in Vec::from_iter(self.uses.extract_if(.., without_file)) {
            let is_same =
                |it: &&mut Use<'a>| it.evidence == Evidence::Imports && it.library.is(usage.library);
            match self.uses.iter_mut().find(is_same) {
                Some(with_file) => {
                    with_file.binaries.extend(usage.binaries);
                    with_file.calls.extend(usage.calls);
                }
                None => self.uses.push(usage),
            }
        }
    }
}

impl Use<'_> {
    /// Whether it runs on every release, through the portable bindings.
    pub fn is_portable(&self) -> bool {
        self.calls.iter().any(|call| call.record.is_some_and(|record| record.is_portable))
            && self.file.is_none()
    }

    /// The versions that it can load.
    pub fn loadable(&self) -> Positions {
        self.library.in_file(self.file.as_deref())
    }
}

impl Installed<'_> {
    pub fn holds(&self, library: &Known<'_>) -> bool {
        self.library.is_some_and(|own| own.is(library))
    }
}
