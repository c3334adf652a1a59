//! A project made by `init` gets owning types and typed attributes from its spec.

use std::process::Command;

use test_support::{cargo, run, target_folder, write};

use crate::skew::build;
use crate::tiny::Tiny;

/// 1.1 is the base. 1.2 adds a function and an attribute, of which the spec knows nothing.
const HEADER: &str = r#"
#include <stddef.h>
#define TINY_VERSION RELEASE
typedef enum { TINY_OK, TINY_FAILED } tiny_status;
typedef enum {
    TINY_PLAN_DEPTH, TINY_PLAN_BUFFER, TINY_PLAN_STEPS,
#if RELEASE >= 101
    TINY_PLAN_SPEED,
#endif
#if RELEASE >= 102
    TINY_PLAN_COLOUR,
#endif
} tiny_attribute;
typedef struct tiny_session_s *tiny_session;
typedef struct { char room[64]; } tiny_plan;
typedef struct tiny_file_s tiny_file;
int tiny_version(void);
tiny_status tiny_start(void);
tiny_status tiny_session_open(const char *name, tiny_session *session);
tiny_status tiny_session_close(tiny_session *session);
tiny_status tiny_session_get_level(tiny_session session, int *level);
tiny_status tiny_session_set_level(tiny_session session, int level);
tiny_status tiny_session_set_buffer(tiny_session session, void *buffer);
tiny_status tiny_plan_init(tiny_session session, tiny_plan *plan);
tiny_status tiny_plan_free(tiny_session session, tiny_plan *plan);
tiny_status tiny_plan_get(tiny_session session, const tiny_plan *plan, tiny_attribute key, void *value, size_t size, size_t *written);
tiny_status tiny_plan_set(tiny_session session, tiny_plan *plan, tiny_attribute key, const void *value, size_t size);
tiny_file *tiny_file_open(int exists);
void tiny_file_close(tiny_file *file);
#if RELEASE >= 102
tiny_status tiny_session_reset(tiny_session session);
#endif
"#;

/// It prints what it starts and destroys, and closing a session always fails.
const LIBRARY: &str = r#"
#include "tiny.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define SAY(...) (printf(__VA_ARGS__), fflush(stdout))
struct tiny_session_s { char name[8]; int level; };
struct plan { tiny_plan *self; int depth; };
int tiny_version(void) { return TINY_VERSION; }
tiny_status tiny_start(void) { return SAY("start; "), TINY_OK; }
tiny_status tiny_session_open(const char *name, tiny_session *session) {
    strcpy((*session = calloc(1, sizeof **session))->name, name);
    return TINY_OK;
}
tiny_status tiny_session_close(tiny_session *session) { return SAY("close %s; ", (*session)->name), free(*session), TINY_FAILED; }
tiny_status tiny_session_get_level(tiny_session session, int *level) { return *level = session->level, TINY_OK; }
tiny_status tiny_session_set_level(tiny_session session, int level) { return session->level = level, TINY_OK; }
tiny_status tiny_plan_init(tiny_session session, tiny_plan *plan) {
    memcpy(plan, &(struct plan){plan, 0}, sizeof(struct plan));
    return session->level < 0 ? TINY_FAILED : TINY_OK;
}
tiny_status tiny_plan_free(tiny_session session, tiny_plan *plan) {
    return SAY("free %s plan of %s; ", ((struct plan *)plan)->self == plan ? "the" : "a moved", session->name), TINY_OK;
}
tiny_status tiny_plan_get(tiny_session session, const tiny_plan *plan, tiny_attribute key, void *value, size_t size, size_t *written) {
    static const short steps[] = {7, 8, 9};
    *written = key == TINY_PLAN_STEPS ? sizeof steps : sizeof(int);
    if (size) memcpy(value, key == TINY_PLAN_STEPS ? (void *)steps : &((struct plan *)plan)->depth, *written);
    return TINY_OK;
}
tiny_status tiny_plan_set(tiny_session session, tiny_plan *plan, tiny_attribute key, const void *value, size_t size) {
    return memcpy(&((struct plan *)plan)->depth, value, size), TINY_OK;
}
tiny_file *tiny_file_open(int exists) { return exists ? malloc(1) : NULL; }
void tiny_file_close(tiny_file *file) { SAY("close a file; "), free(file); }
"#;

