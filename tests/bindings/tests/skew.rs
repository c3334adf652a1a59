//! Bindings of one release against NVIDIA's libraries of another.

mod skew_support;

use std::path::Path;

use cybind_cuda::{Error, LoadErrorKind, Version, v12_9, v13_3, v13_4};
use skew_support::{READS, WRITES, assert_same, count_some_io, stats, total, written_at_page_end};
use test_support::cufile::{Process, libraries, with_library};

fn count_host_io(folder: &Path) -> v13_3::cufile::sys::CUfileHandle_t {
    let buffer = vec![7u8; 1 << 20].leak();
    unsafe { count_some_io(folder, buffer.as_mut_ptr().cast()) }
}

#[track_caller]
fn assert_refused(error: Error, kind: LoadErrorKind, parts: &[&str]) {
    assert!(matches!(&error, Error::Load(load) if load.kind() == kind), "{error:?}");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
}

#[test]
fn every_release_of_the_bindings_reads_every_librarys_stats() {
    for library in ["13.1", "13.2", "13.3", "13.4", "13.5"] {
        with_library(library, |folder| {
            count_host_io(folder);
            let seen = [
                ("13.0", stats!(v13_0)),
                ("13.1", stats!(v13_1)),
                ("13.2", stats!(v13_2)),
                ("13.3", stats!(v13_3)),
                ("13.4", stats!(v13_4)),
                ("13.5", stats!(v13_5)),
            ];
            let (_, matched) = seen.iter().find(|(bindings, _)| *bindings == library).unwrap();
            let level_3 = &matched.through_wrappers[2];
            assert_eq!(level_3["detailed.basic.write_bytes"], total(&WRITES));
            assert_eq!(level_3["detailed.basic.read_bytes"], total(&READS));
            let bins_in_use =
                |name| level_3.iter().filter(|(path, count)| path.contains(name) && **count == 1).count();
            assert_eq!(bins_in_use("write_size_kb_hist"), WRITES.len());
            assert_eq!(bins_in_use("read_size_kb_hist"), READS.len());

            for (bindings, stats) in &seen {
                let pairing = format!("bindings {bindings} on library {library}");
                assert_same(stats, matched, &pairing);
                println!("{pairing}: {} fields agree", stats.through_sys[2].len());
            }
        });
    }
}

/// The control: without the adapter, the same struct in the same place is overrun.
#[test]
#[should_panic(expected = "SIGSEGV")]
fn the_raw_symbol_overruns_an_older_struct() {
    use v13_3::cufile::sys::{CUfileError_t, CUfileStatsLevel1_t};
    with_library("13.4", |folder| {
        count_host_io(folder);
        let library = unsafe { libloading::Library::new(v13_3::cufile::loaded_path().unwrap()) }.unwrap();
        type Raw = unsafe extern "C" fn(*mut CUfileStatsLevel1_t) -> CUfileError_t;
        let raw = unsafe { library.get::<Raw>(b"cuFileGetStatsL1") }.unwrap();
        written_at_page_end(|stats| _ = unsafe { raw(stats) });
    });
}

#[test]
fn an_adapter_passes_on_a_null_pointer_and_a_failure() {
    with_library("13.4", |_| unsafe {
        let (adapted, direct) = (v13_3::cufile::sys::cuFileGetStatsL1, v13_4::cufile::sys::cuFileGetStatsL1);
        let for_null = direct(std::ptr::null_mut()).err.0;
        let while_closed = direct(&mut Default::default()).err.0;
        assert!(for_null != 0 && while_closed != 0);
        assert_eq!(adapted(std::ptr::null_mut()).err.0, for_null);
        assert_eq!(adapted(&mut Default::default()).err.0, while_closed);
    });
}

