//! Lines up the two sides' public names.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::cfg::Gate;
use super::resolve::{Export, Resolver};
use super::spell::Labels;
use super::tree::{ItemId, ModuleId, ROOT, Target};

/// One public path, and what it names on each side.
pub struct Pair {
    pub module: Rc<[String]>,
    pub name: String,
    pub old: Option<Target>,
    pub new: Option<Target>,
    /// The features that the name needs and did not, beyond those that its module does.
    pub new_conditions: Vec<String>,
    /// Whether its module is on one side only.
    pub in_lone_module: bool,
}

/// A module on one side, with all that it takes to reach it.
struct Scope {
    module: ModuleId,
    gate: Gate,
    /// A module can re-export one around it, and then its paths never end.
    outer: Vec<ModuleId>,
}

/// Every public path of either side, each module before what it holds.
pub fn line_up(old: &Resolver, new: &Resolver) -> Vec<Pair> {
    let root = || Some(Scope { module: ROOT, gate: Gate::default(), outer: Vec::new() });
    let mut pairs = Vec::new();
    visit([old, new], [root(), root()], &Rc::from([]), &mut pairs);
    pairs
}

fn visit(sides: [&Resolver; 2], scopes: [Option<Scope>; 2], module: &Rc<[String]>, pairs: &mut Vec<Pair>) {
    let exports = [0, 1].map(|side| scopes[side].as_ref().map(|scope| sides[side].exports(scope.module)));
    let names: BTreeSet<_> = exports.iter().flatten().flat_map(|exports| exports.keys()).collect();
    for key in names {
        let found = [0, 1].map(|side| scopes[side].as_ref().zip(exports[side].as_ref()?.get(key)));
        let new_conditions = match found {
            [Some((old_scope, old)), Some((new_scope, new))] => {
                new.gate.beyond(&old.gate.and(&old_scope.gate).and(&new_scope.gate))
            }
            _ => Vec::new(),
        };
        let [old, new] = found.map(|side| side.map(|(_, export)| export.target.clone()));
        let in_lone_module = scopes.iter().any(Option::is_none);
        pairs.push(Pair {
            module: module.clone(),
            name: key.0.clone(),
            old,
            new,
            new_conditions,
            in_lone_module,
        });

        let inner = found.map(|side| side.and_then(|(scope, export)| scope.enter(export)));
        if inner.iter().any(Option::is_some) {
            visit(sides, inner, &module.iter().chain([&key.0]).cloned().collect(), pairs);
        }
    }
}

impl Scope {
    fn enter(&self, export: &Export) -> Option<Self> {
        let Target::Module(module) = export.target else { return None };
        let outer = [&self.outer[..], &[self.module]].concat();
        (!outer.contains(&module)).then(|| Self { module, gate: self.gate.and(&export.gate), outer })
    }
}

/// Names each item after a public path, and each new one after the old one that it replaces.
pub fn labels(pairs: &[Pair], old: &Resolver, new: &Resolver) -> (Labels, Labels) {
    let mut old_labels = Labels::new();
    for pair in pairs {
        if let Some(item) = item(pair.old.as_ref())
            && (old.tree.items[item].name == pair.name || !old_labels.contains_key(&item))
        {
            old_labels.insert(item, pair.name.clone());
        }
    }

    let on_both_sides = pairs
        .iter()
        .filter_map(|pair| Some((pair, &old_labels[&item(pair.old.as_ref())?], item(pair.new.as_ref())?)));
    let (own_name, other_name): (Vec<_>, Vec<_>) =
        on_both_sides.partition(|(pair, _, item)| new.tree.items[*item].name == pair.name);
    // Where an alias moves on to a new struct and the old struct stays, the old one keeps its label.
    let taken: HashSet<&String> = own_name.iter().map(|(_, label, _)| *label).collect();
    let mut new_labels = Labels::new();
    for (_, label, item) in
        own_name.iter().chain(other_name.iter().filter(|(_, label, _)| !taken.contains(label)))
    {
        new_labels.entry(*item).or_insert_with(|| label.to_string());
    }
    (old_labels, new_labels)
}

fn item(target: Option<&Target>) -> Option<ItemId> {
    if let Some(Target::Item(item)) = target { Some(*item) } else { None }
}
