//! A comparison arranged for reading. Each string is finished markup, which templates print as it is.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::byte_map::ByteMap;
use super::markup::Markup;
use super::stories::{is_type, series_title, stories};
use crate::base::console::counted;
use crate::review::layout_diff::{
    Change, Comparison, FieldChange, Finding, Place, Remedy, Rule, Severity, Uncompared, layout_change,
    listed,
};

const MOST_FUNCTIONS: usize = 8;

#[derive(Serialize)]
pub struct Report {
    /// Holds no tags.
    pub title: String,
    pub old: String,
    pub new: String,
    pub headline: String,
    pub libraries: BTreeSet<String>,
    pub counts: Vec<(&'static str, usize)>,
    /// The first screen: one line for each breaking type and each series of breaking symbols or values.
    pub glance: List<Row>,
    pub held: List<Row>,
    pub stories: List<Story>,
    pub source: List<Row>,
    pub compatible: List<Row>,
    pub added: Vec<Names>,
    pub not_compared: Vec<Names>,
    pub not_compared_count: usize,
}

/// The start of a list that may be too long.
#[derive(Serialize)]
pub struct List<T> {
    pub shown: Vec<T>,
    pub more: usize,
}

#[derive(Serialize)]
pub struct Row {
    pub library: String,
    pub item: String,
    pub rule: &'static str,
    pub meaning: &'static str,
    pub summary: String,
    /// The functions that are hurt, or the parents that hold the item.
    pub others: String,
    pub declarations: Vec<String>,
    pub map: Option<ByteMap>,
}

/// One cause, and all that it breaks.
#[derive(Serialize)]
pub struct Story {
    pub library: String,
    pub title: String,
    pub entries: List<Entry>,
    /// What is true of every entry.
    pub notes: Vec<Note>,
}

#[derive(Serialize)]
pub struct Entry {
    pub row: Row,
    pub notes: Vec<Note>,
    pub fields: List<FieldRow>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Note {
    pub label: String,
    pub text: String,
}

#[derive(Serialize)]
pub struct FieldRow {
    pub name: String,
    pub change: &'static str,
    pub old: String,
    pub new: String,
}

/// Names of one library, of which one thing is true.
#[derive(Serialize)]
pub struct Names {
    pub library: String,
    /// "3 functions"
    pub what: String,
    pub names: List<String>,
}

struct Builder {
    markup: Markup,
    most: usize,
    old: String,
    new: String,
}

impl Report {
    /// No list is longer than `most`.
    pub fn new(comparison: &Comparison, markup: Markup, most: usize) -> Self {
        let (old, new) = (markup.label(&comparison.old), markup.label(&comparison.new));
        let builder = Builder { markup, most, old: old.clone(), new: new.clone() };
        let of = |severity| comparison.findings.iter().filter(move |finding| finding.severity == severity);
        let (held, compatible): (Vec<_>, Vec<_>) =
            of(Severity::Compatible).partition(|it| it.rule == Rule::GrowthHeld);
        let stories = stories(comparison);
        Self {
            title: markup.text(&format!("{} to {}", comparison.old, comparison.new)),
            headline: headline(comparison),
            libraries: comparison.findings.iter().map(|finding| markup.text(&finding.library)).collect(),
            counts: Severity::ALL.map(|severity| (severity.name(), of(severity).count())).into(),
            glance: builder.list(stories.iter().flat_map(|story| builder.glance(story)), |row| row),
            held: builder.list(held, |finding| builder.held(finding)),
            stories: builder.list(&stories, |story| builder.story(story)),
            source: builder.list(of(Severity::Source), |finding| builder.row(finding)),
            compatible: builder.list(compatible, |finding| builder.row(finding)),
            added: builder.additions(&of(Severity::Added).collect::<Vec<_>>()),
            not_compared: builder.not_compared(&comparison.not_compared),
            not_compared_count: comparison.not_compared.len(),
            old,
            new,
        }
    }
}

/// "3 breaking, 0 source, 25 compatible, 90 added."
pub fn headline(comparison: &Comparison) -> String {
    let count = |severity| comparison.findings.iter().filter(|finding| finding.severity == severity).count();
    let counts = Severity::ALL.map(|severity| format!("{} {}", count(severity), severity.name())).join(", ");
    let unseen = counted(comparison.not_compared.len(), "declaration");
    match (comparison.findings.is_empty(), comparison.not_compared.is_empty()) {
        (true, true) => "No findings: the two sides declare the same.".to_owned(),
        (true, false) => format!("No findings, and {unseen} not compared."),
        (false, true) => format!("{counts}."),
        (false, false) => format!("{counts}. {unseen} not compared."),
    }
}

pub fn remedy_sentence(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Unguarded => "do not guard against it",
        Remedy::OtherFile => "refuse to load the other release's library, whose file has another name",
        Remedy::Refuse => "refuse, with an error, what the library cannot serve",
        Remedy::Translate => "translate between the layouts",
        Remedy::OldSymbolKept => "need do nothing, because the vendor keeps the old symbol",
        Remedy::Unaffected => "are not affected",
    }
}

impl Builder {
    fn list<A, T>(&self, all: impl IntoIterator<Item = A>, make: impl Fn(A) -> T) -> List<T> {
        let mut all = all.into_iter();
        List { shown: all.by_ref().take(self.most).map(make).collect(), more: all.count() }
    }

