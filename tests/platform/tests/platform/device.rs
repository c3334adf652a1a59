//! A GPU, and arrays on it.

use std::marker::PhantomData;

use cybind_cuda::v13_0::driver::{self, sys};

/// Makes the first GPU's primary context current on this thread. The libraries then work in it.
pub fn use_gpu() {
    driver::init(0).unwrap();
    let context: sys::CUcontext = driver::device_primary_ctx_retain(driver::device_get(0).unwrap()).unwrap();
    unsafe { driver::ctx_set_current(context).unwrap() };
}

/// Numbers in device memory.
pub struct DeviceArray<T> {
    address: sys::CUdeviceptr,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Copy + Default> DeviceArray<T> {
    pub fn new(values: &[T]) -> Self {
        let bytes: &[u8] = unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        // A library may ask for an empty workspace, which the driver would not allocate.
        let address: sys::CUdeviceptr = driver::mem_alloc(bytes.len().max(1)).unwrap();
        unsafe { driver::memcpy_htod(address, bytes).unwrap() };
        Self { address, len: values.len(), element: PhantomData }
    }

    pub fn zeroed(len: usize) -> Self {
        Self::new(&vec![T::default(); len])
    }

    pub fn ptr(&self) -> *mut T {
        self.address as *mut T
    }

    /// Waits for all work first.
    pub fn read(&self) -> Vec<T> {
        let mut values: Vec<T> = vec![T::default(); self.len];
        unsafe {
            driver::ctx_synchronize().unwrap();
            let bytes = std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(&*values));
            driver::memcpy_dtoh(bytes, self.address).unwrap();
        }
        values
    }
}

impl<T> Drop for DeviceArray<T> {
    fn drop(&mut self) {
        let _ = unsafe { driver::mem_free(self.address) };
    }
}
