//! The parsing of one library, as a worker does it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::clang::{Form, Libclang};
use super::declarations::{self, Declarations};
use super::doxygen::Docs;
use super::entry::Entry;
use super::expansions::Expansions;
use super::files::RealPaths;
use super::macros::{self, Constants};
use super::request::{Parsed, Request};
use super::source::{Pass, Source};
use super::standard::Dialect;
use super::{cplusplus, finish, forwarders, initialized, likely_macros, older_symbols, windows};
use crate::base::error::{Error, Result};
use crate::model::{Index, Item, Kind, Library};

pub fn run(libclang: &Libclang, request: &Request) -> Result<Parsed> {
    let mut job = Job {
        libclang,
        request,
        real_paths: RealPaths::default(),
        undefined_names: Vec::new(),
        windows: None,
    };
    let mut items = job.items()?;
    let undefined_names = Vec::from_iter(job.undefined_names.drain(..).map(|(_, error)| error));
    if let Some(define) = request.older_symbols_macro.as_ref().filter(|_| undefined_names.is_empty()) {
        let mut request = request.clone();
        request.defines.push(define.clone());
        let older = Job { request: &request, ..job }.items();
        older_symbols::add(
            &mut items,
            older.map_err(|error| error.context(format!("with `{define}` defined")))?,
        )?;
    }
    Ok(Parsed { items, undefined_names })
}

struct Job<'a> {
    libclang: &'a Libclang,
    request: &'a Request,
    real_paths: RealPaths,
    undefined_names: Vec<(String, Error)>,
    windows: Option<OnWindows>,
}

/// What a run of libclang for Windows found.
struct OnWindows {
    types: Library,
    expansions: Expansions,
    /// What the same headers declare on Linux.
    linux_types: Library,
}

