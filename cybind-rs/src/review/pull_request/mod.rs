//! The body of a release day's pull request. All text from headers is marked as code, so it cannot act as
//! markup.

mod arrivals;
mod parts;

use self::arrivals::Kind;
pub use self::arrivals::{Arrival, arrivals};
use self::parts::Part;
use crate::base::error::{Error, Result};
use crate::review::api_diff::{self, ApiDiff};
use crate::review::layout_diff::Comparison;
use crate::review::report::{self, MOST_MARKDOWN_BYTES, Markup};
use crate::spec::workspace::Project;

#[derive(Default)]
pub struct Body {
    pub arrivals: Vec<(Arrival, Option<Comparison>)>,
    /// Why some releases or patches could not be taken.
    pub unread: Option<Error>,
    /// Why the crate could not be generated.
    pub failure: Option<Error>,
    pub unacknowledged: Option<Error>,
    /// The API changes, with the name of the revision that they are relative to.
    pub api: Option<(String, ApiDiff)>,
    /// Spec entries, each text with its library's name.
    pub drafts: Vec<(String, String)>,
}

impl Body {
    pub fn problems(&self) -> impl Iterator<Item = &Error> {
        [&self.failure, &self.unacknowledged, &self.unread].into_iter().flatten()
    }

    pub fn markdown(&self, project: &Project) -> Result<String> {
        let templates = &project.templates;
        let lines =
            self.arrivals.iter().map(|(arrival, comparison)| line(project, arrival, comparison.as_ref()));
        let gate = match self.failure.is_some() || self.unacknowledged.is_some() {
            true => "**The gate fails.** The causes follow the list of what is new.",
            false => "**The gate passes:** the crate is generated, and no break lacks an acknowledgement.",
        };
        let head = format!("{gate}\n\n# What is new\n\n");
        let mut parts: Vec<Part<'_>> = vec![parts::lines(head, lines.collect())];
        for (problem, head) in [
            (
                &self.failure,
                "# The crate could not be generated\n\nOnly the lock has changed. Mend the specs, and regenerate.\n",
            ),
            (
                &self.unacknowledged,
                "# Breaks to acknowledge\n\n`regenerate --check` fails until each has an entry.\n",
            ),
            (
                &self.unread,
                "# Left out\n\nThese could not be read. The lock notes a patch whose headers are at fault, so it is not reported again.\n",
            ),
        ] {
            parts.extend(problem.iter().map(|problem| parts::code(head, "text", &problem.to_string())));
        }
        let comparisons = self.arrivals.iter().filter_map(|(_, comparison)| comparison.as_ref());
        for comparison in comparisons.filter(|comparison| !comparison.findings.is_empty()) {
            parts.push(Box::new(|most_bytes| report::markdown(comparison, templates, most_bytes)));
        }
        if let Some((base, diff)) = &self.api {
            parts.push(Box::new(move |most_bytes: usize| {
                let head = "# API changes\n\n";
                let most_bytes = most_bytes.saturating_sub(head.len());
                Ok(head.to_owned() + &api_diff::render::markdown_within(diff, base, templates, most_bytes)?)
            }));
        }
        for (library, entries) in &self.drafts {
            let file = Markup::Markdown.code(&format!("specs/{library}.toml"));
            let head = format!(
                "# Drafts for {file}\n\nThese functions are in `sys` only until an entry is reviewed and added.\n"
            );
            parts.push(parts::code(&head, "toml", entries));
        }
        parts::join(&parts, MOST_MARKDOWN_BYTES)
    }
}

fn line(project: &Project, arrival: &Arrival, comparison: Option<&Comparison>) -> String {
    let Arrival { series, patch, kind, neighbour } = arrival;
    let product = Markup::Markdown.text(project.specs.product_of(series));
    let feature = Markup::Markdown.code(&project.specs.feature(series, patch.without_patch()));
    let mut line = match kind {
        Kind::NewRelease => {
            format!("- **{product} {patch}** is a new release, with the feature {feature}.")
        }
        Kind::NewPin => {
            format!("- **{product} {patch}** is a new patch, which {feature} now stands for.")
        }
        Kind::NewWheel => {
            format!("- **{product} {patch}** gains a library whose wheel pip's index lacked until now.")
        }
        Kind::OtherPatch => {
            format!("- **{product} {patch}** is a new patch. {feature} does not move to it.")
        }
    };
    if let Some((neighbour, comparison)) = neighbour.zip(comparison) {
        line += &format!(" Against {neighbour}: {}", report::headline(comparison));
        if neighbour.major != patch.major {
            line += " **It is a new major: check the file names under `[[library.file]]` in the specs.**";
        }
    }
    line + "\n"
}
