//! Capture and replay.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use cybind_gpu::{Context, Result};

use crate::{add, alone, driver, kernel, refused, setup};

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_replay_is_a_use_of_the_graphs_buffers() -> Result<()> {
    let (gpu, first) = setup();
    let (second, slow_add) = (gpu.stream()?, kernel(&gpu, "slow_add"));
    let (mut input, mut output) = (first.upload(&[1u32, 2])?, first.zeros::<u32>(4)?);
    let graph = gpu.capture(|capture| {
        capture.fill(output.slice_mut(2..)?.cast()?, 5u64 << 32 | 4)?;
        capture.copy(&input, output.slice_mut(..2)?)?;
        unsafe { capture.launch(&slow_add).run((&mut output, 4usize, 10u32)) }
    })?;
    assert_eq!(first.download(&output)?, [0; 4]);

    add(&first, &slow_add, &mut input, 100)?;
    second.replay(&graph)?;
    first.fill(&mut input, 0)?;
    assert_eq!(first.download(&output)?, [111, 112, 14, 15]);
    first.replay(&graph)?;
    assert_eq!(second.download(&output)?, [10, 10, 14, 15]);
    first.replay(&gpu.capture(|_| Ok(()))?)?;
    first.synchronize()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_graph_keeps_its_buffers_and_kernels() -> Result<()> {
    let (gpu, stream) = setup();
    let mut output = stream.zeros::<u32>(64)?;
    let graph = gpu.capture(|capture| {
        // These are made and dropped in the middle of the capture.
        let (mut state, slow_add) =
            (capture.outside(|| stream.upload(&[7u32; 64]))?, kernel(&gpu, "slow_add"));
        drop((
            capture.outside(|| stream.zeros::<u8>(64))?,
            gpu.pinned::<u8>(64)?,
            gpu.managed::<u8>(64)?,
            kernel(&gpu, "add"),
        ));
        unsafe { capture.launch(&slow_add).run((&mut state, 64usize, 1u32))? };
        capture.copy(&state, &mut output)
    })?;
    // It would take the place of a buffer that was freed.
    let bystander = stream.upload(&[0u32; 64])?;
    stream.replay(&graph)?;
    stream.replay(&graph)?;
    drop(graph);
    assert_eq!((stream.download(&output)?, stream.download(&bystander)?), (vec![9; 64], vec![0; 64]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_failed_capture_leaves_nothing_behind() {
    alone(|| {
        let (gpu, stream) = setup();
        let (quick_add, mut data) = (kernel(&gpu, "add"), stream.zeros::<u32>(1)?);
        let failed = gpu.capture(|capture| {
            capture.fill(&mut data, 1)?;
            unsafe { capture.launch(&quick_add).block(4096).run((&mut data, 1usize, 1u32)) }
        });
        refused(failed, &["launching `add`"]);
        let panicked = panic::catch_unwind(AssertUnwindSafe(|| {
            gpu.capture(|capture| capture.fill(&mut data, 2).map(|()| panic!("in a capture")))
        }));
        assert!(panicked.is_err());
        let broken = gpu.capture(|capture| {
            capture.fill(&mut data, 3).map(|()| assert!(driver::ctx_synchronize().is_err()))
        });
        assert!(broken.unwrap_err().to_string().contains("ending the capture"));

        // This fails while any capture is open.
        driver::ctx_synchronize()?;
        gpu.synchronize()?;
        add(&stream, &quick_add, &mut data, 5)?;
        assert_eq!(stream.download(&data)?, [5]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_waiting_for_the_whole_context_spares_captures() -> Result<()> {
    let (gpu, stream) = setup();
    let mut data = stream.zeros::<u8>(1)?;
    let graph = thread::scope(|scope| {
        gpu.capture(|capture| {
            assert!(gpu.synchronize().unwrap_err().to_string().contains("during a capture"));
            scope.spawn(|| gpu.synchronize().unwrap());
            thread::sleep(Duration::from_millis(50));
            capture.fill(&mut data, 7)
        })
    })?;
    stream.replay(&graph)?;
    assert_eq!(stream.download(&data)?, [7]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_raw_calls_can_be_captured() -> Result<()> {
    let (gpu, stream) = setup();
    let (from, mut to) = (stream.upload(&[1u8, 2])?, stream.zeros::<u8>(2)?);
    let graph = gpu.capture(|capture| {
        let copy = |to, from| unsafe { driver::memcpy_async(to, from, 2, capture.as_raw()) };
        Ok(capture.with_raw(&from, |from| capture.with_raw_mut(&mut to, |to| copy(to, from)))???)
    })?;
    drop(from);
    let _bystander = stream.zeros::<u8>(2)?;
    gpu.stream()?.replay(&graph)?;
    assert_eq!(stream.download(&to)?, [1, 2]);
    Ok(())
}

/// Runs `body` while other threads keep at least one capture open, for up to 10 s.
fn among_captures(gpu: &Context, body: impl FnOnce() -> Result<()>) -> Result<()> {
    let (is_over, start) = (AtomicBool::new(false), Instant::now());
    thread::scope(|scope| {
        for index in 0..4 {
            let is_over = &is_over;
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) && start.elapsed() < Duration::from_secs(10) {
                    let pause = |_: &_| {
                        thread::sleep(Duration::from_millis(20 + 7 * index));
                        Ok(())
                    };
                    gpu.capture(pause).unwrap();
                }
            });
        }
        thread::sleep(Duration::from_millis(100));
        let result = body();
        is_over.store(true, Ordering::Relaxed);
        result
    })
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_new_captures_do_not_starve_a_wait_or_an_unload() {
    alone(|| {
        let (gpu, _) = setup();
        let start = Instant::now();
        among_captures(&gpu, || (0..5).try_for_each(|_| gpu.synchronize()))?;
        assert!(start.elapsed() < Duration::from_secs(2), "{:?}", start.elapsed());

        let module = gpu.compile("__device__ char large[1 << 30];")?;
        let address = module.global::<u8>("large")?.as_raw();
        among_captures(&gpu, || {
            drop(module);
            thread::sleep(Duration::from_secs(1));
            gpu.make_current()?;
            assert!(unsafe { driver::mem_get_address_range(address) }.is_err(), "the module is still loaded");
            Ok(())
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_capture_may_wait_for_another_that_a_synchronize_holds_back() {
    alone(|| {
        let (gpu, stream) = setup();
        let mut data = stream.zeros::<u8>(1)?;
        thread::scope(|scope| {
            gpu.capture(|outer| {
                scope.spawn(|| gpu.synchronize().unwrap());
                thread::sleep(Duration::from_millis(100));
                let inner = scope.spawn(|| gpu.capture(|capture| capture.fill(&mut data, 7)));
                outer.outside(|| stream.replay(&inner.join().unwrap()?))
            })
        })?;
        assert_eq!(stream.download(&data)?, [7]);
        Ok(())
    });
}
