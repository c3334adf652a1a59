//! Every safe wrapper that takes a number, with extreme ones. A crash or a hang fails the process's test.
//!
//! With a GPU the libraries get further before they refuse, so the GPU tests hold this file too.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{IoSlice, IoSliceMut};
use std::path::Path;

use cybind_cuda::v13_5::cufile::{self, Batch, Driver, RegisteredFile, Request, sys};
use cybind_cuda::{Error, Result};

const RELEASES: [&str; 5] = ["13.1", "13.2", "13.3", "13.4", "13.5"];
const INTEGERS: [i32; 8] = [i32::MIN, -100_000_000, -1, 257, 1000, 65_537, 100_000_000, i32::MAX];
const SIZES: [usize; 5] = [0, u32::MAX as usize - 3, 1 << 54, usize::MAX - 3, usize::MAX];

/// `start` runs a body in a new process with a release's libraries.
pub fn sweep(start: impl Fn(&str, &dyn Fn(&Path))) {
    for release in RELEASES {
        start(release, &|folder| {
            INTEGERS.into_iter().for_each(assert_all_refuse);
            let driver = Driver::open().unwrap();
            INTEGERS.into_iter().for_each(assert_all_refuse);
            transfer_at_extreme_offsets(&driver, folder);
            assert_little_memory_was_used();
        });
        // A setting does its harm later, when the driver opens or transfers.
        for size in SIZES {
            start(release, &|folder| {
                stage(size);
                match Driver::open() {
                    Ok(driver) => transfer_at_extreme_offsets(&driver, folder),
                    Err(error) => assert!(matches!(error, Error::Status { .. }), "{error}"),
                }
                assert_little_memory_was_used();
            });
        }
    }
}

fn assert_all_refuse(number: i32) {
    let size = sys::CUFileSizeTConfigParameter_t(number as _);
    let flag = sys::CUFileBoolConfigParameter_t(number as _);
    let text = sys::CUFileStringConfigParameter_t(number as _);
    let results: [Result<()>; 13] = [
        cufile::driver_get_p2p_flags(sys::CUfileDriverStatusFlags_t(number as _)).map(drop),
        cufile::get_parameter_posix_pool_slab_array(number).map(drop),
        cufile::get_parameter_gpu_bounce_buffer_slab_array(number).map(drop),
        cufile::get_parameter_size_t(size).map(drop),
        cufile::get_parameter_min_max_value(size).map(drop),
        cufile::get_parameter_bool(flag).map(drop),
        cufile::get_parameter_string(text).map(drop),
        cufile::set_parameter_size_t(size, 1),
        cufile::set_parameter_bool(flag, true),
        cufile::set_parameter_string(text, c"text"),
        cufile::set_stats_level(number),
        cufile::batch_io_setup(number as u32).map(drop),
        cufile::get_bar_size_in_kb(number).map(drop),
    ];
    assert!(results.iter().all(Result::is_err), "{number}: {results:#?}");
    if number < 0 {
        let message = results[0].as_ref().unwrap_err().to_string();
        assert!(message.contains("`status_flag` must be from 0 to 2147483647"), "{message}");
    }
}

/// Which of these a library accepts is its own affair.
fn stage(size: usize) {
    for parameter in 0..16 {
        let _ = cufile::set_parameter_size_t(sys::CUFileSizeTConfigParameter_t(parameter), size);
    }
    let cache = cufile::set_parameter_size_t(sys::CUFILE_PARAM_PROPERTIES_PER_BUFFER_CACHE_SIZE_KB, size);
    assert_eq!(matches!(cache, Err(Error::Rejected { .. })), size == 0, "{cache:?}");
    let text = CString::new("x".repeat(size.min(100_000))).unwrap();
    for parameter in [sys::CUFILE_PARAM_LOGGING_LEVEL, sys::CUFILE_PARAM_LOG_DIR] {
        let _ = (cufile::set_parameter_string(parameter, &text), cufile::get_parameter_string(parameter));
    }
    for set in
        [cufile::set_parameter_posix_pool_slab_array, cufile::set_parameter_gpu_bounce_buffer_slab_array]
    {
        for result in [set(&[4], &[size]), set(&[size], &[1])] {
            assert_eq!(matches!(result, Err(Error::Rejected { .. })), size > u32::MAX as usize, "{result:?}");
        }
        assert!(set(&[], &[]).is_err());
    }
}

fn transfer_at_extreme_offsets(driver: &Driver, folder: &Path) {
    fs::write(folder.join("data"), "text").unwrap();
    let file = File::options().read(true).write(true).open(folder.join("data")).unwrap();
    let file = RegisteredFile::new(driver, file).unwrap();
    let mut batch = Batch::new(driver, 1).unwrap();
    for offset in [0, 1 << 32, 1 << 62, i64::MAX as u64 - 4, i64::MAX as u64, 1 << 63, u64::MAX] {
        let (mut one, mut other) = ([0; 2], [0; 2]);
        batch.submit([Request::read(&file, vec![0; 4], offset)]).unwrap();
        let reads = [
            batch.wait().unwrap().remove(0).result,
            file.read_at(&mut [0; 4], offset),
            file.read_vectored_at(&mut [IoSliceMut::new(&mut one), IoSliceMut::new(&mut other)], offset),
        ];
        let expected = if offset == 0 { 4 } else { 0 };
        assert!(reads.iter().flatten().all(|count| *count == expected), "{offset}: {reads:?}");
    }
    for offset in [i64::MAX as u64, 1 << 63, u64::MAX] {
        batch.submit([Request::write(&file, vec![0; 4], offset)]).unwrap();
        assert!(batch.wait().unwrap()[0].result.is_err() && file.write_at(b"text", offset).is_err());
        assert!(file.write_vectored_at(&[IoSlice::new(b"text")], offset).is_err());
    }
}

fn assert_little_memory_was_used() {
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    assert_eq!(unsafe { libc::getrusage(libc::RUSAGE_SELF, &mut usage) }, 0);
    assert!(usage.ru_maxrss < 4 << 20, "the process grew to {} KiB", usage.ru_maxrss);
}
