//! One function of the bindings, and the declarations of it that a library may have been built from.

use std::rc::Rc;

use super::enums::Enums;
use super::memos::{Memos, StructEntries};
use super::plain::Plain;
use super::plan::{Count, Fill, Integer};
use super::versions::{self, Version};
use crate::compat::layout::Mix;
use crate::model::{Function, Index, Item, Kind, Member, Primitive, Target, Type};
use crate::spec::{Capacity, Failure, LibrarySpec, Role, StructSpec};

/// What every decision about one library needs.
pub(super) struct Context<'a> {
    pub spec: &'a LibrarySpec,
    /// What messages put before a release's number.
    pub product: &'a str,
    pub versions: &'a [Version<'a>],
    /// The positions of the versions that the table must answer for.
    pub wanted: Vec<usize>,
    /// The position of the version whose API the portable module has.
    pub base: Option<usize>,
    pub enums: &'a Enums<'a>,
    pub memos: Memos<'a>,
}

/// A function in one version's headers.
#[derive(Clone, Copy)]
pub(super) struct Prototype<'a> {
    /// The version's position.
    pub version: usize,
    pub index: &'a Index<'a>,
    pub function: &'a Function,
}

#[derive(Clone, Copy)]
pub(super) struct Call<'c, 'a> {
    pub context: &'c Context<'a>,
    /// The documented name.
    pub name: &'a str,
    pub ours: Prototype<'a>,
    /// The loaded library was built from one of these.
    pub theirs: &'c [Prototype<'a>],
    /// The declarations of the same symbol in every known version.
    pub known: &'c [Prototype<'a>],
    pub target: Target,
    /// Whether the caller is the portable module, whose opaque structs are larger than ours.
    pub is_portable_only: bool,
}

/// Why an adapter cannot be made. It becomes the message of a refused call.
pub(super) type Refusal = String;

impl<'a> Context<'a> {
    pub fn mix(&self, ours: usize, theirs: usize, target: Target) -> Rc<Mix<'a>> {
        let new = || {
            Rc::new(Mix::new(self.spec, self.versions[ours].index(), self.versions[theirs].index(), target))
        };
        self.memos.mixes.get((ours, theirs, target), new)
    }

    /// The comparisons of two versions on each of the library's platforms.
    pub fn all_mixes(&self, ours: usize, theirs: usize) -> Vec<Rc<Mix<'a>>> {
        self.spec.about.platforms.iter().map(|target| self.mix(ours, theirs, *target)).collect()
    }

    /// Whether our type `ty` holds, or leads to, an enum that the library numbers differently.
    pub fn is_renumbered(&self, ty: &Type, ours: usize, theirs: usize) -> bool {
        let renumbered = self.enums.between(ours, theirs);
        let is_one_of_them = |item: &&Item| renumbered.iter().any(|(name, ..)| item.name == *name);
        !renumbered.is_empty() && self.versions[ours].index().reached_from([ty]).iter().any(is_one_of_them)
    }

    /// The releases around the one at `own` for which `holds` is true: "CUDA 12.2 or later".
    pub fn needed(&self, own: usize, holds: impl Fn(usize) -> bool) -> String {
        format!("{} {}", self.product, versions::run_around(self.versions, own, holds))
    }
}

impl<'a> Prototype<'a> {
    pub fn param(self, position: usize) -> &'a Type {
        &self.function.signature.params[position].ty
    }

    /// The type that the parameter at `position` points to.
    pub fn pointee(self, position: usize) -> Option<&'a Type> {
        self.index.pointee(&self.function.signature.params.get(position)?.ty)
    }
}

