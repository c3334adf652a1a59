//! Real headers, as `init` binds them, against gcc. `CYBIND_TEST_HEADERS` names another list than `headers.txt`.

mod claims;
mod header;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::{env, fs};

use test_support::{cargo, cybind, run, target_folder};

use self::claims::Claims;
use self::header::Header;
use crate::snapshots;
use crate::tiny::Tiny;

/// Prints a constant's name, and its size and bytes.
const PROGRAM: &str = r#"
#![allow(deprecated, unused)]
fn number<T>(name: &str, value: T) {
    let bytes = unsafe { std::slice::from_raw_parts((&raw const value).cast::<u8>(), size_of::<T>()) };
    text(name, bytes)
}
fn text(name: &str, bytes: &[u8]) {
    println!("{name} {}", bytes.iter().map(|byte| format!("\\{byte:03o}")).collect::<String>());
}
trait Text { fn without_end(&self) -> &[u8]; }
impl Text for std::ffi::CStr { fn without_end(&self) -> &[u8] { self.to_bytes() } }
impl Text for [u8] { fn without_end(&self) -> &[u8] { self } }
"#;

#[test]
#[ignore = "needs the Debian packages in headers.txt"]
fn real_headers_are_bound_as_gcc_reads_them() {
    let list = env::var("CYBIND_TEST_HEADERS").map(|file| fs::read_to_string(file).unwrap());
    let list = list.unwrap_or_else(|_| include_str!("headers.txt").to_owned());
    let mut headers = Vec::from_iter(list.lines().map(Header::new));
    let project = bind(&headers);
    for header in &mut headers {
        header.items = snapshots::items(&project.path("generated"), &header.library, "1.0").unwrap();
    }
    let printed = constants_in_rust(&project, &headers);
    let constants: BTreeMap<&str, &str> = printed.lines().map(|line| line.split_once(' ').unwrap()).collect();

    let (mut differences, mut count) = (Vec::new(), 0);
    for header in &headers {
        let claims = Claims::of(header, &constants);
        count += claims.list.len();
        let faults = [header.denied(&claims.list), header.other_functions(), header.missed_macros()];
        differences.extend(faults.concat().into_iter().map(|fault| format!("{}: {fault}", header.name)));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    println!("gcc agrees with {count} claims about {} headers", headers.len());
    let git = headers.iter().find(|header| header.name == "git2.h").expect("the list has git2.h");
    assert!(git.of_kind("constant").any(|(name, _)| name == "GIT_FETCH_OPTIONS_INIT"));
    assert!(headers.len() >= 40 && count > 10_000);
}

/// One project, so that the loader is compiled once.
fn bind(headers: &[Header]) -> Tiny {
    let project = Tiny::empty("debian");
    for Header { library, path, .. } in headers {
        let mut init = cybind();
        init.arg("init").arg(project.path(library)).arg("--header").arg(path);
        run(init.args(["--name", library, "--soname", &format!("lib{library}.so")])).expect(0);
        for spec in ["project", library] {
            project
                .write(&format!("specs/{spec}.toml"), project.read(&format!("{library}/specs/{spec}.toml")));
        }
    }
    project.run(&["regenerate"]).expect(0);
    project
}

/// Builds the crate, which checks each struct's layout, and a program that names all that it should export.
fn constants_in_rust(project: &Tiny, headers: &[Header]) -> String {
    let (mut source, mut main) = (PROGRAM.to_owned(), String::new());
    for header in headers {
        let library = &header.library;
        let sys = project.module(&format!("generated/src/v1_0/{library}/sys.rs"));
        let words = BTreeSet::from_iter(sys.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
        let coverage = project.read("generated/reports/coverage.md");
        // Keywords get an underscore.
        let exported = |name: &str| {
            let found =
                [name.to_owned(), format!("{name}_")].into_iter().find(|name| words.contains(&**name));
            assert!(found.is_some() || coverage.contains(&format!("| `{name}` |")), "{library} lacks {name}");
            found
        };
        writeln!(source, "fn show_{library}() {{ use bindings::v1_0::{library}::sys;").unwrap();
        for (name, is_text) in header.constants() {
            let Some(rust) = exported(name) else { continue };
            let (show, bytes) = if is_text { ("text", ".without_end()") } else { ("number", "") };
            writeln!(source, "{show}(\"{library}.{name}\", sys::{rust}{bytes});").unwrap();
        }
        header.of_kind("function").for_each(|(name, _)| drop(exported(name)));
        source += "}\n";
        writeln!(main, "show_{library}();").unwrap();
    }
    let features = Vec::from_iter(headers.iter().map(|header| &header.library));
    let package = features.last().unwrap().replace('_', "-");
    project.write(
        "program/Cargo.toml",
        format!(
            "[package]\nname = 'debian'\nedition = '2024'\n[workspace]\nexclude = ['../generated']\n\
             [profile.dev]\ndebug = false\nincremental = false\n[dependencies]\n\
             bindings = {{ package = '{package}-bindings', path = '../generated', features = {features:?} }}\n"
        ),
    );
    project.write("program/src/main.rs", format!("{source}fn main() {{ {main} }}\n"));
    let mut program = cargo();
    program.arg("run").current_dir(project.path("program"));
    let finished = run(program.env("CARGO_TARGET_DIR", target_folder().join("programs"))).expect(0);
    assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
    finished.stdout
}
