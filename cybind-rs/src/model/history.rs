//! Tells which items of different releases and libraries are the same item.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::base::parallel;
use crate::model::release::Release;
use crate::model::{Index, Item, Kind, Library, Type};

/// One library of one release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Origin<'a> {
    pub library: &'a str,
    pub release: Release,
}

/// A type together with every type that it reaches. Equal revisions are one Rust type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Revision(usize);

/// One version of a library, with its index and the revision of each of its types.
pub struct View<'a> {
    pub origin: Origin<'a>,
    pub index: Index<'a>,
    revisions: FxHashMap<&'a str, Revision>,
}

impl View<'_> {
    pub fn revision(&self, type_name: &str) -> Option<Revision> {
        self.revisions.get(type_name).copied()
    }

    /// The revisions of the types that `types` name. Together with their spelling, they identify a
    /// declaration that uses them.
    pub fn revisions_in<'t>(&self, types: impl IntoIterator<Item = &'t Type>) -> Vec<Revision> {
        let mut revisions = Vec::new();
        for ty in types {
            ty.for_each_mention(&mut |name| revisions.extend(self.revision(name)));
        }
        revisions
    }
}

/// One version of a library, with what its spec adds to the identity of its types.
pub struct Version<'a> {
    pub release: Release,
    pub library: &'a Library,
    /// Maps the name of an initialiser macro to the struct whose `Default` it is.
    pub initializers: BTreeMap<String, String>,
}

/// Indexes each version, and gives equal types the same `Revision`. The order stays as it is.
pub fn views<'a>(versions: &[Version<'a>]) -> Vec<View<'a>> {
    let view = |&Version { release, library, .. }: &Version<'a>| View {
        origin: Origin { library: &library.name, release },
        index: Index::new(library),
        revisions: FxHashMap::default(),
    };
    let mut views: Vec<View<'a>> = parallel::map(versions, view);
    let mut identities = Identities::default();
    for (view, version) in views.iter_mut().zip(versions) {
        view.revisions = identities.of(&view.index, &defaults(version, &view.index));
    }
    views
}

/// The value of each struct's `Default`, by the struct's name. It is part of the struct's identity.
fn defaults<'a>(version: &Version<'_>, index: &Index<'a>) -> FxHashMap<&'a str, &'a Kind> {
    let find = |(name, record): (&String, &String)| {
        Some((index.definition_named(record)?.name.as_str(), &index.value_item(name)?.kind))
    };
    version.initializers.iter().filter_map(find).collect()
}

/// Remembers the first value that was offered for each key.
pub struct FirstSeen<K, V>(FxHashMap<K, V>);

impl<K, V> Default for FirstSeen<K, V> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Hash + Eq, V: Copy> FirstSeen<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.0.get(key).copied()
    }

    pub fn claim(&mut self, key: K, claimant: V) -> V {
        *self.0.entry(key).or_insert(claimant)
    }
}

impl<K: Hash + Eq> FirstSeen<K, usize> {
    fn number(&mut self, key: K) -> usize {
        self.claim(key, self.0.len())
    }
}

/// What a type's own declaration adds to its identity.
#[derive(PartialEq, Eq, Hash)]
enum Declaration<'a> {
    /// Enumerators are constants beside the type, so a new one does not fork it.
    Enum {
        size: u64,
    },
    Other(Cow<'a, Kind>),
}

impl<'a> Declaration<'a> {
    fn of(item: &'a Item) -> Self {
        match &item.kind {
            Kind::Enum(definition) => Self::Enum { size: definition.size },
            Kind::Typedef(ty) if let Cow::Owned(ty) = ty.without_declared_lens() => {
                Self::Other(Cow::Owned(Kind::Typedef(ty)))
            }
            Kind::Record(record)
                if record.fields.iter().any(|field| {
                    field.doc.is_some() || matches!(field.ty.without_declared_lens(), Cow::Owned(_))
                }) =>
            {
                let mut record = record.clone();
                for field in &mut record.fields {
                    (field.doc, field.ty) = (None, field.ty.without_declared_lens().into_owned());
                }
                Self::Other(Cow::Owned(Kind::Record(record)))
            }
            kind => Self::Other(Cow::Borrowed(kind)),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Reach {
    /// The revisions of the types mentioned.
    Tree(Vec<usize>),
    /// For a type whose pointers lead in a circle: the declarations of all types that it reaches.
    Cyclic(Vec<usize>),
}

#[derive(Default)]
struct Identities<'a> {
    declarations: FirstSeen<(&'a str, Declaration<'a>, Option<&'a Kind>), usize>,
    revisions: FirstSeen<(usize, Reach), usize>,
}

impl<'a> Identities<'a> {
    fn of(
        &mut self,
        index: &Index<'a>,
        defaults: &FxHashMap<&str, &'a Kind>,
    ) -> FxHashMap<&'a str, Revision> {
        let types: Vec<&Item> =
            index.library.items.iter().map(|item| &**item).filter(|item| item.is_type()).collect();
        let positions: FxHashMap<&str, usize> =
            types.iter().enumerate().map(|(position, item)| (item.name.as_str(), position)).collect();
        let key =
            |item: &'a Item| (item.name.as_str(), Declaration::of(item), defaults.get(&*item.name).copied());
        let declarations = Vec::from_iter(types.iter().map(|item| self.declarations.number(key(item))));
        let mut mentions: Vec<Vec<usize>> = vec![Vec::new(); types.len()];
        let mut users: Vec<Vec<usize>> = vec![Vec::new(); types.len()];
        for (user, item) in types.iter().enumerate() {
            item.for_each_mention(&mut |name| {
                if let Some(&used) = positions.get(name) {
                    mentions[user].push(used);
                    users[used].push(user);
                }
            });
        }

        let mut revisions: Vec<Option<usize>> = vec![None; types.len()];
        let mut waiting_for: Vec<usize> = mentions.iter().map(Vec::len).collect();
        let mut ready: Vec<usize> = (0..types.len()).filter(|&ty| waiting_for[ty] == 0).collect();
        while let Some(ty) = ready.pop() {
            let reach = Reach::Tree(mentions[ty].iter().filter_map(|&used| revisions[used]).collect());
            revisions[ty] = Some(self.revisions.number((declarations[ty], reach)));
            for &user in &users[ty] {
                waiting_for[user] -= 1;
                if waiting_for[user] == 0 {
                    ready.push(user);
                }
            }
        }

        let mut by_name = FxHashMap::default();
        for (ty, item) in types.iter().enumerate() {
            let revision = revisions[ty].unwrap_or_else(|| {
                let reached = reachable(ty, &mentions).map(|used| declarations[used]).sorted().collect();
                self.revisions.number((declarations[ty], Reach::Cyclic(reached)))
            });
            by_name.insert(item.name.as_str(), Revision(revision));
        }
        by_name
    }
}

fn reachable(start: usize, edges: &[Vec<usize>]) -> impl Iterator<Item = usize> {
    let mut seen = FxHashSet::default();
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        pending.extend(edges[node].iter().filter(|&&next| seen.insert(next)));
    }
    seen.into_iter()
}
