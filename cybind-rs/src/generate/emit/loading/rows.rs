//! Writes the call table's rows, and the plans of their adapters.
//!
//! Each row and plan is compiled only with the features that can call it, since a library has hundreds.
//! They are written as text, because prettyplease would give every number a line of its own.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::sets::Sets;
use super::signature::Speller;
use super::static_name;
use crate::compat::calls::{Action, Argument, CallTable, Caller, Change, Loaded, PlainSignature, Row, Step};
use crate::generate::bind::names;
use crate::generate::emit::portable::{FEATURE, trampoline_name};
use crate::generate::portable::Portable;
use crate::model::Target;
use crate::spec::Specs;

/// Spells the rows, and collects the constants that they name.
struct Rows<'a> {
    specs: &'a Specs,
    table: &'a CallTable<'a>,
    /// The rows that the portable module calls.
    portable: BTreeSet<*const Row>,
    sets: Sets,
    /// Each distinct change, with its constant's name and the features that need it.
    changes: Vec<(&'a Change, String, BTreeSet<String>)>,
}

/// The statics `FILE_ROWS` for each file, `STRUCTS`, and all that those name.
pub fn text(specs: &Specs, table: &CallTable<'_>, portable: Option<&Portable<'_>>) -> String {
    let functions = portable.into_iter().flat_map(Portable::functions);
    let portable = functions.map(|function| std::ptr::from_ref(function.row)).collect();
    let sets = Sets::new(table.versions.iter().map(|version| version.release).collect());
    let mut rows = Rows { specs, table, portable, sets, changes: Vec::new() };
    let mut text = String::new();
    for (position, file) in table.files.iter().enumerate() {
        let own: String = table.rows.iter().filter_map(|row| rows.row(row, position)).collect();
        text += &format!("\nstatic {}_ROWS: &[Row] = &[\n{own}];\n", static_name(&file.name.linux));
    }
    text += "\nconst STRUCTS: &[StructFields] = &[\n";
    for known in &table.structs {
        text += &format!("    StructFields {{ names: &{:?}, fields: &[\n", Vec::from_iter(&known.names));
        for (releases, fields) in &known.fields {
            text += &format!("        ({}, &{fields:?}),\n", rows.sets.spell(releases));
        }
        text += "    ] },\n";
    }
    text += &format!("];\n\n{}", rows.sets.constants());
    for (change, name, features) in &rows.changes {
        let change = ["MissingField {", "EnumField {"]
            .iter()
            .fold(literal(change), |text, start| text.replace(start, &format!("\n    {start}")));
        text +=
            &format!("\n{}\nstatic {name}: Change = {};\n", condition(features), change.replace(" \n", "\n"));
    }
    text
}

impl<'a> Rows<'a> {
    /// `None` if no caller needs more than the symbol's address from the file at the position `file`.
    fn row(&mut self, row: &'a Row, file: usize) -> Option<String> {
        let table = self.table;
        let is_portable = self.portable.contains(&std::ptr::from_ref(row)) && !row.is_lacking(file);
        let is_used = |step: &&Step| !step.is_lacking(file) && (is_portable || !step.is_portable_only);
        let steps: Vec<&Step> = row.steps.iter().filter(is_used).collect();
        let goes_straight =
            |step: &&Step| step.is_own(row) && step.actions[file].iter().all(|it| *it == Action::Call);
        // The row of a function that a later release removes lets the error name the releases that have it.
        let newest = table.versions.iter().rposition(|version| version.file == file)?;
        let is_removed = is_portable && !table.outcome(row, newest, Caller::Portable).works();
        if row.writes.is_none() && !is_removed && steps.iter().all(goes_straight) {
            return None;
        }
        let pins = || {
            table
                .versions
                .iter()
                .filter(|version| version.is_pinned && row.releases.contains(&version.release))
        };
        let callers = pins()
            .filter(|pin| pin.file == file)
            .map(|pin| self.specs.feature(&table.spec.series(), pin.release));
        let features: BTreeSet<String> = callers.chain(is_portable.then(|| FEATURE.to_owned())).collect();
        features.first()?;

        let is_adapted =
            steps.iter().flat_map(|step| &step.actions[file]).any(|it| matches!(it, Action::Adapt(_)));
        let adapter = match row.adapter.as_ref().filter(|_| is_adapted) {
            Some((signature, failure)) => format!("Some({})", adapter(signature, &literal(failure))),
            None => "None".to_owned(),
        };
        let steps: String = steps.into_iter().map(|step| self.step(row, step, file, &features)).collect();
        let revisions = self.sets.spell(&Vec::from_iter(pins().map(|pin| pin.release)));
        let needs = [Caller::Release, Caller::Portable].map(|caller| table.needs(row, file, caller));
        let (condition, Row { symbol, writes, .. }) = (condition(&features), row);
        Some(format!(
            "    {condition}\n    Row {{\n        symbol: {symbol:?}, revisions: {revisions}, needs: {needs:?}, writes: {writes:?},\n        \
             adapter: {adapter},\n        steps: &[\n{steps}        ],\n    }},\n"
        ))
    }

