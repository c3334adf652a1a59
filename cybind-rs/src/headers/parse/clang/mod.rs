//! A safe layer over the part of libclang that the parser uses.

mod cursor;
mod load;
mod strings;
mod unit;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_int, c_ulong};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Arc;

use clang_sys::*;

pub use cursor::{CType, Cursor, Form, Layer};
pub use load::{PATH_VARIABLE, installed};
pub use unit::{Diagnostic, FileHandle, Location, Unit};

use crate::base::error::{Context, Error, Result};

/// It stays on the thread that loaded it, since clang-sys keeps the library per thread.
pub struct Libclang(Arc<SharedLibrary>);

/// Texts that libclang takes in place of what is, or is not, on disk.
pub type MemoryFiles = BTreeMap<PathBuf, Cow<'static, str>>;

impl Libclang {
    pub fn parse(&self, main: &Path, arguments: &[OsString], memory: &MemoryFiles) -> Result<Unit> {
        let for_c = |text: &OsStr| {
            CString::new(text.as_encoded_bytes())
                .context(|| format!("cannot pass {} to libclang", text.display()))
        };
        let main = for_c(main.as_os_str())?;
        let arguments: Vec<CString> =
            arguments.iter().map(|argument| for_c(argument)).collect::<Result<_>>()?;
        let names: Vec<CString> = memory.keys().map(|path| for_c(path.as_os_str())).collect::<Result<_>>()?;
        let pointers = Vec::from_iter(arguments.iter().map(|argument| argument.as_ptr()));
        let mut files = Vec::from_iter(names.iter().zip(memory.values()).map(|(name, text)| CXUnsavedFile {
            Filename: name.as_ptr(),
            Contents: text.as_ptr().cast(),
            Length: text.len() as c_ulong,
        }));
        // SAFETY: every pointer is valid for the call, with its length, and libclang copies the texts.
        let (unit, status) = unsafe {
            let mut unit =
                Unit { index: clang_createIndex(0, 0), raw: null_mut(), main, top_level: OnceCell::new() };
            let status = clang_parseTranslationUnit2(
                unit.index,
                unit.main.as_ptr(),
                pointers.as_ptr(),
                pointers.len() as c_int,
                files.as_mut_ptr(),
                files.len() as u32,
                CXTranslationUnit_SkipFunctionBodies | CXTranslationUnit_DetailedPreprocessingRecord,
                &mut unit.raw,
            );
            (unit, status)
        };
        if status != CXError_Success {
            return Err(Error::new(format!("{} failed with code {status}", self.0.path().display()))
                .help("set LIBCLANG_PATH to another libclang"));
        }
        Ok(unit)
    }
}
