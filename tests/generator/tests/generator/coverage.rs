//! What the committed crate promises about its wrappers. A release after the portable base is pinned
//! before its functions have entries, so the promises end there.

use std::fs;
use std::path::Path;

use test_support::specs::{PORTABLE_BASE, numbers, spec};
use test_support::{repository, tree};

#[test]
fn the_three_main_libraries_have_no_gap_up_to_the_portable_base() {
    let coverage = fs::read_to_string(repository().join("generated/reports/coverage.md")).unwrap();
    for library in ["driver", "runtime", "cufile"] {
        let section =
            coverage.split("\n## ").find(|section| section.contains(&format!("(`{library}`)\n"))).unwrap();
        let table = section.split("###").next().unwrap().lines().filter(|line| line.starts_with('|'));
        let rows: Vec<Vec<&str>> = table.map(|row| row.split('|').map(str::trim).collect()).collect();
        let sys_only = rows[0].iter().position(|title| *title == "`sys` only").unwrap();
        let base = rows.iter().position(|row| row[1] == PORTABLE_BASE).unwrap();
        assert_eq!(rows.len(), spec(library).releases.len() + 2, "{library}");
        assert!(rows[2..=base].iter().all(|row| row[sys_only] == "0"), "{library} has a gap");
    }
}

/// `path` starts with a library and the release that introduced the file.
fn is_after_the_base(path: &Path) -> bool {
    let mut parts = path.iter().map(|part| part.to_str().unwrap());
    let (Some(library), Some(release)) = (parts.next(), parts.next().and_then(|part| part.strip_prefix('v')))
    else {
        return false;
    };
    let own = spec(library).key("series").map(|series| series["portable"].as_str().unwrap());
    numbers(&release.replace('_', ".")) > numbers(own.unwrap_or(PORTABLE_BASE))
}

#[test]
fn every_unsafe_wrapper_states_its_conditions() {
    let files = tree(&repository().join("generated/src/revisions"));
    let mut wrappers = 0;
    for (path, bytes) in
        files.iter().filter(|(path, _)| path.ends_with("wrappers.rs") && !is_after_the_base(path))
    {
        let is_unsafe_wrapper = |item: &&str| item.contains("pub unsafe fn");
        for item in str::from_utf8(bytes).unwrap().split("\n}\n").filter(is_unsafe_wrapper) {
            let has_conditions =
                item.contains("# Safety") && !item.contains("has not been reviewed for safety");
            assert!(has_conditions, "{}:{item}", path.display());
            wrappers += 1;
        }
    }
    assert!(wrappers > 1000);
}
