//! Lists the GPUs that a target has code for, and finds the oldest driver that runs it.

use std::collections::BTreeMap;

use super::{Demand, Machine};
use crate::audit::facts::TargetFacts;
use crate::audit::floors;
use crate::audit::outcome::{CodeKind, CoveredGpu, Fit, Floor};
use crate::model::release::Release;

/// How one or more programs run on a GPU. The better of two is the lesser.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Support {
    is_partial: bool,
    /// The release whose driver the code needs.
    needs: Option<Release>,
    code: CodeKind,
}

pub fn of(
    facts: &TargetFacts<'_, '_>,
    machine: &Machine<'_>,
    demands: &[Demand<'_, '_>],
    needs: &[Floor],
) -> Fit {
    let is_only_libraries = demands.iter().all(|demand| demand.component.is_vendor());
    let counted = || demands.iter().filter(|demand| is_only_libraries || !demand.component.is_vendor());
    // The pins may start in the middle of a major, whose toolkits all run on the major's first driver.
    let own_floors = needs.iter().filter(|floor| floor.through.is_none()).filter(|floor| {
        facts.knowledge.specs.library(&floor.library).is_some_and(|spec| spec.about.loading.system_first)
    });
    let majors = counted()
        .filter(|it| !it.component.has_older_build() && !is_only_libraries)
        .filter_map(Demand::major);
    let major = majors.chain(floors::oldest_installed_major(facts).filter(|_| is_only_libraries)).max();
    let base = own_floors
        .map(|floor| floor.release)
        .chain(major.map(|major| Release { major, minor: 0, patch: None }))
        .max();

    let programs = Vec::from_iter(counted().filter(|demand| !demand.program.is_empty()));
    let known = machine.spec.gpus.iter().map(|gpu| gpu.capability).chain(machine.gpus.iter().copied());
    let covered = known.filter(|gpu| !machine.is_dropped(*gpu, major));
    let covered =
        BTreeMap::from_iter(covered.filter_map(|gpu| Some((gpu, support(machine, &programs, gpu)?))));
    let driver_on = |gpu: &Release| {
        let since = machine.entry(*gpu).and_then(|entry| entry.since);
        base.max(since).max(covered.get(gpu).and_then(|support| support.needs))
    };
    let oldest = match machine.gpus.is_empty() {
        true => base.max(covered.values().map(|support| support.needs).min().flatten()),
        false => machine.gpus.iter().map(driver_on).max().flatten(),
    };
    let gpus = covered.iter().map(|(gpu, support)| CoveredGpu {
        gpu: *gpu,
        code: support.code,
        partial: support.is_partial,
        oldest_driver: driver_on(gpu).and_then(|release| machine.first_driver(release)),
        is_held_back_by_code: support.needs > base.max(machine.entry(*gpu).and_then(|entry| entry.since)),
    });
    Fit { oldest_driver: oldest.and_then(|release| machine.first_driver(release)), gpus: gpus.collect() }
}

/// The worst support among the packages, each with the best of its builds. `None` if one has no code for `gpu`.
fn support(machine: &Machine<'_>, programs: &[&Demand<'_, '_>], gpu: Release) -> Option<Support> {
    let mut packages: BTreeMap<(Option<usize>, usize), Option<Support>> = BTreeMap::new();
    for (position, demand) in programs.iter().enumerate() {
        let run = demand.program.on(gpu, None);
        let support = (run.loads_some && !machine.is_dropped(gpu, demand.major())).then(|| Support {
            is_partial: !run.is_complete(),
            needs: run.needs.map(|(release, _)| release),
            code: if run.has_machine_code { CodeKind::MachineCode } else { CodeKind::Ptx },
        });
        let family = demand.component.variant.map(|variant| variant.family);
        let best = packages.entry((family, if family.is_some() { 0 } else { position })).or_default();
        *best = best.iter().copied().chain(support).min();
    }
    let worse = |one: Support, other: Support| Support {
        is_partial: one.is_partial || other.is_partial,
        needs: one.needs.max(other.needs),
        code: one.code.max(other.code),
    };
    packages.into_values().collect::<Option<Vec<_>>>()?.into_iter().reduce(worse)
}
