//! What a target holds, before anything is judged.

use std::collections::{BTreeMap, BTreeSet};

use super::known::{Known, Positions};
use super::outcome::{Evidence, Remarks, TargetKind};
use super::packages::Package;
use super::read::{Exports, Recorded};
use crate::model::release::Release;

pub struct Inventory<'a> {
    pub kind: TargetKind,
    pub components: Vec<Component<'a>>,
    pub installed: Vec<Installed<'a>>,
    pub remarks: Remarks,
}

/// What was built together: a package, or a binary that belongs to none.
#[derive(Default)]
pub struct Component<'a> {
    /// A binary of no package has its path as the name, and no version.
    pub package: Package,
    /// Whether it is one of the libraries themselves, which is told of only if something is wrong with it.
    pub is_vendors: bool,
    /// The toolkit's release, if a file says which it was built for, and that file.
    pub stated: Option<(Release, String)>,
    pub uses: Vec<Use<'a>>,
    /// What it imports from each of the vendor's files, by their name.
    pub links: BTreeMap<String, Links>,
}

/// One library, as one kind of evidence shows it.
pub struct Use<'a> {
    pub library: &'a Known<'a>,
    pub evidence: Evidence,
    /// The soname. `None` if the evidence does not name one.
    pub file: Option<String>,
    pub binaries: BTreeSet<String>,
    pub calls: BTreeSet<Call>,
    /// Imports that no known version declares.
    pub undeclared: BTreeSet<String>,
    /// The versions that the binaries may have copied into themselves, if they did.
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
    /// Each with the symbol version that it asks for.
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

    /// The entry for what `binary` shows of a library.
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

    /// Settles what only all its binaries together show.
    pub fn finish(&mut self) {
        // What wraps a library that is linked in names its functions too.
        let linked_in = self.uses.iter().filter(|usage| usage.evidence == Evidence::LinkedIn);
        let linked_in = Vec::from_iter(linked_in.map(|usage| usage.library));
        self.uses
            .retain(|it| it.evidence != Evidence::Dlsym || !linked_in.iter().any(|own| own.is(it.library)));
        // One binary may import from a file that another one loads.
        let without_file = |usage: &mut Use<'a>| usage.evidence == Evidence::Imports && usage.file.is_none();
        for usage in Vec::from_iter(self.uses.extract_if(.., without_file)) {
            match self
                .uses
                .iter_mut()
                .find(|it| it.evidence == Evidence::Imports && it.library.is(usage.library))
            {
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
