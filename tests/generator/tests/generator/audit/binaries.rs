//! A program or a library is compared with every version of its sonames, or with the one that is named.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use test_support::{cybind, run, toolkit, write};

use super::{CALLS_STATISTICS, STATISTICS, audit, built_on, gcc, report, texts};

#[test]
fn a_library_is_compared_in_both_directions() {
    let folder = TempDir::new().unwrap();
    let library = built_on("13.3", "libcufile.so.0", &folder.path().join("libmine.so"), CALLS_STATISTICS);
    let level_1 = &STATISTICS[..1];
    // It was built either before the break or after it, so at most one of the two findings is real.
    let open = report(&library, &[]).is("possible", level_1, &[]).notes("--built-for");
    audit(&library, &[]).prints(&["may be hit by 1 break\n"]);
    let sides = Vec::from_iter(
        open.findings().iter().map(|it| (texts(&it["built_for"])[0], texts(&it["against"])[0])),
    );
    assert_eq!(sides, [("13.0", "13.4"), ("13.4", "13.0")]);
    assert_eq!(open.usage("cufile")["evidence"], "imports");
    assert_eq!(open.needs("cufile")["functions"], json!(level_1));
    assert_eq!(open.needs("cufile")["version"], "1.15");

    report(&library, &["--built-for", "13.3", "--against", "13.5"]).is(
        "hit",
        level_1,
        &["nvidia-cufile<1.19"],
    );
    report(&library, &["--built-for", "cufile=13.5", "--against", "13.1"]).is(
        "hit",
        level_1,
        &["nvidia-cufile>=1.19"],
    );
    report(&library, &["--built-for", "13.4", "--against", "13.5"]).is("no_known_break", &[], &[]);
    report(&library, &["--built-for", "13.5", "--against", "13.99"]).is("not_known", &[], &[]);
    let too_old = report(&library, &["--built-for", "13.3", "--against", "12.9"]);
    assert_eq!(too_old.is("hit", level_1, &["nvidia-cufile<1.19"]).findings()[0]["id"], "symbol-missing");

    audit(&library, &[]).expect(0);
    audit(&library, &["--against", "cufil=13.4"]).expect(2).says(&["did you mean `cufile`"]);
    for number in ["535.104.05", "535", "nvml=550.54"] {
        audit(&library, &["--against", number]).expect(2).says(&["a display driver", "write `--driver 5"]);
    }
    audit(&library, &["--against", "13.4,13.5"]).expect(2).says(&["13.4 and 13.5"]);
}

#[test]
fn a_break_that_reaches_no_call_is_not_told() {
    let folder = TempDir::new().unwrap();
    let source = "#include <cufile.h>\nvoid *used[] = { cuFileRead, cuFileWrite };";
    let library = built_on("13.3", "libcufile.so.0", &folder.path().join("libmine.so"), source);
    report(&library, &[]).is("no_known_break", &[], &[]);

    let source = "#include <cuda_runtime_api.h>\nvoid *used = cudaGetDeviceProperties;";
    let library = built_on("12.9", "libcudart.so.12", &library, source);
    assert_eq!(report(&library, &[]).is("no_known_break", &[], &[]).needs("driver")["release"], "12.0");
    let moved_on = report(&library, &["--against", "13.0"]).is("hit", &["cudaGetDeviceProperties"], &[]);
    assert_eq!(moved_on.findings()[0]["id"], "file-missing");
}

