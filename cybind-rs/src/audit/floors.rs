//! Finds a use's floor: the oldest version of the library that has every function that it calls.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::assessment::Assessment;
use super::built::Built;
use super::facts::TargetFacts;
use super::inventory::{Call, Place, Use};
use super::known::{Known, Version};
use super::outcome::{Evidence, Floor};
use crate::model::release::{Release, Series};

/// `None` if the binary can run without the library, or if no known version has the file that it loads.
pub fn of_use(usage: &Use<'_>, built: &Built<'_>) -> Option<Floor> {
    let library = usage.library;
    let mut required = usage.calls.iter().filter(|call| !call.is_optional).peekable();
    if usage.evidence == Evidence::LinkedIn
        || usage.evidence.is_weak()
        || required.peek().is_none() && usage.evidence == Evidence::Records
    {
        return None;
    }
    // `dlsym` names do not say which file is loaded, so the release that the binary was built for decides.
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

/// The oldest major of the toolkit that this use can run with, if its library needs a driver of that major.
pub fn toolkit_major(assessment: &Assessment<'_, '_>) -> Option<u32> {
    let Assessment { usage, library, floor, compared, .. } = assessment;
    if library.spec.about.loading.loads.is_empty() || usage.evidence == Evidence::Ctypes {
        return None;
    }
    let by_calls =
        floor.as_ref().filter(|floor| floor.certain && library.is_in_toolkit()).map(|it| it.release.major);
    // The library that comes with the driver loads only its own driver, and portable bindings pick a major.
    if library.comes_with_system() || usage.is_portable() {
        return by_calls;
    }
    let opened = usage.opens.iter().map(|file| library.majors(&library.in_file(Some(file))).first().copied());
    let by_files = opened.min().flatten().max(library.majors(&usage.linked_in).first().copied());
    let by_copies = compared.copies.iter().map(|copy| copy.majors()?.first().copied()).min().flatten();
    [by_calls, by_files.filter(|_| library.is_in_toolkit()), by_copies, assessment.major]
        .into_iter()
        .max()
        .flatten()
}

/// The oldest major among the target's libraries that need a driver.
pub fn oldest_installed_major(facts: &TargetFacts<'_, '_>) -> Option<u32> {
    let needs_driver = |it: &Known| !it.spec.about.loading.loads.is_empty() && !it.comes_with_system();
    let own = facts.copies.shared().filter(|copy| copy.installed.place == Place::Target);
    let copies = own.filter(|copy| copy.installed.library.is_some_and(needs_driver));
    copies.filter_map(|copy| copy.majors()?.first().copied()).min()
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

/// The name to show for `call`. For an import that is the symbol, which can be newer than its function.
pub fn name<'c>(usage: &Use<'_>, call: &'c Call) -> &'c str {
    if usage.evidence == Evidence::Records { &call.function } else { &call.symbol }
}

/// A floor at `release` that names no function as its cause.
pub fn floor(library: &Known<'_>, release: Release) -> Floor {
    let position = library.versions.iter().position(|version| version.release == release);
    let has_own_numbers = library.spec.series() == Series::Toolkit && !library.comes_with_system();
    Floor {
        library: library.spec.name.clone(),
        product: library.product.to_owned(),
        release,
        version: position
            .filter(|_| has_own_numbers)
            .and_then(|at| library.release_number(at))
            .map(|number| number.iter().join(".")),
        functions: Vec::new(),
        through: None,
        certain: true,
        oldest_known: release == library.versions[0].pin(),
    }
}
