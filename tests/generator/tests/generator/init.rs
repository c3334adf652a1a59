//! `init` on other libraries: the crates compile, match gcc's layouts and call the real code.

use std::path::Path;
use std::process::Command;

use test_support::{Run, cargo, cybind, run, target_folder};

use crate::tiny::{HEADER, Tiny};

/// Regenerates, and runs `main` as a program that has the crate's `sys` in scope.
pub fn run_program(project: &Tiny, library: &str, main: &str) -> Run {
    project.run(&["regenerate"]).expect(0);
    let manifest = format!(
        "[package]\nname = \"uses-{library}\"\nedition = \"2024\"\n[workspace]\nexclude = [\"../generated\"]\n\
         [dependencies]\n{library}-bindings.path = \"../generated\"\n"
    );
    project.write("program/Cargo.toml", manifest);
    project.write(
        "program/src/main.rs",
        format!("use {library}_bindings::v1_0::{library}::sys::*;\nfn main() {{ unsafe {{ {main} }} }}\n"),
    );
    let mut program = cargo();
    program
        .arg("run")
        .current_dir(project.path("program"))
        .env("CARGO_TARGET_DIR", target_folder().join("programs"));
    let finished = run(program.env("LD_LIBRARY_PATH", &project.root)).expect(0);
    assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
    finished
}

/// Has gcc confirm each `layout!` of the crate, which rustc has confirmed already. Gives their count.
fn confirm_layouts(project: &Tiny, header: &Path) -> usize {
    let sources: String = project
        .output()
        .into_iter()
        .filter(|(path, _)| path.starts_with("src/revisions"))
        .map(|(_, bytes)| String::from_utf8(bytes).unwrap())
        .collect();
    let mut program = format!("#include <stddef.h>\n#include \"{}\"\n", header.display());
    let layouts = sources.split("layout!(").skip(1).map(|rest| rest.split(')').next().unwrap());
    // The compiler's own record behind `va_list` has no name in C.
    let layouts: Vec<&str> = layouts.filter(|layout| !layout.contains("va_list")).collect();
    for layout in &layouts {
        let mut facts = layout.split([',', ';']).map(str::trim).filter(|fact| !fact.is_empty());
        let record = format!("struct {}", facts.next().unwrap());
        for fact in facts {
            let claim = match fact.split_whitespace().collect::<Vec<_>>()[..] {
                ["size", size] => format!("sizeof({record}) == {size}"),
                ["align", align] => format!("_Alignof({record}) == {align}"),
                [field, "at", offset] => {
                    format!("offsetof({record}, {}) == {offset}", field.trim_end_matches('_'))
                }
                _ => panic!("cannot read `{fact}`"),
            };
            program += &format!("_Static_assert({claim}, \"{claim}\");\n");
        }
    }
    project.write("layouts.c", program);
    run(Command::new("gcc").arg("-fsyntax-only").arg(project.path("layouts.c"))).expect(0);
    layouts.len()
}

#[test]
#[ignore = "needs Debian's zlib1g-dev"]
fn zlib_streams_through_the_real_library() {
    let (project, header) = (Tiny::empty("zlib"), Path::new("/usr/include/zlib.h"));
    project.init(header, "libz.so.1");
    let main = r#"
        let mut text = b"to and fro ".repeat(100);
        let (mut packed, mut unpacked) = ([0_u8; 200], [0_u8; 2000]);
        let mut stream = z_stream::default();
        assert_eq!(deflateInit_(&mut stream, Z_BEST_COMPRESSION, ZLIB_VERSION.as_ptr(), size_of::<z_stream>() as i32), Z_OK);
        (stream.next_in, stream.avail_in) = (text.as_mut_ptr(), 1100);
        (stream.next_out, stream.avail_out) = (packed.as_mut_ptr(), 200);
        assert_eq!(deflate(&mut stream, Z_FINISH), Z_STREAM_END);
        let mut length = 2000;
        assert_eq!(uncompress(unpacked.as_mut_ptr(), &mut length, packed.as_ptr(), stream.total_out), Z_OK);
        assert_eq!(unpacked[..length as usize], text[..]);
        assert_eq!(deflateEnd(&mut stream), Z_OK);
        println!("{:x}", crc32(0, b"123456789".as_ptr(), 9));
    "#;
    run_program(&project, "zlib", main).prints(&["cbf43926"]);
    assert!(confirm_layouts(&project, header) >= 3);
}

#[test]
#[ignore = "needs Debian's libsqlite3-dev"]
fn sqlite_answers_a_query_through_the_real_library() {
    let (project, header) = (Tiny::empty("sqlite"), Path::new("/usr/include/sqlite3.h"));
    project.init(header, "libsqlite3.so.0");
    let main = r#"
        use std::{ffi::CStr, ptr::null_mut};
        let (mut database, mut query) = (null_mut(), null_mut());
        assert_eq!(sqlite3_libversion_number(), SQLITE_VERSION_NUMBER);
        assert_eq!(sqlite3_open(c":memory:".as_ptr(), &mut database), SQLITE_OK);
        assert_eq!(sqlite3_prepare_v2(database, c"select upper(?1)".as_ptr(), -1, &mut query, null_mut()), SQLITE_OK);
        assert_eq!(sqlite3_bind_text(query, 1, c"bound".as_ptr(), -1, None), SQLITE_OK);
        assert_eq!(sqlite3_step(query), SQLITE_ROW);
        println!("{:?}", CStr::from_ptr(sqlite3_column_text(query, 0).cast()));
        println!("{:?}", CStr::from_ptr((*sqlite3_vfs_find(std::ptr::null())).zName));
        assert_eq!((sqlite3_finalize(query), sqlite3_close(database)), (SQLITE_OK, SQLITE_OK));
    "#;
    run_program(&project, "sqlite3", main).prints(&["\"BOUND\"\n\"unix\""]);
    assert!(confirm_layouts(&project, header) >= 20);
}

