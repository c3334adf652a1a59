//! Products in graphs, and the workspaces that graphs and streams keep.

use std::thread;

use cybind_gpu::blas::Matrix;
use cybind_gpu::half::f16;
use cybind_gpu::{Buffer, Result, Stream};

use super::{A, A_SQUARED, square, squared};
use crate::alone;
use crate::features::{Delay, stream};
use crate::waits::{Row, dropping};

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_captured_product_runs_at_each_replay() {
    // So long a sum is split, which takes the handle's workspace.
    const K: usize = 1 << 16;
    let stream = stream();
    let (a, mut c) = (stream.upload(&vec![1.0f32; 2 * K]).unwrap(), stream.zeros::<f32>(4).unwrap());
    let graph = stream.context().capture(|capture| {
        let a = Matrix::row_major(&a, 2, K);
        capture.gemm(a, a.transposed()).beta(1.0).run(square(&mut c))
    });
    let graph = graph.unwrap();
    drop(a);
    assert_eq!(stream.download(&c).unwrap(), [0.0; 4]);
    (0..3).for_each(|_| stream.replay(&graph).unwrap());
    drop(graph);
    assert_eq!(stream.download(&c).unwrap(), [3.0 * K as f32; 4]);
}

/// With sums of this length, cuBLASLt takes 16 MiB of workspace for a 256×256 result on an H100.
const LONG: usize = 16386;

fn graph_of_long_product(a: &Buffer<f16>, b: &Buffer<f16>, c: &mut Buffer<f16>) -> Result<cybind_gpu::Graph> {
    let (left, right) = (Matrix::row_major(a, 256, LONG), Matrix::row_major(b, LONG, 256));
    a.context().capture(|it| it.gemm(left, right).run(Matrix::row_major(c, 256, 256)))
}

