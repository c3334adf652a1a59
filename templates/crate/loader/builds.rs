//! A library that is told apart by the number of its build, not by a release's version.

use super::system::Handle;
use super::version::Probe;

pub(crate) struct Builds {
    pub probe: Probe,
    /// How many parts of the reported version come before the build's number.
    pub skip_parts: usize,
    /// The first that covers a build counts.
    pub exceptions: &'static [Exception],
}

/// Builds whose layouts or ids are not the ordinary ones.
pub(crate) struct Exception {
    pub since: &'static [u32],
    /// It covers every build that starts with it.
    pub until: &'static [u32],
    /// What guards call these builds.
    pub name: &'static str,
}

impl Builds {
    /// What guards call the build of `library`.
    pub(super) fn identify(&self, library: &Handle) -> &'static str {
        let version = self.probe.read(library).ok();
        let build = version.as_ref().and_then(|version| version.parts().get(self.skip_parts..));
        let Some(build) = build.filter(|build| !build.is_empty()) else { return "unreadable" };
        let covers = |known: &&Exception| known.since <= build && (build <= known.until || build.starts_with(known.until));
        self.exceptions.iter().find(covers).map_or("ordinary", |exception| exception.name)
    }
}
