//! Where releases number an enum differently, a value is printed with the name that its own release gives it.

use std::process::Command;

use test_support::run;

use crate::diff::project;
use crate::skew::build;

const SPEC: &str = "
[status]
type = 'status'
success = 'FINE'
failure = 'BUSY'
hints.BUSY = 'try again'
";

#[test]
fn debug_and_errors_go_by_the_releases_that_are_switched_on() {
    let header = |names: &str| format!("typedef enum {{ {names} }} status; status work(void);");
    let tiny = project(&[("1.0", &header("FINE, BUSY, BROKEN")), ("1.1", &header("FINE, BROKEN, BUSY"))]);
    tiny.append("specs/tiny.toml", SPEC);
    tiny.run(&["regenerate"]).expect(0);
    let prints = |name: &str, features: &str, module: &str| {
        let main = format!(
            "use tiny::{module}::tiny::sys::*;
             fn main() {{ for code in [BUSY, BROKEN] {{ println!(\"{{code:?}}; {{}}\", code.result().unwrap_err()); }} }}"
        );
        let program = build(&tiny.root, name, "tiny", &format!("'tiny', {features}"), &main);
        let stdout = run(&mut Command::new(program)).expect(0).stdout;
        <[String; 2]>::try_from(Vec::from_iter(stdout.lines().map(str::to_owned))).unwrap()
    };
    for (features, module) in [("'tiny-1-0'", "v1_0"), ("'tiny-1-1'", "v1_1")] {
        let [busy, broken] = prints(&format!("names-{module}"), features, module);
        assert!(
            busy.starts_with("BUSY; ") && busy.contains("try again") && !busy.contains("BROKEN"),
            "{busy}"
        );
        assert!(
            broken.starts_with("BROKEN; ") && !broken.contains("try again") && !broken.contains("BUSY"),
            "{broken}"
        );
    }
    let [busy, _] = prints("names-both", "'tiny-1-0', 'tiny-1-1'", "v1_0");
    assert!(busy.starts_with("BUSY or BROKEN; "), "{busy}");
}
