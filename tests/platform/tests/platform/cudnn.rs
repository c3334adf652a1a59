//! cuDNN on a GPU, against the CPU. Any library from 9.12 on serves these bindings.

use std::ffi::c_void;

use cybind_cuda::cudnn::v9_12::{self as cudnn, sys};
use test_support::specs::spec;
use test_support::wheels::in_venv;

use crate::device::{DeviceArray, use_gpu};

/// Images, channels, height and width.
const INPUT: [i32; 4] = [2, 3, 9, 8];
/// Output channels, input channels, height and width.
const FILTER: [i32; 4] = [4, 3, 3, 2];
const OUTPUT: [i32; 4] = [2, 4, 5, 9];
const PADDING: i32 = 1;
/// Down, and across.
const STRIDE: [i32; 2] = [2, 1];

/// Small integers, so that sums are exact in any order, and in TF32.
fn sample(shape: [i32; 4], seed: i32) -> Vec<f32> {
    (0..shape.iter().product()).map(|at: i32| ((at * at + seed * at) % 101 % 7 - 3) as f32).collect()
}

/// The element of a packed tensor, which is surrounded by zeros.
fn element(values: &[f32], shape: [i32; 4], at: [i32; 4]) -> f32 {
    let is_inside: bool = (0..4).all(|axis| (0..shape[axis]).contains(&at[axis]));
    let position: i32 = (0..4).fold(0, |outer, axis| outer * shape[axis] + at[axis]);
    if is_inside { values[position as usize] } else { 0.0 }
}

/// Every index of a tensor, in the order of its elements.
fn indices([n, c, h, w]: [i32; 4]) -> impl Iterator<Item = [i32; 4]> {
    (0..n * c * h * w).map(move |at| [at / (c * h * w), at / (h * w) % c, at / w % h, at % w])
}

fn correlate(input: &[f32], filter: &[f32]) -> Vec<f32> {
    let at = |[image, feature, row, column]: [i32; 4]| -> f32 {
        let term = |[_, channel, down, across]: [i32; 4]| -> f32 {
            let (y, x) = (row * STRIDE[0] + down - PADDING, column * STRIDE[1] + across - PADDING);
            element(input, INPUT, [image, channel, y, x])
                * element(filter, FILTER, [feature, channel, down, across])
        };
        indices([1, FILTER[1], FILTER[2], FILTER[3]]).map(term).sum()
    };
    indices(OUTPUT).map(at).collect()
}

fn tensor(shape: [i32; 4]) -> sys::cudnnTensorDescriptor_t {
    let [n, c, h, w] = shape;
    unsafe {
        let tensor: sys::cudnnTensorDescriptor_t = cudnn::create_tensor_descriptor().unwrap();
        cudnn::set_tensor_4d_descriptor(tensor, sys::CUDNN_TENSOR_NCHW, sys::CUDNN_DATA_FLOAT, n, c, h, w)
            .unwrap();
        tensor
    }
}

/// Tensors and convolutions are in two further files, which cuDNN opens by name.
#[test]
#[ignore = "needs cuDNN's wheel"]
fn its_parts_load_from_a_venv() {
    in_venv("cudnn", spec("cudnn").newest(), || unsafe {
        let (float, mode) = (sys::CUDNN_DATA_FLOAT, sys::CUDNN_CROSS_CORRELATION);
        let filter = cudnn::create_filter_descriptor().unwrap();
        cudnn::set_filter_nd_descriptor(filter, float, sys::CUDNN_TENSOR_NCHW, &FILTER).unwrap();
        let convolution = cudnn::create_convolution_descriptor().unwrap();
        cudnn::set_convolution_nd_descriptor(convolution, &[PADDING; 2], &STRIDE, &[1; 2], mode, float)
            .unwrap();
        let shape = cudnn::get_convolution_nd_forward_output_dim(convolution, tensor(INPUT), filter, 4);
        assert_eq!(shape.unwrap(), OUTPUT);
    });
}

