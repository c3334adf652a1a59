//! One function, type or constant across all releases.

use std::collections::BTreeSet;

use super::library::{self, Scope};
use super::{Finding, Severity, Sides, wording};
use crate::base::console::counted;
use crate::base::error::{Error, Result};
use crate::compat::layout::{Declarations, constants};
use crate::model::release::Release;
use crate::model::{Catalog, Kind, Target, Type};
use crate::spec::Specs;

/// A name in one library.
pub struct Timeline {
    pub library: String,
    pub spans: Vec<Span>,
    /// The patches in which the item differs from their pin. Their findings describe the change from the pin
    /// to the patch.
    pub patches: Vec<Span>,
}

/// Releases over which the item does not change.
pub struct Span {
    pub first: Release,
    pub last: Release,
    /// `None` where the library does not declare it.
    pub declaration: Option<String>,
    /// What the release `first` changed in the item, or broke in a type that the item passes.
    pub findings: Vec<Finding>,
}

pub fn timelines(specs: &Specs, catalog: &Catalog, name: &str) -> Result<Vec<Timeline>> {
    let mut timelines = Vec::new();
    let mut known_names = BTreeSet::new();
    for spec in &specs.libraries {
        let library = spec.name.as_str();
        let [pins, patches] = [catalog.pins_of(library), catalog.patches_of(library)].map(|versions| {
            Vec::from_iter(versions.iter().map(|(release, model)| (*release, Declarations::new(model))))
        });
        if pins.iter().chain(&patches).all(|(_, side)| describe(side, name).is_none()) {
            known_names.extend(all_names(&pins).into_iter().map(str::to_owned));
            continue;
        }
        let changes = |old: Option<&(Release, Declarations)>, new: &Declarations| {
            old.map(|(_, old)| library::compare(Some(spec), Sides { old, new }, Scope::All))
                .unwrap_or_default()
        };
        let mut spans: Vec<Span> = Vec::new();
        for (nth, &(release, ref side)) in pins.iter().enumerate() {
            let changes = changes(pins[..nth].last(), side);
            let next = span(release, side, name, changes);
            match spans.last_mut() {
                Some(span) if span.declaration == next.declaration && next.findings.is_empty() => {
                    span.last = release
                }
                _ => spans.push(next),
            }
        }
        let differs = |patch: &Span| {
            let pin = spans.iter().rfind(|span| span.first.without_patch() <= patch.first);
            !patch.findings.is_empty() || pin.is_some_and(|pin| pin.declaration != patch.declaration)
        };
        let patches = patches.iter().map(|(patch, side)| {
            let pin = pins.iter().find(|(pin, _)| pin.without_patch() == patch.without_patch());
            span(*patch, side, name, changes(pin, side))
        });
        let patches = patches.filter(differs).collect();
        timelines.push(Timeline { library: library.to_owned(), spans, patches });
    }
    if timelines.is_empty() {
        return Err(Error::new(format!("no release declares `{name}`"))
            .help("give the C name of a function, type, enumerator or constant")
            .suggest(name, known_names.iter().map(String::as_str)));
    }
    Ok(timelines)
}

fn span<'a>(release: Release, side: &Declarations<'a>, name: &'a str, changes: Vec<Finding>) -> Span {
    let names = other_names(side, name);
    let concerns = |finding: &Finding| {
        let passes = finding.is_breaking() && finding.functions.iter().any(|it| names.contains(&**it));
        finding.severity != Severity::Added && (names.contains(&*finding.item) || passes)
    };
    let findings = changes.into_iter().filter(concerns).collect();
    Span { first: release, last: release, declaration: describe(side, name), findings }
}

/// `name` and its typedefs and tag, any of which a finding may use.
fn other_names<'a>(side: &Declarations<'a>, name: &'a str) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::from([name]);
    names.extend(side.index.definition_named(name).into_iter().flat_map(|item| side.names(item)));
    names
}

fn describe(side: &Declarations<'_>, name: &str) -> Option<String> {
    if let Some(named) = constants::look_up(&side.index, name, Target::Linux) {
        return (!named.item.foreign).then(|| format!("{name} = {}", wording::value(&side.index, &named)));
    }
    let index = &side.index;
    let aliased = || {
        side.items()
            .find(|it| matches!(&it.kind, Kind::Function(it) if it.aliases.iter().any(|it| it == name)))
    };
    let item = index
        .value_item(name)
        .or_else(|| index.type_item(name))
        .or_else(|| side.symbol(name).map(|(item, _)| item))
        .or_else(aliased)
        .or_else(|| side.items().find(|item| item.name == name))
        .filter(|item| !item.foreign)?;
    let text = match (&item.kind, index.definition_named(name).map(|definition| &definition.kind)) {
        (Kind::Function(function), _) => function.signature.prototype_with_lens(&function.symbol),
        (Kind::Inline(signature), _) => format!("inline {}", signature.prototype_with_lens(name)),
        (Kind::Variable(variable), _) => variable.ty.declare(name),
        (Kind::Unbound(unbound), _) => format!("declared, but not bound: {}", unbound.reason),
        (_, Some(Kind::Enum(it))) => format!("enum, {}", counted(it.enumerators.len(), "enumerator")),
        (_, Some(Kind::Record(record))) => {
            let keyword = if record.union { "union" } else { "struct" };
            let on = |target| index.layout(&Type::Named(name.to_owned()), target);
            match on(Target::Linux).zip(on(Target::Windows)) {
                Some((linux, windows)) => {
                    let fields = counted(index.members(record, Target::Linux).len(), "field");
                    let differs = linux.size != windows.size;
                    let windows =
                        if differs { format!(" ({} on Windows)", windows.size) } else { String::new() };
                    format!("{keyword}, {} bytes{windows}, alignment {}, {fields}", linux.size, linux.align)
                }
                None => format!("opaque {keyword}"),
            }
        }
        _ => wording::definition(item),
    };
    Some(if item.deprecated { text + ", deprecated" } else { text })
}

fn all_names<'a>(pins: &[(Release, Declarations<'a>)]) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for item in pins.iter().flat_map(|(_, side)| side.items()) {
        names.insert(item.name.as_str());
        if let Kind::Enum(definition) = &item.kind {
            names.extend(definition.enumerators.iter().map(|enumerator| enumerator.name.as_str()));
        }
    }
    names
}
