//! Memory that several threads, streams or replays use.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use cudarc::driver::{PushKernelArg, sys};
use cybind_gpu::Context;

use crate::rivals::{ONE_THREAD, Rivals};
use crate::{Outcome, compare_timed, size, time};

const LAUNCHES: u32 = 500;

pub fn run(gpu: &Context) -> Outcome {
    let rivals = Rivals::new(gpu)?;
    [2, 8, 16].into_iter().try_for_each(|threads| readers(&rivals, threads))?;
    [1 << 20, 16 << 20, 256 << 20].into_iter().try_for_each(|bytes| beside_an_upload(&rivals, bytes))?;
    for count in [10, 100, 1000] {
        replays(&rivals, &rivals, count, "")?;
        replays(&rivals, &rivals.on_another_stream()?, count, ", which a second stream loaded")?;
    }
    Ok(())
}

fn readers(first: &Rivals, threads: usize) -> Outcome {
    let all: Vec<Rivals> = (0..threads).map(|_| first.on_another_stream()).collect::<Outcome<_>>()?;
    let (weights, their_weights) = (first.ours.upload(&[1u8; 64])?, first.theirs.clone_htod(&[1u8; 64])?);
    // The time from the first thread's start to the last one's end, for one of all the launches.
    let round = |launch: &(dyn Fn(&Rivals) + Sync)| {
        let barrier = Barrier::new(threads);
        let work = |own: &Rivals| {
            barrier.wait();
            let start = Instant::now();
            (0..LAUNCHES).for_each(|_| launch(own));
            own.ours.synchronize().unwrap();
            (start, Instant::now())
        };
        let (starts, ends): (Vec<_>, Vec<_>) = thread::scope(|scope| {
            let running = Vec::from_iter(all.iter().map(|own| scope.spawn(|| work(own))));
            running.into_iter().map(|thread| thread.join().unwrap()).unzip()
        });
        Ok((*ends.iter().max().unwrap() - *starts.iter().min().unwrap()) / (LAUNCHES * threads as u32))
    };
    // SAFETY: the kernel touches no memory.
    let mut ours = || round(&|own| unsafe { own.ours.launch(&own.pause).run((&weights, 0u64)).unwrap() });
    let mut cudarc = || {
        round(&|own| unsafe {
            own.theirs
                .launch_builder(&own.their_pause)
                .arg(&their_weights)
                .arg(&0u64)
                .launch(ONE_THREAD)
                .unwrap();
        })
    };
    let title = format!("A launch, when {threads} threads read one buffer");
    compare_timed(&title, 40, &mut [("ours", &mut ours), ("cudarc", &mut cudarc)])
}

fn beside_an_upload(rivals: &Rivals, bytes: usize) -> Outcome {
    let (Rivals { ours, theirs, pause, their_pause }, loader) = (rivals, rivals.on_another_stream()?);
    let host = vec![1u8; bytes];
    let (mut arena, mut their_arena) = (ours.zeros::<u8>(64 + bytes)?, theirs.alloc_zeros::<u8>(64 + bytes)?);
    ours.synchronize()?;
    // The longest of the launches that are made during one upload.
    let round = |upload: &mut (dyn FnMut() + Send), launch: &mut dyn FnMut() -> Outcome| {
        thread::scope(|scope| {
            let (uploading, mut longest) = (scope.spawn(upload), Duration::ZERO);
            while !uploading.is_finished() {
                longest = longest.max(time(&mut *launch)?);
                ours.synchronize()?;
            }
            Ok(longest)
        })
    };
    // SAFETY: the kernel touches no memory.
    let mut split = || {
        let (mut small, mut large) = arena.split_at_mut(64)?;
        round(&mut || loader.ours.upload_into(&host, &mut large).unwrap(), &mut || unsafe {
            Ok(ours.launch(pause).run((&mut small, 0u64))?)
        })
    };
    let mut cudarc = || {
        let (mut small, mut large) = their_arena.split_at_mut(64);
        let mut upload =
            || loader.theirs.memcpy_htod(&host, &mut large).and(loader.theirs.synchronize()).unwrap();
        round(&mut upload, &mut || unsafe {
            Ok(theirs.launch_builder(their_pause).arg(&mut small).arg(&0u64).launch(ONE_THREAD).map(drop)?)
        })
    };
    let title = format!("The slowest launch on a part of a buffer, while {} go to another part", size(bytes));
    compare_timed(&title, 11, &mut [("ours", &mut split), ("cudarc", &mut cudarc)])
}

/// The graph has one launch for each buffer. The time is that of the call alone.
fn replays(rivals: &Rivals, loader: &Rivals, count: usize, note: &str) -> Outcome {
    let Rivals { ours, theirs, pause, their_pause } = rivals;
    let weights: Vec<_> = (0..count).map(|_| loader.ours.upload(&[1u8; 64])).collect::<Result<_, _>>()?;
    let their_weights: Vec<_> =
        (0..count).map(|_| loader.theirs.clone_htod(&[1u8; 64])).collect::<Result<_, _>>()?;
    loader.theirs.synchronize()?;
    // SAFETY: the kernel touches no memory.
    let graph = ours.context().capture(|capture| {
        weights.iter().try_for_each(|weight| unsafe { capture.launch(pause).run((weight, 0u64)) })
    })?;
    theirs.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
    for weight in &their_weights {
        // SAFETY: as above.
        unsafe { theirs.launch_builder(their_pause).arg(weight).arg(&0u64).launch(ONE_THREAD)? };
    }
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let their_graph = theirs.end_capture(flags)?.ok_or("the graph is empty")?;

    let then_wait = |time: Duration| Ok(ours.synchronize().map(|()| time)?);
    let mut replay = || then_wait(time(|| ours.replay(&graph))?);
    let mut cudarc = || then_wait(time(|| their_graph.launch())?);
    let title = format!("Replay of a graph over {count} buffers{note}");
    compare_timed(&title, 100, &mut [("ours", &mut replay), ("cudarc", &mut cudarc)])
}
