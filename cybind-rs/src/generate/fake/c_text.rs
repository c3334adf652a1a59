//! Writes text and numbers as C literals.

/// A string literal. Every byte that could mean something to C or to its preprocessor is escaped.
pub fn string(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'\n' => "\\n".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b" _.,-=*()[]".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

/// An array of string literals that ends with null.
pub fn strings<'s>(texts: impl IntoIterator<Item = &'s str>) -> String {
    let literals = String::from_iter(texts.into_iter().map(|text| string(text) + ", "));
    format!("(const char *const[]){{{literals}0}}")
}

/// C has no literal for the least `long long`, so negative numbers are written by their bits.
pub fn integer(value: i64) -> String {
    if value < 0 { format!("(long long){value:#x}ULL") } else { value.to_string() }
}
