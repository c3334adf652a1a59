//! Other CUDA code in the process: its graph captures, and the context that it has made current.

#[path = "../pytorch/cases.rs"]
mod cases;

use std::process::Command;
use std::{ptr, thread};

use cybind_gpu::{Context, Result};
use test_support::{run, target_folder};

use crate::driver::{self, sys};
use crate::{alone, second_context, setup};

/// Calls `action` during a capture in the global mode, as PyTorch makes it, and tells whether both succeed.
pub fn spares_a_global_capture(gpu: &Context, action: impl FnOnce() -> Result<()>) -> Result<bool> {
    gpu.make_current()?;
    unsafe {
        let stream = driver::stream_create(sys::CU_STREAM_NON_BLOCKING.into())?;
        driver::stream_begin_capture(stream, sys::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
        let done = action().inspect_err(|error| println!("{error}"));
        let ended = driver::stream_end_capture(stream).and_then(|graph| driver::graph_destroy(graph));
        driver::stream_destroy(stream)?;
        Ok(done.is_ok() && ended.is_ok())
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_another_librarys_capture_survives_on_any_thread() {
    alone(|| {
        let (gpu, _) = setup();
        let mut disturbing = Vec::new();
        for on_this_thread in [true, false] {
            for (name, action) in cases::all(&gpu)? {
                let action = || if on_this_thread { action() } else { thread::spawn(action).join().unwrap() };
                if !spares_a_global_capture(&gpu, action)? {
                    disturbing.push(name);
                }
            }
        }
        gpu.synchronize()?;
        assert_eq!((disturbing, gpu.held()?.buffer_memory), (vec![], 0));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU, and python3 with PyTorch"]
fn gpu_pytorchs_capture_survives_on_any_thread() {
    crate::share_the_gpu();
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("../pytorch/capture.py")]);
    let ran = run(python.arg(target_folder().join("debug/examples/libbeside_pytorch.so"))).expect(0);
    println!("{}", ran.stdout);
    assert!(ran.stdout.split(' ').next().unwrap().parse::<usize>().unwrap() >= 32);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_drop_leaves_the_threads_context_and_capture_mode() {
    alone(|| {
        let ((gpu, _), other) = (setup(), second_context());
        // Making the second context has pushed it.
        unsafe { driver::ctx_pop_current()? };
        let mut changing = Vec::new();
        for current in [other.as_raw(), ptr::null_mut()] {
            for (name, action) in cases::all(&gpu)?.into_iter().filter(|(name, _)| name.starts_with("drop")) {
                unsafe { driver::ctx_set_current(current)? };
                action()?;
                let mut mode = sys::CU_STREAM_CAPTURE_MODE_GLOBAL;
                driver::thread_exchange_stream_capture_mode(&mut mode)?;
                if (driver::ctx_get_current()?, mode) != (current, sys::CU_STREAM_CAPTURE_MODE_GLOBAL) {
                    changing.push(name);
                }
            }
        }
        assert_eq!(changing, [""; 0]);
        Ok(())
    });
}
