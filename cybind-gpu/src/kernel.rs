//! A kernel, and what the driver knows about it.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use cybind_cuda::driver::{self, sys};
use cybind_cuda::if_available;

use crate::memory::Allocation;
use crate::owner::Owner;
use crate::{Context, Error, Result, lock};

/// A function that a GPU can run. [`Module::kernel`](crate::Module::kernel) finds one, and
/// [`Stream::launch`](crate::Stream::launch) runs it. Clones are the same kernel.
#[derive(Clone)]
pub struct Kernel(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub raw: sys::CUfunction,
    pub name: String,
    /// The size of each parameter, if the driver can tell.
    pub parameters: Option<Vec<usize>>,
    pub resources: Resources,
    /// The globals of the kernel's module, if it may have any.
    pub globals: Option<Arc<Allocation>>,
    /// How much dynamic shared memory the driver is known to allow.
    allowed_shared_memory: AtomicUsize,
    _owner: Owner,
    pub context: Context,
}

// SAFETY: the driver lets any thread use a function.
unsafe impl Send for Inner {}
unsafe impl Sync for Inner {}

/// What a kernel needs of a multiprocessor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The registers of each thread.
    pub registers: u32,
    /// The bytes of shared memory that each block has without asking at launch.
    pub static_shared_memory: usize,
    /// The bytes of local memory of each thread.
    pub local_memory: usize,
    /// The largest block with which the kernel can be launched.
    pub max_threads_per_block: u32,
}

/// A size of block, and how many such blocks a GPU runs at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The threads in a block.
    pub block: u32,
    /// The blocks on one multiprocessor.
    pub blocks_per_multiprocessor: u32,
    /// The blocks on the whole GPU. It is the smallest grid that fills it, and the largest cooperative one.
    pub blocks: u32,
}

impl Kernel {
    /// `raw` is a function of `context` that lives as long as `owner`.
    pub(crate) unsafe fn new(
        context: &Context,
        raw: sys::CUfunction,
        name: &str,
        parameter_count: Option<usize>,
        globals: Option<Arc<Allocation>>,
        owner: Owner,
    ) -> Result<Self> {
        let _relaxed = context.enter()?;
        // SAFETY: as the caller promises.
        let get =
            |attribute: sys::CUfunction_attribute| unsafe { driver::func_get_attribute(attribute, raw) };
        let resources = Resources {
            registers: get(sys::CU_FUNC_ATTRIBUTE_NUM_REGS)? as u32,
            static_shared_memory: get(sys::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize,
            local_memory: get(sys::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
            max_threads_per_block: get(sys::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32,
        };
        Ok(Self(Arc::new(Inner {
            raw,
            name: name.to_owned(),
            // SAFETY: as the caller promises.
            parameters: unsafe { parameter_sizes(raw, parameter_count) },
            globals,
            resources,
            allowed_shared_memory: AtomicUsize::new(0),
            _owner: owner,
            context: context.clone(),
        })))
    }

    /// The name that the kernel was found by.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What the kernel needs of a multiprocessor.
    pub fn resources(&self) -> Resources {
        self.0.resources
    }

    /// How many blocks of `block` threads, each with `shared_memory` dynamic bytes, run at once.
    pub fn occupancy(&self, block: u32, shared_memory: usize) -> Result<Occupancy> {
        let Ok(threads @ 1..) = i32::try_from(block) else {
            return Err(Error::invalid(format!("a block cannot have {block} threads")));
        };
        self.allow_shared_memory(shared_memory)?;
        let _relaxed = self.0.context.enter()?;
        // SAFETY: the function is alive.
        let each = unsafe {
            driver::occupancy_max_active_blocks_per_multiprocessor(self.0.raw, threads, shared_memory)?
        };
        let multiprocessors =
            self.0.context.device().attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        Ok(Occupancy {
            block,
            blocks_per_multiprocessor: each as u32,
            blocks: (each * multiprocessors) as u32,
        })
    }

    /// The size of block with which most threads run at once, if each block has `shared_memory` dynamic bytes.
    pub fn best_occupancy(&self, shared_memory: usize) -> Result<Occupancy> {
        self.allow_shared_memory(shared_memory)?;
        let _relaxed = self.0.context.enter()?;
        // SAFETY: the function is alive.
        let (_, block): (i32, i32) =
            unsafe { driver::occupancy_max_potential_block_size(self.0.raw, None, shared_memory, 0)? };
        self.occupancy(block as u32, shared_memory)
    }

    /// The driver's handle, which stays this value's.
    pub fn as_raw(&self) -> sys::CUfunction {
        self.0.raw
    }

    /// Borrows a function, and keeps `owner`, which may be `()`, until nothing uses it any more. Errors call it
    /// `name`. To adopt one, adopt its [module](crate::Module::from_raw).
    ///
    /// # Safety
    ///
    /// `raw` is a function of `context` that stays loaded until `owner` is dropped.
    pub unsafe fn borrow_raw(
        context: &Context,
        raw: sys::CUfunction,
        name: &str,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::new(context, raw, name, None, None, Owner::other(owner)) }
    }

    /// More than 48 KiB has to be asked for before the launch.
    #[inline]
    pub(crate) fn allow_shared_memory(&self, bytes: usize) -> Result<()> {
        if bytes <= self.0.allowed_shared_memory.load(Ordering::Acquire) {
            Ok(())
        } else {
            self.raise_limit(bytes)
        }
    }

    #[cold]
    fn raise_limit(&self, bytes: usize) -> Result<()> {
        // Several `Kernel`s can be one function, and none may lower what another has raised.
        static RAISING: Mutex<()> = Mutex::new(());
        let _raising = lock(&RAISING);

        let Inner { raw, name, resources, context, .. } = &*self.0;
        let in_all =
            context.device().attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let most = (in_all as usize).saturating_sub(resources.static_shared_memory);
        if bytes > most {
            return Err(Error::invalid(format!(
                "kernel `{name}` can have {most} bytes of dynamic shared memory on this GPU, not {bytes}"
            )));
        }
        let _relaxed = context.enter()?;
        let limit = sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is alive.
        unsafe {
            if driver::func_get_attribute(limit, *raw)? < bytes as i32 {
                driver::func_set_attribute(*raw, limit, bytes as i32)?;
            }
        }
        self.0.allowed_shared_memory.fetch_max(bytes, Ordering::Release);
        Ok(())
    }
}

/// `None` before CUDA 12.4. `function` is alive.
///
/// Most drivers cannot tell the number of parameters. If the image did not give a `count` either, this asks for one
/// parameter after another until the driver refuses, which `compute-sanitizer` reports as an error.
unsafe fn parameter_sizes(function: sys::CUfunction, count: Option<usize>) -> Option<Vec<usize>> {
    let mut told = 0;
    // SAFETY: as the caller promises.
    let status = unsafe { if_available!(driver::cuFuncGetParamCount(function, &raw mut told)) };
    let count = if status == Some(sys::CUDA_SUCCESS) { Some(told) } else { count };
    let mut sizes = Vec::new();
    while Some(sizes.len()) != count {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: as the caller promises.
        match unsafe {
            if_available!(driver::cuFuncGetParamInfo(function, sizes.len(), &raw mut offset, &raw mut size))
        }? {
            sys::CUDA_SUCCESS => sizes.push(size),
            sys::CUDA_ERROR_INVALID_VALUE => break,
            _ => return None,
        }
    }
    Some(sizes)
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Kernel")
            .field("name", &self.0.name)
            .field("context", &self.0.context)
            .finish()
    }
}
