//! Readings against those of `nvidia-smi`.

use std::path::Path;
use std::process::Command;
use std::thread;

use cybind_gpu::ErrorKind;
use cybind_gpu::nvml::{self, Clock, Device, ProcessKind};
use test_support::child;

use super::{assert_refused, is_send_and_sync, stream};

fn smi(device: Device, query: &str) -> String {
    let output = Command::new("nvidia-smi")
        .args([query, "--format=csv,noheader,nounits", "--id", &device.index().unwrap().to_string()])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn without_nvml_each_start_is_an_error() {
    is_send_and_sync::<Device>();
    let configure = |command: &mut Command, folder: &Path| {
        command.env("CYBIND_NVML_PATH", folder.join("absent.so"));
    };
    child::run("without NVML", configure, |_| {
        for error in
            [Device::all().unwrap_err(), Device::new(0).unwrap_err(), nvml::driver_version().unwrap_err()]
        {
            assert!(
                error.kind() == ErrorKind::Unavailable && error.to_string().contains("absent.so"),
                "{error}"
            );
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_device_is_the_one_that_cuda_and_nvidia_smi_know() {
    let cuda = stream().context().device();
    let (device, all) = (Device::from_cuda(cuda).unwrap(), Device::all().unwrap());
    assert!(all.contains(&device));
    assert_eq!(Device::new(device.index().unwrap()).unwrap(), device);
    assert_eq!(unsafe { Device::from_raw(device.as_raw()) }.unwrap(), device);
    assert_refused(Device::new(1 << 32), "there is no GPU 4294967296");
    let uuid = String::from_iter(cuda.uuid().unwrap().map(|byte| format!("{byte:02x}")));
    assert_eq!(device.uuid().unwrap().replace('-', ""), format!("GPU{uuid}"));

    let name = thread::spawn(move || device.name().unwrap()).join().unwrap();
    let found = [name, device.uuid().unwrap(), device.pci_bus_id().unwrap(), nvml::driver_version().unwrap()];
    assert_eq!(found.join(", "), smi(device, "--query-gpu=name,uuid,pci.bus_id,driver_version"));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_readings_are_those_of_nvidia_smi() {
    // Other tests start and end processes.
    crate::turns::own_the_gpu();
    let stream = stream();
    let device = Device::from_cuda(stream.context().device()).unwrap();
    let _held = stream.upload(&vec![0u8; 256 << 20]).unwrap();
    let check = |field: &str, found: f64, tolerance: f64| {
        let expected: f64 = smi(device, &format!("--query-gpu={field}")).parse().unwrap();
        assert!((found - expected).abs() <= tolerance, "{field}: {found}, not {expected}");
    };
    let (memory, limit) = (device.memory().unwrap(), device.power_limit().unwrap());
    check("memory.total", (memory.total >> 20) as f64, 1.0);
    check("memory.reserved", (memory.reserved >> 20) as f64, 1.0);
    assert!(
        memory.used >= 256 << 20
            && (memory.used + memory.free + memory.reserved).abs_diff(memory.total) < 1 << 20
    );
    check("enforced.power.limit", limit, 0.01);
    // These move while other tests run.
    check("temperature.gpu", device.temperature().unwrap().into(), 10.0);
    check("power.draw", device.power().unwrap(), limit / 3.0);
    check("clocks.mem", device.clock(Clock::Memory).unwrap().into(), 0.0);
    for (clock, field) in [(Clock::Graphics, "gr"), (Clock::Sm, "sm"), (Clock::Memory, "mem")] {
        check(&format!("clocks.max.{field}"), device.max_clock(clock).unwrap().into(), 0.0);
    }
    for clock in [Clock::Graphics, Clock::Sm, Clock::Video] {
        assert!((1..=device.max_clock(clock).unwrap()).contains(&device.clock(clock).unwrap()), "{clock:?}");
    }

    // In a container the ids may be the host's, so this process is known only by what it holds.
    let processes = device.processes().unwrap();
    let listed = smi(device, "--query-compute-apps=pid");
    let is_ours = |process: &nvml::Process| {
        process.kind == ProcessKind::Compute
            && process.memory >= Some(256 << 20)
            && listed.lines().any(|pid| pid == process.pid.to_string())
    };
    assert!(processes.iter().any(is_ours), "{processes:?} and {listed}");
    let names = smi(device, "--query-compute-apps=process_name");
    let mut named =
        processes.iter().filter(|process| is_ours(process)).filter_map(|process| process.name.as_ref());
    assert!(named.all(|name| names.contains(name)), "{processes:?} and {names}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_busy_gpu_shows_its_load() {
    let (stream, delay) = (stream(), super::Delay::new());
    let device = Device::from_cuda(stream.context().device()).unwrap();
    let is_busy = |_| {
        delay.hold(&stream);
        stream.synchronize().unwrap();
        let load = device.load().unwrap();
        (80..=100).contains(&load.gpu_percent) && load.memory_percent < load.gpu_percent
    };
    assert!((0..100).any(is_busy));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_example_names_the_gpu() {
    let name = smi(Device::new(0).unwrap(), "--query-gpu=name");
    test_support::run(&mut crate::examples::example("smi")).expect(0).prints(&[
        &format!("GPU 0: {name}"),
        " MiB",
        " °C",
    ]);
}
