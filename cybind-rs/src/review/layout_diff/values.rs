//! Turns the verdict on an enumerator or macro constant into a finding.

use super::{Compared, Finding, Rule, Sides, wording};
use crate::compat::layout::constants::{NamedValue, Verdict};

const MISREAD: &str = "uses a value that means something else there, or nothing";

pub fn finding(sides: Compared<'_>, Verdict { rule, old, new, related, functions }: Verdict<'_>) -> Finding {
    let Some(new) = new else {
        let successor =
            related.map(|successor| format!("; `{successor}` now has its value")).unwrap_or_default();
        return Finding::new(rule, old.name, format!("removed{successor}"));
    };
    if rule == Rule::ConstantRetyped {
        let spell =
            |value: &NamedValue<'_>| value.ty.map_or("an enumerator".to_owned(), |ty| format!("`{ty}`"));
        return Finding::new(rule, old.name, format!("{} → {}", spell(&old), spell(&new)));
    }
    let values =
        Sides { old: wording::value(&sides.old.index, &old), new: wording::value(&sides.new.index, &new) };
    let remark = match (rule, related) {
        (Rule::ConstantSuperseded, Some(successor)) => format!("; `{successor}` now has the old value"),
        (Rule::SizeFollowed, Some(record)) => format!(", the size of `{record}`"),
        _ => String::new(),
    };
    let summary = format!("`{}` → `{}`{remark}", values.old, values.new);
    let in_enum = old.ty.is_none().then(|| old.item.name.clone());
    let finding =
        Finding { declaration: Some(values), functions, in_enum, ..Finding::new(rule, old.name, summary) };
    if rule == Rule::ValueChanged { finding.with_effects(MISREAD, MISREAD) } else { finding }
}
