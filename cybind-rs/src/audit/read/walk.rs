//! Lists a folder's files. Links are followed, and each folder is entered once.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::audit::outcome::{Notes, quoted};
use crate::base::error::{Context, Result};

pub const CONDA_RECORDS: &str = "conda-meta";
/// conda's downloads, which it keeps in its base environment.
const CONDA_CACHE: &str = "pkgs";

/// Calls `visit` with the path of each regular file, from `root` on and with `/` between its parts.
pub fn files(root: &Path, notes: &mut Notes, mut visit: impl FnMut(String, &Path)) -> Result<()> {
    let real_root = root.canonicalize().context(|| "cannot read it")?;
    fs::read_dir(root).context(|| "cannot read it")?;
    let is_conda = root.join(CONDA_RECORDS).is_dir();
    let name_of = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace('\\', "/");
    let is_another_environment = |entry: &DirEntry| {
        is_conda
            && entry.depth() > 0
            && entry.file_type().is_dir()
            && (entry.path() == root.join(CONDA_CACHE) || entry.path().join(CONDA_RECORDS).is_dir())
    };
    let mut entered = BTreeSet::from([real_root.clone()]);
    let mut pending = VecDeque::from([root.to_owned()]);
    while let Some(folder) = pending.pop_front() {
        let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| !is_another_environment(entry)) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let (path, cause) =
                        (error.path().map(name_of).unwrap_or_default(), std::io::Error::from(error).kind());
                    notes.doubt(format!("{} is left out: {cause}.", quoted(&path)));
                    continue;
                }
            };
            let path = entry.path();
            if entry.file_type().is_file() {
                visit(name_of(path), path);
            }
            if !entry.file_type().is_symlink() {
                continue;
            }
            let is_inside = |real: &Path| real.ancestors().any(|above| entered.contains(above));
            match follow(path, &real_root) {
                Link::Loops => notes
                    .note(format!("{} is a link that loops, and is not followed.", quoted(&name_of(path)))),
                // What it points to is listed under its own name.
                Link::To(real) if is_inside(&real) => {}
                Link::To(real) if real.is_dir() => {
                    entered.insert(real);
                    pending.push_back(path.to_owned());
                }
                Link::To(real) if real.is_file() => visit(name_of(path), path),
                Link::To(_) | Link::Dangles => {}
            }
        }
    }
    Ok(())
}

enum Link {
    To(PathBuf),
    /// It leads to itself, or to a folder that holds it.
    Loops,
    Dangles,
}

fn follow(link: &Path, real_root: &Path) -> Link {
    let holder = link.parent().and_then(|parent| parent.canonicalize().ok()).unwrap_or_default();
    match link.canonicalize() {
        Ok(real) if holder.starts_with(&real) || real_root.starts_with(&real) => Link::Loops,
        Ok(real) => Link::To(real),
        Err(error) if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) => Link::Loops,
        Err(_) => Link::Dangles,
    }
}
