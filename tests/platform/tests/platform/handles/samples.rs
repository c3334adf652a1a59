//! An ordinary value of each handle type.

use std::any::Any;
use std::cell::RefCell;
use std::ptr::without_provenance_mut;

use cybind_cuda::cublaslt::sys::{CUBLAS_COMPUTE_32F, CUDA_R_32F};
use cybind_cuda::cudnn::sys::*;
use cybind_cuda::cusparse::sys::{
    CUSPARSE_INDEX_32I as I32, CUSPARSE_INDEX_BASE_ZERO as ZERO, CUSPARSE_ORDER_ROW,
};
use cybind_cuda::{
    Result, cublas, cublaslt, cudnn, cufft, curand, cusolver, cusparse, nvfatbin, nvjitlink, nvml, nvrtc,
    nvvm,
};
use cybind_cuda::{cusparselt, cutensor};

use super::plans::{contraction, lt_matrix, lt_plan, lt_product, lt_selection, preference, square_tensor};

pub trait Sample: Sized {
    fn sample() -> Result<Self>;
}

/// This thread's one lasting sample of a type, for the many calls that only need some object as an argument.
pub fn shared<T: Sample + 'static>() -> Result<&'static T> {
    thread_local!(static MADE: RefCell<Vec<&'static dyn Any>> = const { RefCell::new(Vec::new()) });
    if let Some(found) = MADE.with_borrow(|made| made.iter().find_map(|it| it.downcast_ref())) {
        return Ok(found);
    }
    let new: &'static T = Box::leak(Box::new(T::sample()?));
    MADE.with_borrow_mut(|made| made.push(new));
    Ok(new)
}

/// A type, and a function that makes a value of it.
pub struct Kind {
    pub name: &'static str,
    pub make: fn() -> Result<Box<dyn Any>>,
}

impl Kind {
    pub fn make_and_drop(&self) -> Result<()> {
        (self.make)().map(drop)
    }
}

macro_rules! samples {
    ($list:ident: $($library:ident::$name:ident $(= $made:expr)?,)*) => {
        $(impl Sample for $library::$name {
            fn sample() -> Result<Self> {
                samples!(@first $($made,)? Self::new(),)
            }
        })*
        pub const $list: &[Kind] = &[$(Kind {
            name: concat!(stringify!($library), "::", stringify!($name)),
            make: || Ok(Box::new($library::$name::sample()?)),
        }),*];
    };
    (@first $first:expr, $($rest:expr,)?) => { $first };
}

fn with<T>(made: Result<T>, set: impl FnOnce(&mut T) -> Result<()>) -> Result<T> {
    let mut value = made?;
    set(&mut value).map(|()| value)
}

/// A descriptor only stores its addresses, so they need not be real.
const ADDRESS: *mut std::ffi::c_void = without_provenance_mut(4096);

samples! { WITHOUT_A_GPU:
    cublaslt::EmulationDesc,
    cublaslt::MatmulDesc = Self::new(CUBLAS_COMPUTE_32F, CUDA_R_32F),
    cublaslt::MatmulPreference,
    cublaslt::MatrixLayout = Self::new(CUDA_R_32F, 64, 64, 64),
    cublaslt::MatrixTransformDesc = Self::new(CUDA_R_32F),
    cudnn::ActivationDescriptor,
    cudnn::AttnDescriptor,
    cudnn::BackendDescriptor = Self::new(CUDNN_BACKEND_TENSOR_DESCRIPTOR),
    cudnn::ConvolutionDescriptor = with(Self::new(), |it| it.set_2d(1, 1, 1, 1, 1, 1, CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT)),
    cudnn::CtcLossDescriptor,
    cudnn::DropoutDescriptor,
    cudnn::FilterDescriptor = with(Self::new(), |it| it.set_4d(CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 8, 4, 3, 3)),
    cudnn::FusedOpsConstParamPack = Self::new(CUDNN_FUSED_SCALE_BIAS_ACTIVATION_CONV_BNSTATS),
    cudnn::FusedOpsPlan = Self::new(CUDNN_FUSED_SCALE_BIAS_ACTIVATION_CONV_BNSTATS),
    cudnn::FusedOpsVariantParamPack = Self::new(CUDNN_FUSED_SCALE_BIAS_ACTIVATION_CONV_BNSTATS),
    cudnn::LrnDescriptor,
    cudnn::OpTensorDescriptor,
    cudnn::PoolingDescriptor = with(Self::new(), |it| it.set_2d(CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2)),
    cudnn::ReduceTensorDescriptor,
    cudnn::RnnDataDescriptor,
    cudnn::RnnDescriptor,
    cudnn::SeqDataDescriptor,
    cudnn::SpatialTransformerDescriptor,
    cudnn::TensorDescriptor = with(Self::new(), |it| it.set_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 4, 16, 16)),
    cudnn::TensorTransformDescriptor,
    curand::Generator = Self::on_host(curand::sys::CURAND_RNG_PSEUDO_DEFAULT),
    cusolver::CsrqrInfo,
    cusolver::DnIrsInfos,
    cusolver::DnIrsParams,
    cusolver::DnParams,
    cusolver::GesvdjInfo,
    cusolver::SyevjInfo,
    cusparse::Bsric02Info,
    cusparse::Bsrsm2Info,
    cusparse::Bsrsv2Info,
    cusparse::ColorInfo,
    cusparse::Csric02Info,
    cusparse::Csru2csrInfo,
    cusparse::DnMatDescr = unsafe { Self::new(4, 4, 4, ADDRESS, CUDA_R_32F, CUSPARSE_ORDER_ROW) },
    cusparse::DnVecDescr = unsafe { Self::new_const(4, ADDRESS, CUDA_R_32F) },
    cusparse::MatDescr,
    cusparse::SpGeamDescr,
    cusparse::SpGemmDescr,
    cusparse::SpMatDescr = unsafe { Self::csr(4, 4, 2, ADDRESS, ADDRESS, ADDRESS, I32, I32, ZERO, CUDA_R_32F) },
    cusparse::SpSmDescr,
    cusparse::SpSvDescr,
    cusparse::SpVecDescr = unsafe { Self::new(4, 2, ADDRESS, ADDRESS, I32, ZERO, CUDA_R_32F) },
    nvfatbin::Fatbin = Self::new(&[]),
    nvjitlink::Linker = Self::new(&[c"-arch=sm_80"]),
    nvrtc::Program = Self::new(crate::nvjitlink::CALLEE, None, &[], &[]),
    nvvm::Program,
}

