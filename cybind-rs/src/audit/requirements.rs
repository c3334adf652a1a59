//! A package's requirements, and the library versions that they let an installer choose.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use itertools::Itertools;
use pep440_rs::VersionSpecifiers;
use pep508_rs::{ExtraName, MarkerEnvironment, MarkerEnvironmentBuilder, MarkerTree, VersionOrUrl};

use super::knowledge::Knowledge;
use super::known::Known;
use super::numbering::{self, Allowed};
use super::packages::{Package, PackageVersion};
use crate::headers::wheels::normalized;

/// The minor versions of Python 3 that a package is assumed to run on, unless it says otherwise.
pub const PYTHONS: RangeInclusive<u64> = 8..=16;
/// The values of `platform_machine` that are modelled.
pub const PROCESSORS: [&str; 2] = ["x86_64", "aarch64"];
/// Far more than any real package has among its requirements on the libraries.
const MOST_EXTRAS: usize = 64;

#[derive(Debug, Clone)]
pub struct Requirement {
    /// The normalised name of the required package.
    pub name: String,
    pub allowed: VersionSpecifiers,
    /// The extras that it asks of the required package. `None` for conda, which has no extras.
    parts: Option<Vec<String>>,
    marker: MarkerTree,
    /// The strings in the marker. They include each extra of its own package that the marker depends on.
    words: Vec<ExtraName>,
}

/// One way to install a package: on some Python and processor, with one of its extras or with none.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Installation {
    pub has_extra: bool,
    /// The positions of the requirements that then apply.
    pub requirements: Vec<usize>,
}

/// What a package's requirements say of one library. Each part is `None` if they say nothing of that kind.
#[derive(Default)]
pub struct Required {
    /// The versions that an installer can choose, however the package is installed. Only this protects it.
    pub enforced: Option<Allowed>,
    /// The versions that it can choose in those installations that choose a version, such as with an extra.
    pub offered: Option<Allowed>,
    /// As `offered`, but a requirement on the toolkit counts even if it does not install the library.
    pub mentioned: Option<Allowed>,
}

impl Requirement {
    /// Reads a requirement as PEP 508 writes it. `None` if it is malformed, or if its name is not `wanted`.
    pub fn of_wheel(text: &str, wanted: impl Fn(&str) -> bool) -> Option<Self> {
        let name = normalized(text.split(|letter| !is_in_name(letter)).next()?);
        if !wanted(&name) || would_panic(text) {
            return None;
        }
        let parsed: pep508_rs::Requirement = text.parse().ok()?;
        let allowed = match parsed.version_or_url {
            Some(VersionOrUrl::VersionSpecifier(allowed)) => allowed,
            Some(VersionOrUrl::Url(_)) | None => VersionSpecifiers::empty(),
        };
        let parts = Some(parsed.extras.iter().map(ToString::to_string).collect());
        let words = text.split(['"', '\'']).skip(1).filter_map(|word| word.parse().ok()).collect();
        Some(Self { name, allowed, parts, marker: parsed.marker, words })
    }

    /// `name >=1,<2 build`, `name 1.2.*` or `name 1.2.3`
    pub fn of_conda(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let (name, versions) = (words.next()?, words.next().unwrap_or_default());
        let operator = if versions.starts_with(|first: char| first.is_ascii_digit()) { "==" } else { "" };
        let allowed = format!("{operator}{versions}").parse().ok()?;
        Some(Self {
            name: normalized(name),
            allowed,
            parts: None,
            marker: MarkerTree::TRUE,
            words: Vec::new(),
        })
    }

    /// Whether this requirement chooses the version of a library that it concerns. The toolkit's package
    /// installs a library only through an extra.
    fn chooses(&self, knowledge: &Knowledge<'_>, library: &Known<'_>) -> bool {
        let extras = &knowledge.specs.project.audit.toolkit_extras;
        let installs = |part: &String| extras.get(&library.spec.name).is_some_and(|it| it.contains(part));
        !knowledge.is_toolkit(&self.name)
            || extras.is_empty()
            || self.parts.as_ref().is_none_or(|parts| parts.iter().any(installs))
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_.".contains(letter)
}

/// pep508_rs panics on some text beyond ASCII, on a name or an extra that ends in a separator, and on a marker that
/// applies `~=` to anything but Python's version.
fn would_panic(requirement: &str) -> bool {
    let head = requirement.split([';', '@', '<', '>', '=', '!', '~']).next().unwrap_or_default();
    let marker = requirement.split_once(';').map_or("", |(_, marker)| marker);
    let follows_version = |at: usize| {
        let before = marker[..at].trim_end();
        ["python_version", "python_full_version", "implementation_version"]
            .iter()
            .any(|it| before.ends_with(it))
    };
    !requirement.is_ascii()
        || head.split(|letter| !is_in_name(letter)).any(|name| name.ends_with(['-', '_', '.']))
        || marker.match_indices("~=").any(|(at, _)| !follows_version(at))
}

/// The distinct ways to install `package`. `processor` is `None` if the target does not tell.
pub fn installations(
    package: &Package,
    pythons: RangeInclusive<u64>,
    processor: Option<&str>,
) -> BTreeSet<Installation> {
    let requirements = &package.requirements;
    if requirements.is_empty() {
        return BTreeSet::new();
    }
    let is_supported = |minor: &u64| {
        let versions = [0, 99].map(|patch| PackageVersion::new([3, *minor, patch]));
        package.requires_python.as_ref().is_none_or(|allowed| versions.iter().any(|it| allowed.contains(it)))
    };
    let supported = Vec::from_iter(pythons.clone().filter(is_supported));
    let pythons = if supported.is_empty() { pythons.collect() } else { supported };
    let processors = PROCESSORS.into_iter().filter(|it| processor.is_none_or(|processor| processor == *it));
    let extras = Vec::from_iter(requirements.iter().flat_map(|it| &it.words).unique().take(MOST_EXTRAS));
    let mut all = BTreeSet::new();
    for platform in pythons.into_iter().cartesian_product(processors).filter_map(|(it, cpu)| linux(it, cpu)) {
        for extra in extras.iter().copied().map(std::slice::from_ref).chain([&[][..]]) {
            let applying = requirements.iter().positions(|it| it.marker.evaluate(&platform, extra));
            all.insert(Installation { has_extra: !extra.is_empty(), requirements: applying.collect() });
        }
    }
    all
}

fn linux(python_minor: u64, processor: &str) -> Option<MarkerEnvironment> {
    let (version, full_version) = (format!("3.{python_minor}"), format!("3.{python_minor}.0"));
    let builder = MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: &full_version,
        os_name: "posix",
        platform_machine: processor,
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system: "Linux",
        platform_version: "",
        python_full_version: &full_version,
        python_version: &version,
        sys_platform: "linux",
    };
    builder.try_into().ok()
}

