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
//! A model's layer is one product, with its [bias](Gemm::bias), its [activation](Gemm::activation) and the
//! [type of its result](Gemm::output):
//!
//! ```no_run
//! # use cybind_gpu::blas::{Activation, Matrix};
//! # use cybind_gpu::{Buffer, Queue, Result, half::f16};
//! fn layer(queue: &impl Queue, x: &Buffer<f16>, weights: &Buffer<f16>, bias: &Buffer<f16>) -> Result<Buffer<f16>> {
//!     let mut y = queue.uninit(8 * 256)?;
//!     let product = queue.gemm(Matrix::row_major(x, 8, 64), Matrix::row_major(weights, 256, 64).transposed());
//!     product.bias(bias).activation(Activation::Gelu).run(Matrix::row_major(&mut y, 8, 256))?;
//!     Ok(y)
//! }
//! ```
//!
//! Products run on cuBLASLt, which says how much workspace each one needs. Many need none. A stream keeps the
//! largest workspace that it has needed, 32 MiB at most, until it is dropped. A graph keeps up to 1 MiB for each
//! of its products, and shares any larger workspace with the other graphs that are replayed in the same stream.
//! A stream makes a [cuBLAS handle](Stream::blas_handle) only for a product that cuBLASLt has no kernel for.

mod element;
mod handle;
mod lt;
mod matrix;
mod product;
mod workspace;

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use cybind_cuda::cublas::sys;
use float8::F8E4M3;

pub use self::element::{Element, Output};
pub use self::matrix::Matrix;
use self::matrix::Shape;
use self::product::{Operand, Product};
use crate::tracking::Use;
use crate::{Capture, Error, Result, Slice, SliceMut, Stream};

/// A product `c = activation(alpha * a * b + beta * c + bias)` that has yet to [run](Gemm::run). [`Stream::gemm`] makes
/// one. `T` is the type of the factors, and `O` that of the result.
#[derive(Clone, Copy)]
#[must_use = "nothing is multiplied until `run` is called"]
pub struct Gemm<'a, T: Element, O = T> {
    stream: &'a Stream,
    a: Matrix<Slice<'a, T>>,
    b: Matrix<Slice<'a, T>>,
    alpha: T::Scalar,
    beta: T::Scalar,
    compute: sys::cublasComputeType_t,
    extras: Extras<'a>,
    output: PhantomData<O>,
}

/// What only cuBLASLt can add to a product.
#[derive(Clone, Copy, Default)]
struct Extras<'a> {
    bias: Option<Bias<'a>>,
    activation: Option<Activation>,
    /// The scales of `a`, `b` and `c`.
    scales: [Option<Slice<'a, f32>>; 3],
}

#[derive(Clone, Copy)]
struct Bias<'a> {
    used: Use<'a>,
    len: usize,
    data: sys::cudaDataType,
    type_name: &'static str,
}

/// A function that a product applies to each element of its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// GELU in its approximation with `tanh`, as GPT-2 has it.
    Gelu,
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
            extras: Extras::default(),
            output: PhantomData,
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

impl<'a, O> Gemm<'a, F8E4M3, O> {
    /// Multiplies the elements of `a` and of `b` by one number each, which undoes the scaling that fitted them into FP8.
    /// The numbers are read on the GPU, so a kernel can compute them. Both are 1 by default.
    ///
    /// FP8 needs compute capability 8.9. cuBLASLt multiplies only rows of `a` with columns of `b` that each lie together in
    /// memory: `a` is row-major and `b` column-major. Each stored row or column, also of the result, starts at a multiple of
    /// 16 bytes.
    pub fn scales(mut self, a: impl Into<Slice<'a, f32>>, b: impl Into<Slice<'a, f32>>) -> Self {
        (self.extras.scales[0], self.extras.scales[1]) = (Some(a.into()), Some(b.into()));
        self
    }
}

impl<'a> Gemm<'a, F8E4M3> {
    /// Multiplies the result by one number on the GPU before it is rounded to FP8. Such a result takes no
    /// [`beta`](Self::beta).
    pub fn result_scale(mut self, scale: impl Into<Slice<'a, f32>>) -> Self {
        self.extras.scales[2] = Some(scale.into());
        self
    }
}

