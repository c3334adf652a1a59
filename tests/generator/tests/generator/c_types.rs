//! Unusual C types: those that are bound carry gcc's values, and the others are listed with a reason.

use crate::init::run_program;
use crate::roles::compiled;
use crate::tiny::Tiny;

const HEADER: &str = "
#include <stdarg.h>
#include <stdint.h>
typedef struct n n_t;
typedef void (*cb)(n_t *);
struct n { cb f; int calls; };
void tiny_visit(n_t *node);

struct clash { int a:3; int set_a:3; int set_b:3; int b:3; int type:3; int type_:3; };
struct fields { int in; int in_; int id_union; union { int id; float real; }; int low:3; char _bytes_at_16; };
void tiny_print_clash(const struct clash *clash, const struct fields *fields);

struct __attribute__((packed, aligned(8))) r { uint32_t a; uint64_t b; };
struct __attribute__((aligned(16))) wide { int x; };
struct __attribute__((packed)) holds_wide { char tag; struct wide wide; };
struct some { char tag; struct __attribute__((packed)) { char c; }; int across __attribute__((packed)); int last; };
void tiny_print_packed(const struct r *r, struct r copy, struct holds_wide *holder, struct some some);

struct spaced { float a; float b __attribute__((aligned(8))); };
struct spaced tiny_swap(struct spaced pair);

typedef int (*logger)(const char *format, va_list arguments);
int tiny_vprint(const char *format, va_list arguments);
int tiny_log(logger to);
";

const LIBRARY: &str = r#"
#include <stddef.h>
#include <stdio.h>
#include "include/tiny.h"
void tiny_visit(n_t *node) { node->f(node); }
void tiny_print_clash(const struct clash *c, const struct fields *f) {
    printf("clash %d %d %d %d %d %d\n", c->a, c->set_a, c->set_b, c->b, c->type, c->type_);
    printf("fields %d %d %d %d %d %d\n", f->in, f->in_, f->id_union, f->id, f->low, f->_bytes_at_16);
}
void tiny_print_packed(const struct r *r, struct r copy, struct holds_wide *holder, struct some some) {
    printf("C: %zu %zu %zu\n", sizeof *r, _Alignof(struct r), offsetof(struct r, b));
    printf("packed %u %lx %lx %d %d %d\n", r->a, r->b, copy.b, holder->wide.x, some.across, some.last);
}
struct spaced tiny_swap(struct spaced pair) { return (struct spaced){ pair.b, pair.a }; }
int tiny_vprint(const char *format, va_list arguments) { return vprintf(format, arguments); }
static int call(logger to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    return to(format, arguments);
}
int tiny_log(logger to) { return call(to, "logged %d %.1f %s\n", 7, 2.5, "on"); }
"#;

const PROGRAM: &str = r#"
    use std::ffi::{c_char, c_void};
    use tiny_bindings::Unaligned;

    unsafe extern "C" fn count(node: *mut n_t) { unsafe { (*node).calls += 1 } }
    let mut node = n { f: Some(count), calls: 4 };
    tiny_visit(&mut node);
    assert_eq!(node.calls, 5);

    let (mut c, mut f) = (clash::default(), fields::default());
    c.set_a(1);
    c.set_set_a_(2);
    c.set_set_b(3);
    c.set_b_(-1);
    c.set_type(-2);
    c.set_type__(-3);
    assert_eq!([c.a(), c.set_a_(), c.set_b(), c.b_(), c.type_(), c.type__()], [1, 2, 3, -1, -2, -3]);
    (f.in__, f.in_, f.id_union, f._bytes_at_16) = (1, 2, 3, 6);
    f.set_id(4);
    f.set_low(-4);
    tiny_print_clash(&c, &f);

    let packed = r { a: 7, b: Unaligned(0x1122_3344_5566_7788) };
    let mut holder = holds_wide { tag: 1, wide: Unaligned(wide { x: 9 }) };
    let mut partly = some::default();
    (partly.across.0, partly.last) = (-5, 6);
    tiny_print_packed(&packed, packed, &mut holder, partly);
    println!("Rust: {} {} {}", size_of::<r>(), align_of::<r>(), std::mem::offset_of!(r, b));

    let mut pair = spaced::default();
    (pair.a, pair.b) = (1.5, 2.5);
    let swapped = tiny_swap(pair);
    assert_eq!((swapped.a, swapped.b), (2.5, 1.5));

    unsafe extern "C" fn forward(format: *const c_char, rest: *mut c_void) -> i32 { unsafe { tiny_vprint(format, rest) } }
    assert_eq!(tiny_log(Some(forward)), 16);
