//! Fakes of projects that `init` makes.

use serde_json::json;
use test_support::fakes::Fakes;

use super::Program;
use crate::tiny::Tiny;

const HEADER: &str = r#"
#include <stdarg.h>
#include <stddef.h>
#define TINY_VERSION "1.2 \"*/\\ ??/"
typedef enum { TINY_OK = 7, TINY_BUSY = -3 } tiny_status;
typedef struct tiny_file *tiny_handle;
typedef struct { float x, y, z; } tiny_floats;
typedef struct { double weight; int count; } tiny_mixed;
typedef struct { char text[40]; long last; } tiny_large;
typedef struct __attribute__((packed)) { char tag; int value; } tiny_packed;
typedef struct { unsigned low : 3; int wide : 20; union { int number; float real; }; } tiny_bits;
extern const int tiny_limit;
extern __thread long tiny_last;
const char *tiny_version(void);
tiny_status tiny_open(const char *path, tiny_handle *handle);
tiny_status tiny_close(tiny_handle *handle);
tiny_status tiny_query(tiny_bits *bits);
tiny_handle tiny_new(void);
char *tiny_dump(void);
tiny_large tiny_mix(tiny_floats floats, tiny_packed packed, tiny_mixed mixed, tiny_large large, long double, short größe);
tiny_floats tiny_origin(void);
int tiny_print(const char *format, ...);
int tiny_print_list(const char *format, va_list);
int allocate(int (*function_0)(void), int result) __asm__("tiny.renamed");
"#;

const PROGRAM: &str = r#"
#include "tiny.h"
int main(void) {
    tiny_handle first = NULL, second = NULL, kept;
    assert(!strcmp(tiny_version(), TINY_VERSION) && !tiny_limit && !tiny_last);
    assert(tiny_open("a", &first) == TINY_OK && tiny_open("b", &second) == TINY_OK && first && second && first != second);
    assert(tiny_new() && (kept = first, tiny_close(&first) == TINY_BUSY) && first == kept);

    tiny_bits *bits = guarded(sizeof *bits);
    assert(tiny_query(bits) == TINY_OK && bits->low == 5 && bits->wide == -2 && bits->real == 0.5f);
    tiny_large large = tiny_mix((tiny_floats){1, 2, 3}, (tiny_packed){'p', 4}, (tiny_mixed){5.5, 6}, (tiny_large){"seven", 8}, 9, -10);
    assert(!strcmp(large.text, "back") && large.last == 11 && tiny_origin().z == 12);
    free(tiny_dump());
    assert(tiny_print("%d", 1) == 0 && allocate(NULL, 13) == 0);
}"#;

const SCRIPT: &str = "
[tiny]
tiny_close.status = 'TINY_BUSY'
tiny_query.outputs.bits = { low = 5, wide = -2, real = 0.5 }
tiny_mix.returns = { text = 'back', last = 11 }
tiny_origin.returns.z = 12";

#[test]
fn values_of_every_kind_travel_as_gcc_passes_them_and_the_headers_text_stays_text() {
    let tiny = Tiny::new(HEADER);
    let keys = "[library.version]\nfunction = 'tiny_version'\nconstant = 'TINY_VERSION'\n\
                [status]\ntype = 'tiny_status'\nsuccess = 'TINY_OK'\nfailure = 'TINY_BUSY'\n";
    tiny.write("specs/tiny.toml", tiny.read("specs/tiny.toml") + keys);
    let fakes = Fakes::build_with(&mut tiny.command(&["fake"]));
    let program = Program::new(PROGRAM, |gcc| {
        gcc.arg("-I").arg(tiny.path("include")).arg("-L").arg(fakes.path()).arg("-ltiny")
    });
    program.run_on(&fakes, SCRIPT).expect(0);

    let calls = program.calls();
    let arguments = |name: &str| &calls.iter().find(|call| call["function"] == name).unwrap()["arguments"];
    let mixed = arguments("tiny_mix");
    assert_eq!(
        (&mixed["floats"], &mixed["packed"]),
        (&json!({"x": 1, "y": 2, "z": 3}), &json!({"tag": 112, "value": 4}))
    );
    assert_eq!(
        (&mixed["mixed"], &mixed["large"]),
        (&json!({"weight": 5.5, "count": 6}), &json!({"text": "seven", "last": 8}))
    );
    assert_eq!((&mixed["größe"], &arguments("allocate")["result"]), (&json!(-10), &json!(13)));
    assert_eq!(arguments("tiny_open")["path"], "a");
    program
        .run_on(&fakes, "tiny.tiny_query.outputs.bits.low = 8")
        .expect(2)
        .says(&["script.toml:1", "0 to 7"]);
}

#[test]
fn a_struct_that_grew_is_caught_without_any_role() {
    let header = |fields: &str| {
        format!("typedef struct {{ {fields} }} tiny_stats;\nint tiny_read(tiny_stats *stats);\n")
    };
    let tiny = Tiny::new(header("long calls;"));
    tiny.write("next/tiny.h", header("long calls, bytes;"));
    tiny.write("specs/project.toml", tiny.read("specs/project.toml") + "[release.'2.0']\ninclude = 'next'\n");
    let [old, new] =
        ["1.0", "2.0"].map(|release| Fakes::build_with(&mut tiny.command(&["fake", "--release", release])));
    let source = "#include \"tiny.h\"\nint main(void) { return tiny_read(guarded(sizeof(tiny_stats))); }";
    let program = Program::new(source, |gcc| {
        gcc.arg("-I").arg(tiny.path("include")).arg("-L").arg(old.path()).arg("-ltiny")
    });
    assert_eq!((program.run_on(&old, "").code, program.run_on(&new, "").code), (Some(0), None));
}

#[test]
fn a_symbol_that_would_be_assembly_is_refused() {
    let tiny = Tiny::new("int tiny_run(void) __asm__(\"tiny_run\\n.incbin \\\"secret\\\"\");\n");
    tiny.run(&["fake"]).expect(2).says(&["a fake cannot export the symbol"]);
}
