//! Docs and errors name the release that brought an item, which the oldest pin may not have done.

use crate::init::run_program;
use crate::roles::{HEADER, LIBRARY, SPEC, built};

#[test]
fn only_what_a_later_release_brought_has_a_since() {
    let project = built(HEADER, SPEC, LIBRARY);
    let changed = HEADER.replace("TINY_NAME_SIZE 4", "TINY_NAME_SIZE 8");
    project.write("next/tiny.h", format!("{changed}#define TINY_FRESH 1\ntiny_status tiny_later(void);\n"));
    project.append("specs/project.toml", "[release.'2.0']\ninclude = 'next'\n");
    project.replace("specs/project.toml", "default_features = [", "default_features = ['v2-0', ");
    let main = r#"
        use tiny_bindings::v2_0::tiny;
        assert_eq!(tiny_poll(0), TINY_OK);
        println!("{}\n{}", tiny::newer().unwrap_err(), tiny::later().unwrap_err());
    "#;
    let printed = run_program(&project, "tiny", main).stdout;
    let (old, new) = printed.split_once('\n').unwrap();
    assert!(old.contains("does not export") && !old.contains("came with"), "{old}");
    assert!(new.contains("came with") && new.contains(" 2.0, and"), "{new}");

    let read = |file: &str| project.read(&format!("generated/src/revisions/tiny/{file}.rs"));
    for file in ["v1_0/constants", "v1_0/functions", "v1_0/wrappers"] {
        assert!(!read(file).to_lowercase().contains("since"), "{file}");
    }
    let doc_of = |file: &str, item: &str| -> String {
        read(file).split(item).next().unwrap().rsplit("\n\n").next().unwrap().to_owned()
    };
    for (file, item, words) in [
        ("v2_0/constants", "const TINY_FRESH", "Since "),
        ("v2_0/constants", "const TINY_NAME_SIZE", "Changed in "),
        ("v2_0/functions", "fn tiny_later", "Since "),
    ] {
        let doc = doc_of(file, item);
        assert!(doc.contains(words) && doc.contains(" 2.0."), "{item}: {doc}");
    }
}
