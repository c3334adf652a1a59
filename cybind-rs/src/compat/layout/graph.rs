//! Pairs each old type with the new one that takes its place, and records who uses which pair.
//!
//! Types that are the same all the way down never become nodes, so the graph stays small.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::{is_same, is_unnamed};
use super::relate::Likeness;
use super::{FieldMatch, Rule, record};
use crate::model::{Index, Item, Kind, Target, Type};
use crate::spec::{LibrarySpec, StructSpec};

pub type NodeId = usize;

/// Two versions of a library, on one target.
pub struct Graph<'a> {
    pub spec: Option<&'a LibrarySpec>,
    pub old: &'a Index<'a>,
    pub new: &'a Index<'a>,
    pub target: Target,
    pub nodes: Vec<Node<'a>>,
    pub(super) calls: Vec<Call<'a>>,
    /// The nodes whose new record is handed out in place of the old.
    pub(super) superseded: Vec<NodeId>,
    ids: FxHashMap<(&'a str, &'a str), NodeId>,
    unchanged: FxHashMap<&'a str, bool>,
    /// The old and the new definition behind each type name of both versions.
    namesakes: OnceCell<FxHashSet<(&'a str, &'a str)>>,
    /// By the name of the new record.
    spec_entries: OnceCell<BTreeMap<&'a str, &'a StructSpec>>,
}

/// Two records, two enums, or the two meanings of any other type name.
pub struct Node<'a> {
    pub old: &'a Item,
    pub new: &'a Item,
    pub(super) difference: Difference<'a>,
    evaluated: bool,
}

/// How the two types of a node differ.
#[derive(Default)]
pub(super) struct Difference<'a> {
    pub damage: Damage,
    /// Empty if the node only passes on a change that is told elsewhere.
    pub rules: Vec<Rule>,
    pub fields: Vec<FieldMatch<'a>>,
    pub links: Vec<Link>,
    /// The changed types that fit into this one's unchanged bytes.
    pub holds: Vec<NodeId>,
    /// The first embedded type that damages this one.
    pub cause: Option<NodeId>,
    /// Whether the old type has data that the new one has no place for.
    pub loses_data: bool,
    /// Whether only its end changes, and the library is told where that is.
    pub tells_size: bool,
    /// Whether its alignment changes only because reserved space is used or given up.
    pub realigned_by_reserve: bool,
}

/// What a change does to the bytes of a value that was laid out as the old type. The least is first.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Damage {
    #[default]
    None,
    /// The alignment is another, but the old one is enough for the library.
    Realigned,
    /// Every shared field is in place, but the type takes other bytes: harmless if a parent has them.
    Resized,
    Scrambled,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Link {
    pub node: NodeId,
    pub usage: Usage,
    /// False for a result, a callback's argument, and a parameter that the spec calls an input.
    pub may_be_output: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Embedded,
    /// In an array, where its size is the stride.
    Element,
    Pointed {
        writable: bool,
    },
    /// As an argument or a result.
    ByValue,
}

/// A function or variable of both versions.
pub(super) struct Call<'a> {
    pub name: &'a str,
    pub same_symbol: bool,
    pub links: Vec<Link>,
}

impl<'a> Graph<'a> {
    pub fn new(
        spec: Option<&'a LibrarySpec>,
        old: &'a Index<'a>,
        new: &'a Index<'a>,
        target: Target,
    ) -> Self {
        let (nodes, calls, superseded, ids, unchanged, namesakes, spec_entries) = Default::default();
        Self { spec, old, new, target, nodes, calls, superseded, ids, unchanged, namesakes, spec_entries }
    }

    /// The node for a type name of both versions, unless nothing about it changed.
    pub fn node_named(&mut self, name: &str) -> Option<NodeId> {
        // This is the usual answer, and it takes one look-up in place of three.
        if self.unchanged.get(name) == Some(&true) {
            return None;
        }
        let (old, new) = (self.old.type_item(name)?, self.new.type_item(name)?);
        if self.is_unchanged(&old.name) {
            return None;
        }
        let (old, new) = self.definitions(name, name).unwrap_or((old, new));
        Some(self.node(old, new))
    }

    /// Evaluates each node, and those that doing so brings up.
    pub fn finish(&mut self) {
        let mut id = 0;
        while id < self.nodes.len() {
            self.damage(id);
            id += 1;
        }
    }

    /// A node that is still being evaluated, which only a pointer can lead back to, counts as undamaged.
    pub(super) fn damage(&mut self, id: NodeId) -> Damage {
        if !std::mem::replace(&mut self.nodes[id].evaluated, true) {
            let Node { old, new, .. } = self.nodes[id];
            self.nodes[id].difference = match (&old.kind, &new.kind) {
                (Kind::Record(was), Kind::Record(is)) => record::compare(self, (old, was), (new, is)),
                (Kind::Enum(old), Kind::Enum(new)) if old.size == new.size => Difference::default(),
                (Kind::Enum(_), Kind::Enum(_)) => Difference::of(Likeness::Different),
                _ => self.compare_aliases(old, new),
            };
        }
        self.nodes[id].difference.damage
    }

