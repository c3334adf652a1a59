//! The keys of `[search]` and `[library.loading]`, on fake libraries laid out as vendors' wheels are.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{cargo, run, target_folder};

use crate::tiny::Tiny;

const SEARCH: &str = r#"
[release."2.0"]
include = "include"

[search]
homes = ["TINY_HOME"]
wheels = ["vendor/*/lib"]
linux = ["%TINY_PROGRAMS%/extras/lib*"]
major = { files = ["libbase.so.{major}"], folders = ["t{major}"], distributions = ["*_t{major}-*.dist-info"] }
"#;

const SPEC: &str = r#"
format = 2
[library]
title = "Tiny"
headers = ["tiny.h"]
prefixes = ["tiny"]
file = [{ linux = "libtiny.so.1" }]

[library.loading]
per_major = true
companions = ["libplugin.so.*"]
other_names = ["libtiny.so"]
below_home = ["extras/lib64"]
wheels = ["vendor/compiler/tiny/lib64"]
"#;

/// It has no run path. It needs one library, and opens another by a versioned name.
const LIBRARY: &str = r#"
#include <dlfcn.h>
extern int part;
int tiny_parts(void) {
    void *plugin = dlopen("libplugin.so.7.1", RTLD_NOW);
    return 10 * part + (plugin ? *(int *)dlsym(plugin, "plugin") : 0);
}
"#;

const PROGRAM: &str = r#"
use tiny_bindings::v1_0::{cached, system, tiny};
fn main() {
    println!("tiny {:?} with parts {:?}", tiny::loaded_path(), unsafe { tiny::parts() });
    println!("cached {:?}\nsystem {:?}", cached::loaded_path(), system::loaded_path());
}
"#;

const SITE: &str = "lib/python3.12/site-packages";

/// Compiles `source` into `file`, whose soname is its name.
fn compile(project: &Tiny, file: &str, source: &str, needed: Option<&PathBuf>) -> PathBuf {
    let library = project.path(file);
    project.write(&format!("{file}.c"), source);
    let soname = format!("-Wl,-soname,{}", library.file_name().unwrap().display());
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", &soname, "-o"]).arg(&library).arg(project.path(&format!("{file}.c")));
    run(gcc.args(needed)).expect(0);
    library
}

/// Installs the library of `major` with its two parts, each in the folder that `folder` gives for it.
fn install(project: &Tiny, major: u32, folder: impl Fn(&str) -> String) -> PathBuf {
    let part =
        compile(project, &format!("{}/libpart.so.3", folder("part")), &format!("int part = {major};"), None);
    compile(
        project,
        &format!("{}/libplugin.so.7.1", folder("tiny")),
        &format!("int plugin = {major};"),
        None,
    );
    compile(project, &format!("{}/libtiny.so.1", folder("tiny")), LIBRARY, Some(&part))
}

fn build(project: &Tiny, features: &str) -> PathBuf {
    let manifest = format!(
        "[package]\nname = 'loads-tiny'\nedition = '2024'\n[workspace]\nexclude = ['../generated']\n\
         [dependencies]\ntiny-bindings = {{ path = '../generated', features = ['cached', 'system', {features}] }}\n"
    );
    project.write("program/Cargo.toml", manifest);
    project.write("program/src/main.rs", PROGRAM);
    let target = target_folder().join("programs");
    run(cargo().arg("build").current_dir(project.path("program")).env("CARGO_TARGET_DIR", &target)).expect(0);
    target.join("debug/loads-tiny")
}

