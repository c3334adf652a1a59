//! Finds the features that need each private file, so that a program compiles no other release's files.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::definitions::Definitions;
use super::handwritten::Handwritten;
use super::unit::{Mount, Unit};
use super::{Share, lists};
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::model::release::Release;
use crate::spec::{LibrarySpec, Specs};

/// A reason to compile a file. Each has a cargo feature.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum User<'a> {
    /// A release in the series of the file's own library.
    Release(Release),
    /// A library of another series. It borrows the same types whichever releases are switched on.
    Borrower(&'a str),
    Portable,
}

pub struct Users<'a> {
    specs: &'a Specs,
    /// The other files whose items each file names.
    named: BTreeMap<Unit<'a>, Vec<Unit<'a>>>,
    /// The users of each file, by library and mount. Types, constants and statuses are in no mount.
    pub files: BTreeMap<(&'a str, Option<Mount<'a>>), UsersByUnit<'a>>,
    /// The users of each mount, by library.
    pub mounts: BTreeMap<&'a str, UsersByMount<'a>>,
    /// For each library, the other libraries whose types it names.
    pub lenders: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

pub type UsersByUnit<'a> = BTreeMap<Unit<'a>, BTreeSet<User<'a>>>;
type UsersByMount<'a> = Vec<(Mount<'a>, BTreeSet<User<'a>>)>;

/// What one library adds to the users of the files in no mount. Only those files serve several libraries.
#[derive(Serialize, Deserialize)]
pub struct Needs<'a> {
    /// The files that the library needs, its own and other libraries'.
    #[serde(borrow)]
    used: Vec<(Unit<'a>, Vec<User<'a>>)>,
    /// Each of its own files, with the files whose items that one names.
    named: Vec<(Unit<'a>, Vec<Unit<'a>>)>,
    mounts: UsersByMount<'a>,
}

impl<'a> Users<'a> {
    fn new(specs: &'a Specs, named: BTreeMap<Unit<'a>, Vec<Unit<'a>>>) -> Self {
        let (files, mounts, lenders) = Default::default();
        Self { specs, named, files, mounts, lenders }
    }

    /// The users that one library's modules make. That is complete for the library's mounts.
    pub fn of_library(
        specs: &'a Specs,
        modules: &[&'a Module<'a>],
        portable: Option<&Portable<'a>>,
        definitions: &[Definitions<'a>],
        handwritten: &Handwritten<'a>,
    ) -> Self {
        let named = definitions.iter().map(|file| (file.unit, Vec::from_iter(file.needs.iter().copied())));
        let mut users = Self::new(specs, named.collect());
        let mut add = |user: User<'a>, module: &Module<'a>, mount: Mount<'a>, units: BTreeSet<Unit<'a>>| {
            units.into_iter().for_each(|unit| users.add(user, module.view.origin.library, Some(mount), unit));
        };
        for module in modules {
            add(User::Release(module.view.origin.release), module, Mount::of(module), units_of(module));
        }
        if let Some(portable) = portable {
            let base = portable.base();
            let further = lists::beyond_base(portable).into_iter().map(|export| export.unit);
            add(User::Portable, base, Mount::Portable, further.chain(units_of(base)).collect());
            if super::portable::needs_base_module(portable, handwritten) {
                add(User::Portable, base, Mount::of(base), units_of(base));
            }
        }
        users
    }

    pub fn needs(&self) -> Needs<'a> {
        let mut needs = Needs { used: Vec::new(), named: Vec::new(), mounts: Vec::new() };
        for ((_, mount), units) in &self.files {
            match mount {
                Some(mount) => needs.mounts.push((*mount, units.values().flatten().copied().collect())),
                None => needs
                    .used
                    .extend(units.iter().map(|(unit, users)| (*unit, users.iter().copied().collect()))),
            }
        }
        let unmounted = self.named.iter().filter(|(unit, _)| !unit.is_mounted());
        needs.named.extend(unmounted.map(|(unit, named)| (*unit, named.clone())));
        needs
    }

    /// The users of every library's files of types, constants and statuses.
    pub fn of_types(specs: &'a Specs, shares: &[Share<'a>]) -> Self {
        let mut users = Self::new(specs, shares.iter().flat_map(|share| share.needs.named.clone()).collect());
        for Share { library, needs, .. } in shares {
            users.mounts.insert(library, needs.mounts.clone());
            for (unit, used_by) in &needs.used {
                used_by.iter().for_each(|user| users.add(*user, library, None, *unit));
            }
        }
        users
    }

    /// Notes that `user` needs `unit`, which the library `named_by` names, and every file that `unit` names in turn.
    fn add(&mut self, user: User<'a>, named_by: &'a str, mount: Option<Mount<'a>>, unit: Unit<'a>) {
        let series = |library: &str| self.specs.library(library).map(LibrarySpec::series);
        let mut pending = vec![(unit, named_by, user)];
        while let Some((unit, named_by, mut user)) = pending.pop() {
            let library = unit.origin.library;
            if library != named_by {
                self.lenders.entry(named_by).or_default().insert(library);
                if matches!(user, User::Release(_)) && series(library) != series(named_by) {
                    user = User::Borrower(named_by);
                }
            }
            let files = self.files.entry((library, mount.filter(|_| unit.is_mounted()))).or_default();
            if files.entry(unit).or_default().insert(user) {
                let named = self.named.get(&unit).into_iter().flatten();
                pending.extend(named.map(|needed| (*needed, library, user)));
            }
        }
    }
}

fn units_of<'a>(module: &Module<'a>) -> BTreeSet<Unit<'a>> {
    let mut units: BTreeSet<Unit<'a>> = module.types.iter().map(Unit::of_type).collect();
    units.extend(module.types.iter().map(Unit::offering));
    units.extend(module.constants.iter().map(Unit::of_constant));
    units.extend(module.status.iter().map(Unit::of_status));
    units.extend(module.functions.iter().map(Unit::of_function));
    units.extend(module.functions.iter().filter_map(Unit::of_wrapper));
    units
}
