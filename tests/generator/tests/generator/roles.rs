//! Each parameter role, through generated wrappers into a C library.

use std::process::Command;

use test_support::run;

use crate::init::run_program;
use crate::tiny::Tiny;

pub const HEADER: &str = "
#include <stddef.h>
#define TINY_NAME_SIZE 4
#define TINY_PAIR_VERSION 7
typedef enum { TINY_OK, TINY_BAD, TINY_SMALL, TINY_BUSY, TINY_ABSENT, TINY_OLD } tiny_status;
typedef struct { int version; int a; int b; } tiny_pair;
typedef struct { int kind; union { int whole; float real; }; } tiny_value;
struct tiny_wide { char tag; _Alignas(32) int far; short rest[]; };
extern const int tiny_answer;
tiny_status tiny_sum(const tiny_pair *pair, int *extra, int *sum);
tiny_status tiny_pair_get(tiny_pair *pair);
tiny_status tiny_double(int *value);
tiny_status tiny_add(const int *left, const int *right, int *sums, unsigned char count);
tiny_status tiny_fill(void *bytes, size_t size);
tiny_status tiny_corners(const int in[2], int out[2], void *reserved);
tiny_status tiny_name(const char *prefix, char *name, int size);
tiny_status tiny_label(const char **label);
tiny_status tiny_list(int *items, size_t *count);
tiny_status tiny_grow(int *items, unsigned *count);
tiny_status tiny_table(const short **table, int *count);
tiny_status tiny_poll(int busy);
tiny_status tiny_fail(int code, int *untouched);
tiny_status tiny_newer(void);
const char *tiny_motto(void);
int tiny_total(int count, ...);
int tiny_unreviewed(int *pointer);
";

pub const LIBRARY: &str = r#"
#include <stdarg.h>
#include <string.h>
#include "include/tiny.h"
const int tiny_answer = 42;
tiny_status tiny_sum(const tiny_pair *p, int *extra, int *sum) { *sum = p->a + p->b + (extra ? *extra : 0); return TINY_OK; }
tiny_status tiny_pair_get(tiny_pair *p) { p->a = 5; return p->version == TINY_PAIR_VERSION ? TINY_OK : TINY_BAD; }
tiny_status tiny_double(int *value) { *value *= 2; return TINY_OK; }
tiny_status tiny_add(const int *l, const int *r, int *sums, unsigned char n) { while (n--) sums[n] = l[n] + (r ? r[n] : 0); return TINY_OK; }
tiny_status tiny_fill(void *bytes, size_t size) { memset(bytes, 9, size); return TINY_OK; }
tiny_status tiny_corners(const int in[2], int out[2], void *r) { out[0] = in[1]; out[1] = in[0]; return r ? TINY_BAD : TINY_OK; }
tiny_status tiny_name(const char *prefix, char *name, int size) { strncpy(name, prefix, size); return TINY_OK; }
tiny_status tiny_label(const char **label) { *label = "caf\xe9"; return TINY_OK; }
tiny_status tiny_list(int *items, size_t *n) { if (!items) *n = 300; else for (size_t i = 0; i < *n; i++) items[i] = i; return TINY_OK; }
tiny_status tiny_grow(int *items, unsigned *n) { if (*n < 200) return TINY_SMALL; *n = 200; items[199] = 1; return TINY_OK; }
tiny_status tiny_table(const short **table, int *n) { static const short t[] = {3, 4}; *table = t; *n = 2; return TINY_OK; }
tiny_status tiny_poll(int busy) { return busy ? TINY_BUSY : TINY_OK; }
tiny_status tiny_fail(int code, int *untouched) { return code; }
const char *tiny_motto(void) { return "small"; }
int tiny_total(int n, ...) { va_list v; va_start(v, n); int t = 0; while (n--) t += va_arg(v, int); va_end(v); return t; }
"#;

pub const SPEC: &str = r#"
format = 2
[library]
title = "Tiny"
headers = ["tiny.h"]
prefixes = ["tiny"]
file = [{ linux = "libtiny.so.1" }]

[status]
type = "tiny_status"
success = "TINY_OK"
failure = "TINY_ABSENT"
missing = "TINY_OLD"
too_small = "TINY_SMALL"
hints.TINY_BAD = "Mind the \"input\"."

[function]
tiny_sum = { params = { pair = "in", extra = "optional in", sum = "out" }, safe = "Adds.\n```\npanic!()\n```" }
tiny_pair_get.params.pair = "out"
tiny_double = { params.value = "inout", rename = "twice" }
tiny_add.params = { left = "in[count]", right = "optional in[count]", sums = "out[count]" }
tiny_add.bounds = { left = [-5, 99], count = [0, 200] }
tiny_fill.params.bytes = "inout[size]"
tiny_corners.params = { in = "in[2]", out = "out[2]", reserved = "null" }
tiny_name.params = { prefix = "string", name = "string_out[size; TINY_NAME_SIZE]" }
tiny_label.params.label = "string_out"
tiny_list.params.items = "fetch[count]"
tiny_grow.params.items = "fetch[count; 4]"
tiny_table.params.table = "copy[count]"
tiny_poll.bounds.busy = [0, "TINY_NAME_SIZE"]
tiny_poll.also_ok = ["TINY_BUSY"]
tiny_fail.params.untouched = "out"
tiny_motto.returns = "string"
tiny_unreviewed.failure = "-TINY_OLD"

[struct.tiny_pair]
version = { field = "version", value = "TINY_PAIR_VERSION" }
"#;

