//! Finds and opens libclang.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs};

use clang_sys::SharedLibrary;

use super::{Libclang, take_string};
use crate::error::{Error, Result};

const OLDEST: u32 = 14;
const PATH_VARIABLE: &str = "LIBCLANG_PATH";

impl Libclang {
    /// Opens the library at `path`, a file or its folder, or else an installed one.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        static ENVIRONMENT: Mutex<()> = Mutex::new(());
        let _alone = ENVIRONMENT.lock().unwrap_or_else(PoisonError::into_inner);
        let chosen = env::var_os(PATH_VARIABLE).filter(|chosen| !chosen.is_empty()).map(PathBuf::from);
        let path = path.map(Path::to_owned).or(chosen).or_else(newest_of_debian);
        let help = format!("install libclang {OLDEST} or newer, or set {PATH_VARIABLE} to its file");
        let library = open(path.as_deref()).map_err(|cause| {
            Error::new(match &path {
                Some(path) if path.exists() => {
                    format!("cannot load libclang from {}: {cause}", path.display())
                }
                Some(path) => format!("cannot load libclang: {} does not exist", path.display()),
                None => "cannot find libclang".to_owned(),
            })
            .help(&help)
        })?;
        let libclang = Self(Arc::new(library));
        if libclang.major_version().is_none_or(|major| major < OLDEST) {
            let path = libclang.0.path().display();
            return Err(Error::new(format!("{path} is older than libclang {OLDEST}")).help(help));
        }
        // Unloading runs LLVM's destructors, which crash in some builds.
        std::mem::forget(Arc::clone(&libclang.0));
        // The first index sets up libclang's globals, which is not safe from several threads at once.
        // SAFETY: `major_version` made the library this thread's.
        unsafe { clang_sys::clang_disposeIndex(clang_sys::clang_createIndex(0, 0)) };
        Ok(libclang)
    }

    fn major_version(&self) -> Option<u32> {
        self.enter();
        self.0.functions.clang_getClangVersion?;
        // SAFETY: the function is loaded and takes nothing.
        let version = take_string(unsafe { clang_sys::clang_getClangVersion() });
        version.split_once("version ")?.1.split('.').next()?.parse().ok()
    }
}

/// Spares clang-sys's search, which walks all of `/usr/lib`.
fn newest_of_debian() -> Option<PathBuf> {
    let installed = fs::read_dir("/usr/lib").ok()?.flatten().filter_map(|folder| {
        let major: u32 = folder.file_name().to_str()?.strip_prefix("llvm-")?.parse().ok()?;
        let file = folder.path().join(format!("lib/libclang-{major}.so.1"));
        file.is_file().then_some((major, file))
    });
    installed.max().map(|(_, file)| file)
}

/// clang-sys takes a path only from the environment.
fn open(path: Option<&Path>) -> Result<SharedLibrary, String> {
    let Some(path) = path else { return clang_sys::load_manually() };
    let before = env::var_os(PATH_VARIABLE);
    // SAFETY: Rust's own readers of the environment take std's lock. The only C code here that reads
    // it is libclang, which a process loads once, before it parses anything.
    unsafe { env::set_var(PATH_VARIABLE, path) };
    let library = clang_sys::load_manually();
    // SAFETY: as above.
    unsafe {
        match before {
            Some(before) => env::set_var(PATH_VARIABLE, before),
            None => env::remove_var(PATH_VARIABLE),
        }
    }
    library
}
