//! Code that is loaded on a GPU.

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cybind_cuda::driver::{self, sys};
use cybind_cuda::handles::on_large_stack;

use crate::compile::Source;
use crate::global_name::GlobalName;
use crate::memory::Allocation;
use crate::owner::Owner;
use crate::symbols::Symbols;
use crate::{Buffer, Context, Error, Image, ImageFormat, Kernel, Result, Slice, c_string, lock};

const LOG_BYTES: usize = 16 * 1024;

/// Kernels and globals that are loaded on a GPU. Each of them keeps it loaded, and so does a clone.
///
/// Unloading waits for the work in this crate's streams on the GPU.
#[derive(Clone)]
pub struct Module(Arc<Inner>);

struct Inner {
    /// All buffers of the module's globals share this, also those that exist one after another, and so do the launches
    /// of its kernels. That orders their uses.
    globals: Arc<Allocation>,
    /// `None` if the code could not be read.
    symbols: Option<Symbols>,
    /// Whether a kernel may use a global.
    names_globals: bool,
    /// The symbol of each C++ name that was instantiated with the image.
    instantiated: Vec<(String, String)>,
    source: Option<Arc<Source>>,
    /// The module that was compiled from `source` for each further C++ name.
    instances: Mutex<HashMap<String, Module>>,
    code: Arc<Code>,
}

/// What the allocation of the globals keeps alive. Keeping the [`Module`] would be a cycle.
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
        self.reclaiming(|| on_large_stack(|| self.load_once(image))?)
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
        Ok(Module::wrap(self, raw, Owner::Us, Some(image)))
    }
}

impl Module {
    fn wrap(context: &Context, raw: sys::CUmodule, owner: Owner, image: Option<&Image>) -> Self {
        let code = Arc::new(Code { raw, owner, context: context.clone() });
        let symbols = image.and_then(Symbols::of);
        let names_globals = match image.and_then(|image| image.named_globals.as_ref()) {
            Some(named) => !named.is_empty(),
            None => symbols.as_ref().is_none_or(|symbols| !symbols.globals.is_empty()),
        };
        Self(Arc::new(Inner {
            globals: Allocation::of_globals(context, Owner::other(code.clone())),
            symbols,
            names_globals,
            instantiated: image.map(|image| image.symbols.clone()).unwrap_or_default(),
            source: image.and_then(|image| image.source.clone()),
            instances: Mutex::default(),
            code,
        }))
    }

    fn context(&self) -> &Context {
        &self.0.code.context
    }

