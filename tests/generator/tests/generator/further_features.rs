//! Declarations behind a feature of their own, and conversions to other crates' types.

use test_support::{cargo, run, target_folder};

use crate::tiny::Tiny;

const HEADER: &str = "
typedef struct { float x, y; } tiny_complex;
typedef enum { WINDOW_SMALL, WINDOW_LARGE } tiny_gl_size;
typedef struct { struct tiny_gl_later *later; } tiny_holder;
struct tiny_gl_later { int x; };
int tiny_plain(tiny_complex value);
int tiny_gl_open(void);
int tiny_resize(tiny_gl_size size, tiny_holder holder);
";

#[test]
#[ignore = "is slow"]
fn a_further_feature_switches_on_its_declarations_and_all_that_needs_them() {
    let project = Tiny::new(HEADER);
    project.replace("specs/tiny.toml", "[library]\n", "[library]\nfeatures.opengl = ['tiny_gl_*']\n");
    project.append("specs/tiny.toml", "\n[struct.tiny_complex]\nsame_bits_as = 'num_complex::Complex32'\n");
    project.refuses(&mut project.command(&["regenerate"]), &["no type of an optional dependency"]);
    project.replace(
        "specs/project.toml",
        "[crate]\n",
        "[crate]\noptional_dependencies.num-complex = '0.4'\n",
    );
    project.run(&["regenerate"]).expect(0);

    project.write(
        "program/Cargo.toml",
        "[package]\nname = 'uses-features'\nedition = '2024'\n[workspace]\nexclude = ['../generated']\n\
         [dependencies]\ntiny-bindings.path = '../generated'\nnum-complex = { version = '0.4', default-features = false }\n",
    );
    project.write(
        "program/src/main.rs",
        r#"use tiny_bindings::v1_0::tiny::{self, sys};
        fn main() {
            let _ = (sys::tiny_plain, sys::tiny_gl_open, tiny::tiny_resize, sys::WINDOW_LARGE, sys::tiny_holder::default());
            let number = num_complex::Complex32::from(sys::tiny_complex { x: 1.0, y: 2.0 });
            println!("{number}, {:?}", sys::tiny_complex::from(number * number));
        }"#,
    );
    let with = |features: &str| {
        run(cargo()
            .args(["run", "--features", features])
            .current_dir(project.path("program"))
            .env("CARGO_TARGET_DIR", target_folder().join("programs")))
    };
    with("tiny-bindings/opengl,tiny-bindings/num-complex").expect(0).prints(&["1+2i", "x: -3.0, y: 4.0"]);
    let without = with("tiny-bindings/num-complex").expect(101);
    assert!(!without.stderr.contains("`tiny_plain`") && without.stderr.contains("compile `uses-features`"));
    without.says(&["`tiny_gl_open`", "`tiny_resize`", "`WINDOW_LARGE`", "`tiny_holder`"]);
}
