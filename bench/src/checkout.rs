//! The rows about `cargo xtask regenerate` as it is typed, in a new checkout, against an earlier commit's.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Result;
use super::measure::{Cost, cost, output, side_by_side};
use super::setup::{Bench, EDITED_SPECS, RELEASE, cargo, copy, edit_spec, remove};
use super::table::Line;

/// The first run takes minutes, so each side does it once, whatever `--runs` says.
pub fn as_typed(bench: &Bench) -> Result<Vec<Line>> {
    let (ours, base) = (Checkout::of_working_tree(bench)?, Checkout::of_commit(bench, &bench.base)?);
    let name = format!("commit {}", bench.base);
    let first = (ours.regenerate()?, base.regenerate()?);
    let mut lines =
        vec![Line::cpu_time("The first `cargo xtask regenerate` in a checkout", &name, first, 0.7, 0.4)];

    let again = side_by_side(bench.runs, || ours.regenerate(), || base.regenerate())?;
    lines.push(Line::time("The same again", &name, again, 1.0 / 6.0, 0.05));
    for library in EDITED_SPECS {
        let after_edit = |side: &Checkout| edit_spec(&side.folder, library).and_then(|()| side.regenerate());
        let costs = side_by_side(bench.runs, || after_edit(&ours), || after_edit(&base))?;
        lines.push(Line::time(
            &format!("The same after an edit to `{library}.toml`"),
            &name,
            costs,
            1.0 / 6.0,
            0.05,
        ));
    }
    Ok(lines)
}

/// A copy of the repository, with nothing built and an empty cache.
struct Checkout {
    folder: PathBuf,
}

impl Checkout {
    fn empty(bench: &Bench, name: &str) -> Result<Self> {
        let folder = bench.folder.join(name);
        remove(&folder)?;
        std::fs::create_dir_all(&folder)?;
        Ok(Self { folder })
    }

    fn of_working_tree(bench: &Bench) -> Result<Self> {
        let checkout = Self::empty(bench, "checkout-new")?;
        let files = output(git(&bench.repository).args([
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ]))?;
        // A file that was deleted and not yet committed is listed too, and so are the links to folders.
        for file in files.split('\0').filter(|file| bench.repository.join(file).is_file()) {
            copy(&bench.repository.join(file), &checkout.folder.join(file))?;
        }
        Ok(checkout)
    }

    fn of_commit(bench: &Bench, commit: &str) -> Result<Self> {
        let checkout = Self::empty(bench, "checkout-base")?;
        let archive = checkout.folder.join("files.tar");
        output(
            git(&bench.repository)
                .args(["archive", "--output"])
                .arg(&archive)
                .args(["--end-of-options", commit]),
        )?;
        output(Command::new("tar").arg("-xf").arg(&archive).current_dir(&checkout.folder))?;
        Ok(checkout)
    }

    fn regenerate(&self) -> Result<Cost> {
        let mut command = cargo(&self.folder);
        command
            .env("CARGO_TARGET_DIR", self.folder.join("target"))
            .env("CYBIND_CACHE", self.folder.join("cache"));
        cost(command.args(["xtask", "regenerate", "--ctk", RELEASE]))
    }
}

fn git(repository: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(repository);
    command
}
