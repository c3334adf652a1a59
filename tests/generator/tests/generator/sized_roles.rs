//! The roles that find a buffer's size for the caller.

use crate::init::run_program;
use crate::roles::built;

const HEADER: &str = "
#include <stddef.h>
#define TINY_END 99
#define TINY_FAST 2
typedef enum { TINY_OK, TINY_BAD, TINY_SMALL, TINY_ABSENT } tiny_status;
typedef struct { int scale; int *items; unsigned count; int cursor; int total; } tiny_query;
tiny_status tiny_code_size(int program, const char *kind, size_t *size);
tiny_status tiny_code(int program, const char *kind, void *code);
tiny_status tiny_log_size(size_t *size, int program);
tiny_status tiny_log(int program, char *log);
tiny_status tiny_part_count(unsigned *count, int program);
tiny_status tiny_parts(int *parts, unsigned room, int program);
tiny_status tiny_measure(int count, const char *const *texts, const char **others, int *total);
tiny_status tiny_levels(int *levels, unsigned bytes, int mode);
tiny_status tiny_split(int *groups, unsigned *count, int *rest);
tiny_status tiny_ask(tiny_query *query);
tiny_status tiny_shape(int room, int *rank, int *sizes);
tiny_status tiny_find(int flags, void **address);
";

const LIBRARY: &str = r#"
#include <string.h>
#include "include/tiny.h"
tiny_status tiny_code_size(int program, const char *kind, size_t *size) { *size = strlen(kind); return program < 0; }
tiny_status tiny_code(int program, const char *kind, void *code) { memset(code, program, strlen(kind)); return !code; }
tiny_status tiny_log_size(size_t *size, int program) { *size = 4; return TINY_OK; }
tiny_status tiny_log(int program, char *log) { strcpy(log, "fine"); return TINY_OK; }
tiny_status tiny_part_count(unsigned *count, int program) { *count = program; return TINY_OK; }
tiny_status tiny_parts(int *parts, unsigned room, int program) {
    for (unsigned i = 0; i < room && i < program; i++) parts[i] = i + 1;
    return TINY_OK;
}
tiny_status tiny_measure(int count, const char *const *texts, const char **others, int *total) {
    while (count--) *total += 10 * strlen(texts[count]) + strlen(others[count]);
    return TINY_OK;
}
tiny_status tiny_levels(int *levels, unsigned bytes, int mode) {
    for (unsigned i = 0; i < bytes / sizeof *levels; i++) levels[i] = i < 3 ? i * mode : TINY_END;
    return TINY_OK;
}
tiny_status tiny_split(int *groups, unsigned *count, int *rest) {
    if (!groups || *count > 5) *count = 5;
    for (unsigned i = 0; groups && i < *count; i++) groups[i] = 2;
    *rest = 11 - 2 * *count;
    return TINY_OK;
}
tiny_status tiny_shape(int room, int *rank, int *sizes) {
    for (int i = 0; i < room && i < 3; i++) sizes[i] = 10 * (i + 1);
    *rank = 3;
    return TINY_OK;
}
tiny_status tiny_ask(tiny_query *query) {
    static unsigned known = 1;
    unsigned room = query->count;
    query->count = known < 3 ? ++known : known;
    query->cursor++;
    if (room < known) return TINY_SMALL;
    for (unsigned i = 0; i < known; i++) query->total += query->items[i] = i * query->scale;
    return TINY_OK;
}
tiny_status tiny_find(int flags, void **address) { *address = (void *)(size_t)flags; return TINY_OK; }
"#;

