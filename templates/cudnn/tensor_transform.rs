use super::{check, symbols, sys};
use crate::loader::Symbol;
use crate::{Result, support};

const FUNCTION: &str = "cudnnGetTensorTransformDescriptor";

/// The batch and the channels, which are the first two dimensions, cannot be folded.
const UNFOLDED: usize = 2;

/// Reads a transform of `nb_dims_requested` dimensions. cuDNN does not keep the number of dimensions, so pass the
/// number that was set. This wraps [`sys::cudnnGetTensorTransformDescriptor`].
///
/// Returns `destFormat`, `padBeforeA`, `padAfterA`, `foldA`, `direction`. Each padding has one element for each
/// dimension, and `foldA` has one for each dimension after the first two.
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
    let (mut format, mut direction) = Default::default();
    let mut before = support::filled(FUNCTION, nb_dims_requested, 0)?;
    let mut after = support::filled(FUNCTION, nb_dims_requested, 0)?;
    let mut fold = support::filled(FUNCTION, before.len().saturating_sub(UNFOLDED), 0)?;
    // SAFETY: the caller vouches for the handle, and each array has room for what cuDNN writes.
    let status = unsafe {
        sys::cudnnGetTensorTransformDescriptor(
            transform_desc,
            nb_dims_requested,
            &mut format,
            support::slice_mut_ptr(&mut before),
            support::slice_mut_ptr(&mut after),
            support::slice_mut_ptr(&mut fold),
            &mut direction,
        )
    };
    check(FUNCTION, status).map(|()| (format, before, after, fold, direction))
}
