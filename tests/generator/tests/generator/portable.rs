//! A project made by `init` gets a portable module by naming its base, and the module outlives its pins.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use test_support::{run, write};

use crate::api_diff::git;
use crate::skew::build;
use crate::tiny::Tiny;

/// The releases. 1.1 is the base; 1.2 moves a field, and gives `tiny_add` a parameter; 2.0 has a new soname.
const HEADER: &str = r#"
#define TINY_VERSION RELEASE
typedef enum { TINY_OK, TINY_FAILED, TINY_ABSENT } tiny_status;
int tiny_version(void);
#if RELEASE == 100
struct tiny_info { int width; };
#elif RELEASE == 101
struct tiny_info { int width; int height; };
#else
struct tiny_info { long long depth; int height; int width; };
#define TINY_DEEPEST 9
int tiny_new(void);
#endif
tiny_status tiny_get(struct tiny_info *info);
#if RELEASE < 102
tiny_status tiny_add(int a, int *sum);
#else
tiny_status tiny_add(int a, int b, int *sum);
#endif
"#;

const LIBRARY: &str = r#"
#include "tiny.h"
int tiny_version(void) { return TINY_VERSION; }
tiny_status tiny_get(struct tiny_info *info) {
    info->width = 3;
#if RELEASE > 100
    info->height = 4;
#endif
#if RELEASE > 101
    info->depth = 5;
#endif
    return TINY_OK;
}
#if RELEASE < 102
tiny_status tiny_add(int a, int *sum) { *sum = a + 1; return TINY_OK; }
#else
tiny_status tiny_add(int a, int b, int *sum) { *sum = a + b; return TINY_OK; }
int tiny_new(void) { return 6; }
#endif
"#;

const SPEC: &str = r#"format = 2
[library]
title = "Tiny"
headers = ["tiny.h"]
abi = "ABI"
prefixes = ["tiny_"]
file = [{ linux = "libtiny.so.{major}" }]
version = { function = "tiny_version", constant = "TINY_VERSION", scale = [100, 1] }

[status]
type = "tiny_status"
success = "TINY_OK"
failure = "TINY_FAILED"
missing = "TINY_ABSENT"

[function.tiny_get]
params.info = "out"

[function.tiny_add]
params.sum = "out"
"#;

/// With an argument, it leaves out the call whose parameters no guard could know to have changed.
const USER: &str = r#"
use tiny_bindings::tiny;
fn show<T: std::fmt::Debug>(name: &str, result: tiny::Result<T>) {
    println!("{name}: {}", result.map_or_else(|error| error.to_string(), |value| format!("{value:?}")));
}
fn main() {
    show("get", unsafe { tiny::get() }.map(|info| (info.width, info.height)));
    if std::env::args().len() == 1 {
        show("add", unsafe { tiny::add(1) });
    }
    // LATER
}
"#;

const LATER: &str = r#"
    show("get 1.2", unsafe { tiny::get_1_2() }.map(|info: tiny::sys::tiny_info_1_2| (info.width, info.depth)));
    show("add 1.2", unsafe { tiny::add_1_2(1, tiny::sys::TINY_DEEPEST) });
    show("new", unsafe { tiny::new() });
"#;

struct Project(Tiny);

impl Project {
    /// With 1.0 and 1.1, committed.
    fn new(abi: &str) -> Self {
        let project = Self(Tiny::empty("tiny"));
        project.install("1.0", 100, 100);
        project.0.init(&project.0.path("1.0/tiny.h"), "libtiny.so.1");
        project.0.write("specs/tiny.toml", SPEC.replace("ABI", abi));
        project.0.replace("specs/project.toml", "format = 2\n", "format = 2\nportable = \"1.1\"\n");
        project.install("1.1", 101, 101);
        project.pin("1.1");
        for arguments in [&["init"][..], &["add", "generated"], &["commit", "-m", "Base"]] {
            git(&project.0.root, arguments);
        }
        project
    }

