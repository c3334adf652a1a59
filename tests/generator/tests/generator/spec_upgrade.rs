//! Specs of format 1 open, and `regenerate` saves them as format 2 with all else as it was.

use std::fs;
use std::process::Command;

use test_support::{repository, run};

use crate::saved_files::{COMMENT, crlf, latin_1, with_bom};
use crate::tiny::{Tiny, assert_same};

const HEADER: &str = "int tiny_a(int *x);\nint tiny_b(int *x);\nint tiny_c(int *x);\nint tiny_d(int *x);\n";

/// `«` and `»` enclose what only format 1 has, and `‹` and `›` what only the upgraded file has.
const PROJECT: &str = r#"
[search]
‹# ›environment_first = true  # Ours.
homes = ["TINY_HOME"]

# Mended in 0.1.1.
‹# ›[[corrections]]
‹# ›item = "tiny::a"
‹# ›id = "signature-changed"
‹# ›version = "0.1.0"
‹# ›reason = "It lost its input."
"#;

/// Each way in which TOML can spell a `legacy` table.
const LIBRARY: &str = r#"
[function]
tiny_a = { «legacy = { successor = "a2", reason = "Old." }, »params.x = "out" }
tiny_b = { params.x = "out"«, legacy.successor = "b2", legacy.reason = "Old."» }

[function.tiny_c]
‹# ›legacy.successor = "c2"
params.x   =   "out"
‹# ›legacy.reason = """
‹# ›Old."""

[[function.tiny_d]]
params.x = "out"
‹# ›[function.tiny_d.legacy]
‹# ›successor = "d2"
‹# ›reason = "Old."
"#;

/// `text` without what stands between `dropped`, and without the marks `kept`.
fn select(text: &str, dropped: [char; 2], kept: [char; 2]) -> String {
    String::from_iter(text.split(dropped).step_by(2)).replace(kept, "")
}

#[test]
fn regenerate_saves_the_upgrade_and_keeps_every_other_byte() {
    for save in [|text: &str| text.into(), crlf, with_bom, latin_1] {
        let (tiny, expected) = (Tiny::new(HEADER), Tiny::new(HEADER));
        let files = [("specs/project.toml", PROJECT), ("specs/tiny.toml", LIBRARY)];
        for (file, entries) in files {
            let text = format!("# {COMMENT}\n{}{entries}", tiny.read(file));
            tiny.write(
                file,
                save(&select(&text, ['‹', '›'], ['«', '»']).replace("format = 2", "format = 1")),
            );
            expected.write(file, save(&select(&text, ['«', '»'], ['‹', '›'])));
        }
        let specs = |project: &Tiny| files.map(|(file, _)| fs::read(project.path(file)).unwrap());

        let before = specs(&tiny);
        tiny.run(&["regenerate", "--check"]).expect(1).says(&["specs/project.toml has format 1"]);
        assert_eq!(specs(&tiny), before);

        let told =
            ["`corrections` is gone", "`search.environment_first` is gone", "`legacy` is gone from `tiny_d`"];
        tiny.run(&["regenerate"]).expect(0).says(&told);
        assert_eq!(
            specs(&tiny).map(|it| it.escape_ascii().to_string()),
            specs(&expected).map(|it| it.escape_ascii().to_string())
        );
        assert!(!expected.run(&["regenerate"]).expect(0).stderr.contains("warning"));
        assert_same(&tiny.output(), &expected.output());
    }
}

#[test]
fn the_upgrade_says_what_an_absent_key_now_means() {
    let tiny = Tiny::new(HEADER);
    tiny.replace("specs/project.toml", "format = 2\nstandard_headers = \"system\"", "format = 1");
    tiny.run(&["regenerate"])
        .expect(0)
        .says(&["`standard_headers` is \"built-in\"", "conda environments before"]);
    assert!(!tiny.run(&["regenerate", "--check"]).expect(0).stderr.contains("warning"));
}

#[test]
#[ignore = "needs the repository's history"]
fn the_cuda_projects_of_both_releases_open() {
    for commit in ["59dd298", "0dccc43"] {
        let project = Tiny::empty("released");
        let mut archive = Command::new("git");
        archive.current_dir(repository()).args(["archive", commit, "specs", "generated/abi", "--output"]);
        run(archive.arg(project.path("saved.tar"))).expect(0);
        run(Command::new("tar").args(["-xf", "saved.tar"]).current_dir(&project.root)).expect(0);

        let diff = project.run(&["diff", "13.3", "13.4", "--library", "cufile", "--offline"]);
        diff.expect(0)
            .prints(&["CUfileStatsLevel1_t", "512 → 624"])
            .says(&["specs/project.toml has format 1"]);
    }
}

#[test]
fn still_exported_becomes_a_comment() {
    let tiny = Tiny::new(HEADER);
    tiny.append("specs/tiny.toml", "[function.tiny_a]\nstill_exported = 'Seen.'\nparams.x = 'out'\n");
    tiny.run(&["regenerate"]).expect(0).says(&["`still_exported` is gone from `tiny_a`", "--exports"]);
    assert!(tiny.read("specs/tiny.toml").ends_with("\n# still_exported = 'Seen.'\nparams.x = 'out'\n"));
}
