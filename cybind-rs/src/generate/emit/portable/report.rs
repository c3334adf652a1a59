//! The report of what becomes of each portable call on each release.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::compat::calls::Outcome;
use crate::generate::emit::Files;
use crate::generate::emit::docs::escape;
use crate::generate::emit::shares::{self, Share};
use crate::generate::portable::{Age, Portable, PortableFunction};
use crate::model::release::Release;
use crate::spec::Specs;

#[derive(Serialize)]
struct Report<'a> {
    libraries: Vec<&'a Value>,
    /// Each with the reason.
    skipped: Vec<(&'a str, String)>,
}

#[derive(Serialize)]
struct LibraryReport<'a> {
    name: &'a str,
    title: String,
    base: Release,
    releases: Vec<(Release, Counts)>,
    exceptions: Vec<Exception>,
}

#[derive(Serialize, Default)]
struct Counts {
    straight: usize,
    translated: usize,
    refused: usize,
    /// Of those refused.
    absent: usize,
}

/// A function that a run of releases has, and that does not go straight through there.
#[derive(Serialize)]
struct Exception {
    function: String,
    releases: String,
    outcome: String,
}

pub fn files(specs: &Specs, shares: &[Share<'_>], templates: &Templates) -> Result<Files> {
    let skipped = specs
        .libraries
        .iter()
        .filter_map(|spec| Some((spec.name.as_str(), escape(spec.portable.skip.as_ref()?))));
    let sections = shares.iter().filter_map(|share| Some(&share.portable.as_ref()?.report));
    let report = Report { libraries: sections.collect(), skipped: skipped.collect() };
    Ok(Files::from([("reports/portable.md".to_owned(), templates.render("frames/portable.md", report)?)]))
}

pub fn section(portable: &Portable<'_>) -> Value {
    let (mut releases, mut exceptions): (BTreeMap<Release, Counts>, Vec<Exception>) = Default::default();
    let parts = portable.parts.iter().filter(|part| part.age != Age::Older);
    for PortableFunction { binding, name, row, .. } in parts.flat_map(|part| &part.functions) {
        let (None, Some(function)) = (binding.variant, name) else {
            continue;
        };
        let outcomes = portable.table.portable_outcomes(row);
        for (release, outcome) in &outcomes {
            let counts = releases.entry(*release).or_default();
            counts.absent += usize::from(*outcome == Outcome::Absent);
            *match outcome {
                Outcome::Direct => &mut counts.straight,
                Outcome::Adapt(_) | Outcome::Redirect => &mut counts.translated,
                Outcome::Refuse(_) | Outcome::Absent => &mut counts.refused,
            } += 1;
        }
        let worded: Vec<(Release, Option<String>)> =
            outcomes.iter().map(|(release, outcome)| (*release, words(outcome))).collect();
        for run in worded.chunk_by(|(_, one), (_, other)| one == other) {
            let ((first, Some(outcome)), (last, _)) = (&run[0], &run[run.len() - 1]) else { continue };
            let releases = if first == last { first.to_string() } else { format!("{first} to {last}") };
            exceptions.push(Exception { function: function.to_owned(), releases, outcome: outcome.clone() });
        }
    }
    let (spec, base) = (portable.spec, portable.base().view.origin.release);
    shares::section(&LibraryReport {
        name: &spec.name,
        title: escape(&spec.about.title),
        base,
        releases: Vec::from_iter(releases),
        exceptions,
    })
}

fn words(outcome: &Outcome) -> Option<String> {
    match outcome {
        Outcome::Direct | Outcome::Absent => None,
        Outcome::Adapt(_) => Some("Translated".to_owned()),
        Outcome::Redirect => Some("Sent to an equivalent symbol".to_owned()),
        Outcome::Refuse(why) => Some(format!("Refused: {}", escape(why))),
    }
}
