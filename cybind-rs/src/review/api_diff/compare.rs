//! Compares the two sides on one platform, and places each change in its release and layer.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, Kind, Layer, Rule};
use super::describe::{Describer, Description};
use super::pairs::{self, Pair};
use super::resolve::Resolver;
use super::syntax::Syntax;
use super::tree::{ItemId, ModuleId, Namespace, Target, Tree};
use super::{judge, spell};
use crate::base::error::Result;
use crate::model::naming;
use crate::model::release::Release;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub release: Option<Release>,
    pub library: Option<String>,
    pub layer: Layer,
}

struct Comparer<'a> {
    old: Describer<'a>,
    new: Describer<'a>,
    /// Most items are exported by many releases.
    judged: FxHashMap<(ItemId, ItemId), Vec<Change>>,
    /// What each old type became under the first path that names it.
    successors: FxHashMap<ItemId, ItemId>,
    /// Items of the crate's root, which libraries re-export. Their changes are reported only at the root.
    at_root: FxHashSet<(ItemId, ItemId)>,
}

/// The changes on one platform.
pub struct PlatformChanges {
    pub changes: Vec<(Place, Change)>,
    /// The libraries that either side has there.
    pub libraries: BTreeSet<String>,
}

pub fn on_platform(old: &Syntax, new: &Syntax, platform: &'static str) -> Result<PlatformChanges> {
    let old = Resolver::new(Tree::new(old, platform).map_err(|error| error.context("at the base"))?);
    let new = Resolver::new(Tree::new(new, platform)?);
    let pairs = pairs::line_up(&old, &new);
    let (old_labels, new_labels) = pairs::labels(&pairs, &old, &new);
    let mut comparer = Comparer {
        old: Describer::new(&old, old_labels)?,
        new: Describer::new(&new, new_labels)?,
        judged: FxHashMap::default(),
        successors: FxHashMap::default(),
        at_root: pairs.iter().filter(|pair| pair.module.is_empty()).filter_map(Pair::items).collect(),
    };
    let libraries =
        pairs.iter().filter(|pair| pair.module.len() <= 1).map(|pair| pair.name.to_owned()).collect();
    Ok(PlatformChanges {
        changes: pairs.iter().flat_map(|pair| comparer.placed_changes(pair)).collect(),
        libraries,
    })
}

