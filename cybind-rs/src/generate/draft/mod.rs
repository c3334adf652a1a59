//! Proposes roles for the parameters that keep a function from having a wrapper.

mod check;
mod decide;
mod fields;
mod function;
mod guess;
mod lengths;
mod memory;
mod notes;
mod precedents;
mod render;

use std::collections::BTreeSet;

use self::check::Checker;
use self::function::{Function, Reader};
use self::precedents::Precedents;
use self::render::Entry;
use crate::base::error::Result;
use crate::generate::bind::{self, Module, Wrapping};
use crate::headers::parse::Comments;
use crate::headers::sources::{self, Sources};
use crate::model::history::View;
use crate::model::release::{Release, ReleaseRange, Series};
use crate::model::{Catalog, Index, Signature};
use crate::spec::LibrarySpec;
use crate::spec::workspace::Project;

/// The functions of one library to draft.
pub struct Task<'a> {
    pub spec: &'a LibrarySpec,
    pub release: Release,
    /// Functions that this earlier release declares alike are passed over.
    pub baseline: Option<Release>,
}

pub struct Draft<'a> {
    pub spec: &'a LibrarySpec,
    /// TOML to append to the spec. Blank lines separate its entries.
    pub text: String,
    pub functions: usize,
    /// How many of them the text gives a wrapper.
    pub complete: usize,
}

/// The text for what the releases `new` brought, by the name of each library that has any.
pub fn entries(project: &Project, new: &BTreeSet<(Series, Release)>) -> Result<Vec<(String, String)>> {
    let catalog = Sources::open(project)?.load_all()?;
    let tasks = project.specs.libraries.iter().filter_map(|spec| {
        let is_new = |release: &Release| new.contains(&(spec.series(), *release));
        let releases = || catalog.pins_of(&spec.name).keys().copied();
        let release = releases().rfind(is_new)?;
        Some(Task { spec, release, baseline: releases().rfind(|old| *old < release && !is_new(old)) })
    });
    let drafts = for_tasks(project, &catalog, &Vec::from_iter(tasks))?;
    Ok(drafts.into_iter().map(|draft| (draft.spec.name.clone(), draft.text)).collect())
}

/// One draft for each task that has a function without a wrapper.
pub fn for_tasks<'a>(project: &Project, catalog: &Catalog, tasks: &[Task<'a>]) -> Result<Vec<Draft<'a>>> {
    let sources = Sources::open(project)?;
    tasks.iter().filter_map(|task| library(project, &sources, catalog, task).transpose()).collect()
}

fn library<'a>(
    project: &Project,
    sources: &Sources<'_>,
    catalog: &Catalog,
    task: &Task<'a>,
) -> Result<Option<Draft<'a>>> {
    let Task { spec, release, .. } = *task;
    let pins = [(spec.name.clone(), catalog.pins_of(&spec.name).clone())].into();
    let alone = Catalog { pins, ..Catalog::default() };
    let views = project.specs.views(&alone);
    let modules = bind::modules(&project.specs, &views)?;
    let Some(module) = modules.iter().find(|module| module.view.origin.release == release) else {
        return Ok(None);
    };
    let index = &module.view.index;
    let baseline = views.iter().find(|view| Some(view.origin.release) == task.baseline);
    let mut names = lacking_roles(module);
    names.retain(|name| baseline.is_none_or(|old| signature(&old.index, name) != signature(index, name)));
    if names.is_empty() {
        return Ok(None);
    }

    let comments = comments(sources::header_texts(&sources.pins, spec, release)?, index);
    let reader = Reader::new(spec, release, index, &comments);
    let functions = Vec::from_iter(index.library.items.iter().filter_map(|item| reader.function(item)));
    let unwrapped = Vec::from_iter(functions.iter().filter(|function| names.contains(function.name)));
    let precedents = Precedents::new(&project.specs, catalog, index, &functions, &unwrapped);
    let mut entries = Vec::from_iter(unwrapped.iter().map(|function| Entry {
        function,
        range: range(&views, function),
        decisions: decide::roles(function, &precedents),
        obstacle: spec.functions.named().contains_key(function.name).then_some(render::HAS_ENTRY),
    }));
    Checker::new(&project.specs, spec, &views).mark_misfits(&mut entries);
    Ok(Some(Draft {
        spec,
        text: render::file(spec, &entries),
        functions: entries.len(),
        complete: entries.iter().filter(|entry| entry.is_complete()).count(),
    }))
}

/// The functions that lack a wrapper only because a parameter has no role.
fn lacking_roles<'a>(module: &Module<'a>) -> BTreeSet<&'a str> {
    let lacking = module.functions.iter().filter(|binding| {
        binding.variant.is_none()
            && matches!(binding.wrapping, Wrapping::SysOnly(_))
            && binding.function().is_some_and(|function| !function.signature.variadic)
            && (module.spec.function(&binding.item.name, module.view.origin.release))
                .withheld(|entry| entry.sys_only.as_ref())
                .is_none()
    });
    lacking.map(|binding| binding.item.name.as_str()).collect()
}

fn signature<'a>(index: &Index<'a>, name: &str) -> Option<&'a Signature> {
    index.function(name).map(|function| &function.signature)
}

fn comments(headers: Vec<String>, index: &Index<'_>) -> Comments {
    let functions = index.library.items.iter().filter_map(|item| Some((item, index.function(&item.name)?)));
    let names = BTreeSet::from_iter(functions.flat_map(|(item, it)| [item.name.as_str(), &it.symbol]));
    let mut comments = Comments::default();
    for header in headers {
        comments.read(header, |name| names.contains(name));
    }
    comments
}

/// The releases around the function's own in which it has no other signature.
fn range(views: &[View<'_>], function: &Function<'_>) -> ReleaseRange {
    let bound = |further: &mut dyn Iterator<Item = &View<'_>>| {
        let mut last = function.release;
        for view in further {
            match signature(&view.index, function.name) {
                Some(other) if other != function.signature => return Some(last),
                Some(_) => last = view.origin.release,
                None => {}
            }
        }
        None
    };
    ReleaseRange {
        since: bound(&mut views.iter().rev().filter(|view| view.origin.release < function.release)),
        until: bound(&mut views.iter().filter(|view| view.origin.release > function.release)),
    }
}
