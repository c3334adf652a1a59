//! What C naming conventions say about a declaration. Headers have no other way to tell.

use heck::ToSnakeCase;

use super::Type;

/// `reserved1` gives `["reserved"]`, and `fooAttrMax` gives `["foo", "attr", "max"]`.
pub fn words(name: &str) -> Vec<String> {
    let snake = name.to_snake_case();
    let words = snake.split('_').map(|word| word.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn is_any(word: &str, of: &[&str]) -> bool {
    of.contains(&word)
}

fn ends_in(name: &str, of: &[&str]) -> bool {
    // Splitting a name into words is slow, and the last letters of most names tell enough.
    let lower = name.to_lowercase();
    let letters = lower.trim_end_matches(|letter: char| letter.is_ascii_digit() || !letter.is_alphanumeric());
    of.iter().any(|word| letters.ends_with(word)) && words(name).last().is_some_and(|word| is_any(word, of))
}

/// `reserved2` and `_internal_padding` are reserved space; `reservedBytesPerBlock` is not.
pub fn is_reserved(name: &str, ty: &Type) -> bool {
    const MARKS: &[&str] = &["reserved", "rsvd", "pad", "padding", "unused", "spare"];
    const FILLERS: &[&str] = &["internal", "for", "future", "use"];
    if name.starts_with('_') && matches!(ty, Type::Array { .. }) {
        return true;
    }
    // Every field of every comparison comes here, and splitting a name into words is slow.
    let lower = name.to_ascii_lowercase();
    let letters = lower.trim_matches(|letter: char| !letter.is_ascii_alphabetic());
    let is_all_marks = || words(name).iter().all(|word| is_any(word, MARKS) || is_any(word, FILLERS));
    is_any(letters, MARKS)
        || MARKS.iter().chain(FILLERS).any(|word| letters.starts_with(word))
            && MARKS.iter().any(|mark| lower.contains(mark))
            && is_all_marks()
}

/// A tag that C users are meant to reach through a typedef.
pub fn is_mere_tag(name: &str) -> bool {
    name.starts_with('_')
        || ["_st", "_s", "_struct", "_union", "_enum", "_tag"].iter().any(|end| name.ends_with(end))
}

/// `point_t` and `point` resemble `point_v2_st`.
pub fn resembles(typedef: &str, tag: &str) -> bool {
    tag.trim_start_matches('_').starts_with(typedef.strip_suffix("_t").unwrap_or(typedef))
}

pub fn sounds_like_limit(name: &str) -> bool {
    let words = words(name);
    words.iter().any(|word| is_any(word, &["max", "num"]))
        || words.last().is_some_and(|word| is_any(word, &["count", "last", "end", "sentinel"]))
}

pub fn sounds_like_mask(name: &str) -> bool {
    ends_in(name, &["all", "mask", "flags"])
}

/// Whether `name` is a limit, or may count the enumerators before it, as `KIND_SIZE` and `KIND_COUNTS` do.
pub fn may_be_count(name: &str) -> bool {
    sounds_like_limit(name) || ends_in(name, &["size", "counts", "total", "number", "cnt", "nb"])
}

/// Whether `member` starts with `count` minus its last word, or `count` ends in a word that can only mean a
/// count.
pub fn names_series_of(count: &str, member: &str) -> bool {
    let words_of_count = words(count);
    ends_in(count, &["counts", "cnt", "nb"])
        || words_of_count.split_last().is_some_and(|(_, stem)| words(member).starts_with(stem))
}

/// `LEVEL_MAX` with `LEVEL_LOW`, or `OP_MAX` with `OP_SUM`. Beside such a member, `max` is a choice and no count.
pub fn are_on_one_scale(max: &str, other: &str) -> bool {
    const STEPS: &[&str] = &["min", "low", "mid", "medium", "high", "sum", "avg", "mean", "prod"];
    ends_in(other, STEPS) && ends_in(max, &["max"]) && stem(max) == stem(other)
}

/// The words of `name` but the last.
fn stem(name: &str) -> Vec<String> {
    let mut words = words(name);
    words.pop();
    words
}

/// `KIND_LAST` and `KIND_COUNT`
pub fn are_bounds_of_one_series(one: &str, other: &str) -> bool {
    [one, other].iter().all(|name| ends_in(name, &["max", "count", "num", "last", "end", "sentinel"]))
        && stem(one) == stem(other)
}

/// `KIND_FORCE_INT` or `KIND_RESERVED`, which may stand after the count and are not counted.
pub fn sounds_like_filler(name: &str) -> bool {
    let is_type = |word: &str| is_any(word, &["int", "uint", "dword", "bit", "size"]);
    matches!(&words(name)[..], [.., force, ty] if force == "force" && is_type(ty))
        || ends_in(name, &["reserved", "invalid", "unknown", "force"])
}

/// `NAME_MAX_LEN`, by which callers size what the library fills.
pub fn sounds_like_buffer_length(name: &str) -> bool {
    let words = words(name);
    words.iter().any(|word| is_any(word, &["len", "length", "buf", "buffer", "bufsize"]))
        || words.iter().any(|word| is_any(word, &["name", "path", "string", "str"]))
            && words.last().is_some_and(|word| is_any(word, &["size", "max", "bytes", "name", "path"]))
}

pub fn sounds_like_size(name: &str) -> bool {
    words(name).iter().any(|word| is_any(word, &["size", "sizeof"]))
}

/// `Params_STRUCT_SIZE` for `Params`.
pub fn is_size_of(constant: &str, record: &str) -> bool {
    constant.strip_prefix(record).is_some_and(sounds_like_own_size)
}

/// A field that can only be the size of its own struct. A plain `size` may be that of anything.
pub fn sounds_like_own_size(field: &str) -> bool {
    ends_in(field, &["size"]) && matches!(&words(field)[..], [first, _] if is_any(first, &["struct", "cb"]))
}

/// `NAME_V1` and `NAME_v2` are versions of `NAME`.
pub fn is_version_of(versioned: &str, name: &str) -> bool {
    let number =
        versioned.strip_prefix(name).and_then(|rest| rest.strip_prefix("_V").or(rest.strip_prefix("_v")));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

pub fn start_alike(one: &str, other: &str) -> bool {
    words(one).first() == words(other).first()
}

const VERSION_WORDS: &[&str] = &["version", "ver", "vernum"];
/// The parts of a version that mean one without the word.
const VERSION_PARTS: &[&str] = &["major", "minor", "patch", "patchlevel", "micro", "subminor"];
/// What else may follow the word or a part.
const VERSION_DETAILS: &str = "str string text number num code hex int id full level build release revision \
                               subrevision rev tweak suffix extra pre prerelease is date latest current";

/// For a version's name, the words before the version words: `api` for `API_VERSION_STR`. `None` for any
/// other name.
fn version_subject(name: &str) -> Option<Vec<String>> {
    let mut words = words(name);
    let says_version = |word: &String| is_any(word, VERSION_WORDS) || is_any(word, VERSION_PARTS);
    let is_detail = |word: &String| VERSION_DETAILS.split(' ').any(|detail| detail == word);
    let start = words.iter().rposition(|word| !says_version(word) && !is_detail(word));
    let tail = words.split_off(start.map_or(0, |at| at + 1));
    let is_stamp = match (&words[..], &tail[..]) {
        ([_], [part]) => is_any(part, &["suffix", "build", "revision", "date", "prerelease"]),
        _ => false,
    };
    // `PROTOCOL_VERSION_2` always means the same version, and `ROW_MAJOR` is no version at all.
    let is_other = name.ends_with(|letter: char| letter.is_ascii_digit())
        || words.last().is_some_and(|word| is_any(word, &["row", "col", "column"]));
    ((is_stamp || tail.iter().any(says_version)) && !is_other).then_some(words)
}

/// `API_VERSION`, `API_VERSION_STR`, `LIB_VER_BUILD`, `LIB_MINOR`
pub fn sounds_like_version(name: &str) -> bool {
    version_subject(name).is_some()
}

/// Whether the name is a prefix and a version, with no other subject: not `OPT_HTTP_VERSION`.
pub fn is_plain_version(name: &str) -> bool {
    const OWN: &[&str] = &["api", "abi", "lib", "library", "header", "sdk", "so"];
    version_subject(name).is_some_and(|subject| subject.iter().skip(1).all(|word| is_any(word, OWN)))
}
