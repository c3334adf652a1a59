//! Opening the driver, parameters and statistics.

use std::fs::{self, File};
use std::process::Command;
use std::ptr;

use cybind_cuda::v13_4::cufile::{self, Driver, RegisteredFile, sys};
use cybind_cuda::{Error, v13_3};
use test_support::cufile::{Process, finish, scratch, with_library};

use crate::{assert_says, registered};

#[test]
fn all_releases_share_one_open_driver() {
    with_library("13.4", |folder| {
        assert_eq!(cufile::use_count().unwrap(), 0);
        let _ = (Driver::open().unwrap(), v13_3::cufile::Driver::open().unwrap());
        assert_eq!(cufile::use_count().unwrap(), 1);

        unsafe { cufile::driver_close().unwrap() };
        assert!(Driver::open().unwrap().properties().unwrap().max_batch_io_size > 0);
        assert_eq!(cufile::use_count().unwrap(), 1);
        assert_eq!(registered(&folder.join("data"), b"text").read_at(&mut [0; 9], 0).unwrap(), 4);
    });
}

#[test]
fn without_proc_modules_whatever_would_hang_says_so() {
    for release in ["13.1", "13.5"] {
        Process::new(release).without_proc_modules().run(|_| unsafe {
            let (mut size, mut offset, mut count) = (1, 0, 0);
            let mut buffer = [0u8; 16];
            let (buffer, offset) = (buffer.as_mut_ptr().cast(), &raw mut offset);
            let (handle, stream) = (ptr::dangling_mut(), ptr::null_mut());
            for result in [
                Driver::open().map(drop),
                cufile::driver_open(),
                cufile::handle_register(&Default::default()).map(drop),
                cufile::buf_register(buffer, 16, 0),
                cufile::read(handle, buffer, 1, 0, 0).map(drop),
                cufile::write(handle, buffer, 1, 0, 0).map(drop),
                cufile::read_async(handle, buffer, &mut size, offset, offset, &mut count, stream),
                cufile::write_async(handle, buffer, &mut size, offset, offset, &mut count, stream),
                cufile::get_bar_size_in_kb(0).map(drop),
            ] {
                assert_says(
                    &result,
                    "would hang while opening its driver, because /proc/modules cannot be opened",
                );
            }
            assert!(cufile::get_version().unwrap() >= 1160);
        });
    }
}

#[test]
fn an_older_library_is_tried_without_proc_modules() {
    Process::new("13.0").without_proc_modules().run(|_| match Driver::open() {
        // This version opens only where NVIDIA's driver is installed.
        Ok(_) => assert_eq!(cufile::use_count().unwrap(), 1),
        Err(error) => assert_says(&Err::<(), _>(error), "(5033). cuFile before 1.16 cannot open without"),
    });
}

#[test]
fn parameters_are_typed_and_set_before_opening() {
    with_library("13.4", |_| {
        Driver::set_parameter(sys::CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, 32).unwrap();
        Driver::set_parameter(sys::CUFILE_PARAM_EXECUTION_PARALLEL_IO, false).unwrap();
        Driver::set_parameter(sys::CUFILE_PARAM_LOGGING_LEVEL, c"WARN").unwrap();

        let driver = Driver::open().unwrap();
        assert_eq!(driver.parameter(sys::CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE).unwrap(), 32);
        assert_eq!(driver.properties().unwrap().max_batch_io_size, 32);
        assert!(!driver.parameter(sys::CUFILE_PARAM_EXECUTION_PARALLEL_IO).unwrap());
        assert_eq!(driver.parameter(sys::CUFILE_PARAM_LOGGING_LEVEL).unwrap().as_c_str(), c"WARN");

        let late = Driver::set_parameter(sys::CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, 64);
        assert_says(&late, "Set parameters before anything opens the driver");
        let unknown = driver.parameter(sys::CUFileSizeTConfigParameter_t(99_999));
        assert_eq!(unknown.unwrap_err().code(), Some(sys::CU_FILE_INVALID_VALUE.0));
    });
}

#[test]
fn slab_arrays_share_one_length() {
    with_library("13.4", |_| {
        let (sizes, counts) = (vec![4, 1024, 16384], vec![8, 4, 2]);
        let uneven = cufile::set_parameter_posix_pool_slab_array(&sizes, &counts[..2]);
        assert!(matches!(uneven, Err(Error::Rejected { .. })), "{uneven:?}");
        cufile::set_parameter_posix_pool_slab_array(&sizes, &counts).unwrap();
        assert_eq!(cufile::get_parameter_posix_pool_slab_array(3).unwrap(), (sizes, counts));
    });
}

