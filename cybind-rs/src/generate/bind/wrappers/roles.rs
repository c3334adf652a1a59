//! Turns the roles of a function's parameters into arguments.

use std::collections::BTreeMap;

use toml::Spanned;

use super::{Argument, Length, Pass};
use crate::base::error::Result;
use crate::generate::bind::accessors::is_byte;
use crate::generate::bind::hazards::Hazard;
use crate::generate::bind::{Binder, Status};
use crate::model::{Item, Parameter, Signature, Target, Type};
use crate::spec::{Access, Capacity, Role};

/// A role, with the key that gives it.
pub type KeyedRole<'a> = (&'a Spanned<String>, &'a Role);

/// Buffers of a fixed size live on the stack or are allocated on each call.
const MOST_ELEMENTS: i64 = 1 << 24;

impl<'a> Binder<'a> {
    /// Plans one argument for each parameter, from its role in `roles`. The inner error names a parameter that has
    /// no role yet, which is no fault of the spec.
    pub(super) fn arguments(
        &mut self,
        item: &Item,
        signature: &'a Signature,
        roles: &[Option<KeyedRole<'a>>],
        status: Option<&Status<'a>>,
    ) -> Result<Result<Vec<Argument<'a>>, String>> {
        let by_value = |param: &'a Parameter| Argument {
            param,
            pass: Pass::Value,
            element: &param.ty,
            hazard: self.hazards.of(&param.ty),
        };
        let mut arguments = Vec::from_iter(signature.params.iter().map(by_value));
        let misfit = |binder: &Self, position: usize, key: &Spanned<String>, problem: String| {
            let param = &signature.params[position];
            let message = format!("`{}` of `{}` {problem}", param.ty.declare(&param.name), item.name);
            binder
                .error(key.span(), message)
                .help("give it another role, or split the entry with `since` and `until`")
        };
        let with_roles =
            || roles.iter().enumerate().filter_map(|(position, role)| Some((position, (*role)?)));
        let mut companions: BTreeMap<usize, Pass<'a>> = BTreeMap::new();
        for (position, (key, role)) in with_roles() {
            let (argument, companion) = self
                .argument(signature, position, role, status)
                .map_err(|problem| misfit(self, position, key, problem))?;
            arguments[position] = argument;
            companions.extend(companion);
        }
        let mut lacking = signature.params.iter().enumerate().filter(|(position, param)| {
            roles[*position].is_none() && !companions.contains_key(position) && self.needs_role(&param.ty)
        });
        if let Some((_, param)) = lacking.next() {
            return Ok(Err(format!("`{}` has no role yet.", param.ty.declare(&param.name))));
        }
        for (position, pass) in companions {
            let param = &signature.params[position];
            arguments[position] = Argument { param, pass, element: self.pointee(&param.ty), hazard: None };
        }
        for (position, (key, role)) in with_roles() {
            self.relate_to_others(&mut arguments, position, role)
                .map_err(|problem| misfit(self, position, key, problem))?;
        }
        Ok(Ok(arguments))
    }

    fn needs_role(&self, ty: &Type) -> bool {
        matches!(ty, Type::Pointer { to, .. } if !matches!(self.index.resolve(to), Type::Function(_)))
    }

    /// `ty` itself if it is no pointer.
    pub(super) fn pointee(&self, ty: &'a Type) -> &'a Type {
        self.index.pointee(ty).unwrap_or(ty)
    }

    pub(in crate::generate::bind) fn is_c_string(&self, ty: &Type) -> bool {
        matches!(self.index.resolve(ty), Type::Pointer { to, .. } if self.index.primitive(to).is_some_and(is_byte))
    }

    /// The argument for the parameter at `position`, and how its role passes the length or count that it names.
    fn argument(
        &mut self,
        signature: &'a Signature,
        position: usize,
        role: &'a Role,
        status: Option<&Status<'a>>,
    ) -> Result<(Argument<'a>, Option<(usize, Pass<'a>)>), String> {
        let param = &signature.params[position];
        let Type::Pointer { to, constant } = self.index.resolve(&param.ty) else {
            return Ok((self.fixed_argument(param, role)?, None));
        };
        let mut element: &'a Type = to;
        let mut companion = None;
        // A length that names a parameter is that parameter. Any other length is a constant.
        let length_param = |length: &Capacity| match length {
            Capacity::Named(name) if signature.params.iter().any(|param| param.name == *name) => {
                self.integer_param(signature, name, Some(false)).map(Some)
            }
            _ => Ok(None),
        };
        // Finds the parameter `name`, to which the wrapper gives a value of its own.
        let mut supply = |name: &str, behind_pointer: bool, pass: Pass<'a>| {
            let position = self.integer_param(signature, name, Some(behind_pointer))?;
            companion = Some((position, pass));
            Ok::<usize, String>(position)
        };
        let pass = match role {
            Role::Fixed(_) | Role::SizeOf(_) => return Err("is not an integer".to_owned()),
            Role::Null => Pass::Null,
            Role::Device | Role::Scalar | Role::Retained | Role::Raw => Pass::Value,
            Role::Data { access, optional, length, written } => {
                let (mutable, optional) = (*access == Access::InOut, *optional);
                let written = written.as_ref().map(|name| self.integer_param(signature, name, Some(true)));
                let array = || length.as_ref().map(|length| self.capacity(length)).transpose();
                match (access, length.as_ref().map_or(Ok(None), length_param)?, written.transpose()?) {
                    (Access::Out, Some(length), written) => Pass::OutVec { length, written },
                    (_, _, Some(_)) => return Err("needs a parameter for its length".to_owned()),
                    (Access::Out, None, _) => Pass::Out { array: array()? },
                    (_, None, _) => Pass::Reference { mutable, optional, array: array()? },
                    (_, Some(length), _) => {
                        companion = Some((length, Pass::SliceLength));
                        Pass::Slice { mutable, optional, length }
                    }
                }
            }
            Role::String { optional } => Pass::String { optional: *optional },
            Role::Strings { count } => Pass::Strings { length: supply(count, false, Pass::SliceLength)? },
            Role::StringBuffer { size_param, capacity } => {
                let capacity = self.capacity(capacity)?;
                if let Some(name) = size_param {
                    let size = self.integer_param(signature, name, None)?;
                    let by_pointer = matches!(signature.params[size].ty, Type::Pointer { .. });
                    companion = Some((size, Pass::BufferSize { capacity, by_pointer }));
                }
                Pass::StringBuffer { capacity }
            }
            Role::StringPointer => Pass::StringPointer,
            Role::Fetch { count, first_capacity } => {
                let first_capacity = first_capacity.as_ref().map_or(Ok(0), |first| self.capacity(first))?;
                let pass = Pass::FetchCount { first_capacity, is_limited: false };
                Pass::Fetch { count: supply(count, true, pass)? }
            }
            Role::FetchUpTo { count } => {
                let pass = Pass::FetchCount { first_capacity: 0, is_limited: true };
                Pass::Fetch { count: supply(count, true, pass)? }
            }
            Role::FetchInStruct { array, count, fields } => {
                Pass::StructFetch(self.struct_fetch(element, array, count, fields)?)
            }
            Role::Sized { text, function, size_param } => {
                let size = size_param.as_ref().map(|name| supply(name, false, Pass::SizeOfSized(position)));
                let sizer = self.sizer(signature, function, [Some(position), size.transpose()?], status)?;
                Pass::Sized { text: *text, sizer }
            }
            Role::List { capacity, end } => {
                let length = match length_param(capacity)? {
                    Some(length) => Length::Param(length),
                    None => Length::Fixed(self.capacity(capacity)?),
                };
                Pass::List { length, end: self.number(end)? }
            }
            Role::Copy { count } => {
                element = self.index.pointee(element).ok_or("does not point to a pointer")?;
                Pass::Copy { count: supply(count, true, Pass::CopyCount)? }
            }
        };
        let hazard = match (role, &pass) {
            (Role::Device, _) => Some(Hazard::DevicePointer),
            (Role::Scalar, _) => Some(Hazard::HostOrDevice),
            (Role::Retained, _) => Some(Hazard::Retained),
            (Role::Raw, _) => Some(Hazard::Raw),
            (_, Pass::Reference { .. } | Pass::Slice { .. }) => self.hazards.of(element),
            (_, Pass::StructFetch(fetch)) => {
                let mut inputs = fetch.fields.iter().filter(|(access, ..)| *access != Access::Out);
                inputs.find_map(|(_, _, ty)| self.hazards.of(ty)).map(|_| Hazard::HoldsPointers)
            }
            _ => None,
        };
        self.check_fit(&pass, element, *constant)?;
        Ok((Argument { param, pass, element, hazard }, companion))
    }

    fn fixed_argument(&self, param: &'a Parameter, role: &Role) -> Result<Argument<'a>, String> {
        let value = match role {
            Role::Fixed(value) if self.is_integer_or_enum(&param.ty) => self.number(value)?,
            // `relate_to_others` puts in the size, once the output that it measures is known.
            Role::SizeOf(_) if self.is_integer_or_enum(&param.ty) => 0,
            Role::Fixed(_) | Role::SizeOf(_) => return Err("is not an integer".to_owned()),
            _ => return Err("is not a pointer, so it takes no role".to_owned()),
        };
        Ok(Argument { param, pass: Pass::Fixed(value), element: &param.ty, hazard: None })
    }

    pub(super) fn is_integer_or_enum(&self, ty: &Type) -> bool {
        self.is_integer(ty) || self.index.definition(ty).is_some() && self.index.record(ty).is_none()
    }

    pub(super) fn is_data_pointer(&self, ty: &Type) -> bool {
        self.needs_role(self.index.resolve(ty))
    }

    fn check_fit(&self, pass: &Pass<'_>, element: &Type, constant: bool) -> Result<(), String> {
        let is_void = *self.index.resolve(element) == Type::Void;
        let sized = self.index.layout(element, Target::Linux).is_some() && !element.is_va_list();
        let is_text = is_void || self.index.primitive(element).is_some_and(is_byte);
        let (fits, writes) = match *pass {
            Pass::Reference { mutable, array, .. } => (sized || is_void && array.is_some(), mutable),
            Pass::Out { array } => (sized || is_void && array.is_some(), true),
            Pass::Slice { mutable, .. } => (sized || is_void, mutable),
            Pass::OutVec { .. } | Pass::Fetch { .. } | Pass::Copy { .. } => (sized || is_void, true),
            Pass::Sized { text, .. } => (if text { is_text } else { sized || is_void }, true),
            Pass::List { end, .. } => {
                (self.is_integer_or_enum(element) || end == 0 && self.is_data_pointer(element), true)
            }
            Pass::StructFetch(_) => (true, true),
            Pass::Strings { .. } => (self.is_c_string(element), false),
            Pass::String { .. } => (is_text, false),
            Pass::StringBuffer { .. } => (is_text, true),
            Pass::StringPointer => (self.is_c_string(element), true),
            _ => (true, false),
        };
        match (fits, writes && constant) {
            (false, _) => Err(format!("points to `{element}`, which this role cannot pass")),
            (_, true) => Err("points to `const` data, so the function cannot write it".to_owned()),
            _ => Ok(()),
        }
    }

    /// The position of the integer parameter `name`, which must be, or not be, `behind_pointer`.
    fn integer_param(
        &self,
        signature: &'a Signature,
        name: &str,
        behind_pointer: Option<bool>,
    ) -> Result<usize, String> {
        let position = signature.params.iter().position(|param| param.name == name);
        let position =
            position.ok_or_else(|| format!("names the parameter `{name}`, which does not exist"))?;
        let ty = &signature.params[position].ty;
        let is_pointer = matches!(ty, Type::Pointer { .. });
        let is_integer = self.is_integer(self.pointee(ty));
        if is_integer && behind_pointer.is_none_or(|wanted| wanted == is_pointer) {
            return Ok(position);
        }
        let wanted = if behind_pointer == Some(true) { "a pointer to an integer" } else { "an integer" };
        Err(format!("names `{}`, which is not {wanted}", ty.declare(name)))
    }

    fn number(&self, number: &Capacity) -> Result<i64, String> {
        Ok(match number {
            Capacity::Number(number) => i64::from(*number),
            Capacity::Named(name) => self.index.integer(name, Target::Linux).ok_or_else(|| {
                format!("names `{name}`, which is neither a parameter nor an integer constant")
            })?,
        })
    }

    fn capacity(&self, capacity: &Capacity) -> Result<u32, String> {
        let number = self.number(capacity)?;
        match u32::try_from(number) {
            Ok(capacity) if (1..=MOST_ELEMENTS).contains(&number) => Ok(capacity),
            _ => Err(format!("has the size {number}, outside 1 to {MOST_ELEMENTS}")),
        }
    }
}
