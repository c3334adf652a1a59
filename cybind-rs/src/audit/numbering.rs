//! Maps a release number, a package's version or a requirement to the known versions of a library.

use pep440_rs::VersionSpecifiers;

use super::knowledge::Knowledge;
use super::known::{Known, Positions, Version};
use super::packages::{PackageVersion, major_suffix, with_major_suffix};
use super::requirements::Requirement;
use crate::model::release::Release;

/// The known versions that stand for one number.
#[derive(Debug, Clone, Default)]
pub struct Placed {
    /// Two versions if the number falls between pins. The nearest version if it is `beyond` all pins.
    pub positions: Positions,
    pub beyond: Option<OutOfRange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutOfRange {
    Older,
    Newer,
}

/// What a package's requirements let an installer choose.
#[derive(Clone, Default)]
pub struct Allowed {
    pub positions: Positions,
    /// Whether that includes versions after the newest pin.
    pub allows_newer: bool,
}

/// One way to number a library's versions.
struct Numbering {
    /// With their positions, oldest first.
    numbers: Vec<(usize, Vec<u64>)>,
    /// How many leading parts tell two releases apart.
    parts: usize,
    /// Whether earlier versions are known, in a file of another name.
    has_predecessor: bool,
}

impl Numbering {
    fn new(known: &Known<'_>, among: &Positions, number: impl Fn(&Version<'_>) -> Option<Vec<u64>>) -> Self {
        let numbers =
            Vec::from_iter(among.iter().filter_map(|at| Some((*at, number(&known.versions[*at])?))));
        let pins = Vec::from_iter(known.versions.iter().filter(|it| it.is_pin).filter_map(&number));
        let shared =
            |pair: &[Vec<u64>]| pair[0].iter().zip(&pair[1]).take_while(|(old, new)| old == new).count();
        let parts = pins.windows(2).filter(|pair| pair[0] != pair[1]).map(|pair| shared(pair) + 1).max();
        Self { numbers, parts: parts.unwrap_or(0).max(2), has_predecessor: among.first() > Some(&0) }
    }

    fn of_releases(known: &Known<'_>) -> Self {
        Self::new(known, &known.in_file(None), |version| Some(parts_of(version.patch)))
    }

    fn of_wheels(known: &Known<'_>, among: &Positions) -> Self {
        Self::new(known, among, |version| Some(version.wheel.as_ref()?.1.release().to_vec()))
    }

    fn leading<'n>(&self, number: &'n [u64]) -> &'n [u64] {
        &number[..self.parts.min(number.len())]
    }

    fn place(&self, number: &[u64]) -> Placed {
        let exact = Positions::from_iter(self.numbers.iter().filter(|it| it.1 == number).map(|it| it.0));
        if !exact.is_empty() {
            return Placed { positions: exact, beyond: None };
        }
        let below = self.numbers.iter().rfind(|(_, known)| known.as_slice() < number);
        let above = self.numbers.iter().find(|(_, known)| known.as_slice() > number);
        let same_release =
            above.into_iter().chain(below).find(|it| self.leading(&it.1) == self.leading(number));
        let nearest =
            same_release.map_or_else(|| Vec::from_iter(below.into_iter().chain(above)), |it| vec![it]);
        let beyond = match (below, above) {
            (_, None) => Some(OutOfRange::Newer),
            (None, _) if same_release.is_none() && !self.has_predecessor => Some(OutOfRange::Older),
            _ => None,
        };
        Placed { positions: nearest.into_iter().map(|it| it.0).collect(), beyond }
    }

    /// A release is allowed if the specifiers accept its pin, its first patch, or a patch of it that they
    /// name.
    fn allowed(&self, specifiers: &VersionSpecifiers) -> Allowed {
        let known =
            self.numbers.iter().flat_map(|(_, number)| [number.clone(), self.leading(number).to_vec()]);
        // A named version is kept whole, since it may be a post-release.
        let named = specifiers.iter().flat_map(|specifier| {
            let version = specifier.version();
            [version.clone(), PackageVersion::new([version.release(), &[0, 0, 1]].concat())]
        });
        let later = self.numbers.last().map(|(_, newest)| successor(self.leading(newest)));
        let mut allowed = Allowed::default();
        for version in known.chain(later).map(PackageVersion::new).chain(named) {
            let (number, placed) = (version.release(), self.place(version.release()));
            if specifiers.contains(&version) && placed.beyond != Some(OutOfRange::Older) {
                let is_of_newest =
                    self.numbers.last().is_some_and(|it| self.leading(&it.1) == self.leading(number));
                match placed.beyond.is_none() || is_of_newest {
                    true => allowed.positions.extend(placed.positions.last()),
                    false => allowed.allows_newer = true,
                }
            }
        }
        allowed
    }
}

