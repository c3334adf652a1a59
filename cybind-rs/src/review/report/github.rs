//! Workflow commands, which GitHub Actions shows as annotations.

use super::markup::Markup;
use super::view::{headline, remedy_sentence};
use crate::review::layout_diff::{Comparison, Severity, listed};

const MOST_NOT_COMPARED: usize = 100;

pub fn annotations(comparison: &Comparison) -> String {
    let plain = Markup::Plain;
    let (old, new) = (plain.text(&comparison.old), plain.text(&comparison.new));
    let mut commands = String::new();
    for finding in &comparison.findings {
        let level = match finding.severity {
            Severity::Breaking if finding.recurring => "warning",
            Severity::Breaking => "error",
            Severity::Source => "warning",
            Severity::Compatible | Severity::Added => continue,
        };
        let mut lines = vec![plain.prose(&format!("`{}`: {}", finding.item, finding.summary))];
        if !finding.functions.is_empty() {
            lines.push(format!("Functions: {}", plain.prose(&listed(&finding.functions, 8))));
        }
        if let Some(effects) = &finding.effects {
            lines.push(format!("Code built for {old} on a {new} library {}", plain.prose(&effects.old_code)));
            lines.push(format!("Code built for {new} on a {old} library {}", plain.prose(&effects.new_code)));
        }
        if let Some(bindings) = finding.bindings {
            lines.push(format!("Our bindings for {old} {}", remedy_sentence(bindings.old_code)));
            lines.push(format!("Our bindings for {new} {}", remedy_sentence(bindings.new_code)));
        }
        lines.extend(
            finding.acknowledged.iter().map(|reason| format!("Acknowledged: {}", plain.prose(reason))),
        );
        let title = plain.text(&format!("{} {} ({})", finding.library, finding.item, finding.rule.id()));
        commands += &command(level, &title, &lines.join("\n"));
    }
    for library in comparison.not_compared.chunk_by(|one, next| one.library == next.library) {
        let items: Vec<&str> = library.iter().map(|it| it.item.as_str()).collect();
        let title = plain.text(&format!("{} not compared", library[0].library));
        commands += &command("notice", &title, &plain.prose(&listed(&items, MOST_NOT_COMPARED)));
    }
    commands + &command("notice", &format!("{old} to {new}"), &headline(comparison))
}

pub fn command(level: &str, title: &str, message: &str) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let title = escape(title).replace(':', "%3A").replace(',', "%2C");
    format!("::{level} title={title}::{}\n", escape(message))
}
