//! Tells apart the builds that several majors of a toolkit have under one file name.

use std::fs;
use std::path::Path;

use super::patterns;
use super::system::Handle;

/// One major of the toolkit, and the signs of a file that belongs to it.
pub(crate) struct Major {
    pub number: u32,
    /// Whether the bindings of any of its releases are compiled.
    pub is_enabled: bool,
    /// Files that no other major has.
    pub files: &'static [&'static str],
    /// Patterns of a folder's name.
    pub folders: &'static [&'static str],
    /// Patterns of a wheel's `.dist-info` folder.
    pub distributions: &'static [&'static str],
}

/// The majors that suit this process. Those with compiled bindings are preferred, and among them those that
/// are already loaded.
pub(super) fn wanted(majors: &[Major]) -> Vec<u32> {
    let (mut wanted, mut best) = (Vec::new(), 0);
    for major in majors {
        let rank = 2 * u8::from(major.is_enabled) + u8::from(major.is_loaded());
        if rank > best {
            (wanted, best) = (Vec::new(), rank);
        }
        if rank == best {
            wanted.push(major.number);
        }
    }
    wanted
}

/// The major that the file at `path` belongs to, if exactly one major's files, folders or wheels point to it.
pub(super) fn of(majors: &[Major], path: &Path) -> Option<u32> {
    let path = fs::canonicalize(path).ok()?;
    let only = |has_sign: &dyn Fn(&Major) -> bool| {
        let mut signed = majors.iter().filter(|major| has_sign(major));
        signed.next().filter(|_| signed.next().is_none()).map(|major| major.number)
    };
    // The nearest folder counts first: an environment may have any name.
    let by_folder = |folder: &Path| {
        let name = folder.file_name()?;
        only(&|major| major.is_installed_by_wheel(folder, &path))
            .or_else(|| only(&|major| major.files.iter().any(|file| folder.join(file).exists())))
            .or_else(|| only(&|major| major.folders.iter().any(|pattern| patterns::matches(pattern, name))))
    };
    path.ancestors().skip(1).find_map(by_folder)
}

impl Major {
    pub(super) fn is_loaded(&self) -> bool {
        self.files.iter().any(|file| Handle::already_loaded(file).is_some())
    }

    fn is_installed_by_wheel(&self, site_packages: &Path, path: &Path) -> bool {
        let Ok(file) = path.strip_prefix(site_packages) else { return false };
        let lists_file = |record: String| {
            record.lines().filter_map(|line| line.split(',').next()).any(|listed| Path::new(listed) == file)
        };
        self.distributions.iter().any(|pattern| {
            let records = patterns::expand(site_packages, &Path::new(pattern).join("RECORD"));
            records.iter().any(|record| fs::read_to_string(record).is_ok_and(lists_file))
        })
    }
}
