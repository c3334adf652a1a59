use cybind_gpu::{Argument, Buffer, Capture, Kernel, Stream};

pub fn elements_that_are_not_plain_data(stream: &Stream) {
    let _ = stream.zeros::<bool>(1); // E0277
    let _ = stream.zeros::<&'static u8>(1); // E0277
}

pub fn a_write_through_a_shared_borrow(stream: &Stream, buffer: &Buffer<u8>) {
    let _ = stream.fill(buffer, 0u8); // E0277
    let _ = stream.fill(buffer.slice(..).unwrap(), 0u8); // E0277
}

pub fn a_copy_between_types(stream: &Stream, from: &Buffer<u8>, to: &mut Buffer<f32>) {
    let _ = stream.copy::<u8>(from, to); // E0277
}

pub fn host_memory_that_a_copy_would_outlive(stream: &Stream, from: &Buffer<u8>, to: &mut [u8]) {
    let _ = stream.copy::<u8>(from, to); // E0277
}

pub fn host_memory_for_a_kernel(stream: &Stream, kernel: &Kernel, values: &[f32; 4]) {
    let _ = unsafe { stream.launch(kernel).run((values,)) }; // E0277
}

pub fn device_memory_on_the_host(buffer: &Buffer<u8>) {
    let _ = buffer.host(); // E0599
}

pub fn what_a_capture_cannot_do(capture: &Capture, buffer: &Buffer<u8>) {
    let _ = capture.download(buffer); // E0599
    let _ = capture.upload(&[1u8]); // E0599
    let _ = capture.synchronize(); // E0599
    let _ = capture.stream(); // E0624
}

pub fn a_capture_on_two_threads(capture: &Capture) {
    fn share(_: &impl Sync) {}
    share(capture); // E0277
}

pub struct Forged;
impl Argument for Forged {} // E0277
