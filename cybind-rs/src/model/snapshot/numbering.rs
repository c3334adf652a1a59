//! Finds the items that versions of a library have in common.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Item, Library};

/// Gives equal items one number, counting from 0.
#[derive(Default)]
pub(super) struct Numbering {
    items: Vec<Arc<Item>>,
    by_value: FxHashMap<Arc<Item>, usize>,
    /// This avoids hashing the items that are already shared. `items` keeps their addresses from being
    /// reused.
    by_address: FxHashMap<*const Item, usize>,
}

impl Numbering {
    pub fn number(&mut self, item: &Arc<Item>) -> usize {
        if let Some(number) = self.by_address.get(&Arc::as_ptr(item)) {
            return *number;
        }
        *self.by_value.entry(Arc::clone(item)).or_insert_with(|| {
            self.by_address.insert(Arc::as_ptr(item), self.items.len());
            self.items.push(Arc::clone(item));
            self.items.len() - 1
        })
    }

    /// By their number.
    pub fn items(&self) -> &[Arc<Item>] {
        &self.items
    }
}

/// Makes equal items one allocation, as they are when read from a snapshot.
pub fn share_items<'a>(versions: impl IntoIterator<Item = &'a mut Library>) {
    let mut numbering = Numbering::default();
    for item in versions.into_iter().flat_map(|library| &mut library.items) {
        let number = numbering.number(item);
        *item = Arc::clone(&numbering.items[number]);
    }
}
