//! What a handwritten template can do about a function that only some releases have.

use std::process::Command;

use test_support::{repository, run, tree};

use crate::tiny::{HEADER, Tiny};

const JINJA: &str = r#"{% from "tiny/docs.jinja" import docs %}
{{ docs("Counts") }}
pub const COUNT: usize = {{ declared | length }};
{% if "tiny_jump" in declared %}
pub fn jumps() {}
{% endif %}
"#;

const PLAIN: &str = r#"#[cfg(declared = "tiny_jump")]
mod far;

pub struct Walker;

impl Walker {
    // kept
    pub fn walk(&self) {}

    /// Hops; or not {
    #[cfg(declared = "tiny_jump")]
    #[inline]
    pub fn hop(&self) -> &str {
        if true {
            return "};";
        }
        ""
    } // gone with it
}
"#;

#[test]
fn templates_follow_the_functions_of_each_release() {
    let project = Tiny::new(HEADER);
    project.write("next/tiny.h", format!("{HEADER}int tiny_jump(void);\n"));
    project.append("specs/project.toml", "\n[release.'1.1']\ninclude = 'next'\n");
    project.replace(
        "specs/tiny.toml",
        "[library]\n",
        "[library]\nmodules = ['tiny/jinja.rs', 'tiny/plain.rs']\n",
    );
    project.write("templates/tiny/docs.jinja", "{% macro docs(verb) %}/// {{ verb }}.{% endmacro %}");
    project.write("templates/tiny/jinja.rs", JINJA);
    project.write("templates/tiny/plain.rs", PLAIN);
    project.write("templates/tiny/far.rs", "impl super::Walker {\n    pub fn leap(&self) {}\n}\n");
    project.run(&["regenerate"]).expect(0);

    let file =
        |release: &str, name: &str| format!("generated/src/revisions/tiny/{release}/handwritten/{name}.rs");
    let read = |release: &str, name: &str| project.read(&file(release, name));
    assert!(read("v1_0", "jinja").contains("/// Counts.") && read("v1_0", "jinja").ends_with("usize = 1;\n"));
    assert!(read("v1_1", "jinja").ends_with("usize = 2;\npub fn jumps() {}\n"));
    let walker = "\n\npub struct Walker;\n\nimpl Walker {\n    // kept\n    pub fn walk(&self) {}\n}\n";
    assert!(read("v1_0", "plain").ends_with(&format!("not this file.{walker}")), "{}", read("v1_0", "plain"));
    let whole = PLAIN.replace("    #[cfg(declared = \"tiny_jump\")]\n", "");
    assert!(read("v1_1", "plain").ends_with(whole.split_once('\n').unwrap().1));
    assert!(read("v1_1", "far").contains("fn leap") && !project.path(&file("v1_0", "far")).exists());

    project.write("templates/tiny/plain.rs", "#[cfg(declared = \"tiny_jump\")]\npub fn open() {\n");
    project.refuses(
        &mut project.command(&["regenerate"]),
        &["templates/tiny/plain.rs", "no whole item follows"],
    );
}

#[test]
#[ignore = "needs rustfmt"]
fn our_own_templates_are_formatted_rust() {
    for folder in ["cufile", "examples"] {
        let folder = repository().join("templates").join(folder);
        let files = tree(&folder).into_keys();
        run(Command::new("rustfmt").args(["--check", "--edition", "2024"]).args(files).current_dir(folder))
            .expect(0);
    }
}
