//! Leaks, drops in any order, and memory that goes to several streams and threads.

use std::any::Any;
use std::sync::Mutex;
use std::time::Duration;
use std::{mem, thread};

use cybind_gpu::{Result, Stream};

use crate::{add, alone, delay, driver, kernel, setup};

#[test]
#[ignore = "needs a GPU"]
fn gpu_forgetting_what_is_in_flight_skips_no_wait() -> Result<()> {
    let (gpu, stream) = setup();
    let (slow_add, mut buffer, mut pinned) =
        (kernel(&gpu, "slow_add"), stream.zeros(4)?, gpu.pinned::<u32>(4)?);
    let graph =
        gpu.capture(|capture| unsafe { capture.launch(&slow_add).run((&mut buffer, 4usize, 1u32)) })?;
    stream.replay(&graph)?;
    let mut slice = pinned.slice_mut(..)?;
    stream.copy(&buffer, &mut slice)?;
    add(&stream, &slow_add, &mut slice, 1)?;
    mem::forget((slice, stream.completion()?, stream.record()?, graph, buffer, slow_add, stream, gpu));
    assert_eq!(pinned.host()?, [2; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_things_in_use_drop_in_every_order() {
    alone(|| {
        let (keeper, reader) = setup();
        let mut result = reader.zeros::<u32>(256)?;
        for mut order in 0..120 {
            let (gpu, stream) = setup();
            let (slow_add, mut pinned, mut buffer) =
                (kernel(&gpu, "slow_add"), gpu.pinned(256)?, stream.zeros(256)?);
            let graph = gpu.capture(|capture| capture.copy(&buffer, &mut result))?;
            pinned.host_mut()?.fill(order as u32);
            delay(&stream, &slow_add);
            stream.copy(&pinned, &mut buffer)?;
            add(&stream, &slow_add, &mut buffer, 1)?;
            stream.replay(&graph)?;

            let expected = [order as u32 + 1; 256];
            let mut things: Vec<Box<dyn Any>> = vec![
                Box::new((gpu, stream)),
                Box::new(slow_add),
                Box::new(pinned),
                Box::new(buffer),
                Box::new(graph),
            ];
            while let count @ 1.. = things.len() {
                things.remove(order % count);
                order /= count;
                // Memory that was freed too early would be handed out here, and zeroed.
                reader.zeros::<u32>(256)?;
            }
            assert_eq!(reader.download(&result)?, expected);
        }

        // The context is released only with the last thing in it.
        let is_active = || driver::device_primary_ctx_get_state(0).map(|(_, active)| active != 0);
        drop((keeper, reader));
        assert!(is_active()?);
        drop(result);
        assert!(!is_active()?);
        assert_eq!(setup().1.zeros::<u8>(1)?.len(), 1);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_freeing_waits_for_every_reader_and_leaks_nothing() {
    alone(|| {
        let (gpu, home) = setup();
        let slow_add = kernel(&gpu, "slow_add");
        let source = home.upload(&[7u32; 4096])?;
        let mut copies = Vec::new();
        // Enough streams for finished ones to be pruned. Only the early ones are slow.
        for index in 0..40 {
            let stream = gpu.stream()?;
            let mut copy = stream.zeros::<u32>(4096)?;
            if index < 3 {
                (0..5).for_each(|_| delay(&stream, &slow_add));
            }
            stream.copy(&source, &mut copy)?;
            copies.push((stream, copy));
        }
        drop(source);
        for (stream, _) in copies.iter().rev() {
            stream.zeros::<u32>(4096)?;
        }
        for (stream, copy) in copies {
            assert_eq!(stream.download(&copy)?, [7; 4096]);
        }

        gpu.synchronize()?;
        assert_eq!(gpu.held()?.buffer_memory, 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_random_work_on_many_streams_runs_as_if_in_order() -> Result<()> {
    const LEN: usize = 200;
    let (gpu, first) = setup();
    let (slow_add, quick_add) = (kernel(&gpu, "slow_add"), kernel(&gpu, "add"));
    let streams = [first, gpu.stream()?, gpu.stream()?, gpu.stream()?];
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    // Short ranges pile up until they are merged, and long ones replace each other.
    for longest in [2, 20, LEN] {
        let (mut buffer, mut pinned) = (streams[0].zeros::<u32>(LEN)?, gpu.pinned::<u32>(LEN)?);
        let (mut on_device, mut on_host) = ([0u32; LEN], [0u32; LEN]);
        for step in 0..1500 {
            let (stream, len) = (&streams[below(4)], 1 + below(longest));
            let [here, there] = [(); 2].map(|()| below(LEN - len + 1)).map(|start| start..start + len);
            if below(100) == 0 {
                delay(stream, &slow_add);
            }
            match below(4) {
                0 => {
                    stream.fill(buffer.slice_mut(here.clone())?, step)?;
                    on_device[here].fill(step);
                }
                1 => {
                    add(stream, &quick_add, buffer.slice_mut(here.clone())?, step)?;
                    on_device[here].iter_mut().for_each(|value| *value += step);
                }
                2 => {
                    stream.copy(buffer.slice(here.clone())?, pinned.slice_mut(there.clone())?)?;
                    on_host[there].copy_from_slice(&on_device[here]);
                }
                _ => {
                    stream.copy(pinned.slice(there.clone())?, buffer.slice_mut(here.clone())?)?;
                    on_device[here].copy_from_slice(&on_host[there]);
                }
            }
            if step % 250 == 249 {
                assert_eq!(
                    (pinned.host()?, &streams[1].download(&buffer)?[..]),
                    (&on_host[..], &on_device[..])
                );
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_threads_share_buffers_graphs_and_streams() -> Result<()> {
    let (gpu, shared) = setup();
    let quick_add = kernel(&gpu, "add");
    let (mut a, mut b) = (shared.zeros::<u32>(256)?, shared.zeros::<u32>(256)?);
    let both = gpu.capture(|capture| unsafe {
        capture.launch(&quick_add).block(256).run((&mut a, 256usize, 1u32))?;
        capture.launch(&quick_add).block(256).run((&mut b, 256usize, 1u32))
    })?;
    let a = Mutex::new(a);
    let work = |stream: &Stream| {
        (0..200).try_for_each(|_| {
            stream.replay(&both)?;
            add(stream, &quick_add, &mut *a.lock().unwrap(), 1)?;
            let seen = stream.download(&b)?;
            assert!(seen.iter().all(|value| *value == seen[0]), "{seen:?}");
            Ok::<(), cybind_gpu::Error>(())
        })
    };
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| work(&shared).unwrap());
            scope.spawn(|| work(&gpu.stream().unwrap()).unwrap());
        }
    });
    assert_eq!(
        (shared.download(&*a.lock().unwrap())?, shared.download(&b)?),
        (vec![1600; 256], vec![800; 256])
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_global_is_ordered_across_buffers_that_come_and_go() -> Result<()> {
    let (gpu, writer) = setup();
    let (reader, slow_add, module) =
        (gpu.stream()?, kernel(&gpu, "slow_add"), gpu.compile("__device__ int four[4];")?);
    let mut global = module.global::<i32>("four")?;
    (0..15).for_each(|_| delay(&writer, &slow_add));
    writer.fill(&mut global, 7)?;
    thread::scope(|scope| {
        scope.spawn(|| drop(global));
        thread::sleep(Duration::from_millis(50));
        assert_eq!(reader.download(&module.global::<i32>("four")?)?, [7; 4]);
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_replay_on_another_thread_does_not_split_raw_work() -> Result<()> {
    let (gpu, stream) = setup();
    let (other, mut data, mut seen) = (gpu.stream()?, stream.zeros::<u8>(2)?, stream.zeros::<u8>(2)?);
    let mut second = stream.zeros::<u8>(2)?;
    let graph = gpu.capture(|capture| capture.copy(&data, &mut seen).and(capture.fill(&mut second, 1)))?;
    let write = |address| unsafe { driver::memset_d8_async(address, 7, 1, stream.as_raw()).unwrap() };
    thread::scope(|scope| {
        stream.with_raw_mut(&mut data, |address| {
            write(address);
            scope.spawn(|| other.replay(&graph).unwrap());
            thread::sleep(Duration::from_millis(200));
            // The replay waits for this closure, so these calls on its other buffer must not wait for the replay.
            stream.with_raw_mut(&mut second, write).and(stream.fill(&mut second, 2)).unwrap();
            write(address + 1);
        })
    })?;
    assert_eq!((stream.download(&seen)?, stream.download(&second)?), (vec![7; 2], vec![1; 2]));
    Ok(())
}
