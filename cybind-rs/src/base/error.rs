//! The one error type: what went wrong, where, and what to do about it.

use std::fmt::{self, Display};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One or more reasons why a command could not do its job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error(Vec<Problem>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Problem {
    message: String,
    help: Option<String>,
    excerpt: Option<Excerpt>,
    is_lasting: bool,
}

/// The line of a file that a problem is about.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Excerpt {
    file: String,
    line_number: usize,
    line: String,
    span: Range<usize>,
}

/// More than this many problems at once are counted, not shown.
const MOST_SHOWN: usize = 40;

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self(vec![Problem { message: message.to_string(), help: None, excerpt: None, is_lasting: false }])
    }

    /// Fails with all of `errors` at once, so that one run shows everything to mend.
    pub fn check_all(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        let problems: Vec<Problem> = errors.into_iter().flat_map(|error| error.0).collect();
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }

    /// Says what the user can do about it.
    pub fn help(mut self, help: impl Display) -> Self {
        for problem in &mut self.0 {
            problem.help = Some(help.to_string());
        }
        self
    }

    /// Marks a fault in what a vendor published. Unlike a failure of the network, trying again does not mend it.
    pub fn lasting(mut self) -> Self {
        self.0.iter_mut().for_each(|problem| problem.is_lasting = true);
        self
    }

    pub fn is_lasting(&self) -> bool {
        self.0.iter().all(|problem| problem.is_lasting)
    }

    /// Offers the candidate closest to a mistyped name, if any is close.
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(typed, candidates) {
            Some(candidate) => self.help(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }

    /// Points at the bytes `span` of `text`, the content of `file`.
    pub fn at(mut self, file: impl Display, text: &str, span: Range<usize>) -> Self {
        let Some(before) = text.get(..span.start) else { return self };
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        let column = |offset: usize| offset.saturating_sub(line_start).min(line.len());
        let excerpt = Excerpt {
            file: file.to_string(),
            line_number: before.matches('\n').count() + 1,
            line: line.to_owned(),
            span: column(span.start)..column(span.end),
        };
        for problem in &mut self.0 {
            problem.excerpt = Some(excerpt.clone());
        }
        self
    }

    /// Says what was being done.
    pub fn context(mut self, doing: impl Display) -> Self {
        for problem in &mut self.0 {
            problem.message = format!("{doing}: {}", problem.message);
        }
        self
    }

    /// Without its place and its help.
    pub fn first_message(&self) -> &str {
        self.0.first().map_or("", |problem| &problem.message)
    }

    /// What went wrong, without the help.
    pub fn message(&self) -> String {
        self.0.iter().map(|problem| &problem.message).join("; ")
    }

    pub fn render(&self, level: Level<'_>, renderer: &Renderer) -> String {
        let mut parts: Vec<String> =
            self.0.iter().take(MOST_SHOWN).map(|problem| problem.render(level.clone(), renderer)).collect();
        if self.0.len() > MOST_SHOWN {
            parts.push(format!("... and {} more", self.0.len() - MOST_SHOWN));
        }
        parts.join("\n\n")
    }
}

impl Problem {
    fn render(&self, level: Level<'_>, renderer: &Renderer) -> String {
        let snippet = self.excerpt.as_ref().map(|excerpt| {
            Snippet::source(&excerpt.line)
                .path(&excerpt.file)
                .line_start(excerpt.line_number)
                .annotation(AnnotationKind::Primary.span(excerpt.span.clone()))
        });
        let group = level
            .primary_title(&self.message)
            .elements(snippet)
            .elements(self.help.as_ref().map(|help| Level::HELP.message(help)));
        renderer.render(&[group])
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(Level::ERROR, &Renderer::plain()))
    }
}

/// Turns another crate's error into ours.
pub trait Context<T> {
    /// `doing` reads like "cannot read specs/driver.toml".
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|cause| Error::new(format!("{}: {cause}", doing())))
    }
}

fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = typed.to_lowercase();
    let allowed = (typed.len() / 3).max(2);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}
