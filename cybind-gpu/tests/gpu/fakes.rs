//! What one real GPU cannot show, on the libraries that `cybind fake` builds.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cybind_gpu::{Context, ErrorKind, Image};
use serde_json::{Value, json};
use test_support::specs::{numbers, spec};
use test_support::{fakes, run};

const THIRD_ALLOCATION_FAILS: &str = "
driver.cuMemAllocAsync = { call = 3, status = 'CUDA_ERROR_OUT_OF_MEMORY' }
driver.cuMemAllocFromPoolAsync = { from = 3, status = 'CUDA_ERROR_OUT_OF_MEMORY' }";

/// Compiles a handwritten fake, which keeps more state than a script can, to a library with this soname.
pub fn build(folder: &Path, soname: &str, source: &str) -> PathBuf {
    fs::write(folder.join("fake.c"), source).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "-O1", "fake.c", "-o", soname]).arg(format!("-Wl,-soname,{soname}"));
    run(gcc.current_dir(folder)).expect(0);
    folder.join(soname)
}

fn named(calls: Vec<Value>, function: &str) -> Vec<Value> {
    calls.into_iter().filter(|call| call["function"] == function).collect()
}

#[track_caller]
fn launch_on(release: &str) {
    fakes::with(&[(release, "driver")], THIRD_ALLOCATION_FAILS, |calls| {
        let gpu = Context::new(0).unwrap();
        let version = cybind_gpu::cybind_cuda::driver::driver_get_version().unwrap();
        assert_eq!(numbers(release), [version as u32 / 1000, version as u32 % 1000 / 10]);
        let (stream, module) =
            (gpu.stream().unwrap(), gpu.load(&Image::from_ptx(".version 7.0").unwrap()).unwrap());
        let (mut data, _more) = (stream.upload(&[1_u32; 1000]).unwrap(), stream.zeros::<u32>(1000).unwrap());
        let kernel = module.kernel("add").unwrap();
        unsafe { stream.launch(&kernel).grid(4).block(256).run((&mut data, 1000_usize)) }.unwrap();
        stream.synchronize().unwrap();

        let launches = named(calls(), "cuLaunchKernel");
        assert_eq!(launches.len(), 1);
        assert_eq!(
            [&launches[0]["arguments"]["gridDimX"], &launches[0]["arguments"]["blockDimX"]],
            [&json!(4), &json!(256)]
        );
        assert_eq!(stream.zeros::<u32>(1 << 20).unwrap_err().kind(), ErrorKind::OutOfMemory);
    });
}

#[test]
fn a_launch_reaches_the_oldest_and_the_newest_driver() {
    launch_on("11.8");
    launch_on(spec("driver").newest());
}

#[test]
#[ignore = "builds a driver of every release"]
fn a_launch_reaches_the_driver_of_every_release() {
    for release in &spec("driver").releases {
        launch_on(release);
    }
}

#[test]
fn cudarc_sees_the_release_and_a_scripted_failure() {
    use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, sys};

    fakes::with(&[("12.2", "driver")], THIRD_ALLOCATION_FAILS, |calls| {
        let (gpu, mut version) = (CudaContext::new(0).unwrap(), 0);
        unsafe { sys::cuDriverGetVersion(&mut version) }.result().unwrap();
        assert_eq!((version, &*gpu.name().unwrap()), (12020, "cybind fake GPU"));
        let stream = gpu.new_stream().unwrap();
        let [first, second, third] = [(); 3].map(|()| stream.alloc_zeros::<f32>(1000));
        assert_eq!(third.unwrap_err().0, sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY);

        let kernel = gpu.load_module(".version 7.0".into()).unwrap().load_function("add").unwrap();
        let (first, mut second, mut launch) =
            (first.unwrap(), second.unwrap(), stream.launch_builder(&kernel));
        unsafe { launch.arg(&first).arg(&mut second).launch(LaunchConfig::for_num_elems(1000)) }.unwrap();
        assert_eq!(named(calls(), "cuLaunchKernel").len(), 1);
    });
}

