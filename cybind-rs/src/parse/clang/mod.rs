//! A safe layer over the part of libclang that the parser uses.

mod cursor;
mod load;

use std::ffi::{CStr, c_int, c_ulong};
use std::ptr::null_mut;
use std::sync::Arc;

use clang_sys::*;

pub use cursor::{CType, Cursor, Form, Shape};

use crate::error::{Error, Result};
use crate::model::Target;

pub struct Libclang(Arc<SharedLibrary>);

/// A parsed text. It stays on its thread, since clang-sys keeps the library per thread.
pub struct Unit {
    index: CXIndex,
    raw: CXTranslationUnit,
}

impl Libclang {
    fn enter(&self) {
        set_library(Some(Arc::clone(&self.0)));
    }

    /// Parses text that is already preprocessed.
    pub fn parse(&self, code: &str, target: Target) -> Result<Unit> {
        self.enter();
        let triple = match target {
            Target::Linux => c"--target=x86_64-unknown-linux-gnu",
            Target::Windows => c"--target=x86_64-pc-windows-msvc",
        };
        let arguments = [
            triple,
            c"-std=c11",
            c"-nostdinc",
            c"-undef",
            c"-fno-builtin",
            c"-fno-spell-checking",
            c"-ferror-limit=1",
            // Versions differ in which warnings are errors.
            c"-Wno-everything",
            c"-Werror=implicit-int",
            // Spares the search for the host's compilers.
            c"--sysroot=/nonexistent",
        ]
        .map(CStr::as_ptr);
        let name = c"headers.c".as_ptr();
        let mut file =
            CXUnsavedFile { Filename: name, Contents: code.as_ptr().cast(), Length: code.len() as c_ulong };
        // SAFETY: every pointer is valid for the call, with its length, and libclang copies the text.
        let (unit, status) = unsafe {
            let mut unit = Unit { index: clang_createIndex(0, 0), raw: null_mut() };
            let (count, options) = (arguments.len() as c_int, CXTranslationUnit_SkipFunctionBodies);
            let status = clang_parseTranslationUnit2(
                unit.index,
                name,
                arguments.as_ptr(),
                count,
                &mut file,
                1,
                options,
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

impl Unit {
    pub fn declarations(&self) -> Vec<Cursor<'_>> {
        // SAFETY: the unit is live, and the cursors borrow it.
        unsafe { Cursor::new(clang_getTranslationUnitCursor(self.raw)) }.children()
    }

    /// The offset and message of the first error. Later ones mostly follow from it.
    pub fn first_error(&self) -> Option<(u32, String)> {
        // SAFETY: the unit is live, the indices are in range, and no diagnostic is used once disposed of.
        unsafe {
            (0..clang_getNumDiagnostics(self.raw)).find_map(|index| {
                let diagnostic = clang_getDiagnostic(self.raw, index);
                let error = (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error).then(|| {
                    let message = take_string(clang_getDiagnosticSpelling(diagnostic));
                    (offset(clang_getDiagnosticLocation(diagnostic)), message)
                });
                clang_disposeDiagnostic(diagnostic);
                error
            })
        }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: both are ours, nothing borrows them any more, and a null unit is allowed.
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

/// `location` comes from a live unit.
fn offset(location: CXSourceLocation) -> u32 {
    let mut offset = 0;
    // SAFETY: libclang skips the outputs that are null.
    unsafe { clang_getFileLocation(location, null_mut(), null_mut(), null_mut(), &mut offset) };
    offset
}

/// `string` comes straight from libclang.
fn take_string(string: CXString) -> String {
    // SAFETY: the characters are copied before the string is disposed of, once.
    unsafe {
        let characters = clang_getCString(string);
        let text =
            if characters.is_null() { "".into() } else { CStr::from_ptr(characters).to_string_lossy() };
        let text = text.into_owned();
        clang_disposeString(string);
        text
    }
}
