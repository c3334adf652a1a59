//! Fourier transforms, from cuFFT. Needs the feature `fft`.
//!
//! ```no_run
//! use cybind_gpu::fft::Plan;
//! use cybind_gpu::num_complex::Complex;
//!
//! let stream = cybind_gpu::Context::new(0)?.stream()?;
//! let signal = stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
//! let mut plan = Plan::real_to_complex(&stream, &[4], 1)?;
//! let mut spectrum = stream.zeros(plan.output_len())?;
//! plan.forward(&signal, &mut spectrum)?;
//! assert_eq!(stream.download(&spectrum)?[0], Complex::new(10.0, 0.0));
//! # Ok::<(), cybind_gpu::Error>(())
//! ```

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use bytemuck::Pod;
use cybind_cuda::cufft::{self, sys};
use num_complex::Complex;

use crate::library::{HANDLE_BYTES, Handle};
use crate::owner::Owner;
use crate::tracking::Use;
use crate::{Context, Error, ErrorKind, Result, Slice, SliceMut, Stream};

/// Transforms of one shape from elements `I` to elements `O`, which run in one stream.
///
/// A shape has one to three lengths, of which the last changes fastest in memory. A batch is so many signals,
/// one after another. The spectrum of a real signal has only `n / 2 + 1` of the last length `n`, as the
/// rest mirrors those. Nothing is normalised: there and back multiplies by the product of the lengths.
///
/// Transforms do not make the host wait. Making or dropping a plan does, so keep it. None can be made in a
/// [capture](Context::capture), and making one waits for the captures of other threads. While
/// another library captures a graph, cuFFT fails to make a plan, and that capture ends.
#[derive(Debug)]
pub struct Plan<I, O> {
    handle: Handle<sys::cufftHandle>,
    lengths: Lengths,
    elements: PhantomData<fn(I) -> O>,
}

#[derive(Debug, Clone, Copy)]
struct Lengths {
    input: usize,
    output: usize,
}

/// The precision of a transform: `f32` or `f64`.
pub trait Real: Pod + sealed::Real {}

impl Real for f32 {}
impl Real for f64 {}

mod sealed {
    use super::sys;

    pub trait Real {
        const COMPLEX: sys::cufftType;
        const TO_COMPLEX: sys::cufftType;
        const TO_REAL: sys::cufftType;
    }

    impl Real for f32 {
        const COMPLEX: sys::cufftType = sys::CUFFT_C2C;
        const TO_COMPLEX: sys::cufftType = sys::CUFFT_R2C;
        const TO_REAL: sys::cufftType = sys::CUFFT_C2R;
    }

    impl Real for f64 {
        const COMPLEX: sys::cufftType = sys::CUFFT_Z2Z;
        const TO_COMPLEX: sys::cufftType = sys::CUFFT_D2Z;
        const TO_REAL: sys::cufftType = sys::CUFFT_Z2D;
    }
}

impl<T: Real> Plan<Complex<T>, Complex<T>> {
    /// Plans the transforms, both ways, of `batch` complex signals.
    pub fn complex(stream: &Stream, shape: &[usize], batch: usize) -> Result<Self> {
        Self::new(stream, shape, batch, T::COMPLEX)
    }

    /// Turns spectra into signals.
    pub fn inverse<'a>(
        &mut self,
        from: impl Into<Slice<'a, Complex<T>>>,
        to: impl Into<SliceMut<'a, Complex<T>>>,
    ) -> Result<()> {
        self.run_apart(from.into().read(), to.into().write(), sys::CUFFT_INVERSE)
    }

    /// Replaces signals with their spectra.
    pub fn forward_in_place<'a>(&mut self, data: impl Into<SliceMut<'a, Complex<T>>>) -> Result<()> {
        let data: Use<'a> = data.into().write();
        self.run(data, data, sys::CUFFT_FORWARD)
    }

    /// Replaces spectra with their signals.
    pub fn inverse_in_place<'a>(&mut self, data: impl Into<SliceMut<'a, Complex<T>>>) -> Result<()> {
        let data: Use<'a> = data.into().write();
        self.run(data, data, sys::CUFFT_INVERSE)
    }
}