    /// What a table shows.
    fn line(&self, finding: &Finding) -> Row {
        let most = if is_type(finding) || finding.rule == Rule::ValueChanged { 3 } else { 0 };
        Row {
            library: self.markup.text(&finding.library),
            item: self.markup.code(&finding.item),
            rule: finding.rule.id(),
            meaning: finding.rule.meaning(),
            summary: self.markup.prose(&finding.summary),
            others: if most == 0 {
                String::new()
            } else {
                self.markup.prose(&listed(&finding.functions, most))
            },
            declarations: Vec::new(),
            map: None,
        }
    }

    fn row(&self, finding: &Finding) -> Row {
        let is_prototype = finding.functions == [finding.item.as_str()];
        let sides = finding.declaration.iter().filter(|_| is_prototype);
        let mut line = self.line(finding);
        if let Some(bindings) = finding.bindings.filter(|_| !finding.is_breaking()) {
            for (side, remedy) in [(&self.old, bindings.old_code), (&self.new, bindings.new_code)] {
                if remedy != Remedy::Unaffected {
                    line.summary += &format!("; our bindings for {side} {}", remedy_sentence(remedy));
                }
            }
        }
        Row {
            declarations: sides.flat_map(|it| [&it.old, &it.new]).map(|it| self.markup.code(it)).collect(),
            map: (self.markup == Markup::Html).then(|| ByteMap::new(finding)).flatten(),
            ..line
        }
    }

    fn glance(&self, story: &[&Finding]) -> Vec<Row> {
        let brief = |finding: &&Finding| {
            let row = self.line(finding);
            let layout = finding.layout.map(layout_change).filter(|change| !change.is_empty());
            match layout.filter(|_| finding.platform.is_none()) {
                Some(layout) => Row { summary: self.markup.text(&layout), ..row },
                None => row,
            }
        };
        if is_type(story[0]) || story.len() <= 2 {
            return story.iter().map(brief).collect();
        }
        let items: Vec<&str> = story.iter().map(|finding| finding.item.as_str()).collect();
        let (item, summary) = (self.markup.prose(&listed(&items, 1)), series_title(story));
        vec![Row { item, summary, others: String::new(), ..self.line(story[0]) }]
    }

    fn held(&self, finding: &Finding) -> Row {
        let holders =
            finding.held_by.iter().map(|holder| format!("`{}` ({} bytes)", holder.item, holder.size));
        let layout = finding.layout.map(layout_change).filter(|change| !change.is_empty());
        Row {
            summary: self.markup.prose(layout.as_ref().unwrap_or(&finding.summary)),
            others: self.markup.prose(&holders.collect::<Vec<_>>().join(", ")),
            ..self.row(finding)
        }
    }

