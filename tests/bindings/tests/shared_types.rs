//! What releases and libraries have in common is one Rust type.

use std::any::TypeId;

use cybind_cuda::{v12_9, v13_1, v13_3, v13_4};

fn same<A: 'static, B: 'static>() -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

#[test]
fn unchanged_types_are_one_type_across_releases_and_libraries() {
    assert!(same::<v12_9::driver::sys::CUstream, v13_4::driver::sys::CUstream>());
    assert!(same::<v13_3::driver::sys::CUresult, v13_4::cufile::sys::CUresult>());
    assert!(same::<v13_4::driver::sys::CUstream, v13_4::runtime::sys::cudaStream_t>());
    assert!(same::<v13_4::driver::sys::CUuuid, v12_9::runtime::sys::cudaUUID_t>());
}

#[test]
fn a_change_forks_the_type_and_all_that_reach_it() {
    assert!(!same::<v13_3::cufile::sys::CUfileStatsLevel1_t, v13_4::cufile::sys::CUfileStatsLevel1_t>());
    assert!(!same::<v13_3::cufile::sys::CUfileStatsLevel3_t, v13_4::cufile::sys::CUfileStatsLevel3_t>());
    assert!(!same::<v13_4::driver::sys::CUarray, v13_4::runtime::sys::cudaArray_t>());
}

#[test]
fn a_field_that_enters_a_union_keeps_its_accessors() {
    let (mut before, mut after) =
        (v13_1::driver::sys::CUmemLocation::default(), v13_4::driver::sys::CUmemLocation::default());
    before.set_id(3);
    after.set_id(3);
    assert_eq!((before.id(), after.id()), (3, 3));
}

#[test]
fn enums_are_open_and_print_their_names() {
    use v13_4::driver::sys::*;
    assert_eq!(format!("{CUDA_ERROR_OUT_OF_MEMORY:?}"), "CUDA_ERROR_OUT_OF_MEMORY");
    assert!(format!("{:?}", CUresult(123_456)).contains("123456"));
    assert_eq!(format!("{CU_COREDUMP_LOG_ONLY:?}"), "CU_COREDUMP_LOG_ONLY", "a value beyond i32::MAX");

    let mut flags = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING;
    assert_eq!((flags.0, flags & CU_EVENT_BLOCKING_SYNC), (3, CU_EVENT_BLOCKING_SYNC));
    flags |= CU_EVENT_INTERPROCESS;
    flags &= !CU_EVENT_BLOCKING_SYNC;
    assert_eq!(flags.0, 6);
}

#[test]
fn structs_print_as_derived_ones_do() {
    #[derive(Debug)]
    #[expect(dead_code, non_camel_case_types)]
    struct dim3 {
        x: u32,
        y: u32,
        z: u32,
    }
    let (ours, derived) = (v13_4::runtime::sys::dim3 { x: 1, y: 2, z: 3 }, dim3 { x: 1, y: 2, z: 3 });
    assert_eq!(format!("{ours:?} {ours:#?}"), format!("{derived:?} {derived:#?}"));
}
