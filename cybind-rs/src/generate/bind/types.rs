//! Decides which types the crate has, and their Rust form.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{self, RecordLayout, Slot};
use super::{Accessor, Binder, Group, names};
use crate::model::history::Origin;
use crate::model::{Constant, Declared, Field, Item, Kind, PerTarget, Record, Target, Type};
use crate::spec::{Room, StructSpec};

pub struct TypeBinding<'a> {
    pub item: &'a Item,
    pub origin: Origin<'a>,
    pub group: Option<Group<'a>>,
    /// False for the type of an anonymous member, which only its parent uses.
    pub exported: bool,
    /// For a record with a definition.
    pub record: Option<RecordBinding<'a>>,
    /// For an opaque struct and its typedefs: the struct's name, and its layout in the portable module.
    pub opaque: Option<(&'a str, Room)>,
}

pub struct RecordBinding<'a> {
    pub layout: RecordLayout<'a>,
    /// These are bound with the module's functions, because no other library needs them.
    pub accessors: Vec<Accessor<'a>>,
    /// The field by which the library tells the struct's version or size, with its value in `Default`.
    pub version: Option<(&'a Field, PerTarget<i64>)>,
    /// The initialiser that is its `Default`.
    pub default: Option<&'a Constant>,
    pub conversion: Option<Conversion<'a>>,
}

/// A type of another crate that has the same bits as a record.
pub struct Conversion<'a> {
    /// A path, such as `half::f16`.
    pub ty: &'a str,
    /// The optional dependency that has it, which is also a feature.
    pub dependency: &'a str,
}

impl<'a> Binder<'a> {
    pub(super) fn types(&mut self) -> Vec<TypeBinding<'a>> {
        let entries = self.spec.structs_in(self.index);
        let mut layouts: FxHashMap<&str, RecordLayout<'a>> = FxHashMap::default();
        let mut anonymous_members: FxHashSet<&str> = FxHashSet::default();
        for item in self.items().filter(|item| item.is_type()) {
            let name = item.name.as_str();
            if let Some(reason) =
                entries.get(name).and_then(|entry| entry.skip.clone()).or_else(|| self.obstacle(item))
            {
                self.missing_types.insert(name, reason);
            } else if let Kind::Record(record @ Record { layout: Some(_), .. }) = &item.kind {
                match layout::plan(self.index, record, &self.spec.about.platforms) {
                    Ok(plan) => drop(layouts.insert(name, plan)),
                    Err(reason) => drop(self.missing_types.insert(name, reason)),
                }
                anonymous_members.extend(record.fields.iter().filter_map(|field| {
                    match (&field.name, &field.ty) {
                        (None, Type::Named(member)) if field.bit_width.is_none() => Some(member.as_str()),
                        _ => None,
                    }
                }));
            }
        }
        self.spread_missing_types();

