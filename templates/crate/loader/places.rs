//! The places where a library may be, and their order.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::majors::Major;
use super::{patterns, pythons, system};

/// What the specs say about finding one library. Folders and file names are patterns.
pub(crate) struct Search {
    pub order: Order,
    /// Environment variables that name an installation's root.
    pub homes: &'static [&'static str],
    /// The library's own folders below such a root, besides the usual ones.
    pub below_home: &'static [&'static str],
    /// Folders below a Python environment's `site-packages`.
    pub wheels: &'static [&'static str],
    /// The usual folders of this platform.
    pub folders: &'static [&'static str],
    /// What else the library's file may be called.
    pub other_names: &'static [&'static str],
    /// What the files of its other majors are called. Only Windows has these, for want of sonames.
    pub foreign_names: &'static [&'static str],
    /// Files that come with the library, and that it needs but cannot find.
    pub companions: &'static [&'static str],
    pub loads: &'static [Loaded],
    pub opens: &'static [Opened],
    /// The toolkit's majors that have a file of this name. Empty for a library with versions of its own.
    pub built_for: &'static [u32],
    /// Empty unless several majors of the toolkit each have a build of this name.
    pub majors: &'static [Major],
}

/// Another library, which this one asks the system loader for.
pub(crate) struct Loaded {
    /// That library's module.
    pub name: &'static str,
    pub file: &'static str,
    /// The environment variable that names its file.
    pub variable: &'static str,
}

/// One file of another library, which this one may open by name while it runs.
pub(crate) struct Opened {
    pub file: &'static str,
    /// As in [`Search`].
    pub built_for: &'static [u32],
    pub companions: &'static [&'static str],
    /// The environment variables that name its file. The first that is set counts.
    pub variables: &'static [&'static str],
}

/// Where Python and conda environments come in the search.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    EnvironmentsFirst,
    EnvironmentsLast,
}

/// One step of the search. A failed search reports a line for each step, or for each file that the step
/// found.
pub(super) enum Step {
    SystemLoader,
    Folders(Place),
}

pub(super) struct Place {
    pub label: String,
    /// Empty if the place is a variable that is not set.
    roots: Vec<PathBuf>,
    patterns: Vec<PathBuf>,
}

/// The value of an environment variable, unless it is empty or must not be trusted.
pub(super) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty() && system::trusts_environment())
}

/// The file that an environment variable names. Windows' `set` keeps the quotes around a value.
pub(super) fn named_by(name: &str) -> Option<PathBuf> {
    let value = variable(name)?;
    let unquoted = value.to_str().filter(|_| cfg!(windows)).map(|text| text.trim_matches('"').into());
    Some(unquoted.unwrap_or(value.into()))
}

/// An empty entry would mean the working folder, and is left out.
pub(super) fn listed_in(name: &str) -> Vec<PathBuf> {
    let value = variable(name).unwrap_or_default();
    env::split_paths(&value).filter(|folder| !folder.as_os_str().is_empty()).collect()
}

impl Search {
    /// `names` are those of the library's file.
    pub(super) fn steps(&self, names: &[&str]) -> Vec<Step> {
        let library_path = vec![Place::from_variable(system::PATH_VARIABLE, itself())];
        let homes = self.homes.iter().map(|home| Place::from_variable(home, self.in_home())).collect();
        let (environments, usual) = (self.environments(), self.usual_folders());
        let has_file = |place: &Place| !place.files(names).is_empty();

        let (before, mut after) = match self.order {
            Order::EnvironmentsFirst if environments.iter().any(has_file) => {
                // The system loader cannot be told to leave out its cache, so its earlier steps are done here.
                if let Some(folders) = system::folders_before_cache() {
                    let label = format!("{} and the program's run path", system::PATH_VARIABLE);
                    let explicit = Place { label, roots: folders, patterns: itself() };
                    (vec![vec![explicit], environments], vec![homes, usual])
                } else {
                    (vec![], vec![environments, library_path, homes, usual])
                }
            }
            Order::EnvironmentsLast => (vec![], vec![library_path, homes, usual, environments]),
            _ => (vec![], vec![library_path, homes, environments, usual]),
        };
        after.push(self.inactive_wheels());

        let mut order = Vec::new();
        for places in before {
            order.extend(places.into_iter().map(Step::Folders));
        }
        order.push(Step::SystemLoader);
        for places in after {
            order.extend(places.into_iter().map(Step::Folders));
        }
        order
    }

