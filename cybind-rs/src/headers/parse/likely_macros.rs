//! Guesses from the text of a library's headers which macros they define.
//!
//! libclang expands only the macros that it is asked for before it reads the headers. With a complete guess, one run of
//! libclang gives both the declarations and the expansions. A wrong guess costs only time.

use std::fs;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::limits;
use super::request::Request;
use super::standard::{self, Role};
use crate::headers::wheels::includes;

/// The name in each `#define` of the library's own headers, under any `#if`.
pub fn names(request: &Request) -> Vec<String> {
    let mut waiting = Vec::from_iter(request.headers.iter().chain(request.stand_ins.keys()).cloned());
    let (mut seen, mut names) = (FxHashSet::default(), Vec::new());
    while let Some(header) = waiting.pop() {
        if seen.insert(header.clone())
            && let Some(text) = own_text(request, &header)
        {
            waiting.extend(includes::named_by(&header, &text));
            names.extend(includes::operands(&text, "define").filter_map(leading_name).map(str::to_owned));
        }
    }
    names.into_iter().unique().collect()
}

/// `None` for a header of another library or of the system.
fn own_text(request: &Request, header: &str) -> Option<String> {
    if let Some(stand_in) = request.stand_ins.get(header) {
        return (!stand_in.is_foreign).then(|| stand_in.text.clone());
    } else if request.foreign_headers.contains(header) {
        return None;
    }
    let path = request.find(header).filter(|path| limits::check_file_size(path).is_ok())?;
    let is_own = matches!(standard::role(&path, request.system.as_ref()), Role::Other);
    let text = String::from_utf8(is_own.then(|| fs::read(path))?.ok()?);
    Some(text.unwrap_or_else(|flaw| String::from_utf8_lossy(flaw.as_bytes()).into_owned()))
}

fn leading_name(text: &str) -> Option<&str> {
    let name = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next()?;
    name.starts_with(|first: char| !first.is_ascii_digit()).then_some(name)
}