    /// The kernel with this name. In CUDA C++, declare a plain kernel `extern "C"`, or its name is mangled.
    ///
    /// The name may also be that of a template's instance or of a kernel in a namespace, such as `norm<float>`. Unless
    /// it was [instantiated](crate::Compiler::instantiate) up front, the source is compiled and loaded once more for it,
    /// through the cache. That would give the kernel its own copy of each global, so that is refused if the code uses one.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        match (self.symbol_of(name), &self.0.source) {
            (Some(symbol), _) => self.kernel_by_symbol(name, symbol),
            (None, Some(source)) if name.contains(['<', ':']) => self.instance(source, name),
            (None, _) => self.kernel_by_symbol(name, name),
        }
    }

    fn symbol_of(&self, name: &str) -> Option<&str> {
        let is_same = |other: &str| other.trim_start_matches('&') == name.trim_start_matches('&');
        self.0.instantiated.iter().find(|(other, _)| is_same(other)).map(|(_, symbol)| &**symbol)
    }

    fn kernel_by_symbol(&self, name: &str, symbol: &str) -> Result<Kernel> {
        let (_relaxed, c_symbol) = (self.context().enter()?, c_string("the kernel's name", symbol)?);
        // The driver may load the kernel only now, which takes memory.
        // SAFETY: the module is alive.
        let found = self
            .context()
            .reclaiming(|| unsafe { Ok(driver::module_get_function(self.as_raw(), &c_symbol)?) });
        let missing =
            || format!("the module has no kernel `{name}`. Is it declared `extern \"C\" __global__`?");
        let raw = found.map_err(|error| explain(error, missing))?;
        let count = self.0.symbols.as_ref().and_then(|symbols| symbols.parameter_counts.get(symbol).copied());
        let globals = self.0.names_globals.then(|| self.0.globals.clone());
        // SAFETY: the function lives as long as its module.
        unsafe { Kernel::new(self.context(), raw, name, count, globals, Owner::other(self.clone())) }
    }

    fn instance(&self, source: &Source, name: &str) -> Result<Kernel> {
        let mut instances = lock(&self.0.instances);
        if let Some(instance) = instances.get(name) {
            return instance.kernel(name);
        }
        let image = source
            .with_instance(name)
            .map_err(|error| error.during(format_args!("instantiating `{name}`")))?;
        let is_loaded = |symbol: &String| {
            self.0.symbols.as_ref().is_some_and(|it| it.parameter_counts.contains_key(symbol))
        };
        if let Some((_, symbol)) =
            image.symbols.iter().find(|(other, symbol)| other == name && is_loaded(symbol))
        {
            return self.kernel_by_symbol(name, symbol);
        }
        let loaded = Vec::from_iter(instances.values().chain([self]).filter_map(|it| it.0.symbols.as_ref()));
        let declared = || Vec::from_iter(Symbols::of(&image).unwrap_or_default().globals);
        let globals = image.named_globals.clone().unwrap_or_else(declared);
        let existing = Vec::from_iter(loaded.iter().flat_map(|it| &it.globals).map(|it| GlobalName::of(it)));
        let is_copy = |name: GlobalName<'_>| !name.is_nvidias() && existing.contains(&name);
        if let Some(global) = globals.iter().find(|global| is_copy(GlobalName::of(global))) {
            return Err(Error::invalid(format!(
                "compiling `{name}` now would give it a second copy of the global `{global}`: \
                 name it in `Compiler::instantiate` before the source is compiled"
            )));
        }
        instances.entry(name.to_owned()).insert_entry(self.context().load(&image)?).get().kernel(name)
    }

    /// The `__device__` or `__constant__` variable with this name, as a buffer of as many `T` as it holds. A C++ name
    /// such as `model::table` must have been [instantiated](crate::Compiler::instantiate) as `&model::table`.
    ///
    /// Any kernel of the module may name the global, so each use of the buffer is ordered with all their launches.
    pub fn global<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        let symbol = c_string("the global's name", self.symbol_of(name).unwrap_or(name))?;
        let _relaxed = self.context().enter()?;
        // SAFETY: the module is alive.
        let found =
            self.context().reclaiming(|| unsafe { Ok(driver::module_get_global(self.as_raw(), &symbol)?) });
        let (address, bytes) =
            found.map_err(|error| explain(error, || format!("the module has no global `{name}`")))?;
        let elements = Slice::<u8>::at(&self.0.globals, address, bytes).cast();
        elements.map(Buffer::sharing).map_err(|error| error.during(format_args!("the global `{name}`")))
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
        Self::wrap(context, raw, Owner::Us, None)
    }

    /// Borrows a module, and keeps `owner`, which may be `()`, until nothing uses it any more.
    ///
    /// # Safety
    ///
    /// `raw` is a module of `context` that stays loaded until `owner` is dropped.
    pub unsafe fn borrow_raw(context: &Context, raw: sys::CUmodule, owner: impl Send + 'static) -> Self {
        Self::wrap(context, raw, Owner::other(owner), None)
    }
}

fn explain(error: Error, missing: impl FnOnce() -> String) -> Error {
    if error.code() == Some(sys::CUDA_ERROR_NOT_FOUND.0) { Error::invalid(missing()) } else { error }
}

impl Drop for Code {
    fn drop(&mut self) {
        // The driver does not promise to wait for running kernels. Code that may still run is leaked.
        if self.owner.is_us() && self.context.synchronize_own_streams().is_ok() {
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
