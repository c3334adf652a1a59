//! Checks what the later stages rely on, for a model that comes from a file.

use rustc_hash::FxHashMap;

use super::{Item, Kind, Library, Type};

/// The longest chain of typedefs and records that hold one another.
pub const MOST_NESTED_TYPES: usize = 256;

impl Library {
    /// Fails, with the flaw, unless every type name resolves and no type is defined by itself.
    pub fn validate(&self) -> Result<(), String> {
        let mut chains = Chains::default();
        for item in self.items.iter().filter(|item| item.is_type()) {
            if chains.0.insert(&item.name, (item, None)).is_some() {
                return Err(format!("`{}` is defined twice", item.name));
            }
        }
        for item in &self.items {
            let mut missing = None;
            item.for_each_mention(&mut |name| {
                if !chains.0.contains_key(name) {
                    missing = Some(name);
                }
            });
            if let Some(missing) = missing {
                return Err(format!("`{}` needs `{missing}`, which is not there", item.name));
            }
        }
        for item in self.items.iter().filter(|item| item.is_type()) {
            if chains.length(&item.name, 0).is_none() {
                return Err(format!("`{}` contains itself, or is nested too deeply", item.name));
            }
        }
        Ok(())
    }
}

/// Each type, with the length of its longest chain once that is known.
#[derive(Default)]
struct Chains<'a>(FxHashMap<&'a str, (&'a Item, Option<usize>)>);

impl<'a> Chains<'a> {
    /// `None` if the chain is too long, as every cycle is.
    fn length(&mut self, name: &'a str, depth: usize) -> Option<usize> {
        let (item, known) = *self.0.get(name).filter(|_| depth <= MOST_NESTED_TYPES)?;
        if known.is_some() {
            return known;
        }
        let mut parts = Vec::new();
        match &item.kind {
            // Only a record can close a cycle of pointers.
            Kind::Typedef(target) => target.for_each_mention(&mut |part| {
                let is_typedef = matches!(self.0.get(part), Some((Item { kind: Kind::Typedef(_), .. }, _)));
                if is_typedef || held(target) == Some(part) {
                    parts.push(part);
                }
            }),
            Kind::Record(record) => parts.extend(record.fields.iter().filter_map(|field| held(&field.ty))),
            _ => {}
        }
        let mut length = 1;
        for part in parts {
            length = length.max(1 + self.length(part, depth + 1)?);
        }
        self.0.insert(name, (item, Some(length)));
        Some(length).filter(|length| *length <= MOST_NESTED_TYPES)
    }
}

/// The named type that `ty` holds by value.
fn held(ty: &Type) -> Option<&str> {
    match ty {
        Type::Named(name) => Some(name),
        Type::Array { of, .. } => held(of),
        _ => None,
    }
}
