//! Each rule, and each rewrite that is no change, on crates of a few lines.

use super::*;
use crate::base::assets::{Assets, Templates};

const MANIFEST: &str = "[package]\nname = 'tiny'\nversion = '0.3.1'\n";

fn files(sources: &[(&str, &str)]) -> Files {
    let all = [("Cargo.toml", MANIFEST)].into_iter().chain(sources.iter().copied());
    all.map(|(path, text)| (path.to_owned(), text.to_owned())).collect()
}

fn library(source: &str) -> Files {
    files(&[("src/lib.rs", source)])
}

/// `RULE ITEM [BEFORE => AFTER]` for each finding.
fn told(old: &Files, new: &Files) -> Vec<String> {
    let line = |Finding { change, .. }: &Finding| match (&change.before, &change.after) {
        (Some(before), Some(after)) => format!("{:?} {} [{before} => {after}]", change.rule, change.item),
        _ => format!("{:?} {}", change.rule, change.item),
    };
    compare(old, new).unwrap().findings.iter().map(line).collect()
}

#[track_caller]
fn check(old: &str, new: &str, expected: &[&str]) {
    assert_eq!(told(&library(old), &library(new)), expected, "from {old}\nto {new}");
}

fn templates() -> Templates {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    Templates::load(&Assets::folder(root), None).unwrap()
}

#[test]
fn other_spellings_are_no_change() {
    for (old, new) in [
        ("pub fn f(a: core::ffi::c_int) -> () { 1; }", "/** Docs. */ #[inline] pub fn f(b: i32) {}"),
        ("pub fn f<A: Copy + Send>(a: A) {}", "pub fn f<B>(a: B) where B: Send, B: Copy {}"),
        (
            "pub type F = Option<extern fn(a: u8)>;",
            "pub type F = std::option::Option<extern \"C\" fn(b: u8)>;",
        ),
        (
            "pub const N: u32 = 0x10; pub type A = [u8; 16];",
            "pub const N: u32 = 16u32; pub type A = [u8; N as usize];",
        ),
        (
            "pub struct E; type R<T, X = E> = Result<T, X>; pub fn f() -> R<u8> {}",
            "pub struct E; pub fn f() -> core::result::Result<u8, crate::E> {}",
        ),
        ("#[derive(Clone)] pub struct S;", "pub struct S; impl core::clone::Clone for S {}"),
        (
            "pub struct S; impl S { pub fn f(&self) -> Self {} }",
            "pub struct S; impl S { pub fn f(self: &Self) -> S {} }",
        ),
        (
            "pub struct A; pub fn f(a: A) {}",
            "mod m { pub struct B; pub fn f(a: B) {} } pub use m::{B as A, f};",
        ),
        (
            "pub struct S { a: u8 } fn f() {} pub(crate) fn g() {}",
            "pub struct S { b: u16 } #[cfg(test)] pub fn t() {}",
        ),
        (
            "/// # Safety\n/// `a` lives.\npub unsafe fn f(a: u8) {}",
            "/// # Safety\n/// `b`\n/// lives.\npub unsafe fn f(b: u8) {}",
        ),
        ("pub mod a { pub use super::*; pub fn f() {} }", "pub mod a { pub use crate::*; pub fn f() {} }"),
        (
            "#[cfg(feature = \"a\")] pub fn f() {}",
            "#[cfg(any(feature = \"a\", feature = \"b\"))] pub fn f() {}",
        ),
    ] {
        check(old, new, &[]);
    }
}

#[test]
fn moving_between_private_files_is_no_change() {
    let new = files(&[
        ("src/lib.rs", "#[cfg_attr(any(unix, windows), path = \"types/mod.rs\")] mod types; pub mod api;"),
        ("src/types/mod.rs", "pub mod inner;"),
        ("src/types/inner.rs", "use super::super::api::*; pub struct S; pub type Handle = *mut S;"),
        (
            "src/api/mod.rs",
            "pub use crate::types::inner::S; #[path = \"../hand/read.rs\"] mod read; pub use read::*;",
        ),
        (
            "src/hand/read.rs",
            "use crate::types::inner::{self, *}; pub fn read(a: Handle, b: inner::S) {} fn own() {}",
        ),
    ]);
    let old = library("pub mod api { pub struct S; pub fn read(a: *mut S, b: S) {} }");
    assert_eq!(told(&old, &new), [""; 0]);
    assert_eq!(compare(&old, &new).unwrap().version.bump, Bump::Patch);
    assert_eq!(compare(&new, &new).unwrap().version.bump, Bump::None);
}

