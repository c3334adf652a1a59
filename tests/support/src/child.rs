//! Runs a test's body in a process of its own.
//!
//! A process can load only one copy of a library, and one that spins or crashes must fail one test,
//! not all of them. So the test binary starts itself again, with only the current test selected.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::Path;
use std::process::{self, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

const TIME_LIMIT: Duration = Duration::from_secs(90);
/// Tells a child which of its test's bodies to run.
const BODY: &str = "CYBIND_TEST_BODY";
/// What a child leaves in its folder, to show that it found the body and reached its end.
const FINISHED: &str = "finished";

/// Runs `body` in the child, and fails if it panics, crashes or outlasts the time limit.
///
/// `configure` gets the child's command and its working folder, whose `*.log` files a failure shows.
/// `body` gets an empty folder on tmpfs.
///
/// A test may call this several times. Each child runs the test from its start and skips the
/// other bodies, so code outside a body must not depend on what a body did.
#[track_caller]
pub fn run(setting: &str, configure: impl FnOnce(&mut Command, &Path), body: impl FnOnce(&Path)) {
    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
    let call = CALLS.replace(CALLS.get() + 1).to_string();
    match env::var(BODY) {
        Ok(wanted) if wanted == call => {
            let folder = env::current_dir().unwrap();
            body(&folder.join("files"));
            fs::write(folder.join(FINISHED), "").unwrap();
            process::exit(0);
        }
        Ok(_) => {}
        Err(_) => start(setting, configure, &call),
    }
}

#[track_caller]
fn start(setting: &str, configure: impl FnOnce(&mut Command, &Path), call: &str) {
    let scratch = scratch();
    let folder = scratch.path();
    fs::create_dir(folder.join("files")).unwrap();
    let output = File::create(folder.join("output")).unwrap();

    // The test harness names each test's thread after the test.
    let test = thread::current().name().expect("call this on the test's own thread").to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&test, "--exact", "--include-ignored", "--nocapture"]).current_dir(folder);
    configure(command.stdout(output.try_clone().unwrap()).stderr(output), folder);
    let status = finish(command.env(BODY, call));

    let text = |file: &Path| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    print!("{}", text(&folder.join("output")));
    if !status.is_some_and(|status| status.success()) || !folder.join(FINISHED).exists() {
        let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
        let logs = files.filter(|file| file.extension().is_some_and(|ending| ending == "log"));
        panic!(
            "{setting}: {}\n{}",
            status.map_or(format!("no end after {TIME_LIMIT:?}"), |status| status.to_string()),
            String::from_iter(logs.map(|log| format!("{}:\n{}", log.display(), text(&log)))),
        );
    }
}

/// A temporary folder on tmpfs. libcufile refuses files on the disks of most containers.
pub fn scratch() -> tempfile::TempDir {
    tempfile::Builder::new().prefix("cybind-").tempdir_in("/dev/shm").unwrap()
}

/// Runs `command` to its end, or kills it at the time limit and returns `None`.
pub fn finish(command: &mut Command) -> Option<ExitStatus> {
    let mut child = command.spawn().unwrap();
    let deadline = Instant::now() + TIME_LIMIT;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait().unwrap() {
            return Some(status);
        }
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    None
}
