//! Copies a file into GPU memory and from there into a new file, with cuFile.
//!
//! `cargo run --example file_to_gpu --features ctk-13-4,cufile,driver -- SOURCE COPY`

use std::error::Error;
use std::ffi::c_void;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cybind_cuda::v13_4::cufile::{self, Driver, RegisteredFile};
use cybind_cuda::v13_4::driver;

const CHUNK: usize = 16 << 20;

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let outcome = match paths.as_slice() {
        [source, copy] => copy_through_gpu(source, copy),
        _ => Err("usage: file_to_gpu SOURCE COPY".into()),
    };
    match outcome {
        Ok(bytes) => {
            println!("{bytes} bytes went to the GPU and back");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn copy_through_gpu(source: &Path, copy: &Path) -> Result<i64, Box<dyn Error>> {
    driver::init(0)?;
    let context = driver::device_primary_ctx_retain(driver::device_get(0)?)?;
    // SAFETY: the context is never released.
    unsafe { driver::ctx_set_current(context)? };

    let cufile = Driver::open()?;
    let source = File::open(source).map_err(|error| format!("{}: {error}", source.display()))?;
    let source = RegisteredFile::new(&cufile, source)?;
    let copy = File::create_new(copy).map_err(|error| format!("{}: {error}", copy.display()))?;
    let copy = RegisteredFile::new(&cufile, copy)?;

    let address = driver::mem_alloc(CHUNK)?;
    let buffer = address as *mut c_void;
    let mut offset = 0;
    // SAFETY: both files are registered, and `buffer` is `CHUNK` bytes that nothing else uses.
    unsafe {
        // Registering is optional. It lets storage reach the buffer directly.
        cufile::buf_register(buffer, CHUNK, 0)?;
        while let count @ 1.. = cufile::read(source.as_raw(), buffer, CHUNK, offset, 0)? {
            if cufile::write(copy.as_raw(), buffer, count, offset, 0)? < count {
                return Err("a write was short; is the disk full?".into());
            }
            offset += count as i64;
        }
        cufile::buf_deregister(buffer)?;
        driver::mem_free(address)?;
    }
    Ok(offset)
}
