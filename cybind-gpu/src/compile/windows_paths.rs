//! Spells folders as NVRTC reads them on Windows: in the system's code page, which is seldom UTF-8.

use std::ffi::{CString, c_int};
use std::path::Path;
use std::ptr;

/// The options that name a folder of headers.
const FOLDER_OPTIONS: [&str; 2] = ["-I", "--include-path="];
const UTF_8: u32 = 65001;
/// Keeps Windows from replacing a letter with one that looks like it.
const NO_BEST_FIT: u32 = 0x400;
/// The longest path that Windows has, in UTF-16 units.
const LONGEST_PATH: usize = 1 << 15;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetACP() -> u32;
    fn GetShortPathNameW(long: *const u16, short: *mut u16, size: u32) -> u32;
    fn WideCharToMultiByte(
        code_page: u32,
        flags: u32,
        wide: *const u16,
        wide_length: c_int,
        bytes: *mut u8,
        size: c_int,
        replacement: *const u8,
        was_replaced: &mut c_int,
    ) -> c_int;
}

/// Rewrites each of `options` that names a folder. Also returns the folders that have no name in the code page.
pub(super) fn respell(mut options: Vec<CString>) -> (Vec<CString>, Vec<String>) {
    let mut unreadable = Vec::new();
    for option in &mut options {
        let text = option.to_string_lossy().into_owned();
        let parts = FOLDER_OPTIONS.iter().find_map(|name| Some((name, text.strip_prefix(name)?)));
        let Some((name, folder)) = parts else { continue };
        let bytes = in_code_page(&without_verbatim_prefix(folder));
        match bytes.and_then(|bytes| CString::new([name.as_bytes(), &bytes].concat()).ok()) {
            Some(respelled) => *option = respelled,
            None => unreadable.extend(Path::new(folder).is_dir().then(|| folder.to_owned())),
        }
    }
    (options, unreadable)
}

/// `fs::canonicalize` gives paths that start with `\\?\`. NVRTC opens no file below such a path.
fn without_verbatim_prefix(folder: &str) -> String {
    match folder.strip_prefix(r"\\?\") {
        Some(rest) if rest.get(1..2) == Some(":") => rest.to_owned(),
        Some(rest) if rest.starts_with(r"UNC\") => rest.replacen("UNC", r"\", 1),
        _ => folder.to_owned(),
    }
}

fn in_code_page(folder: &str) -> Option<Vec<u8>> {
    if folder.is_ascii() || GetACP() == UTF_8 {
        return Some(folder.into());
    }
    let long = Vec::from_iter(folder.encode_utf16());
    // The second byte of a letter may be that of a backslash, so a short name is better. That is usually ASCII,
    // but a drive need not keep any.
    let single_bytes = encode(&long).filter(|bytes| bytes.len() == long.len());
    single_bytes.or_else(|| encode(&short_name(&long)?)).or_else(|| encode(&long))
}

/// Such as `C:\Users\ZO~1`.
fn short_name(long: &[u16]) -> Option<Vec<u16>> {
    let (long, mut short) = ([long, &[0]].concat(), vec![0; LONGEST_PATH]);
    // SAFETY: `long` ends in a zero, and `short` has the stated size.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), LONGEST_PATH as u32) };
    short.get(..length as usize).filter(|name| !name.is_empty()).map(<[u16]>::to_vec)
}

/// `None` if the code page lacks a letter.
fn encode(wide: &[u16]) -> Option<Vec<u8>> {
    let (mut bytes, mut was_replaced) = (vec![0; 4 * wide.len()], 0);
    let (length, size) = (c_int::try_from(wide.len()).ok()?, c_int::try_from(bytes.len()).ok()?);
    let (from, to) = (wide.as_ptr(), bytes.as_mut_ptr());
    // SAFETY: both buffers have the stated sizes.
    let written = unsafe {
        WideCharToMultiByte(GetACP(), NO_BEST_FIT, from, length, to, size, ptr::null(), &mut was_replaced)
    };
    bytes.truncate(usize::try_from(written).ok()?);
    (written > 0 && was_replaced == 0).then_some(bytes)
}
