//! Builds the new files beside the old ones, then puts them in place by renames, which need no
//! disk space and cannot be cut short.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::changes::{Changes, KEPT};
use super::lock::OutputLock;
use crate::base::error::{Context, Error, Result};
use crate::base::files::GENERATED;
use crate::base::{console, parallel};

const STAGE: &str = ".cybind-stage";
const ORPHANS: &str = ".cybind-orphans";

impl Changes {
    /// Makes every change or none, and clears up after a run that was killed.
    pub fn apply(&self, output_lock: &OutputLock) -> Result<()> {
        if self.count() == 0 && !Stage::is_left_in(&self.project) {
            return Ok(());
        }
        let stage = Stage::open(&self.project, output_lock)?;
        // Most edits of a spec change a few files, and staging thousands of others would be much of such a run.
        if let Some(part) = self.changed_part().filter(|_| self.specs.is_empty() && self.foreign.is_empty()) {
            let swapped = stage.swap_part(part, self);
            stage.remove()?;
            if swapped.is_ok() {
                return Ok(());
            }
        }
        stage.commit(&self.specs, Some(self).filter(|_| self.touches_generated()))
    }
}

/// A scratch folder in the project. It holds the new `specs/` and `generated/`, and after the swap
/// the old `generated/`.
pub struct Stage {
    project: PathBuf,
    folder: PathBuf,
    /// The project's `generated/`, or the folder that it links to.
    generated: PathBuf,
}

impl Stage {
    pub fn is_left_in(project: &Path) -> bool {
        project.join(STAGE).exists()
    }

    /// Clears up after a run that was killed.
    pub fn open(project: &Path, _lock: &OutputLock) -> Result<Self> {
        let generated = project.join(GENERATED);
        let generated = generated.canonicalize().unwrap_or(generated);
        let stage = Self { project: project.to_owned(), folder: project.join(STAGE), generated };
        stage.remove()?;
        Ok(stage)
    }

    pub fn commit(self, specs: &BTreeMap<String, impl AsRef<[u8]>>, changes: Option<&Changes>) -> Result<()> {
        let committed = self.prepare(specs, changes).and_then(|()| self.publish(specs, changes.is_some()));
        let removed = self.remove();
        committed.map_err(|cause| {
            Error::new(format!("cannot write to {}: {cause}", self.project.display())).help(format!(
                "check its free space and permissions, then run again; {GENERATED}/ is as it was"
            ))
        })?;
        removed
    }

    /// Replaces one file or folder of `generated/` in one step. If that fails, nothing has changed.
    fn swap_part(&self, part: &Path, changes: &Changes) -> io::Result<()> {
        create_ignored(&self.folder)?;
        self.fill(part, changes)?;
        exchange(&self.folder.join(GENERATED).join(part), &self.generated.join(part))
    }

    fn prepare(
        &self,
        specs: &BTreeMap<String, impl AsRef<[u8]>>,
        changes: Option<&Changes>,
    ) -> io::Result<()> {
        create_ignored(&self.folder)?;
        for (name, text) in specs {
            fs::write(with_folder(self.folder.join("specs").join(name))?, text)?;
        }
        let Some(changes) = changes else { return Ok(()) };
        self.fill(Path::new(""), changes)?;
        self.set_aside(&changes.foreign)
    }

    /// Stages the files at or below `part`, which is a path from `generated/`.
    fn fill(&self, part: &Path, changes: &Changes) -> io::Result<()> {
        let files =
            Vec::from_iter(changes.files.iter().filter(|(name, _)| Path::new(name).starts_with(part)));
        let folders = files.chunk_by(|one, other| Path::new(one.0).parent() == Path::new(other.0).parent());
        parallel::map(folders, |files| self.fill_folder(files, changes)).into_iter().collect()
    }

