//! `audit`, on NVIDIA's wheels and libraries, and on programs that gcc builds from their headers.

mod binaries;
mod conflicts;
mod cusparselt;
mod damaged;
mod environments;
mod folders;
mod fuzz;
mod gate;
mod gpu_code;
mod hidden;
mod machines;
mod other_project;
mod published;
mod records;
mod unseen;
mod wheels;

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use test_support::{Run, cybind, run, toolkit, write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const LINUX: &str = "py3-none-linux_x86_64";
const SITE: &str = "lib/python3.11/site-packages";
const CUFILE: &str = "nvidia/cu13/lib/libcufile.so.0";
const STATISTICS: [&str; 3] = ["cuFileGetStatsL1", "cuFileGetStatsL2", "cuFileGetStatsL3"];
const CALLS_STATISTICS: &str = "#include <cufile.h>
    int level_1(CUfileStatsLevel1_t *stats) { return cuFileGetStatsL1(stats).err; }";

fn audit(target: impl AsRef<OsStr>, options: &[&str]) -> Run {
    run(audit_command(target).args(options))
}

fn audit_command(target: impl AsRef<OsStr>) -> Command {
    let mut command = cybind();
    command.env_remove("LD_LIBRARY_PATH").args(["--offline", "audit"]).arg(target);
    command
}

/// The JSON of an audit, whose exit code under `--fail-on breaking` is checked against its findings.
#[track_caller]
fn report(target: impl AsRef<OsStr>, options: &[&str]) -> Report {
    Report::of_command(audit_command(target).args(options))
}

struct Report(Value);

impl Report {
    #[track_caller]
    fn of_command(command: &mut Command) -> Self {
        Self::of(run(command.args(["--format", "json", "--fail-on", "breaking"])))
    }

    #[track_caller]
    fn of(run: Run) -> Self {
        let report = Self(serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}")));
        assert_eq!(report.0["format"], 1);
        run.expect(
            report.findings().iter().any(|it| it["status"] == "hit" || it["status"] == "possible").into(),
        );
        report
    }

    fn findings(&self) -> &[Value] {
        self.0["findings"].as_array().unwrap()
    }

    fn target(&self) -> &Value {
        &self.0["targets"][0]
    }

    /// Asserts the verdict, the functions that findings reach, and the pins.
    #[track_caller]
    fn is(self, verdict: &str, functions: &[&str], pins: &[&str]) -> Self {
        let mut reached = Vec::from_iter(self.findings().iter().flat_map(|it| texts(&it["functions"])));
        reached.sort();
        reached.dedup();
        let found = (self.target()["verdict"].as_str().unwrap(), &reached[..], &texts(&self.0["pins"])[..]);
        assert_eq!(found, (verdict, functions, pins), "{:#}", self.0);
        self
    }

    /// Asserts the verdict and the id of each finding.
    #[track_caller]
    fn finds(self, verdict: &str, ids: &[&str]) -> Self {
        assert_eq!(
            (self.target()["verdict"].as_str().unwrap(), &self.ids()[..]),
            (verdict, ids),
            "{:#}",
            self.0
        );
        self
    }

    fn ids(&self) -> Vec<&str> {
        self.findings().iter().map(|finding| finding["id"].as_str().unwrap()).collect()
    }

    /// Asserts that the summary of some finding holds `part`.
    #[track_caller]
    fn says(self, part: &str) -> Self {
        let mut summaries = self.findings().iter().map(|finding| finding["summary"].as_str().unwrap());
        assert!(summaries.any(|summary| summary.contains(part)), "`{part}` is not in {:#}", self.0);
        self
    }

    /// The last part of each target's path, with its verdict.
    fn verdicts(&self) -> Vec<(&str, &str)> {
        let targets = self.0["targets"].as_array().unwrap().iter();
        let text = |it| Value::as_str(it).unwrap();
        targets.map(|it| (text(&it["target"]).rsplit('/').next().unwrap(), text(&it["verdict"]))).collect()
    }

    #[track_caller]
    fn notes(self, part: &str) -> Self {
        let notes = texts(&self.target()["notes"]);
        assert!(notes.iter().any(|note| note.contains(part)), "`{part}` is not in {notes:#?}");
        self
    }

    /// The first use of `library`.
    #[track_caller]
    fn usage(&self, library: &str) -> &Value {
        let components = self.target()["components"].as_array().unwrap();
        let mut uses = components.iter().flat_map(|component| component["libraries"].as_array().unwrap());
        uses.find(|usage| usage["library"] == library).unwrap_or_else(|| panic!("{:#}", self.0))
    }

    /// The floor of `library` for the whole target.
    #[track_caller]
    fn needs(&self, library: &str) -> &Value {
        let mut floors = self.target()["needs"].as_array().unwrap().iter();
        floors.find(|floor| floor["library"] == library).unwrap_or_else(|| panic!("{:#}", self.0))
    }
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

/// Builds `source` into `output`: a shared library, unless it has a `main`.
#[track_caller]
fn gcc(output: &Path, source: &str, arguments: &[&OsStr]) -> PathBuf {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&file, source).unwrap();
    fs::create_dir_all(output.parent().unwrap()).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args(["-s", "-fPIC", "-w"]).args((!source.contains("main(")).then_some("-shared"));
    run(gcc.arg(file.path()).arg("-o").arg(output).args(arguments)).expect(0);
    output.to_owned()
}

/// The same with the headers of `release`, linked to one of its libraries.
#[track_caller]
fn built_on(release: &str, library: &str, output: &Path, source: &str) -> PathBuf {
    let toolkit = toolkit(release);
    gcc(
        output,
        source,
        &["-I".as_ref(), toolkit.join("include").as_ref(), toolkit.join("lib").join(library).as_ref()],
    )
}

fn copy_cufile(release: &str, to: &Path) {
    write(to, fs::read(toolkit(release).join("lib/libcufile.so.0")).unwrap());
}

fn zip(path: &Path, entries: &[(&str, &[u8])]) -> PathBuf {
    let mut archive = ZipWriter::new(File::create(path).unwrap());
    for (name, bytes) in entries {
        archive
            .start_file(*name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap();
    path.to_owned()
}

/// A wheel of the package `name`, in `folder`.
fn wheel(folder: &Path, name: &str, tags: &str, requirements: &[&str], files: &[(&str, &[u8])]) -> PathBuf {
    let (stem, text) = (format!("{}-1.0", name.replace('-', "_")), metadata(name, "1.0", requirements));
    fs::create_dir_all(folder).unwrap();
    let info = format!("{stem}.dist-info/METADATA");
    zip(&folder.join(format!("{stem}-{tags}.whl")), &[files, &[(&info, text.as_bytes())]].concat())
}

fn metadata(name: &str, version: &str, requirements: &[&str]) -> String {
    let requirements = String::from_iter(requirements.iter().map(|it| format!("Requires-Dist: {it}\n")));
    format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requirements}\nRequires-Dist: prose\n")
}

/// Makes `files`, which are in `site`, those of a package.
fn register(site: &Path, name: &str, version: &str, requirements: &[&str], files: &[&str]) {
    let info = site.join(format!("{}-{version}.dist-info", name.replace('-', "_")));
    write(info.join("METADATA"), metadata(name, version, requirements));
    write(info.join("RECORD"), String::from_iter(files.iter().map(|file| format!("{file},,\n"))));
}

/// pip, choosing wheels as on any recent x86-64 Linux, whichever Python runs it.
fn pip(command: &str) -> Command {
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", command, "--quiet", "--only-binary=:all:", "--python-version", "3.12"]);
    pip.args((5..=39).map(|glibc| format!("--platform=manylinux_2_{glibc}_x86_64")));
    pip.arg("--platform=manylinux2014_x86_64");
    pip
}

/// Installs published wheels into `site`, without what they require. A later one overwrites an earlier one's files.
#[track_caller]
fn install(site: &Path, requirements: &[&str]) {
    for requirement in requirements {
        let mut unpack = Command::new("python3");
        run(unpack.args(["-m", "zipfile", "--extract"]).arg(downloaded(requirement)).arg(site)).expect(0);
    }
}

/// A published wheel, which is kept in cybind's cache for the next run.
fn downloaded(requirement: &str) -> PathBuf {
    let home = || env::home_dir().unwrap().join(".cache");
    let default = || env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("cybind");
    let cache = env::var_os("CYBIND_CACHE").map_or_else(default, PathBuf::from).join("audited");
    let folder = cache.join(requirement);
    if !folder.exists() {
        fs::create_dir_all(&cache).unwrap();
        let partial = tempfile::tempdir_in(&cache).unwrap();
        run(pip("download").args(["--no-deps", "--no-cache-dir", requirement, "--dest"]).arg(partial.path()))
            .expect(0);
        // Another test may have been quicker.
        _ = fs::rename(partial.path(), &folder);
    }
    fs::read_dir(folder).unwrap().next().unwrap().unwrap().path()
}

/// Whether the system loader loads `library` and binds all its imports.
fn loads(library: &Path, library_path: &OsStr) -> bool {
    let mut python = Command::new("python3");
    python.args(["-c", "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_NOW)"]).arg(library);
    run(python.env("LD_LIBRARY_PATH", library_path)).code == Some(0)
}
