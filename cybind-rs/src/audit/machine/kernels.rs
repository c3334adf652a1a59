//! Tells whether a driver finds code for a GPU in a program's fat binaries.
//!
//! Machine code runs on the GPUs of its own major, from its minor on. Without any, the driver compiles the newest
//! PTX that is not for a later GPU. The suffixes `a` and `f` narrow both.

use std::collections::BTreeSet;

use super::drivers::release_of_ptx;
use crate::audit::inventory::Binary;
use crate::audit::read::{Architecture, Fatbin, Image, Reach};
use crate::model::release::Release;
use crate::spec::MachineSpec;

/// A program with this many different lists of architectures chooses its kernels by the GPU.
const FEWEST_LISTS_OF_A_DISPATCHER: usize = 3;

/// The GPU code of one component.
pub struct Program<'s> {
    spec: &'s MachineSpec,
    /// Each fat binary, with the path of its file.
    fatbins: Vec<(&'s str, &'s Fatbin)>,
    /// Whether the program evidently launches only the kernels that were built for the GPU at hand.
    dispatches: bool,
    is_vendor: bool,
}

/// How a program fares on one GPU.
#[derive(Default)]
pub struct Run<'s> {
    /// Whether any fat binary loads.
    pub loads_some: bool,
    /// Whether any of those has machine code for the GPU.
    pub has_machine_code: bool,
    /// The files with kernels that have no code for the GPU.
    pub lacking: BTreeSet<&'s str>,
    /// The same, where the kernels were evidently meant only for other GPUs.
    pub for_other_gpus: BTreeSet<&'s str>,
    /// The files whose code for the GPU is too new for the driver.
    pub too_new: BTreeSet<&'s str>,
    /// The newest driver that any of the code for this GPU needs, and the image that needs it.
    pub needs: Option<(Release, Image)>,
}

impl Run<'_> {
    pub fn is_complete(&self) -> bool {
        self.lacking.is_empty() && self.too_new.is_empty()
    }
}

impl<'s> Program<'s> {
    /// The vendor's libraries have separate kernels for each GPU, so any code for a GPU shows that they support it.
    pub fn new<'a: 's>(
        spec: &'s MachineSpec,
        binaries: impl Iterator<Item = &'s Binary<'a>>,
        is_vendor: bool,
    ) -> Self {
        let fatbins =
            binaries.flat_map(|it| it.gpu_code.fatbins.iter().map(|fatbin| (it.path.as_str(), fatbin)));
        let fatbins = Vec::from_iter(fatbins);
        let lists = BTreeSet::from_iter(fatbins.iter().map(|(_, fatbin)| architectures(fatbin)));
        let dispatches = lists.len() >= FEWEST_LISTS_OF_A_DISPATCHER;
        Self { spec, fatbins, dispatches, is_vendor }
    }

    pub fn is_empty(&self) -> bool {
        self.fatbins.is_empty()
    }

    pub fn images(&self) -> BTreeSet<Image> {
        self.fatbins.iter().flat_map(|(_, fatbin)| *fatbin).copied().collect()
    }

    /// `driver` is the driver's release, if that is known.
    pub fn on(&self, gpu: Release, driver: Option<Release>) -> Run<'s> {
        let (mut run, mut without_code, mut served) = (Run::default(), Vec::new(), BTreeSet::new());
        for &(path, fatbin) in &self.fatbins {
            let Some(image) = chosen_image(fatbin, gpu) else {
                without_code.push((path, fatbin));
                continue;
            };
            let needs = self.driver_for(image);
            run.needs = run.needs.max(needs.map(|release| (release, image)));
            served.extend(majors(fatbin));
            if driver.is_some() && needs > driver {
                run.too_new.insert(path);
            } else {
                run.loads_some = true;
                run.has_machine_code |= image.ptx.is_none();
            }
        }
        for (path, fatbin) in without_code {
            // Kernels that are built only with a suffix use instructions which other GPUs lack, so the program
            // must have another way there. So must a dispatcher whose other kernels cover these GPUs and more.
            let is_special = fatbin.iter().all(|image| image.architecture.reach != Reach::Ordinary);
            let is_by_design =
                self.is_vendor || is_special || self.dispatches && majors(fatbin).is_subset(&served);
            if is_by_design && !served.is_empty() { &mut run.for_other_gpus } else { &mut run.lacking }
                .insert(path);
        }
        if self.is_vendor && run.loads_some {
            (run.too_new, run.needs) = (BTreeSet::new(), run.needs.filter(|_| !run.has_machine_code));
        }
        run
    }

    /// The first release whose driver can read `image`. `None` if every driver of the toolkit's major can.
    fn driver_for(&self, image: Image) -> Option<Release> {
        let compiles = image.ptx.and_then(|version| release_of_ptx(self.spec, version));
        compiles.max(image.is_zstd.then_some(self.spec.zstd_since))
    }
}

fn chosen_image(fatbin: &Fatbin, gpu: Release) -> Option<Image> {
    let runs = |image: &Image| {
        let Architecture { gpu: built, reach } = image.architecture;
        match reach {
            Reach::Exact => built == gpu,
            Reach::Ordinary if image.ptx.is_some() => built <= gpu,
            Reach::Ordinary | Reach::Family => built <= gpu && built.major == gpu.major,
        }
    };
    fatbin.iter().copied().filter(runs).max_by_key(|image| (image.ptx.is_none(), image.architecture))
}

fn architectures(fatbin: &Fatbin) -> BTreeSet<Architecture> {
    fatbin.iter().map(|image| image.architecture).collect()
}

fn majors(fatbin: &Fatbin) -> BTreeSet<u32> {
    fatbin.iter().map(|image| image.architecture.gpu.major).collect()
}