"#;

#[test]
#[ignore = "is slow"]
fn unusual_records_and_a_va_list_carry_their_values() {
    run_program(&compiled(HEADER, LIBRARY), "tiny", PROGRAM).prints(&[
        "clash 1 2 3 -1 -2 -3\nfields 1 2 3 4 -4 6\n",
        "C: 16 8 4\n",
        "Rust: 16 8 4\n",
        "packed 7 1122334455667788 1122334455667788 9 -5 6\n",
        "logged 7 2.5 on\n",
    ]);
}

#[test]
fn what_rust_has_no_form_of_is_listed_with_its_reason() {
    let rows = [
        ("long double precise(void);", "precise", "tiny.h:2 | Rust has no `long double`"),
        ("struct sample { double _Complex z; };", "sample", "tiny.h:3 | Rust has no complex numbers"),
        ("void record(struct sample *sample);", "record", "It needs `sample`"),
        ("typedef float lanes __attribute__((vector_size(16)));", "lanes", "cannot pass vector types"),
        ("extern _Atomic int shared;", "shared", "Rust has no `_Atomic` types"),
        ("typedef int wide __attribute__((aligned(16)));", "wide", "cannot change the alignment"),
        ("struct saved { va_list rest; };", "saved", "cannot make a `va_list`"),
        ("int __attribute__((ms_abi)) other(void);", "other", "C's calling convention"),
        ("static inline int twice(int x) { return 2 * x; }", "twice", "it is defined in the header"),
        ("extern _Thread_local int last;", "last", "it is thread-local"),
        ("struct opaque by_value(void);", "by_value", "an opaque type by value"),
        (
            "typedef struct { int x; } odd __attribute__((aligned(8)));",
            "odd",
            "not a multiple of its alignment",
        ),
        (
            "struct gap { float a; long :0; float b; }; void take(struct gap);",
            "take",
            "would not pass as C does",
        ),
        (
            "typedef struct { long x[4]; } big __attribute__((aligned(32))); void push(big);",
            "push",
            "would not pass as C does",
        ),
        ("typedef struct gap (*maker)(void);", "maker", "would not pass as C does"),
    ];
    let declarations: Vec<&str> = rows.iter().map(|(declaration, ..)| *declaration).collect();
    let project =
        Tiny::new(format!("#include <stdarg.h>\n{}\nvoid lend(struct gap *);", declarations.join("\n")));
    project.run(&["regenerate"]).expect(0);
    let coverage = project.read("generated/reports/coverage.md");
    let left_out = coverage.rsplit("###").next().unwrap();
    for (_, name, reason) in rows {
        let row = left_out.lines().find(|row| row.starts_with(&format!("| `{name}` |")));
        assert!(row.is_some_and(|row| row.contains(reason)), "{name} in:\n{left_out}");
    }
    assert!(!left_out.contains("`lend`") && !left_out.contains("`gap`"), "{left_out}");
}

#[test]
fn the_length_of_an_array_parameter_forks_no_type() {
    let header = "typedef void (*sink)(char out[20]); struct job { void (*done)(char out[20]); };
        void tiny_run(struct job job, sink to, void (*also)(char out[20]));";
    let project = Tiny::new(header);
    project.write("next/tiny.h", header.replace("20", "32"));
    project.append("specs/project.toml", "[release.'2.0']\ninclude = 'next'\n");
    project.run(&["regenerate"]).expect(0);
    let has_types =
        |release: &str| project.path(&format!("generated/src/revisions/tiny/{release}/types.rs")).exists();
    assert!(has_types("v1_0") && !has_types("v2_0"));
}
