//! A library that includes another's header takes nothing from it, and may have versions of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{cargo, run, target_folder};

use crate::tiny::{Tiny, assert_same};

/// The spec lists only `tiny.h`, which reaches this one.
const TYPES: &str = "
#pragma once
typedef struct tiny_stream *tiny_stream_t;
typedef enum { TINY_FAST, TINY_EXACT } tiny_mode;
typedef struct { int x; } tiny_point;
typedef struct { tiny_point from, to; } tiny_line;
typedef struct { char name[8]; } tiny_unreached;
int tiny_length(tiny_line line);
";

const HEADER: &str =
    "#include <tiny_types.h>\nint tiny_open(tiny_stream_t *stream, tiny_unreached *about);\n";

/// Its name comes before `tiny`, and it declares one of that library's types itself.
const USER: &str = "
#include <tiny_types.h>
struct tiny_stream;
int able_width(tiny_stream_t stream, tiny_line line, tiny_mode mode);
";

const USER_SPEC: &str = "
format = 2
[library]
title = 'Able'
headers = ['able.h']
uses = ['tiny']
prefixes = ['able']
file = [{ linux = 'libable.so.2' }]
";

const OWN_VERSIONS: &str = "
[library.series]
release.'2.9'.include = 'able/2.9'
release.'2.10'.include = 'able/2.10'
";

/// Two releases, the second of which supersedes `tiny_line`.
fn base() -> Tiny {
    let project = Tiny::empty("tiny");
    for (folder, types) in [("include", TYPES.to_owned()), ("1.1", TYPES.replace("int x;", "int x, y;"))] {
        project.write(&format!("{folder}/tiny.h"), HEADER);
        project.write(&format!("{folder}/tiny_types.h"), types);
    }
    project.init(&project.path("include/tiny.h"), "libtiny.so.1");
    project.append("specs/project.toml", "\n[release.'1.1']\ninclude = '1.1'\n");
    project.append(
        "specs/tiny.toml",
        "\n[[acknowledged]]\nrelease = '1.1'\nitem = 'tiny_*'\nreason = 'A test.'\n",
    );
    project.run(&["regenerate"]).expect(0);
    project
}

/// The snapshot, definitions, public modules and matrix of `tiny`.
fn files_of_tiny(project: &Tiny) -> BTreeMap<PathBuf, Vec<u8>> {
    let is_tinys =
        |part: &std::ffi::OsStr| ["tiny", "tiny.jsonl", "matrix-tiny.md"].iter().any(|name| part == *name);
    let files: BTreeMap<_, _> =
        project.output().into_iter().filter(|(path, _)| path.iter().any(is_tinys)).collect();
    assert!(files.len() > 10, "{:?}", files.keys());
    files
}

fn assert_exports_only_what_it_reaches(sys: &str) {
    assert!(sys.contains("able_width") && sys.contains("tiny_line") && sys.contains("TINY_EXACT"), "{sys}");
    for name in ["tiny_length", "tiny_open", "tiny_unreached"] {
        assert!(!sys.contains(name), "{sys}");
    }
}

fn cargo_in(project: &Tiny, folder: &str) -> Command {
    let mut command = cargo();
    command.current_dir(project.path(folder)).env("CARGO_TARGET_DIR", target_folder().join("programs"));
    command.env("LD_LIBRARY_PATH", &project.root);
    command
}

