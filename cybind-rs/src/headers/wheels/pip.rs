//! Downloads wheels with the user's own pip, so that their mirror, proxy and credentials apply.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::pin::normalized;
use crate::base::console;
use crate::base::error::{Context, Error, Result};
use crate::base::files::read_text;

/// The ways in which people have pip, most specific first.
const LAUNCHERS: [&[&str]; 5] =
    [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"], &["py", "-m", "pip"]];

/// No index has this version, so pip's refusal lists the versions that exist.
pub const NO_SUCH_VERSION: &str = "==0.0.0.0.0.1";
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// pip asks for a user name each time that an index answers 401, and an empty line makes it go on without one.
/// `--no-input` would do the same, but it also stops pip from using the keyring.
const EMPTY_ANSWERS: [u8; 4096] = [b'\n'; 4096];

static LAUNCHER: OnceLock<Option<Vec<OsString>>> = OnceLock::new();

/// A file that pip saved.
pub struct Download {
    pub package: String,
    pub version: String,
    pub path: PathBuf,
}

/// Why pip gave up.
pub struct Refusal {
    pub error: Error,
    /// The versions that the index has, if it lacks the one that was asked for.
    pub offered: Vec<String>,
    /// Whether an index could not be read. `offered` then holds only the versions of the other indexes.
    pub is_unanswered: bool,
}

impl Refusal {
    /// Whether every index answered, and none has a wheel that was asked for.
    pub fn is_unlisted(&self) -> bool {
        !self.offered.is_empty() && !self.is_unanswered
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, offered: Vec::new(), is_unanswered: false }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

/// Headers come from the x86-64 Linux wheels on every host, so that all hosts share one lock.
pub fn header_platforms() -> Vec<String> {
    let by_glibc = (18..=39).rev().map(|minor| format!("manylinux_2_{minor}_x86_64"));
    ["manylinux2014_x86_64", "manylinux_2_17_x86_64"].map(String::from).into_iter().chain(by_glibc).collect()
}

/// What tells `pip download` which wheels to take.
pub fn options(platforms: &[String]) -> impl Iterator<Item = String> {
    // cybind caches the wheels itself, and a damaged copy in pip's cache would never be replaced.
    let fixed = ["--no-cache-dir", "--only-binary=:all:", "--python-version=3.12"];
    fixed.into_iter().map(str::to_owned).chain(platforms.iter().map(|tag| format!("--platform={tag}")))
}

/// Saves one wheel per requirement in `folder`, which is empty.
pub fn download(
    requirements: &[String],
    platforms: &[String],
    folder: &Path,
) -> Result<Vec<Download>, Refusal> {
    let (launcher, log, answers) = (launcher()?, folder.join("pip.log"), folder.join("answers"));
    let mut pip = Command::new(&launcher[0]);
    pip.args(&launcher[1..])
        .args(["download", "--quiet", "--no-deps", "--disable-pip-version-check"])
        .args(options(platforms))
        // Only its log says why pip skipped an index.
        .arg("--log")
        .arg(&log)
        .arg("--dest")
        .arg(folder)
        .args(requirements)
        .env("PIP_REQUIRE_VIRTUALENV", "0")
        // Unfinished downloads go there too, where they can be measured.
        .env("TMPDIR", folder);
    let run = fs::write(&answers, EMPTY_ANSWERS)
        .and_then(|()| run_with_progress(pip.stdin(fs::File::open(&answers)?), folder));
    let output = run.context(|| "cannot run pip")?;
    if !output.status.success() {
        let log = read_text(&log).unwrap_or_default();
        return Err(explain(requirements, &String::from_utf8_lossy(&output.stderr), &log));
    }
    let saved = fs::read_dir(folder).context(|| format!("cannot read {}", folder.display()))?;
    Ok(saved.flatten().filter_map(|entry| identify(entry.path())).collect())
}

/// `complaint` is what pip wrote to stderr.
fn explain(requirements: &[String], complaint: &str, log: &str) -> Refusal {
    // A line reads `Could not fetch URL {url}: 401 Client Error: Unauthorized for url: {url} - skipping`.
    let skipped =
        log.lines().filter_map(|line| line.split_once("Could not fetch URL ")?.1.rsplit_once(" - "));
    let skipped = skipped.map(|(text, _)| text.split_once(" for url: ").map_or(text, |(start, _)| start));
    // An index answers 404 for a package that it does not have.
    let unanswered = skipped.filter(|text| !text.contains(": 404 ")).unique().join("\n");
    let cause = if unanswered.is_empty() { ending(complaint) } else { unanswered.clone() };
    let help = if ["401 Client Error", "403 Client Error"].iter().any(|status| cause.contains(status)) {
        "the index refuses access: give pip valid credentials in its keyring, in `.netrc` or in the index's URL"
    } else if unanswered.is_empty() && complaint.contains("(from versions: ") {
        "pip's index has no such wheel for x86-64 Linux: name an index that has it (`pip config list`)"
    } else {
        "check the network, the free disk space and pip's index (`pip config list`), then try again"
    };
    let wanted = requirements.join(" ");
    let error = Error::new(format!("pip cannot download {}:\n{cause}", wanted.replace(NO_SUCH_VERSION, "")))
        .help(help);
    let list = complaint.split_once("(from versions: ").and_then(|(_, rest)| rest.split(')').next());
    let offered = list.into_iter().flat_map(|list| list.split(", ")).map(str::to_owned).collect();
    Refusal { error, offered, is_unanswered: !unanswered.is_empty() }
}

/// Runs `pip`, and now and then says how much has arrived in `folder`.
fn run_with_progress(pip: &mut Command, folder: &Path) -> std::io::Result<Output> {
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // pip copies what it has finished, so each name counts once.
                let size =
                    |entry: DirEntry| Some((entry.file_name().to_owned(), entry.metadata().ok()?.len()));
                let sizes = WalkDir::new(folder).into_iter().flatten().filter_map(size);
                let bytes: u64 = sizes.into_grouping_map().max().values().sum();
                console::status("Received", format_args!("{} MB so far", bytes / 1_000_000));
            }
        });
        let output = pip.output();
        drop(running);
        output
    })
}

