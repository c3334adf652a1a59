//! Making a fat binary, and adding inputs that are known to be well-formed.

use std::ffi::CStr;

use super::{Fatbin, library};
use crate::Result;

impl Fatbin {
    /// Makes an empty fat binary with the given options. Calls [`create`](fn@library::create).
    #[doc(alias = "nvFatbinCreate")]
    pub fn new(options: &[&CStr]) -> Result<Self> {
        // SAFETY: the fat binary is new.
        Ok(unsafe { Self::from_raw(library::create(options)?) })
    }

    /// Adds PTX for the architecture `arch`, such as `90`. The driver compiles it with `options`.
    #[doc(alias = "nvFatbinAddPTX")]
    pub fn add_ptx(&mut self, ptx: &CStr, arch: &CStr, name: &CStr, options: &CStr) -> Result<()> {
        // SAFETY: the text ends with a zero.
        unsafe { library::add_ptx(self.as_raw(), ptx.to_bytes_with_nul(), arch, name, options) }
    }

    /// Adds the best code that a compiled program has: its LTO IR, or else its machine code, or else its PTX.
    /// `arch` is the number of the architecture that it was compiled for, such as `90`.
    ///
    /// nvFatbin trusts the offsets inside a binary input. So binary code from anywhere else needs an unsafe function,
    /// such as [`add_cubin`](library::add_cubin).
    #[cfg(feature = "nvrtc")]
    pub fn add_program(&mut self, program: &crate::nvrtc::Program, arch: &CStr, name: &CStr) -> Result<()> {
        // SAFETY: the code is NVRTC's whole output.
        match program.best_code()? {
            crate::nvrtc::Code::LtoIr(code) => unsafe {
                library::add_ltoir(self.as_raw(), &code, arch, name, c"")
            },
            crate::nvrtc::Code::Cubin(code) => unsafe {
                library::add_cubin(self.as_raw(), &code, arch, name)
            },
            crate::nvrtc::Code::Ptx(ptx) => self.add_ptx(&ptx, arch, name, c""),
        }
    }
}
