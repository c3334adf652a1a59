//! The committed matrices, and the headers' evidence for the driver's harmless changes.

use std::fs;

use serde_json::{Value, json};
use test_support::specs::{SPECS, spec};
use test_support::{cybind, repository, run, toolkit};

use super::{about, diff_releases, text};

fn matrix(library: &str) -> String {
    let folder = if spec(library).key("series").is_some() { library } else { "" };
    fs::read_to_string(
        repository().join("generated/reports").join(folder).join(format!("matrix-{library}.md")),
    )
    .unwrap()
}

fn driver_header(release: &str) -> String {
    String::from_utf8_lossy(&fs::read(toolkit(release).join("include/cuda.h")).unwrap()).into_owned()
}

#[test]
fn every_release_has_a_row_and_no_cell_is_unguarded() {
    for spec in SPECS.iter() {
        let page = matrix(&spec.name);
        let rows: Vec<&str> = page.lines().filter(|line| line.starts_with("| **")).collect();
        let has_row = |release: &String| rows.iter().any(|row| row.starts_with(&format!("| **{release}**")));
        assert!(
            spec.releases.iter().all(has_row) && rows.iter().all(|row| !row.contains("unguarded")),
            "{page}"
        );
    }
}

#[test]
fn the_two_renumbered_device_attributes_keep_both_meanings() {
    let (found, old, new) = (diff_releases("11.8", "12.0"), driver_header("11.8"), driver_header("12.0"));
    for (attribute, first, second) in [("64_BIT_STREAM_MEM_OPS", 93, 122), ("STREAM_WAIT_VALUE_NOR", 94, 123)]
    {
        let name = format!("CU_DEVICE_ATTRIBUTE_CAN_USE_{attribute}");
        assert!(
            old.contains(&format!("{name} = {first},")) && new.contains(&format!("{name}_V1 = {first},"))
        );
        assert!(
            old.contains(&format!("{name}_V2 = {second},")) && new.contains(&format!("{name} = {second},"))
        );
        assert_eq!(about(&found, &name)["id"], "constant-superseded");
    }
}

#[test]
fn the_driver_still_asks_the_old_alignment_of_a_tensor_map() {
    for release in ["13.0", spec("driver").newest()] {
        let header = driver_header(release);
        let demands: Vec<&str> =
            header.lines().filter(|it| it.contains("tensorMap address") && it.contains("align")).collect();
        assert!(!demands.is_empty() && demands.iter().all(|line| line.contains(" 64 ")), "{demands:?}");
    }
    let found = diff_releases("12.9", "13.0");
    assert_eq!(
        about(&found, "CUtensorMap")["bindings"],
        json!({ "old_code": "unaffected", "new_code": "unaffected" })
    );
}

/// They stay in the header for the driver's own build, behind a macro that users do not define.
#[test]
fn the_driver_still_declares_each_symbol_that_is_called_kept() {
    for (old, new) in [("11.8", "12.0"), ("12.9", "13.0")] {
        let (found, header) = (diff_releases(old, new), driver_header(new));
        let rules = ["symbol-remapped", "symbol-upgraded", "declaration-removed"];
        let is_kept = |it: &&Value| it["library"] == "driver" && rules.contains(&text(&it["id"]));
        let kept = Vec::from_iter(found.iter().filter(is_kept));
        assert!(kept.len() > 10);
        for finding in kept {
            let prototype = finding["declaration"]["old"].as_str().unwrap_or(text(&finding["item"]));
            let symbol = prototype.split('(').next().unwrap().rsplit(' ').next().unwrap();
            assert!(header.contains(&format!("CUDAAPI {symbol}(")), "{symbol} in {new}");
        }
    }
}

#[test]
fn a_patch_that_differs_from_its_pin_is_shown() {
    for (library, patch, item) in
        [("nvml", "12.2.1", "`nvmlProcessInfo_t`"), ("cudnn", "9.10.0", "DEVICEPROP_DESCRIPTOR`")]
    {
        let page = matrix(library);
        let patches = page.split("## Patches").nth(1).unwrap();
        assert!(patches.contains(&format!("| {patch} |")) && patches.contains(item), "{page}");
    }
    let history = run(cybind().args(["history", "nvmlProcessInfo_t"])).expect(0);
    history.prints(&["Patches that differ", "12.2.1        struct, 32 bytes", "24 → 32 bytes"]);
}

#[test]
fn an_older_nvjitlink_lacks_the_symbols_of_newer_bindings() {
    let page = matrix("nvjitlink");
    let row = page.lines().find(|line| line.starts_with("| **12.1**")).unwrap();
    assert!(row.starts_with("| **12.1** | [refuse]") && row.contains("| = | [ok]"), "{row}");
}