impl Required {
    pub fn new(
        knowledge: &Knowledge<'_>,
        library: &Known<'_>,
        package: &Package,
        installations: &BTreeSet<Installation>,
    ) -> Self {
        let each = Vec::from_iter(package.requirements.iter().map(|requirement| {
            let allowed = numbering::allowed(knowledge, library, requirement)?;
            Some((allowed, requirement.chooses(knowledge, library)))
        }));
        let (mut plain, mut offered, mut mentioned) = (Vec::new(), Vec::new(), Vec::new());
        for installation in installations {
            let applying = || installation.requirements.iter().filter_map(|at| each[*at].as_ref());
            let allowed = applying().map(|it| it.0.clone()).reduce(|all, next| all.and(&next));
            let chosen = allowed.clone().filter(|_| applying().any(|(_, chooses)| *chooses));
            plain.extend((!installation.has_extra).then(|| chosen.clone()));
            offered.extend(chosen);
            mentioned.extend(allowed);
        }
        let any = |all: Vec<Allowed>| all.into_iter().reduce(Allowed::or);
        let enforced = plain.into_iter().collect::<Option<_>>().and_then(any);
        Self { enforced, offered: any(offered), mentioned: any(mentioned) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn requirement(text: &str) -> Option<Requirement> {
        Requirement::of_wheel(text, |_| true)
    }

    #[test]
    fn reads_requirements_as_wheels_and_conda_write_them() {
        let allows =
            |it: Option<Requirement>, version: &str| it.unwrap().allowed.contains(&version.parse().unwrap());
        assert_eq!(requirement("Some_Kit[a,b]==13.*; extra == 'all'").unwrap().name, "some-kit");
        assert!(allows(requirement("kit (>=1.2, <2)"), "1.9"));
        assert!(!allows(requirement("kit (>=1.2, <2)"), "2.0"));
        assert!(allows(requirement("kit[a]"), "7"));
        assert!(allows(requirement("kit ~=1.2; python_version ~= '3.9'"), "1.9"));
        assert!(requirement("kit; os_name ~= 'a'").is_none() && requirement("kit; 'a' ~= os_name").is_none());
        assert!(requirement("kit-[a]").is_none() && requirement("kit[a.]").is_none());
        assert!(allows(Requirement::of_conda("kit 12.9.* h1_0"), "12.9.1"));
        assert!(!allows(Requirement::of_conda("kit >=1.14.1.1,<2.0a0"), "1.13"));
    }

    const PIECES: &[&str] = &[
        "kit",
        "-",
        ".",
        "[",
        "]",
        "(",
        ")",
        ",",
        " ",
        ";",
        "@",
        "==",
        "~=",
        "===",
        "<",
        ">=",
        "!=",
        " in ",
        " not in ",
        " and ",
        " or ",
        "extra",
        "python_version",
        "python_full_version",
        "os_name",
        "'",
        "\"",
        "'3'",
        "'3.0'",
        "'3.*'",
        "'3.9.0'",
        "'a'",
        "''",
        "1",
        "0",
        "*",
        "18446744073709551615",
        "é",
        "file:",
        "${",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(std::env::var("CYBIND_TEST_SEED").map_or(29, |it| it.parse().unwrap())),
            cases: 20_000,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_requirement_is_read_or_passed_over(
            start in prop::sample::select(&["kit", "kit[", "kit>=1;", "kit; python_version", "kit; 'a'"][..]),
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..7),
        ) {
            let requirements = Vec::from_iter(requirement(&format!("{start}{}", pieces.concat())));
            let package = Package { requirements, ..Package::default() };
            let found = installations(&package, 12..=12, None);
            prop_assert_eq!(found.is_empty(), package.requirements.is_empty());
        }
    }
}