#[test]
fn the_newest_import_sets_the_floor_unless_it_is_weak() {
    let folder = TempDir::new().unwrap();
    let include = toolkit("13.0").join("include");
    let driver =
        "void cuInit() {} void cuFuncGetParamInfo() {} void cuCtxCreate_v4() {} void cuFromTheFuture() {}";
    let driver = gcc(&folder.path().join("libcuda.so.1"), driver, &["-Wl,-soname,libcuda.so.1".as_ref()]);
    let source = "#include <cuda.h>\n#pragma weak cuCtxCreate_v4\nvoid cuFromTheFuture();
        void *used[] = { cuInit, cuFuncGetParamInfo, cuCtxCreate, cuFromTheFuture };";
    let library =
        gcc(&folder.path().join("libmine.so"), source, &["-I".as_ref(), include.as_ref(), driver.as_ref()]);
    let found = report(&library, &[]).is("no_known_break", &[], &[]).notes("`cuFromTheFuture`");
    let floor = found.needs("driver");
    assert_eq!((&floor["release"], &floor["functions"]), (&json!("12.4"), &json!(["cuFuncGetParamInfo"])));

    gcc(&driver, "void cuInit() {}", &["-Wl,-soname,libcuda.so.2".as_ref()]);
    gcc(&library, "void cuInit(); void *used = cuInit;", &[driver.as_ref()]);
    report(&library, &[]).is("not_known", &[], &[]).notes("`libcuda.so.2`");
}

#[test]
fn names_count_only_beside_dlsym() {
    let folder = TempDir::new().unwrap();
    let audit_of = |source: &str| {
        let library = gcc(
            &folder.path().join("libmine.so"),
            &format!("#include <dlfcn.h>\n{source}"),
            &["-ldl".as_ref()],
        );
        report(library, &["--built-for", "13.3"])
    };
    audit_of(r#"const char *name = "cuFileGetStatsL1";"#).is("unrelated", &[], &[]);
    // As C has them, after the linker has merged two strings, and as Rust has them.
    for (text, functions) in [
        ("cuFileGetStatsL1", &STATISTICS[..1]),
        ("no symbol _cuFileGetStatsL1", &STATISTICS[..1]),
        ("cuFileGetStatsL1cuFileGetStatsL2/src/main.rs", &STATISTICS[..2]),
    ] {
        let found = audit_of(&format!(r#"void *find(void *library) {{ return dlsym(library, "{text}"); }}"#));
        let found = found.is("hit", functions, &["nvidia-cufile<1.19"]);
        assert_eq!(found.findings()[0]["evidence"], "dlsym");
        assert_eq!(found.target()["needs"], json!([]));
    }
    audit_of(r#"void *find(void *it) { return dlsym(it, "cuFileGetStatsL1 failed"); }"#).is(
        "unrelated",
        &[],
        &[],
    );
}

#[test]
fn a_name_may_be_looked_up_in_the_file_of_another_major() {
    let folder = TempDir::new().unwrap();
    let source = r#"#include <dlfcn.h>
        void *find(void *library) { return dlsym(library, "cudaPointerGetAttributes"); }"#;
    let library = gcc(&folder.path().join("libmine.so"), source, &["-ldl".as_ref()]);
    report(&library, &["--built-for", "12.9"]).is("no_known_break", &[], &[]);
    let found = report(&library, &["--built-for", "12.9", "--against", "13.0"]);
    assert_eq!(
        (&found.findings()[0]["status"], &found.findings()[0]["layout"]["new"]["size"]),
        (&json!("possible"), &json!(88))
    );
}

#[test]
fn a_target_is_never_run() {
    let folder = TempDir::new().unwrap();
    let witness = folder.path().join("witness");
    let source = format!(
        "{CALLS_STATISTICS}\nint creat(const char *, int);
        __attribute__((constructor)) static void loaded(void) {{ creat({witness:?}, 0600); }}"
    );
    let site = folder.path().join("site");
    built_on("13.3", "libcufile.so.0", &site.join("mine/module.so"), &source);
    for script in ["mine/__init__.py", "mine.pth", "sitecustomize.py"] {
        write(site.join(script), format!("import os; open({witness:?}, 'w')"));
    }
    let (empty, cache) = (folder.path().join("empty"), folder.path().join("cache"));
    fs::create_dir(&empty).unwrap();
    let mut command = cybind();
    command.env_clear().env("CYBIND_CACHE", &cache).env("CYBIND_LIBCLANG", "/absent");
    run(command.arg("audit").arg(&site).arg("--project").arg(&empty)).expect(0).prints(&["cuFileGetStatsL1"]);
    assert!(!witness.exists() && !cache.exists() && fs::read_dir(empty).unwrap().next().is_none());
}
