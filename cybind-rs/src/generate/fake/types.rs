//! Describes types to the fake's C code, as `struct type` of `fake.h`.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::c_text::string;
use crate::model::{Exotic, Index, Item, Kind, Member, Primitive, Record, Target, Type, naming};
use crate::spec::{LibrarySpec, StructSpec};

/// The declarations of one version of the library.
pub struct Scope<'a> {
    pub index: Index<'a>,
    pub spec: &'a LibrarySpec,
    structs: BTreeMap<&'a str, &'a StructSpec>,
    /// The position of the version.
    version: usize,
}

impl<'a> Scope<'a> {
    pub fn new(spec: &'a LibrarySpec, index: Index<'a>, version: usize) -> Self {
        Self { structs: spec.structs_in(&index), index, spec, version }
    }

    /// Whether only the library gives a value of `ty` a meaning.
    pub fn is_handle(&self, ty: &Type) -> bool {
        match (ty, self.index.pointee(ty)) {
            (_, Some(to)) => {
                self.index.layout(to, Target::Linux).is_none()
                    && !matches!(self.index.resolve(to), Type::Function(_))
            }
            (Type::Named(name), None) => {
                self.spec.about.device_addresses.iter().any(|listed| listed.get_ref() == name)
                    || matches!(self.index.type_item(name), Some(Item { kind: Kind::Typedef(to), .. }) if self.is_handle(to))
            }
            _ => false,
        }
    }

    /// The rows of `struct version` for a struct of `size` bytes whose version is the constant `own`. Where that is
    /// `NAME_v2`, a function also takes the struct `NAME_v1_t` with the version `NAME_v1`, and so on.
    fn versions(&self, own: &str, size: u64) -> Option<String> {
        let row = |constant: &str, size: u64| {
            Some(format!("{{{}, {size}}}, ", self.index.integer(constant, Target::Linux)? as u32))
        };
        let stem = own.rsplit_once("_v").map_or(own, |(stem, _)| stem);
        let others = self.index.library.items.iter().filter(|item| naming::is_version_of(&item.name, stem));
        let others = others.filter_map(|item| {
            row(&item.name, self.index.layout(&Type::Named(format!("{}_t", item.name)), Target::Linux)?.size)
        });
        Some(row(own, size)? + &String::from_iter(others))
    }

    /// The fields that a script can name. An array of no elements holds nothing.
    fn members(&self, record: &'a Record) -> Vec<Member<'a>> {
        let mut members = self.index.members(record, Target::Linux);
        members.retain(|member| {
            self.index.layout(&member.field.ty, Target::Linux).is_some_and(|it| it.size > 0)
        });
        members
    }
}

/// The descriptions, each of which stands after those that it names.
#[derive(Default)]
pub struct Types {
    numbers: FxHashMap<(usize, Type), usize>,
    pub source: String,
}

impl Types {
    /// A C expression for the address of the description of `ty`.
    pub fn address(&mut self, scope: &Scope<'_>, ty: &Type) -> String {
        format!("&type_{}", self.number(scope, ty))
    }

    /// A C expression for the address of one field's description. `None` if `ty` has no such field.
    pub fn field_address(&mut self, scope: &Scope<'_>, ty: &Type, name: &str) -> Option<String> {
        let position =
            scope.members(scope.index.record(ty)?).iter().position(|member| member.name == name)?;
        Some(format!("&fields_{}[{position}]", self.number(scope, ty)))
    }

    fn number(&mut self, scope: &Scope<'_>, ty: &Type) -> usize {
        let key = (scope.version, ty.clone());
        if let Some(&number) = self.numbers.get(&key) {
            return number;
        }
        let number = self.numbers.len();
        self.numbers.insert(key, number);
        let size = scope.index.layout(ty, Target::Linux).map_or(0, |layout| layout.size);
        let details = self.details(scope, ty, size, number);
        let name = string(&ty.to_string());
        let _ = writeln!(
            self.source,
            "static const struct type type_{number} = {{{name}, .size = {size}, {details}}};"
        );
        number
    }

