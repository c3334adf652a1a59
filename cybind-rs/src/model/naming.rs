//! What C naming conventions say about a declaration. Headers have no other way to tell.

use heck::ToSnakeCase;

use super::Type;

/// `reserved1` gives `["reserved"]`, and `fooAttrMax` gives `["foo", "attr", "max"]`.
fn words(name: &str) -> Vec<String> {
    let snake = name.to_snake_case();
    let words = snake.split('_').map(|word| word.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn is_any(word: &str, of: &[&str]) -> bool {
    of.contains(&word)
}

/// `reserved2` and `_internal_padding` are reserved space; `reservedBytesPerBlock` is not.
pub fn is_reserved(name: &str, ty: &Type) -> bool {
    const MARKS: &[&str] = &["reserved", "rsvd", "pad", "padding", "unused", "spare"];
    const FILLERS: &[&str] = &["internal", "for", "future", "use"];
    if name.starts_with('_') && matches!(ty, Type::Array { .. }) {
        return true;
    }
    let lower = name.to_ascii_lowercase();
    MARKS.iter().any(|mark| lower.contains(mark))
        && words(name).iter().all(|word| is_any(word, MARKS) || is_any(word, FILLERS))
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
    words(name).last().is_some_and(|word| is_any(word, &["all", "mask", "flags"]))
}

/// `API_VERSION`, `API_VERSION_STR`, `LIB_VER_MINOR`
pub fn sounds_like_version(name: &str) -> bool {
    const PARTS: &[&str] =
        &["str", "string", "major", "minor", "patch", "micro", "revision", "number", "num"];
    let words = words(name);
    let last = words.iter().rfind(|word| !is_any(word, PARTS));
    last.is_some_and(|word| is_any(word, &["version", "ver", "vernum"]))
}
