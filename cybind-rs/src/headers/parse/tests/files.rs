//! Headers as people save them, and where includes are found.

use super::{folder_with, outline, parse_in, parse_with};

fn outline_of(files: &[(&str, &[u8])]) -> String {
    outline(&parse_in(folder_with(files).path(), files[0].0, "doxygen = true").unwrap())
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let clean = "#define SUM 1 + \\\n 2\n/** Café. */\nint brew(void); // é\n#define EMPTY\n";
    let expected = outline_of(&[("tiny.h", clean.as_bytes())]);
    assert_eq!(expected.lines().count(), 4, "{expected}");
    for saved in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.trim_end().as_bytes().to_vec(),
        clean.chars().map(|character| character as u8).collect(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(outline_of(&[("tiny.h", &saved)]), expected);
    }
}

#[test]
fn includes_are_found_beside_the_header_and_then_at_the_root() {
    let outline = outline_of(&[
        (
            "my lib/tiny.h",
            b"#include \"a.h\"\n#define B <b.h>\n#include B\n#undef B\n#include \"../my lib/a.h\"\n",
        ),
        ("my lib/a.h", b"#pragma once\nenum a { A };\n"),
        ("a.h", b"#error not this one\n"),
        ("b.h", b"#if __has_include(<a.h>) && !__has_include(\"c.h\")\n#define FOUND\n#endif\n"),
    ]);
    assert_eq!(outline, "enum a [enum a] size 4\n    A = 0\nunbound Macro FOUND at b.h:2: it has no value\n");
}

#[test]
fn the_hosts_c_library_stays_out_of_a_system_folder() {
    let header = b"#include <stdio.h>\n#include \"stddef.h\"\nsize_t count(void);\n";
    let outline = outline_of(&[("tiny.h", header), ("stdio.h", b"#error\n"), ("stddef.h", b"#error\n")]);
    assert_eq!(outline, "size_t count(void) => count\n");
}

#[test]
fn debians_folder_for_the_processor_is_searched() {
    let outline = outline_of(&[("tiny.h", b"#include <a.h>\n"), ("x86_64-linux-gnu/a.h", b"int a(void);\n")]);
    assert_eq!(outline, "int a(void) => a\n");
}

#[test]
fn a_library_may_have_its_own_header_of_a_standard_name() {
    let outline = outline_of(&[("tiny.h", b"#include \"time.h\"\n"), ("time.h", b"int now(void);\n")]);
    assert_eq!(outline, "int now(void) => now\n");
}

#[test]
fn what_another_librarys_header_includes_is_its_own_in_any_order() {
    for includes in ["#include <shared.h>\n#include <other.h>\n", "#include <other.h>\n#include <shared.h>\n"]
    {
        let outline = outline_of(&[
            ("tiny.h", format!("{includes}int mine(void);\n").as_bytes()),
            ("other.h", b"#include \"./shared.h\"\n"),
            ("shared.h", b"#pragma once\nint theirs(void);\n"),
        ]);
        assert_eq!(outline, "int mine(void) => mine\n");
    }
}

#[test]
fn macros_are_expanded_however_they_are_defined_and_reached() {
    let outline = outline_of(&[
        (
            "tiny.h",
            b"#include <other.h>\n#define A (B + 1)\n/* first */ #define B 2\n#def\\\nine C 4\n\
              #if 0\n#define D 5\n#define THEIRS 0\n#endif\n#include \"./more.h\"\n",
        ),
        ("more.h", b"#define E (THEIRS + 1)\n"),
        ("other.h", b"#define THEIRS 6\n"),
    ]);
    assert_eq!(outline, "int A = 3\nint B = 2\nint C = 4\nint E = 7\n");
}

#[test]
fn an_included_header_may_be_utf_16() {
    let wide: Vec<u8> = "\u{feff}#define A 1\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(outline_of(&[("tiny.h", b"#include \"a.h\"\n"), ("a.h", &wide)]), "int A = 1\n");
}

#[test]
fn a_spec_may_list_a_standard_header_that_its_own_leave_out() {
    let folder = folder_with(&[("tiny.h", b"bool ready(void);\n")]);
    for standard_headers in ["built-in", "system"] {
        let library = parse_with(standard_headers, folder.path(), "stdbool.h', 'tiny.h", "").unwrap();
        assert!(outline(&library).contains("ready(void) => ready"));
    }
}
