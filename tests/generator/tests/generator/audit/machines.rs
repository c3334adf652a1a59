//! `--driver` and `--gpu`. The fat binaries here are written by the test, and `gpu_code` has nvcc's.

use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;
use test_support::toolkit;

use super::{audit, built_on, gcc, report};

/// A fat binary with an entry for each word: `sm_90a` is machine code, and `compute_86@8.7` is PTX 8.7. A `z` at
/// the end of a word marks it as compressed with Zstandard.
pub fn fatbin(words: &str) -> Vec<u8> {
    let mut entries = Vec::new();
    for word in words.split(' ') {
        let (architecture, ptx) = word.trim_end_matches('z').split_once('@').unwrap_or((word, "0.0"));
        let digits =
            |text: &str| text.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<u32>().unwrap();
        let (major, minor) = ptx.split_once('.').unwrap();
        let flags = u64::from(architecture.ends_with('a')) << 20
            | u64::from(architecture.ends_with('f')) << 21
            | u64::from(word.ends_with('z')) << 15;
        let mut entry = [0; 72];
        (entry[0], entry[4], entry[8]) = (if word.contains('@') { 1 } else { 2 }, 64, 8);
        (entry[24], entry[26], entry[28]) =
            (digits(minor) as u8, digits(major) as u8, digits(architecture) as u8);
        entry[40..48].copy_from_slice(&flags.to_le_bytes());
        entries.extend(entry);
    }
    [&[0x50, 0xED, 0x55, 0xBA, 1, 0, 16, 0], &(entries.len() as u64).to_le_bytes(), &entries[..]].concat()
}

