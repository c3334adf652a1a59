//! `outdated` and `latest`, with the real pip on a folder of tiny wheels.

use std::fs;

use crate::index::Wheels;
use crate::tiny::{HEADER, Tiny};

#[test]
#[ignore = "is slow"]
fn outdated_lists_what_the_lock_does_not_know_until_it_does() {
    let wheels = Wheels::new();
    let lock = || wheels.project.read("specs/ctk.lock");
    let publish_solo =
        |version: &str| wheels.wheel("solo", version, "", &[("solo/include/solo.h", "int solo(void);\n")]);
    wheels.project.write(
        "specs/solo.toml",
        "format = 2\n[library]\ntitle = 'Solo'\nheaders = ['solo.h']\nseries = {}\n\
         file = [{ linux = 'libsolo.so.4' }]\npackage = [{ name = 'solo' }]\n",
    );
    publish_solo("4.8.0");
    publish_solo("4.9.0");
    wheels.run(&["regenerate", "--ctk", "latest"]).expect(0);
    wheels.run(&["regenerate", "--library", "solo", "--release", "latest"]).expect(0);
    assert!(
        lock().contains("[release.\"1.0\"]")
            && lock().contains("[library.solo.\"4.9\"]")
            && !lock().contains("4.8.0")
    );
    wheels.run(&["outdated"]).expect(0).prints(&["up to date"]);

    let longer = format!("{HEADER}void tiny_reset(void);\n");
    wheels.publish("1.0.1", &longer);
    publish_solo("4.10.0.77");
    publish_solo("5.0.0rc1");
    let told = wheels.run(&["outdated"]).expect(1).prints(&[
        "tiny 1.0 is pinned at 1.0.0, and not compared with 1.0.1",
        "Solo 4.10 is not pinned: 4.10.0\n",
        "regenerate --library solo --release 4.10",
    ]);
    assert!(!told.stdout.contains("Solo 5.0") && !told.stdout.contains("Solo 4.8"), "{}", told.stdout);

    // The pin follows a patch that adds, and not one that breaks.
    wheels.run(&["regenerate", "--ctk", "latest"]).expect(0);
    wheels.publish("1.0.2", &longer.replace("int y;", "long y;"));
    wheels.run(&["release-day"]).expect(1).says(&["tiny 1.0 stays at 1.0.1"]).prints(&[
        "**tiny 1.0.2** is a new patch. `v1-0` does not move to it. Against 1.0.1: 1 breaking",
        "**Solo 4.10.0** is a new release",
        "| `tiny_point` | 8 → 16 bytes",
        "# Breaks to acknowledge",
        "**Our bindings** do not guard against it",
    ]);
    assert!(lock().contains("patch = \"1.0.1\"") && lock().contains("differs = [\"1.0.2\"]"), "{}", lock());
    assert_eq!(wheels.run(&["release-day"]).expect(0).stdout, "");

    wheels.refuses(&["outdated", "--offline"], &["without --offline"]);
    fs::remove_dir_all(wheels.outside.path("index")).unwrap();
    wheels.refuses(&["outdated"], &["pip's index lists no tiny-toolkit"]);
}

#[test]
fn no_index_lists_header_folders() {
    let project = Tiny::new(HEADER);
    for command in [&["outdated"][..], &["regenerate", "--ctk", "latest"], &["release-day"]] {
        project.refuses(&mut project.command(command), &["do not come from wheels"]);
    }
}
