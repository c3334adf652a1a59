//! Arrays, text and copies stay within their storage, whatever the counts say.

use std::process::Command;
use std::{env, ptr};

use cybind_cuda::v13_4::cufile::sys::{CUfilePerGpuStats_t, CUfileStatsLevel3_t};
use cybind_cuda::v13_4::driver::sys::{CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig};
use cybind_cuda::v13_4::nvml::sys::{
    nvmlMemory_v2, nvmlMemory_v2_t, nvmlNvlinkFirmwareInfo_t, nvmlNvlinkFirmwareVersion_t,
};
use cybind_cuda::v13_4::{driver, runtime};
use test_support::{fakes, run};

/// Answers that a real driver gives only on hardware that CI lacks. Device 0 has a name in Latin-1, and the name of
/// device 1 leaves no room for a final zero. A graph's handle is its number of nodes.
fn odd_answers() -> String {
    let name = |device: u32, bytes: &[u8]| {
        format!("[[driver.cuDeviceGetName]]\nwhen.dev = {device}\noutputs.name = {bytes:?}\n")
    };
    let graph = |count: usize| {
        format!(
            "[[driver.cuGraphGetNodes]]\nwhen.hGraph = {count}\noutputs.nodes = {:?}\n",
            Vec::from_iter(1..=count)
        )
    };
    let devices = "driver.cuDeviceGetCount.outputs.count = 2\n";
    let uuid = "driver.cuDeviceGetUuid.outputs.uuid.bytes = [0xf0, 0xf1, 0xf2, 0, 0xf4, 0xf5]\n";
    [
        devices.to_owned(),
        uuid.to_owned(),
        name(0, b"Carte \xe9clair"),
        name(1, &[b'x'; 256]),
        NODE_COUNTS.map(graph).concat(),
    ]
    .concat()
}

const NODE_COUNTS: [usize; 5] = [0, 1, 128, 129, 5000];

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
fn odd_uuids_names_and_lists_arrive_whole() {
    fakes::with(&[("13.4", "driver")], &odd_answers(), |_| {
        assert_eq!(driver::device_get_uuid(0).unwrap().bytes()[2..6], [0xf2, 0, 0xf4, 0xf5]);
        assert_eq!(driver::device_get_name(0).unwrap().as_bytes(), b"Carte \xe9clair");
        assert_eq!(driver::device_get_name(1).unwrap().as_bytes(), [b'x'; 256]);
        for count in NODE_COUNTS {
            let nodes = unsafe { driver::graph_get_nodes(ptr::without_provenance_mut(count)) }.unwrap();
            assert!(nodes.iter().map(|node| node.addr()).eq(1..=count), "{count}");
        }
    });
}

#[test]
fn a_fields_text_need_not_be_utf8_or_end_in_a_zero() {
    let properties = runtime::sys::cudaDeviceProp { name: [0xe9_u8 as _; 256], ..Default::default() };
    assert_eq!(properties.name().as_bytes(), [0xe9; 256]);
}

#[test]
#[ignore = "needs valgrind"]
fn all_of_this_is_clean_under_valgrind() {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite"]);
    // The fake is used in a process of its own, but the generator that builds it is not checked.
    valgrind.args(["--trace-children=yes", "--trace-children-skip=*/xtask,*/cargo"]);
    run(valgrind.arg(env::current_exe().unwrap())).expect(0).prints(&["6 passed"]);
}
