//! A project for a library of a few lines, for tests that need no CUDA.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use test_support::{Run, cybind, run, tree, write};

pub const HEADER: &str = "\
#define TINY_LIMIT 8
typedef struct { int x; int y; } tiny_point;
int tiny_move(tiny_point *point, int steps);
";

pub struct Tiny {
    _scratch: TempDir,
    pub root: PathBuf,
}

impl Tiny {
    /// A folder with nothing in it.
    pub fn empty(name: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().join(name);
        fs::create_dir(&root).unwrap();
        Self { _scratch: scratch, root }
    }

    /// What `init` makes of `header`, saved as `include/tiny.h` in a folder called `name`.
    pub fn named(name: &str, header: impl AsRef<[u8]>) -> Self {
        let tiny = Self::empty(name);
        tiny.write("include/tiny.h", header);
        tiny.init(&tiny.path("include/tiny.h"), "libtiny.so.1");
        tiny
    }

    pub fn new(header: impl AsRef<[u8]>) -> Self {
        Self::named("tiny", header)
    }

    /// The project of [`HEADER`], regenerated once.
    pub fn generated() -> Self {
        let tiny = Self::new(HEADER);
        tiny.run(&["regenerate"]).expect(0);
        tiny
    }

    pub fn init(&self, header: &Path, soname: &str) {
        run(cybind().arg("init").arg(&self.root).arg("--header").arg(header).args(["--soname", soname]))
            .expect(0);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = cybind();
        command.args(arguments).arg("--project").arg(&self.root);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(arguments))
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root.join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        write(self.path(file), bytes);
    }

    /// The text of the public module in `file`, with the lists of names that it includes.
    pub fn module(&self, file: &str) -> String {
        test_support::module_text(self.path(file))
    }

    pub fn append(&self, file: &str, text: &str) {
        self.write(file, self.read(file) + text);
    }

    #[track_caller]
    pub fn replace(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} lacks `{old}`");
        self.write(file, text.replacen(old, new, 1));
    }

    pub fn output(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        tree(&self.path("generated"))
    }

    /// Asserts that `command` exits with 2, says each of `parts` and changes no file of the project.
    #[track_caller]
    pub fn refuses(&self, command: &mut Command, parts: &[&str]) {
        let before = tree(&self.root);
        run(command).expect(2).says(parts);
        assert_same(&before, &tree(&self.root));
    }
}

/// Names the files that differ, without printing them.
#[track_caller]
pub fn assert_same(one: &BTreeMap<PathBuf, Vec<u8>>, other: &BTreeMap<PathBuf, Vec<u8>>) {
    let differing: Vec<_> =
        one.keys().chain(other.keys()).filter(|path| one.get(*path) != other.get(*path)).collect();
    assert!(differing.is_empty(), "these files differ: {differing:?}");
}
