//! Uses that leave little trace: beside a static runtime, in optimised C++, and in Python.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use test_support::{run, toolkit, write};

use super::{STATISTICS, gcc, install, register, report, wheel};

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn a_static_runtime_hides_neither_its_major_nor_the_programs_own_lookups() {
    let folder = TempDir::new().unwrap();
    install(folder.path(), &["nvidia-cuda-runtime==13.5.76"]);
    let (include, runtime) =
        (toolkit("13.5").join("include"), folder.path().join("nvidia/cu13/lib/libcudart_static.a"));
    let program = |optimisation: &str, statements: &str| {
        let source = format!(
            "#include <cuda_runtime_api.h>\n#include <dlfcn.h>\nint main(void) {{ {statements} return cudaFree(0); }}"
        );
        let arguments = [
            optimisation.as_ref(),
            "-I".as_ref(),
            include.as_os_str(),
            runtime.as_ref(),
            "-lstdc++".as_ref(),
        ];
        gcc(&folder.path().join("app"), &source, &arguments)
    };
    let plain = program("-O2", "");
    let libraries =
        &report(&plain, &[]).finds("no_known_break", &[]).0["targets"][0]["components"][0]["libraries"];
    assert_eq!(
        (libraries.as_array().unwrap().len(), &libraries[0]["evidence"]),
        (1, &json!("linked_in")),
        "{libraries:#}"
    );
    report(&plain, &["--against", "12.2"]).finds("hit", &["driver-too-old"]).says("needs driver 580.65.06");
    report(&plain, &["--against", "13.0"]).finds("no_known_break", &[]);

    let names = ["cuFuncGetParamInfo", "cuInit", "cuOccupancyMaxActiveBlocksPerMultiprocessor"];
    let lookups =
        String::from_iter(names.map(|name| format!(r#"dlsym(dlopen("libcuda.so.1", 2), "{name}");"#)));
    for optimisation in ["-O0", "-O2"] {
        assert_eq!(report(program(optimisation, &lookups), &[]).usage("driver")["functions"], json!(names));
    }
}

fn optimised_cplusplus(output: &Path, statements: &str) {
    let source = output.with_extension("cpp");
    write(
        &source,
        format!(
            "#include <dlfcn.h>\n#include <string>
            [[gnu::noinline]] void *open_library(const std::string &name) {{ return dlopen(name.c_str(), RTLD_NOW); }}
            [[gnu::noinline]] void *find(void *library, const std::string &name) {{ return dlsym(library, name.c_str()); }}
            void load(void **to) {{ {statements} }}"
        ),
    );
    run(Command::new("g++").args(["-O2", "-s", "-shared", "-fPIC"]).arg(source).arg("-o").arg(output))
        .expect(0);
}

#[test]
fn names_that_the_compiler_has_split_still_name_the_library() {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("libmine.so");
    let is_whole = |name: &str| {
        let bytes = std::fs::read(&library).unwrap();
        bytes.windows(name.len() + 1).any(|it| it == format!("{name}\0").as_bytes())
    };
    optimised_cplusplus(&library, r#"to[0] = find(to[1], "cuFileHandleRegister");"#);
    assert!(!is_whole("cuFileHandleRegister"), "this g++ does not split names, so the test shows nothing");
    let found =
        report(&library, &[]).finds("not_known", &[]).notes("uses `cufile`, but its compiler has split");
    assert_eq!(found.usage("cufile")["functions"], json!(["cuFileHandleRegister"]));

    optimised_cplusplus(&library, r#"to[0] = open_library("libcufile.so.0");"#);
    assert!(!is_whole("libcufile.so.0"));
    report(&library, &[]).finds("not_known", &[]).notes("holds the file name of `cufile`");

    optimised_cplusplus(&library, r#"to[0] = find(to[1], "cuFileGetStatsL1");"#);
    report(&library, &["--built-for", "13.3"]).is("hit", &STATISTICS[..1], &["nvidia-cufile<1.19"]);
    optimised_cplusplus(&library, r#"to[0] = find(open_library("libcurl.so.4"), "curl_easy_setopt_x");"#);
    report(&library, &[]).finds("unrelated", &[]);
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn python_that_loads_a_library_is_not_known() {
    let folder = TempDir::new().unwrap();
    let of_module = |path: &str, source: &str, options: &[&str]| {
        report(wheel(folder.path(), "mine", "py3-none-any", &[], &[(path, source.as_bytes())]), options)
    };
    let source = "import ctypes\nnvml = ctypes.CDLL('libnvidia-ml.so.1')\nnvml.nvmlDeviceGetComputeRunningProcesses_v3()\n";
    let found =
        of_module("mine.py", source, &[]).finds("not_known", &[]).notes("calls `nvml` through `ctypes`");
    assert_eq!(found.usage("nvml")["evidence"], "ctypes");
    // These drivers write 32 bytes for each process, where all others write 24.
    let found = of_module("mine.py", source, &["--driver", "535.54.03"]);
    assert!(
        found.findings().iter().any(|it| it["item"] == "nvmlProcessInfo_t" && it["status"] == "possible")
    );
    of_module("mine.py", "import cffi\nffi.dlopen(f'libcudart.so.{major}')", &[]).finds("not_known", &[]);
    of_module("mine/tests/test_it.py", source, &[]).finds("unrelated", &[]);
    of_module("mine.py", "# cuInit\nctypes.CDLL('libc.so.6').current()", &[]).finds("unrelated", &[]);

    let site = folder.path().join("site");
    write(site.join("mine.py"), source);
    register(&site, "mine", "1.0", &[], &["mine.py"]);
    report(&site, &[]).finds("not_known", &[]).notes("`mine 1.0` calls `nvml`");
    let requiring = wheel(folder.path(), "other", "py3-none-any", &["nvidia-cufile-cu12"], &[]);
    report(requiring, &[]).finds("not_known", &[]).notes("requires `nvidia-cufile-cu12`");
}
