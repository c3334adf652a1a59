//! Parsing with the system's own headers and predefined macros.

use std::path::Path;

use super::{folder_with, gcc, outline, parse_with};
use crate::model::{Index, Library, Target};

fn checked(standard_headers: &str, header: &[u8]) -> Library {
    let folder = folder_with(&[("tiny.h", header)]);
    let library =
        parse_with(standard_headers, folder.path(), "tiny.h", "").unwrap_or_else(|error| panic!("{error}"));
    gcc::assert_agrees(&library, &folder.path().join("tiny.h"));
    library
}

fn of_the_c_library(header: &str) -> Library {
    parse_with("system", Path::new("/usr/include"), header, "").unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn bitfields_take_the_little_endian_branch() {
    let header = b"#include <sys/types.h>\nstruct s {\n#if __BYTE_ORDER == __BIG_ENDIAN\n\
                   unsigned high : 4, low : 4;\n#else\nunsigned low : 4, high : 4;\n#endif\n};\n";
    for standard_headers in ["system", "built-in"] {
        assert!(outline(&checked(standard_headers, header)).contains("low:4 at bit 0\n"));
    }
}

#[test]
fn macros_of_the_c_library_and_the_compiler_have_gccs_values() {
    let header = b"#include <errno.h>\n#include <fcntl.h>\n#include <float.h>\n#include <math.h>\n\
        #include <stdlib.h>\n#include <immintrin.h>\n#include <stdatomic.h>\n#include <complex.h>\n\
        #ifndef ENOTSUP\n#define ENOTSUP 156384713\n#endif\n#define REFUSED ENOTSUP\n\
        #define FLAGS (O_RDWR | O_CLOEXEC)\n#define COMPILER (__GNUC__ * 100 + __GNUC_MINOR__)\n\
        #define WORD __WORDSIZE\n#define LARGEST DBL_MAX\n#define SMALLEST FLT_MIN\n#define TURN (2 * M_PI)\n\
        #define NEVER INFINITY\n#define LATIN \"\xE9\"\n\
        #if defined __clang__ || !defined __SSE2__ || !__has_attribute(noclone)\n#define WHO 1\n\
        #else\n#define WHO 2\n#endif\n";
    let library = checked("system", header);
    assert_eq!(Index::new(&library).integer("REFUSED", Target::Linux), Some(95));
    assert!(library.items.len() == 10 && !outline(&library).contains("unbound"), "{}", outline(&library));
}

#[test]
fn a_header_of_the_c_library_is_bound_with_its_parts_but_without_the_rest() {
    let ip6 = of_the_c_library("netinet/ip6.h");
    assert_eq!(Index::new(&ip6).integer("IP6F_OFF_MASK", Target::Linux), Some(63743));
    assert!(Index::new(&ip6).function("htons").is_none());
    let poll = of_the_c_library("poll.h");
    assert_eq!(Index::new(&poll).integer("POLLOUT", Target::Linux), Some(4));
    assert!(Index::new(&poll).function("poll").is_some());
    let dirent = of_the_c_library("dirent.h");
    assert!(Index::new(&dirent).function("readdir").is_some());
    assert!(outline(&dirent).contains("struct dirent [struct dirent] size 280 align 8\n"));
}

#[test]
fn a_function_with_a_body_is_bound_if_the_library_has_it_too() {
    let header = b"#define GNU extern __inline__ __attribute__((__gnu_inline__))\n\
        int first(int a);\nGNU int first(int a) { return a; }\n\
        GNU int only(void) { return 0; }\n\
        int none(void);\nGNU __attribute__((always_inline)) int none(void) { return 0; }\n\
        inline int later(void) { return 0; }\nint later(void);\n\
        GNU __attribute__((always_inline)) int always(void) { return 0; }\n\
        inline int plain(void) { return 0; }\n\
        static int local(void);\ninline int local(void) { return 0; }\n";
    let library = checked("system", header);
    let index = Index::new(&library);
    let names = ["first", "only", "none", "later", "always", "plain", "local"];
    let bound = Vec::from_iter(names.into_iter().filter(|name| index.function(name).is_some()));
    assert_eq!(bound, names[..4]);
}

#[test]
fn a_macro_wins_over_an_enumerator_and_one_that_varies_is_no_constant() {
    let header = b"enum kind { ONE, TWO, MOST };\n#define MOST (MOST - 1)\n\
        #define QUOTE_(a) #a\n#define QUOTE(a) QUOTE_(a)\n#define HERE QUOTE(__LINE__)\n\
        static inline int f(void) { return 0; }\n#define g f\n";
    let library = checked("system", header);
    let outline = outline(&library);
    assert_eq!(Index::new(&library).integer("MOST", Target::Linux), Some(1));
    assert!(outline.contains("unbound Macro HERE") && outline.contains("unbound Macro g"), "{outline}");
}
