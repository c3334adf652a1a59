//! nvCOMP's portable module on a GPU, against the CPU.

use std::ptr::null_mut;

use cybind_cuda::nvcomp::{self, sys};

use crate::device::{DeviceArray, use_gpu};

const CHUNK: usize = 20_000;

/// Decodes one block of the LZ4 format.
fn decode(block: &[u8]) -> Vec<u8> {
    fn length(nibble: u8, input: &mut impl Iterator<Item = u8>) -> usize {
        let (mut length, mut goes_on) = (usize::from(nibble), nibble == 15);
        while goes_on {
            let byte = input.next().unwrap();
            (length, goes_on) = (length + usize::from(byte), byte == 255);
        }
        length
    }
    let (mut input, mut output) = (block.iter().copied(), Vec::new());
    while let Some(token) = input.next() {
        let literals = length(token >> 4, &mut input);
        output.extend(input.by_ref().take(literals));
        let Some((low, high)) = input.next().zip(input.next()) else { break };
        let distance = usize::from(u16::from_le_bytes([low, high]));
        for _ in 0..length(token & 15, &mut input) + 4 {
            output.push(output[output.len() - distance]);
        }
    }
    output
}

/// The addresses of `buffers`, in device memory.
fn addresses(buffers: &[DeviceArray<u8>]) -> DeviceArray<usize> {
    DeviceArray::new(&Vec::from_iter(buffers.iter().map(|buffer| buffer.ptr() as usize)))
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_lz4_chunks_come_back_from_the_gpu_and_from_the_cpu() -> cybind_cuda::Result<()> {
    use_gpu();
    println!("nvCOMP {}", nvcomp::loaded_version()?);
    let text = String::from_iter((0..2500).map(|line| format!("line {line} holds {}\n", line * line % 97)));
    let chunks: Vec<&[u8]> = text.as_bytes().chunks(CHUNK).collect();
    let (count, total, stream) = (chunks.len(), text.len(), null_mut());
    let input = Vec::from_iter(chunks.iter().map(|chunk| DeviceArray::new(chunk)));
    let sizes = DeviceArray::new(&Vec::from_iter(chunks.iter().map(|chunk| chunk.len())));
    let buffers = |size: usize| Vec::from_iter(chunks.iter().map(|_| DeviceArray::<u8>::zeroed(size)));
    let (packing, unpacking) = (Default::default(), Default::default());
    let (packed_sizes, unpacked_sizes) = (DeviceArray::zeroed(count), DeviceArray::zeroed(count));
    let failed = || DeviceArray::new(&vec![sys::nvcompErrorInternal; count]);
    unsafe {
        let packed = buffers(nvcomp::batched_lz4_compress_get_max_output_chunk_size(CHUNK, packing)?);
        let room: usize = nvcomp::batched_lz4_compress_get_temp_size(count, CHUNK, packing, total, stream)?;
        let (from, to, scratch) = (addresses(&input), addresses(&packed), DeviceArray::<u8>::zeroed(room));
        let statuses = failed();
        nvcomp::batched_lz4_compress_async(
            from.ptr().cast(),
            sizes.ptr(),
            CHUNK,
            count,
            scratch.ptr().cast(),
            room,
            to.ptr().cast(),
            packed_sizes.ptr(),
            packing,
            statuses.ptr(),
            stream,
        )?;
        for ((packed, size), chunk) in packed.iter().zip(packed_sizes.read()).zip(&chunks) {
            assert!(size < chunk.len() && decode(&packed.read()[..size]) == *chunk);
        }

        let unpacked = buffers(CHUNK);
        let room: usize =
            nvcomp::batched_lz4_decompress_get_temp_size(count, CHUNK, unpacking, total, stream)?;
        let (from, to, scratch) = (to, addresses(&unpacked), DeviceArray::<u8>::zeroed(room));
        let statuses = failed();
        nvcomp::batched_lz4_decompress_async(
            from.ptr().cast(),
            packed_sizes.ptr(),
            sizes.ptr(),
            unpacked_sizes.ptr(),
            count,
            scratch.ptr().cast(),
            room,
            to.ptr().cast(),
            unpacking,
            statuses.ptr(),
            stream,
        )?;
        assert_eq!((statuses.read(), unpacked_sizes.read()), (vec![sys::nvcompSuccess; count], sizes.read()));
        for (unpacked, chunk) in unpacked.iter().zip(&chunks) {
            assert!(unpacked.read().starts_with(chunk));
        }
    }
    Ok(())
}
