//! One function of the bindings, and the declarations of it that a library may have been built from.

use super::Plain;
use crate::model::{Function, Index, Item, Kind, Member, PerTarget, Primitive, Target, Type};
use crate::spec::{Capacity, LibrarySpec, Role, StructSpec};

/// A function in one release's headers.
#[derive(Clone, Copy)]
pub(super) struct Prototype<'a> {
    pub index: &'a Index<'a>,
    pub function: &'a Function,
}

pub(super) struct Call<'a> {
    pub spec: &'a LibrarySpec,
    /// The documented name.
    pub name: &'a str,
    pub ours: Prototype<'a>,
    /// The loaded library was built from one of these.
    pub theirs: &'a [Prototype<'a>],
    /// Those of every known release.
    pub known: &'a [Prototype<'a>],
}

/// How many structs a parameter points to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Fixed(u64),
    /// As many as the parameter at this position says.
    Argument(usize),
    /// As many as the integer says that the parameter at this position points to.
    Behind(usize, Primitive),
}

/// Why an adapter cannot be made. It becomes the message of a refused call.
pub(super) type Refusal = String;

impl<'a> Prototype<'a> {
    pub fn of_symbol(index: &'a Index<'a>, symbol: &str) -> Option<Self> {
        index.library.items.iter().find_map(|item| match &item.kind {
            Kind::Function(function) if function.symbol == symbol => Some(Self { index, function }),
            _ => None,
        })
    }

    /// The type that the parameter at `position` points to.
    pub fn pointee(self, position: usize) -> Option<&'a Type> {
        self.index.pointee(&self.function.signature.params.get(position)?.ty)
    }

    /// The struct that the parameter at `position` points to.
    pub fn struct_at(self, position: usize) -> Option<&'a Item> {
        self.index.definition(self.pointee(position)?)
    }
}

impl<'a> Call<'a> {
    /// The spec's own entry, not a rule, for the struct that our parameter at `position` points to.
    pub fn struct_entry(&self, position: usize) -> Option<&'a StructSpec> {
        let (index, item) = (self.ours.index, self.ours.struct_at(position)?);
        let means_it = |name: &str| index.definition_named(name).is_some_and(|named| named.name == item.name);
        self.spec.structs.iter().find(|(name, _)| means_it(name.get_ref())).map(|(_, entry)| entry)
    }

    pub fn role(&self, position: usize) -> Option<&'a Role> {
        self.spec.role_in_all_releases(self.name, &self.ours.function.signature.params[position])
    }

    /// `None` if the parameter's role does not say.
    pub fn count(&self, position: usize) -> Option<Count> {
        let name = match self.role(position)? {
            Role::Data { length: None, .. } => return Some(Count::Fixed(1)),
            Role::Data { length: Some(Capacity::Number(count)), .. } => {
                return Some(Count::Fixed((*count).into()));
            }
            Role::Data { length: Some(Capacity::Named(name)), .. } | Role::Fetch { count: name, .. } => name,
            _ => return None,
        };
        let Prototype { index, function } = self.ours;
        let params = &function.signature.params;
        let Some(counter) = params.iter().position(|param| param.name == *name) else {
            return index.integer(name, Target::Linux)?.try_into().ok().map(Count::Fixed);
        };
        let integer = |ty: &Type| index.primitive(ty).filter(|primitive| primitive.is_integer());
        match index.pointee(&params[counter].ty) {
            Some(pointee) => Some(Count::Behind(counter, integer(pointee)?)),
            None => integer(&params[counter].ty).and(Some(Count::Argument(counter))),
        }
    }

    /// The first platform's answer stands in for a platform that the library lacks.
    pub fn per_target<T: PartialEq>(
        &self,
        answer: impl Fn(Target) -> Result<T, Refusal>,
    ) -> Result<PerTarget<T>, Refusal> {
        let platforms = &self.spec.about.platforms;
        let first = platforms.first().copied().unwrap_or(Target::Linux);
        let on = |target: Target| answer(if platforms.contains(&target) { target } else { first });
        Ok(PerTarget::new(on(Target::Linux)?, on(Target::Windows)?))
    }

    /// The value of a constant, as an adapter returns or stores it.
    pub fn code(&self, name: &str) -> Result<i32, Refusal> {
        let value = self.ours.index.integer(name, Target::Linux);
        value.map(|value| value as i32).ok_or_else(|| format!("the bindings' release has no `{name}`"))
    }

    /// The code for success, if the function returns the library's status as an enum or an `int`.
    pub fn success(&self) -> Result<i32, Refusal> {
        let Prototype { index, function } = self.ours;
        let returns = &function.signature.returns;
        let status = self.spec.status.as_ref().filter(|status| {
            index.resolve(&Type::Named(status.ty.get_ref().clone())) == index.resolve(returns)
                && matches!(
                    Plain::of(index, returns),
                    Some(Plain::Primitive(Primitive::I32 | Primitive::Int))
                )
        });
        self.code(status.ok_or("it returns no plain status, which its adapter needs")?.success.get_ref())
    }
}

fn member<'a>(index: &Index<'a>, record: &Type, name: &str, target: Target) -> Option<Member<'a>> {
    index.members(index.record(record)?, target).into_iter().find(|member| member.name == name)
}

/// The offset of a field that an adapter reads or writes as a 32-bit integer.
pub(super) fn word_offset(index: &Index, record: &Type, name: &str, target: Target) -> Result<u64, Refusal> {
    member(index, record, name, target)
        .filter(|member| member.field.bit_width.is_none() && is_word(index, &member.field.ty))
        .map(|member| member.bit_offset / 8)
        .ok_or_else(|| format!("`{record}` has no 32-bit integer `{name}`"))
}

fn is_word(index: &Index, ty: &Type) -> bool {
    matches!(Plain::of(index, ty), Some(Plain::Primitive(number))
        if number.is_integer() && number.layout(Target::Linux).size == 4)
}

/// The size and alignment of `ty`.
pub(super) fn layout(index: &Index, ty: &Type, target: Target) -> Result<(u64, u64), Refusal> {
    index
        .layout(ty, target)
        .map(|layout| (layout.size, layout.align))
        .ok_or_else(|| format!("`{ty}` has no size"))
}