impl Comparer<'_> {
    fn placed_changes(&mut self, pair: &Pair) -> Vec<(Place, Change)> {
        let is_module = matches!(pair.new.as_ref().or(pair.old.as_ref()), Some(Target::Module(_)));
        // A module that came or went stands for all that it holds in its own layer.
        if pair.owners.is_none() && !is_module {
            return Vec::new();
        }
        let changes = self.changes(pair);
        if changes.is_empty() {
            return Vec::new();
        }
        let own: Vec<String> =
            pair.module.iter().cloned().chain(is_module.then(|| pair.name.to_owned())).collect();
        let place = Place::of(&own);
        if pair.owners.is_none() && place.layer == Place::of(&pair.module).layer {
            return Vec::new();
        }
        let below_release = pair.module.iter().skip(usize::from(place.release.is_some()));
        let prefix: String = below_release.flat_map(|name| [name, "::"]).collect();
        let placed =
            |change: Change| (place.clone(), Change { item: format!("{prefix}{}", change.item), ..change });
        changes.into_iter().map(placed).collect()
    }

    fn changes(&mut self, pair: &Pair) -> Vec<Change> {
        let name = pair.name;
        let (old, new) = match (&pair.old, &pair.new) {
            (Some(old), Some(new)) => (old, new),
            (Some(old), None) => {
                let (kind, shape) = outline(&self.old, old, name);
                return vec![Change::new(name, Rule::Removed, kind).between(&shape, "")];
            }
            (None, Some(new)) => {
                let (kind, shape) = outline(&self.new, new, name);
                return vec![Change::new(name, Rule::Added, kind).between("", &shape)];
            }
            (None, None) => return Vec::new(),
        };
        let mut changes = match pair.items() {
            Some(items) if !pair.module.is_empty() && self.at_root.contains(&items) => Vec::new(),
            Some((old, new)) if self.is_same_sort(old, new) => self.items(name, old, new),
            _ => {
                let ((kind, before), (new_kind, after)) =
                    (outline(&self.old, old, ""), outline(&self.new, new, ""));
                let differs = kind != new_kind || before != after;
                Vec::from_iter(
                    differs.then(|| Change::new(name, Rule::TypeChanged, kind).between(&before, &after)),
                )
            }
        };
        for change in
            changes.iter_mut().filter(|change| change.rule == Rule::ValueChanged && change.item == name)
        {
            let counts = |(old_module, new_module)| {
                is_last(&self.old, old_module, old) && is_last(&self.new, new_module, new)
            };
            if naming::sounds_like_limit(name) && pair.owners.is_some_and(counts) {
                change.rule = Rule::SentinelMoved;
            }
        }
        if !pair.new_conditions.is_empty() {
            let change = Change::new(name, Rule::FeatureNeeded, outline(&self.old, old, name).0);
            changes.push(change.between("", &pair.new_conditions.join(", ")));
        }
        changes
    }

    /// False where a name now stands for another struct, or went between a struct and an alias.
    fn is_same_sort(&self, old: ItemId, new: ItemId) -> bool {
        match (self.old.resolver.nominal(old), self.new.resolver.nominal(new)) {
            (Some(old), Some(new)) => self.old.label(old) == self.new.label(new),
            (old, new) => old.is_none() && new.is_none(),
        }
    }

    fn items(&mut self, name: &str, old: ItemId, new: ItemId) -> Vec<Change> {
        let judge = || judge::changes(&self.old.describe(old), &self.new.describe(new));
        let mut changes = self.judged.entry((old, new)).or_insert_with(judge).clone();
        let mut name = name.to_owned();
        if self.old.resolver.nominal(old).is_some() {
            if *self.successors.entry(old).or_insert(new) != new && changes.is_empty() {
                changes.push(Change::new("", Rule::TypeSplit, Kind::Type));
            } else {
                // A struct and its aliases are one item, so its changes are reported under one name.
                name = self.old.label(old);
            }
        }
        for change in &mut changes {
            change.item.insert_str(0, &name);
        }
        changes
    }
}

/// Whether `constant` is a number that no enumerator of its enum in `module` follows.
fn is_last(side: &Describer, module: ModuleId, constant: &Target) -> bool {
    let numbered = |target: &Target| {
        let Target::Item(item) = target else { return None };
        let Description { shape, value, .. } = side.describe(*item);
        Some((shape, value?.parse::<i128>().ok()?))
    };
    let Some((shape, value)) = numbered(constant) else { return false };
    let exports = side.resolver.exports(module);
    let is_enum = exports.contains_key(&(shape.as_str(), Namespace::Type));
    let next = Some((shape, value.saturating_add(1)));
    !is_enum || exports.values().all(|export| numbered(&export.target) != next)
}

/// The kind of `target`, and what it is in a few words unless that is just `name`.
fn outline(side: &Describer, target: &Target, name: &str) -> (Kind, String) {
    match target {
        Target::Module(_) => (Kind::Module, String::new()),
        Target::External(path) => (Kind::Type, spell::external(path)),
        Target::Item(item) if side.resolver.nominal(*item).is_some() => {
            (Kind::Type, Some(side.label(*item)).filter(|label| label != name).unwrap_or_default())
        }
        Target::Item(item) => {
            let Description { kind, shape, value, is_unsafe, .. } = side.describe(*item);
            let value = value.map(|value| format!(" = {value}")).unwrap_or_default();
            (kind, format!("{}{shape}{value}", if is_unsafe { "unsafe " } else { "" }))
        }
    }
}

impl Place {
    pub const CRATE: Self = Self { release: None, library: None, layer: Layer::Crate };

    /// Of the module `v13_4::driver::sys` or `driver::sys`, or any around or inside it.
    fn of(module: &[String]) -> Self {
        let release = module.first().filter(|name| name.starts_with('v')).and_then(|name| name.parse().ok());
        let library = module.get(usize::from(release.is_some())).cloned();
        let layer = match library {
            None => Layer::Crate,
            Some(_) if module[1..].iter().any(|name| name == "sys") => Layer::Sys,
            Some(_) => Layer::Wrappers,
        };
        Self { release, library, layer }
    }
}
