//! A project whose releases come from tiny wheels, for tests that use the real pip.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use test_support::{Run, run, toolkit, tree, write};
use zip::CompressionMethod::Stored;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::tiny::{HEADER, Tiny};

/// A project whose releases come from `tiny-toolkit`, with an index and a cache of its own.
pub struct Wheels {
    pub project: Tiny,
    pub outside: Tiny,
}

impl Wheels {
    /// The index has 1.0.0, whose library is only text, and nothing is pinned.
    pub fn new() -> Self {
        let project = Tiny::new(HEADER);
        project.replace(
            "specs/project.toml",
            "[release.\"1.0\"]\ninclude = \"include\"",
            "[toolkit]\npackage = \"tiny-toolkit\"",
        );
        project.append("specs/tiny.toml", "[[library.package]]\nname = \"tiny-headers\"\n");
        let wheels = Self { project, outside: Tiny::empty("outside") };
        wheels.empty_the_cache();
        write(wheels.library_file("1.0.0"), "code");
        wheels.publish("1.0.0", HEADER);
        wheels
    }

    pub fn pinned() -> Self {
        let wheels = Self::new();
        wheels.run(&["regenerate", "--ctk", "1.0"]).expect(0);
        wheels
    }

    pub fn publish(&self, patch: &str, header: &str) {
        self.wheel(
            "tiny_toolkit",
            patch,
            &format!("Requires-Dist: tiny-headers-cu1=={patch}.*; extra == 'all'\n"),
            &[],
        );
        let files =
            [("tiny/include/tiny.h", "#include \"detail/all.h\"\n"), ("tiny/include/detail/all.h", header)];
        self.wheel("tiny_headers_cu1", patch, "", &files);
    }

    /// The same with a library that exports `symbols`.
    pub fn publish_with_library(&self, patch: &str, header: &str, symbols: &[&str]) {
        let (source, library) = (self.outside.path("library.c"), self.library_file(patch));
        write(&source, String::from_iter(symbols.iter().map(|symbol| format!("void {symbol}(void) {{}}\n"))));
        write(&library, "");
        run(Command::new("gcc").args(["-shared", "-fPIC", "-o"]).arg(library).arg(source)).expect(0);
        self.publish(patch, header);
    }

    /// Where a file must lie to become the library in the wheel of `patch`.
    pub fn library_file(&self, patch: &str) -> PathBuf {
        self.outside.path(&format!("content/tiny_headers_cu1-{patch}/tiny/lib/libtiny.so.1"))
    }

    pub fn wheel(&self, name: &str, version: &str, requires: &str, files: &[(&str, &str)]) {
        let content = self.outside.path(&format!("content/{name}-{version}"));
        let info = content.join(format!("{name}-{version}.dist-info"));
        write(
            info.join("METADATA"),
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"),
        );
        write(info.join("WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        files.iter().for_each(|(path, text)| write(content.join(path), text));
        fs::create_dir_all(self.outside.path("index")).unwrap();
        // Stored, and with no date, so that the same files always give the same hash.
        let file = self.outside.path(&format!("index/{name}-{version}-py3-none-any.whl"));
        let mut zip = ZipWriter::new(File::create(file).unwrap());
        for (path, bytes) in tree(&content) {
            zip.start_file_from_path(path, SimpleFileOptions::DEFAULT.compression_method(Stored)).unwrap();
            zip.write_all(&bytes).unwrap();
        }
        zip.finish().unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.command(arguments);
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", self.outside.path("index"));
        command.env("CYBIND_CACHE", self.outside.path("cache"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], parts: &[&str]) {
        self.project.refuses(&mut self.command(arguments), parts);
    }

    pub fn fetch(&self, release: &str) -> PathBuf {
        self.run(&["fetch", "--ctk", release]).expect(0).stdout.trim_end().into()
    }

    pub fn empty_the_cache(&self) {
        empty_cache(&self.outside.path("cache"));
    }
}

/// Makes `cache` an empty cache, apart from a libclang.
pub fn empty_cache(cache: &Path) {
    // On a machine without libclang, parsing anything puts one in the usual cache.
    static USUAL_CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
        Tiny::generated();
        toolkit("13.4").ancestors().nth(2).unwrap().to_owned()
    });
    if cache.exists() {
        fs::remove_dir_all(cache).unwrap();
    }
    fs::create_dir(cache).unwrap();
    symlink(USUAL_CACHE.join("libclang"), cache.join("libclang")).unwrap();
}
