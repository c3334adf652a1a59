//! Breaks that are easy to miss, and changes that only look like one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rules::sides;
use super::{about, each, findings, project, text};
use crate::tiny::Tiny;

/// Headers as in `rules.rs`, with exactly the `id item`s that are not additions.
type Cases = &'static [(&'static str, &'static [&'static str])];

const BREAKS: Cases = &[
    (
        "#include <stdarg.h>\nstruct logger { «|int level;» void (*log)(const char *, va_list); };",
        &["field-moved logger"],
    ),
    ("struct precise { «|int first;» long double x; };", &["field-moved precise"]),
    ("struct wave { «float|double» _Complex z; };", &["field-retyped wave"]),
    ("typedef float lanes __attribute__((vector_size(«16|32»)));", &["type-changed lanes"]),
    ("int widen(«double|long double» x);", &["signature-changed widen"]),
    ("«int inlined(int a);|static inline int inlined(int a) { return a; }»", &["symbol-removed inlined"]),
    ("«int macroed(int a);|#define macroed(a) (a)»", &["symbol-removed macroed"]),
    ("«extern int hidden;|static int hidden;»", &["symbol-removed hidden"]),
    ("extern «|_Thread_local» int per_thread;", &["signature-changed per_thread"]),
    ("int «|__attribute__((ms_abi))» foreign(int a);", &["signature-changed foreign"]),
    ("typedef int («|__attribute__((ms_abi))» *foreign_hook)(int);", &["type-changed foreign_hook"]),
    ("int deeper(long «*|**» a);", &["signature-changed deeper"]),
    ("int shallower(void «**|*» a);", &["signature-changed shallower"]),
    ("int pointed(long «|*» a);", &["signature-changed pointed"]),
    ("struct indirect { long «*|**» a; };", &["field-retyped indirect"]),
    ("int rotated(«int a, int b, int c|int b, int c, int a»);", &["signature-changed rotated"]),
    ("struct sign { «int|unsigned» a : 3; };", &["field-retyped sign"]),
    (
        "typedef «int|unsigned» narrow; struct by_typedef { narrow a : 3; };",
        &["field-retyped by_typedef", "type-respelled narrow"],
    ),
    (
        "enum tilt { TILT_A «|, TILT_B = -1» }; struct by_enum { enum tilt a : 2; };",
        &["field-retyped by_enum"],
    ),
    ("void digest(char out[«20|32»]);", &["signature-changed digest"]),
    (
        "#define NAME_MAX_LEN «20|32»\nvoid get_name(char out[NAME_MAX_LEN]);",
        &["signature-changed get_name", "value-changed NAME_MAX_LEN"],
    ),
    ("typedef void (*on_key)(char key[«16|32»]);", &["type-changed on_key"]),
    (
        "#define OPT_URL 1\n#define OPT_HTTP_VERSION «2|9»\n#define OPT_PORT 3",
        &["value-changed OPT_HTTP_VERSION"],
    ),
    (
        "#define SET_URL 10\n#define SET_TLS_VERSION «20|90»\n#define SET_PORT 30",
        &["value-changed SET_TLS_VERSION"],
    ),
    ("#define GET_URL 1\n#define GET_VERSION «2|9»\n#define GET_PORT 3", &["value-changed GET_VERSION"]),
    ("#define VERB_GET 1\n#define VERB_PUT 2\n#define VERB_PATCH «3|4»", &["value-changed VERB_PATCH"]),
    ("#define KEY_A 10\n#define KEY_MAX_AGE «20|90»\n#define KEY_B 30", &["value-changed KEY_MAX_AGE"]),
    ("enum { L_LOW, «|L_MID,» L_MAX };", &["value-changed L_MAX"]),
    ("enum { TOP_A = 1, TOP_MAX_AGE = «4|5», TOP_B = 8 };", &["value-changed TOP_MAX_AGE"]),
    ("enum { ATTR_A, «|ATTR_B,» ATTR_BLOCK_SIZE };", &["value-changed ATTR_BLOCK_SIZE"]),
    ("#define TLS_VERSION_1_2 «3|4»", &["value-changed TLS_VERSION_1_2"]),
    ("#define ORDER_ROW_MAJOR «101|1»", &["value-changed ORDER_ROW_MAJOR"]),
    ("#define BUTTON_RELEASE «3|4»", &["value-changed BUTTON_RELEASE"]),
    ("#define PAGE_SIZE_IN_USE «4096|8192»", &["value-changed PAGE_SIZE_IN_USE"]),
    ("#define INVALID_ID «0xFFFFFFFF|0»", &["value-changed INVALID_ID"]),
    (
        "enum { «USED_A = 1, USED_B = 5|USED_A_V1 = 1, USED_A = 5» };",
        &["value-changed USED_A", "name-removed USED_B"],
    ),
    (
        "union number { double d; «|long l;» }; void by_value(union number it); void by_pointer(union number *it);",
        &["signature-changed by_value", "union-extended number"],
    ),
    (
        "struct boxed { union { float f; «|int i;» } u; }; struct boxed unbox(void);",
        &["signature-changed unbox", "union-extended boxed"],
    ),
    (
        "struct spare { double x; «double reserved|long y»; }; typedef void (*on_spare)(struct spare);",
        &["type-changed on_spare", "reserved-used spare"],
    ),
    // Carrying its size helps a struct only at its end, and only behind a pointer.
    (
        "struct sized_inner { long size; «|int b;» int a; }; int take_inner(struct sized_inner *it);",
        &["field-moved sized_inner"],
    ),
    (
        "struct sized_gap { int size; «|int b;» long a; }; int take_gap(struct sized_gap *it);",
        &["padding-used sized_gap"],
    ),
    (
        "struct sized_copy { long size; «|long a;» }; int take_copy(struct sized_copy it);",
        &["size-changed sized_copy"],
    ),
    (
        "struct buffer { long size; «|long a;» }; int take_buffer(struct buffer *it);",
        &["size-changed buffer"],
    ),
    (
        "struct event { int a; }; struct event2 { int a, b; }; «|struct event3 { int a, b, c; };»",
        &["record-superseded event2"],
    ),
    ("#define SAID_VALUE_VERSION «1|2»", &["value-changed SAID_VALUE_VERSION"]),
];

