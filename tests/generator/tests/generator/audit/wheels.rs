//! A wheel is compared with all that its requirements allow.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use test_support::cufile::{Process, finish, libraries, scratch};

use super::{
    CALLS_STATISTICS, LINUX, STATISTICS, audit, built_on, downloaded, gcc, install, register, report, texts,
    wheel,
};

/// Asks for the statistics in a struct that ends at an unreadable page.
const FENCED: &str = "#include <cufile.h>
    #include <sys/mman.h>
    #include <unistd.h>
    int main(void) {
        long page = sysconf(_SC_PAGESIZE);
        char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mprotect(pages + page, page, PROT_NONE)) _exit(2);
        if (cuFileDriverOpen().err || cuFileSetStatsLevel(3).err || cuFileStatsStart().err) _exit(3);
        _exit(cuFileGetStatsL1((CUfileStatsLevel1_t *)(pages + page) - 1).err ? 4 : 0);
    }";

#[test]
fn cuda_bindings_is_hit_on_just_the_libraries_that_overrun_a_fenced_struct() {
    let wheel = downloaded("cuda-bindings==13.3.1");
    let found = report(&wheel, &[]).is("hit", &STATISTICS, &["nvidia-cufile<1.19"]).notes("weaker evidence");
    let (usage, finding) = (found.usage("cufile"), &found.findings()[0]);
    assert_eq!((&usage["evidence"], &usage["built_for"]), (&json!("dlsym"), &json!(["13.3"])));
    assert_eq!((&finding["item"], &finding["severity"]), (&json!("CUfileStatsLevel1_t"), &json!("breaking")));
    assert_eq!(
        (&finding["layout"]["old"]["size"], &finding["layout"]["new"]["size"]),
        (&json!(512), &json!(624))
    );
    assert_eq!(finding["target"], json!(wheel));
    assert_eq!(found.usage("runtime")["evidence"], "linked_in");

    let folder = TempDir::new().unwrap();
    let program = built_on("13.3", "libcufile.so.0", &folder.path().join("fenced"), FENCED);
    // Older ones open only with a driver.
    for release in ["13.1", "13.2", "13.3", "13.4", "13.5"] {
        let (mut command, scratch) = (Command::new(&program), scratch());
        Process::new(release).configure(command.env("LD_LIBRARY_PATH", libraries(release)), scratch.path());
        let ended = finish(&mut command).unwrap();
        let overruns = ended.signal() == Some(11);
        assert!(overruns || ended.success(), "on {release}: {ended}");
        assert_eq!(texts(&finding["against"]).contains(&release), overruns, "the wheel on {release}");
        audit(&program, &["--built-for", "13.3", "--against", release, "--fail-on", "breaking"])
            .expect(overruns.into());
    }
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn requirements_choose_the_versions() {
    let folder = TempDir::new().unwrap();
    let module = |release: &str, source: &str| {
        fs::read(built_on(release, "libcufile.so.0", &folder.path().join("module.so"), source)).unwrap()
    };
    let wheel = |module: &[u8], stated: &str, requirements: &[&str]| {
        let files = [("mine/module.so", module), ("mine/api.pxd", stated.as_bytes())];
        report(wheel(folder.path(), "mine", LINUX, requirements, &files), &[])
    };
    let old = module("13.3", CALLS_STATISTICS);
    let of_13_3 = |requirements: &[&str]| wheel(&old, "cdef enum: CUDA_VERSION = 13030\n", requirements);
    for hit in [
        &[][..],
        &["nvidia_cufile (<1.19.1)"],
        &["cuda-toolkit==13.*", "nvidia-cufile<1.19; extra == 'careful'"],
        &["nvidia-cufile<1.19; sys_platform == 'win32'"],
        &["nvidia-cufile<1.19; platform_machine == 'aarch64'"],
        &["nvidia-cufile<1.19; os_name == 'posix' and python_version >= '3' and python_version < '3.11'"],
        &["nvidia-cufile<1.19; sys_platform == 'win32' or platform_machine != 'x86_64'"],
        &["nvidia-cufile<1.19; extra == 'careful'"],
        &["cuda-toolkit[nvrtc]==13.3.*"],
        &["cuda-toolkit~=13.3.0"],
    ] {
        of_13_3(hit).is("hit", &STATISTICS[..1], &["nvidia-cufile<1.19"]);
    }
    of_13_3(&["cuda-toolkit[cufile]==13.4.1"])
        .is("hit", &STATISTICS[..1], &[])
        .notes("No pin of `cufile` helps");
    for spared in [
        &["cuda-toolkit[cufile]==13.*; extra == 'all'", "nvidia-cufile<1.19"][..],
        &["cuda-toolkit[cufile]~=13.3.0"],
        &["cuda-toolkit[all]", "cuda-toolkit<13.4,>=13"],
        &["nvidia-cufile<1.19; (platform_machine == 'x86_64' or extra == 'arm') and 'linux' in sys_platform"],
        &["nvidia-cufile<1.19; python_version < '3.12'", "nvidia-cufile==1.18.*; python_version >= '3.12'"],
    ] {
        of_13_3(spared).is("no_known_break", &[], &[]);
    }
    wheel(&old, "CUDA_VERSION = 13990", &["nvidia-cufile>=1.99"])
        .is("not_known", &[], &[])
        .notes("newer than every pin");

    let vectored = module("13.4", "#include <cufile.h>\nvoid *function = cuFileReadv;");
    wheel(&vectored, "", &["cuda-toolkit==13.*"]).is("hit", &["cuFileReadv"], &["nvidia-cufile>=1.19"]);
    wheel(&vectored, "", &["nvidia-cufile>=1.19"])
        .is("no_known_break", &[], &[])
        .notes("breaks are not known");
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn a_packages_name_outranks_its_table_of_names() {
    let folder = TempDir::new().unwrap();
    // CUDA 13 has brought the second function, and has changed the struct of the first.
    let source = r#"#include <dlfcn.h>
        const char *names[] = { "cudaPointerGetAttributes", "cudaMemGetDefaultMemPool" }; void *used = dlsym;"#;
    let module = fs::read(gcc(&folder.path().join("module.so"), source, &["-ldl".as_ref()])).unwrap();
    let built = |name: &str, requirements: &[&str]| {
        let found =
            report(wheel(folder.path(), name, LINUX, requirements, &[("app/module.so", &module)]), &[]);
        let found = found.is("no_known_break", &[], &[]);
        (found.usage("runtime")["built_for"][0].clone(), found.target()["oldest_driver"].clone())
    };
    assert_eq!(built("app-cuda12-plugin", &[]), (json!("12.0"), json!("525.60.13")));
    assert_eq!(built("app", &["nvidia-cublas-cu12; extra == 'gpu'"]), (json!("12.0"), json!("525.60.13")));
    assert_eq!(built("app-cu13", &[]), (json!("13.0"), json!("580.65.06")));
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn a_package_with_a_build_for_each_release_picks_one() {
    let folder = TempDir::new().unwrap();
    let (source, site) =
        ("#include <cuda_runtime_api.h>\nvoid *used = cudaMalloc;", folder.path().join("site"));
    let files = ["app/libapp_cuda129.so", "app/libapp_cuda133.so"];
    let builds = [("12.9", "libcudart.so.12", files[0]), ("13.3", "libcudart.so.13", files[1])];
    let bytes = builds.map(|(release, library, file)| {
        fs::read(built_on(release, library, &site.join(file), source)).unwrap()
    });
    let both = wheel(folder.path(), "app", LINUX, &[], &[(files[0], &bytes[0]), (files[1], &bytes[1])]);
    assert_eq!(report(&both, &[]).finds("no_known_break", &[]).needs("runtime")["release"], "12.0");
    report(&both, &["--driver", "535.104.05"]).finds("no_known_break", &[]).notes("Audited: 12.9.");
    report(&both, &["--gpu", "7.0"]).finds("no_known_break", &[]).notes("Audited: 12.9.");
    report(&both, &["--against", "13.5"]).finds("no_known_break", &[]).notes("Audited: 13.3.");
    report(&both, &["--driver", "470.256.02"]).finds("hit", &["driver-too-old"]);

    register(&site, "app", "1.0", &[], &files);
    install(&site, &["nvidia-cuda-runtime==13.5.76"]);
    report(&site, &[]).finds("no_known_break", &[]).notes("Audited: 13.3.");
    report(&site, &["--driver", "535.104.05"]).finds("hit", &["driver-too-old"]);
}
