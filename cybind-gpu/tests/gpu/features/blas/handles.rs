//! The handles that products and raw cuBLAS calls use.

use std::sync::Arc;

use cybind_gpu::cybind_cuda::cublas::{self, sys};

use super::{A, A_SQUARED, square, squared};
use crate::alone;
use crate::features::{assert_capture_survives, assert_refused, stream};
use crate::reclaim::fill_the_gpu;

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_handle_comes_and_goes_during_a_capture() {
    assert_capture_survives(|stream| assert_eq!(squared(&stream, &stream.upload(&A).unwrap()), A_SQUARED));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_handles_are_given_adopted_and_borrowed() {
    // The raw calls wait for the whole GPU, which would end the captures of other tests.
    alone(|| {
        let (own, adopting, borrowing) = (stream(), stream(), stream());
        let a = own.upload(&A).unwrap();
        let handle = own.blas_handle().unwrap();
        let mut sum = 0.0;
        own.with_raw(&a, |a| unsafe { cublas::sasum(handle, 4, a as _, 1, &mut sum) }).unwrap().unwrap();
        assert_eq!(sum, 10.0);
        unsafe { cublas::set_pointer_mode(handle, sys::CUBLAS_POINTER_MODE_DEVICE) }.unwrap();
        assert_eq!(squared(&own, &a), A_SQUARED);

        let (adopted, borrowed, owner) = (cublas::create().unwrap(), cublas::create().unwrap(), Arc::new(()));
        unsafe {
            assert_refused(own.adopt_blas_handle(adopted), "has a cuBLAS handle already");
            assert_refused(adopting.adopt_blas_handle(std::ptr::null_mut()), "null");
            adopting.adopt_blas_handle(adopted).unwrap();
            borrowing.borrow_blas_handle(borrowed, owner.clone()).unwrap();
        }
        for (stream, handle) in [(&adopting, adopted), (&borrowing, borrowed)] {
            assert_eq!(squared(stream, &a), A_SQUARED);
            assert_eq!(stream.blas_handle().unwrap(), handle);
            assert_eq!(unsafe { cublas::get_stream(handle) }.unwrap(), stream.as_raw());
        }
        assert_eq!(Arc::strong_count(&owner), 2);
        drop((a, borrowing));
        assert_eq!(Arc::strong_count(&owner), 1);
        unsafe { cublas::destroy(borrowed) }.unwrap();
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_dropped_streams_handle_serves_the_next_stream_as_new() {
    alone(|| {
        let (first, second) = (stream(), stream());
        let handle = first.blas_handle()?;
        unsafe { cublas::set_math_mode(handle, sys::CUBLAS_TF32_TENSOR_OP_MATH)? };
        drop(first);
        second.context().synchronize()?;
        assert_eq!(second.blas_handle()?, handle);
        assert_eq!(unsafe { cublas::get_math_mode(handle)? }, sys::CUBLAS_DEFAULT_MATH);
        assert_eq!(squared(&second, &second.upload(&A)?), A_SQUARED);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_that_was_dropped_serves_cublas() {
    crate::turns::own_the_gpu();
    alone(|| {
        let stream = stream();
        let (a, mut c) = (stream.upload(&A)?, stream.zeros::<f32>(4)?);
        drop(fill_the_gpu(&stream)?);
        stream.gemm(square(&a), square(&a)).run(square(&mut c))?;
        assert_eq!(stream.download(&c)?, A_SQUARED);
        drop(fill_the_gpu(&stream)?);
        stream.blas_handle()?;
        assert_eq!(squared(&stream, &a), A_SQUARED);
        Ok(())
    });
}
