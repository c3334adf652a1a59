//! Prints the nanoseconds of a call through the bindings, then through a plain function pointer.
//!
//! Not a module: the `call` row builds it against the generated crate.

use std::hint::black_box;
use std::time::Instant;

use cybind_cuda::v13_4::runtime;

const CALLS: u32 = 1_000_000;
const ROUNDS: u32 = 40;

#[inline(never)]
fn nanoseconds(call: impl Fn() -> Option<i32>) -> f64 {
    let start = Instant::now();
    for _ in 0..CALLS {
        black_box(call().expect("the call failed"));
    }
    start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: the bindings have loaded this file already, and the type is the function's own.
    let library = unsafe { libloading::Library::new(runtime::loaded_path()?)? };
    let pointer: unsafe extern "C" fn(*mut i32) -> i32 = unsafe { *library.get(b"cudaRuntimeGetVersion\0")? };
    let wrapped = || runtime::runtime_get_version().ok();
    let plain = move || {
        let mut version = 0;
        // SAFETY: it writes one `int`.
        (unsafe { pointer(&mut version) } == 0).then_some(version)
    };
    assert_eq!(wrapped(), plain());

    // Noise only ever adds time, so the best round is the truest.
    let (mut ours, mut peer) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        ours = ours.min(nanoseconds(wrapped));
        peer = peer.min(nanoseconds(plain));
    }
    println!("{ours} {peer}");
    Ok(())
}
