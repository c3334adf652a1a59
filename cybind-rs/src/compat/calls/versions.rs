//! The versions of a library that may be loaded, their files, and how the loader tells them apart.

use rustc_hash::FxHashMap;
use toml::Spanned;

use super::builds::{self, Builds, Loaded};
use super::probe::{self, Probe};
use crate::base::error::Result;
use crate::compat::layout::{Declarations, later_version};
use crate::model::release::{Release, ReleaseRange};
use crate::model::{Index, Item, Kind, Library, Target, Type, Value};
use crate::spec::{FileSpec, LibrarySpec, StructSpec, VersionSpec};

/// One release or patch of a library, as its headers describe it.
pub struct Version<'a> {
    /// A release, or in full a patch that differs from its pin.
    pub release: Release,
    /// The patch whose headers were read.
    pub patch: Release,
    /// If not, the version has no bindings, but bindings may meet its library.
    pub is_pinned: bool,
    pub declarations: Declarations<'a>,
    /// The position of its file in the table.
    pub file: usize,
    /// The position, among the file's `kinds`, of what the loader takes its library for.
    pub(super) kind: usize,
    /// The version that its library reports, as dotted numbers.
    pub reported: Option<String>,
    /// What each name of the spec's `[[carried]]` stands for here.
    pub(super) carried: FxHashMap<&'a str, &'a Item>,
    /// The spec's entries, not its rules, by the names of the records that they mean here.
    struct_entries: FxHashMap<&'a str, &'a StructSpec>,
}

/// One file name, which several versions may have.
pub struct LibraryFile {
    pub name: FileSpec,
    pub probe: Option<Probe>,
    pub builds: Option<Builds>,
    /// Each thing that the loader can take a library for, with the positions of the versions that it may then be.
    pub kinds: Vec<(Loaded, Vec<usize>)>,
    has_reported_versions: bool,
}

impl<'a> Version<'a> {
    pub fn index(&self) -> &Index<'a> {
        &self.declarations.index
    }

    /// The spec's entry, not a rule, for the struct that `ty` points to.
    pub(super) fn entry_behind(&self, ty: &Type) -> Option<&'a StructSpec> {
        let pointee = self.index().definition(self.index().pointee(ty)?)?;
        self.struct_entries.get(pointee.name.as_str()).copied()
    }

    /// `1.2` names every patch of that release, and `1.2.3` that one alone, pinned or not.
    pub(super) fn is_named_by(&self, name: Release) -> bool {
        ReleaseRange { since: Some(name), until: Some(name) }.contains(self.patch)
    }
}

impl LibraryFile {
    /// Whether the loader has any way to learn which release a library is of.
    pub fn tells_releases(&self) -> bool {
        self.builds.is_some() || self.has_reported_versions
    }
}

pub(super) fn arrange<'a>(
    spec: &'a LibrarySpec,
    models: impl Iterator<Item = (Release, bool, &'a Library)>,
) -> Result<(Vec<Version<'a>>, Vec<LibraryFile>)> {
    let mut models: Vec<_> = models.map(|it| (it.2.label.parse().unwrap_or(it.0), it)).collect();
    models.sort_by_key(|(patch, (release, ..))| (release.without_patch(), *patch));
    let (mut versions, mut names): (Vec<Version>, Vec<FileSpec>) = Default::default();
    for (patch, (release, is_pinned, library)) in models {
        let name = spec.required_file(release)?;
        let file = names.iter().position(|known| known.linux == name.linux).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        let declarations = Declarations::new(library);
        let carried = carried_items(spec, &declarations.index);
        let struct_entries = struct_entries(spec, &declarations.index);
        versions.push(Version {
            release,
            patch,
            is_pinned,
            declarations,
            file,
            kind: 0,
            reported: None,
            carried,
            struct_entries,
        });
    }
    let files =
        names.into_iter().enumerate().map(|(file, name)| library_file(spec, &mut versions, file, name));
    let files = files.collect::<Result<_>>()?;
    Ok((versions, files))
}