#[test]
fn an_included_file_is_part_of_each_module_that_includes_it() {
    let with_list = |list: &str| {
        files(&[
            ("src/lib.rs", "pub mod api; mod private { pub fn f() {} pub fn g() {} }"),
            ("src/api/mod.rs", "include!(\"../list.rs\"); pub mod inner { include!(\"../list.rs\"); }"),
            ("src/list.rs", list),
        ])
    };
    let old =
        library("pub mod api { pub fn f() {} pub fn g() {} pub mod inner { pub fn f() {} pub fn g() {} } }");
    assert_eq!(told(&old, &with_list("pub use crate::private::{f, g};")), [""; 0]);
    assert_eq!(
        told(&old, &with_list("pub use crate::private::f;")),
        ["Removed api::g", "Removed api::inner::g"]
    );
}

#[test]
fn finds_changes_to_functions() {
    check("pub fn f() {} pub fn g() {}", "pub fn g() {} pub fn h() {}", &["Removed f", "Added h"]);
    check("pub fn f() {}", "pub unsafe fn f() {}", &["NowUnsafe f"]);
    check("pub unsafe fn f() {}", "#[deprecated] pub fn f() {}", &["Deprecated f", "NowSafe f"]);
    check("pub const fn f() {}", "pub fn f() {}", &["NoLongerConst f"]);
    check(
        "pub fn f() {}",
        "#[cfg(all(unix, feature = \"x\"))] pub fn f() {}",
        &["Removed f", "FeatureNeeded f"],
    );
    check(
        "type T = u32; pub fn f(a: T) {}",
        "type T = u64; pub fn f(a: T) {}",
        &["SignatureChanged f [fn(u32) => fn(u64)]"],
    );
    check(
        "/// # Safety\n/// One.\npub unsafe fn f() {}",
        "/// # Safety\n/// Two.\npub unsafe fn f() {}",
        &["SafetyReworded f [One. => Two.]"],
    );
}

#[test]
fn finds_changes_to_types() {
    check("pub struct S { pub a: u8 }", "pub struct S { pub a: i8 }", &["TypeChanged S.a [u8 => i8]"]);
    check("pub struct S { pub a: u8 }", "pub struct S { a: u8 }", &["NoLongerExhaustive S", "Removed S.a"]);
    check("pub struct S { pub a: u8 }", "pub struct S { pub a: u8, pub b: u8 }", &["MemberRequired S.b"]);
    check("pub struct S { a: u8 }", "pub struct S { a: u8, pub b: u8 }", &["Added S.b"]);
    check("pub enum E { A }", "pub enum E { A, B }", &["MemberRequired E::B"]);
    check("#[non_exhaustive] pub enum E { A }", "#[non_exhaustive] pub enum E { A, B }", &["Added E::B"]);
    check("pub trait T {}", "pub trait T { fn a(); fn b() {} }", &["MemberRequired T::a", "Added T::b"]);
    check("#[derive(Clone, Copy)] pub struct S;", "#[derive(Clone)] pub struct S;", &["Removed S: Copy"]);
    check("pub struct S; impl From<S> for u8 {}", "pub struct S;", &["Removed S: From<S> for u8"]);
    check(
        "#[repr(C)] pub struct S;",
        "#[repr(C, packed)] pub struct S;",
        &["LayoutChanged S [repr(C) => repr(C, packed)]"],
    );
    check(
        "pub struct E; impl Eq for E {} pub mod a { pub use crate::E; }",
        "pub struct E; pub mod a { pub use crate::E; }",
        &["Removed E: Eq"],
    );
    check("pub struct f {} pub fn f() {}", "pub struct f {}", &["Removed f"]);
    check(
        "pub struct V1; pub type T = V1; pub fn f(a: V1) {}",
        "pub struct V1; pub struct V2; pub type T = V2; pub fn f(a: V1) {}",
        &["TypeChanged T [V1 => V2]", "Added V2"],
    );
    check(
        "pub mod a { pub struct S; } pub mod b { pub use crate::a::S; }",
        "pub mod a { pub struct S; } pub mod b { pub struct S; }",
        &["TypeSplit b::S"],
    );
}

#[test]
fn follows_item_macros() {
    let crate_with = |derives: &str, value: &str| {
        format!(
            "macro_rules! c_enum {{ ($name:ident: $repr:ty) => {{ #[derive({derives})] pub struct $name(pub $repr); }} }}
             c_enum!(Mode: i32); pub const A: Mode = Mode({value}); pub const B: Mode = A;"
        )
    };
    check(&crate_with("Eq", "-1"), &crate_with("Eq", "0xffff_ffff_u32 as i32"), &[]);
    check(
        &crate_with("Eq, Ord", "1"),
        &crate_with("Eq", "2"),
        &["ValueChanged A [1 => 2]", "ValueChanged B [1 => 2]", "Removed Mode: Ord"],
    );
}

