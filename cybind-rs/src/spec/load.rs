//! Reads the spec files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::upgrade::upgrade;
use super::{LibrarySpec, Source, Specs, checks, names};
use crate::base::error::{Context, Error, Result};
use crate::base::files::decode_source;
use crate::base::{console, parallel};

const FORMAT: u32 = 2;
pub const PROJECT_FILE: &str = "project.toml";
/// About a hundred times the largest real spec.
const MOST_BYTES: u64 = 16 << 20;

impl Specs {
    /// Reads `project`'s `specs/`.
    pub fn load(project: &Path) -> Result<Self> {
        let folder = project.join("specs");
        let unreadable = |path: &Path| format!("cannot read {}", path.display());
        let (mut files, mut upgraded) = (BTreeMap::new(), BTreeMap::new());
        for entry in fs::read_dir(&folder).context(|| unreadable(&folder))? {
            let entry = entry.context(|| unreadable(&folder))?;
            let (path, name) = (entry.path(), entry.file_name().display().to_string());
            if !name.ends_with(".toml") || name.starts_with('.') {
                continue;
            }
            if fs::metadata(&path).context(|| unreadable(&path))?.len() > MOST_BYTES {
                return Err(Error::new(format!(
                    "specs/{name} is over the limit of {} MiB",
                    MOST_BYTES >> 20
                ))
                .help("check that it is a spec, and move it out of specs/ if not"));
            }
            let mut bytes = fs::read(&path).context(|| unreadable(&path))?;
            if let Some(upgrade) = upgrade(&name, bytes.clone()) {
                let changes = upgrade.changes.join("\n- ");
                let age = if upgrade.had_format_1 { "has format 1" } else { "has a retired key" };
                console::warning(format_args!(
                    "specs/{name} {age}. It is read with these changes, which `regenerate` saves:\n- {changes}"
                ));
                bytes = upgrade.bytes;
                upgraded.insert(name.clone(), bytes.clone());
            }
            files.insert(name, decode_source(&bytes));
        }
        Ok(Self { upgraded, ..Self::from_files(files)? })
    }

    /// Reads specs from their texts, by file name. Files that are not TOML are passed over.
    pub fn from_files(mut files: BTreeMap<String, String>) -> Result<Self> {
        let source = |name: &str, text: String| Source { path: format!("specs/{name}"), text };
        let project_text = files.remove(PROJECT_FILE).ok_or_else(|| {
            Error::new(format!("specs/{PROJECT_FILE} is missing"))
                .help("restore it, or start a project with `cybind init`")
        })?;
        let project: super::ProjectSpec = read(&source(PROJECT_FILE, project_text.clone()))?;
        let library = |(name, text): (String, String)| {
            let source = source(&format!("{name}.toml"), text);
            let mut library: LibrarySpec = read(&source)?;
            (library.name, library.source) = (name, source);
            library.standard_headers = project.standard_headers;
            Ok(library)
        };
        let texts =
            files.into_iter().filter_map(|(file, text)| Some((file.strip_suffix(".toml")?.to_owned(), text)));
        let libraries: Vec<LibrarySpec> = parallel::map(texts, library).into_iter().collect::<Result<_>>()?;
        Error::check_all(libraries.iter().flat_map(names::of_library).chain(names::of_project(&project)))?;
        let specs = Self { project, libraries, project_text, upgraded: BTreeMap::new() };
        Error::check_all(specs.libraries.iter().flat_map(|library| checks::references(&specs, library)))?;
        Error::check_all(specs.libraries.iter().flat_map(LibrarySpec::check_rules))?;
        Ok(specs)
    }
}

fn read<T: DeserializeOwned>(source: &Source) -> Result<T> {
    let explain = |error: toml::de::Error| explain(source, &error);
    let table = DeTable::parse(&source.text).map_err(explain)?;
    check_format(source, &table)?;
    T::deserialize(Deserializer::from(table)).map_err(explain)
}

/// Runs first, so that a newer file is not blamed for its unknown keys.
fn check_format(source: &Source, table: &Spanned<DeTable<'_>>) -> Result<()> {
    let Some(value) = table.get_ref().get("format") else {
        return Err(source
            .error(0..0, "the spec states no format")
            .help(format!("start it with `format = {FORMAT}`")));
    };
    match u32::deserialize(toml::de::ValueDeserializer::from(value.clone())) {
        Ok(1..=FORMAT) => Ok(()),
        _ => Err(source
            .error(value.span(), format!("this cybind reads specs up to format {FORMAT}"))
            .help("install a newer cybind, or correct the number")),
    }
}

/// Serde words an unknown key as "unknown field `x`, expected one of `a`, `b`".
pub fn explain(source: &Source, error: &toml::de::Error) -> Error {
    let message = error.message();
    let span = error.span().unwrap_or_default();
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.starts_with("unknown "), quoted.next()) {
        (true, Some(typed)) => {
            let what = if message.starts_with("unknown field") { "key" } else { "value" };
            let known: Vec<&str> = quoted.collect();
            source
                .error(span, format!("unknown {what} `{typed}`"))
                .help(format!("use one of: {}", known.join(", ")))
                .suggest(typed, known)
        }
        _ => source.error(span, message),
    }
}
