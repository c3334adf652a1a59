//! The reasons why a target does not run with the driver, or on the GPUs, that the user names.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::drivers::Driver;
use super::kernels::Run;
use super::{Demand, Machine};
use crate::audit::facts::TargetFacts;
use crate::audit::floors;
use crate::audit::notes::Notes;
use crate::audit::outcome::{Cause, Evidence, Finding, Status, quoted, quoted_list};
use crate::audit::read::Image;
use crate::model::release::Release;

const DRIVER_TOO_OLD: &str = "driver-too-old";
const GPU_UNSUPPORTED: &str = "gpu-unsupported";
const NO_KERNEL_IMAGE: &str = "no-kernel-image";
const PTX_TOO_NEW: &str = "ptx-too-new";

struct Judge<'j, 's, 'a> {
    facts: &'j TargetFacts<'s, 'a>,
    machine: &'j Machine<'a>,
    notes: &'j mut Notes,
    /// Whether the target holds nothing but the vendor's libraries.
    is_only_libraries: bool,
    findings: Vec<Finding>,
}

pub fn all<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    machine: &Machine<'a>,
    demands: &[Demand<'s, 'a>],
    notes: &mut Notes,
) -> Vec<Finding> {
    let is_only_libraries = demands.iter().all(|demand| demand.component.is_vendor());
    let mut judge = Judge { facts, machine, notes, is_only_libraries, findings: Vec::new() };
    judge.machine_itself(demands);
    if is_only_libraries && let Some(major) = floors::oldest_installed_major(facts) {
        judge.toolkit(&facts.inventory.name, Evidence::Files, major, "its libraries are those of");
    }
    let has_no_user =
        !is_only_libraries && demands.iter().all(|it| it.toolkit.is_none() || it.component.is_vendor());
    if let Some((major, driver)) = floors::oldest_installed_major(facts).zip(machine.driver.as_ref())
        && has_no_user
        && driver.release.major < major
        && !driver.is_beyond
    {
        let product = facts.product();
        judge.notes.note(format!(
            "Its libraries of {product} {major} do not run with {}, but nothing was seen to use them.",
            driver.label(product)
        ));
    }
    for demand in demands {
        let mut is_driver_too_old = false;
        if let Some((major, assessment)) = demand.toolkit.filter(|_| !demand.component.is_vendor()) {
            let cause = format!("it uses `{}` of", assessment.library.spec.name);
            is_driver_too_old =
                judge.toolkit(&demand.component.label, assessment.usage.evidence, major, &cause);
        }
        judge.gpu_code(demand, is_driver_too_old);
    }
    judge.findings
}