#[test]
#[ignore = "needs cuDNN's wheel"]
fn a_descriptor_gives_back_only_the_elements_that_were_set() {
    in_venv("cudnn", spec("cudnn").newest(), || unsafe {
        let (float, nchw) = (sys::CUDNN_DATA_FLOAT, sys::CUDNN_TENSOR_NCHW);
        let described = |room: i32| cudnn::get_tensor_nd_descriptor(tensor([2, 3, 4, 5]), room).unwrap();
        assert_eq!(described(8), (float, 4, vec![2, 3, 4, 5], vec![60, 20, 5, 1]));
        assert_eq!(described(2), (float, 4, vec![2, 3], vec![60, 20]));

        let filter = cudnn::create_filter_descriptor().unwrap();
        cudnn::set_filter_nd_descriptor(filter, float, nchw, &FILTER).unwrap();
        assert_eq!(cudnn::get_filter_nd_descriptor(filter, 8).unwrap().3, FILTER);

        let (convolution, mode) = (cudnn::create_convolution_descriptor().unwrap(), sys::CUDNN_CONVOLUTION);
        cudnn::set_convolution_nd_descriptor(convolution, &[0, 1], &STRIDE, &[1, 3], mode, float).unwrap();
        let described = cudnn::get_convolution_nd_descriptor(convolution, 6).unwrap();
        assert_eq!(described, (2, vec![0, 1], STRIDE.to_vec(), vec![1, 3], mode, float));

        let pooling = cudnn::create_pooling_descriptor().unwrap();
        let (mode, nan) = (sys::CUDNN_POOLING_MAX, sys::CUDNN_PROPAGATE_NAN);
        cudnn::set_pooling_nd_descriptor(pooling, mode, nan, &[2, 3], &[1, 0], &STRIDE).unwrap();
        let described = cudnn::get_pooling_nd_descriptor(pooling, 6).unwrap();
        assert_eq!(described, (mode, nan, 2, vec![2, 3], vec![1, 0], STRIDE.to_vec()));

        let sequences = cudnn::create_seq_data_descriptor().unwrap();
        let axes = [0, 1, 2, 3].map(sys::cudnnSeqDataAxis_t);
        cudnn::set_seq_data_descriptor(sequences, float, &[5, 3, 1, 4], &axes, &[5, 4, 3]).unwrap();
        let described = cudnn::get_seq_data_descriptor(sequences, 8, 8).unwrap();
        assert_eq!(described, (float, 4, vec![5, 3, 1, 4], axes.to_vec(), 3, vec![5, 4, 3]));

        let (data, mut fill) = (cudnn::create_rnn_data_descriptor().unwrap(), 0f32);
        let (layout, fill) = (sys::CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, (&raw mut fill).cast());
        cudnn::set_rnn_data_descriptor(data, float, layout, 5, 4, &[5, 4, 3], fill).unwrap();
        assert_eq!(cudnn::get_rnn_data_descriptor(data, 8, fill).unwrap().5, [5, 4, 3]);

        let (transform, fold) =
            (cudnn::create_tensor_transform_descriptor().unwrap(), sys::CUDNN_TRANSFORM_FOLD);
        let (before, after) = (vec![0, 0, 1, 0], vec![0, 0, 2, 0]);
        cudnn::set_tensor_transform_descriptor(transform, nchw, &before, &after, [2, 3].as_ptr(), fold)
            .unwrap();
        let described = cudnn::get_tensor_transform_descriptor(transform, 4).unwrap();
        assert_eq!(described, (nchw, before, after, vec![2, 3], fold));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_convolution_agrees_with_the_cpu() {
    use_gpu();
    let (input, filter) = (sample(INPUT, 3), sample(FILTER, 11));
    let product: Vec<f32> = correlate(&input, &filter);
    assert!(product.iter().any(|value| *value != 0.0));
    let (before, alpha, beta): (Vec<f32>, f32, f32) = (sample(OUTPUT, 5), 2.0, -1.0);
    let expected: Vec<f32> = product.iter().zip(&before).map(|(new, old)| alpha * new + beta * old).collect();

    unsafe {
        println!("cuDNN {}", cudnn::loaded_version().unwrap());
        let handle: sys::cudnnHandle_t = cudnn::create().unwrap();
        let (x_desc, y_desc, float) = (tensor(INPUT), tensor(OUTPUT), sys::CUDNN_DATA_FLOAT);
        let w_desc = cudnn::create_filter_descriptor().unwrap();
        cudnn::set_filter_nd_descriptor(w_desc, float, sys::CUDNN_TENSOR_NCHW, &FILTER).unwrap();
        let (convolution, mode) =
            (cudnn::create_convolution_descriptor().unwrap(), sys::CUDNN_CROSS_CORRELATION);
        cudnn::set_convolution_nd_descriptor(convolution, &[PADDING; 2], &STRIDE, &[1; 2], mode, float)
            .unwrap();
        assert_eq!(
            cudnn::get_convolution_nd_forward_output_dim(convolution, x_desc, w_desc, 4).unwrap(),
            OUTPUT
        );

        for search in [cudnn::find_convolution_forward_algorithm, cudnn::get_convolution_forward_algorithm_v7]
        {
            let (count, found) = search(handle, x_desc, w_desc, convolution, y_desc, 50).unwrap();
            assert!((1..50).contains(&count) && found.len() == count as usize, "{count}: {found:?}");
        }

        let algorithm = sys::CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
        let size: usize = cudnn::get_convolution_forward_workspace_size(
            handle,
            x_desc,
            w_desc,
            convolution,
            y_desc,
            algorithm,
        )
        .unwrap();
        let workspace = DeviceArray::<u8>::zeroed(size);
        let (x, w, y) = (DeviceArray::new(&input), DeviceArray::new(&filter), DeviceArray::new(&before));
        let (alpha, beta): (*const c_void, *const c_void) =
            ((&raw const alpha).cast(), (&raw const beta).cast());
        cudnn::convolution_forward(
            handle,
            alpha,
            x_desc,
            x.ptr().cast(),
            w_desc,
            w.ptr().cast(),
            convolution,
            algorithm,
            workspace.ptr().cast(),
            size,
            beta,
            y_desc,
            y.ptr().cast(),
        )
        .unwrap();
        assert_eq!(y.read(), expected);

        let described = cudnn::get_tensor_nd_descriptor(x_desc, 4).unwrap();
        assert_eq!(described, (float, 4, INPUT.to_vec(), vec![216, 72, 8, 1]));
        let error = cudnn::set_tensor_4d_descriptor(x_desc, sys::CUDNN_TENSOR_NCHW, float, -1, 1, 1, 1);
        let error: String = error.unwrap_err().to_string();
        assert!(
            error.starts_with("cudnnSetTensor4dDescriptor failed with CUDNN_STATUS_BAD_PARAM"),
            "{error}"
        );
        cudnn::destroy(handle).unwrap();
    }
}
