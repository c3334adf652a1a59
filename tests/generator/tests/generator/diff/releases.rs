//! NVIDIA's real releases.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::specs::spec;
use test_support::{cybind, repository, run, toolkit, tree, write};

use super::gcc::{self, Measured, Probe};
use super::{about, diff_releases, each, text};

/// Those whose headers `fetch` gives unasked.
const FIRST_LIBRARIES: [&str; 4] = ["cufile", "driver", "nvml", "runtime"];
const STATS: [&str; 3] = ["CUfileStatsLevel1_t", "CUfileStatsLevel2_t", "CUfileStatsLevel3_t"];

#[test]
fn three_structs_break_in_13_4_and_ten_are_held() {
    let mut found = diff_releases("13.3", "13.4");
    found.retain(|finding| ["cufile", "driver", "runtime"].contains(&text(&finding["library"])));
    let with =
        |key: &'static str, value: &'static str| found.iter().filter(move |finding| finding[key] == value);
    assert_eq!(Vec::from_iter(with("severity", "breaking").map(|it| text(&it["item"]))), STATS);
    let [first, _, third] = STATS.map(|item| about(&found, item));
    assert_eq!(first["functions"], json!(["cuFileGetStatsL1", "cuFileGetStatsL2", "cuFileGetStatsL3"]));
    assert_eq!(each(&first["fields"]).filter(|field| field["change"] == "added").count(), 12);
    assert_eq!(third["caused_by"], json!([STATS[1], STATS[0]]));
    assert!(text(&third["effects"]["old_code"]).contains("112 bytes written past"));
    assert!(text(&third["effects"]["new_code"]).contains("reads `num_gpus`"));
    assert_eq!(third["bindings"], json!({ "old_code": "translate", "new_code": "translate" }));

    let page = run(cybind().args(["diff", "13.3", "13.4"])).expect(0).stdout;
    let screen =
        |parts: &[&str]| page.lines().take(24).any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(STATS.iter().all(|item| screen(&[item, "cuFileGetStatsL3"])), "{page}");
    assert_eq!(with("id", "growth-held").count(), 10);
    for held in with("id", "growth-held") {
        let [parent] = &held["held_by"].as_array().unwrap()[..] else { panic!("{held:#}") };
        let size = if text(&parent["item"]).contains("raphNodeParams") { 256 } else { 144 };
        assert_eq!((text(&held["severity"]), &parent["size"]), ("compatible", &json!(size)));
        assert!(screen(&[text(&held["item"]), text(&parent["item"])]), "{page}");
    }
}

#[test]
fn the_committed_reports_show_the_stats_break() {
    let read = |file: &str| fs::read_to_string(repository().join("generated/reports").join(file)).unwrap();
    let report = read("13.3-to-13.4.md");
    for part in [
        "| `CUfileStatsLevel1_t` | 512 → 624 bytes |",
        "| `readv_ops` | added |",
        "| `writev_lat_sum_us` | added |",
        "| `read_size_kb_hist` | moved |",
        "| `num_gpus` | moved | `uint32_t` at 1024, 4 bytes | `uint32_t` at 1136, 4 bytes |",
    ] {
        assert!(report.contains(part), "{part}");
    }
    assert!(read("matrix-cufile.md").contains("| ok | = | [translate](#reasons-1) |"));
    assert!(read("matrix-runtime.md").contains("| = | other file |"));
}

#[test]
fn the_traps_of_13_0_are_found() {
    let found = diff_releases("12.9", "13.0");
    let change = |item, layout: &str, key: &str| {
        let finding = about(&found, item);
        assert_eq!(finding["severity"], "breaking");
        json!([finding[layout]["old"][key], finding[layout]["new"][key]])
    };
    assert_eq!(change("cudaPointerAttributes", "layout", "size"), json!([24, 88]));
    assert_eq!(change("cudaPointerAttributes", "windows_layout", "size"), json!([24, 56]));
    assert_eq!(change("cudaDeviceProp", "layout", "size"), json!([1032, 1008]));
    assert_eq!(change("CUtensorMap", "layout", "align"), json!([64, 128]));
    let create = about(&found, "cuCtxCreate");
    assert!(text(&create["summary"]).starts_with("binds `cuCtxCreate_v4` instead of `cuCtxCreate_v2`"));
    // The driver still exports the older symbols.
    assert_eq!([&create["severity"], &about(&found, "cuCtxCreate_v3")["severity"]], ["source"; 2]);
    assert_eq!(about(&found, "cuCtxSynchronize_v2")["severity"], "added");
    assert!(found.iter().all(|finding| finding["item"] != "cuCtxSynchronize"));
    assert_eq!(about(&found, "nvmlGpuFabricInfoV_t")["id"], "struct-versioned");
}

