//! A lock and snapshots of format 1. Commit 59dd298 wrote those in `format_1/`: 1.0 and 1.1 come from
//! wheels, and 0.9 from a folder that is gone.

use std::fs;
use std::path::Path;

use test_support::copy_tree;

use crate::index::Wheels;
use crate::snapshots::functions;
use crate::tiny::HEADER;

fn saved() -> Wheels {
    let wheels = Wheels::new();
    fs::remove_dir_all(&wheels.project.root).unwrap();
    copy_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator/format_1"), &wheels.project.root);
    wheels
}

#[test]
fn they_open_offline_with_no_headers_and_become_format_2() {
    let wheels = saved();
    let (project, lock) = (&wheels.project, wheels.project.read("specs/ctk.lock"));
    let questions: [&[&str]; 2] =
        [&["diff", "0.9", "1.1", "--offline"], &["history", "tiny_move", "--offline"]];
    let answers = || questions.map(|question| wheels.run(question).expect(0).prints(&["tiny_move"]).stdout);
    let before = answers();

    // The header of 1.0 is in Latin-1, and its hash still matches.
    wheels.outside.write("installed/tiny.h", [b"/* Gr\xf6\xdfe \x93 */\n", HEADER.as_bytes()].concat());
    let installed = wheels.outside.path("installed").display().to_string();
    let regenerate = ["regenerate", "--offline", "--ctk", "1.0", "--include-dir", &installed];
    wheels.run(&regenerate).expect(0);
    let generated = project.path("generated");
    assert_eq!(fs::read_dir(generated.join("abi")).unwrap().count(), 1);
    assert_eq!(functions(&generated, "tiny", "0.9"), ["tiny_old"]);
    assert_eq!(functions(&generated, "tiny", "1.1"), ["tiny_move", "tiny_reset"]);
    assert!(!project.path(".cybind-orphans").exists());
    assert_eq!((answers(), project.read("specs/ctk.lock")), (before, lock));
    wheels.run(&regenerate).expect(0).prints(&["already up to date"]);
}

#[test]
fn a_stale_or_damaged_one_does_not_stand_in() {
    let wheels = saved();
    wheels.project.replace("generated/abi/0.9.jsonl", "tiny_old", "tiny_odd");
    wheels.refuses(&["diff", "0.9", "0.9"], &["0.9.jsonl", "damaged", "there is no folder"]);
    wheels.project.replace("specs/tiny.toml", "headers =", "defines = [\"steps=count\"]\nheaders =");
    wheels.refuses(&["diff", "1.0", "1.1", "--offline"], &["without --offline"]);
}
