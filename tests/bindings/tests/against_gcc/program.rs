//! The Rust side of all these tests, as one program, so that the crate is built once.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use test_support::{cargo, repository, run, write};

use crate::library::LIBRARIES;
use crate::probes::{PROBES, RUST_PRELUDE};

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

/// With no arguments it prints one line for each probe of each library. With a module and the names of
/// functions, it loads that library and prints its path, its version and the functions that it lacks.
pub static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let (mut source, mut table) = (RUST_PRELUDE.to_owned(), String::new());
    let mut features: BTreeSet<String> = BTreeSet::new();
    for (number, (library, probes)) in LIBRARIES.iter().zip(&*PROBES).enumerate() {
        let (module, needed) = library.module();
        let values: String = probes.iter().map(|probe| format!("{},\n", probe.rust)).collect();
        let functions: String = library.bound_functions().map(|(name, _)| format!("{name} as _, ")).collect();
        let imports = format!(
            "use super::*; use cybind_cuda::{module}::{{self as library, sys::{{self, {functions}}}}};"
        );
        writeln!(source, "mod m{number} {{ {imports}{LOAD}pub static ALL: &[Answer] = &[\n{values}]; }}")
            .unwrap();
        writeln!(table, "({module:?}, m{number}::ALL, m{number}::load),").unwrap();
        features.extend(needed);
        let further = library.spec.key("features").and_then(toml::Value::as_table);
        features.extend(further.into_iter().flat_map(|further| further.keys().cloned()));
    }
    writeln!(source, "static LIBRARIES: &[(&str, &[Answer], fn(&[String]))] = &[\n{table}];{MAIN}").unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = 'probe'\nedition = '2024'\n[profile.dev]\ndebug = false\nincremental = false\n\
         [dependencies]\ncybind-cuda = {{ path = {:?}, features = {:?} }}\n",
        repository().join("generated"),
        Vec::from_iter(features),
    );
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("against_gcc");
    for (file, text) in [("Cargo.toml", manifest), ("src/main.rs", source)] {
        // An untouched file spares the next run its build.
        if fs::read_to_string(package.join(file)).ok().as_ref() != Some(&text) {
            write(package.join(file), text);
        }
    }
    fs::copy(repository().join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    run(cargo().args(["build", "--quiet", "--offline", "--target-dir", "target"]).current_dir(&package))
        .expect(0);
    package.join(format!("target/debug/probe{}", env::consts::EXE_SUFFIX))
});
