//! C headers whose authors only ever compiled them as C++.

use std::process::Command;

use test_support::run;

use crate::diff::project;
use crate::init::run_program;
use crate::tiny::Tiny;

const HEADER: &str = r#"
#include <cstddef>
#include <cstdint>
typedef enum { FAST, SMALL } tiny_aim;
typedef struct { alignas(16) uint8_t data[40]; } tiny_handle;
typedef struct { tiny_aim aim; struct { bool checked; double ratio; } inner; char reserved[9]; } tiny_options;
const size_t tinyLargest = 1 << 24;
static const int tinyHalf = tinyLargest / 2;
const tiny_aim tinyAim = SMALL;
static const char *const tinyName = "tiny";
static const tiny_options tinyDefaults = { SMALL, { true, 0.5 }, { 0 } };
extern const int tinyExported;
"#;

#[test]
fn their_constants_and_layouts_are_gccs() {
    let project = Tiny::new(HEADER);
    project.append("specs/tiny.toml", "[struct.tiny_options]\ndefault = 'tinyDefaults'\n");
    let main = r#"
        let options = tiny_options::default();
        print!("{} {} {tinyLargest} {tinyHalf} ", size_of::<tiny_handle>(), align_of::<tiny_handle>());
        print!("{} {} {} ", tinyAim.0, tinyName.to_str().unwrap(), options.aim.0);
        print!("{} {}", u8::from(options.inner.checked), options.inner.ratio);
        // This one is a symbol of the library, which the test does not build.
        assert!(tinyExported().map(|address| *address).is_err());"#;
    // With C's own headers in place of those two, gcc reads it too.
    let as_c = HEADER.replace("<cstddef>", "<stdalign.h>").replace("<cstdint>", "<stdint.h>");
    let source = format!(
        "#include <stdbool.h>\n#include <stdio.h>\n{as_c}\nint main(void) {{ printf(\"%zu %zu %zu %d %d %s %d %d %g\", \
         sizeof(tiny_handle), alignof(tiny_handle), tinyLargest, tinyHalf, tinyAim, tinyName, tinyDefaults.aim, \
         tinyDefaults.inner.checked, tinyDefaults.inner.ratio); }}"
    );
    project.write("reference.c", source);
    run(Command::new("gcc").args(["-O", "reference.c", "-o", "reference"]).current_dir(&project.root))
        .expect(0);
    let expected = run(&mut Command::new(project.path("reference"))).expect(0).stdout;
    assert_eq!(run_program(&project, "tiny", main).stdout, expected);
}

#[test]
fn a_constant_is_compared_by_its_value_however_it_is_declared() {
    let options = "typedef struct { int level; } options; static const options usual";
    let tiny = project(&[
        ("1.0", &format!("const int width = 4; {options} = {{ 1 }};")),
        ("1.1", &format!("static const int width = 4; {options} = {{ 2 }};")),
    ]);
    let report = tiny.run(&["diff", "1.0", "1.1"]).expect(0).prints(&["usual"]).stdout;
    assert!(!report.contains("width"), "{report}");
}
