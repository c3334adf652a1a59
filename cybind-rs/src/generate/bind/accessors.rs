//! The getters and setters of a record.

use rustc_hash::{FxHashMap, FxHashSet};
use toml::Spanned;

use super::layout::{self, Packing, Slot};
use super::{Binder, names};
use crate::model::{Field, Index, Member, Primitive, Record, Target, Type};
use crate::spec::StructSpec;

pub struct Accessor<'a> {
    pub getter: String,
    pub setter: String,
    pub member: Member<'a>,
    /// The Rust fields that lead to it, outermost first. `0` opens an `Unaligned`.
    pub path: Vec<String>,
    /// Whether its bytes always hold a value of its type.
    pub always_valid: bool,
    /// Whether a reference to it would be aligned.
    pub borrowable: bool,
    pub kind: AccessorKind<'a>,
}

pub enum AccessorKind<'a> {
    Value,
    Bits {
        width: u32,
    },
    CountedArray {
        element: &'a Type,
        count: String,
    },
    CountedPointer {
        element: &'a Type,
        constant: bool,
        count: String,
        filled: Option<String>,
    },
    Text,
    /// A pointer to a C string.
    TextPointer,
    Bytes {
        len: u64,
    },
}

impl<'a> Binder<'a> {
    pub(super) fn accessors(
        &mut self,
        name: &'a str,
        record: &'a Record,
        entry: Option<&'a StructSpec>,
    ) -> Vec<Accessor<'a>> {
        let has_hidden_members =
            record.fields.iter().any(|field| field.name.is_none() || field.bit_width.is_some());
        if entry.is_none() && !has_hidden_members {
            return Vec::new();
        }
        let mut accessors: Vec<Accessor<'a>> = Vec::new();
        let mut methods: FxHashSet<String> = FxHashSet::default();
        let mut paths = FieldPaths { index: self.index, known: FxHashMap::default() };
        for member in self.index.members(record, Target::Linux) {
            let through = path_to(self.index, record, member.field).unwrap_or_default();
            let parents: Vec<&Record> = [record]
                .into_iter()
                .chain(through.iter().filter_map(|field| self.index.record(&field.ty)))
                .collect();
            let (path, borrowable) = paths.path(name, &parents, &through, member.field);
            let kind = match entry.map(|entry| self.requested(name, record, entry, member)) {
                Some(Some((key, Err(problem)))) => {
                    self.report(key.span().start, self.error(key.span(), problem));
                    continue;
                }
                Some(Some((key, Ok(kind)))) if !matches!(kind, AccessorKind::Value) => {
                    if member.in_union && !matches!(kind, AccessorKind::Text) || !borrowable {
                        let problem = format!("`{}` is in a union or a packed struct", member.name);
                        self.report(key.span().start, self.error(key.span(), problem));
                        continue;
                    }
                    kind
                }
                requested => match member.field.bit_width {
                    Some(width) => AccessorKind::Bits { width },
                    None if !through.is_empty() || requested.flatten().is_some() => AccessorKind::Value,
                    None => continue,
                },
            };
            // Safe code can fill the members of a named union one by one, and leave the rest unset.
            let always_valid = !record.union
                && parents.iter().filter(|parent| parent.union).all(|union| {
                    union.fields.iter().all(|field| is_plain_bytes(self.index, &field.ty, false))
                        && is_plain_bytes(self.index, &member.field.ty, true)
                });
            let mut method = names::snake_case(self.spec, member.name);
            let has_setter =
                !matches!(kind, AccessorKind::Text | AccessorKind::TextPointer | AccessorKind::Bytes { .. });
            let (getter, setter) = loop {
                let (getter, setter) = (names::member(&method), names::member(&format!("set_{method}")));
                if !(methods.contains(&getter) || has_setter && methods.contains(&setter)) {
                    break (getter, setter);
                }
                method.push('_');
            };
            methods.insert(getter.clone());
            methods.extend(has_setter.then(|| setter.clone()));
            accessors.push(Accessor { getter, setter, member, path, always_valid, borrowable, kind });
        }
        accessors
    }

    /// The accessor that the spec asks for on `member`, with the key that does.
    fn requested(
        &self,
        parent: &str,
        record: &'a Record,
        entry: &'a StructSpec,
        member: Member<'a>,
    ) -> Option<(&'a Spanned<String>, Result<AccessorKind<'a>, String>)> {
        let name = member.name;
        let listed = |keys: &'a [Spanned<String>]| keys.iter().find(|key| key.get_ref() == name);
        let ty = self.index.resolve(&member.field.ty);
        let byte_array = match ty {
            Type::Array { of, len } if self.index.primitive(of).is_some_and(is_byte) => Ok(*len),
            _ => Err(format!("`{name}` is not an array of `char`")),
        };
        if let Some((key, count)) = entry.counted.get_key_value(name) {
            let count = count.get_ref().as_str();
            let count_field = record.fields.iter().find(|field| field.name.as_deref() == Some(count))?;
            let counts = self.index.primitive(&count_field.ty).is_some_and(Primitive::is_integer);
            let sized = |to: &Type| {
                *self.index.resolve(to) == Type::Void
                    || self.index.layout(to, Target::Linux).is_some() && !to.is_va_list()
            };
            let counter = names::field(parent, record, count_field);
            let filled = entry.filled.get(name).and_then(|filled| {
                record.fields.iter().find(|field| field.name.as_ref() == Some(filled.get_ref()))
            });
            let kind = match ty {
                _ if !counts || count_field.bit_width.is_some() => {
                    Err(format!("`{count}` is not a plain integer"))
                }
                _ if filled
                    .is_some_and(|filled| filled.ty != count_field.ty || filled.bit_width.is_some()) =>
                {
                    Err(format!("the field that `filled` names is not of the type of `{count}`"))
                }
                Type::Array { of, len: 1.. } if filled.is_none() => {
                    Ok(AccessorKind::CountedArray { element: of, count: counter })
                }
                Type::Pointer { to, constant } if sized(to) => Ok(AccessorKind::CountedPointer {
                    element: to,
                    constant: *constant,
                    count: counter,
                    filled: filled.map(|filled| names::field(parent, record, filled)),
                }),
                _ => Err(format!("`{name}` is neither a fixed array nor a pointer to elements")),
            };
            Some((key, kind))
        } else if let Some(key) = listed(&entry.strings) {
            let array = byte_array.map(|_| AccessorKind::Text);
            Some((key, if self.is_c_string(ty) { Ok(AccessorKind::TextPointer) } else { array }))
        } else if let Some((key, _)) = entry.filled.get_key_value(name) {
            Some((key, Err(format!("`{name}` is `filled`, so it must be `counted` too"))))
        } else if let Some(key) = listed(&entry.bytes) {
            Some((key, byte_array.map(|len| AccessorKind::Bytes { len })))
        } else {
            listed(&entry.accessors).map(|key| (key, Ok(AccessorKind::Value)))
        }
    }
}

