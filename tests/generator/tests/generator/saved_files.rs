//! Files as people really save them give the same output as clean ones.

use std::process::Command;

use test_support::run;

use crate::tiny::{HEADER, Tiny, assert_same};

pub const COMMENT: &str = "Café, Größe";

pub fn crlf(text: &str) -> Vec<u8> {
    text.replace('\n', "\r\n").into()
}

pub fn with_bom(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").into()
}

pub fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let header = format!("/* {COMMENT} */\n#define TINY_SUM \\\n  (1 + 2)\n{HEADER}");
    let clean = Tiny::new(&header);
    clean.run(&["regenerate"]).expect(0);
    for save in [crlf, with_bom, latin_1] {
        let tiny = Tiny::new(save(&header));
        for spec in ["specs/project.toml", "specs/tiny.toml"] {
            tiny.write(spec, save(&format!("{}# {COMMENT}\n", tiny.read(spec))));
        }
        tiny.run(&["regenerate"]).expect(0);
        assert_same(&clean.output(), &tiny.output());
    }
}

#[test]
fn spaces_and_accents_in_the_path_do_not_matter() {
    let tiny = Tiny::named("Mes données (été)", HEADER);
    tiny.run(&["regenerate", "--check"]).expect(1).prints(&["/Mes données (été)'"]);
    tiny.run(&["regenerate"]).expect(0);
    assert_same(&Tiny::generated().output(), &tiny.output());
}

#[test]
fn a_checkout_with_autocrlf_passes_the_check() {
    let (tiny, clone) = (Tiny::generated(), Tiny::empty("clone"));
    let git = |arguments: &[&str]| {
        let identity =
            ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"];
        run(Command::new("git").current_dir(&tiny.root).args(identity).args(arguments)).expect(0);
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "--message", "Start"]);
    git(&["clone", "--config", "core.autocrlf=true", ".", clone.root.to_str().unwrap()]);
    assert!(clone.read("generated/abi/tiny.jsonl").contains("\r\n"));
    clone.run(&["regenerate", "--check"]).expect(0);

    // The snapshot, with its line ends changed, still stands in for the headers.
    std::fs::remove_dir_all(clone.path("include")).unwrap();
    clone.run(&["history", "tiny_point"]).expect(0).prints(&["tiny_point"]);
}

#[test]
fn a_bare_number_is_never_taken_for_a_release() {
    let tiny = Tiny::generated();
    tiny.append("specs/tiny.toml", "[function.tiny_move]\nuntil = 13.10\n");
    tiny.refuses(&mut tiny.command(&["regenerate"]), &["put the release in quotes"]);
}
