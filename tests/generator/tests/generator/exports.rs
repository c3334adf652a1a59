//! `regenerate --exports`: verdicts that rest on the symbols of libraries that gcc builds.

use std::fs;

use serde_json::Value;
use test_support::{cybind, run, write};

use crate::index::Wheels;

/// The rule and the item of each finding from 1.0 to 1.1.
fn verdicts(wheels: &Wheels) -> Vec<String> {
    let json = wheels.run(&["diff", "1.0", "1.1", "--format", "json", "--offline"]).expect(0).stdout;
    let report: Value = serde_json::from_str(&json).unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let mut verdicts =
        Vec::from_iter(findings.map(|it| format!("{} {}", it["id"], it["item"]).replace('"', "")));
    verdicts.sort();
    verdicts
}

#[test]
fn a_symbol_breaks_only_if_the_library_loses_it() {
    let wheels = Wheels::new();
    let header = |names: &str| String::from_iter(names.split(' ').map(|name| format!("int {name}(void);\n")));
    let old = header("stays kept gone hollow promised") + "#define moved moved_v1\nint moved(void);\n";
    let new = header("stays hollow promised unborn") + "#define moved moved_v2\nint moved(void);\n";
    wheels.publish_with_library("1.0.0", &old, &["stays", "kept", "gone", "hollow", "moved_v1"]);
    wheels.publish_with_library("1.1.0", &new, &["stays", "kept", "moved_v1", "moved_v2", "private"]);
    wheels.run(&["regenerate", "--ctk", "1.0,1.1"]).expect(0);
    assert_eq!(
        verdicts(&wheels),
        ["function-added unborn", "symbol-removed gone", "symbol-removed kept", "symbol-replaced moved"]
    );

    wheels.run(&["regenerate", "--exports"]).expect(0);
    let expected = [
        "declaration-removed kept",
        "symbol-removed gone",
        "symbol-removed hollow",
        "symbol-unexported unborn",
        "symbol-upgraded moved",
    ];
    assert_eq!(verdicts(&wheels), expected);
    let (lock, project) = (wheels.project.read("specs/ctk.lock"), &wheels.project);
    assert!(lock.contains("moved_v1") && !lock.contains("private") && !lock.contains("stays"), "{lock}");
    assert!(project.read("generated/reports/matrix-tiny.md").contains("`hollow`"));
    let coverage = project.read("generated/reports/coverage.md");
    assert!(coverage.lines().any(|row| row.contains("`promised`") && row.contains("does not export it")));
    assert!(!project.module("generated/src/v1_1/tiny/sys.rs").contains("promised"));

    // Later runs go by the lock, and need no library.
    fs::remove_dir_all(wheels.outside.path("index")).unwrap();
    fs::remove_dir_all(wheels.outside.path("cache/symbols")).unwrap();
    wheels.run(&["regenerate", "--ctk", "1.1"]).expect(0).prints(&["already up to date"]);
    let gate = wheels
        .run(&["regenerate", "--check", "--offline"])
        .expect(1)
        .says(&["`gone` breaks", "`hollow` breaks"]);
    assert!(!gate.stderr.contains("`kept`") && !gate.stderr.contains("`moved`"), "{}", gate.stderr);
}

#[test]
#[ignore = "needs many runs of pip"]
fn release_day_reads_the_library_of_each_new_pin() {
    let wheels = Wheels::new();
    wheels.publish("1.0.0", "int stays(void); int kept(void);\n");
    wheels.run(&["regenerate", "--ctk", "1.0"]).expect(0);
    wheels.publish_with_library("1.1.0", "int stays(void);\n", &["stays", "kept"]);
    wheels.run(&["release-day"]).expect(0).prints(&["The gate passes", "0 breaking, 1 source"]);
    assert_eq!(verdicts(&wheels), ["declaration-removed kept"]);
}

#[test]
#[ignore = "needs many runs of pip"]
fn a_file_that_is_not_the_library_is_refused() {
    let wheels = Wheels::pinned();
    wheels.refuses(&["regenerate", "--exports"], &["libtiny.so.1", "ELF"]);
    wheels.publish_with_library("1.1.0", "int stays(void);\n", &["other"]);
    wheels
        .refuses(&["regenerate", "--exports", "--ctk", "1.1"], &["exports nothing that its headers declare"]);
}

#[test]
#[ignore = "needs many runs of pip"]
fn a_library_that_is_in_no_wheel_is_read_from_a_folder() {
    let wheels = Wheels::new();
    let header = "int stays(void); int promised(void);\n";
    fs::remove_file(wheels.library_file("1.0.0")).unwrap();
    wheels.publish("1.0.0", header);
    wheels.refuses(&["regenerate", "--exports", "--ctk", "1.0", "--library", "tiny"], &["--library-dir"]);
    wheels.publish_with_library("9.0.0", header, &["stays"]);
    let library = fs::read(wheels.library_file("9.0.0")).unwrap();
    write(wheels.outside.path("installed/lib/libtiny.so.1.7"), library);
    let folder = wheels.outside.path("installed").display().to_string();
    wheels.run(&["regenerate", "--exports", "--ctk", "1.0", "--library-dir", &folder]).expect(0);
    assert!(wheels.project.read("specs/ctk.lock").contains("missing = [\"promised\"]"));
}

#[test]
fn nvjitlink_never_breaks_within_a_major() {
    for (old, new) in [("12.0", "12.9"), ("12.4", "12.5"), ("13.0", "13.5"), ("13.3", "13.4")] {
        let arguments = ["diff", old, new, "--library", "nvjitlink", "--offline", "--fail-on", "breaking"];
        run(cybind().args(arguments)).expect(0).prints(&["0 breaking"]);
    }
}
