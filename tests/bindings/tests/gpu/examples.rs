//! The crate's examples, which this package builds as its binaries.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use test_support::cufile::{Process, finish, scratch};
use test_support::target_folder;

use crate::pattern;

/// Runs an example in `folder` and returns what it printed.
fn example(name: &str, arguments: &[&str], folder: &Path) -> String {
    // Found from this binary's own path, so that both can be copied to another machine.
    let mut command = Command::new(target_folder().join("debug").join(name));
    command.args(arguments).stdout(File::create(folder.join("output")).unwrap());
    Process::new("13.4").configure(&mut command, folder);
    assert!(finish(&mut command).is_some_and(|status| status.success()), "{name} failed");
    let printed = fs::read_to_string(folder.join("output")).unwrap();
    print!("{printed}");
    printed
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_examples_run() {
    let scratch = scratch();
    let folder = scratch.path();
    assert!(example("device_query", &[], folder).contains("GPU 0: "));
    assert!(example("launch_kernel", &[], folder).contains("1000 squares: [0, 1, 4, 9, 16, 25]"));
    assert!(example("cufile_stats", &[], folder).contains("reads: 3, 1118208 bytes"));

    let data = pattern(40_000_001);
    fs::write(folder.join("source"), &data).unwrap();
    assert!(example("file_to_gpu", &["source", "copy"], folder).starts_with("40000001 bytes"));
    assert!(fs::read(folder.join("copy")).unwrap() == data);
}
