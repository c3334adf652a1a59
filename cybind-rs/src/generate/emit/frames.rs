//! The files of the crate that come whole from templates.

use std::collections::BTreeMap;

use serde::Serialize;
use toml::{Table, Value};

use super::Files;
use super::docs::escape;
use super::features::{FeatureTable, Features};
use super::format::verbatim;
use crate::base::assets::Templates;
use crate::base::error::{Context, Error, Result};
use crate::base::parallel;
use crate::model::Target;
use crate::model::release::{Release, Series};
use crate::spec::{CrateSpec, LibrarySpec, Specs};

const MANIFEST: &str = "frames/manifest.toml";

#[derive(Serialize)]
struct Frame<'a> {
    #[serde(rename = "crate")]
    krate: &'a CrateSpec,
    /// The crate's name as Rust code spells it.
    crate_path: String,
    /// Whether any library has a portable module.
    portable: bool,
    /// Whether any portable module has handle types or attributes.
    handles: bool,
    /// Whether handwritten code has unit tests.
    has_tests: bool,
    /// The toolkit's releases.
    releases: Vec<ReleaseFrame>,
    /// The toolkit's libraries.
    libraries: Vec<LibraryFrame<'a>>,
    /// The libraries that have versions of their own.
    series: Vec<LibraryFrame<'a>>,
    further_features: BTreeMap<&'a str, Vec<&'a str>>,
    features: FeatureTable,
    /// The features for docs.rs. Older releases are left out, as each would get its own copy of every page.
    documented_features: Vec<String>,
    private_features: FeatureTable,
    examples: Vec<(&'a String, &'a Vec<String>)>,
}

#[derive(Serialize)]
struct ReleaseFrame {
    number: Release,
    module: String,
    feature: String,
}

#[derive(Serialize)]
struct LibraryFrame<'a> {
    name: &'a str,
    title: String,
    is_portable: bool,
    on_windows: bool,
    releases: Vec<ReleaseFrame>,
}

/// The files that every crate gets as they are in `templates/crate`.
pub fn support_files(templates: &Templates) -> Result<Files> {
    let copy = |(path, text)| Ok((format!("src/{path}"), verbatim(&format!("crate/{path}"), text)?));
    parallel::map(templates.below("crate/"), copy).into_iter().collect()
}

pub fn files(specs: &Specs, features: &Features<'_>, templates: &Templates) -> Result<Files> {
    let (frame, mut files) = (frame(specs, features, templates)?, Files::new());
    for (name, _) in &frame.examples {
        let path = format!("examples/{name}.rs");
        files.insert(path.clone(), verbatim(&path, templates.source(&path)?)?);
    }
    let readme = specs.project.krate.readme.as_deref().unwrap_or("frames/README.md");
    files.insert("README.md".to_owned(), templates.render(readme, &frame)?);
    files.insert(
        "src/lib.rs".to_owned(),
        verbatim("frames/lib.rs", &templates.render("frames/lib.rs", &frame)?)?,
    );
    files.insert("Cargo.toml".to_owned(), manifest(&frame, templates)?);
    files.insert("rustfmt.toml".to_owned(), templates.render("frames/format.toml", &frame)?);
    Ok(files)
}

/// A project's own template need not know the private features: those that it lacks are added.
fn manifest(frame: &Frame<'_>, templates: &Templates) -> Result<String> {
    let text = templates.render(MANIFEST, frame)?;
    let written: Table = text.parse().context(|| format!("templates/{MANIFEST} does not give valid TOML"))?;
    let malformed =
        || Error::new(format!("templates/{MANIFEST} gives `features` that Cargo does not accept"));
    let mut complete = written.clone();
    let table =
        complete.entry("features").or_insert(Table::new().into()).as_table_mut().ok_or_else(malformed)?;
    for (name, needed) in frame.features.iter().chain(&frame.private_features) {
        let enabled =
            table.entry(name).or_insert(Value::Array(Vec::new())).as_array_mut().ok_or_else(malformed)?;
        for feature in needed.iter().map(|feature| Value::from(feature.as_str())) {
            if !enabled.contains(&feature) {
                enabled.push(feature);
            }
        }
    }
    Ok(if complete == written { text } else { complete.to_string() })
}

fn frame<'a>(specs: &'a Specs, features: &Features<'_>, templates: &Templates) -> Result<Frame<'a>> {
    let project = &specs.project;
    let releases = |series: &Series| -> Vec<ReleaseFrame> {
        let release = |&number: &Release| ReleaseFrame {
            number,
            module: number.module(),
            feature: specs.feature(series, number),
        };
        features.releases.get(series).into_iter().flatten().map(release).collect()
    };
    let library = |spec: &'a LibrarySpec| LibraryFrame {
        name: &spec.name,
        title: escape(&spec.about.title),
        is_portable: features.portable.contains(spec.name.as_str()),
        on_windows: spec.about.platforms.contains(&Target::Windows),
        releases: releases(&spec.series()),
    };
    let own_series = specs.libraries.iter().filter(|spec| spec.series() != Series::Toolkit);

    let public = features.public()?;
    let is_known = |feature: &String| public.iter().any(|(known, _)| known == feature);
    if let Some(feature) = project.krate.default_features.iter().find(|feature| !is_known(feature)) {
        let known = Vec::from_iter(public.iter().map(|(name, _)| name.as_str()));
        return Err(Error::new(format!(
            "specs/project.toml has the default feature `{feature}`, which is no release or library"
        ))
        .help(format!("choose from {}", known.join(", "))));
    }
    let older = Vec::from_iter(features.releases.iter().flat_map(|(series, releases)| {
        releases.iter().rev().skip(1).map(move |&release| specs.feature(series, release))
    }));
    let names = public.iter().map(|(name, _)| name.clone());
    Ok(Frame {
        documented_features: names.filter(|name| !older.contains(name)).collect(),
        krate: &project.krate,
        crate_path: project.krate.name.replace('-', "_"),
        has_tests: templates.below("").any(|(_, text)| text.contains("#[test]")),
        portable: !features.portable.is_empty(),
        handles: features.has_handles(),
        releases: releases(&Series::Toolkit),
        libraries: specs.libraries_of(&Series::Toolkit).map(library).collect(),
        series: own_series.map(library).filter(|library| !library.releases.is_empty()).collect(),
        // An example for a release or library that this project lacks would make the manifest invalid.
        examples: project.examples.iter().filter(|(_, needed)| needed.iter().all(is_known)).collect(),
        private_features: features.private(),
        further_features: specs.further_features(),
        features: public,
    })
}
