//! Acknowledgements, and the matrix.

use super::project;

const OLD: &str = "struct a { int x; }; struct b { struct a a; int z; }; int f(struct b *it);";
const NEW: &str = "struct a { int x, y; }; struct b { struct a a; int z; }; int f(struct b *it);";

fn entry(release: &str, item: &str, reason: &str) -> String {
    format!("[[acknowledged]]\nrelease = '{release}'\nitem = '{item}'\nreason = '{reason}'\n")
}

#[test]
fn a_break_fails_the_check_until_its_cause_is_acknowledged() {
    let tiny = project(&[("1.0", OLD), ("1.1", NEW)]);
    tiny.run(&["regenerate"]).expect(0).says(&["unacknowledged"]).prints(&["reports/1.0-to-1.1.md"]);
    let check = tiny.run(&["regenerate", "--check"]).expect(1).says(&["specs/tiny.toml", "item = \"a\""]);
    assert!(!check.stderr.contains("item = \"b\""), "one cause is told once: {}", check.stderr);

    tiny.append("specs/tiny.toml", &entry("1.1", "b", "Not the cause."));
    tiny.run(&["regenerate"]).expect(0);
    tiny.run(&["regenerate", "--check"]).expect(1).says(&["item = \"a\""]);

    tiny.replace(
        "specs/tiny.toml",
        &entry("1.1", "b", "Not the cause."),
        &entry("1.1", "a", "Nobody calls it."),
    );
    tiny.run(&["regenerate"]).expect(0);
    tiny.run(&["regenerate", "--check"]).expect(0);
    assert!(tiny.read("generated/reports/1.0-to-1.1.md").contains("Nobody calls it."));
}

#[test]
fn a_new_major_needs_an_acknowledgement_only_if_the_soname_stays() {
    let tiny = project(&[("1.0", OLD), ("2.0", NEW)]);
    tiny.run(&["regenerate"]).expect(0).says(&["unacknowledged"]);
    tiny.run(&["regenerate", "--check"]).expect(1).says(&["release = \"2.0\"", "item = \"a\""]);

    tiny.replace("specs/tiny.toml", ".so.1", ".so.{major}");
    tiny.run(&["regenerate"]).expect(0).prints(&["1 breaking (2 items)"]);
    tiny.run(&["regenerate", "--check"]).expect(0);
}

#[test]
fn a_stray_or_empty_acknowledgement_is_an_error() {
    for (entry, complaint) in [
        (entry("1.1", "c*", "Why."), "matches no breaking finding of 1.1"),
        (entry("1.2", "a", "Why."), "matches no breaking finding of 1.2"),
        (entry("1.1", "a", " "), "gives no reason"),
    ] {
        let tiny = project(&[("1.0", OLD), ("1.1", NEW)]);
        tiny.append("specs/tiny.toml", &entry);
        tiny.refuses(&mut tiny.command(&["regenerate"]), &[complaint, "specs/tiny.toml:"]);
    }
}

#[test]
fn the_matrix_compares_the_ends_not_the_steps() {
    let values = ["#define A 1", "#define A 2", "#define A 1", "#define B 1", "#define A 3"];
    let releases = Vec::from_iter(["1.0", "1.1", "1.2", "1.3", "1.4"].into_iter().zip(values));
    let tiny = project(&releases);
    tiny.run(&["regenerate"]).expect(0);
    let matrix = tiny.read("generated/reports/matrix-tiny.md");
    let first_row = "| **1.0** | = | [unguarded](#reasons-1) | ok | ok | [unguarded](#reasons-2) |";
    for part in [first_row, "### Reasons 1\n\n- `A`: value-changed", "(1.0-to-1.1.md)"] {
        assert!(matrix.contains(part), "{part} is not in:\n{matrix}");
    }
}