    /// Makes a folder with the header and the library of the release `like`, which reports `version`.
    fn install(&self, name: &str, like: u32, version: u32) {
        let (folder, soname) = (self.0.path(name), format!("libtiny.so.{}", version / 100));
        let header = HEADER.replace("TINY_VERSION RELEASE", &format!("TINY_VERSION {version}"));
        write(folder.join("tiny.h"), header.replace("RELEASE", &like.to_string()));
        write(folder.join("tiny.c"), LIBRARY.replace("RELEASE", &like.to_string()));
        let arguments = ["-shared", "-fPIC", &format!("-Wl,-soname,{soname}"), "-o", &soname, "tiny.c"];
        run(Command::new("gcc").args(arguments).current_dir(folder)).expect(0);
    }

    fn pin(&self, release: &str) {
        self.0.append("specs/project.toml", &format!("\n[release.'{release}']\ninclude = '{release}'\n"));
        self.0.run(&["regenerate"]).expect(0);
    }

    fn build(&self, name: &str, main: &str) -> PathBuf {
        build(&self.0.root, name, "tiny-bindings", "'portable', 'tiny'", main)
    }

    fn on(&self, program: &Path, release: &str, arguments: &[&str]) -> test_support::Run {
        run(Command::new(program).args(arguments).env("LD_LIBRARY_PATH", self.0.path(release))).expect(0)
    }
}

#[test]
fn a_later_release_only_adds_and_its_changes_are_translated_or_refused() {
    let project = Project::new("stable");
    let before = project.build("before-the-release", USER);
    project.on(&before, "1.0", &[]).prints(&["get: (3, 0)", "add: 2"]);
    project.on(&before, "1.1", &[]).prints(&["get: (3, 4)", "add: 2"]);
    // A stable library that is newer than every pin is taken for the newest, and a new soname is not loaded.
    project.install("1.7", 101, 107);
    project.on(&before, "1.7", &[]).prints(&["get: (3, 4)", "add: 2"]);
    project.install("2.0", 102, 200);
    project.on(&before, "2.0", &[]).prints(&["get: cannot call tiny_get: cannot load libtiny.so.1"]);

    project.install("1.2", 102, 102);
    project.pin("1.2");
    project.pin("2.0");
    let report = project.0.run(&["api-diff", "--base", "HEAD", "--format", "json"]).expect(0).stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["id"] == "added"), "{report:#}");
    for item in ["tiny::get_1_2", "tiny::new", "tiny::sys::tiny_add_1_2", "tiny::sys::tiny_info_1_2"] {
        assert!(findings.iter().any(|finding| finding["item"] == item), "{item} is not in {report:#}");
    }

    let after = project.build("after-the-release", &USER.replace("// LATER", LATER));
    for release in ["1.2", "2.0"] {
        project.on(&after, release, &[]).prints(&["get: (3, 4)", "get 1.2: (3, 5)", "add 1.2: 10", "new: 6"]).prints(&[
            "add: cannot call tiny_add: the library's function takes other parameters. It needs tiny 1.0 to 1.1",
        ]);
    }
    project.on(&after, "1.1", &[]).prints(&[
        "get: (3, 4)",
        "add: 2",
        "get 1.2: (3, 0)",
        "It needs tiny 1.2 or later",
    ]);
    assert!(project.0.read("generated/reports/portable.md").contains("| 1.2 | 4 | 1 | 1 | 0 |"));
}

#[test]
fn a_binary_refuses_the_structs_of_a_later_per_release_library() {
    let project = Project::new("per-release");
    let before = project.build("per-release", USER);
    project.on(&before, "1.0", &[]).prints(&["get: (3, 0)", "add: 2"]);
    project.install("1.2", 102, 102);
    project
        .on(&before, "1.2", &["only get"])
        .prints(&["is version 1.2. These bindings do not know that version"]);
}

#[test]
fn mistakes_in_the_keys_are_named() {
    let tiny = Tiny::generated();
    tiny.replace("specs/project.toml", "format = 2\n", "format = 2\nportable = \"7.0\"\n");
    tiny.run(&["regenerate"])
        .expect(0)
        .says(&["`tiny` gets no portable module, as its base 7.0 is not pinned"]);

    tiny.replace("specs/project.toml", "\"7.0\"", "\"1.0\"");
    tiny.append("specs/tiny.toml", "[portable.function]\ntiny_mov.adapters.tiny_move = 'old::call'\n");
    let parts =
        ["`tiny_mov` is no function", "tiny_move", "`old::call` names no function of one of `templates`"];
    tiny.refuses(&mut tiny.command(&["regenerate"]), &parts);
}

