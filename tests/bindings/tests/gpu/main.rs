//! Tests that need an NVIDIA GPU. Each runs in a process of its own, so one fault fails one test.

#![cfg(target_os = "linux")]

mod cufile;
mod examples;
#[path = "../cufile/extremes.rs"]
mod extremes;
mod nvml;
#[path = "../sweep/mod.rs"]
mod sweep;
mod work;
mod wrappers;

use std::ffi::c_void;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use cybind_cuda::v13_4::driver::{self, sys};
use test_support::cufile::with_library;

/// Runs `body` with the libraries of `release`, and the first GPU's primary context current.
#[track_caller]
fn on_gpu(release: &str, body: impl FnOnce(&Path)) {
    with_library(release, |folder| {
        driver::init(0).unwrap();
        let context = driver::device_primary_ctx_retain(driver::device_get(0).unwrap()).unwrap();
        unsafe { driver::ctx_set_current(context).unwrap() };
        body(folder);
    });
}

fn upload(bytes: &[u8]) -> sys::CUdeviceptr {
    let address = driver::mem_alloc(bytes.len()).unwrap();
    unsafe {
        driver::memcpy_htod(address, bytes).unwrap();
        driver::ctx_synchronize().unwrap();
    }
    address
}

unsafe fn download(address: sys::CUdeviceptr, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    unsafe { driver::memcpy_dtoh(&mut bytes, address).unwrap() };
    bytes
}

/// Bytes that do not repeat at any power of two, so that a wrong offset shows.
fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|position| (position % 251) as u8).collect()
}

/// Holds a stream back. It opens by itself in the end, in case a call waits for the stream.
struct Gate(Sender<()>);

impl Gate {
    unsafe fn close(stream: sys::CUstream) -> Self {
        unsafe extern "C" fn wait(receiver: *mut c_void) {
            let receiver = unsafe { Box::from_raw(receiver.cast::<Receiver<()>>()) };
            let _ = receiver.recv_timeout(Duration::from_secs(4));
        }
        let (sender, receiver) = mpsc::channel();
        let receiver = Box::into_raw(Box::new(receiver)).cast();
        unsafe { driver::launch_host_func(stream, Some(wait), receiver).unwrap() };
        Self(sender)
    }

    /// Whether it was still closed.
    fn open(self) -> bool {
        self.0.send(()).is_ok()
    }
}
