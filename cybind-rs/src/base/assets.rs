//! The templates and stock specs that a front end brings, and the rendering of templates.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;
use walkdir::WalkDir;

use crate::base::error::{Context, Error, Result};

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
    pub(crate) fn read(&self, folder: &str) -> Result<BTreeMap<String, String>> {
        let mut files = BTreeMap::new();
        match &self.0 {
            Location::Folder(root) => read_tree(&root.join(folder), &mut files)?,
            Location::Embedded(embedded) => {
                for (path, bytes) in embedded {
                    if let Some(name) = path.replace('\\', "/").strip_prefix(&format!("{folder}/")) {
                        files.insert(name.to_owned(), decode_text(bytes));
                    }
                }
            }
        }
        Ok(files)
    }

    /// The text of one file, if there is one.
    pub(crate) fn file(&self, path: &str) -> Option<String> {
        match &self.0 {
            Location::Folder(root) => fs::read(root.join(path)).ok().map(|bytes| decode_text(&bytes)),
            Location::Embedded(embedded) => {
                embedded.iter().find(|(name, _)| name == path).map(|(_, bytes)| decode_text(bytes))
            }
        }
    }
}

fn read_tree(folder: &Path, files: &mut BTreeMap<String, String>) -> Result<()> {
    if !folder.is_dir() {
        return Ok(());
    }
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry.context(|| format!("cannot read {}", folder.display()))?;
        if let (false, Ok(below)) = (entry.file_type().is_dir(), entry.path().strip_prefix(folder)) {
            let bytes =
                fs::read(entry.path()).context(|| format!("cannot read {}", entry.path().display()))?;
            files.insert(below.to_string_lossy().replace('\\', "/"), decode_text(&bytes));
        }
    }
    Ok(())
}

/// Text as editors save it (UTF-8, UTF-16 or Latin-1, any line ends), as UTF-8 with `\n` and no BOM.
pub(crate) fn decode_text(bytes: &[u8]) -> String {
    let text = match encoding_rs::UTF_8.decode(bytes) {
        // Locks hold the hashes of Latin-1 headers, so those keep their letters.
        (_, _, true) if encoding_rs::Encoding::for_bom(bytes).is_none() => {
            encoding_rs::mem::decode_latin1(bytes)
        }
        (text, ..) => text,
    };
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// The front end's templates, overlaid by the project's own.
pub(crate) struct Templates {
    sources: BTreeMap<String, String>,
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
        let syntax =
            SyntaxConfig::builder().keep_trailing_newline(true).trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.context(|| "cannot set up the template engine")?);
        environment.set_auto_escape_callback(|name| {
            if name.ends_with(".html") || name.ends_with(".svg") {
                AutoEscape::Html
            } else {
                AutoEscape::None
            }
        });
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
