//! Look-ups in one library's items.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Enumerator, Exotic, Field, Function, Item, Kind, Layout, Library, Primitive, Record, Target, Type, Value,
};

/// Looks up a library's items by name. It relies on `Library::validate`: no typedef or record contains itself
/// by value.
pub struct Index<'a> {
    pub library: &'a Library,
    types: FxHashMap<&'a str, &'a Item>,
    values: FxHashMap<&'a str, &'a Item>,
    enumerators: FxHashMap<&'a str, (&'a Item, &'a Enumerator)>,
}

/// A field as C code names it: members of anonymous members count as their parent's.
#[derive(Debug, Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a str,
    pub field: &'a Field,
    /// From the start of the outermost record.
    pub bit_offset: u64,
    /// Whether it shares its bytes with other members.
    pub in_union: bool,
}

impl<'a> Index<'a> {
    pub fn new(library: &'a Library) -> Self {
        let (types, values, enumerators) = Default::default();
        let mut index = Self { library, types, values, enumerators };
        let type_count = library.items.iter().filter(|item| item.is_type()).count();
        index.types.reserve(type_count);
        index.values.reserve(library.items.len() - type_count);
        index.enumerators.reserve(library.items.iter().map(|item| item.enumerators().len()).sum());
        for item in &library.items {
            match &item.kind {
                Kind::Unbound(_) => continue,
                _ if item.is_type() => index.types.insert(&item.name, item),
                _ => index.values.insert(&item.name, item),
            };
            for enumerator in item.enumerators() {
                index.enumerators.insert(&enumerator.name, (item, enumerator));
            }
        }
        index
    }

