//! Things that a program may do with this crate while another library captures a graph.

use cybind_gpu::{Context, Image, Result};

const PTX: &str =
    ".version 7.0\n.target sm_52\n.address_size 64\n.global .u32 number;\n.entry empty() { ret; }";

/// It is made before the capture, and called during it.
pub type Action = Box<dyn FnOnce() -> Result<()> + Send>;

/// Each case that only drops a value has a name that starts with "drop".
pub fn all(gpu: &Context) -> Result<Vec<(&'static str, Action)>> {
    fn dropping(value: impl Send + 'static) -> Action {
        Box::new(|| {
            drop(value);
            Ok(())
        })
    }
    let (stream, image) = (gpu.stream()?, Image::from_ptx(PTX)?);
    let with_stream = |action: fn(&cybind_gpu::Stream) -> Result<()>| -> Action {
        let stream = stream.clone();
        Box::new(move || action(&stream))
    };

    let (mut shared, mut pinned, mut captured) =
        (stream.zeros::<u8>(8)?, gpu.pinned(8)?, stream.zeros::<u8>(8)?);
    gpu.stream()?.fill(&mut shared, 1)?;
    stream.copy(&shared, &mut pinned)?;
    let graph = gpu.capture(|capture| capture.fill(&mut captured, 1))?;
    let kernel = gpu.load(&image)?.kernel("empty")?;
    unsafe { stream.launch(&kernel).run(())? };

    #[allow(unused_mut, reason = "features add cases")]
    let mut cases = vec![
        ("drop a buffer", dropping(stream.zeros::<u8>(1 << 30)?)),
        ("drop a buffer of two streams", dropping(shared)),
        ("drop pinned memory", dropping(pinned)),
        ("drop managed memory", dropping(gpu.managed::<u8>(8)?)),
        ("drop a module", dropping(gpu.load(&image)?)),
        ("drop a kernel", dropping(kernel)),
        ("drop a global", dropping(gpu.load(&image)?.global::<u32>("number")?)),
        ("drop a stream and an event", dropping((gpu.stream()?, stream.record()?))),
        ("drop a graph", dropping((captured, graph))),
        ("upload and download", with_stream(|stream| stream.download(&stream.upload(&[1u8])?).map(drop))),
        ("stage", with_stream(|stream| stream.download(&stream.upload(&vec![0u8; 128 << 20])?).map(drop))),
        ("wait for our streams", with_stream(|stream| stream.context().synchronize_own_streams())),
        ("poll", with_stream(|stream| stream.is_done().and(stream.record()?.is_done()).map(drop))),
        ("time", with_stream(|stream| stream.record()?.duration_since(&stream.record()?).map(drop))),
        ("await", with_stream(|stream| pollster::block_on(stream.completion()?))),
        ("pin", with_stream(|stream| stream.context().pinned::<u8>(8).map(drop))),
        (
            "load",
            with_stream(|stream| stream.context().load(&Image::from_ptx(PTX)?)?.kernel("empty").map(drop)),
        ),
        ("capture", with_stream(|stream| stream.replay(&stream.context().capture(|_| Ok(()))?))),
    ];
    #[cfg(feature = "blas")]
    {
        use cybind_gpu::blas::Matrix;

        fn multiply(stream: &cybind_gpu::Stream) -> Result<()> {
            let (a, mut c) = (stream.zeros::<f32>(1 << 17)?, stream.zeros(4)?);
            let a = Matrix::row_major(&a, 2, 1 << 16);
            stream.gemm(a, a.transposed()).run(Matrix::row_major(&mut c, 2, 2))
        }
        let (multiplied, with_handle) = (gpu.stream()?, gpu.stream()?);
        multiply(&multiplied)?;
        with_handle.blas_handle()?;
        let borrowed = unsafe { Context::borrow_raw(gpu.as_raw(), gpu.clone())? };
        multiply(&borrowed.stream()?)?;
        cases.push(("drop a stream that multiplied", dropping(multiplied)));
        cases.push(("drop a stream with a cuBLAS handle", dropping(with_handle)));
        cases.push(("drop a context that multiplied", dropping(borrowed)));
        // This product's workspace is too large for the graph to keep.
        let (a, mut c) = (stream.zeros::<cybind_gpu::half::f16>(256 * 16386)?, stream.zeros(256 * 256)?);
        let (left, right) = (Matrix::row_major(&a, 256, 16386), Matrix::row_major(&a, 16386, 256));
        let graph = gpu.capture(|it| it.gemm(left, right).run(Matrix::row_major(&mut c, 256, 256)))?;
        stream.replay(&graph)?;
        cases.push(("drop a graph that allocates", dropping(graph)));
        cases.push((
            "take the next cuBLAS handle",
            with_stream(|it| it.context().stream()?.blas_handle().map(drop)),
        ));
        cases.push(("multiply", with_stream(multiply)));
    }
    #[cfg(feature = "fft")]
    {
        use cybind_gpu::fft::Plan;
        cases.push(("drop a plan", dropping(Plan::<f32, _>::real_to_complex(&stream, &[100_003], 1)?)));
    }
    #[cfg(feature = "rand")]
    {
        use cybind_gpu::rand::{Algorithm, Generator};
        cases.push(("drop a generator", dropping(Generator::new(&stream, 1)?)));
        cases.push((
            "drop a XORWOW generator",
            dropping(Generator::with_algorithm(&stream, 1, Algorithm::Xorwow)?),
        ));
    }
    Ok(cases)
}
