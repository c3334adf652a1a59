//! Code that is loaded on a GPU.

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cybind_cuda::driver::{self, sys};

use crate::large_stack::on_large_stack;
use crate::memory::{Allocation, Kind};
use crate::owner::Owner;
use crate::{Buffer, Context, Error, Image, ImageFormat, Kernel, Result, Slice, c_string, lock};

const LOG_BYTES: usize = 16 * 1024;

/// Kernels and globals that are loaded on a GPU. Each of them keeps it loaded, and so does a clone.
///
/// Unloading waits for the work in this crate's streams on the GPU.
#[derive(Clone)]
pub struct Module(Arc<Inner>);

struct Inner {
    /// The allocation of each global, by its address. All buffers of a global share it, also those that exist
    /// one after another, so that their uses are ordered.
    globals: Mutex<HashMap<sys::CUdeviceptr, Arc<Allocation>>>,
    code: Arc<Code>,
}

/// What the allocations of the globals keep alive. Keeping the [`Module`] would be a cycle.
struct Code {
    raw: sys::CUmodule,
    owner: Owner,
    context: Context,
}

// SAFETY: the driver lets any thread use a module.
unsafe impl Send for Code {}
unsafe impl Sync for Code {}

impl Context {
    /// Loads PTX, a cubin or a fatbin. If PTX does not compile, the error has the messages.
    /// The driver waits for the GPU.
    pub fn load(&self, image: &Image) -> Result<Module> {
        if image.format() == ImageFormat::LtoIr {
            return Err(Error::invalid(
                "LTO IR cannot be loaded before it has gone through `Compiler::link`",
            ));
        }
        self.make_current()?;
        // The driver compiles PTX, which a fatbin may hold too.
        self.reclaiming(|| on_large_stack(|| self.load_once(image)))
    }

    fn load_once(&self, image: &Image) -> Result<Module> {
        let _relaxed = self.enter()?;
        let mut log: Vec<u8> = vec![0; LOG_BYTES];
        let options = [sys::CU_JIT_ERROR_LOG_BUFFER, sys::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), (LOG_BYTES - 1) as *mut c_void];
        // SAFETY: an image is whole and ends in a zero byte, and the log has the size that is given.
        let loaded =
            unsafe { driver::module_load_data_ex(image.terminated().as_ptr().cast(), &options, &mut values) };
        let raw: sys::CUmodule = loaded.map_err(|error| {
            let log: &CStr = CStr::from_bytes_until_nul(&log).unwrap_or_default();
            Error::from(error).with_compiler_log("the driver refuses the code", &log.to_string_lossy())
        })?;
        Ok(Module::wrap(self, raw, Owner::Us))
    }
}

impl Module {
    fn wrap(context: &Context, raw: sys::CUmodule, owner: Owner) -> Self {
        let code = Arc::new(Code { raw, owner, context: context.clone() });
        Self(Arc::new(Inner { globals: Mutex::default(), code }))
    }

    fn context(&self) -> &Context {
        &self.0.code.context
    }

    /// The kernel with this name. In CUDA C++, declare it `extern "C"`, or its name is mangled.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (_relaxed, symbol) = (self.context().enter()?, c_string("the kernel's name", name)?);
        // The driver may load the kernel only now, which takes memory.
        // SAFETY: the module is alive.
        let found =
            self.context().reclaiming(|| unsafe { Ok(driver::module_get_function(self.as_raw(), &symbol)?) });
        let missing =
            || format!("the module has no kernel `{name}`. Is it declared `extern \"C\" __global__`?");
        let raw = found.map_err(|error| explain(error, missing))?;
        // SAFETY: the function lives as long as its module.
        unsafe { Kernel::new(self.context(), raw, name, Owner::other(self.clone())) }
    }

    /// The `__device__` or `__constant__` variable with this name, as a buffer of as many `T` as it holds.
    ///
    /// A launch does not know which globals its kernel names. Pass the buffer as an argument, or use it on
    /// the kernel's stream, or order the two with an event.
    pub fn global<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        let (_relaxed, symbol) = (self.context().enter()?, c_string("the global's name", name)?);
        // SAFETY: the module is alive.
        let found =
            self.context().reclaiming(|| unsafe { Ok(driver::module_get_global(self.as_raw(), &symbol)?) });
        let (address, bytes) =
            found.map_err(|error| explain(error, || format!("the module has no global `{name}`")))?;
        let allocation = self.allocation(address, bytes)?;
        let elements: Result<Slice<'_, T>> = Slice::<u8>::whole(&allocation, bytes).cast();
        let len = elements.map_err(|error| error.during(format_args!("the global `{name}`")))?.len();
        Ok(Buffer::new(allocation, len))
    }

    fn allocation(&self, address: sys::CUdeviceptr, bytes: usize) -> Result<Arc<Allocation>> {
        let mut globals = lock(&self.0.globals);
        if let Some(shared) = globals.get(&address) {
            return Ok(shared.clone());
        }
        let owner = Owner::other(self.0.code.clone());
        let allocation = Allocation::wrap::<u8>(self.context(), Kind::Device, address, bytes, owner)?;
        globals.insert(address, allocation.clone());
        Ok(allocation)
    }

    /// The driver's handle, which stays this value's.
    pub fn as_raw(&self) -> sys::CUmodule {
        self.0.code.raw
    }

    /// Adopts a module, and unloads it when nothing uses it any more.
    ///
    /// # Safety
    ///
    /// `raw` is a module of `context` that nothing else unloads.
    pub unsafe fn from_raw(context: &Context, raw: sys::CUmodule) -> Self {
        Self::wrap(context, raw, Owner::Us)
    }

    /// Borrows a module, and keeps `owner`, which may be `()`, until nothing uses it any more.
    ///
    /// # Safety
    ///
    /// `raw` is a module of `context` that stays loaded until `owner` is dropped.
    pub unsafe fn borrow_raw(context: &Context, raw: sys::CUmodule, owner: impl Send + 'static) -> Self {
        Self::wrap(context, raw, Owner::other(owner))
    }
}

fn explain(error: Error, missing: impl FnOnce() -> String) -> Error {
    if error.code() == Some(sys::CUDA_ERROR_NOT_FOUND.0) { Error::invalid(missing()) } else { error }
}

impl Drop for Code {
    fn drop(&mut self) {
        // The driver does not promise to wait for running kernels. Code that may still run is leaked.
        if self.owner.is_us() && self.context.wait_for_own_streams().is_ok() {
            let address = self.raw as usize;
            // SAFETY: kernels, globals and graphs hold the module, and their work is done.
            self.context
                .outside_captures(move || drop(unsafe { driver::module_unload(address as sys::CUmodule) }));
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Module")
            .field("raw", &self.as_raw())
            .field("context", self.context())
            .finish()
    }
}