    /// A typedef, record or enum.
    pub fn type_item(&self, name: &str) -> Option<&'a Item> {
        self.types.get(name).copied()
    }

    /// A function (exported or inline), variable or macro constant.
    pub fn value_item(&self, name: &str) -> Option<&'a Item> {
        self.values.get(name).copied()
    }

    pub fn function(&self, name: &str) -> Option<&'a Function> {
        match &self.value_item(name)?.kind {
            Kind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// An enumerator, with the item of its enum.
    pub fn enumerator(&self, name: &str) -> Option<(&'a Item, &'a Enumerator)> {
        self.enumerators.get(name).copied()
    }

    /// The value of an enumerator or of an integer macro.
    pub fn integer(&self, name: &str, target: Target) -> Option<i64> {
        match self.value_item(name).map(|item| &item.kind) {
            Some(Kind::Constant(constant)) => match constant.value.on(target) {
                Value::Int(value) => Some(*value),
                _ => None,
            },
            _ => self.enumerator(name).map(|(_, enumerator)| enumerator.value),
        }
    }

    /// `ty` with its outer typedefs peeled off. A `Named` result is a record or an enum.
    pub fn resolve<'t>(&self, mut ty: &'t Type) -> &'t Type
    where
        'a: 't,
    {
        while let Type::Named(name) = ty
            && let Some(Item { kind: Kind::Typedef(target), .. }) = self.type_item(name)
        {
            ty = target;
        }
        ty
    }

    /// The record or enum that the type called `name` is, behind any typedefs.
    pub fn definition_named(&self, name: &str) -> Option<&'a Item> {
        let item = self.type_item(name)?;
        match &item.kind {
            Kind::Typedef(target) => self.definition(target),
            _ => Some(item),
        }
    }

    /// The record or enum that `ty` is, behind any typedefs.
    pub fn definition(&self, ty: &Type) -> Option<&'a Item> {
        match self.resolve(ty) {
            Type::Named(name) => self.type_item(name),
            _ => None,
        }
    }

    pub fn record(&self, ty: &Type) -> Option<&'a Record> {
        match &self.definition(ty)?.kind {
            Kind::Record(record) => Some(record),
            _ => None,
        }
    }

    /// What `ty` points to, if it is a pointer behind any typedefs.
    pub fn pointee<'t>(&self, ty: &'t Type) -> Option<&'t Type>
    where
        'a: 't,
    {
        match self.resolve(ty) {
            Type::Pointer { to, .. } => Some(to),
            _ => None,
        }
    }

    /// Every typedef, record and enum that `types` mention, directly or through others.
    pub fn reached_from<'t>(&self, types: impl IntoIterator<Item = &'t Type>) -> Vec<&'a Item> {
        let (mut reached, mut seen) = (Vec::new(), FxHashSet::default());
        let mut add = |reached: &mut Vec<&'a Item>, name: &str| {
            reached.extend(self.type_item(name).filter(|item| seen.insert(&item.name)));
        };
        for ty in types {
            ty.for_each_mention(&mut |name| add(&mut reached, name));
        }
        let mut next = 0;
        while let Some(item) = reached.get(next).copied() {
            item.for_each_mention(&mut |name| add(&mut reached, name));
            next += 1;
        }
        reached
    }

    pub fn primitive(&self, ty: &Type) -> Option<Primitive> {
        match self.resolve(ty) {
            Type::Primitive(primitive) => Some(*primitive),
            _ => None,
        }
    }

    /// `None` for `void`, a function or an opaque record.
    pub fn layout(&self, ty: &Type, target: Target) -> Option<Layout> {
        match self.resolve(ty) {
            Type::Void | Type::Function(_) => None,
            Type::Primitive(primitive) => Some(primitive.layout(target)),
            Type::Pointer { .. } => Some(Layout { size: 8, align: 8 }),
            Type::Array { of, len } => {
                let element = self.layout(of, target)?;
                Some(Layout { size: element.size.saturating_mul(*len), ..element })
            }
            Type::Named(name) => match &self.type_item(name)?.kind {
                Kind::Record(record) => record.layout.map(|layout| *layout.on(target)),
                Kind::Enum(definition) => Some(Layout { size: definition.size, align: definition.size }),
                _ => None,
            },
            Type::Exotic(exotic) => self.exotic_layout(exotic, target),
        }
    }

    fn exotic_layout(&self, exotic: &Exotic, target: Target) -> Option<Layout> {
        let inner = || self.layout(exotic.inner()?, target);
        let aligned_to_size = |size: u64| Layout { size, align: size };
        Some(match exotic {
            Exotic::LongDouble | Exotic::VaList if target == Target::Windows => aligned_to_size(8),
            Exotic::LongDouble => aligned_to_size(16),
            Exotic::VaList => Layout { size: 24, align: 8 },
            Exotic::Complex(_) => inner().map(|part| Layout { size: part.size.saturating_mul(2), ..part })?,
            Exotic::Vector { len, .. } => {
                aligned_to_size(inner()?.size.checked_mul(*len)?.checked_next_power_of_two()?)
            }
            Exotic::Atomic(_) => match inner()? {
                Layout { size: size @ (1 | 2 | 4 | 8 | 16), .. } => aligned_to_size(size),
                layout => layout,
            },
            Exotic::Aligned { align, .. } => Layout { align: *align, ..inner()? },
            Exotic::Other { layout, .. } => (*layout)?,
        })
    }

    /// The size of a struct without its final padding.
    pub fn end_of_fields(&self, record: &Record, target: Target) -> Option<u64> {
        let last = record.fields.last()?;
        let type_bits = self.layout(&last.ty, target)?.size.checked_mul(8)?;
        let end = last.bit_offset.on(target).checked_add(last.bit_width.map_or(type_bits, u64::from))?;
        Some(end.div_ceil(8))
    }

    pub fn members(&self, record: &'a Record, target: Target) -> Vec<Member<'a>> {
        let mut members = Vec::with_capacity(record.fields.len());
        for field in &record.fields {
            let bit_offset = *field.bit_offset.on(target);
            if let Some(name) = &field.name {
                members.push(Member { name, field, bit_offset, in_union: record.union });
            } else if let Some(anonymous) = self.record(&field.ty) {
                members.extend(self.members(anonymous, target).into_iter().map(|member| Member {
                    bit_offset: bit_offset + member.bit_offset,
                    in_union: record.union || member.in_union,
                    ..member
                }));
            }
        }
        members
    }
}
