//! Products against three loops on the CPU. The numbers are small integers, so every type holds them exactly.

use cybind_gpu::blas::{Element, Matrix};
use cybind_gpu::cybind_cuda::cublas::{self, sys};
use cybind_gpu::half::{bf16, f16};
use cybind_gpu::{Result, Stream};

use super::{A, A_SQUARED, square, squared, with_and_without_a_handle};
use crate::features::{KERNELS, assert_refused, foreign_stream, stream};

/// Where element (batch, row, column) lies.
#[derive(Clone, Copy, Debug)]
struct Place {
    rows: usize,
    columns: usize,
    count: usize,
    is_row_major: bool,
    /// Elements before the matrix, after each stored line and after each matrix.
    gap: usize,
}

impl Place {
    fn lines(self) -> (usize, usize) {
        let (lines, line) =
            if self.is_row_major { (self.rows, self.columns) } else { (self.columns, self.rows) };
        (lines, line + self.gap)
    }

    fn stride(self) -> usize {
        self.lines().0 * self.lines().1 + self.gap
    }

    fn at(self, batch: usize, row: usize, column: usize) -> usize {
        let (line, within) = if self.is_row_major { (row, column) } else { (column, row) };
        self.gap + batch % self.count * self.stride() + line * self.lines().1 + within
    }

    fn numbers(self, seed: usize) -> Vec<f64> {
        (0..self.gap + self.count * self.stride())
            .map(|at| ((at * at + at * seed) % 7 % 5) as f64 - 2.0)
            .collect()
    }

    fn view<M>(self, memory: M) -> Matrix<M> {
        let new = if self.is_row_major { Matrix::row_major } else { Matrix::column_major };
        let matrix = new(memory, self.rows, self.columns).batch(self.count);
        if self.gap == 0 {
            matrix
        } else {
            matrix.leading_dimension(self.lines().1).batch_stride(self.stride())
        }
    }
}

