//! Adding a library that has versions of its own, from wheels with the flaws that real ones have.

use std::fs;

use crate::index::Wheels;
use crate::snapshots::functions;
use crate::tiny::HEADER;

const GOOD: &str = "int solo_run(void);\n";
const BROKEN: &str = "#error Not for C\n";

fn add_spec(wheels: &Wheels, packages: &[&str], more: &str) {
    let packages = String::from_iter(packages.iter().map(|name| format!("{{ name = '{name}' }}, ")));
    let spec = format!(
        "format = 2\n[library]\ntitle = 'Solo'\nheaders = ['solo.h']\nfile = [{{ linux = 'libsolo.so.4' }}]\n\
         package = [{packages}]\n{more}"
    );
    wheels.project.write("specs/solo.toml", spec);
}

fn publish(wheels: &Wheels, package: &str, version: &str, header: &str) {
    wheels.wheel(package, version, "", &[("solo/include/solo.h", header)]);
}

#[test]
#[ignore = "needs many runs of pip"]
fn all_releases_are_pinned_across_builds_and_past_an_unreadable_one() {
    let wheels = Wheels::pinned();
    publish(&wheels, "solo_cu12", "4.0.0", GOOD);
    publish(&wheels, "solo_cu12", "4.1.0", GOOD);
    publish(&wheels, "solo_cu13", "4.1.0", GOOD);
    publish(&wheels, "solo_cu13", "4.2.0", BROKEN);
    publish(&wheels, "solo_cu13", "4.3.0", &format!("{GOOD}int solo_stop(void);\n"));
    add_spec(&wheels, &["solo-cu12", "solo-cu13"], "");
    wheels
        .refuses(&["regenerate", "--library", "solo"], &["would be empty", "`series = {}`", "--release all"]);

    add_spec(&wheels, &["solo-cu12", "solo-cu13"], "series = {}\n");
    wheels
        .run(&["regenerate", "--library", "solo", "--release", "all"])
        .expect(0)
        .says(&["Solo 4.2.0 is left out", "Not for C"]);
    let generated = wheels.project.path("generated");
    for (release, count) in [("4.0", 1), ("4.1", 1), ("4.3", 2)] {
        assert_eq!(functions(&generated, "solo", release).len(), count, "{release}");
    }
    wheels.run(&["outdated"]).expect(0);
}

#[test]
#[ignore = "needs many runs of pip"]
fn a_patch_that_cannot_be_parsed_is_reported_once() {
    let wheels = Wheels::pinned();
    wheels.publish("1.0.1", BROKEN);
    wheels.run(&["outdated"]).expect(1);
    wheels.run(&["release-day"]).expect(1).prints(&["tiny 1.0.1 is left out", "Not for C"]);
    assert!(wheels.project.read("specs/ctk.lock").contains("Not for C"));
    wheels.run(&["outdated"]).expect(0);
    assert_eq!(wheels.run(&["release-day"]).expect(0).stdout, "");
    assert!(!wheels.run(&["regenerate"]).expect(0).stderr.contains("warning"));
}

#[test]
#[ignore = "needs many runs of pip"]
fn a_wheel_that_the_index_lacks_leaves_out_one_library_of_one_release() {
    let wheels = Wheels::new();
    for patch in ["1.0.0", "1.1.0", "1.2.0"] {
        wheels.publish(patch, HEADER);
        publish(&wheels, "solo", patch, GOOD);
        let requires = format!("Requires-Dist: tiny-headers-cu1=={patch}\nRequires-Dist: solo=={patch}\n");
        wheels.wheel("tiny_toolkit", patch, &requires, &[]);
    }
    fs::remove_file(wheels.outside.path("index/solo-1.1.0-py3-none-any.whl")).unwrap();
    wheels.run(&["regenerate", "--ctk", "all"]).expect(0);
    add_spec(&wheels, &["solo"], "uses = []\n");
    let added = wheels.run(&["regenerate", "--library", "solo"]).expect(0).says(&["has no solo==1.1.0"]);
    assert!(!added.stderr.contains("network"), "{}", added.stderr);
    let has_module = |release: &str| wheels.project.path(&format!("generated/src/{release}/solo")).exists();
    assert_eq!(["v1_0", "v1_1", "v1_2"].map(has_module), [true, false, true]);
    wheels.run(&["regenerate", "--check"]).expect(0);
    wheels.run(&["diff", "1.0", "1.1", "--fail-on", "source"]).expect(0);

    publish(&wheels, "solo", "1.1.0", GOOD);
    wheels.run(&["regenerate", "--patches"]).expect(0);
    assert!(has_module("v1_1"));
}
