//! The row about `audit`: an environment with PyTorch, against binutils over the same binaries.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Result;
use super::measure::{cost, output, side_by_side};
use super::setup::{Bench, remove};
use super::table::Line;

const TORCH: &str = "torch==2.16.0";
const LEAST_BYTES: u64 = 5_000_000_000;

pub fn environment(bench: &Bench) -> Result<Vec<Line>> {
    let (environment, mut files) = (install(bench)?, Vec::new());
    list(&environment, &mut files)?;
    let bytes: u64 = files.iter().map(|file| Ok(fs::metadata(file)?.len())).sum::<Result<_>>()?;
    if bytes < LEAST_BYTES {
        return Err(format!("{} has only {bytes} bytes", environment.display()).into());
    }
    files.retain(|file| is_elf(file));
    // The scratch project has too few libraries. One with no specs gets the stock ones.
    let stock = bench.folder.join("no-project");
    fs::create_dir_all(&stock)?;
    let ours = || cost(bench.cybind(&stock, &["audit", "--offline"]).arg(&environment));
    let peer = || {
        let tables = cost(Command::new("readelf").args(["--wide", "--dynamic", "--dyn-syms"]).args(&files));
        [tables, cost(Command::new("readelf").arg("--string-dump=.rodata").args(&files))].into_iter().sum()
    };
    // Warms the disk cache.
    ours()?;
    let (costs, name) =
        (side_by_side(bench.runs, ours, peer)?, format!("readelf on its {} binaries", files.len()));
    let work = format!("`audit` of an environment of {:.1} GB", bytes as f64 / 1e9);
    Ok(vec![
        Line::seconds(&work, &name, costs, 10.0, 2.0),
        Line::memory("Peak memory of that", "readelf", costs, 500.0, 250.0),
    ])
}

/// It is kept for the next run.
fn install(bench: &Bench) -> Result<PathBuf> {
    let (environment, partial) = (bench.folder.join("torch"), bench.folder.join("torch-partial"));
    if !environment.exists() {
        remove(&partial)?;
        output(
            Command::new("python3")
                .args(["-m", "pip", "install", "--no-compile", TORCH, "--target"])
                .arg(&partial),
        )?;
        fs::rename(partial, &environment)?;
    }
    Ok(environment)
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => list(&entry.path(), files)?,
            kind => files.extend(kind.is_file().then(|| entry.path())),
        }
    }
    Ok(())
}

fn is_elf(file: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
}
