//! cuSPARSE's wrappers on a GPU, against the CPU.

use cybind_cuda::v13_0::cusparse::{self, sys};
use cybind_cuda::v13_0::runtime::sys::CUDA_R_32F;

use crate::device::{DeviceArray, use_gpu};
use crate::matrices::{Matrix, product};

const PLAIN: sys::cusparseOperation_t = sys::CUSPARSE_OPERATION_NON_TRANSPOSE;

/// A matrix in compressed rows on the device, and the descriptor that points into them.
struct Csr {
    descriptor: sys::cusparseSpMatDescr_t,
    offsets: DeviceArray<i32>,
    columns: DeviceArray<i32>,
    values: DeviceArray<f32>,
}

impl Csr {
    fn new(matrix: &Matrix) -> Self {
        let (mut offsets, mut columns, mut values): (Vec<i32>, Vec<i32>, Vec<f32>) =
            (vec![0], vec![], vec![]);
        for row in 0..matrix.rows {
            for column in (0..matrix.columns).filter(|&column| matrix.at(row, column) != 0.0) {
                columns.push(column as i32);
                values.push(matrix.at(row, column));
            }
            offsets.push(values.len() as i32);
        }
        let count = values.len() as i64;
        let (offsets, columns) = (DeviceArray::new(&offsets), DeviceArray::new(&columns));
        let values = DeviceArray::new(&values);
        let descriptor = unsafe {
            cusparse::create_csr(
                matrix.rows as i64,
                matrix.columns as i64,
                count,
                offsets.ptr().cast(),
                columns.ptr().cast(),
                values.ptr().cast(),
                sys::CUSPARSE_INDEX_32I,
                sys::CUSPARSE_INDEX_32I,
                sys::CUSPARSE_INDEX_BASE_ZERO,
                CUDA_R_32F,
            )
        };
        Self { descriptor: descriptor.unwrap(), offsets, columns, values }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_sparse_matrix_times_a_vector() {
    use_gpu();
    let full: Matrix = Matrix::sample(50, 70, 1);
    let a = Matrix::from_fn(50, 70, |row, column| match (row * 3 + column) % 5 {
        0 => full.at(row, column),
        _ => 0.0,
    });
    let (x, y) = (Matrix::sample(70, 1, 2), Matrix::sample(50, 1, 3));
    let expected: Matrix = product(2.0, &a, &x, -1.0, &y);
    let count = a.values.iter().filter(|value| **value != 0.0).count() as i64;
    let (alpha, beta): (f32, f32) = (2.0, -1.0);
    unsafe {
        let handle: sys::cusparseHandle_t = cusparse::create().unwrap();
        let (a, x, y) = (Csr::new(&a), x.upload(), y.upload());
        let (rows, columns, stored, offsets, indices, values, ..) = cusparse::csr_get(a.descriptor).unwrap();
        assert_eq!((rows, columns, stored), (50, 70, count));
        assert_eq!((offsets.cast(), indices.cast()), (a.offsets.ptr(), a.columns.ptr()));
        assert_eq!(values.cast(), a.values.ptr());

        let input = cusparse::create_const_dn_vec(70, x.ptr().cast(), CUDA_R_32F).unwrap();
        let output = cusparse::create_dn_vec(50, y.ptr().cast(), CUDA_R_32F).unwrap();
        let (alpha, beta) = ((&raw const alpha).cast(), (&raw const beta).cast());
        let (matrix, algorithm) = (a.descriptor, sys::CUSPARSE_SPMV_ALG_DEFAULT);
        let size: usize = cusparse::spmv_buffer_size(
            handle, PLAIN, alpha, matrix, input, beta, output, CUDA_R_32F, algorithm,
        )
        .unwrap();
        let workspace: DeviceArray<u8> = DeviceArray::zeroed(size);
        let buffer = workspace.ptr().cast();
        cusparse::spmv(handle, PLAIN, alpha, matrix, input, beta, output, CUDA_R_32F, algorithm, buffer)
            .unwrap();
        assert_eq!(y.read(), expected.values);

        cusparse::destroy_dn_vec(input).unwrap();
        cusparse::destroy_dn_vec(output).unwrap();
        cusparse::destroy_sp_mat(matrix).unwrap();
        cusparse::destroy(handle).unwrap();
    }
}
