//! What the project knows of one library: its versions, their files and the names that they declare.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::outcome::span;
use super::packages::PackageVersion;
use crate::base::error::Result;
use crate::compat::calls::CallTable;
use crate::compat::layout::Declarations;
use crate::headers::sources::{Origin, Sources};
use crate::model::Library;
use crate::model::release::{Release, Series};
use crate::model::{Function, Kind};
use crate::review::layout_diff::Pairs;
use crate::spec::{LibrarySpec, Specs};

/// Positions in a library's `versions`.
pub type Positions = BTreeSet<usize>;

/// One library, in all its versions.
pub struct Known<'a> {
    pub spec: &'a LibrarySpec,
    /// What messages put before a release's number.
    pub product: &'a str,
    /// Oldest first, and never empty.
    pub versions: Vec<Version<'a>>,
    pub pairs: Pairs<'a>,
    /// By symbol and by documented name.
    names: FxHashMap<&'a str, Name<'a>>,
    sorted_names: OnceCell<Vec<Name<'a>>>,
}

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    /// The documented name.
    pub function: &'a str,
    /// The position of the first version that has it.
    first: usize,
}

pub struct Version<'a> {
    /// A release, or the whole number of a patch that differs from its pin.
    pub release: Release,
    /// The patch whose headers were read.
    pub patch: Release,
    pub is_pin: bool,
    pub file: String,
    pub wheel: Option<(&'a str, PackageVersion)>,
    pub declarations: &'a Declarations<'a>,
}

/// A library's models and its call table. Making them is the slow part, which any thread can do.
pub struct Loaded<'a> {
    stored: &'a [(Origin<'a>, Library)],
    table: &'a CallTable<'a>,
}

impl<'a> Loaded<'a> {
    pub fn read(specs: &'a Specs, sources: &'a Sources<'_>, spec: &'a LibrarySpec) -> Result<Self> {
        // Leaked, because everything that follows borrows from them until the command ends.
        let stored = &*sources.versions_of(spec)?.leak();
        let models = stored.iter().map(|(origin, model)| (origin.version, !origin.is_other_patch(), model));
        Ok(Self { stored, table: Box::leak(Box::new(CallTable::new(specs, spec, models)?)) })
    }
}

impl<'a> Known<'a> {
    /// `None` if no release has the library.
    pub fn new(specs: &'a Specs, Loaded { stored, table }: Loaded<'a>) -> Option<Self> {
        let spec = table.spec;
        let versions = Vec::from_iter(stored.iter().zip(&table.versions).map(|((origin, _), version)| {
            let package = spec.packages(origin.release).next();
            let wheel = origin.pin.zip(package).and_then(|(pin, package)| pin.wheel(&package.name));
            Version {
                release: origin.version,
                patch: version.patch,
                is_pin: !origin.is_other_patch(),
                file: spec.file(origin.version).map(|file| file.linux).unwrap_or_default(),
                wheel: wheel.and_then(|(name, wheel)| Some((name.as_str(), wheel.version.parse().ok()?))),
                declarations: &version.declarations,
            }
        }));
        let mut names = FxHashMap::default();
        for (first, version) in versions.iter().enumerate() {
            for (text, function) in version.names() {
                names.entry(text).or_insert(Name { text, function, first });
            }
        }
        let product = if spec.series() == Series::Toolkit { specs.product(spec) } else { &spec.name };
        let known =
            Self { spec, product, versions, pairs: Pairs::new(table), names, sorted_names: OnceCell::new() };
        Some(known).filter(|known| !known.versions.is_empty())
    }

