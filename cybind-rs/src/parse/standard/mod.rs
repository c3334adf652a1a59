//! The compiler and the C library that headers see, the same on every host.
//!
//! The headers here declare types and constants only, laid out as glibc's are on x86-64.

use include_dir::{Dir, include_dir};

use crate::model::Target;

static HEADERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/parse/standard/include");

/// Headers that bring nothing that a declaration could need beyond the basic types.
const BASIC: &[&str] = &[
    "alloca.h",
    "ctype.h",
    "dlfcn.h",
    "errno.h",
    "fcntl.h",
    "features.h",
    "locale.h",
    "malloc.h",
    "math.h",
    "memory.h",
    "stdlib.h",
    "string.h",
    "strings.h",
    "sys/ioctl.h",
    "sys/mman.h",
    "sys/param.h",
    "sys/stat.h",
    "unistd.h",
];

pub fn header(name: &str) -> Option<&'static str> {
    match name {
        "inttypes.h" => Some("#include <stdint.h>"),
        "arpa/inet.h" => Some("#include <netinet/in.h>"),
        "sys/select.h" => Some("#include <sys/time.h>"),
        "assert.h" => Some("#define static_assert _Static_assert"),
        "stdalign.h" => Some("#define alignas _Alignas\n#define alignof _Alignof"),
        "stdnoreturn.h" => Some("#define noreturn _Noreturn"),
        "complex.h" => Some("#define complex _Complex"),
        _ if BASIC.contains(&name) => Some("#include <sys/types.h>"),
        _ => HEADERS.get_file(name)?.contents_utf8(),
    }
}

/// The names and texts of the files of predefined macros.
pub fn predefined(target: Target) -> [(&'static str, &'static str); 2] {
    let own = match target {
        Target::Linux => ("linux", include_str!("linux.h")),
        Target::Windows => ("windows", include_str!("windows.h")),
    };
    [("compiler", include_str!("compiler.h")), own]
}
