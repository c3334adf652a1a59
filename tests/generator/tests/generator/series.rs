//! Libraries that use another's wheels: one in the toolkit, and one with versions of its own.

use std::path::{Path, PathBuf};

use test_support::{tree, write};

use crate::index::Wheels;
use crate::snapshots::functions;
use crate::tiny::HEADER;

/// `tiny.h` does not include `tiny_extra.h`, so only its wheel tells whose it is.
const INCLUDES: &str = "#include <tiny.h>\n#include <tiny_extra.h>\n";

fn with_an_extra_header() -> Wheels {
    let wheels = Wheels::new();
    wheels.wheel(
        "tiny_headers_cu1",
        "1.0.0",
        "",
        &[("tiny/include/tiny_extra.h", "int tiny_extra(void);\n")],
    );
    let requires = "Requires-Dist: tiny-headers-cu1==1.0.0.*\nRequires-Dist: maths<8,>=7.1; extra == 'all'\n";
    wheels.wheel("tiny_toolkit", "1.0.0", requires, &[]);
    wheels.run(&["regenerate", "--ctk", "1.0"]).expect(0);
    wheels
}

fn add_spec(wheels: &Wheels, name: &str, more: &str) {
    let spec = format!(
        "format = 2\n[library]\ntitle = \"{name}\"\nheaders = [\"{name}.h\"]\nuses = [\"tiny\"]\n\
         [[library.file]]\nlinux = \"lib{name}.so.4\"\n[[library.package]]\nname = \"{name}\"\n{more}"
    );
    wheels.project.write(&format!("specs/{name}.toml"), spec);
}

fn fetch(wheels: &Wheels, arguments: &[&str]) -> PathBuf {
    wheels.run(&[&["fetch"], arguments].concat()).expect(0).stdout.trim_end().into()
}

fn libraries_in(folder: &Path) -> Vec<String> {
    tree(&folder.join("lib")).keys().map(|file| file.display().to_string()).collect()
}

#[test]
#[ignore = "is slow"]
fn a_toolkits_library_gets_only_its_own_functions_and_comes_on_request() {
    let wheels = with_an_extra_header();
    let project = &wheels.project;
    let (snapshot, usual) = (project.read("generated/abi/tiny.jsonl"), wheels.fetch("1.0"));
    for version in ["7.1", "7.2"] {
        let header = format!("{INCLUDES}#include \"part/sum.h\"\nint maths_turn(tiny_point *point);\n");
        let files = [
            ("maths/include/maths.h", header.as_str()),
            ("maths/include/part/sum.h", "int maths_sum(void);\n"),
            ("maths/include/large/unused.h", ""),
            ("maths/lib64/libmaths.so", "code"),
        ];
        wheels.wheel("maths", version, "", &files);
    }
    add_spec(&wheels, "maths", "on_request = true\nsubfolders = [\"maths.h\", \"part\"]\n");
    wheels.run(&["regenerate", "--library", "maths"]).expect(0);
    assert_eq!(functions(&project.path("generated"), "maths", "1.0"), ["maths_sum", "maths_turn"]);
    assert_eq!(project.read("generated/abi/tiny.jsonl"), snapshot);
    assert!(
        project.read("specs/ctk.lock").contains("maths = { version = \"7.1\""),
        "a range means its lower bound"
    );
    assert!(!tree(&wheels.outside.path("cache/headers")).keys().any(|path| path.ends_with("unused.h")));

    assert_eq!(wheels.fetch("1.0"), usual);
    let requested = fetch(&wheels, &["--ctk", "1.0", "--library", "maths"]);
    assert_eq!(libraries_in(&requested), ["libmaths.so", "libmaths.so.4", "libtiny.so.1"]);

    // One folder with all headers gives the same, and one without those on request needs only snapshots.
    let installed = wheels.outside.path("installed");
    for (name, folder) in [("all", requested), ("usual", usual)] {
        tree(&folder).into_iter().for_each(|(path, bytes)| write(installed.join(name).join(path), bytes));
    }
    wheels.empty_the_cache();
    for folder in ["all", "usual"].map(|name| installed.join(name).display().to_string()) {
        wheels
            .run(&["regenerate", "--check", "--offline", "--ctk", "1.0", "--include-dir", &folder])
            .expect(0);
        wheels.run(&["diff", "1.0", &folder, "--offline", "--fail-on", "breaking"]).expect(0);
    }
    let all = installed.join("all").display().to_string();
    let report = wheels.run(&["diff", "1.0", &all, "--offline", "--library", "maths"]).expect(0).stdout;
    assert!(!report.contains("tiny_extra"), "{report}");
}

#[test]
#[ignore = "is slow"]
fn a_library_with_its_own_versions_is_pinned_from_its_package() {
    let wheels = with_an_extra_header();
    let project = &wheels.project;
    let snapshot = project.read("generated/abi/tiny.jsonl");
    for (version, parameter) in [("2.26.1.7", "char"), ("2.26.5.1", "int"), ("2.27.3.0", "long")] {
        let header = format!("{INCLUDES}int link_send(tiny_point *point, {parameter} rank);\n");
        wheels.wheel(
            "link",
            version,
            "",
            &[("link/include/link.h", &header), ("link/lib/liblink.so.4", "code")],
        );
    }
    add_spec(&wheels, "link", "[library.series]\n");
    wheels.refuses(
        &["regenerate", "--library", "link"],
        &["`link` has no release yet", "--library link --ctk"],
    );
    wheels.refuses(&["regenerate", "--library", "link", "--ctk", "3.0"], &["no link 3.0", "2.26, 2.27"]);
    wheels
        .refuses(&["diff", "1.0", "1.0", "--library", "link,tiny"], &["do not share their version numbers"]);
    wheels.run(&["regenerate", "--library", "link", "--release", "2.26,2.27"]).expect(0);

    let lock = project.read("specs/ctk.lock");
    assert!(
        lock.contains("[library.link.\"2.26\"]\npatch = \"2.26.5\"")
            && lock.contains("differs = [\"2.26.1\"]")
    );
    assert_eq!(functions(&project.path("generated"), "link", "2.27"), ["link_send"]);
    assert_eq!(project.read("generated/abi/tiny.jsonl"), snapshot);
    assert_eq!(
        libraries_in(&fetch(&wheels, &["--library", "link", "--ctk", "2.27"])),
        ["liblink.so.4", "libtiny.so.1"]
    );

    // Another release of the used library gives its types to every version.
    wheels.publish("1.1.0", &HEADER.replace("int y;", "int y; int depth;"));
    wheels.wheel("tiny_headers_cu1", "1.1.0", "", &[("tiny/include/tiny_extra.h", "")]);
    wheels.run(&["regenerate", "--ctk", "1.1"]).expect(0);
    assert!(!project.read("generated/abi/link.jsonl").contains("depth"));
    project.append("specs/link.toml", "against.tiny = \"1.5\"\n");
    wheels.refuses(&["regenerate"], &["`link` uses `tiny`", "1.5", "`against`"]);
    project.replace("specs/link.toml", "1.5", "1.1");
    wheels.run(&["regenerate", "--library", "tiny"]).expect(0);
    assert!(project.read("generated/abi/link.jsonl").contains("depth"));

    wheels.empty_the_cache();
    wheels.run(&["diff", "2.26", "2.27", "--library", "link", "--offline"]).expect(0).prints(&["link_send"]);
    wheels.run(&["history", "link_send", "--offline"]).expect(0).prints(&["2.26", "2.27"]);
}
