//! A tiny pair of headers for each rule, and for the ways in which rules combine.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;
use test_support::repository;

use super::{about, diff_headers, findings, project, spec, text};

/// Headers are written once, with `«old|new»` where they differ. Each expects exactly these `id item`s.
const CASES: &[(&str, &[&str])] = &[
    (
        "struct a { int x; «|int y;» }; struct b { struct a a; int z; };",
        &["size-changed a", "embedded-changed b"],
    ),
    ("struct s { «int|float» x; };", &["field-retyped s"]),
    ("struct s { int x : «3|4»; };", &["field-retyped s"]),
    ("struct s { char name[«8|6»]; long long x; };", &["field-retyped s"]),
    ("struct s { long long x; int y; «int z;|» };", &["field-removed s"]),
    ("struct s { «int x, y;|int y, x;» };", &["field-moved s"]),
    ("struct s { struct { «int x, y;|int y, x;» } at; };", &["field-moved s"]),
    ("struct s { struct { int x; «|int y;» } at[2]; };", &["embedded-changed s", "size-changed s.at"]),
    ("struct s { int x; «|int reserved[3];» };", &["size-changed s"]),
    ("struct s { _Alignas(«8|16») char bytes[16]; };", &["alignment-changed s"]),
    ("struct s { int x; «|int y;» long long z; };", &["padding-used s"]),
    ("typedef «int|long long» id; int f(id it);", &["type-changed id"]),
    ("typedef void (*hook)(int «|, int»); void on(hook it);", &["type-changed hook"]),
    ("enum e { E_A = 1 «|, E_B = 1LL << 40» };", &["type-changed e", "constant-added E_B"]),
    ("int f(int a «|, int b»);", &["signature-changed f"]),
    ("struct a { int x; }; struct b { int x, y; }; int f(struct «a|b» *it);", &["signature-changed f"]),
    ("struct a { int x; }; struct b { int x; }; int f(struct «a|b» *it);", &["signature-respelled f"]),
    ("int f(«int|double» *a);", &["signature-changed f"]),
    ("int f(«int from, int to|int to, int from»);", &["signature-changed f"]),
    ("extern «int|double» level;", &["signature-changed level"]),
    ("enum e { E_A, «|E_NEW,» E_B };", &["value-changed E_B", "constant-added E_NEW"]),
    ("#define FIELD_MAX «1|5»\n#define FIELD_MIN 2", &["value-changed FIELD_MAX"]),
    ("#define MODE_ALL «3|6»", &["value-changed MODE_ALL"]),
    ("«int f(void);|» int g(void);", &["symbol-removed f"]),
    ("«|#define f f_v2»\nint f(int a);", &["symbol-replaced f"]),
    (
        "typedef struct { int version; } s_v1; «typedef s_v1 s;|typedef struct { int version, x; } s_v2; typedef s_v2 s;» int f(s *it);",
        &["struct-versioned s", "type-added s_v2"],
    ),
    (
        "typedef struct { int x; } s_v1; «typedef s_v1 s;|typedef struct { int x, y; } s_v2; typedef s_v2 s;»",
        &["type-superseded s", "type-added s_v2"],
    ),
    (
        "typedef struct { int x; } s_v1; «typedef s_v1 s;|typedef struct { int x, y; } s_v2; typedef s_v2 s;» int f(s *it);",
        &["size-changed s", "type-added s_v2"],
    ),
    ("struct s { int «x|y»; };", &["field-renamed s"]),
    ("struct s { int «x|reserved»; int y; };", &["field-retired s"]),
    ("struct s { «int id;|union { int id; float other; };» };", &["field-regrouped s"]),
    ("struct s { «int|unsigned» x; };", &["field-respelled s"]),
    (
        "«|struct at { int x; };» struct s { struct «{ int x; }|at» at; };",
        &["field-respelled s", "type-added at"],
    ),
    ("typedef «int|unsigned» id;", &["type-respelled id"]),
    ("struct s «{ int x; }|»; int f(struct s *it);", &["type-respelled s"]),
    ("int f(«|const» char *text);", &["signature-respelled f"]),
    ("int f(int a);\n«|#define f f_v2\nint f(int a, int b);»", &["symbol-remapped f"]),
    ("int f_v1(int a);\n«#define f f_v1|int f_v2(int a);\n#define f f_v2»", &["symbol-upgraded f"]),
    ("#define ONE «1|1u»", &["constant-retyped ONE"]),
    ("enum e { E_A, «E_B|E_C» };", &["name-removed E_B", "constant-added E_C"]),
    ("«typedef int id;|» int f(void);", &["name-removed id"]),
    (
        "struct a { int x; «|int y;» }; struct p { union { struct a a; char pad[32]; }; }; int f(struct p *it);",
        &["growth-held a"],
    ),
    (
        "struct a { int x; «|int y;» }; struct p { struct a a; int reserved[«4|3»]; };",
        &["growth-held a", "reserved-used p"],
    ),
    // A parent's room is no help to a caller who passes the struct by itself.
    (
        "struct a { int x; «|int y;» }; union p { struct a a; char pad[32]; }; int f(struct a *it);",
        &["size-changed a"],
    ),
    ("struct a { int x; «|int y;» }; union p { struct a a[2]; char pad[32]; };", &["size-changed a"]),
    ("struct a { «|int y;» int x; }; union p { struct a a; char pad[32]; };", &["field-moved a"]),
    ("struct s { int x; «int reserved[4];|int y; int reserved[3];» };", &["reserved-used s"]),
    ("union u { long long x; «|float y;» };", &["union-extended u"]),
    ("enum e { E_A, «|E_B,» E_MAX };", &["sentinel-moved E_MAX", "constant-added E_B"]),
    ("enum e { kindA, «|kindB,» kindCount };", &["sentinel-moved kindCount", "constant-added kindB"]),
    ("#define MODE_ALL «3|7»", &["mask-widened MODE_ALL"]),
    ("#define TINY_VERSION «\"1.0\"|\"1.1\"»", &["version-bumped TINY_VERSION"]),
    ("«|__attribute__((deprecated))» int f(void);", &["deprecated f"]),
    ("int f(void); «|int g(void);»", &["function-added g"]),
    ("int f(void); «|typedef struct s_st { int x; } s;»", &["type-added s"]),
    ("static inline int f(«int|long» a) { return a; }", &["inline-changed f"]),
    (
        "enum e { «E_A = 1, E_A_V2 = 5|E_A_V1 = 1, E_A = 5» };",
        &["constant-superseded E_A", "name-removed E_A_V2", "constant-added E_A_V1"],
    ),
    ("struct s { unsigned long structSize; «|int x;» }; int f(struct s *it);", &["growth-sized s"]),
    (
        "struct s { int x; «|int y;» };\n#define S_BYTES sizeof(struct s)",
        &["size-changed s", "size-followed S_BYTES"],
    ),
    ("int f(int «a|b»); typedef int id; struct s { «int|id» x; };", &[]),
];

