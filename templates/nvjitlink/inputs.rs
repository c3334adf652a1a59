//! Making a linker, and adding inputs that are known to be well-formed.

use std::ffi::CStr;

use super::{Linker, library, sys};
use crate::Result;

impl Linker {
    /// Makes a linker with the given options, such as `-arch=sm_90`. Calls [`create`](fn@library::create).
    #[doc(alias = "nvJitLinkCreate")]
    pub fn new(options: &[&CStr]) -> Result<Self> {
        // SAFETY: the linker is new.
        Ok(unsafe { Self::from_raw(library::create(options)?) })
    }

    /// Adds PTX. Messages refer to it by `name`.
    pub fn add_ptx(&mut self, ptx: &CStr, name: Option<&CStr>) -> Result<()> {
        // SAFETY: the text ends with a zero, and nvJitLink parses it.
        unsafe { library::add_data(self.as_raw(), sys::NVJITLINK_INPUT_PTX, ptx.to_bytes_with_nul(), name) }
    }

    /// Adds the best code that a compiled program has: its LTO IR, or else its machine code, or else its PTX.
    /// LTO IR needs a linker with the option `-lto`.
    ///
    /// nvJitLink trusts the offsets inside a binary input. So binary code from anywhere else needs the unsafe
    /// [`add_data`](library::add_data).
    #[cfg(feature = "nvrtc")]
    pub fn add_program(&mut self, program: &crate::nvrtc::Program, name: Option<&CStr>) -> Result<()> {
        let (kind, code) = match program.best_code()? {
            crate::nvrtc::Code::LtoIr(code) => (sys::NVJITLINK_INPUT_LTOIR, code),
            crate::nvrtc::Code::Cubin(code) => (sys::NVJITLINK_INPUT_CUBIN, code),
            crate::nvrtc::Code::Ptx(ptx) => return self.add_ptx(&ptx, name),
        };
        // SAFETY: the code is NVRTC's whole output.
        unsafe { library::add_data(self.as_raw(), kind, &code, name) }
    }
}
