//! `regenerate --drop`.

use test_support::specs::PORTABLE_BASE;
use test_support::{cargo, run, target_folder};

use crate::diff::project;
use crate::index::Wheels;
use crate::tiny::{HEADER, Tiny, assert_same};

const SPEC: &str = "
[function.passing]
params.value = 'out'
[function.lasting]
params.old_name = 'out'
params.new_name = 'out'
[constant.FIRST]
skip = 'Of no use.'
[[acknowledged]]
release = '1.1'
item = 'grows'
reason = 'Nobody passes it.'
[[acknowledged]]
release = '1.2'
item = 'passing'
reason = 'Nobody calls it.'
";

#[test]
fn entries_for_a_dropped_release_alone_become_warnings_and_mistakes_stay_errors() {
    let tiny = project(&[
        ("1.0", "#define FIRST 1\nstruct grows { int a; }; int lasting(int *old_name);"),
        ("1.1", "struct grows { int a, b; }; int lasting(int *new_name); int passing(int *value);"),
        ("1.2", "struct grows { int a, b; }; int lasting(int *new_name);"),
    ]);
    tiny.append("specs/tiny.toml", SPEC);
    tiny.run(&["regenerate"]).expect(0);
    let (whole, spec) = (tiny.output(), tiny.read("specs/tiny.toml"));
    let refuses = |arguments: &[&str], part: &str| tiny.refuses(&mut tiny.command(arguments), &[part]);

    tiny.append("specs/tiny.toml", "[function.lastnig]\nskip = 'x'\n");
    refuses(&["regenerate", "--drop", "1.1"], "error: `lastnig` is no function");
    tiny.write("specs/tiny.toml", &spec);
    refuses(&["regenerate", "--drop", "1.7"], "has no Tiny 1.7");
    refuses(&["regenerate", "--drop", "1.1", "--ctk", "1.1"], "both pinned and dropped");
    refuses(&["regenerate", "--drop", "1.0,1.1,1.2"], "the only release");
    tiny.run(&["regenerate", "--drop", "1.1", "--check"]).expect(1).prints(&["regenerate --drop 1.1"]);

    // The acknowledgement of 1.1 now covers the step from 1.0 to 1.2.
    let warnings = ["warning: `passing` is no function", "warning: the acknowledgement of `passing`"];
    tiny.run(&["regenerate", "--drop", "1.1"]).expect(0).says(&warnings).prints(&["users of `tiny-1-1`"]);
    let check = tiny.run(&["regenerate", "--check"]).expect(0).says(&warnings);
    assert!(!check.stderr.contains("`grows`"), "{}", check.stderr);
    assert!(tiny.read("generated/reports/1.0-to-1.2.md").contains("Nobody passes it."));

    tiny.write("Cargo.toml", "[workspace]\nmembers = ['user']\n");
    tiny.write("user/Cargo.toml", "[dependencies]\ntiny.features = [\"tiny-1-0\"]\n");
    let dropped = tiny.run(&["regenerate", "--drop", "1.0"]).expect(0);
    dropped.says(&[
        "warning: `FIRST`",
        "warning: `old_name`",
        "`grows`",
        "user/Cargo.toml names the feature",
    ]);
    assert!(!tiny.read("generated/Cargo.toml").contains("1-0") && !tiny.path("generated/src/v1_0").exists());
    tiny.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['generated']\n");
    let mut build = cargo();
    build.args(["check", "--all-features", "--target-dir"]).arg(target_folder().join("programs"));
    let built = run(build.current_dir(&tiny.root)).expect(0);
    assert!(!built.stderr.contains("warning"), "{}", built.stderr);

    tiny.append("specs/tiny.toml", "[function.lastnig]\nskip = 'x'\n");
    refuses(&["regenerate"], "error: `lastnig` is no function");
    tiny.write("specs/tiny.toml", &spec);
    tiny.run(&["regenerate", "--ctk", "1.0,1.1"]).expect(0);
    assert_same(&whole, &tiny.output());
    assert!(!tiny.read("specs/ctk.lock").contains('['));
}

#[test]
fn a_portable_base_stays() {
    let tiny = project(&[("1.0", HEADER), ("1.1", HEADER)]);
    tiny.replace("specs/project.toml", "[crate]", "portable = '1.1'\n[crate]");
    tiny.refuses(&mut tiny.command(&["regenerate", "--drop", "1.1"]), &["Tiny 1.1 is the portable base"]);
}

#[test]
fn the_stock_bases_stay_and_so_do_the_headers_that_other_series_are_parsed_against() {
    let cuda = Tiny::empty("cuda");
    for (arguments, complaint) in [
        (["--drop", PORTABLE_BASE, "--library", "driver"], "is the portable base"),
        (["--drop", "2.32", "--library", "nccl"], "NCCL 2.32 is the portable base"),
        (["--drop", "12.9", "--library", "driver"], "is parsed against the headers of CUDA 12.9"),
    ] {
        cuda.refuses(cuda.command(&["regenerate", "--offline"]).args(arguments), &[complaint]);
    }
}

#[test]
#[ignore = "is slow"]
fn a_dropped_release_is_no_news_unless_it_is_the_newest() {
    let wheels = Wheels::pinned();
    for patch in ["1.1.0", "1.2.0", "1.3.0"] {
        wheels.publish(patch, HEADER);
    }
    wheels.run(&["regenerate", "--ctk", "latest"]).expect(0);
    wheels.refuses(&["regenerate", "--drop", "1.3.1"], &["stands for 1.3.0"]);
    wheels.run(&["regenerate", "--drop", "1.1"]).expect(0);
    let told = wheels.run(&["outdated"]).expect(1).prints(&["tiny 1.2 is not pinned"]);
    assert!(!told.stdout.contains("tiny 1.1"), "{}", told.stdout);
    wheels.run(&["regenerate", "--drop", "1.3", "--offline"]).expect(0);
    assert!(!wheels.project.read("specs/ctk.lock").contains("1.3.0"));
    wheels.run(&["outdated"]).expect(1).prints(&["tiny 1.3 is not pinned"]);
}
