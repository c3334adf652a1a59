//! Arrays, text and copies stay within their storage, whatever the counts say.

use std::process::Command;
use std::sync::Once;
use std::{env, ptr};

use cybind_cuda::v13_4::cufile::sys::{CUfilePerGpuStats_t, CUfileStatsLevel3_t};
use cybind_cuda::v13_4::driver::sys::{CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig};
use cybind_cuda::v13_4::nvml::sys::{
    nvmlMemory_v2, nvmlMemory_v2_t, nvmlNvlinkFirmwareInfo_t, nvmlNvlinkFirmwareVersion_t,
};
use cybind_cuda::v13_4::{driver, runtime};
use test_support::{repository, run, toolkit};

/// The loader prefers a copy that is already loaded.
fn load_odd_driver() {
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        let folder = tempfile::tempdir().unwrap();
        let library = folder.path().join("libcuda.so.1");
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o"]).arg(&library);
        gcc.arg("-I").arg(toolkit("13.4").join("include"));
        run(gcc.arg(repository().join("tests/bindings/tests/fakes/odd_driver.c"))).expect(0);
        std::mem::forget(unsafe { libloading::Library::new(library) }.unwrap());
    });
}

#[test]
fn a_counted_array_shows_only_its_valid_entries() {
    let mut stats = CUfileStatsLevel3_t::default();
    for (count, visible) in [(0, 0), (1, 1), (16, 16), (17, 16), (u32::MAX, 16)] {
        stats.num_gpus = count;
        assert_eq!(stats.per_gpu_stats().len(), visible);
    }
    stats.set_per_gpu_stats(&[CUfilePerGpuStats_t { read_bytes: 7, ..Default::default() }]).unwrap();
    assert_eq!((stats.num_gpus, stats.per_gpu_stats()[0].read_bytes), (1, 7));
}

#[test]
fn a_counted_setter_refuses_too_many_and_changes_nothing() {
    let mut info = nvmlNvlinkFirmwareInfo_t::default();
    let entry = nvmlNvlinkFirmwareVersion_t { major: 3, ..Default::default() };
    for count in [0, 1, 100] {
        info.set_firmware_version(&vec![entry; count]).unwrap();
        assert_eq!((info.numValidEntries as usize, info.firmware_version().len()), (count, count));
    }
    let error = info.set_firmware_version(&[Default::default(); 101]).unwrap_err();
    assert!(error.to_string().contains("101 entries do not fit its 100 slots"), "{error}");
    assert_eq!((info.numValidEntries, info.firmware_version()[0].major), (100, 3));
}

#[test]
fn copies_of_a_pointer_and_count_survive_their_array() {
    let mut config = CUlaunchConfig { numAttrs: 3, ..Default::default() };
    assert!(unsafe { config.attrs() }.is_empty(), "a null pointer has no elements");
    let attribute = |id| CUlaunchAttribute { id: CUlaunchAttributeID(id), ..Default::default() };
    let mut attributes = vec![attribute(1), attribute(2)];
    config.set_attrs(&mut attributes).unwrap();
    assert_eq!((config.attrs, config.numAttrs), (attributes.as_mut_ptr(), 2));
    let copies = unsafe { config.attrs() };
    attributes[0] = attribute(9);
    drop(attributes);
    assert_eq!(copies.iter().map(|copy| copy.id.0).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn a_versioned_struct_starts_with_its_version() {
    assert_eq!(nvmlMemory_v2_t::default().version, nvmlMemory_v2);
    assert_eq!(nvmlMemory_v2, 2 << 24 | 40);
}

#[test]
fn a_uuid_keeps_what_follows_a_zero_byte() {
    load_odd_driver();
    assert_eq!(driver::device_get_uuid(0).unwrap().bytes()[2..6], [0xf2, 0, 0xf4, 0xf5]);
}

#[test]
fn text_need_not_be_utf8_or_end_in_a_zero() {
    load_odd_driver();
    assert_eq!(driver::device_get_name(0).unwrap().as_bytes(), b"Carte \xe9clair");
    assert_eq!(driver::device_get_name(1).unwrap().as_bytes(), [b'x'; 256]);
    let properties = runtime::sys::cudaDeviceProp { name: [0xe9_u8 as _; 256], ..Default::default() };
    assert_eq!(properties.name().as_bytes(), [0xe9; 256]);
}

#[test]
fn count_then_fetch_gets_every_item() {
    load_odd_driver();
    for count in [0, 1, 128, 129, 5000] {
        let nodes = unsafe { driver::graph_get_nodes(ptr::without_provenance_mut(count)) }.unwrap();
        assert!(nodes.iter().map(|node| node.addr()).eq(1..=count), "{count}");
    }
}

#[test]
#[ignore = "needs valgrind"]
fn all_of_this_is_clean_under_valgrind() {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite"]);
    run(valgrind.arg(env::current_exe().unwrap())).expect(0).prints(&["7 passed"]);
}
