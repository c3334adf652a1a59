//! `diff`, `history`, the committed reports and the gate.

mod formats;
mod gate;
mod gcc;
mod matrices;
mod random;
mod releases;
mod rules;
mod trust;

use serde_json::Value;
use test_support::{Run, cybind, run};

use crate::tiny::Tiny;

/// A project whose releases are the given texts of `tiny.h`, each in a folder `v1.0` or the like.
pub fn project(releases: &[(&str, &str)]) -> Tiny {
    let tiny = Tiny::empty("tiny");
    let mut project = String::from(
        "format = 2\n[crate]\nname = 'tiny'\nversion = '0.1.0'\ndescription = 'Tiny'\nproduct = 'Tiny'\nfeature_prefix = 'tiny-'\n",
    );
    for (release, header) in releases {
        tiny.write(&format!("v{release}/tiny.h"), format!("{header}\n"));
        project += &format!("[release.'{release}']\ninclude = 'v{release}'\n");
    }
    tiny.write("specs/project.toml", project);
    tiny.write("specs/tiny.toml", spec("tiny"));
    tiny
}

fn spec(name: &str) -> String {
    format!(
        "format = 2\n[library]\ntitle = '{name}'\nheaders = ['{name}.h']\nplatforms = ['linux', 'windows']\n\
         [[library.file]]\nlinux = 'lib{name}.so.1'\nwindows = '{name}.dll'\n"
    )
}

fn diff_headers(old: &str, new: &str) -> Vec<Value> {
    findings(project(&[("1.0", old), ("1.1", new)]).run(&["diff", "1.0", "1.1", "--format", "json"]))
}

fn diff_releases(old: &str, new: &str) -> Vec<Value> {
    findings(run(cybind().args(["diff", old, new, "--format", "json"])))
}

#[track_caller]
fn findings(run: Run) -> Vec<Value> {
    let document: Value = serde_json::from_str(&run.expect(0).stdout).unwrap();
    assert_eq!(document["format"], 1);
    document["findings"].as_array().unwrap().clone()
}

#[track_caller]
fn about<'a>(findings: &'a [Value], item: &str) -> &'a Value {
    let matching: Vec<&Value> = findings.iter().filter(|finding| finding["item"] == item).collect();
    assert_eq!(matching.len(), 1, "findings about {item}: {matching:#?}");
    matching[0]
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The elements of an array that may be absent.
fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
