//! `draft`, on a project that `init` made.

mod accuracy;

use test_support::tree;

use crate::tiny::{Tiny, assert_same};

const HEADER: &str = r"
#include <stddef.h>
#define TINY_NAME_LENGTH 40
typedef struct tiny_session *tiny_handle;
typedef struct { int x; int y; } tiny_point;
typedef struct {
    int version;
    int sensor;  //!< [in] Xyzzy
    int reading; //!< [out] Xyzzy
} tiny_sample;
typedef enum { TINY_OK, TINY_FAILED } tiny_status;
typedef enum { TINY_FILE, TINY_SOCKET } tiny_kind;
typedef void (*tiny_callback)(void *);

int tiny_open(const char *path, tiny_handle *handle);
int tiny_draw(tiny_handle handle, const tiny_point *points, size_t point_count);
int tiny_send(tiny_handle handle, const void *data, size_t size);
int tiny_watch(tiny_handle handle, tiny_callback callback, void *context);
int tiny_measure(tiny_handle handle, tiny_sample *sample);
int tiny_get_key(tiny_handle handle, unsigned char key[16]);
tiny_status tiny_get_log_size(tiny_handle handle, size_t *size);
tiny_status tiny_get_log(tiny_handle handle, char *log);
int tiny_export(tiny_handle handle, void *target, tiny_kind target_kind);
int tiny_place(const tiny_point *, int);
int tiny_close(struct tiny_session *session);
typedef struct {
    int *items;     //!< [out] Xyzzy
    int item_count; //!< [in,out] Xyzzy
    int shelf;      //!< [in] Xyzzy
} tiny_stock;
tiny_status tiny_get_stock(tiny_stock *stock);
/**
 * Xyzzy. No name is longer than TINY_NAME_LENGTH.
 * \param name    Xyzzy, in which to return
 *                the name
 * \param length  Xyzzy
 */
int tiny_name(tiny_handle handle, char *name, int length);
/// @param[out] ids       Array of xyzzy. May be NULL.
/// @param[in,out] count  Xyzzy
int tiny_list(int *ids, int *count);
/** \param origin Optional xyzzy */
int tiny_reset(const tiny_point *origin);

int tiny_mix(tiny_point *point, const char *label);
int tiny_get_samples(float *output, size_t n);
int tiny_plain(int steps);
int tiny_print(const char *format, ...);
";

/// The roles that the draft gives `function`, as `name = role`.
fn roles(draft: &str, function: &str) -> Vec<String> {
    let draft: toml::Table = draft.parse().unwrap();
    let entry = draft.get("function").and_then(|functions| functions.get(function));
    let entry = entry.map(|entry| entry.as_array().map_or(entry, |entries| &entries[0]));
    let tables = ["params", "types"].into_iter().filter_map(|key| entry?.get(key)?.as_table());
    tables.flatten().map(|(name, role)| format!("{name} = {}", role.as_str().unwrap())).collect()
}

/// Asserts that the spec regenerates with its draft, and returns that.
fn pasted(tiny: &Tiny) -> String {
    let draft = tiny.run(&["draft"]).expect(0).stdout;
    tiny.append("specs/tiny.toml", &draft);
    tiny.run(&["regenerate"]).expect(0);
    draft
}

#[test]
fn it_reads_signatures_and_notes() {
    let tiny = Tiny::new(HEADER);
    tiny.append(
        "specs/tiny.toml",
        "\n[status]\ntype = \"tiny_status\"\nsuccess = \"TINY_OK\"\nfailure = \"TINY_FAILED\"\n",
    );
    let before = tree(&tiny.root);
    tiny.run(&["draft"]).expect(0).says(&["15 of 17 functions in specs/tiny.toml"]);
    assert_same(&before, &tree(&tiny.root));

    let draft = pasted(&tiny);
    let coverage = tiny.read("generated/reports/coverage.md");
    for (function, expected) in [
        ("tiny_open", &["handle = out", "path = string"][..]),
        ("tiny_draw", &["points = in[point_count]"]),
        ("tiny_send", &["data = in[size]"]),
        ("tiny_watch", &["context = retained"]),
        ("tiny_measure", &["sample = inout"]),
        ("tiny_get_key", &["key = out[16]"]),
        ("tiny_get_log_size", &["size = out"]),
        ("tiny_get_log", &["log = string_sized[tiny_get_log_size]"]),
        ("tiny_export", &["target = raw"]),
        ("tiny_place", &["const tiny_point * = in"]),
        ("tiny_close", &["session = raw"]),
        ("tiny_get_stock", &["stock = fetch_in_struct[items; item_count; in shelf]"]),
        ("tiny_name", &["name = string_out[length; TINY_NAME_LENGTH]"]),
        ("tiny_list", &["ids = fetch[count]"]),
        ("tiny_reset", &["origin = optional in"]),
    ] {
        assert_eq!(roles(&draft, function), expected, "{draft}");
        assert!(!coverage.contains(&format!("`{function}`")), "{coverage}");
    }
    assert_eq!(roles(&draft, "tiny_mix"), ["label = string"]);
    assert!(roles(&draft, "tiny_get_samples").is_empty() && draft.contains("# params.output = ?"), "{draft}");
    assert!(draft.contains("safety = \"`target`"), "{draft}");
    for absent in ["tiny_plain", "tiny_print", "safe ="] {
        assert!(!draft.contains(absent), "{draft}");
    }
    let written = tiny.output().into_values().chain([draft.into_bytes()]);
    assert!(
        written.into_iter().all(|bytes| !String::from_utf8_lossy(&bytes).to_lowercase().contains("xyzzy"))
    );

    // What is left has an entry now, or still no role.
    let again = pasted(&tiny);
    assert!(
        again.contains("# params.point = ?") && again.parse::<toml::Table>().unwrap().is_empty(),
        "{again}"
    );
}