const FALSE_ALARMS: Cases = &[
    ("enum { RANK_A, RANK_MIN = RANK_A, RANK_B, «|RANK_C,» RANK_MAX };", &["sentinel-moved RANK_MAX"]),
    ("#define CUBLAS_VER_BUILD «4|7»", &["version-bumped CUBLAS_VER_BUILD"]),
    (
        "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR «10|11»\n#define CUDNN_PATCHLEVEL «2|0»",
        &["version-bumped CUDNN_MINOR", "version-bumped CUDNN_PATCHLEVEL"],
    ),
    (
        "#define NCCL_PATCH «3|7»\n#define NCCL_SUFFIX «\"\"|\"rc1\"»\n#define NCCL_VERSION_CODE «22703|22707»",
        &["version-bumped NCCL_PATCH", "version-bumped NCCL_SUFFIX", "version-bumped NCCL_VERSION_CODE"],
    ),
    (
        "#define ZSTD_VERSION_MAJOR 1\n#define ZSTD_VERSION_MINOR 2\n#define ZSTD_VERSION_RELEASE «3|4»",
        &["version-bumped ZSTD_VERSION_RELEASE"],
    ),
    ("#define LIB_FLAG 1\n#define LIB_VERSION «2|3»\n#define LIB_LIMIT 64", &["version-bumped LIB_VERSION"]),
    ("enum { CBID_A, «|CBID_B,» CBID_SIZE };", &["sentinel-moved CBID_SIZE"]),
    ("enum { ID_A, «|ID_B,» ID_SIZE, ID_FORCE_INT = 0x7fffffff };", &["sentinel-moved ID_SIZE"]),
    ("enum { KNOB_A, «|KNOB_B,» KNOB_TYPE_COUNTS };", &["sentinel-moved KNOB_TYPE_COUNTS"]),
    ("enum { SCALE_A, «|SCALE_B,» SCALE_END, SCALE_RESERVED = 0x7f };", &["sentinel-moved SCALE_END"]),
    (
        "enum { ROW_A, «|ROW_B,» ROW_LAST, ROW_COUNT };",
        &["sentinel-moved ROW_LAST", "sentinel-moved ROW_COUNT"],
    ),
    ("#define NO_PORT «-1|((unsigned)0xFFFFFFFF)»", &["constant-retyped NO_PORT"]),
    (
        "struct sized_config { long size; int a; «|int b; char *name;» }; int configure(struct sized_config *it);\n\
         #define CONFIG_SIZE sizeof(struct sized_config)",
        &["growth-sized sized_config", "size-followed CONFIG_SIZE"],
    ),
    (
        "struct sized_tail { long size; int a; «|int b;» }; int take_tail(struct sized_tail *it);",
        &["growth-sized sized_tail"],
    ),
    (
        "struct told { long data[«8|14»]; }; int init_told(struct told *it, long size);",
        &["growth-sized told"],
    ),
    (
        "typedef struct { long structSize; int a, b; «|int c;» } Params; int query(Params *it);\n\
         #define Params_STRUCT_SIZE (__builtin_offsetof(Params, «a|c») + sizeof(int))",
        &["growth-sized Params", "size-followed Params_STRUCT_SIZE"],
    ),
    ("struct bits { unsigned «int|char» a : 3; int b; };", &["field-respelled bits"]),
    ("void decayed(char «out[20]|*out»);", &[]),
    ("int typed(«void|long» *a);", &["signature-respelled typed"]),
    ("union wide { long l; «|double d;» }; void still_integer(union wide it);", &["union-extended wide"]),
    (
        "struct flat { char «reserved[8]|*p»; }; struct around { struct flat it; }; int take_around(struct around *it);",
        &["reserved-used flat"],
    ),
    ("«static inline int helper(void) { return 1; }|»", &["name-removed helper"]),
    ("struct plain { int a; }; «|struct plain2 { int a, b; };»", &[]),
    ("#define SAID_STAMP «1|2»", &["version-bumped SAID_STAMP"]),
    ("enum { SAID_A, «|SAID_B,» SAID_OTHER };", &["sentinel-moved SAID_OTHER"]),
    ("#define SAID_BYTES «8|16»", &["size-followed SAID_BYTES"]),
    ("#define SAID_DEFAULTS «1|3»", &["mask-widened SAID_DEFAULTS"]),
];

