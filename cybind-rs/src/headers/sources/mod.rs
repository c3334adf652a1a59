//! Gets the model of each version of each library, from its snapshot or its headers.

mod dropping;
mod input;
mod installed;
mod news;
mod origin;
mod patches;
mod pins;
mod selection;
mod sides;
mod stored;
mod texts;
mod unmatched;
mod versions;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;

pub use self::news::{News, Wanted};
use self::origin::Origin;
pub use self::selection::Selection;
use self::stored::Stored;
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::parse::Parser;
use crate::headers::wheels::{self, Lock, Toolkits};
use crate::model::snapshot;
use crate::model::{Catalog, Library};
use crate::spec::workspace::Project;

/// Every version of every library of the project.
pub fn all(project: &Project) -> Result<Catalog> {
    let mut sources = Sources::open(project)?;
    sources.refresh_pins()?;
    sources.load(&Selection::nothing(), None)
}

/// A project's releases, and the means to read them.
pub struct Sources<'a> {
    project: &'a Project,
    toolkits: Toolkits<'a>,
    /// The lock as the project has it.
    recorded: Lock,
    /// The lock as this run leaves it.
    lock: Lock,
    stored: Stored,
    /// The spec entries that this run has let pass with a warning, each with its library.
    excused: BTreeSet<(String, String)>,
}

impl Sources<'_> {
    /// Every model. Those in `to_parse` come from their headers, as do all others without a sound
    /// snapshot. `installed` holds the headers of `to_parse`.
    pub fn load(&self, to_parse: &Selection, installed: Option<&Path>) -> Result<Catalog> {
        let mut origins = self.origins()?;
        for origin in &mut origins {
            origin.is_selected = to_parse.has(origin.spec, origin.release);
        }
        if let Some(folder) = installed {
            self.take_headers_from(folder, &mut origins)?;
        }
        let mut catalog = Catalog::default();
        for (origin, model) in origins.iter().zip(self.load_each(&origins)?) {
            let versions = if origin.is_other_patch() { &mut catalog.patches } else { &mut catalog.pins };
            versions.entry(origin.spec.name.clone()).or_default().insert(origin.version, model);
        }
        catalog.pins.par_iter_mut().for_each(|(_, versions)| snapshot::share_items(versions.values_mut()));
        Ok(catalog)
    }

    fn load_each(&self, origins: &[Origin]) -> Result<Vec<Library>> {
        let is_open = |origin: &&Origin| !origin.is_selected && !origin.has_unpinned_headers();
        self.stored.read_files(self.project, origins.iter().filter(is_open));
        let read = |origin: &Origin| is_open(&origin).then(|| self.stored_model(origin)).flatten();
        let stored: Vec<Option<Library>> = origins.par_iter().map(read).collect();
        let unread = origins.iter().zip(&stored).filter(|(_, model)| model.is_none());
        self.prepare_to_parse(&Vec::from_iter(unread.map(|(origin, _)| origin)))?;
        in_parallel(origins.par_iter().zip(stored), |(origin, model)| {
            model.map_or_else(|| self.parse(origin), Ok)
        })
    }

    /// Gets the headers and libclang, which may mean downloads.
    fn prepare_to_parse(&self, origins: &[&Origin]) -> Result<()> {
        if origins.is_empty() {
            return Ok(());
        }
        self.provide_headers(origins)?;
        self.parser()?;
        let specs = &self.project.specs;
        for series in specs.series() {
            let of_series =
                origins.iter().filter(|origin| origin.spec.series() == series && !origin.is_typed_folder);
            let (patches, pins): (Vec<&&Origin>, _) = of_series.partition(|origin| origin.is_other_patch());
            let shown = if pins.is_empty() { patches } else { pins };
            let labels = BTreeSet::from_iter(shown.iter().map(|origin| (origin.version, &origin.label)));
            let product = specs.product_of(&series);
            match Vec::from_iter(labels).as_slice() {
                [] => {}
                [(_, only)] => console::status("Parsing", format_args!("{product} {only}")),
                all @ [(_, first), .., (_, last)] => {
                    console::status(
                        "Parsing",
                        format_args!("{} releases of {product}, {first} to {last}", all.len()),
                    );
                }
            }
        }
        Ok(())
    }

    fn parse(&self, origin: &Origin) -> Result<Library> {
        let library = self.parser()?.library(origin.spec, &self.input(origin)?)?;
        Ok(Library { label: origin.label.clone(), package_version: origin.package_version(), ..library })
    }

    fn parser(&self) -> Result<&'static Parser> {
        static PARSER: OnceLock<Result<Parser>> = OnceLock::new();
        let parser = PARSER.get_or_init(|| {
            crate::headers::parse::warn_of_unstated_headers(&self.project.specs.project);
            wheels::with_libclang(self.project.offline, Parser::load)
        });
        parser.as_ref().map_err(Error::clone)
    }
}

/// Fails with the first item's error, not the fastest thread's.
fn in_parallel<I: IntoParallelIterator, T: Send>(
    items: I,
    job: impl Fn(I::Item) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    items.into_par_iter().map(job).collect::<Vec<_>>().into_iter().collect()
}
