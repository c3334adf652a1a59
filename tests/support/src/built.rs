//! What cargo has built for the workspace's tests. A test that compiles a program links to these crates, and so does
//! not build them again.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::{repository, run, target_folder, workspace_cargo};

/// Cargo's message about the library or example `name`.
fn artefact(name: &str) -> &'static Value {
    // Under `cargo test --workspace` this builds nothing.
    static MESSAGES: LazyLock<Vec<Value>> = LazyLock::new(|| {
        let arguments = ["--workspace", "--no-run", "--message-format=json"];
        let messages = run(workspace_cargo("test").args(arguments)).expect(0).stdout;
        messages.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    });
    let is_meant = |it: &&Value| {
        it["reason"] == "compiler-artifact" && it["target"]["name"] == name && it["profile"]["test"] == false
    };
    MESSAGES.iter().find(is_meant).unwrap_or_else(|| panic!("cargo built no {name}"))
}

/// The file of a library or an example.
pub fn file(name: &str) -> PathBuf {
    artefact(name)["filenames"][0].as_str().unwrap().into()
}

pub fn has_feature(name: &str, feature: &str) -> bool {
    artefact(name)["features"].as_array().unwrap().contains(&feature.into())
}

/// rustc, for a program that uses the crate `name`.
pub fn rustc_with(name: &str) -> Command {
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", &format!("--extern={name}={}", file(name).display())]);
    rustc.arg(format!("-Ldependency={}", target_folder().join("debug/deps").display()));
    rustc
}

/// Each program in `folder` must fail on just the lines that end in an error code, with that code.
pub fn assert_misuse_does_not_compile(name: &str, folder: &str) {
    let (folder, scratch) = (repository().join(folder), tempfile::tempdir().unwrap());
    let files = crate::tree(&folder);
    assert!(!files.is_empty());
    for (path, bytes) in files {
        let lines = str::from_utf8(&bytes).unwrap().lines().zip(1..);
        let marked =
            lines.filter_map(|(line, number)| Some(format!("{number} E{}", line.split_once("// E")?.1)));

        let mut rustc = rustc_with(name);
        rustc
            .args(["--crate-type=lib", "--emit=metadata", "--error-format=short", "--out-dir"])
            .arg(scratch.path());
        let stderr = run(rustc.arg(&path).current_dir(&folder)).expect(1).stderr;
        let errors = stderr.lines().filter_map(|line| {
            let (place, rest) = line.split_once(": error[")?;
            Some(format!("{} {}", place.split(':').nth(1)?, rest.split_once(']')?.0))
        });
        assert_eq!(BTreeSet::from_iter(errors), BTreeSet::from_iter(marked), "{stderr}");
    }
}
