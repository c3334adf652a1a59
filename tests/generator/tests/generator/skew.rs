//! Crates generated for other sets of releases than ours, run against libraries of other releases.

mod version_calls;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::cufile::{Process, finish, scratch};
use test_support::{cargo, copy_tree, cybind, repository, run, target_folder, write};

/// Builds `main` against the project's generated crate, and returns the program.
pub fn build(project: &Path, name: &str, package: &str, features: &str, main: &str) -> PathBuf {
    let manifest = format!(
        "[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\n\
         [dependencies]\n{package} = {{ path = '../generated', features = [{features}] }}\n"
    );
    write(project.join("user/Cargo.toml"), manifest);
    write(project.join("user/src/main.rs"), main);
    let target = target_folder().join("tmp/skew");
    let built = run(cargo().arg("build").arg("--target-dir").arg(&target).current_dir(project.join("user")));
    assert!(!built.stderr.contains("warning"), "{}", built.stderr);
    built.expect(0);
    target.join("debug").join(name)
}

/// A TOML text without the tables whose heading holds one of `marks`.
fn without_tables(text: &str, marks: &[&str]) -> String {
    let marked = |table: &str| table.lines().take(1).any(|line| marks.iter().any(|mark| line.contains(mark)));
    text.split("\n[").filter(|table| !marked(table)).collect::<Vec<_>>().join("\n[")
}

#[test]
fn a_crate_from_before_a_break_refuses_only_what_is_unsafe() {
    let project = tempfile::tempdir().unwrap();
    let project = project.path();
    // An entry for something that no release has is an error. cuFile needs only the driver's types.
    for (file, later) in [
        ("project.toml", &["examples]"][..]),
        ("cufile.toml", &["function.cuFileReadv", "function.cuFileWritev", "acknowledged]"]),
        (
            "driver.toml",
            &["function.", "struct.", "constant.", "acknowledged]", "status.hints", "attributes."],
        ),
    ] {
        let text = fs::read_to_string(repository().join("specs").join(file)).unwrap();
        write(project.join("specs").join(file), without_tables(&text, later));
    }
    write(project.join("specs/ctk.lock"), test_support::specs::lock_until("13.3"));
    copy_tree(&repository().join("templates"), &project.join("templates"));
    run(cybind().arg("regenerate").arg("--project").arg(project)).expect(0);
    assert!(!project.join("generated/src/v13_4").exists());

    let main = include_str!("skew/time_machine.rs");
    let program = build(project, "time-machine", "cybind-cuda", "'ctk-13-3', 'cufile'", main);
    let folder = scratch();
    let mut command = Command::new(program);
    Process::new("13.4").configure(&mut command, folder.path());
    assert!(finish(&mut command).is_some_and(|status| status.success()));
}

/// The fields of `struct toy_info` in releases 1.0 to 1.2, and in a 1.3 that the crate never saw.
const INFO: [&str; 4] = [
    "int count; struct part { int x; } parts[2];",
    "long long first; struct part { int y, x; } parts[2]; int count; int domain;",
    "float count; struct part { int x; } parts[2];",
    "long long first; struct part { int y, x; } parts[2]; int count; int domain;",
];

const TOY_SPEC: &str = r#"format = 2
[library]
title = "Toy"
headers = ["toy.h"]
abi = "per-release"
prefixes = ["toy_"]
file = [{ linux = "libtoy.so.1" }]
version = { function = "toy_version", constant = "TOY_VERSION" }

[function.toy_get]
params.info = "out"

[function.toy_list]
params.infos = "out[count]"

[struct.toy_info]
absent.domain = -1
"#;

/// What NVIDIA's libraries cannot show: a refusal of a known release, a vouched version, a version
/// given as text, and the last step of the search, whose real folders need root.
#[test]
fn any_library_is_guarded_from_its_headers_alone() {
    let project = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let project = project.path();
    let mut project_spec = format!(
        "format = 2\n[crate]\nname = 'toy'\nversion = '0.1.0'\ndescription = 'Toy'\nproduct = 'Toy'\n\
         feature_prefix = 'v'\n[search]\nlinux = ['{}/toy-*']\n",
        project.display()
    );
    for (minor, fields) in INFO.iter().enumerate() {
        let folder = project.join(format!("toy-1.{minor}"));
        let header = format!(
            "#define TOY_VERSION \"1.{minor}\"\nstruct toy_info {{ {fields} }};\n\
             const char *toy_version(void);\ndouble toy_get(float scale, struct toy_info *info);\n\
             void toy_list(struct toy_info *infos, short count);\n"
        );
        write(folder.join("toy.h"), header);
        write(folder.join("toy.c"), include_str!("skew/toy.c"));
        let arguments = ["-shared", "-fPIC", "-Wl,-soname,libtoy.so.1", "-o", "libtoy.so.1", "toy.c"];
        run(Command::new("gcc").args(arguments).current_dir(folder)).expect(0);
        if minor < 3 {
            project_spec += &format!("[release.'1.{minor}']\ninclude = 'toy-1.{minor}'\n");
        }
    }
    write(project.join("specs/project.toml"), project_spec);
    write(project.join("specs/toy.toml"), TOY_SPEC);
    run(cybind().arg("regenerate").arg("--project").arg(project)).expect(0);

    let program =
        build(project, "toy-user", "toy", "'v1-0', 'v1-1', 'toy'", include_str!("skew/toy_user.rs"));
    let on = |release: &str| {
        let library = project.join(format!("toy-{release}/libtoy.so.1"));
        run(Command::new(&program).env("CYBIND_TOY_PATH", library)).expect(0)
    };
    on("1.0").prints(&["1.0: 3 7 [10, 20]", "1.1: 3 7 [10, 20] domain -1"]);
    on("1.1").prints(&["1.0: 3 7 [10, 20]", "1.1: 3 7 [10, 20] domain 0"]);
    on("1.0").prints(&["1.0 list: [0, 1, 2]", "1.1 list: [(0, -1), (1, -1), (2, -1)]"]);
    on("1.1").prints(&["1.0 list: [0, 1, 2]", "1.1 list: [(0, 0), (1, 0), (2, 0)]"]);
    on("1.2").prints(&[
        "1.0: Incompatible",
        "1.1: Incompatible",
        "`count` has another type",
        "1.2 (Toy 1.2)",
    ]);

    // The search takes the folder with the highest number.
    run(&mut Command::new(&program)).expect(0).prints(&[
        "toy-1.3",
        "1.0: UnknownVersion",
        "1.1: UnknownVersion",
    ]);
    run(Command::new(&program).arg("1.1")).expect(0).prints(&["UnknownVersion", "1.0: 3 7 [10, 20]"]);
}