#[test]
fn only_the_last_of_an_enum_is_a_sentinel() {
    let constants = |value: u32| {
        format!(
            "pub struct E(pub i32); pub const MAX_THREADS: E = E({value}); pub const B: E = E(2);
             pub const E_MAX: E = E(1{value}); pub const FIELD_COUNT: u32 = {value};"
        )
    };
    let expected = [
        "ValueChanged MAX_THREADS [1 => 3]",
        "SentinelMoved E_MAX [11 => 13]",
        "SentinelMoved FIELD_COUNT [1 => 3]",
    ];
    check(&constants(1), &constants(3), &expected);
}

#[test]
fn tells_a_layout_once_with_its_releases_and_platform() {
    let crate_with = |size: u32| {
        let modules = ["v1_0", "v1_1", "v1_2", "v1_10"].map(|name| {
            format!("pub mod {name} {{ pub mod lib {{ pub mod sys {{ pub use crate::private::*; }} }} }}")
        });
        library(&format!(
            "mod private {{
                pub struct S {{ a: u8 }}
                pub type S_t = S;
                #[cfg(windows)] layout!(S, size {size}, align 4, a at 0);
                #[cfg(not(windows))] layout!(S, size 8, align 8, a at 0);
            }} {}",
            modules.concat()
        ))
    };
    let diff = compare(&crate_with(4), &crate_with(12)).unwrap();
    let text = render::markdown(&diff, "main", &templates()).unwrap();
    let line = "`lib::sys::S` has another layout (1.0 to 1.2, 1.10, on windows): from `size 4` to `size 12`";
    assert_eq!(diff.findings.len(), 1);
    assert!(text.contains(&format!("### `sys`\n\n- **breaking** {line}\n")), "{text}");
    assert!(
        text.contains("Breaking changes in `tiny` 0.4.0") && text.contains(&format!("- {line}.\n")),
        "{text}"
    );
}

#[test]
fn a_new_module_stands_for_all_it_holds() {
    let new =
        "pub mod v1_0 { pub mod lib { pub fn f() {} pub mod sys { pub fn g() {} pub mod per_thread {} } } }";
    check("", new, &["Added lib::sys", "Added lib", "Added v1_0"]);
    let diff = compare(&Files::new(), &library(new)).unwrap();
    assert!(diff.findings.len() == 3 && diff.version.sufficient && !diff.reaches(Severity::Source));
}

#[test]
fn finds_changes_to_the_manifest() {
    let manifest = |rest: &str| files(&[("Cargo.toml", &format!("{MANIFEST}{rest}"))]);
    let old = manifest("rust-version = '1.85'\n[features]\ndefault = ['a']\na = ['b']\nb = []\nc = []");
    let new =
        manifest("rust-version = '1.89'\n[features]\ndefault = ['b']\na = ['b']\nb = []\nd = []\n_own = []");
    let expected = [
        "Removed c",
        "FeatureNarrowed default [a, b => b]",
        "RustVersionRaised rust-version [1.85.0 => 1.89.0]",
        "Added d",
    ];
    assert_eq!(told(&old, &new), expected);
}

#[test]
fn markdown_fits_a_comment_and_keeps_text_inert() {
    let many: String = (0..3000).map(|index| format!("pub fn function_{index}() {{}}")).collect();
    let old = library(&format!("pub const A: &str = \"``\n~~~\n<b>\"; {many}"));
    let text = render::markdown(&compare(&old, &library("")).unwrap(), "main", &templates()).unwrap();
    assert!(text.len() <= 65_536 && text.contains("3001 breaking") && text.contains("more do not fit"));
    assert!(!text.contains("<b>") && text.matches("\n~~~").count() == 2, "{text}");
}

#[test]
fn a_broken_crate_is_an_error() {
    for (source, expected) in [
        ("pub fn (", "generated/src/lib.rs is not valid Rust"),
        ("mod gone;", "generated/src/gone/mod.rs is missing"),
        ("#[path = \"lib.rs\"] mod again;", "holds itself"),
        ("include!(\"gone.rs\");", "cannot follow `include!(\"gone.rs\")`"),
        ("include!(\"lib.rs\");", "cannot follow `include!(\"lib.rs\")`"),
        ("macro_rules! m { () => { m!(); } } m!();", "cannot expand `m!()`"),
    ] {
        let error = compare(&library(source), &library("")).unwrap_err().to_string();
        assert!(error.contains("at the base") && error.contains(expected), "{error}");
    }
}
