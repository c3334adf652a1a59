//! Tells whether a pointer is to one value or to several, and which parameter counts them.

use super::function::{Class, Function, Param, Pointee};
use super::guess;
use crate::model::{Type, naming};
use crate::spec::Access;

const COUNTS: &[&str] = &["count", "cnt", "num", "number", "n", "nb", "nr", "capacity"];
const SIZES: &[&str] = &["size", "sz", "len", "length", "bytes", "bytesize", "nbytes", "numbytes"];
/// What may stand in a length's or an array's name without saying of what.
const FILLERS: &[&str] = &["max", "in", "of", "array", "list", "buf", "buffer", "requested"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    One,
    /// As many as the declaration says.
    Fixed(u64),
    /// As many as the parameter at this position says.
    Counted(usize),
    /// Several, and no parameter is their number.
    Uncounted,
    Unclear,
}

/// Whether the length at a position is the one sought. `extent` tries the surest first.
type Test<'t> = &'t dyn Fn(usize, &Param<'_>) -> bool;

pub fn extent(function: &Function<'_>, position: usize) -> Extent {
    let (params, param) = (&function.params, &function.params[position]);
    if let Some(length) = param.declared.declared_len.filter(|length| *length > 0) {
        return Extent::Fixed(length);
    }
    // What a note says of arrays may be about those in the struct.
    let holds_arrays = matches!(param.pointee(), Some(Pointee::Struct(it)) if it.has_buffers);
    if is_length(param) || holds_arrays && !params.iter().any(is_length) {
        return Extent::One;
    }
    let is_bytes = matches!(param.pointee(), Some(Pointee::Void | Pointee::Char | Pointee::Byte));
    let is_handle = param.pointee() == Some(Pointee::Handle);
    let is_array = param.note.is_array || param.has_word(&["array", "list"]) && !names_its_type(param);
    let is_buffer = param.note.is_buffer || param.has_word(&["buffer", "buf"]);
    let may_be_array = is_bytes || is_array || is_buffer || is_plural(param);
    let lengths = params.iter().enumerate().filter(|(at, length)| {
        let is_result = length.pointee().is_some() && guess::direction(function, length) == Some(Access::Out);
        *at != position
            && is_length(length)
            && (is_bytes || !counts_bytes(length))
            && !(param.constant && is_result)
    });
    let lengths = Vec::from_iter(lengths);
    let is_of_another = |length: &Param<'_>| {
        let others = params.iter().filter(|other| other.name() != param.name() && other.pointee().is_some());
        others.filter(|other| !is_length(other)).any(|other| is_named_after(length, other))
    };
    // A plain size beside other elements than bytes is as likely to be that of something else.
    let may_count = |length: &Param<'_>| {
        if is_bytes {
            !is_of_another(length)
        } else {
            (length.has_word(COUNTS) || length.has_word(&["len", "length"]))
                && (is_array || !is_of_another(length))
        }
    };
    let tests: [Test<'_>; 5] = [
        &|_, length| is_named_after(length, param) && (may_be_array || length.has_word(COUNTS)),
        &|at, length| {
            may_be_array && (length.note.mentions.contains(&position) || param.note.mentions.contains(&at))
        },
        &|at, length| may_be_array && may_count(length) && param.note.sized_by.contains(&at),
        &|_, length| may_be_array && may_count(length),
        &|at, length| may_be_array && may_count(length) && at == position + 1,
    ];
    let only_one = |test: Test<'_>| {
        let mut passing = lengths.iter().filter(|(at, length)| test(*at, length));
        passing.next().filter(|_| passing.next().is_none())
    };
    let has_stray_count = lengths.iter().any(|(at, length)| {
        let before = &params[..position];
        // Arrays that share a count stand before it.
        let may_be_shared = position < *at
            && (length.pointee().is_some() || before.iter().any(|other| is_named_after(length, other)));
        // A note that speaks of no array outweighs a count that is passed by value, unless that is next to data.
        let is_outweighed = param.note.exists
            && length.class == Class::Integer
            && (is_handle || !follows(function, param, length));
        if is_of_another(length) {
            may_be_shared && length.has_word(COUNTS)
        } else {
            may_count(length) && !is_outweighed
        }
    });
    // `void **data, size_t *size` may hand out the library's own bytes.
    let may_be_block = matches!(&param.declared.ty, Type::Pointer { to, .. } if matches!(**to, Type::Pointer { .. }))
        && params.iter().any(|length| {
            is_length(length) && length.pointee().is_some() && follows(function, param, length)
        });
    let names_one_integer = matches!(param.note.mentions[..], [at] if params[at].class == Class::Integer);
    match tests.into_iter().find_map(only_one) {
        Some((length, _)) => Extent::Counted(*length),
        None if is_array && !names_one_integer && !lengths.iter().any(|(_, it)| may_count(it)) => {
            Extent::Uncounted
        }
        None if is_array || has_stray_count || is_buffer && !is_handle || may_be_block => Extent::Unclear,
        None => Extent::One,
    }
}

