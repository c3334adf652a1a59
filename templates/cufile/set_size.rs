use super::{check, symbols, sys};
use crate::loader::Symbol;
use crate::{Error, Result};

const FUNCTION: &str = "cuFileSetParameterSizeT";

/// Stages a copy of `value` for when the driver opens. This wraps [`sys::cuFileSetParameterSizeT`].
///
/// # Errors
///
/// Besides cuFile's own errors, as when the driver is open, [`Error::Rejected`] for a cache size for
/// each buffer of 0, by which older libraries divide when they open with a GPU.
#[inline]
pub fn set_parameter_size_t(param: sys::CUFileSizeTConfigParameter_t, value: usize) -> Result<()> {
    if param == sys::CUFILE_PARAM_PROPERTIES_PER_BUFFER_CACHE_SIZE_KB && value == 0 {
        return Err(Error::rejected(FUNCTION, "the cache size for each buffer must not be 0"));
    }
    symbols::cuFileSetParameterSizeT.resolve()?;
    // SAFETY: it takes only numbers, and refuses a parameter that it does not know.
    check(FUNCTION, unsafe { sys::cuFileSetParameterSizeT(param, value) })
}
