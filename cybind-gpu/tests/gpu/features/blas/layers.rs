//! Products as models use them: a bias, an activation, a wider result and FP8.

use std::fmt::Debug;

use cybind_gpu::blas::{Activation, Element, Gemm, Matrix, Output};
use cybind_gpu::float8::F8E4M3;
use cybind_gpu::half::{bf16, f16};
use cybind_gpu::{Buffer, ErrorKind, Result, Stream};

use super::with_and_without_a_handle;
use crate::features::{Delay, assert_refused, stream};

const M: usize = 32;
const N: usize = 48;
const K: usize = 64;

trait Number: Element<Scalar = f32> + Debug {
    /// Half the distance between two neighbours, as a share of their size.
    const ROUNDING: f64;
    fn nearest(number: f64) -> Self;
    fn value(self) -> f64;
}

macro_rules! numbers {
    ($($type:ty: $bits:expr, $from:expr, $value:expr;)*) => {$(
        impl Number for $type {
            const ROUNDING: f64 = 1.0 / (1u32 << $bits) as f64;
            fn nearest(number: f64) -> Self { $from(number) }
            fn value(self) -> f64 { $value(self) }
        }
    )*};
}

numbers! {
    F8E4M3: 4, F8E4M3::from_f64, |it: F8E4M3| it.to_f64();
    bf16: 8, bf16::from_f64, bf16::to_f64;
    f16: 11, f16::from_f64, f16::to_f64;
    f32: 24, |it| it as f32, |it| it as f64;
}

/// Multiples of a quarter from −1 to 1, which every type holds exactly.
fn quarters(len: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.i32(-4..=4) as f64 / 4.0).collect()
}

fn upload<T: Number>(stream: &Stream, numbers: &[f64]) -> Result<Buffer<T>> {
    stream.upload(&Vec::from_iter(numbers.iter().map(|&number| T::nearest(number))))
}

