//! The command's errors, what it does to the folder, and what `audit` says of a fake.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use test_support::{Run, cybind, run, tree, write};

use super::FAKES_13_4;

fn fake(folder: &TempDir, arguments: &[&str], compiler: &str) -> Run {
    let mut command = cybind();
    command
        .env("CC", compiler)
        .env("CYBIND_CACHE", folder.path().join("cache"))
        .env("CYBIND_LIBCLANG", "/absent");
    run(command.arg("fake").args(arguments).arg("--out").arg(folder.path().join("out, too")))
}

#[test]
fn a_wrong_release_library_or_compiler_is_an_error_that_leaves_nothing() {
    let (folder, good) = (TempDir::new().unwrap(), ["--ctk", "13.4", "--library", "nvvm"]);
    let fails = |arguments: &[&str], compiler: &str, parts: &[&str]| {
        _ = fake(&folder, arguments, compiler).expect(2).says(parts)
    };
    fails(
        &["--ctk", "12.7", "--library", "driver"],
        "",
        &["no snapshot of `driver` for CUDA 12.7", "12.6, 12.8"],
    );
    fails(&["--ctk", "13.4.99", "--library", "nvvm"], "", &["for CUDA 13.4.99"]);
    fails(&["--ctk", "12.2", "--library", "nvvm,cufile"], "", &["no snapshot of `cufile` for CUDA 12.2"]);
    fails(&["--library", "drivr"], "", &["did you mean `driver`?"]);
    fails(&good, "no-such-cc", &["cannot run the C compiler `no-such-cc`", "name a compiler in `CC`"]);
    fails(&good, "false", &["`false` could not build"]);
    assert!(tree(folder.path()).is_empty());
}

#[test]
fn only_a_fake_is_replaced_and_no_cache_is_needed() {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("out, too/libnvvm.so.4");
    for release in ["12.0", "13.4"] {
        fake(&folder, &["--ctk", release, "--library", "nvvm"], "gcc -O1")
            .expect(0)
            .says(&["Built", release]);
    }
    assert_eq!(fs::read_link(library.with_file_name("libnvvm.so")).unwrap(), library.file_name().unwrap());
    assert_eq!(tree(folder.path()).len(), 2);

    write(&library, "the real one");
    fake(&folder, &["--library", "nvvm,nvfatbin"], "").expect(2).says(&["libnvvm.so.4 is not a fake"]);
    assert_eq!((fs::read(&library).unwrap(), tree(folder.path()).len()), (b"the real one".to_vec(), 2));
}

#[test]
fn audit_finds_a_fake_that_was_stripped_and_renamed() {
    let folder = TempDir::new().unwrap();
    let mut strip = Command::new("strip");
    run(strip.arg(FAKES_13_4.join("libcuda.so.1")).arg("-o").arg(folder.path().join("libhelper.so")))
        .expect(0);
    let mut audit = cybind();
    audit.args(["audit", "--fail-on", "breaking"]).arg(folder.path());
    run(&mut audit).expect(1).prints(&["libhelper.so is a fake", "[fake-library]"]);
}
