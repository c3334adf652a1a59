//! Tests that need an NVIDIA GPU. Each runs in a process of its own, so one fault fails one test.

#![cfg(target_os = "linux")]

mod cufile;
mod examples;
mod nvml;
mod work;

use std::path::Path;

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

/// Holds a stream back until it is dropped.
struct Gate(#[expect(dead_code, reason = "dropping it opens the gate")] std::sync::mpsc::Sender<()>);

impl Gate {
    unsafe fn close(stream: sys::CUstream) -> Self {
        unsafe extern "C" fn wait(receiver: *mut std::ffi::c_void) {
            let _ = unsafe { Box::from_raw(receiver.cast::<std::sync::mpsc::Receiver<()>>()) }.recv();
        }
        let (sender, receiver) = std::sync::mpsc::channel();
        unsafe {
            driver::launch_host_func(stream, Some(wait), Box::into_raw(Box::new(receiver)).cast()).unwrap()
        };
        Self(sender)
    }
}
