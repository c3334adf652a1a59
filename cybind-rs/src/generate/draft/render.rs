//! Writes entries as TOML. Of a header, only names and types get here.

use std::fmt::{self, Display, Formatter};

use super::decide::Decision;
use super::function::{Function, Pointee};
use crate::model::release::ReleaseRange;
use crate::spec::LibrarySpec;

pub const HAS_ENTRY: &str = "The spec has an entry for it already, into which these lines would go.";
pub const DOES_NOT_BIND: &str =
    "This does not bind: it may need a `rename`, or a range of releases. Uncomment it to see the error.";

pub struct Entry<'a> {
    pub function: &'a Function<'a>,
    pub range: ReleaseRange,
    pub decisions: Vec<Decision>,
    /// Why the entry cannot be pasted, and so is all comments.
    pub obstacle: Option<&'static str>,
}

pub fn file(spec: &LibrarySpec, entries: &[Entry<'_>]) -> String {
    let entries: String = entries.iter().map(|entry| format!("\n{entry}")).collect();
    format!(
        "\n# --- Drafts for {}. Check each against the library's manual. ---\n{entries}",
        spec.source.path
    )
}

impl Entry<'_> {
    fn sure_roles(&self) -> usize {
        self.decisions.iter().filter(|decision| decision.role.is_some()).count()
    }

    /// Whether it is more than comments.
    pub fn has_table(&self) -> bool {
        self.obstacle.is_none() && self.sure_roles() > 0
    }

    pub fn is_complete(&self) -> bool {
        self.has_table() && self.sure_roles() == self.decisions.len()
    }

    /// The key that gives the parameter at `position` its role.
    fn key(&self, position: usize) -> String {
        let param = self.function.params[position].declared;
        match param.name.as_str() {
            "" => format!("types.{}", quoted(&param.ty.to_string())),
            name => format!("params.{}", key(name)),
        }
    }

    /// A first `safety` text for the `raw` parameters.
    fn safety(&self) -> String {
        let is_raw = |decision: &&Decision| decision.role.as_deref() == Some("raw");
        let conditions = self.decisions.iter().filter(is_raw).map(|decision| {
            let param = &self.function.params[decision.position];
            let subject = match param.name() {
                "" => format!("The `{}`", param.declared.ty),
                name => format!("`{name}`"),
            };
            match param.pointee() {
                Some(Pointee::Opaque) => format!("{subject} points to a live object of the library."),
                _ => format!("{subject} points to memory of the type and size that the C function expects."),
            }
        });
        Vec::from_iter(conditions).join(" ")
    }
}

impl Display for Entry<'_> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        writeln!(formatter, "# {}", function.signature.prototype_with_lens(function.name))?;
        if let Some(obstacle) = self.obstacle {
            writeln!(formatter, "# {obstacle}")?;
        }
        let off = if self.has_table() { "" } else { "# " };
        if self.range == ReleaseRange::default() {
            writeln!(formatter, "{off}[function.{}]", key(function.name))?;
        } else {
            writeln!(formatter, "{off}[[function.{}]]", key(function.name))?;
        }
        for (bound, release) in [("since", self.range.since), ("until", self.range.until)] {
            if let Some(release) = release {
                writeln!(formatter, "{off}{bound} = \"{release}\"  # beyond that, its signature differs")?;
            }
        }
        for Decision { position, role, evidence } in &self.decisions {
            let key = self.key(*position);
            match role {
                Some(role) => writeln!(formatter, "{off}{key} = {}  # {evidence}", quoted(role))?,
                None => writeln!(formatter, "# {key} = ?  # {evidence}")?,
            }
        }
        // A drafted `safety` text would override the one that a rule gives.
        let safety = self.safety();
        if !safety.is_empty() && !function.has_safety_text {
            writeln!(formatter, "{off}safety = {}  # to be made exact", quoted(&safety))?;
        }
        Ok(())
    }
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// C also allows `$` and letters beyond ASCII.
fn key(name: &str) -> String {
    let is_bare = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_bare { name.to_owned() } else { quoted(name) }
}
