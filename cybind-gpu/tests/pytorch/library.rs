//! What `capture.py` loads into PyTorch's process.

mod cases;

use std::thread;

/// Runs each case between `begin` and `end`, on this thread and then on another. `end` tells whether PyTorch's
/// graph is whole. The result is the number of cases that passed; the first that fails aborts the process.
#[unsafe(no_mangle)]
pub extern "C" fn run_cases(begin: extern "C" fn(), end: extern "C" fn() -> bool) -> usize {
    let gpu = cybind_gpu::Context::new(0).unwrap();
    let mut passed = 0;
    for on_this_thread in [true, false] {
        for (name, action) in cases::all(&gpu).unwrap() {
            begin();
            let result = if on_this_thread { action() } else { thread::spawn(action).join().unwrap() };
            assert!(end() && result.is_ok(), "`{name}` disturbed PyTorch's capture: {result:?}");
            passed += 1;
        }
    }
    passed
}
