//! A new Windows machine for each test: a Wine prefix with no NVIDIA driver.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use test_support::{Run, run, write};

use crate::toolchain::{self, PROGRAM, RANDOM_NUMBERS, WINE_DLLS};

const WINE: &str = "/usr/lib/wine/wine64";
const WINE_SERVER: &str = "/usr/lib/wine/wineserver64";

/// The user's folder. Its name has a space, and letters that are in no one code page of Windows.
pub const HOME: &str = r"C:\Users\Zoë 李";
pub const PROGRAM_FOLDER: &str = r"C:\app";
pub const WORKING_FOLDER: &str = r"C:\work";

pub struct Machine {
    prefix: TempDir,
}

impl Machine {
    /// Wine would take many seconds to copy 700 MB into a prefix. Links to its DLLs are all that a program needs.
    pub fn new() -> Self {
        assert!(Path::new(WINE).exists(), "run `.ci/run install`, or install Debian's wine64");
        fs::create_dir_all(toolchain::folder()).unwrap();
        let machine = Self { prefix: tempfile::tempdir_in(toolchain::folder()).unwrap() };
        let (prefix, system) = (machine.prefix.path(), machine.path(r"C:\windows\system32"));
        write(prefix.join(".update-timestamp"), "disable\n");
        for folder in [&system, &prefix.join("dosdevices"), &machine.path(WORKING_FOLDER)] {
            fs::create_dir_all(folder).unwrap();
        }
        symlink("../drive_c", prefix.join("dosdevices/c:")).unwrap();
        let dlls = fs::read_dir(WINE_DLLS).unwrap().map(|entry| entry.unwrap().path());
        for dll in dlls.chain([RANDOM_NUMBERS.clone()]) {
            let link = system.join(dll.file_name().unwrap());
            if !link.exists() {
                symlink(&dll, link).unwrap();
            }
        }
        machine.boot();
        machine
    }

    /// Starts Wine's server and services, which would otherwise start and stop for each run, and hold its pipes open.
    fn boot(&self) {
        let program = self.install(&PROGRAM, PROGRAM_FOLDER);
        // The server ends by itself after that many idle seconds, even if the test is killed.
        for (command, argument) in [(WINE_SERVER, "--persistent=300"), (WINE, &program)] {
            let status =
                self.command(command).arg(argument).stdout(Stdio::null()).stderr(Stdio::null()).status();
            assert!(status.unwrap().success(), "{command} {argument} failed");
        }
    }

    /// Where a path such as `C:\app` is on the host.
    pub fn path(&self, windows_path: &str) -> PathBuf {
        self.prefix.path().join("drive_c").join(windows_path.strip_prefix(r"C:\").unwrap().replace('\\', "/"))
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        write(self.path(file), bytes);
    }

    /// Puts a file of the host into `folder`, and returns its new path.
    pub fn install(&self, file: &Path, folder: &str) -> String {
        let path = format!(r"{folder}\{}", file.file_name().unwrap().display());
        self.install_as(file, &path);
        path
    }

    /// Makes `path` a file of the host, or adds the files of a folder of the host to it.
    pub fn install_as(&self, source: &Path, path: &str) {
        if source.is_dir() {
            for entry in fs::read_dir(source).unwrap() {
                self.install(&entry.unwrap().path(), path);
            }
        } else if !self.path(path).exists() {
            fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            fs::hard_link(source, self.path(path)).unwrap();
        }
    }

    /// See [`toolchain::stand_in`].
    pub fn stand_in(&self, dll: &str, imports: &[&str]) {
        toolchain::stand_in(&self.path(dll), imports);
    }

    /// Runs the program, with the variables that Windows gives every user.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_from(PROGRAM_FOLDER, arguments)
    }

    /// Runs the copy of the program that is in `folder`.
    #[track_caller]
    pub fn run_from(&self, folder: &str, arguments: &[&str]) -> Run {
        let mut wine = self.command(WINE);
        wine.arg(self.install(&PROGRAM, folder)).args([
            format!("USERPROFILE={HOME}"),
            format!(r"APPDATA={HOME}\AppData\Roaming"),
            format!(r"LOCALAPPDATA={HOME}\AppData\Local"),
            r"ProgramFiles=C:\Program Files".to_owned(),
            r"PATH=C:\windows\system32".to_owned(),
        ]);
        run(wine.args(arguments)).expect(0)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("WINEPREFIX", self.prefix.path()).env("TMPDIR", self.prefix.path());
        // With no debugger, a crash ends the program.
        command.envs([("LC_ALL", "C.UTF-8"), ("WINEDEBUG", "-all"), ("WINEDLLOVERRIDES", "winedbg.exe=")]);
        command.current_dir(self.path(WORKING_FOLDER));
        command
    }
}

impl Drop for Machine {
    /// Ends this prefix's server, which would otherwise write into the folder while it is being removed.
    fn drop(&mut self) {
        for option in ["--kill", "--wait"] {
            let _ = self.command(WINE_SERVER).arg(option).output();
        }
    }
}