    fn compare_aliases(&mut self, old: &Item, new: &Item) -> Difference<'a> {
        let mut links = Vec::new();
        let likeness = match (&old.kind, &new.kind) {
            (Kind::Typedef(old), Kind::Typedef(new)) => self.relate(old, new, Usage::Embedded, &mut links),
            _ => {
                let named = Type::Named(old.name.clone());
                self.relate_resolved(&named, &named, Usage::Embedded, &mut links)
            }
        };
        let mut difference = Difference::of(likeness);
        for link in &links {
            let damage = self.damage_to_parent(*link);
            if damage != Damage::None {
                difference.damage = difference.damage.max(damage);
                difference.cause.get_or_insert(link.node);
            }
        }
        Difference { links, ..difference }
    }

    /// What a linked node's change does to the bytes of the type that contains it.
    pub(super) fn damage_to_parent(&mut self, link: Link) -> Damage {
        match link.usage {
            Usage::Pointed { .. } | Usage::ByValue => Damage::None,
            Usage::Element if self.damage(link.node) == Damage::Resized => Damage::Scrambled,
            Usage::Embedded | Usage::Element => self.damage(link.node),
        }
    }

    /// Whether some name means `old` in the old version and `new` in the new, or neither has a name.
    pub(super) fn is_one_type(&self, old: &'a Item, new: &'a Item) -> bool {
        let namesakes = || {
            let names = self.old.library.items.iter().filter(|item| item.is_type());
            let meanings = |item: &Item| {
                self.old.definition_named(&item.name).zip(self.new.definition_named(&item.name))
            };
            names.filter_map(|item| meanings(item)).map(|(old, new)| (&*old.name, &*new.name)).collect()
        };
        match (is_unnamed(old), is_unnamed(new)) {
            (true, is_new_unnamed) => is_new_unnamed,
            _ => {
                old.name == new.name
                    || self.namesakes.get_or_init(namesakes).contains(&(&*old.name, &*new.name))
            }
        }
    }

    pub(super) fn spec_entry(&self, new: &Item) -> Option<&'a StructSpec> {
        let spec = self.spec?;
        self.spec_entries.get_or_init(|| spec.structs_in(self.new)).get(new.name.as_str()).copied()
    }

    /// What two names stand for, if that is two records or two enums.
    pub(super) fn definitions(&self, old: &str, new: &str) -> Option<(&'a Item, &'a Item)> {
        let (old, new) = (self.old.definition_named(old)?, self.new.definition_named(new)?);
        (discriminant(&old.kind) == discriminant(&new.kind)).then_some((old, new))
    }

    pub(super) fn node(&mut self, old: &'a Item, new: &'a Item) -> NodeId {
        *self.ids.entry((&old.name, &new.name)).or_insert_with(|| {
            self.nodes.push(Node { old, new, difference: Difference::default(), evaluated: false });
            self.nodes.len() - 1
        })
    }

    /// Whether the type, and each type that it reaches, is the same in both versions.
    pub(super) fn is_unchanged(&mut self, name: &'a str) -> bool {
        if std::ptr::eq(self.old, self.new) {
            return true;
        }
        if let Some(&known) = self.unchanged.get(name) {
            return known;
        }
        let (mut seen, mut pending) = (FxHashSet::default(), vec![name]);
        while let Some(next) = pending.pop() {
            let known = self.unchanged.get(next).copied();
            if known == Some(true) || !seen.insert(next) {
                continue;
            }
            match (self.old.type_item(next), self.new.type_item(next)) {
                (Some(old), Some(new)) if known.is_none() && is_same(old, new) => {
                    old.for_each_mention(&mut |mention| pending.push(mention));
                }
                _ => {
                    self.unchanged.extend([(name, false), (next, false)]);
                    return false;
                }
            }
        }
        self.unchanged.extend(seen.into_iter().map(|name| (name, true)));
        true
    }
}

impl<'a> Node<'a> {
    /// Every field of either record, the new one's first.
    pub fn fields(&self) -> &[FieldMatch<'a>] {
        &self.difference.fields
    }

    /// Whether a name has passed from the old struct to the new one, which `later` declares beside it.
    pub(super) fn is_succession(later: &Index<'_>, old: &Item, new: &Item) -> bool {
        matches!(old.kind, Kind::Record(_))
            && !is_unnamed(old)
            && later.definition_named(&old.name).is_some_and(|survivor| survivor.name != new.name)
    }

    /// Whether both structs start with a field by which the library tells them apart.
    pub(super) fn starts_with_version(&self) -> bool {
        [self.old, self.new].iter().all(|item| {
            let Kind::Record(record) = &item.kind else { return false };
            let first = record.fields.first().and_then(|field| field.name.as_deref());
            first.is_some_and(|name| name.eq_ignore_ascii_case("version"))
        })
    }
}

impl Link {
    pub fn new(node: NodeId, usage: Usage) -> Self {
        Self { node, usage, may_be_output: true }
    }
}

impl Difference<'_> {
    fn of(likeness: Likeness) -> Self {
        let (damage, rules) = match likeness {
            Likeness::Same => (Damage::None, vec![]),
            Likeness::Respelled => (Damage::None, vec![Rule::TypeRespelled]),
            Likeness::Different => (Damage::Scrambled, vec![Rule::TypeChanged]),
        };
        Self { damage, rules, ..Self::default() }
    }

    /// Whether a field of its own is gone or cut short, which no room around the type makes up for.
    pub fn drops_a_field(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::FieldRemoved | Rule::FieldRetyped))
    }
}