    fn story(&self, story: &[&Finding]) -> Story {
        let mut entries = self.list(story, |finding| Entry {
            row: self.row(finding),
            notes: self.notes(finding),
            fields: self
                .list(finding.fields.iter().filter(|it| it.change != Change::Same), |it| self.field(it)),
        });
        let mut notes = self.notes(story[0]);
        notes.retain(|note| entries.shown.iter().all(|entry| entry.notes.contains(note)));
        entries.shown.iter_mut().for_each(|entry| entry.notes.retain(|note| !notes.contains(note)));
        let title = match story {
            [only] => format!("`{}`", only.item),
            _ if is_type(story[0]) => {
                match story.iter().filter(|finding| !finding.caused_by.is_empty()).count() {
                    0 => format!("`{}`", story[0].root()),
                    embedders => {
                        format!("`{}`, and {} built on it", story[0].root(), counted(embedders, "type"))
                    }
                }
            }
            _ => series_title(story),
        };
        Story {
            library: self.markup.text(&story[0].library),
            title: self.markup.prose(&title),
            entries,
            notes,
        }
    }

    fn notes(&self, finding: &Finding) -> Vec<Note> {
        let (old, new) = (&self.old, &self.new);
        let mut notes = Vec::new();
        let mut note = |label: String, text: &str| notes.push(Note { label, text: self.markup.prose(text) });
        if !finding.functions.is_empty() && finding.functions != [finding.item.as_str()] {
            let most = if self.markup == Markup::Html { usize::MAX } else { MOST_FUNCTIONS };
            note("Functions:".to_owned(), &listed(&finding.functions, most));
        }
        if let Some(effects) = &finding.effects {
            note(format!("Code built for {old} on a {new} library"), &effects.old_code);
            note(format!("Code built for {new} on a {old} library"), &effects.new_code);
        }
        match finding.bindings {
            Some(both) if both.old_code == both.new_code => {
                note("Our bindings".to_owned(), remedy_sentence(both.old_code));
            }
            Some(each) => {
                note(format!("Our bindings for {old}"), remedy_sentence(each.old_code));
                note(format!("Our bindings for {new}"), remedy_sentence(each.new_code));
            }
            None => {}
        }
        if let Some(reason) = &finding.acknowledged {
            note("Acknowledged:".to_owned(), &reason.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        notes
    }

    fn field(&self, field: &FieldChange) -> FieldRow {
        let place = |place: &Option<Place>| match place {
            Some(Place { ty, bits: Some(bits), .. }) => {
                format!("`{ty}:{}` at bit {}", bits.width, bits.offset)
            }
            Some(Place { ty, offset, size, .. }) => {
                format!("`{ty}` at {offset}, {}", counted(*size as usize, "byte"))
            }
            None => String::new(),
        };
        FieldRow {
            name: self.markup.code(field.name()),
            change: field.change.name(),
            old: self.markup.prose(&place(&field.old)),
            new: self.markup.prose(&place(&field.new)),
        }
    }

    fn not_compared(&self, declarations: &[Uncompared]) -> Vec<Names> {
        let mut groups: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        for Uncompared { library, item, reason } in declarations {
            groups.entry((library, reason)).or_default().push(item);
        }
        let names = |((library, reason), items): ((&str, &str), Vec<&str>)| Names {
            library: self.markup.text(library),
            what: self.markup.prose(&format!("{} ({reason})", counted(items.len(), "declaration"))),
            names: self.list(items, |item| self.markup.code(item)),
        };
        groups.into_iter().map(names).collect()
    }

    fn additions(&self, added: &[&Finding]) -> Vec<Names> {
        let kinds = [
            (Rule::LibraryAdded, "library"),
            (Rule::FunctionAdded, "function"),
            (Rule::TypeAdded, "type"),
            (Rule::ConstantAdded, "constant"),
        ];
        let mut additions = Vec::new();
        for library in added.chunk_by(|one, next| one.library == next.library) {
            for (rule, noun) in kinds {
                let names: Vec<_> = library.iter().filter(|finding| finding.rule == rule).collect();
                additions.extend(names.first().map(|first| Names {
                    library: self.markup.text(&first.library),
                    what: counted(names.len(), noun),
                    names: self.list(&names, |finding| self.markup.code(&finding.item)),
                }));
            }
        }
        additions
    }
}
