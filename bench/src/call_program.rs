//! Prints the nanoseconds of a call through a release's module, the portable one, and a function pointer.
//!
//! Not a module: the `call` row builds it against the generated crate.

use std::hint::black_box;
use std::time::Instant;

use cybind_cuda::{runtime as portable, v13_4::runtime};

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
    let routed = || portable::runtime_get_version().ok();
    let plain = move || {
        let mut version = 0;
        // SAFETY: it writes one `int`.
        (unsafe { pointer(&mut version) } == 0).then_some(version)
    };
    assert_eq!([wrapped(), routed()], [plain(); 2]);

    // Noise only ever adds time, so the best round is the truest.
    let [mut exact, mut any, mut peer] = [f64::MAX; 3];
    for _ in 0..ROUNDS {
        exact = exact.min(nanoseconds(wrapped));
        any = any.min(nanoseconds(routed));
        peer = peer.min(nanoseconds(plain));
    }
    println!("{exact} {any} {peer}");
    Ok(())
}
