//! What an audit finds. Serialised, this is the documented JSON.
//!
//! Sentences mark names with backticks. Those from a target come in through [`quoted`].

use serde::Serialize;

use crate::model::release::Release;
use crate::review::layout_diff::{self, Remedy, Severity};

const MOST_NOTES: usize = 200;
const LONGEST_QUOTE: usize = 200;

#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub targets: Vec<Target>,
    /// By target, worst first.
    pub findings: Vec<Finding>,
    /// The pins of all targets together.
    pub pins: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Target {
    /// As it was typed.
    pub target: String,
    pub kind: TargetKind,
    pub verdict: Verdict,
    /// For each library, the highest floor that is certain.
    pub needs: Vec<Floor>,
    pub components: Vec<Component>,
    pub installed: Vec<InstalledLibrary>,
    pub pins: Vec<String>,
    /// What could not be told, and what was not compared.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetKind {
    Environment,
    /// A folder that holds no packages.
    Folder,
    Wheel,
    Binary,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Hit,
    Possible,
    NotKnown,
    NoKnownBreak,
    /// It neither uses nor holds a library of the project.
    Unrelated,
}

#[derive(Debug, Serialize)]
pub struct Component {
    pub name: String,
    pub libraries: Vec<LibraryUse>,
}

#[derive(Debug, Serialize)]
pub struct LibraryUse {
    pub library: String,
    /// What goes before the numbers of its releases.
    pub product: String,
    pub evidence: Evidence,
    pub binaries: Vec<String>,
    pub functions: Vec<String>,
    /// Every release that it may have been built for.
    pub built_for: Vec<Release>,
    /// The evidence for `built_for`, as a phrase.
    pub built_for_from: String,
    pub portable: bool,
    pub needs: Option<Floor>,
    pub against: Vec<Release>,
    pub against_from: Basis,
}

/// Strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Records,
    Imports,
    Dlsym,
    /// The binary holds a copy of the library's code.
    LinkedIn,
}

/// Where the versions that a use is compared with come from, or why there are none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// `--against`
    Option,
    Installed,
    Requirements,
    EveryVersion,
    /// The target brings its own copy.
    OwnCopy,
    /// The machine has it, and not the target.
    NotInstalled,
    UnknownFile,
}

/// The oldest version of a library that will do.
#[derive(Debug, Clone, Serialize)]
pub struct Floor {
    pub library: String,
    pub product: String,
    pub release: Release,
    /// The version of the library's wheel there, without its patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The functions that no older version has. Empty if this is the oldest known version with the needed
    /// file name.
    pub functions: Vec<String>,
    /// The library that needs this one, if that sets the floor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
    /// False if the floor rests on `dlsym` names, which the program may never look up or may not need.
    pub certain: bool,
    /// Whether this is the oldest known version. An even older one may then work too.
    pub oldest_known: bool,
}

#[derive(Debug, Serialize)]
pub struct InstalledLibrary {
    pub library: String,
    pub product: String,
    pub path: String,
    /// The version of its package, or the one in its file name.
    pub version: Option<String>,
    /// The releases that the file could belong to. Empty if it is older or newer than every pin.
    pub releases: Vec<Release>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub cause: Cause,
    pub target: String,
    pub component: String,
    pub status: Status,
    pub evidence: Evidence,
    pub product: String,
    pub built_for: Vec<Release>,
    /// The versions of the library with which it happens.
    pub against: Vec<Release>,
    /// What happens. It completes "The caller …".
    pub effect: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handling: Option<Remedy>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Cause {
    /// A finding of `layout_diff` between the two nearest versions, with only the functions that the target
    /// uses.
    Break(Box<layout_diff::Finding>),
    Missing(Missing),
}

/// Something that the target asks of a library, and that is not there.
#[derive(Debug, Serialize)]
pub struct Missing {
    pub id: &'static str,
    pub library: String,
    pub item: String,
    pub severity: Severity,
    pub functions: Vec<String>,
    pub summary: String,
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Hit,
    /// It depends on something that could not be told.
    Possible,
    /// The generated bindings guard the call.
    Handled,
}

/// What both kinds of cause have.
pub struct Heading<'a> {
    pub id: &'static str,
    pub library: &'a str,
    pub item: &'a str,
    pub functions: &'a [String],
    pub summary: &'a str,
}

impl Cause {
    pub fn heading(&self) -> Heading<'_> {
        match self {
            Self::Break(it) => {
                let layout_diff::Finding { rule, library, item, functions, summary, .. } = &**it;
                Heading { id: rule.id(), library, item, functions, summary }
            }
            Self::Missing(Missing { id, library, item, functions, summary, .. }) => {
                Heading { id, library, item, functions, summary }
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Notes {
    sentences: Vec<String>,
    /// The number of doubts, which come first in `sentences`. A target with a doubt is never called free of
    /// breaks.
    doubts: usize,
    left_out: usize,
}

impl Notes {
    pub fn note(&mut self, sentence: String) {
        self.insert(self.sentences.len(), sentence);
    }

    /// Something that is not known.
    pub fn doubt(&mut self, sentence: String) {
        self.doubts += usize::from(self.insert(self.doubts, format!("Not known: {sentence}")));
    }

    pub fn has_doubts(&self) -> bool {
        self.doubts > 0
    }

    pub fn into_sentences(mut self) -> Vec<String> {
        self.sentences.extend((self.left_out > 0).then(|| format!("And {} more notes.", self.left_out)));
        self.sentences
    }

    fn insert(&mut self, position: usize, sentence: String) -> bool {
        if self.sentences.contains(&sentence) {
            return false;
        }
        let fits = position < MOST_NOTES;
        if fits {
            self.sentences.insert(position, sentence);
        } else {
            self.left_out += 1;
        }
        fits
    }
}

/// Puts a name from a target in backticks. It is shortened, and its own backticks are escaped.
pub fn quoted(name: &str) -> String {
    let mut shown: String = name.chars().take(LONGEST_QUOTE).collect();
    shown.extend((shown.len() < name.len()).then_some('…'));
    format!("`{}`", shown.replace('`', "\\u{60}"))
}

/// As `layout_diff::listed`, for names from a target.
pub fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let names =
        Vec::from_iter(names.into_iter().map(|name| quoted(name.as_ref()).trim_matches('`').to_owned()));
    layout_diff::listed(&names, most)
}

/// `CUDA 13.4`, or `CUDA 13.4 to 13.5`
pub fn span(product: &str, releases: &[Release]) -> String {
    let text = match releases {
        [] => String::new(),
        [only] => format!("{product} {only}"),
        [first, .., last] => format!("{product} {first} to {last}"),
    };
    text.trim_start().to_owned()
}
