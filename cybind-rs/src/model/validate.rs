//! Checks what the later stages rely on, for a model that comes from a file.

use rustc_hash::FxHashMap;

use super::{Item, Kind, Library};

/// The longest chain of typedefs and records that hold one another.
pub const MOST_NESTED_TYPES: usize = 256;

impl Library {
    /// Fails, with the flaw, unless every type name resolves and no type is defined by itself.
    pub fn validate(&self) -> Result<(), String> {
        let mut types: Types<'_> = FxHashMap::default();
        for item in self.items.iter().filter(|item| item.is_type()) {
            if types.insert(&item.name, item).is_some() {
                return Err(format!("`{}` is defined twice", item.name));
            }
        }
        for item in &self.items {
            let mut missing = None;
            item.for_each_mention(&mut |name| {
                if !types.contains_key(name) {
                    missing = Some(name);
                }
            });
            if let Some(missing) = missing {
                return Err(format!("`{}` needs `{missing}`, which is not there", item.name));
            }
        }
        // The two kinds of chain are checked apart, because a mixed cycle is valid: a struct can hold a
        // callback that takes the struct's typedef.
        for parts in [held_types, aliased_typedefs] {
            let mut chains = Chains { types: &types, parts, lengths: FxHashMap::default() };
            for item in self.items.iter().filter(|item| item.is_type()) {
                if chains.length(&item.name, 0).is_none() {
                    return Err(format!("`{}` contains itself, or is nested too deeply", item.name));
                }
            }
        }
        Ok(())
    }
}

type Types<'a> = FxHashMap<&'a str, &'a Item>;

/// Measures the longest chain of `parts` from each type.
struct Chains<'t, 'a> {
    types: &'t Types<'a>,
    parts: fn(&Types<'a>, &'a Item) -> Vec<&'a str>,
    lengths: FxHashMap<&'a str, usize>,
}

impl<'a> Chains<'_, 'a> {
    /// `None` if the chain is too long, as every cycle is.
    fn length(&mut self, name: &'a str, depth: usize) -> Option<usize> {
        let item = *self.types.get(name).filter(|_| depth <= MOST_NESTED_TYPES)?;
        if let Some(known) = self.lengths.get(name) {
            return Some(*known);
        }
        let mut length = 1;
        for part in (self.parts)(self.types, item) {
            length = length.max(1 + self.length(part, depth + 1)?);
        }
        self.lengths.insert(name, length);
        Some(length).filter(|length| *length <= MOST_NESTED_TYPES)
    }
}

/// The named types that `item` holds by value.
fn held_types<'a>(_: &Types<'a>, item: &'a Item) -> Vec<&'a str> {
    match &item.kind {
        Kind::Typedef(target) => Vec::from_iter(target.held_name()),
        Kind::Record(record) => record.fields.iter().filter_map(|field| field.ty.held_name()).collect(),
        _ => Vec::new(),
    }
}

/// The typedefs that a typedef mentions, even behind pointers: only a record can close such a cycle.
fn aliased_typedefs<'a>(types: &Types<'a>, item: &'a Item) -> Vec<&'a str> {
    let mut parts = Vec::new();
    if let Kind::Typedef(target) = &item.kind {
        target.for_each_mention(&mut |part| parts.push(part));
    }
    parts.retain(|part| matches!(types.get(part), Some(Item { kind: Kind::Typedef(_), .. })));
    parts
}
