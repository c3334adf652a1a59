//! One module per command.

pub mod api_diff;
pub mod diff;
pub mod fetch;
pub mod history;
pub mod init;
pub mod regenerate;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::assets::Templates;
use crate::cli::Front;
use crate::error::{Error, Result};
use crate::spec::Specs;

/// How a command that did its job ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Fine,
    /// Stale output, or findings at the level asked for.
    Failed,
}

/// The project that a command works on.
pub struct Session {
    /// How the user calls this front end.
    pub command: &'static str,
    pub project: PathBuf,
    pub specs: Specs,
    pub templates: Templates,
    pub offline: bool,
    /// The front end's own specs and lock, by file name, where the project has none.
    pub stock: Option<BTreeMap<String, String>>,
    /// Whether `--project` was given.
    project_typed: bool,
}

impl Session {
    pub fn open(front: &Front, project: Option<PathBuf>, offline: bool) -> Result<Self> {
        let project_typed = project.is_some();
        let project = project.unwrap_or_else(|| front.project.clone());
        if !project.is_dir() {
            return Err(Error::new(format!("there is no folder {}", project.display()))
                .cure(format!("create it, or start a project with `{} init`", front.command)));
        }
        let stock = if project.join("specs").exists() { None } else { Some(front.assets.read("specs")?) };
        let specs = match &stock {
            Some(files) => Specs::from_files(files.clone())?,
            None => Specs::load(&project)?,
        };
        let templates = Templates::load(&front.assets, &project)?;
        Ok(Self { command: front.command, project, specs, templates, offline, stock, project_typed })
    }

    /// What the user would type to run `arguments` on this project.
    pub fn command_line(&self, arguments: &str) -> String {
        let line = format!("{} {arguments}", self.command);
        if self.project_typed { format!("{line} --project {}", shell_word(&self.project)) } else { line }
    }
}

fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    let plain = |character: char| character.is_alphanumeric() || "/._-+:@".contains(character);
    if text.chars().all(plain) { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
