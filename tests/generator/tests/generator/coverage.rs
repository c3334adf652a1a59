//! What the committed crate promises about its wrappers.

use std::fs;

use test_support::{repository, tree};

#[test]
fn the_three_main_libraries_have_no_gap_in_any_release() {
    let coverage = fs::read_to_string(repository().join("generated/reports/coverage.md")).unwrap();
    for (library, releases) in [("driver", 16), ("runtime", 16), ("cufile", 8)] {
        let section =
            coverage.split("\n## ").find(|section| section.contains(&format!("(`{library}`)\n"))).unwrap();
        let table = section.split("###").next().unwrap().lines().filter(|line| line.starts_with('|'));
        let rows: Vec<Vec<&str>> = table.map(|row| row.split('|').map(str::trim).collect()).collect();
        let sys_only = rows[0].iter().position(|title| *title == "`sys` only").unwrap();
        assert!(rows.len() >= releases + 2, "{library}");
        assert!(rows[2..].iter().all(|row| row[sys_only] == "0"), "{library} has a gap");
    }
}

#[test]
fn every_unsafe_wrapper_states_its_conditions() {
    let files = tree(&repository().join("generated/src/revisions"));
    let mut wrappers = 0;
    for (path, bytes) in &files {
        let is_unsafe_wrapper = |item: &&str| item.contains("pub unsafe fn");
        let text = str::from_utf8(bytes).unwrap();
        let wrappers_only =
            text.split_once("pub mod wrappers {").map(|(_, inner)| inner.replace("\n    ", "\n"));
        let text = wrappers_only.as_deref().or(path.ends_with("wrappers.rs").then_some(text));
        for item in text.unwrap_or_default().split("\n}\n").filter(is_unsafe_wrapper) {
            let has_conditions = item.contains("# Safety") && !item.contains("The spec does not say yet");
            assert!(has_conditions, "{}:{item}", path.display());
            wrappers += 1;
        }
    }
    assert!(wrappers > 1000);
}
