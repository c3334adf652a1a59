//! NVML with no `unsafe`. tests/bindings compares its getters with `nvidia-ml-py`.

#![forbid(unsafe_code)]

use std::thread;
use std::time::Duration;

use cybind_cuda::Result;
use cybind_cuda::nvml::{self, Device, EventSet, GpmSample, Value, sys};
use test_support::repository;
use test_support::specs::{PORTABLE_BASE, items, spec};

use super::in_own_process;
use super::samples::{Sample, shared};
use super::sweep::{Case, Effect, list, sweep};

#[test]
fn nine_in_ten_current_functions_need_no_unsafe() {
    let (methods, spec): (&[&str], _) = (listed!(nvml, functions), &spec("nvml").table);
    let is_destructor = |name: &str| {
        spec["handle"]
            .as_table()
            .unwrap()
            .values()
            .any(|it| it.get("destroy").is_some_and(|it| it.as_str() == Some(name)))
    };
    let has_safe_wrapper =
        |name: &str| spec["function"].get(name).is_some_and(|entry| entry.get("safe").is_some());
    let items = items(&repository().join("generated"), "nvml", PORTABLE_BASE).unwrap();
    let current =
        items.iter().filter(|item| item.get("function").is_some() && item.get("deprecated").is_none());
    let (safe, others): (Vec<&str>, Vec<&str>) = current
        .map(|item| item["name"].as_str().unwrap())
        .partition(|name| methods.contains(name) || has_safe_wrapper(name) || is_destructor(name));
    println!("{} are safe, and {} are not: {others:?}", safe.len(), others.len());
    assert!(safe.len() >= 9 * others.len());
}

const GENERATED: &[Case] = listed!(nvml, methods);
const HANDWRITTEN: &[Case] = &[
    case!(Reads, nvml::Device, "nvmlDeviceGetFieldValues", |gpu, a| gpu
        .field_values([(a.next::<i32>(), a.next::<u32>())])),
    case!(Reads, nvml::Device, "nvmlDeviceGetFieldValues with each id", |gpu, a| {
        let scope: u32 = a.next();
        gpu.field_values((0..400).map(|id| (id, scope)))
    }),
];

/// Settings are left out, because they would change the machine.
#[test]
#[ignore = "needs a GPU"]
fn gpu_no_argument_crashes_a_query() {
    let is_query = |case: &Case| {
        ["Get", "Query", "IsMig", "OnSameBoard", "Register"].iter().any(|it| case.function.contains(it))
    };
    in_own_process(|| sweep(&[GENERATED, HANDWRITTEN], is_query));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_fields_events_and_metrics_are_typed() -> Result<()> {
    let gpu = Device::by_index(0)?;
    assert_eq!(Device::all()?.len(), Device::count()? as usize);
    assert_eq!(thread::spawn(move || Device::by_uuid(&gpu.uuid()?)).join().unwrap()?, gpu);

    let values =
        gpu.field_values([sys::NVML_FI_DEV_ECC_CURRENT, sys::NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION, 60_000])?;
    assert_eq!(values[0].as_ref().unwrap().value.as_u64(), Some(gpu.ecc_mode()?.0.0 as u64));
    assert!(matches!(values[1].as_ref().unwrap().value, Value::U64(1..)), "{values:?}");
    assert!(values[2].is_err());
    assert_eq!(
        gpu.field_value(sys::NVML_FI_DEV_POWER_DEFAULT_LIMIT)?.as_u64(),
        Some(gpu.power_management_default_limit()?.into())
    );
    let watts = gpu.samples(sys::NVML_TOTAL_POWER_SAMPLES, 0)?.last().unwrap().value.as_f64() / 1e3;
    assert!((1.0..2000.0).contains(&watts), "{watts}");

    let mut temperature = sys::nvmlTemperature_t::default();
    gpu.temperature_v(&mut temperature)?;
    temperature.version += 1;
    assert!(gpu.temperature_v(&mut temperature).unwrap_err().to_string().contains("`version` must stay"));

    let mut events = EventSet::new()?;
    events.register_events(&gpu, sys::nvmlEventTypeXidCriticalError as u64)?;
    assert_eq!(events.wait(Duration::from_millis(10))?, None);

    if gpu.gpm_support()?.isSupportedDevice != 0 {
        let first = GpmSample::take(&gpu)?;
        thread::sleep(Duration::from_millis(150));
        let second = GpmSample::take(&gpu)?;
        let used = first.metrics(&second, &[sys::NVML_GPM_METRIC_SM_UTIL])?.remove(0)?;
        assert!((0.0..=100.0).contains(&used), "{used}");
        for id in 1..sys::NVML_GPM_METRIC_MAX.0 {
            let _ = (
                first.metrics(&first, &[sys::nvmlGpmMetricId_t(id)]),
                second.metrics(&first, &[sys::nvmlGpmMetricId_t(id)]),
            );
        }
    }
    Ok(())
}
