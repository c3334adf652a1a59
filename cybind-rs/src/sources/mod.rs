//! Gets each release's model from its snapshot or its headers.

mod origin;
mod pins;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

use self::origin::Origin;
use crate::assets::decode_text;
use crate::error::{Error, Result};
use crate::model::{Catalog, Library, Model};
use crate::output::{Files, GENERATED};
use crate::parse::{Input, Parser};
use crate::project::Project;
use crate::release::Release;
use crate::spec::LibrarySpec;
use crate::toolkit::{self, Lock, Pin, Toolkits};
use crate::{console, snapshot};

/// One side of a comparison: a release, a patch or a header folder. If `only` names
/// libraries, a folder's other headers need not parse.
pub fn side(project: &Project, typed: &str, only: &[String]) -> Result<(Option<Release>, Model)> {
    let sources = Sources::open(project)?;
    match typed.parse::<Release>() {
        // A folder named like a release is written `./13.4`.
        Ok(wanted) => {
            let (release, origin) = sources.find(wanted)?;
            Ok((Some(release), sources.load_one(release, origin)?))
        }
        Err(_) if Path::new(typed).is_dir() => Ok((None, sources.parse_folder(typed, only)?)),
        Err(_) => Err(Error::new(format!("`{typed}` is neither a release nor a folder"))
            .help("write a release like 13.4 or 13.4.1, or name a folder of headers")),
    }
}

/// Every release of the project.
pub fn all(project: &Project) -> Result<Catalog> {
    let mut sources = Sources::open(project)?;
    sources.refresh_pins()?;
    Ok(sources.load(&BTreeSet::new(), None)?.0)
}

/// A project's releases, and the means to read them.
pub struct Sources<'a> {
    project: &'a Project,
    toolkits: Toolkits<'a>,
    /// The lock as the project has it.
    recorded: Lock,
    /// The lock as this run leaves it.
    lock: Lock,
    reader: snapshot::Reader,
}

/// A model, and the snapshot that holds it.
struct Loaded {
    model: Model,
    snapshot: String,
}