    fn details(&mut self, scope: &Scope<'_>, ty: &Type, size: u64, number: usize) -> String {
        let index = &scope.index;
        let kind = match index.resolve(ty) {
            _ if scope.is_handle(ty) => "HANDLE",
            Type::Primitive(Primitive::Bool) => "BOOLEAN",
            Type::Primitive(Primitive::Char) => "CHARACTER",
            Type::Primitive(primitive) if primitive.is_float() => "FLOATING",
            Type::Primitive(primitive) if size <= 8 && primitive.is_unsigned() => "UNSIGNED",
            Type::Primitive(_) if size <= 8 => "SIGNED",
            Type::Pointer { to, constant } => match index.layout(to, Target::Linux) {
                _ if index.primitive(to) == Some(Primitive::Char) => {
                    return format!(".kind = STRING, .count = {}", u8::from(!constant));
                }
                Some(layout) => return format!(".kind = POINTER, .count = {}", layout.size),
                None => "CALLBACK",
            },
            Type::Array { of, len } => {
                return format!(".kind = ARRAY, .count = {len}, .element = {}", self.address(scope, of));
            }
            Type::Exotic(exotic) => match &**exotic {
                Exotic::Aligned { of, .. } | Exotic::Atomic(of) => {
                    return self.details(scope, of, size, number);
                }
                _ => "UNION",
            },
            _ => match index.definition(ty) {
                Some(Item { name, kind: Kind::Record(record), .. }) => {
                    return self.record_details(scope, name, record, number);
                }
                Some(Item { name, kind: Kind::Enum(definition), .. }) => {
                    let is_signed = definition.enumerators.iter().any(|enumerator| enumerator.value < 0);
                    let kind = if is_signed { "SIGNED" } else { "UNSIGNED" };
                    return format!(".kind = {kind}, .enum_name = {}", string(name));
                }
                // A union with no members is only its bytes.
                _ => "UNION",
            },
        };
        format!(".kind = {kind}")
    }

    fn record_details<'a>(
        &mut self,
        scope: &Scope<'a>,
        name: &str,
        record: &'a Record,
        number: usize,
    ) -> String {
        let members = scope.members(record);
        let describe = |member: &Member<'_>| {
            let (name, ty) = (string(member.name), self.address(scope, &member.field.ty));
            format!("{{{name}, {ty}, {}, {}}}, ", member.bit_offset, member.field.bit_width.unwrap_or(0))
        };
        let fields = String::from_iter(members.iter().map(describe));
        let _ = writeln!(self.source, "static const struct field fields_{number}[] = {{{fields}{{0}}}};");

        let kind = if record.union { "UNION" } else { "STRUCT" };
        let mut details = format!(".kind = {kind}, .count = {}, .fields = fields_{number}", members.len());
        let entry = scope.structs.get(name);
        let is_size_field = |member: &Member<'_>| match entry.and_then(|entry| entry.size_field.as_ref()) {
            Some(field) => member.name == field.get_ref(),
            None => member.bit_offset == 0 && naming::sounds_like_own_size(member.name),
        };
        if let Some(position) = members.iter().position(is_size_field) {
            let _ = write!(details, ", .size_field = &fields_{number}[{position}]");
        }
        if let Some(version) = entry.and_then(|entry| entry.version.as_ref())
            && let Some(position) = members.iter().position(|member| member.name == version.field.get_ref())
            && let Some(layout) = record.layout
            && let Some(rows) = scope.versions(version.value.get_ref(), layout.on(Target::Linux).size)
        {
            let _ = write!(
                details,
                ", .version_field = &fields_{number}[{position}], .versions = (const struct version[]){{{rows}{{0}}}}"
            );
        }
        details
    }
}
