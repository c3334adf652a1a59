//! Matrix products, beside `cublasGemmEx` with a handle of its own. Both contestants use the same stream and memory.

use std::ffi::c_void;

use cybind_gpu::blas::{Element, Matrix};
use cybind_gpu::cybind_cuda::cublas::{self, sys};
use cybind_gpu::half::bf16;
use cybind_gpu::{Buffer, Context, Stream};

use crate::{Outcome, compare};

const CALLS: usize = 8;

pub fn run(gpu: &Context) -> Outcome {
    let (stream, handle) = (gpu.stream()?, cublas::create()?);
    // SAFETY: both are alive until the handle is destroyed below.
    unsafe { cublas::set_stream(handle, stream.as_raw())? };
    for side in [4096, 128] {
        product(&stream, handle, side, "f32", sys::CUDA_R_32F, |number| number)?;
        product(&stream, handle, side, "bf16", sys::CUDA_R_16BF, bf16::from_f32)?;
    }
    // SAFETY: this is the last use.
    unsafe { Ok(cublas::destroy(handle)?) }
}

fn product<T: Element>(
    stream: &Stream,
    handle: sys::cublasHandle_t,
    side: usize,
    name: &str,
    data: sys::cudaDataType,
    convert: fn(f32) -> T,
) -> Outcome {
    let numbers: Vec<T> =
        (0..side * side).map(|at| convert((at * 7919 % 1009) as f32 / 1009.0 - 0.5)).collect();
    let (a, b, mut c): (Buffer<T>, Buffer<T>, Buffer<T>) =
        (stream.upload(&numbers)?, stream.upload(&numbers)?, stream.upload(&numbers)?);
    let [raw_a, raw_b, raw_c] = [&a, &b, &c].map(|buffer| buffer.as_raw() as *mut c_void);
    let (n, plain) = (side as i32, sys::CUBLAS_OP_N);
    let (one, zero): (f32, f32) = (1.0, 0.0);

    let mut ours = || -> Outcome {
        for _ in 0..CALLS {
            let (a, b) = (Matrix::column_major(&a, side, side), Matrix::column_major(&b, side, side));
            stream.gemm(a, b).run(Matrix::column_major(&mut c, side, side))?;
        }
        Ok(stream.synchronize()?)
    };
    let mut raw = || -> Outcome {
        for _ in 0..CALLS {
            // SAFETY: the three buffers have this shape, and all their work is in the handle's stream.
            #[rustfmt::skip]
            let status = unsafe {
                sys::cublasGemmEx(
                    handle, plain, plain, n, n, n, (&raw const one).cast(), raw_a, data, n, raw_b, data, n,
                    (&raw const zero).cast(), raw_c, data, n, sys::CUBLAS_COMPUTE_32F, sys::CUBLAS_GEMM_DEFAULT,
                )
            };
            status.result()?;
        }
        Ok(stream.synchronize()?)
    };
    compare(&format!("A {side}² gemm in {name}"), 60, CALLS, &mut [("ours", &mut ours), ("raw", &mut raw)])
}