impl<'a> Call<'_, 'a> {
    pub fn mix(&self, theirs: Prototype) -> Rc<Mix<'a>> {
        self.context.mix(self.ours.version, theirs.version, self.target)
    }

    /// What the spec says of the structs of our version.
    pub fn structs(&self) -> Rc<StructEntries<'a>> {
        let Context { spec, memos, .. } = self.context;
        memos.structs.get(self.ours.version, || Rc::new(spec.structs_in(self.ours.index)))
    }

    /// The spec's entry for the struct that our parameter at `position` points to.
    pub fn struct_entry(&self, position: usize) -> Option<&'a StructSpec> {
        self.context.versions[self.ours.version].entry_behind(self.ours.param(position))
    }

    pub fn role(&self, position: usize) -> Option<&'a Role> {
        let (spec, param) = (self.context.spec, &self.ours.function.signature.params[position]);
        let in_own_release =
            spec.function(self.name, self.context.versions[self.ours.version].release).role(param);
        in_own_release.map(|(_, role)| role).or_else(|| spec.role_in_all_releases(self.name, param))
    }

    /// How many values the parameter at `position` points to. `None` if its role does not say.
    pub fn count(&self, position: usize) -> Option<Count> {
        let name = match self.role(position)? {
            Role::Data { length: None, .. } => return Some(Count::Fixed(1)),
            Role::Data { length: Some(Capacity::Number(count)), .. } => {
                return Some(Count::Fixed((*count).into()));
            }
            Role::Data { length: Some(Capacity::Named(name)), .. }
            | Role::Fetch { count: name, .. }
            | Role::FetchUpTo { count: name } => name,
            _ => return None,
        };
        let Prototype { index, function, .. } = self.ours;
        let Some(counter) = function.signature.params.iter().position(|param| param.name == *name) else {
            return index.integer(name, self.target)?.try_into().ok().map(Count::Fixed);
        };
        match self.ours.pointee(counter) {
            Some(pointee) => Some(Count::Behind(counter, self.integer(pointee)?)),
            None => Some(Count::Passed(counter, self.integer(self.ours.param(counter))?)),
        }
    }

    /// `None` if our type `ty` is no integer of up to 64 bits.
    pub fn integer(&self, ty: &Type) -> Option<Integer> {
        let primitive = self.ours.index.primitive(ty).filter(|primitive| primitive.is_integer())?;
        let size = primitive.layout(self.target).size;
        (size <= 8).then_some(Integer { size, is_signed: !primitive.is_unsigned() })
    }

    /// The value of a constant, as an adapter returns or stores it.
    pub fn code(&self, name: &str) -> Result<i32, Refusal> {
        let value = self.ours.index.integer(name, self.target);
        value.map(|value| value as i32).ok_or_else(|| format!("the bindings' release has no `{name}`"))
    }

    /// The code for success, if the function returns the library's status as an enum or an `int`.
    pub fn success(&self) -> Result<i32, Refusal> {
        let is_plain = is_word(self.ours.index, &self.ours.function.signature.returns);
        let status = self.context.spec.status.as_ref().filter(|_| self.returns_status() && is_plain);
        self.code(status.ok_or("it returns no plain status, which its adapter needs")?.success.get_ref())
    }

    fn returns_status(&self) -> bool {
        let Prototype { index, function, .. } = self.ours;
        self.context.spec.status.as_ref().is_some_and(|status| {
            index.resolve(&Type::Named(status.ty.get_ref().clone()))
                == index.resolve(&function.signature.returns)
        })
    }

    /// What the function returns when an adapter refuses an argument: the same as when its symbol is refused.
    pub fn failure(&self) -> Fill {
        let (spec, index, returns) =
            (self.context.spec, self.ours.index, &self.ours.function.signature.returns);
        let length = index.layout(returns, self.target).map_or(0, |layout| layout.size);
        if let Some(status) = spec.status.as_ref().filter(|_| self.returns_status()) {
            let value =
                self.code(status.missing.as_ref().unwrap_or(&status.failure).get_ref()).unwrap_or(-1).into();
            let offset = status
                .field
                .as_ref()
                .and_then(|code| word_offset(index, returns, code.get_ref(), self.target).ok());
            return Fill { offset: offset.unwrap_or(0), length: offset.map_or(length, |_| 4), value };
        }
        let stated = spec.function_in_any_release(self.name).find_map(|(_, entry)| entry.failure.as_ref());
        let value = match stated.map(|failure| failure.get_ref()) {
            Some(Failure::Number(number)) => Some(*number),
            Some(Failure::Text(text)) => match text.strip_prefix('-') {
                Some(name) => index.integer(name, self.target).map(i64::wrapping_neg),
                None => index.integer(text, self.target),
            },
            None => None,
        };
        // All ones is -1 as an integer, and NaN as a float. Anything else stays zero.
        let is_number = index.primitive(returns).is_some_and(|primitive| primitive != Primitive::Bool)
            || index.definition(returns).is_some_and(|item| matches!(item.kind, Kind::Enum(_)));
        if is_number { Fill { offset: 0, length, value: value.unwrap_or(-1) } } else { Fill::default() }
    }
}

pub(super) fn member<'a>(index: &Index<'a>, record: &Type, name: &str, target: Target) -> Option<Member<'a>> {
    index.members(index.record(record)?, target).into_iter().find(|member| member.name == name)
}

/// The offset of a field that an adapter reads or writes as a 32-bit integer.
pub(super) fn word_offset(index: &Index, record: &Type, name: &str, target: Target) -> Result<u64, Refusal> {
    member(index, record, name, target)
        .filter(|member| member.field.bit_width.is_none() && is_word(index, &member.field.ty))
        .map(|member| member.bit_offset / 8)
        .ok_or_else(|| format!("`{record}` has no 32-bit integer `{name}`"))
}

pub(super) fn is_word(index: &Index, ty: &Type) -> bool {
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
