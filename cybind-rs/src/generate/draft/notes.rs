//! Reduces a header's comments to facts. The comments are proprietary, so none of their text leaves this module,
//! except for the names that the header declares.

use crate::headers::parse::FunctionComment;
use crate::model::{Index, Parameter, Signature, Target, naming};
use crate::spec::Access;

/// What a header says of one parameter.
#[derive(Debug, Default)]
pub struct Note {
    /// Whether the parameter has a paragraph of its own.
    pub exists: bool,
    /// From a mark such as `[out]`.
    pub marked: Option<Access>,
    /// From the wording.
    pub described: Option<Access>,
    pub may_be_null: bool,
    pub is_array: bool,
    /// The word occurs somewhere in its paragraph.
    pub speaks_of_array: bool,
    /// It says that there is one value for each of something.
    pub is_one_for_each: bool,
    pub is_buffer: bool,
    pub is_text: bool,
    /// It speaks of a device's memory, which may be what the parameter points to or only what it is about.
    pub is_address: bool,
    /// It says that what the parameter points to is there.
    pub is_in_device_memory: bool,
    pub speaks_of_device: bool,
    pub speaks_of_host: bool,
    pub is_reserved: bool,
    /// The positions of the other parameters that its paragraph names.
    pub mentions: Vec<usize>,
    /// The same for the sentences elsewhere that speak of its length.
    pub sized_by: Vec<usize>,
    /// The one constant that is named as the length of a buffer.
    pub capacity: Option<String>,
}

/// The directions that a struct's fields are marked with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct FieldNotes {
    pub has_inputs: bool,
    pub has_outputs: bool,
}

#[rustfmt::skip]
const OUTPUT: &[&str] = &[
    "output", "to return", "to store", "to create", "to initialize", "to fill", "in which", "receive", "receives",
    "is returned", "are returned", "be returned", "is written", "be written", "is stored", "be stored",
    "is placed", "be filled", "be populated", "will be set", "will contain",
];
const INPUT: &[&str] = &["input", "to set", "to be set", "specifying", "specifies", "describing"];
const INPUT_AND_OUTPUT: &[&str] = &[
    "in out",
    "on input",
    "to modify",
    "to update",
    "be modified",
    "is modified",
    "be updated",
    "is updated",
    "in place",
];
/// In the function's description, with `*` for the parameter.
const OUTPUT_IN_BODY: &[&str] =
    &["returns in *", "returned in *", "returns it in *", "stored in *", "written to *"];
const INPUT_IN_BODY: &[&str] =
    &["specified in *", "specified by *", "described by *", "described in *", "given in *"];
const MAY_BE_NULL: &[&str] = &["optional", "optionally", "may be null", "can be null", "or null", "if null"];
const ARRAY: &[&str] = &["array", "arrays", "list", "vector", "matrix", "table", "entries", "elements"];
const TEXT: &[&str] = &["string", "name", "path", "filename", "text", "log", "message", "terminated"];
#[rustfmt::skip]
const ADDRESS: &[&str] = &[
    "device pointer", "device pointers", "device memory", "device address", "device buffer", "device buffers",
    "device arrays", "gpu memory", "gpu buffer", "virtual address",
];
#[rustfmt::skip]
const IN_DEVICE_MEMORY: &[&str] = &[
    "in device memory", "in gpu memory", "device accessible", "gpu accessible", "device array", "device vector",
    "device resident", "device side",
];

/// A comment's first words say what the parameter is. The words after those may be about anything.
const OPENING_WORDS: usize = 6;

/// Words in lower case, less "the", with a space before and after each.
struct Prose(String);

impl Prose {
    fn new(text: &str) -> Self {
        let words = words(text).map(str::to_lowercase).filter(|word| word != "the");
        Self(words.fold(" ".to_owned(), |all, word| all + &word + " "))
    }

    fn has(&self, phrase: &str) -> bool {
        self.0.contains(&format!(" {phrase} "))
    }

    fn has_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.has(phrase))
    }
}

/// Without Doxygen's commands, such as `\p`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|letter: char| !letter.is_alphanumeric() && !"_\\@".contains(letter));
    parts.filter(|word| !word.is_empty() && !word.starts_with(['\\', '@']))
}

/// The direction that `text` starts with, as `[in,out]` or `IN:`, and what follows it.
fn mark(text: &str) -> (Option<Access>, &str) {
    let text = text.trim_start();
    let split = match text.strip_prefix('[') {
        Some(rest) => rest.split_once(']'),
        None => text.split_once(':'),
    };
    let Some((mark, rest)) = split else { return (None, text) };
    match mark.to_lowercase().replace([' ', ',', '/', '-'], "").as_str() {
        "in" => (Some(Access::In), rest),
        "out" => (Some(Access::Out), rest),
        "inout" | "outin" => (Some(Access::InOut), rest),
        _ => (None, text),
    }
}

