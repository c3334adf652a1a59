//! Plans a function's wrapper from the roles of its parameters.

use std::collections::BTreeMap;

use super::accessors::is_byte;
use super::hazards::Hazard;
use super::{Binder, Bound, Status, Wrapping, names};
use crate::error::Result;
use crate::model::{Item, Parameter, Primitive, Signature, Target, Type};
use crate::spec::{Access, Capacity, FunctionEntry, Returns, Role};

#[derive(Debug, Clone, PartialEq)]
pub struct Wrapper<'a> {
    pub name: String,
    /// One for each C parameter.
    pub arguments: Vec<Argument<'a>>,
    pub bounds: Vec<Bound>,
    pub return_kind: ReturnKind,
    /// Why it is safe, if it is.
    pub safe: Option<&'a str>,
    /// The spec's own condition for callers.
    pub safety: Option<&'a str>,
    /// A `support` module and its function.
    pub before: Option<(&'a str, &'a str)>,
}

#[derive(Debug, Clone)]
pub struct Argument<'a> {
    pub param: &'a Parameter,
    pub pass: Pass,
    /// What the parameter points to; for `Pass::Copy`, the elements of the library's array.
    pub element: &'a Type,
    pub hazard: Option<Hazard>,
}

/// Wrappers that are equal share a definition, and Rust sees no length of an array parameter.
impl PartialEq for Argument<'_> {
    fn eq(&self, other: &Self) -> bool {
        let same = |one: &Type, other: &Type| one.without_declared_lens() == other.without_declared_lens();
        (&self.param.name, self.pass, self.hazard) == (&other.param.name, other.pass, other.hazard)
            && same(&self.param.ty, &other.param.ty)
            && same(self.element, other.element)
    }
}

/// `length` and `count` are positions of parameters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pass {
    Value,
    Null,
    Reference {
        mutable: bool,
        optional: bool,
        array: Option<u32>,
    },
    Out {
        array: Option<u32>,
    },
    Slice {
        mutable: bool,
        optional: bool,
        length: usize,
    },
    OutVec {
        length: usize,
    },
    /// The length of the slices that name it.
    SliceLength,
    String {
        optional: bool,
    },
    StringBuffer {
        capacity: u32,
    },
    BufferSize {
        capacity: u32,
        by_pointer: bool,
    },
    StringPointer,
    Fetch {
        count: usize,
    },
    FetchCount {
        first_capacity: u32,
    },
    Copy {
        count: usize,
    },
    CopyCount,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ReturnKind {
    Nothing,
    Value,
    String,
    Status { also_ok: Vec<i64> },
}

/// Buffers of a fixed size live on the stack or are allocated on each call.
const MOST_ELEMENTS: i64 = 1 << 24;

impl<'a> Binder<'a> {
    pub(super) fn wrapper(
        &mut self,
        item: &'a Item,
        signature: &'a Signature,
        entry: &FunctionEntry<'a>,
        status: Option<&Status<'a>>,
    ) -> Result<Wrapping<'a>> {
        let mut arguments: Vec<Option<Argument<'a>>> = vec![None; signature.params.len()];
        let mut companions: BTreeMap<usize, Pass> = BTreeMap::new();
        for (position, param) in signature.params.iter().enumerate() {
            let Some((key, role)) = entry.role(param) else {
                continue;
            };
            let (argument, companion) = self.argument(signature, param, role).map_err(|problem| {
                self.error(
                    key.span(),
                    format!("`{}` of `{}` {problem}", param.ty.declare(&param.name), item.name),
                )
                .help("give it another role, or split the entry with `since` and `until`")
            })?;
            arguments[position] = Some(argument);
            companions.extend(companion);
        }
        if companions.values().filter(|pass| matches!(pass, Pass::FetchCount { .. })).count() > 1 {
            return Err(self.error(entry.span(), "all `fetch` arrays of a function must share one count"));
        }
        for (position, pass) in companions {
            let param = &signature.params[position];
            arguments[position] =
                Some(Argument { param, pass, element: self.pointee(&param.ty), hazard: None });
        }

