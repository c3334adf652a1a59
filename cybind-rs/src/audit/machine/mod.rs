//! Says whether a target runs on a machine with a given display driver and GPUs, and which it needs.
//!
//! `drivers` maps a driver's number to releases, and `kernels` has the rules by which a driver picks GPU code.
//! `findings` holds the target against the machine, and `fit` lists the GPUs and the oldest driver that will do.

mod drivers;
mod findings;
mod fit;
mod kernels;

use std::collections::BTreeSet;

use itertools::Itertools;

use self::drivers::Driver;
pub use self::drivers::driver_number;
use self::kernels::Program;
use super::assessment::Assessment;
use super::components::Component;
use super::facts::TargetFacts;
use super::floors;
use super::inventory::Binary;
use super::notes::Notes;
use super::outcome::{AskedMachine, Finding, Fit, Floor};
use super::read::file_name;
use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::spec::{self, GpuSpec, MachineSpec};

/// The project's tables, and what the user says of the machine.
pub struct Machine<'a> {
    pub spec: &'a MachineSpec,
    driver: Option<Driver>,
    /// Compute capabilities.
    gpus: BTreeSet<Release>,
}

impl<'a> Machine<'a> {
    /// `against` is the release that `--against` gives the driver. `--driver` comes before it.
    pub fn new(
        spec: &'a MachineSpec,
        driver: Option<&str>,
        gpus: &[String],
        against: Option<Release>,
    ) -> Result<Self> {
        let driver = match driver {
            Some(typed) => Some(Driver::of_number(spec, typed).map_err(|it| it.context("--driver"))?),
            None => against.map(Driver::of_release),
        };
        let gpus =
            gpus.iter().map(|typed| gpu(spec, typed).map_err(|it| it.context("--gpu"))).try_collect()?;
        Ok(Self { spec, driver, gpus })
    }

    /// `None` if neither `--driver` nor `--gpu` was given.
    pub fn description(&self) -> Option<AskedMachine> {
        let driver = self.driver.as_ref().and_then(|driver| driver.number.as_ref()).map(ToString::to_string);
        let gpus = Vec::from_iter(self.gpus.iter().copied());
        (driver.is_some() || !gpus.is_empty()).then_some(AskedMachine { driver, gpus })
    }

    pub fn driver_release(&self) -> Option<Release> {
        self.driver.as_ref().map(|driver| driver.release)
    }

    /// A score for choosing among a package's builds. It is 0 for a build that runs on the machine.
    pub fn trouble(&self, binaries: &[&Binary<'_>], major: u32) -> usize {
        let program = Program::new(self.spec, binaries.iter().copied(), false);
        let dropped = self.gpus.iter().filter(|gpu| self.is_dropped(**gpu, Some(major))).count();
        let runs =
            self.gpus_in_question(Some(major)).into_iter().map(|gpu| program.on(gpu, self.driver_release()));
        dropped
            + runs
                .filter(|run| !run.too_new.is_empty() || !self.gpus.is_empty() && !run.is_complete())
                .count()
    }

    /// The GPUs that the user names. If the user names only a driver, those that it and the toolkit's `major`
    /// support.
    fn gpus_in_question(&self, major: Option<u32>) -> Vec<Release> {
        let Some(driver) = self.driver.as_ref().filter(|_| self.gpus.is_empty()) else {
            return self.gpus.iter().copied().collect();
        };
        let supported =
            self.spec.gpus.iter().filter(|gpu| driver.supports(self.spec, gpu)).map(|gpu| gpu.capability);
        supported.filter(|gpu| !self.is_dropped(*gpu, major)).collect()
    }

    /// The table's entry for a GPU, or else for the one before it.
    fn entry(&self, gpu: Release) -> Option<&'a GpuSpec> {
        self.spec.gpus.iter().rfind(|entry| entry.capability <= gpu)
    }

    fn is_dropped(&self, gpu: Release, major: Option<u32>) -> bool {
        self.entry(gpu).and_then(|entry| entry.last_major).is_some_and(|last| major > Some(last))
    }
}

