//! What cargo builds: programs that must not compile, and the `scale` example on a machine without CUDA.

use std::collections::BTreeSet;
use std::process::Command;

use cybind_gpu::*;
use test_support::{built, repository, run};

#[test]
fn misuse_does_not_compile() {
    built::assert_misuse_does_not_compile("cybind_gpu", "cybind-gpu/tests/compile_fail");
}

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Context, Stream, Event, Completion, Device, Result<()>)>();
    crosses_threads::<(Buffer<f32>, Pinned<f32>, Managed<f32>, Slice<f32>, SliceMut<f32>)>();
    crosses_threads::<(Compiler, Image, Module, Kernel, Launch, Graph)>();
};

#[test]
fn without_a_driver_main_prints_a_sentence() {
    let mut scale = Command::new(built::file("scale"));
    let ran = run(scale.env("CYBIND_DRIVER_PATH", "/no/such/libcuda.so.1")).expect(1);
    let stderr =
        ran.says(&["Error: cannot call cuInit", "/no/such/libcuda.so.1", "NVIDIA's display driver"]).stderr;
    assert!(!stderr.contains(['{', '"']) && !stderr.contains("panicked"), "{stderr}");
}

#[test]
#[ignore = "needs micromamba"]
fn a_driver_that_finds_no_device_is_unavailable() {
    let configure = |command: &mut Command, _: &_| {
        command.env("CYBIND_DRIVER_PATH", test_support::drivers::libcuda()).env("CUDA_VISIBLE_DEVICES", "");
    };
    test_support::child::run("with libcuda", configure, |_| {
        crate::fails(Context::new(0), ErrorKind::Unavailable, &["cuInit"]);
    });
}

#[test]
fn the_scale_example_needs_nothing_newer_than_cuda_11_8() {
    let stripped = tempfile::NamedTempFile::new().unwrap();
    run(Command::new("strip").arg("-o").arg(stripped.path()).arg(built::file("scale"))).expect(0);
    let bytes = std::fs::read(stripped.path()).unwrap();
    let texts = bytes.split(|byte| *byte == 0).filter_map(|text| str::from_utf8(text).ok());
    let records = Vec::from_iter(texts.filter(|text| text.starts_with("cybind-record 1 call ")));
    let field = |record: &str, key: &str| {
        record.split(' ').find_map(|word| word.strip_prefix(key)).map(str::to_owned)
    };
    let has_flag =
        |record: &str, flag: &str| field(record, "flags=").is_some_and(|flags| flags.contains(flag));

    let (mut needed, mut optional) = (BTreeSet::new(), BTreeSet::new());
    for record in records {
        let function = field(record, "function=").unwrap();
        if has_flag(record, "optional") {
            optional.insert(function);
            continue;
        }
        let floor = field(record, if has_flag(record, "portable") { "oldest=" } else { "since=" });
        assert_eq!(floor, None, "{record}");
        // nvJitLink's oldest release is 12.0.
        assert!(["driver", "nvrtc"].contains(&&*field(record, "library=").unwrap()), "{record}");
        needed.insert(function);
    }
    assert!(needed.contains("cuLaunchKernel") && needed.contains("nvrtcCompileProgram"), "{needed:?}");
    assert!(
        optional.contains("cuFuncGetParamInfo") && optional.contains("cuLogsRegisterCallback"),
        "{optional:?}"
    );
}

#[test]
#[ignore = "is slow"]
fn audit_tells_the_stripped_program_which_cuda_it_needs() {
    let scratch = tempfile::tempdir().unwrap();
    let source = std::fs::read_to_string(repository().join("cybind-gpu/examples/scale.rs")).unwrap();
    let audit_with = |statement: &str| {
        let (file, program) = (scratch.path().join("scale.rs"), scratch.path().join("scale"));
        std::fs::write(&file, source.replace("    Ok(())", &format!("{statement} Ok(())"))).unwrap();
        run(built::rustc_with("cybind_gpu").arg("-Cstrip=symbols").arg(file).arg("-o").arg(&program))
            .expect(0);
        run(test_support::cybind().args(["audit", "--fail-on", "breaking"]).arg(program)).expect(0)
    };
    audit_with("").prints(&["no known break", "Needs CUDA 11.8 or later: driver 11.8, nvrtc 11.8\n"]);
    audit_with(
        "unsafe { cybind_gpu::cybind_cuda::driver::sys::cuFuncGetParamInfo(0 as _, 0, &mut 0, &mut 0) };",
    )
    .prints(&["Needs CUDA 12.4 or later: driver 12.4 (for cuFuncGetParamInfo), nvrtc 11.8\n"]);
}
