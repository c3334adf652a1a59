//! The releases that the tests ask about.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use test_support::built;
use test_support::library::Library;
use test_support::specs::{SPECS, Spec};

use crate::probes::{Probe, probes};
use crate::program;

pub struct Sample {
    name: &'static str,
    /// Those that the workspace's build of the crate has come first.
    pub libraries: Vec<Library>,
    /// Those of each of the libraries.
    pub probes: Vec<Vec<Probe>>,
    programs: OnceLock<Vec<PathBuf>>,
}

/// Each library's oldest and newest release, of those that the workspace's build of the crate has.
pub static ENDS: LazyLock<Sample> = LazyLock::new(|| {
    let choose = |spec: &Spec, mut releases: Vec<&'static str>| {
        releases.retain(|release| is_built(spec, release));
        ends(releases)
    };
    Sample::new("ends", choose)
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
    Sample::new("wide", choose)
});

impl Sample {
    fn new(name: &'static str, choose: fn(&Spec, Vec<&'static str>) -> Vec<&'static str>) -> Self {
        let mut libraries = Vec::new();
        for spec in SPECS.iter() {
            let releases = choose(spec, spec.releases.iter().map(String::as_str).collect());
            if !releases.is_empty() {
                libraries.extend(Library::releases(spec, &releases));
            }
        }
        libraries.sort_by_key(|library| !is_built(library.spec, library.release));
        Self { name, probes: libraries.iter().map(probes).collect(), libraries, programs: OnceLock::new() }
    }

    /// See [`program`]. One is for the libraries that the workspace has built, and another for the rest, if there are any.
    pub fn programs(&self) -> &[PathBuf] {
        self.programs.get_or_init(|| {
            let all = Vec::from_iter(self.libraries.iter().zip(&self.probes));
            let (built, rest) = all.split_at(all.partition_point(|(it, _)| is_built(it.spec, it.release)));
            let mut programs = vec![program::with_built_crate(self.name, built)];
            programs.extend((!rest.is_empty()).then(|| program::with_own_build(rest)));
            programs
        })
    }

    pub fn program_of(&self, library: &Library) -> &Path {
        &self.programs()[usize::from(!is_built(library.spec, library.release))]
    }
}

/// Whether the workspace's build of the crate has the library in this release.
fn is_built(spec: &Spec, release: &str) -> bool {
    spec.features(release).iter().all(|feature| built::has_feature("cybind_cuda", feature))
}

fn ends(releases: Vec<&str>) -> Vec<&str> {
    match releases[..] {
        [first, .., last] => vec![first, last],
        _ => releases,
    }
}
