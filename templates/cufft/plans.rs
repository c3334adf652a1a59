//! Plans for transforms of one, two and three dimensions, whose sizes are checked first.

use std::ffi::c_int;

use super::{Plan, library, sys};
use crate::{Error, Result};

impl Plan {
    /// Plans `batch` transforms of `nx` elements each.
    #[doc(alias = "cufftPlan1d")]
    pub fn new_1d(nx: c_int, kind: sys::cufftType, batch: c_int) -> Result<Self> {
        // SAFETY: see `make`.
        Self::make("cufftMakePlan1d", &[nx, batch], |plan, size| unsafe { library::make_plan1d(plan, nx, kind, batch, size) })
    }

    /// Plans a transform of `nx` rows and `ny` columns.
    #[doc(alias = "cufftPlan2d")]
    pub fn new_2d(nx: c_int, ny: c_int, kind: sys::cufftType) -> Result<Self> {
        // SAFETY: see `make`.
        Self::make("cufftMakePlan2d", &[nx, ny], |plan, size| unsafe { library::make_plan2d(plan, nx, ny, kind, size) })
    }

    /// Plans a transform of three dimensions, of which `nz` is the innermost.
    #[doc(alias = "cufftPlan3d")]
    pub fn new_3d(nx: c_int, ny: c_int, nz: c_int, kind: sys::cufftType) -> Result<Self> {
        // SAFETY: see `make`.
        Self::make("cufftMakePlan3d", &[nx, ny, nz], |plan, size| unsafe { library::make_plan3d(plan, nx, ny, nz, kind, size) })
    }

    /// Calls `fill` only if the sizes are positive and their product fits an `int`. The plan is new and on one GPU,
    /// so cuFFT reports one size of its work area.
    fn make(function: &'static str, sizes: &[c_int], fill: impl FnOnce(sys::cufftHandle, &mut usize) -> Result<()>) -> Result<Self> {
        if sizes.iter().try_fold(1, |product: c_int, &size| product.checked_mul(size).filter(|_| size > 0)).is_none() {
            return Err(Error::rejected(function, format_args!("the sizes {sizes:?} must be positive, with a product below 2^31")));
        }
        let plan = Self::new()?;
        fill(plan.as_raw(), &mut 0)?;
        Ok(plan)
    }
}
