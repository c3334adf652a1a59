//! A stripped program holds the records of the functions that it calls, and of no others.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use test_support::{built, cargo, cybind, repository, run, write};

const TWO_CALLS: &str = r#"
use cybind_cuda::v13_4::driver;
fn main() {
    println!("{:?}", unsafe { driver::sys::cuMemAlloc(&mut 0, 1) });
    println!("{:?}", driver::is_available("cuInit"));
    println!("{:?}", unsafe { driver::stream_get_id(std::ptr::null_mut()) });
}"#;

const GUARDED_CALL: &str = r#"fn main() { println!("{:?}", cybind_cuda::v13_4::cufile::get_stats_l1()); }"#;

const PORTABLE_CALLS: &str = r#"
use cybind_cuda::{driver, if_available};
fn main() {
    let null = std::ptr::null_mut();
    println!("{:?}", unsafe { driver::event_elapsed_time(null, null) });
    println!("{:?}", unsafe { driver::stream_get_id(null.cast()) });
    println!("{:?}", unsafe { if_available!(driver::cuFuncGetParamInfo(null.cast(), 0, &mut 0, &mut 0)) });
}"#;

/// The words of each record, from the format's number on. This follows docs/records.md.
fn records(binary: &Path) -> Vec<String> {
    let bytes = fs::read(binary).unwrap();
    let found = bytes.split(|&byte| byte == 0).filter_map(|text| text.strip_prefix(b"cybind-record "));
    let mut records: Vec<String> = found.map(|text| String::from_utf8(text.to_vec()).unwrap()).collect();
    records.sort();
    records
}

/// The crate as records name it, and its newest release.
fn crate_and_newest_pin() -> (String, String) {
    let manifest: toml::Table =
        fs::read_to_string(repository().join("generated/Cargo.toml")).unwrap().parse().unwrap();
    let features = manifest["features"].as_table().unwrap().keys();
    let releases: BTreeSet<(u32, u32)> = features
        .filter_map(|feature| feature.strip_prefix("ctk-")?.split_once('-'))
        .map(|(major, minor)| (major.parse().unwrap(), minor.parse().unwrap()))
        .collect();
    let (major, minor) = releases.last().unwrap();
    (format!("cybind-cuda@{}", manifest["package"]["version"].as_str().unwrap()), format!("{major}.{minor}"))
}

const PROGRAMS: [(&str, &str); 3] =
    [("two_calls", TWO_CALLS), ("guarded_call", GUARDED_CALL), ("portable_calls", PORTABLE_CALLS)];

/// `folder` has the stripped `PROGRAMS`.
fn assert_records(folder: &Path) {
    let (name, newest) = crate_and_newest_pin();
    let call = |fields: &str| format!("1 call crate={name} {fields}");
    let pin = |library: &str| format!("1 pin crate={name} library={library} newest={newest} flags=table");
    assert_eq!(
        records(&folder.join("two_calls")),
        [
            call("library=driver symbol=cuMemAlloc_v2 revision=11.8 function=cuMemAlloc"),
            call("library=driver symbol=cuStreamGetId revision=12.0 function=cuStreamGetId since=12.0"),
            pin("driver"),
        ]
    );
    let statistics =
        "symbol=cuFileGetStatsL1 revision=13.4 function=cuFileGetStatsL1 since=13.0 flags=guarded";
    assert_eq!(
        records(&folder.join("guarded_call")),
        [call(&format!("library=cufile {statistics}")), pin("cufile")]
    );
    assert_eq!(
        records(&folder.join("portable_calls")),
        [
            call("library=driver function=cuFuncGetParamInfo flags=optional"),
            call(
                "library=driver symbol=cuEventElapsedTime_v2 revision=13.0 function=cuEventElapsedTime since=12.8 flags=portable"
            ),
            call(
                "library=driver symbol=cuStreamGetId revision=12.0 function=cuStreamGetId since=12.0 oldest=12.0 flags=portable"
            ),
            pin("driver"),
        ]
    );

    let audit = |name: &str| {
        run(cybind().args(["audit", "--verbose", "--fail-on", "breaking"]).arg(folder.join(name))).expect(0)
    };
    audit("two_calls").prints(&["Needs CUDA 12.0 or later: driver 12.0 (for cuStreamGetId)", "2 records"]);
    audit("guarded_call").prints(&["1 break handled", "CUfileStatsLevel1_t", "The bindings translate"]);
    audit("portable_calls").prints(&["Needs CUDA 12.0 or later: driver 12.0 (for cuStreamGetId)"]);
}

#[test]
fn without_lto() {
    let folder = tempfile::tempdir().unwrap();
    for (name, source) in PROGRAMS {
        let file = format!("{name}.rs");
        write(folder.path().join(&file), source);
        run(built::rustc_with("cybind_cuda").args(["-Cstrip=symbols", &file]).current_dir(&folder)).expect(0);
    }
    assert_records(folder.path());
}

#[test]
#[ignore = "needs an optimised build of the bindings"]
fn with_lto() {
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("records-lto");
    let manifest = format!(
        "[workspace]\n[package]\nname = 'records'\nedition = '2024'\n[dependencies]\n\
         cybind-cuda = {{ path = {:?}, default-features = false, features = ['ctk-13-4', 'portable', 'driver', 'cufile'] }}\n\
         [profile.dev]\nstrip = true\ndebug = false\nincremental = false\nopt-level = 3\nlto = 'fat'\ncodegen-units = 1\n",
        repository().join("generated"),
    );
    write(package.join("Cargo.toml"), manifest);
    for (name, source) in PROGRAMS {
        write(package.join(format!("src/bin/{name}.rs")), source);
    }
    fs::copy(repository().join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    run(cargo().args(["build", "--quiet", "--offline", "--target-dir", "target"]).current_dir(&package))
        .expect(0);
    assert_records(&package.join("target/debug"));
}