#[test]
#[ignore = "is slow"]
fn a_library_comes_with_its_parts_and_in_the_right_major() {
    let project = Tiny::new("int tiny_parts(void);\n");
    project.append("specs/project.toml", SEARCH);
    project.write("specs/tiny.toml", SPEC);
    // Both files are the C library's, so the system has them and no Rust program loads them.
    for (name, file, is_first) in [("cached", "libresolv.so.2", false), ("system", "libanl.so.1", true)] {
        project.write(&format!("include/{name}.h"), format!("int {name}_count(void);"));
        let about = format!("title = '{name}'\nheaders = ['{name}.h']\nfile = [{{ linux = '{file}' }}]");
        let spec = format!("format = 2\n[library]\n{about}\nloading.system_first = {is_first}\n");
        project.write(&format!("specs/{name}.toml"), spec);
        compile(&project, &format!("conda/lib/{file}"), "int fake;", None);
    }
    project.run(&["regenerate"]).expect(0);

    let old = install(&project, 1, |wheel| format!("both/{SITE}/vendor/{wheel}/lib"));
    for (wheel, file) in [("tiny", "libtiny.so.1"), ("part", "libpart.so.3")] {
        let record = format!("vendor/{wheel}/lib/{file},sha256=x,1\n");
        project.write(&format!("both/{SITE}/{wheel}_t1-1.0.dist-info/RECORD"), record);
    }
    let new = install(&project, 2, |_| format!("both/{SITE}/vendor/t2/lib"));
    let home = install(&project, 2, |_| "home/extras/lib64".to_owned());
    let base = compile(&project, "home/extras/lib64/libbase.so.2", "int base;", None);
    let misnamed = install(&project, 1, |_| format!("odd/{SITE}/vendor/compiler/tiny/lib64"));
    project.write(
        &format!("odd/{SITE}/compiler_t1-1.0.dist-info/RECORD"),
        "vendor/compiler/tiny/lib64/libtiny.so,,\n",
    );
    fs::rename(&misnamed, misnamed.with_extension("")).unwrap();

    let program = build(&project, "'v1-0'");
    let started = |variables: &[(&str, &Path)]| {
        run(Command::new(&program).env_clear().envs(variables.to_vec())).expect(0)
    };
    let takes = |file: &Path, parts: u32, variables: &[(&str, &Path)]| {
        started(variables).prints(&[&format!("tiny Ok({file:?}) with parts Ok({parts})")]);
    };
    let both = project.path("both");
    takes(&old, 11, &[("VIRTUAL_ENV", &both)]);
    takes(&old, 11, &[("CYBIND_TINY_PATH", &old)]);
    takes(&new, 22, &[("CYBIND_TINY_PATH", &new)]);
    takes(&home, 22, &[("TINY_HOME", &project.path("home"))]);
    takes(&home, 22, &[("TINY_PROGRAMS", &project.path("home"))]);
    started(&[]).prints(&["tiny Err(", "%TINY_PROGRAMS%/extras/lib*"]);
    takes(&misnamed.with_extension(""), 11, &[("VIRTUAL_ENV", &project.path("odd"))]);
    let odd_wheels = project.path("odd").join(SITE);
    // The library path has only the other major's build.
    takes(
        &misnamed.with_extension(""),
        11,
        &[("LD_LIBRARY_PATH", home.parent().unwrap()), ("PYTHONPATH", &odd_wheels)],
    );

    let conda = project.path("conda");
    let said = started(&[("CONDA_PREFIX", &conda)]).prints(&["system Ok("]).stdout;
    assert!(said.contains("conda/lib/libresolv.so.2") && !said.contains("conda/lib/libanl.so.1"), "{said}");

    // With bindings of both majors, the one in use decides.
    build(&project, "'v1-0', 'v2-0'");
    let old_base = compile(&project, "libbase.so.1", "int base;", None);
    takes(&old, 11, &[("VIRTUAL_ENV", &both), ("LD_PRELOAD", &old_base)]);
    takes(&new, 22, &[("VIRTUAL_ENV", &both), ("LD_PRELOAD", &base)]);
}

#[test]
fn a_loaded_library_and_the_signs_of_a_major_must_be_known() {
    let project = Tiny::new("int tiny_parts(void);\n");
    project.append(
        "specs/tiny.toml",
        "\n[library.loading]\nloads = ['tinny']\nopens = ['teeny']\nper_major = true\n",
    );
    project.refuses(
        &mut project.command(&["regenerate"]),
        &["there is no library `tinny`", "there is no library `teeny`", "`[search.major]`"],
    );
}
