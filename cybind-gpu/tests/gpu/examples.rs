//! The examples, which `cargo test` builds unless it is told to build only some targets.

use std::process::Command;

use test_support::{run, target_folder};

pub fn example(name: &str) -> Command {
    crate::share_the_gpu();
    Command::new(target_folder().join("debug/examples").join(name))
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_examples_pass_their_own_checks() {
    for (name, says) in
        [("scale", "scaled on"), ("graph", "the heat is even"), ("with_cudarc", "shared a stream")]
    {
        run(&mut example(name)).expect(0).prints(&[says]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_data_loader_counts_as_the_cpu_does() {
    for len in [0, 21_000_001u64] {
        let bytes = Vec::from_iter((0..len).map(|index| ((index * index) >> 21) as u8));
        let mut counts = [0; 256];
        bytes.iter().for_each(|byte| counts[*byte as usize] += 1);
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let expected = String::from_iter((0..).zip(counts).map(|(byte, count)| format!("{byte} {count}\n")));
        assert_eq!(run(example("data_loader").arg(file.path())).expect(0).stdout, expected);
    }
}

#[test]
#[ignore = "needs a GPU, and compute-sanitizer"]
fn gpu_the_examples_are_clean_under_compute_sanitizer() {
    for name in ["scale", "graph"].into_iter().chain(cfg!(feature = "blas").then_some("decoder")) {
        let mut sanitizer = Command::new("compute-sanitizer");
        run(sanitizer.arg(example(name).get_program())).expect(0).prints(&["ERROR SUMMARY: 0 errors"]);
    }
}
