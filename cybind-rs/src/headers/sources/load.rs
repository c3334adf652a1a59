//! Decides which versions are parsed and which come from a snapshot, and loads them in parallel.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use super::origin::Origin;
use super::snapshots::Snapshots;
use super::{exports, input, installed};
use crate::base::error::{Error, Result};
use crate::base::files::Files;
use crate::base::{console, parallel};
use crate::headers::parse::Parser;
use crate::headers::pins::Pins;
use crate::headers::selection::Selection;
use crate::headers::wheels;
use crate::model::{Catalog, Library, snapshot};
use crate::spec::LibrarySpec;
use crate::spec::workspace::Project;

/// A project's releases, and the means to get their models.
pub struct Sources<'a> {
    pub pins: Pins<'a>,
    snapshots: Snapshots<'a>,
}

impl<'a> Sources<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        Ok(Self { pins: Pins::open(project)?, snapshots: Snapshots::new(project) })
    }

    /// Spares the checking and rewriting of the snapshots with these digests, which this generator must have made.
    pub fn trust_snapshots(&mut self, digests: Vec<String>) {
        self.snapshots.trusted = digests;
    }

    /// The files of `generated/abi/` that hold `catalog`.
    pub fn snapshot_files(&self, catalog: &Catalog) -> Result<Files> {
        self.snapshots.files(&self.pins, catalog)
    }

    /// Every version of every library, from the snapshots as far as they are valid.
    pub fn load_all(&mut self) -> Result<Catalog> {
        self.pins.refresh()?;
        self.load(&Selection::nothing(), None)
    }

    /// Every version of every library. Those in `to_parse` are parsed, and so is any other without a valid snapshot.
    ///
    /// If an `installation` is given, the headers of `to_parse` are taken from it.
    pub fn load(&self, to_parse: &Selection, installation: Option<&Path>) -> Result<Catalog> {
        let mut origins = Origin::all(&self.pins)?;
        for origin in &mut origins {
            origin.must_parse = to_parse.has(origin.spec, origin.release);
        }
        if let Some(folder) = installation {
            installed::take_headers_from(&self.pins, folder, &mut origins)?;
        }
        let mut catalog = Catalog::default();
        for (origin, model) in origins.iter().zip(self.load_each(&origins)?) {
            let versions = if origin.is_other_patch() { &mut catalog.patches } else { &mut catalog.pins };
            versions.entry(origin.spec.name.clone()).or_default().insert(origin.version, model);
        }
        for ((_, release), pin) in &self.pins.lock.pins {
            for (library, wheel) in &pin.unavailable {
                catalog.unavailable.entry(library.clone()).or_default().insert(*release, wheel.clone());
            }
        }
        parallel::map(catalog.pins.values_mut(), |versions| snapshot::share_items(versions.values_mut()));
        Ok(catalog)
    }

    /// Every pin and patch of one library, in the order of their numbers.
    pub fn versions_of<'s>(&'s self, spec: &'s LibrarySpec) -> Result<Vec<(Origin<'s>, Library)>> {
        let mut origins = Vec::new();
        for release in self.pins.releases(&spec.series()) {
            origins.extend(Origin::with_other_patches(&self.pins, spec, release)?);
        }
        origins.sort_by_key(|origin| origin.pin.map_or(origin.release, |pin| pin.patch));
        let models = self.load_each(&origins)?;
        Ok(origins.into_iter().zip(models).collect())
    }

    /// The model of each of `origins`, in their order.
    pub fn load_each(&self, origins: &[Origin]) -> Result<Vec<Library>> {
        // Loading libclang takes as long as reading the snapshots. `prepare_to_parse` reports a failure.
        let will_parse = origins.iter().any(|origin| origin.must_parse);
        parallel::join(|| _ = will_parse.then(|| self.parser()), || self.snapshots.read_ahead(origins));
        let stored: Vec<Option<Library>> = parallel::map(origins, |it| self.snapshots.model(it));
        let unread = origins.iter().zip(&stored).filter(|(_, model)| model.is_none());
        self.prepare_to_parse(&Vec::from_iter(unread.map(|(origin, _)| origin)))?;
        let load = |(origin, model): (_, Option<Library>)| {
            let model = model.map_or_else(|| self.parse(origin), Ok)?;
            Ok(Library { exports: exports::known(&self.pins, origin), ..model })
        };
        parallel::map(origins.iter().zip(stored), load).into_iter().collect()
    }

    /// Downloads the headers and libclang if they are missing, and says what will be parsed.
    fn prepare_to_parse(&self, origins: &[&Origin]) -> Result<()> {
        if origins.is_empty() {
            return Ok(());
        }
        input::provide_headers(&self.pins, origins)?;
        self.parser()?;
        let specs = &self.pins.project.specs;
        for series in specs.series() {
            let of_series = origins.iter().filter(|it| it.spec.series() == series && !it.is_typed_folder);
            let (patches, pins): (Vec<&&Origin>, _) = of_series.partition(|origin| origin.is_other_patch());
            let shown = if pins.is_empty() { patches } else { pins };
            let labels = BTreeSet::from_iter(shown.iter().map(|origin| (origin.version, &origin.label)));
            let (product, count) = (specs.product_of(&series), labels.len());
            match Vec::from_iter(labels).as_slice() {
                [] => {}
                [(_, only)] => console::status("Parsing", format_args!("{product} {only}")),
                [(_, first), .., (_, last)] => {
                    console::status("Parsing", format!("{count} releases of {product}, {first} to {last}"));
                }
            }
        }
        Ok(())
    }

    fn parse(&self, origin: &Origin) -> Result<Library> {
        let library = self.parser()?.library(origin.spec, &input::for_parser(&self.pins, origin)?)?;
        Ok(Library { label: origin.label.clone(), package_version: origin.package_version(), ..library })
    }

    fn parser(&self) -> Result<&'static Parser> {
        static PARSER: OnceLock<Result<Parser>> = OnceLock::new();
        let parser = PARSER.get_or_init(|| wheels::with_libclang(self.pins.project.offline, Parser::load));
        parser.as_ref().map_err(Error::clone)
    }
}
