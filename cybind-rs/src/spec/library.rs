//! One library's spec, and the sections of it that describe the library as a whole.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::entries::OneOrMany;
use super::fake::FakeSpec;
use super::handles::{AttributesSpec, HandleSpec, HandlesSpec};
use super::loading::LoadingSpec;
use super::portable::PortableSpec;
use super::project::{FolderSpec, StandardHeaders};
use super::rules::{Entries, is_pattern, matches};
use super::{Acknowledgement, BuildsSpec, ConstantSpec, FunctionSpec, Source, StructSpec};
use crate::base::error::{Error, Result};
use crate::model::release::{Release, ReleaseRange};
use crate::model::{Index, Item, Kind, Target};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LibrarySpec {
    /// The file's stem, which names the Rust module and the feature.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub source: Source,
    /// By the header that each replaces. See `Specs::read_stand_ins`.
    #[serde(skip)]
    pub stand_ins: BTreeMap<String, StandIn>,
    /// The project's choice.
    #[serde(skip)]
    pub standard_headers: StandardHeaders,
    #[serde(rename = "format")]
    _format: u32,
    #[serde(rename = "library")]
    pub about: About,
    pub status: Option<StatusSpec>,
    #[serde(default, rename = "function")]
    pub functions: Entries<OneOrMany<FunctionSpec>>,
    #[serde(default, rename = "struct")]
    pub structs: Entries<StructSpec>,
    #[serde(default, rename = "constant")]
    pub constants: Entries<ConstantSpec>,
    #[serde(default)]
    pub acknowledged: Vec<Acknowledgement>,
    #[serde(default)]
    pub carried: Vec<super::CarriedSpec>,
    #[serde(default)]
    pub portable: PortableSpec,
    #[serde(default)]
    pub fake: FakeSpec,
    #[serde(default)]
    pub handles: HandlesSpec,
    /// By the name of the Rust type.
    #[serde(default, rename = "handle")]
    pub handle_types: BTreeMap<Spanned<String>, HandleSpec>,
    /// By the name of the enum.
    #[serde(default)]
    pub attributes: BTreeMap<Spanned<String>, AttributesSpec>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct About {
    pub title: String,
    pub headers: Vec<String>,
    /// The libraries whose headers these include. `None` lets a toolkit's library see all of them.
    pub uses: Option<Vec<Spanned<String>>>,
    /// Types of those libraries that this one exports too, although none of its declarations names them.
    #[serde(default)]
    pub borrows: Vec<Spanned<String>>,
    pub series: Option<SeriesSpec>,
    /// The names, or patterns of names, that each further feature switches on.
    #[serde(default)]
    pub features: BTreeMap<String, Vec<Spanned<String>>>,
    #[serde(default)]
    pub defines: Vec<String>,
    /// Reserved names that an `#if` may take for 0.
    #[serde(default)]
    pub undefined: Vec<String>,
    /// The template that takes the place of each header.
    #[serde(default)]
    pub stand_ins: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    pub cplusplus: bool,
    #[serde(default)]
    pub forwarders: bool,
    /// The macro that selects each variant, by the variant's name.
    #[serde(default)]
    pub variants: BTreeMap<String, String>,
    /// The macro under which the headers declare older symbols.
    pub older_symbols_macro: Option<String>,
    since: Option<Release>,
    until: Option<Release>,
    #[serde(default = "linux_only")]
    pub platforms: Vec<Target>,
    #[serde(default)]
    pub abi: Abi,
    #[serde(default)]
    pub prefixes: Vec<String>,
    #[serde(default)]
    pub words: BTreeMap<String, String>,
    #[serde(default)]
    pub device_addresses: Vec<Spanned<String>>,
    pub reference: Option<String>,
    /// What takes the place of `reference` for some functions.
    #[serde(default)]
    pub references: Entries<String>,
    #[serde(default)]
    pub doxygen: bool,
    #[serde(default)]
    pub modules: Vec<Spanned<String>>,
    #[serde(default)]
    pub support: Vec<Spanned<String>>,
    #[serde(default, rename = "package")]
    packages: Vec<PackageSpec>,
    #[serde(rename = "file")]
    files: Vec<FileSpec>,
    #[serde(default)]
    pub loading: LoadingSpec,
    pub version: Option<VersionSpec>,
    pub builds: Option<BuildsSpec>,
    /// A text of the library's own, by which `audit` tells a binary that has it linked in.
    pub linked_in: Option<String>,
}

/// `[library.series]`: the library is in no toolkit, and has versions of its own.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SeriesSpec {
    /// Versions whose headers are in a folder. The others come from wheels.
    #[serde(rename = "release")]
    pub folders: BTreeMap<Release, FolderSpec>,
    /// For a used library, the release of its series whose headers this one is parsed with.
    pub against: BTreeMap<Spanned<String>, Release>,
    /// The version whose API its portable module has.
    pub portable: Option<Release>,
}

