//! The cuBLAS handle of a stream.

use std::ptr;
use std::sync::{Arc, Mutex};

use cybind_cuda::cublas::{self, sys};

use super::Product;
use crate::library::HANDLE_BYTES;
use crate::marker::Marker;
use crate::owner::Owner;
use crate::raw_stream::RawStream;
use crate::{Context, Error, Result, Stream, lock};

/// A handle has one workspace, so streams cannot share it.
struct Handle {
    raw: sys::cublasHandle_t,
    owner: Owner,
    stream: Arc<RawStream>,
}

/// The handle of a stream that was dropped. Dropping this destroys the handle, which waits for the whole GPU.
struct Retired {
    raw: sys::cublasHandle_t,
    /// The end of the work that uses the handle's workspace.
    idle: Option<Marker>,
}

// SAFETY: any thread may use a handle, with its context current.
unsafe impl Send for Handle {}
unsafe impl Send for Retired {}

impl Stream {
    /// The stream's cuBLAS handle, for routines that this crate lacks. It is made on first use, is set to
    /// this stream and to scalars on the host, and lives until the stream's last clone is dropped.
    ///
    /// A handle holds up to 64 MiB of the GPU's memory. Destroying one waits for the whole GPU and would end
    /// another library's capture, so dropping the stream does not do that. The handle serves the next stream that
    /// needs one, with its modes reset. It is destroyed in [`Context::trim`], or when memory runs out.
    ///
    /// Pass buffers through [`Stream::with_raw`]. A stream that has a handle also multiplies with it, so do not
    /// change the handle while another thread multiplies on the stream.
    pub fn blas_handle(&self) -> Result<sys::cublasHandle_t> {
        let _relaxed = self.context().enter()?;
        self.with_blas(Ok)
    }

    /// Makes `raw` the stream's cuBLAS handle, and destroys it as one that the stream made. It is an error if the stream
    /// has one already, and `raw` is then still the caller's.
    ///
    /// # Safety
    ///
    /// `raw` is a handle of the stream's context, with no work pending on another stream. Nothing else
    /// destroys it or gives it another stream.
    pub unsafe fn adopt_blas_handle(&self, raw: sys::cublasHandle_t) -> Result<()> {
        self.set_blas(raw, Owner::Us)
    }

    /// As [`Stream::adopt_blas_handle`], but keeps `owner`, which may be `()`, and destroys nothing.
    /// Each use sets the handle to this stream and to scalars on the host.
    ///
    /// # Safety
    ///
    /// Until `owner` is dropped, `raw` is a handle of the stream's context. Nothing else uses it during a
    /// call of this crate, or on another stream while this one has work.
    pub unsafe fn borrow_blas_handle(
        &self,
        raw: sys::cublasHandle_t,
        owner: impl Send + 'static,
    ) -> Result<()> {
        self.set_blas(raw, Owner::other(owner))
    }

    fn set_blas(&self, raw: sys::cublasHandle_t, owner: Owner) -> Result<()> {
        if raw.is_null() {
            return Err(Error::invalid("the cuBLAS handle is null"));
        }
        let mut is_new = false;
        self.locals().get_or_make(|| {
            is_new = true;
            Ok(Mutex::new(Handle { raw, owner, stream: self.raw_stream().clone() }))
        })?;
        if is_new { Ok(()) } else { Err(Error::invalid("the stream has a cuBLAS handle already")) }
    }

    pub(super) fn has_blas_handle(&self) -> bool {
        self.locals().get::<Mutex<Handle>>().is_some()
    }

    /// Runs `work` with the handle locked. The context must be current.
    fn with_blas<R>(&self, work: impl FnOnce(sys::cublasHandle_t) -> Result<R>) -> Result<R> {
        let handle = self.locals().get_or_make(|| {
            let raw = reuse_or_create(self.context())?;
            Ok(Mutex::new(Handle { raw, owner: Owner::Us, stream: self.raw_stream().clone() }))
        })?;
        let handle = lock(&handle);
        // SAFETY: the handle is locked, and does not outlive the stream. Raw calls may have changed either
        // setting. Setting the stream also resets the workspace, so that is not done in vain.
        unsafe {
            if cublas::get_stream(handle.raw)? != self.as_raw() {
                cublas::set_stream(handle.raw, self.as_raw())?;
            }
            cublas::set_pointer_mode(handle.raw, sys::CUBLAS_POINTER_MODE_HOST)?;
        }
        work(handle.raw)
    }
}

