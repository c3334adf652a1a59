//! cuFFT on a GPU, against the definition of the transform.

use std::f64::consts::TAU;

use cybind_cuda::v13_0::cufft::{self, sys};
use num_complex::{Complex32, Complex64};

use crate::device::{DeviceArray, use_gpu};

/// Not a power of two.
const LENGTH: usize = 60;

fn sample(at: usize) -> f64 {
    (at * at * 7 % 23) as f64 - 11.0
}

fn transform(signal: &[Complex64]) -> Vec<Complex64> {
    let term = |frequency: usize, at: usize| {
        let angle: f64 = -TAU * (frequency * at) as f64 / signal.len() as f64;
        signal[at] * Complex64::new(angle.cos(), angle.sin())
    };
    (0..signal.len()).map(|frequency| (0..signal.len()).map(|at| term(frequency, at)).sum()).collect()
}

#[track_caller]
fn assert_close(found: &[Complex64], expected: &[Complex64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).norm_sqr().sqrt() < tolerance, "at {at}: {found}, not {expected}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_complex_transform_and_its_inverse() {
    use_gpu();
    let signal = Vec::from_iter((0..LENGTH).map(|at| Complex64::new(sample(at), sample(at + 5))));
    let narrow = |it: &Complex64| sys::cufftComplex::from(Complex32::new(it.re as f32, it.im as f32));
    let values = DeviceArray::new(&Vec::from_iter(signal.iter().map(narrow)));
    let read = || Vec::from_iter(values.read().iter().map(|it| Complex64::new(it.x.into(), it.y.into())));
    unsafe {
        let plan: sys::cufftHandle = cufft::plan1d(LENGTH as i32, sys::CUFFT_C2C, 1).unwrap();
        cufft::exec_c2c(plan, values.ptr(), values.ptr(), sys::CUFFT_FORWARD).unwrap();
        assert_close(&read(), &transform(&signal), 1e-2);
        // cuFFT does not normalise.
        cufft::exec_c2c(plan, values.ptr(), values.ptr(), sys::CUFFT_INVERSE).unwrap();
        assert_close(&read(), &Vec::from_iter(signal.iter().map(|it| it * LENGTH as f64)), 1e-2);
        cufft::destroy(plan).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_batch_of_real_transforms() {
    const BATCH: usize = 3;
    const KEPT: usize = LENGTH / 2 + 1;
    use_gpu();
    let signals: Vec<f64> = (0..BATCH * LENGTH).map(sample).collect();
    let (input, output) =
        (DeviceArray::new(&signals), DeviceArray::<sys::cufftDoubleComplex>::zeroed(BATCH * KEPT));
    let (length, kept) = (LENGTH as i32, KEPT as i32);
    let found: Vec<Complex64> = unsafe {
        let plan: sys::cufftHandle = cufft::plan_many(
            &[length],
            Some(&[length]),
            1,
            length,
            Some(&[kept]),
            1,
            kept,
            sys::CUFFT_D2Z,
            BATCH as i32,
        )
        .unwrap();
        cufft::exec_d2z(plan, input.ptr(), output.ptr()).unwrap();
        let found = output.read().into_iter().map(Complex64::from).collect();
        cufft::destroy(plan).unwrap();
        found
    };
    for (signal, found) in signals.chunks(LENGTH).zip(found.chunks(KEPT)) {
        let expected: Vec<Complex64> = transform(&Vec::from_iter(signal.iter().map(Complex64::from)));
        assert_close(found, &expected[..KEPT], 1e-8);
    }
}
