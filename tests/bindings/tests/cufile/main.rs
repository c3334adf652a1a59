//! cuFile's handwritten layer, against NVIDIA's real libraries on host buffers.

#![cfg(target_os = "linux")]

mod batch;
mod conventions;
mod driver;
mod extremes;
mod transfers;

use std::fs::{self, File};
use std::path::Path;

use cybind_cuda::Error;
use cybind_cuda::v13_4::cufile::{Driver, RegisteredFile};

/// Bytes that do not repeat at any power of two, so that a wrong offset shows.
fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|position| (position % 251) as u8).collect()
}

/// Creates `path` with `content`, and registers it for reading and writing.
fn registered(path: &Path, content: &[u8]) -> RegisteredFile {
    fs::write(path, content).unwrap();
    let file = File::options().read(true).write(true).open(path).unwrap();
    RegisteredFile::new(&Driver::open().unwrap(), file).unwrap()
}

fn errno(error: &Error) -> Option<i32> {
    match error {
        Error::Os { source, .. } => source.raw_os_error(),
        _ => None,
    }
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: &Result<T, Error>, text: &str) {
    let message = result.as_ref().unwrap_err().to_string();
    assert!(message.contains(text), "`{text}` is not in: {message}");
}

/// How many of this process's descriptors refer to `path`.
fn descriptors_of(path: &Path) -> usize {
    let descriptors = fs::read_dir("/proc/self/fd").unwrap();
    descriptors
        .filter(|entry| fs::read_link(entry.as_ref().unwrap().path()).is_ok_and(|to| to == path))
        .count()
}
