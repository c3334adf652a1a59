//! Lists the GPUs. No `unsafe` is needed.
//!
//! `cargo run --example device_query --features ctk-13-4,driver`

use std::process::ExitCode;

use cybind_cuda::v13_4::driver::{self, sys};

fn main() -> ExitCode {
    list_devices().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn list_devices() -> cybind_cuda::Result<()> {
    driver::init(0)?;
    println!("driver for CUDA {}, in {}", driver::loaded_version()?, driver::loaded_path()?.display());

    for ordinal in 0..driver::device_get_count()? {
        let device = driver::device_get(ordinal)?;
        let attribute = |attribute| driver::device_get_attribute(attribute, device);
        let major = attribute(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;

        println!("GPU {ordinal}: {}", driver::device_get_name(device)?.to_string_lossy());
        println!("  compute capability  {major}.{minor}");
        println!("  multiprocessors     {}", attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?);
        println!("  memory              {} MiB", driver::device_total_mem(device)? >> 20);
        println!("  PCI bus             {}", driver::device_get_pci_bus_id(device)?.to_string_lossy());
    }
    Ok(())
}
