//! What the crate keeps for speed: the pool's idle memory, and the staging of large copies.

use std::time::Duration;
use std::{fs, thread};

use cybind_gpu::{Context, Result, Stream};

use crate::vector_clocks::{count, with_vector_clocks};
use crate::{add, alone, driver, kernel, setup};

const MIB: usize = 1 << 20;

/// No two pieces of it are alike.
fn numbers(len: usize, seed: u32) -> Vec<u32> {
    let mut numbers = vec![0; len];
    numbers.iter_mut().step_by(1021).zip(seed..).for_each(|(number, value)| *number = value);
    numbers[len - 1] = seed;
    numbers
}

fn workers() -> usize {
    let is_worker = |name: String| name == "cybind-gpu\n";
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    tasks.filter(|task| fs::read_to_string(task.path().join("comm")).is_ok_and(is_worker)).count()
}

fn set_staging(gpu: &Context, threads: usize, memory: usize) -> Result<()> {
    let mut limits = gpu.limits();
    (limits.staging_threads, limits.staging_memory) = (threads, memory);
    gpu.set_limits(limits).map(|()| assert_eq!(gpu.limits(), limits))
}

/// The lengths leave a last piece that is short, and the offset makes every piece start unaligned.
fn check_round_trip(up: &Stream, down: &Stream, bytes: usize, seed: u32) -> Result<()> {
    let values = numbers(bytes / 4 + 3, seed);
    let mut buffer = down.zeros::<u32>(values.len() + 2)?;
    up.upload_into(&values, buffer.slice_mut(1..=values.len())?)?;
    let found = down.download(&buffer)?;
    assert!(found[1..=values.len()] == values && found[0] == 0 && found[values.len() + 1] == 0);
    Ok(())
}

#[test]
fn staged_copies_are_ordered_whole_and_bounded() {
    with_vector_clocks(|gpu, _| {
        let (first, second) = (gpu.stream()?, gpu.per_thread_stream()?);
        set_staging(gpu, 3, 2 * MIB)?;
        // A short program pins nothing, and starts no thread.
        let (mut buffer, mut host) = (first.uninit::<u8>(31 * MIB)?, vec![0; 31 * MIB]);
        (0..4).try_for_each(|_| first.download_into(&buffer, &mut host))?;
        assert_eq!((count(c"fake_pinned_blocks"), workers()), (0, 0));

        second.fill(&mut buffer, 1)?;
        first.download_into(&buffer, &mut host)?;
        assert!(host == vec![1; 31 * MIB]);
        thread::scope(|scope| {
            scope.spawn(|| check_round_trip(&first, &second, 5 * MIB, 1).unwrap());
            check_round_trip(&second, &first, 6 * MIB, 2)
        })?;
        assert_eq!((count(c"fake_races"), count(c"fake_pinned_blocks")), (0, 6));
        gpu.trim()?;
        assert_eq!((count(c"fake_races"), count(c"fake_pinned_blocks")), (0, 0));
        Ok(())
    });
}

#[test]
fn uploads_that_wait_in_slots_are_whole_and_bounded() {
    with_vector_clocks(|gpu, _| {
        let (first, second) = (gpu.stream()?, gpu.stream()?);
        let mut buffer = second.zeros::<u8>(100_000)?;
        for value in 0..100 {
            first.fill(&mut buffer, 0)?;
            first.upload_into(&vec![value; 100_000], &mut buffer)?;
            assert!(value % 10 < 9 || second.download(&buffer)? == vec![value; 100_000]);
        }
        assert!((1..=4).contains(&count(c"fake_pinned_blocks")));
        set_staging(gpu, 8, 0)?;
        assert_eq!((count(c"fake_races"), count(c"fake_pinned_blocks")), (0, 0));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_copies_are_staged_within_the_limits() {
    alone(|| {
        let (gpu, stream) = setup();
        let other = gpu.stream()?;
        check_round_trip(&stream, &other, 20 * MIB, 1)?;
        assert_eq!((gpu.held()?.staging_memory, workers()), (0, 0));
        for (threads, memory, expected) in
            [(8, 20 * MIB, 16 * MIB), (3, 2 * MIB, 3 * MIB / 2), (1, MIB, 0), (8, 0, 0)]
        {
            set_staging(&gpu, threads, memory)?;
            check_round_trip(&stream, &other, 130 * MIB, 2)?;
            check_round_trip(&gpu.per_thread_stream()?, &stream, 4 * MIB, 3)?;
            assert_eq!(gpu.held()?.staging_memory, expected);
        }

        set_staging(&gpu, 4, 8 * MIB)?;
        let mut buffer = stream.upload(&numbers(5 * MIB, 4))?;
        add(&other, &kernel(&gpu, "slow_add"), buffer.slice_mut(5 * MIB - 1..)?, 10)?;
        assert_eq!(stream.download(&buffer)?.last(), Some(&14));
        thread::scope(|scope| {
            for seed in 0..4 {
                let (stream, own) = (&stream, gpu.stream().unwrap());
                scope.spawn(move || {
                    (0..5).for_each(|_| check_round_trip(stream, &own, 9 * MIB, seed).unwrap())
                });
            }
        });
        assert!(workers() > 0);
        thread::sleep(Duration::from_secs(2));
        assert_eq!(workers(), 0);
        gpu.trim()?;
        assert_eq!(gpu.held()?.staging_memory, 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU with 12 GB"]
fn gpu_the_pool_is_our_own_and_keeps_a_bounded_amount() {
    alone(|| {
        let (gpu, stream) = setup();
        let mut limits = gpu.limits();
        assert_eq!(limits.idle_memory, gpu.memory()?.total / 32);
        assert!(gpu.raw_pool().is_some_and(|own| own != driver::device_get_mem_pool(0).unwrap()));
        let idle_after_dropping = |mebibytes: usize| {
            drop(stream.zeros::<u8>(mebibytes * MIB)?);
            stream.synchronize().and(gpu.held()).map(|held| held.idle_memory / MIB)
        };
        limits.idle_memory = 256 * MIB;
        gpu.set_limits(limits)?;
        // Memory that is in use does not count against the limit.
        let weights = stream.uninit::<u8>(4096 * MIB)?;
        assert_eq!((idle_after_dropping(128)?, gpu.held()?.buffer_memory), (128, 4096 * MIB));
        assert!(idle_after_dropping(1024)? <= 256);
        drop(weights);
        assert!((128..=256).contains(&idle_after_dropping(128)?));
        gpu.trim()?;
        assert_eq!(gpu.held()?.idle_memory, 0);
        limits.idle_memory = 0;
        gpu.set_limits(limits)?;
        assert_eq!(idle_after_dropping(128)?, 0);
        Ok(())
    });
}
