//! An audit in sentences, escaped for one format.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::audit::outcome::{
    Audit, Basis, Component, Evidence, Finding, Floor, LibraryUse, Status, Target, TargetKind, Verdict,
    quoted, quoted_list, span,
};
use crate::base::console::counted;
use crate::review::report::Markup;
use crate::review::report::view::{List, remedy_sentence};

pub const COLUMNS: [&str; 5] = ["Library", "Evidence", "Built for", "Compared with", "Needs"];

#[derive(Serialize)]
pub struct Page {
    pub columns: [&'static str; 5],
    pub targets: List<TargetView>,
}

#[derive(Serialize)]
pub struct TargetView {
    pub kind: &'static str,
    pub name: String,
    pub verdict: Verdict,
    pub headline: String,
    /// The sentences on which releases the target needs, and which libraries it holds.
    pub facts: Vec<String>,
    pub groups: List<Group>,
    pub pins: Vec<String>,
    pub components: List<ComponentView>,
    pub notes: List<String>,
}

/// The findings of one component that concern the same versions of one library.
#[derive(Serialize)]
pub struct Group {
    pub status: Status,
    pub label: &'static str,
    pub library: String,
    pub title: String,
    pub entries: List<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    pub id: &'static str,
    pub item: String,
    pub change: String,
    pub effect: String,
}

#[derive(Serialize)]
pub struct ComponentView {
    pub title: String,
    pub rows: List<[String; 5]>,
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    product: &'a str,
    markup: Markup,
    /// The most entries of any list.
    most: usize,
}

impl Page {
    pub fn new(audit: &Audit, product: &str, markup: Markup, most: usize) -> Self {
        let builder = Builder { product, markup, most };
        let view = |target: &Target| {
            builder
                .target(target, &audit.findings.iter().filter(|it| it.target == target.target).collect_vec())
        };
        Self { columns: COLUMNS, targets: List::new(most, &audit.targets, view) }
    }
}

impl Builder<'_> {
    fn target(self, target: &Target, findings: &[&Finding]) -> TargetView {
        let groups = findings.chunk_by(|one, next| {
            let key = |it: &'_ Finding| (it.status, it.evidence, it.built_for.clone(), it.against.clone());
            key(one) == key(next)
                && one.component == next.component
                && one.cause.heading().library == next.cause.heading().library
        });
        let facts = needs(&target.needs).into_iter().chain(installed(target));
        TargetView {
            kind: match target.kind {
                TargetKind::Environment => "Environment",
                TargetKind::Folder => "Folder",
                TargetKind::Wheel => "Wheel",
                TargetKind::Binary => "Binary",
            },
            name: self.markup.code(&target.target),
            verdict: target.verdict,
            headline: self.markup.text(&self.headline(target.verdict, findings)),
            facts: facts.map(|fact| self.markup.prose(&fact)).collect(),
            groups: List::new(self.most, groups, |group| self.group(group)),
            pins: target.pins.iter().map(|pin| self.markup.code(pin)).collect(),
            components: List::new(self.most, &target.components, |component| self.component(component)),
            notes: List::new(self.most, &target.notes, |note| self.markup.prose(note)),
        }
    }

    fn headline(self, verdict: Verdict, findings: &[&Finding]) -> String {
        let count = |status| findings.iter().filter(|finding| finding.status == status).count();
        let breaks = |status| counted(count(status), "break");
        let mut headline = match verdict {
            Verdict::Hit if count(Status::Possible) > 0 => {
                format!("hit by {}, and perhaps by {} more", breaks(Status::Hit), count(Status::Possible))
            }
            Verdict::Hit => format!("hit by {}", breaks(Status::Hit)),
            Verdict::Possible => format!("may be hit by {}", breaks(Status::Possible)),
            Verdict::NotKnown => "not known".to_owned(),
            Verdict::NoKnownBreak => "no known break".to_owned(),
            Verdict::Unrelated => format!("nothing in it uses a library of {}", self.product),
        };
        if count(Status::Handled) > 0 {
            headline += &format!("; {} handled by the bindings", breaks(Status::Handled));
        }
        headline
    }

    fn group(self, findings: &[&Finding]) -> Group {
        let Finding { component, product, built_for, against, status, evidence, cause, .. } = findings[0];
        let library = cause.heading().library;
        let built = span(product, built_for);
        let built = if built.is_empty() { built } else { format!(", built for {built},") };
        let loaded =
            if against.is_empty() { String::new() } else { format!(" of {}", span(product, against)) };
        let evidence = noun_of(*evidence);
        let title =
            format!("{}{built} on {}{loaded} (by its {evidence}s)", quoted(component), quoted(library));
        Group {
            status: *status,
            label: match status {
                Status::Hit => "Hit",
                Status::Possible => "Possible",
                Status::Handled => "Handled",
            },
            library: self.markup.text(library),
            title: self.markup.prose(&title),
            entries: List::new(self.most, findings, |finding| self.entry(finding)),
        }
    }

