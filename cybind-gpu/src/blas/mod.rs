//! Matrix products, from cuBLAS. Needs the feature `blas`.
//!
//! ```no_run
//! use cybind_gpu::blas::Matrix;
//!
//! let stream = cybind_gpu::Context::new(0)?.stream()?;
//! let a = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let mut c = stream.zeros(4)?;
//!
//! let a = Matrix::row_major(&a, 2, 3);
//! stream.gemm(a, a.transposed()).run(Matrix::row_major(&mut c, 2, 2))?;
//! assert_eq!(stream.download(&c)?, [14.0, 32.0, 32.0, 77.0]);
//! # Ok::<(), cybind_gpu::Error>(())
//! ```
//!
//! Products run on cuBLASLt, which says how much workspace each one needs. Many need none. A stream keeps the
//! largest workspace that it has needed, 32 MiB at most, until it is dropped. A graph keeps up to 1 MiB for each
//! of its products, and shares any larger workspace with the other graphs that are replayed in the same stream.
//! A stream makes a [cuBLAS handle](Stream::blas_handle) only for a product that cuBLASLt has no kernel for.

mod handle;
mod lt;
mod matrix;
mod workspace;

use std::ffi::c_void;
use std::fmt;

use bytemuck::Pod;
use half::{bf16, f16};

pub use self::matrix::Matrix;
use self::matrix::{Layout, Shape};
use crate::tracking::Use;
use crate::{Capture, Error, Result, Slice, SliceMut, Stream};
use cybind_cuda::cublas::sys;

/// What a matrix can hold: [`struct@f16`], [`bf16`], `f32` or `f64`.
pub trait Element: Pod + sealed::Element {
    /// The type of alpha and beta, in which the sums are also made: `f64` for `f64`, and otherwise `f32`.
    type Scalar: Pod + From<u8>;
}

mod sealed {
    use super::sys;

    pub trait Element {
        const DATA: sys::cudaDataType;
        const SCALAR: sys::cudaDataType;
        const COMPUTE: sys::cublasComputeType_t;
    }
}

macro_rules! elements {
    ($($element:ty: $data:ident, $scalar:ty: $compute:ident;)*) => {$(
        impl Element for $element {
            type Scalar = $scalar;
        }

        impl sealed::Element for $element {
            const DATA: sys::cudaDataType = sys::$data;
            const SCALAR: sys::cudaDataType = <$scalar as sealed::Element>::DATA;
            const COMPUTE: sys::cublasComputeType_t = sys::$compute;
        }
    )*};
}

elements! {
    f16: CUDA_R_16F, f32: CUBLAS_COMPUTE_32F;
    bf16: CUDA_R_16BF, f32: CUBLAS_COMPUTE_32F;
    f32: CUDA_R_32F, f32: CUBLAS_COMPUTE_32F;
    f64: CUDA_R_64F, f64: CUBLAS_COMPUTE_64F;
}

/// A product `c = alpha * a * b + beta * c` that has yet to [run](Gemm::run). [`Stream::gemm`] makes one.
#[derive(Clone, Copy)]
#[must_use = "nothing is multiplied until `run` is called"]
pub struct Gemm<'a, T: Element> {
    stream: &'a Stream,
    a: Matrix<Slice<'a, T>>,
    b: Matrix<Slice<'a, T>>,
    alpha: T::Scalar,
    beta: T::Scalar,
    compute: sys::cublasComputeType_t,
}

impl Stream {
    /// Prepares the matrix product `a * b`. See [`blas`](crate::blas).
    ///
    /// If the result is a [batch](Matrix::batch), each factor is a batch of as many, or one matrix for all.
    pub fn gemm<'a, T: Element>(
        &'a self,
        a: Matrix<impl Into<Slice<'a, T>>>,
        b: Matrix<impl Into<Slice<'a, T>>>,
    ) -> Gemm<'a, T> {
        Gemm {
            stream: self,
            a: Matrix { memory: a.memory.into(), shape: a.shape },
            b: Matrix { memory: b.memory.into(), shape: b.shape },
            alpha: 1.into(),
            beta: 0.into(),
            compute: T::COMPUTE,
        }
    }
}

impl Capture {
    /// Prepares a [matrix product](Stream::gemm), which [`Gemm::run`] records.
    pub fn gemm<'a, T: Element>(
        &'a self,
        a: Matrix<impl Into<Slice<'a, T>>>,
        b: Matrix<impl Into<Slice<'a, T>>>,
    ) -> Gemm<'a, T> {
        self.stream().gemm(a, b)
    }
}

