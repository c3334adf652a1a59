//! Headers of the C and C++ libraries that kernels often include, and that NVRTC lacks.

use std::path::Path;

use super::Compiler;

const HEADERS: [(&str, &str); 2] =
    [("stdint.h", include_str!("include/stdint.h")), ("cstdint", include_str!("include/cstdint"))];

/// The names and the texts of those for which the user has not given a header of their own.
pub(super) fn missing_from(compiler: &Compiler) -> Vec<(String, String)> {
    let is_given = |name: &str| {
        let from_options = compiler.option_values(&["-I", "--include-path"]).map(Path::new);
        let mut folders = compiler.folders.iter().map(|folder| &**folder).chain(from_options);
        compiler.headers.iter().any(|(given, _)| given == name) || folders.any(|it| it.join(name).is_file())
    };
    let missing = HEADERS.into_iter().filter(|(name, _)| !is_given(name));
    missing.map(|(name, text)| (name.to_owned(), text.to_owned())).collect()
}