    /// The files called `name` on the library path, in the homes and in the usual folders.
    pub(super) fn in_system_folders(&self, name: &str) -> Vec<PathBuf> {
        let mut files = Place::from_variable(system::PATH_VARIABLE, itself()).files(&[name]);
        for home in self.homes {
            files.extend(Place::from_variable(home, self.in_home()).files(&[name]));
        }
        for place in self.usual_folders() {
            files.extend(place.files(&[name]));
        }
        files
    }

    fn in_home(&self) -> Vec<PathBuf> {
        below(&[""], &[system::BELOW_HOME, self.below_home].concat())
    }

    fn in_python(&self) -> Vec<PathBuf> {
        below(system::SITE_PACKAGES, self.wheels)
    }

    /// The active environments, then those that the program lies in.
    fn environments(&self) -> Vec<Place> {
        let mut places = Vec::new();
        if !self.wheels.is_empty() {
            places.push(Place::from_variable("VIRTUAL_ENV", self.in_python()));
            places.push(Place::from_variable("PYTHONPATH", below(&[""], self.wheels)));
        }
        let in_conda = [self.in_home(), self.in_python()].concat();
        places.push(Place::from_variable("CONDA_PREFIX", in_conda.clone()));

        let files = if system::trusts_environment() { system::program_files() } else { Vec::new() };
        // Anybody could have made a shared folder look like an environment.
        let mut folders: Vec<&Path> = Vec::new();
        for file in &files {
            folders.extend(file.ancestors().skip(1).filter(|folder| !system::is_shared(folder)));
        }
        for folder in folders {
            let patterns = if folder.ends_with("site-packages") || folder.ends_with("dist-packages") {
                below(&[""], self.wheels)
            } else if folder.join("pyvenv.cfg").is_file() {
                self.in_python()
            } else if folder.join("conda-meta").is_dir() {
                in_conda.clone()
            } else {
                continue;
            };
            let label = format!("the program's environment ({})", folder.display());
            if places.iter().all(|place| place.label != label) {
                places.push(Place { label, roots: vec![folder.to_owned()], patterns });
            }
        }
        places
    }

    fn usual_folders(&self) -> Vec<Place> {
        let place = |folder: &&str| {
            let (roots, pattern) = rooted(folder);
            let mut patterns = vec![pattern.to_owned()];
            patterns.extend(self.below_home.iter().map(|own| pattern.with_file_name(own)));
            Place { label: (*folder).to_owned(), roots, patterns }
        };
        self.folders.iter().map(place).collect()
    }

    /// The places where `pip install` puts wheels when no environment is active.
    fn inactive_wheels(&self) -> Vec<Place> {
        if self.wheels.is_empty() {
            return Vec::new();
        }
        let (home, below_home) = system::USER_BASE;
        let user_base = match (variable("PYTHONNOUSERSITE"), variable("PYTHONUSERBASE")) {
            (Some(_), _) => None,
            (None, Some(base)) => Some(base.into()),
            (None, None) => variable(home).map(|home| Path::new(&home).join(below_home)),
        };
        vec![
            Place {
                label: "wheels of `pip install --user`".to_owned(),
                roots: Vec::from_iter(user_base),
                patterns: below(system::USER_SITE_PACKAGES, self.wheels),
            },
            Place {
                label: "wheels of the system's Pythons".to_owned(),
                roots: pythons::installations(),
                patterns: below(system::INSTALLED_SITE_PACKAGES, self.wheels),
            },
        ]
    }
}

fn itself() -> Vec<PathBuf> {
    vec![PathBuf::new()]
}

/// A folder's roots and the pattern below them. A leading `%NAME%/` stands for that variable's value.
pub(super) fn rooted(folder: &str) -> (Vec<PathBuf>, &Path) {
    match folder.strip_prefix('%').and_then(|rest| rest.split_once("%/")) {
        Some((name, pattern)) => (listed_in(name), Path::new(pattern)),
        None => (itself(), Path::new(folder)),
    }
}

/// Each of `patterns` below each of `parents`.
fn below(parents: &[&str], patterns: &[&str]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for parent in parents {
        for pattern in patterns {
            paths.push(Path::new(parent).join(pattern));
        }
    }
    paths
}

impl Place {
    fn from_variable(name: &str, patterns: Vec<PathBuf>) -> Self {
        let label = variable(name).map_or(name.to_owned(), |value| format!("{name} ({})", value.display()));
        Self { label, roots: listed_in(name), patterns }
    }

    /// The files here that have one of `names`.
    pub fn files(&self, names: &[&str]) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for root in &self.roots {
            for pattern in &self.patterns {
                for name in names {
                    files.extend(patterns::expand(root, &pattern.join(name)));
                }
            }
        }
        files
    }

    pub fn why_empty(&self) -> &'static str {
        if self.roots.is_empty() { "not set" } else { "no such file" }
    }
}