fn reuse_or_create(context: &Context) -> Result<sys::cublasHandle_t> {
    let is_idle = |retired: &Retired| retired.idle.as_ref().is_some_and(Marker::is_done);
    let Some(mut retired) = context.take_retired(is_idle) else {
        return context.create("a cuBLAS handle", HANDLE_BYTES, || Ok(cublas::create()?));
    };
    let raw = std::mem::replace(&mut retired.raw, ptr::null_mut());
    // SAFETY: the handle is alive, and nothing else uses it. Setting its stream has reset its workspace.
    unsafe {
        cublas::set_math_mode(raw, sys::CUBLAS_DEFAULT_MATH)?;
        cublas::set_atomics_mode(raw, sys::CUBLAS_ATOMICS_NOT_ALLOWED)?;
        cublas::set_sm_count_target(raw, 0)?;
    }
    Ok(raw)
}

impl Product<'_> {
    /// Starts the product with the stream's cuBLAS handle.
    pub(super) fn run_with_handle(&self) -> Result<()> {
        // By default cuBLAS keeps the parts of a long sum in the result's type, where f16 overflows. The handle's
        // owner may also have allowed TF32, so the mode is set for this call alone.
        let exact = sys::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        // SAFETY: the handle is locked, and the uses are noted.
        let multiply = |handle| unsafe {
            let mode = cublas::get_math_mode(handle)?;
            cublas::set_math_mode(handle, exact)?;
            let started = self.stream.context().reclaiming(|| Ok(self.gemm(handle)?));
            cublas::set_math_mode(handle, mode)?;
            started
        };
        self.stream.call(&self.matrices, || self.stream.with_blas(multiply))
    }

    #[rustfmt::skip]
    unsafe fn gemm(&self, handle: sys::cublasHandle_t) -> cublas::Result<()> {
        let Self { a, b, c, compute, .. } = *self;
        let (m, n, k) = (c.layout.rows, c.layout.columns, a.layout.columns);
        let (alpha, beta) = (self.alpha.as_ptr().cast(), self.beta.as_ptr().cast());
        // SAFETY: as the caller promises. cuBLAS reads the scalars before it returns.
        unsafe {
            if c.layout.count == 1 {
                return cublas::gemm_ex(
                    handle, a.operation(), b.operation(), m, n, k, alpha,
                    a.pointer(), a.data, a.layout.leading_dimension,
                    b.pointer(), b.data, b.layout.leading_dimension, beta,
                    c.pointer(), c.data, c.layout.leading_dimension,
                    compute, sys::CUBLAS_GEMM_DEFAULT,
                );
            }
            cublas::gemm_strided_batched_ex(
                handle, a.operation(), b.operation(), m, n, k, alpha,
                a.pointer(), a.data, a.layout.leading_dimension, a.layout.batch_stride,
                b.pointer(), b.data, b.layout.leading_dimension, b.layout.batch_stride, beta,
                c.pointer(), c.data, c.layout.leading_dimension, c.layout.batch_stride,
                c.layout.count, compute, sys::CUBLAS_GEMM_DEFAULT,
            )
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.owner.is_us() {
            let context = &self.stream.context;
            // SAFETY: both are alive. The handle may outlive its stream from here on.
            let idle = context.clean_up(|| unsafe {
                let _ = cublas::set_stream(self.raw, ptr::null_mut());
                let idle = Marker::new().ok()?;
                self.stream.submit(|stream| idle.record(stream)).ok().map(|()| idle)
            });
            context.retire(Retired { raw: self.raw, idle });
        }
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: this is the last use, and cuBLAS waits for the whole GPU first.
            let _ = unsafe { cublas::destroy(self.raw) };
        }
    }
}
