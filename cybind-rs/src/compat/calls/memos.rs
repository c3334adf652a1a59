//! The answers that many rows of a table need, each worked out once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::ids::IdChanges;
use crate::compat::layout::Mix;
use crate::model::Target;
use crate::spec::{Numbering, StructSpec};

#[derive(Default)]
pub(super) struct Memos<'a> {
    /// A comparison remembers what it has worked out, so each pair of versions keeps one.
    pub mixes: Memo<Pair, Rc<Mix<'a>>>,
    /// What `structs_in` gives for the version at some position.
    pub structs: Memo<usize, Rc<StructEntries<'a>>>,
    /// Whether the bindings would misread the item of `[[carried]]` that has this name.
    pub misread: Memo<(String, Pair), bool>,
    /// The ids of a family in the version at some position. A family is told by where the spec gives its prefix.
    pub ids: Memo<(usize, usize), Rc<Numbering<'a>>>,
    /// For a family of ids, our version, and the versions that the library may be.
    pub id_changes: Memo<(usize, usize, Vec<usize>), Rc<IdChanges>>,
}

pub(super) struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// `answer` must not ask the same memo.
    pub fn get(&self, key: K, answer: impl FnOnce() -> V) -> V {
        self.0.borrow_mut().entry(key).or_insert_with(answer).clone()
    }
}

/// The spec's entry or rule for each struct, by the name of its definition.
pub(super) type StructEntries<'a> = BTreeMap<&'a str, &'a StructSpec>;

/// The positions of our version and of the library's, and a platform.
type Pair = (usize, usize, Target);
