//! Field ids, which some drivers number differently.

use std::ffi::{CStr, c_char};
use std::ops::RangeInclusive;

use cybind_cuda::v13_5::nvml::{self, sys};

use crate::{GPU, field_ids, on_driver};

/// An id as the caller finds it after the call, with its status and the name of the field that answered.
type Answer = (u32, sys::nvmlReturn_t, Option<String>);

/// A function that asks one release's bindings for all of `ids` at once.
macro_rules! asker {
    ($release:ident, $function:ident) => {
        |ids: &[u32]| -> Vec<Answer> {
            use cybind_cuda::$release::nvml::{self, sys};
            let request =
                |&id: &u32| sys::nvmlFieldValue_t { fieldId: id, scopeId: id + 1, ..Default::default() };
            let mut values: Vec<_> = ids.iter().map(request).collect();
            unsafe { nvml::$function(GPU, &mut values) }.unwrap();
            let answer = |value: sys::nvmlFieldValue_t| {
                let name = (value.nvmlReturn == sys::NVML_SUCCESS).then(|| {
                    assert_eq!(value.timestamp, i64::from(value.fieldId + 1), "another entry's answer");
                    unsafe { CStr::from_ptr(value.value.ullVal as *const c_char) }
                        .to_str()
                        .unwrap()
                        .to_owned()
                });
                (value.fieldId, value.nvmlReturn, name)
            };
            values.into_iter().map(answer).collect()
        }
    };
}

/// Asks for every id of several releases' bindings. Each must give the field of its own name, or fail
/// if the driver has no such field or its ordinary number is `disputed`.
#[track_caller]
fn assert_ids(patch: &str, driver: &str, disputed: &[RangeInclusive<u32>]) {
    type Ask = fn(&[u32]) -> Vec<Answer>;
    let bindings: [(&str, &[Ask]); 5] = [
        ("12.4", &[asker!(v12_4, device_get_field_values)]),
        ("12.6", &[asker!(v12_6, device_get_field_values), asker!(v12_6, device_clear_field_values)]),
        ("12.8", &[asker!(v12_8, device_get_field_values)]),
        ("12.9", &[asker!(v12_9, device_get_field_values), asker!(v12_9, device_clear_field_values)]),
        ("13.5", &[asker!(v13_5, device_get_field_values), asker!(v13_5, device_clear_field_values)]),
    ];
    on_driver(patch, driver, &[], || {
        let (theirs, ordinary) = (field_ids(patch), field_ids("13.5"));
        for (release, askers) in bindings {
            let ours = field_ids(release);
            let expected = ours.iter().map(|(name, &id)| {
                if disputed.iter().any(|range| range.contains(&ordinary[name])) {
                    (id, sys::NVML_ERROR_NOT_SUPPORTED, None)
                } else if theirs.contains_key(name) {
                    (id, sys::NVML_SUCCESS, Some(name.clone()))
                } else {
                    (id, sys::NVML_ERROR_INVALID_ARGUMENT, None)
                }
            });
            let ids: Vec<u32> = ours.values().copied().collect();
            for ask in askers {
                let answers = ask(&ids).into_iter().zip(expected.clone());
                let wrong: Vec<_> = answers.filter(|(seen, expected)| seen != expected).collect();
                assert!(wrong.is_empty(), "with the bindings of {release}, seen and expected: {wrong:#?}");
            }
        }
    });
}

#[test]
fn every_id_reads_the_field_of_its_name() {
    assert_ids("12.4", "550.54.15", &[]);
    assert_ids("13.5", "990.10.01", &[]);
}

#[test]
#[ignore = "needs the headers of every release"]
fn every_id_reads_the_field_of_its_name_on_the_drivers_in_between() {
    for (patch, driver) in [
        ("12.5", "555.42.06"),
        ("12.6", "560.35.05"),
        ("12.8", "570.124.06"),
        ("12.9", "575.57.08"),
        ("13.0.0", "580.65.06"),
        ("13.0", "580.82.07"),
    ] {
        assert_ids(patch, driver, &[]);
    }
}

#[test]
fn a_driver_in_doubt_loses_only_the_disputed_ids() {
    assert_ids("12.6", "565.57.01", &[199..=200]);
    assert_ids("13.0.0", "580.76.05", &[251..=273]);
    assert_ids("13.5", "", &[199..=200, 251..=273]);
}

#[test]
fn odd_requests_get_the_librarys_own_answer() {
    on_driver("12.9", "580.76.05", &[], || unsafe {
        let mut value = sys::nvmlFieldValue_t {
            fieldId: sys::NVML_FI_PWR_SMOOTHING_ENABLED as u32,
            ..Default::default()
        };
        for (count, values) in [(0, &raw mut value), (-1, &raw mut value), (1, std::ptr::null_mut())] {
            assert_eq!(sys::nvmlDeviceGetFieldValues(GPU, count, values), sys::NVML_ERROR_INVALID_ARGUMENT);
        }
        // With every id refused there is nothing to ask, which is no invalid argument.
        nvml::device_get_field_values(GPU, std::slice::from_mut(&mut value)).unwrap();
        assert_eq!(value.nvmlReturn, sys::NVML_ERROR_NOT_SUPPORTED);
    });
}
