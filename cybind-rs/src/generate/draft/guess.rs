//! The role that a parameter's declaration and note suggest, by the conventions of C.

use super::function::{Class, Contents, Function, Param, Pointee, Verb};
use super::lengths::{self, Extent};
use super::memory::{self, Memory};
use crate::model::{Index, Type};
use crate::spec::Access;

/// The first capacity of a `fetch` that may not ask with a null array. The wrapper retries with more.
const FIRST_CAPACITY: u32 = 64;

/// Names of untyped pointers whose bytes the call itself reads or writes.
const DATA: &[&str] = &["data", "buf", "buffer", "bytes", "value", "code"];

pub struct Guess {
    pub role: String,
    /// The evidence. It also names the convention, whose record in a library is looked up by it.
    pub reason: &'static str,
    /// Whether the convention is too weak to follow unless the library is seen to keep it.
    pub needs_precedent: bool,
}

/// The error says what is in doubt.
pub type Guessed = Result<Guess, &'static str>;

fn firm(role: impl Into<String>, reason: &'static str) -> Guessed {
    Ok(Guess { role: role.into(), reason, needs_precedent: false })
}

fn weak(role: impl Into<String>, reason: &'static str) -> Guessed {
    Ok(Guess { role: role.into(), reason, needs_precedent: true })
}

pub fn role(function: &Function<'_>, position: usize, index: &Index<'_>) -> Guessed {
    let param = &function.params[position];
    let Some(pointee) = param.pointee() else { return Err("it is no pointer") };
    if param.note.is_reserved {
        return firm("null", "its note allows only null");
    }
    let memory = memory::of(param);
    if let Memory::Device(evidence) = memory {
        return firm("device", evidence);
    }

    let extent = lengths::extent(function, position);
    let guess = match (pointee, extent) {
        (Pointee::Opaque, _) => firm("raw", "it points to a type without a size"),
        (Pointee::Void, Extent::One) if function.has_callback() && !param.constant => {
            firm("retained", "it is untyped, has no length, and comes with a callback")
        }
        (Pointee::Char, _) => text(function, param, extent, index),
        (_, Extent::Fixed(length)) => fixed_array(function, param, length),
        (_, Extent::Counted(length)) => array(function, param, &function.params[length]),
        _ if let Some(sizer) = sizer(function, param, index) => {
            firm(format!("sized[{sizer}]"), "another function, named after this one, tells its size")
        }
        (Pointee::Void, _) => untyped(function, param),
        (_, Extent::Uncounted)
            if param.note.is_array
                && param.note.capacity.is_none()
                && (pointee != Pointee::Handle || lengths::is_plural(param)) =>
        {
            firm("raw", "by its note it is an array, and no parameter counts its elements")
        }
        (_, Extent::Uncounted | Extent::Unclear) => Err("it may be an array, of a length that is not clear"),
        (Pointee::Struct(contents), _) => one_struct(function, param, contents),
        _ => one_value(function, param, pointee),
    }?;
    let may_be_used_later = function.is_asynchronous()
        && (memory::is_plain_data(pointee) || pointee == Pointee::Integer && !param.constant);
    let needs_precedent = guess.needs_precedent || may_be_used_later || memory == Memory::Doubtful;
    Ok(Guess { needs_precedent, ..guess })
}

/// Which way the data goes, by the best evidence that there is.
pub fn direction(function: &Function<'_>, param: &Param<'_>) -> Option<Access> {
    let by_verb = match function.verb {
        Verb::Gets => Some(Access::Out),
        Verb::Creates if param.pointee() == Some(Pointee::Handle) => Some(Access::Out),
        _ => None,
    };
    stated_direction(param).or(by_verb)
}

/// The same by the parameter alone.
pub fn stated_direction(param: &Param<'_>) -> Option<Access> {
    (param.constant.then_some(Access::In))
        .or(param.note.marked)
        .or(param.is_named_as_output.then_some(Access::Out))
        .or(param.note.described)
}

fn input(param: &Param<'_>, role: &str, reason: &'static str) -> Guessed {
    if param.note.may_be_null {
        firm(format!("optional {role}"), "it is an input, and its note allows null")
    } else {
        firm(role, reason)
    }
}

