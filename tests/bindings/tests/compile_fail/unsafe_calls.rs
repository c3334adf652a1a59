use cybind_cuda::v13_4::{driver, runtime};

fn main() {
    driver::mem_free(0).unwrap(); // E0133
    runtime::device_reset().unwrap(); // E0133
    let _ = driver::sys::CUlaunchAttributeValue::default().priority; // E0133
}
