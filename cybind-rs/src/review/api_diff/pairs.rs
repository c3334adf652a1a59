//! Lines up the two sides' public names.

use std::collections::HashSet;
use std::rc::Rc;

use super::cfg::Gate;
use super::resolve::{Export, Resolver};
use super::spell::Labels;
use super::tree::{ItemId, ModuleId, ROOT, Target};

/// One public path, and what it names on each side.
pub struct Pair<'r> {
    pub module: Rc<[String]>,
    pub name: &'r str,
    pub old: Option<Target>,
    pub new: Option<Target>,
    /// The features that the name needs and did not, beyond those that its module does.
    pub new_conditions: Vec<String>,
    /// Its module in the old and the new crate. `None` if only one has it.
    pub owners: Option<(ModuleId, ModuleId)>,
}

impl Pair<'_> {
    /// The old and the new item, if the path names one on both sides.
    pub fn items(&self) -> Option<(ItemId, ItemId)> {
        item(self.old.as_ref()).zip(item(self.new.as_ref()))
    }
}

/// A module on one side, with all that it takes to reach it.
struct Scope {
    module: ModuleId,
    gate: Gate,
    /// A module can re-export one around it, and then its paths never end.
    outer: Vec<ModuleId>,
}

/// Every public path of either side, each module before what it holds.
pub fn line_up<'r>(old: &'r Resolver<'r>, new: &'r Resolver<'r>) -> Vec<Pair<'r>> {
    let root = || Some(Scope { module: ROOT, gate: Gate::default(), outer: Vec::new() });
    let mut pairs = Vec::new();
    visit([old, new], [root(), root()], &Rc::from([]), &mut pairs);
    pairs
}

fn visit<'r>(
    sides: [&'r Resolver<'r>; 2],
    scopes: [Option<Scope>; 2],
    module: &Rc<[String]>,
    pairs: &mut Vec<Pair<'r>>,
) {
    let [old_exports, mut new_exports] = [0, 1]
        .map(|side| scopes[side].as_ref().map(|scope| sides[side].exports(scope.module)).unwrap_or_default());
    let both = scopes[0].as_ref().zip(scopes[1].as_ref());
    let owners = both.map(|(old, new)| (old.module, new.module));
    let met = both.map(|(old, new)| old.gate.and(&new.gate)).unwrap_or_default();

    let mut inner_modules = Vec::new();
    let mut add = |name: &'r str, old: Option<Export>, new: Option<Export>| {
        let new_conditions = match (&old, &new) {
            (Some(old), Some(new)) if old.gate != new.gate => new.gate.beyond(&old.gate.and(&met)),
            _ => Vec::new(),
        };
        let inner = [Scope::enter(&scopes[0], &old), Scope::enter(&scopes[1], &new)];
        if !matches!(inner, [None, None]) {
            inner_modules.push((name, inner));
        }
        let (old, new) = (old.map(|export| export.target), new.map(|export| export.target));
        pairs.push(Pair { module: module.clone(), name, old, new, new_conditions, owners });
    };
    for (key, old) in old_exports {
        add(key.0, Some(old), new_exports.remove(&key));
    }
    for ((name, _), new) in new_exports {
        add(name, None, Some(new));
    }

    inner_modules.sort_by_key(|(name, _)| *name);
    for (name, scopes) in inner_modules {
        visit(sides, scopes, &module.iter().cloned().chain([name.to_owned()]).collect(), pairs);
    }
}

impl Scope {
    /// The module that `export` names, if it names one.
    fn enter(from: &Option<Self>, export: &Option<Export>) -> Option<Self> {
        let (Some(from), Some(Export { target: Target::Module(module), gate })) = (from, export) else {
            return None;
        };
        let outer = [&from.outer[..], &[from.module]].concat();
        (!outer.contains(module)).then(|| Self { module: *module, gate: from.gate.and(gate), outer })
    }
}

/// Names each item after a public path, and each new one after the old one that it replaces.
pub fn labels<'r>(pairs: &[Pair<'r>], old: &Resolver, new: &Resolver) -> (Labels<'r>, Labels<'r>) {
    let mut old_labels: Labels = vec![None; old.tree.items.len()];
    for pair in pairs {
        if let Some(item) = item(pair.old.as_ref())
            && (old_labels[item].is_none() || old.tree.items[item].name == pair.name)
        {
            old_labels[item] = Some(pair.name);
        }
    }

    let mut new_labels: Labels = vec![None; new.tree.items.len()];
    let mut renamed = Vec::new();
    for pair in pairs {
        match pair.items() {
            Some((before, after)) if new.tree.items[after].name == pair.name => {
                new_labels[after] = old_labels[before]
            }
            other => renamed.extend(other),
        }
    }
    // Where an alias moves on to a new struct and the old struct stays, the old one keeps its label.
    let taken: HashSet<Option<&str>> = new_labels.iter().copied().collect();
    for (before, after) in renamed {
        if new_labels[after].is_none() && !taken.contains(&old_labels[before]) {
            new_labels[after] = old_labels[before];
        }
    }
    (old_labels, new_labels)
}

fn item(target: Option<&Target>) -> Option<ItemId> {
    if let Some(Target::Item(item)) = target { Some(*item) } else { None }
}
