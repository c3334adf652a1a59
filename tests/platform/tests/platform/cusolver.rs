//! cuSOLVER's wrappers on a GPU, against solutions that the CPU multiplied out.

use cybind_cuda::v13_0::cublas::sys::CUBLAS_OP_N;
use cybind_cuda::v13_0::cusolver::{self, sys};
use cybind_cuda::v13_0::runtime::sys::CUDA_R_32F;

use crate::device::{DeviceArray, use_gpu};
use crate::matrices::{Matrix, product};

const SIZE: usize = 32;

/// `[a, x, a * x]`. The large entries of `a` lie off the diagonal, so it is well conditioned but needs pivoting.
fn system() -> [Matrix; 3] {
    let noise: Matrix = Matrix::sample(SIZE, SIZE, 1);
    let a = Matrix::from_fn(SIZE, SIZE, |row, column| match row == (column + 5) % SIZE {
        true => 200.0,
        false => noise.at(row, column),
    });
    let x: Matrix = Matrix::sample(SIZE, 2, 2);
    let b: Matrix = product(1.0, &a, &x, 0.0, &x);
    [a, x, b]
}

#[track_caller]
fn assert_close(found: &[f32], expected: &Matrix) {
    let is_close =
        found.iter().zip(&expected.values).all(|(found, expected)| (found - expected).abs() < 1e-4);
    assert!(is_close, "{found:?} is not {:?}", expected.values);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_an_lu_solve() {
    use_gpu();
    let ([a, x, b], n) = (system(), SIZE as i32);
    let (a, b) = (a.upload(), b.upload());
    let (pivots, info) = (DeviceArray::<i32>::zeroed(SIZE), DeviceArray::new(&[-99]));
    unsafe {
        let handle: sys::cusolverDnHandle_t = cusolver::dn_create().unwrap();
        let size: i32 = cusolver::dn_sgetrf_buffer_size(handle, n, n, a.ptr(), n).unwrap();
        let workspace: DeviceArray<f32> = DeviceArray::zeroed(size as usize);
        cusolver::dn_sgetrf(handle, n, n, a.ptr(), n, workspace.ptr(), pivots.ptr(), info.ptr()).unwrap();
        assert_eq!((info.read()[0], pivots.read()[0]), (0, 6), "rows count from 1");
        cusolver::dn_sgetrs(handle, CUBLAS_OP_N, n, 2, a.ptr(), n, pivots.ptr(), b.ptr(), n, info.ptr())
            .unwrap();
        assert_close(&b.read(), &x);
        cusolver::dn_destroy(handle).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_an_lu_solve_with_a_workspace_on_the_host() {
    use_gpu();
    let ([a, x, b], n) = (system(), SIZE as i64);
    let (a, b) = (a.upload(), b.upload());
    let (pivots, info) = (DeviceArray::<i64>::zeroed(SIZE), DeviceArray::new(&[-99]));
    unsafe {
        let (handle, params) = (cusolver::dn_create().unwrap(), cusolver::dn_create_params().unwrap());
        let (factors, solution, ty) = (a.ptr().cast::<std::ffi::c_void>(), b.ptr().cast(), CUDA_R_32F);
        let (device_size, host_size) =
            cusolver::dn_xgetrf_buffer_size(handle, params, n, n, ty, factors, n, ty).unwrap();
        let on_device: DeviceArray<u8> = DeviceArray::zeroed(device_size);
        let mut on_host: Vec<u128> = vec![0; host_size.div_ceil(size_of::<u128>())];
        cusolver::dn_xgetrf(
            handle,
            params,
            n,
            n,
            ty,
            factors,
            n,
            pivots.ptr(),
            ty,
            on_device.ptr().cast(),
            device_size,
            on_host.as_mut_ptr().cast(),
            host_size,
            info.ptr(),
        )
        .unwrap();
        assert_eq!(info.read(), [0]);
        let (pivots, info) = (pivots.ptr(), info.ptr());
        cusolver::dn_xgetrs(handle, params, CUBLAS_OP_N, n, 2, ty, factors, n, pivots, ty, solution, n, info)
            .unwrap();
        assert_close(&b.read(), &x);
        cusolver::dn_destroy_params(params).unwrap();
        cusolver::dn_destroy(handle).unwrap();
    }
}

/// The `…Host` solvers compute on the CPU, but their handle needs a GPU.
#[test]
#[ignore = "needs a GPU"]
#[allow(deprecated)]
fn gpu_a_sparse_lu_solve() {
    use cybind_cuda::v13_0::cusparse;

    use_gpu();
    let [a, x, b] = system();
    let offsets: Vec<i32> = (0..=SIZE).map(|row| (row * SIZE) as i32).collect();
    let columns: Vec<i32> = (0..SIZE * SIZE).map(|at| (at % SIZE) as i32).collect();
    let (rows, mut found): (Matrix, Vec<f32>) = (a.transposed(), vec![0.0; SIZE]);
    unsafe {
        let (handle, descriptor) = (cusolver::sp_create().unwrap(), cusparse::create_mat_descr().unwrap());
        let singularity: i32 = cusolver::sp_scsrlsvlu_host(
            handle,
            SIZE as i32,
            columns.len() as i32,
            descriptor,
            rows.values.as_ptr(),
            offsets.as_ptr(),
            columns.as_ptr(),
            b.values.as_ptr(),
            1e-6,
            0,
            found.as_mut_ptr(),
        )
        .unwrap();
        assert_eq!(singularity, -1);
        assert_close(&found, &x);
        cusparse::destroy_mat_descr(descriptor).unwrap();
        cusolver::sp_destroy(handle).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_mixed_precision_solve_reports_its_iterations() {
    use_gpu();
    let ([a, expected, b], n) = (system(), SIZE as i32);
    let (a, b, x) = (a.upload(), b.upload(), DeviceArray::<f32>::zeroed(2 * SIZE));
    let (pivots, info) = (DeviceArray::<i32>::zeroed(SIZE), DeviceArray::new(&[-99]));
    unsafe {
        let handle = cusolver::dn_create().unwrap();
        let (a, p, b, none) = (a.ptr(), pivots.ptr(), b.ptr(), std::ptr::null_mut());
        let size = cusolver::dn_shgesv_buffer_size(handle, n, 2, a, n, p, b, n, x.ptr(), n, none).unwrap();
        let (workspace, mut iterations) = (DeviceArray::<u8>::zeroed(size), i32::MIN);
        let work = workspace.ptr().cast();
        cusolver::dn_shgesv(handle, n, 2, a, n, p, b, n, x.ptr(), n, work, size, &mut iterations, info.ptr())
            .unwrap();
        assert!((0..=50).contains(&iterations), "{iterations}");
        assert_close(&x.read(), &expected);
    }
}