const ENTRIES: &str = "
[struct.'sized_*']
size_field = 'size'
[struct.told]
size_argument = true
[struct.'event*']
newest_only = true
[constant]
SAID_VALUE_VERSION.kind = 'value'
SAID_STAMP.kind = 'version'
SAID_OTHER.kind = 'count'
SAID_BYTES.kind = 'size'
SAID_DEFAULTS.kind = 'mask'
";

fn changed(header: &str) -> Tiny {
    let [old, new] = sides(header);
    let tiny = project(&[("1.0", &old), ("1.1", &new)]);
    tiny.replace("specs/tiny.toml", ", 'windows'", "");
    tiny
}

fn diff(tiny: &Tiny) -> Vec<Value> {
    findings(tiny.run(&["diff", "1.0", "1.1", "--format", "json"]))
}

/// All in one header, where a typedef keeps each case's macros from the next one's.
fn assert_verdicts(cases: Cases) -> Tiny {
    let parted = cases.iter().enumerate().map(|(at, case)| format!("{}\ntypedef int part{at};\n", case.0));
    let tiny = changed(&parted.collect::<String>());
    tiny.append("specs/tiny.toml", ENTRIES);
    let told = diff(&tiny).into_iter().filter(|it| it["severity"] != "added");
    let found: BTreeSet<String> =
        told.map(|it| format!("{} {}", text(&it["id"]), text(&it["item"]))).collect();
    let expected: BTreeSet<String> = cases.iter().flat_map(|case| case.1).map(|it| it.to_string()).collect();
    let (missed, extra) =
        (Vec::from_iter(expected.difference(&found)), Vec::from_iter(found.difference(&expected)));
    assert!(missed.is_empty() && extra.is_empty(), "missed {missed:#?}, and found {extra:#?}");
    tiny
}

#[test]
fn no_break_is_missed() {
    let tiny = assert_verdicts(BREAKS);
    tiny.run(&["diff", "1.0", "1.1", "--fail-on", "breaking"]).expect(1).prints(&[
        "number is passed in other registers",
        "+ void digest(char out[32])",
        "takes the event3 that it is handed for event2",
    ]);
}