        let mut complete = Vec::with_capacity(arguments.len());
        for (argument, param) in arguments.into_iter().zip(&signature.params) {
            complete.push(match argument {
                Some(argument) => argument,
                None if self.needs_role(&param.ty) => {
                    return Ok(Wrapping::SysOnly(format!(
                        "`{}` has no role yet.",
                        param.ty.declare(&param.name)
                    )));
                }
                None => Argument {
                    param,
                    pass: Pass::Value,
                    element: &param.ty,
                    hazard: self.hazards.of(&param.ty),
                },
            });
        }
        let wrapper = Wrapper {
            name: self.wrapper_name(item, entry)?,
            return_kind: self.return_kind(item, signature, &complete, entry, status)?,
            safe: self.safe(item, &complete, entry)?,
            safety: entry.get(|entry| entry.safety.as_deref()),
            before: self.before(entry)?,
            bounds: self.bounds(item, &complete, entry)?,
            arguments: complete,
        };
        Ok(Wrapping::Generated { defined_as: wrapper.name.clone(), wrapper, origin: self.origin() })
    }

    fn needs_role(&self, ty: &Type) -> bool {
        matches!(ty, Type::Pointer { to, .. } if !matches!(self.index.resolve(to), Type::Function(_)))
    }

    /// `ty` itself if it is no pointer.
    fn pointee(&self, ty: &'a Type) -> &'a Type {
        match self.index.resolve(ty) {
            Type::Pointer { to, .. } => to,
            _ => ty,
        }
    }

    pub(super) fn is_c_string(&self, ty: &Type) -> bool {
        matches!(self.index.resolve(ty), Type::Pointer { to, .. } if self.index.primitive(to).is_some_and(is_byte))
    }

    /// The argument for `param`, and how its role passes the length or count that it names.
    fn argument(
        &mut self,
        signature: &'a Signature,
        param: &'a Parameter,
        role: &Role,
    ) -> Result<(Argument<'a>, Option<(usize, Pass)>), String> {
        let Type::Pointer { to, constant } = self.index.resolve(&param.ty) else {
            return Err("is not a pointer, so it takes no role".to_owned());
        };
        let mut element: &'a Type = to;
        let mut hazard = None;
        let mut companion = None;
        let pass = match role {
            Role::Null => Pass::Null,
            Role::Device | Role::Scalar | Role::Retained | Role::Raw => {
                hazard = Some(match role {
                    Role::Device => Hazard::DevicePointer,
                    Role::Scalar => Hazard::HostOrDevice,
                    Role::Retained => Hazard::Retained,
                    _ => Hazard::Raw,
                });
                Pass::Value
            }
            Role::Data { access, optional, length } => {
                let (mutable, optional) = (*access == Access::InOut, *optional);
                if *access != Access::Out {
                    hazard = self.hazards.of(element);
                }
                let names_param = |name: &str| signature.params.iter().any(|param| param.name == name);
                match length {
                    Some(Capacity::Named(name)) if names_param(name) => {
                        let length = self.integer_param(signature, name, Some(false))?;
                        if *access == Access::Out {
                            Pass::OutVec { length }
                        } else {
                            companion = Some((length, Pass::SliceLength));
                            Pass::Slice { mutable, optional, length }
                        }
                    }
                    fixed => {
                        let array = fixed.as_ref().map(|capacity| self.capacity(capacity)).transpose()?;
                        match access {
                            Access::Out => Pass::Out { array },
                            _ => Pass::Reference { mutable, optional, array },
                        }
                    }
                }
            }
            Role::String { optional } => Pass::String { optional: *optional },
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
                let count = self.integer_param(signature, count, Some(true))?;
                let first_capacity =
                    first_capacity.as_ref().map_or(Ok(0), |capacity| self.capacity(capacity))?;
                companion = Some((count, Pass::FetchCount { first_capacity }));
                Pass::Fetch { count }
            }
            Role::Copy { count } => {
                let count = self.integer_param(signature, count, Some(true))?;
                let Type::Pointer { to, .. } = self.index.resolve(element) else {
                    return Err("does not point to a pointer".to_owned());
                };
                element = to;
                companion = Some((count, Pass::CopyCount));
                Pass::Copy { count }
            }
        };
        self.check_fit(pass, element, *constant)?;
        Ok((Argument { param, pass, element, hazard }, companion))
    }

    fn check_fit(&self, pass: Pass, element: &Type, constant: bool) -> Result<(), String> {
        let is_void = *self.index.resolve(element) == Type::Void;
        let sized = self.index.layout(element, Target::Linux).is_some() && !element.is_va_list();
        let is_text = is_void || self.index.primitive(element).is_some_and(is_byte);
        let (fits, writes) = match pass {
            Pass::Reference { mutable, array, .. } => (sized || is_void && array.is_some(), mutable),
            Pass::Out { array } => (sized || is_void && array.is_some(), true),
            Pass::Slice { mutable, .. } => (sized || is_void, mutable),
            Pass::OutVec { .. } | Pass::Fetch { .. } | Pass::Copy { .. } => (sized || is_void, true),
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
        let is_integer = self.index.primitive(self.pointee(ty)).is_some_and(Primitive::is_integer);
        if is_integer && behind_pointer.is_none_or(|wanted| wanted == is_pointer) {
            return Ok(position);
        }
        let wanted = if behind_pointer == Some(true) { "a pointer to an integer" } else { "an integer" };
        Err(format!("names `{}`, which is not {wanted}", ty.declare(name)))
    }

    fn capacity(&self, capacity: &Capacity) -> Result<u32, String> {
        let number = match capacity {
            Capacity::Number(number) => i64::from(*number),
            Capacity::Named(name) => self.index.integer(name, Target::Linux).ok_or_else(|| {
                format!("names `{name}`, which is neither a parameter nor an integer constant")
            })?,
        };
        match u32::try_from(number) {
            Ok(capacity) if (1..=MOST_ELEMENTS).contains(&number) => Ok(capacity),
            _ => Err(format!("has the size {number}, outside 1 to {MOST_ELEMENTS}")),
        }
    }

    fn return_kind(
        &self,
        item: &Item,
        signature: &Signature,
        arguments: &[Argument<'a>],
        entry: &FunctionEntry<'a>,
        status: Option<&Status<'a>>,
    ) -> Result<ReturnKind> {
        let returns = &signature.returns;
        let is_status = status.is_some_and(|status| status.is(self.index, returns));
        let also_ok =
            entry.get(|entry| Some(&entry.also_ok[..]).filter(|codes| !codes.is_empty())).unwrap_or_default();
        let has_outputs = arguments.iter().any(|argument| argument.pass.is_output());
        let refuse = |problem: &str| Err(self.error(entry.span(), format!("`{}` {problem}", item.name)));
        match entry.get(|entry| entry.returns) {
            _ if !also_ok.is_empty() && (has_outputs || !is_status) => {
                refuse("has `also_ok`, so it must return a status and have no outputs")
            }
            Some(Returns::String) if self.is_c_string(returns) => Ok(ReturnKind::String),
            Some(Returns::String) => refuse("does not return a C string"),
            _ if *self.index.resolve(returns) == Type::Void => Ok(ReturnKind::Nothing),
            None if is_status => Ok(ReturnKind::Status {
                also_ok: also_ok.iter().map(|name| self.integer(name)).collect::<Result<_>>()?,
            }),
            _ => Ok(ReturnKind::Value),
        }
    }

    fn safe(
        &self,
        item: &Item,
        arguments: &[Argument<'a>],
        entry: &FunctionEntry<'a>,
    ) -> Result<Option<&'a str>> {
        let Some(reason) = entry.get(|entry| entry.safe.as_ref()) else { return Ok(None) };
        match arguments.iter().find_map(|argument| Some((&argument.param.name, argument.hazard?))) {
            Some((param, hazard)) => Err(self
                .error(
                    reason.span(),
                    format!("`{}` cannot be safe: `{param}` {}", item.name, hazard.description()),
                )
                .help("replace `safe` by a `safety` text that tells callers what to see to")),
            None => Ok(Some(reason.get_ref())),
        }
    }

    fn before(&self, entry: &FunctionEntry<'a>) -> Result<Option<(&'a str, &'a str)>> {
        let Some(path) = entry.get(|entry| entry.before.as_ref()) else { return Ok(None) };
        let is_support = |module: &str| {
            self.spec.about.support.iter().any(|name| names::template_module(name.get_ref()) == module)
        };
        match path.get_ref().split_once("::") {
            Some((module, function)) if is_support(module) && names::is_identifier(function) => {
                Ok(Some((module, function)))
            }
            _ => Err(self
                .spec
                .source
                .error(path.span(), format!("`{path}` names no function of a `support` template"))
                .help("write it as \"module::function\"")),
        }
    }
}

impl Pass {
    pub fn is_output(self) -> bool {
        use Pass::*;
        matches!(
            self,
            Out { .. } | OutVec { .. } | StringBuffer { .. } | StringPointer | Fetch { .. } | Copy { .. }
        )
    }
}