/// Whether its name and type are those of a count or a size.
pub fn is_length(param: &Param<'_>) -> bool {
    let is_integer =
        param.class == Class::Integer || param.pointee() == Some(Pointee::Integer) && !param.constant;
    is_integer && are_words_of_length(&param.words)
}

pub fn is_name_of_length(name: &str) -> bool {
    are_words_of_length(&naming::words(name))
}

fn are_words_of_length(words: &[String]) -> bool {
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    let is_length_word = |word: &str| COUNTS.contains(&word) || SIZES.contains(&word);
    let ends_as_length =
        is_length_word(last) || ["len", "size", "cnt", "count"].iter().any(|end| last.ends_with(end));
    // `numItems` and `sizeWritten` are, and `sizeValues` is not.
    let starts_as_length = words.iter().any(|word| word == "num" || word == "number")
        || ["n", "nb", "nr"].contains(&first.as_str())
        || is_length_word(first) && !last.ends_with('s');
    ends_as_length || starts_as_length
}

pub fn follows(function: &Function<'_>, array: &Param<'_>, length: &Param<'_>) -> bool {
    function.params.windows(2).any(|pair| pair[0].name() == array.name() && pair[1].name() == length.name())
}

fn counts_bytes(length: &Param<'_>) -> bool {
    length.words.iter().any(|word| word.contains("byte"))
}

pub fn is_plural(param: &Param<'_>) -> bool {
    let is_singular = |word: &str| ["ss", "us", "is", "bytes", "flags"].iter().any(|end| word.ends_with(end));
    param.words.last().is_some_and(|word| word.ends_with('s') && !is_singular(word)) && !names_its_type(param)
}

/// `params` is one `NodeParams`, and `array` one `Array`.
fn names_its_type(param: &Param<'_>) -> bool {
    let ty = param.declared.ty.to_string().to_lowercase();
    param.words.last().is_some_and(|word| ty.contains(word.as_str()))
}

/// Whether something speaks against `length` as that of `array`, and no note ties the two together.
pub fn is_disputed(function: &Function<'_>, array: &Param<'_>, length: &Param<'_>) -> bool {
    let names = |one: &Param<'_>, other: &Param<'_>| {
        one.note.mentions.iter().any(|at| function.params[*at].name() == other.name())
    };
    let is_rival =
        |it: &&Param<'_>| it.class == Class::Integer && is_length(it) && it.name() != length.name();
    let mut rivals = function.params.iter().filter(is_rival);
    if names(array, length) || names(length, array) {
        false
    } else if array.note.mentions.iter().any(|at| is_name_of_length(function.params[*at].name())) {
        true
    } else if guess::direction(function, array) == Some(Access::Out) {
        // A wrong length would let the library write past the array.
        let may_be_one =
            array.pointee() == Some(Pointee::Handle) && !is_plural(array) && !array.note.is_array;
        may_be_one || rivals.next().is_some()
    } else {
        let rest = subject(array).replacen(&subject(length), "", 1);
        rivals.map(subject).any(|rival| !rival.is_empty() && rest.ends_with(&rival))
    }
}

/// What a name is about, in the singular and without the words that make it a length or an array.
fn subject(param: &Param<'_>) -> String {
    let is_subject = |word: &&String| ![COUNTS, SIZES, FILLERS].iter().any(|it| it.contains(&word.as_str()));
    param.words.iter().filter(is_subject).map(|word| word.trim_end_matches('s')).collect()
}

/// `numOps` and `opList`, or `dataSize` and `data`.
pub fn is_named_after(length: &Param<'_>, array: &Param<'_>) -> bool {
    let of_length = subject(length);
    !of_length.is_empty() && subject(array).starts_with(&of_length)
}
