//! Adding modules as text, which libNVVM parses and checks, and compiling them.

use std::ffi::CStr;

use super::{Program, library};
use crate::handles::on_new_thread;
use crate::{Error, Result};

impl Program {
    /// Adds a module of NVVM IR in its text form. Messages refer to it by `name`.
    ///
    /// libNVVM trusts bitcode to be well-formed, so that needs the unsafe
    /// [`add_module_to_program`](library::add_module_to_program).
    pub fn add_module(&mut self, text: &CStr, name: Option<&CStr>) -> Result<()> {
        let text = as_text("nvvmAddModuleToProgram", text)?;
        // SAFETY: the module is text.
        unsafe { library::add_module_to_program(self.as_raw(), text, name) }
    }

    /// The same as [`Self::add_module`], but only the symbols that other modules need are linked in.
    pub fn lazy_add_module(&mut self, text: &CStr, name: Option<&CStr>) -> Result<()> {
        let text = as_text("nvvmLazyAddModuleToProgram", text)?;
        // SAFETY: the module is text.
        unsafe { library::lazy_add_module_to_program(self.as_raw(), text, name) }
    }

    /// Compiles the modules, on a thread with a large stack. If that fails, [`Self::log`] has the messages.
    #[doc(alias = "nvvmCompileProgram")]
    pub fn compile(&mut self, options: &[&CStr]) -> Result<()> {
        // SAFETY: the program is live, and no other thread uses it meanwhile.
        on_new_thread("nvvmCompileProgram", move || unsafe { library::compile_program(self.as_raw(), options) })
    }

    /// Checks the modules as [`Self::compile`] would, and makes no code.
    #[doc(alias = "nvvmVerifyProgram")]
    pub fn verify(&mut self, options: &[&CStr]) -> Result<()> {
        // SAFETY: the program is live, and no other thread uses it meanwhile.
        on_new_thread("nvvmVerifyProgram", move || unsafe { library::verify_program(self.as_raw(), options) })
    }
}

/// libNVVM tells bitcode by its first bytes, and none of its marks is UTF-8.
fn as_text<'a>(function: &'static str, module: &'a CStr) -> Result<&'a [u8]> {
    match module.to_str() {
        Ok(text) => Ok(text.as_bytes()),
        Err(_) => Err(Error::rejected(function, "the module is not UTF-8 text")),
    }
}
