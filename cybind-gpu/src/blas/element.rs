//! The types of numbers that can be multiplied.

use bytemuck::Pod;
use cybind_cuda::cublas::sys;
use float8::F8E4M3;
use half::{bf16, f16};

/// What a matrix can hold: [`F8E4M3`], [`struct@f16`], [`bf16`], `f32` or `f64`.
pub trait Element: Pod + sealed::Element {
    /// The type of alpha and beta, in which the sums are also made: `f64` for `f64`, and otherwise `f32`.
    type Scalar: Pod + From<u8>;
}

/// A type that the [result](super::Gemm::output) can have if the factors are `T`.
pub trait Output<T: Element>: Element {}

impl<T: Element> Output<T> for T {}
impl Output<f16> for f32 {}
impl Output<bf16> for f32 {}
impl Output<F8E4M3> for f16 {}
impl Output<F8E4M3> for bf16 {}
impl Output<F8E4M3> for f32 {}

mod sealed {
    use super::sys;

    pub trait Element {
        const DATA: sys::cudaDataType;
        const SCALAR: sys::cudaDataType;
        const COMPUTE: sys::cublasComputeType_t;
    }
}

macro_rules! elements {
    ($($element:ty: $data:ident, $scalar:ty: $compute:ident;)*) => {
        $(
            impl Element for $element {
                type Scalar = $scalar;
            }

            impl sealed::Element for $element {
                const DATA: sys::cudaDataType = sys::$data;
                const SCALAR: sys::cudaDataType = <$scalar as sealed::Element>::DATA;
                const COMPUTE: sys::cublasComputeType_t = sys::$compute;
            }
        )*

        pub(super) fn name_of(data: sys::cudaDataType) -> &'static str {
            match data {
                $(sys::$data => stringify!($element),)*
                _ => "another type",
            }
        }
    };
}

elements! {
    F8E4M3: CUDA_R_8F_E4M3, f32: CUBLAS_COMPUTE_32F;
    f16: CUDA_R_16F, f32: CUBLAS_COMPUTE_32F;
    bf16: CUDA_R_16BF, f32: CUBLAS_COMPUTE_32F;
    f32: CUDA_R_32F, f32: CUBLAS_COMPUTE_32F;
    f64: CUDA_R_64F, f64: CUBLAS_COMPUTE_64F;
}

/// The type of bias that cuBLASLt takes with these factors and this result.
pub(super) fn bias_data(factors: sys::cudaDataType, result: sys::cudaDataType) -> sys::cudaDataType {
    if factors == sys::CUDA_R_8F_E4M3 && result != sys::CUDA_R_16F { sys::CUDA_R_16BF } else { result }
}
