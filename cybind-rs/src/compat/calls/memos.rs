//! The answers that many rows of a table need, each worked out once.

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::ids::IdChanges;
use crate::compat::layout::Mix;
use crate::model::{Target, Type};
use crate::spec::{Numbering, StructSpec};

#[derive(Default)]
pub(super) struct Memos<'a> {
    /// A comparison remembers what it has worked out, so each pair of versions keeps one.
    pub mixes: Memo<Pair, Rc<Mix<'a>>>,
    /// The spec's entry for the struct behind a parameter, by the version's position and the address of the type.
    pub entries: Memo<(usize, *const Type), Option<&'a StructSpec>>,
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

/// The positions of our version and of the library's, and a platform.
type Pair = (usize, usize, Target);
