//! Matrix products.

mod graphs;
mod handles;
mod layers;
mod numbers;

use std::thread;

use cybind_gpu::blas::Matrix;
use cybind_gpu::{Buffer, Stream};
use test_support::child;

use super::{Delay, crash, stream};

/// The first multiplies with cuBLASLt, and the second with its cuBLAS handle.
fn with_and_without_a_handle() -> [Stream; 2] {
    let streams = [stream(), stream()];
    streams[1].blas_handle().unwrap();
    streams
}

fn square<M>(memory: M) -> Matrix<M> {
    Matrix::row_major(memory, 2, 2)
}

fn squared(stream: &Stream, a: &Buffer<f32>) -> Vec<f32> {
    let mut c = stream.upload(&[f32::NAN; 4]).unwrap();
    stream.gemm(square(a), square(a)).run(square(&mut c)).unwrap();
    stream.download(&c).unwrap()
}

const A: [f32; 4] = [1.0, 2.0, 3.0, 4.0];
const A_SQUARED: [f32; 4] = [7.0, 10.0, 15.0, 22.0];

#[test]
#[ignore = "needs a GPU"]
fn gpu_products_are_ordered_across_streams_and_threads() {
    let (first, second, delay) = (stream(), stream(), Delay::new());
    let (source, mut a) = (first.upload(&A).unwrap(), first.zeros::<f32>(4).unwrap());
    let mut c = first.zeros::<f32>(4).unwrap();
    assert_eq!(squared(&second, &source), A_SQUARED);
    delay.hold(&first);
    first.copy(&source, &mut a).unwrap();
    second.gemm(square(&a), square(&a)).run(square(&mut c)).unwrap();
    drop((a, second));
    assert_eq!(stream().download(&c).unwrap(), A_SQUARED);

    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..50).for_each(|_| assert_eq!(squared(&first, &source), A_SQUARED)));
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_product_after_a_fault_is_an_error() {
    crate::share_the_gpu();
    child::run(
        "with a fault",
        |_, _| (),
        |_| {
            let (used, fresh) = (stream(), stream());
            let (a, mut c) = (used.upload(&A).unwrap(), used.zeros::<f32>(4).unwrap());
            assert_eq!(squared(&used, &a), A_SQUARED);
            crash(&used);
            for stream in [used, fresh] {
                let error = stream.gemm(square(&a), square(&a)).run(square(&mut c)).unwrap_err();
                assert_eq!(error.kind(), cybind_gpu::ErrorKind::Fault, "{error}");
            }
        },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_examples_decode_and_print_the_product() {
    test_support::run(&mut crate::examples::example("decoder")).expect(0).prints(&["agree with the CPU's"]);
    assert_eq!(
        test_support::run(&mut crate::examples::example("gemm")).expect(0).stdout,
        "[58.0, 64.0]\n[139.0, 154.0]\n"
    );
}
