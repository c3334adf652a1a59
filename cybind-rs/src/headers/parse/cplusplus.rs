//! The functions with C linkage that headers declare only for C++.

use rustc_hash::FxHashSet;

use super::clang::{Cursor, Form};
use super::declarations;
use super::doxygen::Docs;
use super::entry::{Entry, unbound};
use super::files::{Files, Place};
use super::source::Source;
use crate::base::error::Result;
use crate::model::{Declared, Kind};

/// Adds the functions of `source`, which was read as C++, that `entries` lacks. `files` are those of the run
/// as C.
pub fn add_functions(entries: &mut Vec<Entry>, files: &Files, docs: &Docs, source: &Source) -> Result<()> {
    let known: FxHashSet<String> = entries.iter().map(|entry| entry.item.name.clone()).collect();
    let mut cursors = Vec::new();
    flatten(source.unit.top_level(), &mut cursors);
    cursors.retain(|cursor| match cursor.form() {
        Form::Function => !known.contains(&cursor.name()) && cursor.is_external() && cursor.has_c_linkage(),
        form => form != Form::Variable,
    });
    let declared = declarations::collect(&cursors, source, &Docs::default())
        .map_err(|passed| passed.into_error(&source.files))?;
    for Entry { mut item, place, is_macro } in declared.entries {
        match &item.kind {
            Kind::Function(_) => {}
            Kind::Unbound(unbound) if unbound.what == Declared::Function => {}
            _ => continue,
        }
        let mut missing = None;
        item.for_each_mention(&mut |name| missing = missing.or((!known.contains(name)).then_some(name)));
        if let Some(name) = missing {
            item.kind = unbound(Declared::Function, format!("it needs `{name}`, which only C++ declares"));
        }
        let file = files.find(&source.files.get(place.file).path);
        let place = file.map_or_else(Place::default, |file| Place { file, ..place });
        item.doc = docs.at(place);
        entries.push(Entry { item, place, is_macro });
    }
    Ok(())
}

/// Opens each `extern "C"`.
fn flatten<'u>(cursors: Vec<Cursor<'u>>, flat: &mut Vec<Cursor<'u>>) {
    for cursor in cursors {
        if cursor.form() == Form::Linkage { flatten(cursor.children(), flat) } else { flat.push(cursor) }
    }
}
