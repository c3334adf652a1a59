//! cuTENSOR's portable module on a GPU, against the CPU.

use std::ptr::null_mut;

use cybind_cuda::cutensor::{self, sys};

use crate::device::{DeviceArray, use_gpu};
use crate::matrices::{Matrix, product};

/// `C[m,n] = alpha * A[m,h,k] * B[h,k,n] + beta * C[m,n]`, which is a product of matrices with `h` and `k` as one mode.
#[test]
#[ignore = "needs a GPU"]
fn gpu_a_contraction_over_two_modes() -> cybind_cuda::Result<()> {
    use_gpu();
    println!("cuTENSOR {}", cutensor::loaded_version()?);
    let (a, b, c) = (Matrix::sample(40, 6 * 8, 1), Matrix::sample(6 * 8, 24, 2), Matrix::sample(40, 24, 3));
    let expected: Matrix = product(2.0, &a, &b, -1.0, &c);
    let (alpha, beta): (f32, f32) = (2.0, -1.0);
    let (a, b, c) = (a.upload(), b.upload(), c.upload());
    let [m, h, k, n]: [i32; 4] = [0, 1, 2, 3];
    let (modes_a, modes_b, modes_c) = ([m, h, k], [h, k, n], [m, n]);

    let handle: sys::cutensorHandle_t = cutensor::create()?;
    unsafe {
        let tensor =
            |extents: &[i64]| cutensor::create_tensor_descriptor(handle, extents, None, sys::CUDA_R_32F, 128);
        let (of_a, of_b, of_c) = (tensor(&[40, 6, 8])?, tensor(&[6, 8, 24])?, tensor(&[40, 24])?);
        let (plain, compute) = (sys::CUTENSOR_OP_IDENTITY, *sys::CUTENSOR_COMPUTE_DESC_32F()?);
        #[rustfmt::skip]
        let contraction = cutensor::create_contraction(
            handle,
            of_a, modes_a.as_ptr(), plain,
            of_b, modes_b.as_ptr(), plain,
            of_c, modes_c.as_ptr(), plain,
            of_c, modes_c.as_ptr(),
            compute,
        )?;
        let preference = cutensor::create_plan_preference(
            handle,
            sys::CUTENSOR_ALGO_DEFAULT,
            sys::CUTENSOR_JIT_MODE_NONE,
        )?;
        let size: u64 = cutensor::estimate_workspace_size(
            handle,
            contraction,
            preference,
            sys::CUTENSOR_WORKSPACE_DEFAULT,
        )?;
        let plan = cutensor::create_plan(handle, contraction, preference, size)?;
        let workspace: DeviceArray<u8> = DeviceArray::zeroed(size as usize);
        let (alpha, beta) = ((&raw const alpha).cast(), (&raw const beta).cast());
        let (left, right, sum, room) =
            (a.ptr().cast(), b.ptr().cast(), c.ptr().cast(), workspace.ptr().cast());
        cutensor::contract(handle, plan, alpha, left, right, beta, sum, sum, room, size, null_mut())?;
        assert_eq!(c.read(), expected.values);

        cutensor::destroy_plan(plan)?;
        cutensor::destroy_plan_preference(preference)?;
        cutensor::destroy_operation_descriptor(contraction)?;
        for descriptor in [of_a, of_b, of_c] {
            cutensor::destroy_tensor_descriptor(descriptor)?;
        }
        cutensor::destroy(handle)
    }
}
