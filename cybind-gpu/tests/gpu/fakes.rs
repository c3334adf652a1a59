//! What one real GPU cannot show, on a fake driver with two GPUs that prints the calls that matter.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cybind_gpu::{Context, Image};
use test_support::{child, run};

/// Compiles `source` to a library with this soname.
pub fn build(folder: &Path, soname: &str, source: &str) -> PathBuf {
    fs::write(folder.join("fake.c"), source).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "-O1", "fake.c", "-o", soname]).arg(format!("-Wl,-soname,{soname}"));
    run(gcc.current_dir(folder)).expect(0);
    folder.join(soname)
}

/// Runs `body` on the fakes, and gives it a function that takes the lines that they have logged.
#[track_caller]
fn with_two_gpus(body: impl FnOnce(&dyn Fn() -> Vec<String>) -> cybind_gpu::Result<()>) {
    let mut folder = None;
    let configure = |command: &mut Command, _: &Path| {
        let built = folder.insert(tempfile::tempdir().unwrap());
        let source = include_str!("two_gpus.c");
        command.env("CYBIND_DRIVER_PATH", build(built.path(), "libcuda.so.1", source));
        command.env("CYBIND_NCCL_PATH", build(built.path(), "libnccl.so.2", source));
    };
    let take_log = || {
        let log = fs::read_to_string("calls.log").unwrap_or_default();
        fs::write("calls.log", "").unwrap();
        log.lines().map(str::to_owned).collect()
    };
    child::run("with two fake GPUs", configure, |_| body(&take_log).unwrap());
}

#[test]
fn a_module_is_unloaded_only_after_the_work_of_live_and_dropped_streams() {
    with_two_gpus(|take_log| {
        let gpu = Context::new(0)?;
        let kernel = gpu.load(&Image::from_ptx(".version 7.0")?)?.kernel("any")?;
        let (live, dropped) = (gpu.stream()?, gpu.stream()?);
        unsafe { live.launch(&kernel).run(()).and(dropped.launch(&kernel).run(()))? };
        drop((dropped, kernel));
        assert_eq!(take_log(), ["unload with 0 streams running"]);
        Ok(())
    });
}

#[cfg(feature = "nccl")]
#[test]
fn the_gpus_of_a_group_can_reach_each_others_pools() {
    with_two_gpus(|take_log| {
        let streams = [Context::new(0)?.stream()?, Context::new(1)?.stream()?];
        let _group = cybind_gpu::nccl::Group::new(&streams)?;
        let mut log = take_log();
        log.sort();
        assert_eq!(log, ["GPU 0 may read and write pool 1", "GPU 1 may read and write pool 0"]);
        Ok(())
    });
}

#[cfg(feature = "nccl")]
#[test]
fn ranks_in_one_process_can_reach_each_others_pools() {
    use cybind_gpu::nccl::{Communicator, Id};

    with_two_gpus(|take_log| {
        let join =
            |rank| Communicator::new(&Context::new(rank)?.stream()?, Id::from_bytes([0; 128]), rank, 2);
        let _first = join(0)?;
        assert_eq!(take_log(), [""; 0]);
        let _second = join(1)?;
        assert_eq!(take_log(), ["GPU 0 may read and write pool 1", "GPU 1 may read and write pool 0"]);
        Ok(())
    });
}
