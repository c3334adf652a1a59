//! Writes and reads a file with cuFile and prints its statistics. Neither `unsafe` nor a GPU is needed.
//!
//! `cargo run --example cufile_stats --features ctk-13-4,cufile -- [FOLDER]`

use std::error::Error;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use cybind_cuda::v13_4::cufile::{self, Driver, RegisteredFile};

fn main() -> ExitCode {
    let folder = std::env::args_os().nth(1).map_or(PathBuf::from("/dev/shm"), PathBuf::from);
    match measure(&folder) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn measure(folder: &Path) -> Result<(), Box<dyn Error>> {
    let driver = Driver::open()?;
    let stats = driver.start_stats(3)?;

    let path = folder.join(format!("cufile-stats-{}", process::id()));
    let file = File::create_new(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let registered = RegisteredFile::new(&driver, file);
    // The file lives on until it is closed.
    fs::remove_file(&path)?;
    let file = registered?;

    let mut buffer = vec![7; 1 << 20];
    file.write_all_at(&buffer, 0)?;
    for size in [4 << 10, 64 << 10, 1 << 20] {
        file.read_exact_at(&mut buffer[..size], 0)?;
    }

    // The layout of these counters depends on the library's version. The bindings convert it.
    let figures = stats.level3()?;
    let totals = &figures.detailed.basic;
    println!("cuFile {}, in {}", cufile::loaded_version()?, cufile::loaded_path()?.display());
    println!("writes: {}, {} bytes", totals.write_ops.ok, totals.write_bytes);
    println!("reads: {}, {} bytes", totals.read_ops.ok, totals.read_bytes);
    println!("reads by size: {:?}", &figures.detailed.read_size_kb_hist[..12]);
    for (index, gpu) in figures.per_gpu_stats().iter().enumerate() {
        println!("GPU {index}: {} bytes read, {} written", gpu.read_bytes, gpu.writes_bytes);
    }
    Ok(stats.stop()?)
}
