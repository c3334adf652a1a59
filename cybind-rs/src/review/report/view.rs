//! A comparison arranged for reading. Each string is finished markup, which templates print as it is.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::byte_map::ByteMap;
use super::groups::{count_causes, group_title, groups, is_type};
use super::markup::Markup;
use crate::base::console::counted;
use crate::review::layout_diff::{
    Change, Comparison, FieldChange, Finding, Place, Remedy, Rule, Severity, Uncompared, layout_change,
    listed,
};

const MOST_FUNCTIONS: usize = 8;

#[derive(Serialize)]
pub struct Report {
    /// The title is escaped, but has no markup of its own.
    pub title: String,
    pub old: String,
    pub new: String,
    pub headline: String,
    pub libraries: BTreeSet<String>,
    pub counts: Vec<(&'static str, usize)>,
    /// The first screen: one line for each breaking type, and one for each group of breaking symbols or
    /// values.
    pub overview: List<Row>,
    /// The same for the breaks that a spec acknowledges as recurring.
    pub recurring: List<Row>,
    pub held: List<Row>,
    pub groups: List<Group>,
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

impl<T> List<T> {
    /// Shows the first `most` of `all`, and counts the rest.
    pub fn new<A>(most: usize, all: impl IntoIterator<Item = A>, show: impl Fn(A) -> T) -> Self {
        let mut all = all.into_iter();
        Self { shown: all.by_ref().take(most).map(show).collect(), more: all.count() }
    }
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
pub struct Group {
    pub library: String,
    /// "Breaking" or "Recurring".
    pub kind: &'static str,
    pub title: String,
    pub entries: List<Entry>,
    /// The notes that all entries have in common.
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

/// A list of one library's names, such as its new functions.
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
        let groups = groups(comparison);
        let overview = |recurring: bool| {
            let groups = groups.iter().filter(|group| group[0].recurring == recurring);
            List::new(most, groups.flat_map(|group| builder.overview(group)), |row| row)
        };
        Self {
            title: markup.text(&format!("{} to {}", comparison.old, comparison.new)),
            headline: headline(comparison),
            libraries: comparison.findings.iter().map(|finding| markup.text(&finding.library)).collect(),
            counts: Severity::ALL.map(|severity| (severity.name(), of(severity).count())).into(),
            overview: overview(false),
            recurring: overview(true),
            held: List::new(most, held, |finding| builder.held(finding)),
            groups: List::new(most, &groups, |group| builder.group(group)),
            source: List::new(most, of(Severity::Source), |finding| builder.row(finding)),
            compatible: List::new(most, compatible, |finding| builder.row(finding)),
            added: builder.additions(&of(Severity::Added).collect_vec()),
            not_compared: builder.not_compared(&comparison.not_compared),
            not_compared_count: comparison.not_compared.len(),
            old,
            new,
        }
    }
}

/// "1 breaking (3 items), 5 recurring, 0 source, 25 compatible, 90 added." Breaks count by their causes.
pub fn headline(comparison: &Comparison) -> String {
    let of = |severity| comparison.findings.iter().filter(move |finding| finding.severity == severity);
    let (recurring, new): (Vec<_>, Vec<_>) = of(Severity::Breaking).partition(|finding| finding.recurring);
    let breaks = |findings: &[&Finding], word: &str| match count_causes(findings) {
        causes if causes == findings.len() => format!("{causes} {word}"),
        causes => format!("{causes} {word} ({} items)", findings.len()),
    };
    let recurring = (!recurring.is_empty()).then(|| breaks(&recurring, "recurring"));
    let others =
        Severity::ALL[1..].iter().map(|severity| format!("{} {}", of(*severity).count(), severity.name()));
    let counts =
        [breaks(&new, Severity::Breaking.name())].into_iter().chain(recurring).chain(others).join(", ");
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
    /// A row without the details, as a table shows it.
    fn line(&self, finding: &Finding) -> Row {
        let shows_functions = is_type(finding) || finding.rule == Rule::ValueChanged;
        let functions = if shows_functions { listed(&finding.functions, 3) } else { String::new() };
        Row {
            library: self.markup.text(&finding.library),
            item: self.markup.code(&finding.item),
            rule: finding.rule.id(),
            meaning: finding.rule.meaning(),
            summary: self.markup.prose(&finding.summary),
            others: self.markup.prose(&functions),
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

    fn overview(&self, group: &[&Finding]) -> Vec<Row> {
        let brief = |finding: &&Finding| {
            let row = self.line(finding);
            let layout = finding.layout.map(layout_change).filter(|change| !change.is_empty());
            match layout.filter(|_| finding.platform.is_none()) {
                Some(layout) => Row { summary: self.markup.text(&layout), ..row },
                None => row,
            }
        };
        if is_type(group[0]) || group.len() <= 2 {
            return group.iter().map(brief).collect();
        }
        let items: Vec<&str> = group.iter().map(|finding| finding.item.as_str()).collect();
        let (item, summary) = (self.markup.prose(&listed(&items, 1)), group_title(group));
        vec![Row { item, summary, others: String::new(), ..self.line(group[0]) }]
    }

    fn held(&self, finding: &Finding) -> Row {
        let mut holders =
            finding.held_by.iter().map(|holder| format!("`{}` ({} bytes)", holder.item, holder.size));
        let layout = finding.layout.map(layout_change).filter(|change| !change.is_empty());
        Row {
            summary: self.markup.prose(layout.as_ref().unwrap_or(&finding.summary)),
            others: self.markup.prose(&holders.join(", ")),
            ..self.row(finding)
        }
    }

    fn group(&self, group: &[&Finding]) -> Group {
        let mut entries = List::new(self.most, group, |finding| {
            let changed = finding.fields.iter().filter(|field| field.change != Change::Same);
            let fields = List::new(self.most, changed, |field| self.field(field));
            Entry { row: self.row(finding), notes: self.notes(finding), fields }
        });
        let mut notes = self.notes(group[0]);
        notes.retain(|note| entries.shown.iter().all(|entry| entry.notes.contains(note)));
        entries.shown.iter_mut().for_each(|entry| entry.notes.retain(|note| !notes.contains(note)));
        let (root, embedders) = (group[0].root(), group.iter().filter(|it| !it.caused_by.is_empty()).count());
        let title = match group {
            [only] => format!("`{}`", only.item),
            _ if !is_type(group[0]) => group_title(group),
            _ if embedders == 0 => format!("`{root}`"),
            _ => format!("`{root}`, and {} built on it", counted(embedders, "type")),
        };
        let (library, title) = (self.markup.text(&group[0].library), self.markup.prose(&title));
        Group {
            library,
            kind: if group[0].recurring { "Recurring" } else { "Breaking" },
            title,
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
            note("Acknowledged:".to_owned(), &reason.split_whitespace().join(" "));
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
            names: List::new(self.most, items, |item| self.markup.code(item)),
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
                    names: List::new(self.most, &names, |finding| self.markup.code(&finding.item)),
                }));
            }
        }
        additions
    }
}
