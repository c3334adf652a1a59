//! Older symbols that a header declares only when a macro asks for them.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::error::{Error, Result};
use crate::model::{Item, Kind};

/// Adds the symbols and types that only `older`, the items with the macro defined, has. If a newer symbol has
/// taken a function's name, the older one is called `NAME_v1`.
pub fn add(items: &mut Vec<Arc<Item>>, older: Vec<Arc<Item>>) -> Result<()> {
    let (mut types, mut symbols, mut taken) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    for item in items.iter() {
        match &item.kind {
            Kind::Function(function) => {
                symbols.insert(function.symbol.clone());
                taken.extend(function.aliases.iter().chain([&item.name]).cloned());
            }
            Kind::Unbound(_) => {}
            _ if item.is_type() => _ = types.insert(item.name.clone()),
            _ => _ = taken.insert(item.name.clone()),
        }
    }
    for item in older {
        match &item.kind {
            Kind::Function(function) if symbols.contains(&function.symbol) => {}
            Kind::Function(_) if taken.contains(&item.name) => {
                let name = format!("{}_v1", item.name);
                if taken.contains(&name) {
                    let message =
                        format!("the older `{}` needs the name `{name}`, which is taken", item.name);
                    return Err(Error::new(message).help("remove `older_symbols_macro` from the spec"));
                }
                items.push(Arc::new(Item { name, ..Item::clone(&item) }));
            }
            Kind::Function(_) => items.push(item),
            _ if item.is_type() && !types.contains(&item.name) => items.push(item),
            _ => {}
        }
    }
    Ok(())
}