impl Known<'_> {
    /// A release without a patch means its pin.
    pub fn place_release(&self, release: Release) -> Placed {
        let named = self.positions(|version| version.release == release || version.patch == release);
        let pin = self.positions(|version| version.is_pin && version.release == release.without_patch());
        match Numbering::of_releases(self).place(&parts_of(release)) {
            _ if !named.is_empty() => Placed { positions: named, beyond: None },
            // Each patch that differs from its pin is known by its own number.
            Placed { beyond, .. } if !pin.is_empty() => Placed { positions: pin, beyond },
            placed => placed,
        }
    }

    /// `None` if those versions come from no wheel.
    pub fn place_package(&self, among: &Positions, version: &PackageVersion) -> Option<Placed> {
        let numbering = Numbering::of_wheels(self, among);
        (!numbering.numbers.is_empty()).then(|| numbering.place(version.release()))
    }

    /// The leading parts of a version's wheel number, which all patches of its release share.
    pub fn release_number(&self, position: usize) -> Option<Vec<u64>> {
        let numbering = Numbering::of_wheels(self, &Positions::from([position]));
        numbering.numbers.first().map(|(_, number)| numbering.leading(number).to_vec())
    }
}

impl Allowed {
    pub fn and(mut self, other: &Self) -> Self {
        self.positions.retain(|at| other.positions.contains(at));
        Self { allows_newer: self.allows_newer && other.allows_newer, ..self }
    }

    pub fn or(mut self, other: Self) -> Self {
        self.positions.extend(other.positions);
        Self { allows_newer: self.allows_newer || other.allows_newer, ..self }
    }
}

/// The versions that one requirement allows. `None` if it does not concern the library.
pub fn allowed(knowledge: &Knowledge<'_>, known: &Known<'_>, requirement: &Requirement) -> Option<Allowed> {
    if known.is_in_toolkit() && knowledge.is_toolkit(&requirement.name) {
        return Some(Numbering::of_releases(known).allowed(&requirement.allowed));
    }
    if !knowledge.ships(&requirement.name, Some(known)) {
        return None;
    }
    let mut among = known.positions(|it| it.wheel.as_ref().is_some_and(|it| it.0 == requirement.name));
    if among.is_empty() || !known.is_in_toolkit() {
        // The wheels `NAME-cu12` and `NAME-cu13` share one sequence of version numbers.
        let major = major_suffix(&requirement.name);
        among = major.map_or_else(|| known.in_file(None), |major| for_major(knowledge, known, major));
    }
    (!among.is_empty()).then(|| {
        let mut allowed = Numbering::of_wheels(known, &among).allowed(&requirement.allowed);
        allowed.allows_newer &= among.contains(&(known.versions.len() - 1));
        allowed
    })
}

/// The versions of a library that exist for one major of the toolkit.
pub fn for_major(knowledge: &Knowledge<'_>, known: &Known<'_>, major: u32) -> Positions {
    if known.is_in_toolkit() {
        return known.positions(|version| version.release.major == major);
    }
    known.positions(|version| {
        version.wheel.as_ref().is_none_or(|(name, number)| {
            let published = knowledge.specs.project.audit.published.get(&with_major_suffix(name, major));
            published.is_none_or(|published| published.contains(number))
        })
    })
}

/// 1.19 for 1.18.
pub fn successor(number: &[u64]) -> Vec<u64> {
    let mut next = number.to_vec();
    next.last_mut().into_iter().for_each(|last| *last = last.saturating_add(1));
    next
}

fn parts_of(release: Release) -> Vec<u64> {
    [release.major, release.minor].into_iter().chain(release.patch).map(u64::from).collect()
}
