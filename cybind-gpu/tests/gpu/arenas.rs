//! Parts of one buffer that are used on their own, and copies of rows.

use std::thread;
use std::time::Duration;

use cybind_gpu::{Result, SliceMut, Stream, Strides};

use crate::gate::Gate;
use crate::vector_clocks::{count, with_vector_clocks};
use crate::{add, alone, kernel, refused, setup};

#[test]
#[ignore = "needs a GPU"]
fn gpu_owned_and_borrowed_parts_select_what_a_vec_does() -> Result<()> {
    let (gpu, stream) = setup();
    let numbers = Vec::from_iter(0..10u32);
    let mut rest = stream.upload(&numbers)?;
    let mut front = rest.split_to(3)?;
    refused(rest.split_to(8), &["not within 7 elements"]);
    let chunks = rest.into_chunks(3)?;
    let downloads: Vec<_> = chunks.iter().map(|chunk| stream.download(chunk)).collect::<Result<_>>()?;
    assert_eq!(downloads, Vec::from_iter(numbers[3..].chunks(3)));
    drop(chunks);
    // It would take the place of the memory if that had been freed with the other parts.
    let _bystander = stream.zeros::<u32>(10)?;
    add(&gpu.stream()?, &kernel(&gpu, "slow_add"), &mut front, 0x100)?;
    assert_eq!(stream.download(&front.cast::<u16>()?)?, [0x100, 0, 0x101, 0, 0x102, 0]);
    refused(stream.zeros::<u8>(3)?.cast::<u16>(), &["no whole number"]);
    refused(stream.zeros::<u8>(3)?.into_chunks(0), &["0 elements"]);

    let mut arena = stream.zeros::<u8>(8)?;
    let mut free = arena.slice_mut(..)?;
    let (first, second) = (free.split_to(1)?, free.split_to(2)?);
    refused(free.split_to(6), &["not within 5 elements"]);
    let (third, last) = free.into_split_at(2)?;
    for (part, value) in [first, second, third].into_iter().chain(last.into_chunks(2)?).zip(1..) {
        stream.fill(part, value)?;
    }
    let halves: Vec<_> =
        arena.slice(..)?.chunks(5)?.map(|half| stream.download(half)).collect::<Result<_>>()?;
    assert_eq!(halves, [&[1, 2, 2, 3, 3][..], &[4, 4, 5]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_part_does_not_wait_for_a_graph_or_an_upload_on_other_parts() {
    alone(|| {
        let (gpu, held) = setup();
        let (free, gate) = (gpu.stream()?, Gate::new(&gpu)?);
        let mut large = held.zeros::<u8>(3 + (16 << 20))?;
        let [mut left, mut middle, mut right] = [(); 3].map(|()| large.split_to(1).unwrap());
        let graph = gpu.capture(|capture| capture.fill(&mut left, 1).and(capture.fill(&mut right, 3)))?;
        let host = vec![7; large.len()];
        thread::scope(|scope| {
            gate.holding(&held, || {
                held.replay(&graph)?;
                scope.spawn(|| held.upload_into(&host, &mut large).unwrap());
                thread::sleep(Duration::from_millis(100));
                free.fill(&mut middle, 2)?;
                assert_eq!(free.download(&middle)?, [2]);
                Ok(())
            })
        })?;
        assert_eq!((free.download(&left)?, free.download(&right)?), (vec![1], vec![3]));
        assert!(free.download(&large)? == host);
        Ok(())
    });
}

#[test]
fn a_part_of_a_large_arena_waits_for_no_work_that_the_host_saw_end() {
    with_vector_clocks(|gpu, _| {
        let free = gpu.stream()?;
        for busy in [gpu.stream()?, gpu.per_thread_stream()?] {
            let waits: [&dyn Fn() -> Result<()>; 3] =
                [&|| busy.synchronize(), &|| gpu.synchronize(), &|| gpu.synchronize_own_streams()];
            for synchronize in waits {
                let mut parts = busy.uninit::<u8>(64)?.into_chunks(1)?;
                parts.iter_mut().try_for_each(|part| busy.fill(part, 1))?;
                synchronize()?;
                busy.fill(&mut parts[63], 2)?;
                let before = count(c"fake_waits");
                for part in &parts[..63] {
                    assert_eq!(free.download(part)?, [1]);
                }
                assert_eq!(count(c"fake_waits"), before);
                assert_eq!(free.download(&parts[63])?, [2]);
                assert_eq!(count(c"fake_waits"), before + 1);
            }
        }
        assert_eq!(count(c"fake_races"), 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_first_of_64_parts_does_not_wait_for_the_last() {
    alone(|| {
        let (gpu, held) = setup();
        let (free, gate, quick_add) = (gpu.stream()?, Gate::new(&gpu)?, kernel(&gpu, "add"));
        let mut parts = held.uninit::<u32>(64)?.into_chunks(1)?;
        parts.iter_mut().try_for_each(|part| held.fill(part, 1))?;
        gpu.synchronize()?;
        gate.holding(&held, || {
            add(&held, &quick_add, &mut parts[63], 1)?;
            assert_eq!(free.download(&parts[0])?, [1]);
            Ok(())
        })?;
        assert_eq!(free.download(&parts[63])?, [2]);
        Ok(())
    });
}

fn check_rows(stream: &Stream, from: &mut SliceMut<'_, u16>, to: &mut SliceMut<'_, u16>) -> Result<()> {
    let numbers = Vec::from_iter(0..from.len() as u16);
    stream.upload_into(&numbers, &mut *from)?;
    for (rows, columns, from_stride, to_stride) in
        [(7, 3, 5, 11), (3, 301, 333, 301), (1, 4, 0, 0), (0, 4, 9, 9), (5, 0, 9, 9)]
    {
        let mut expected = vec![9999; to.len()];
        stream.fill(&mut *to, 9999)?;
        for row in 0..rows {
            expected[3 + row * to_stride..][..columns]
                .copy_from_slice(&numbers[1 + row * from_stride..][..columns]);
        }
        stream.copy_2d(
            from.slice(1..)?,
            to.slice_mut(3..)?,
            Strides { rows, columns, from_stride, to_stride },
        )?;
        assert_eq!(stream.download(&*to)?, expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU with 3 GB"]
fn gpu_rows_are_copied_between_any_memories_and_spare_the_gaps() -> Result<()> {
    let (gpu, stream) = setup();
    let memory = || Ok::<_, cybind_gpu::Error>((stream.zeros(1000)?, gpu.pinned(1000)?, gpu.managed(1000)?));
    let (mut from, mut to) = (memory()?, memory()?);
    for mut source in [(&mut from.0).into(), (&mut from.1).into(), (&mut from.2).into()] {
        for mut target in [(&mut to.0).into(), (&mut to.1).into(), (&mut to.2).into()] {
            check_rows(&stream, &mut source, &mut target)?;
        }
    }
    let mut copy = |rows, from_stride, to_stride| {
        stream.copy_2d(&from.0, &mut to.0, Strides { rows, columns: 10, from_stride, to_stride })
    };
    refused(copy(2, 9, 10), &["source", "stride of only 9"]);
    refused(copy(2, 10, 991), &["destination", "needs 1001 elements, but has 1000"]);
    refused(copy(usize::MAX, usize::MAX, 10), &["source", "but has 1000"]);

    // The driver takes no such pitch.
    const FAR: usize = (1 << 31) + 5;
    let mut wide = stream.zeros::<u8>(FAR + 2)?;
    let strides = Strides { rows: 2, columns: 2, from_stride: 2, to_stride: FAR };
    stream.copy_2d(&stream.upload(&[1, 2, 3, 4])?, &mut wide, strides)?;
    assert_eq!(stream.download(wide.slice(FAR - 1..)?)?, [0, 3, 4]);
    Ok(())
}