samples! { ON_A_GPU:
    cublas::Handle,
    cublaslt::Handle,
    cudnn::Handle,
    cufft::Plan = Self::new_1d(256, cufft::sys::CUFFT_C2C, 2),
    curand::DiscreteDistribution = unsafe { Self::poisson(10.0) },
    cusolver::DnHandle,
    cusolver::SpHandle,
    cusparse::Bsrilu02Info,
    cusparse::Csrilu02Info,
    cusparse::Handle,
    cusparse::PruneInfo,
    cusparselt::Handle,
    cusparselt::MatDescriptor = lt_matrix(shared()?, false),
    cusparselt::MatmulAlgSelection = lt_selection(shared()?),
    cusparselt::MatmulDescriptor = lt_product(&lt_matrix(shared()?, true)?, shared()?),
    cusparselt::MatmulPlan = lt_plan(&Sample::sample()?),
    cutensor::BlockSparseTensorDescriptor =
        unsafe { Self::new(shared()?, 1, &[1, 1], [8, 8].as_ptr(), [0, 0].as_ptr(), std::ptr::null(), CUDA_R_32F) },
    cutensor::Handle,
    cutensor::OperationDescriptor = contraction(shared()?),
    cutensor::Plan = Self::new(shared()?, shared()?, shared()?, 0),
    cutensor::PlanPreference = preference(shared()?),
    cutensor::TensorDescriptor = square_tensor(shared()?),
    nvml::Device = Self::by_index(0),
    nvml::EventSet,
}

/// The first entry of a list, or else NVML's error for a GPU that has no such thing.
fn first<T>(list: Vec<T>) -> Result<T> {
    list.into_iter().next().ok_or_else(|| nvml::sys::NVML_ERROR_NOT_FOUND.result().unwrap_err())
}

samples! { ON_SOME_GPUS:
    nvml::ComputeInstance = nvml::GpuInstance::sample()?.compute_instance_by_id(0),
    nvml::GpmSample = Self::take(&Sample::sample()?),
    nvml::GpuInstance = first(nvml::Device::sample()?.gpu_instances(0)?),
    nvml::SystemEventSet,
    nvml::Unit = Self::by_index(0),
    nvml::VgpuInstance = first(nvml::Device::sample()?.active_vgpus()?),
    nvml::VgpuType = first(nvml::Device::sample()?.supported_vgpus()?),
}
