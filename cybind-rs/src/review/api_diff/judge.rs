//! The rules: what differs between two descriptions of one item.

use super::change::{Change, Kind, Rule};
use super::describe::Description;

/// Each change's `item` is its member's suffix, or empty for the item itself.
pub fn changes(old: &Description, new: &Description) -> Vec<Change> {
    let mut found = Vec::new();
    compare("", old, new, &mut found);
    found
}

fn compare(item: &str, old: &Description, new: &Description, found: &mut Vec<Change>) {
    let mut tell = |rule, before: &str, after: &str| {
        found.push(Change::new(item, rule, old.kind).between(before, after))
    };
    if old.kind != new.kind || old.shape != new.shape {
        let callable = matches!(old.kind, Kind::Function | Kind::Method);
        tell(if callable { Rule::SignatureChanged } else { Rule::TypeChanged }, &old.shape, &new.shape);
    }
    if let Some((before, after)) = old.value.as_ref().zip(new.value.as_ref()).filter(|(a, b)| a != b) {
        tell(Rule::ValueChanged, before, after);
    }
    if let Some((before, after)) = old.layout.difference(&new.layout) {
        tell(Rule::LayoutChanged, &before, &after);
    } else if old.repr != new.repr
        && !old.repr.is_empty()
        && !(old.layout.is_known() && new.layout.is_known())
    {
        tell(Rule::LayoutChanged, &format!("repr({})", old.repr), &format!("repr({})", new.repr));
    }
    match (old.is_unsafe, new.is_unsafe) {
        (false, true) => tell(Rule::NowUnsafe, "", ""),
        (true, false) => tell(Rule::NowSafe, "", ""),
        // Stating conditions for the first time, as `functions!` does, rewords nothing.
        (true, true) if !old.safety.is_empty() && old.safety != new.safety => {
            tell(Rule::SafetyReworded, &old.safety, &new.safety)
        }
        _ => {}
    }
    for (rule, applies) in [
        (Rule::NoLongerConst, old.is_const && !new.is_const),
        (Rule::NoLongerExhaustive, old.is_exhaustive && !new.is_exhaustive),
        (Rule::MemberRequired, !old.is_required && new.is_required),
        (Rule::Deprecated, !old.is_deprecated && new.is_deprecated),
    ] {
        if applies {
            tell(rule, "", "");
        }
    }
    compare_members(item, old, new, found);
}

fn compare_members(item: &str, old: &Description, new: &Description, found: &mut Vec<Change>) {
    for (suffix, before) in &old.members {
        let member = format!("{item}{suffix}");
        match new.members.get(suffix) {
            Some(after) => compare(&member, before, after, found),
            None => found.push(Change::new(&member, Rule::Removed, before.kind).between(&before.shape, "")),
        }
    }
    for (suffix, after) in new.members.iter().filter(|(suffix, _)| !old.members.contains_key(*suffix)) {
        let rule = if old.is_exhaustive && after.is_required { Rule::MemberRequired } else { Rule::Added };
        found.push(Change::new(&format!("{item}{suffix}"), rule, after.kind).between("", &after.shape));
    }
}
