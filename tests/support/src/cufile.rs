//! Runs a test's body against a real libcufile, in a process of its own.
//!
//! A process can load only one libcufile, and a library that spins or crashes must fail one test,
//! not all of them. So the test binary starts itself again, with only the current test selected.

use std::cell::Cell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::{run, toolkit};

const TIME_LIMIT: Duration = Duration::from_secs(90);
/// Tells a child which of its test's bodies to run.
const BODY: &str = "CYBIND_TEST_BODY";
/// What a child leaves in its folder, to show that it found the body and reached its end.
const FINISHED: &str = "finished";

/// The folder with a release's libraries. `CYBIND_TEST_TOOLKITS=DIR` makes it `DIR/<release>/lib`,
/// for a machine without cargo or a network.
pub fn libraries(release: &str) -> PathBuf {
    match env::var_os("CYBIND_TEST_TOOLKITS") {
        Some(toolkits) => std::path::absolute(toolkits).unwrap().join(release).join("lib"),
        None => toolkit(release).join("lib"),
    }
}

/// Runs `body` in a new process that loads the libcufile and libcudart of `release`.
/// It gets an empty folder on tmpfs. See [`Process::run`].
#[track_caller]
pub fn with_library(release: &str, body: impl FnOnce(&Path)) {
    Process::new(release).run(body);
}

/// How a child process is set up.
pub struct Process {
    release: String,
    variables: Vec<(OsString, OsString)>,
    proc_modules: bool,
}

impl Process {
    pub fn new(release: &str) -> Self {
        Self { release: release.to_owned(), variables: Vec::new(), proc_modules: true }
    }

    /// Sets a variable, after those that name the libraries.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Makes `/proc/modules` impossible to open, whatever the kernel.
    pub fn without_proc_modules(mut self) -> Self {
        self.proc_modules = false;
        self
    }

    /// Runs `body` in the child, and fails if it panics, crashes or outlasts the time limit.
    ///
    /// A test may call this several times. Each child runs the test from its start and skips the
    /// other bodies, so code outside a body must not depend on what a body did.
    #[track_caller]
    pub fn run(self, body: impl FnOnce(&Path)) {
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
            Err(_) => self.start_child(&call),
        }
    }

    /// Sets up any command, such as an example, in the same way. It runs in `folder`.
    pub fn configure(&self, command: &mut Command, folder: &Path) {
        let libraries = libraries(&self.release);
        let major = self.release.split('.').next().unwrap();
        command
            .current_dir(folder)
            .env("CYBIND_CUFILE_PATH", libraries.join("libcufile.so.0"))
            .env(format!("CYBIND_RUNTIME_{major}_PATH"), libraries.join(format!("libcudart.so.{major}")))
            .env("CUFILE_LOGFILE_PATH", folder.join("cufile.log"));
        if self.proc_modules != File::open("/proc/modules").is_ok() {
            let stand_in = if self.proc_modules { "/dev/null" } else { "/proc/self/absent" };
            command.env("LD_PRELOAD", build_shim(stand_in));
        }
        command.envs(self.variables.iter().cloned());
    }

    #[track_caller]
    fn start_child(self, call: &str) {
        let scratch = scratch();
        let folder = scratch.path();
        fs::create_dir(folder.join("files")).unwrap();
        let output = File::create(folder.join("output")).unwrap();

        // The test harness names each test's thread after the test.
        let test = thread::current().name().expect("call this on the test's own thread").to_owned();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([&test, "--exact", "--include-ignored", "--nocapture"]).env(BODY, call);
        self.configure(command.stdout(output.try_clone().unwrap()).stderr(output), folder);
        let status = finish(&mut command);

        let text =
            |name| String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default()).into_owned();
        print!("{}", text("output"));
        assert!(
            status.is_some_and(|status| status.success()) && folder.join(FINISHED).exists(),
            "with the libraries of {}: {}\ncufile.log:\n{}",
            self.release,
            status.map_or(format!("no end after {TIME_LIMIT:?}"), |status| status.to_string()),
            text("cufile.log"),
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

/// Builds an object that, once preloaded, opens `stand_in` in place of `/proc/modules`.
fn build_shim(stand_in: &str) -> PathBuf {
    // Beside the test binary, because /dev/shm is often mounted noexec.
    let folder = env::current_exe().unwrap().parent().unwrap().to_owned();
    let shim = folder.join(format!("proc-modules{}.so", stand_in.replace('/', "-")));
    if !shim.exists() {
        let build = tempfile::tempdir_in(&folder).unwrap();
        fs::write(build.path().join("shim.c"), include_str!("proc_modules.c")).unwrap();
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-o", "shim.so", "shim.c", "-ldl"]);
        run(gcc.arg(format!("-DSTAND_IN=\"{stand_in}\"")).current_dir(build.path())).expect(0);
        fs::rename(build.path().join("shim.so"), &shim).unwrap();
    }
    shim
}
