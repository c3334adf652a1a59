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
    let mut versions = Vec::new();
    let mut add = |text: &str| {
        for name in text.split(|letter: char| letter.is_ascii_whitespace() || letter == ':') {
            // The working folder is not trusted, so a name must not lead out of the manager's folder.
            if !name.is_empty() && !name.contains("..") && !matches!(name.as_bytes()[0], b'/' | b'\\') {
                versions.push(name.to_owned());
            }
        }
    };
    for name in VERSION_VARIABLES {
        add(&variable(name).unwrap_or_default().to_string_lossy());
    }
    let mut add_folder = |folder: &Path| {
        add(&read(folder.join(".python-version")));
        for line in read(folder.join(".tool-versions")).split('\n') {
            add(line.strip_prefix("python ").unwrap_or_default());
        }
    };
    for folder in env::current_dir().unwrap_or_default().ancestors() {
        add_folder(folder);
    }
    for home in &listed_in("HOME") {
        add_folder(home);
    }
    add(&read(manager.join("version")));
    versions
}
