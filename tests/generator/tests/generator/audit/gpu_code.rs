//! Programs that nvcc builds for various architectures, against `cuobjdump` and against a GPU.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use test_support::{run, target_folder, write};

use super::{install, report, texts};

const SOURCE: &str = r#"#include <cstdio>
    __global__ void set(int *to) { *to = 29; }
    int main() {
        int *number, answer = 0;
        cudaError_t status = cudaMalloc(&number, sizeof answer);
        if (!status) { set<<<1, 1>>>(number); status = cudaGetLastError(); }
        if (!status) status = cudaMemcpy(&answer, number, sizeof answer, cudaMemcpyDeviceToHost);
        puts(cudaGetErrorName(status));
        return answer != 29;
    }"#;

/// nvcc's version, and what it builds: `sm_` is machine code, and `compute_` is PTX.
const PROGRAMS: [(&str, &str); 18] = [
    ("13.5", "sm_90"),
    ("13.5", "sm_90a"),
    ("13.5", "sm_75"),
    ("13.5", "sm_80 sm_86 sm_89"),
    ("13.5", "sm_100f sm_103a sm_120"),
    ("13.5", "compute_90"),
    ("13.5", "sm_86 compute_86"),
    ("13.5", "sm_90 compute_90"),
    ("13.5", "compute_90a compute_100f"),
    ("13.0", "sm_80"),
    ("13.0", "compute_75"),
    ("13.0", "sm_86 compute_86"),
    ("13.0", "compute_90a"),
    ("13.0", "compute_100"),
    ("13.0", "compute_100f"),
    ("13.0", "sm_100a compute_100a"),
    ("13.0", "sm_120 compute_80"),
    ("13.0", "sm_75 sm_90 sm_120"),
];

/// The folder with the `bin` and `lib` of a toolkit that is put together from NVIDIA's wheels.
fn tools(name: &str, wheels: &[&str]) -> PathBuf {
    let site = target_folder().join("tmp/gpu-tools").join(name);
    if !site.join("complete").exists() {
        install(&site, wheels);
        run(Command::new("chmod").args(["-R", "+x"]).arg(&site)).expect(0);
        write(site.join("complete"), "");
    }
    site.join("nvidia/cu13")
}

/// The program is kept for the next run, and for a machine that has a GPU but no network.
fn built(release: &str, codes: &str) -> PathBuf {
    let program =
        target_folder().join("tmp/gpu-programs").join(format!("{release} {codes}").replace(' ', "-"));
    if program.exists() {
        return program;
    }
    let wheels = match release {
        "13.0" => [
            "nvidia-cuda-nvcc==13.0.88",
            "nvidia-nvvm==13.0.88",
            "nvidia-cuda-crt==13.0.88",
            "nvidia-cuda-runtime==13.0.96",
        ],
        _ => [
            "nvidia-cuda-nvcc==13.5.79.post1",
            "nvidia-nvvm==13.5.79",
            "nvidia-cuda-crt==13.5.79",
            "nvidia-cuda-runtime==13.5.76",
        ],
    };
    let (toolkit, scratch) = (tools(release, &wheels), tempfile::tempdir().unwrap());
    write(scratch.path().join("main.cu"), SOURCE);
    let nvcc = |arguments: &[String]| {
        run(Command::new(toolkit.join("bin/nvcc")).args(arguments).current_dir(scratch.path())).expect(0)
    };
    let gencode =
        |code: &str| format!("--generate-code=arch=compute_{},code={code}", code.split_once('_').unwrap().1);
    nvcc(&Vec::from_iter(codes.split(' ').map(gencode).chain(["-c".to_owned(), "main.cu".to_owned()])));
    // Linking in a step of its own adds a fat binary without kernels, for nvcc's default architecture.
    nvcc(&["main.o".to_owned(), format!("-L{}", toolkit.join("lib").display())]);
    std::fs::create_dir_all(program.parent().unwrap()).unwrap();
    std::fs::copy(scratch.path().join("a.out"), &program).unwrap();
    program
}

/// Each image in `binary` according to `cuobjdump`, as `sm_90a` or `sm_90 PTX 8.7`.
pub fn by_cuobjdump(binary: &Path) -> BTreeSet<String> {
    static TOOLS: LazyLock<PathBuf> =
        LazyLock::new(|| tools("cuobjdump", &["nvidia-cuda-cuobjdump==13.5.76"]));
    let dump = run(Command::new(TOOLS.join("bin/cuobjdump")).arg(binary)).stdout;
    let images = dump.split("Fatbin ").filter_map(|entry| {
        let field = |name: &str| entry.lines().find_map(|line| line.strip_prefix(name));
        let (architecture, version) = (field("arch = ")?, field("code version = ")?);
        match entry.split(' ').next()? {
            "elf" => Some(architecture.to_owned()),
            "ptx" => {
                Some(format!("{architecture} PTX {}", version.trim_matches(['[', ']']).replace(',', ".")))
            }
            _ => None,
        }
    });
    images.collect()
}

/// The same according to an entry of `gpu_code` in the JSON.
pub fn by_audit(code: &Value) -> BTreeSet<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let ptx = code["ptx"].as_array().unwrap().iter();
    let ptx = ptx.map(|ptx| format!("{} PTX {}", text(&ptx["architecture"]), text(&ptx["version"])));
    texts(&code["machine_code"]).into_iter().map(str::to_owned).chain(ptx).collect()
}

#[test]
#[ignore = "needs nvcc's wheels, of 125 MB"]
fn the_architectures_and_ptx_versions_are_those_of_cuobjdump() {
    for (release, codes) in PROGRAMS.into_iter().filter(|(release, _)| *release == "13.5") {
        let program = built(release, codes);
        let found = report(&program, &[]);
        assert_eq!(
            by_audit(&found.target()["components"][0]["gpu_code"][0]),
            by_cuobjdump(&program),
            "{codes}"
        );
        // The fat binary that the linker adds has code for 7.5, but no kernel.
        let runs_on_turing = report(&program, &["--gpu", "7.5"]).target()["verdict"] != "hit";
        assert_eq!(runs_on_turing, codes.contains("75"), "{codes}");
    }
}

#[test]
#[ignore = "needs a GPU, and the wheels of two versions of nvcc"]
fn gpu_programs_run_or_fail_as_audit_says() {
    let programs = PROGRAMS.map(|(release, codes)| built(release, codes));
    let query = ["--id=0", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"];
    let machine = run(Command::new("nvidia-smi").args(query)).expect(0).stdout;
    let (driver, gpu) = machine.trim().split_once(", ").unwrap();
    for program in programs {
        let (found, ran) =
            (report(&program, &["--driver", driver, "--gpu", gpu]), run(&mut Command::new(&program)));
        let expected: &[&str] = match ran.stdout.trim() {
            "cudaSuccess" if ran.code == Some(0) => &[],
            "cudaErrorNoKernelImageForDevice" => &["no-kernel-image"],
            "cudaErrorUnsupportedPtxVersion" => &["ptx-too-new"],
            "cudaErrorInsufficientDriver" => &["driver-too-old"],
            _ => panic!("{}: {ran:?}", program.display()),
        };
        println!(
            "{} on {gpu} with {driver}: {}, and audit finds {:?}",
            program.display(),
            ran.stdout.trim(),
            found.ids()
        );
        found.finds(if expected.is_empty() { "no_known_break" } else { "hit" }, expected);
    }
}