#[test]
fn a_record_that_is_superseded_and_also_changes_on_windows_is_superseded_once() {
    let mut found = diff_releases("12.2", "12.3");
    found.retain(|it| it["item"] == "CUpti_ActivityGraphTrace" && it["id"] == "record-superseded");
    assert_eq!(Vec::from_iter(found.iter().map(|it| it["platform"].is_null())), [true], "{found:#?}");
}

/// One library of a snapshot. It only lists the names: the numbers come from gcc.
#[derive(Default)]
struct Types(BTreeMap<String, Value>);

impl Types {
    fn of(release: &str) -> BTreeMap<String, Self> {
        let of_library = |library: &str| {
            let items = crate::snapshots::items(&repository().join("generated"), library, release)?;
            let types =
                items.into_iter().filter(|item| item["record"].is_object() || item["typedef"].is_object());
            Some((
                library.to_owned(),
                Self(types.map(|item| (text(&item["name"]).to_owned(), item)).collect()),
            ))
        };
        FIRST_LIBRARIES.into_iter().filter_map(of_library).collect()
    }

    fn record(&self, name: &str) -> Option<&Value> {
        let item = self.0.get(name)?;
        item["typedef"]["named"].as_str().map_or(item.get("record").map(|_| item), |inner| self.record(inner))
    }

    fn members(&self, record: &Value, prefix: &str) -> Vec<(String, bool)> {
        let member = |field: &Value| {
            let inner = field["type"]["named"].as_str().and_then(|name| self.record(name));
            match (field["name"].as_str(), inner.filter(|it| it["record"]["spelling"].is_null())) {
                (Some(name), Some(inner)) => self.members(inner, &format!("{prefix}{name}.")),
                (None, Some(inner)) => self.members(inner, prefix),
                (Some(name), None) => vec![(format!("{prefix}{name}"), !field["width"].is_null())],
                (None, None) => Vec::new(),
            }
        };
        each(&record["record"]["fields"]).flat_map(member).collect()
    }

    /// Every name of every struct and union.
    fn probes(&self) -> Vec<Probe> {
        let probe = |(name, item): (&String, &Value)| {
            let record = self
                .record(name)
                .filter(|it| it["foreign"].is_null() && it["record"]["layout"].is_object())?;
            let spelling =
                if item["typedef"].is_object() { name } else { item["record"]["spelling"].as_str()? };
            Some((name.clone(), spelling.to_owned(), self.members(record, "")))
        };
        self.0.iter().filter_map(probe).collect()
    }
}

fn measure(release: &str) -> BTreeMap<String, (Types, BTreeMap<String, Measured>)> {
    let include = toolkit(release).join("include");
    let measure = |(library, types): (String, Types)| {
        let stand_in =
            |header: &str| repository().join("templates/include").join(header).display().to_string();
        let headers = match library.as_str() {
            "driver" => vec!["cuda.h".to_owned()],
            "runtime" => {
                vec![
                    "cuda_runtime_api.h".to_owned(),
                    "cuComplex.h".to_owned(),
                    stand_in("cuda_fp16.h"),
                    stand_in("cuda_bf16.h"),
                ]
            }
            other => vec![format!("{other}.h")],
        };
        let headers = Vec::from_iter(headers.iter().map(String::as_str));
        let measured = gcc::measure(&include, &headers, &types.probes());
        (library, (types, measured))
    };
    Types::of(release).into_iter().map(measure).collect()
}