const SPEC: &str = r#"format = 2
[library]
title = "Tiny"
headers = ["tiny.h"]
prefixes = ["tiny_"]
file = [{ linux = "libtiny.so.1" }]
version = { function = "tiny_version", constant = "TINY_VERSION", scale = [100, 1] }

[status]
type = "tiny_status"
success = "TINY_OK"
failure = "TINY_FAILED"

[function]
tiny_start.safe = "It takes nothing."
tiny_session_open.params = { name = "string", session = "out" }
tiny_session_close.params.session = "inout"
tiny_session_get_level.params.level = "out"
tiny_session_set_buffer.params.buffer = "retained"
"tiny_plan_{init,free}".params.plan = "inout"
tiny_plan_get.params = { plan = "in", value = "inout[size]", written = "out" }
tiny_plan_set.params = { plan = "inout", value = "in[size]" }
tiny_file_close = { params.file = "raw", safety = "The file is open." }

[handles]
start = "tiny_start"

[handle.Session]
type = "tiny_session"
about = "A session."
create.open = "tiny_session_open"
destroy = "tiny_session_close"
threads = "shared"
changes = ["tiny_session_set_*"]
methods = ["tiny_session_*"]

[handle.Plan]
type = "tiny_plan"
about = "A plan."
create.new = "tiny_plan_init"
destroy = "tiny_plan_free"
parent = "Session"
threads = "send"

[handle.File]
type = "tiny_file"
about = "A file."
create.open = "tiny_file_open"
destroy = "tiny_file_close"

[attributes.tiny_attribute]
get = "tiny_plan_get"
set = "tiny_plan_set"
writable.TINY_PLAN_DEPTH = "int"
writable.TINY_PLAN_SPEED = "int"
read_only.TINY_PLAN_STEPS = "short[]"
retained.TINY_PLAN_BUFFER = "void *"
"#;

const USER: &str = r#"
#![forbid(unsafe_code)]
use tiny_bindings::tiny::{File, Plan, Result, Session, attribute};
fn main() -> Result<()> {
    let session = Session::open(c"a")?;
    let mut plan = Plan::new(&session)?;
    drop(session);
    plan.set(attribute::PLAN_DEPTH, 5)?;
    print!("{} {:?}; ", plan.get(attribute::PLAN_DEPTH)?, plan.get(attribute::PLAN_STEPS)?);
    let speed = plan.set(attribute::PLAN_SPEED, 1);
    flush();
    std::thread::spawn(move || drop(plan)).join().unwrap();

    let mut session = Session::open(c"b")?;
    let plan = Plan::new(&session)?;
    let refused = session.set_level(1).unwrap_err();
    drop(plan);
    session.set_level(-1)?;
    assert!(Plan::new(&session).is_err() && session.level()? == -1);
    drop(session);

    let session = Session::open(c"c")?;
    let plan = Plan::new(&session)?;
    session.into_raw();
    drop(plan);
    drop(File::open(1)?);
    println!("\n{speed:?}\n{refused}\n{}", File::open(0).unwrap_err());
    Ok(())
}
fn flush() {
    std::io::Write::flush(&mut std::io::stdout()).unwrap();
}
"#;

/// Each line that ends in an error's code must fail with that code.
const MISUSE: &str = r#"
use tiny_bindings::tiny::{File, Plan, Session, attribute};
fn shared(_: impl Sync) {}
fn sent(_: impl Send) {}
pub fn main() {}
pub fn misuse(mut plan: Plan, session: Session, file: File) {
    plan.set(attribute::PLAN_DEPTH, 1.5); // E0308
    plan.set(attribute::PLAN_BUFFER, std::ptr::null_mut()); // E0308
    session.set_buffer(); // E0599
    session.reset(); // E0599
    shared(plan); // E0277
    sent(file); // E0277
}
"#;

