//! The Rust side of all these tests, as a program.
//!
//! With no arguments it prints one line for each probe of each library. With a module and the names of
//! functions, it loads that library and prints its path, its version and the functions that it lacks.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use test_support::library::Library;
use test_support::{built, cargo, repository, run, write};

use crate::probes::{Probe, RUST_PRELUDE};

/// Some libraries, each with its probes.
type Probed<'a> = [(&'a Library, &'a Vec<Probe>)];

const LOAD: &str = r#"
pub fn load(functions: &[String]) {
    println!("{}", library::loaded_path().unwrap().display());
    println!("{}", library::loaded_version().map_or_else(|error| format!("{error:?}"), |it| it.to_string()));
    functions.iter().filter(|name| !library::is_available(name)).for_each(|name| println!("{name}"));
}
"#;

const MAIN: &str = r#"
fn main() {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [] => LIBRARIES.iter().for_each(|library| print(library.1)),
        [module, functions @ ..] => LIBRARIES.iter().find(|library| library.0 == module).unwrap().2(functions),
    }
}
"#;

fn source(libraries: &Probed<'_>) -> String {
    let (mut source, mut table) = (RUST_PRELUDE.to_owned(), String::new());
    for (number, (library, probes)) in libraries.iter().enumerate() {
        let module = library.module();
        let values: String = probes.iter().map(|probe| format!("{},\n", probe.rust)).collect();
        let functions: String = library.bound_functions().map(|(name, _)| format!("{name} as _, ")).collect();
        let imports = format!(
            "use super::*; use cybind_cuda::{module}::{{self as library, sys::{{self, {functions}}}}};"
        );
        writeln!(source, "mod m{number} {{ {imports}{LOAD}pub static ALL: &[Answer] = &[\n{values}]; }}")
            .unwrap();
        writeln!(table, "({module:?}, m{number}::ALL, m{number}::load),").unwrap();
    }
    writeln!(source, "static LIBRARIES: &[(&str, &[Answer], fn(&[String]))] = &[\n{table}];{MAIN}").unwrap();
    source
}

pub fn with_built_crate(name: &str, libraries: &Probed<'_>) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("against_gcc-{name}"));
    write(folder.join("probe.rs"), source(libraries));
    run(built::rustc_with("cybind_cuda").arg("probe.rs").current_dir(&folder)).expect(0);
    folder.join(format!("probe{}", env::consts::EXE_SUFFIX))
}

/// Builds the crate with the features that `libraries` need.
pub fn with_own_build(libraries: &Probed<'_>) -> PathBuf {
    let features = BTreeSet::from_iter(libraries.iter().flat_map(|(it, _)| it.spec.features(it.release)));
    let manifest = format!(
        "[workspace]\n[package]\nname = 'probe'\nedition = '2024'\n[profile.dev]\ndebug = false\nincremental = false\n\
         [dependencies]\ncybind-cuda = {{ path = {:?}, features = {:?} }}\n",
        repository().join("generated"),
        Vec::from_iter(features),
    );
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("against_gcc");
    for (file, text) in [("Cargo.toml", manifest), ("src/main.rs", source(libraries))] {
        // An untouched file spares the next run its build.
        if fs::read_to_string(package.join(file)).ok().as_ref() != Some(&text) {
            write(package.join(file), text);
        }
    }
    fs::copy(repository().join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    run(cargo().args(["build", "--quiet", "--offline", "--target-dir", "target"]).current_dir(&package))
        .expect(0);
    package.join(format!("target/debug/probe{}", env::consts::EXE_SUFFIX))
}