/// The base, and two later releases that each change everything.
const AWKWARD: &str = r#"
int tiny_version(void);
#define TINY_VERSION (100 + MINOR)
#define TINY_LIMIT (4 + MINOR)
extern struct tiny_pair { char before[4 * MINOR + 4]; int width; } tiny_global;
#if MINOR == 0
int tiny_add(int a);
int tiny_setX(void);
int tiny_type(void);
int tiny_gone(void);
#else
int tiny_add(int a, int b MORE);
int tiny_set_x(void);
#define tiny_type tiny_type_v2
int tiny_type(void);
#endif
"#;

const AWKWARD_LIBRARY: &str = r#"
#include "tiny.h"
struct tiny_pair tiny_global = { .width = 7 };
int tiny_version(void) { return TINY_VERSION; }
int tiny_type(void) { return MINOR; }
#if MINOR == 0
int tiny_add(int a) { return a + 1; }
#else
int tiny_add(int a, int b MORE) { return a + b; }
int tiny_set_x(void) { return 9; }
#endif
"#;

const AWKWARD_USER: &str = r#"
    show("add", unsafe { tiny::add(5) });
    show("global", tiny::sys::tiny_global().map(|global| unsafe { (*global).width }));
    show("gone", unsafe { tiny::gone() });
    show("later", unsafe { tiny::set_x_1_1().and_then(|set| Ok((set, tiny::type_1_1()?, tiny::sys::TINY_LIMIT_1_2))) });
    println!("optional: {:?}", unsafe { tiny_bindings::if_available!(tiny::tiny_global()) }.is_some());
}"#;

#[test]
fn adapters_variables_and_names_keep_to_their_own_releases() {
    let project = Project(Tiny::empty("tiny"));
    for (minor, more) in ["", "", ", int c"].into_iter().enumerate() {
        let folder = project.0.path(&format!("1.{minor}"));
        let spelled = |text: &str| text.replace("MINOR", &minor.to_string()).replace("MORE", more);
        write(folder.join("tiny.h"), spelled(AWKWARD));
        write(folder.join("tiny.c"), spelled(AWKWARD_LIBRARY));
        let arguments = ["-shared", "-fPIC", "-o", "libtiny.so.1", "tiny.c"];
        run(Command::new("gcc").args(arguments).current_dir(folder)).expect(0);
    }
    project.0.init(&project.0.path("1.0/tiny.h"), "libtiny.so.1");
    project.0.replace("specs/project.toml", "format = 2\n", "format = 2\nportable = '1.0'\n");
    project.0.append("specs/project.toml", "[release]\n'1.1'.include = '1.1'\n'1.2'.include = '1.2'\n");
    project
        .0
        .run(&["regenerate"])
        .expect(0)
        .says(&["releases of libtiny.so.1 differ in `tiny_add`", "[library.version]"]);

    let version = "prefixes = ['tiny_']\nversion = { function = 'tiny_version', constant = 'TINY_VERSION' }";
    project.0.replace("specs/tiny.toml", "[library]", &format!("[library]\n{version}"));
    project.0.append(
        "specs/tiny.toml",
        "[portable]\ntemplates = ['later.rs']\nfunction.tiny_add.adapters.tiny_add = 'later::add'\n",
    );
    let adapter = "pub unsafe fn add(later: unsafe extern \"C\" fn(i32, i32) -> i32, a: i32) -> i32 { unsafe { later(a, 1) } }";
    project.0.write("templates/later.rs", adapter);
    project.0.run(&["regenerate"]).expect(0);

    let program = project
        .build("awkward", &format!("{}fn main() {{{AWKWARD_USER}", USER.split_once("fn main").unwrap().0));
    project.on(&program, "1.0", &[]).prints(&["add: 6", "global: 7", "optional: false"]);
    project.on(&program, "1.1", &[]).prints(&[
        "add: 6",
        "global: cannot call tiny_global: the library's variable has another type",
        "gone: cannot call tiny_gone: the library does not have it. It needs tiny 1.0,",
        "later: (9, 1, 6)",
    ]);
    project
        .on(&program, "1.2", &[])
        .prints(&["add: cannot call tiny_add: the library's function takes other parameters"]);
}
