//! What a later release supersedes stays in its files, and out of that release's build.

use test_support::{cargo, run, target_folder};

use crate::tiny::Tiny;

const HEADER: &str = "
typedef struct leaf { int x; } leaf_t;
typedef struct holder { leaf_t leaf; union { leaf_t other; long number; }; } holder_t;
struct Holder { leaf_t leaf; };
int use_holder(holder_t value);
int use_nothing(int value);
";

#[test]
fn a_release_does_not_compile_the_structs_and_functions_that_it_supersedes() {
    let project = Tiny::new(HEADER);
    project.run(&["regenerate"]).expect(0);
    let before = project.output();
    project.write("1.1/tiny.h", HEADER.replace("int x;", "int x, y;"));
    project.append("specs/project.toml", "\n[release.'1.1']\ninclude = '1.1'\n");
    project.run(&["regenerate"]).expect(0);

    let mut spoilt = 0;
    for (path, bytes) in before.iter().filter(|(path, _)| path.starts_with("src/revisions/tiny/v1_0")) {
        let (path, text) = (format!("generated/{}", path.display()), str::from_utf8(bytes).unwrap());
        assert_eq!(project.read(&path), text);
        if text.contains("pub struct holder") || text.contains("fn use_holder") {
            project.append(&path, "compile_error!(\"superseded\");");
            spoilt += 1;
        }
    }
    assert_eq!(spoilt, 3, "the type, the function and its wrapper");

    let check = |release: &str| {
        run(cargo()
            .args(["check", "--no-default-features", "--features", &format!("tiny,{release}")])
            .current_dir(project.path("generated"))
            .env("CARGO_TARGET_DIR", target_folder().join("programs")))
    };
    check("v1-1").expect(0);
    check("v1-0").expect(101).says(&["superseded"]);

    let names: Vec<String> = before.keys().map(|path| path.to_string_lossy().to_lowercase()).collect();
    assert!(names.iter().all(|name| names.iter().filter(|other| *other == name).count() == 1), "{names:?}");
}
