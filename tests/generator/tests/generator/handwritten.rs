//! What a handwritten template can do about a function that only some releases have.

use std::process::Command;

use test_support::{repository, run, tree};

use crate::tiny::{HEADER, Tiny};

const BRACES: &str = r##"pub fn texts() -> [String; 2] {
    [format!("{{0}}"), format!(r#"{{ "declared": {} }}"#, 1)]
}
"##;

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
        "[library]\nmodules = ['tiny/braces.rs', 'tiny/plain.rs']\n",
    );
    project.write("templates/tiny/braces.rs", BRACES);
    project.write("templates/tiny/plain.rs", PLAIN);
    project.write("templates/tiny/far.rs", "impl super::Walker {\n    pub fn leap(&self) {}\n}\n");
    project.run(&["regenerate"]).expect(0);

    let file =
        |release: &str, name: &str| format!("generated/src/revisions/tiny/{release}/handwritten/{name}.rs");
    let read = |release: &str, name: &str| project.read(&file(release, name));
    assert!(read("v1_0", "braces").ends_with(BRACES));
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
fn jinja_is_refused_even_where_it_would_compile() {
    let templates = [
        "pub const COUNT: usize = {{ declared | length }};",
        "/// {% if 'tiny_jump' in declared %}Jumps.{% endif %}\npub fn walk() {}",
        "/// {# A note. #}\npub fn walk() {}",
        "pub const TEXT: &str = \"{{ '{{' }}\";",
    ];
    for key in ["modules", "support"] {
        let project = Tiny::new(HEADER);
        project.replace("specs/tiny.toml", "[library]\n", &format!("[library]\n{key} = ['old.rs']\n"));
        for template in templates {
            project.write("templates/old.rs", template);
            project.refuses(
                &mut project.command(&["regenerate"]),
                &["templates/old.rs has Jinja", "cfg(declared"],
            );
        }
    }
}

#[test]
fn a_replaced_template_with_an_undefined_variable_is_refused_by_name() {
    let project = Tiny::new(HEADER);
    project.write("templates/frames/coverage.md", "# Coverage\n{{ misspelled_name }}\n");
    project
        .refuses(&mut project.command(&["regenerate"]), &["templates/frames/coverage.md", "misspelled_name"]);
}

#[test]
#[ignore = "needs rustfmt"]
fn our_own_templates_are_formatted_rust() {
    for folder in ["cudnn", "cufile", "examples", "nvfatbin", "nvjitlink", "nvrtc"] {
        let folder = repository().join("templates").join(folder);
        let files = tree(&folder).into_keys();
        run(Command::new("rustfmt").args(["--check", "--edition", "2024"]).args(files).current_dir(folder))
            .expect(0);
    }
}
