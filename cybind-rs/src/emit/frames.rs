//! The files of the crate that come whole from templates.

use std::collections::BTreeSet;

use serde::Serialize;

use super::format::verbatim;
use super::{Files, gates};
use crate::assets::Templates;
use crate::bind::Module;
use crate::error::{Error, Result};
use crate::release::Release;
use crate::spec::{CrateSpec, Specs};

#[derive(Serialize)]
struct Frame<'a> {
    #[serde(rename = "crate")]
    krate: &'a CrateSpec,
    /// As Rust code spells it.
    crate_path: String,
    releases: Vec<ReleaseFrame>,
    libraries: Vec<LibraryFrame<'a>>,
    examples: Vec<(&'a String, &'a Vec<String>)>,
}

#[derive(Serialize)]
struct ReleaseFrame {
    number: Release,
    module: String,
    feature: String,
    revisions_feature: String,
}

#[derive(Serialize)]
struct LibraryFrame<'a> {
    name: &'a str,
    title: String,
}

pub fn files(specs: &Specs, modules: &[Module<'_>], templates: &Templates) -> Result<Files> {
    let frame = frame(specs, modules)?;
    let mut files = Files::new();
    for (path, text) in templates.below("crate/") {
        files.insert(format!("src/{path}"), verbatim(&format!("crate/{path}"), text)?);
    }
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
    files.insert("Cargo.toml".to_owned(), templates.render("frames/manifest.toml", &frame)?);
    files.insert("rustfmt.toml".to_owned(), templates.render("frames/format.toml", &frame)?);
    Ok(files)
}

fn frame<'a>(specs: &'a Specs, modules: &[Module<'_>]) -> Result<Frame<'a>> {
    let project = &specs.project;
    let releases: BTreeSet<Release> = modules.iter().map(|module| module.view.origin.release).collect();
    let releases: Vec<ReleaseFrame> = releases
        .into_iter()
        .map(|number| ReleaseFrame {
            number,
            module: number.module(),
            feature: project.feature(number),
            revisions_feature: gates::revisions_feature(number),
        })
        .collect();
    let libraries: Vec<LibraryFrame<'a>> = (specs.libraries.iter())
        .map(|spec| LibraryFrame { name: &spec.name, title: super::docs::escape(&spec.about.title) })
        .collect();
    let features = || {
        releases
            .iter()
            .map(|release| release.feature.as_str())
            .chain(libraries.iter().map(|library| library.name))
    };
    for feature in &project.krate.default_features {
        if !features().any(|known| known == feature) {
            return Err(Error::new(format!(
                "specs/project.toml has the default feature `{feature}`, which is no release or library"
            ))
            .help(format!("choose from {}", features().collect::<Vec<_>>().join(", "))));
        }
    }
    // An example for a release or library that this project lacks would make the manifest invalid.
    let can_be_built =
        |needed: &[String]| needed.iter().all(|feature| features().any(|known| known == feature));
    Ok(Frame {
        krate: &project.krate,
        crate_path: project.krate.name.replace('-', "_"),
        examples: project.examples.iter().filter(|(_, needed)| can_be_built(needed)).collect(),
        releases,
        libraries,
    })
}
