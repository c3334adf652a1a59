//! Copies of rows that lie apart.

use std::ptr;

use bytemuck::Pod;
use cybind_cuda::driver::{self, sys};

use crate::memory::Kind;
use crate::transfer::{check_apart, run_on_host};
use crate::{Error, Result, Slice, SliceMut, Stream};

/// The driver takes no larger distance between rows, in bytes.
const MOST_PITCH: usize = i32::MAX as usize;

/// Which elements [`Stream::copy_2d`] copies. All numbers count elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Strides {
    /// How many rows are copied.
    pub rows: usize,
    /// How many elements of each row are copied.
    pub columns: usize,
    /// The distance between the starts of two rows of the source.
    pub from_stride: usize,
    /// The distance between the starts of two rows of the destination.
    pub to_stride: usize,
}

impl Stream {
    /// Copies a block of rows, without waiting. On each side the block starts at the first element, and need not
    /// reach the last. Each side may be pinned or managed memory, or device memory of this context.
    ///
    /// ```no_run
    /// # let stream = cybind_gpu::Context::new(0)?.stream()?;
    /// let (matrix, mut block) = (stream.upload(&[1, 2, 3, 4, 5, 6])?, stream.zeros(4)?);
    /// let strides = cybind_gpu::Strides { rows: 2, columns: 2, from_stride: 3, to_stride: 2 };
    /// stream.copy_2d(matrix.slice(1..)?, &mut block, strides)?;
    /// assert_eq!(stream.download(&block)?, [2, 3, 5, 6]);
    /// # Ok::<(), cybind_gpu::Error>(())
    /// ```
    pub fn copy_2d<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
        strides: Strides,
    ) -> Result<()> {
        let (from, mut to): (Slice<'a, T>, SliceMut<'a, T>) = (from.into(), to.into());
        let from = from.slice(..strides.span("source", strides.from_stride, from.len())?)?;
        let to = to.slice_mut(..strides.span("destination", strides.to_stride, to.len())?)?;
        if strides.rows <= 1 || to.bytes() == 0 {
            return self.copy(from, to);
        }
        let uses = [from.read(), to.write()];
        check_apart(uses)?;
        let is_on_host =
            from.kind() == Kind::Pinned && to.kind() == Kind::Pinned && self.recording().is_none();
        // With two rows or more, each stride lies within its slice, so nothing overflows.
        let [width, from_pitch, to_pitch] =
            [strides.columns, strides.from_stride, strides.to_stride].map(|count| count * size_of::<T>());
        let (from, to) = (from.as_raw(), to.as_raw());
        let mut rows = (0..strides.rows)
            .map(move |row| (from + (row * from_pitch) as u64, to + (row * to_pitch) as u64));
        let block = sys::CUDA_MEMCPY2D {
            srcMemoryType: sys::CU_MEMORYTYPE_UNIFIED,
            srcDevice: from,
            srcPitch: from_pitch,
            dstMemoryType: sys::CU_MEMORYTYPE_UNIFIED,
            dstDevice: to,
            dstPitch: to_pitch,
            WidthInBytes: width,
            Height: strides.rows,
            ..Default::default()
        };
        // SAFETY: the rows lie within both slices, which outlive the work that they are noted for.
        self.enqueue(&uses, |stream| unsafe {
            Ok(if is_on_host {
                // The driver would wait for the stream, and then copy on this thread.
                run_on_host(stream, move || {
                    rows.for_each(|(from, to)| ptr::copy(from as *const u8, to as *mut u8, width))
                })
            } else if from_pitch.max(to_pitch) > MOST_PITCH {
                rows.try_for_each(|(from, to)| driver::memcpy_async(to, from, width, stream))
            } else {
                driver::memcpy_2d_async(&block, stream)
            }?)
        })
    }
}

impl Strides {
    /// How many elements lie from the start of the first row to the end of the last, if that is within `len`.
    fn span(self, side: &str, stride: usize, len: usize) -> Result<usize> {
        let Self { rows, columns, .. } = self;
        if rows == 0 || columns == 0 {
            return Ok(0);
        }
        if rows > 1 && stride < columns {
            return Err(Error::invalid(format!(
                "the {side} of a copy has rows of {columns} elements, but a stride of only {stride}"
            )));
        }
        let span = (rows as u128 - 1) * stride as u128 + columns as u128;
        if span > len as u128 {
            return Err(Error::invalid(format!("the {side} of a copy needs {span} elements, but has {len}")));
        }
        Ok(span as usize)
    }
}
