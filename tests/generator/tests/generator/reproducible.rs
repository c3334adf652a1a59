//! The committed `generated/` follows, to the byte, from the specs and the lock alone.

use test_support::{copy_tree, cybind, repository, run, toolkit, tree};

use crate::tiny::{Tiny, assert_same};

/// Parses the oldest headers, the newest, and the last of a major.
fn assert_same_output_with(libclang: &str) {
    let mut check = cybind();
    check
        .args([
            "regenerate",
            "--check",
            "--ctk",
            &format!("11.8,12.9,{}", test_support::specs::spec("driver").newest()),
        ])
        .env("CYBIND_LIBCLANG", libclang);
    run(&mut check).prints(&["generated/ is up to date"]);
}

#[test]
#[ignore = "needs the headers of every release"]
fn an_empty_folder_gets_the_committed_output_even_with_cpath_set() {
    let project = Tiny::empty("fresh");
    copy_tree(&repository().join("specs"), &project.path("specs"));
    for header in ["stddef.h", "stdint.h", "stdlib.h", "cuda.h"] {
        project.write(&format!("cpath/{header}"), "#error CPATH got in\n");
    }
    let mut regenerate = project.command(&["regenerate"]);
    run(regenerate.env("CPATH", project.path("cpath")).env("C_INCLUDE_PATH", project.path("cpath")))
        .expect(0);

    let mut committed = tree(&repository().join("generated"));
    committed.retain(|path, _| !path.starts_with("target") && !path.starts_with("Cargo.lock"));
    assert_same(&committed, &project.output());

    let summary = project.run(&["regenerate", "--ctk", "13.4"]).expect(0);
    let summary =
        summary.prints(&["already up to date", "13.3", "CUfileStatsLevel1_t", "generated/reports/"]);
    assert!(summary.stdout.lines().count() <= 25, "{}", summary.stdout);
    assert_same(&tree(&repository().join("specs")), &tree(&project.path("specs")));
}

#[test]
fn another_releases_toolkit_is_refused() {
    let mut regenerate = cybind();
    regenerate.args(["regenerate", "--check", "--ctk", "13.4", "--include-dir"]).arg(toolkit("13.3"));
    run(&mut regenerate).expect(2).says(&[
        "does not hold the headers of CUDA 13.4",
        "cuda.h differs",
        "use --ctk 13.3",
    ]);
}

#[test]
#[ignore = "needs the libclang wheel, and the headers of three releases"]
fn the_libclang_wheel_gives_the_same_output() {
    assert_same_output_with("wheel");
}

#[test]
#[ignore = "needs a conda client"]
fn conda_forges_libclang_gives_the_same_output() {
    assert_same_output_with("conda");
}

#[test]
#[ignore = "needs Debian's libclang1-14 and libclang1-19"]
fn libclang_14_and_19_give_the_same_output() {
    for version in [14, 19] {
        let library = format!("/usr/lib/llvm-{version}/lib/libclang-{version}.so.1");
        assert_same_output_with(&library);
    }
}

#[test]
fn a_folder_with_part_of_a_toolkit_can_be_compared() {
    let part = Tiny::empty("part");
    for header in ["cuda.h", "cufile.h", "cuda_runtime_api.h"] {
        part.write(header, std::fs::read(toolkit("13.4").join("include").join(header)).unwrap());
    }
    let diff =
        |libraries| run(cybind().args(["diff", "13.3"]).arg(&part.root).args(["--library", libraries]));
    diff("driver,cufile").expect(0).prints(&["CUfileStatsLevel1_t"]).says(&["has no cudaProfiler.h"]);
    diff("runtime").expect(2).says(&["crt/host_defines.h"]);
}
