//! Reads cuFile's statistics through the bindings of any release, in a form that can be compared.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt::Debug;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr;

use cybind_cuda::v13_3::cufile::{self, sys};

/// What a struct is filled with before a call, so that bytes the call leaves alone stand out.
const UNWRITTEN: u8 = 0xAB;

/// Each number in a struct, by a path such as `basic.read_ops.ok` or `read_size_kb_hist.3`.
pub type Fields = BTreeMap<String, i128>;

/// Levels 1 to 3.
pub struct Stats {
    pub through_sys: [Fields; 3],
    pub through_wrappers: [Fields; 3],
}

/// The [`Stats`] that the bindings in `cybind_cuda::$release` see.
macro_rules! stats {
    ($release:ident) => {{
        use cybind_cuda::$release::cufile::{self, sys};
        use $crate::skew_support::{Stats, fields, written_at_page_end};
        Stats {
            through_sys: [
                written_at_page_end(|stats| assert_eq!(unsafe { sys::cuFileGetStatsL1(stats) }.err.0, 0)),
                written_at_page_end(|stats| assert_eq!(unsafe { sys::cuFileGetStatsL2(stats) }.err.0, 0)),
                written_at_page_end(|stats| assert_eq!(unsafe { sys::cuFileGetStatsL3(stats) }.err.0, 0)),
            ],
            through_wrappers: [
                fields(&cufile::get_stats_l1().unwrap()),
                fields(&cufile::get_stats_l2().unwrap()),
                fields(&cufile::get_stats_l3().unwrap()),
            ],
        }
    }};
}
pub(crate) use stats;

/// Has `call` fill a struct whose last byte is followed by an unreadable page.
pub fn written_at_page_end<T: Debug>(call: impl FnOnce(*mut T)) -> Fields {
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let room = size_of::<T>().next_multiple_of(page);
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    unsafe {
        let start = libc::mmap(ptr::null_mut(), room + page, access, kind, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        assert_eq!(libc::mprotect(start.byte_add(room), page, libc::PROT_NONE), 0);
        start.cast::<u8>().write_bytes(UNWRITTEN, room);
        let value = start.byte_add(room).cast::<T>().sub(1);
        call(value);
        fields(&*value)
    }
}

/// Goes by `Debug`, so that no field is left out.
pub fn fields(value: &impl Debug) -> Fields {
    let mut fields = Fields::new();
    // The open structs and arrays, each with the number of its children so far.
    let mut open: Vec<(String, usize)> = vec![(String::new(), 0)];
    let text = format!("{value:#?}");
    for line in text.lines().skip(1).map(|line| line.trim().trim_end_matches(',')) {
        if line == "}" || line == "]" {
            open.pop();
            continue;
        }
        let (parent, children) = open.last_mut().unwrap();
        let (path, value) = match line.split_once(": ") {
            Some((name, value)) => (format!("{parent}{name}"), value),
            None => (format!("{parent}{children}"), line),
        };
        *children += 1;
        if value.ends_with(['{', '[']) {
            open.push((path + ".", 0));
        } else {
            fields.insert(path, value.parse().unwrap());
        }
    }
    fields
}

/// Asserts that `seen` has the values of `matched`, and 0 where `matched` has no such field.
#[track_caller]
pub fn assert_same(seen: &Stats, matched: &Stats, pairing: &str) {
    let levels = |stats: &Stats| [stats.through_sys.clone(), stats.through_wrappers.clone()].concat();
    for (seen, matched) in levels(seen).iter().zip(levels(matched)) {
        for (path, value) in seen {
            assert_eq!(value, matched.get(path).unwrap_or(&0), "{path} with {pairing}");
        }
    }
}

/// Three writes and two reads, whose sizes fall in different bins of the histograms.
pub const WRITES: [usize; 3] = [4 << 10, 64 << 10, 1 << 20];
pub const READS: [usize; 2] = [16 << 10, 256 << 10];

/// Opens the library with all statistics on, and does [`WRITES`] and [`READS`] on a new file.
///
/// # Safety
///
/// `buffer` has room for the largest of them, on the host or on a device.
pub unsafe fn count_some_io(folder: &Path, buffer: *mut c_void) -> sys::CUfileHandle_t {
    let file = File::create_new(folder.join("data")).unwrap();
    let mut description =
        sys::CUfileDescr_t { type_: sys::CU_FILE_HANDLE_TYPE_OPAQUE_FD, ..Default::default() };
    description.handle.fd = file.as_raw_fd();
    std::mem::forget(file);
    let mut handle = ptr::null_mut();
    unsafe {
        assert_eq!(sys::cuFileDriverOpen().err.0, 0);
        assert_eq!(sys::cuFileSetStatsLevel(3).err.0, 0);
        assert_eq!(sys::cuFileStatsStart().err.0, 0);
        assert_eq!(sys::cuFileHandleRegister(&mut handle, &mut description).err.0, 0);
        for size in WRITES {
            assert_eq!(cufile::write(handle, buffer, size, 0, 0).unwrap(), size);
        }
        for size in READS {
            assert_eq!(cufile::read(handle, buffer, size, 0, 0).unwrap(), size);
        }
    }
    handle
}

pub fn total(sizes: &[usize]) -> i128 {
    sizes.iter().sum::<usize>() as i128
}
