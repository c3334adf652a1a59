//! The geometry of a byte map: an old and a new layout side by side, on one axis of offsets.
//!
//! The axis is squeezed, so that a 4-byte field beside a 4,000-byte array still has room for its name.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::review::layout_diff::{Change, FieldChange, Finding, Place};

const LEAST_HEIGHT: u64 = 18;
const MOST_LABEL_LETTERS: usize = 36;
/// More neighbouring fields than this with the same change are drawn as one band.
const LONGEST_RUN: usize = 12;

/// The labels are raw text, unlike the rest of a report, and the template escapes them.
#[derive(Serialize)]
pub struct ByteMap {
    height: u64,
    sizes: [u64; 2],
    /// Old, then new.
    columns: [Vec<Band>; 2],
    ribbons: Vec<Ribbon>,
}

#[derive(Serialize)]
struct Band {
    kind: &'static str,
    label: String,
    tooltip: String,
    offset: u64,
    end: u64,
    top: u64,
    bottom: u64,
}

/// Joins the old and the new place of fields that moved. Each place is a top and a bottom.
#[derive(Serialize)]
struct Ribbon {
    old: [u64; 2],
    new: [u64; 2],
}

/// Neighbouring fields that are drawn together.
struct Run<'a> {
    kind: &'static str,
    names: Vec<&'a str>,
    start: u64,
    end: u64,
    /// Where it starts on the other side, if it moved as a whole.
    other_start: Option<u64>,
}

impl ByteMap {
    pub fn new(finding: &Finding) -> Option<Self> {
        let has_changed_field = finding.fields.iter().any(|field| field.change != Change::Same);
        let layout = finding
            .layout
            .filter(|it| has_changed_field || !finding.fields.is_empty() && it.old.size != it.new.size)?;
        let sizes = [layout.old.size, layout.new.size];
        let mut sides =
            [runs(&finding.fields, |it| [&it.old, &it.new]), runs(&finding.fields, |it| [&it.new, &it.old])];
        let (short, long) = (sizes[0].min(sizes[1]), sizes[0].max(sizes[1]));
        if short < long {
            let kind = if finding.is_breaking() { "overflow" } else { "room" };
            let beyond = Run { kind, names: Vec::new(), start: short, end: long, other_start: None };
            sides[usize::from(sizes[1] == short)].push(beyond);
        }

        let edges: BTreeSet<u64> =
            sides.iter().flatten().flat_map(|run| [run.start, run.end]).chain([0]).collect();
        let (mut axis, mut height, mut previous) = (BTreeMap::new(), 0, 0);
        for edge in edges {
            height +=
                if edge == 0 { 0 } else { (u64::from((edge - previous).ilog2()) * 4).max(LEAST_HEIGHT) };
            axis.insert(edge, height);
            previous = edge;
        }
        let at = |offset: u64| axis.range(..=offset).next_back().map_or(0, |(_, y)| *y);
        let ribbon = |run: &Run<'_>| {
            let start = run.other_start?;
            let end = start + (run.end - run.start);
            Some(Ribbon { old: [at(run.start), at(run.end)], new: [at(start), at(end)] })
        };
        let ribbons = sides[0].iter().filter_map(ribbon).collect();
        let columns = sides.map(|runs| runs.iter().map(|run| run.band(at(run.start), at(run.end))).collect());
        Some(Self { height, sizes, columns, ribbons })
    }
}

/// `places` gives a field's place on the side to draw, and then its place on the other side.
fn runs<'a>(fields: &'a [FieldChange], places: fn(&FieldChange) -> [&Option<Place>; 2]) -> Vec<Run<'a>> {
    let single = |field: &'a FieldChange| {
        let [here, there] = places(field);
        let here = here.as_ref().filter(|place| place.size > 0)?;
        let kind = match field.change {
            _ if here.reserved => "reserved",
            Change::Resized | Change::Retyped | Change::Renamed | Change::Regrouped => "changed",
            change => change.name(),
        };
        let other_start = there.as_ref().filter(|_| kind == "moved").map(|place| place.offset);
        let (start, end) = (here.offset, here.offset + here.size);
        Some(Run { kind, names: vec![&here.name], start, end, other_start })
    };
    let mut singles: Vec<Run<'a>> = fields.iter().filter_map(single).collect();
    singles.sort_by_key(|run| run.start);

    // Members of a union, and bitfields, share bytes.
    let mut disjoint: Vec<Run<'a>> = Vec::new();
    for run in singles {
        match disjoint.last_mut() {
            Some(last) if run.start < last.end => last.absorb(run),
            _ => disjoint.push(run),
        }
    }
    let shift = |run: &Run<'_>| run.other_start.map(|start| start.wrapping_sub(run.start));
    let mut merged = Vec::new();
    while let Some(first) = disjoint.first() {
        let length =
            disjoint.iter().take_while(|run| run.kind == first.kind && shift(run) == shift(first)).count();
        let longest = match first.kind {
            "same" => 3,
            "moved" => 5,
            _ => LONGEST_RUN,
        };
        let alike = disjoint.drain(..length);
        if length > longest {
            merged.extend(alike.reduce(|mut all, run| {
                all.absorb(run);
                all
            }));
        } else {
            merged.extend(alike);
        }
    }
    merged
}

impl<'a> Run<'a> {
    /// Merges `other` into this run. The band is named after a changed member, if it has one.
    fn absorb(&mut self, other: Run<'a>) {
        let is_quiet = |run: &Run<'_>| matches!(run.kind, "same" | "reserved");
        self.end = self.end.max(other.end);
        if is_quiet(self) && !is_quiet(&other) || self.kind == "reserved" && other.kind == "same" {
            self.kind = other.kind;
            self.names.splice(..0, other.names);
        } else {
            self.names.extend(other.names);
        }
    }

    fn band(&self, top: u64, bottom: u64) -> Band {
        let Self { kind, start, end, .. } = *self;
        let bytes = end - start;
        let (name, rest) = match (self.kind, &self.names[..]) {
            ("overflow", _) => (format!("{bytes} bytes past the end"), String::new()),
            (_, []) => (format!("{bytes} spare bytes of the parent"), String::new()),
            (_, [only]) => ((*only).to_owned(), String::new()),
            (_, [first, rest @ ..]) => ((*first).to_owned(), format!(" and {} more", rest.len())),
        };
        let room = MOST_LABEL_LETTERS.saturating_sub(rest.len());
        let cut = if name.chars().count() > room { "…" } else { "" };
        Band {
            kind,
            label: format!("{}{cut}{rest}", name.chars().take(room).collect::<String>()),
            tooltip: format!("{kind}, bytes {start} to {}: {}", end - 1, self.names.join(", ")),
            offset: start,
            end,
            top,
            bottom,
        }
    }
}