/// Also fills in how the loader knows each of the file's versions.
fn library_file(
    spec: &LibrarySpec,
    versions: &mut [Version],
    file: usize,
    name: FileSpec,
) -> Result<LibraryFile> {
    let own: Vec<usize> = (0..versions.len()).filter(|at| versions[*at].file == file).collect();
    let pins: Vec<&Version> = own.iter().map(|at| &versions[*at]).filter(|it| it.is_pinned).collect();
    let version_function = spec.about.version.as_ref().map(|version| &version.function);
    let probe = version_function.map(|function| probe::find(spec, function, &pins)).transpose()?.flatten();
    let builds = spec.about.builds.as_ref().map(|builds| builds::table(spec, builds, &pins)).transpose()?;
    for &at in &own {
        versions[at].reported = reported(spec, probe.as_ref(), &versions[at])?;
    }
    let kinds = builds::kinds(spec, versions, &own);
    for &at in &own {
        let loaded = Loaded::of(spec, &versions[at]);
        versions[at].kind = kinds.iter().position(|(kind, _)| *kind == loaded).unwrap_or_default();
    }
    let has_reported_versions = own.iter().any(|at| versions[*at].reported.is_some());
    Ok(LibraryFile { name, probe, builds, kinds, has_reported_versions })
}

/// The unbroken run of pinned releases, around the one at `own`, for which `holds` is true: "1.2 or later".
pub(super) fn run_around(versions: &[Version], own: usize, holds: impl Fn(usize) -> bool) -> String {
    let (is_pinned, release) = (|at: &usize| versions[*at].is_pinned, |at: usize| versions[at].release);
    if !is_pinned(&own) || !holds(own) {
        return release(own).to_string();
    }
    // `holds` may be slow, so it is asked about no release beyond the run's ends.
    let first = (0..own).rev().filter(is_pinned).take_while(|at| holds(*at)).last().unwrap_or(own);
    let last = (own + 1..versions.len()).filter(is_pinned).take_while(|at| holds(*at)).last().unwrap_or(own);
    if !versions[last + 1..].iter().any(|version| version.is_pinned) {
        format!("{} or later", release(first))
    } else if first < last {
        format!("{} to {}", release(first), release(last))
    } else {
        release(own).to_string()
    }
}

/// The version that the library of this release reports, as dotted numbers.
fn reported(spec: &LibrarySpec, probe: Option<&Probe>, known: &Version) -> Result<Option<String>> {
    let Some(version) = &spec.about.version else { return Ok(None) };
    let Some(constant) = &version.constant else {
        let scaled = Some(version.scale.len()).filter(|parts| *parts > 0);
        let parts = probe.and_then(|probe| probe.answer.parts()).or(scaled).unwrap_or(usize::MAX);
        let package = known.index().library.package_version.as_ref().filter(|_| version.package.is_some());
        return Ok(package.map(|package| package.split('.').take(parts).collect::<Vec<_>>().join(".")));
    };
    let name = constant.get_ref();
    let value = match known.index().value_item(name).map(|item| &item.kind) {
        Some(Kind::Constant(constant)) => Some(constant.value.on(Target::Linux).clone()),
        _ => known.index().integer(name, Target::Linux).map(Value::Int),
    };
    match value {
        Some(Value::Text(text)) => Ok(Some(text)),
        Some(Value::Int(number)) => Ok(Some(scaled(number, version))),
        _ => Err(spec
            .source
            .error(constant.span(), format!("{} has no number or text called `{name}`", known.release))
            .help("name the macro that holds the library's version")
            .suggest(name, known.index().library.items.iter().map(|item| item.name.as_str()))),
    }
}

fn scaled(mut number: i64, version: &VersionSpec) -> String {
    let scale = if version.scale.is_empty() { &[1] } else { version.scale.as_slice() };
    let parts = scale.iter().map_while(|&unit| {
        let part = number.checked_div(unit.into())?;
        number %= i64::from(unit);
        Some(part.to_string())
    });
    parts.collect::<Vec<_>>().join(".")
}

fn struct_entries<'a>(spec: &'a LibrarySpec, index: &Index<'a>) -> FxHashMap<&'a str, &'a StructSpec> {
    let mut entries = FxHashMap::default();
    for (name, entry) in spec.structs.named() {
        if let Some(record @ Item { kind: Kind::Record(_), .. }) = index.definition_named(name.get_ref()) {
            entries.entry(record.name.as_str()).or_insert(entry);
        }
    }
    entries
}

/// What each name of the spec's `[[carried]]` stands for in one version. Of numbered records, that is the newest.
fn carried_items<'a>(spec: &'a LibrarySpec, index: &Index<'a>) -> FxHashMap<&'a str, &'a Item> {
    let meaning = |name: &'a Spanned<String>| {
        let name = name.get_ref().as_str();
        let is_numbered = spec.structs.covering(name).any(|(_, entry)| entry.newest_only);
        let newest = is_numbered.then(|| later_version(index, name)).flatten();
        let constant = || index.value_item(name).or(index.enumerator(name).map(|(item, _)| item));
        Some((name, newest.or(index.definition_named(name)).or_else(constant)?))
    };
    spec.carried.iter().flat_map(|entry| entry.items()).filter_map(meaning).collect()
}
