//! What wheels and conda packages say of themselves in their names and their metadata.

use std::fmt::{self, Display};

use pep440_rs::VersionSpecifiers;
use serde::Deserialize;

pub use pep440_rs::Version as PackageVersion;

use super::requirements::Requirement;
use crate::headers::wheels::normalized;
use crate::model::release::Release;

/// Far more than any real package has.
const MOST_REQUIREMENTS: usize = 2000;
const LONGEST_FIELD: usize = 500;

#[derive(Debug, Default, Clone)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub is_conda: bool,
    pub requirements: Vec<Requirement>,
    pub requires_python: Option<VersionSpecifiers>,
}

/// The toolkit release in a name: 12 in `app-kit12`, or 12.4 in `libapp_kit124.so`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NamedRelease {
    pub major: u32,
    pub minor: Option<u32>,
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
        let requirements = values("Requires-Dist").filter_map(|text| Requirement::of_wheel(text, &wanted));
        Some(Self {
            name: values("Name").next()?.to_owned(),
            version: values("Version").next()?.to_owned(),
            is_conda: false,
            requirements: requirements.take(MOST_REQUIREMENTS).collect(),
            requires_python: values("Requires-Python").next().and_then(|text| text.parse().ok()),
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
            requires_python: None,
        }
    }

    /// False for a file that belongs to no package.
    pub fn is_real(&self) -> bool {
        !self.version.is_empty()
    }

    /// `torch 2.9.0`, or the path of a file that belongs to no package.
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.version).trim_end().to_owned()
    }
}

impl NamedRelease {
    /// Each release that follows one of `prefixes` at the start of a word.
    pub fn all_in(name: &str, prefixes: &[String]) -> Vec<Self> {
        let name = name.to_ascii_lowercase();
        let starts_word = |at: &usize| !name[..*at].ends_with(|letter: char| letter.is_ascii_alphabetic());
        let words = name.char_indices().map(|(at, _)| at).filter(starts_word).map(|at| &name[at..]);
        let numbers = words.flat_map(|word| prefixes.iter().filter_map(|it| word.strip_prefix(it.as_str())));
        numbers.filter_map(|number| Self::at_start(number.trim_start_matches(['-', '_', 'v']))).collect()
    }

    /// Reads `12`, `124`, `12.4` or `12_4`.
    fn at_start(text: &str) -> Option<Self> {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let minor = match digits(text) {
            2 => text[2..].strip_prefix(['.', '_']).filter(|rest| digits(rest) == 1),
            3 => Some(&text[2..]),
            _ => return None,
        };
        Some(Self { major: text[..2].parse().ok()?, minor: minor.and_then(|minor| minor[..1].parse().ok()) })
    }

    pub fn includes(self, release: Release) -> bool {
        self.major == release.major && self.minor.is_none_or(|minor| minor == release.minor)
    }
}

impl Display for NamedRelease {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.major)?;
        self.minor.map_or(Ok(()), |minor| write!(formatter, ".{minor}"))
    }
}

/// A package's name without a suffix for the major, such as `-cu12`, or for conda's platform, such as `_linux-64`.
pub fn plain_name(name: &str) -> String {
    let name = normalized(name);
    if let Some((plain, _)) = name.rsplit_once("-linux-").filter(|(_, processor)| processor.contains("64")) {
        return plain.to_owned();
    }
    major_suffix(&name).and(name.rsplit_once('-')).map_or(name.as_str(), |(plain, _)| plain).to_owned()
}

/// 12 for a name that ends in `-cu12`.
pub fn major_suffix(name: &str) -> Option<u32> {
    let (_, suffix) = name.rsplit_once('-')?;
    let digits = suffix.trim_start_matches(|letter: char| letter.is_ascii_lowercase());
    digits.parse().ok().filter(|_| digits.len() < suffix.len())
}

/// `NAME-cu13` for `NAME-cu12` and 13. A name without such a suffix stays as it is.
pub fn with_major_suffix(name: &str, major: u32) -> String {
    match major_suffix(name) {
        Some(_) => format!("{}{major}", name.trim_end_matches(|last: char| last.is_ascii_digit())),
        None => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_releases_in_names() {
        let prefixes = ["kit".to_owned(), "k".to_owned()];
        let read = |name| NamedRelease::all_in(name, &prefixes).iter().map(ToString::to_string).collect();
        let cases: [(&str, &[&str]); 7] = [
            ("app-kit12-plugin", &["12"]),
            ("app-kit13x", &["13"]),
            ("2.5.1+k124", &["12.4"]),
            ("lib/kit_v12/libapp_kit11.8.so", &["12", "11.8"]),
            ("libapp_kit130.so.1", &["13.0"]),
            ("toolkit12", &[]),
            ("app_kit.cpython-312.so", &[]),
        ];
        for (name, releases) in cases {
            let found: Vec<String> = read(name);
            assert_eq!(found, releases, "{name}");
        }
    }
}