/// Checks `scale * a * b` with each bias and activation, in both layouts of the result. `prepare` applies the scale.
fn check_layer<T: Number, O: Number + Output<T>, B: Number>(
    stream: &Stream,
    scale: f64,
    beta: f32,
    prepare: impl for<'a> Fn(Gemm<'a, T, O>, &'a Buffer<f32>) -> Gemm<'a, T, O>,
) -> Result<()> {
    let (a, b, earlier) = (quarters(M * K, 1), quarters(K * N, 2), quarters(M * N, 3));
    let (on_a, on_b, scales) =
        (upload::<T>(stream, &a)?, upload::<T>(stream, &b)?, stream.upload(&[2.0, 0.25])?);
    for is_row_major in [true, false] {
        let bias = quarters(if is_row_major { N } else { M }, 4);
        let on_bias = upload::<B>(stream, &bias)?;
        for (has_bias, activation) in [None, Some(Activation::Relu), Some(Activation::Gelu)]
            .into_iter()
            .flat_map(|it| [(false, it), (true, it)])
        {
            let gemm = stream.gemm(Matrix::row_major(&on_a, M, K), Matrix::column_major(&on_b, K, N));
            let mut gemm = prepare(gemm.output::<O>().beta(beta), &scales);
            gemm = if has_bias { gemm.bias(&on_bias) } else { gemm };
            gemm = activation.map_or(gemm, |activation| gemm.activation(activation));
            let mut c = upload::<O>(stream, &earlier)?;
            let case = (std::any::type_name::<(T, O)>(), is_row_major, has_bias, activation);
            let layout = if is_row_major { Matrix::row_major } else { Matrix::column_major };
            gemm.run(layout(&mut c, M, N)).inspect_err(|_| println!("{case:?}"))?;

            for (at, found) in stream.download(&c)?.into_iter().enumerate() {
                let (row, column) = if is_row_major { (at / N, at % N) } else { (at % M, at / M) };
                let sum: f64 = (0..K).map(|k| a[row * K + k] * b[column * K + k]).sum();
                let x = scale * sum
                    + beta as f64 * earlier[at]
                    + if has_bias { bias[at % bias.len()] } else { 0.0 };
                let expected = match activation {
                    None => x,
                    Some(Activation::Relu) => x.max(0.0),
                    Some(_) => 0.5 * x * (1.0 + (0.797_884_560_8 * (x + 0.044715 * x.powi(3))).tanh()),
                };
                assert!(
                    (found.value() - expected).abs() <= 2.0 * O::ROUNDING * expected.abs() + 3e-3,
                    "{found:?} is not {expected}: {case:?}",
                );
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_biases_activations_and_wide_results_match_the_cpu() -> Result<()> {
    for stream in with_and_without_a_handle() {
        check_layer::<f16, f16, f16>(&stream, 0.5, 1.0, |gemm, _| gemm.alpha(0.5))?;
        check_layer::<bf16, bf16, bf16>(&stream, 1.0, 0.0, |gemm, _| gemm)?;
        check_layer::<f32, f32, f32>(&stream, 1.0, 2.0, |gemm, _| gemm)?;
        check_layer::<f16, f32, f32>(&stream, 1.0, 1.0, |gemm, _| gemm)?;
        check_layer::<bf16, f32, f32>(&stream, 1.0, 0.0, |gemm, _| gemm)?;

        // This sum is beyond f16, and has more digits.
        let (a, mut c) = (stream.upload(&[f16::from(255u8); 9])?, stream.zeros::<f32>(1)?);
        let a = Matrix::row_major(&a, 1, 9);
        stream.gemm(a, a.transposed()).output().run(Matrix::row_major(&mut c, 1, 1))?;
        assert_eq!(stream.download(&c)?, [9.0 * 255.0 * 255.0]);
    }
    Ok(())
}

fn scaled<'a, O>(gemm: Gemm<'a, F8E4M3, O>, scales: &'a Buffer<f32>) -> Gemm<'a, F8E4M3, O> {
    let (a, b) = scales.split_at(1).unwrap();
    gemm.scales(a, b)
}

#[test]
#[ignore = "needs a GPU of compute capability 8.9"]
fn gpu_fp8_products_match_the_cpu() -> Result<()> {
    let stream = stream();
    check_layer::<F8E4M3, f16, f16>(&stream, 0.5, 1.0, scaled)?;
    check_layer::<F8E4M3, bf16, bf16>(&stream, 1.0, 0.0, |gemm, _| gemm)?;
    check_layer::<F8E4M3, f32, bf16>(&stream, 0.5, 0.0, scaled)?;
    check_layer::<F8E4M3, F8E4M3, bf16>(&stream, 0.5, 0.0, scaled)?;

    // The product waits for the stream that writes its scale.
    let (ones, mut c) = (upload::<F8E4M3>(&stream, &[1.0; 256])?, stream.zeros::<F8E4M3>(256)?);
    let (other, mut scale) = (crate::features::stream(), stream.zeros::<f32>(1)?);
    let delay = Delay::new();
    delay.hold(&other);
    other.fill(&mut scale, 0.25)?;
    let a = Matrix::row_major(&ones, 16, 16);
    let gemm = stream.gemm(a, a.transposed());
    gemm.result_scale(&scale).run(Matrix::row_major(&mut c, 16, 16))?;
    assert!(stream.download(&c)?.iter().all(|found| found.value() == 4.0));

    assert_refused(gemm.beta(1.0).run(Matrix::row_major(&mut c, 16, 16)), "takes no beta");
    let two = stream.zeros::<f32>(2)?;
    assert_refused(gemm.scales(&two, &scale).run(Matrix::row_major(&mut c, 16, 16)), "this one has 2");
    let small = Matrix::row_major(&ones, 3, 3);
    let unaligned = stream.gemm(small, small.transposed()).run(Matrix::row_major(&mut c, 3, 3));
    crate::fails(unaligned, ErrorKind::Unavailable, &["multiple of 16 bytes"]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_bias_of_any_size_and_place_is_added_and_a_wrong_one_is_refused() -> Result<()> {
    let stream = stream();
    let (ones, bias) = (upload::<f16>(&stream, &[1.0; 30])?, upload::<f16>(&stream, &[9.0, 1.0, 2.0, 3.0])?);
    let mut c = stream.zeros::<f16>(12)?;
    let gemm = stream.gemm(Matrix::row_major(&ones, 2, 5).batch(2), Matrix::row_major(&ones, 5, 3));
    gemm.bias(bias.slice(1..)?).run(Matrix::row_major(&mut c, 2, 3).batch(2))?;
    assert_eq!(stream.download(&c)?, [6u8, 7, 8].map(f16::from).repeat(4));

    assert_refused(gemm.bias(&bias).run(Matrix::row_major(&mut c, 2, 3).batch(2)), "the bias has 4 elements");
    let wide = stream.zeros::<f32>(3)?;
    assert_refused(
        gemm.bias(&wide).run(Matrix::row_major(&mut c, 2, 3).batch(2)),
        "a bias of `f16`, not of `f32`",
    );
    Ok(())
}