/// A header of the project's own, which takes the place of one of the library's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StandIn {
    pub text: String,
    /// Whether it comes from a library that this one uses.
    pub is_foreign: bool,
}

fn linux_only() -> Vec<Target> {
    vec![Target::Linux]
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Abi {
    #[default]
    Stable,
    PerRelease,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageSpec {
    pub name: String,
    /// The parts of the wheel's `include/` that are parsed. Empty for all.
    #[serde(default)]
    pub subfolders: Vec<String>,
    /// Whether `fetch` gives it only to those who name a library.
    #[serde(default)]
    pub on_request: bool,
    since: Option<Release>,
    until: Option<Release>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileSpec {
    pub linux: String,
    pub windows: Option<String>,
    since: Option<Release>,
    until: Option<Release>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VersionSpec {
    pub function: Spanned<String>,
    #[serde(default)]
    pub scale: Vec<u32>,
    /// How many parts to ask a function for that gives them one by one.
    pub parts: Option<NonZeroUsize>,
    pub constant: Option<Spanned<String>>,
    pub package: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusSpec {
    #[serde(rename = "type")]
    pub ty: Spanned<String>,
    pub field: Option<Spanned<String>>,
    pub cause: Option<CauseSpec>,
    pub success: Spanned<String>,
    pub failure: Spanned<String>,
    pub missing: Option<Spanned<String>>,
    pub too_small: Option<Spanned<String>>,
    pub wrong_version: Option<Spanned<String>>,
    #[serde(default)]
    pub hints: BTreeMap<Spanned<String>, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CauseSpec {
    pub field: Spanned<String>,
    pub when: Spanned<String>,
}

impl LibrarySpec {
    pub fn is_in(&self, release: Release) -> bool {
        ReleaseRange { since: self.about.since, until: self.about.until }.contains(release)
    }

    /// The wheels that hold the library in `release`. Of several builds of one package, only the first is given.
    pub fn packages(&self, release: Release) -> impl Iterator<Item = &PackageSpec> {
        self.all_packages(release).unique_by(|package| without_build(&package.name).to_owned())
    }

    /// The names of the packages that are builds of `package`, its own among them, in the spec's order.
    pub fn builds_of(&self, package: &str, release: Release) -> Vec<&str> {
        let names = self.all_packages(release).map(|package| package.name.as_str());
        names.filter(|name| without_build(name) == without_build(package)).collect()
    }

    /// Releases among which each of the spec's packages has one.
    pub fn package_bounds(&self) -> impl Iterator<Item = Release> {
        let oldest = self.about.since.unwrap_or(Release { major: 0, minor: 0, patch: None });
        let bounds = self.about.packages.iter().flat_map(|package| [package.since, package.until]);
        bounds.flatten().chain([oldest]).chain(self.about.until)
    }

    /// As `packages`, with every build of each.
    pub fn all_packages(&self, release: Release) -> impl Iterator<Item = &PackageSpec> {
        self.about.packages.iter().filter(move |package| {
            ReleaseRange { since: package.since, until: package.until }.contains(release)
        })
    }

    /// Whether its own wheel, which is the first, is `on_request`. An installation need not have it.
    pub fn is_on_request(&self, release: Release) -> bool {
        self.packages(release).next().is_some_and(|package| package.on_request)
    }

    /// The library's file, if it has the same name in every release.
    pub fn only_file(&self) -> Option<&FileSpec> {
        self.about.files.first().filter(|file| self.about.files.len() == 1 && !file.linux.contains("{major}"))
    }

    /// The file that bindings for `release` load.
    pub fn file(&self, release: Release) -> Option<FileSpec> {
        let in_range =
            |file: &&FileSpec| ReleaseRange { since: file.since, until: file.until }.contains(release);
        let file = self.about.files.iter().find(in_range)?;
        let expand = |name: &str| name.replace("{major}", &release.major.to_string());
        Some(FileSpec { linux: expand(&file.linux), windows: file.windows.as_deref().map(expand), ..*file })
    }

    /// As `file`, for a release that has the library.
    pub fn required_file(&self, release: Release) -> Result<FileSpec> {
        self.file(release).ok_or_else(|| {
            Error::new(format!("{} names no file to load for {release}", self.source.path))
                .help("add a `[[library.file]]` that covers it")
        })
    }

    /// The further feature that the spec puts the declaration `name` behind.
    pub fn feature_of(&self, name: &str) -> Option<&str> {
        let covers = |patterns: &[Spanned<String>]| patterns.iter().any(|it| matches(it.get_ref(), name));
        self.about.features.iter().find(|(_, patterns)| covers(patterns)).map(|(feature, _)| feature.as_str())
    }

    /// The `[struct]` entries, keyed by the name of the record that each one means in `index`.
    pub fn structs_in<'a>(&'a self, index: &Index<'a>) -> BTreeMap<&'a str, &'a StructSpec> {
        let mut entries = BTreeMap::new();
        for (key, entry) in self.structs.named() {
            entries.extend(index.definition_named(key.get_ref()).map(|item| (item.name.as_str(), entry)));
        }
        for (key, entry) in self.structs.rules() {
            for item in definitions_meant(key.get_ref(), index) {
                entries.entry(item.name.as_str()).or_insert(entry);
            }
        }
        entries
    }

    /// Maps each `default` constant to the key of the `[struct]` entry that names it.
    pub fn initializers(&self) -> BTreeMap<String, String> {
        let entries = self.structs.iter();
        entries
            .filter_map(|(key, entry)| Some((entry.default.as_ref()?.to_string(), key.to_string())))
            .collect()
    }

    /// As `structs_in`, but keyed by the name that the spec uses, unless that is a pattern.
    pub fn structs_by_key<'a>(&'a self, index: &Index<'a>) -> BTreeMap<&'a str, &'a StructSpec> {
        let mut entries = self.structs_in(index);
        for key in self.structs.keys().map(Spanned::get_ref) {
            if let Some(entry) =
                index.definition_named(key).and_then(|item| entries.remove(item.name.as_str()))
            {
                entries.insert(key, entry);
            }
        }
        entries
    }
}

/// The type that a `[struct]` key names, or the library's own structs and unions that its pattern covers.
pub fn definitions_meant<'a>(key: &str, index: &Index<'a>) -> Vec<&'a Item> {
    if !is_pattern(key) {
        return Vec::from_iter(index.definition_named(key));
    }
    let types = index.library.items.iter().filter(|item| item.is_type() && matches(key, &item.name));
    let is_own_record = |item: &&Item| !item.foreign && matches!(item.kind, Kind::Record(_));
    types.filter_map(|item| index.definition_named(&item.name)).filter(is_own_record).collect()
}

/// A package's name without a last part of letters and digits, such as `-cu12`, which tells its builds apart.
pub fn without_build(package: &str) -> &str {
    let is_build = |suffix: &str| {
        let letters = suffix.trim_end_matches(|digit: char| digit.is_ascii_digit());
        (1..suffix.len()).contains(&letters.len())
            && letters.bytes().all(|letter| letter.is_ascii_alphabetic())
    };
    package.rsplit_once(['-', '_']).filter(|(_, suffix)| is_build(suffix)).map_or(package, |(stem, _)| stem)
}
