//! The releases that the tests ask about.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use test_support::built;
use test_support::library::Library;
use test_support::specs::{SPECS, Spec};

use crate::probes::{Probe, probes};
use crate::program;

pub struct Sample {
    pub libraries: Vec<Library>,
    /// Those of each of the libraries.
    pub probes: Vec<Vec<Probe>>,
    program: OnceLock<PathBuf>,
    build: fn(&Self) -> PathBuf,
}

/// Each library's oldest and newest release, of those that the workspace's build of the crate has.
pub static ENDS: LazyLock<Sample> = LazyLock::new(|| {
    let choose = |spec: &Spec, mut releases: Vec<&'static str>| {
        releases
            .retain(|it| spec.features(it).iter().all(|feature| built::has_feature("cybind_cuda", feature)));
        ends(releases)
    };
    Sample::new(choose, program::with_built_crate)
});

/// Small libraries whose structs and constants change from release to release.
const CHANGEABLE: [&str; 3] = ["cusparselt", "cutensor", "nvcomp"];

/// Every release of those and of the libraries that a plain `fetch` gives, and the oldest and newest of the others.
pub static WIDE: LazyLock<Sample> = LazyLock::new(|| {
    let choose = |spec: &Spec, releases| {
        if spec.is_fetched_by_default() || CHANGEABLE.contains(&&*spec.name) {
            releases
        } else {
            ends(releases)
        }
    };
    Sample::new(choose, program::with_own_build)
});

impl Sample {
    fn new(choose: fn(&Spec, Vec<&'static str>) -> Vec<&'static str>, build: fn(&Self) -> PathBuf) -> Self {
        let mut libraries = Vec::new();
        for spec in SPECS.iter() {
            let releases = choose(spec, spec.releases.iter().map(String::as_str).collect());
            if !releases.is_empty() {
                libraries.extend(Library::releases(spec, &releases));
            }
        }
        Self { probes: libraries.iter().map(probes).collect(), libraries, program: OnceLock::new(), build }
    }

    /// See [`program`].
    pub fn program(&self) -> &Path {
        self.program.get_or_init(|| (self.build)(self))
    }
}

fn ends(releases: Vec<&str>) -> Vec<&str> {
    match releases[..] {
        [first, .., last] => vec![first, last],
        _ => releases,
    }
}