impl Job<'_> {
    fn items(&mut self) -> Result<Vec<Arc<Item>>> {
        let request = self.request;
        let likely_macros = likely_macros::names(request);
        let likely_macros = Vec::from_iter(likely_macros.iter().map(String::as_str));
        let mut source = self.read(Dialect::Linux, None, &likely_macros)?;
        let mut expansions = std::mem::take(&mut source.expansions);
        let files = &source.files;
        let docs = if request.doxygen { Docs::read(files) } else { Docs::default() };
        let cursors = source.unit.top_level();
        let Declarations { mut entries, names, initialized } =
            declarations::collect(&cursors, &source, &docs).map_err(|passed| passed.into_error(files))?;
        if request.cplusplus {
            (self.read(Dialect::CPlusPlus, None, &[]))
                .and_then(|source| cplusplus::add_functions(&mut entries, files, &docs, &source))
                .map_err(|error| error.context("as C++, which the spec's `cplusplus` asks for"))?;
        }

        let definitions = macros::own_definitions(&cursors, &source);
        let macro_names = Vec::from_iter(definitions.iter().map(|definition| definition.name.as_str()));
        expansions.extend(self.expand_others(&macro_names, &likely_macros)?);
        let mut macros =
            macros::still_defined(&definitions, &expansions).map_err(|passed| passed.into_error(files))?;
        macros::name_functions(&mut entries, &mut macros, files);
        for (variant, define) in &request.variants {
            self.add_variant(&mut entries, variant, define)
                .map_err(|error| error.context(format!("with `{define}` defined")))?;
        }
        if request.has_windows {
            self.add_windows(&mut entries, &macro_names)
                .map_err(|error| error.context("for Windows, which the spec's `platforms` lists"))?;
        }

        let declared = nameable(&entries);
        let index = Index::new(&declared);
        initialized::evaluate(&initialized, &mut entries, &index, &names);
        if request.forwarders {
            forwarders::bind(&mut entries, &index, &macros, files);
        }
        let constants = Constants {
            index: &index,
            names: &names,
            docs: &docs,
            windows: self.windows.as_ref().map(|windows| &windows.expansions),
            initializers: &request.initializers,
        };
        entries.extend(macros.iter().filter_map(|each| constants.entry(each)));

        finish::drop_hidden_enumerators(&mut entries);
        finish::spread_unbound(&mut entries);
        let library = library_of(finish::into_items(entries, files, &request.borrows));
        library.validate().map_err(|flaw| {
            Error::new(flaw).context(request.subject()).help("simplify the header").lasting()
        })?;
        Ok(library.items)
    }

    fn read(&mut self, dialect: Dialect, variant: Option<&str>, macros: &[&str]) -> Result<Source> {
        let mut source =
            Source::read(self.libclang, self.request, &Pass { dialect, variant, macros }, &self.real_paths)?;
        for (name, error) in source.undefined_names.drain(..) {
            if self.undefined_names.iter().all(|(known, _)| *known != name) {
                self.undefined_names.push((name, error));
            }
        }
        Ok(source)
    }

    /// What the `macros` expand to that are not among those `already_expanded`. That takes another run of libclang.
    fn expand_others(&mut self, macros: &[&str], already_expanded: &[&str]) -> Result<Expansions> {
        let already_expanded = FxHashSet::from_iter(already_expanded);
        let others = Vec::from_iter(macros.iter().filter(|name| !already_expanded.contains(name)).copied());
        if others.is_empty() {
            return Ok(Expansions::default());
        }
        Ok(self.read(Dialect::Linux, None, &others)?.expansions)
    }

    fn add_variant(&mut self, entries: &mut [Entry], variant: &str, define: &str) -> Result<()> {
        let functions = entries.iter().filter(|entry| matches!(entry.item.kind, Kind::Function(_)));
        let names = Vec::from_iter(functions.map(|entry| entry.item.name.as_str()));
        let source = self.read(Dialect::Linux, Some(define), &names)?;
        let symbols = (source.unit.top_level().into_iter())
            .filter(|cursor| cursor.form() == Form::Function && cursor.is_external())
            .map(|function| (function.name(), function.asm_label().unwrap_or_else(|| function.name())))
            .collect();
        macros::add_variant(entries, variant, &source.expansions, &symbols);
        Ok(())
    }

    /// Adds the layouts on Windows, and keeps what `macros` expand to there.
    fn add_windows(&mut self, entries: &mut [Entry], macros: &[&str]) -> Result<()> {
        let linux_types = nameable(entries);
        // The macro for older symbols seldom changes a type, and then the first run for Windows serves again.
        let windows = match self
            .windows
            .take()
            .filter(|earlier| types_of(&earlier.linux_types).eq(types_of(&linux_types)))
        {
            Some(earlier) => earlier,
            None => {
                let source = self.read(Dialect::Windows, None, macros)?;
                let mut types = source.unit.top_level();
                types.retain(|cursor| cursor.form() != Form::Function);
                let declared = declarations::collect(&types, &source, &Docs::default())
                    .map_err(|passed| passed.into_error(&source.files))?;
                let types =
                    library_of(declared.entries.into_iter().map(|entry| Arc::new(entry.item)).collect());
                OnWindows { types, expansions: source.expansions, linux_types }
            }
        };
        windows::merge(entries, &Index::new(&windows.linux_types), &Index::new(&windows.types));
        self.windows = Some(windows);
        Ok(())
    }
}

/// A copy of the items that a type or a constant can name, from which to build an `Index`.
fn nameable(entries: &[Entry]) -> Library {
    let items = entries.iter().map(|entry| &entry.item);
    let items = items.filter(|item| !matches!(item.kind, Kind::Function(_) | Kind::Inline(_)));
    library_of(items.cloned().map(Arc::new).collect())
}

fn types_of(library: &Library) -> impl Iterator<Item = &Arc<Item>> {
    library.items.iter().filter(|item| item.is_type())
}

fn library_of(items: Vec<Arc<Item>>) -> Library {
    Library { items, ..Library::default() }
}