const SPEC: &str = r#"
format = 2
[library]
title = "Tiny"
headers = ["tiny.h"]
prefixes = ["tiny_"]
variants.fast = "TINY_FAST_BUILD"
file = [{ linux = "libtiny.so.1" }]
[status]
type = "tiny_status"
success = "TINY_OK"
failure = "TINY_BAD"
too_small = "TINY_SMALL"
hints.TINY_ABSENT = "In general."
[function]
tiny_code = { params = { kind = "string", code = "sized[tiny_code_size]" }, safe = "Sized." }
tiny_log = { params.log = "string_sized[tiny_log_size]" }
tiny_measure = { params = { texts = "strings[count]", others = "strings[count]", total = "out" }, safe = "Reads." }
tiny_split = { params = { groups = "fetch_up_to[count]", rest = "out" } }
tiny_ask = { params.query = "fetch_in_struct[items; count; in scale; inout cursor; out total]", safe = "Sized." }
tiny_shape = { params = { sizes = "out[room; rank]", rank = "out" } }
[function.tiny_parts]
params.parts = "sized[tiny_part_count; room]"
[function.tiny_levels]
params = { levels = "list[8; TINY_END]", bytes = "size_of[levels]", mode = "fixed[TINY_FAST]" }
safe = "Sized."
[function.tiny_find]
params.address = "out"
null_means.address = "TINY_ABSENT"
zero_means.fast.flags = "TINY_FAST"
hints.TINY_ABSENT = "Nothing has that name."
"#;

const PROGRAM: &str = r#"
    use tiny_bindings::{Result, v1_0::tiny};
    assert_eq!(tiny::code(7, c"abc").unwrap(), [7, 7, 7]);
    assert_eq!(tiny::code(7, c"").unwrap(), []);
    println!("{}", tiny::code(-1, c"abc").unwrap_err());
    assert_eq!(tiny::log(0).unwrap(), c"fine");
    assert_eq!(tiny::parts(3).unwrap(), [1, 2, 3]);
    assert_eq!(tiny::measure(&[c"ab", c"c"], &[c"", c"defg"]).unwrap(), 34);
    println!("{}", tiny::measure(&[c"ab"], &[]).unwrap_err());
    assert_eq!(tiny::levels().unwrap(), [0, 2, 4]);
    assert_eq!(tiny::split(2).unwrap(), (vec![2, 2], 7));
    assert_eq!(tiny::split(u32::MAX).unwrap(), (vec![2; 5], 1));

    let mut cursor = 10;
    assert_eq!(tiny::ask(5, &mut cursor).unwrap(), (vec![0, 5, 10], 15));
    assert_eq!(cursor, 11, "only the try that succeeds moves the cursor");

    assert_eq!([tiny::find(1), tiny::fast::find(1), tiny::fast::find(0)].map(|it| it.unwrap().addr()), [1, 1, 2]);
    println!("{}", tiny::find(0).unwrap_err());
    println!("{}", TINY_ABSENT.result().unwrap_err());
    assert!(Result::<()>::from(TINY_OK).is_ok());

    assert_eq!(tiny::shape(8).unwrap(), (3, vec![10, 20, 30]));
    assert_eq!(tiny::shape(2).unwrap(), (3, vec![10, 20]));
"#;

#[test]
fn buffers_get_their_sizes() {
    let project = built(HEADER, SPEC, LIBRARY);
    run_program(&project, "tiny", PROGRAM).prints(&[
        "tiny_code_size failed with TINY_BAD (1)",
        "tiny_measure: slices that share a length have 1 and 0 elements",
        "tiny_find failed with TINY_ABSENT (3). Nothing has that name.",
        "the call failed with TINY_ABSENT (3). In general.",
    ]);
}

#[test]
fn a_role_that_does_not_fit_is_refused_with_the_cause() {
    let project = built(HEADER, SPEC, LIBRARY);
    let faults = [
        ("sized[tiny_code_size]", "sized[tiny_absent]", "`tiny_absent`, which is no bound function"),
        ("string_sized[tiny_log_size]", "string_sized[tiny_code_size]", "one pointer to a size"),
        ("total = \"out\"", "total = \"strings[count]\"", "which this role cannot pass"),
        ("in scale", "in size", "has no plain field `size`"),
        ("size_of[levels]", "size_of[mode]", "`mode`, which is no output of one fixed size"),
        ("rank = \"out\"", "rank = \"inout\"", "needs `rank` to have the role `out`"),
        ("null_means.address", "null_means.flags", "`flags` is not an `out` pointer"),
    ];
    for (right, wrong, _) in faults {
        project.replace("specs/tiny.toml", right, wrong);
    }
    project.refuses(&mut project.command(&["regenerate"]), &faults.map(|(.., complaint)| complaint));
}
