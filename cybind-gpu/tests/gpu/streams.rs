//! Devices, contexts, streams, events and futures.

use std::process::Command;
use std::thread;
use std::time::Duration;

use cybind_gpu::{Context, Device, Priority, Result};
use pollster::block_on;

use crate::driver::{self, sys};
use crate::{add, alone, delay, kernel, refused, second_context, setup};

#[test]
#[ignore = "needs a GPU"]
fn gpu_devices_agree_with_nvidia_smi() -> Result<()> {
    crate::share_the_gpu();
    let devices = Device::all()?;
    let device = Device::new(0)?;
    assert_eq!((devices[0], device.index(), Device::from_raw(device.as_raw())?), (device, 0, device));
    refused(Context::new(devices.len()), &["there is no GPU"]);
    refused(Device::from_raw(-1), &["-1"]);

    let mut smi = Command::new("nvidia-smi");
    smi.args(["--query-gpu=name,compute_cap,uuid,memory.total", "--format=csv,noheader,nounits"]);
    let line = test_support::run(smi.args(["-i", &device.pci_bus_id()?])).expect(0).stdout;
    let [name, capability, uuid, mebibytes] = Vec::from_iter(line.trim().split(", "))[..] else {
        panic!("{line}")
    };
    assert_eq!((&*device.name()?, &*device.compute_capability()?.to_string()), (name, capability));
    assert_eq!(device.uuid()?.map(|byte| format!("{byte:02x}")).concat(), uuid[4..].replace('-', ""));

    let properties = device.properties()?;
    // The driver keeps some for itself.
    assert!(
        (0.9..=1.0).contains(&((properties.total_memory >> 20) as f64 / mebibytes.parse::<f64>().unwrap()))
    );
    // These hold for every compute capability in the CUDA programming guide.
    assert_eq!((properties.warp_size, properties.max_threads_per_block), (32, 1024));
    assert_eq!(
        (properties.max_block, properties.max_grid),
        ([1024, 1024, 64], [i32::MAX as u32, 65535, 65535])
    );
    assert_eq!(properties.has_clusters, device.compute_capability()?.major >= 9);
    assert_eq!(device.attribute(sys::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?, 32);

    let memory = Context::new(0)?.memory()?;
    assert!(memory.used > 0 && memory.used + memory.free == properties.total_memory, "{memory:?}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_context_is_the_primary_one_on_any_thread() {
    alone(|| {
        let (gpu, stream) = setup();
        assert_eq!(gpu.as_raw(), driver::device_primary_ctx_retain(gpu.device().as_raw())?);
        assert_eq!((&Context::new(0)?, stream.context()), (&gpu, &gpu));
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(stream.download(&stream.upload(&[5u8]).unwrap()).unwrap(), [5]));
        });

        let other = second_context();
        assert_eq!(driver::ctx_get_current()?, other.as_raw());
        gpu.make_current()?;
        assert_eq!(driver::ctx_get_current()?, gpu.as_raw());

        let slow_add = kernel(&gpu, "slow_add");
        delay(&stream, &slow_add);
        other.make_current()?;
        gpu.synchronize()?;
        assert!(stream.is_done()?);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_priorities_are_clamped_to_the_gpus() -> Result<()> {
    let (gpu, stream) = setup();
    let got = |priority| gpu.stream_with_priority(priority)?.priority();
    let (least, greatest) = driver::ctx_get_stream_priority_range()?;
    assert_eq!((stream.priority()?, least), (Priority::NORMAL, 0));
    assert_eq!(got(Priority::above_normal(1))?, Priority::above_normal(1));
    assert_eq!(got(Priority::HIGHEST)?, Priority::above_normal(-greatest as u8));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_events_order_and_time_work() -> Result<()> {
    let (gpu, first) = setup();
    let (second, slow_add) = (gpu.stream()?, kernel(&gpu, "slow_add"));
    let start = first.record()?;
    delay(&first, &slow_add);
    let end = first.record()?;
    second.wait(&end)?;
    second.record()?.synchronize()?;
    assert!(end.is_done()? && first.is_done()?);
    // The kernel counts 20 ms on the GPU's own clock.
    assert!(end.duration_since(&start)? > Duration::from_millis(19));
    assert_eq!(start.duration_since(&end)?, Duration::ZERO);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_futures_resolve_after_their_work() -> Result<()> {
    let (gpu, stream) = setup();
    let (slow_add, mut data) = (kernel(&gpu, "slow_add"), stream.zeros::<u32>(4)?);
    for _ in 0..3 {
        add(&stream, &slow_add, &mut data, 1)?;
        block_on(stream.completion()?)?;
        assert!(stream.is_done()?);
    }

    // Many at once: some dropped, one leaked, the rest awaited backwards and after the stream is gone.
    add(&stream, &slow_add, &mut data, 1)?;
    let end = stream.record()?;
    let mut futures = (0..500).map(|_| stream.completion()).collect::<Result<Vec<_>>>()?;
    futures.truncate(400);
    std::mem::forget(futures.pop());
    drop(stream);
    for future in futures.into_iter().rev() {
        block_on(future)?;
        assert!(end.is_done()?);
    }
    assert_eq!(gpu.stream()?.download(&data)?, [4; 4]);
    Ok(())
}