    /// `files` are names and texts, and all belong in one folder.
    fn fill_folder(&self, files: &[(&String, &String)], changes: &Changes) -> io::Result<()> {
        let staged = self.folder.join(GENERATED);
        with_folder(staged.join(files[0].0))?;
        for (name, text) in files {
            if changes.is_changed(name) {
                fs::write(staged.join(name), text)?;
            } else {
                duplicate(&self.generated.join(name), &staged.join(name))?;
            }
        }
        Ok(())
    }

    /// Saves the files that no run generated, before the swap would drop them.
    fn set_aside(&self, foreign: &[PathBuf]) -> io::Result<()> {
        if foreign.is_empty() {
            return Ok(());
        }
        let orphans = self.project.join(ORPHANS);
        create_ignored(&orphans)?;
        let mut number = 1;
        while orphans.join(number.to_string()).exists() {
            number += 1;
        }
        for name in foreign {
            let shown = name.display();
            console::warning(format_args!(
                "{GENERATED}/{shown} was not generated; moving it to {ORPHANS}/{number}/{shown}"
            ));
            let target = with_folder(orphans.join(number.to_string()).join(name))?;
            duplicate(&self.generated.join(name), &target)?;
        }
        Ok(())
    }

    /// Specs go first: if the run dies in between, the next one regenerates from them.
    fn publish(&self, specs: &BTreeMap<String, impl AsRef<[u8]>>, generated: bool) -> io::Result<()> {
        let (staged, current) = (self.folder.join("specs"), self.project.join("specs"));
        if current.exists() {
            specs.keys().try_for_each(|name| fs::rename(staged.join(name), current.join(name)))?;
        } else if !specs.is_empty() {
            fs::rename(staged, current)?;
        }
        if !generated {
            return Ok(());
        }
        let staged = self.folder.join(GENERATED);
        if !self.generated.exists() {
            return fs::rename(staged, &self.generated);
        }
        exchange(&staged, &self.generated).or_else(|_| {
            fs::rename(&self.generated, self.displaced())?;
            fs::rename(staged, &self.generated)
        })
    }

    /// Where the old `generated/` waits if the system cannot exchange two folders in one step.
    fn displaced(&self) -> PathBuf {
        self.folder.join("displaced")
    }

    fn remove(&self) -> Result<()> {
        self.clear().context(|| format!("cannot remove {}", self.folder.display()))
    }

    /// Removes the stage, whatever state it is in. The old `generated/` and the `KEPT` files are first put
    /// back if they are missing.
    fn clear(&self) -> io::Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        if self.displaced().exists() && !self.generated.exists() {
            fs::rename(self.displaced(), &self.generated)?;
        }
        for old in [self.folder.join(GENERATED), self.displaced()] {
            for kept in KEPT {
                if old.join(kept).exists() && !self.generated.join(kept).exists() {
                    fs::rename(old.join(kept), with_folder(self.generated.join(kept))?)?;
                }
            }
        }
        fs::remove_dir_all(&self.folder)
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Keeps the modification time, so that cargo rebuilds only what changed.
fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| {
        fs::copy(from, to)?;
        File::options().write(true).open(to)?.set_modified(fs::metadata(from)?.modified()?)
    })
}

fn with_folder(file: PathBuf) -> io::Result<PathBuf> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(file)
}

fn create_ignored(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(".gitignore"), "*\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::output::lock_output;

    #[test]
    fn a_run_killed_between_the_two_renames_of_the_fallback_is_undone() {
        let project = tempfile::tempdir().unwrap();
        let project = project.path();
        for (file, text) in [("displaced/lib.rs", "old"), ("generated/lib.rs", "new")] {
            fs::write(with_folder(project.join(STAGE).join(file)).unwrap(), text).unwrap();
        }
        Stage::open(project, &lock_output(project).unwrap()).unwrap();
        assert_eq!(fs::read_to_string(project.join("generated/lib.rs")).unwrap(), "old");
        assert!(!Stage::is_left_in(project));
    }
}
