//! cuSPARSELt's callers allocate five structs, whose size has changed twice under one soname.

use std::ptr::null_mut;

use cybind_cuda::LoadErrorKind;
use cybind_cuda::cusparselt::{self as lt, sys, v0_7};
use cybind_cuda::runtime::sys::CUDA_R_16F;
use test_support::library::Library;
use test_support::specs::spec;

use crate::assert_refused;
use crate::fake;

const WRITTEN: u8 = 0xA5;

/// Like the real library, the fake fills all of each struct that it initialises. It also checks their alignment.
const FILLING: &str = "
#include <assert.h>
#define FILL(it) (assert((size_t)(it) % _Alignof(__typeof__(*(it))) == 0), memset((it), 0xA5, sizeof *(it)))
";

fn on_a_filling_fake(release: &'static str, body: impl FnOnce()) {
    let statement = |symbol: &str| match symbol {
        "cusparseLtInit" => "FILL(a0);",
        _ if symbol.ends_with("Init") => "FILL(a1);",
        _ => "",
    };
    let library = || Library::releases(spec("cusparselt"), &[release]).remove(0);
    fake::with(
        "cusparselt",
        release,
        |_, folder| fake::build_with(&library(), &[], FILLING, statement, folder),
        body,
    );
}

/// A zeroed struct whose last byte is followed by an unreadable page.
fn at_page_end<T>() -> &'static mut T {
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let room = size_of::<T>().next_multiple_of(page);
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    unsafe {
        let start = libc::mmap(null_mut(), room + page, access, kind, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        assert_eq!(libc::mprotect(start.byte_add(room), page, libc::PROT_NONE), 0);
        &mut *start.byte_add(room).cast::<T>().sub(1)
    }
}

/// In bytes, as each release's header declares it.
fn size_in(release: &str) -> usize {
    match release {
        "0.6" => 13_072,
        "0.7" => 1024,
        _ => 512,
    }
}

#[test]
fn the_portable_structs_have_room_for_those_of_every_release() {
    for release in &spec("cusparselt").releases {
        on_a_filling_fake(release, || unsafe {
            assert_eq!(lt::loaded_version().unwrap().to_string(), *release);
            let (handle, matrix, operation) = (at_page_end(), at_page_end(), at_page_end());
            let (selection, plan) = (at_page_end(), at_page_end());
            let (order, plain) = (sys::CUSPARSE_ORDER_COL, sys::CUSPARSE_OPERATION_NON_TRANSPOSE);
            let (compute, algorithm) = (sys::CUSPARSE_COMPUTE_32F, sys::CUSPARSELT_MATMUL_ALG_DEFAULT);
            lt::init(handle).unwrap();
            lt::dense_descriptor_init(handle, matrix, 32, 32, 32, 16, CUDA_R_16F, order).unwrap();
            lt::matmul_descriptor_init(
                handle, operation, plain, plain, matrix, matrix, matrix, matrix, compute,
            )
            .unwrap();
            lt::matmul_alg_selection_init(handle, selection, operation, algorithm).unwrap();
            lt::matmul_plan_init(handle, plan, operation, selection).unwrap();
            // The library keeps addresses, so it must have filled the caller's own struct and no copy of it.
            for bytes in [&handle.data, &matrix.data, &operation.data, &selection.data, &plan.data] {
                assert_eq!(bytes.iter().filter(|byte| **byte == WRITTEN).count(), size_in(release));
            }

            let destroyed = lt::matmul_alg_selection_destroy(selection);
            match release.as_str() {
                "0.6" | "0.7" => {
                    assert_refused(destroyed.unwrap_err(), LoadErrorKind::SymbolNotFound, &["0.8"])
                }
                _ => destroyed.unwrap(),
            }
        });
    }
}

#[test]
fn a_releases_module_refuses_a_library_whose_structs_differ_from_its_own() {
    for release in ["0.6", "0.7", "0.8"] {
        on_a_filling_fake(release, || {
            let handle = at_page_end();
            let result = unsafe { v0_7::init(handle) };
            match release {
                "0.7" => assert!(result.is_ok() && handle.data == [WRITTEN; 1024]),
                _ => assert_refused(
                    result.unwrap_err(),
                    LoadErrorKind::Incompatible,
                    &["cusparseLtHandle_t", "0.7"],
                ),
            }
        });
    }
}
