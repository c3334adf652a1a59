//! A fake has the symbols that gcc finds in its release's headers, and each of them can be called.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use test_support::fakes::Fakes;
use test_support::library::Library;
use test_support::specs::{SPECS, spec};
use test_support::{cybind, run};

use super::Program;

pub fn exported(library: &Path) -> BTreeSet<String> {
    let table = run(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library)).expect(0).stdout;
    let functions = table.lines().filter_map(|line| line.split_once(" T "));
    functions.map(|(_, symbol)| symbol.split('@').next().unwrap().to_owned()).collect()
}

/// Calls each named function with nothing but zeros.
fn caller() -> Program {
    let source = r#"
        typedef struct { char bytes[4096]; } Zeros;
        int main(int count, char **arguments) {
            void *library = dlopen(arguments[1], RTLD_NOW);
            for (int at = 2; at < count; at++) {
                void (*function)(long, long, long, long, long, long, long, long, Zeros) = dlsym(library, arguments[at]);
                function(0, 0, 0, 0, 0, 0, 0, 0, (Zeros){0});
            }
        }"#;
    Program::new(source, |gcc| gcc)
}

fn check(library: &Library, caller: &Program) {
    let fakes = Fakes::build(library.release, library.name);
    let file = fakes.path().join(library.spec.soname(library.release));
    let header = run(Command::new("readelf").arg("--dynamic").arg(&file)).expect(0).stdout;
    assert!(header.contains(&format!("soname: [{}]", file.file_name().unwrap().display())), "{header}");

    let variants =
        library.spec.key("variants").into_iter().flat_map(|table| table.as_table().unwrap().values());
    let defines = variants.chain(library.spec.key("older_symbols_macro")).map(|name| name.as_str().unwrap());
    let mut declared = BTreeSet::from_iter(library.declared_functions().into_keys());
    declared.extend(defines.flat_map(|define| library.declared_with(&["-D", define]).into_keys()));
    let exported = exported(&file);
    let lacking =
        Vec::from_iter(declared.difference(&exported).filter(|symbol| !library.spec.lacks_symbol(symbol)));
    assert!(lacking.is_empty(), "the fake of {library} lacks {lacking:?}");
    // gcc reads the headers as C, and some of them declare further functions for C++.
    let further = Vec::from_iter(exported.difference(&declared));
    assert!(
        further.is_empty() || library.spec.key("cplusplus").is_some(),
        "the fake of {library} has {further:?}"
    );

    // This function returns a large struct, so its hidden first argument cannot be null.
    let callable = Vec::from_iter(exported.iter().filter(|symbol| *symbol != "cudaCreateChannelDesc"));
    let called = run(caller.command(fakes.path(), "").arg(&file).args(&callable));
    assert_eq!((called.code, &*called.stderr), (Some(0), ""), "{library}, in {:?}", caller.calls().last());
    assert_eq!(caller.calls().len(), callable.len(), "{library}");
}

#[test]
fn the_oldest_and_a_new_driver_have_the_declared_symbols() {
    let caller = caller();
    Library::releases(spec("driver"), &["11.8", "13.4"]).iter().for_each(|library| check(library, &caller));
}

#[test]
#[ignore = "needs every library's headers"]
fn the_oldest_and_newest_release_of_every_library_have_the_declared_symbols() {
    let caller = caller();
    // CYBIND_TEST_ALL_FAKES takes every release, which needs several minutes.
    let takes_all = std::env::var_os("CYBIND_TEST_ALL_FAKES").is_some();
    for spec in SPECS.iter() {
        let mut releases = Vec::from_iter(spec.releases.iter().map(String::as_str));
        releases.retain(|release| takes_all || [&*spec.releases[0], spec.newest()].contains(release));
        Library::releases(spec, &releases).iter().for_each(|library| check(library, &caller));
    }
}

#[test]
fn a_symbol_that_the_real_library_lacks_is_left_out_and_one_that_it_keeps_is_added_on_request() {
    let curand = exported(&Fakes::build("13.5", "curand").path().join("libcurand.so.10"));
    assert!(curand.contains("curandGenerate") && !curand.contains("curandGenerateBinomial"));
    let arguments = ["fake", "--ctk", "13.0", "--library", "driver", "--older-symbols"];
    let driver = exported(&Fakes::build_with(cybind().args(arguments)).path().join("libcuda.so.1"));
    assert!(
        ["cuCtxCreate_v2", "cuCtxCreate_v3", "cuCtxCreate_v4"].iter().all(|symbol| driver.contains(*symbol))
    );
}
