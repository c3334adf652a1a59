//! The breaks between any two versions of one library, each worked out when it is first asked for.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::library::{self, Scope};
use super::{Finding, Sides, matrix, remedy};
use crate::compat::layout::Declarations;
use crate::spec::LibrarySpec;

pub struct Pairs<'a> {
    spec: &'a LibrarySpec,
    /// Oldest first.
    versions: &'a [Declarations<'a>],
    /// The names that broke or went away between each version and the next.
    suspects: Vec<OnceCell<Vec<String>>>,
    breaks: RefCell<BTreeMap<(usize, usize), Breaks>>,
}

type Breaks = Vec<Rc<Finding>>;

impl<'a> Pairs<'a> {
    pub fn new(spec: &'a LibrarySpec, versions: &'a [Declarations<'a>]) -> Self {
        Self { spec, versions, suspects: vec![OnceCell::new(); versions.len()], breaks: RefCell::default() }
    }

    /// The breaking findings between the versions at two positions, as if they shared a file.
    pub fn breaks(&self, old: usize, new: usize) -> Breaks {
        self.breaks.borrow_mut().entry((old, new)).or_insert_with(|| self.compare(old, new)).clone()
    }

    fn compare(&self, old: usize, new: usize) -> Breaks {
        let suspects =
            BTreeSet::from_iter((old..new).flat_map(|step| self.suspects(step)).map(String::as_str));
        if suspects.is_empty() {
            return Vec::new();
        }
        let sides = self.sides(old, new);
        let mut findings = library::compare(Some(self.spec), sides, Scope::Only(&suspects));
        findings.retain(Finding::is_breaking);
        remedy::add_remedies(self.spec, sides, true, &mut findings);
        findings.into_iter().map(Rc::new).collect()
    }

    fn suspects(&self, step: usize) -> &[String] {
        self.suspects[step].get_or_init(|| {
            let findings = library::compare(Some(self.spec), self.sides(step, step + 1), Scope::All);
            let suspects = findings.iter().filter(|finding| matrix::is_suspect(finding));
            suspects.flat_map(matrix::names).map(str::to_owned).collect()
        })
    }

    fn sides(&self, old: usize, new: usize) -> Sides<&'a Declarations<'a>> {
        Sides { old: &self.versions[old], new: &self.versions[new] }
    }
}
