//! Buffers, slices, copies and fills, against the same operations on a `Vec`.

use std::fmt::Debug;
use std::ops::Bound;

use cybind_gpu::bytemuck::{self, Pod, Zeroable};
use cybind_gpu::{Result, Stream};

use crate::{add, kernel, refused, second_context, setup};

#[test]
#[ignore = "needs a GPU"]
fn gpu_new_memory_is_zero_even_when_it_is_reused() -> Result<()> {
    let (gpu, stream) = setup();
    for _ in 0..3 {
        let (mut buffer, mut pinned, mut managed) = (stream.zeros(999)?, gpu.pinned(999)?, gpu.managed(999)?);
        assert_eq!(
            (&stream.download(&buffer)?[..], pinned.host()?, managed.host()?),
            (&[0u16; 999][..], &[0u16; 999][..], &[0u16; 999][..])
        );
        stream.fill(&mut buffer, 7)?;
        pinned.host_mut()?.fill(7);
        managed.host_mut()?.fill(7);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_slices_select_what_a_vec_does() -> Result<()> {
    let (gpu, stream) = setup();
    let mut expected = Vec::from_iter(0..100u32);
    let mut buffer = stream.upload(&expected)?;
    assert_eq!((buffer.len(), buffer.is_empty(), buffer.context()), (100, false, &gpu));
    assert!(format!("{buffer:?}").starts_with("Buffer<u32> { len: 100"));

    let middle = buffer.slice(10..=59)?;
    assert_eq!((middle.len(), middle.is_empty(), middle.as_raw()), (50, false, buffer.as_raw() + 40));
    assert_eq!(stream.download(middle.slice(5..)?)?, expected[15..60]);
    assert_eq!(stream.download(middle.split_at(7)?.1)?, expected[17..60]);
    assert_eq!(stream.download(buffer.split_at(7)?.0)?, expected[..7]);
    assert_eq!(stream.download(middle.cast::<u8>()?)?, bytemuck::cast_slice::<u32, u8>(&expected[10..60]));

    let (mut left, mut right) = buffer.split_at_mut(50)?;
    stream.copy(left.slice(..10)?, right.slice_mut(40..)?)?;
    expected.copy_within(..10, 90);
    stream.upload_into(&[7, 8], left.split_at_mut(2)?.0)?;
    expected[..2].copy_from_slice(&[7, 8]);
    stream.fill(right.slice_mut(..2)?.cast::<u64>()?, 1)?;
    expected[50..52].copy_from_slice(&[1, 0]);
    let mut got = [0; 100];
    stream.download_into(&buffer, &mut got)?;
    assert_eq!(got[..], expected);

    refused(buffer.slice(..101), &["0..101", "100 elements"]);
    refused(buffer.slice((Bound::Included(5), Bound::Excluded(4))), &["5..4"]);
    refused(buffer.slice((Bound::Excluded(usize::MAX), Bound::Unbounded)), &["not within"]);
    refused(buffer.slice_mut(..=usize::MAX), &["not within"]);
    refused(buffer.split_at_mut(101), &["not within"]);
    refused(buffer.slice(..3)?.cast::<u64>(), &["12 bytes", "u64"]);
    refused(buffer.slice(1..3)?.cast::<u64>(), &["not aligned"]);
    refused(buffer.slice(..)?.cast::<()>(), &["no whole number"]);
    refused(stream.download_into(&buffer, &mut [0; 99]), &["100 elements to 99"]);
    refused(stream.upload_into(&[0; 101], &mut buffer), &["101 elements to 100"]);
    refused(stream.copy(&stream.zeros(3)?, &mut buffer), &["3 elements to 100"]);
    Ok(())
}

fn check_fill<T: Pod + PartialEq + Debug>(stream: &Stream, value: T) -> Result<()> {
    for len in [1, 2, 37] {
        let mut expected = vec![T::zeroed(); len + 2];
        expected[1..=len].fill(value);
        let (mut buffer, mut pinned) = (stream.zeros(len + 2)?, stream.context().pinned(len + 2)?);
        stream.fill(buffer.slice_mut(1..=len)?, value)?;
        stream.fill(pinned.slice_mut(1..=len)?, value)?;
        assert_eq!((&stream.download(&buffer)?[..], pinned.host()?), (&expected[..], &expected[..]));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_fill_takes_elements_of_any_size() -> Result<()> {
    let (_, stream) = setup();
    check_fill(&stream, 7u8)?;
    check_fill(&stream, 0x0102u16)?;
    check_fill(&stream, 1.5f32)?;
    check_fill(&stream, -1i64)?;
    check_fill(&stream, std::f64::consts::PI)?;
    check_fill(&stream, [1u8, 2, 3])?;
    check_fill(&stream, [1u16, 2, 3, 4, 5])?;
    check_fill(&stream, [1u32, 2, 3])?;

    // Four bytes at an odd address.
    let mut bytes = stream.zeros::<u8>(10)?;
    stream.fill(bytes.slice_mut(1..9)?.cast()?, [1u8, 2, 3, 4])?;
    assert_eq!(stream.download(&bytes)?, [0, 1, 2, 3, 4, 1, 2, 3, 4, 0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_host_waits_for_pinned_and_managed_memory() -> Result<()> {
    let (gpu, stream) = setup();
    let slow_add = kernel(&gpu, "slow_add");
    let (mut pinned, mut managed, mut buffer) = (gpu.pinned(3)?, gpu.managed(3)?, stream.zeros(3)?);
    pinned.host_mut()?.copy_from_slice(&[1, 2, 3]);
    add(&stream, &slow_add, &mut pinned, 10)?;
    assert_eq!(pinned.host()?, [11, 12, 13]);

    // The host must not overwrite what a copy has yet to read.
    add(&stream, &slow_add, &mut buffer, 1)?;
    stream.copy(&pinned, &mut buffer)?;
    pinned.host_mut()?.fill(0);
    stream.copy(&buffer, &mut managed)?;
    add(&stream, &slow_add, &mut managed, 100)?;
    assert_eq!(managed.host()?, [111, 112, 113]);

    add(&stream, &slow_add, &mut managed, 1)?;
    stream.copy(managed.slice(1..)?, pinned.slice_mut(..2)?)?;
    assert_eq!(pinned.host()?, [113, 114, 0]);
    assert_eq!(
        (stream.download(&pinned)?, stream.download(&managed)?),
        (vec![113, 114, 0], vec![112, 113, 114])
    );

    // A borrowed slice that is page-locked: the driver alone would return before the copy.
    add(&stream, &slow_add, &mut buffer, 1)?;
    stream.download_into(&buffer, pinned.host_mut()?)?;
    assert_eq!(pinned.host()?, [12, 13, 14]);
    add(&stream, &slow_add, &mut buffer, 1)?;
    stream.upload_into(pinned.host()?, &mut buffer)?;
    pinned.host_mut()?.fill(0);
    assert_eq!(stream.download(&buffer)?, [12, 13, 14]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_empty_memory_just_works() -> Result<()> {
    let (gpu, stream) = setup();
    let (mut buffer, mut pinned, managed) =
        (stream.upload::<u32>(&[])?, gpu.pinned(0)?, gpu.managed::<u32>(0)?);
    stream.fill(&mut buffer, 1)?;
    stream.copy(&managed, &mut buffer)?;
    stream.copy(&buffer, &mut pinned)?;
    add(&stream, &kernel(&gpu, "add"), &mut buffer, 1)?;
    assert!(
        stream.download(&buffer)?.is_empty() && pinned.host_mut()?.is_empty() && managed.host()?.is_empty()
    );
    assert!(buffer.is_empty() && stream.zeros::<u8>(0)?.split_at(0)?.1.is_empty());
    assert!(stream.download(stream.zeros::<u8>(4)?.slice(4..)?)?.is_empty());

    let mut units = stream.zeros::<()>(5)?;
    stream.fill(&mut units, ())?;
    assert_eq!((stream.download(&units)?.len(), gpu.pinned::<()>(5)?.host()?.len()), (5, 5));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_sizes_and_alignments_that_cannot_be_are_refused() {
    #[derive(Clone, Copy)]
    #[repr(C, align(512))]
    struct Page([u8; 512]);
    unsafe impl Zeroable for Page {}
    unsafe impl Pod for Page {}

    let (gpu, stream) = setup();
    refused(stream.zeros::<u64>(usize::MAX / 8 + 2), &["overflows", "u64"]);
    refused(stream.zeros::<u8>(usize::MAX), &["overflows"]);
    refused(gpu.pinned::<u32>(usize::MAX / 2), &["overflows"]);
    refused(gpu.pinned::<Page>(1), &["alignment"]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_another_contexts_buffer_is_copied_and_otherwise_refused() -> Result<()> {
    let (gpu, stream) = setup();
    let other = second_context();
    let (far_stream, far_add) = (other.stream()?, kernel(&other, "slow_add"));
    let (mut near, mut far) = (stream.upload(&[1, 2])?, far_stream.zeros(2)?);
    stream.copy(&near, &mut far)?;
    add(&far_stream, &far_add, &mut far, 10)?;
    stream.copy(&far, &mut near)?;
    assert_eq!(stream.download(&near)?, [11, 12]);

    let mut pinned = gpu.pinned(2)?;
    stream.copy(&far, &mut pinned)?;
    add(&far_stream, &far_add, &mut pinned, 10)?;
    assert_eq!(pinned.host()?, [21, 22]);

    refused(stream.fill(&mut far, 0), &["a buffer belongs to another context"]);
    refused(gpu.capture(|capture| capture.copy(&far, &mut near)), &["a buffer belongs to another context"]);
    refused(stream.download(&far), &["a buffer belongs to another context"]);
    refused(add(&stream, &kernel(&gpu, "add"), &mut far, 1), &["a buffer belongs to another context"]);
    refused(add(&stream, &far_add, &mut near, 1), &["the kernel belongs to another context"]);
    refused(stream.replay(&other.capture(|capture| capture.fill(&mut far, 1))?), &["the graph belongs"]);
    refused(stream.record()?.duration_since(&far_stream.record()?), &["two contexts"]);
    Ok(())
}

fn check_long_fill<T: Pod + PartialEq + Debug>(stream: &Stream, value: T) -> Result<()> {
    const LEN: usize = (1 << 32) + 6;
    let mut buffer = stream.zeros::<T>(LEN)?;
    stream.fill(buffer.slice_mut(..LEN - 1)?, value)?;
    for start in [0, 6, 1 << 31, (1 << 32) - 1] {
        assert_eq!(stream.download(buffer.slice(start..start + 2)?)?, [value; 2]);
    }
    assert_eq!(stream.download(buffer.slice(LEN - 2..)?)?, [value, T::zeroed()]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU with 24 GB"]
fn gpu_fills_of_more_than_32_bits_of_elements_are_whole() -> Result<()> {
    crate::turns::own_the_gpu();
    let (_, stream) = setup();
    check_long_fill(&stream, 7u8)?;
    check_long_fill(&stream, 0x0102u16)?;
    check_long_fill(&stream, [1u8, 2, 3])?;
    check_long_fill(&stream, 1.5f32)?;
    stream.synchronize()
}
