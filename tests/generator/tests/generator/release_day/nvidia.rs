//! NVIDIA's step from 13.4 to 13.5, with the real index and specs.

use std::fs;

use test_support::specs::lock_until;
use test_support::{copy_tree, repository};

use crate::tiny::Tiny;

/// Each release renames nvJitLink's symbols, and 13.5 gave the driver two functions.
const LIBRARIES: [&str; 2] = ["driver", "nvjitlink"];
const WITH_ENTRY: &str = "cuTensorMapSetAllocationClass";
const WITHOUT_ENTRY: &str = "cuFabricCpyBatchAsync";

fn stopping_at_13_4() -> Tiny {
    let project = Tiny::empty("cuda");
    let read = |file: String| fs::read_to_string(repository().join(file)).unwrap();
    for library in LIBRARIES {
        // This keeps what NVIDIA publishes later out of the test.
        let spec =
            read(format!("specs/{library}.toml")).replacen("[library]\n", "[library]\nuntil = \"13.5\"\n", 1);
        // The project has no portable base, and so no handles.
        let left_out = [&format!("function.{WITHOUT_ENTRY}]"), "handle", "attributes."];
        let tables = spec.split("\n[").filter(|table| !left_out.iter().any(|start| table.starts_with(start)));
        project.write(&format!("specs/{library}.toml"), Vec::from_iter(tables).join("\n["));
        let snapshot = format!("generated/abi/{library}.jsonl");
        project.write(&snapshot, read(snapshot.clone()));
    }
    let settings = read("specs/project.toml".to_owned());
    let settings = settings.lines().filter(|line| !line.starts_with("portable ="));
    project.write("specs/project.toml", Vec::from_iter(settings).join("\n"));
    project.write("specs/ctk.lock", lock_until("13.4"));
    copy_tree(&repository().join("templates"), &project.path("templates"));
    project
}

#[test]
#[ignore = "needs nvJitLink's wheel"]
fn a_project_that_stops_at_13_4_is_told_of_13_5_and_gets_it_with_one_command() {
    let project = stopping_at_13_4();
    project
        .run(&["regenerate", "--ctk", "13.4"])
        .expect(0)
        .says(&[WITH_ENTRY, "a release that is not pinned"]);
    assert!(!project.path("generated/src/v13_5").exists());
    project.run(&["outdated"]).expect(1).prints(&["CUDA 13.5 is not pinned: 13.5.0, 13.5.1"]);

    let specs = || LIBRARIES.map(|library| project.read(&format!("specs/{library}.toml")));
    let before = specs();
    let body = project.run(&["release-day"]).expect(0).prints(&[
        "is a new release, with the feature `ctk-13-5`",
        "# Layout diff: 13.4.",
        "`__nvJitLinkCreate_13_5` instead of `__nvJitLinkCreate_13_4`",
        "Against 13.4.3: 0 breaking, 0 source",
        "# API changes",
        "Needs a minor bump",
        "# Drafts for `specs/driver.toml`",
        &format!("[function.{WITHOUT_ENTRY}]"),
    ]);
    assert!(body.stdout.len() < 65_536 && !body.stdout.contains(&format!("[function.{WITH_ENTRY}]")));
    assert_eq!(before, specs());
    assert!(project.module("generated/src/v13_5/driver/mod.rs").contains("tensor_map_set_allocation_class"));
    assert!(!project.read("specs/ctk.lock").contains("[unmatched]"));

    project.run(&["outdated"]).expect(0);
    let check = project.run(&["regenerate", "--check", "--ctk", "latest"]).expect(0);
    assert!(!check.stderr.contains("warning"), "{}", check.stderr);
}
