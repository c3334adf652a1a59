//! Headers that do not parse, and headers past the limits.

use std::fs::File;

use super::{folder_with, outline, parse, parse_in};
use crate::headers::parse::limits;

fn assert_refused(header: &str, expected: &[&str]) {
    let error = parse(header).expect_err("the header parses").to_string();
    for expected in expected.iter().chain(&["help:"]) {
        assert!(error.contains(expected), "no `{expected}` in:\n{error}");
    }
}

fn numbered(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|number| line(number, number - 1) + "\n").collect()
}

#[test]
fn a_bad_header_is_named_with_its_line_and_cause() {
    for (second_line, cause) in [
        ("mystery_t f(void);", "unknown type name 'mystery_t'"),
        ("int f(void", "does not parse"),
        ("#include <missing.h>", "cannot find <missing.h>"),
        ("#error needs C++", "needs C++"),
        ("#if 1", "unterminated conditional"),
        ("#endif", "#endif without #if"),
        ("#if 1 / 0", "division by zero"),
        ("#frobnicate", "invalid preprocessing directive"),
        ("#define 3", "must be an identifier"),
        ("/* open", "unterminated /* comment"),
        ("int F(1);", "too few arguments"),
        ("int F(1, ", "unterminated function-like macro"),
        ("int # x;", "expected identifier"),
    ] {
        assert_refused(&format!("#define F(a, b) a\n{second_line}\n"), &["tiny.h:2", cause]);
    }
}

#[test]
fn lines_keep_their_numbers_after_splices_and_comments() {
    assert_refused("#define A 1 + \\\n 2 + \\\n 3\n/* a\nb */ int fi\\\nne;\nmystery_t x;\n", &["tiny.h:7"]);
}

#[test]
fn a_missing_header_is_named() {
    let error = parse_in(folder_with(&[]).path(), "gone.h", "").unwrap_err().to_string();
    assert!(error.contains("has no `gone.h`") && error.contains("`headers`"), "{error}");
}

#[test]
fn a_header_that_only_suits_linux_says_so() {
    let folder = folder_with(&[("tiny.h", b"#ifdef _WIN32\n#include <windows.h>\n#endif\n")]);
    let error =
        parse_in(folder.path(), "tiny.h", "platforms = ['linux', 'windows']").unwrap_err().to_string();
    assert!(error.contains("`platforms`") && error.contains("<windows.h>"), "{error}");
}

#[test]
#[ignore = "is slow"]
fn deep_nesting_is_refused() {
    let many = |text: &str| text.repeat(200_000);
    let brackets = ["tiny.h:1", "bracket nesting level exceeded maximum of 64"];
    assert_refused(&format!("int a[{}1{}];", "(".repeat(100), ")".repeat(100)), &brackets);
    assert_refused(&format!("{} int a; {}", "struct { ".repeat(100), "} b;".repeat(100)), &brackets);
    assert_refused(&format!("int a[{}1{}];", many("("), many(")")), &["tiny.h"]);
    assert_refused(&format!("{} int a; {}", many("struct { "), many("} b;")), &["tiny.h"]);
    for phrase in [many("- "), many("1 ? 1 : "), many("(int)")] {
        assert_refused(&format!("enum {{ A = ({phrase} 1) }};"), &["tiny.h", "thousands deep"]);
    }
    assert_refused(&format!("#if {}1\n#endif", many("(")), &["tiny.h", "thousands deep"]);
    assert_refused(&format!("#define F(a) a\nint {}a{};", many("F("), many(")")), &["tiny.h", "limit"]);
}

#[test]
fn libclang_survives_all_that_the_limits_let_through() {
    let longest = |text: &str| text.repeat(500 / text.split_whitespace().count());
    for phrase in
        [longest("- "), longest("1 + "), longest("1 ? 1 : "), longest("( int ) "), longest("sizeof ")]
    {
        parse(&format!("enum {{ A = {phrase} 1 }};")).unwrap();
    }
    assert!(outline(&parse(&format!("int {}p;", longest("* "))).unwrap()).contains("nested too deeply"));
}