/// A wheel is named `{package}-{version}-{tags}.whl`.
fn identify(path: PathBuf) -> Option<Download> {
    let mut parts = path.file_name()?.to_str()?.strip_suffix(".whl")?.split('-');
    Some(Download { package: normalized(parts.next()?), version: parts.next()?.to_owned(), path })
}

/// The last lines of a tool's output, where it says what went wrong.
pub fn ending(output: &str) -> String {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(5)..].join("\n")
}

/// The interpreters that may have pip. There are none if the user names a pip, since that one may have
/// settings of its own.
pub fn pythons() -> &'static [&'static str] {
    if chosen().is_some() { &[] } else { &["python3", "python", "py"] }
}

/// Uses the pip of `python` for downloads too, which saves searching for one.
pub fn use_python(python: &str) {
    LAUNCHER.get_or_init(|| Some([python, "-m", "pip"].map(OsString::from).into()));
}

fn chosen() -> Option<OsString> {
    env::var_os("CYBIND_PIP").filter(|program| !program.is_empty())
}

fn launcher() -> Result<&'static [OsString]> {
    let chosen = chosen();
    let found = LAUNCHER.get_or_init(|| match &chosen {
        Some(program) => Some(vec![program.clone()]).filter(|words| runs(words)),
        None => LAUNCHERS
            .iter()
            .map(|words| words.iter().map(OsString::from).collect::<Vec<_>>())
            .find(|words| runs(words)),
    });
    found.as_deref().ok_or_else(|| match chosen {
        Some(program) => Error::new(format!("CYBIND_PIP names {}, which does not run", program.display()))
            .help("point it at a pip program, or unset it"),
        None => Error::new("pip is needed to download wheels, and there is none on PATH").help(
            "install it (`apt install python3-pip`, or `python3 -m ensurepip`), or name it in CYBIND_PIP",
        ),
    })
}

fn runs(words: &[OsString]) -> bool {
    let output = Command::new(&words[0]).args(&words[1..]).arg("--version").stdin(Stdio::null()).output();
    output.is_ok_and(|output| output.status.success())
}
