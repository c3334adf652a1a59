//! A struct's initialiser macro becomes a constant with the bytes that gcc gives it.

use std::process::Command;

use test_support::{run, tree};

use crate::init::run_program;
use crate::tiny::Tiny;

const TYPES: &str = "\
#include <stddef.h>
typedef enum { OFF, ON } tiny_switch;
typedef struct { unsigned version; void (*notify)(int); } tiny_callbacks;
typedef struct tinyConfig_v2 {
    size_t size;
    tiny_callbacks callbacks;
    tiny_switch mode;
    float ratio;
    char label[8];
    short grid[2][2];
    union { int id; char tag; };
    unsigned low : 3, : 2;
    int high : 5;
    union { char small; long large; } type;
    void *cookie;
} tinyConfig_t;
typedef struct __attribute__((packed, aligned(8))) { char first; long second; } tiny_tight;
typedef struct { const char *name; } tiny_named;
void tiny_notify(int code);
#define TINY_CALLBACKS_INIT { 1 }
#define TINY_CALLING_INIT ((tiny_callbacks){ 1, tiny_notify })
#define TINY_NAMED_DEFAULTS { \"x\" }
";

/// Each macro with its struct.
const MACROS: [(&str, &str, &str); 7] = [
    (
        "TINY_CONFIG_INITIALIZER",
        "tinyConfig_t",
        "{ sizeof(tinyConfig_t), TINY_CALLBACKS_INIT, ON, -1, \"é\", { { 1 }, { 2, 3 } }, { 4 }, 5, -6, { 7 }, (void *)8, }",
    ),
    ("TINY_CONFIG_INIT", "tinyConfig_t", "{ 1, 2, NULL, ON, .5, { \"ab\" }, 1, 2, 3, 4, 5, 6, 7, 8 }"),
    (
        "TINY_DESIGNATED",
        "tinyConfig_t",
        "((tinyConfig_t){ .grid[0][1] = 5, 6, .tag = 'a', 3, .type.large = -1, .type = { 2 }, .size = 9, \
         (tiny_callbacks){ .version = 4 } })",
    ),
    ("TINY_CONFIG_DEFAULT", "tinyConfig_t", "{ 0 }"),
    ("TINY_INIT_TIGHT", "tiny_tight", "{ 1, 2 }"),
    ("TINY_USUAL", "tiny_callbacks", "{ 3, 0 }"),
    ("TINY_CALLBACKS_DEFAULT", "tiny_callbacks", "{}"),
];

#[test]
#[ignore = "is slow"]
fn initializers_have_gccs_bytes_and_one_can_be_the_default() {
    let (mut header, mut library, mut main) = (TYPES.to_owned(), String::new(), String::new());
    for (name, ty, body) in MACROS {
        header += &format!("#define {name} {body}\nint is_{name}(const {ty} *value);\n");
        library += &format!(
            "int is_{name}(const {ty} *value) {{ const {ty} c = {name}; return EQUAL_{ty}(c, (*value)); }}\n"
        );
        main += &format!("assert_eq!(is_{name}(&{name}), 1, \"{name}\");\n");
    }
    // Member by member, as padding may hold anything.
    let equal = "#include <string.h>\n#include \"include/tiny.h\"\n#define SAME(f) !memcmp(&c.f, &value->f, sizeof c.f)\n\
        #define EQUAL_tiny_tight(c, v) SAME(first) && SAME(second)\n\
        #define EQUAL_tiny_callbacks(c, v) SAME(version) && SAME(notify)\n\
        #define EQUAL_tinyConfig_t(c, v) SAME(size) && SAME(callbacks.version) && SAME(callbacks.notify) && \
        SAME(mode) && SAME(ratio) && SAME(label) && SAME(grid) && SAME(tag) && c.low == v.low && \
        c.high == v.high && SAME(type.small) && SAME(cookie)\n";
    let project = Tiny::new(header);
    project.write("tiny.c", equal.to_owned() + &library);
    let flags = ["-shared", "-fPIC", "-w", "tiny.c", "-o", "libtiny.so.1"];
    run(Command::new("gcc").current_dir(&project.root).args(flags)).expect(0);
    project.append(
        "specs/tiny.toml",
        "[struct.tinyConfig_t]\ndefault = 'TINY_CONFIG_INITIALIZER'\n[struct.tiny_callbacks]\ndefault = 'TINY_USUAL'\n",
    );
    main += "assert_eq!(is_TINY_CONFIG_INITIALIZER(&Default::default()), 1);
        assert_eq!(tiny_callbacks::default().version, 3);
        assert_eq!(std::ffi::CStr::from_ptr(TINY_NAMED_DEFAULTS.name), c\"x\");";
    run_program(&project, "tiny", &main);
    assert!(project.read("generated/reports/coverage.md").contains("TINY_CALLING_INIT"));

    project.replace("specs/tiny.toml", "TINY_USUAL", "TINY_CALLING_INIT");
    project.refuses(
        &mut project.command(&["regenerate"]),
        &["`TINY_CALLING_INIT` is no macro or `const` variable that initialises"],
    );
}

#[test]
fn each_release_has_its_own_default() {
    let header =
        |version: u32| format!("typedef struct {{ int version; }} s;\n#define S_INIT {{ {version} }}\n");
    let project = Tiny::new(header(1));
    project.write("next/tiny.h", header(2));
    project.append("specs/project.toml", "[release.'2.0']\ninclude = 'next'\n");
    project.append("specs/tiny.toml", "[struct.s]\ndefault = 'S_INIT'\n");
    project.run(&["regenerate"]).expect(0).prints(&["0 breaking"]);
    let sources = tree(&project.path("generated/src/revisions/tiny/v2_0")).into_values().flatten().collect();
    assert!(String::from_utf8(sources).unwrap().contains("impl Default for s"));
}
