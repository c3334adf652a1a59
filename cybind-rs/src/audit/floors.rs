//! The oldest version of a library that has all that a target calls.

use std::collections::{BTreeMap, BTreeSet};

use super::assessment::{Assessment, Scene};
use super::built::Built;
use super::inventory::{Call, Use};
use super::known::{Known, Version};
use super::outcome::{Evidence, Floor};
use super::pins::dotted;
use crate::base::error::Result;
use crate::model::release::{Release, Series};

/// `None` if it can do without the library, or no version of its file is known.
pub fn of_use(usage: &Use<'_>, built: &Built<'_>) -> Option<Floor> {
    let library = usage.library;
    let mut required = usage.calls.iter().filter(|call| !call.is_optional).peekable();
    if usage.evidence == Evidence::LinkedIn
        || required.peek().is_none() && usage.evidence == Evidence::Records
    {
        return None;
    }
    // Names do not say which file is loaded, but the release that they were built for does.
    let built = built.positions();
    let is_loaded = |version: &&Version| match usage.evidence {
        Evidence::Dlsym => built.iter().any(|at| library.versions[*at].file == version.file),
        _ => true,
    };
    let oldest = usage.loadable().iter().map(|at| &library.versions[*at]).find(is_loaded)?.pin();
    let firsts = Vec::from_iter(required.filter_map(|call| Some((first_with(usage, call)?, call))));
    let release = firsts.iter().map(|(first, _)| *first).fold(oldest, Release::max);
    let setting = firsts.iter().filter(|(first, _)| *first == release && release > oldest);
    let functions = BTreeSet::from_iter(setting.map(|(_, call)| name(usage, call).to_owned()));
    let certain = usage.evidence != Evidence::Dlsym;
    Some(Floor { functions: functions.into_iter().collect(), certain, ..floor(library, release) })
}

/// The first release on which `call` works. `None` if any will do.
pub fn first_with(usage: &Use<'_>, call: &Call) -> Option<Release> {
    if let Some(record) = call.record {
        return record.floor;
    }
    let has_it = |version: &&Version| match usage.evidence {
        Evidence::Dlsym => version.has_name(&call.symbol),
        _ => version.declares(&call.symbol),
    };
    usage.library.versions.iter().find(has_it).map(Version::pin)
}

/// A function can be older than the symbol that it is imported by.
pub fn name<'c>(usage: &Use<'_>, call: &'c Call) -> &'c str {
    if usage.evidence == Evidence::Records { &call.function } else { &call.symbol }
}

/// For each library, the highest floor that is certain.
pub fn of_target<'a>(scene: &Scene<'_, 'a>, assessments: &[Assessment<'_, 'a>]) -> Result<Vec<Floor>> {
    let mut highest: BTreeMap<String, Floor> = BTreeMap::new();
    for assessment in assessments.iter().filter(|it| !it.component.is_vendors) {
        let own = assessment.floor.iter().filter(|floor| floor.certain).cloned();
        for floor in own.chain(of_system(scene, assessment)?) {
            let rank = |floor: &Floor| (floor.release, floor.through.is_none());
            if highest.get(&floor.library).is_none_or(|known| rank(known) < rank(&floor)) {
                highest.insert(floor.library.clone(), floor);
            }
        }
    }
    Ok(highest.into_values().collect())
}

/// A toolkit's library needs those of the machine that it loads, such as the driver, to be of its major.
fn of_system<'a>(scene: &Scene<'_, 'a>, assessment: &Assessment<'_, 'a>) -> Result<Vec<Floor>> {
    let Assessment { usage, library, floor: own, .. } = assessment;
    let linked_in = usage.linked_in.first().map(|at| library.versions[*at].release);
    let release = own.as_ref().filter(|floor| floor.certain).map(|floor| floor.release).or(linked_in);
    let Some(release) = release.filter(|_| library.spec.series() == Series::Toolkit) else {
        return Ok(Vec::new());
    };
    let mut floors = Vec::new();
    for name in &library.spec.about.loading.loads {
        let Some(loaded) = scene.knowledge.library(name.get_ref())?.filter(|it| it.is_the_systems()) else {
            continue;
        };
        let first = loaded.versions.iter().find(|version| version.release.major == release.major);
        floors.extend(
            first.map(|it| Floor { through: Some(library.spec.name.clone()), ..floor(loaded, it.pin()) }),
        );
    }
    Ok(floors)
}

fn floor(library: &Known<'_>, release: Release) -> Floor {
    let position = library.versions.iter().position(|version| version.release == release);
    let has_own_numbers = library.spec.series() == Series::Toolkit && !library.is_the_systems();
    Floor {
        library: library.spec.name.clone(),
        product: library.product.to_owned(),
        release,
        version: position
            .filter(|_| has_own_numbers)
            .and_then(|at| library.release_number(at))
            .map(|it| dotted(&it)),
        functions: Vec::new(),
        through: None,
        certain: true,
        oldest_known: release == library.versions[0].pin(),
    }
}
