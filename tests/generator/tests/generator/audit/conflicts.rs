//! Libraries that are not there, or that are not the files that the packages meant.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use test_support::{toolkit, write};

use super::{
    CALLS_STATISTICS, CUFILE, Report, audit_command, built_on, copy_cufile, gcc, install, loads, register,
    report,
};

const OLD_CUFILE: &str = "nvidia-cufile==1.18.1.6";
const NEW_CUFILE: &str = "nvidia-cufile==1.19.1.55";

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn a_needed_library_that_is_not_there_is_a_hit_unless_the_system_may_have_it() {
    let site = TempDir::new().unwrap();
    let (site, source) = (site.path(), "#include <cuda_runtime_api.h>\nvoid *used = cudaMalloc;");
    let module = built_on("12.9", "libcudart.so.12", &site.join("mine/module.so"), source);
    let with_requirements = |requirements: &[&str]| {
        register(site, "mine", "1.0", requirements, &["mine/module.so"]);
        report(site, &[])
    };
    with_requirements(&[]).finds("not_known", &[]).notes("The system may supply");
    with_requirements(&["nvidia-cuda-runtime-cu12; extra == 'gpu'"]).finds("not_known", &[]);
    let required = with_requirements(&["nvidia-cuda-runtime-cu12"]).finds("hit", &["file-missing"]);
    required.notes("Install `nvidia-cuda-runtime-cu12`, which `mine` requires.");

    install(site, &["nvidia-cuda-runtime==13.5.76"]);
    assert!(!loads(&module, site.join("nvidia/cu13/lib").as_ref()));
    let wrong_major =
        with_requirements(&[]).finds("hit", &["file-missing"]).says("has only `libcudart.so.13`");
    wrong_major.is("hit", &[], &[]).notes("Use a build of `mine` for CUDA 13");

    let folder = toolkit("12.9").join("lib");
    assert!(loads(&module, folder.as_ref()));
    Report::of_command(audit_command(site).env("LD_LIBRARY_PATH", folder)).finds("no_known_break", &[]);
    write(site.join("pyvenv.cfg"), "include-system-site-packages = true\n");
    report(site, &[]).finds("not_known", &[]);
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn a_library_that_is_opened_by_name_may_be_of_the_wrong_major() {
    let site = TempDir::new().unwrap();
    let source = r#"#include <dlfcn.h>
        void *find(void) { return dlsym(dlopen("libcudart.so.12", RTLD_NOW), "cudaMalloc"); }"#;
    gcc(&site.path().join("mine/module.so"), source, &["-ldl".as_ref()]);
    register(site.path(), "mine", "1.0", &[], &["mine/module.so"]);
    report(site.path(), &[]).finds("not_known", &[]).notes("opens `runtime`, which the environment lacks");
    install(site.path(), &["nvidia-cuda-runtime==13.5.76"]);
    report(site.path(), &[]).finds("possible", &["file-missing"]).says("has only `libcudart.so.13`");
}

#[test]
fn a_file_is_held_against_its_packages_record() {
    let site = TempDir::new().unwrap();
    let site = site.path();
    install(site, &[OLD_CUFILE]);
    report(site, &[]).finds("no_known_break", &[]);

    copy_cufile("13.4", &site.join(CUFILE));
    report(site, &[])
        .finds("hit", &["file-replaced"])
        .says("it is from CUDA 13.4")
        .notes("--force-reinstall");
    fs::remove_file(site.join(CUFILE)).unwrap();
    report(site, &[])
        .finds("hit", &["file-missing"])
        .says(CUFILE)
        .notes("Reinstall `nvidia-cufile 1.18.1.6`");

    for (order, last) in [([OLD_CUFILE, NEW_CUFILE], "1.19.1.55"), ([NEW_CUFILE, OLD_CUFILE], "1.18.1.6")] {
        install(site, &order);
        let found =
            report(site, &[]).finds("hit", &["file-conflict"]).notes("install only the one that you need");
        let found = found.says(&format!("`libcufile.so.0` is that of `nvidia-cufile {last}`"));
        assert_eq!(found.target()["installed"][0]["version"], last);
    }
}

#[test]
fn a_hash_tells_whose_file_it_is_when_the_sizes_are_equal() {
    let site = TempDir::new().unwrap();
    let (site, file) = (site.path(), "nvidia/nccl/lib/libnccl.so.2");
    let script = "import base64, hashlib, sys; data = open(sys.argv[1], 'rb').read(); \
        print('sha256=' + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('='), len(data), sep=',')";
    for major in [13, 12] {
        let source = format!("int ncclGetVersion(void) {{ return {major}; }}");
        let library = gcc(&site.join(file), &source, &["-Wl,-soname,libnccl.so.2".as_ref()]);
        register(site, &format!("nvidia-nccl-cu{major}"), "2.28.9", &[], &[]);
        let hashed =
            test_support::run(std::process::Command::new("python3").args(["-c", script]).arg(library));
        write(
            site.join(format!("nvidia_nccl_cu{major}-2.28.9.dist-info/RECORD")),
            format!("{file},{}", hashed.stdout),
        );
    }
    report(site, &[]).finds("hit", &["file-conflict"]).says("is that of `nvidia-nccl-cu12 2.28.9`");
}

#[test]
fn libraries_of_one_wheel_must_be_of_one_version() {
    let folder = TempDir::new().unwrap();
    let library = |name: &str, version: &str| {
        let soname = format!("-Wl,-soname,{name}.so.12");
        gcc(&folder.path().join(format!("{name}.so.{version}")), "int unused;", &[soname.as_ref()])
    };
    library("libcublas", "12.4.5.8");
    let matching = library("libcublasLt", "12.4.5.8");
    report(folder.path(), &[]).finds("no_known_break", &[]);
    fs::remove_file(matching).unwrap();
    library("libcublasLt", "12.1.3.1");
    report(folder.path(), &[])
        .finds("hit", &["version-mismatch"])
        .says("`libcublasLt.so.12.1.3.1` (version 12.1.3.1)");
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn ld_library_path_comes_after_rpath_and_before_runpath() {
    let site = TempDir::new().unwrap();
    let (site, older) = (site.path(), toolkit("13.3").join("lib"));
    install(site, &[NEW_CUFILE]);
    register(site, "mine", "1.0", &[], &["mine/module.so"]);
    let with_search_path = |kind: &str, source: &str| {
        let (include, linked) = (toolkit("13.4").join("include"), site.join(CUFILE));
        let flags = format!("-Wl,--{kind}-new-dtags,-rpath,$ORIGIN/../nvidia/cu13/lib");
        let module = gcc(
            &site.join("mine/module.so"),
            source,
            &["-I".as_ref(), include.as_ref(), linked.as_ref(), flags.as_ref()],
        );
        (
            loads(&module, older.as_ref()),
            Report::of_command(audit_command(site).env("LD_LIBRARY_PATH", &older)),
        )
    };
    let named = |path: &Path| format!("`LD_LIBRARY_PATH` puts `{}`", path.join("libcufile.so.0").display());
    let vectored = "#include <cufile.h>\nvoid *used = cuFileReadv;";
    let (loaded, found) = with_search_path("enable", vectored);
    assert!(!loaded);
    found
        .is("hit", &["cuFileReadv"], &[])
        .finds("hit", &["symbol-missing", "library-shadowed"])
        .says(&named(&older));
    let (loaded, found) = with_search_path("disable", vectored);
    assert!(loaded);
    found.finds("no_known_break", &[]);
    let (loaded, found) = with_search_path(
        "enable",
        &CALLS_STATISTICS.replace("cuFileGetStatsL1(stats)", "cuFileDriverOpen()"),
    );
    assert!(loaded);
    found.finds("possible", &["library-shadowed"]).notes("out of `LD_LIBRARY_PATH`");
}
