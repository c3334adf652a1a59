//! The breaks between any two versions of one library, each worked out when it is first asked for.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::OnceLock;

use super::library::{self, Scope};
use super::{Finding, Rule, Sides, remedy};
use crate::compat::calls::{CallTable, Caller};

/// Remembers the breaks of each pair that it was asked for.
pub struct Pairs<'a> {
    pub table: &'a CallTable<'a>,
    comparer: Comparer<'a>,
    breaks: RefCell<BTreeMap<(usize, usize), Breaks>>,
}

type Breaks = Vec<Rc<Finding>>;

impl<'a> Pairs<'a> {
    pub fn new(table: &'a CallTable<'a>) -> Self {
        Self { table, comparer: Comparer::new(table), breaks: RefCell::default() }
    }

    /// The breaking findings between the versions at two positions, even if their files have different names.
    pub fn breaks(&self, old: usize, new: usize) -> Breaks {
        let compare = || self.comparer.compare(old, new).into_iter().map(Rc::new).collect();
        self.breaks.borrow_mut().entry((old, new)).or_insert_with(compare).clone()
    }
}

/// Compares any pair, on any thread.
pub(super) struct Comparer<'a> {
    table: &'a CallTable<'a>,
    /// The names that broke or went away between each version and the next.
    suspects: Vec<OnceLock<Vec<String>>>,
}

impl<'a> Comparer<'a> {
    pub(super) fn new(table: &'a CallTable<'a>) -> Self {
        Self { table, suspects: vec![OnceLock::new(); table.versions.len()] }
    }

    /// Spares the comparison of the version at `old` with the next, whose `findings` the caller has.
    pub(super) fn know_step<'f>(&self, old: usize, findings: impl Iterator<Item = &'f Finding>) {
        self.suspects[old].get_or_init(|| suspects_among(findings));
    }

    /// Only what broke or went away in some step can be broken between the ends, so only that is
    /// compared. A change that a later release undoes then drops out.
    pub(super) fn compare(&self, old: usize, new: usize) -> Vec<Finding> {
        let of_step = |step: usize| {
            self.suspects[step]
                .get_or_init(|| suspects_among(self.findings(step, step + 1, Scope::All).iter()))
        };
        let suspects = BTreeSet::from_iter((old..new).flat_map(of_step).map(String::as_str));
        if suspects.is_empty() {
            return Vec::new();
        }
        let mut findings = self.findings(old, new, Scope::Only(&suspects));
        findings.retain(Finding::is_breaking);
        let share_a_file = self.table.versions[old].file == self.table.versions[new].file;
        let caller = if share_a_file { Caller::Release } else { Caller::Portable };
        remedy::add_remedies(self.table, (old, new), caller, &mut findings);
        findings
    }

    fn findings(&self, old: usize, new: usize, scope: Scope<'_>) -> Vec<Finding> {
        let [old, new] = [old, new].map(|at| &self.table.versions[at].declarations);
        library::compare(Some(self.table.spec), Sides { old, new }, scope)
    }
}

fn suspects_among<'f>(findings: impl Iterator<Item = &'f Finding>) -> Vec<String> {
    use Rule::{ConstantSuperseded, FieldRetired, NameRemoved, TypeSuperseded};
    let suspects = findings.filter(|finding| {
        // A later library may drop a symbol that this one keeps.
        finding.is_breaking()
            || finding.leaves_a_symbol()
            || matches!(finding.rule, NameRemoved | TypeSuperseded | FieldRetired | ConstantSuperseded)
    });
    suspects.flat_map(|finding| finding.functions.iter().chain([&finding.item])).cloned().collect()
}
