//! Runs a test's body against a real libcufile, in a process of its own.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

pub use crate::child::{finish, scratch};
use crate::{child, run, toolkit};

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

    /// See [`child::run`].
    #[track_caller]
    pub fn run(self, body: impl FnOnce(&Path)) {
        let setting = format!("with the libraries of {}", self.release);
        child::run(&setting, |command, folder| self.configure(command, folder), body);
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
        #[cfg(target_os = "linux")]
        separate_shared_memory(command);
    }
}

/// cuFile keeps its counters in System V shared memory, under the process's id. A process that crashes leaves that
/// memory behind, and the next process with that id then cannot count. In an IPC namespace of its own, a process meets
/// no such memory and leaves none. Only root can make one, so other users go without.
#[cfg(target_os = "linux")]
fn separate_shared_memory(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: the closure makes one system call, which is allowed between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            libc::unshare(libc::CLONE_NEWIPC);
            Ok(())
        });
    }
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