        let mut types = Vec::new();
        for item in self.items().filter(|item| item.is_type()) {
            let name = item.name.as_str();
            if let Some(reason) = self.missing_types.get(name) {
                self.leave_out(name, Declared::Type, reason.clone());
                continue;
            }
            let exported = !anonymous_members.contains(name);
            let record = match (&item.kind, layouts.remove(name)) {
                (Kind::Record(record), Some(layout)) => {
                    let entry = entries.get(name).copied();
                    let version = self.version_field(record, &layout, entry);
                    let (default, conversion) = (self.default(name, entry), self.conversion(entry));
                    Some(RecordBinding { layout, accessors: Vec::new(), version, default, conversion })
                }
                _ => None,
            };
            let opaque = self.index.definition_named(name).filter(|it| !it.foreign).and_then(|it| {
                Some((it.name.as_str(), *entries.get(it.name.as_str())?.opaque.as_ref()?.get_ref()))
            });
            types.push(TypeBinding { item, origin: self.origin(), group: None, exported, record, opaque });
        }
        types
    }

    pub(super) fn add_accessors(&mut self, types: &mut [TypeBinding<'a>]) {
        let entries = self.spec.structs_in(self.index);
        for TypeBinding { item, record: bound, .. } in types.iter_mut().filter(|ty| ty.exported) {
            if let (Kind::Record(record), Some(bound)) = (&item.kind, bound) {
                bound.accessors =
                    self.accessors(&item.name, record, entries.get(item.name.as_str()).copied());
            }
        }
    }

    /// Pointers may lead forward, so one pass in header order is not always enough.
    fn spread_missing_types(&mut self) {
        let mut known = 0;
        while self.missing_types.len() > known {
            known = self.missing_types.len();
            for item in self.items().filter(|item| item.is_type()) {
                if let Some(reason) = self.needs_missing_type(item) {
                    self.missing_types.entry(&item.name).or_insert(reason);
                }
            }
        }
    }

    fn conversion(&mut self, entry: Option<&'a StructSpec>) -> Option<Conversion<'a>> {
        let key = entry?.same_bits_as.as_ref()?;
        let ty = key.get_ref().as_str();
        let is_its_crate = |name: &&String| ty.starts_with(&format!("{}::", name.replace('-', "_")));
        let dependency = self.specs.project.krate.optional_dependencies.keys().find(is_its_crate);
        if dependency.is_none() || !ty.split("::").all(names::is_identifier) {
            let error =
                self.spec.source.error(key.span(), format!("`{ty}` is no type of an optional dependency"));
            let help = "write it as `krate::Type`, and list the crate under `crate.optional_dependencies`";
            self.report(key.span().start, error.help(help));
        }
        Some(Conversion { ty, dependency: dependency? })
    }

    fn default(&mut self, record: &str, entry: Option<&'a StructSpec>) -> Option<&'a Constant> {
        let name = entry?.default.as_ref()?;
        let problem = match self.index.value_item(name.get_ref()).map(|item| &item.kind) {
            _ if entry?.version.is_some() => "a struct has either `default` or `version`".to_owned(),
            Some(Kind::Constant(constant))
                if self.index.definition(&constant.ty).is_some_and(|it| it.name == record) =>
            {
                match self.unsettable(constant) {
                    Some(reason) => reason,
                    None => return Some(constant),
                }
            }
            _ => format!(
                "`{record}` exists, but `{name}` is no macro or `const` variable that initialises it with constants"
            ),
        };
        self.report(name.span().start, self.error(name.span(), problem));
        None
    }

    fn version_field(
        &mut self,
        record: &'a Record,
        layout: &RecordLayout<'a>,
        entry: Option<&'a StructSpec>,
    ) -> Option<(&'a Field, PerTarget<i64>)> {
        let entry = entry?;
        let version = entry.version.as_ref();
        let name = version.map(|version| &version.field).or(entry.size_field.as_ref())?;
        let field = record.fields.iter().find(|field| field.name.as_ref() == Some(name.get_ref()))?;
        let is_integer = self.index.primitive(&field.ty).is_some_and(|primitive| primitive.is_integer());
        let value = |target: Target| match version {
            Some(version) => self.index.integer(version.value.get_ref(), target),
            None if entry.size_without_padding => {
                self.index.end_of_fields(record, target).map(u64::cast_signed)
            }
            None => record.layout.map(|layout| layout.on(target).size.cast_signed()),
        };
        let key = version.map_or(name, |version| &version.value);
        let problem = match value(Target::Linux).zip(value(Target::Windows)) {
            _ if !is_integer || !layout.slots.contains(&Slot::Field(field)) || record.union => {
                format!("`{name}` is not a plain integer field")
            }
            Some((linux, windows)) => return Some((field, PerTarget::new(linux, windows))),
            None => format!("the struct exists but the integer constant `{key}` does not"),
        };
        self.report(key.span().start, self.error(key.span(), problem));
        None
    }
}