#[test]
fn it_follows_twins_and_siblings() {
    let tiny = Tiny::new(
        "int tiny_step(int *state);
         int tiny_step_v2(int flags, int *state);
         int tiny_scale(float *matrix, int rows);
         int tiny_shift(float *matrix, float by);
         int tiny_turn(float *matrix);
         int tiny_keep(void *block, int a);
         int tiny_poke(void *block, long b);
         int tiny_touch(void *block);",
    );
    let entries = r#"
        function.tiny_step.params.state = "inout"
        function.tiny_scale.params.matrix = "device"
        function.tiny_shift.params.matrix = "device"
        function.tiny_keep.params.block = "retained"
        function.tiny_poke.params.block = "raw""#;
    for line in entries.trim().lines() {
        let (table, role) = line.trim().split_once(".params").unwrap();
        tiny.append("specs/tiny.toml", &format!("\n[{table}]\nparams{role}\n"));
    }
    let draft = pasted(&tiny);
    assert_eq!(roles(&draft, "tiny_step_v2"), ["state = inout"]);
    assert_eq!(roles(&draft, "tiny_turn"), ["matrix = device"]);
    assert!(draft.contains("twin, `tiny_step`") && draft.contains("`tiny_scale` and 1 other"), "{draft}");
    assert!(roles(&draft, "tiny_touch").is_empty(), "{draft}");
}

#[test]
fn what_would_not_regenerate_is_a_comment_or_gets_a_range() {
    let tiny = Tiny::new(
        "int tiny_get_level(int level);
         int check(const char *name);
         int tiny_load(const char *path);
         int tiny_save(const char *path);",
    );
    tiny.write("new/tiny.h", tiny.read("include/tiny.h").replace("int level", "int *level"));
    tiny.append("specs/project.toml", "\n[release.\"99.0\"]\ninclude = \"new\"\n");
    tiny.append("specs/tiny.toml", "\n[function.tiny_load]\nsafety = \"The file is sound.\"\n");
    tiny.run(&["draft", "--ctk", "98.0"]).expect(2).says(&["has no release 98.0"]);

    let draft = pasted(&tiny);
    assert!(draft.contains("\n[[function.tiny_get_level]]\nsince = \"99.0\""), "{draft}");
    assert!(draft.contains("\n# [function.check]") && draft.contains("`rename`"), "{draft}");
    assert!(draft.contains("\n# [function.tiny_load]\n# params.path = \"string\""), "{draft}");
    assert_eq!(roles(&draft, "tiny_save"), ["path = string"]);
}

#[test]
fn it_prints_nothing_if_no_function_lacks_a_role() {
    let run =
        Tiny::new("int tiny_plain(int steps);").run(&["draft"]).expect(0).says(&["no function lacks a role"]);
    assert_eq!(run.stdout, "");
}

#[test]
fn it_never_takes_device_memory_for_a_slice() {
    let tiny = Tiny::new(
        "#include <stddef.h>
         /** \\param[in] device_sizes Array of num_chunks sizes, in device-accessible memory.
           * \\param[out] temp_bytes The size of the device memory that is needed. */
         int tiny_get_room(const size_t *device_sizes, size_t num_chunks, size_t *temp_bytes);
         /** \\param[in] values Array of count numbers in device memory. */
         int tiny_sum(const float *values, size_t count);
         int tiny_run(void *workspace, size_t workspace_size, const float *d_input, size_t input_count);
         /** \\param[in] modes Host array of num_modes labels. */
         int tiny_label(const int *modes, int num_modes);
         /** \\param[in] factors Array of num_factors numbers, in host or device memory. */
         int tiny_scale(const float *factors, int num_factors);
         typedef struct { double re, im; } tiny_complex;
         /** \\param[out] sums GPU-accessible array of count sums. */
         int tiny_add(tiny_complex *sums, int count);
         /** \\param[out] extents Holds the extents.
           * \\param[out] part_size The size for each part. */
         int tiny_get_shape(long *extents, size_t *part_size);
         int tiny_store(const void *data, size_t size);",
    );
    let draft = pasted(&tiny);
    for (function, expected) in [
        ("tiny_get_room", &["device_sizes = device", "temp_bytes = out"][..]),
        ("tiny_sum", &["values = device"]),
        ("tiny_run", &["d_input = device", "workspace = device"]),
        ("tiny_label", &["modes = in[num_modes]"]),
        ("tiny_add", &["sums = device"]),
        ("tiny_scale", &[]),
        ("tiny_get_shape", &[]),
        ("tiny_store", &[]),
    ] {
        assert_eq!(roles(&draft, function), expected, "{draft}");
    }
}