#[test]
fn no_alarm_is_false() {
    assert_verdicts(FALSE_ALARMS).run(&["diff", "1.0", "1.1", "--fail-on", "breaking"]).expect(0);
}

#[test]
fn only_what_the_library_may_write_is_called_written() {
    let uses = [
        ("int f#(struct s# *it);", "written"),
        ("int f#(struct s# *input);", "read"),
        ("typedef struct s# *h#; int f#(h# it);", "written"),
        ("typedef struct s# *h#; int f#(const struct s# *it);", "read"),
        ("typedef const struct s# c#; int f#(c# *it);", "read"),
        ("int f#(const struct s# **it);", "read"),
        ("struct p# { struct s# *it; }; int f#(struct p# *input);", "read"),
        ("int f#(struct s# it);", "read"),
        ("struct s# *f#(void);", "read"),
        ("int f#(void (*visit)(struct s# *));", "read"),
    ];
    let case = |(at, (text, _)): (usize, &(&str, &str))| {
        format!("struct s# {{ int x; «|int y;» }}; {text}\n").replace('#', &at.to_string())
    };
    let tiny = changed(&uses.iter().enumerate().map(case).collect::<String>());
    tiny.append("specs/tiny.toml", "[function.'f*']\nparams.input = 'in'\n");
    let found = diff(&tiny);
    for (at, (declaration, access)) in uses.iter().enumerate() {
        let effect = &about(&found, &format!("s{at}"))["effects"]["old_code"];
        assert_eq!(*effect, format!("has up to 4 bytes {access} past its buffer"), "{declaration}");
    }
}

#[test]
fn what_is_not_compared_is_counted_and_listed_in_every_format() {
    const SAME: &str = "the two sides declare the same";
    let tiny = changed(
        "#define GUARD\n#define TWICE(x) («2|3» * (x))\nstatic inline int one(void) { return «1|2»; }",
    );
    let render = |format| tiny.run(&["diff", "1.0", "1.1", "--format", format]).expect(0);
    for format in ["text", "markdown", "html", "github"] {
        let page = render(format).prints(&["2 declarations not compared", "TWICE", "one"]).stdout;
        assert!(!page.contains(SAME) && !page.contains("GUARD"), "{page}");
    }
    let document: Value = serde_json::from_str(&render("json").stdout).unwrap();
    assert_eq!(Vec::from_iter(each(&document["not_compared"]).map(|it| text(&it["item"]))), ["TWICE", "one"]);
    changed("#define GUARD\nint f(void);").run(&["diff", "1.0", "1.1"]).expect(0).prints(&[SAME]);
}

#[test]
fn the_report_says_what_a_guard_does_about_a_compatible_change() {
    let tiny =
        changed("#define V «1|2»\nint v(void); struct s { char «reserved[8]|*p»; }; int f(struct s *it);");
    let guarded = "abi = 'per-release'\nversion = { function = 'v', constant = 'V' }\nplatforms";
    tiny.replace("specs/tiny.toml", "platforms", guarded);
    let found = diff(&tiny);
    assert_eq!(about(&found, "s")["id"], "reserved-used");
    assert_eq!(about(&found, "s")["bindings"], json!({ "old_code": "unaffected", "new_code": "refuse" }));
    tiny.run(&["diff", "1.0", "1.1"]).expect(0).prints(&["our bindings for 1.1 refuse"]);
}

#[test]
fn the_default_of_a_struct_that_carries_its_size_holds_it() {
    let tiny = Tiny::new(
        "struct whole { long size; char a; }; struct cut { long size; char a; }; struct bad { float size; };",
    );
    tiny.append("specs/tiny.toml", "[struct.whole]\nsize_field = 'size'\n[struct.cut]\nsize_field = 'size'\nsize_without_padding = true\n");
    tiny.run(&["regenerate"]).expect(0);
    let code = String::from_utf8(tiny.output().into_values().flatten().collect()).unwrap();
    assert!(code.contains("plain_data!(whole, size = 16)") && code.contains("plain_data!(cut, size = 9)"));
    tiny.append("specs/tiny.toml", "[struct.bad]\nsize_field = 'size'\n");
    tiny.refuses(&mut tiny.command(&["regenerate"]), &["`size` is not a plain integer field"]);
}
