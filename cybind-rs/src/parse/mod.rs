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

use std::path::Path;
use std::sync::Arc;

use typed_arena::Arena;

use self::clang::{Form, Libclang, Unit};
use self::declarations::{Declarations, Entry};
use self::doxygen::Docs;
use self::macros::Constants;
use self::preprocess::{Expander, Files, MEND_HEADER, Preprocessed, Request, normalize, preprocess};
use crate::error::{Error, Result};
use crate::model::{Index, Item, Kind, Library, Target};
use crate::spec::{LibrarySpec, Specs};

pub struct Parser(Libclang);

impl Parser {
    /// Opens `libclang`, or else finds an installed one.
    pub fn load(libclang: Option<&Path>) -> Result<Self> {
        Libclang::load(libclang).map(Self)
    }

    /// Parses the headers of `spec` in the folder `include`.
    pub fn library(&self, specs: &Specs, spec: &LibrarySpec, include: &Path) -> Result<Library> {
        self.library_without(specs, spec, include, &[])
    }

    /// The same, for a folder that lacks the `absent` headers.
    pub fn library_without(
        &self,
        specs: &Specs,
        spec: &LibrarySpec,
        include: &Path,
        absent: &[&String],
    ) -> Result<Library> {
        let headers_of = |spec: &LibrarySpec| {
            let present = spec.about.headers.iter().filter(|header| !absent.contains(header));
            present.map(|header| normalize(header)).collect()
        };
        let others = specs.libraries.iter().filter(|other| other.name != spec.name);
        let texts = Arena::new();
        let job = Job {
            libclang: &self.0,
            spec,
            headers: headers_of(spec),
            foreign_headers: others.flat_map::<Vec<_>, _>(headers_of).collect(),
            files: Files::new(include, &texts),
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
        let items =
            entries.iter().map(|entry| &entry.item).filter(|item| !matches!(item.kind, Kind::Function(_)));
        self.library(items.cloned().map(Arc::new).collect())
    }

    fn library(&self, items: Vec<Arc<Item>>) -> Library {
        Library { name: self.spec.name.clone(), package_version: None, items }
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
