//! The user's file of accepted findings, which lets a team turn on the gate before it has fixed everything.

use std::cell::Cell;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::notes::Notes;
use super::outcome::{Finding, Status};
use crate::base::error::{Error, Result};
use crate::base::files::read_text;
use crate::headers::wheels::normalized;
use crate::spec::{self, Source};

#[derive(Default)]
pub struct Accepted {
    source: Source,
    entries: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    accepted: Vec<Spanned<Entry>>,
}

/// It accepts the findings that match all the keys that it has.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// A package's name, with or without its version, or a pattern for a binary's path.
    component: Option<String>,
    library: Option<String>,
    id: Option<String>,
    item: Option<String>,
    /// In place of the keys above: a part of a sentence under "Not known".
    not_known: Option<String>,
    reason: String,
    #[serde(skip)]
    is_used: Cell<bool>,
}

impl Accepted {
    pub fn read(path: &Path) -> Result<Self> {
        let source = Source { path: path.display().to_string(), text: read_text(path)? };
        let file: File = toml::from_str(&source.text).map_err(|error| spec::explain(&source, &error))?;
        let mistakes =
            file.accepted.iter().filter_map(|it| Some(source.error(it.span(), it.get_ref().mistake()?)));
        Error::check_all(mistakes)?;
        Ok(Self { source, entries: file.accepted })
    }

    pub(super) fn apply(&self, findings: &mut [Finding], notes: &mut Notes) {
        for finding in findings.iter_mut().filter(|finding| finding.status.is_harmful()) {
            if let Some(reason) = self.reason(|entry| entry.matches(finding)) {
                (finding.status, finding.reason) = (Status::Accepted, Some(reason.to_owned()));
            }
        }
        // Reports drop the backticks, so a part that is copied from one has none.
        let is_in = |doubt: &str, part: &String| doubt.replace('`', "").contains(&part.replace('`', ""));
        notes.accept_doubts(|doubt| {
            self.reason(|entry| entry.not_known.as_ref().is_some_and(|it| is_in(doubt, it)))
        });
    }

    /// The entries that have accepted nothing, as a warning.
    pub fn unused(&self) -> Option<Error> {
        let unused = self.entries.iter().filter(|entry| !entry.get_ref().is_used.get());
        let warnings = unused.map(|entry| self.source.error(entry.span(), "this entry accepts nothing"));
        Error::check_all(warnings).err().map(|all| all.help("remove it, or correct its keys"))
    }

    /// Marks every entry that `matches` as used, and returns the reason of the first.
    fn reason(&self, matches: impl Fn(&Entry) -> bool) -> Option<&str> {
        let matching =
            Vec::from_iter(self.entries.iter().map(Spanned::get_ref).filter(|entry| matches(entry)));
        matching.iter().for_each(|entry| entry.is_used.set(true));
        matching.first().map(|entry| entry.reason.trim())
    }
}

impl Entry {
    fn mistake(&self) -> Option<&'static str> {
        let keys = [&self.component, &self.library, &self.id, &self.item];
        let names_a_finding = keys.iter().any(|key| key.is_some());
        if self.reason.trim().is_empty() {
            Some("this entry gives no reason")
        } else if keys.into_iter().chain([&self.not_known]).flatten().any(|value| value.trim().is_empty()) {
            Some("a key of this entry is empty")
        } else if names_a_finding == self.not_known.is_some() {
            Some("an entry needs either `not_known`, or some of `component`, `library`, `id` and `item`")
        } else {
            None
        }
    }

    fn matches(&self, finding: &Finding) -> bool {
        let heading = finding.cause.heading();
        let fits = |key: &Option<String>, value: &str| {
            key.as_ref().is_none_or(|key| key == value || spec::matches(key, value))
        };
        let is_package = self.component.as_ref().is_some_and(|name| {
            (normalized(&finding.component) + " ").starts_with(&(normalized(name) + " "))
        });
        self.not_known.is_none()
            && (is_package || fits(&self.component, &finding.component))
            && fits(&self.library, heading.library)
            && fits(&self.id, heading.id)
            && fits(&self.item, heading.item)
    }
}
