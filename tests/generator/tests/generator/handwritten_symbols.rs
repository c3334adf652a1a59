//! What docs/specs.md offers to a project's own templates for reaching symbols.

use crate::init::run_program;
use crate::roles::{HEADER, LIBRARY, SPEC, built};

const MODULE: &str = r#"
use crate::loader::Symbol;

pub fn poll_by_hand(busy: i32) -> crate::Result<()> {
    super::symbols::tiny_poll.resolve()?;
    super::check("tiny_poll", unsafe { super::sys::tiny_poll(busy) })
}

pub fn newer_by_hand() -> crate::Result<()> {
    crate::libraries::tiny::hooks::announce(super::symbols::tiny_newer)
}
"#;

const HOOKS: &str = r#"
use crate::loader::Symbol;

pub(crate) fn announce(symbol: impl Symbol) -> crate::Result<()> {
    symbol.resolve()?;
    println!("before {}", symbol.function());
    Ok(())
}
"#;

#[test]
#[ignore = "is slow"]
fn a_template_resolves_symbols_and_checks_statuses() {
    let spec = SPEC
        .replace("[library]\n", "[library]\nmodules = ['own/by_hand.rs']\nsupport = ['own/hooks.rs']\n")
        .replace("[function]\n", "[function]\ntiny_fail.before = 'hooks::announce'\n");
    let project = built(HEADER, &spec, LIBRARY);
    project.write("templates/own/by_hand.rs", MODULE);
    project.write("templates/own/hooks.rs", HOOKS);
    let main = r#"
        use tiny_bindings::v1_0::tiny;
        assert_eq!(tiny_poll(0), TINY_OK);
        tiny::poll_by_hand(0).unwrap();
        tiny::fail(0).unwrap();
        println!("{}\n{}", tiny::poll_by_hand(1).unwrap_err(), tiny::newer_by_hand().unwrap_err());
    "#;
    run_program(&project, "tiny", main).prints(&[
        "before tiny_fail",
        "tiny_poll failed with TINY_BUSY (3)",
        "cannot call tiny_newer: the library does not export it",
    ]);
}
