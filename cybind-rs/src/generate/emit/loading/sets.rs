//! Sets of releases. A long one gets a constant, so that the tables stay short.

use std::collections::BTreeMap;

use crate::compat::calls::Loaded;
use crate::model::release::Release;

const MOST_IN_PLACE: usize = 2;

pub struct Sets {
    /// Every release of the library, oldest first.
    all: Vec<Release>,
    named: BTreeMap<Vec<Release>, String>,
}

impl Sets {
    pub fn new(mut all: Vec<Release>) -> Self {
        all.sort();
        Self { all, named: BTreeMap::new() }
    }

    pub fn spell(&mut self, releases: &[Release]) -> String {
        let mut releases = releases.to_vec();
        releases.sort();
        if releases.len() <= MOST_IN_PLACE {
            return list(&releases);
        }
        let name = self.name(&releases);
        self.named.entry(releases).or_insert(name).clone()
    }

    pub fn spell_loaded(&mut self, loaded: &[Loaded]) -> String {
        let releases =
            loaded.iter().map(|one| if let Loaded::Release(release) = one { Some(*release) } else { None });
        match releases.collect::<Option<Vec<Release>>>() {
            Some(releases) => self.spell(&releases),
            None => list(loaded),
        }
    }

    pub fn constants(&self) -> String {
        let constant = |(releases, name): (&Vec<Release>, &String)| {
            format!("const {name}: Releases = {};\n", list(releases))
        };
        self.named.iter().map(constant).collect()
    }

    /// `V1_0_TO_1_3_AND_1_5`
    fn name(&self, releases: &[Release]) -> String {
        let runs = self.all.split(|release| !releases.contains(release)).filter_map(|run| match run {
            [] => None,
            [only] => Some(only.joined("_")),
            [first, .., last] => Some(format!("{}_TO_{}", first.joined("_"), last.joined("_"))),
        });
        format!("V{}", runs.collect::<Vec<_>>().join("_AND_"))
    }
}

fn list(releases: &[impl ToString]) -> String {
    format!("&{:?}", Vec::from_iter(releases.iter().map(ToString::to_string)))
}
