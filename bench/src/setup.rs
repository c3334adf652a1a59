//! What the rows share: the binary under test, a scratch copy of the project, and the toolkits.

use std::cell::Cell;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use walkdir::WalkDir;

use super::measure::output;
use super::{Args, Result};

/// The release of the single-release rows, and the one that `diff` compares it with.
pub const RELEASE: &str = "13.4";
pub const PREVIOUS: &str = "13.3";

/// The peers are given the headers of these libraries only.
const KEPT_SPECS: [&str; 6] = ["project", "ctk", "cufile", "driver", "nvml", "runtime"];

/// A middling spec, and the largest, whose library nearly all others use.
pub const EDITED_SPECS: [&str; 2] = ["cufile", "driver"];

pub struct Bench {
    pub runs: u16,
    pub repository: PathBuf,
    /// The commit to compare with.
    pub base: String,
    pub folder: PathBuf,
    /// A copy of the repository's specs and templates, so that its `generated/` is left alone.
    pub project: PathBuf,
    /// Whether the binary is one that this run built.
    pub is_release_build: bool,
    binary: PathBuf,
    is_generated: Cell<bool>,
}

impl Bench {
    pub fn prepare(repository: &Path, args: &Args) -> Result<Self> {
        let target = env::var_os("CARGO_TARGET_DIR").map_or_else(|| repository.join("target"), PathBuf::from);
        let target = path::absolute(target)?;
        let folder = path::absolute(args.folder.clone().unwrap_or_else(|| target.join("bench")))?;
        let binary = match &args.cybind {
            Some(file) => {
                file.canonicalize().map_err(|error| format!("--cybind {}: {error}", file.display()))?
            }
            None => {
                let mut build = cargo(repository);
                output(
                    build.args(["build", "--release", "--package", "cybind-rs", "--target-dir"]).arg(&target),
                )?;
                target.join("release/cybind")
            }
        };
        // Rows delete below here, so it has a name that `--folder` is unlikely to hold already.
        let project = folder.join("scratch-cuda");
        remove(&project)?;
        for part in ["specs", "templates"] {
            copy(&repository.join(part), &project.join(part))?;
        }
        for spec in fs::read_dir(project.join("specs"))? {
            let spec = spec?.path();
            if !spec.file_stem().is_some_and(|name| KEPT_SPECS.iter().any(|kept| name == *kept)) {
                fs::remove_file(spec)?;
            }
        }
        let is_release_build = args.cybind.is_none();
        Ok(Self {
            runs: args.runs,
            repository: repository.to_owned(),
            base: args.base.clone(),
            folder,
            project,
            is_release_build,
            binary,
            is_generated: Cell::new(false),
        })
    }

    pub fn cybind(&self, project: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).arg("--project").arg(project);
        command
    }

    /// The scratch project's crate. Making it also fills the header cache and the page cache.
    pub fn generated(&self) -> Result<PathBuf> {
        if !self.is_generated.get() {
            output(&mut self.cybind(&self.project, &["regenerate"]))?;
            self.is_generated.set(true);
        }
        Ok(self.project.join("generated"))
    }

    /// A copy of the repository's project with all its libraries, which has been regenerated once.
    pub fn whole_project(&self) -> Result<PathBuf> {
        let project = self.folder.join("scratch-whole");
        remove(&project)?;
        for part in ["specs", "templates", "generated/abi"] {
            copy(&self.repository.join(part), &project.join(part))?;
        }
        output(&mut self.cybind(&project, &["regenerate", "--ctk", RELEASE]))?;
        Ok(project)
    }

    /// The folder with a release's `include/` and `lib/`.
    pub fn toolkit(&self, release: &str) -> Result<PathBuf> {
        output(&mut self.cybind(&self.project, &["fetch", "--ctk", release])).map(PathBuf::from)
    }

    pub fn pinned_releases(&self) -> Result<Vec<String>> {
        let lock: toml::Table = fs::read_to_string(self.project.join("specs/ctk.lock"))?.parse()?;
        let releases =
            lock.get("release").and_then(toml::Value::as_table).ok_or("specs/ctk.lock pins nothing")?;
        Ok(releases.keys().cloned().collect())
    }
}

pub fn cargo(folder: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(folder);
    command
}

pub fn write(file: &Path, text: &str) -> Result<()> {
    file.parent().map(fs::create_dir_all).transpose()?;
    fs::write(file, text).map_err(|error| format!("cannot write {}: {error}", file.display()).into())
}

pub fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(format!("cannot remove {}: {error}", folder.display()).into())
        }
        _ => Ok(()),
    }
}

/// Copies a file or a folder.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let target: PathBuf = to.iter().chain(entry.path().strip_prefix(from)?).collect();
            target.parent().map(fs::create_dir_all).transpose()?;
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

/// Rewords one of the spec's reasons for a safe function, which changes the docs of that function's wrapper.
pub fn edit_spec(project: &Path, library: &str) -> Result<()> {
    const KEY: &str = "\nsafe = \"";
    let file = project.join(format!("specs/{library}.toml"));
    let text = fs::read_to_string(&file)?;
    let (before, after) = text.split_once(KEY).ok_or_else(|| format!("{} has no `safe`", file.display()))?;
    write(&file, &format!("{before}{KEY}Edited. {after}"))
}