const PROGRAM: &str = r#"
    use tiny_bindings::v1_0::tiny;
    let pair = tiny_pair { a: 1, b: 2, ..Default::default() };
    let safe_sum: fn(&tiny_pair, Option<&i32>) -> tiny::Result<i32> = tiny::sum;
    assert_eq!((safe_sum(&pair, None).unwrap(), safe_sum(&pair, Some(&4)).unwrap()), (3, 7));
    assert_eq!(tiny::pair_get().unwrap().a, 5);
    let mut value = 21;
    tiny::twice(&mut value).unwrap();
    assert_eq!(value, *tiny_answer().unwrap());

    assert_eq!(tiny::add(&[1, 2], Some(&[10, 20])).unwrap(), [11, 22]);
    assert_eq!(tiny::add(&[1, 2], None).unwrap(), [1, 2]);
    assert_eq!(tiny::add(&[], None).unwrap(), []);
    println!("{}", tiny::add(&[1, 2], Some(&[1])).unwrap_err());
    println!("{}", tiny::add(&[0; 256], None).unwrap_err());
    assert_eq!((tiny::add(&[-5, 99], None).unwrap(), tiny::poll(4).unwrap()), (vec![-5, 99], false));
    println!("{}", tiny::add(&[1, -6], None).unwrap_err());
    println!("{}", tiny::add(&[0; 201], None).unwrap_err());
    println!("{}", tiny::poll(5).unwrap_err());
    let mut bytes = [0; 3];
    tiny::fill(&mut bytes[..2]).unwrap();
    assert_eq!(bytes, [9, 9, 0]);
    assert_eq!(tiny::corners(&[1, 2]).unwrap(), [2, 1]);

    assert_eq!(&*tiny::name(c"ab").unwrap(), c"ab");
    assert_eq!(&*tiny::name(c"abcdef").unwrap(), c"abcd");
    assert_eq!(tiny::label().unwrap().as_bytes(), b"caf\xe9");
    assert_eq!(&*tiny::motto().unwrap(), c"small");

    assert_eq!(tiny::list().unwrap(), Vec::from_iter(0..300));
    assert_eq!(tiny::grow().unwrap()[199..], [1]);
    assert_eq!(tiny::table().unwrap(), [3, 4]);
    assert_eq!((tiny::poll(0).unwrap(), tiny::poll(1).unwrap()), (true, false));
    assert_eq!(tiny_total().unwrap()(2, 30, 12), 42);

    println!("{}", tiny::fail(1).unwrap_err());
    assert_eq!(tiny::fail(99).unwrap_err().code(), Some(99));
    assert!(tiny::newer().unwrap_err().to_string().contains("tiny_newer"));
    assert_eq!((tiny_newer(), tiny_unreviewed(&mut value)), (TINY_OLD, -5));
    assert!(tiny::is_available("tiny_sum") && !tiny::is_available("tiny_newer"));

    let mut number = tiny_value::default();
    number.set_real(1.0);
    assert_eq!(number.whole(), 0x3f80_0000);
    println!("far at {}", std::mem::offset_of!(tiny_wide, far));
"#;

pub fn built(header: &str, spec: &str, library: &str) -> Tiny {
    let project = compiled(header, library);
    project.write("specs/tiny.toml", spec);
    project
}

/// What `init` makes of `header`, beside the library that gcc makes of the C code `library`.
pub fn compiled(header: &str, library: &str) -> Tiny {
    let project = Tiny::new(header);
    project.write("tiny.c", library);
    let mut gcc = Command::new("gcc");
    run(gcc.args(["-shared", "-fPIC", "-o", "libtiny.so.1", "tiny.c"]).current_dir(&project.root)).expect(0);
    project
}

#[test]
fn every_role_carries_its_values() {
    let project = built(HEADER, SPEC, LIBRARY);
    run_program(&project, "tiny", PROGRAM).prints(&[
        "tiny_add: slices that share a length have 2 and 1 elements",
        "tiny_add: 256 elements are more than its count can hold",
        "tiny_add: each element of `left` must be from -5 to 99, not -6",
        "tiny_add: the number of elements must be from 0 to 200, not 201",
        "tiny_poll: `busy` must be from 0 to 4, not 5",
        "tiny_fail failed with TINY_BAD (1). Mind the \"input\".",
        "far at 32",
    ]);
    let coverage = project.read("generated/reports/coverage.md");
    assert!(coverage.contains("| `tiny_unreviewed` | 1.0 | `int *pointer` has no role yet. |"), "{coverage}");
    let wrappers = project.read("generated/src/revisions/tiny/v1_0/wrappers.rs");
    assert!(!wrappers.contains("```"), "a spec's text became a doctest");
}

#[test]
fn a_later_release_may_wrap_an_unchanged_function_in_another_way() {
    let added = "tiny_status tiny_later(int *value);\n";
    let spec = format!(
        "{}[[function.tiny_double]]\nuntil = '1.0'\nparams.value = 'raw'\nsafety = 'It is live.'\n\
         [[function.tiny_double]]\nsince = '2.0'\nparams.value = 'inout'\n\
         [function.tiny_later]\nparams.value = 'out'\n",
        SPEC.replace("tiny_double = {", "# {")
    );
    let library = format!("{LIBRARY}tiny_status tiny_later(int *value) {{ *value = 3; return TINY_OK; }}");
    let project = built(HEADER, &spec, &library);
    project.write("next/tiny.h", format!("{HEADER}{added}"));
    project.append("specs/project.toml", "[release.'2.0']\ninclude = 'next'\n");
    project.replace("specs/project.toml", "default_features = [", "default_features = ['v2-0', ");
    let main = r#"
        use tiny_bindings::{v1_0, v2_0};
        let mut value = v2_0::tiny::later().unwrap();
        v2_0::tiny::double(&mut value).unwrap();
        v1_0::tiny::double(&raw mut value).unwrap();
        tiny_double(&raw mut value);
        println!("3 became {value}");
    "#;
    run_program(&project, "tiny", main).prints(&["3 became 24"]);
}
