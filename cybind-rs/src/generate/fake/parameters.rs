//! What a fake does with the memory behind each parameter. It mirrors `struct parameter` of `fake.h`.

use super::types::Scope;
use crate::model::{Function, Parameter, Primitive, Target, Type, naming};
use crate::spec::{self, Capacity, FunctionEntry, Role};

/// The elements of a `void *`.
static BYTE: Type = Type::Primitive(Primitive::UChar);
static SIZE: Type = Type::Primitive(Primitive::Size);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    None,
    Unknown,
    ReadsString,
    Reads,
    Updates,
    Writes,
    Lends,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    One,
    Full,
    Text,
    Counted,
}

/// One argument of a symbol. Other parameters are named as the header names them.
pub struct Argument<'a> {
    pub name: String,
    pub ty: &'a Type,
    pub memory: Memory<'a>,
}

#[derive(Default)]
pub struct Memory<'a> {
    pub access: Access,
    pub shape: Shape,
    pub target: Option<&'a Type>,
    pub room: Option<Capacity>,
    pub room_function: Option<&'a str>,
    pub count: Option<&'a str>,
    /// Whether the library fails if the array is too short.
    pub needs_room: bool,
    /// The parameter that says how many bytes there are.
    pub limit: Option<String>,
    /// The value after the last element of a list.
    pub filler: Option<&'a Capacity>,
    /// The fields of a struct that point to an array and count it.
    pub array_fields: Option<[&'a str; 2]>,
}

/// What scripts and the log call a parameter.
pub fn name_of(position: usize, param: &Parameter) -> String {
    if param.name.is_empty() { format!("arg{}", position + 1) } else { param.name.clone() }
}

pub fn arguments<'a>(
    scope: &Scope<'a>,
    name: &str,
    function: &'a Function,
    entry: &FunctionEntry<'a>,
) -> Vec<Argument<'a>> {
    let params = &function.signature.params;
    let role =
        |param: &Parameter| scope.spec.fake.role(name, &param.name).or_else(|| Some(entry.role(param)?.1));
    let argument = |(position, param): (usize, &'a Parameter)| Argument {
        name: name_of(position, param),
        ty: &param.ty,
        memory: role(param)
            .map_or_else(|| Some(guess(scope, name, param)), |role| by_role(scope, param, role))
            .unwrap_or_default(),
    };
    let mut arguments = Vec::from_iter(params.iter().enumerate().map(argument));

    // A role also speaks for the parameters that it names.
    let is_pointer =
        |name: &&str| params.iter().any(|it| it.name == *name && scope.index.pointee(&it.ty).is_some());
    for memory in arguments.iter_mut().map(|argument| &mut argument.memory) {
        memory.count = memory.count.filter(is_pointer);
    }
    let counts = Vec::from_iter(arguments.iter().filter_map(|argument| argument.memory.count));
    for argument in &mut arguments {
        if counts.contains(&argument.name.as_str()) {
            argument.memory = Memory::of(Access::Writes, Shape::One, scope.index.pointee(argument.ty));
        }
        let is_limit =
            |param: &&Parameter| matches!(role(param), Some(Role::SizeOf(of)) if *of == argument.name);
        argument.memory.limit = params.iter().find(is_limit).map(|param| param.name.clone());
    }
    for added in &function.added_sizes {
        let Some(pointer) = params.get(added.parameter) else { continue };
        let name = format!("sizeof_{}", pointer.name);
        for argument in arguments.iter_mut().filter(|argument| argument.name == pointer.name) {
            argument.memory.limit = Some(name.clone());
        }
        let size = Argument { name, ty: &SIZE, memory: Memory::default() };
        arguments.insert(added.position.min(arguments.len()), size);
    }
    arguments
}

impl<'a> Memory<'a> {
    fn of(access: Access, shape: Shape, target: Option<&'a Type>) -> Self {
        Self { access, shape, target, ..Self::default() }
    }
}

/// The type of the elements behind a pointer. `None` if they have no size.
fn element<'a>(scope: &Scope<'a>, pointer: &'a Type) -> Option<&'a Type> {
    let to = scope.index.pointee(pointer)?;
    match scope.index.resolve(to) {
        Type::Void => Some(&BYTE),
        _ => scope.index.layout(to, Target::Linux).filter(|layout| layout.size > 0).map(|_| to),
    }
}

