//! Transfers against what `std::fs` reads and writes.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, mem, thread};

use cybind_gpu::cufile::{Batch, File, Request};
use cybind_gpu::cybind_cuda::cufile::{Driver, RegisteredFile};
use cybind_gpu::{Buffer, ErrorKind, Result, Stream};
use test_support::child;

use super::{
    Delay, assert_capture_survives, assert_refused, crash, foreign_stream, is_send_and_sync, stream,
};
use crate::neighbours::spares_a_global_capture;
use crate::reclaim::fill_the_gpu;
use crate::waits::{Row, dropping};

/// More than cuFile moves in one piece, and no multiple of a page.
const SIZE: usize = (20 << 20) + 1000;

#[track_caller]
fn with_library(release: &str, body: impl FnOnce(&Path)) {
    crate::share_the_gpu();
    test_support::cufile::with_library(release, body);
}

fn pattern(len: usize) -> Vec<u8> {
    (0..251).collect::<Vec<u8>>().repeat(len / 251 + 1)[..len].to_vec()
}

fn file_with(path: &Path, content: &[u8]) -> File {
    fs::write(path, content).unwrap();
    File::open(path).unwrap()
}

#[test]
fn without_cufile_no_file_is_emptied() {
    let configure = |command: &mut Command, folder: &Path| {
        command.env("CYBIND_CUFILE_PATH", folder.join("absent.so"));
    };
    child::run("without cuFile", configure, |folder| {
        fs::write(folder.join("data"), "kept").unwrap();
        assert_eq!(File::create(folder.join("data")).unwrap_err().kind(), ErrorKind::Unavailable);
        assert_eq!(fs::read(folder.join("data")).unwrap(), b"kept");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_blocking_transfers_wait_for_the_streams() {
    is_send_and_sync::<File>();
    with_library("13.5", |folder| {
        let (stream, delay, data) = (stream(), Delay::new(), pattern(SIZE));
        let (source, copy) =
            (file_with(&folder.join("data"), &data), File::create(folder.join("copy")).unwrap());
        let mut buffer = stream.zeros::<u8>(SIZE).unwrap();
        delay.hold(&stream);
        stream.fill(&mut buffer, 9).unwrap();
        source.read_exact_at(&mut buffer, 0).unwrap();
        assert!(stream.download(&buffer).unwrap() == data);
        copy.write_all_at(&buffer, 0).unwrap();
        assert!(fs::read(folder.join("copy")).unwrap() == data);

        delay.hold(&stream);
        stream.fill(&mut buffer, 9).unwrap();
        assert_eq!(copy.write_at(buffer.slice(1..4).unwrap(), SIZE as u64).unwrap(), 3);
        assert_eq!(copy.file().metadata().unwrap().len(), SIZE as u64 + 3);
        let (_graph, mut temporary) = stream.context().capture_with(|it| it.uninit::<u8>(4)).unwrap();
        assert_refused(source.read_at(&mut temporary, 0), "only by its own graph");
        let mut words = stream.upload(&[u16::MAX; 4]).unwrap();
        assert_eq!(copy.read_at(words.slice_mut(1..).unwrap(), SIZE as u64 - 1).unwrap(), 4);
        assert_eq!(
            stream.download(&words).unwrap(),
            [u16::MAX, 0x900 + u16::from(data[SIZE - 1]), 0x909, u16::MAX]
        );
        assert_eq!(copy.read_at(&mut words, 1 << 40).unwrap(), 0);

        // No kind of read touches the bytes around its slice.
        let mut nine = stream.upload(&[255u8; 9]).unwrap();
        source.read_exact_at(nine.slice_mut(1..2).unwrap(), 1).unwrap();
        source.read_async(&stream, nine.slice_mut(3..5).unwrap(), 3).unwrap().wait().unwrap();
        let read = Request::read(&source, nine.slice_mut(6..8).unwrap(), 6);
        Batch::new(stream.context(), 1).unwrap().run([read]).unwrap();
        assert_eq!(stream.download(&nine).unwrap(), [255, 1, 255, 3, 4, 255, 6, 7, 255]);

        let (left, right) = buffer.split_at_mut(777).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| source.read_exact_at(left, 0).unwrap());
            scope.spawn(|| source.clone().read_exact_at(right, 777).unwrap());
        });
        assert!(stream.download(&buffer).unwrap() == data);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_batch_runs_more_requests_than_its_depth() {
    with_library("13.5", |folder| {
        let (stream, delay, data) = (stream(), Delay::new(), pattern(SIZE));
        let (source, copy) =
            (file_with(&folder.join("data"), &data), File::create(folder.join("copy")).unwrap());
        let mut batch = Batch::new(stream.context(), 3).unwrap();
        let mut parts = Vec::from_iter((0..11).map(|_| stream.zeros::<u8>(2 << 20).unwrap()));
        delay.hold(&stream);
        parts.iter_mut().for_each(|part| stream.fill(part, 9).unwrap());
        let reads = parts.iter_mut().zip(0..).map(|(part, index)| Request::read(&source, part, index << 21));
        let counts = Vec::from_iter(batch.run(reads).unwrap().into_iter().map(Result::unwrap));
        assert_eq!(counts, [&[2 << 20; 10][..], &[1000]].concat());
        let found = Vec::from_iter(parts.iter().map(|part| stream.download(part).unwrap())).concat();
        assert!(found[..SIZE] == data && found[SIZE..] == vec![9; (22 << 20) - SIZE]);

        let whole = stream.upload(&data).unwrap();
        let requests = [
            Request::write(&source, &whole, 0),
            Request::write(&copy, whole.slice(5..).unwrap(), 0),
            Request::write(&copy, whole.slice(..0).unwrap(), 0),
            Request::read(&source, &mut parts[0], u64::MAX),
        ];
        let counts = thread::scope(|scope| scope.spawn(|| batch.run(requests).unwrap()).join().unwrap());
        assert_eq!(Vec::from_iter(counts.into_iter().map(Result::ok)), [None, Some(SIZE - 5), Some(0), None]);
        assert!(fs::read(folder.join("copy")).unwrap() == data[5..]);
        assert!(batch.run([]).unwrap().is_empty());
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_transfers_in_a_stream_are_ordered_even_if_forgotten() {
    with_library("13.5", |folder| {
        let (first, second, delay, data) = (stream(), stream(), Delay::new(), pattern(SIZE));
        let (source, copy) =
            (file_with(&folder.join("data"), &data), File::create(folder.join("copy")).unwrap());
        let mut buffer = first.zeros::<u8>(SIZE + 8).unwrap();
        delay.hold(&second);
        second.fill(&mut buffer, 9).unwrap();
        let read = source.read_async(&first, buffer.slice_mut(3..).unwrap(), 0).unwrap();
        let write = copy.write_async(&second, &buffer, 0).unwrap();
        drop((buffer, copy, second));
        while !write.is_done().unwrap() {}
        assert_eq!(
            (thread::spawn(|| read.wait().unwrap()).join().unwrap(), write.wait().unwrap()),
            (SIZE, SIZE + 8)
        );
        assert!(fs::read(folder.join("copy")).unwrap() == [&[9; 3][..], &data, &[9; 5]].concat());

        let (mut kept, mut dropped) = (first.zeros::<u8>(SIZE).unwrap(), first.zeros::<u8>(SIZE).unwrap());
        delay.hold(&first);
        mem::forget(source.read_async(&first, &mut kept, 0).unwrap());
        mem::forget(source.read_async(&first, &mut dropped, 0).unwrap());
        drop((source, dropped, first));
        let (stream, fresh) = (stream(), stream().zeros::<u8>(SIZE).unwrap());
        assert!(stream.download(&kept).unwrap() == data);
        stream.context().synchronize().unwrap();
        assert!(stream.download(&fresh).unwrap() == vec![0; SIZE]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bad_transfers_are_errors() {
    with_library("13.5", |folder| {
        let stream = stream();
        let error = File::open(folder.join("absent")).unwrap_err();
        assert!(error.kind() == ErrorKind::Io && error.to_string().contains("absent"), "{error}");
        assert_eq!(error.io_kind(), Some(std::io::ErrorKind::NotFound));
        assert!(File::open(folder).is_err());
        let (file, mut buffer) = (file_with(&folder.join("data"), b"abc"), stream.zeros::<u8>(4).unwrap());
        let error = file.read_exact_at(&mut buffer, 1).unwrap_err();
        assert_eq!(error.to_string(), "the file has only 2 of the 4 bytes at offset 1");
        assert!(file.write_at(&buffer, 0).is_err());
        assert_refused(file.write_async(&stream, &buffer, 0).unwrap().wait(), "not open for writing");
        for offset in [u64::MAX, i64::MAX as u64 - 3] {
            assert_refused(file.read_at(&mut buffer, offset), "beyond any file");
            assert_refused(file.read_async(&stream, &mut buffer, offset).unwrap().wait(), "beyond any file");
        }
        let mut empty = stream.zeros::<f32>(0).unwrap();
        assert_eq!(file.read_at(&mut empty, 0).unwrap(), 0);
        assert_eq!(file.read_async(&stream, &mut empty, 0).unwrap().wait().unwrap(), 0);

        assert_refused(Batch::new(stream.context(), 0), "a depth of 0");
        assert_refused(Batch::new(stream.context(), usize::MAX), "a depth of");
        assert!(Batch::new(stream.context(), 1 << 20).unwrap_err().to_string().contains("depth 1048576"));
        let mut batch = Batch::new(stream.context(), 1).unwrap();
        let mut pinned = stream.context().pinned::<u8>(4).unwrap();
        assert_refused(file.read_at(&mut pinned, 0), "not pinned");
        assert_refused(file.read_async(&stream, &mut pinned, 0), "not pinned");
        assert_refused(batch.run([Request::read(&file, &mut pinned, 0)]), "not pinned");
        let mut foreign = foreign_stream().zeros::<u8>(4).unwrap();
        assert_refused(file.read_async(&stream, &mut foreign, 0), "another context");
        assert_refused(batch.run([Request::read(&file, &mut foreign, 0)]), "another GPU or context");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_files_are_shared_with_the_bindings() {
    with_library("13.5", |folder| {
        let stream = stream();
        fs::write(folder.join("data"), "abc").unwrap();
        let open = || fs::File::open(folder.join("data")).unwrap();
        let registered = RegisteredFile::new(&Driver::open().unwrap(), open()).unwrap();
        assert_eq!(File::from(registered.clone()).as_raw(), registered.as_raw());
        for file in [File::from(registered), File::new(open()).unwrap()] {
            let mut buffer = stream.zeros::<u8>(3).unwrap();
            file.read_exact_at(&mut buffer, 0).unwrap();
            assert_eq!(stream.download(&buffer).unwrap(), b"abc");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_transfer_after_a_fault_is_an_error() {
    with_library("13.5", |folder| {
        let stream = stream();
        let (file, mut buffer) = (file_with(&folder.join("data"), b"abc"), stream.upload(&[0u8; 3]).unwrap());
        let mut batch = Batch::new(stream.context(), 1).unwrap();
        file.read_exact_at(&mut buffer, 0).unwrap();
        crash(&stream);
        for error in [
            file.read_at(&mut buffer, 0).unwrap_err(),
            batch.run([Request::read(&file, &mut buffer, 0)]).and_then(|mut all| all.remove(0)).unwrap_err(),
            file.read_async(&stream, &mut buffer, 0).unwrap_err(),
        ] {
            assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_file_comes_and_goes_during_a_capture() {
    with_library("13.5", |folder| {
        assert_capture_survives(|stream| {
            let (file, mut buffer) =
                (file_with(&folder.join("data"), b"abc"), stream.zeros::<u8>(3).unwrap());
            file.read_exact_at(buffer.slice_mut(..1).unwrap(), 2).unwrap();
            Batch::new(stream.context(), 1)
                .unwrap()
                .run([Request::read(&file, buffer.slice_mut(1..2).unwrap(), 1)])
                .unwrap();
            file.read_async(&stream, buffer.slice_mut(2..).unwrap(), 0).unwrap().wait().unwrap();
            assert_eq!(stream.download(&buffer).unwrap(), b"cba");
        })
    });
}

#[test]
fn a_file_that_cufile_refuses_is_neither_emptied_nor_made() {
    // Which disks the real library refuses depends on the machine, so this one refuses all.
    const REFUSING: &str = "typedef struct { int err, cu_err; } Status;
        Status cuFileGetVersion(int *version) { *version = 1150; return (Status){0}; }
        long cuFileUseCount(void) { return 1; }
        Status cuFileDriverOpen(void) { return (Status){0}; }
        Status cuFileHandleRegister(void **handle, void *description) { return (Status){5027}; }";
    let mut kept = None;
    let configure = |command: &mut Command, _: &Path| {
        let built = kept.insert(tempfile::tempdir().unwrap());
        command.env("CYBIND_CUFILE_PATH", crate::fakes::build(built.path(), "libcufile.so.0", REFUSING));
    };
    child::run("with a cuFile that refuses", configure, |folder| {
        fs::write(folder.join("data"), "kept").unwrap();
        for name in ["data", "new"] {
            assert_eq!(File::create(folder.join(name)).unwrap_err().code(), Some(5027));
        }
        assert_eq!(
            (fs::read(folder.join("data")).unwrap(), folder.join("new").exists()),
            (b"kept".into(), false)
        );
    });
}

/// The three ways to read a file from its start.
type Read = fn(&File, &Stream, &mut Batch, &mut Buffer<u8>) -> Result<usize>;
const READS: [(&str, Read); 3] = [
    ("blocking", |file, _, _, to| file.read_at(to, 0)),
    ("batched", |file, _, batch, to| batch.run([Request::read(file, to, 0)])?.remove(0)),
    ("async", |file, stream, _, to| file.read_async(stream, to, 0)?.wait()),
];

#[track_caller]
fn with_cufile(body: impl FnOnce(&Path, &Stream, &mut Batch) -> Result<()>) {
    with_library("13.5", |folder| {
        let stream = stream();
        body(folder, &stream, &mut Batch::new(stream.context(), 1).unwrap()).unwrap()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_creating_a_file_empties_it() {
    with_cufile(|folder, stream, _| {
        fs::write(folder.join("data"), pattern(SIZE))?;
        let (file, mut buffer) = (File::create(folder.join("data"))?, stream.upload(b"abc")?);
        assert_eq!(file.read_at(&mut buffer, 0)?, 0);
        file.write_all_at(&buffer, 0)?;
        assert_eq!(fs::read(folder.join("data"))?, b"abc");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_replay_on_another_thread_sees_one_file_whole() {
    with_cufile(|folder, stream, batch| {
        let files = [1, 2].map(|byte| file_with(&folder.join(byte.to_string()), &vec![byte; SIZE]));
        let (other, mut buffer, mut ends) =
            (stream.context().stream()?, stream.zeros(SIZE)?, stream.zeros(2)?);
        let graph = stream.context().capture(|capture| {
            capture.copy(buffer.slice(..1)?, ends.slice_mut(..1)?)?;
            capture.copy(buffer.slice(SIZE - 1..)?, ends.slice_mut(1..)?)
        })?;
        let mut torn = Vec::new();
        for (name, read) in READS {
            let is_over = AtomicBool::new(false);
            let seen = thread::scope(|scope| {
                let replays = scope.spawn(|| {
                    let turns = (0..).take_while(|_| !is_over.load(Ordering::Relaxed));
                    Vec::from_iter(
                        turns.map(|_| other.replay(&graph).and_then(|()| other.download(&ends)).unwrap()),
                    )
                });
                let reads =
                    (0..60).try_for_each(|turn| read(&files[turn % 2], stream, batch, &mut buffer).map(drop));
                is_over.store(true, Ordering::Relaxed);
                reads.map(|()| replays.join().unwrap())
            })?;
            torn.push(seen.iter().filter(|ends| ends[0] != ends[1]).count());
            println!("{name}: {} of {} replays saw two files", torn.last().unwrap(), seen.len());
            assert!(seen.contains(&vec![1, 1]) && seen.contains(&vec![2, 2]), "the reads starve the replays");
        }
        assert_eq!(torn, [0; 3]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_short_read_leaves_the_rest_of_the_buffer() {
    with_cufile(|folder, stream, batch| {
        let long = file_with(&folder.join("long"), &vec![5; SIZE]);
        for size in [64, 8192, 100_001, 1 << 20, 2 << 20, SIZE] {
            let mut buffer = stream.zeros::<u8>(size)?;
            for len in [0, 3, size / 2, size - 1] {
                let short = file_with(&folder.join(len.to_string()), &pattern(len));
                for (name, read) in READS {
                    // This leaves other bytes in cuFile's staging memory.
                    read(&long, stream, batch, &mut buffer)?;
                    stream.fill(&mut buffer, 255)?;
                    assert_eq!(read(&short, stream, batch, &mut buffer)?, len);
                    let expected = [pattern(len), vec![255; size - len]].concat();
                    assert!(stream.download(&buffer)? == expected, "{name}, {len} of {size} bytes");
                }
            }
        }

        // A read sees what an earlier write in its stream adds to the file.
        let (file, written) = (File::create(folder.join("growing"))?, stream.upload(b"abc")?);
        let (mut buffer, delay) = (stream.upload(&[255u8; 4])?, Delay::new());
        delay.hold(stream);
        let (write, read) =
            (file.write_async(stream, &written, 0)?, file.read_async(stream, &mut buffer, 0)?);
        assert_eq!((read.wait()?, write.wait()?), (3, 3));
        assert_eq!(stream.download(&buffer)?, b"abc\xff");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_async_transfers_leak_nothing() {
    crate::turns::own_the_gpu();
    let resident_kib = || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    };
    with_cufile(|folder, stream, _| {
        let (gpu, file, mut buffer) =
            (stream.context(), File::create(folder.join("data"))?, stream.zeros::<u8>(4096)?);
        let mut growth = |rounds: usize, has_new_streams: bool| -> Result<(usize, usize)> {
            let before = (resident_kib(), gpu.memory()?.used);
            for _ in 0..rounds {
                let stream = if has_new_streams { gpu.stream()? } else { stream.clone() };
                file.write_async(&stream, &buffer, 0)?.wait()?;
                file.read_async(&stream, &mut buffer, 0)?.wait()?;
            }
            Ok((resident_kib().saturating_sub(before.0), gpu.memory()?.used.saturating_sub(before.1) >> 10))
        };
        growth(100, false).and(growth(20, true))?;
        let one = growth(2000, false)?;
        let many = growth(200, true)?;
        println!("KiB on the host and on the GPU: {one:?} with one stream, {many:?} with new ones");
        assert!(one.0 < 2000 && one.1 == 0 && many.0 < 2000 && many.1 <= 4096);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_streams_that_share_a_handle_transfer_too() {
    with_cufile(|folder, stream, _| {
        let (file, mut buffer) = (file_with(&folder.join("data"), b"abc"), stream.zeros::<u8>(3)?);
        for raw in [stream.as_raw(), std::ptr::null_mut()] {
            let [first, second] =
                [(); 2].map(|()| unsafe { Stream::borrow_raw(stream.context(), raw, ()).unwrap() });
            assert_eq!(file.read_async(&first, &mut buffer, 0)?.wait()?, 3);
            let pending = file.read_async(&second, &mut buffer, 1)?;
            drop(first);
            assert_eq!((pending.wait()?, file.read_async(&second, &mut buffer, 2)?.wait()?), (2, 1));
            assert_eq!(second.download(&buffer)?, b"ccc");
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_file_transfers_wait_for_the_work_on_their_bytes() {
    with_cufile(|folder, stream, batch| {
        Row::check(|row| {
            let (file, mut buffer) = (file_with(&folder.join("data"), b"abc"), row.idle.zeros::<u8>(3)?);
            for (name, read) in READS {
                read(&file, stream, batch, &mut buffer)?;
                row.goes_on(&format!("a {name} read"), || read(&file, stream, batch, &mut buffer))?;
                row.waits(&format!("a {name} read of a busy buffer"), || {
                    row.busy.fill(&mut buffer, 0).and_then(|()| read(&file, stream, batch, &mut buffer))
                })?;
            }
            let other = row.gpu.stream()?;
            file.read_async(&other, &mut buffer, 0)?.wait()?;
            row.goes_on("dropping a stream that read", || dropping(other))
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_that_was_dropped_serves_cufile() {
    crate::turns::own_the_gpu();
    for (name, read) in READS {
        with_library("13.5", |folder| {
            let (stream, data) = (stream(), pattern(SIZE));
            let (file, mut buffer) =
                (file_with(&folder.join("data"), &data), stream.zeros::<u8>(SIZE).unwrap());
            drop(fill_the_gpu(&stream).unwrap());
            let mut batch = Batch::new(stream.context(), 16).unwrap();
            drop(fill_the_gpu(&stream).unwrap());
            assert_eq!(read(&file, &stream, &mut batch, &mut buffer).unwrap(), SIZE, "{name}");
            assert!(stream.download(&buffer).unwrap() == data);
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_dropping_files_batches_and_transfers_spares_another_librarys_capture() {
    with_cufile(|folder, stream, _| {
        let (gpu, mut buffer) = (stream.context(), stream.zeros::<u8>(3)?);
        let (file, batch) = (file_with(&folder.join("data"), b"abc"), Batch::new(gpu, 1)?);
        let borrowed = unsafe { cybind_gpu::Context::borrow_raw(gpu.as_raw(), ())? };
        let transfer = file.read_async(&borrowed.stream()?, &mut buffer, 0)?;
        // The transfer is now the last user of its stream and of that `Context`.
        drop((borrowed, buffer));
        let spared = [
            spares_a_global_capture(gpu, || dropping(transfer))?,
            spares_a_global_capture(gpu, || dropping(batch))?,
            spares_a_global_capture(gpu, || dropping(file))?,
        ];
        assert_eq!(spared, [true; 3]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU with 5 GB"]
fn gpu_a_read_of_more_than_4_gib_is_whole() {
    const LEN: usize = (4 << 30) + 5;
    with_cufile(|folder, stream, batch| {
        // All but the end of the file is a hole, which takes no room.
        fs::File::create(folder.join("data"))?.write_all_at(b"end", LEN as u64 - 3)?;
        let (file, mut buffer) = (File::open(folder.join("data"))?, stream.zeros::<u8>(LEN)?);
        for (name, read) in READS {
            stream.fill(&mut buffer, 255)?;
            assert_eq!(
                read(&file, stream, batch, &mut buffer).map_err(|error| error.to_string()),
                Ok(LEN),
                "{name}"
            );
            assert_eq!(stream.download(buffer.slice(LEN - 6..)?)?, b"\0\0\0end", "{name}");
        }
        Ok(())
    });
}
