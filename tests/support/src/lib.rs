//! What the end-to-end tests share: the built `cybind`, real toolkits, and assertions on a run.

pub mod built;
pub mod child;
pub mod cufile;
pub mod drivers;
pub mod fakes;
pub mod library;
pub mod specs;
pub mod wheels;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::{env, fs};

/// The root of this checkout.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().to_owned()
}

/// Cargo's target folder.
pub fn target_folder() -> PathBuf {
    // A test runs as target/debug/deps/NAME.
    env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned()
}

/// The text of a generated public module, followed by that of each file that it includes.
pub fn module_text(path: impl AsRef<Path>) -> String {
    let text = fs::read_to_string(&path).unwrap();
    let included = text.split("include!(").skip(1).map(|call| {
        fs::read_to_string(path.as_ref().with_file_name(call.split('"').nth(1).unwrap())).unwrap()
    });
    [text.clone()].into_iter().chain(included).collect()
}

/// The cargo that runs these tests, for a package that a test has made and builds only once.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
}

/// Cargo's `command` on this workspace, with the settings that built the tests.
fn workspace_cargo(command: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.arg(command).arg("--target-dir").arg(target_folder()).current_dir(repository());
    cargo
}

/// The generator, in the repository's root. Its default project is the repository.
///
/// It is the build that `cargo xtask` runs. `CYBIND_TEST_XTASK` names another, such as an optimised one.
pub fn cybind() -> Command {
    // `xtask` is the same code as `cybind`, but reads today's templates rather than embedded ones.
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(named) = env::var_os("CYBIND_TEST_XTASK") {
            return named.into();
        }
        run(workspace_cargo("build").args(["--quiet", "--package", "xtask"])).expect(0);
        target_folder().join("debug").join(format!("xtask{}", env::consts::EXE_SUFFIX))
    });
    let mut command = Command::new(&*BINARY);
    command.current_dir(repository()).env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE");
    command
}

/// A cached folder with the `include/` and `lib/` of a release or patch.
pub fn toolkit(release: &str) -> PathBuf {
    fetched(&["--ctk", release])
}

/// The folder that `fetch` gives. Each run of it verifies every file, so a process asks only once.
fn fetched(arguments: &[&str]) -> PathBuf {
    static FOLDERS: Mutex<BTreeMap<String, Arc<OnceLock<PathBuf>>>> = Mutex::new(BTreeMap::new());
    let folder = Arc::clone(FOLDERS.lock().unwrap().entry(arguments.join(" ")).or_default());
    folder
        .get_or_init(|| run(cybind().arg("fetch").args(arguments)).expect(0).stdout.trim_end().into())
        .clone()
}

/// A finished process.
#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Run {
    /// Asserts the exit code.
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout holds each of `parts`.
    #[track_caller]
    pub fn prints(self, parts: &[&str]) -> Self {
        assert_holds(&self.stdout, parts);
        self
    }

    /// Asserts that stderr holds each of `parts`.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        assert_holds(&self.stderr, parts);
        self
    }
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// The bytes of each file below `folder`, by its path from there.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let entry = entry.unwrap();
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(tree(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Writes a file, and the folders above it.
pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

pub fn copy_tree(from: &Path, to: &Path) {
    for (path, bytes) in tree(from) {
        write(to.join(path), bytes);
    }
}