#[test]
#[ignore = "needs every toolkit"]
fn every_change_that_gcc_sees_between_neighbours_is_reported() {
    let releases = Vec::from_iter(spec("driver").releases.iter().map(String::as_str));
    let measured = Vec::from_iter(releases.iter().copied().map(measure));
    let (mut changes, mut sentinels) = (0, 0);
    for (pair, measured) in releases.windows(2).zip(measured.windows(2)) {
        let mut found = diff_releases(pair[0], pair[1]);
        found.retain(|finding| FIRST_LIBRARIES.contains(&text(&finding["library"])));
        for (library, (types, before)) in &measured[0] {
            let (new_types, after) = &measured[1][library];
            let meaning =
                |name: &str| [types, new_types].map(|it| it.record(name).map(|record| &record["name"]));
            for (name, old) in before.iter().filter(|(name, _)| after.contains_key(*name)) {
                let finding = found
                    .iter()
                    .find(|it| it["library"] == **library && meaning(text(&it["item"])) == meaning(name));
                changes += usize::from(gcc::assert_told(
                    &format!("{name} in {}", pair[1]),
                    old,
                    &after[name],
                    finding,
                ));
            }
        }
        // That one is a field's number, in the middle of its series.
        let is_sentinel = |name: &str| {
            ["_MAX", "Max", "_COUNT", "Count", "_NUM_OPTIONS"].iter().any(|end| name.ends_with(end))
                && name != "NVML_FI_DEV_NVLINK_GET_POWER_THRESHOLD_MAX"
        };
        for finding in found.iter().filter(|finding| is_sentinel(text(&finding["item"]))) {
            assert_ne!(finding["severity"], "breaking", "{finding:#}");
            sentinels += usize::from(finding["id"] == "sentinel-moved");
        }
    }
    assert!(changes > 40 && sentinels > 40, "{changes} changes, {sentinels} sentinels");
}

#[test]
fn a_patch_adds_an_enumerator_and_moves_a_sentinel() {
    let found = diff_releases("13.4.1", "13.4.2");
    assert_eq!(about(&found, "CU_FILE_PANFS_SUPPORTED")["severity"], "added");
    let sentinel = about(&found, "CU_FILE_MAX_TARGET_TYPES");
    assert_eq!(sentinel["id"], "sentinel-moved");
    assert_eq!(sentinel["declaration"], json!({ "old": "14", "new": "15" }));
}

#[test]
fn comments_spacing_and_line_ends_are_no_findings() {
    assert_eq!(diff_releases("13.4", "13.4"), [] as [Value; 0]);
    let copy = TempDir::new().unwrap();
    for (path, bytes) in tree(&toolkit("13.4").join("include")) {
        let header = String::from_utf8_lossy(&bytes).replace("/**", "/** Reworded.").replace(";\n", " ;\n\n");
        write(
            copy.path().join(path),
            format!("/* A copy. */\n{header}").replace("    ", "\t").replace('\n', "\r\n"),
        );
    }
    assert_eq!(diff_releases("13.4", copy.path().to_str().unwrap()), [] as [Value; 0]);
}

#[test]
fn pinned_releases_need_no_network_and_no_libclang() {
    // With no pip to run and an empty cache there are no headers, so there is nothing for libclang to do.
    let empty = TempDir::new().unwrap();
    let mut command = cybind();
    command.args(["diff", "13.3", "13.4", "--fail-on", "breaking"]);
    command.envs(["PATH", "CYBIND_CACHE", "LIBCLANG_PATH"].map(|name| (name, empty.path())));
    assert_eq!(run(&mut command).expect(1).prints(&STATS).stderr, "");
    assert!(tree(empty.path()).is_empty());
}

#[test]
#[ignore = "is slow"]
fn history_follows_a_name() {
    let history = |name| run(cybind().args(["history", name]));
    history(STATS[0]).expect(0).prints(&["13.0 to 13.3  struct, 512 bytes", "struct, 624 bytes", "breaking"]);
    history("cuCtxCreate").expect(0).prints(&["11.8 to 12.9  CUresult cuCtxCreate_v2(", "cuCtxCreate_v4("]);
    history("CUmemLocation_st").expect(0).prints(&["source CUmemLocation: takes id into a union"]);
    history("CU_COREDUMP_LIGHTWEIGHT_FLAGS").expect(0).prints(&["= 15", "= 47", "= 303"]);
    history("cuFileReadV").expect(2).says(&["did you mean `cuFileReadv`"]);
}