#[test]
fn a_module_is_unloaded_only_after_the_work_of_live_and_dropped_streams() {
    let busy = "[driver]\ncuStreamQuery.status = 'CUDA_ERROR_NOT_READY'\ncuEventQuery.status = 'CUDA_ERROR_NOT_READY'";
    fakes::with(&[("12.0", "driver")], busy, |calls| {
        let gpu = Context::new(0).unwrap();
        let kernel = gpu.load(&Image::from_ptx(".version 7.0").unwrap()).unwrap().kernel("any").unwrap();
        let (live, dropped) = (gpu.stream().unwrap(), gpu.stream().unwrap());
        unsafe { live.launch(&kernel).run(()).and(dropped.launch(&kernel).run(())).unwrap() };
        drop((dropped, kernel));

        // A stream runs from a launch until it is waited for, itself or through an event that was recorded later.
        let (mut running, mut events, mut unloads) = (Vec::new(), Vec::new(), Vec::new());
        for call in calls() {
            let [stream, event] = ["hStream", "hEvent"].map(|name| call["arguments"][name].clone());
            match call["function"].as_str().unwrap() {
                "cuLaunchKernel" => running.push(stream),
                "cuEventRecord" if running.contains(&stream) => events.push((event, stream)),
                "cuStreamSynchronize" => running.retain(|other| *other != stream),
                "cuEventSynchronize" => {
                    running.retain(|other| !events.contains(&(event.clone(), other.clone())))
                }
                "cuModuleUnload" => unloads.push(running.len()),
                _ => {}
            }
        }
        assert_eq!((named(calls(), "cuLaunchKernel").len(), unloads), (2, vec![0]));
    });
}

/// Runs `body` with two GPUs that are peers. Its argument gives each pair of a GPU and the GPU whose pool it may use.
#[cfg(feature = "nccl")]
#[track_caller]
fn with_two_gpus(body: impl FnOnce(&dyn Fn() -> Vec<[u64; 2]>) -> cybind_gpu::Result<()>) {
    let script = "[driver]
        cuDeviceGetCount.outputs.count = 2
        cuDeviceCanAccessPeer.outputs.canAccessPeer = 1";
    fakes::with(&[("12.0", "driver"), ("2.27", "nccl")], script, |calls| {
        let reached = || {
            let pools = named(calls(), "cuMemPoolCreate");
            let pair = |call: Value| {
                let (access, pool) = (&call["arguments"]["map"][0], &call["arguments"]["pool"]);
                assert_eq!(access["flags"], "CU_MEM_ACCESS_FLAGS_PROT_READWRITE");
                let created = pools.iter().find(|created| created["outputs"]["pool"] == *pool).unwrap();
                [access, &created["arguments"]["poolProps"]].map(|it| it["location"]["id"].as_u64().unwrap())
            };
            let mut pairs = Vec::from_iter(named(calls(), "cuMemPoolSetAccess").into_iter().map(pair));
            pairs.sort();
            pairs
        };
        body(&reached).unwrap();
    });
}

#[cfg(feature = "nccl")]
#[test]
fn the_gpus_of_a_group_can_reach_each_others_pools() {
    with_two_gpus(|reached| {
        let streams = [Context::new(0)?.stream()?, Context::new(1)?.stream()?];
        let _group = cybind_gpu::nccl::Group::new(&streams)?;
        assert_eq!(reached(), [[0, 1], [1, 0]]);
        Ok(())
    });
}

#[cfg(feature = "nccl")]
#[test]
fn ranks_in_one_process_can_reach_each_others_pools() {
    use cybind_gpu::nccl::{Communicator, Id};

    with_two_gpus(|reached| {
        let join =
            |rank| Communicator::new(&Context::new(rank)?.stream()?, Id::from_bytes([0; 128]), rank, 2);
        let _first = join(0)?;
        assert!(reached().is_empty());
        let _second = join(1)?;
        assert_eq!(reached(), [[0, 1], [1, 0]]);
        Ok(())
    });
}
