//! Lists a folder's files. Links are followed, and each folder is entered once.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::tree::{Tree, Unresolved};
use crate::audit::notes::Notes;
use crate::audit::outcome::quoted;
use crate::base::error::{Context, Result};

pub const CONDA_RECORDS: &str = "conda-meta";
pub const VENV_FILE: &str = "pyvenv.cfg";
/// conda's downloads, which it keeps in its base environment.
const CONDA_CACHE: &str = "pkgs";
/// The kernel makes up what these folders of a running system hold.
const VIRTUAL_FOLDERS: [&str; 3] = ["dev", "proc", "sys"];

pub fn is_environment(folder: &Path) -> bool {
    folder.join(VENV_FILE).is_file() || folder.join(CONDA_RECORDS).is_dir()
}

/// Whether a folder is a root file system, such as an unpacked container image.
pub fn is_image(folder: &Path) -> bool {
    folder.join("usr").is_dir() && folder.join("etc").is_dir() && !is_environment(folder)
}

/// Whether a tree with a `usr` is a whole system. One package's files have the same shape, but no loader.
pub fn is_whole_system(root: &Path) -> bool {
    const MARKS: [&str; 5] = [
        "etc/ld.so.conf",
        "etc/os-release",
        "etc/passwd",
        "lib64/ld-linux-x86-64.so.2",
        "lib/ld-linux-aarch64.so.1",
    ];
    MARKS
        .iter()
        .flat_map(|mark| [root.join(mark), root.join("usr").join(mark)])
        .any(|mark| mark.symlink_metadata().is_ok())
}

/// Calls `visit` with the name and the real path of each regular file. A name is a path from `root`, with `/`
/// between its parts. Environments and images below `root` are not entered, and are returned in the same form.
pub fn files(
    tree: &Tree,
    root: &Path,
    notes: &mut Notes,
    mut visit: impl FnMut(String, &Path),
) -> Result<Vec<(String, PathBuf)>> {
    fs::read_dir(root).context(|| "cannot read it")?;
    let mut skipped = Vec::from_iter(root.join(CONDA_RECORDS).is_dir().then(|| root.join(CONDA_CACHE)));
    skipped.extend(VIRTUAL_FOLDERS.iter().filter(|_| tree.is_image).map(|name| tree.root.join(name)));
    let (mut entered, mut nested) = (BTreeSet::from([root.to_owned()]), Vec::new());
    let mut pending = VecDeque::from([(PathBuf::new(), root.to_owned())]);
    while let Some((folder_name, folder)) = pending.pop_front() {
        let name_of = |path: &Path| {
            let parts = folder_name.iter().chain(path.strip_prefix(&folder).unwrap_or(path));
            PathBuf::from_iter(parts).to_string_lossy().replace('\\', "/")
        };
        let mut walk = WalkDir::new(&folder).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let (path, cause) =
                        (error.path().map(name_of).unwrap_or_default(), std::io::Error::from(error).kind());
                    notes.doubt(format!("{} is left out: {cause}.", quoted(&path)));
                    continue;
                }
            };
            let (path, kind) = (entry.path(), entry.file_type());
            if kind.is_file() {
                visit(name_of(path), path);
            } else if kind.is_dir() && path != root {
                if skipped.iter().any(|skipped| skipped == path) {
                    walk.skip_current_dir();
                } else if is_environment(path) || is_image(path) {
                    nested.push((name_of(path), path.to_owned()));
                    walk.skip_current_dir();
                }
            } else if kind.is_symlink() {
                let is_inside = |real: &Path| real.ancestors().any(|above| entered.contains(above));
                match follow(tree, path, root) {
                    // Images have many such links, and none of them leads out of the image.
                    Err(Unresolved::Loops) if !tree.is_image => notes.note(format!(
                        "{} is a link that loops, and is not followed.",
                        quoted(&name_of(path))
                    )),
                    // What it points to is listed under its own name.
                    Ok(real) if is_inside(&real) => {}
                    Ok(real) if real.is_dir() => {
                        entered.insert(real.clone());
                        pending.push_back((name_of(path).into(), real));
                    }
                    Ok(real) if real.is_file() => visit(name_of(path), &real),
                    Ok(_) | Err(_) => {}
                }
            }
        }
    }
    Ok(nested)
}

/// A link also loops if it leads to a folder that holds the link or the root.
fn follow(tree: &Tree, link: &Path, root: &Path) -> Result<PathBuf, Unresolved> {
    let real = tree.resolve(link)?;
    if link.starts_with(&real) || root.starts_with(&real) { Err(Unresolved::Loops) } else { Ok(real) }
}
