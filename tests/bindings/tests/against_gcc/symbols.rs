//! The real libraries have what the crate binds.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use test_support::specs::numbers;
use test_support::{run, toolkit, wheels};

use crate::sample::{Sample, WIDE};

pub fn the_real_libraries_export_every_bound_symbol(sample: &Sample) {
    let mut checked = 0;
    for library in &sample.libraries {
        let stem = match library.name {
            "runtime" => "libcudart.so",
            "cufile" => "libcufile.so",
            _ => continue,
        };
        let mut files = fs::read_dir(toolkit(library.release).join("lib")).unwrap().map(|file| file.unwrap());
        let file = files.find(|file| file.file_name().to_str().unwrap().starts_with(stem)).unwrap();
        let table =
            run(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(file.path())).expect(0).stdout;
        let exported: BTreeSet<&str> =
            table.lines().filter_map(|line| line.split([' ', '@']).nth(2)).collect();
        for (_, function) in library.of_kind("function") {
            let variants =
                function["variants"].as_object().into_iter().flat_map(|variants| variants.values());
            for symbol in variants.chain([&function["symbol"]]) {
                assert!(exported.contains(symbol.as_str().unwrap()), "{library} does not export {symbol}");
            }
        }
        checked += 1;
    }
    assert!(checked >= 4, "only {checked} libraries");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs 2 GB of wheels"]
fn each_newest_library_loads_from_a_venv_with_every_function_and_its_wheels_version() {
    let newest = WIDE.libraries.iter().filter(|library| library.release == library.spec.newest());
    let requested = Vec::from_iter(newest.filter(|library| !library.spec.is_fetched_by_default()));
    assert!(requested.len() >= 7, "only {} libraries", requested.len());
    let mut faults: Vec<String> = Vec::new();
    for library in requested {
        let venv = tempfile::tempdir().unwrap();
        let mut program = Command::new(WIDE.program_of(library));
        wheels::activate(&mut program, venv.path(), library.name, library.release);
        let functions = Vec::from_iter(library.bound_functions().map(|(name, _)| name));
        let answer = run(program.arg(library.module()).args(&functions)).expect(0).stdout;
        let [path, version, missing @ ..] = &*Vec::from_iter(answer.lines()) else {
            panic!("{library}: {answer}")
        };
        println!("{library}: version {version}, {} functions", functions.len());

        let folder = wheels::whole(library.name, library.release).canonicalize().unwrap();
        assert!(
            Path::new(path).canonicalize().unwrap().starts_with(folder),
            "{library} is loaded from {path}"
        );
        if !missing.is_empty() {
            faults.push(format!("{library} lacks {missing:?}"));
        }
        let wheel: String = library.spec.wheel_version(library.release);
        if !is_version_of(library.name, version, &numbers(&wheel)) {
            faults.push(format!("{library} reports {version}, and its wheel is {wheel}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn is_version_of(library: &str, answer: &str, wheel: &[u32]) -> bool {
    let reported: &[u32] = &numbers(answer);
    match library {
        // It answers nothing without a GPU, so a GPU test asks it.
        "cupti" if answer.contains("cuptiGetVersion failed") => true,
        // These report the version of their API.
        "nvvm" => reported == [2, 0],
        "cupti" => reported.starts_with(&wheel[..2]),
        _ => reported.len() >= 2 && wheel.starts_with(reported),
    }
}