    fn step(&mut self, row: &Row, step: &'a Step, file: usize, features: &BTreeSet<String>) -> String {
        let mut cases: Vec<(Vec<Loaded>, &Action)> = Vec::new();
        for ((loaded, _), action) in self.table.files[file].kinds.iter().zip(&step.actions[file]) {
            match cases.iter_mut().find(|(_, known)| *known == action) {
                Some((known, _)) => known.push(loaded.clone()),
                None => cases.push((vec![loaded.clone()], action)),
            }
        }
        let cases = cases.into_iter().filter_map(|(loaded, action)| {
            let action = match action {
                Action::Call => return None,
                Action::Undeclared | Action::Refuse(_) => format!("Action::{action:?}"),
                Action::Adapt(adaptation) => match [Target::Linux, Target::Windows]
                    .map(|it| self.plan(row, adaptation.plan.on(it), features))
                {
                    [linux, windows] if linux == windows => linux,
                    [linux, windows] => format!("if cfg!(windows) {{ {windows} }} else {{ {linux} }}"),
                },
            };
            Some(format!("\n                ({}, {action}),", self.sets.spell_loaded(&loaded)))
        });
        let cases: String = cases.collect();
        let end = if cases.is_empty() { "" } else { "\n            " };
        let serves = match (&step.handwritten, step.is_portable_only) {
            (Some(_), _) => format!("Through(&super::portable::trampolines::{})", trampoline_name(row, step)),
            (None, true) => "PortableOnly".to_owned(),
            (None, false) => "EveryCaller".to_owned(),
        };
        // Other libraries' portable modules compile this file without its own library's feature.
        let condition = if step.is_portable_only {
            format!("            #[cfg(all(feature = {FEATURE:?}, feature = {:?}))]\n", self.table.spec.name)
        } else {
            String::new()
        };
        format!(
            "{condition}            Step {{ symbol: {:?}, serves: {serves}, cases: &[{cases}{end}] }},\n",
            step.symbol
        )
    }

    fn plan(&mut self, row: &Row, plan: &'a [Argument], features: &BTreeSet<String>) -> String {
        let arguments = plan.iter().map(|Argument { place, change }| {
            let position =
                self.changes.iter().position(|(known, ..)| *known == change).unwrap_or_else(|| {
                    let stem = if names::is_identifier(&row.name) { &row.name } else { "change" };
                    let is_namesake =
                        |name: &str| name.rsplit_once('_').is_some_and(|(known, _)| known == stem);
                    let number = 1 + self.changes.iter().filter(|(_, name, _)| is_namesake(name)).count();
                    self.changes.push((change, format!("{stem}_{number}"), BTreeSet::new()));
                    self.changes.len() - 1
                });
            let (_, name, needed_by) = &mut self.changes[position];
            needed_by.extend(features.iter().cloned());
            format!("Argument {{ place: {place:?}, change: &{name} }}")
        });
        format!("Action::Adapt(&[{}])", Vec::from_iter(arguments).join(", "))
    }
}

fn adapter(signature: &PlainSignature, failure: &str) -> String {
    let mut speller = Speller::default();
    let params =
        signature.params.iter().enumerate().map(|(position, ty)| format!("a{position}: {}", speller.ty(ty)));
    let params = Vec::from_iter(params).join(", ").replace("* mut", "*mut");
    let returns = signature.returns.as_ref().map_or("()".to_owned(), |ty| speller.ty(ty).to_string());
    let adapter = format!("adapter!(fn({params}) -> {returns}, {failure})");
    let structs: String = speller.structs.iter().map(|definition| format!("{definition} ")).collect();
    if structs.is_empty() { adapter } else { format!("{{ {structs}{adapter} }}") }
}

fn condition(features: &BTreeSet<String>) -> String {
    format!(
        "#[cfg(any({}))]",
        Vec::from_iter(features.iter().map(|name| format!("feature = {name:?}"))).join(", ")
    )
}

/// The Rust expression for a part of a plan. The loader has a twin of each of the plan's types, so this is what
/// `Debug` prints, with each list borrowed.
fn literal(value: &impl Debug) -> String {
    format!("{value:?}").replace(": [", ": &[")
}
