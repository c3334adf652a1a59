//! Resolves paths as the system inside a target would, so that an absolute link in an unpacked image stays there.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Linux follows this many links in one path.
const MOST_LINKS: usize = 40;

#[derive(Clone)]
pub struct Tree {
    /// A path without links.
    pub root: PathBuf,
    /// Whether the tree is a whole root file system, which no path leads out of.
    pub is_image: bool,
}

#[derive(PartialEq, Eq)]
pub enum Unresolved {
    Loops,
    Dangles,
}

impl Tree {
    /// The machine that runs the audit.
    pub fn host() -> Self {
        Self { root: PathBuf::from("/"), is_image: true }
    }

    /// Where an absolute path from the target points. Outside an image, it may point to the host's file.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        let inside = self.root.join(path.strip_prefix("/").unwrap_or(path));
        // A link on the way may be absolute too, and would lead the test for the file out of the tree.
        let has_link = || inside.ancestors().take_while(|above| *above != self.root).any(Path::is_symlink);
        let is_inside =
            self.is_image || inside != self.root && inside.exists() || !path.exists() && has_link();
        if is_inside { inside } else { path.to_owned() }
    }

    /// The path without links of what the absolute `path` leads to.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, Unresolved> {
        let (mut real, mut pending, mut links) = (PathBuf::new(), Vec::new(), 0);
        self.push(path, &mut real, &mut pending);
        while let Some(part) = pending.pop() {
            if part == ".." {
                if !self.is_image || real != self.root {
                    real.pop();
                }
                continue;
            }
            real.push(part);
            if !fs::symlink_metadata(&real).map_err(|_| Unresolved::Dangles)?.is_symlink() {
                continue;
            }
            links += 1;
            if links > MOST_LINKS {
                return Err(Unresolved::Loops);
            }
            let target = fs::read_link(&real).map_err(|_| Unresolved::Dangles)?;
            real.pop();
            self.push(
                &if target.is_absolute() { self.absolute(&target) } else { target },
                &mut real,
                &mut pending,
            );
        }
        Ok(real)
    }

    /// Makes the parts of `path` the next ones to resolve. An absolute path also sets where they start.
    fn push(&self, path: &Path, real: &mut PathBuf, pending: &mut Vec<OsString>) {
        let start = [&self.root, Path::new("/")].into_iter().find(|start| path.starts_with(start));
        let rest = start.and_then(|start| path.strip_prefix(start).ok()).unwrap_or(path);
        start.into_iter().for_each(|start| start.clone_into(real));
        pending.extend(rest.iter().rev().filter(|part| *part != ".").map(ToOwned::to_owned));
    }

    /// A real path as the system inside the tree names it.
    pub fn shown(&self, real: &Path) -> String {
        let inside = real.strip_prefix(&self.root).ok().filter(|_| self.is_image);
        inside.map_or(real.to_owned(), |inside| Path::new("/").join(inside)).display().to_string()
    }
}
