//! The pool that buffers come from.
//!
//! The GPU's default pool is shared with other libraries, and returns its idle memory to the driver at each wait. So
//! the crate has a pool of its own, which keeps a bounded amount.

use std::sync::{Arc, Mutex, Weak};

use cybind_cuda::driver::{self, attribute, sys};

use crate::{Context, Device, Result, lock};

/// By default the pool keeps one part in so many of the GPU's memory idle.
const DEFAULT_IDLE_SHARE: usize = 32;

/// The pool of each GPU that has a context.
static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());

/// All contexts of a GPU share this.
pub(crate) struct Pool {
    raw: sys::CUmemoryPool,
    device: Device,
    budget: Mutex<Budget>,
}

// SAFETY: the driver lets any thread use a pool.
unsafe impl Send for Pool {}
unsafe impl Sync for Pool {}

/// The driver's threshold bounds all of a pool's memory, so it must follow the memory that is in use.
struct Budget {
    in_use: usize,
    idle_limit: usize,
    threshold: usize,
}

impl Pool {
    /// The pool of `device`, or `None` if the GPU has no pools.
    pub fn of(device: Device) -> Result<Option<Arc<Self>>> {
        if device.attribute(sys::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            return Ok(None);
        }
        let mut pools = lock(&POOLS);
        pools.retain(|pool| pool.strong_count() > 0);
        if let Some(found) = pools.iter().filter_map(Weak::upgrade).find(|pool| pool.device == device) {
            return Ok(Some(found));
        }
        let idle_limit = driver::device_total_mem(device.as_raw())? / DEFAULT_IDLE_SHARE;
        let properties = sys::CUmemPoolProps {
            allocType: sys::CU_MEM_ALLOCATION_TYPE_PINNED,
            location: location_of(device),
            ..Default::default()
        };
        // SAFETY: the properties hold no pointer.
        let raw = unsafe { driver::mem_pool_create(&properties)? };
        let pool = Arc::new(Self {
            raw,
            device,
            budget: Mutex::new(Budget { in_use: 0, idle_limit, threshold: 0 }),
        });
        pools.push(Arc::downgrade(&pool));
        Ok(Some(pool))
    }

    /// # Safety
    ///
    /// `stream` must be a live stream of the current context, on the pool's GPU.
    pub unsafe fn allocate(&self, bytes: usize, stream: sys::CUstream) -> Result<sys::CUdeviceptr> {
        // SAFETY: as the caller promises.
        let address = unsafe { driver::mem_alloc_from_pool_async(bytes, self.raw, stream)? };
        // If this fails, the pool only keeps less.
        let _ = self.change_budget(|budget| budget.in_use += bytes);
        Ok(address)
    }

    /// # Safety
    ///
    /// `address` and `bytes` must be those of an allocation from this pool, and `stream` must come after all its uses.
    pub unsafe fn free(&self, address: sys::CUdeviceptr, bytes: usize, stream: sys::CUstream) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { driver::mem_free_async(address, stream)? };
        self.change_budget(|budget| budget.in_use -= bytes)
    }

    pub fn idle_limit(&self) -> usize {
        lock(&self.budget).idle_limit
    }

    pub fn set_idle_limit(&self, bytes: usize) -> Result<()> {
        self.change_budget(|budget| budget.idle_limit = bytes)?;
        self.trim_to(lock(&self.budget).threshold)
    }

    fn change_budget(&self, change: impl FnOnce(&mut Budget)) -> Result<()> {
        let mut budget = lock(&self.budget);
        change(&mut budget);
        // The threshold may be a little low, so that most buffers come and go without moving it.
        let (most, slack) = (budget.in_use.saturating_add(budget.idle_limit), budget.idle_limit / 16);
        if !(most - slack..=most).contains(&budget.threshold) {
            let threshold = (most - slack / 2) as u64;
            // SAFETY: the pool is alive.
            unsafe {
                attribute::mem_pool_set_attribute(
                    self.raw,
                    attribute::MEMPOOL_ATTR_RELEASE_THRESHOLD,
                    threshold,
                )?
            };
            budget.threshold = threshold as usize;
        }
        Ok(())
    }

    /// Releases idle memory until the pool has `bytes` or less in all.
    pub fn trim_to(&self, bytes: usize) -> Result<()> {
        // SAFETY: the pool is alive, and trimming leaves every allocation as it is.
        unsafe { Ok(driver::mem_pool_trim_to(self.raw, bytes)?) }
    }

    /// The bytes that are allocated, and those that the pool has in all.
    pub fn usage(&self) -> Result<(usize, usize)> {
        // SAFETY: the pool is alive.
        let get = |key| {
            unsafe { attribute::mem_pool_get_attribute(self.raw, key) }.map(|bytes: u64| bytes as usize)
        };
        Ok((
            get(attribute::MEMPOOL_ATTR_USED_MEM_CURRENT)?,
            get(attribute::MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?,
        ))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: this is the last use. The driver keeps the pool until pending frees are done.
        let _ = unsafe { driver::mem_pool_destroy(self.raw) };
    }
}

fn location_of(device: Device) -> sys::CUmemLocation {
    let mut location = sys::CUmemLocation::default();
    location.type_ = sys::CU_MEM_LOCATION_TYPE_DEVICE;
    location.set_id(device.as_raw());
    location
}

impl Context {
    /// The driver's handle of the pool that buffers come from, if the GPU has pools. It stays this crate's. Raw calls
    /// can use it to give other GPUs access to the buffers.
    pub fn raw_pool(&self) -> Option<sys::CUmemoryPool> {
        self.pool().map(|pool| pool.raw)
    }
}

#[cfg(all(feature = "nccl", target_os = "linux"))]
impl Context {
    /// Lets this GPU and each GPU that has called this before reach each other's buffers, if they are peers.
    ///
    /// Within a process, NCCL's kernels read and write the buffers of other ranks directly. NCCL enables peer
    /// access for that, but peer access does not cover memory from a pool.
    pub(crate) fn share_pool_with_peers(&self) -> Result<()> {
        static SHARING: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());
        let Some(own) = self.pool() else { return Ok(()) };
        let _relaxed = self.enter()?;
        let mut sharing = lock(&SHARING);
        sharing.retain(|pool| pool.strong_count() > 0 && pool.as_ptr() != Arc::as_ptr(own));
        sharing.push(Arc::downgrade(own));
        for peer in sharing.iter().filter_map(Weak::upgrade).filter(|peer| peer.device != own.device) {
            own.grant_access(peer.device)?;
            peer.grant_access(own.device)?;
        }
        Ok(())
    }
}

#[cfg(all(feature = "nccl", target_os = "linux"))]
impl Pool {
    fn grant_access(&self, peer: Device) -> Result<()> {
        if driver::device_can_access_peer(peer.as_raw(), self.device.as_raw())? == 0 {
            return Ok(());
        }
        let flags = sys::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let access = sys::CUmemAccessDesc { location: location_of(peer), flags };
        // SAFETY: the pool is alive, and the call only adds access.
        unsafe { driver::mem_pool_set_access(self.raw, &[access]) }.map_err(|error| {
            let (peer, owner) = (peer.index(), self.device.index());
            crate::Error::from(error).during(format_args!("giving GPU {peer} access to GPU {owner}"))
        })
    }
}
