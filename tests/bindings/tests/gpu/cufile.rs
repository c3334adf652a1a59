//! cuFile on device memory, and the transfers that need a stream.

use std::ffi::c_void;
use std::fs::{self, File};
use std::path::Path;
use std::{mem, thread};

use cybind_cuda::v13_4::cufile::{self, AsyncTransfer, Batch, Driver, RegisteredFile, Request, sys};
use cybind_cuda::v13_4::driver;

use crate::{Gate, download, on_gpu, pattern, upload};

const RELEASES: [&str; 3] = ["13.3", "13.4", "13.5"];
const SIZE: usize = (1 << 20) + 1000;

fn registered(path: &Path, content: &[u8]) -> RegisteredFile {
    fs::write(path, content).unwrap();
    let file = File::options().read(true).write(true).open(path).unwrap();
    RegisteredFile::new(&Driver::open().unwrap(), file).unwrap()
}

fn zeros(length: usize) -> *mut c_void {
    upload(&vec![0; length]) as *mut c_void
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_reads_and_writes_device_memory() {
    for release in RELEASES {
        on_gpu(release, |folder| unsafe {
            let (path, data) = (folder.join("data"), pattern(SIZE));
            // Left running: the library of 13.5 would then crash at exit, but for the bindings.
            let stats = Driver::open().unwrap().start_stats(3).unwrap();
            let file = registered(&path, b"");
            assert_eq!(cufile::write(file.as_raw(), upload(&data) as _, SIZE, 0, 0).unwrap(), SIZE);
            assert!(fs::read(&path).unwrap() == data);

            let buffer = zeros(2 * SIZE);
            cufile::buf_register(buffer, 2 * SIZE, 0).unwrap();
            assert_eq!(cufile::read(file.as_raw(), buffer, SIZE, 0, 0).unwrap(), SIZE);
            // Before the short reads, which the figures for a GPU count at the size asked for.
            let figures = stats.level3().unwrap();
            assert_eq!(cufile::read(file.as_raw(), buffer, SIZE, 1 << 20, SIZE as i64).unwrap(), 1000);
            assert_eq!(cufile::read(file.as_raw(), buffer, SIZE, 2 << 20, 0).unwrap(), 0);
            assert!(download(buffer as _, SIZE + 1000) == [&data[..], &data[1 << 20..]].concat());
            cufile::buf_deregister(buffer).unwrap();

            let uuid = driver::device_get_uuid(driver::device_get(0).unwrap()).unwrap();
            let gpu = figures.per_gpu_stats().iter().find(|gpu| gpu.uuid == uuid.bytes);
            let gpu = gpu.unwrap_or_else(|| panic!("{uuid:?} is not in {:?}", figures.per_gpu_stats()));
            assert_eq!(gpu.read_bytes, SIZE as u64);
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_scatters_and_gathers_device_memory() {
    for release in ["13.4", "13.5"] {
        on_gpu(release, |folder| unsafe {
            let data = pattern(10_000);
            let (source, copy) =
                (registered(&folder.join("data"), &data), registered(&folder.join("copy"), b""));
            let mut iov = [4096, 8192].map(|len| sys::CUfileIOVec_t { base: zeros(len), len });
            assert_eq!(cufile::readv(source.as_raw(), &iov, 0, 0).unwrap(), 10_000);
            assert_eq!(download(iov[1].base as _, 10_000 - 4096), data[4096..]);

            iov[1].len = 10_000 - 4096;
            assert_eq!(cufile::writev(copy.as_raw(), &iov, 0, 0).unwrap(), 10_000);
            assert_eq!(fs::read(folder.join("copy")).unwrap(), data);
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_batches_device_and_host_requests() {
    for release in RELEASES {
        on_gpu(release, |folder| unsafe {
            const CHUNK: usize = 1 << 16;
            let data = pattern(SIZE);
            let (file, buffer) = (registered(&folder.join("data"), &data), zeros(SIZE + CHUNK));
            let mut batch = Batch::new(&Driver::open().unwrap(), 32).unwrap();

            let offsets = (0..SIZE).step_by(CHUNK);
            let reads =
                offsets.map(|offset| Request::read_raw(&file, buffer, CHUNK, offset as u64, offset as i64));
            batch.submit(reads).unwrap();
            let counts: Vec<_> = batch.wait().unwrap().into_iter().map(|done| done.result.unwrap()).collect();
            assert_eq!(counts, [&[CHUNK; 16][..], &[1000]].concat());
            assert!(download(buffer as _, SIZE) == data);

            let copy = registered(&folder.join("copy"), b"");
            let requests =
                [Request::write_raw(&copy, buffer, SIZE, 0, 0), Request::read(&file, vec![0; 500], 7)];
            batch.submit(requests).unwrap();
            while !batch.is_done().unwrap() {}
            assert_eq!(batch.wait().unwrap()[1].buffer, data[7..507]);
            assert!(fs::read(folder.join("copy")).unwrap() == data);
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_reports_the_entry_of_a_batch_that_failed() {
    on_gpu("13.4", |folder| {
        let file = registered(&folder.join("data"), b"");
        let mut batch = Batch::new(&Driver::open().unwrap(), 3).unwrap();
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(
                libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 1 << 30, rlim_max: 1 << 30 }),
                0
            );
        }
        batch.submit([0, 1 << 40, 4096].map(|offset| Request::write(&file, pattern(4096), offset))).unwrap();
        let counts: Vec<_> = batch.wait().unwrap().into_iter().map(|done| done.result.ok()).collect();
        assert_eq!(counts, [Some(4096), None, Some(4096)]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_async_transfers_follow_their_stream() {
    for release in RELEASES {
        on_gpu(release, |folder| unsafe {
            let data = pattern(SIZE);
            let (source, copy) =
                (registered(&folder.join("data"), &data), registered(&folder.join("copy"), b""));
            let (stream, buffer) = (driver::stream_create(0).unwrap(), zeros(2 * SIZE));
            cufile::stream_register(stream, 0).unwrap();

            let gate = Gate::close(stream);
            let read =
                AsyncTransfer::start_on(Request::read_raw(&source, buffer, 2 * SIZE, 0, 0), stream).unwrap();
            let write =
                AsyncTransfer::start_on(Request::write_raw(&copy, buffer, SIZE, 0, 0), stream).unwrap();
            let ended_early = read.is_done().unwrap();
            // Neither moving the transfers nor dropping the files may disturb them.
            let transfers = vec![read, write];
            drop((source, copy));
            let held_back = gate.open();
            println!("the transfers were queued before the stream ran: {held_back}");
            assert!(!(held_back && ended_early));

            let done: Vec<_> = transfers.into_iter().map(|transfer| transfer.wait().unwrap()).collect();
            assert!(
                done[0].is_short() && done.iter().all(|done| matches!(done.result, Ok(SIZE))),
                "{done:?}"
            );
            assert!(fs::read(folder.join("copy")).unwrap() == data);
            cufile::stream_deregister(stream).unwrap();
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_async_transfers_own_their_host_buffers() {
    for release in RELEASES {
        on_gpu(release, |folder| {
            let (path, data) = (folder.join("data"), pattern(SIZE));
            let file = registered(&path, b"");
            let start = |request| AsyncTransfer::start(request).unwrap();

            drop(start(Request::write(&file, data.clone(), 0)));
            assert!(fs::read(&path).unwrap() == data);
            let read = start(Request::read(&file, vec![0; SIZE], 5)).wait().unwrap();
            assert!(read.is_short() && read.into_bytes().unwrap() == data[5..]);
            assert_eq!(start(Request::read(&file, Vec::new(), 0)).wait().unwrap().result.unwrap(), 0);

            mem::forget(start(Request::write(&file, vec![9; SIZE], 0)));
            drop(file);
            driver::ctx_synchronize().unwrap();
            assert!(fs::read(&path).unwrap() == [9; SIZE]);
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_safe_wrappers_hold_for_extreme_values() {
    crate::extremes::sweep(|release, body| on_gpu(release, body));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_transfers_end_on_threads_without_a_context() {
    for release in RELEASES {
        on_gpu(release, |folder| unsafe {
            let data = pattern(SIZE);
            let (file, buffer) = (registered(&folder.join("data"), &data), zeros(SIZE));
            let transfer = AsyncTransfer::start(Request::read(&file, vec![0; SIZE], 0)).unwrap();
            let done = thread::spawn(move || transfer.is_done().and_then(|_| transfer.wait()));
            assert!(done.join().unwrap().unwrap().into_bytes().unwrap() == data);

            let request = Request::read_raw(&file, buffer, SIZE, 0, 0);
            let mut batch = Batch::new(&Driver::open().unwrap(), 1).unwrap();
            let done = thread::spawn(move || batch.submit([request]).and_then(|()| batch.wait()));
            assert_eq!(done.join().unwrap().unwrap().remove(0).result.unwrap(), SIZE);
            assert!(download(buffer as _, SIZE) == data);
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_exits_cleanly_however_counting_started() {
    use cybind_cuda::v13_5::cufile::{self, Driver, sys};
    let ways: [fn(); 3] = [
        || {
            Driver::open().unwrap();
            cufile::set_stats_level(3).unwrap();
            cufile::stats_start().unwrap();
        },
        || cufile::set_stats_level(3).unwrap(),
        || Driver::set_parameter(sys::CUFILE_PARAM_PROFILE_STATS, 3).unwrap(),
    ];
    for start in ways {
        on_gpu("13.5", |folder| unsafe {
            // Freed memory is overwritten, so that the library crashes if it reads any.
            libc::mallopt(libc::M_PERTURB, 0xA5);
            start();
            let file = registered(&folder.join("data"), &pattern(SIZE));
            assert_eq!(cufile::read(file.as_raw().cast(), zeros(SIZE), SIZE, 0, 0).unwrap(), SIZE);
            assert_eq!(cufile::get_stats_l3().unwrap().detailed.basic.read_bytes, SIZE as u64);
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_async_reads_leak_nothing_and_keep_the_rest_of_the_buffer() {
    on_gpu("13.5", |folder| {
        let file = registered(&folder.join("data"), b"text");
        let read_many = || {
            for _ in 0..200 {
                let done = AsyncTransfer::start(Request::read(&file, vec![9; 6], 0)).unwrap().wait().unwrap();
                assert_eq!((done.result.unwrap(), &done.buffer[..]), (4, &b"text\x09\x09"[..]));
            }
            unsafe { libc::mallinfo2() }.uordblks
        };
        let (before, after) = (read_many(), read_many());
        assert!(after < before + 200 * 100, "200 reads took the heap from {before} to {after} bytes");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cufile_async_transfers_keep_their_place_in_the_legacy_stream() {
    on_gpu("13.5", |folder| unsafe {
        let (file, buffer) = (registered(&folder.join("data"), b""), zeros(SIZE));
        let gate = Gate::close(std::ptr::null_mut());
        driver::memset_d8_async(buffer as _, 7, SIZE, std::ptr::null_mut()).unwrap();
        let write = AsyncTransfer::start(Request::write_raw(&file, buffer, SIZE, 0, 0)).unwrap();
        driver::memset_d8_async(buffer as _, 8, SIZE, std::ptr::null_mut()).unwrap();
        let read = AsyncTransfer::start(Request::read(&file, vec![0; SIZE], 0)).unwrap();
        gate.open();
        assert!(read.wait().unwrap().into_bytes().unwrap() == [7; SIZE]);
        assert_eq!(write.wait().unwrap().result.unwrap(), SIZE);
    });
}