    pub fn name(&self, text: &str) -> Option<Name<'a>> {
        self.names.get(text).copied()
    }

    pub fn names_starting_with(&self, start: &str) -> Vec<Name<'a>> {
        let sort = || self.names.values().copied().sorted_by_key(|name| name.text).collect();
        let names = self.sorted_names.get_or_init(sort);
        let later = &names[names.partition_point(|name| name.text < start)..];
        later.iter().take_while(|name| name.text.starts_with(start)).copied().collect()
    }

    /// A file's name as the specs would write it. auditwheel adds a hash and the whole version to a soname,
    /// so `libfoo-0123abcd.so.1.2.3` becomes `libfoo.so.1`.
    pub fn plain_file(&self, file_name: &str) -> String {
        let (stem, rest) = split_file_name(file_name);
        let file = format!("{stem}{rest}");
        let mut known = self.versions.iter().map(|version| &version.file);
        let is_start = |known: &&String| file.strip_prefix(*known).is_some_and(|it| it.starts_with('.'));
        known.find(is_start).cloned().unwrap_or(file)
    }

    pub fn is_in_toolkit(&self) -> bool {
        self.spec.series() == Series::Toolkit
    }

    pub fn majors(&self, positions: &Positions) -> BTreeSet<u32> {
        positions.iter().map(|at| self.versions[*at].release.major).collect()
    }

    /// Roughly how many functions the library's smallest version has.
    pub fn fewest_functions(&self) -> usize {
        self.versions.iter().map(|version| version.names().len() / 2).min().unwrap_or(0)
    }

    pub fn is(&self, other: &Known<'_>) -> bool {
        self.spec.name == other.spec.name
    }

    /// Whether the library comes with the machine, as the driver does. No package or requirement chooses its
    /// version then.
    pub fn comes_with_system(&self) -> bool {
        self.spec.about.loading.system_first
    }

    pub fn positions(&self, wanted: impl Fn(&Version<'a>) -> bool) -> Positions {
        (0..self.versions.len()).filter(|at| wanted(&self.versions[*at])).collect()
    }

    /// The versions whose file is called `file`, or all versions for `None`.
    pub fn in_file(&self, file: Option<&str>) -> Positions {
        self.positions(|version| file.is_none_or(|file| version.file == file))
    }

    /// `CUDA 13.4 to 13.5`
    pub fn span(&self, positions: &Positions) -> String {
        span(self.product, &self.releases(positions))
    }

    pub fn releases(&self, positions: &Positions) -> Vec<Release> {
        positions.iter().map(|at| self.versions[*at].release).collect()
    }

    /// The versions in `among` that a file could be, judged by the symbols that it `holds`. The range starts
    /// at the last version whose new symbols the file mostly has, and ends before the next version that added
    /// symbols.
    pub fn by_exported_names(&self, among: &Positions, holds: impl Fn(&str) -> bool) -> Positions {
        let mut brought = vec![(0_usize, 0_usize); self.versions.len()];
        for name in self.names.values().filter(|name| self.versions[name.first].declares(name.text)) {
            brought[name.first].0 += 1;
            brought[name.first].1 += usize::from(holds(name.text));
        }
        let is_held = |at: &usize| brought[*at].1 * 2 > brought[*at].0;
        let first = among.iter().copied().rfind(is_held).or(among.first().copied());
        let later = among.iter().copied().filter(|at| Some(*at) >= first);
        later.take_while(|at| Some(*at) == first || brought[*at].0 == 0).collect()
    }
}

impl<'a> Version<'a> {
    /// The release that it belongs to.
    pub fn pin(&self) -> Release {
        if self.is_pin { self.release } else { self.release.without_patch() }
    }

    /// Whether a program built with it can import `symbol`.
    pub fn declares(&self, symbol: &str) -> bool {
        let item = self.declarations.index.value_item(symbol);
        self.declarations.declares_symbol(symbol)
            || item.is_some_and(|it| matches!(it.kind, Kind::Variable(_)))
    }

    /// The same for a name that is looked up, which may be the documented one.
    pub fn has_name(&self, name: &str) -> bool {
        self.declares(name) || self.declarations.index.function(name).is_some()
    }

    /// The function that binds `symbol`, with its documented name.
    pub fn function(&self, symbol: &str) -> Option<(&'a str, &'a Function)> {
        self.declarations.symbol(symbol).map(|(item, function)| (item.name.as_str(), function))
    }

    /// Each symbol and each documented name, paired with the documented name of its function.
    fn names(&self) -> Vec<(&'a str, &'a str)> {
        let mut names = Vec::new();
        for item in self.declarations.items() {
            let name = item.name.as_str();
            if let Kind::Function(function) = &item.kind {
                let symbols = function.variants.values().chain([&function.symbol]);
                names.extend(symbols.map(|symbol| (symbol.as_str(), name)));
            }
            names.extend(self.has_name(name).then_some((name, name)));
        }
        names
    }
}

pub fn has_prefix(spec: &LibrarySpec, name: &str) -> bool {
    spec.about.prefixes.iter().any(|prefix| name.trim_start_matches('_').starts_with(prefix.as_str()))
}

/// `libfoo` and `.so.1`, without the hash that auditwheel gives the libraries that it copies into a wheel.
pub fn split_file_name(file_name: &str) -> (&str, &str) {
    let (stem, rest) = file_name.split_at(file_name.find(".so").unwrap_or(file_name.len()));
    let is_hash = |word: &str| word.len() == 8 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
    (stem.rsplit_once(['-', '.']).filter(|(_, last)| is_hash(last)).map_or(stem, |(plain, _)| plain), rest)
}
