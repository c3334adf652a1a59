use cybind_gpu::{ArgumentList, Buffer, Context, Graph, Kernel, Managed, Pinned, Result, Stream};

pub fn work_on_memory_that_the_host_reads(stream: &Stream, mut pinned: Pinned<u8>) -> Result<u8> {
    let values = pinned.host()?;
    stream.fill(&mut pinned, 1)?; // E0502
    Ok(values[0])
}

pub fn work_on_memory_that_the_host_writes(stream: &Stream, mut managed: Managed<u8>, mut to: Buffer<u8>) -> Result<()> {
    let values = managed.host_mut()?;
    stream.copy(&managed, &mut to)?; // E0502
    values[0] = 1;
    Ok(())
}

pub fn a_host_view_that_outlives_its_memory(pinned: Pinned<u8>) -> Result<u8> {
    let values = pinned.host()?;
    drop(pinned); // E0505
    Ok(values[0])
}

pub fn a_slice_that_outlives_its_buffer(stream: &Stream, buffer: Buffer<u8>) -> Result<Vec<u8>> {
    let slice = buffer.slice(..)?;
    drop(buffer); // E0505
    stream.download(slice)
}

pub fn a_copy_onto_itself(stream: &Stream, mut buffer: Buffer<u8>) -> Result<()> {
    stream.copy(&buffer, &mut buffer) // E0502
}

pub fn two_writable_slices(stream: &Stream, mut buffer: Buffer<u8>) -> Result<()> {
    let first = buffer.slice_mut(..4)?;
    let second = buffer.slice_mut(2..6)?; // E0499
    stream.copy(first, second)
}

pub fn one_buffer_as_input_and_output(stream: &Stream, kernel: &Kernel, mut buffer: Buffer<u8>) -> Result<()> {
    unsafe { stream.launch(kernel).run((&buffer, &mut buffer)) } // E0502
}

pub fn a_replay_on_memory_that_the_host_reads(stream: &Stream, graph: &Graph, mut pinned: Pinned<u8>) -> Result<u8> {
    let values = pinned.host()?;
    stream.replay_with(graph, (&mut pinned,))?; // E0502
    Ok(values[0])
}

pub fn a_list_that_outlives_its_memory(stream: &Stream, kernel: &Kernel, mut pinned: Pinned<u8>) -> Result<()> {
    let mut list = ArgumentList::new();
    list.push(Some(&mut pinned));
    let _values = pinned.host()?; // E0502
    unsafe { stream.launch(kernel).run(&list) }
}

pub fn a_part_that_outlives_its_arena(stream: &Stream, mut arena: Buffer<u8>) -> Result<()> {
    let part = arena.slice_mut(..)?.split_to(1)?;
    stream.fill(&mut arena, 1)?; // E0499
    stream.fill(part, 2)
}

pub fn a_capture_that_escapes(gpu: &Context) {
    let mut kept = None;
    let _ = gpu.capture(|capture| Ok(kept = Some(capture))); // E0521
}

pub fn a_launch_without_unsafe(stream: &Stream, kernel: &Kernel) -> Result<()> {
    stream.launch(kernel).run(()) // E0133
}

pub fn a_binary_without_unsafe(bytes: &[u8]) {
    let _ = cybind_gpu::Image::from_bytes(bytes); // E0133
}

pub fn an_address_without_unsafe(gpu: &Context) {
    let _ = Buffer::<u8>::from_raw(gpu, 4096, 1); // E0133
}
