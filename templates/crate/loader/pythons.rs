//! Finds the Python installations that `pip install` writes to when no environment is active.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::places::{listed_in, rooted, variable};
use super::{patterns, system};

/// The roots of the version managers pyenv, asdf, mise and uv.
const MANAGERS: &[&str] = &[
    "%PYENV_ROOT%/",
    "%ASDF_DATA_DIR%/",
    "%MISE_DATA_DIR%/",
    "%HOME%/.pyenv",
    "%HOME%/.asdf",
    "%HOME%/.local/share/mise",
    "%HOME%/.local/share/uv",
];
/// The folders below a manager's root that hold one installation for each version.
const VERSIONS: &[&str] = &["versions", "installs/python", "python"];
const VERSION_VARIABLES: &[&str] = &["PYENV_VERSION", "ASDF_PYTHON_VERSION", "MISE_PYTHON_VERSION"];

/// The root of each installation. Those that `python3` would start come first.
pub(super) fn installations() -> Vec<PathBuf> {
    let (mut found, mut managers) = (Vec::new(), Vec::new());
    for folder in listed_in("PATH") {
        // A manager's `python3` is a script in `shims`, which starts the selected version.
        match folder.parent().filter(|_| folder.is_absolute() && folder.ends_with("shims")) {
            Some(manager) => {
                for version in selected_versions(manager) {
                    add_versions(&mut found, manager, &version);
                    // `3.12` selects the newest `3.12.*`.
                    add_versions(&mut found, manager, &format!("{version}.*"));
                }
                managers.push(manager.to_owned());
            }
            None => found.extend(system::python_prefixes(&folder)),
        }
    }
    found.extend(expand(system::PYTHON_PREFIXES));
    managers.extend(expand(MANAGERS));
    for manager in &managers {
        add_versions(&mut found, manager, "*");
    }
    found
}

fn expand(folders: &[&str]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in folders {
        let (roots, pattern) = rooted(folder);
        for root in &roots {
            found.extend(patterns::expand(root, pattern));
        }
    }
    found
}

fn add_versions(found: &mut Vec<PathBuf>, manager: &Path, pattern: &str) {
    for versions in VERSIONS {
        found.extend(patterns::expand(manager, &Path::new(versions).join(pattern)));
    }
}

/// The versions that the variables name, then those of the working folder and its parents, then the global ones.
fn selected_versions(manager: &Path) -> Vec<String> {
    let read = |file: PathBuf| if file.is_file() { fs::read_to_string(file).unwrap_or_default() } else { String::new() };
    let mut texts = Vec::new();
    for name in VERSION_VARIABLES {
        texts.push(variable(name).unwrap_or_default().to_string_lossy().into_owned());
    }
    let working = env::current_dir().unwrap_or_default();
    let mut folders: Vec<PathBuf> = working.ancestors().map(Path::to_owned).collect();
    folders.extend(listed_in("HOME"));
    for folder in &folders {
        texts.push(read(folder.join(".python-version")));
        let tools = read(folder.join(".tool-versions"));
        texts.extend(tools.lines().find_map(|line| line.strip_prefix("python ")).map(str::to_owned));
    }
    texts.push(read(manager.join("version")));
    // The working folder is not trusted, so a name must not lead out of the manager's folder.
    let is_version = |name: &&str| !name.is_empty() && !name.contains("..") && !name.starts_with(['/', '\\']);
    texts.join(" ").split([' ', '\t', '\r', '\n', ':']).filter(is_version).map(str::to_owned).collect()
}
