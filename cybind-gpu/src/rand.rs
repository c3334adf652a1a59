//! Random numbers, from cuRAND. Needs the feature `rand`.
//!
//! ```no_run
//! use cybind_gpu::rand::Generator;
//!
//! let stream = cybind_gpu::Context::new(0)?.stream()?;
//! let mut weights = stream.zeros::<f32>(1001)?;
//! Generator::new(&stream, 42)?.fill_normal(&mut weights, 0.0, 0.02)?;
//! # Ok::<(), cybind_gpu::Error>(())
//! ```

use std::ptr;

use bytemuck::Pod;
use cybind_cuda::curand::{self, sys};

use crate::library::{HANDLE_BYTES, Handle};
use crate::owner::Owner;
use crate::tracking::Claim;
use crate::{Buffer, Context, Error, Result, SliceMut, Stream};

/// Enough for cuRAND to store four numbers at once. Its manual does not say how it takes other addresses.
const ALIGNMENT: u64 = 32;
/// How many numbers one call makes. For some lengths near or above 2³², Philox skips elements and reports success.
const MOST_AT_ONCE: usize = 1 << 30;
/// How many numbers go through a spare buffer at a time.
const MOST_STAGED: usize = 1 << 22;

/// A sequence of pseudorandom numbers that is drawn in one stream. It is not for secrets.
///
/// The same seed and calls give the same numbers. Making or dropping one waits for the GPU. None can be made
/// in a [capture](Context::capture), and making one waits for the captures of other threads. While
/// another library captures a graph, cuRAND fails to make one, and that capture ends.
#[derive(Debug)]
pub struct Generator(Handle<sys::curandGenerator_t>);

/// How a [`Generator`] makes its numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// Philox 4×32-10, which is the quickest to seed.
    #[default]
    Philox,
    /// XORWOW, which is cuRAND's and cudarc's default.
    Xorwow,
    /// MRG32k3a.
    Mrg32k3a,
}

/// What a [`Generator`] can make: `f32` or `f64`.
pub trait Element: Pod + Into<f64> + sealed::Element {}

impl Element for f32 {}
impl Element for f64 {}

mod sealed {
    use super::curand::{self, Result, sys::curandGenerator_t};

    pub trait Element: Sized {
        const UNIFORM: unsafe fn(curandGenerator_t, *mut Self, usize) -> Result<()>;
        const NORMAL: unsafe fn(curandGenerator_t, *mut Self, usize, Self, Self) -> Result<()>;
    }

    impl Element for f32 {
        const UNIFORM: unsafe fn(curandGenerator_t, *mut Self, usize) -> Result<()> =
            curand::generate_uniform;
        const NORMAL: unsafe fn(curandGenerator_t, *mut Self, usize, Self, Self) -> Result<()> =
            curand::generate_normal;
    }

    impl Element for f64 {
        const UNIFORM: unsafe fn(curandGenerator_t, *mut Self, usize) -> Result<()> =
            curand::generate_uniform_double;
        const NORMAL: unsafe fn(curandGenerator_t, *mut Self, usize, Self, Self) -> Result<()> =
            curand::generate_normal_double;
    }
}

impl Generator {
    /// A generator with the default [`Algorithm`].
    pub fn new(stream: &Stream, seed: u64) -> Result<Self> {
        Self::with_algorithm(stream, seed, Algorithm::default())
    }

    /// A generator with this algorithm.
    pub fn with_algorithm(stream: &Stream, seed: u64, algorithm: Algorithm) -> Result<Self> {
        let kind = match algorithm {
            Algorithm::Philox => sys::CURAND_RNG_PSEUDO_PHILOX4_32_10,
            Algorithm::Xorwow => sys::CURAND_RNG_PSEUDO_XORWOW,
            Algorithm::Mrg32k3a => sys::CURAND_RNG_PSEUDO_MRG32K3A,
        };
        // SAFETY: the generator is new, and `handle` destroys it after an error.
        stream.context().create("a generator", HANDLE_BYTES, || unsafe {
            let raw = curand::create_generator(kind)?;
            let handle = Handle::new(raw, stream, Owner::Us, destroy);
            curand::set_stream(raw, stream.as_raw())?;
            curand::set_pseudo_random_generator_seed(raw, seed)?;
            // Otherwise the first fill would do this, and wait for the whole GPU.
            stream.context().between_captures("seeding a generator", || Ok(curand::generate_seeds(raw)?))?;
            Ok(Self(handle))
        })
    }

