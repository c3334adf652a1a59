//! What lets a C header parse that was only ever compiled as C++.

/// C++ calls each of these headers `<cNAME>`.
const C_HEADERS: &str = "assert ctype errno float inttypes limits locale math setjmp signal stdalign stdarg stdbool \
                         stddef stdint stdio stdlib string time wchar";

/// The keywords that C++ has and that C11 leaves to headers, as macros. They are defined only for headers that do
/// not parse without them, because C code may use the words as names. The sets are tried in this order.
pub const KEYWORDS: [&str; 3] = [
    "#define alignas _Alignas\n#define alignof _Alignof\n#define static_assert _Static_assert\n",
    "#define alignas _Alignas\n#define alignof _Alignof\n#define static_assert _Static_assert\n\
     #include <stdbool.h>\n",
    // C allows only an attribute in `struct alignas(16) name`.
    "#define alignas(n) __attribute__((aligned(n)))\n#define alignof _Alignof\n\
     #define static_assert _Static_assert\n#include <stdbool.h>\n",
];

/// The name and text of each header such as `<cstdint>`.
pub fn headers() -> impl Iterator<Item = (String, String)> {
    C_HEADERS.split_whitespace().map(|name| (format!("c{name}"), format!("#include <{name}.h>\n")))
}
