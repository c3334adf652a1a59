//! The modules behind features. Run with `--all-features`.
#![allow(dead_code, reason = "which helpers are used depends on the features")]

#[cfg(feature = "blas")]
mod blas;
#[cfg(feature = "cufile")]
mod cufile;
#[cfg(feature = "fft")]
mod fft;
#[cfg(feature = "nccl")]
mod nccl;
#[cfg(feature = "nvml")]
mod nvml;
#[cfg(feature = "rand")]
mod rand;

use std::fmt::Debug;

use cybind_gpu::{Context, ErrorKind, Kernel, Result, Stream};

const KERNELS: &str = r#"
extern "C" __global__ void spin(long long cycles) { for (long long end = clock64() + cycles; clock64() < end;); }
extern "C" __global__ void crash() { __trap(); }
__device__ float shared_by_two[16];
"#;

fn stream() -> Stream {
    crate::setup().1
}

/// A stream of a second context, whose buffers are refused as those of another GPU are.
fn foreign_stream() -> Stream {
    crate::second_context().stream().unwrap()
}

/// Keeps streams busy, so that work which does not wait for them would overtake.
struct Delay(Kernel);

impl Delay {
    fn new() -> Self {
        Self(Context::new(0).unwrap().compile(KERNELS).unwrap().kernel("spin").unwrap())
    }

    fn hold(&self, stream: &Stream) {
        unsafe { stream.launch(&self.0).elements(1).run((200_000_000i64,)) }.unwrap();
    }
}

/// Loses the context, for the rest of the process.
fn crash(stream: &Stream) {
    let kernel = stream.context().compile(KERNELS).unwrap().kernel("crash").unwrap();
    unsafe { stream.launch(&kernel).elements(1).run(()) }.unwrap();
    assert_eq!(stream.synchronize().unwrap_err().kind(), ErrorKind::Fault);
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    crate::refused(result, &[words]);
}

fn is_send_and_sync<T: Send + Sync>() {}

/// Runs `body` with a stream of its own in the middle of a capture, which a wait for the whole GPU would end.
fn assert_capture_survives(body: impl FnOnce(Stream)) {
    let (other, stream) = (stream(), stream());
    let mut buffer = stream.zeros::<u8>(1).unwrap();
    let graph = stream.context().capture(|capture| {
        capture.outside(|| body(other));
        capture.fill(&mut buffer, 7)
    });
    stream.replay(&graph.unwrap()).unwrap();
    assert_eq!(stream.download(&buffer).unwrap(), [7]);
}
