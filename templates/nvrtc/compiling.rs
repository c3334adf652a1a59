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

/// Whether `$size_of` reports any code. An older NVRTC lacks the function and makes no such code, so the call is
/// optional, and `audit` does not take it for a need.
macro_rules! has_code {
    ($program:expr, $size_of:ident) => {{
        let mut size: usize = 0;
        // SAFETY: the program is live, and the function writes only the size.
        let _ = unsafe { crate::if_available!(nvrtc::$size_of($program.as_raw(), &mut size)) };
        size > 0
    }};
}

impl Program {
    /// Compiles the program, on a thread with a large stack. If that fails, [`Self::log`] has the messages.
    ///
    /// A program that already has code is refused, because NVRTC would keep parts of that code beside the new one.
    #[doc(alias = "nvrtcCompileProgram")]
    pub fn compile(&mut self, options: &[&CStr]) -> Result<()> {
        let has_later_code = has_code!(self, nvrtcGetLTOIRSize)
            || has_code!(self, nvrtcGetOptiXIRSize)
            || has_code!(self, nvrtcGetTileIRSize);
        // The size of PTX counts a closing zero.
        if has_later_code
            || self.ptx_size().is_ok_and(|size| size > 1)
            || self.cubin_size().is_ok_and(|size| size > 0)
        {
            return Err(Error::rejected(
                "nvrtcCompileProgram",
                "the program is already compiled, so make a new one",
            ));
        }
        // SAFETY: the program is live, and no other thread uses it meanwhile.
        on_new_thread("nvrtcCompileProgram", move || unsafe {
            library::compile_program(self.as_raw(), options)
        })
    }

    /// The program's LTO IR, or else its machine code, or else its PTX.
    pub(crate) fn best_code(&self) -> Result<Code> {
        if has_code!(self, nvrtcGetLTOIRSize) {
            Ok(Code::LtoIr(self.ltoir()?))
        } else if self.cubin_size()? > 0 {
            Ok(Code::Cubin(self.cubin()?))
        } else {
            Ok(Code::Ptx(self.ptx()?))
        }
    }
}
