//! A spec that is wrong stops regeneration, says where and why, and changes nothing.

use test_support::{copy_tree, repository};

use crate::tiny::{HEADER, Tiny};

#[test]
fn each_mistake_is_named_with_its_cure() {
    let project = Tiny::generated();
    let clean = project.read("specs/tiny.toml");
    for (entry, parts) in [
        ("[function.tiny_move]\nsafty = 'x'", &["specs/tiny.toml:", "unknown key `safty`", "`safety`"][..]),
        (
            "[function.tiny_mvoe]\nskip = 'x'",
            &["specs/tiny.toml:", "`tiny_mvoe` is no function", "`tiny_move`"],
        ),
        ("[function.tiny_move]\nparams.piont = 'in'", &["no parameter of `tiny_move`", "`point`"]),
        ("[function.tiny_move]\nparams.point = 'input'", &["`input` is not a role"]),
        ("[function.tiny_move]\nparams.steps = 'out'", &["`int steps`", "not a pointer"]),
        ("[function.tiny_move]\nparams.point = 'in[n]'", &["`n`", "neither a parameter nor"]),
        ("[function.tiny_move]\nparams.point = 'string'", &["points to `tiny_point`"]),
        (
            "[function.tiny_move]\nparams.point = 'raw'\nsafe = 'x'",
            &["cannot be safe", "`point` is a raw pointer"],
        ),
        ("[function.tiny_move]\nparams.point = 'in'\nrename = 'a b'", &["not a Rust identifier"]),
        ("[function.tiny_move]\nparams.point = 'in'\nrename = 'loaded_path'", &["both need the name"]),
        ("[function.tiny_move]\nbounds.step = [0, 1]", &["no parameter of `tiny_move`", "`steps`"]),
        ("[function.tiny_move]\nparams.point = 'in'\nbounds.point = [0, 1]", &["takes no bounds"]),
        ("[function.tiny_move]\nparams.point = 'in'\nbounds.steps = [9, 'TINY_LIMIT']", &["9 to 8"]),
        ("[function.tiny_move]\nparams.point = 'in'\nbounds.steps = [0, 'MOST']", &["no integer constant"]),
        ("[function.tiny_move]\nsince = 1.10", &["quotes"]),
        ("[function.tiny_move]\nhandwritten = 'tiny/gone.rs'", &["no template `templates/tiny/gone.rs`"]),
        ("[[function.tiny_move]]\n[[function.tiny_move]]", &["two entries for 1.0"]),
        ("[struct.tiny_pint]\nskip = 'x'", &["is no struct", "`tiny_point`"]),
        ("[struct.tiny_point]\ncounted.x = 'y'", &["neither a fixed array nor a pointer"]),
        ("[struct.tiny_point]\nstrings = ['z']", &["no field of `tiny_point`"]),
        ("[constant.TINY_LIMT]\nskip = 'x'", &["is no constant", "`TINY_LIMIT`"]),
        (&format!("deep = {}", "[".repeat(100_000)), &["specs/tiny.toml"]),
    ] {
        project.write("specs/tiny.toml", format!("{clean}\n{entry}\n"));
        project.refuses(&mut project.command(&["regenerate"]), parts);
    }
    project.write("specs/tiny.toml", &clean);
    project.write("specs/my-lib.toml", &clean);
    project.refuses(&mut project.command(&["regenerate"]), &["`my-lib` cannot name a module"]);
}

#[test]
fn a_skipped_type_takes_its_users_along_and_says_so() {
    let project = Tiny::new(HEADER);
    project.append("specs/tiny.toml", "\n[struct.tiny_point]\nskip = 'Of no use | here.'\n");
    project.run(&["regenerate"]).expect(0);
    let coverage = project.read("generated/reports/coverage.md");
    assert!(
        coverage.contains(r"Of no use \| here.") && coverage.contains("It needs `tiny_point`"),
        "{coverage}"
    );
    assert!(!project.module("generated/src/v1_0/tiny/sys.rs").contains("tiny_move"));
}

#[test]
fn a_signature_that_changes_under_a_template_stops_regeneration() {
    let project = Tiny::new(HEADER);
    project.write("templates/tiny/step.rs", "/// Steps.\npub fn step() {} // kept\n");
    project.append("specs/tiny.toml", "\n[function.tiny_move]\nhandwritten = 'tiny/step.rs'\n");
    project.run(&["regenerate"]).expect(0);
    assert!(project.read("generated/src/revisions/tiny/v1_0/handwritten/step.rs").contains("// kept"));

    let changed = HEADER.replace("int steps", "long steps");
    let listed = project.read("specs/project.toml");
    project.write("next/tiny.h", &changed);
    project.append("specs/project.toml", "\n[release.'1.1']\ninclude = 'next'\n");
    project.refuses(&mut project.command(&["regenerate"]), &["handwritten `tiny_move` changed", "long"]);

    project.write("specs/project.toml", listed);
    project.append("specs/tiny.toml", "signature = 'int tiny_move(tiny_point *, int)'\n");
    project.run(&["regenerate"]).expect(0);
    project.write("include/tiny.h", changed);
    project.refuses(&mut project.command(&["regenerate"]), &["the C signature of `tiny_move` is", "long"]);
}

#[test]
#[ignore = "is slow"]
fn a_spec_cannot_call_freeing_device_memory_safe() {
    let project = Tiny::empty("cuda");
    copy_tree(&repository().join("specs"), &project.path("specs"));
    copy_tree(&repository().join("generated/abi"), &project.path("generated/abi"));
    project.replace(
        "specs/driver.toml",
        "[function.cuMemFree]\n",
        "[function.cuMemFree]\nsafe = 'Trust me.'\n",
    );
    project.refuses(
        &mut project.command(&["regenerate", "--ctk", "13.4"]),
        &["`cuMemFree` cannot be safe: `dptr` is a device address"],
    );
}
