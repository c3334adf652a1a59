//! The safe wrappers that take an open enum or a size, with values that mean nothing. A crash fails the test.

use cybind_cuda::cudnn::v9_12 as cudnn;
use cybind_cuda::nccl::v2_27 as nccl;
use cybind_cuda::v13_0::{cublas, cublaslt, cufft, cupti, curand, cusolver, cusparse, nvfatbin, nvrtc, nvvm};

const NUMBERS: [i32; 7] = [i32::MIN, -100_000_000, -1, 777, 65_537, 100_000_000, i32::MAX];

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_argument_crashes_a_safe_wrapper() {
    test_support::child::run("with extreme arguments", |_, _| {}, |_| NUMBERS.into_iter().for_each(sweep));
}

fn sweep(number: i32) {
    let property = cublas::sys::libraryPropertyType(number);
    let set = curand::sys::curandDirectionVectorSet_t(number);
    let generator = curand::sys::curandRngType_t(number);
    let refused = [
        cublas::get_property(property).map(drop),
        cublaslt::get_property(property).map(drop),
        cudnn::get_property(property).map(drop),
        cufft::get_property(property).map(drop),
        curand::get_property(property).map(drop),
        cusolver::get_property(property).map(drop),
        cusparse::get_property(property).map(drop),
        curand::create_generator(generator).map(drop),
        curand::create_generator_host(generator).map(drop),
        curand::get_direction_vectors32(set).map(drop),
        curand::get_direction_vectors64(set).map(drop),
        nccl::mem_alloc(usize::MAX / 2 - number.unsigned_abs() as usize).map(drop),
    ];
    assert!(
        refused.iter().all(|result| result.as_ref().is_err_and(|it| it.code().is_some())),
        "{number}: {refused:#?}"
    );

    let answered = [
        cublas::get_status_name(cublas::sys::cublasStatus_t(number)).map(drop),
        cublas::get_status_string(cublas::sys::cublasStatus_t(number)).map(drop),
        cublaslt::get_status_name(cublas::sys::cublasStatus_t(number)).map(drop),
        cublaslt::get_status_string(cublas::sys::cublasStatus_t(number)).map(drop),
        cudnn::get_error_string(cudnn::sys::cudnnStatus_t(number)).map(drop),
        cupti::compute_capability_supported(number, number).map(drop),
        cupti::get_error_message(cupti::sys::CUptiResult(number)).map(drop),
        cupti::get_result_string(cupti::sys::CUptiResult(number)).map(drop),
        cusparse::get_error_name(cusparse::sys::cusparseStatus_t(number)).map(drop),
        cusparse::get_error_string(cusparse::sys::cusparseStatus_t(number)).map(drop),
        nccl::get_error_string(nccl::sys::ncclResult_t(number)).map(drop),
        nvfatbin::get_error_string(nvfatbin::sys::nvFatbinResult(number)).map(drop),
        nvrtc::get_error_string(nvrtc::sys::nvrtcResult(number)).map(drop),
        nvvm::get_error_string(nvvm::sys::nvvmResult(number)).map(drop),
    ];
    let reached_the_library =
        |result: &cybind_cuda::Result<()>| !matches!(result, Err(cybind_cuda::Error::Load(_)));
    assert!(answered.iter().all(reached_the_library), "{number}: {answered:#?}");
}
