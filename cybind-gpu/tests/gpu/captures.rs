//! What a capture can do beyond launches: allocate, return values, and use the host's memory.

use std::error::Error;
use std::num::ParseIntError;
use std::sync::atomic::Ordering;
use std::thread;

use cybind_gpu::{Buffer, Context, ErrorKind, Kernel, Queue, Result, Strides};

use crate::vector_clocks::{count, variable, with_vector_clocks};
use crate::{add, alone, delay, driver, fails, kernel, refused, setup};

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
    let (graph, output) = gpu.capture_with(|capture| forward(capture, &quick_add, &input))?;
    for first in [7, 9] {
        stream.upload_into(&[first, 8], &mut input)?;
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

fn check_only_its_graph_writes_a_temporary(gpu: &Context) -> Result<()> {
    let stream = gpu.stream()?;
    let (source, mut out) = (stream.upload(&[5u8; 4])?, stream.zeros::<u8>(4)?);
    let assert_not_writable = |buffer: &mut Buffer<u8>| {
        for result in [
            stream.upload_into(&[1, 2, 3, 4], &mut *buffer),
            stream.fill(&mut *buffer, 1),
            stream.copy(&source, &mut *buffer),
            stream.with_raw_mut(&mut *buffer, drop),
            thread::scope(|scope| scope.spawn(|| stream.fill(&mut *buffer, 1)).join().unwrap()),
            gpu.capture(|other| other.fill(&mut *buffer, 1)).map(drop),
        ] {
            refused(result, &["only by its own graph", "on a stream"]);
        }
    };
    let (graph, mut returned) = gpu.capture_with(|capture| -> Result<_> {
        // The second buffer would overwrite what was put into the first, and the other way round.
        let mut first = capture.zeros::<u8>(4)?;
        capture.outside(|| assert_not_writable(&mut first));
        let address = first.as_raw();
        drop(first);
        let mut second = capture.uninit::<u8>(4)?;
        assert_eq!(second.as_raw(), address);
        capture.outside(|| assert_not_writable(&mut second));
        // This is what the error advises.
        let table = capture.outside(|| stream.upload(&[1, 2, 3, 4]))?;
        capture.copy(&table, &mut second).map(|()| second)
    })?;
    assert_not_writable(&mut returned);
    let reader = gpu.capture(|capture| capture.copy(&returned, &mut out))?;
    for _ in 0..2 {
        stream.replay(&graph).and(stream.replay(&reader))?;
        assert_eq!([stream.download(&returned)?, stream.download(&out)?], [[1, 2, 3, 4]; 2]);
    }
    drop(graph);
    stream.fill(&mut returned, 9)?;
    assert_eq!(stream.download(&returned)?, [9; 4]);
    Ok(())
}

#[test]
fn only_its_graph_writes_a_temporary() {
    with_vector_clocks(|gpu, _| {
        check_only_its_graph_writes_a_temporary(gpu)?;
        assert_eq!(count(c"fake_races"), 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_only_its_graph_writes_a_temporary() -> Result<()> {
    check_only_its_graph_writes_a_temporary(&setup().0)
}

#[test]
fn an_outgrown_temporary_is_doubled_once_and_only_if_there_is_room() {
    with_vector_clocks(|gpu, _| {
        let allocated_kib = || {
            let recorded = gpu.capture_with(|capture| {
                drop(capture.uninit::<u8>(64 << 10)?);
                (0..100).map(|_| capture.uninit::<u8>(65 << 10)).collect::<Result<Vec<_>>>()
            });
            recorded.map(|_| variable(c"fake_bytes_allocated").swap(0, Ordering::SeqCst) >> 10)
        };
        assert_eq!(allocated_kib()?, 64 + 128 + 99 * 65);
        variable(c"fake_largest_allocation").store(65 << 10, Ordering::SeqCst);
        assert_eq!(allocated_kib()?, 64 + 100 * 65);
        variable(c"fake_largest_allocation").store(64 << 10, Ordering::SeqCst);
        fails(allocated_kib(), ErrorKind::OutOfMemory, &["66560 bytes"]);
        Ok(())
    });
}

#[test]
fn threads_take_turns_to_record() {
    with_vector_clocks(|gpu, module| {
        let (kernel, from) = (module.kernel("copy")?, gpu.stream()?.zeros::<u8>(1)?);
        let mut parts = gpu.stream()?.zeros::<u8>(4)?.into_chunks(1)?;
        variable(c"fake_launch_microseconds").store(20_000, Ordering::SeqCst);
        gpu.capture(|capture| {
            let (launch, from) = (capture.launch(&kernel), &from);
            thread::scope(|scope| {
                for part in &mut parts {
                    scope.spawn(move || unsafe { launch.run((from, part, 1usize)) }.unwrap());
                }
            });
            Ok(())
        })?;
        assert_eq!(count(c"fake_overlapping_launches"), 0);
        Ok(())
    });
}
