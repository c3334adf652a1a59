//! What a capture can do beyond launches: allocate, return values, and use the host's memory.

use std::error::Error;
use std::num::ParseIntError;

use cybind_gpu::{Buffer, Kernel, Queue, Result, Strides};

use crate::{add, alone, delay, driver, kernel, refused, setup};

/// Gives a 1 for each element of the input, and then the input with a 0 after each element.
fn forward(queue: &impl Queue, quick_add: &Kernel, input: &Buffer<u32>) -> Result<Buffer<u32>> {
    let len = input.len();
    let mut output = queue.zeros::<u32>(3 * len)?;
    let mut temporary = queue.uninit::<u32>(len)?;
    queue.fill(&mut temporary, 0)?;
    unsafe { queue.launch(quick_add).block(len).run((&mut temporary, len, 1u32))? };
    queue.copy(&temporary, output.slice_mut(..len)?)?;
    drop(temporary);
    let mut copy = queue.uninit::<u32>(len)?;
    let raw_copy = |to, from| unsafe { driver::memcpy_async(to, from, 4 * len, queue.as_raw()) };
    queue.with_raw(input, |from| queue.with_raw_mut(&mut copy, |to| raw_copy(to, from)))???;
    queue.copy_2d(
        &copy,
        output.slice_mut(len..)?,
        Strides { rows: len, columns: 1, from_stride: 1, to_stride: 2 },
    )?;
    assert_eq!(queue.context(), input.context());
    Ok(output)
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_one_function_serves_a_stream_and_a_capture() -> Result<()> {
    let (gpu, stream) = setup();
    let (quick_add, mut input) = (kernel(&gpu, "add"), stream.upload(&[5, 6])?);
    assert_eq!(stream.download(&forward(&stream, &quick_add, &input)?)?, [1, 1, 5, 0, 6, 0]);
    let (graph, mut output) = gpu.capture_with(|capture| forward(capture, &quick_add, &input))?;
    for first in [7, 9] {
        stream.upload_into(&[first, 8], &mut input)?;
        stream.fill(&mut output, 99)?;
        gpu.stream()?.replay(&graph)?;
        assert_eq!(stream.download(&output)?, [1, 1, first, 0, 8, 0]);
    }

    let failed = gpu.capture_with(|capture| -> Result<_, Box<dyn Error>> {
        assert_eq!(capture.context(), &gpu);
        Ok(capture.zeros::<u8>("many".parse()?)?)
    });
    assert!(failed.unwrap_err().is::<ParseIntError>());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_temporaries_of_a_capture_are_reused() {
    alone(|| {
        const MIB: usize = 1 << 20;
        let (gpu, stream) = setup();
        let same: fn(usize) -> usize = |_| 64 * MIB;
        for (size, most) in [(same, 64), (|turn| (1 + turn) * MIB, 256), (|turn| (100 - turn) * MIB, 200)] {
            let (graph, firsts) = gpu.capture_with(|capture| {
                let first_byte = |turn| {
                    let (mut temporary, mut first) = (capture.uninit(size(turn))?, capture.zeros(1)?);
                    capture.fill(&mut temporary, turn as u8)?;
                    let strides = Strides { rows: 1, columns: 1, from_stride: 1, to_stride: 1 };
                    capture.copy_2d(&temporary, &mut first, strides).map(|()| first)
                };
                (0..100).map(first_byte).collect::<Result<Vec<_>>>()
            })?;
            stream.replay(&graph)?;
            for (turn, first) in firsts.iter().enumerate() {
                assert_eq!(stream.download(first)?, [turn as u8]);
            }
            let held = gpu.held()?.buffer_memory / MIB;
            println!("100 temporaries hold {held} MiB");
            assert!(held <= most);
            drop((graph, firsts));
            gpu.synchronize()?;
            assert_eq!(gpu.held()?.buffer_memory, 0);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_work_that_would_miss_the_graph_is_refused() -> Result<()> {
    let (gpu, stream) = setup();
    let (quick_add, mut data) = (kernel(&gpu, "add"), stream.zeros::<u32>(1)?);
    let other = gpu.capture(|capture| capture.fill(&mut data, 9))?;
    let graph = gpu.capture(|capture| {
        for result in [
            add(&stream, &quick_add, &mut data, 1),
            unsafe { stream.launch(&quick_add).run((0u64, 0usize, 0u32)) },
            stream.fill(&mut data, 1),
            stream.upload_into(&[1], &mut data),
            stream.with_raw(&data, drop),
            stream.replay(&other),
            stream.download(&data).map(drop),
            stream.zeros::<u8>(1).map(drop),
        ] {
            refused(result, &["missing from the graph", "Capture::outside"]);
        }
        capture.outside(|| add(&stream, &quick_add, &mut data, 10))?;
        refused(stream.fill(&mut data, 1), &["missing from the graph"]);
        unsafe { capture.launch(&quick_add).run((&mut data, 1usize, 100u32)) }
    })?;
    stream.replay(&graph).and(stream.replay(&graph))?;
    assert_eq!(stream.download(&data)?, [210]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_graph_uses_the_host_memory_that_it_is_lent() -> Result<()> {
    let (gpu, stream) = setup();
    let slow_add = kernel(&gpu, "slow_add");
    let (mut input, mut output, mut managed) =
        (gpu.pinned::<u64>(2)?, gpu.pinned::<u64>(6)?, gpu.managed::<u64>(2)?);
    let graph = gpu.capture(|capture| {
        let mut on_device = capture.uninit(2)?;
        capture.copy(&input, &mut on_device)?;
        unsafe { capture.launch(&slow_add).run((&mut on_device, 1usize, 10u32))? };
        capture.copy(&on_device, output.slice_mut(..2)?)?;
        capture.copy(&input, output.slice_mut(2..4)?)?;
        capture.fill(output.slice_mut(4..)?, 1 << 40 | 5)?;
        capture.copy(&on_device, &mut managed)
    })?;
    refused(stream.replay(&graph), &["replay_with"]);
    refused(
        stream.replay_with(&graph, (&input, &output, &mut managed)),
        &["writes 48 bytes of pinned", "`&mut`"],
    );
    refused(stream.replay_with(&graph, (input.slice(..1)?, &mut output, &mut managed)), &["reads 16 bytes"]);
    for first in [1, 2, 3] {
        delay(&stream, &slow_add);
        input.host_mut()?.copy_from_slice(&[first, 7]);
        let (left, right) = output.split_at_mut(3)?;
        stream.replay_with(&graph, (right, &mut managed, &input, left))?;
        // The host must not overwrite what the replay has yet to read.
        input.host_mut()?.fill(0);
        assert_eq!(output.host()?, [first + 10, 7, first, 7, 1 << 40 | 5, 1 << 40 | 5]);
        assert_eq!(managed.host()?, [first + 10, 7]);
    }
    Ok(())
}
