//! A Windows program that does what its arguments say, and prints a line for each.
//!
//! `NAME=VALUE` sets a variable, since Wine overwrites some of those that it is started with.

use std::error::Error;
use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, fs, ptr};

use cybind_cuda::{cufft, cusparselt, cutensor, nvjitlink, nvrtc, runtime, v12_0};
use cybind_gpu::{Compiler, ComputeCapability, Context};
use libloading::os::windows::Library;

type Answer = Result<String, Box<dyn Error>>;

const TARGET: ComputeCapability = ComputeCapability { major: 9, minor: 0 };

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleFileNameW(module: isize, name: *mut u16, size: u32) -> u32;
}

fn main() {
    for argument in env::args().skip(1) {
        if let Some((name, value)) = argument.split_once('=') {
            // SAFETY: Windows guards its environment against other threads.
            unsafe { env::set_var(name, value) };
            continue;
        }
        let (command, subject) = argument.split_once(' ').unwrap_or((&argument, ""));
        match perform(command, subject) {
            Ok(answer) => println!("{argument}: {answer}"),
            Err(error) => match error.downcast_ref() {
                Some(cybind_cuda::Error::Load(load)) => {
                    println!("{argument} fails as {:?}: {error}", load.kind())
                }
                _ => println!("{argument} fails: {error}"),
            },
        }
    }
}

fn perform(command: &str, subject: &str) -> Answer {
    Ok(match command {
        "path" => path_of(subject)?.display().to_string(),
        "open" => open_by_name(subject)?,
        // SAFETY: the tests name builds of the runtime.
        "load-runtime" => format!("{:?}", unsafe { runtime::load_from(Path::new(subject)) }?),
        "runtime-version" => runtime::loaded_version()?.to_string(),
        // SAFETY: the address is only looked up.
        "pointer-attributes" => {
            format!("{:?}", unsafe { runtime::pointer_get_attributes(ptr::null()) }?.type_)
        }
        "context" => Context::new(0)?.device().name()?,
        "compile" => compile(subject)?,
        "link" => link(subject)?,
        _ => return Err("there is no such command".into()),
    })
}

fn path_of(library: &str) -> Result<PathBuf, Box<dyn Error>> {
    Ok(match library {
        "cufft" => cufft::loaded_path()?,
        "cusparselt" => cusparselt::loaded_path()?,
        "cutensor" => cutensor::loaded_path()?,
        "nvjitlink" => nvjitlink::loaded_path()?,
        "nvrtc" => nvrtc::loaded_path()?,
        "runtime" => runtime::loaded_path()?,
        "v12_0::cupti" => v12_0::cupti::loaded_path()?,
        "v12_0::runtime" => v12_0::runtime::loaded_path()?,
        _ => return Err("there is no such library".into()),
    })
}

/// Asks Windows for a DLL as another DLL would, and tells which file it gave.
fn open_by_name(name: &str) -> Answer {
    let mut path = [0; 1024];
    // SAFETY: the tests name harmless DLLs, and the buffer has the stated size.
    let length =
        unsafe { GetModuleFileNameW(Library::new(name)?.into_raw(), path.as_mut_ptr(), path.len() as u32) };
    Ok(OsString::from_wide(&path[..length as usize]).display().to_string())
}

/// Compiles a file into `kernel.cubin`. Its headers may be in its folder.
fn compile(file: &str) -> Answer {
    let compiler = Compiler::new().include_folder(Path::new(file).parent().ok_or("that is no file")?);
    let image = compiler.compile(&fs::read_to_string(file)?, TARGET)?;
    fs::write("kernel.cubin", image.as_bytes())?;
    Ok(format!("{:?}", image.format()))
}

/// Compiles each of several files by itself, and links them into `kernel.cubin`.
fn link(files: &str) -> Answer {
    let (compiler, mut images) = (Compiler::new(), Vec::new());
    for file in files.split(' ') {
        images.push(compiler.compile_lto(&fs::read_to_string(file)?, TARGET)?);
    }
    let image = compiler.link(&Vec::from_iter(&images), TARGET)?;
    fs::write("kernel.cubin", image.as_bytes())?;
    Ok(format!("{:?}", image.format()))
}