fn output(param: &Param<'_>) -> Guessed {
    match stated_direction(param) {
        None => firm("out", "it is one writable value, and the function's name promises a result"),
        Some(_) if param.is_named_as_output => firm("out", "it is one writable value, named as an output"),
        Some(_) => firm("out", "it is one writable value, and by its note an output"),
    }
}

fn one_value(function: &Function<'_>, param: &Param<'_>, pointee: Pointee) -> Guessed {
    let is_sole_pointer = function.params.iter().filter(|other| other.pointee().is_some()).count() == 1;
    match (direction(function, param), pointee) {
        (_, Pointee::Byte) if !param.note.exists => Err("it may be a buffer, of a length that is not clear"),
        (Some(Access::Out), Pointee::Text) if is_const_text(&param.declared.ty) => {
            firm("string_out", "it is an output that points to constant text")
        }
        (_, Pointee::Text) => Err("it is not clear who owns the text"),
        (Some(Access::Out), _)
            if lengths::is_plural(param) && !param.note.exists && !lengths::is_length(param) =>
        {
            weak("out", "it is writable, and nothing but its name suggests an array")
        }
        (Some(Access::Out), _)
            if param.note.is_one_for_each
                || (lengths::is_plural(param) || param.note.speaks_of_array)
                    && !lengths::is_length(param) =>
        {
            weak("out", "it is an output, though its name or its note suggests several values")
        }
        (Some(Access::Out), _) => output(param),
        (Some(Access::InOut), _) => weak("inout", "it is one value, and by its note is read and written"),
        (None | Some(Access::In), Pointee::Handle)
            if function.verb == Verb::Destroys && is_sole_pointer && !param.constant =>
        {
            weak("inout", "it points to the handle that is destroyed")
        }
        (None, _) => weak("out", "it is one writable value"),
        (Some(Access::In), _) => Err("it may be one input or an array of them"),
    }
}

fn is_const_text(ty: &Type) -> bool {
    matches!(ty, Type::Pointer { to, .. } if matches!(**to, Type::Pointer { constant: true, .. }))
}

fn one_struct(function: &Function<'_>, param: &Param<'_>, contents: Contents) -> Guessed {
    if lengths::is_plural(param) && !param.note.exists && function.verb != Verb::Gets {
        return Err("by its name it may be an array");
    }
    if param.constant {
        return input(param, "in", "it is one constant struct");
    }
    let Contents { notes, .. } = contents;
    let has_other_outputs =
        function.params.iter().filter(|it| it.pointee().is_some() && !it.constant).count() > 1;
    match direction(function, param) {
        _ if let Some(role) = &param.fetch_role
            && function.verb == Verb::Gets =>
        {
            firm(role, "it holds a buffer, and a count that is marked as going in and out")
        }
        Some(Access::In) if param.note.marked.is_some() && !notes.has_outputs && !contents.has_callbacks => {
            input(param, "in", "it is one struct, marked as an input")
        }
        _ if notes.has_inputs && notes.has_outputs && contents.has_buffers => {
            firm("inout", "it holds a buffer, and has inputs and outputs")
        }
        _ if notes.has_inputs && notes.has_outputs => {
            firm("inout", "its fields are marked as inputs and outputs")
        }
        Some(Access::Out | Access::InOut) if notes.has_inputs => {
            firm("inout", "it is written, and has fields that are marked as inputs")
        }
        Some(Access::Out) if contents.has_unset_version => {
            firm("inout", "it is written, and has a version or size that the caller sets")
        }
        Some(Access::Out) if contents.has_buffers => weak("out", "it is an output, though it holds pointers"),
        Some(Access::Out) if contents.has_preset_version && !notes.has_outputs => {
            weak("out", "it is an output whose `Default` has its version or size")
        }
        Some(Access::Out) if stated_direction(param).is_none() && has_other_outputs => {
            weak("out", "it is one of several writable parameters, and the function's name promises a result")
        }
        Some(Access::Out) => output(param),
        Some(Access::InOut) => firm("inout", "it is one struct, and by its note is read and written"),
        _ if contents.has_callbacks => Err("it holds a callback, and may be kept"),
        Some(Access::In) if !notes.has_outputs => weak("in", "it is one struct, and by its note an input"),
        None if function.verb == Verb::Sets && !notes.has_outputs => {
            weak("in", "it is the struct of a setter")
        }
        _ => Err("it is writable, and nothing says whether it is read, written or both"),
    }
}

