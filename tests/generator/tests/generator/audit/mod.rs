//! `audit`, on NVIDIA's wheels and libraries, and on programs that gcc builds from their headers.

mod binaries;
mod cusparselt;
mod damaged;
mod environments;
mod other_project;
mod records;
mod wheels;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use test_support::{Run, cybind, run, target_folder, toolkit, write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const STATISTICS: [&str; 3] = ["cuFileGetStatsL1", "cuFileGetStatsL2", "cuFileGetStatsL3"];
const CALLS_STATISTICS: &str = "#include <cufile.h>
    int level_1(CUfileStatsLevel1_t *stats) { return cuFileGetStatsL1(stats).err; }";

fn audit(target: impl AsRef<OsStr>, options: &[&str]) -> Run {
    run(cybind().args(["--offline", "audit"]).arg(target).args(options))
}

/// The JSON of an audit, whose exit code under `--fail-on breaking` is checked against its findings.
#[track_caller]
fn report(target: impl AsRef<OsStr>, options: &[&str]) -> Report {
    Report::of(audit(target, &[options, &["--format", "json", "--fail-on", "breaking"]].concat()))
}

struct Report(Value);

impl Report {
    #[track_caller]
    fn of(run: Run) -> Self {
        let report = Self(serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}")));
        assert_eq!(report.0["format"], 1);
        run.expect(report.findings().iter().any(|finding| finding["status"] != "handled").into());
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

fn pip(command: &str) -> Command {
    let mut pip = Command::new("python3");
    pip.args([
        "-m",
        "pip",
        command,
        "--quiet",
        "--no-deps",
        "--only-binary=:all:",
        "--python-version",
        "3.11",
    ]);
    for platform in ["manylinux_2_28", "manylinux_2_27", "manylinux_2_17", "manylinux2014"] {
        pip.arg(format!("--platform={platform}_x86_64"));
    }
    pip
}

/// A published wheel, which is kept for the next run.
fn downloaded(requirement: &str) -> PathBuf {
    let folder = target_folder().join("tmp/wheels").join(requirement);
    if !folder.exists() {
        fs::create_dir_all(folder.parent().unwrap()).unwrap();
        let partial = tempfile::tempdir_in(folder.parent().unwrap()).unwrap();
        run(pip("download").arg(requirement).arg("--dest").arg(partial.path())).expect(0);
        // Another test may have been quicker.
        _ = fs::rename(partial.path(), &folder);
    }
    fs::read_dir(folder).unwrap().next().unwrap().unwrap().path()
}