pub(super) fn is_byte(primitive: Primitive) -> bool {
    primitive.is_integer() && primitive.layout(Target::Linux).size == 1
}

fn path_to<'a>(index: &Index<'a>, record: &'a Record, wanted: &Field) -> Option<Vec<&'a Field>> {
    record.fields.iter().find_map(|field| {
        if std::ptr::eq(field, wanted) {
            return Some(Vec::new());
        }
        let anonymous = index.record(&field.ty).filter(|_| field.name.is_none())?;
        Some([vec![field], path_to(index, anonymous, wanted)?].concat())
    })
}

/// Finds the Rust path to a field. The path depends on how the record and its anonymous members are packed.
struct FieldPaths<'a> {
    index: &'a Index<'a>,
    /// Whether each record is packed, and its fields that are in an `Unaligned`.
    known: FxHashMap<*const Record, (bool, Vec<&'a Field>)>,
}

impl<'a> FieldPaths<'a> {
    /// The path to `member` of the record `name`, and whether it is free of packing.
    /// `parents` has that record, then the type of each anonymous member in `through`.
    fn path(
        &mut self,
        name: &str,
        parents: &[&'a Record],
        through: &[&'a Field],
        member: &'a Field,
    ) -> (Vec<String>, bool) {
        let (mut path, mut is_aligned, mut parent) = (Vec::new(), true, name.to_owned());
        for (&record, field) in parents.iter().zip(through.iter().copied().chain([member])) {
            let (is_packed, unaligned) = self.known.entry(record).or_insert_with(|| {
                let (packing, slots) = layout::plan_for(self.index, record, Target::Linux)
                    .unwrap_or((Packing::Natural, Vec::new()));
                let unaligned = slots.into_iter().filter_map(|slot| match slot {
                    Slot::Unaligned(field) => Some(field),
                    _ => None,
                });
                (matches!(packing, Packing::Packed(_)), unaligned.collect())
            });
            path.push(names::field(&parent, record, field));
            path.extend(unaligned.contains(&field).then(|| "0".to_owned()));
            is_aligned &= !*is_packed && unaligned.is_empty();
            parent = field.ty.to_string();
        }
        (path, is_aligned)
    }
}

/// Whether storing a `ty` sets all of its bytes, and, if `any_bits`, whether all bits are a value of it.
fn is_plain_bytes(index: &Index<'_>, ty: &Type, any_bits: bool) -> bool {
    match index.resolve(ty) {
        Type::Primitive(Primitive::Bool) => !any_bits,
        Type::Pointer { to, .. } => !(any_bits && matches!(index.resolve(to), Type::Function(_))),
        Type::Array { of, .. } => is_plain_bytes(index, of, any_bits),
        named => index.record(named).is_none_or(|record| {
            let has_no_padding = |target: Target| {
                let sizes =
                    record.fields.iter().map(|field| index.layout(&field.ty, target).map_or(0, |l| l.size));
                record.layout.is_some_and(|layout| layout.on(target).size == sizes.sum::<u64>())
            };
            !record.union
                && has_no_padding(Target::Linux)
                && has_no_padding(Target::Windows)
                && record
                    .fields
                    .iter()
                    .all(|field| field.bit_width.is_none() && is_plain_bytes(index, &field.ty, any_bits))
        }),
    }
}