/// Reads a compute capability as people type it: `9.0`, `90`, `sm_90`, `sm_90a` or `compute_90`.
fn gpu(spec: &MachineSpec, typed: &str) -> Result<Release> {
    let lower = typed.trim().to_ascii_lowercase();
    let number = ["sm", "compute"].iter().find_map(|word| lower.strip_prefix(word)).unwrap_or(&lower);
    let number = number.trim_start_matches(['_', '-']).trim_end_matches(['a', 'f']);
    let capability = match number.parse::<u32>() {
        Ok(number) => Some(Release { major: number / 10, minor: number % 10, patch: None }),
        Err(_) => number.parse().ok(),
    };
    let is_plausible = |gpu: &Release| {
        gpu.patch.is_none()
            && gpu.minor < 10
            && gpu.major < 100
            && spec.gpus.iter().any(|it| it.capability <= *gpu)
    };
    capability.filter(is_plausible).ok_or_else(|| {
        Error::new(format!("`{}` is not a compute capability", typed.escape_debug()))
            .help("write one like 9.0 or sm_90. `nvidia-smi --query-gpu=compute_cap --format=csv` prints it")
    })
}

/// What one component needs of a machine.
struct Demand<'s, 'a> {
    component: &'s Component<'s, 'a>,
    /// The use that needs the highest major of the toolkit, with that major.
    toolkit: Option<(u32, &'s Assessment<'s, 'a>)>,
    program: Program<'s>,
}

impl Demand<'_, '_> {
    fn major(&self) -> Option<u32> {
        self.toolkit.map(|(major, _)| major)
    }
}

/// Adds the findings for the machine that the user names, and returns the machines that the target fits.
pub fn judge<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    components: &'s [Component<'s, 'a>],
    assessments: &'s [Assessment<'s, 'a>],
    needs: &[Floor],
    findings: &mut Vec<Finding>,
    notes: &mut Notes,
) -> Fit {
    let Some(machine) = facts.options.machine.as_ref().filter(|_| !components.is_empty()) else {
        return Fit::default();
    };
    let demands = demands(facts, machine, components, assessments);
    findings.extend(findings::all(facts, machine, &demands, notes));
    fit::of(facts, machine, &demands, needs)
}

fn demands<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    machine: &Machine<'a>,
    components: &'s [Component<'s, 'a>],
    assessments: &'s [Assessment<'s, 'a>],
) -> Vec<Demand<'s, 'a>> {
    let mut toolkits = vec![None; components.len()];
    for assessment in assessments {
        let highest: &mut Option<(u32, &Assessment)> = &mut toolkits[assessment.position];
        if let Some(major) =
            floors::toolkit_major(assessment).filter(|it| highest.is_none_or(|(known, _)| known < *it))
        {
            *highest = Some((major, assessment));
        }
    }
    let is_auxiliary =
        |it: &Binary| machine.spec.auxiliary.iter().any(|name| spec::matches(name, file_name(&it.path)));
    let has_other_code =
        facts.inventory.binaries.iter().any(|it| !it.gpu_code.fatbins.is_empty() && !is_auxiliary(it));
    let library_of =
        |binary: &Binary| facts.copies.at_path(&binary.path).and_then(|copy| copy.installed.library);
    let demands = components.iter().zip(toolkits).map(|(component, toolkit)| {
        // The toolkit's libraries keep some kernels outside fat binaries, so the table of GPUs speaks for them.
        let is_toolkit = |binary: &&Binary| library_of(binary).is_some_and(|library| library.is_in_toolkit());
        let (is_packaged, has_toolkit) =
            (component.owner.package.is_real(), component.binaries.iter().any(is_toolkit));
        let counts = |binary: &&Binary| {
            let is_own = match is_packaged {
                true if component.is_vendor() => !has_toolkit,
                // A package's own kernels decide, and not those of the vendor's files that it has copied.
                true => !binary.is_vendor_file,
                false => !binary.is_vendor_file || library_of(binary).is_some() && !has_toolkit,
            };
            is_own && !(has_other_code && is_auxiliary(binary))
        };
        let binaries = component.binaries.iter().copied().filter(counts);
        Demand { component, toolkit, program: Program::new(machine.spec, binaries, component.is_vendor()) }
    });
    demands.collect()
}