impl Note {
    pub fn read(
        comment: &FunctionComment,
        param: &Parameter,
        signature: &Signature,
        index: &Index<'_>,
    ) -> Self {
        let paragraph = comment.params.get(&param.name);
        let (marked, text) = mark(paragraph.map_or("", String::as_str));
        let own = Prose::new(text);
        let names_it =
            |sentence: &&str| sentence.contains(&param.name) && words(sentence).any(|it| it == param.name);
        let sentences = Vec::from_iter(comment.body.split(". ").filter(names_it));
        let body = Vec::from_iter(sentences.iter().map(|sentence| Prose::new(sentence)));
        let name = param.name.to_lowercase();
        let body_has = |phrases: &[&str]| {
            phrases.iter().any(|phrase| body.iter().any(|it| it.has(&phrase.replace('*', &name))))
        };
        let others_in = |text: &str| {
            let named = |word: &str| signature.params.iter().position(|it| it.name == word && it != param);
            Vec::from_iter(words(text).filter_map(named))
        };
        // Where the library has a type of that name, an "array" may be one of those.
        let types = Vec::from_iter(signature.params.iter().map(|it| it.ty.to_string().to_lowercase()));
        let is_type = |word: &str| types.iter().any(|ty| ty.contains(word));
        let opening = Prose::new(&Vec::from_iter(words(text).take(OPENING_WORDS)).join(" "));
        let says_array = |word: &&str| {
            opening.has(word) && (own.has(&format!("{word} of")) || !is_type(word.trim_end_matches('s')))
        };
        let sizing =
            sentences.iter().filter(|it| Prose::new(it).has_any(&["size", "length", "number", "entries"]));
        Self {
            exists: paragraph.is_some(),
            marked,
            described: direction(&own).or(match (body_has(INPUT_IN_BODY), body_has(OUTPUT_IN_BODY)) {
                (true, false) => Some(Access::In),
                (false, true) => Some(Access::Out),
                _ => None,
            }),
            may_be_null: own.has_any(MAY_BE_NULL)
                || body_has(&["* may be null", "* can be null", "if * is null", "* is optional"]),
            is_array: ARRAY.iter().any(says_array)
                || !is_type("array") && body_has(&["* array", "array *", "array pointed to by *"]),
            speaks_of_array: own.has_any(&["array", "arrays"]) && !is_type("array"),
            is_one_for_each: own.has_any(&["for each", "one per"]),
            is_buffer: opening.has("buffer"),
            is_text: own.has_any(TEXT),
            is_address: own.has_any(ADDRESS) || own.has_any(IN_DEVICE_MEMORY),
            is_in_device_memory: own.has_any(IN_DEVICE_MEMORY),
            speaks_of_device: own.has_any(&["device", "gpu"]),
            speaks_of_host: own.has_any(&["host", "cpu"]),
            is_reserved: own.has_any(&["must be null", "should be null"])
                && own.has_any(&["reserved", "unused"]),
            mentions: others_in(text),
            sized_by: sizing.flat_map(|sentence| others_in(sentence)).collect(),
            capacity: capacity(text, index).or_else(|| capacity(&comment.body, index)),
        }
    }
}

fn direction(prose: &Prose) -> Option<Access> {
    // "Returned by" another function describes an input.
    let opens_as_output =
        [" returned ", " returns ", " return "].iter().any(|word| prose.0.starts_with(word))
            && !prose.has_any(&["returned by", "returned from"]);
    if prose.has_any(INPUT_AND_OUTPUT) || prose.has("input") && prose.has("output") {
        Some(Access::InOut)
    } else if opens_as_output || prose.has_any(OUTPUT) {
        Some(Access::Out)
    } else {
        prose.has_any(INPUT).then_some(Access::In)
    }
}

fn capacity(text: &str, index: &Index<'_>) -> Option<String> {
    let is_length = |word: &&str| {
        index.integer(word, Target::Linux).is_some_and(|value| value > 1)
            && naming::sounds_like_buffer_length(word)
    };
    let mut named = words(text).filter(is_length);
    let first = named.next()?;
    named.all(|other| other == first).then(|| first.to_owned())
}

/// By its mark, or else by wording that only suits an input.
pub fn field_direction(text: &str) -> Option<Access> {
    mark(text).0.or_else(|| Prose::new(text).has_any(&["to query", "to look up"]).then_some(Access::In))
}

impl FieldNotes {
    pub fn read<'t>(comments: impl Iterator<Item = &'t str>) -> Self {
        let marks = Vec::from_iter(comments.filter_map(field_direction));
        Self {
            has_inputs: marks.iter().any(|mark| *mark != Access::Out),
            has_outputs: marks.iter().any(|mark| *mark != Access::In),
        }
    }
}