    /// Fills `to` evenly from above 0 up to and including 1, without waiting.
    pub fn fill_uniform<'a, T: Element>(&mut self, to: impl Into<SliceMut<'a, T>>) -> Result<()> {
        let raw = self.0.raw;
        // SAFETY: `fill` gives room for `len` elements.
        self.fill(to.into(), 1, |pointer, len| unsafe { T::UNIFORM(raw, pointer, len) })
    }

    /// Fills `to` from a normal distribution, without waiting. Its length may be odd.
    pub fn fill_normal<'a, T: Element>(
        &mut self,
        to: impl Into<SliceMut<'a, T>>,
        mean: T,
        standard_deviation: T,
    ) -> Result<()> {
        let (centre, spread): (f64, f64) = (mean.into(), standard_deviation.into());
        if !(centre.is_finite() && spread.is_finite() && spread >= 0.0) {
            return Err(Error::invalid(format!(
                "no normal distribution has a mean of {centre} and a standard deviation of {spread}"
            )));
        }
        let raw = self.0.raw;
        // SAFETY: `fill` gives room for `len` elements.
        self.fill(to.into(), 2, |pointer, len| unsafe {
            T::NORMAL(raw, pointer, len, mean, standard_deviation)
        })
    }

    /// Calls `generate` only on aligned memory, for a multiple of `group` elements. What is not so is copied.
    fn fill<T: Pod>(
        &mut self,
        mut to: SliceMut<'_, T>,
        group: usize,
        generate: impl Fn(*mut T, usize) -> curand::Result<()>,
    ) -> Result<()> {
        let stream = &self.0.stream;
        let fill = |to: SliceMut<'_, T>| {
            stream.call(&[to.write()], || {
                (0..to.len()).step_by(MOST_AT_ONCE).try_for_each(|start| {
                    let piece = to.slice(start..to.len().min(start + MOST_AT_ONCE))?;
                    stream.context().reclaiming(|| Ok(generate(piece.as_raw() as *mut T, piece.len())?))
                })
            })
        };
        let len = to.len();
        let direct = if to.as_raw().is_multiple_of(ALIGNMENT) { len - len % group } else { 0 };
        // The steps below are one use, which no other thread may see half done.
        let _claim = (direct < len).then(|| Claim::new(&[to.write()]));
        // Even for no elements this refuses a buffer of another GPU, which a copy would accept.
        fill(to.slice_mut(..direct)?)?;
        for start in (direct..len).step_by(MOST_STAGED) {
            let count = MOST_STAGED.min(len - start);
            let mut staged: Buffer<T> = stream.zeros(count.next_multiple_of(group))?;
            fill((&mut staged).into())?;
            stream.copy(staged.slice(..count)?, to.slice_mut(start..start + count)?)?;
        }
        Ok(())
    }

    /// cuRAND's handle, which stays this value's. Its stream must not be changed.
    pub fn as_raw(&self) -> sys::curandGenerator_t {
        self.0.raw
    }

    /// Adopts a generator, sets it to `stream`, and destroys it on drop. After an error it is still the caller's.
    ///
    /// # Safety
    ///
    /// `raw` came from `curandCreateGenerator` in the stream's context, and has no work pending on another
    /// stream. Nothing else uses or destroys it.
    pub unsafe fn from_raw(stream: &Stream, raw: sys::curandGenerator_t) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(stream, raw, Owner::Us) }
    }

    /// Borrows a generator, and sets it to `stream`. It keeps `owner`, which may be `()`, until it is dropped.
    ///
    /// # Safety
    ///
    /// As for [`Generator::from_raw`], until `owner` is dropped.
    pub unsafe fn borrow_raw(
        stream: &Stream,
        raw: sys::curandGenerator_t,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(stream, raw, Owner::other(owner)) }
    }

    unsafe fn wrap(stream: &Stream, raw: sys::curandGenerator_t, owner: Owner) -> Result<Self> {
        let _relaxed = stream.context().enter()?;
        // SAFETY: the caller gives a live generator, and the handle keeps the stream alive.
        unsafe {
            curand::set_stream(raw, stream.as_raw())?;
            Ok(Self(Handle::new(raw, stream, owner, destroy)))
        }
    }
}

/// `raw` is a generator of `context` with no work pending, and is not used again.
unsafe fn destroy(context: &Context, raw: sys::curandGenerator_t) {
    let address = raw as usize;
    // SAFETY: as the caller promises. The generator may outlive its stream from here on.
    unsafe {
        let _ = curand::set_stream(raw, ptr::null_mut());
        context.outside_captures(move || drop(curand::destroy_generator(address as sys::curandGenerator_t)));
    }
}
