//! Tells whether a pointer leads to the host's memory or to a device's. A wrapper must not take the latter for a slice.

use super::function::{Class, Contents, Function, Param, Pointee, Verb};
use super::{guess, lengths};
use crate::model::naming;
use crate::spec::{Access, Role};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Host,
    /// With the evidence.
    Device(&'static str),
    /// There is a hint of a device's memory, which does not settle where this pointer leads.
    Doubtful,
    Unstated,
}

/// What the name and the note of `param` say.
pub fn of(param: &Param<'_>) -> Memory {
    let (Some(pointee), note) = (param.pointee(), &param.note) else { return Memory::Unstated };
    let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|prefix| param.name().starts_with(prefix));
    let is_named_so = has_prefix(&["d_", "dev_", "device_"])
        || is_plain_data(pointee) && param.has_word(&["d", "dev", "device"]) && param.words.len() > 1;
    let is_on_host = note.speaks_of_host || has_prefix(&["h_"]) || param.has_word(&["host", "cpu"]);
    let is_workspace = param.words.concat().ends_with("workspace");
    match pointee {
        Pointee::Char | Pointee::Text | Pointee::Opaque => Memory::Unstated,
        _ if is_named_so && note.is_in_device_memory => {
            Memory::Device("its name and its note put it in a device's memory")
        }
        // The size of some memory, or the place for its address, is on the host.
        _ if lengths::is_length(param) && !is_named_so => Memory::Unstated,
        Pointee::Handle if guess::stated_direction(param) == Some(Access::Out) && !note.is_array => {
            Memory::Unstated
        }
        _ if is_on_host && (is_named_so || note.speaks_of_device) => Memory::Doubtful,
        _ if is_on_host => Memory::Host,
        _ if is_plain_data(pointee) && note.is_address => {
            Memory::Device("its note speaks of a device's memory")
        }
        _ if is_plain_data(pointee) && is_named_so => Memory::Device("it is named as a device's memory"),
        Pointee::Void if is_workspace => Memory::Device("it is an untyped workspace"),
        // Complex numbers are structs. What a note says of a struct with pointers may be about those.
        Pointee::Integer | Pointee::Choice | Pointee::Struct(Contents { has_buffers: false, .. })
            if note.is_in_device_memory =>
        {
            Memory::Device("its note puts it in a device's memory")
        }
        _ if is_named_so || note.is_address && !matches!(pointee, Pointee::Struct(_)) => Memory::Doubtful,
        _ => Memory::Unstated,
    }
}

pub fn is_plain_data(pointee: Pointee) -> bool {
    matches!(pointee, Pointee::Void | Pointee::Byte | Pointee::Float)
}

/// Whether the library of these functions works on data in a device's memory.
pub fn is_used_by(functions: &[Function<'_>]) -> bool {
    let is_stream = |param: &Param<'_>| param.class == Class::Value && has_type_word(param, "stream");
    let mut params = functions.iter().flat_map(|function| &function.params);
    params.any(|it| it.role == Some(&Role::Device) || matches!(of(it), Memory::Device(_)) || is_stream(it))
}

/// Whether a library that works on a device may have `param` there, though it looks like data for `role`.
pub fn may_be_on_device(function: &Function<'_>, param: &Param<'_>, role: &str) -> bool {
    let is_array = role.contains('[') && !role.starts_with("string") || role == "raw";
    let is_result = role == "out" && function.verb == Verb::Unknown && !lengths::is_length(param);
    let is_data = match param.pointee() {
        Some(Pointee::Void | Pointee::Byte) => {
            role != "retained" && !function.stem.iter().any(|word| word == "attribute")
        }
        Some(Pointee::Float | Pointee::Integer) => is_array || is_result,
        Some(Pointee::Struct(_)) => is_array && has_type_word(param, "complex"),
        Some(Pointee::Handle) => is_array && param.declared.ty.to_string().matches('*').count() > 1,
        _ => false,
    };
    is_data && of(param) == Memory::Unstated
}

fn has_type_word(param: &Param<'_>, word: &str) -> bool {
    naming::words(&param.declared.ty.to_string()).iter().any(|it| it == word)
}
