//! Turns headers into a model: our preprocessor, then libclang, then the macros that are left.

mod clang;
mod declarations;
mod doxygen;
mod evaluate;
mod finish;
mod limits;
mod macros;
mod preprocess;
mod standard;
#[cfg(test)]
mod tests;
mod windows;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use typed_arena::Arena;

use self::clang::{Form, Libclang, Unit};
use self::declarations::{Declarations, Entry};
use self::doxygen::Docs;
use self::macros::Constants;
use self::preprocess::{Expander, Files, MEND_HEADER, Preprocessed, Request, normalize, preprocess};
use crate::error::{Error, Result};
use crate::model::{Index, Item, Kind, Library, Target};
use crate::spec::LibrarySpec;

/// Where the headers of one version of a library are.
#[derive(Debug, Clone, Default)]
pub struct Input {
    /// The include folders, in the order in which they are searched.
    pub folders: Vec<PathBuf>,
    /// Headers of other libraries, by their path from a folder. What they include is theirs too.
    pub foreign_headers: BTreeSet<String>,
    /// The spec's headers that the folders lack.
    pub absent: Vec<String>,
}

pub struct Parser(Libclang);

impl Parser {
    /// Opens `libclang`, or else finds an installed one.
    pub fn load(libclang: Option<&Path>) -> Result<Self> {
        Libclang::load(libclang).map(Self)
    }

    /// Parses the headers of `spec`. The result has no label or package version yet.
    pub fn library(&self, spec: &LibrarySpec, input: &Input) -> Result<Library> {
        let present = spec.about.headers.iter().filter(|header| !input.absent.contains(header));
        let texts = Arena::new();
        let job = Job {
            libclang: &self.0,
            spec,
            headers: present.map(|header| normalize(header)).collect(),
            foreign_headers: input.foreign_headers.iter().map(|header| normalize(header)).collect(),
            files: Files::new(&input.folders, &texts),
        };
        job.run()
    }
}

/// The parsing of one library.
struct Job<'a> {
    libclang: &'a Libclang,
    spec: &'a LibrarySpec,
    headers: Vec<String>,
    foreign_headers: Vec<String>,
    files: Files<'a>,
}

impl<'a> Job<'a> {
    fn run(mut self) -> Result<Library> {
        let about = &self.spec.about;
        let (mut source, unit) = self.parse(Target::Linux, None)?;
        let docs = if about.doxygen { Docs::read(&self.files) } else { Docs::default() };
        let Declarations { mut entries, names } = declarations::collect(&unit.declarations(), &source, &docs)
            .map_err(|fault| fault.into_error(&self.files))?;
        drop(unit);

        let mut expansions =
            macros::expand_all(&mut source).map_err(|fault| fault.into_error(&self.files))?;
        macros::name_functions(&mut entries, &mut expansions, &source.expander);
        for (variant, define) in &about.variants {
            self.add_variant(&mut entries, variant, define)
                .map_err(|error| error.context(format!("with `{define}` defined")))?;
        }
        let has_windows = about.platforms.contains(&Target::Windows);
        let mut windows = has_windows
            .then(|| self.add_windows(&mut entries))
            .transpose()
            .map_err(|error| error.context("for Windows, which the spec's `platforms` lists"))?;

        let declared = self.nameable(&entries);
        let index = Index::new(&declared);
        let mut constants =
            Constants { index: &index, names: &names, docs: &docs, windows: windows.as_mut() };
        entries.extend(expansions.iter().filter_map(|expansion| constants.entry(expansion)));

        finish::spread_unbound(&mut entries);
        let library = self.library(finish::into_items(entries, &self.files));
        library.validate().map_err(|flaw| Error::new(flaw).help("simplify the header"))?;
        Ok(library)
    }

    /// A copy, for an `Index`, of what types and constants can name.
    fn nameable(&self, entries: &[Entry]) -> Library {
        let items = entries
            .iter()
            .map(|entry| &entry.item)
            .filter(|item| !matches!(item.kind, Kind::Function(_) | Kind::Inline(_)));
        self.library(items.cloned().map(Arc::new).collect())
    }

    fn library(&self, items: Vec<Arc<Item>>) -> Library {
        Library { name: self.spec.name.clone(), label: String::new(), package_version: None, items }
    }

    fn parse(&mut self, target: Target, variant: Option<&str>) -> Result<(Preprocessed<'a>, Unit)> {
        let defines = self.spec.about.defines.iter().map(String::as_str).chain(variant).collect();
        let request =
            Request { target, defines, headers: &self.headers, foreign_headers: &self.foreign_headers };
        let source = preprocess(&mut self.files, &request)?;
        let unit = self.libclang.parse(&source.text.code, target)?;
        match unit.first_error() {
            Some((offset, message)) => {
                let message = format!("the header does not parse: {message}");
                Err(self.files.error(source.text.place(offset), message).help(MEND_HEADER))
            }
            None => Ok((source, unit)),
        }
    }

    fn add_variant(&mut self, entries: &mut [Entry], variant: &str, define: &str) -> Result<()> {
        let (mut source, unit) = self.parse(Target::Linux, Some(define))?;
        let symbols = (unit.declarations().into_iter())
            .filter(|cursor| cursor.form() == Form::Function && cursor.is_external())
            .map(|function| (function.name(), function.asm_label().unwrap_or_else(|| function.name())))
            .collect();
        macros::add_variant(entries, variant, &mut source.expander, &symbols);
        Ok(())
    }

    /// Adds the layouts on Windows, and returns the macros there.
    fn add_windows(&mut self, entries: &mut [Entry]) -> Result<Expander<'a>> {
        let (source, unit) = self.parse(Target::Windows, None)?;
        let mut types = unit.declarations();
        types.retain(|cursor| cursor.form() != Form::Function);
        let windows = declarations::collect(&types, &source, &Docs::default())
            .map_err(|fault| fault.into_error(&self.files))?;
        let (linux, windows) = (self.nameable(entries), self.nameable(&windows.entries));
        windows::merge(entries, &Index::new(&linux), &Index::new(&windows));
        Ok(source.expander)
    }
}