#[test]
fn long_chains_of_types_are_refused() {
    for link in [
        "typedef T{old} T{new};",
        "typedef T{old} (*T{new})(void);",
        "typedef struct { T{old} a[1]; } T{new};",
    ] {
        let chain = numbered(5000, |new, old| {
            link.replace("{new}", &new.to_string()).replace("{old}", &old.to_string())
        });
        assert_refused(&format!("typedef int T0;\n{chain}"), &["types build on one another"]);
    }
    let doubling = numbered(50, |new, old| format!("struct s{new} {{ struct s{old} a, b; }};"));
    assert_refused(&format!("struct s0 {{ char c; }};\n{doubling}"), &["more than 10000 members"]);
}

#[test]
fn long_lists_are_not_nesting() {
    let pointers = numbered(2000, |new, old| format!("struct s{new} {{ struct s{old} *before; }};"));
    let enumerators = numbered(2000, |new, _| format!("E{new} = {new},"));
    let body = "1 + ".repeat(2000);
    let header =
        format!("{pointers} enum {{ {enumerators} }}; static inline int f(void) {{ return {body} 1; }}");
    assert_eq!(parse(&header).unwrap().items.len(), 2003);
}

#[test]
#[ignore = "is slow"]
fn a_macro_bomb_is_refused() {
    let word = "w".repeat(200);
    let doubling = numbered(60, |new, old| format!("#define B{new} B{old} B{old}"));
    let bomb = format!("#define B0 {word}\n{doubling}");
    assert_refused(&format!("{bomb}int B60;"), &["tiny.h", "expansion doubles"]);
    // A dropped argument costs time and no memory, so a fast machine meets the same limit as a slow one.
    let dropping = format!("#define DROP(a)\n#define B0 DROP({})\n{doubling}B60", ";".repeat(2000));
    assert_refused(&dropping, &["tiny.h", "more than 5 s of processor time"]);
    assert_refused(&bomb, &["tiny.h", "expansion doubles"]);
    let pasting =
        format!("#define P(a) a##a\n#define D(a) P(a)\nint {}x{};", "D(".repeat(40), ")".repeat(40));
    assert_refused(&pasting, &["tiny.h", "more than 1024 MiB of memory"]);
}

#[test]
fn a_long_macro_fails_alone_unless_there_are_many() {
    let doubling = numbered(13, |new, old| format!("#define B{new} B{old} B{old}"));
    let long = format!("#define B0 \"{}\"\n{doubling}", "w".repeat(200));
    assert!(outline(&parse(&long).unwrap()).ends_with("B13 at tiny.h:14: its expansion is too long\n"));
    let copies = numbered(16, |new, _| format!("#define C{new} B13"));
    assert_refused(&(long + &copies), &["the macros together expand"]);
}

#[test]
fn a_condition_on_a_name_that_a_real_compiler_may_define_is_refused() {
    let header = "#if __cplusplus > 1 || MINE || (defined __A && __A > 1)\n#elif __WORDSIZE == 64\n#endif\n";
    assert_refused(header, &["tiny.h:2", "`__WORDSIZE`", "`undefined`"]);
    assert_refused("#pragma GCC system_header\n#if _POSIX_VERSION\n#endif\n", &["`_POSIX_VERSION`"]);
    let folder = folder_with(&[("tiny.h", header.as_bytes())]);
    for keys in ["undefined = ['__WORDSIZE']", "defines = ['__WORDSIZE=64']"] {
        assert_eq!(parse_in(folder.path(), "tiny.h", keys).unwrap().items.len(), 0);
    }
}

#[test]
fn an_include_cycle_is_refused() {
    assert_refused("#include \"tiny.h\"\n#include \"tiny.h\"\n", &["includes nest more than 64"]);
}

#[test]
fn a_huge_file_is_refused_unread() {
    let folder = folder_with(&[]);
    File::create(folder.path().join("tiny.h")).unwrap().set_len(limits::FILE_BYTES + 1).unwrap();
    assert!(parse_in(folder.path(), "tiny.h", "").unwrap_err().to_string().contains("larger than 32 MiB"));
}
