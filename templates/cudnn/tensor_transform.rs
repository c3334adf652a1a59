use super::{check, symbols, sys};
use crate::loader::Symbol;
use crate::{Result, support};

const FUNCTION: &str = "cudnnGetTensorTransformDescriptor";

/// The batch and the channels, which are the first two dimensions, cannot be folded.
const UNFOLDED: u32 = 2;

/// Reads a transform of up to `nb_dims_requested` dimensions. This wraps
/// [`sys::cudnnGetTensorTransformDescriptor`].
///
/// Returns `destFormat`, `padBeforeA`, `padAfterA`, `foldA`, `direction`. Each padding has one element for each
/// dimension of the transform, and `foldA` has one for each dimension after the first two.
///
/// # Safety
///
/// `transform_desc` must be a live handle.
#[inline]
#[allow(clippy::type_complexity, reason = "generated wrappers return their outputs as tuples too")]
pub unsafe fn get_tensor_transform_descriptor(
    transform_desc: sys::cudnnTensorTransformDescriptor_t,
    nb_dims_requested: u32,
) -> Result<(sys::cudnnTensorFormat_t, Vec<i32>, Vec<i32>, Vec<u32>, sys::cudnnFoldingDirection_t)> {
    symbols::cudnnGetTensorTransformDescriptor.resolve()?;
    let read = |dimensions: u32| {
        let (mut format, mut direction) = Default::default();
        let mut before = support::filled(FUNCTION, dimensions, 0)?;
        let mut after = before.clone();
        let mut fold = support::filled(FUNCTION, dimensions.saturating_sub(UNFOLDED), 0)?;
        // SAFETY: the caller vouches for the handle, and each array has room for what cuDNN writes.
        let status = unsafe {
            sys::cudnnGetTensorTransformDescriptor(
                transform_desc,
                dimensions,
                &mut format,
                before.as_mut_ptr(),
                after.as_mut_ptr(),
                support::slice_mut_ptr(&mut fold),
                &mut direction,
            )
        };
        check(FUNCTION, status).map(|()| (format, before, after, fold, direction))
    };
    // cuDNN does not report the number of dimensions. It refuses a smaller number and pads a larger one with
    // zeros, so the smallest number that it accepts is the right one.
    let most = nb_dims_requested.min(sys::CUDNN_DIM_MAX as u32);
    (UNFOLDED..most).find_map(|dimensions| read(dimensions).ok()).map_or_else(|| read(most), Ok)
}
