//! Lists the declarations that cannot be compared, so that nobody takes the lack of a finding to mean that
//! they are the same.

use std::collections::BTreeMap;

use super::finding::{Compared, Uncompared};
use crate::model::Kind;

/// The declarations of either side, sorted by name.
pub fn declarations(sides: Compared<'_>) -> Vec<Uncompared> {
    let mut reasons: BTreeMap<&str, &str> = BTreeMap::new();
    for item in sides.old.items().chain(sides.new.items()) {
        match &item.kind {
            Kind::Unbound(unbound) if !unbound.is_empty => _ = reasons.insert(&item.name, &unbound.reason),
            Kind::Inline(_) => {
                _ = reasons.entry(&item.name).or_insert("only its signature is read, not its body")
            }
            _ => {}
        }
    }
    let library = &sides.new.index.library.name;
    let entry = |(item, reason): (&str, &str)| Uncompared {
        library: library.clone(),
        item: item.to_owned(),
        reason: reason.to_owned(),
    };
    reasons.into_iter().map(entry).collect()
}
