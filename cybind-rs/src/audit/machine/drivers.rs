//! Maps a display driver's number to the release that it supports, and back.

use super::Machine;
use crate::audit::known::{Known, Positions, Version};
use crate::audit::numbering::Placed;
use crate::base::error::{Error, Result};
use crate::model::release::{Release, ReleaseRange};
use crate::spec::{BuildRange, DriverNumber, DriverSpec, ExceptionSpec, GpuSpec, MachineSpec};

/// Drivers' numbers start with three digits, and releases with fewer.
const FIRST_BRANCH: u32 = 100;
/// A driver up to this far after a branch's number is of that branch, as Windows's 537 is of Linux's 535.
const BRANCH_WIDTH: u32 = 5;

pub struct Driver {
    /// `None` if `--against` names the release.
    pub number: Option<DriverNumber>,
    /// The newest known release that the driver supports in full.
    pub release: Release,
    /// Whether the driver is newer than every one in the table, and so may support later releases.
    pub is_beyond: bool,
}

/// `None` if `typed` does not look like a display driver's number.
pub fn driver_number(spec: &MachineSpec, typed: &str) -> Option<DriverNumber> {
    let number = DriverNumber::try_from(typed.trim().trim_start_matches(['r', 'R', 'v']).to_owned()).ok()?;
    let is_one = (FIRST_BRANCH..FIRST_BRANCH * 10).contains(&number.branch()) && number.parts.len() <= 3;
    (is_one && !spec.drivers.is_empty()).then_some(number)
}

impl Driver {
    pub fn of_number(spec: &MachineSpec, typed: &str) -> Result<Self> {
        let number = driver_number(spec, typed).ok_or_else(|| {
            let error =
                Error::new(format!("`{}` is not the number of a display driver", typed.escape_debug()));
            match typed.parse::<Release>() {
                Ok(release) => error.help(format!("for a release, write `--against {release}`")),
                Err(_) => error.help("write one like 535.104.05, as `nvidia-smi` prints it"),
            }
        })?;
        // The first drivers of a branch may be too old for the major that the branch brought.
        let has = |entry: &&DriverSpec| match entry.release.minor {
            0 => entry.number.parts <= number.parts || entry.number.parts.starts_with(&number.parts),
            _ => entry.number.branch() <= number.branch(),
        };
        let entry = spec.drivers.iter().rfind(has);
        let before_all =
            Release { major: spec.drivers[0].release.major.saturating_sub(1), minor: 0, patch: None };
        let is_beyond =
            spec.drivers.iter().all(|entry| entry.number.branch() + BRANCH_WIDTH <= number.branch());
        Ok(Self { release: entry.map_or(before_all, |entry| entry.release), number: Some(number), is_beyond })
    }

    pub fn of_release(release: Release) -> Self {
        Self { number: None, release: release.without_patch(), is_beyond: false }
    }

    pub fn supports(&self, spec: &MachineSpec, gpu: &GpuSpec) -> bool {
        let entry = spec.drivers.iter().rfind(|entry| entry.release <= self.release);
        let branch =
            self.number.as_ref().or(entry.map(|entry| &entry.number)).map_or(0, DriverNumber::branch);
        gpu.since <= Some(self.release) && gpu.last_driver.is_none_or(|last| branch < last + BRANCH_WIDTH)
    }

    /// "driver 535.104.05", or "the driver of CUDA 12.2"
    pub fn label(&self, product: &str) -> String {
        match &self.number {
            Some(number) => format!("driver {number}"),
            None => format!("the driver of {product} {}", self.release),
        }
    }
}

impl Machine<'_> {
    /// The number of the first driver that supports `release`. `None` if the table ends before it.
    pub fn first_driver(&self, release: Release) -> Option<String> {
        let entry = self.spec.drivers.iter().find(|entry| entry.release >= release.without_patch());
        entry.map(|entry| entry.number.to_string())
    }

    /// "driver 570.26 or later"
    pub fn driver_for(&self, product: &str, release: Release) -> String {
        match self.first_driver(release) {
            Some(number) => format!("driver {number} or later"),
            None => format!("a driver for {product} {release} or later"),
        }
    }

    /// The versions that `library` may be, if it comes with the driver that `--driver` names.
    pub fn versions_of(&self, library: &Known<'_>) -> Option<Placed> {
        let driver = self.driver.as_ref().filter(|_| library.comes_with_system())?;
        let (number, mut placed) = (driver.number.as_ref()?, library.place_release(driver.release));
        if driver.is_beyond {
            placed.positions.extend(library.positions(|version| version.pin() > driver.release));
        }
        // The library's own spec knows the drivers whose layouts are not those of their release's pin.
        let exceptions = library.spec.about.builds.iter().flat_map(|builds| &builds.exceptions);
        let mut possible = Positions::new();
        for exception in exceptions {
            let Some(range) = exception.linux.as_ref().filter(|range| may_be_in(number, range)) else {
                continue;
            };
            let named = library.positions(|version| names(exception, version));
            let of_release = &named & &library.positions(|version| version.pin() == driver.release);
            let named = if of_release.is_empty() { named } else { of_release };
            if !exception.doubtful && is_in(number, range) && !named.is_empty() {
                return Some(Placed { positions: named, beyond: None });
            }
            possible.extend(named);
        }
        placed.positions.extend(possible);
        Some(placed)
    }
}

/// The first release whose driver compiles PTX of `version`. For one beyond the table, the next release.
pub fn release_of_ptx(spec: &MachineSpec, version: Release) -> Option<Release> {
    let after = |last: &DriverSpec| Release { minor: last.release.minor.saturating_add(1), ..last.release };
    spec.drivers.iter().find(|it| it.ptx >= version).map(|it| it.release).or(spec.drivers.last().map(after))
}

fn names(exception: &ExceptionSpec, version: &Version<'_>) -> bool {
    let mut names = exception.releases.get_ref().iter().copied().map(Some);
    names.any(|name| ReleaseRange { since: name, until: name }.contains(version.patch))
}

/// Whether some driver whose number starts with `number` lies in `range`.
fn may_be_in(number: &DriverNumber, range: &BuildRange) -> bool {
    let (parts, since, until) = (&number.parts, &range.since.0, &range.until.0);
    (parts >= since || since.starts_with(parts)) && (parts <= until || parts.starts_with(until))
}

/// Whether every such driver does.
fn is_in(number: &DriverNumber, range: &BuildRange) -> bool {
    let (parts, since, until) = (&number.parts, &range.since.0, &range.until.0);
    parts >= since && (parts.starts_with(until) || parts < until && !until.starts_with(parts))
}