impl<'a, T: Element, O: Element> Gemm<'a, T, O> {
    /// Gives the result another type than the factors': `f32` for those of 16 bits, and also `f16` or `bf16` for FP8.
    pub fn output<P: Output<T>>(self) -> Gemm<'a, T, P> {
        let Self { stream, a, b, alpha, beta, compute, extras, .. } = self;
        Gemm { stream, a, b, alpha, beta, compute, extras, output: PhantomData }
    }

    /// Adds `bias` to each row of a row-major result, or to each column of a column-major one.
    ///
    /// The bias has the type of the result. But with FP8 factors it is `bf16`, unless the result is `f16`.
    pub fn bias<B: Element>(mut self, bias: impl Into<Slice<'a, B>>) -> Self {
        let bias = bias.into();
        self.extras.bias =
            Some(Bias { used: bias.read(), len: bias.len(), data: B::DATA, type_name: type_name::<B>() });
        self
    }

    /// Applies `activation` to each element of the result, after the bias.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.extras.activation = Some(activation);
        self
    }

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
    pub fn run<'c>(self, c: Matrix<impl Into<SliceMut<'c, O>>>) -> Result<()> {
        let (a, b, Extras { bias, activation, scales }) = (self.a.memory, self.b.memory, self.extras);
        let (shape, c): (Shape, SliceMut<'c, O>) = (c.shape, c.memory.into());
        check_agree(self.a.shape, self.b.shape, shape)?;
        let mut left = Operand::new::<T>(a.as_raw(), self.a.shape.fit("a", a.len(), false)?, scales[0]);
        let mut right = Operand::new::<T>(b.as_raw(), self.b.shape.fit("b", b.len(), false)?, scales[1]);
        let mut result = Operand::new::<O>(c.as_raw(), shape.fit("c", c.len(), true)?, scales[2]);
        c.write().check_apart(a.read(), "gemm: `c` and `a`")?;
        c.write().check_apart(b.read(), "gemm: `c` and `b`")?;

        // cuBLAS writes only columns. The rows of `a * b` are the columns of `bᵀ * aᵀ`.
        if result.layout.is_row_major {
            (left, right, result) = (right.transposed(), left.transposed(), result.transposed());
        }
        let product = Product {
            stream: self.stream,
            matrices: [a.read(), b.read(), c.write()],
            a: left,
            b: right,
            c: result,
            alpha: bytemuck::bytes_of(&self.alpha),
            beta: bytemuck::bytes_of(&self.beta),
            bias: bias.map(|bias| bias.used),
            bias_data: element::bias_data(T::DATA, O::DATA),
            activation,
            scalar: T::SCALAR,
            compute: self.compute,
        };
        self.extras.check(&product)?;
        product
            .extras()
            .try_for_each(|extra| c.write().check_apart(extra, "gemm: `c` and its bias or a scale"))?;
        if shape.rows == 0 || shape.columns == 0 || shape.count == 0 {
            return self.stream.enqueue(&product.matrices, |_| Ok(()));
        }
        product.run()
    }
}

impl Extras<'_> {
    fn check(&self, product: &Product<'_>) -> Result<()> {
        let refuse = |reason: String| Err(Error::invalid(format!("gemm: {reason}")));
        if let Some(scale) = self.scales.iter().flatten().find(|scale| scale.len() != 1) {
            return refuse(format!("a scale is one number, but this one has {}", scale.len()));
        }
        let is_to_fp8 = product.c.data == sys::CUDA_R_8F_E4M3;
        if is_to_fp8 && product.beta.iter().any(|&byte| byte != 0) {
            return refuse("an FP8 result takes no beta".to_owned());
        }
        if !is_to_fp8 && product.c.scale.is_some() {
            return refuse("only an FP8 result takes a scale".to_owned());
        }
        match self.bias {
            Some(Bias { len, .. }) if len != product.c.layout.rows as usize => refuse(format!(
                "the bias has {len} elements, but each stored row or column of the result has {}",
                product.c.layout.rows
            )),
            Some(Bias { data, type_name, .. }) if data != product.bias_data => refuse(format!(
                "this product takes a bias of `{}`, not of `{type_name}`",
                element::name_of(product.bias_data)
            )),
            _ => Ok(()),
        }
    }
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

impl<T: Element, O> fmt::Debug for Gemm<'_, T, O> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gemm").field("a", &self.a).field("b", &self.b).finish_non_exhaustive()
    }
}
