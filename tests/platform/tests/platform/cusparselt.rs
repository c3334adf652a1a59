//! cuSPARSELt's portable module on a GPU, against the CPU.

use std::ptr::null_mut;

use cybind_cuda::cusparselt::{self as lt, sys};
use cybind_cuda::runtime::sys::CUDA_R_16F;
use half::f16;

use crate::device::{DeviceArray, use_gpu};
use crate::matrices::{Matrix, product};

fn upload(matrix: &Matrix) -> DeviceArray<f16> {
    DeviceArray::new(&Vec::from_iter(matrix.values.iter().copied().map(f16::from_f32)))
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_structured_sparse_matrix_times_a_dense_one() -> cybind_cuda::Result<()> {
    use_gpu();
    println!("cuSPARSELt {}", lt::loaded_version()?);
    // Two of every four neighbours in a row are zero.
    let full: Matrix = Matrix::sample(64, 96, 1);
    let a = Matrix::from_fn(64, 96, |row, column| match (row + column) % 4 {
        0 | 1 => full.at(row, column),
        _ => 0.0,
    });
    let (b, c) = (Matrix::sample(96, 32, 2), Matrix::sample(64, 32, 3));
    let expected: Matrix = product(2.0, &a, &b, -1.0, &c);
    let (alpha, beta): (f32, f32) = (2.0, -1.0);
    let (a, b, c) = (upload(&a), upload(&b), upload(&c));

    let (mut handle, mut operation, mut algorithm, mut plan) = Default::default();
    let [mut of_a, mut of_b, mut of_c] = Default::default();
    let (order, plain) = (sys::CUSPARSE_ORDER_COL, sys::CUSPARSE_OPERATION_NON_TRANSPOSE);
    unsafe {
        lt::init(&mut handle)?;
        let sparsity = sys::CUSPARSELT_SPARSITY_50_PERCENT;
        lt::structured_descriptor_init(&handle, &mut of_a, 64, 96, 64, 16, CUDA_R_16F, order, sparsity)?;
        lt::dense_descriptor_init(&handle, &mut of_b, 96, 32, 96, 16, CUDA_R_16F, order)?;
        lt::dense_descriptor_init(&handle, &mut of_c, 64, 32, 64, 16, CUDA_R_16F, order)?;
        let compute = sys::CUSPARSE_COMPUTE_32F;
        lt::matmul_descriptor_init(
            &handle,
            &mut operation,
            plain,
            plain,
            &of_a,
            &of_b,
            &of_c,
            &of_c,
            compute,
        )?;
        lt::matmul_alg_selection_init(
            &handle,
            &mut algorithm,
            &operation,
            sys::CUSPARSELT_MATMUL_ALG_DEFAULT,
        )?;
        lt::matmul_plan_init(&handle, &mut plan, &operation, &algorithm)?;

        let (compressed, scratch) = lt::spmma_compressed_size(&handle, &plan)?;
        let [compressed, scratch, workspace] =
            [compressed, scratch, lt::matmul_get_workspace(&handle, &plan)?].map(DeviceArray::<u8>::zeroed);
        let sparse = compressed.ptr().cast();
        lt::spmma_compress(&handle, &plan, a.ptr().cast(), sparse, scratch.ptr().cast(), null_mut())?;
        let (alpha, beta) = ((&raw const alpha).cast(), (&raw const beta).cast());
        let (dense, sum) = (b.ptr().cast(), c.ptr().cast());
        lt::matmul(&handle, &plan, alpha, sparse, dense, beta, sum, sum, workspace.ptr().cast(), &mut [])?;
        assert_eq!(Vec::from_iter(c.read().into_iter().map(f16::to_f32)), expected.values);

        lt::matmul_plan_destroy(&raw mut plan)?;
        for matrix in [&raw mut of_a, &raw mut of_b, &raw mut of_c] {
            lt::mat_descriptor_destroy(matrix)?;
        }
        lt::destroy(&raw mut handle)
    }
}
