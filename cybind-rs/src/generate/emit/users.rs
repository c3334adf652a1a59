//! Finds the features that need each private file, so that a program compiles no other release's files.

use std::collections::{BTreeMap, BTreeSet};

use super::definitions::Definitions;
use super::handwritten::Handwritten;
use super::lists;
use super::unit::{Mount, Unit};
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::model::release::Release;
use crate::spec::{LibrarySpec, Specs};

/// A reason to compile a file. Each has a cargo feature.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum User<'a> {
    /// A release in the series of the file's own library.
    Release(Release),
    /// A library of another series. It borrows the same types whichever releases are switched on.
    Borrower(&'a str),
    Portable,
}

pub struct Users<'a> {
    specs: &'a Specs,
    needs: BTreeMap<Unit<'a>, &'a BTreeSet<Unit<'a>>>,
    /// The users of each file, by library and mount. Types, constants and statuses are in no mount.
    pub files: BTreeMap<(&'a str, Option<Mount<'a>>), UsersByUnit<'a>>,
    /// For each library, the other libraries whose types it names.
    pub lenders: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

pub type UsersByUnit<'a> = BTreeMap<Unit<'a>, BTreeSet<User<'a>>>;

impl<'a> Users<'a> {
    pub fn new(
        specs: &'a Specs,
        modules: &'a [Module<'a>],
        portables: &[Portable<'a>],
        definitions: &'a [Definitions<'a>],
        handwritten: &Handwritten<'a>,
    ) -> Self {
        let needs = definitions.iter().map(|file| (file.unit, &file.needs)).collect();
        let mut users = Self { specs, needs, files: BTreeMap::new(), lenders: BTreeMap::new() };
        for module in modules {
            users.add(User::Release(module.view.origin.release), module, Mount::of(module), units_of(module));
        }
        for portable in portables {
            let base = portable.base();
            let further = lists::beyond_base(portable).into_iter().map(|export| export.unit);
            users.add(User::Portable, base, Mount::Portable, further.chain(units_of(base)).collect());
            if portable.shares_handwritten() && handwritten.children.contains_key(&base.view.origin) {
                users.add(User::Portable, base, Mount::of(base), units_of(base));
            }
        }
        users
    }

    /// Notes that `user` needs `units`, which `module` names, and every file that those name in turn.
    fn add(&mut self, user: User<'a>, module: &Module<'a>, mount: Mount<'a>, units: BTreeSet<Unit<'a>>) {
        let series = |library: &str| self.specs.library(library).map(LibrarySpec::series);
        let mut pending =
            Vec::from_iter(units.into_iter().map(|unit| (unit, module.view.origin.library, user)));
        while let Some((unit, named_by, mut user)) = pending.pop() {
            let library = unit.origin.library;
            if library != named_by {
                self.lenders.entry(named_by).or_default().insert(library);
                if matches!(user, User::Release(_)) && series(library) != series(named_by) {
                    user = User::Borrower(named_by);
                }
            }
            let files = self.files.entry((library, unit.is_mounted().then_some(mount))).or_default();
            if files.entry(unit).or_default().insert(user) {
                let needs = self.needs.get(&unit).copied().into_iter().flatten();
                pending.extend(needs.map(|needed| (*needed, library, user)));
            }
        }
    }
}

fn units_of<'a>(module: &Module<'a>) -> BTreeSet<Unit<'a>> {
    let mut units: BTreeSet<Unit<'a>> = module.types.iter().map(Unit::of_type).collect();
    units.extend(module.constants.iter().map(Unit::of_constant));
    units.extend(module.status.iter().map(Unit::of_status));
    units.extend(module.functions.iter().map(Unit::of_function));
    units.extend(module.functions.iter().filter_map(Unit::of_wrapper));
    units
}
