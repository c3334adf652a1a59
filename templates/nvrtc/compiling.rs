//! Compiling a program, and what other libraries take from it.

use std::ffi::{CStr, CString};

use super::{Program, library};
use crate::Result;
use crate::handles::on_new_thread;

/// Code that NVRTC made, and that is therefore well-formed.
pub(crate) enum Code {
    LtoIr(Vec<u8>),
    Cubin(Vec<u8>),
    Ptx(CString),
}

impl Program {
    /// Compiles the program, on a thread with a large stack. If that fails, [`Self::log`] has the messages.
    #[doc(alias = "nvrtcCompileProgram")]
    pub fn compile(&mut self, options: &[&CStr]) -> Result<()> {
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
