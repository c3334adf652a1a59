//! cybind-gpu, as a program uses it. The tests whose names start with `gpu_` need a GPU.
#![cfg(target_os = "linux")]

mod arenas;
mod arguments;
mod built;
mod captures;
mod careless;
mod compiler;
mod errors;
mod examples;
mod fakes;
mod features;
mod gate;
mod graphs;
mod headers;
mod kernels;
mod limits;
mod memory;
mod neighbours;
mod ordering;
mod overlap;
mod raw;
mod reclaim;
mod streams;
mod templates;
mod turns;
mod vector_clocks;
mod waits;

use std::fmt::Debug;
use std::sync::LazyLock;

use cybind_gpu::cybind_cuda::driver;
use cybind_gpu::{Compiler, Context, Error, ErrorKind, Image, Kernel, Result, SliceMut, Stream};

use crate::turns::share_the_gpu;

const KERNELS: &str = r#"
__device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}
// Adds after a pause, so that whatever does not wait for it sees the old values.
extern "C" __global__ void slow_add(unsigned *data, size_t len, unsigned amount) {
    for (unsigned long long start = now(); now() - start < 20000000;) {}
    for (size_t i = threadIdx.x; i < len; i += blockDim.x) data[i] += amount;
}
extern "C" __global__ void add(unsigned *data, size_t len, unsigned amount) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < len) data[i] += amount;
}
// Holds up its stream until the host sets the flag, or for 5 s.
extern "C" __global__ void gate(volatile unsigned *flag) {
    for (unsigned long long start = now(); !*flag && now() - start < 5000000000;) {}
}
extern "C" __global__ void crash(unsigned *nowhere) { *nowhere = 1; }
"#;

fn setup() -> (Context, Stream) {
    share_the_gpu();
    let gpu = Context::new(0).unwrap();
    let stream = gpu.stream().unwrap();
    (gpu, stream)
}

/// One of `KERNELS`, in a module of its own.
fn kernel(gpu: &Context, name: &str) -> Kernel {
    static IMAGE: LazyLock<Image> = LazyLock::new(|| {
        let target = cybind_gpu::Device::new(0).unwrap().compute_capability().unwrap();
        Compiler::new().compile(KERNELS, target).unwrap()
    });
    gpu.load(&IMAGE).unwrap().kernel(name).unwrap()
}

/// Launches `slow_add`, or for up to 256 elements `add`.
fn add<'a>(stream: &Stream, kernel: &Kernel, data: impl Into<SliceMut<'a, u32>>, amount: u32) -> Result<()> {
    let data = data.into();
    let len = data.len();
    unsafe { stream.launch(kernel).block(256).run((data, len, amount)) }
}

/// Keeps `stream` busy for 20 ms.
fn delay(stream: &Stream, slow_add: &Kernel) {
    unsafe { stream.launch(slow_add).run((0u64, 0usize, 0u32)).unwrap() };
}

/// A context of GPU 0 other than the primary one. It stands in for a second GPU's.
fn second_context() -> Context {
    let device = cybind_gpu::Device::new(0).unwrap();
    unsafe { Context::from_raw(driver::ctx_create(None, 0, device.as_raw()).unwrap()).unwrap() }
}

/// Runs `body` in a process of its own, for what would disturb other tests or be disturbed by them.
#[track_caller]
fn alone(body: impl FnOnce() -> Result<()>) {
    share_the_gpu();
    test_support::child::run("alone", |_, _| {}, |_| body().unwrap());
}

#[track_caller]
fn fails<T: Debug>(result: Result<T>, kind: ErrorKind, parts: &[&str]) -> Error {
    let error = result.unwrap_err();
    println!("{error}");
    assert_eq!(error.kind(), kind, "{error}");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
    error
}

#[track_caller]
fn refused<T: Debug>(result: Result<T>, parts: &[&str]) -> Error {
    fails(result, ErrorKind::InvalidArgument, parts)
}
