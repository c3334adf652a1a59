//! The templates and stock specs that a front end brings, and the rendering of templates.

use std::fs;
use std::path::{Path, PathBuf};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;
use walkdir::WalkDir;

use super::error::{Context, Error, Result};
use super::files::{Files, decode_source, read_text};

/// Where the generator finds its `templates/`, and the stock `specs/` and `generated/abi/`.
#[derive(Debug, Clone)]
pub struct Assets(Location);

#[derive(Debug, Clone)]
enum Location {
    Folder(PathBuf),
    Embedded(Vec<(String, &'static [u8])>),
}

impl Assets {
    /// Reads them from a checkout at run time, so that editing one rebuilds nothing.
    pub fn folder(root: impl Into<PathBuf>) -> Self {
        Self(Location::Folder(root.into()))
    }

    /// Takes them from memory, by paths such as `templates/crate/lib.rs`.
    pub fn embedded(files: impl IntoIterator<Item = (String, &'static [u8])>) -> Self {
        Self(Location::Embedded(files.into_iter().collect()))
    }

    /// The text of each file below `folder`, by its path from there.
    pub(crate) fn read(&self, folder: &str) -> Result<Files> {
        let mut files = Files::new();
        match &self.0 {
            Location::Folder(root) => read_tree(&root.join(folder), &mut files)?,
            Location::Embedded(embedded) => {
                for (path, bytes) in embedded {
                    if let Some(name) = path.replace('\\', "/").strip_prefix(&format!("{folder}/")) {
                        files.insert(name.to_owned(), decode_source(bytes));
                    }
                }
            }
        }
        Ok(files)
    }

    /// The text of one file, if there is one.
    pub(crate) fn file(&self, path: &str) -> Option<String> {
        match &self.0 {
            Location::Folder(root) => read_text(&root.join(path)).ok(),
            Location::Embedded(embedded) => {
                embedded.iter().find(|(name, _)| name == path).map(|(_, bytes)| decode_source(bytes))
            }
        }
    }
}

fn read_tree(folder: &Path, files: &mut Files) -> Result<()> {
    if !folder.is_dir() {
        return Ok(());
    }
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry.context(|| format!("cannot read {}", folder.display()))?;
        if let (false, Ok(below)) = (entry.file_type().is_dir(), entry.path().strip_prefix(folder)) {
            let path = entry.path();
            let bytes = fs::read(path).context(|| format!("cannot read {}", path.display()))?;
            files.insert(below.to_string_lossy().replace('\\', "/"), decode_source(&bytes));
        }
    }
    Ok(())
}

/// The front end's templates, overlaid by the project's own.
pub(crate) struct Templates {
    sources: Files,
    environment: Environment<'static>,
}

impl Templates {
    pub fn load(assets: &Assets, project: Option<&Path>) -> Result<Self> {
        let mut sources = assets.read("templates")?;
        if let Some(project) = project {
            read_tree(&project.join("templates"), &mut sources)?;
        }
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // Only in this mode does an error name the variable that is undefined.
        environment.set_debug(true);
        let syntax =
            SyntaxConfig::builder().keep_trailing_newline(true).trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.context(|| "cannot set up the template engine")?);
        let is_markup = |name: &str| name.ends_with(".html") || name.ends_with(".svg");
        environment.set_auto_escape_callback(
            move |it| if is_markup(it) { AutoEscape::Html } else { AutoEscape::None },
        );
        let loadable = sources.clone();
        environment.set_loader(move |name| Ok(loadable.get(name).cloned()));
        Ok(Self { sources, environment })
    }

    /// A template's text, for files that are copied as they are.
    pub fn source(&self, name: &str) -> Result<&str> {
        self.sources.get(name).map(String::as_str).ok_or_else(|| {
            Error::new(format!("there is no template `templates/{name}`"))
                .help("create it, or correct the name")
                .suggest(name, self.sources.keys().map(String::as_str))
        })
    }

    /// Each template below `folder` (which ends in `/`), with its path from there.
    pub fn below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.sources.iter().filter_map(move |(name, text)| Some((name.strip_prefix(folder)?, text.as_str())))
    }

    pub fn render(&self, name: &str, data: impl Serialize) -> Result<String> {
        self.source(name)?;
        self.environment
            .get_template(name)
            .and_then(|template| template.render(Serde(data)))
            .context(|| format!("cannot render templates/{name}"))
    }
}
