//! Blocking reads and writes.

use std::fs::{self, File};
use std::io::{ErrorKind, IoSlice, IoSliceMut};
use std::os::unix::fs::FileExt;
use std::{ptr, thread};

use cybind_cuda::v13_4::cufile::{self, Driver, RegisteredFile, sys};
use libc::EINVAL;
use test_support::cufile::with_library;

use crate::{assert_says, descriptors_of, errno, pattern, registered};

#[test]
fn read_and_write_return_byte_counts() {
    for release in ["13.1", "13.3", "13.4", "13.5"] {
        with_library(release, |folder| unsafe {
            let (path, data) = (folder.join("data"), pattern(10_000));
            let file = registered(&path, b"");
            let handle = file.as_raw();
            assert_eq!(cufile::write(handle, data.as_ptr().cast(), 10_000, 0, 0).unwrap(), 10_000);
            assert_eq!(fs::read(&path).unwrap(), data);

            let read = |size, file_offset, buffer_offset| {
                let mut buffer = vec![255u8; 10_000];
                let count =
                    cufile::read(handle, buffer.as_mut_ptr().cast(), size, file_offset, buffer_offset);
                (count.unwrap(), buffer)
            };
            assert_eq!(read(10_000, 0, 0), (10_000, data.clone()));
            assert_eq!(read(4096, 9000, 0), (1000, [&data[9000..], &[255; 9000]].concat()));
            assert_eq!(read(4096, 20_000, 0), (0, vec![255; 10_000]));
            assert_eq!(read(10, 300, 5), (10, [&[255; 5], &data[300..310], &[255; 9985]].concat()));

            assert_eq!(errno(&cufile::read(handle, ptr::null_mut(), 10, 0, 0).unwrap_err()), Some(EINVAL));
            assert_eq!(errno(&cufile::write(handle, ptr::null(), 10, 0, 0).unwrap_err()), Some(EINVAL));
        });
    }
}

#[test]
fn a_cufile_code_in_errno_is_a_status() {
    with_library("13.4", |folder| {
        fs::write(folder.join("data"), "text").unwrap();
        let read_only = File::open(folder.join("data")).unwrap();
        let file = RegisteredFile::new(&Driver::open().unwrap(), read_only).unwrap();

        assert_eq!(unsafe { sys::cuFileWrite(file.as_raw(), c"new".as_ptr().cast(), 3, 0, 0) }, -1);
        let result = file.write_at(b"new", 0);
        assert_says(&result, "cuFileWrite failed with CU_FILE_INVALID_FILE_OPEN_FLAG (5019). Open the file");
    });
}

#[test]
fn vectored_transfers_skip_empty_buffers() {
    for release in ["13.4", "13.5"] {
        with_library(release, |folder| {
            let (path, data) = (folder.join("data"), pattern(10_000));
            let file = registered(&path, b"");
            let parts = [&data[..100], &[], &data[100..]].map(IoSlice::new);
            assert_eq!(file.write_vectored_at(&parts, 0).unwrap(), 10_000);
            assert_eq!(fs::read(&path).unwrap(), data);

            let (mut first, mut second) = ([0; 6000], [0; 6000]);
            let mut parts = [&mut first[..], &mut [], &mut second].map(IoSliceMut::new);
            assert_eq!(file.read_vectored_at(&mut parts, 20_000).unwrap(), 0);
            assert_eq!(file.read_vectored_at(&mut parts, 1).unwrap(), 9999);
            assert_eq!([&first[..], &second[..3999]].concat(), data[1..]);
            assert_eq!(file.read_vectored_at(&mut [], 0).unwrap(), 0);
        });
    }
}

#[test]
fn a_library_without_readv_names_it_and_goes_on() {
    with_library("13.3", |folder| {
        let file = registered(&folder.join("data"), b"text");
        let mut buffer = [0; 4];
        assert_says(&file.read_vectored_at(&mut [IoSliceMut::new(&mut buffer)], 0), "cuFileReadv");
        assert_eq!(file.read_at(&mut buffer, 0).unwrap(), 4);
    });
}

