//! What differs between the generated files and those on disk. Writing and checking both start here.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anstyle::{AnsiColor, Style};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::TextDiff;
use walkdir::{DirEntry, WalkDir};

use crate::base::error::{Context, Result};
use crate::base::files::{Files, GENERATED, decode_text};
use crate::base::parallel;

/// Lists the generated files, so that the next run can tell them from anyone else's.
const MANIFEST: &str = ".manifest";
/// What cargo and git put at the top of `generated/`. It is neither checked nor removed.
pub const KEPT: [&str; 3] = ["target", "Cargo.lock", ".git"];

const MOST_DIFFS: usize = 10;
const MOST_DIFF_LINES: usize = 14;
const MOST_LINE_CHARACTERS: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Change {
    Stale,
    Missing,
    Orphaned,
}

pub struct Changes {
    pub(super) project: PathBuf,
    /// New texts for files of `specs/`.
    pub(super) specs: Files,
    pub(super) files: Files,
    changed: BTreeMap<String, Change>,
    /// The changed files on disk that no earlier run made, by their path from `generated/`.
    pub(super) foreign: Vec<PathBuf>,
}

impl Changes {
    /// Compares `files` with the project's `generated/`. `specs` are known to need writing, and the files
    /// named in `just_read` are known to be as on disk.
    pub fn find(
        project: &Path,
        specs: Files,
        mut files: Files,
        just_read: &FxHashSet<String>,
    ) -> Result<Self> {
        let listing: String = files.keys().map(|name| format!("{name}\n")).collect();
        let head = "# The files that `regenerate` made. Do not edit any of them.";
        files.insert(MANIFEST.to_owned(), format!("{head}\n{listing}"));

        let folder = project.join(GENERATED);
        let mut on_disk = FxHashMap::default();
        if folder.exists() {
            list(&folder, &mut on_disk).context(|| format!("cannot read {}", folder.display()))?;
        }
        let compare = |(name, text): (&String, &String)| match on_disk.get(name) {
            None => Some((name.clone(), Change::Missing)),
            Some(_) if just_read.contains(name) => None,
            Some(path) => (!has_text(&folder.join(path), text)).then(|| (name.clone(), Change::Stale)),
        };
        let mut changed: BTreeMap<_, _> = parallel::map(&files, compare).into_iter().flatten().collect();
        let orphans = on_disk.keys().filter(|name| !just_read.contains(*name) && !files.contains_key(*name));
        changed.extend(orphans.map(|name| (name.clone(), Change::Orphaned)));

        let manifest = read_text(&folder.join(MANIFEST));
        let ours: FxHashSet<&str> = manifest.lines().chain([MANIFEST]).collect();
        let not_ours = changed.keys().filter(|name| !ours.contains(name.as_str()));
        let foreign = not_ours.filter_map(|name| on_disk.remove(name)).collect();
        Ok(Self { project: project.to_owned(), specs, files, changed, foreign })
    }

    pub fn count(&self) -> usize {
        self.specs.len() + self.changed.len()
    }

    pub(super) fn touches_generated(&self) -> bool {
        !self.changed.is_empty()
    }

    pub(super) fn is_changed(&self, name: &str) -> bool {
        self.changed.contains_key(name)
    }

    /// The deepest file or folder below `generated/` that holds every change, if there is one.
    pub(super) fn changed_part(&self) -> Option<&Path> {
        let mut around_first = Path::new(self.changed.keys().next()?).ancestors();
        let part =
            around_first.find(|part| self.changed.keys().all(|name| Path::new(name).starts_with(part)));
        part.filter(|part| !part.as_os_str().is_empty())
    }

    /// Each change by name, and the first few as short diffs.
    pub fn describe(&self) -> String {
        let specs = self.specs.iter().map(|(name, text)| {
            let path = format!("specs/{name}");
            let change = if self.project.join(&path).exists() { Change::Stale } else { Change::Missing };
            (path, change, text.as_str())
        });
        let generated = self.changed.iter().map(|(name, &change)| {
            (format!("{GENERATED}/{name}"), change, self.files.get(name).map_or("", String::as_str))
        });
        let (mut description, bold) = (String::new(), Style::new().bold());
        for (position, (path, change, text)) in specs.chain(generated).enumerate() {
            let word = match change {
                Change::Stale => "stale",
                Change::Missing => "missing",
                Change::Orphaned => "orphaned",
            };
            let _ = writeln!(description, "{bold}{word}: {path}{bold:#}");
            if position < MOST_DIFFS {
                let most_lines = if change == Change::Stale { MOST_DIFF_LINES } else { 4 };
                description += &short_diff(&read_text(&self.project.join(&path)), text, most_lines);
            }
        }
        description
    }
}

/// Adds each file and link below `folder` to `found`. The key is its path with `/`, and the value is its real
/// relative path.
fn list(folder: &Path, found: &mut FxHashMap<String, PathBuf>) -> io::Result<()> {
    let is_kept = |entry: &DirEntry| entry.depth() == 1 && KEPT.iter().any(|kept| entry.file_name() == *kept);
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| !is_kept(entry)) {
        let entry = entry?;
        if let (false, Ok(path)) = (entry.file_type().is_dir(), entry.path().strip_prefix(folder)) {
            found.insert(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), path.to_owned());
        }
    }
    Ok(())
}

/// The text of a generated file. A checkout may have turned its line ends into CRLF.
pub fn text_of(file: &Path) -> Option<String> {
    let text = file.is_file().then(|| fs::read_to_string(file))?.ok()?;
    Some(if text.contains('\r') { text.replace("\r\n", "\n") } else { text })
}

fn has_text(file: &Path, text: &str) -> bool {
    // The second test is for a spec's text that has such line ends of its own.
    text_of(file).is_some_and(|found| found == text || fs::read(file).is_ok_and(|it| it == text.as_bytes()))
}

fn read_text(file: &Path) -> String {
    let bytes = if file.is_file() { fs::read(file).unwrap_or_default() } else { Vec::new() };
    if bytes.contains(&0) { String::new() } else { decode_text(&bytes) }
}

fn short_diff(old: &str, new: &str, most_lines: usize) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old, new);
    let diff = diff.unified_diff().context_radius(1).to_string();
    let mut short = String::new();
    for line in diff.lines().take(most_lines) {
        let style = match line.bytes().next() {
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        let start: String = line.chars().take(MOST_LINE_CHARACTERS).collect();
        let _ =
            writeln!(short, "  {style}{start}{}{style:#}", if start.len() < line.len() { "..." } else { "" });
    }
    if let Some(more @ 1..) = diff.lines().count().checked_sub(most_lines) {
        let _ = writeln!(short, "  ... and {more} more");
    }
    short
}
