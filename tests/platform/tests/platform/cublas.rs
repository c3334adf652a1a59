//! cuBLAS's wrappers on a GPU, against the CPU.

use cybind_cuda::v13_0::cublas::{self, sys};

use crate::device::{DeviceArray, use_gpu};
use crate::matrices::{Matrix, product};

const M: i32 = 24;
const N: i32 = 40;
const K: i32 = 16;
const PLAIN: sys::cublasOperation_t = sys::CUBLAS_OP_N;

fn operands() -> [Matrix; 3] {
    let (m, n, k) = (M as usize, N as usize, K as usize);
    [Matrix::sample(m, k, 1), Matrix::sample(k, n, 2), Matrix::sample(m, n, 3)]
}

fn with_handle(body: impl FnOnce(sys::cublasHandle_t)) {
    use_gpu();
    let handle: sys::cublasHandle_t = cublas::create().unwrap();
    body(handle);
    unsafe { cublas::destroy(handle).unwrap() };
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_product_takes_its_scalars_from_the_host_or_the_device() {
    with_handle(|handle| unsafe {
        let [a, b, c] = operands();
        let multiply = |alpha: *const f32, beta: *const f32| {
            let (a, b, c) = (a.upload(), b.upload(), c.upload());
            cublas::sgemm(handle, PLAIN, PLAIN, M, N, K, alpha, a.ptr(), M, b.ptr(), K, beta, c.ptr(), M)
                .unwrap();
            c.read()
        };
        assert_eq!(multiply(&2.0, &-1.0), product(2.0, &a, &b, -1.0, &c).values);

        cublas::set_pointer_mode(handle, sys::CUBLAS_POINTER_MODE_DEVICE).unwrap();
        assert_eq!(cublas::get_pointer_mode(handle).unwrap(), sys::CUBLAS_POINTER_MODE_DEVICE);
        let (alpha, beta) = (DeviceArray::new(&[-3.0]), DeviceArray::new(&[0.5]));
        assert_eq!(multiply(alpha.ptr(), beta.ptr()), product(-3.0, &a, &b, 0.5, &c).values);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_result_goes_to_the_host_or_the_device() {
    with_handle(|handle| unsafe {
        let a: Matrix = Matrix::sample(100, 1, 4);
        let expected: f32 = a.values.iter().map(|value| value * value).sum();
        let (x, mut on_host, on_device) = (a.upload(), 0.0, DeviceArray::zeroed(1));
        cublas::sdot(handle, 100, x.ptr(), 1, x.ptr(), 1, &mut on_host).unwrap();
        cublas::set_pointer_mode(handle, sys::CUBLAS_POINTER_MODE_DEVICE).unwrap();
        cublas::sdot_64(handle, 100, x.ptr(), 1, x.ptr(), 1, on_device.ptr()).unwrap();
        assert_eq!((on_host, on_device.read()[0]), (expected, expected));
    });
}

/// The header declares `cublasHgemm` only for C++.
#[test]
#[ignore = "needs a GPU"]
fn gpu_a_product_in_half_precision() {
    with_handle(|handle| unsafe {
        let upload = |values: &[f32]| {
            DeviceArray::new(&values.iter().map(|&value| half::f16::from_f32(value)).collect::<Vec<_>>())
        };
        let [a, b, c] = operands();
        let expected: Matrix = product(2.0, &a, &b, -1.0, &c);
        let [a, b, c] = [a, b, c].map(|matrix| upload(&matrix.values));
        let [alpha, beta] = [2.0, -1.0].map(half::f16::from_f32);
        let (alpha, beta) = ((&raw const alpha).cast(), (&raw const beta).cast());
        let [left, right, result] = [&a, &b, &c].map(|array| array.ptr().cast::<sys::__half>());
        cublas::hgemm(handle, PLAIN, PLAIN, M, N, K, alpha, left, M, right, K, beta, result, M).unwrap();
        assert_eq!(c.read().into_iter().map(f32::from).collect::<Vec<_>>(), expected.values);
    });
}

/// Its sizes and scalars are slices on the host, and its arrays of pointers are on the device.
#[test]
#[ignore = "needs a GPU"]
fn gpu_a_grouped_product() {
    with_handle(|handle| unsafe {
        let groups: [[Matrix; 3]; 2] =
            [operands(), [Matrix::sample(4, 12, 5), Matrix::sample(12, 8, 6), Matrix::sample(4, 8, 7)]];
        let uploaded = groups.each_ref().map(|group| group.each_ref().map(Matrix::upload));
        let [a, b, c] = [0, 1, 2]
            .map(|operand| DeviceArray::new(&uploaded.each_ref().map(|group| group[operand].ptr().addr())));
        let (m, n, k, alpha, beta) = ([M, 4], [N, 8], [K, 12], [2.0, -1.0], [1.0, 3.0]);
        let (plain, a, b, c) = ([PLAIN; 2], a.ptr().cast(), b.ptr().cast(), c.ptr().cast());
        cublas::sgemm_grouped_batched(
            handle,
            &plain,
            &plain,
            &m,
            &n,
            &k,
            &alpha,
            a,
            &m,
            b,
            &k,
            &beta,
            c,
            &m,
            &[1, 1],
        )
        .unwrap();
        for (group, [a, b, c]) in groups.iter().enumerate() {
            assert_eq!(uploaded[group][2].read(), product(alpha[group], a, b, beta[group], c).values);
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_an_error_names_the_status() {
    with_handle(|handle| unsafe {
        let [a, b, c] = operands().map(|matrix| matrix.upload());
        let error =
            cublas::sgemm(handle, PLAIN, PLAIN, M, N, K, &1.0, a.ptr(), 1, b.ptr(), K, &0.0, c.ptr(), M);
        let message: String = error.unwrap_err().to_string();
        assert!(
            message.contains("cublasSgemm") && message.contains("CUBLAS_STATUS_INVALID_VALUE"),
            "{message}"
        );
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_failed_batch_names_its_bad_argument() {
    with_handle(|handle| unsafe {
        let (pointers, mut info) = (DeviceArray::<usize>::zeroed(1), 0);
        let (arrays, rows) = (pointers.ptr().cast(), -1);
        let error = cublas::sgeqrf_batched(handle, rows, N, arrays, M, arrays, &mut info, 1).unwrap_err();
        // LAPACK's convention: the negated position of the argument.
        assert_eq!((error.code(), info), (Some(sys::CUBLAS_STATUS_INVALID_VALUE.0), -1));
    });
}