#[test]
fn a_registered_file_takes_slices_from_many_threads() {
    with_library("13.4", |folder| {
        let (path, data) = (folder.join("data"), pattern(8 * 5000));
        let file = registered(&path, b"");
        thread::scope(|scope| {
            for (index, chunk) in data.chunks(5000).enumerate() {
                let file = &file;
                scope.spawn(move || file.write_all_at(chunk, index as u64 * 5000).unwrap());
            }
        });
        let mut buffer = vec![0; data.len()];
        file.read_exact_at(&mut buffer, 0).unwrap();
        assert_eq!(buffer, data);
        assert_eq!(file.read_exact_at(&mut buffer, 1).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        assert_eq!(file.read_at(&mut [], 0).unwrap(), 0);
        assert_says(&file.read_at(&mut buffer, u64::MAX), "beyond any file");
        assert_says(&file.write_at(&buffer, i64::MAX as u64), "beyond any file");
    });
}

#[test]
fn the_last_clone_deregisters_and_closes_the_file() {
    with_library("13.4", |folder| {
        let path = folder.join("data");
        let stats = Driver::open().unwrap().start_stats(1).unwrap();
        let deregistered = || stats.level1().unwrap().hdl_deregister_ops.ok;
        let file = registered(&path, b"text");
        let clone = file.clone();

        drop(file);
        assert_eq!((clone.read_at(&mut [0; 9], 0).unwrap(), deregistered()), (4, 0));
        drop(clone);
        assert_eq!((descriptors_of(&path), deregistered()), (0, 1));
    });
}

/// A library that hangs at exit fails this by the time limit.
#[test]
fn vectored_transfers_take_any_number_of_buffers() {
    for (release, batch_size) in [("13.4", 128), ("13.5", 128), ("13.5", 5)] {
        with_library(release, |folder| {
            Driver::set_parameter(sys::CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, batch_size).unwrap();
            for count in [32, 33, 128, 129, 1100] {
                let (path, data) = (folder.join(count.to_string()), pattern(count * 7));
                let file = registered(&path, b"abc");
                let parts: Vec<_> = data.chunks(7).map(IoSlice::new).collect();
                assert_eq!(file.write_vectored_at(&parts, 3).unwrap(), data.len());
                assert_eq!(fs::read(&path).unwrap()[3..], data);

                for spare in [0, 500] {
                    let mut buffer = vec![0; data.len() + spare];
                    let mut parts: Vec<_> = buffer.chunks_mut(7).map(IoSliceMut::new).collect();
                    assert_eq!(file.read_vectored_at(&mut parts, 3).unwrap(), data.len());
                    assert_eq!(buffer, [&data[..], &vec![0; spare]].concat());
                }
            }
        });
    }
}

#[test]
fn a_vectored_transfer_on_an_unlinked_file_says_why_it_fails() {
    with_library("13.5", |folder| {
        let file = registered(&folder.join("data"), b"text");
        fs::remove_file(folder.join("data")).unwrap();
        assert_says(
            &file.write_vectored_at(&[b"a", b"b"].map(|part| IoSlice::new(part)), 0),
            "the file is unlinked",
        );
        assert_eq!(file.read_at(&mut [0; 9], 0).unwrap(), 4);
    });
}

#[test]
fn a_short_read_leaves_the_rest_of_the_buffer_alone() {
    use cybind_cuda::v13_4::cufile::{Batch, Driver, Request};
    with_library("13.4", |folder| {
        let (data, unread) = (pattern(5000), vec![9; 1 << 16]);
        let file = registered(&folder.join("data"), &data);
        let (mut plain, mut vectored) = (unread.clone(), unread.clone());
        file.read_at(&mut plain, 7).unwrap();
        file.read_vectored_at(&mut [std::io::IoSliceMut::new(&mut vectored)], 7).unwrap();
        let mut batch = Batch::new(&Driver::open().unwrap(), 1).unwrap();
        batch.submit([Request::read(&file, unread.clone(), 7)]).unwrap();
        let batched = batch.wait().unwrap().remove(0).buffer;

        let expected = [&data[7..], &unread[4993..]].concat();
        assert!([plain, vectored, batched].iter().all(|buffer| *buffer == expected));
    });
}