#[test]
fn newer_bindings_can_tell_what_an_older_library_lacks() {
    use v13_4::cufile::{self, sys};
    with_library("13.3", |folder| {
        let handle = count_host_io(folder);
        assert_eq!(cufile::loaded_version().unwrap(), Version::new(1, 18, 0));
        assert!(!cufile::has_field("CUfileStatsLevel1_t", "readv_ops").unwrap());
        assert!(cufile::has_field("CUfileStatsLevel1_t", "read_ops").unwrap());
        assert!(cufile::has_field("CUfileStatsLevel1_t", "redv_ops").is_err());
        assert!(cufile::has_field("CUfileStatsLevel9_t", "read_ops").is_err());
        assert!(!cufile::is_available("cuFileReadv") && cufile::is_available("cuFileGetStatsL1"));

        let error = unsafe { cufile::readv(handle, &[], 0, 0) }.unwrap_err();
        assert_refused(
            error,
            LoadErrorKind::SymbolNotFound,
            &["cuFileReadv", "CUDA 13.4", "1.18 (CUDA 13.3)"],
        );
        let raw = unsafe { sys::cuFileReadv(handle, std::ptr::null(), 0, 0, 0) };
        assert!(raw < -5000, "{raw}");
    });
    with_library("13.4", |_| {
        assert!(cufile::has_field("CUfileStatsLevel1_t", "readv_ops").unwrap());
        assert!(cufile::is_available("cuFileReadv"));
    });
}

#[test]
fn a_known_library_cannot_be_taken_for_another() {
    use v13_3::cufile::assume_compatible;
    with_library("13.4", |_| unsafe {
        assert!(assume_compatible("13.3").unwrap_err().to_string().contains("CUDA 13.4"));
        assert!(assume_compatible("12.7").unwrap_err().to_string().contains("12.6, 12.8"));
        assume_compatible("13.4").unwrap();
    });
}

#[test]
fn two_majors_of_the_runtime_share_a_process() {
    let older = libraries("12.9").join("libcudart.so.12");
    Process::new("13.4").env("CYBIND_RUNTIME_12_PATH", &older).run(|_| {
        let (mut twelve, mut thirteen) = (0, 0);
        assert_eq!(unsafe { v12_9::runtime::sys::cudaRuntimeGetVersion(&mut twelve) }.0, 0);
        assert_eq!(unsafe { v13_4::runtime::sys::cudaRuntimeGetVersion(&mut thirteen) }.0, 0);
        assert_eq!((twelve, thirteen), (12090, 13040));
        assert_eq!(v12_9::runtime::loaded_path().unwrap(), older);
        assert_eq!(v13_4::runtime::loaded_version().unwrap().to_string(), "13.4");
    });
}

#[test]
fn a_runtime_of_the_wrong_major_is_never_loaded() {
    let older = libraries("12.9").join("libcudart.so.12");
    Process::new("13.4").env("CYBIND_RUNTIME_13_PATH", "files/libcudart.so.13").run(|folder| {
        std::fs::copy(&older, folder.join("libcudart.so.13")).unwrap();
        let error = v13_4::runtime::runtime_get_version().unwrap_err();
        assert_refused(
            error,
            LoadErrorKind::LibraryNotFound,
            &["it is libcudart.so.12, not libcudart.so.13"],
        );
        let status = unsafe { v13_4::runtime::sys::cudaRuntimeGetVersion(&mut 0) };
        assert_eq!(status, v13_4::runtime::sys::cudaErrorSharedObjectInitFailed);
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains("libcudart"));
    });
}

/// The struct has one size in both releases, and 0 would name a real domain.
#[test]
fn a_field_in_space_that_the_library_reserves_gets_its_absent_value() {
    use v13_4::runtime::{self, sys};
    with_library("13.3", |_| {
        assert!(!runtime::has_field("cudaPointerAttributes", "localityDomainOrdinal").unwrap());
        let mut attributes = sys::cudaPointerAttributes::default();
        // Without a driver the call fails, but it still goes through the adapter.
        let _ = unsafe { sys::cudaPointerGetAttributes(&mut attributes, c"host".as_ptr().cast()) };
        assert_eq!(attributes.locality_domain_ordinal(), -1);
    });
}