#[test]
fn stats_count_what_was_transferred() {
    with_library("13.4", |folder| {
        let driver = Driver::open().unwrap();
        assert_says(&driver.start_stats(9), "CU_FILE_INVALID_VALUE");
        let stats = driver.start_stats(3).unwrap();
        let file = registered(&folder.join("data"), b"");
        file.write_at(&[1; 8192], 0).unwrap();
        file.read_at(&mut [0; 4096], 0).unwrap();
        file.read_at(&mut [0; 1000], 0).unwrap();

        let totals = stats.level1().unwrap();
        assert_eq!((totals.read_ops.ok, totals.read_bytes, totals.write_bytes), (2, 5096, 8192));
        assert_eq!(stats.level2().unwrap().read_size_kb_hist.iter().sum::<u64>(), 2);
        let all = stats.level3().unwrap();
        assert_eq!((all.detailed.basic.read_bytes, all.per_gpu_stats().len()), (5096, all.num_gpus as usize));

        stats.reset().unwrap();
        assert_eq!(stats.level1().unwrap().read_bytes, 0);
        stats.stop().unwrap();
    });
}

/// cuFile 1.20 crashes at exit if it is still counting for a GPU. Exit handlers run in reverse order, so this
/// test's handler sees what the library's own would see.
#[test]
fn every_way_to_start_counting_stops_it_at_exit() {
    use cybind_cuda::v13_5::cufile::{self, Driver, sys};
    extern "C" fn fail_if_counting() {
        if cufile::get_stats_level().unwrap() != 0 {
            unsafe { libc::_exit(1) };
        }
    }
    let watch = || assert_eq!(unsafe { libc::atexit(fail_if_counting) }, 0);
    let open = || _ = Driver::open().unwrap();
    let ways: [&dyn Fn(); 4] = [
        &|| {
            open();
            assert_eq!(unsafe { sys::cuFileSetStatsLevel(3) }.err, sys::CU_FILE_SUCCESS);
            watch();
            cufile::stats_start().unwrap();
        },
        &|| {
            open();
            watch();
            cufile::set_stats_level(3).unwrap();
        },
        &|| {
            Driver::set_parameter(sys::CUFILE_PARAM_PROFILE_STATS, 3).unwrap();
            watch();
            open();
        },
        &|| {
            let driver = Driver::open().unwrap();
            watch();
            driver.start_stats(3).unwrap();
        },
    ];
    for start in ways {
        with_library("13.5", |_| {
            start();
            assert_eq!(cufile::get_stats_level().unwrap(), 3);
        });
    }
}

#[test]
fn a_folder_cannot_be_registered() {
    with_library("13.4", |folder| {
        let result = RegisteredFile::new(&Driver::open().unwrap(), File::open(folder).unwrap());
        assert_says(
            &result,
            "cuFileHandleRegister failed with CU_FILE_INVALID_FILE_TYPE (5018). Only regular",
        );
    });
}

#[test]
fn the_stats_example_runs_on_both_layouts() {
    for release in ["13.3", "13.4"] {
        let folder = scratch();
        let output = folder.path().join("output");
        let mut example = Command::new(env!("CARGO_BIN_EXE_cufile_stats"));
        Process::new(release).configure(example.stdout(File::create(&output).unwrap()), folder.path());
        assert!(finish(&mut example).is_some_and(|status| status.success()));
        let printed = fs::read_to_string(output).unwrap();
        assert!(printed.contains("writes: 1, 1048576 bytes\nreads: 3, 1118208 bytes"), "{printed}");
    }
}

#[test]
#[ignore = "is slow"]
fn safe_wrappers_hold_for_extreme_values() {
    crate::extremes::sweep(|release, body| with_library(release, body));
}

#[test]
fn shared_memory_that_a_killed_process_left_is_named_as_the_cause() {
    with_library("13.4", |folder| {
        let leftover = unsafe {
            libc::shmget(std::process::id() as i32, 4096, libc::IPC_CREAT | libc::IPC_EXCL | 0o644)
        };
        assert!(leftover >= 0);
        let stats = Driver::open().and_then(|driver| driver.start_stats(2)).and_then(|stats| {
            registered(&folder.join("data"), b"text").read_at(&mut [0; 4], 0)?;
            stats.level2()
        });
        unsafe { libc::shmctl(leftover, libc::IPC_RMID, ptr::null_mut()) };
        assert_says(&stats, "`ipcrm -M PID` removes it");
    });
}