impl<T: Real> Plan<T, Complex<T>> {
    /// Plans the forward transform of `batch` real signals.
    pub fn real_to_complex(stream: &Stream, shape: &[usize], batch: usize) -> Result<Self> {
        Self::new(stream, shape, batch, T::TO_COMPLEX)
    }
}

impl<I: Pod, T: Real> Plan<I, Complex<T>> {
    /// Turns complex or real signals into spectra. Real ones must start at an even element of their buffer.
    pub fn forward<'a>(
        &mut self,
        from: impl Into<Slice<'a, I>>,
        to: impl Into<SliceMut<'a, Complex<T>>>,
    ) -> Result<()> {
        self.run_apart(from.into().read(), to.into().write(), sys::CUFFT_FORWARD)
    }
}

impl<T: Real> Plan<Complex<T>, T> {
    /// Plans the inverse transform to `batch` real signals. `shape` is that of a signal.
    pub fn complex_to_real(stream: &Stream, shape: &[usize], batch: usize) -> Result<Self> {
        Self::new(stream, shape, batch, T::TO_REAL)
    }

    /// Turns spectra into real signals, and **overwrites** `from`, which cuFFT works in. `to` must start at an
    /// even element of its buffer.
    pub fn inverse_to_real<'a>(
        &mut self,
        from: impl Into<SliceMut<'a, Complex<T>>>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        self.run_apart(from.into().write(), to.into().write(), sys::CUFFT_INVERSE)
    }
}

impl<I: Pod, O: Pod> Plan<I, O> {
    /// The size of a complex number, to which cuFFT needs real ones aligned too.
    const COMPLEX_BYTES: usize =
        if size_of::<I>() > size_of::<O>() { size_of::<I>() } else { size_of::<O>() };

