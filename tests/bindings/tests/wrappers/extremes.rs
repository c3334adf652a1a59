//! The sweep of extreme arguments, on the real libraries that load without a GPU.

#[path = "../sweep/mod.rs"]
mod sweep;

use std::collections::BTreeSet;

use cybind_cuda::v13_5::{driver, nvml, runtime};
use test_support::cufile::Process;
use test_support::{drivers, repository, tree};

#[test]
fn no_argument_crashes_the_runtime_without_a_driver() {
    sweep::assert_none_crashes(Process::new("13.5"), &["runtime"], || drop(runtime::loaded_path().unwrap()));
}

#[test]
#[ignore = "needs micromamba"]
fn no_argument_crashes_a_driver_that_has_no_gpu() {
    let process = Process::new("13.5").env("CYBIND_DRIVER_PATH", drivers::libcuda());
    sweep::assert_none_crashes(process, &["driver", "runtime"], || drop(driver::loaded_path().unwrap()));
}

#[test]
#[ignore = "needs Debian 12's apt"]
fn no_argument_crashes_an_nvml_that_has_no_driver() {
    let process = Process::new("13.5").env("CYBIND_NVML_PATH", drivers::nvml());
    sweep::assert_none_crashes(process, &["nvml"], || drop(nvml::loaded_path().unwrap()));
}

#[test]
fn the_sweep_names_a_wrapper_that_crashes() {
    let crashes = sweep::crashes(Process::new("13.4"), &["runtime::get_error_"], || crate::use_fakes("13.4"));
    assert!(
        matches!(&crashes[..], [only] if only.starts_with("runtime::get_error_name: signal")),
        "{crashes:?}"
    );
}

/// A wrapper that becomes safe fails this until the sweep lists it.
#[test]
fn the_sweep_has_every_safe_wrapper_that_takes_an_argument() {
    let sources = repository().join("generated/src");
    for library in ["driver", "runtime", "nvml"] {
        let module = test_support::module_text(sources.join("v13_5").join(library).join("mod.rs"));
        let exported: BTreeSet<&str> = module.split([' ', ',', '{', '}', '\n', ':', ';']).collect();
        let files = tree(&sources.join("revisions").join(library)).into_values();
        let revisions: String = files.map(|bytes| String::from_utf8(bytes).unwrap()).collect();
        let heads = revisions.split("pub fn ").filter_map(|function| function.split_once('('));
        let safe: BTreeSet<String> = heads
            .filter(|(name, rest)| {
                exported.contains(name) && !rest.starts_with(')') && !rest.starts_with("&self")
            })
            .map(|(name, _)| match name.split_once("__") {
                Some((name, variant)) => format!("{library}::{variant}::{name}"),
                None => format!("{library}::{name}"),
            })
            .collect();
        let swept: BTreeSet<String> = sweep::cases(&[library]).map(|case| case.name()).collect();
        assert_eq!(safe.symmetric_difference(&swept).collect::<Vec<_>>(), [""; 0], "in only one of the two");
    }
}
