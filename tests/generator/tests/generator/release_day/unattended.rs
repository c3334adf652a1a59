//! What a release brings as a matter of course needs no entry.

use crate::diff::project;

#[test]
fn a_standing_acknowledgement_covers_its_kind_of_change_and_no_other() {
    let header = |symbol: &str, parameter: &str| format!("#define f f_{symbol}\nint f({parameter} x);");
    let tiny = project(&[
        ("1.0", &header("v10", "int")),
        ("1.1", &header("v11", "int")),
        ("1.2", &header("v12", "int")),
    ]);
    tiny.append(
        "specs/tiny.toml",
        "[[acknowledged]]\nrecurs = 'new-symbol'\nitem = 'f*'\nreason = 'As ever.'\n",
    );
    tiny.run(&["regenerate"]).expect(0);
    tiny.run(&["regenerate", "--check"]).expect(0);
    assert!(tiny.read("generated/reports/1.1-to-1.2.md").contains("As ever."));

    tiny.write("v1.2/tiny.h", header("v12", "long"));
    tiny.run(&["regenerate", "--check"]).expect(1).says(&["`f` breaks from 1.1 to 1.2"]);
    tiny.append("specs/tiny.toml", "release = '1.2'\n");
    tiny.refuses(&mut tiny.command(&["regenerate"]), &["either `release` or `recurs`", "specs/tiny.toml:"]);
}

#[test]
fn a_standing_acknowledgement_covers_added_fields_and_no_moved_one() {
    let old = "typedef struct { int kind; int a; } event;";
    let tiny =
        project(&[("1.0", old), ("1.1", &format!("{old} typedef struct {{ int kind; int a, b; }} event2;"))]);
    tiny.append("specs/tiny.toml", "[struct.'event*']\nnewest_only = true\n");
    tiny.append(
        "specs/tiny.toml",
        "[[acknowledged]]\nrecurs = 'added-fields'\nitem = 'event*'\nreason = 'As ever.'\n",
    );
    tiny.run(&["regenerate"]).expect(0).prints(&["0 breaking, 1 recurring"]);
    tiny.run(&["regenerate", "--check"]).expect(0);
    tiny.replace("v1.1/tiny.h", "int a, b;", "int b, a;");
    tiny.run(&["regenerate", "--check"]).expect(1).says(&["`event` breaks from 1.0 to 1.1"]);
}

#[test]
fn a_new_function_that_fits_no_rule_or_has_no_free_name_is_in_sys_only() {
    let old = "int get_all(int *list, int count); int reset_now(void);";
    let tiny = project(&[
        ("1.0", old),
        ("1.1", &format!("int resetNow(void); int get_one(int *list); int loadedPath(void); {old}")),
    ]);
    tiny.append("specs/tiny.toml", "[function.'get_*']\nparams.list = 'out[count]'\n");
    tiny.run(&["regenerate"]).expect(0);
    let coverage = tiny.read("generated/reports/coverage.md");
    let reason =
        |name: &str| coverage.lines().find(|row| row.contains(&format!("`{name}`"))).unwrap_or_default();
    assert!(reason("get_one").contains("does not fit it") && reason("get_all").is_empty(), "{coverage}");
    assert!(
        reason("resetNow").contains("is taken") && reason("loadedPath").contains("is taken"),
        "{coverage}"
    );
    assert!(tiny.module("generated/src/v1_1/tiny/mod.rs").contains("reset_now"));

    tiny.append("specs/tiny.toml", "[function.get_one]\nsafety = 'Reviewed.'\n");
    tiny.refuses(&mut tiny.command(&["regenerate"]), &["`int *list` of `get_one`"]);
}
