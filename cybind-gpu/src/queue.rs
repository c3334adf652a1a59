//! What a stream and a capture have in common.

use bytemuck::Pod;
use cybind_cuda::driver::sys;

use self::sealed::{Sealed, Target};
use crate::{Buffer, Capture, Context, Kernel, Launch, Result, Slice, SliceMut, Stream, Strides};

/// Something that takes work in order: a [`Stream`], which runs it, or a [`Capture`], which records it.
///
/// Code that is written for a queue serves both:
///
/// ```no_run
/// use cybind_gpu::{Buffer, Context, Queue, Result};
///
/// fn padded(queue: &impl Queue, input: &Buffer<f32>) -> Result<Buffer<f32>> {
///     let mut output = queue.zeros(2 * input.len())?;
///     queue.copy(input, output.slice_mut(..input.len())?)?;
///     Ok(output)
/// }
///
/// let gpu = Context::new(0)?;
/// let stream = gpu.stream()?;
/// let input = stream.upload(&[1.0, 2.0])?;
/// let eager = padded(&stream, &input)?;
/// let (graph, captured) = gpu.capture_with(|capture| padded(capture, &input))?;
/// stream.replay(&graph)?;
/// assert_eq!(stream.download(&eager)?, stream.download(&captured)?);
/// # Ok::<(), cybind_gpu::Error>(())
/// ```
pub trait Queue: Sealed {
    /// See [`Stream::context`].
    fn context(&self) -> &Context {
        self.target().0.context()
    }

    /// See [`Stream::zeros`] and [`Capture::zeros`].
    fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.target().0.zeros(len)
    }

    /// See [`Stream::uninit`] and [`Capture::uninit`].
    fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.target().0.uninit(len)
    }

    /// See [`Stream::launch`].
    fn launch<'a>(&'a self, kernel: &'a Kernel) -> Launch<'a> {
        self.target().0.launch(kernel)
    }

    /// See [`Stream::copy`].
    fn copy<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>, to: impl Into<SliceMut<'a, T>>) -> Result<()> {
        self.target().0.copy(from, to)
    }

    /// See [`Stream::copy_2d`].
    fn copy_2d<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
        strides: Strides,
    ) -> Result<()> {
        self.target().0.copy_2d(from, to, strides)
    }

    /// See [`Stream::fill`].
    fn fill<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        self.target().0.fill(to, value)
    }

    /// See [`Stream::gemm`].
    #[cfg(feature = "blas")]
    fn gemm<'a, T: crate::blas::Element>(
        &'a self,
        a: crate::blas::Matrix<impl Into<Slice<'a, T>>>,
        b: crate::blas::Matrix<impl Into<Slice<'a, T>>>,
    ) -> crate::blas::Gemm<'a, T> {
        self.target().0.gemm(a, b)
    }

    /// See [`Stream::with_raw`].
    fn with_raw<'a, T: Pod, R>(
        &self,
        memory: impl Into<Slice<'a, T>>,
        work: impl FnOnce(sys::CUdeviceptr) -> R,
    ) -> Result<R> {
        self.target().0.with_raw(memory, work)
    }

    /// See [`Stream::with_raw_mut`].
    fn with_raw_mut<'a, T: Pod, R>(
        &self,
        memory: impl Into<SliceMut<'a, T>>,
        work: impl FnOnce(sys::CUdeviceptr) -> R,
    ) -> Result<R> {
        self.target().0.with_raw_mut(memory, work)
    }

    /// See [`Stream::as_raw`].
    fn as_raw(&self) -> sys::CUstream {
        self.target().0.as_raw()
    }
}

mod sealed {
    /// Other crates cannot look into this, so they cannot keep the private stream of a capture.
    pub struct Target<'a>(pub(crate) &'a crate::Stream);

    pub trait Sealed {
        fn target(&self) -> Target<'_>;
    }
}

impl Queue for Stream {}

impl Sealed for Stream {
    #[inline]
    fn target(&self) -> Target<'_> {
        Target(self)
    }
}

impl Queue for Capture {}

impl Sealed for Capture {
    fn target(&self) -> Target<'_> {
        Target(self.stream())
    }
}
