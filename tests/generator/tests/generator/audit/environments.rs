//! An environment is compared with the libraries that are installed in it.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use test_support::wheels::headers;
use test_support::{run, write};

use super::{
    CALLS_STATISTICS, CUFILE, SITE, STATISTICS, audit, built_on, copy_cufile, gcc, install, register, report,
};

#[test]
fn cuda_bindings_is_hit_with_cufile_1_19_and_not_with_1_18() {
    let with_cufile = |version: &str| {
        let venv = TempDir::new().unwrap();
        install(&venv.path().join(SITE), &["cuda-bindings==13.3.1", &format!("nvidia-cufile=={version}")]);
        symlink("lib", venv.path().join("lib64")).unwrap();
        venv
    };
    audit(with_cufile("1.19.1.55").path(), &["--fail-on", "breaking"]).expect(1).prints(&STATISTICS).prints(
        &[
            "hit by 3 breaks",
            "cuda-bindings 13.3.1, built for CUDA 13.3, on cufile of CUDA 13.4 (by its dlsym names)",
            "has up to 112 bytes written past its buffer",
            "\n  nvidia-cufile<1.19\n",
        ],
    );
    let spared = report(with_cufile("1.18.1.6").path().join(SITE), &[]).is("no_known_break", &[], &[]);
    assert_eq!(spared.usage("cufile")["against"], json!(["13.3"]));
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn the_installed_version_decides() {
    let site = TempDir::new().unwrap();
    let site = site.path();
    built_on("13.5", "libcufile.so.0", &site.join("mine/module.so"), CALLS_STATISTICS);
    write(site.join("mine/api.pxd"), "CUDA_VERSION = 13050");
    register(site, "mine", "1.0", &[], &["mine/module.so", "mine/api.pxd"]);
    report(site, &[]).is("not_known", &[], &[]).notes("needs `libcufile.so.0`, which the target lacks");

    let with_cufile = |release: &str, version: &str, options: &[&str]| {
        copy_cufile(release, &site.join(CUFILE));
        register(site, "nvidia-cufile", version, &[], &[CUFILE]);
        let found = report(site, options);
        fs::remove_dir_all(site.join(format!("nvidia_cufile-{version}.dist-info"))).unwrap();
        found
    };
    // The lock has neither patch.
    with_cufile("13.4", "1.19.0.7", &[]).is("no_known_break", &[], &[]);
    // Without an extra, the toolkit's package installs no library.
    register(site, "strict", "2.0", &["cuda-toolkit==13.2.2"], &["strict.py"]);
    with_cufile("13.2", "1.17.0.44", &[]).is("hit", &STATISTICS[..1], &["nvidia-cufile>=1.19"]);
    register(site, "strict", "2.0", &["cuda-toolkit[cufile]==13.2.2"], &["strict.py"]);
    let ruled_out = with_cufile("13.2", "1.17.0.44", &[]).is("hit", &STATISTICS[..1], &[]);
    ruled_out.notes("`strict 2.0` requires that of CUDA 13.2. Use a build of `mine` for CUDA 13.2.");
    register(site, "strict", "2.0", &[], &["strict.py"]);
    // The pin for CUDA 13 would not replace the wheel for CUDA 12.
    copy_cufile("12.9", &site.join(CUFILE));
    register(site, "nvidia-cufile-cu12", "1.14.1.1", &[], &[CUFILE]);
    report(site, &[]).is("hit", &STATISTICS[..1], &[]).notes("use `cufile` of CUDA 13.4 to");
    fs::remove_dir_all(site.join("nvidia_cufile_cu12-1.14.1.1.dist-info")).unwrap();
    with_cufile("13.2", "1.17.0.44", &["--against", "13.4"]).is("no_known_break", &[], &[]);
    with_cufile("13.5", "1.99.0.1", &[])
        .is("not_known", &[], &[])
        .notes("`nvidia-cufile 1.99.0.1` is newer than every pin");

    // With no package, only its symbols tell.
    copy_cufile("13.3", &site.join(CUFILE));
    report(site, &[]).is("hit", &STATISTICS[..1], &["nvidia-cufile>=1.19"]);
    // Nothing says for which side of the break this one was built.
    fs::remove_file(site.join("mine/api.pxd")).unwrap();
    report(site, &[]).is("possible", &STATISTICS[..1], &[]).notes("--built-for");
}

#[test]
fn conda_gets_a_pin_of_its_own_package() {
    let prefix = TempDir::new().unwrap();
    let (prefix, real) = (prefix.path(), "targets/x86_64-linux/lib/libcufile.so.1.19.1");
    copy_cufile("13.4", &prefix.join(real));
    copy_cufile("13.2", &prefix.join("pkgs/libcufile-1.17.0.44/lib/libcufile.so.1.17.0"));
    built_on("13.3", "libcufile.so.0", &prefix.join("lib/libmine.so"), CALLS_STATISTICS);
    symlink(format!("../{real}"), prefix.join("lib/libcufile.so.0")).unwrap();
    for record in [
        json!({"name": "libcufile", "version": "1.19.1.55", "files": [real, "lib/libcufile.so.0"]}),
        json!({"name": "mine", "version": "1.0", "depends": ["cuda-version >=13.3,<13.4.0a0"], "files": ["lib/libmine.so"]}),
    ] {
        write(
            prefix.join(format!("conda-meta/{}.json", record["name"].as_str().unwrap())),
            record.to_string(),
        );
    }
    report(prefix, &[]).is("hit", &STATISTICS[..1], &["libcufile>=1.15,<1.19"]);
}

/// The real pair has 350 MB. These take their symbols' names from the real headers.
#[test]
fn libraries_that_do_not_fit_are_those_that_the_loader_refuses() {
    let includes = headers("nvjitlink", &["12.4"]);
    let folder = TempDir::new().unwrap();
    let (site, script) = (folder.path().join("site"), folder.path().join("versions"));
    let (linker, sparse) = ("nvidia/lib/libnvJitLink.so.12", "nvidia/lib/libcusparse.so.12");
    let build_linker = |minor: u32, symbol_version: &str| {
        write(&script, format!("{symbol_version} {{ global: *; }};"));
        let source = String::from_iter(
            (0..=minor).map(|it| format!("int __nvJitLinkDestroy_12_{it}() {{ return 0; }}")),
        );
        let flags = format!("-Wl,-soname,libnvJitLink.so.12,--version-script,{}", script.display());
        gcc(&site.join(linker), &source, &[flags.as_ref()])
    };
    let linked = build_linker(4, "libnvJitLink.so.12");
    let source = "#include <nvJitLink.h>\nint sparse(void) { return nvJitLinkDestroy(0); }";
    let arguments = [
        "-O2".as_ref(),
        "-Wl,-soname,libcusparse.so.12".as_ref(),
        "-I".as_ref(),
        includes[0][0].as_os_str(),
        linked.as_ref(),
    ];
    gcc(&site.join(sparse), source, &arguments);
    register(&site, "nvidia-cusparse-cu12", "12.3.1.170", &[], &[sparse]);
    let main = "int sparse(void); int main(void) { return sparse(); }";
    let program = gcc(&folder.path().join("program"), main, &[site.join(sparse).as_ref(), linked.as_ref()]);

    let with_linker = |minor: u32, version: &str, symbol_version: &str| {
        build_linker(minor, symbol_version);
        register(&site, "nvidia-nvjitlink-cu12", version, &[], &[linker]);
        let found = report(&site, &[]);
        let loaded = run(Command::new(&program).env("LD_LIBRARY_PATH", site.join("nvidia/lib")));
        assert_eq!(loaded.code == Some(0), found.findings().is_empty(), "{loaded:?}");
        fs::remove_dir_all(site.join(format!("nvidia_nvjitlink_cu12-{version}.dist-info"))).unwrap();
        found
    };
    let symbol = ["__nvJitLinkDestroy_12_4"];
    with_linker(9, "12.9.86", "libnvJitLink.so.12").is("no_known_break", &[], &[]);
    let older =
        with_linker(1, "12.1.105", "libnvJitLink.so.12").is("hit", &symbol, &["nvidia-nvjitlink-cu12>=12.4"]);
    assert_eq!(older.findings()[0]["id"], "symbol-missing");
    let renamed = with_linker(4, "12.4.127", "OTHER").is("hit", &symbol, &[]).notes("from the same release");
    assert_eq!(renamed.findings()[0]["id"], "symbol-version-missing");
}
