//! What other libraries take from a program.

use super::Program;
use crate::Result;

/// Code that NVRTC made, and that is therefore well-formed.
pub(crate) enum Code {
    LtoIr(Vec<u8>),
    Cubin(Vec<u8>),
    Ptx(std::ffi::CString),
}

impl Program {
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
