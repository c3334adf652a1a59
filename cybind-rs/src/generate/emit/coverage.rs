//! The tables that account for every declaration.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::Files;
use super::docs::escape;
use super::shares::{self, Share};
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::generate::bind::{Module, Wrapping};
use crate::generate::handles;
use crate::model::Declared;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

#[derive(Serialize)]
struct LibraryCoverage<'a> {
    name: &'a str,
    title: String,
    releases: Vec<Counts>,
    sys_only: Vec<Row>,
    untyped_attributes: Vec<Row>,
    left_out: Vec<Row>,
}

#[derive(Serialize, Default)]
struct Counts {
    release: String,
    functions: usize,
    safe: usize,
    #[serde(rename = "unsafe")]
    unsafe_: usize,
    handwritten: usize,
    deprecated_sys_only: usize,
    sys_only: usize,
    functions_left_out: usize,
    types: usize,
    constants: usize,
    others_left_out: usize,
}

#[derive(Serialize)]
struct Row {
    name: String,
    what: &'static str,
    first: Release,
    last: Release,
    /// The place in the first release, so that pinning a new release does not rewrite every row.
    place: String,
    reason: String,
}

pub fn section<'a>(spec: &LibrarySpec, modules: &[&'a Module<'a>]) -> Value {
    shares::section(&LibraryCoverage {
        name: &spec.name,
        title: escape(&spec.about.title),
        releases: modules.iter().map(|module| counts(module)).collect(),
        sys_only: rows(modules, sys_only),
        untyped_attributes: rows(modules, untyped_attributes),
        left_out: rows(modules, left_out),
    })
}

pub fn files(shares: &[Share<'_>], templates: &Templates) -> Result<Files> {
    let libraries = Vec::from_iter(shares.iter().map(|share| &share.coverage));
    let text = templates.render("frames/coverage.md", BTreeMap::from([("libraries", libraries)]))?;
    Ok(Files::from([("reports/coverage.md".to_owned(), text)]))
}

fn counts(module: &Module<'_>) -> Counts {
    let functions_left_out = module.left_out.iter().filter(|item| item.what == Declared::Function).count();
    let mut counts = Counts {
        release: module.view.origin.release.to_string(),
        functions: functions_left_out,
        functions_left_out,
        types: module.types.len(),
        constants: module.constants.len(),
        others_left_out: module.left_out.len() - functions_left_out,
        ..Counts::default()
    };
    for binding in
        module.functions.iter().filter(|binding| binding.variant.is_none() && binding.function().is_some())
    {
        counts.functions += 1;
        *match &binding.wrapping {
            Wrapping::Generated { wrapper, .. } if wrapper.safe.is_some() => &mut counts.safe,
            Wrapping::Generated { .. } => &mut counts.unsafe_,
            Wrapping::Handwritten(_) => &mut counts.handwritten,
            Wrapping::SysOnly(_) if binding.item.deprecated => &mut counts.deprecated_sys_only,
            Wrapping::SysOnly(_) => &mut counts.sys_only,
        } += 1;
    }
    counts
}

/// A name, what it is, its place and a reason.
type Entry<'a> = (&'a str, &'static str, Option<&'a str>, &'a str);

fn sys_only<'a>(module: &'a Module<'_>) -> Vec<Entry<'a>> {
    let plain = module.functions.iter().filter(|binding| binding.variant.is_none());
    let entries = plain.filter_map(|binding| {
        let Wrapping::SysOnly(reason) = &binding.wrapping else { return None };
        let what = if binding.item.deprecated { "deprecated" } else { "" };
        Some((binding.item.name.as_str(), what, None, reason.as_str()))
    });
    entries.collect()
}

fn untyped_attributes<'a>(module: &'a Module<'_>) -> Vec<Entry<'a>> {
    handles::untyped(module).into_iter().map(|name| (name, "", None, "")).collect()
}

fn left_out<'a>(module: &'a Module<'_>) -> Vec<Entry<'a>> {
    let entries = module.left_out.iter().map(|item| {
        let what = match item.what {
            Declared::Function => "function",
            Declared::InlineFunction => "inline function",
            Declared::Type => "type",
            Declared::Variable => "variable",
            Declared::Macro => "macro",
        };
        (item.name, what, item.place, item.reason.as_str())
    });
    entries.collect()
}

/// One row for each run of releases in which an entry stays the same.
fn rows<'a>(modules: &[&'a Module<'a>], entries: fn(&'a Module<'a>) -> Vec<Entry<'a>>) -> Vec<Row> {
    let mut runs: BTreeMap<(&str, &str, &str), Vec<Row>> = BTreeMap::new();
    let mut previous = None;
    for module in modules {
        let release = module.view.origin.release;
        for (name, what, place, reason) in entries(module) {
            let rows = runs.entry((what, name, reason)).or_default();
            match rows.last_mut().filter(|row| Some(row.last) == previous || row.last == release) {
                Some(row) => row.last = release,
                None => rows.push(Row {
                    name: name.to_owned(),
                    what,
                    first: release,
                    last: release,
                    place: escape(place.unwrap_or_default()),
                    reason: escape(reason),
                }),
            }
        }
        previous = Some(release);
    }
    runs.into_values().flatten().collect()
}
