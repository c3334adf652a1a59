//! What libclang made of the headers: their files, their errors and their top-level cursors.

use std::cell::OnceCell;
use std::ffi::{CString, OsString, c_uint};
use std::path::PathBuf;
use std::ptr::null_mut;

use clang_sys::*;

use super::cursor::{Cursor, Form};
use super::strings::{take_bytes, take_string};

pub struct Unit {
    pub(super) index: CXIndex,
    pub(super) raw: CXTranslationUnit,
    pub(super) main: CString,
    /// The cursors leave this struct only with a lifetime that borrows it.
    pub(super) top_level: OnceCell<Vec<Cursor<'static>>>,
}

/// A file of a unit. Newer versions have one for each name by which it was included.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileHandle(pub(super) CXFile);

/// Where something is written. For the body of a macro, that is where the macro is used.
#[derive(Clone, Copy)]
pub struct Location {
    pub file: FileHandle,
    pub line: u32,
    pub offset: u32,
}

impl Location {
    /// `raw` comes from a live unit.
    pub(super) fn new(raw: CXSourceLocation) -> Self {
        let (mut file, mut line, mut offset) = (null_mut(), 0, 0);
        // SAFETY: libclang skips the output that is null.
        unsafe { clang_getFileLocation(raw, &mut file, &mut line, null_mut(), &mut offset) };
        Self { file: FileHandle(file), line, offset }
    }
}

/// One time that a file was entered.
pub struct Inclusion {
    pub file: FileHandle,
    /// The `#include` lines that led there, outermost first.
    pub route: Vec<Location>,
}

pub struct Diagnostic {
    pub location: Location,
    pub message: String,
    pub is_error: bool,
    /// The option that turns it on, if it is a warning.
    option: String,
}

impl Diagnostic {
    /// The name that an `#if` took for 0, if it is about one.
    pub fn undefined_name(&self) -> Option<&str> {
        self.message.split('\'').nth(1).filter(|_| self.option == "-Wundef")
    }
}

impl Unit {
    /// Directives, then declarations, each in the order in which they were read.
    pub fn top_level(&self) -> Vec<Cursor<'_>> {
        let list = || {
            // SAFETY: the unit is live, and the cursors are dropped with it.
            let mut cursors = unsafe { Cursor::new(clang_getTranslationUnitCursor(self.raw)) }.children();
            cursors.retain(|cursor| cursor.form() != Form::Other);
            cursors
        };
        self.top_level.get_or_init(list).clone()
    }

    /// The main file comes first.
    pub fn inclusions(&self) -> Vec<Inclusion> {
        extern "C" fn push(file: CXFile, stack: *mut CXSourceLocation, depth: c_uint, all: CXClientData) {
            // SAFETY: `stack` has `depth` elements, and `all` is the vector below.
            unsafe {
                let route = (0..depth as usize).rev().map(|level| Location::new(*stack.add(level))).collect();
                (*all.cast::<Vec<Inclusion>>()).push(Inclusion { file: FileHandle(file), route });
            }
        }
        let mut all: Vec<Inclusion> = Vec::new();
        // SAFETY: the unit is live.
        unsafe { clang_getInclusions(self.raw, push, (&raw mut all).cast()) };
        all
    }

    /// `file` is one of this unit's.
    pub fn path(&self, file: FileHandle) -> PathBuf {
        // SAFETY: the unit is live. A path is any bytes on Unix, and libclang gives UTF-8 elsewhere.
        unsafe { OsString::from_encoded_bytes_unchecked(take_bytes(clang_getFileName(file.0))) }.into()
    }

    /// The file name that `#line` has set at each of these offsets of the main file.
    pub fn presumed_file_names(&self, offsets: &[u32]) -> Vec<Vec<u8>> {
        // SAFETY: the unit is live, and libclang skips the outputs that are null.
        unsafe {
            let main = clang_getFile(self.raw, self.main.as_ptr());
            let name_at = |offset: &u32| {
                let (location, mut name) =
                    (clang_getLocationForOffset(self.raw, main, *offset), CXString::default());
                clang_getPresumedLocation(location, &mut name, null_mut(), null_mut());
                take_bytes(name)
            };
            offsets.iter().map(name_at).collect()
        }
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        // SAFETY: the unit is live, the indices are in range, and no diagnostic is used once disposed of.
        unsafe {
            let all = clang_getDiagnosticSetFromTU(self.raw);
            let read = |index: c_uint| {
                let raw = clang_getDiagnosticInSet(all, index);
                let option = take_string(clang_getDiagnosticOption(raw, null_mut()));
                // A pragma may make an error of a warning that gcc would not give.
                let is_error = clang_getDiagnosticSeverity(raw) >= CXDiagnostic_Error
                    && matches!(option.as_str(), "" | "-Wimplicit-int");
                let location = Location::new(clang_getDiagnosticLocation(raw));
                let message = take_string(clang_getDiagnosticSpelling(raw));
                clang_disposeDiagnostic(raw);
                Diagnostic { location, message, is_error, option }
            };
            (0..clang_getNumDiagnosticsInSet(all)).map(read).collect()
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