    fn entry(self, finding: &Finding) -> Entry {
        let heading = finding.cause.heading();
        let is_itself = heading.functions.is_empty() || heading.functions == [heading.item];
        let functions =
            if is_itself { String::new() } else { format!(" in {}", quoted_list(heading.functions, 4)) };
        let effect = match finding.handling {
            Some(remedy) => format!("The bindings {}.", remedy_sentence(remedy)),
            None if finding.status == Status::Handled => {
                "The portable bindings translate the call, or refuse it with an error.".to_owned()
            }
            None => format!("The caller {}.", finding.effect),
        };
        Entry {
            id: heading.id,
            item: self.markup.code(heading.item),
            change: self.markup.prose(&format!("{}{functions}: {}", quoted(heading.item), heading.summary)),
            effect: self.markup.prose(&effect),
        }
    }

    fn component(self, component: &Component) -> ComponentView {
        let known = component.libraries.iter().filter(|usage| !usage.portable && !usage.built_for.is_empty());
        let sources = known.map(|usage| &usage.built_for_from).unique().join(", ");
        let told = if sources.is_empty() { sources } else { format!(" (release told by {sources})") };
        ComponentView {
            title: self.markup.prose(&format!("{}{told}", quoted(&component.name))),
            rows: List::new(self.most, &component.libraries, |usage| {
                row(usage).map(|cell| self.markup.prose(&cell))
            }),
        }
    }
}

fn row(usage: &LibraryUse) -> [String; 5] {
    let evidence = match usage.evidence {
        Evidence::LinkedIn => "linked in".to_owned(),
        evidence => counted(usage.functions.len(), noun_of(evidence)),
    };
    let built = match usage.built_for.as_slice() {
        _ if usage.portable => "any (portable)".to_owned(),
        [] => "not known".to_owned(),
        releases => span(&usage.product, releases),
    };
    let against = span("", &usage.against);
    let compared = match usage.against_from {
        Basis::Option => against,
        Basis::Installed => format!("{against}, installed"),
        Basis::Requirements if !against.is_empty() => format!("{against}, allowed"),
        Basis::EveryVersion => format!("{against}, all known"),
        Basis::OwnCopy => "its own copy".to_owned(),
        Basis::NotInstalled | Basis::UnknownFile | Basis::Requirements => "nothing".to_owned(),
    };
    let needs = usage.needs.as_ref().map(|floor| {
        let Floor { library, release, version, functions, .. } = floor;
        let version = version.iter().filter(|version| **version != release.to_string());
        let version = String::from_iter(version.map(|version| format!(" ({library} {version})")));
        match functions.as_slice() {
            [] if floor.oldest_known => format!("{release}, the oldest known"),
            [] => release.to_string(),
            _ if floor.certain => format!("{release}{version} for {}", quoted_list(functions, 2)),
            _ => format!("{release}{version} if it calls {}", quoted_list(functions, 1)),
        }
    });
    [usage.library.clone(), evidence, built, compared, needs.unwrap_or_default()]
}

fn noun_of(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Records => "record",
        Evidence::Imports => "import",
        Evidence::Dlsym | Evidence::LinkedIn => "dlsym name",
    }
}

/// "Needs CUDA 12.4 or later: `driver` 12.4 (for `cuFuncGetParamInfo`), `nvrtc` 11.8", for each product.
fn needs(floors: &[Floor]) -> Vec<String> {
    let mut by_product: BTreeMap<&str, Vec<&Floor>> = BTreeMap::new();
    floors.iter().for_each(|floor| by_product.entry(&floor.product).or_default().push(floor));
    let cause = |floor: &Floor| match &floor.through {
        Some(user) => format!(" (for `{user}`)"),
        None if floor.functions.is_empty() => String::new(),
        None => format!(" (for {})", quoted_list(&floor.functions, 1)),
    };
    let sentences = by_product.into_iter().filter_map(|(product, floors)| {
        let start = format!("Needs {product} {} or later", floors.iter().map(|floor| floor.release).max()?);
        let parts = floors.iter().map(|it| format!("`{}` {}{}", it.library, it.release, cause(it)));
        Some(match floors.as_slice() {
            [only] if only.library == product => start + &cause(only),
            _ => format!("{start}: {}", parts.format(", ")),
        })
    });
    sentences.collect()
}

fn installed(target: &Target) -> Option<String> {
    const MOST_SHOWN: usize = 30;
    let parts = target.installed.iter().take(MOST_SHOWN).map(|it| {
        let releases = span(&it.product, &it.releases);
        match &it.version {
            Some(version) if releases.is_empty() => format!("`{}` {version} (not known)", it.library),
            Some(version) if it.product == it.library => format!("`{}` {version}", it.library),
            Some(version) => format!("`{}` {version} ({releases})", it.library),
            None if releases.is_empty() => format!("`{}` (not known)", it.library),
            None => format!("`{}` ({releases}, by its symbols)", it.library),
        }
    });
    let more = (target.installed.len() > MOST_SHOWN)
        .then(|| format!("{} more", target.installed.len() - MOST_SHOWN));
    (!target.installed.is_empty()).then(|| format!("Has {}", parts.chain(more).join(", ")))
}