/// A graph that multiplies an `m`×`k` matrix of `value` with a `k`×`m` one of ones.
fn graph_of_product(
    stream: &Stream,
    value: f32,
    m: usize,
    k: usize,
) -> Result<(cybind_gpu::Graph, Buffer<f32>)> {
    let (a, b, mut c) =
        (stream.upload(&vec![value; m * k])?, stream.upload(&vec![1.0; k * m])?, stream.zeros(m * m)?);
    let (a, b) = (Matrix::row_major(&a, m, k), Matrix::row_major(&b, k, m));
    let graph = stream.context().capture(|it| it.gemm(a, b).run(Matrix::row_major(&mut c, m, m)))?;
    Ok((graph, c))
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphs_of_products_are_small_and_right_on_two_streams_at_once() {
    crate::turns::own_the_gpu();
    alone(|| {
        let (streams, delay) = ([stream(), stream()], Delay::new());
        let gpu = streams[0].context();
        // The long sums are split, which takes a workspace.
        for (m, k) in [(2, 2), (2, 1 << 16), (32, 4096)] {
            let before = gpu.memory()?.used;
            let graphs: Vec<_> = (1..=32)
                .map(|value| graph_of_product(&streams[0], value as f32, m, k))
                .collect::<Result<_>>()?;
            streams.iter().for_each(|stream| delay.hold(stream));
            for _ in 0..20 {
                graphs
                    .iter()
                    .zip(streams.iter().cycle())
                    .try_for_each(|((graph, _), it)| it.replay(graph))?;
            }
            for ((_, c), value) in graphs.iter().zip(1..) {
                assert_eq!(streams[0].download(c)?, vec![(value * k) as f32; m * m]);
            }
            let mebibytes = gpu.memory()?.used.saturating_sub(before) >> 20;
            println!("32 graphs of {m}×{k}×{m}, with their matrices, take {mebibytes} MiB");
            assert!(mebibytes < 100);
            drop(graphs);
            gpu.synchronize()?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphs_of_products_that_would_take_a_large_workspace_are_small_too() {
    crate::turns::own_the_gpu();
    alone(|| {
        let (streams, delay) = ([stream(), stream()], Delay::new());
        let gpu = streams[0].context();
        let (ones, twos) = (
            streams[0].upload(&vec![f16::ONE; 256 * LONG])?,
            streams[0].upload(&vec![f16::from(2u8); 256 * LONG])?,
        );
        let mut results: Vec<_> =
            (0..32).map(|_| streams[0].zeros::<f16>(256 * 256)).collect::<Result<_>>()?;
        let before = gpu.memory()?.used;
        let mebibytes = || gpu.memory().unwrap().used.saturating_sub(before) >> 20;
        let factors = [&ones, &twos].into_iter().cycle();
        let graphs: Vec<_> = results
            .iter_mut()
            .zip(factors)
            .map(|(c, a)| graph_of_long_product(a, &ones, c))
            .collect::<Result<_>>()?;
        // Neighbours run at once and have different sums. In the second half, each graph changes its stream.
        for round in 0..20 {
            streams.iter().filter(|_| round % 10 == 0).for_each(|stream| delay.hold(stream));
            let turns = graphs.iter().zip(streams.iter().cycle().skip(round / 10));
            turns.into_iter().try_for_each(|(graph, stream)| stream.replay(graph))?;
        }
        for (c, factor) in results.iter().zip([1, 2].into_iter().cycle()) {
            assert!(streams[0].download(c)? == [f16::from_f32((factor * LONG) as f32); 256 * 256]);
        }
        let with_graphs = mebibytes();
        drop(graphs);
        println!("32 graphs of 256×{LONG}×256 take {with_graphs} MiB, and leave {}", mebibytes());
        assert!(with_graphs < 100 && mebibytes() < 32);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_streams_and_threads_that_multiplied_leave_little_behind() {
    crate::turns::own_the_gpu();
    alone(|| {
        let own = stream();
        let (gpu, a) = (own.context(), own.upload(&A)?);
        assert_eq!(squared(&own, &a), A_SQUARED);
        let before = gpu.memory()?.used;
        let mebibytes = || gpu.memory().unwrap().used.saturating_sub(before) >> 20;
        let mut results = Vec::new();
        for index in 0..100 {
            let stream = gpu.stream()?;
            if index % 10 == 0 {
                stream.blas_handle()?;
            }
            let mut c = stream.zeros::<f32>(4)?;
            stream.gemm(square(&a), square(&a)).run(square(&mut c))?;
            results.push(c);
        }
        println!("with their idle handles, 100 results take {} MiB", mebibytes());
        assert!(mebibytes() < 200);
        gpu.trim()?;
        println!("100 results of dropped streams take {} MiB", mebibytes());
        assert!(mebibytes() < 100);
        assert!(results.iter().all(|c| own.download(c).unwrap() == A_SQUARED));

        let most = thread::scope(|scope| {
            let capture_and_drop = |_| {
                graph_of_product(&stream(), 1.0, 2, 1 << 16).unwrap();
                mebibytes()
            };
            let threads = [(); 8].map(|()| scope.spawn(move || (0..40).map(capture_and_drop).max().unwrap()));
            threads.map(|thread| thread.join().unwrap()).into_iter().max().unwrap()
        });
        println!("8 threads that capture and drop take {most} MiB at most");
        assert!(most < 200);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_products_and_their_graphs_wait_for_nothing() {
    alone(|| {
        Row::check(|row| {
            const K: usize = 1 << 16;
            let (a, mut c) = (row.idle.zeros::<f32>(2 * K)?, row.idle.zeros::<f32>(4)?);
            let a = Matrix::row_major(&a, 2, K);
            let mut multiply = |stream: &Stream| stream.gemm(a, a.transposed()).run(square(&mut c));
            // The first product of a kind loads its kernel.
            multiply(&row.idle)?;
            row.goes_on("a product", || multiply(&row.busy))?;
            row.goes_on("dropping a stream that multiplied", || multiply(&row.gpu.stream()?))?;

            let [(first, _), (second, result)] =
                [1.0, 2.0].map(|it| graph_of_product(&row.idle, it, 2, K).unwrap());
            row.goes_on("a replay beside another", || {
                row.busy.replay(&first).and(row.idle.replay(&second)).and(row.idle.download(&result))
            })?;
            row.goes_on("dropping a graph", || dropping((first, second)))?;

            let (factor, mut results) =
                (row.idle.zeros(256 * LONG)?, [row.idle.zeros(1 << 16)?, row.idle.zeros(1 << 16)?]);
            let [first, second] =
                results.each_mut().map(|c| graph_of_long_product(&factor, &factor, c).unwrap());
            row.goes_on("a replay that allocates, beside another", || {
                row.busy.replay(&first).and(row.idle.replay(&second)).and(row.idle.download(&results[1]))
            })?;
            row.goes_on("such a replay in another stream", || {
                row.busy.replay(&second).and(row.idle.replay(&second))
            })?;
            row.goes_on("dropping such a graph", || row.busy.replay(&first).and(dropping((first, second))))?;

            let with_handle = row.gpu.stream()?;
            with_handle.blas_handle()?;
            row.goes_on("dropping a stream with a cuBLAS handle", || dropping(with_handle))?;
            row.goes_on("taking the next handle", || row.idle.blas_handle())
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_threads_record_split_products_that_share_a_workspace() -> Result<()> {
    const K: usize = 1 << 16;
    let stream = stream();
    let factors = [1.0f32, 2.0, 3.0, 4.0].map(|value| stream.upload(&vec![value; 2 * K]).unwrap());
    let mut results = stream.zeros::<f32>(4 * 4)?.into_chunks(4)?;
    let graph = stream.context().capture(|capture| {
        thread::scope(|scope| {
            for (a, c) in factors.iter().zip(&mut results) {
                let a = Matrix::row_major(a, 2, K);
                let product = capture.gemm(a, a.transposed()).beta(1.0);
                scope.spawn(move || (0..16).for_each(|_| product.run(square(&mut *c)).unwrap()));
            }
        });
        Ok(())
    })?;
    stream.replay(&graph)?;
    for (result, value) in results.iter().zip(1..) {
        assert_eq!(stream.download(result)?, [(16 * K * value * value) as f32; 4]);
    }
    Ok(())
}
