//! The keys that say how headers are read: `standard_headers`, `stand_ins`, `cplusplus` and `forwarders`.

use std::process::Command;

use test_support::{repository, run, toolkit};

use crate::init::run_program;
use crate::tiny::Tiny;

const HEADER: &str = r#"
#include "half.h"
#ifdef __cplusplus
extern "C" {
#endif
typedef struct { long words[3]; } descriptor;
int __tiny_add_1_0(int left, const int *right);
static inline int tiny_add(int left, int *right) { return __tiny_add_1_0(left, right); }
static inline int tiny_plus(int left, int *right) { return __tiny_add_1_0(left, right); }
int tiny_start_internal(descriptor *it, unsigned long long unused, size_t size, int times);
static inline int tiny_start(descriptor *it, unsigned long long unused, int times) {
    return tiny_start_internal(it, unused, sizeof(*it), times);
}
int tiny_minus(int left, int right);
static inline int tiny_swapped(int left, int right) { return tiny_minus(right, left); }
static inline int tiny_narrowed(long left, int right) { return tiny_minus(left, right); }
static inline int tiny_twice(int left, int right) { return tiny_minus(left, right) + tiny_minus(left, right); }
#ifdef __cplusplus
int tiny_bits(const half *value);
typedef struct { int a; } late;
int tiny_late(late *value);
}
int tiny_minus(float overloaded);
int tiny_mangled(void);
#endif
"#;

const LIBRARY: &str = "
int __tiny_add_1_0(int left, const int *right) { return left + *right; }
int tiny_start_internal(void *it, unsigned long long unused, unsigned long size, int times) { return size * times; }
int tiny_bits(const unsigned short *value) { return *value; }
";

#[test]
#[ignore = "is slow"]
fn stand_ins_forwarders_and_functions_for_cplusplus_reach_the_library() {
    let project = Tiny::new(HEADER);
    project.write("include/half.h", "#error the real one\n");
    project.write("templates/half.h", "#include <stddef.h>\ntypedef struct { unsigned short x; } half;\n");
    let keys = "[library]\nstand_ins.'half.h' = 'half.h'\ncplusplus = true\nforwarders = true\n";
    project.replace("specs/tiny.toml", "[library]\n", keys);
    project.append("specs/tiny.toml", "[function.tiny_start]\nparams.it = 'out'\nreturns = 'value'\n");
    project.write("tiny.c", LIBRARY);
    let flags = ["-shared", "-fPIC", "tiny.c", "-o", "libtiny.so.1"];
    run(Command::new("gcc").current_dir(&project.root).args(flags)).expect(0);
    let main = "assert_eq!((tiny_add(1, &mut 2), tiny_plus(3, &mut 4)), (3, 7));
        assert_eq!(tiny_start(&mut descriptor::default(), 0, 2), 48);
        assert_eq!(tiny_bindings::v1_0::tiny::tiny_start(0, 3).unwrap().0, 72);
        assert_eq!(tiny_bits(&half { x: 9 }), 9);";
    run_program(&project, "tiny", main);
    let (coverage, sys) =
        (project.read("generated/reports/coverage.md"), project.module("generated/src/v1_0/tiny/sys.rs"));
    for name in ["tiny_swapped", "tiny_narrowed", "tiny_twice", "tiny_late"] {
        assert!(coverage.contains(name) && !sys.contains(name), "{name}");
    }
    assert!(coverage.contains("only C++ declares") && !sys.contains("tiny_mangled"), "{coverage}");

    project.replace("specs/tiny.toml", "= 'half.h'", "= 'halve.h'");
    project.refuses(&mut project.command(&["regenerate"]), &["no template `templates/halve.h`", "tiny.toml"]);
}

#[test]
fn a_project_without_standard_headers_has_the_built_in_ones() {
    let project = Tiny::new(
        "#include <errno.h>\n#ifndef ENOTSUP\n#define ENOTSUP 156384713\n#endif\n#define REFUSED ENOTSUP\n\
         #if __WORDSIZE == 64\n#endif\n",
    );
    let constants = || project.read("generated/src/revisions/tiny/v1_0/constants.rs");
    assert!(!project.run(&["regenerate"]).expect(0).stderr.contains("warning"));
    assert!(constants().contains("REFUSED: c_int = 95;"));
    project.refuses(project.command(&["regenerate"]).env("CC", "false"), &["cannot ask `false`", "built-in"]);

    project.replace("specs/project.toml", "standard_headers = \"system\"\n", "");
    project.refuses(&mut project.command(&["regenerate"]), &["standard_headers", "`__WORDSIZE`"]);
    project.replace("include/tiny.h", "__WORDSIZE", "64");
    project.run(&["regenerate"]).expect(0);
    assert!(constants().contains("REFUSED: c_int = 156384713;"));
}

#[test]
#[ignore = "needs g++"]
fn the_stand_ins_for_halves_have_the_layouts_of_nvidias_classes() {
    let scratch = Tiny::empty("halves");
    let mut program =
        "#include <cstddef>\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\nnamespace ours {\n".to_owned();
    for header in ["cuda_fp16.h", "cuda_bf16.h"] {
        program += &format!("#include {:?}\n", repository().join("templates/include").join(header));
    }
    program += "}\n#define SAME(fact, name, ...) static_assert(fact(name, ##__VA_ARGS__) == fact(ours::name, ##__VA_ARGS__));\n";
    for (one, two) in [("__half", "__half2"), ("__nv_bfloat16", "__nv_bfloat162")] {
        program += &format!(
            "SAME(sizeof, {one}) SAME(alignof, {one}) SAME(sizeof, {two}) SAME(alignof, {two}) SAME(offsetof, {two}, y)\n"
        );
    }
    scratch.write("check.cpp", program);
    // Later releases need the headers of another wheel.
    let mut compiler = Command::new("g++");
    run(compiler
        .args(["-fsyntax-only", "-I"])
        .arg(toolkit("11.8").join("include"))
        .arg(scratch.path("check.cpp")))
    .expect(0);
}

#[test]
fn each_line_of_a_comment_is_a_line_of_the_docs() {
    let declarations =
        ["enum mode { FAST };", "struct hidden;", "struct point { int x; };", "void run(void);"];
    let tiny =
        Tiny::new(declarations.map(|it| format!("/** First line.\n * Second line. */\n{it}\n")).concat());
    tiny.replace("specs/tiny.toml", "[library]\n", "[library]\ndoxygen = true\n");
    tiny.run(&["regenerate"]).expect(0);
    let sources = tiny
        .output()
        .into_iter()
        .filter(|(path, _)| path.ends_with("types.rs") || path.ends_with("functions.rs"));
    let text = String::from_utf8(sources.flat_map(|(_, bytes)| bytes).collect()).unwrap();
    let lines_with = |phrase| Vec::from_iter(text.split(['\n', '"']).filter(|line| line.contains(phrase)));
    assert_eq!(lines_with("First line.").len(), 4, "{text}");
    assert!(lines_with("First line.").iter().all(|line| line.ends_with("First line.")), "{text}");
}