/// A library of CUDA 12 whose section of GPU code holds `bytes`.
pub fn with_gpu_code(output: &Path, bytes: &[u8]) -> PathBuf {
    let source = format!(
        "#include <cuda_runtime_api.h>\nvoid *used = cudaMalloc;
        __attribute__((section(\".nv_fatbin\"), aligned(8))) const unsigned char code[] = {{ {} }};",
        String::from_iter(bytes.iter().map(|byte| format!("{byte},")))
    );
    built_on("12.9", "libcudart.so.12", output, &source)
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn a_gpu_needs_machine_code_or_ptx_that_the_driver_can_compile() {
    let folder = TempDir::new().unwrap();
    let (none, old) = (&["no-kernel-image"][..], &["ptx-too-new"][..]);
    let cases: [(&[&str], &str, &str, &[&str]); 20] = [
        (&["sm_80"], "--gpu 8.9 --gpu sm_80", "no_known_break", &[]),
        (&["sm_86"], "--gpu 8.0", "hit", none),
        (&["sm_80"], "--gpu 8.6,9.0", "hit", none),
        (&["sm_90a"], "--gpu SM90a", "no_known_break", &[]),
        (&["sm_100a compute_100a@8.8"], "--gpu 10.3", "hit", none),
        (&["sm_100f"], "--gpu 103", "no_known_break", &[]),
        (&["compute_100f@8.8"], "--gpu 12.0", "hit", none),
        (&["compute_90@8.0"], "--gpu 8.9", "hit", none),
        (&["sm_86 compute_86@8.7"], "--gpu 9.0", "no_known_break", &[]),
        (&["sm_86 compute_86@8.7"], "--gpu 9.0 --driver 570.86.15", "no_known_break", &[]),
        (&["sm_86 compute_86@8.7"], "--gpu 9.0 --driver 535.104.05", "hit", old),
        (&["sm_86 compute_86@8.7"], "--gpu 9.0 --against 12.6", "hit", old),
        (&["sm_86 compute_86@8.7"], "--gpu 8.9 --driver 535.104.05", "no_known_break", &[]),
        (&["sm_86 compute_86@8.7"], "--driver 535.104.05", "possible", old),
        (&["compute_75@8.7"], "--driver 535", "hit", old),
        (&["compute_75@9.9"], "--driver 999", "not_known", &[]),
        (&["sm_90z"], "--driver 535.104.05 --gpu 9.0", "hit", &["driver-too-old"]),
        (&["sm_80 sm_90", "sm_80"], "--gpu 9.0", "possible", none),
        (&["sm_80 sm_90", "sm_90a"], "--gpu 8.0", "no_known_break", &[]),
        (&["sm_120"], "--driver 550.54.14 --gpu 12.0", "hit", &["gpu-unsupported"]),
    ];
    for (fatbins, options, verdict, ids) in cases {
        let bytes = Vec::from_iter(fatbins.iter().flat_map(|words| fatbin(words)));
        let library = with_gpu_code(&folder.path().join("libmine.so"), &bytes);
        let found = report(library, &Vec::from_iter(options.split(' ')));
        assert_eq!(
            (&found.target()["verdict"], &found.ids()[..]),
            (&json!(verdict), ids),
            "{fatbins:?} {options}"
        );
    }
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn without_flags_the_report_lists_the_gpus_and_the_oldest_driver() {
    let folder = TempDir::new().unwrap();
    let library = with_gpu_code(&folder.path().join("libmine.so"), &fatbin("sm_75 sm_86 compute_86@8.7"));
    audit(&library, &["--verbose"]).expect(0).prints(&[
        "Needs driver 525.60.13 or later\n",
        "Has machine code for GPU 7.5, 8.6, 8.7, 8.9\n",
        "Has PTX for GPU 9.0, which needs driver 570.26 or later there\n",
        "GPU code in libmine.so: sm_75, sm_86, PTX 8.7 for sm_86\n",
    ]);
    assert_eq!(report(&library, &["--gpu", "9.0"]).target()["oldest_driver"], "570.26");
    audit(&library, &["--gpu", "9.0", "--driver", "535.104.05"])
        .prints(&["hit by 1 break with driver 535.104.05 on GPU 9.0", "Install driver 570.26 or later"]);

    let mut damaged = fatbin("sm_90");
    damaged[8] = 0xff;
    report(with_gpu_code(&library, &damaged), &["--gpu", "9.0"])
        .finds("not_known", &[])
        .notes("the GPU code of `libmine.so` is left out");
    for (options, complaint) in [
        (["--driver", "12.2"], "write `--against 12.2`"),
        (["--driver", "latest"], "write one like 535.104.05"),
        (["--gpu", "H100"], "write one like 9.0 or sm_90"),
        (["--gpu", "9"], "not a compute capability"),
    ] {
        audit(&library, &options).expect(2).says(&[complaint]);
    }
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn a_toolkit_runs_on_any_driver_of_its_major_and_on_the_gpus_that_it_keeps() {
    let folder = TempDir::new().unwrap();
    let (path, source) =
        (folder.path().join("libmine.so"), "#include <cuda_runtime_api.h>\nvoid *used = cudaMalloc;");
    let library = built_on("12.9", "libcudart.so.12", &path, source);
    report(&library, &["--driver", "525.60.13", "--gpu", "7.0"]).finds("no_known_break", &[]);
    report(&library, &["--driver", "520.61.05"]).finds("hit", &["driver-too-old"]);
    report(&library, &["--driver", "590.44.01", "--gpu", "7.0"]).finds("hit", &["gpu-unsupported"]);
    let library = built_on("13.5", "libcudart.so.13", &path, source);
    report(&library, &["--driver", "580.65.06", "--gpu", "7.5"]).finds("no_known_break", &[]);
    report(&library, &["--driver", "575.57.08"])
        .finds("hit", &["driver-too-old"])
        .notes("Install driver 580.65.06");
    report(&library, &["--gpu", "7.0"]).finds("hit", &["gpu-unsupported"]).says("CUDA 12 was the last");
    let library = built_on("11.8", "libcudart.so.11.0", &path, source);
    report(&library, &["--driver", "470.256.02"]).finds("no_known_break", &[]);
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn the_drivers_own_functions_and_nvmls_layouts_go_by_its_number() {
    let folder = TempDir::new().unwrap();
    let user = |file: &str, header: &str, function: &str| {
        let soname = format!("-Wl,-soname,{file}");
        let stub = gcc(&folder.path().join(file), &format!("void {function}() {{}}"), &[soname.as_ref()]);
        let (include, source) =
            (toolkit("12.9").join("include"), format!("#include <{header}>\nvoid *used = {function};"));
        gcc(&folder.path().join("libmine.so"), &source, &["-I".as_ref(), include.as_ref(), stub.as_ref()])
    };
    let library = user("libcuda.so.1", "cuda.h", "cuFuncGetParamInfo");
    assert_eq!(report(&library, &[]).target()["oldest_driver"], "550.54.14");
    report(&library, &["--driver", "535.104.05"])
        .finds("hit", &["symbol-missing"])
        .notes("from driver 550.54.14 on");
    report(&library, &["--driver", "550.54.14"]).finds("no_known_break", &[]);

    // Drivers 535.43 to 535.86 write 32 bytes for each process, and from 535.104 on they write 24 again.
    let library = user("libnvidia-ml.so.1", "nvml.h", "nvmlDeviceGetComputeRunningProcesses_v3");
    for (driver, verdict) in [
        ("535.54.03", "hit"),
        ("535.86.10", "hit"),
        ("535.98", "possible"),
        ("535", "possible"),
        ("535.104.05", "no_known_break"),
    ] {
        let found = report(&library, &["--built-for", "12.9", "--driver", driver]);
        assert_eq!(found.target()["verdict"], verdict, "{driver}: {:#}", found.0);
    }
}