fn fixed_array(function: &Function<'_>, param: &Param<'_>, length: u64) -> Guessed {
    match direction(function, param) {
        Some(Access::In) => input(param, &format!("in[{length}]"), "it is an input with a declared length"),
        Some(Access::Out) => firm(format!("out[{length}]"), "it is an output with a declared length"),
        Some(Access::InOut) => {
            firm(format!("inout[{length}]"), "it has a declared length, and goes both ways")
        }
        None => Err("it is writable, and nothing says whether it is read, written or both"),
    }
}

fn array(function: &Function<'_>, param: &Param<'_>, length: &Param<'_>) -> Guessed {
    let (count, pointee) = (length.name(), param.pointee());
    let is_bytes = matches!(pointee, Some(Pointee::Void | Pointee::Byte));
    if length.pointee().is_some() {
        let says_capacity = matches!(stated_direction(length), Some(Access::In | Access::InOut));
        let pointed_lengths =
            function.params.iter().filter(|it| it.pointee().is_some() && lengths::is_length(it));
        return match direction(function, param) {
            _ if pointed_lengths.count() > 1 => Err("it has several lengths behind pointers"),
            Some(Access::Out) if is_bytes || is_const_text(&param.declared.ty) => {
                Err("its length is behind a pointer, and may go either way")
            }
            Some(Access::Out) if param.note.may_be_null => firm(
                format!("fetch[{count}]"),
                "it is an output that may be null, with a count behind a pointer",
            ),
            Some(Access::Out) if says_capacity => firm(
                format!("fetch[{count}; {FIRST_CAPACITY}]"),
                "it is an output whose count goes in and out, and its note does not allow null",
            ),
            Some(Access::Out) => {
                weak(format!("fetch[{count}]"), "it is an output with a count behind a pointer")
            }
            _ => Err("its length is behind a pointer, and may go either way"),
        };
    }
    let has_this_length =
        |at: usize| function.position(count).map(Extent::Counted) == Some(lengths::extent(function, at));
    let counts_an_input =
        (0..function.params.len()).any(|at| function.params[at].constant && has_this_length(at));
    let guess = match (direction(function, param), pointee) {
        (Some(Access::In), Some(Pointee::Text)) => {
            firm(format!("strings[{count}]"), "it is counted input text")
        }
        (Some(Access::In), _) if param.note.may_be_null => {
            weak(format!("optional in[{count}]"), "it is a counted input, and its note allows null")
        }
        (Some(Access::In), _) => firm(format!("in[{count}]"), "it is an input, and that is its length"),
        (Some(Access::Out), _) if is_bytes => {
            firm(format!("inout[{count}]"), "it is a buffer to fill, and that is its size")
        }
        (Some(Access::Out), _) if param.note.may_be_null => {
            Err("it is an output of a given length that may be null")
        }
        (Some(Access::Out), _) if counts_an_input => {
            firm(format!("out[{count}]"), "it is an output as long as an input")
        }
        (Some(Access::Out), _) => weak(format!("out[{count}]"), "it is an output, and that is its length"),
        (Some(Access::InOut), _) => {
            firm(format!("inout[{count}]"), "it goes both ways, and that is its length")
        }
        (None, _)
            if is_bytes && function.verb == Verb::Unknown && lengths::follows(function, param, length) =>
        {
            firm(format!("inout[{count}]"), "it is a writable buffer, followed by its size")
        }
        (None, _) if is_bytes => Err("it is a writable buffer, and nothing says what becomes of it"),
        (None, _) => weak(format!("in[{count}]"), "nothing says that it is written, and that is its length"),
    }?;
    // Untyped data beside a number may as well be an address, or memory that is kept.
    let is_evident = match pointee {
        Some(Pointee::Void) => {
            lengths::is_named_after(length, param)
                || param.has_word(DATA) && lengths::follows(function, param, length)
        }
        Some(Pointee::Float) => param.note.exists,
        _ => true,
    };
    if lengths::is_disputed(function, param, length) {
        weak(guess.role, "that may be its length, or that of something else")
    } else if is_evident && !function.stem.iter().any(|word| word == "register") {
        Ok(guess)
    } else {
        weak(guess.role, "it may be data of that length")
    }
}

