//! What wheels and conda packages say of themselves: names, versions and requirements.

use std::collections::BTreeSet;

use pep440_rs::VersionSpecifiers;
use serde::Deserialize;

pub use pep440_rs::Version as PackageVersion;

use crate::headers::wheels::normalized;

/// Far more than any real package has.
const MOST_REQUIREMENTS: usize = 2000;
const LONGEST_FIELD: usize = 500;

#[derive(Debug, Default, Clone)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub is_conda: bool,
    pub requirements: Vec<Requirement>,
}

#[derive(Debug, Clone)]
pub struct Requirement {
    /// The normalised name of the required package.
    pub name: String,
    pub allowed: VersionSpecifiers,
    /// The extras that ask for it. Empty if it is always required.
    extras: BTreeSet<String>,
    /// The clauses of its environment marker other than the extras.
    condition: Vec<String>,
}

/// A file of `conda-meta/`.
#[derive(Deserialize)]
pub struct CondaRecord {
    name: String,
    version: String,
    #[serde(default)]
    depends: Vec<String>,
    #[serde(default)]
    constrains: Vec<String>,
    #[serde(default)]
    pub files: Vec<String>,
}

impl Package {
    /// Reads a `METADATA` file. Only the requirements that are `wanted`, by name, are kept.
    pub fn from_metadata(text: &str, wanted: impl Fn(&str) -> bool) -> Option<Self> {
        let values = |key: &'static str| {
            let fields = text.lines().take_while(|line| !line.is_empty()).filter_map(|it| it.split_once(':'));
            let fields = fields.filter(move |(name, _)| name.eq_ignore_ascii_case(key));
            fields.map(|(_, value)| value.trim()).filter(|value| value.len() <= LONGEST_FIELD)
        };
        let requirements = values("Requires-Dist").filter_map(Requirement::of_wheel);
        Some(Self {
            name: values("Name").next()?.to_owned(),
            version: values("Version").next()?.to_owned(),
            is_conda: false,
            requirements: requirements.filter(|it| wanted(&it.name)).take(MOST_REQUIREMENTS).collect(),
        })
    }

    pub fn from_conda(record: &CondaRecord, wanted: impl Fn(&str) -> bool) -> Self {
        let requirements = record.depends.iter().chain(&record.constrains);
        let requirements = requirements.filter_map(|text| Requirement::of_conda(text));
        Self {
            name: record.name.chars().take(LONGEST_FIELD).collect(),
            version: record.version.chars().take(LONGEST_FIELD).collect(),
            is_conda: true,
            requirements: requirements.filter(|it| wanted(&it.name)).take(MOST_REQUIREMENTS).collect(),
        }
    }
}

impl Requirement {
    /// `name[extras] (>=1,<2); marker`. `None` for one that is malformed, or for another platform.
    fn of_wheel(text: &str) -> Option<Self> {
        let (requirement, marker) = text.split_once(';').unwrap_or((text, ""));
        let end = requirement.find(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter));
        let (name, rest) = requirement.split_at(end.unwrap_or(requirement.len()));
        let specifiers = rest.split_once(']').map_or(rest, |(_, specifiers)| specifiers);
        let allowed = specifiers.trim_matches(['(', ')', ' ']).parse().ok()?;

        let words = marker.replace(['(', ')'], " ").replace(['"', '\''], "");
        let clauses = words.split(" and ").flat_map(|clause| clause.split(" or "));
        let clauses = clauses.map(|clause| clause.replace(' ', "").to_ascii_lowercase());
        let (extras, condition): (Vec<String>, Vec<String>) =
            clauses.filter(|clause| !clause.is_empty()).partition(|clause| clause.starts_with("extra=="));
        let is_foreign = |clause: &String| {
            ["==win32", "==windows", "==nt", "==darwin", "!=linux"].iter().any(|end| clause.ends_with(end))
        };
        let is_for_linux = marker.contains(" or ") || !condition.iter().any(is_foreign);
        let extras = extras.into_iter().collect();
        is_for_linux.then(|| Self { name: normalized(name), allowed, extras, condition })
    }

    /// `name >=1,<2 build`, `name 1.2.*` or `name 1.2.3`
    fn of_conda(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let (name, versions) = (words.next()?, words.next().unwrap_or_default());
        let operator = if versions.starts_with(|first: char| first.is_ascii_digit()) { "==" } else { "" };
        let allowed = format!("{operator}{versions}").parse().ok()?;
        Some(Self { name: normalized(name), allowed, extras: BTreeSet::new(), condition: Vec::new() })
    }

    /// Whether this requirement applies whenever `other` does. Two requirements on one package with different
    /// conditions are alternatives.
    pub fn comes_with(&self, other: &Self) -> bool {
        let is_alternative =
            self.name == other.name && !self.condition.is_empty() && self.condition != other.condition;
        !is_alternative
            && (self.extras.is_empty() || !other.extras.is_empty() && other.extras.is_subset(&self.extras))
    }
}

/// A package's name without a suffix for the major, such as `-cu12`.
pub fn plain_name(name: &str) -> String {
    let name = normalized(name);
    major_suffix(&name).and(name.rsplit_once('-')).map_or(name.as_str(), |(plain, _)| plain).to_owned()
}

/// 12 for a name that ends in `-cu12`.
pub fn major_suffix(name: &str) -> Option<u32> {
    let (_, suffix) = name.rsplit_once('-')?;
    let digits = suffix.trim_start_matches(|letter: char| letter.is_ascii_lowercase());
    digits.parse().ok().filter(|_| digits.len() < suffix.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requirement(text: &str) -> Requirement {
        Requirement::of_wheel(text).unwrap()
    }

    #[test]
    fn reads_requirements_as_wheels_and_conda_write_them() {
        let allows = |it: Requirement, version: &str| it.allowed.contains(&version.parse().unwrap());
        assert_eq!(requirement("Some_Kit[a,b]==13.*; extra == 'all'").name, "some-kit");
        assert!(
            allows(requirement("kit (>=1.2, <2)"), "1.9") && !allows(requirement("kit (>=1.2, <2)"), "2.0")
        );
        assert!(allows(requirement("kit[a]"), "7"));
        assert!(Requirement::of_wheel("kit<2; sys_platform == \"win32\"").is_none());
        assert!(Requirement::of_wheel("kit<2; sys_platform == 'win32' or sys_platform == 'linux'").is_some());
        assert!(allows(Requirement::of_conda("kit 12.9.* h1_0").unwrap(), "12.9.1"));
        assert!(!allows(Requirement::of_conda("kit >=1.14.1.1,<2.0a0").unwrap(), "1.13"));
    }

    #[test]
    fn an_extra_binds_only_those_who_ask_for_it() {
        let (always, all) = (requirement("kit==13.*"), requirement("part<2; extra == \"all\""));
        assert!(always.comes_with(&all) && !all.comes_with(&always));
        assert!(!all.comes_with(&requirement("kit==12.*; extra == \"old\"")));
        let by_python =
            ["kit<2; python_version < '3.10'", "kit>=2; python_version >= '3.10'"].map(requirement);
        assert!(!by_python[0].comes_with(&by_python[1]) && by_python[0].comes_with(&by_python[0]));
    }
}
