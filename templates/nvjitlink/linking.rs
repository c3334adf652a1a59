//! A whole link in one safe call.

use std::ffi::{CStr, CString};

use super::{Linker, library, sys};
use crate::Result;
use crate::handles::on_new_thread;

impl Linker {
    /// Makes a linker with the given options, such as `-arch=sm_90`. Calls [`create`](fn@library::create).
    #[doc(alias = "nvJitLinkCreate")]
    pub fn new(options: &[&CStr]) -> Result<Self> {
        // SAFETY: the linker is new.
        Ok(unsafe { Self::from_raw(library::create(options)?) })
    }
}

/// Code for [`link`], which is known to be well-formed.
#[derive(Debug, Clone)]
pub struct Input {
    kind: sys::nvJitLinkInputType,
    code: Vec<u8>,
    name: CString,
}

impl Input {
    /// PTX, which nvJitLink parses and checks.
    pub fn ptx(ptx: &CStr) -> Self {
        // SAFETY: the text ends with a zero.
        unsafe { Self::from_bytes(sys::NVJITLINK_INPUT_PTX, ptx.to_bytes_with_nul()) }
    }

    /// The best code that a compiled program has: its LTO IR, or else its machine code, or else its PTX.
    /// LTO IR needs the option `-lto`.
    #[cfg(feature = "nvrtc")]
    pub fn program(program: &crate::nvrtc::Program) -> Result<Self> {
        // SAFETY: the code is NVRTC's whole output.
        Ok(match program.best_code()? {
            crate::nvrtc::Code::LtoIr(code) => unsafe { Self::from_bytes(sys::NVJITLINK_INPUT_LTOIR, code) },
            crate::nvrtc::Code::Cubin(code) => unsafe { Self::from_bytes(sys::NVJITLINK_INPUT_CUBIN, code) },
            crate::nvrtc::Code::Ptx(ptx) => Self::ptx(&ptx),
        })
    }

    /// Code from anywhere else, such as a file.
    ///
    /// # Safety
    ///
    /// `code` is a whole, well-formed input of its kind, because nvJitLink trusts the offsets inside it.
    /// PTX ends with a zero byte.
    pub unsafe fn from_bytes(kind: sys::nvJitLinkInputType, code: impl Into<Vec<u8>>) -> Self {
        Self { kind, code: code.into(), name: c"input".into() }
    }

    /// Sets the name by which messages refer to the input.
    pub fn named(self, name: &CStr) -> Self {
        Self { name: name.into(), ..self }
    }
}

/// What [`link`] made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Linked {
    /// The cubin. With the option `-ptx` it is PTX, without a final zero.
    pub code: Vec<u8>,
    /// The warnings, and what options such as `-verbose` ask for.
    pub log: String,
}

/// Links `inputs`, with options such as `-arch=sm_90` and `-lto`. An error of nvJitLink's carries its messages.
///
/// The link runs on a thread of its own. nvJitLink keeps a linker's state in its thread's storage, and a link with LTO
/// IR leaves a stale pointer there, on which a later link of the same thread can crash.
#[doc(alias = "nvJitLinkAddData", alias = "nvJitLinkComplete")]
pub fn link(options: &[&CStr], inputs: &[Input]) -> Result<Linked> {
    on_new_thread("nvJitLinkComplete", || link_on_this_thread(options, inputs))
}

fn link_on_this_thread(options: &[&CStr], inputs: &[Input]) -> Result<Linked> {
    let linker = Linker::new(options)?;
    let text = |log: Result<CString>| log.unwrap_or_default().to_string_lossy().into_owned();
    let code = || {
        // SAFETY: the inputs are well-formed, and this is the only linker that the thread ever has.
        unsafe {
            for Input { kind, code, name } in inputs {
                library::add_data(linker.as_raw(), *kind, code, Some(name))?;
            }
            library::complete(linker.as_raw())?;
        }
        if options.contains(&c"-ptx") {
            linker.linked_ptx().map(CString::into_bytes)
        } else {
            linker.linked_cubin()
        }
    };
    let code = code().map_err(|error| error.with_log(text(linker.error_log())))?;
    Ok(Linked { code, log: text(linker.error_log()) + &text(linker.info_log()) })
}
