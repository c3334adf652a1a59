//! Memory that both the host and GPUs can reach.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use bytemuck::Pod;
use cybind_cuda::driver::sys;

use crate::memory::{Allocation, Kind, Origin, bytes_to_allocate};
use crate::owner::Owner;
use crate::tracking::Mode;
use crate::{Context, Error, ErrorKind, Result, Slice};

/// An array in page-locked host memory. [`Context::pinned`] makes one.
///
/// [`Stream::copy`](crate::Stream::copy) moves it to and from a buffer at full speed, while the host goes on.
/// Kernels can also use it in place. Dropping it waits for the GPU.
pub struct Pinned<T> {
    allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

/// An array that the driver moves to whichever side touches it. [`Context::managed`] makes one.
///
/// Dropping it waits for the GPU.
pub struct Managed<T> {
    allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

impl Context {
    /// Page-locked host memory for `len` elements whose bytes are all zero.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        Ok(Pinned::new(self.zeroed::<T>(Kind::Pinned, len)?, len))
    }

    /// Managed memory for `len` elements whose bytes are all zero. It starts on the host, and must fit there.
    ///
    /// It is an error where the host must not touch such memory while any kernel runs, as on Windows.
    pub fn managed<T: Pod>(&self, len: usize) -> Result<Managed<T>> {
        self.check_supports(Kind::Managed)?;
        Ok(Managed::new(self.zeroed::<T>(Kind::Managed, len)?, len))
    }

    fn zeroed<T>(&self, kind: Kind, len: usize) -> Result<Arc<Allocation>> {
        let allocation = Allocation::new(self, kind, bytes_to_allocate::<T>(len)?)?;
        // SAFETY: the host can write this kind of memory, and nothing else has it yet.
        unsafe { ptr::write_bytes(allocation.address as *mut u8, 0, allocation.bytes) };
        Ok(allocation)
    }

    fn check_supports(&self, kind: Kind) -> Result<()> {
        if kind == Kind::Managed
            && self.device().attribute(sys::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? == 0
        {
            let message = "here the host cannot touch managed memory while kernels run: use pinned memory";
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        Ok(())
    }
}

macro_rules! host_memory {
    ($name:ident, allocated by $allocate:literal, freed by $free:literal) => {
        impl<T: Pod> $name<T> {
            fn new(allocation: Arc<Allocation>, len: usize) -> Self {
                Self { allocation, len, element: PhantomData }
            }

            /// Waits for the work that writes the elements, and lends them to the host.
            pub fn host(&self) -> Result<&[T]> {
                self.allocation.wait_on_host(self.allocation.whole(Mode::Read))?;
                // SAFETY: no write is pending, and a new one needs `&mut self`, also in a graph's replay.
                Ok(unsafe { self.elements().as_ref() })
            }

            /// Waits for all work on the elements, and lends them to the host to write.
            pub fn host_mut(&mut self) -> Result<&mut [T]> {
                self.allocation.wait_on_host(self.allocation.whole(Mode::Write))?;
                // SAFETY: no work is pending, and any new work needs a borrow of `self`.
                Ok(unsafe { self.elements().as_mut() })
            }

            #[doc = concat!("Adopts memory, and frees it with `", $free, "`. After an error it is still the caller's.")]
            ///
            /// # Safety
            ///
            #[doc = concat!("`pointer` came from ", $allocate, " in `context`, and has `len` initialised elements.")]
            /// Nothing else uses or frees them from now on.
            pub unsafe fn from_raw(context: &Context, pointer: *mut T, len: usize) -> Result<Self> {
                Self::wrap(context, pointer, len, Origin::Driver)
            }

            /// Borrows memory. Dropping the result waits for its work, and then drops `owner`, which may be `()`.
            ///
            /// # Safety
            ///
            /// `pointer` has `len` initialised elements in this kind of memory, which GPUs reach at the same
            /// address. Nothing else uses or frees them until `owner` is dropped.
            pub unsafe fn borrow_raw(
                context: &Context,
                pointer: *mut T,
                len: usize,
                owner: impl Send + 'static,
            ) -> Result<Self> {
                Self::wrap(context, pointer, len, Origin::Lender(Owner::other(owner)))
            }

            fn wrap(context: &Context, pointer: *mut T, len: usize, origin: Origin) -> Result<Self> {
                context.check_supports(Kind::$name)?;
                let address = pointer as sys::CUdeviceptr;
                Ok(Self::new(Allocation::wrap::<T>(context, Kind::$name, address, len, origin)?, len))
            }

            fn elements(&self) -> NonNull<[T]> {
                let first = NonNull::new(self.allocation.address as *mut T);
                NonNull::slice_from_raw_parts(first.unwrap_or(NonNull::dangling()), self.len)
            }

            #[inline]
            pub(crate) fn whole(&self) -> Slice<'_, T> {
                Slice::at(&self.allocation, self.allocation.address, self.len)
            }
        }
    };
}

host_memory!(Pinned, allocated by "`cuMemHostAlloc`, without write-combining,", freed by "cuMemFreeHost");
host_memory!(Managed, allocated by "`cuMemAllocManaged`", freed by "cuMemFree");
