//! An audit in sentences, escaped for one format.

use itertools::Itertools;
use serde::Serialize;

use super::facts;
use super::table::{self, COLUMNS};
use crate::audit::outcome::{
    AskedMachine, Audit, Cause, Component, Evidence, Finding, Status, Target, TargetKind, Verdict, quoted,
    quoted_list, span,
};
use crate::base::console::counted;
use crate::review::report::Markup;
use crate::review::report::view::{List, remedy_sentence};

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
    pub advice: List<String>,
    pub doubts: List<String>,
    /// Empty unless the report is verbose.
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
    pub gpu_code: List<String>,
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    product: &'a str,
    machine: Option<&'a AskedMachine>,
    is_verbose: bool,
    markup: Markup,
    /// The most entries of any list.
    most: usize,
}

impl Page {
    pub fn new(audit: &Audit, product: &str, is_verbose: bool, markup: Markup, most: usize) -> Self {
        let builder = Builder { product, machine: audit.machine.as_ref(), is_verbose, markup, most };
        let view = |target: &Target| {
            builder.target(target, &Vec::from_iter(&audit.findings[target.findings.clone()]))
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
                && one.advice.is_some() == next.advice.is_some()
                && (one.advice.is_some() || one.cause.heading().library == next.cause.heading().library)
        });
        let sentences = |all: &[String]| List::new(self.most, all, |sentence| self.markup.prose(sentence));
        let components = target.components.iter().filter(|_| self.is_verbose);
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
            facts: facts::sentences(target).iter().map(|fact| self.markup.prose(fact)).collect(),
            groups: List::new(self.most, groups, |group| self.group(group)),
            pins: target.pins.iter().map(|pin| self.markup.code(pin)).collect(),
            advice: sentences(&target.advice),
            doubts: sentences(&target.doubts),
            components: List::new(self.most, components, |component| self.component(component)),
            notes: sentences(&target.remarks),
        }
    }

    fn headline(self, verdict: Verdict, findings: &[&Finding]) -> String {
        // A break that is found for two releases that the binary may be built for is one break.
        let count = |status| {
            let alike = findings.iter().filter(|finding| finding.status == status);
            alike
                .map(|it| (&it.component, it.cause.heading().library, it.cause.heading().item))
                .unique()
                .count()
        };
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
        if let Some(AskedMachine { driver, gpus }) = self.machine.filter(|_| verdict != Verdict::Unrelated) {
            headline.extend(driver.iter().map(|driver| format!(" with driver {driver}")));
            headline.extend((!gpus.is_empty()).then(|| format!(" on GPU {}", gpus.iter().join(", "))));
        }
        if count(Status::Accepted) > 0 {
            headline += &format!("; {} accepted", breaks(Status::Accepted));
        }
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
        let title = match (evidence, cause) {
            (Evidence::Machine, _) => "the machine".to_owned(),
            (Evidence::Files | Evidence::GpuCode, _) => quoted(component),
            (_, Cause::Missing(_)) if built.is_empty() && findings[0].advice.is_some() => quoted(component),
            _ => {
                let evidence = table::noun_of(*evidence);
                format!("{}{built} on {}{loaded} (by its {evidence}s)", quoted(component), quoted(library))
            }
        };
        Group {
            status: *status,
            label: match status {
                Status::Hit => "Hit",
                Status::Possible => "Possible",
                Status::Accepted => "Accepted",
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
        let reason =
            finding.reason.iter().map(|reason| format!(" Accepted because: {}", self.markup.text(reason)));
        Entry {
            id: heading.id,
            item: self.markup.code(heading.item),
            change: self.markup.prose(&format!("{}{functions}: {}", quoted(heading.item), heading.summary)),
            effect: self.markup.prose(&effect) + &String::from_iter(reason),
        }
    }

    fn component(self, component: &Component) -> ComponentView {
        let known = component.libraries.iter().filter(|usage| !usage.portable && !usage.built_for.is_empty());
        let sources = known.map(|usage| &usage.built_for_from).unique().join(", ");
        let told = if sources.is_empty() { sources } else { format!(" (release told by {sources})") };
        ComponentView {
            title: self.markup.prose(&format!("{}{told}", quoted(&component.name))),
            rows: List::new(self.most, &component.libraries, |usage| {
                table::row(usage).map(|cell| self.markup.prose(&cell))
            }),
            gpu_code: List::new(self.most, &component.gpu_code, |code| {
                self.markup.prose(&table::gpu_code(code))
            }),
        }
    }
}