fn text(function: &Function<'_>, param: &Param<'_>, extent: Extent, index: &Index<'_>) -> Guessed {
    let is_named_as_text =
        param.note.is_text || param.has_word(&["name", "path", "filename", "str", "string", "log"]);
    let length = match extent {
        Extent::Counted(length) => Some(&function.params[length]),
        _ => None,
    };
    if param.constant {
        let is_followed_by_length = length.is_some_and(|length| {
            lengths::follows(function, param, length) || lengths::is_named_after(length, param)
        });
        let is_before_unnamed_number = function.params.windows(2).any(|pair| {
            std::ptr::eq(&pair[0], param) && pair[1].class == Class::Integer && pair[1].name().is_empty()
        });
        return match extent {
            _ if is_before_unnamed_number => Err("the number after it has no name, and may be its length"),
            Extent::One => input(param, "string", "it is constant text without a length"),
            _ if is_named_as_text && !is_followed_by_length => {
                input(param, "string", "it is constant, and named as text")
            }
            _ => Err("it may be a C string, or bytes with a length"),
        };
    }
    if direction(function, param) != Some(Access::Out) {
        return Err("it is writable text, and nothing says that it is an output");
    }
    let capacity = param.note.capacity.as_ref();
    match (length, capacity) {
        (Some(length), Some(capacity)) => firm(
            format!("string_out[{}; {capacity}]", length.name()),
            "it is a buffer for text with a size, and the note names one constant for that",
        ),
        (Some(_), None) => Err("it may be `string_out[SIZE; CAPACITY]`, but nothing gives the capacity"),
        _ if let Extent::Fixed(length) = extent
            && is_named_as_text =>
        {
            firm(format!("string_out[{length}]"), "it is a buffer for text with a declared length")
        }
        _ if let Some(sizer) = sizer(function, param, index)
            && is_named_as_text =>
        {
            firm(
                format!("string_sized[{sizer}]"),
                "it is text, and a function named after this one tells its size",
            )
        }
        _ => Err("it is a buffer for text or bytes, of a size that is not clear"),
    }
}

fn untyped(function: &Function<'_>, param: &Param<'_>) -> Guessed {
    let enums = || function.params.iter().filter(|other| other.class == Class::Enum);
    let names_its_type = |selector: &Param<'_>| {
        selector.words.split_last().is_some_and(|(last, rest)| {
            ["type", "kind"].contains(&last.as_str()) && !rest.is_empty() && param.words.ends_with(rest)
        })
    };
    let pointers = function.params.iter().filter(|other| other.pointee() == Some(Pointee::Void)).count();
    if pointers > 1 || enums().next().is_none() || function.params.iter().any(lengths::is_length) {
        Err("it is untyped and has no length")
    } else if enums().any(names_its_type) {
        firm("raw", "it is untyped, and an enum is named as its type")
    } else {
        weak("raw", "it is untyped and has no length, and an enum may select its type")
    }
}

/// The function that tells the size of `param`: `GetLogSize` for `GetLog`. Its role needs a status.
fn sizer(function: &Function<'_>, param: &Param<'_>, index: &Index<'_>) -> Option<String> {
    let others = || function.params.iter().filter(|other| other.name() != param.name());
    let takes_the_others = |name: &String| {
        index.function(name).is_some_and(|sizer| {
            let params = &sizer.signature.params;
            params.len() == function.params.len()
                && others().all(|other| params.iter().any(|it| it.ty == other.declared.ty))
        })
    };
    let names = ["Size", "_size", "Length", "_length"].map(|suffix| format!("{}{suffix}", function.name));
    let is_buffer =
        !param.constant && matches!(param.pointee()?, Pointee::Void | Pointee::Byte | Pointee::Char);
    names
        .into_iter()
        .find(takes_the_others)
        .filter(|_| is_buffer && function.verb == Verb::Gets && function.spec.status.is_some())
}
