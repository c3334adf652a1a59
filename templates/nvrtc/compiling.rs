//! Compiling a program, and what other libraries take from it.

use std::ffi::{CStr, CString};

use super::{Program, library};
use crate::handles::on_new_thread;
use crate::{Error, Result};

/// Code that NVRTC made, and that is therefore well-formed.
pub(crate) enum Code {
    LtoIr(Vec<u8>),
    Cubin(Vec<u8>),
    Ptx(CString),
}

impl Program {
    /// Compiles the program, on a thread with a large stack. If that fails, [`Self::log`] has the messages.
    ///
    /// A program that already has code is refused, because NVRTC would keep parts of that code beside the new one.
    #[doc(alias = "nvrtcCompileProgram")]
    pub fn compile(&mut self, options: &[&CStr]) -> Result<()> {
        // The size of PTX counts a closing zero. An older NVRTC lacks some of these functions, and makes no such code.
        let binaries = [self.cubin_size(), self.ltoir_size(), self.optix_ir_size(), self.tile_ir_size()];
        if self.ptx_size().is_ok_and(|size| size > 1) || binaries.into_iter().flatten().any(|size| size > 0) {
            return Err(Error::rejected("nvrtcCompileProgram", "the program is already compiled, so make a new one"));
        }
        // SAFETY: the program is live, and no other thread uses it meanwhile.
        on_new_thread("nvrtcCompileProgram", move || unsafe { library::compile_program(self.as_raw(), options) })
    }

    /// The program's LTO IR, or else its machine code, or else its PTX.
    pub(crate) fn best_code(&self) -> Result<Code> {
        // An NVRTC from before CUDA 12 lacks the function, and makes no such code.
        if self.ltoir_size().is_ok_and(|size| size > 0) {
            Ok(Code::LtoIr(self.ltoir()?))
        } else if self.cubin_size()? > 0 {
            Ok(Code::Cubin(self.cubin()?))
        } else {
            Ok(Code::Ptx(self.ptx()?))
        }
    }
}