/// `None` if the fake has nothing to do with the parameter's memory.
fn by_role<'a>(scope: &Scope<'a>, param: &'a Parameter, role: &'a Role) -> Option<Memory<'a>> {
    let target = element(scope, &param.ty)?;
    let of = |access: Access, shape: Shape| Memory::of(access, shape, Some(target));
    let named = |name: &String| Capacity::Named(name.clone());
    Some(match role {
        Role::Data { access, length, written, .. } => {
            let is_bytes = length.is_some() && scope.index.layout(target, Target::Linux)?.size == 1;
            let access = match access {
                spec::Access::In => Access::Reads,
                // A caller's buffer of bytes is there to be filled.
                spec::Access::InOut if !is_bytes => Access::Updates,
                _ => Access::Writes,
            };
            let shape = match (length, written) {
                (None, _) => Shape::One,
                (_, None) => Shape::Full,
                _ => Shape::Counted,
            };
            Memory { room: length.clone(), count: written.as_deref(), ..of(access, shape) }
        }
        Role::String { .. } => Memory::of(Access::ReadsString, Shape::One, None),
        Role::Strings { count } => Memory { room: Some(named(count)), ..of(Access::Reads, Shape::Full) },
        Role::StringBuffer { size_param, capacity } => Memory {
            room: Some(size_param.as_ref().map_or_else(|| capacity.clone(), named)),
            count: size_param.as_deref(),
            needs_room: true,
            ..of(Access::Writes, Shape::Text)
        },
        Role::StringPointer => of(Access::Writes, Shape::One),
        Role::Fetch { count, .. } | Role::FetchUpTo { count } => Memory {
            room: Some(named(count)),
            count: Some(count),
            needs_room: matches!(role, Role::Fetch { .. }),
            ..of(Access::Writes, Shape::Counted)
        },
        Role::FetchInStruct { array, count, .. } => {
            Memory { array_fields: Some([array, count]), needs_room: true, ..of(Access::Updates, Shape::One) }
        }
        Role::Sized { text, function, size_param } => Memory {
            room: size_param.as_ref().map(named),
            room_function: Some(function),
            ..of(Access::Writes, if *text { Shape::Text } else { Shape::Full })
        },
        Role::List { capacity, end } => {
            Memory { room: Some(capacity.clone()), filler: Some(end), ..of(Access::Writes, Shape::Full) }
        }
        Role::Copy { count } => Memory {
            count: Some(count),
            ..Memory::of(Access::Lends, Shape::Counted, Some(element(scope, target)?))
        },
        Role::Null | Role::Scalar | Role::Retained | Role::Raw => left_alone(scope, param)?,
        Role::Device | Role::Fixed(_) | Role::SizeOf(_) => return None,
    })
}

/// A script may still write to memory that is not `const`.
fn left_alone<'a>(scope: &Scope<'a>, param: &'a Parameter) -> Option<Memory<'a>> {
    let Type::Pointer { to, constant: false } = scope.index.resolve(&param.ty) else { return None };
    let shape = match scope.index.resolve(to) {
        Type::Void => Shape::Full,
        Type::Primitive(Primitive::Char) => Shape::Text,
        _ => Shape::One,
    };
    Some(Memory::of(Access::Unknown, shape, Some(element(scope, &param.ty)?)))
}

/// A pointer has no role in a new project, or where the wrapper is handwritten. Its type then decides.
fn guess<'a>(scope: &Scope<'a>, function: &str, param: &'a Parameter) -> Memory<'a> {
    const RELEASING: [&str; 5] = ["close", "delete", "destroy", "free", "release"];
    let Type::Pointer { to, constant } = scope.index.resolve(&param.ty) else { return Memory::default() };
    let is_typedef_of_handle = matches!(param.ty, Type::Named(_)) && scope.is_handle(&param.ty);
    let Some(target) = element(scope, &param.ty).filter(|_| !is_typedef_of_handle) else {
        return Memory::default();
    };
    let leads_to_record =
        |ty: &Type| scope.index.pointee(ty).is_some_and(|to| scope.index.record(to).is_some());
    let is_created = (scope.is_handle(to) && matches!(**to, Type::Named(_)) || leads_to_record(to))
        && !naming::words(function).iter().any(|word| RELEASING.contains(&word.as_str()));
    let access = if *constant { Access::Reads } else { Access::Updates };
    match param.declared_len.and_then(|len| u32::try_from(len).ok()) {
        Some(len) => {
            Memory { room: Some(Capacity::Number(len)), ..Memory::of(access, Shape::Full, Some(target)) }
        }
        None if scope.index.record(to).is_some() => Memory::of(access, Shape::One, Some(target)),
        None if *constant
            && scope.index.primitive(to) == Some(Primitive::Char)
            && reads_string(&param.name) =>
        {
            Memory::of(Access::ReadsString, Shape::One, None)
        }
        None if is_created && !constant => Memory::of(Access::Writes, Shape::One, Some(target)),
        None => left_alone(scope, param).unwrap_or_default(),
    }
}

/// A `const char *` may also be bytes with no final zero, which the log must not read as a string.
fn reads_string(param: &str) -> bool {
    const TEXTS: [&str; 7] = ["name", "filename", "path", "mode", "format", "url", "version"];
    naming::words(param).last().is_some_and(|word| TEXTS.contains(&word.as_str()))
}