fn check_products<T: Element + PartialEq + std::fmt::Debug>(stream: &Stream, convert: fn(f64) -> T) {
    let upload =
        |numbers: &[f64]| stream.upload(&Vec::from_iter(numbers.iter().copied().map(convert))).unwrap();
    for (m, n, k) in [(5, 3, 7), (16, 32, 24), (1, 1, 1), (4, 3, 0), (0, 3, 2)] {
        for [a_count, b_count, count] in [[1, 1, 1], [3, 3, 3], [1, 3, 3], [3, 1, 3]] {
            for variant in 0..16 {
                let place = |rows, columns, count, bit: usize| Place {
                    rows,
                    columns,
                    count,
                    is_row_major: variant >> bit & 1 == 1,
                    gap: variant / 8 * 3,
                };
                let (a, b, c) = (place(m, k, a_count, 0), place(k, n, b_count, 1), place(m, n, count, 2));
                let (left, right, mut expected) = (a.numbers(1), b.numbers(2), c.numbers(3));
                let (on_a, on_b, mut on_c) = (upload(&left), upload(&right), upload(&expected));
                for (batch, row, column) in (0..count * m * n).map(|at| (at / (m * n), at / n % m, at % n)) {
                    let sum: f64 =
                        (0..k).map(|at| left[a.at(batch, row, at)] * right[b.at(batch, at, column)]).sum();
                    let element = &mut expected[c.at(batch, row, column)];
                    *element = 2.0 * sum + 3.0 * *element;
                }
                let gemm =
                    stream.gemm(a.view(on_a.slice(a.gap..).unwrap()), b.view(on_b.slice(b.gap..).unwrap()));
                gemm.alpha(2.into()).beta(3.into()).run(c.view(on_c.slice_mut(c.gap..).unwrap())).unwrap();
                let expected = Vec::from_iter(expected.into_iter().map(convert));
                assert_eq!(stream.download(&on_c).unwrap(), expected, "{a:?} {b:?} {c:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_type_layout_and_batch_matches_the_cpu_and_spares_the_gaps() {
    for stream in with_and_without_a_handle() {
        check_products(&stream, f16::from_f64);
        check_products(&stream, bf16::from_f64);
        check_products(&stream, |number| number as f32);
        check_products(&stream, |number| number);
    }
}

/// Every sum is 0, and exact in f32. Its parts are too large for f16, or have more digits than bf16.
fn check_long_sums<T: Element + PartialEq>(
    stream: &Stream,
    convert: fn(f32) -> T,
    wrong: &mut Vec<String>,
) -> Result<()> {
    for (m, n) in [(256, 256), (1, 64), (8, 8), (64, 1), (17, 33), (128, 512)] {
        for (k, count, is_even) in [
            (4098, 1, true),
            (4098, 1, false),
            (4096, 1, false),
            (16386, 1, false),
            (65536, 1, true),
            (4098, 3, false),
        ] {
            // The lower half of each column of `b` has the negatives of the upper half, in another order.
            let upper =
                Vec::from_iter((0..k / 2).map(|row| if is_even { 256.0 } else { (row * 7919 % 251) as f32 }));
            let mut lower = Vec::from_iter(upper.iter().map(|number| -number));
            lower.sort_by(f32::total_cmp);
            let rows = Vec::from_iter(upper.into_iter().chain(lower).map(|number| vec![convert(number); n]));
            let (a, b) = (stream.upload(&vec![convert(1.0); m * k])?, stream.upload(&rows.concat())?);
            let mut c = stream.upload(&vec![convert(1.0); count * m * n])?;
            let gemm = stream.gemm(Matrix::row_major(&a, m, k), Matrix::row_major(&b, k, n));
            gemm.run(Matrix::row_major(&mut c, m, n).batch(count))?;
            if stream.download(&c)?.iter().any(|sum| *sum != convert(0.0)) {
                wrong.push(format!("{count} of {m}×{k}×{n} in {}", std::any::type_name::<T>()));
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_long_sums_of_16_bit_numbers_are_made_in_f32() -> Result<()> {
    let mut wrong = Vec::new();
    for stream in with_and_without_a_handle() {
        check_long_sums(&stream, f16::from_f32, &mut wrong)?;
        check_long_sums(&stream, bf16::from_f32, &mut wrong)?;
    }
    assert_eq!(wrong, [""; 0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_transposes_side_by_side_results_and_pinned_memory() {
    let stream = stream();
    let a = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 0.0, 1.0, 1.0, 0.0]).unwrap();
    let mut c = stream.context().pinned::<f32>(8).unwrap();
    let result = square(&mut c).batch(2).leading_dimension(4).batch_stride(2);
    stream.gemm(square(&a).batch(2), square(&a).transposed()).run(result).unwrap();
    assert_eq!(c.host().unwrap(), [5.0, 11.0, 2.0, 4.0, 11.0, 25.0, 1.0, 3.0]);
}

#[test]
#[ignore = "needs a GPU with 5 GB"]
fn gpu_offsets_past_31_bits_and_batches_past_16_are_right() {
    const FAR: usize = (1 << 30) + 3;
    let stream = stream();
    let mut wide = stream.zeros::<f16>(2 * FAR + 2).unwrap();
    (0..3).for_each(|row| {
        stream.fill(wide.slice_mut(row * FAR..row * FAR + 2).unwrap(), f16::from(row as u8 + 1)).unwrap()
    });
    let (ones, mut c) = (stream.upload(&[f16::ONE; 4]).unwrap(), stream.zeros::<f16>(6).unwrap());
    let (rows, spread) = (Matrix::row_major(&wide, 3, 2), Matrix::row_major(&wide, 1, 2).batch(3));
    let expected = [2u8, 2, 4, 4, 6, 6].map(f16::from);
    stream.gemm(rows.leading_dimension(FAR), square(&ones)).run(Matrix::row_major(&mut c, 3, 2)).unwrap();
    assert_eq!(stream.download(&c).unwrap(), expected);
    let gemm = stream.gemm(spread.batch_stride(FAR).leading_dimension(i32::MAX as usize), square(&ones));
    gemm.beta(1.0).run(Matrix::row_major(&mut c, 1, 2).batch(3)).unwrap();
    assert_eq!(stream.download(&c).unwrap(), expected.map(|it| it + it));
    let gemm = stream.gemm(Matrix::row_major(&c, 3, 2), square(&ones));
    gemm.run(Matrix::row_major(&mut wide, 3, 2).leading_dimension(FAR)).unwrap();
    assert_eq!(stream.download(wide.slice(2 * FAR - 1..).unwrap()).unwrap(), [0u8, 24, 24].map(f16::from));

    const COUNT: usize = 70_000;
    let (a, mut c) = (stream.upload(&A.repeat(COUNT)).unwrap(), stream.zeros(4 * COUNT).unwrap());
    stream.gemm(square(&a).batch(COUNT), square(&a)).run(square(&mut c).batch(COUNT)).unwrap();
    assert!(stream.download(&c).unwrap() == A_SQUARED.repeat(COUNT));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_tf32_rounds_only_on_request() {
    const N: usize = 512;
    let stream = stream();
    let fine = 1.0 + 2f32.powi(-14);
    let a = stream.upload(&vec![fine; N * N]).unwrap();
    let identity = stream.upload(&Vec::from_iter((0..N * N).map(|at| f32::from(at / N == at % N)))).unwrap();
    let mut c = stream.zeros::<f32>(N * N).unwrap();
    let gemm = stream.gemm(Matrix::row_major(&a, N, N), Matrix::row_major(&identity, N, N));
    let has_tf32 = stream.context().device().compute_capability().unwrap().major >= 8;
    let mut check = || {
        for (gemm, expected) in [(gemm, fine), (gemm.tf32(), if has_tf32 { 1.0 } else { fine })] {
            gemm.run(Matrix::row_major(&mut c, N, N)).unwrap();
            assert!(stream.download(&c).unwrap().iter().all(|found| *found == expected), "{expected}");
        }
    };
    check();

    // A handle's own mode neither changes the product nor is changed by it.
    let handle = stream.blas_handle().unwrap();
    unsafe { cublas::set_math_mode(handle, sys::CUBLAS_TF32_TENSOR_OP_MATH) }.unwrap();
    check();
    assert_eq!(unsafe { cublas::get_math_mode(handle) }.unwrap(), sys::CUBLAS_TF32_TENSOR_OP_MATH);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_product_that_does_not_fit_is_refused() {
    let stream = stream();
    let (a, mut c) = (stream.zeros::<f32>(8).unwrap(), stream.zeros::<f32>(8).unwrap());
    let huge = i32::MAX as usize;
    for (left, words) in [
        (Matrix::row_major(&a, 2, 3), "a 2×3 matrix times a 2×2 one does not give a 2×2 one"),
        (square(&a).batch(3), "batches of 3 and 1 matrices do not give one of 2"),
        (square(&a).batch(0), "batches of 0 and 1"),
        (square(&a).leading_dimension(1), "leading dimension of 1, but 2 elements in a row"),
        (square(&a).leading_dimension(7), "`a` needs 9 elements, but its memory has 8"),
        (square(&a).leading_dimension(huge).batch(2), "needs 6442450943 elements"),
        (square(&a).leading_dimension(usize::MAX), "cuBLAS takes 2147483647 at most"),
        (square(&a).batch(2).batch_stride(5), "`a` needs 9 elements"),
        (square(&a).batch(2).batch_stride(usize::MAX), "needs 18446744073709551619 elements"),
    ] {
        assert_refused(stream.gemm(left, square(&a)).run(square(&mut c).batch(2)), words);
    }
    let gemm = stream.gemm(square(&a), square(&a));
    assert_refused(gemm.run(square(c.slice_mut(5..).unwrap())), "`c` needs 4 elements, but its memory has 3");
    assert_refused(gemm.run(square(c.slice_mut(..0).unwrap())), "its memory has 0");
    for stride in 0..4 {
        assert_refused(gemm.run(square(&mut c).batch(2).batch_stride(stride)), "matrices that overlap");
    }
    assert_refused(gemm.run(square(&mut c).batch(2).leading_dimension(3).batch_stride(2)), "overlap");
    gemm.run(square(&mut c).batch(0)).unwrap();
    let wraps = Matrix::row_major(&a, 1 << 32, 1 << 32);
    assert_refused(
        stream.gemm(wraps, wraps).run(Matrix::row_major(&mut c, 1 << 32, 1 << 32)),
        "4294967296 rows",
    );

    let module = stream.context().compile(KERNELS).unwrap();
    let (one, mut same) =
        (module.global::<f32>("shared_by_two").unwrap(), module.global("shared_by_two").unwrap());
    assert_refused(stream.gemm(square(&a), square(&one)).run(square(&mut same)), "`c` and `b` overlap");
    assert_refused(gemm.run(square(&mut foreign_stream().zeros(4).unwrap())), "another context");
    assert_eq!(squared(&stream, &stream.upload(&A).unwrap()), A_SQUARED);
}