impl Gemm<'_, f32> {
    /// Lets tensor cores round the factors to TF32, with 10 bits of mantissa. That is several times as fast
    /// from Ampere on.
    pub fn tf32(self) -> Self {
        Self { compute: sys::CUBLAS_COMPUTE_32F_FAST_TF32, ..self }
    }
}

impl<T: Element> Gemm<'_, T> {
    /// Sets what the product is multiplied by. The default is 1.
    pub fn alpha(self, alpha: T::Scalar) -> Self {
        Self { alpha, ..self }
    }

    /// Sets how much of the result's earlier contents is added. With the default, 0, they are not read.
    pub fn beta(self, beta: T::Scalar) -> Self {
        Self { beta, ..self }
    }

    /// Starts the product, with `c` for the result. The host does not wait.
    ///
    /// It is an error if the shapes do not agree, a matrix reaches beyond its memory, results overlap each
    /// other or a factor, or a buffer is of another GPU. A factor cannot be its own result:
    ///
    /// ```compile_fail,E0502
    /// # use cybind_gpu::{Buffer, Result, Stream, blas::Matrix};
    /// fn square(stream: &Stream, mut buffer: Buffer<f32>) -> Result<()> {
    ///     let a = Matrix::row_major(&buffer, 2, 2);
    ///     stream.gemm(a, a).run(Matrix::row_major(&mut buffer, 2, 2))
    /// }
    /// ```
    pub fn run<'c>(self, c: Matrix<impl Into<SliceMut<'c, T>>>) -> Result<()> {
        let (a, b) = (self.a.memory, self.b.memory);
        let (shape, c): (Shape, SliceMut<'c, T>) = (c.shape, c.memory.into());
        check_agree(self.a.shape, self.b.shape, shape)?;
        let mut left = Operand { address: a.as_raw(), layout: self.a.shape.fit("a", a.len(), false)? };
        let mut right = Operand { address: b.as_raw(), layout: self.b.shape.fit("b", b.len(), false)? };
        let mut result = Operand { address: c.as_raw(), layout: shape.fit("c", c.len(), true)? };
        c.write().check_apart(a.read(), "gemm: `c` and `a`")?;
        c.write().check_apart(b.read(), "gemm: `c` and `b`")?;

        // cuBLAS writes only columns. The rows of `a * b` are the columns of `bᵀ * aᵀ`.
        if result.layout.is_row_major {
            (left, right, result) = (right.transposed(), left.transposed(), result.transposed());
        }
        let uses = [a.read(), b.read(), c.write()];
        if shape.rows == 0 || shape.columns == 0 || shape.count == 0 {
            return self.stream.enqueue(&uses, |_| Ok(()));
        }
        let product = Product {
            stream: self.stream,
            uses,
            a: left,
            b: right,
            c: result,
            alpha: bytemuck::bytes_of(&self.alpha),
            beta: bytemuck::bytes_of(&self.beta),
            element_bytes: size_of::<T>(),
            data: T::DATA,
            scalar: T::SCALAR,
            compute: self.compute,
        };
        if self.stream.has_blas_handle() || !product.try_with_lt()? {
            product.run_with_handle()?;
        }
        Ok(())
    }
}

/// A product whose shapes agree and fit the memory of `uses`. `c` is column-major and not empty.
struct Product<'a> {
    stream: &'a Stream,
    uses: [Use<'a>; 3],
    a: Operand,
    b: Operand,
    c: Operand,
    /// The bytes of a `scalar`.
    alpha: &'a [u8],
    beta: &'a [u8],
    element_bytes: usize,
    data: sys::cudaDataType,
    scalar: sys::cudaDataType,
    compute: sys::cublasComputeType_t,
}

fn check_agree(a: Shape, b: Shape, c: Shape) -> Result<()> {
    if a.columns != b.rows || (a.rows, b.columns) != (c.rows, c.columns) {
        let [a, b, c] = [a, b, c].map(|shape| format!("{}×{}", shape.rows, shape.columns));
        return Err(Error::invalid(format!("gemm: a {a} matrix times a {b} one does not give a {c} one")));
    }
    if [a.count, b.count].iter().any(|count| ![1, c.count].contains(count)) {
        let (a, b, c) = (a.count, b.count, c.count);
        return Err(Error::invalid(format!("gemm: batches of {a} and {b} matrices do not give one of {c}")));
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Operand {
    address: u64,
    layout: Layout,
}

impl Operand {
    fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    fn operation(self) -> sys::cublasOperation_t {
        if self.layout.is_row_major { sys::CUBLAS_OP_T } else { sys::CUBLAS_OP_N }
    }

    fn pointer(self) -> *mut c_void {
        self.address as *mut c_void
    }
}

impl<T: Element> fmt::Debug for Gemm<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gemm").field("a", &self.a).field("b", &self.b).finish_non_exhaustive()
    }
}
