//! A project's folder, specs and templates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::assets::{Assets, Templates};
use crate::base::error::{Error, Result};
use crate::base::front::Front;
use crate::spec::Specs;

/// The project that a command works on.
pub struct Project {
    /// How the user calls this front end.
    pub command: &'static str,
    pub root: PathBuf,
    pub specs: Specs,
    pub templates: Templates,
    pub offline: bool,
    /// The front end's own specs and lock, by file name, where the project has none.
    pub stock: Option<BTreeMap<String, String>>,
    /// Also holds the snapshots of the stock specs.
    pub assets: Assets,
    /// Whether `--project` was given.
    root_typed: bool,
}

impl Project {
    pub fn open(front: &Front, root: Option<PathBuf>, offline: bool) -> Result<Self> {
        Self::open_with(front, root, offline, true)
    }

    /// For a command that writes nothing. Users run those in their own repositories, where `specs/` and
    /// `templates/` may have nothing to do with cybind.
    pub fn open_to_read(front: &Front, root: Option<PathBuf>, offline: bool) -> Result<Self> {
        let is_project = root.is_some() || front.project.join("specs/project.toml").exists();
        Self::open_with(front, root, offline, is_project)
    }

    fn open_with(front: &Front, root: Option<PathBuf>, offline: bool, is_project: bool) -> Result<Self> {
        let root_typed = root.is_some();
        let root = root.unwrap_or_else(|| front.project.clone());
        if !root.is_dir() {
            return Err(Error::new(format!("there is no folder {}", root.display()))
                .help(format!("create it, or start a project with `{} init`", front.command)));
        }
        let assets = front.assets.clone();
        let stock =
            if is_project && root.join("specs").exists() { None } else { Some(assets.read("specs")?) };
        let mut specs = match &stock {
            Some(files) => Specs::from_files(files.clone())?,
            None => Specs::load(&root)?,
        };
        let templates = Templates::load(&assets, is_project.then_some(&root))?;
        specs.read_stand_ins(&templates)?;
        Ok(Self { command: front.command, root, specs, templates, offline, stock, assets, root_typed })
    }

    /// What the user would type to run `arguments` on this project.
    pub fn command_line(&self, arguments: &str) -> String {
        let line = format!("{} {arguments}", self.command);
        if self.root_typed { format!("{line} --project {}", shell_word(&self.root)) } else { line }
    }
}

pub fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    let plain = |character: char| character.is_alphanumeric() || "/._-+:@".contains(character);
    if text.chars().all(plain) { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
