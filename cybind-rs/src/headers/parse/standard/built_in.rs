//! The built-in standard headers, which are the same on every host.
//!
//! They declare types and constants only, laid out as glibc's are on x86-64.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

static HEADERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/headers/parse/standard/include");

/// The folder of the files that exist only in memory.
pub const BUILT_IN: &str = "/cybind-built-in";

/// The built-in headers that need no file. Each name of a row has the row's text.
const SHORT_HEADERS: [(&str, &str); 8] = [
    (
        "alloca.h ctype.h dlfcn.h errno.h fcntl.h features.h locale.h malloc.h math.h memory.h stdlib.h \
         string.h strings.h sys/ioctl.h sys/mman.h sys/param.h sys/stat.h unistd.h",
        "#include <sys/types.h>",
    ),
    ("inttypes.h", "#include <stdint.h>"),
    ("arpa/inet.h", "#include <netinet/in.h>"),
    ("sys/select.h", "#include <sys/time.h>"),
    ("assert.h", "#define static_assert _Static_assert"),
    ("stdalign.h", "#define alignas _Alignas\n#define alignof _Alignof"),
    ("stdnoreturn.h", "#define noreturn _Noreturn"),
    ("complex.h", "#define complex _Complex"),
];

pub fn built_in_path(name: &str) -> PathBuf {
    format!("{BUILT_IN}/{name}").into()
}

pub fn has_header(name: &str) -> bool {
    built_in_headers().iter().any(|(known, _)| *known == name)
}

pub fn holds_c_library(folder: &Path) -> bool {
    folder.join("stdio.h").is_file()
}

pub fn is_built_in(path: &Path) -> bool {
    path.starts_with(BUILT_IN)
}

/// The name and text of each built-in header.
pub fn built_in_headers() -> &'static [(&'static str, &'static str)] {
    static ALL: LazyLock<Vec<(&str, &str)>> = LazyLock::new(list_headers);
    &ALL
}

fn list_headers() -> Vec<(&'static str, &'static str)> {
    let files = HEADERS.files().chain(HEADERS.dirs().flat_map(Dir::files));
    let short = SHORT_HEADERS
        .into_iter()
        .flat_map(|(names, text)| names.split_whitespace().map(move |name| (name, text)));
    files.filter_map(|file| file.path().to_str().zip(file.contents_utf8())).chain(short).collect()
}
