//! Adding modules, and compiling them.

use std::ffi::CStr;

use super::{Program, library};
use crate::Result;
use crate::handles::on_new_thread;

impl Program {
    /// Adds a module of NVVM IR, as text or as bitcode. Messages refer to it by `name`.
    ///
    /// # Safety
    ///
    /// The module is valid NVVM IR. [`Self::compile`] and [`Self::verify`] can crash on one that only parses.
    #[doc(alias = "nvvmAddModuleToProgram")]
    pub unsafe fn add_module(&mut self, module: &[u8], name: Option<&CStr>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { library::add_module_to_program(self.as_raw(), module, name) }
    }

    /// The same as [`Self::add_module`], but only the symbols that other modules need are linked in.
    ///
    /// # Safety
    ///
    /// The module is valid NVVM IR.
    #[doc(alias = "nvvmLazyAddModuleToProgram")]
    pub unsafe fn lazy_add_module(&mut self, module: &[u8], name: Option<&CStr>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { library::lazy_add_module_to_program(self.as_raw(), module, name) }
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