/// Their pair is in `a_library_comes_and_goes`.
const LIBRARY_RULES: [&str; 2] = ["library-added", "library-removed"];

/// They take a library, so their pairs are in `exports.rs`.
const EXPORT_RULES: [&str; 2] = ["declaration-removed", "symbol-unexported"];

/// It takes a spec, so its pair is in `trust.rs`.
const SPEC_RULE: &str = "record-superseded";

pub fn sides(header: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let parts = header.split(['«', '»']).enumerate();
        parts.map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(side).unwrap() }).collect()
    })
}

fn diff(header: &str) -> Vec<serde_json::Value> {
    let [old, new] = sides(header);
    diff_headers(&old, &new)
}

#[test]
fn each_pair_gets_its_verdicts_and_no_others() {
    let mut wrong = Vec::new();
    for (header, expected) in CASES {
        let found: BTreeSet<String> =
            diff(header).iter().map(|it| format!("{} {}", text(&it["id"]), text(&it["item"]))).collect();
        if !found.iter().eq(BTreeSet::from_iter(*expected)) {
            wrong.push(format!("{header}\n  expected {expected:?}, found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_documented_rule_has_a_pair() {
    let manual = fs::read_to_string(repository().join("docs/diff.md")).unwrap();
    let table = manual.split("### Rules").nth(1).unwrap().split("###").next().unwrap();
    let documented: BTreeSet<&str> = table.lines().filter_map(|row| row.split('`').nth(1)).collect();
    let expectations = CASES.iter().flat_map(|case| case.1);
    let elsewhere = LIBRARY_RULES.into_iter().chain(EXPORT_RULES).chain([SPEC_RULE]);
    let tested = expectations.filter_map(|it| it.split(' ').next()).chain(elsewhere).collect();
    assert_eq!(documented, tested);
}

#[test]
fn a_library_comes_and_goes() {
    let tiny = project(&[("1.0", "int f(void);"), ("1.1", "int f(void);")]);
    tiny.write("specs/extra.toml", spec("extra"));
    tiny.write("specs/absent.toml", spec("absent"));
    tiny.write("v1.1/extra.h", "int g(void);\n");
    let [old, new] = ["v1.0", "v1.1"].map(|folder| tiny.path(folder).display().to_string());
    for (rule, from, to) in [(LIBRARY_RULES[0], &old, &new), (LIBRARY_RULES[1], &new, &old)] {
        let found = findings(tiny.run(&["diff", from, to, "--format", "json"]));
        assert_eq!((found.len(), text(&about(&found, "extra")["id"])), (1, rule));
    }
}

#[test]
fn a_type_is_followed_to_every_function_that_it_reaches() {
    let found = diff(
        "typedef struct leaf_st { int x; «|int y;» } leaf;
         typedef leaf *handle;
         struct list { struct list *next; leaf *items; };
         struct table { leaf rows[4]; };
         typedef void (*visit)(const leaf *it);
         leaf returned(void); void by_handle(handle it); void by_list(struct list *it);
         void by_array(struct table *it); void by_callback(visit it); void unrelated(int it);",
    );
    let reached = json!(["by_array", "by_callback", "by_handle", "by_list", "returned"]);
    assert_eq!(about(&found, "leaf")["functions"], reached);
    assert_eq!(about(&found, "table")["caused_by"], json!(["leaf"]));
    assert_eq!(found.len(), 2);
}

#[test]
fn an_input_is_read_past_its_end_and_an_output_written() {
    for (qualifier, access) in [("const", "read"), ("", "written")] {
        let found = diff(&format!("struct s {{ int x; «|int y;» }}; int f({qualifier} struct s *it);"));
        assert_eq!(found[0]["effects"]["old_code"], format!("has up to 4 bytes {access} past its buffer"));
    }
}

#[test]
fn a_finding_says_when_it_holds_on_one_platform() {
    let found = diff("struct on_windows { «long|long long» x; }; struct on_linux { «int|long» x; };");
    for platform in ["windows", "linux"] {
        let finding = about(&found, &format!("on_{platform}"));
        assert_eq!((text(&finding["severity"]), text(&finding["platform"])), ("breaking", platform));
    }
}

#[test]
fn a_lost_variant_is_a_lost_symbol() {
    let [old, new] = sides("«#ifdef FAST\n#define f f_fast\n#endif|»\nint f(void);");
    let tiny = project(&[("1.0", &old), ("1.1", &new)]);
    tiny.replace("specs/tiny.toml", "platforms", "variants.fast = 'FAST'\nplatforms");
    tiny.run(&["diff", "1.0", "1.1", "--fail-on", "breaking"]).expect(1).prints(&["f_fast is removed"]);
    tiny.run(&["diff", "1.1", "1.0", "--fail-on", "source"]).expect(0).prints(&["1 added"]);
}
