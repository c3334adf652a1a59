//! Failures that the real library cannot be made to show without a GPU, from `conventions.c`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, process, ptr};

use cybind_cuda::Error;
use cybind_cuda::v13_4::cufile::{self, Batch, Driver, Request};
use libc::ENOSPC;
use test_support::cufile::Process;
use test_support::{run, toolkit};

use crate::{assert_says, descriptors_of, errno, registered};

const FILLS: u64 = 0;
const FAILS: u64 = 1;
const REFUSES_SUBMISSION: u64 = 2;
const BREAKS_STATUS: u64 = 3;

fn with_fake(body: impl FnOnce(&Path)) {
    static FAKE: LazyLock<PathBuf> = LazyLock::new(|| {
        // A child process has its parent's.
        let fake = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libcufile-conventions.so");
        if std::env::var_os("CYBIND_CUFILE_PATH").is_none_or(|loaded| loaded != fake) {
            let building = fake.with_extension(process::id().to_string());
            let mut gcc = Command::new("gcc");
            gcc.args(["-shared", "-fPIC", "tests/cufile/conventions.c", "-o"]).arg(&building);
            run(gcc.arg("-I").arg(toolkit("13.4").join("include"))).expect(0);
            fs::rename(building, &fake).unwrap();
        }
        fake
    });
    Process::new("13.4").env("CYBIND_CUFILE_PATH", &*FAKE).run(body);
}

#[test]
fn each_failure_convention_is_decoded() {
    with_fake(|_| {
        let read =
            |result, errno| unsafe { cufile::read(ptr::null_mut(), ptr::null_mut(), 10, result, errno) };
        let write = |result, errno| unsafe { cufile::write(ptr::null_mut(), ptr::null(), 10, result, errno) };
        for transfer in [read, write] {
            assert_eq!(transfer(7, 2).unwrap(), 7);
            assert_eq!(errno(&transfer(-1, ENOSPC.into()).unwrap_err()), Some(ENOSPC));
            assert_says(
                &transfer(-5027, 2),
                "CU_FILE_HANDLE_NOT_REGISTERED (5027). If registering itself failed",
            );
            assert_says(
                &transfer(-5027, 2),
                "1.16 and later also take a file on tmpfs, which older versions refuse",
            );
            assert_says(&transfer(-1, 5030), "CU_FILE_INTERNAL_ERROR (5030). cufile.log has the cause");
            assert_says(&transfer(-5999, 0), "an unknown status (5999)");
            assert_says(&transfer(-1, 0), "an I/O error");
            assert_says(&transfer(11, 0), "it reported 11 bytes of 10");
        }
    });
}

#[test]
fn the_cuda_code_counts_only_with_5011() {
    with_fake(|_| {
        let failing_with = |code| unsafe { cufile::buf_register(ptr::null(), 0, code) };
        failing_with(0).unwrap();
        assert!(matches!(failing_with(5022), Err(Error::Status { cause: None, .. })));
        assert_says(&failing_with(5011), "(5011), caused by CUDA_ERROR_OUT_OF_MEMORY (2)");
    });
}

#[test]
fn events_are_matched_by_cookie() {
    with_fake(|folder| {
        let file = registered(&folder.join("data"), b"");
        let entries = [(3, FILLS), (ENOSPC as usize, FAILS), (5030, FAILS), (1, FAILS), (2, FILLS)];
        let mut batch = Batch::new(&Driver::open().unwrap(), 5).unwrap();
        batch.submit(entries.map(|(size, fate)| Request::read(&file, vec![0; size], fate))).unwrap();
        assert!(!batch.is_done().unwrap());

        let done: Vec<_> = batch.wait().unwrap().into_iter().map(|done| done.into_bytes()).collect();
        assert_eq!(done[0].as_ref().unwrap(), &[3; 3]);
        assert_eq!(errno(done[1].as_ref().unwrap_err()), Some(ENOSPC));
        assert_says(&done[2], "CU_FILE_INTERNAL_ERROR");
        assert_says(&done[3], "an I/O error");
        assert_eq!(done[4].as_ref().unwrap(), &[2; 2]);

        // The fake aborts if it is destroyed with entries in flight.
        batch.submit([1, 2].map(|size| Request::read(&file, vec![0; size], FILLS))).unwrap();
        drop(batch);
    });
}

#[test]
fn requests_of_unknown_fate_are_leaked_and_the_batch_goes_on() {
    with_fake(|folder| {
        let mut batch = Batch::new(&Driver::open().unwrap(), 1).unwrap();
        let request = |name, fate| Request::read(&registered(&folder.join(name), b""), vec![0; 1], fate);

        assert_says(&batch.submit([request("refused", REFUSES_SUBMISSION)]), "CU_FILE_BATCH_SUBMIT_FAILED");
        batch.submit([request("lost", BREAKS_STATUS)]).unwrap();
        assert_says(&batch.wait(), "CU_FILE_INTERNAL_BATCH_GETSTATUS_ERROR");
        batch.submit([request("fine", FILLS)]).unwrap();
        assert_eq!(batch.wait().unwrap()[0].buffer, [1]);

        assert_eq!(["refused", "lost", "fine"].map(|name| descriptors_of(&folder.join(name))), [1, 1, 0]);
    });
}
