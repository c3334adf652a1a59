//! A function's text and its name stand once in the crate, however many sonames and modules serve it.

use std::fs;
use std::process::Command;

use test_support::{run, write};

use crate::skew::build;
use crate::tiny::Tiny;

/// 2.0 has a new soname and is the portable base. It lacks `tiny_gone`, and `tiny_back`, which returns in 2.1.
const HEADER: &str = "
int tiny_release(void);
#if RELEASE == 10
int tiny_gone(void);
#endif
#if RELEASE != 20
int tiny_back(void);
#endif
";

const LIBRARY: &str = "int tiny_release(void) { return RELEASE; } int tiny_back(void) { return -RELEASE; }";

const SPEC: &str = r#"format = 2
[library]
title = "Tiny"
headers = ["tiny.h"]
abi = "stable"
prefixes = ["tiny_"]
file = [{ linux = "libtiny.so.{major}" }]
"#;

const PROGRAM: &str = r#"
use tiny_bindings::{tiny, v1_0, v2_0, v2_1};
fn main() {
    let releases = unsafe { [v1_0::tiny::release(), v2_0::tiny::release(), v2_1::tiny::release()] };
    let returned = unsafe { [v1_0::tiny::back(), v2_1::tiny::back()] };
    unsafe { tiny::load_from(v2_1::tiny::loaded_path().unwrap()) }.unwrap();
    println!("{releases:?} {returned:?} {:?}", unsafe { tiny::release() });
}"#;

/// Writes the header of `release`, and builds its library into the project's root.
fn install(project: &Tiny, release: &str) {
    let (number, soname) = (release.replace('.', ""), format!("libtiny.so.{}", &release[..1]));
    write(project.path(release).join("tiny.h"), HEADER.replace("RELEASE", &number));
    project.write("tiny.c", LIBRARY.replace("RELEASE", &number));
    let arguments = ["-shared", "-fPIC", &format!("-Wl,-soname,{soname}"), "-o", &soname, "tiny.c"];
    run(Command::new("gcc").args(arguments).current_dir(&project.root)).expect(0);
}

fn pin(project: &Tiny, release: &str) {
    install(project, release);
    project.append("specs/project.toml", &format!("\n[release.'{release}']\ninclude = '{release}'\n"));
    project.run(&["regenerate"]).expect(0);
}

fn pinned_up_to_the_base() -> Tiny {
    let project = Tiny::empty("tiny");
    install(&project, "1.0");
    project.init(&project.path("1.0/tiny.h"), "libtiny.so.1");
    project.write("specs/tiny.toml", SPEC);
    project.replace("specs/project.toml", "format = 2\n", "format = 2\nportable = \"2.0\"\n");
    pin(&project, "2.0");
    project
}

#[test]
fn one_definition_serves_two_sonames_and_the_portable_module() {
    let project = pinned_up_to_the_base();
    pin(&project, "2.1");
    let sources = project
        .output()
        .into_iter()
        .filter(|(path, _)| path.starts_with("src") && !path.starts_with("src/handles"));
    let sources = String::from_utf8(sources.flat_map(|(_, bytes)| bytes).collect()).unwrap();
    for text in ["fn tiny_release(", "fn release(", "::functions::tiny_release;", "::wrappers::release;"] {
        assert_eq!(sources.matches(text).count(), 1, "{text}");
    }

    let features = "'portable', 'tiny', 'v1-0', 'v2-0', 'v2-1'";
    let program = build(&project.root, "two-sonames", "tiny-bindings", features, PROGRAM);
    run(Command::new(&program).env("LD_LIBRARY_PATH", &project.root))
        .expect(0)
        .prints(&["[Ok(10), Ok(21), Ok(21)] [Ok(-10), Ok(-21)] Ok(21)"]);

    // A release module's record names a release that has the function and loads the same file.
    let binary = String::from_utf8_lossy(&fs::read(program).unwrap()).into_owned();
    for record in [
        "symbol=tiny_release revision=1.0 function=tiny_release\0",
        "symbol=tiny_release revision=2.0 function=tiny_release\0",
        "symbol=tiny_release revision=1.0 function=tiny_release flags=portable\0",
        "symbol=tiny_back revision=1.0 function=tiny_back\0",
        "symbol=tiny_back revision=2.1 function=tiny_back\0",
    ] {
        assert!(binary.contains(record), "{record}");
    }
}

#[test]
fn a_new_release_costs_one_feature_and_changes_no_earlier_definition() {
    let project = pinned_up_to_the_base();
    let features = || {
        project.read("generated/Cargo.toml").parse::<toml::Table>().unwrap()["features"]
            .as_table()
            .unwrap()
            .len()
    };
    let (before, features_before) = (project.output(), features());
    pin(&project, "2.1");
    assert_eq!(features(), features_before + 1);
    let after = project.output();
    let definitions =
        Vec::from_iter(before.iter().filter(|(path, _)| path.starts_with("src/revisions/tiny/v1_0")));
    assert!(!definitions.is_empty() && definitions.iter().all(|(path, bytes)| after[*path] == **bytes));
}

#[test]
fn the_base_and_its_portable_module_compile_nothing_that_only_an_older_release_has() {
    let project = pinned_up_to_the_base();
    let mut spoilt = 0;
    for (path, bytes) in project.output().iter().filter(|(path, _)| path.starts_with("src")) {
        if path.starts_with("src/v1_0")
            || String::from_utf8_lossy(bytes).contains("tiny_gone")
                && !path.starts_with("src/libraries/tiny/portable")
                && !path.ends_with("loading.rs")
        {
            project.append(&format!("generated/{}", path.display()), "compile_error!(\"superseded\");");
            spoilt += 1;
        }
    }
    assert!(spoilt >= 6, "three modules, the function, its wrapper and a list");
    project.replace("generated/Cargo.toml", "default = [", "default = []\n# ");
    build(&project.root, "only-the-base", "tiny-bindings", "'portable', 'tiny', 'v2-0'", "fn main() {}");
}
