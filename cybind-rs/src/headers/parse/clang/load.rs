//! Finds and opens libclang.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs};

use super::Libclang;
use super::strings::take_string;
use crate::base::error::{Error, Result};

const OLDEST: u32 = 14;
pub const PATH_VARIABLE: &str = "LIBCLANG_PATH";

fn chosen() -> Option<PathBuf> {
    env::var_os(PATH_VARIABLE).filter(|chosen| !chosen.is_empty()).map(PathBuf::from)
}

/// The library that the user chose, or Debian's newest. That spares clang-sys's walk over `/usr/lib`.
pub fn installed() -> Option<PathBuf> {
    chosen().or_else(|| {
        let installed = fs::read_dir("/usr/lib").ok()?.flatten().filter_map(|folder| {
            let major: u32 = folder.file_name().to_str()?.strip_prefix("llvm-")?.parse().ok()?;
            let file = folder.path().join(format!("lib/libclang-{major}.so.1"));
            file.is_file().then_some((major, file))
        });
        installed.max().map(|(_, file)| file)
    })
}

impl Libclang {
    /// Opens, for this thread, the library that `PATH_VARIABLE` names, or else one that clang-sys finds.
    pub fn load() -> Result<Self> {
        let help = format!("install libclang {OLDEST} or newer, or set {PATH_VARIABLE} to its file");
        let library = clang_sys::load_manually().map_err(|cause| {
            Error::new(match chosen() {
                Some(path) if path.exists() => {
                    format!("cannot load libclang from {}: {cause}", path.display())
                }
                Some(path) => format!("cannot load libclang: {} does not exist", path.display()),
                None => "cannot find libclang".to_owned(),
            })
            .help(&help)
        })?;
        let libclang = Self(Arc::new(library));
        // This also keeps it loaded. Unloading runs LLVM's destructors, which crash in some builds.
        clang_sys::set_library(Some(Arc::clone(&libclang.0)));
        if libclang.major_version().is_none_or(|major| major < OLDEST) {
            let path = libclang.0.path().display();
            return Err(Error::new(format!("{path} is older than libclang {OLDEST}")).help(help));
        }
        Ok(libclang)
    }

    fn major_version(&self) -> Option<u32> {
        self.0.functions.clang_getClangVersion?;
        // SAFETY: the function is loaded and takes nothing.
        let version = take_string(unsafe { clang_sys::clang_getClangVersion() });
        version.split_once("version ")?.1.split('.').next()?.parse().ok()
    }
}