impl Judge<'_, '_, '_> {
    /// Whether the driver and the GPUs go together, and whether the tables know them.
    fn machine_itself(&mut self, demands: &[Demand<'_, '_>]) {
        let (machine, product) = (self.machine, self.facts.product());
        for &gpu in &machine.gpus {
            if machine.spec.gpus.iter().all(|known| known.capability < gpu) {
                self.notes.doubt(format!(
                    "GPU {gpu} is newer than every known one, so the driver that it needs is not known."
                ));
            }
            let Some((driver, entry)) = machine.driver.as_ref().zip(machine.entry(gpu)) else { continue };
            if !driver.supports(machine.spec, entry) {
                let remedy = match entry.since.filter(|since| *since > driver.release) {
                    Some(since) => machine.driver_for(product, since),
                    None => format!("a driver up to {}", entry.last_driver.unwrap_or_default()),
                };
                let summary =
                    format!("{} does not support this GPU, which needs {remedy}", driver.label(product));
                let cause = self.cause(GPU_UNSUPPORTED, &format!("GPU {gpu}"), summary);
                let finding =
                    self.facts.hit(&self.facts.inventory.name, Evidence::Machine, cause, "finds no device");
                self.findings.push(Finding { advice: Some(format!("Install {remedy}.")), ..finding });
            }
        }
        if !machine.gpus.is_empty() && demands.iter().all(|demand| demand.program.is_empty()) {
            self.notes.note("It has no fat binary, so any kernels that it compiles or loads at run time were not checked.".to_owned());
        }
    }

    /// A toolkit runs on every driver of its major or a later one, and on the GPUs that it has not dropped.
    /// Returns whether the driver is too old.
    fn toolkit(&mut self, component: &str, evidence: Evidence, major: u32, cause: &str) -> bool {
        let (machine, product, user) = (self.machine, self.facts.product(), quoted(component));
        for &gpu in machine.gpus.iter().filter(|gpu| machine.is_dropped(**gpu, Some(major))) {
            let last = machine.entry(gpu).and_then(|entry| entry.last_major).unwrap_or_default();
            let summary =
                format!("{cause} {product} {major}, and {product} {last} was the last to support this GPU");
            let cause = self.cause(GPU_UNSUPPORTED, &format!("GPU {gpu}"), summary);
            let finding = self.facts.hit(component, evidence, cause, "finds no code that runs on the GPU");
            self.findings.push(Finding {
                advice: Some(format!("Use a build of {user} for {product} {last}.")),
                ..finding
            });
        }
        let first = Release { major, minor: 0, patch: None };
        let Some(driver) = machine.driver.as_ref().filter(|driver| self.is_too_old(driver, first, component))
        else {
            return false;
        };
        let (needed, has) = (machine.driver_for(product, first), driver.release.major);
        let summary = format!("{cause} {product} {major}, which needs {needed}");
        let cause = self.cause(DRIVER_TOO_OLD, &driver.label(product), summary);
        self.findings.push(Finding {
            advice: Some(format!("Install {needed}, or use a build of {user} for {product} {has}.")),
            product: product.to_owned(),
            against: vec![driver.release],
            ..self.facts.hit(component, evidence, cause, "is told that the driver's version is insufficient")
        });
        true
    }

    /// If the table ends before the driver does, this notes a doubt and answers no.
    fn is_too_old(&mut self, driver: &Driver, needed: Release, component: &str) -> bool {
        if driver.release < needed && driver.is_beyond {
            let (user, product) = (quoted(component), self.facts.product());
            let driver = driver.label(product);
            self.notes.doubt(format!(
                "{user} needs a driver for {product} {needed}, and {driver} is newer than every known one."
            ));
        }
        driver.release < needed && !driver.is_beyond
    }

    fn gpu_code(&mut self, demand: &Demand<'_, '_>, is_driver_too_old: bool) {
        let (machine, component) = (self.machine, demand.component);
        // The vendor's libraries are judged with the GPUs that are named, and their driver with their users.
        if demand.program.is_empty() || component.is_vendor() && machine.gpus.is_empty() {
            return;
        }
        let is_reported = |gpu: &Release| {
            machine.is_dropped(*gpu, demand.major()) && (!component.is_vendor() || self.is_only_libraries)
        };
        let gpus = machine.gpus_in_question(demand.major()).into_iter().filter(|gpu| !is_reported(gpu));
        let driver = machine.driver.as_ref().filter(|_| !is_driver_too_old);
        let runs = Vec::from_iter(gpus.map(|gpu| (gpu, demand.program.on(gpu, driver.map(|it| it.release)))));
        let mut too_new: BTreeMap<_, Vec<&(Release, Run)>> = BTreeMap::new();
        for entry @ (gpu, run) in &runs {
            if !machine.gpus.is_empty() {
                self.missing_code(demand, *gpu, run);
            }
            if let Some((release, image)) = run.needs.filter(|_| !run.too_new.is_empty()) {
                let is_by_compression = image.is_zstd && release == machine.spec.zstd_since;
                too_new.entry((release, image.ptx.filter(|_| !is_by_compression))).or_default().push(entry);
            }
        }
        for ((release, ptx), failing) in too_new {
            let Some(driver) = driver.filter(|driver| self.is_too_old(driver, release, &component.label))
            else {
                continue;
            };
            // Without a named GPU, it is certain to fail only if it runs on none.
            let is_certain = match machine.gpus.is_empty() {
                true => runs.iter().all(|(_, run)| !run.loads_some),
                false => failing.iter().any(|(_, run)| !run.loads_some),
            };
            let finding = self.code_too_new(demand, driver, release, ptx, &failing);
            self.findings.push(Finding { status: self.status(demand, is_certain), ..finding });
        }
    }

    fn missing_code(&mut self, demand: &Demand<'_, '_>, gpu: Release, run: &Run<'_>) {
        let (label, user) = (&demand.component.label, quoted(&demand.component.label));
        if !run.for_other_gpus.is_empty() && !demand.component.is_vendor() {
            let files = quoted_list(&run.for_other_gpus, 3);
            self.notes.note(format!("{user} has kernels in {files} that are only for other GPUs than {gpu}. It is assumed not to launch them."));
        }
        if run.lacking.is_empty() {
            return;
        }
        let (files, is_total) = (quoted_list(&run.lacking, 3), !run.loads_some && run.too_new.is_empty());
        let summary = match is_total {
            true => format!("no code in {files} runs on it. There is {}", listed(&demand.program.images())),
            false => format!("some kernels in {files} have no code that runs on it"),
        };
        let cause = self.cause(NO_KERNEL_IMAGE, &format!("GPU {gpu}"), summary);
        self.findings.push(Finding {
            status: self.status(demand, is_total),
            advice: Some(format!("Use a build of {user} that has code for sm_{}{}.", gpu.major, gpu.minor)),
            ..self.facts.hit(
                label,
                Evidence::GpuCode,
                cause,
                "gets \"no kernel image is available\" when it launches such a kernel",
            )
        });
    }

    /// `ptx` is the PTX version that the driver cannot compile, or `None` if it cannot unpack the code.
    fn code_too_new(
        &self,
        demand: &Demand<'_, '_>,
        driver: &Driver,
        release: Release,
        ptx: Option<Release>,
        failing: &[&(Release, Run<'_>)],
    ) -> Finding {
        let (product, user) = (self.facts.product(), quoted(&demand.component.label));
        let needed = self.machine.driver_for(product, release);
        let gpus = failing.iter().map(|(gpu, _)| gpu).join(", ");
        let files = quoted_list(BTreeSet::from_iter(failing.iter().flat_map(|(_, run)| &run.too_new)), 3);
        let (id, item, summary, effect, build) = match ptx {
            Some(version) => (
                PTX_TOO_NEW,
                format!("PTX {version}"),
                format!("for GPU {gpus}, kernels in {files} have only this PTX, which needs {needed}"),
                "gets \"the provided PTX was compiled with an unsupported toolchain\" when it launches such a kernel",
                format!("that has machine code for GPU {gpus}"),
            ),
            None => (
                DRIVER_TOO_OLD,
                driver.label(product),
                format!("the GPU code in {files} is compressed with Zstandard, which needs {needed}"),
                "cannot load those kernels",
                "without that compression".to_owned(),
            ),
        };
        Finding {
            advice: Some(format!("Install {needed}, or use a build of {user} {build}.")),
            product: product.to_owned(),
            against: vec![driver.release],
            ..self.facts.hit(
                &demand.component.label,
                Evidence::GpuCode,
                self.cause(id, &item, summary),
                effect,
            )
        }
    }

    /// An installed library's kernels matter only if the programs beside it call them.
    fn status(&self, demand: &Demand<'_, '_>, is_certain: bool) -> Status {
        let is_called = !demand.component.is_vendor() || self.is_only_libraries;
        if is_certain && is_called { Status::Hit } else { Status::Possible }
    }

    fn cause(&self, id: &'static str, item: &str, summary: String) -> Cause {
        Cause::missing(id, &self.machine.spec.library, item, BTreeSet::new(), summary)
    }
}

/// "machine code for sm_80, sm_86, and no PTX"
fn listed(images: &BTreeSet<Image>) -> String {
    let of_kind = |is_ptx: bool, noun: &str| {
        let architectures = images.iter().filter(|it| it.ptx.is_some() == is_ptx).map(|it| it.architecture);
        match architectures.dedup().take(40).join(", ") {
            all if all.is_empty() => format!("no {noun}"),
            all => format!("{noun} for {all}"),
        }
    };
    format!("{}, and {}", of_kind(false, "machine code"), of_kind(true, "PTX"))
}
