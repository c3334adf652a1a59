//! Text, flags and statuses, which need no library.

use std::collections::BTreeSet;

use cybind_cuda::Result;
use cybind_cuda::v13_4::{cufile, driver, nvml, runtime};
use test_support::{repository, tree};

#[test]
fn text_is_read_and_shown_as_text() {
    let mut pci = nvml::sys::nvmlPciInfo_t { bus: 3, ..Default::default() };
    pci.busId[..4].copy_from_slice(&b"0:3b".map(|byte| byte as _));
    let shown = format!("{pci:?}");
    assert!(
        shown.contains(r#"busIdLegacy: "", domain: 0, bus: 3"#) && shown.contains(r#"busId: "0:3b""#),
        "{shown}"
    );

    let mut metric = nvml::sys::nvmlGpmMetric_t::default();
    metric.metricInfo.unit = c"MiB/s".as_ptr().cast_mut();
    let texts = unsafe { [metric.metricInfo.unit(), metric.metricInfo.long_name()] };
    assert_eq!(texts, [c"MiB/s", c""]);
    assert_eq!(unsafe { nvml::sys::nvmlUUIDValue_t { str: [b'a' as _; 41] }.str() }.count_bytes(), 41);
}

/// A new release's text fields fail this until the spec lists them.
#[test]
fn every_text_field_has_a_getter() {
    let binary = ["asBytes", "opaqueData"];
    let (mut fields, mut lacking) = (0, BTreeSet::new());
    for library in ["driver", "runtime", "nvml"] {
        for source in tree(&repository().join("generated/src/revisions").join(library)).into_values() {
            // A record's accessors follow it.
            let source = String::from_utf8(source).unwrap();
            for record in source.split("#[repr(C").skip(1) {
                let declared =
                    record.lines().filter_map(|line| line.trim().strip_prefix("pub ")?.split_once(": "));
                let is_text = |ty: &str| ty.starts_with("[c_char;") || ty.ends_with(" c_char,");
                for (field, _) in declared.filter(|(field, ty)| !field.contains(' ') && is_text(ty)) {
                    fields += 1;
                    let is_spare = field.to_lowercase().contains("reserved") || field.contains("pad");
                    if !is_spare && !binary.contains(&field) && !record.contains(&format!("`{field}`")) {
                        lacking.insert(format!("{library}: {field}"));
                    }
                }
            }
        }
    }
    assert!(fields > 50 && lacking.is_empty(), "of {fields} fields, these have no getter: {lacking:?}");
}

#[test]
fn an_enumerator_becomes_the_integer_of_a_flags_parameter() {
    let flags: u32 = (driver::sys::CU_EVENT_BLOCKING_SYNC | driver::sys::CU_EVENT_DISABLE_TIMING).into();
    let wide: u64 = runtime::sys::cudaGraphInstantiateFlagUseNodePriority.into();
    assert_eq!((flags, wide), (3, 8));
    let top_bit = driver::sys::CUevent_flags(i32::MIN);
    assert_eq!((u32::from(top_bit), u64::from(top_bit), i32::from(top_bit)), (1 << 31, 1 << 31, i32::MIN));
}

#[test]
fn a_status_becomes_a_result() {
    assert!(
        driver::sys::CUDA_SUCCESS.result().is_ok() && Result::<()>::from(runtime::sys::cudaSuccess).is_ok()
    );
    let error = nvml::sys::NVML_ERROR_UNINITIALIZED.result().unwrap_err();
    assert_eq!(error.to_string(), "the call failed with NVML_ERROR_UNINITIALIZED (1). Call `init` first.");
    let status = cufile::sys::CUfileError_t {
        err: cufile::sys::CU_FILE_CUDA_DRIVER_ERROR,
        cu_err: driver::sys::CUDA_ERROR_OUT_OF_MEMORY,
    };
    assert!(status.result().unwrap_err().to_string().contains("caused by CUDA_ERROR_OUT_OF_MEMORY (2)"));
}