    fn new(stream: &Stream, shape: &[usize], batch: usize, kind: sys::cufftType) -> Result<Self> {
        let lengths = Self::lengths(shape, batch)?;
        // No such plan could ever run, and making one can take much time and host memory.
        let (bytes, total) = (lengths.input * size_of::<I>(), stream.context().memory()?.total);
        if bytes > total {
            let message = format!("the transform's input has {bytes} bytes, and the GPU {total}");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let shape: Vec<i64> = shape.iter().map(|&length| length as i64).collect();
        // cuFFT's manual allows a work area of eight times the complex data.
        let most_bytes = (lengths.input.max(lengths.output) * Self::COMPLEX_BYTES).saturating_mul(8);
        let context = stream.context();
        // SAFETY: the plan is new, and `handle` destroys it after an error.
        context.create("the transform's plan", most_bytes.saturating_add(HANDLE_BYTES), || unsafe {
            let raw = cufft::create()?;
            let handle = Handle::new(raw, stream, Owner::Us, destroy);
            context.between_captures("planning a transform", || {
                Ok(cufft::make_plan_many64(raw, &shape, None, 1, 0, None, 1, 0, kind, batch as i64, &mut 0)?)
            })?;
            cufft::set_stream(raw, stream.as_raw())?;
            Ok(Self { handle, lengths, elements: PhantomData })
        })
    }

    fn lengths(shape: &[usize], batch: usize) -> Result<Lengths> {
        let refuse =
            |reason: &str| Error::invalid(format!("a batch of {batch} transforms of {shape:?} {reason}"));
        let (1..=3, Some(&last)) = (shape.len(), shape.last()) else {
            return Err(refuse("does not have one to three lengths"));
        };
        if batch == 0 || shape.contains(&0) {
            return Err(refuse("is empty"));
        }
        let fits = |len: &usize| {
            len.checked_mul(Self::COMPLEX_BYTES).is_some_and(|bytes| bytes <= isize::MAX as usize)
        };
        let whole: Option<usize> = shape.iter().try_fold(batch, |len, &length| len.checked_mul(length));
        let whole = whole.filter(fits).ok_or_else(|| refuse("has a size that overflows"))?;
        let half = whole / last * (last / 2 + 1);
        Ok(Lengths {
            input: if size_of::<I>() > size_of::<O>() { half } else { whole },
            output: if size_of::<O>() > size_of::<I>() { half } else { whole },
        })
    }

    /// How many elements the input of a transform has, in the whole batch.
    pub fn input_len(&self) -> usize {
        self.lengths.input
    }

    /// How many elements the output of a transform has, in the whole batch.
    pub fn output_len(&self) -> usize {
        self.lengths.output
    }

    fn run_apart(&mut self, from: Use<'_>, to: Use<'_>, direction: i32) -> Result<()> {
        to.check_apart(from, "the input and the output of a transform")?;
        self.run(from, to, direction)
    }

    fn run(&mut self, from: Use<'_>, to: Use<'_>, direction: i32) -> Result<()> {
        Self::check("input", from.bytes() / size_of::<I>(), self.lengths.input, from.address())?;
        Self::check("output", to.bytes() / size_of::<O>(), self.lengths.output, to.address())?;
        // SAFETY: both are aligned, have the plan's lengths, and outlive the work that they are noted for.
        self.handle.stream.call(&[from, to], || unsafe {
            Ok(cufft::xt_exec(
                self.handle.raw,
                from.address() as *mut c_void,
                to.address() as *mut c_void,
                direction,
            )?)
        })
    }

    fn check(name: &str, len: usize, planned: usize, address: u64) -> Result<()> {
        let alignment = Self::COMPLEX_BYTES;
        if len != planned {
            Err(Error::invalid(format!(
                "the transform's {name} has {len} elements, and the plan needs {planned}"
            )))
        } else if !address.is_multiple_of(alignment as u64) {
            Err(Error::invalid(format!(
                "the transform's {name} is not aligned to {alignment} bytes, the size of a complex number"
            )))
        } else {
            Ok(())
        }
    }

    /// cuFFT's handle, which stays this value's. Its stream must not be changed.
    pub fn as_raw(&self) -> sys::cufftHandle {
        self.handle.raw
    }

    /// Adopts a plan, sets it to `stream`, and destroys it on drop. After an error it is still the caller's.
    ///
    /// # Safety
    ///
    /// `raw` is a plan of the stream's context from `I` to `O`, with this shape and batch, cuFFT's basic
    /// layout and a work area. It has no work pending on another stream. Nothing else uses or destroys it.
    pub unsafe fn from_raw(
        stream: &Stream,
        raw: sys::cufftHandle,
        shape: &[usize],
        batch: usize,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(stream, raw, Self::lengths(shape, batch)?, Owner::Us) }
    }

    /// Borrows a plan, and sets it to `stream`. It keeps `owner`, which may be `()`, until it is dropped.
    ///
    /// # Safety
    ///
    /// As for [`Plan::from_raw`], until `owner` is dropped.
    pub unsafe fn borrow_raw(
        stream: &Stream,
        raw: sys::cufftHandle,
        shape: &[usize],
        batch: usize,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(stream, raw, Self::lengths(shape, batch)?, Owner::other(owner)) }
    }

    unsafe fn wrap(stream: &Stream, raw: sys::cufftHandle, lengths: Lengths, owner: Owner) -> Result<Self> {
        let _relaxed = stream.context().enter()?;
        // SAFETY: the caller gives a live plan, and the handle keeps the stream alive.
        unsafe {
            cufft::set_stream(raw, stream.as_raw())?;
            Ok(Self { handle: Handle::new(raw, stream, owner, destroy), lengths, elements: PhantomData })
        }
    }
}

/// `raw` is a plan of `context` with no work pending, and is not used again.
unsafe fn destroy(context: &Context, raw: sys::cufftHandle) {
    // SAFETY: as the caller promises. The plan may outlive its stream from here on.
    unsafe {
        let _ = cufft::set_stream(raw, ptr::null_mut());
        context.outside_captures(move || drop(cufft::destroy(raw)));
    }
}
