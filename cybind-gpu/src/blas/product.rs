//! A product in cuBLAS's terms, and which library runs it.

use std::ffi::c_void;

use cybind_cuda::cublas::sys;

use super::matrix::Layout;
use super::{Activation, Element, element};
use crate::tracking::Use;
use crate::{Buffer, Error, ErrorKind, Result, Slice, Stream};

/// With FP8 factors, cuBLASLt needs the bias and the scales aligned to this.
const FP8_ALIGNMENT: u64 = 16;

/// A product whose shapes agree and fit the memory of `matrices`. `c` is column-major.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub stream: &'a Stream,
    pub matrices: [Use<'a>; 3],
    pub a: Operand<'a>,
    pub b: Operand<'a>,
    pub c: Operand<'a>,
    /// The bytes of a `scalar`.
    pub alpha: &'a [u8],
    pub beta: &'a [u8],
    /// One `bias_data` for each row of `c`.
    pub bias: Option<Use<'a>>,
    pub bias_data: sys::cudaDataType,
    pub activation: Option<Activation>,
    pub scalar: sys::cudaDataType,
    pub compute: sys::cublasComputeType_t,
}

#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub address: u64,
    pub layout: Layout,
    pub data: sys::cudaDataType,
    pub element_bytes: usize,
    /// One `f32`.
    pub scale: Option<Use<'a>>,
}

impl<'a> Product<'a> {
    /// The memory of the bias and the scales.
    pub fn extras(&self) -> impl Iterator<Item = Use<'a>> {
        [self.bias, self.a.scale, self.b.scale, self.c.scale].into_iter().flatten()
    }

    /// Starts the product, whose result must not be empty.
    pub fn run(&self) -> Result<()> {
        if self.a.data == sys::CUDA_R_8F_E4M3 {
            return self.run_in_fp8();
        }
        if self.bias.is_some() || self.activation.is_some() {
            return if self.try_with_lt()? { Ok(()) } else { Err(self.no_kernel(false)) };
        }
        if self.stream.has_blas_handle() || !self.try_with_lt()? {
            self.run_with_handle()?;
        }
        Ok(())
    }

    /// Scales are often elements of one array, so those that are not aligned are copied.
    fn run_in_fp8(&self) -> Result<()> {
        let mut copies: [Option<Buffer<u8>>; 4] = Default::default();
        let mut aligned = *self;
        let extras = [&mut aligned.bias, &mut aligned.a.scale, &mut aligned.b.scale, &mut aligned.c.scale];
        for (extra, copy) in extras.into_iter().zip(&mut copies) {
            if let Some(used) = extra.filter(|used| !used.address().is_multiple_of(FP8_ALIGNMENT)) {
                let copy = copy.insert(self.stream.uninit(used.bytes())?);
                self.stream.copy(Slice::at(used.allocation, used.address(), used.bytes()), &mut *copy)?;
                *extra = Some(copy.whole().read());
            }
        }
        if aligned.try_with_lt()? { Ok(()) } else { Err(self.no_kernel(true)) }
    }

    #[cold]
    fn no_kernel(&self, is_fp8: bool) -> Error {
        let (factors, result) = (element::name_of(self.a.data), element::name_of(self.c.data));
        let reason = if is_fp8 {
            "FP8 needs compute capability 8.9, a row-major `a`, a column-major `b`, and stored rows and columns \
             that each start at a multiple of 16 bytes"
        } else {
            "Without its bias and its activation, the product would run"
        };
        let message =
            format!("gemm: cuBLASLt has no kernel for this product of `{factors}` into `{result}`. {reason}");
        self.stream.context().explain(Error::new(ErrorKind::Unavailable, message))
    }
}

impl<'a> Operand<'a> {
    pub fn new<T: Element>(address: u64, layout: Layout, scale: Option<Slice<'a, f32>>) -> Self {
        let scale = scale.map(|scale| scale.read());
        Self { address, layout, data: T::DATA, element_bytes: size_of::<T>(), scale }
    }

    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    pub fn operation(self) -> sys::cublasOperation_t {
        if self.layout.is_row_major { sys::CUBLAS_OP_T } else { sys::CUBLAS_OP_N }
    }

    pub fn pointer(self) -> *mut c_void {
        self.address as *mut c_void
    }
}