#[test]
fn a_field_at_another_offset_than_in_c_stops_the_build() {
    let project = Tiny::new(
        "struct plain { int a; short b; short c; short d; };
        struct after_bits { unsigned low : 8; char tag; };\n",
    );
    project.run(&["regenerate"]).expect(0);
    let types = "generated/src/revisions/tiny/v1_0/types.rs";
    assert!(project.read(types).contains("a at 0, b at 4, d at 8; c at 6"));
    project.replace(types, "b at 4", "b at 6");
    project.replace(types, "tag at 1", "tag at 2");
    let mut check = cargo();
    check.arg("check").current_dir(project.path("generated"));
    run(check.env("CARGO_TARGET_DIR", target_folder().join("programs")))
        .expect(101)
        .says(&["disagree on the offset", "due to 2 previous errors"]);
}

#[test]
#[ignore = "is slow"]
fn bitfields_round_trip_against_c() {
    let project = Tiny::new(
        "#include <stdbool.h>
        struct flags { char tag; unsigned low : 3; int delta : 7; bool on : 1; unsigned : 0;
                       unsigned long long wide : 41; short tail; };
        struct __attribute__((packed)) tight { char tag; unsigned across : 30; int value; };
        void tiny_fill(struct flags *flags, struct tight *tight);
        void tiny_print(const struct flags *flags, const struct tight *tight);\n",
    );
    project.write(
        "tiny.c",
        r#"#include <stdio.h>
        #include "include/tiny.h"
        void tiny_fill(struct flags *flags, struct tight *tight) {
            *flags = (struct flags){ 7, 5, -33, true, 0x10000000001, -2 };
            *tight = (struct tight){ 9, 0x2aaaaaab, -4 };
        }
        void tiny_print(const struct flags *f, const struct tight *t) {
            printf("%d %d %d %d %llx %d | %d %x %d\n", f->tag, f->low, f->delta, f->on,
                   (unsigned long long)f->wide, f->tail, t->tag, t->across, t->value);
        }"#,
    );
    run(Command::new("gcc").current_dir(&project.root).args([
        "-shared",
        "-fPIC",
        "tiny.c",
        "-o",
        "libtiny.so.1",
    ]))
    .expect(0);
    let main = "
        let (mut f, mut t) = (flags::default(), tight::default());
        tiny_fill(&mut f, &mut t);
        assert_eq!((f.tag, f.low(), f.delta(), f.on(), f.wide(), f.tail), (7, 5, -33, true, 0x100_0000_0001, -2));
        assert_eq!((t.tag, t.across(), { t.value }), (9, 0x2aaa_aaab, -4));
        f.set_low(2);
        f.set_delta(-64);
        f.set_on(false);
        f.set_wide(0x1ff_ffff_fffe);
        t.set_across(0x1555_5554);
        tiny_print(&f, &t);
    ";
    run_program(&project, "tiny", main).prints(&["7 2 -64 0 1fffffffffe -2 | 9 15555554 -4"]);
}

#[test]
fn a_header_in_a_subfolder_finds_its_siblings_and_a_keyword_is_no_module() {
    let scratch = Tiny::empty("work");
    scratch.write(
        "vendor/include/shapes/type.h",
        "#include <shapes/point.h>\nint shapes_count(tiny_point *at);\n",
    );
    scratch.write("vendor/include/shapes/point.h", HEADER);
    let here = |arguments: &[&str]| run(cybind().current_dir(&scratch.root).args(arguments));
    let init = [
        "init",
        "rust/shapes",
        "--header",
        "vendor/include/shapes/type.h",
        "--soname",
        "libshapes.so",
        "--release",
        "2.3.1",
    ];
    here(&init).expect(0).prints(&["regenerate --project rust/shapes"]);
    assert!(scratch.read("rust/shapes/specs/project.toml").contains("include = \"../../vendor/include\""));
    here(&["regenerate", "--project", "rust/shapes", "--ctk", "2.3"]).expect(0);
    assert!(scratch.module("rust/shapes/generated/src/v2_3_1/lib_type/sys.rs").contains("shapes_count"));
}

#[test]
fn init_refuses_what_it_cannot_use() {
    let tiny = Tiny::new(HEADER);
    for (folder, header, name, complaint) in [
        (".", "include/tiny.h", "tiny", "already has specs/"),
        ("new", "include/absent.h", "tiny", "there is no header include/absent.h"),
        ("new", "include/tiny.h", "Not-A-Module", "lower-case letters"),
    ] {
        let mut init = cybind();
        init.current_dir(&tiny.root).args([
            "init",
            folder,
            "--header",
            header,
            "--soname",
            "libtiny.so",
            "--name",
            name,
        ]);
        tiny.refuses(&mut init, &[complaint]);
    }
}