impl Sources<'_> {
    /// Every release's model, and its snapshot's file. Those in `to_parse` come from their headers,
    /// as do all others without a sound snapshot. `installed` holds the headers of `to_parse`.
    pub fn load(&self, to_parse: &BTreeSet<Release>, installed: Option<&Path>) -> Result<(Catalog, Files)> {
        let mut origins = self.origins();
        if let Some(folder) = installed {
            for (release, origin) in origins.iter_mut().filter(|(release, _)| to_parse.contains(release)) {
                self.take_headers_from(folder, *release, origin)?;
            }
        }
        let (mut catalog, mut files) = (Catalog::default(), Files::new());
        for ((release, _), Loaded { model, snapshot }) in
            origins.iter().zip(self.load_each(&origins, to_parse)?)
        {
            for library in model.libraries {
                catalog.pins.entry(library.name.clone()).or_default().insert(*release, library);
            }
            files.insert(snapshot_file(*release), snapshot);
        }
        Ok((catalog, files))
    }

    fn load_one(&self, release: Release, origin: Origin) -> Result<Model> {
        Ok(self.load_each(&[(release, origin)], &BTreeSet::new())?.swap_remove(0).model)
    }

    fn load_each(&self, origins: &[(Release, Origin)], to_parse: &BTreeSet<Release>) -> Result<Vec<Loaded>> {
        let read = |(release, origin): &(Release, Origin)| {
            // Nothing pins a folder's headers, so only parsing them shows whether they changed.
            let parse = to_parse.contains(release) || (origin.pin.is_none() && origin.include.is_dir());
            if parse { None } else { self.read_snapshot(*release, origin) }
        };
        let snapshots: Vec<Option<Loaded>> = origins.par_iter().map(read).collect();
        let unread = origins.iter().zip(&snapshots).filter(|(_, loaded)| loaded.is_none());
        self.prepare_to_parse(&Vec::from_iter(unread.map(|((_, origin), _)| origin)))?;
        in_parallel(origins.par_iter().zip(snapshots), |((release, origin), loaded)| {
            loaded.map_or_else(|| self.parse_release(*release, origin), Ok)
        })
    }

    /// The release's snapshot, if it is sound and was made from today's inputs.
    fn read_snapshot(&self, release: Release, origin: &Origin) -> Option<Loaded> {
        let file = format!("{GENERATED}/{}", snapshot_file(release));
        let snapshot = decode_text(&fs::read(self.project.root.join(&file)).ok()?);
        match self.reader.decode(&snapshot) {
            Ok((model, inputs)) => (inputs == origin.fingerprint()).then_some(Loaded { model, snapshot }),
            Err(_) => {
                console::warning(format_args!(
                    "{file} is damaged or of another format; using the headers instead"
                ));
                None
            }
        }
    }

    /// Gets the headers and libclang, which may mean downloads.
    fn prepare_to_parse(&self, origins: &[&Origin]) -> Result<()> {
        let is_lacking = |origin: &&Origin, pin| {
            origin.include == self.toolkits.include(pin) && !self.toolkits.has_headers(pin)
        };
        let lacking: Vec<&Pin> = origins
            .par_iter()
            .filter_map(|origin| origin.pin.as_ref().filter(|pin| is_lacking(origin, pin)))
            .collect();
        self.toolkits.provide_headers(&lacking)?;
        let product = &self.project.specs.project.krate.product;
        let what = match origins {
            [] => return Ok(()),
            [only] => format!("{product} {}", only.label),
            [first, .., last] => {
                format!("{} releases of {product}, {} to {}", origins.len(), first.label, last.label)
            }
        };
        self.parser()?;
        console::status("Parsing", what);
        Ok(())
    }

    fn parse_release(&self, release: Release, origin: &Origin) -> Result<Loaded> {
        if !origin.include.is_dir() {
            return Err(Error::new(format!("there is no folder {}", origin.include.display()))
                .help(format!("correct `include` under `[release.\"{release}\"]` in specs/project.toml")));
        }
        let snapshot = snapshot::encode(&self.parse(origin)?, &origin.fingerprint());
        // Reading it back shares equal items with the other releases.
        Ok(Loaded { model: self.reader.decode(&snapshot)?.0, snapshot })
    }

    /// Whatever a folder has of the libraries named in `only`, or of all.
    fn parse_folder(&self, typed: &str, only: &[String]) -> Result<Model> {
        let specs = &self.project.specs;
        let include = self.include_folder(Path::new(typed));
        let has = |header: &String| include.join(header).is_file();
        let main_header = |library: &LibrarySpec| library.about.headers.first().cloned();
        let mut present = Vec::from_iter(
            specs.libraries.iter().filter(|library| main_header(library).as_ref().is_some_and(has)),
        );
        if present.is_empty() {
            let headers = Vec::from_iter(specs.libraries.iter().filter_map(main_header)).join(", ");
            let init = format!("{} init", self.project.command);
            return Err(Error::new(format!("{typed} holds none of this project's headers ({headers})"))
                .help(format!("name an include folder, or make a project for other headers with `{init}`")));
        }
        present.retain(|library| only.is_empty() || only.contains(&library.name));
        let parser = self.parser()?;
        let libraries = in_parallel(&present, |library| {
            let absent = Vec::from_iter(library.about.headers.iter().filter(|header| !has(header)));
            for header in &absent {
                console::warning(format_args!(
                    "{typed} has no {header}, so what that declares counts as absent"
                ));
            }
            let input =
                Input { absent: absent.into_iter().cloned().collect(), ..self.input(library, &include) };
            Ok(Library { label: typed.to_owned(), ..parser.library(library, &input)? })
        })?;
        Ok(Model { label: typed.to_owned(), libraries })
    }

    fn parse(&self, origin: &Origin) -> Result<Model> {
        let parser = self.parser()?;
        let libraries = in_parallel(&origin.libraries, |spec| {
            let library = parser.library(spec, &self.input(spec, &origin.include))?;
            Ok(Library { package_version: origin.package_version(spec), ..library })
        })?;
        Ok(Model { label: origin.label.clone(), libraries })
    }

    fn input(&self, spec: &LibrarySpec, include: &Path) -> Input {
        let others = self.project.specs.libraries.iter().filter(|other| other.name != spec.name);
        Input {
            folders: vec![include.to_owned()],
            foreign_headers: others.flat_map(|other| other.about.headers.iter().cloned()).collect(),
            absent: Vec::new(),
        }
    }

    fn parser(&self) -> Result<&'static Parser> {
        static PARSER: OnceLock<Result<Parser>> = OnceLock::new();
        let parser = PARSER.get_or_init(|| {
            crate::parse::warn_of_unstated_headers(&self.project.specs.project);
            toolkit::with_libclang(self.project.offline, Parser::load)
        });
        parser.as_ref().map_err(Error::clone)
    }

    fn include_folder(&self, folder: &Path) -> PathBuf {
        toolkit::include_folder(
            folder,
            self.project.specs.libraries.iter().flat_map(|library| &library.about.headers),
        )
    }
}

fn snapshot_file(release: Release) -> String {
    format!("abi/{release}.jsonl")
}

/// Fails with the first item's error, not the fastest thread's.
fn in_parallel<I: IntoParallelIterator, T: Send>(
    items: I,
    job: impl Fn(I::Item) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    items.into_par_iter().map(job).collect::<Vec<_>>().into_iter().collect()
}
