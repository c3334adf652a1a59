//! The crate's manifest and sources, from the working tree or from git.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::base::assets::Assets;
use crate::base::error::{Context, Error, Result};
use crate::base::files::decode_text;

/// Text by path below the crate's folder. Empty where there is no crate.
pub type Files = BTreeMap<String, String>;

pub const MANIFEST: &str = "Cargo.toml";

pub const GENERATED: &str = "generated";

pub fn working_tree(project: &Path) -> Result<Files> {
    in_folder(&project.join(GENERATED))
}

pub fn at_revision(project: &Path, revision: &str) -> Result<Files> {
    in_git(project, GENERATED, revision)
}

pub fn in_folder(folder: &Path) -> Result<Files> {
    let manifest = folder.join(MANIFEST);
    if !manifest.is_file() {
        return Ok(Files::new());
    }
    let sources = Assets::folder(folder).read("src")?;
    let mut files: Files = sources.into_iter().map(|(path, text)| (format!("src/{path}"), text)).collect();
    let bytes = fs::read(&manifest).context(|| format!("cannot read {}", manifest.display()))?;
    files.insert(MANIFEST.to_owned(), decode_text(&bytes));
    Ok(files)
}

/// `folder` is below `project`, and spelled as git lists it.
pub fn in_git(project: &Path, folder: &str, revision: &str) -> Result<Files> {
    git(project, &["rev-parse", "--git-dir"], "")
        .map_err(|error| error.help("api-diff reads the old crate from git: commit the project first"))?;
    let tree =
        git(project, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")], "")
            .map_err(|_| {
                Error::new(format!("git knows no revision `{revision}`"))
                    .help("name a commit, branch or tag; a shallow clone must fetch it first")
            })?;
    let tree = String::from_utf8_lossy(&tree);
    let [manifest, sources] = [MANIFEST, "src"].map(|path| format!("{folder}/{path}"));
    let listing = git(project, &["ls-tree", "-r", "-z", tree.trim(), &manifest, &sources], "")?;
    let listing = String::from_utf8_lossy(&listing);
    let blobs: Vec<(&str, &str)> =
        listing.split('\0').filter_map(|entry| blob_and_path(entry, folder)).collect();

    let requests: String = blobs.iter().flat_map(|(blob, _)| [blob, "\n"]).collect();
    let answers = git(project, &["cat-file", "--batch"], &requests)?;
    let mut rest = answers.as_slice();
    let mut files = Files::new();
    for (_, path) in blobs {
        let bytes = next_blob(&mut rest).ok_or_else(|| {
            Error::new(format!("git has no content for {folder}/{path} at `{revision}`"))
                .help("fetch the revision in full")
        })?;
        files.insert(path.to_owned(), decode_text(&bytes));
    }
    Ok(files)
}

/// The text that a file of the project had.
pub fn file_at_revision(project: &Path, revision: &str, path: &str) -> Result<String> {
    let bytes = git(project, &["cat-file", "blob", "--end-of-options", &format!("{revision}:./{path}")], "")?;
    Ok(decode_text(&bytes))
}

/// Reads `MODE blob ID\tFOLDER/PATH`.
fn blob_and_path<'e>(entry: &'e str, folder: &str) -> Option<(&'e str, &'e str)> {
    let (about, path) = entry.split_once('\t')?;
    Some((about.split_once(" blob ")?.1, path.strip_prefix(folder)?.strip_prefix('/')?))
}

/// Reads `ID blob SIZE\nCONTENT\n`.
fn next_blob(answers: &mut &[u8]) -> Option<Vec<u8>> {
    let mut header = String::new();
    answers.read_line(&mut header).ok()?;
    let size: usize = header.trim_end().split_once(" blob ")?.1.parse().ok()?;
    let mut content = vec![0; size + 1];
    answers.read_exact(&mut content).ok()?;
    content.pop();
    Some(content)
}

fn git(project: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    let mut child = Command::new("git")
        .current_dir(project)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context(|| "cannot run git")
        .map_err(|error| error.help("install git, and put it on PATH"))?;
    let stdin = child.stdin.take();
    // git answers while it reads, so writing from this thread could fill both pipes and hang.
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    })
    .context(|| "cannot read git's answer")?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(Error::new(format!("git failed in {}: {}", project.display(), complaint.trim())))
}
