//! Compares one library of two releases, on each of its platforms.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Compared, Finding, Rule, Severity, presence, symbols, types, values, wording};
use crate::compat::layout::{self, Declarations, Graph, Users, constants, is_unnamed};
use crate::model::{Item, Target};
use crate::spec::LibrarySpec;

/// Which of the old side's declarations to look at.
#[derive(Clone, Copy)]
pub enum Scope<'s> {
    All,
    /// Only these names and the types that they reach. Additions are not reported.
    Only(&'s BTreeSet<&'s str>),
}

pub fn compare<'a>(spec: Option<&'a LibrarySpec>, sides: Compared<'a>, scope: Scope<'_>) -> Vec<Finding> {
    let platforms = spec.map_or(&[Target::Linux, Target::Windows][..], |spec| &spec.about.platforms);
    let items = scope.items(sides.old);
    let on = |target| platforms.contains(&target).then(|| compare_on(spec, sides, target, &items, scope));
    let mut findings: Vec<Finding> = match (on(Target::Linux), on(Target::Windows)) {
        (Some(linux), Some(windows)) => linux.into_iter().zip(windows).flat_map(merge).collect(),
        (linux, windows) => linux.or(windows).into_iter().flatten().flatten().collect(),
    };
    if matches!(scope, Scope::All) {
        findings.extend(presence::findings(sides.old, sides.new));
    }
    for finding in &mut findings {
        finding.library.clone_from(&sides.new.index.library.name);
    }
    findings
}

impl Scope<'_> {
    fn has(self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }

    fn items<'a>(self, side: &Declarations<'a>) -> Vec<&'a Item> {
        let Self::Only(names) = self else { return side.items().collect() };
        let (index, mut seen) = (&side.index, FxHashSet::default());
        let declaring = |name: &&str| {
            [index.type_item(name), index.value_item(name), index.enumerator(name).map(|(item, _)| item)]
        };
        let items = names.iter().flat_map(declaring).flatten();
        items.filter(|item| !item.foreign && seen.insert(std::ptr::from_ref(*item))).collect()
    }
}

/// The findings on types, symbols and values. An item's name is unique only within its list.
fn compare_on<'a>(
    spec: Option<&'a LibrarySpec>,
    sides: Compared<'a>,
    target: Target,
    items: &[&'a Item],
    scope: Scope<'_>,
) -> [Vec<Finding>; 3] {
    let mut graph = Graph::new(spec, &sides.old.index, &sides.new.index, target);
    // A type without a name is compared as part of its parent.
    for item in items.iter().filter(|item| item.is_type() && !is_unnamed(item)) {
        graph.node_named(&item.name);
        graph.find_successor(&item.name);
    }
    let symbol = |item: &&'a Item| {
        let verdict = layout::symbols::verdict(&mut graph, (sides.old, sides.new), item)?;
        Some(symbols::finding(&item.name, verdict, sides.new.index.library.exports.is_read))
    };
    let symbols = items.iter().filter_map(symbol).collect();
    graph.finish();
    let users = Users::new(&graph);
    let types = layout::types::verdicts(&users).map(|verdict| types::finding(sides, target, verdict));
    let names = items.iter().flat_map(|item| constants::names_unless_shared(item, &sides.new.index));
    let values = names.filter(|name| scope.has(name)).filter_map(|name| constants::verdict(&users, name));
    [types.collect(), symbols, values.map(|verdict| values::finding(sides, verdict)).collect()]
}

/// Keeps one finding for each item. If one platform is worse off, its finding is kept and names that
/// platform.
fn merge((linux, mut windows): (Vec<Finding>, Vec<Finding>)) -> Vec<Finding> {
    let only_on = |platform, finding: Finding| {
        let name = if platform == Target::Linux { "Linux" } else { "Windows" };
        let summary = format!("{} (on {name} only)", finding.summary);
        Finding { summary, platform: Some(platform), ..finding }
    };
    let mut merged = Vec::with_capacity(linux.len());
    windows.reverse();
    for mut finding in linux {
        // A struct can both change and be superseded.
        let is_succession = |it: &Finding| it.rule == Rule::RecordSuperseded;
        let is_twin =
            |twin: &Finding| twin.item == finding.item && is_succession(twin) == is_succession(&finding);
        let twin = windows.iter().rposition(is_twin).map(|at| windows.remove(at));
        merged.push(match twin {
            Some(twin) if twin.severity < finding.severity => only_on(Target::Windows, twin),
            Some(twin) if twin.severity == finding.severity => {
                finding.windows_layout = twin.layout.filter(|_| twin.layout != finding.layout);
                let change = finding.windows_layout.map(wording::layout_change).unwrap_or_default();
                if !change.is_empty() && finding.severity != Severity::Added {
                    finding.summary += &format!(" (on Windows {change})");
                }
                finding
            }
            _ => only_on(Target::Linux, finding),
        });
    }
    merged.extend(windows.into_iter().rev().map(|finding| only_on(Target::Windows, finding)));
    merged
}
