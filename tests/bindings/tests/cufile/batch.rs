//! Batches. Without a GPU the library runs them at once; `conventions` and the GPU tests cover the rest.

use std::fs::{self, File};
use std::{mem, thread};

use cybind_cuda::v13_4::cufile::{Batch, Completion, Driver, RegisteredFile, Request};
use test_support::cufile::with_library;

use crate::{assert_says, descriptors_of, pattern, registered};

#[test]
fn a_batch_reports_full_short_empty_and_failed_entries() {
    for release in ["13.1", "13.4", "13.5"] {
        with_library(release, |folder| {
            let (path, data) = (folder.join("data"), pattern(10_000));
            let driver = Driver::open().unwrap();
            let file = registered(&path, b"");
            let read_only = RegisteredFile::new(&driver, File::open(&path).unwrap()).unwrap();
            let mut batch = Batch::new(&driver, 8).unwrap();

            let halves = [(5000, &data[5000..]), (0, &data[..5000])];
            batch.submit(halves.map(|(offset, half)| Request::write(&file, half.to_vec(), offset))).unwrap();
            let counts: Vec<_> = batch.wait().unwrap().into_iter().map(|done| done.result.unwrap()).collect();
            assert_eq!((counts, fs::read(&path).unwrap()), (vec![5000, 5000], data.clone()));

            let read = |size, offset| Request::read(&file, vec![0; size], offset);
            let forbidden = Request::write(&read_only, vec![9], 0);
            let requests =
                [read(4096, 1), read(0, 0), forbidden, read(4096, 9000), read(1, u64::MAX), read(9, 20_000)];
            batch.submit(requests).unwrap();
            while !batch.is_done().unwrap() {}
            let done: [Completion; 6] = batch.wait().unwrap().try_into().unwrap();
            assert_eq!(done.each_ref().map(Completion::is_short), [false, false, false, true, false, true]);

            let [full, empty, forbidden, short, far, past] = done;
            assert_eq!(full.into_bytes().unwrap(), data[1..4097]);
            assert_eq!(short.into_bytes().unwrap(), data[9000..]);
            assert_eq!((empty.result.unwrap(), past.result.unwrap()), (0, 0));
            assert_says(&forbidden.result, "not open for writing");
            assert_eq!(forbidden.buffer, [9]);
            assert_says(&far.result, "beyond any file");
        });
    }
}

#[test]
fn a_batch_refuses_too_many_and_overlapping_submissions() {
    with_library("13.4", |folder| {
        let file = registered(&folder.join("data"), b"text");
        let requests = |count| (0..count).map(|_| Request::read(&file, vec![0; 4], 0));
        let driver = Driver::open().unwrap();
        assert_says(&Batch::new(&driver, u32::MAX), "CU_FILE_INVALID_VALUE");

        let mut batch = Batch::new(&driver, 2).unwrap();
        assert_says(&batch.submit(requests(3)), "3 requests do not fit a batch of 2");
        batch.submit(requests(0)).unwrap();
        assert!(batch.wait().unwrap().is_empty());
        batch.submit(requests(2)).unwrap();
        assert_says(&batch.submit(requests(1)), "call `wait` first");
        assert_eq!(batch.wait().unwrap().len(), 2);
    });
}

#[test]
fn a_dropped_batch_releases_its_file_and_a_leaked_one_keeps_it() {
    with_library("13.4", |folder| {
        let started = |name: &str| {
            let mut batch = Batch::new(&Driver::open().unwrap(), 1).unwrap();
            batch.submit([Request::write(&registered(&folder.join(name), b""), pattern(5000), 0)]).unwrap();
            batch
        };
        drop(started("dropped"));
        assert_eq!(fs::read(folder.join("dropped")).unwrap(), pattern(5000));
        assert_eq!(descriptors_of(&folder.join("dropped")), 0);

        mem::forget(started("leaked"));
        assert_ne!(descriptors_of(&folder.join("leaked")), 0);
    });
}

#[test]
fn a_request_on_a_file_without_a_path_fails_alone() {
    for release in ["13.1", "13.4", "13.5"] {
        with_library(release, |folder| {
            let [kept, used, unlinked, linked] =
                ["kept", "used", "unlinked", "linked"].map(|name| registered(&folder.join(name), b"text"));
            let read = |file| Request::read(file, vec![0; 4], 0);
            let mut batch = Batch::new(&Driver::open().unwrap(), 5).unwrap();
            batch.submit([read(&used)]).unwrap();
            batch.wait().unwrap();
            // Its count of links stays 1, yet the path that it was opened by is gone.
            fs::hard_link(folder.join("linked"), folder.join("other")).unwrap();
            for name in ["used", "unlinked", "linked"] {
                fs::remove_file(folder.join(name)).unwrap();
            }

            let write = Request::write(&linked, b"new".to_vec(), 0);
            batch.submit([read(&kept), read(&unlinked), read(&used), write, read(&kept)]).unwrap();
            let [first, refused, reopened, unwritten, last] = batch.wait().unwrap().try_into().unwrap();
            assert_eq!([first, reopened, last].map(|done| done.into_bytes().unwrap()), [b"text"; 3]);
            assert_says(&refused.result, "the file is unlinked");
            assert_says(&unwritten.result, "the file is unlinked");
            assert_eq!(unwritten.buffer, b"new");

            assert_ne!(descriptors_of(&folder.join("unlinked (deleted)")), 0);
            drop(unlinked);
            assert_eq!(descriptors_of(&folder.join("unlinked (deleted)")), 0);
        });
    }
}

#[test]
fn a_request_on_raw_memory_has_no_bytes_to_give() {
    with_library("13.4", |folder| {
        let (file, mut memory) = (registered(&folder.join("data"), b"text"), [0u8; 9]);
        let mut batch = Batch::new(&Driver::open().unwrap(), 2).unwrap();
        let raw = unsafe { Request::read_raw(&file, memory.as_mut_ptr().cast(), 9, 0, 0) };
        batch.submit([raw, Request::read(&file, Vec::new(), 0)]).unwrap();
        let [raw, empty] = batch.wait().unwrap().try_into().unwrap();
        assert_says(&raw.into_bytes(), "4 bytes were transferred");
        assert_eq!((&memory[..4], empty.into_bytes().unwrap()), (&b"text"[..], Vec::new()));
    });
}

#[test]
fn requests_and_batches_move_between_threads() {
    with_library("13.4", |folder| {
        let request = Request::read(&registered(&folder.join("data"), b"text"), vec![0; 9], 0);
        let mut batch = Batch::new(&Driver::open().unwrap(), 1).unwrap();
        let mut batch =
            thread::spawn(move || batch.submit([request]).map(|()| batch)).join().unwrap().unwrap();
        let mut done = thread::spawn(move || batch.wait()).join().unwrap().unwrap();
        assert_eq!(done.remove(0).into_bytes().unwrap(), b"text");
    });
}
