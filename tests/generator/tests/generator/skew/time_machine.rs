//! A user of a crate whose newest release is 13.3, on the libcufile of 13.4.

use std::fs::File;
use std::os::fd::AsRawFd;

use cybind_cuda::v13_3::cufile::{self, sys};
use cybind_cuda::{Error, LoadErrorKind};

fn main() {
    let file = File::create_new("data").unwrap();
    let mut description =
        sys::CUfileDescr_t { type_: sys::CU_FILE_HANDLE_TYPE_OPAQUE_FD, ..Default::default() };
    description.handle.fd = file.as_raw_fd();
    let (written, mut read) = ([7u8; 4096], [0u8; 4096]);
    let mut handle = std::ptr::null_mut();
    unsafe {
        assert_eq!(sys::cuFileDriverOpen().err.0, 0);
        assert_eq!(sys::cuFileSetStatsLevel(3).err.0, 0);
        assert_eq!(sys::cuFileHandleRegister(&mut handle, &mut description).err.0, 0);
        assert_eq!(cufile::write(handle, written.as_ptr().cast(), 4096, 0, 0).unwrap(), 4096);
        assert_eq!(cufile::read(handle, read.as_mut_ptr().cast(), 4096, 0, 0).unwrap(), 4096);
    }
    assert_eq!(read, written);

    for error in [cufile::get_stats_l1().err(), cufile::get_stats_l2().err(), cufile::get_stats_l3().err()] {
        let Some(Error::Load(error)) = error else { panic!("not refused: {error:?}") };
        assert_eq!(error.kind(), LoadErrorKind::UnknownVersion);
        let message = error.to_string();
        println!("{message}");
        for part in
            ["version 1.19", "1.18 (CUDA 13.3)", "regenerate", "CYBIND_CUFILE_PATH", "assume_compatible"]
        {
            assert!(message.contains(part), "`{part}` is not in: {message}");
        }
    }

    let mut room = [u64::MAX; 1024];
    let start = room.as_mut_ptr();
    let statuses = unsafe {
        [
            sys::cuFileGetStatsL1(start.cast()),
            sys::cuFileGetStatsL2(start.cast()),
            sys::cuFileGetStatsL3(start.cast()),
        ]
    };
    assert_eq!(statuses.map(|status| status.err), [sys::CU_FILE_DRIVER_VERSION_MISMATCH; 3]);
    assert_eq!(room, [u64::MAX; 1024]);
    assert!(!cufile::is_available("cuFileGetStatsL1") && cufile::is_available("cuFileBatchIOGetStatus"));
}