#[test]
#[ignore = "is slow"]
fn a_library_with_its_own_versions_leaves_the_one_that_it_uses_alone() {
    let project = base();
    let mut before = files_of_tiny(&project);
    project.write("able/2.9/able.h", USER);
    project.write("able/2.10/able.h", format!("{USER}int able_newer(void);\n"));
    project.write("specs/able.toml", format!("{USER_SPEC}{OWN_VERSIONS}"));
    project.run(&["regenerate"]).expect(0).prints(&["able 2.10 since 2.9", "reports/able/2.9-to-2.10.md"]);
    // Only the list of the features that need each file changes: `able` needs types whichever releases are on.
    let mut after = files_of_tiny(&project);
    let [old_list, new_list] =
        [&mut before, &mut after].map(|files| files.remove(Path::new("src/revisions/tiny/mod.rs")));
    assert_ne!(old_list, new_list);
    assert_same(&before, &after);
    assert_exports_only_what_it_reaches(&project.module("generated/src/able/v2_9/sys.rs"));
    project.run(&["diff", "2.9", "2.10", "--library", "able"]).expect(0).prints(&["able_newer"]);
    project.run(&["history", "able_newer"]).expect(0).prints(&["2.10"]);

    for features in ["able-2-9", "able-2-10,tiny,v1-1", "able"] {
        let check = ["check", "--no-default-features", "--features", features];
        let checked = run(cargo_in(&project, "generated").args(check)).expect(0);
        assert!(!checked.stderr.contains("warning"), "{}", checked.stderr);
    }

    project.write(
        "able.c",
        "#include <able.h>\nint able_width(tiny_stream_t s, tiny_line l, tiny_mode m) { return l.to.x - l.from.x + m; }",
    );
    let gcc = ["-shared", "-fPIC", "-Iinclude", "-Iable/2.9", "-o", "libable.so.2", "able.c"];
    run(Command::new("gcc").args(gcc).current_dir(&project.root)).expect(0);
    project.write(
        "program/Cargo.toml",
        "[package]\nname = 'uses-able'\nedition = '2024'\n[workspace]\nexclude = ['../generated']\n\
         [dependencies]\ntiny-bindings = { path = '../generated', features = ['able-2-10'] }\n",
    );
    // Both globs bring the shared names, which is an error unless they mean one item.
    project.write(
        "program/src/main.rs",
        r#"use tiny_bindings::{able::v2_10::{self as able, sys::*}, v1_0::tiny::sys::{self as tiny, *}};
        fn main() {
            let line = tiny::tiny_line { from: tiny_point { x: 2 }, to: tiny_point { x: 43 } };
            let stream: tiny::tiny_stream_t = std::ptr::null_mut();
            println!("width {}", unsafe { able::width(stream, line, TINY_EXACT) }.unwrap());
        }"#,
    );
    run(cargo_in(&project, "program").arg("run")).expect(0).prints(&["width 42"]);
}

#[test]
fn a_library_of_the_same_toolkit_leaves_the_one_that_it_uses_alone() {
    let project = base();
    let before = files_of_tiny(&project);
    for folder in ["include", "1.1"] {
        project.write(&format!("{folder}/able.h"), USER);
    }
    project.write("specs/able.toml", USER_SPEC);
    project.run(&["regenerate"]).expect(0);
    assert_same(&before, &files_of_tiny(&project));
    assert_exports_only_what_it_reaches(&project.module("generated/src/v1_1/able/sys.rs"));
    for features in ["able,v1-0", "able,v1-1"] {
        run(cargo_in(&project, "generated").args(["check", "--no-default-features", "--features", features]))
            .expect(0);
    }
}

#[test]
fn a_wrong_use_is_named() {
    let project = base();
    project.write("able/2.9/able.h", USER);
    project.write("able/2.10/able.h", USER);
    for (spec, complaint) in [
        (USER_SPEC.replace("['tiny']", "['tniy']"), "did you mean `tiny`"),
        (USER_SPEC.replace("['tiny']", "['able']"), "`able` uses itself"),
        (format!("{USER_SPEC}platforms = ['linux', 'windows']\n"), "`tiny` lacks a platform"),
        (format!("{USER_SPEC}{OWN_VERSIONS}against.other = '1.0'\n"), "`able` does not use `other`"),
        (format!("{USER_SPEC}{OWN_VERSIONS}against.tiny = '1.7'\n"), "1.7"),
    ] {
        project.write("specs/able.toml", spec);
        project.refuses(&mut project.command(&["regenerate"]), &[complaint]);
    }
}

#[test]
fn a_projects_own_manifest_template_gets_the_private_features() {
    let project = base();
    project.write(
        "templates/frames/manifest.toml",
        "[package]\nname = 'tiny-bindings'\nversion = '0.1.0'\nedition = '2024'\n[dependencies]\nlibloading = '0.8'\n\
         [features]\nmine = []\n{% for library in libraries %}\n{{ library.name }} = []\n{% endfor %}\n\
         {% for release in releases %}\n{{ release.feature }} = []\n{% endfor %}\n",
    );
    project.run(&["regenerate"]).expect(0);
    run(cargo_in(&project, "generated").args(["check", "--features", "mine,tiny,v1-0"])).expect(0);
}
