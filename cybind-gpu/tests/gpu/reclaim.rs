//! Memory that was dropped is taken back before anything fails for lack of it. These tests fill the GPU.

use cybind_gpu::{Buffer, Context, ErrorKind, Result, Stream};

use crate::{alone, delay, fails, kernel, setup};

/// Buffers that leave less than 32 MiB of the GPU free. Once the stream is idle, the pool keeps their memory.
pub fn fill_the_gpu(stream: &Stream) -> Result<Vec<Buffer<u8>>> {
    let mut buffers = Vec::new();
    for bytes in [4 << 30, 256 << 20, 32 << 20] {
        while stream.context().memory()?.free >= bytes + (2 << 20) {
            let Ok(buffer) = stream.zeros(bytes) else { break };
            buffers.push(buffer);
        }
    }
    stream.synchronize()?;
    Ok(buffers)
}

fn percent(gpu: &Context, share: usize) -> Result<usize> {
    Ok(gpu.memory()?.total / 100 * share)
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_that_was_dropped_behind_a_kernel_serves_the_next_request() {
    crate::turns::own_the_gpu();
    alone(|| {
        let (gpu, stream) = setup();
        let slow_add = kernel(&gpu, "slow_add");
        for keeps_the_stream in [true, false] {
            let other = gpu.stream()?;
            let buffer = other.zeros::<u8>(percent(&gpu, 60)?)?;
            (0..50).for_each(|_| delay(&other, &slow_add));
            drop(buffer);
            let _other = keeps_the_stream.then_some(other);
            let larger = stream.zeros::<u8>(percent(&gpu, 70)?)?;
            assert_eq!(stream.download(larger.slice(larger.len() - 2..)?)?, [0; 2]);
            fails(stream.zeros::<u8>(percent(&gpu, 60)?), ErrorKind::OutOfMemory, &["allocating"]);
            drop(larger);
            stream.synchronize()?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_that_was_dropped_serves_modules_and_launches() {
    crate::turns::own_the_gpu();
    alone(|| {
        let (gpu, stream) = setup();
        let source = r#"__device__ char large[1 << 30];
            extern "C" __global__ void deep(int *x) {
                volatile int local[4096];
                for (int i = 0; i < 4096; i++) local[i] = i;
                *x = local[*x] + 1 + large[*x];
            }"#;
        let mut number = stream.upload(&[41])?;
        drop(fill_the_gpu(&stream)?);
        let deep = gpu.compile(source)?.kernel("deep")?;
        // The launch reserves local memory for every thread that the GPU can run.
        drop(fill_the_gpu(&stream)?);
        unsafe { stream.launch(&deep).run((&mut number,))? };
        assert_eq!(stream.download(&number)?, [42]);
        Ok(())
    });
}