fn project() -> Tiny {
    let tiny = Tiny::empty("tiny");
    for (release, number) in [("1.0", "100"), ("1.1", "101"), ("1.2", "102")] {
        tiny.write(&format!("{release}/tiny.h"), HEADER.replace("RELEASE", number));
    }
    tiny.init(&tiny.path("1.0/tiny.h"), "libtiny.so.1");
    tiny.write("specs/tiny.toml", SPEC);
    tiny.replace("specs/project.toml", "format = 2\n", "format = 2\nportable = \"1.1\"\n");
    tiny.append(
        "specs/project.toml",
        "\n[release.'1.1']\ninclude = '1.1'\n\n[release.'1.2']\ninclude = '1.2'\n",
    );
    tiny
}

#[test]
fn children_keep_parents_alive_and_attributes_are_typed() {
    let tiny = project();
    tiny.run(&["regenerate"]).expect(0);
    assert!(tiny.read("generated/reports/coverage.md").contains("| `TINY_PLAN_COLOUR` | 1.2 |"));

    let program = build(&tiny.root, "handles", "tiny-bindings", "'handles', 'tiny'", USER);
    for (release, speed) in [("1.0", "It needs tiny 1.1 or later"), ("1.1", "\nOk(())\n")] {
        write(tiny.path(release).join("tiny.c"), LIBRARY);
        let arguments = ["-shared", "-fPIC", "-o", "libtiny.so.1", "tiny.c"];
        run(Command::new("gcc").args(arguments).current_dir(tiny.path(release))).expect(0);
        run(Command::new(&program).env("LD_LIBRARY_PATH", tiny.path(release))).expect(0).prints(&[
            "start; 5 [7, 8, 9]; free the plan of a; close a; free the plan of b; close b; free the plan of c; close a file; \n",
            speed,
            "tiny_session_set_level: an object that was made from this one still exists",
            "tiny_file_open: it gave a null handle",
        ]);
    }

    tiny.write("user/src/main.rs", MISUSE);
    let mut build = cargo();
    build.args(["build", "--message-format=short", "--target-dir"]).arg(target_folder().join("tmp/skew"));
    let stderr = run(build.current_dir(tiny.path("user"))).expect(101).stderr;
    for (line, number) in MISUSE.lines().zip(1..) {
        let Some((_, code)) = line.split_once("// ") else { continue };
        let is_it =
            |error: &str| error.starts_with(&format!("src/main.rs:{number}:")) && error.contains(code);
        assert!(stderr.lines().any(is_it), "{line}\n{stderr}");
    }
}

#[test]
fn an_entry_that_would_be_unsound_or_is_mistyped_is_refused() {
    let tiny = project();
    for (old, new, message) in [
        ("\"tiny_session_set_*\"", "\"tiny_session_set_buffer\"", "`buffer` is used after the call returns"),
        (
            "threads = \"shared\"",
            "threads = \"send\"",
            "`Plan` keeps a `Session`, which two threads could then use at once",
        ),
        ("retained.TINY", "writable.TINY", "it belongs in `retained`"),
        ("DEPTH = \"int\"", "DEPTH = \"bool\"", "is or holds a `bool`"),
        ("DEPTH = \"int\"", "DEPTH = \"tiny_nothing\"", "the library has no type `tiny_nothing`"),
        ("writable.TINY_PLAN_DEPTH", "writable.TINY_PLAN_DEPHT", "did you mean `TINY_PLAN_DEPTH`?"),
        ("destroy = \"tiny_file_close\"", "", "`File` needs `destroy` or `permanent`"),
        ("destroy = \"tiny_file_close\"", "destroy = \"tiny_start\"", "must take a `tiny_file`"),
        ("parent = \"Session\"", "parent = \"Sesion\"", "did you mean `Session`?"),
        ("parent = \"Session\"", "parent = \"Plan\"", "`Plan` is its own ancestor"),
        (
            "create.new = \"tiny_plan_init\"",
            "create.as_raw = \"tiny_plan_init\"",
            "both need the method name `as_raw`",
        ),
        ("[handle.File]", "[handle.Error]", "`Error` cannot name a handle's type"),
    ] {
        assert!(SPEC.contains(old), "{old}");
        tiny.write("specs/tiny.toml", SPEC.replace(old, new));
        tiny.refuses(&mut tiny.command(&["regenerate"]), &["specs/tiny.toml", message]);
    }
}
