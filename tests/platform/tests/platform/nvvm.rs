//! libNVVM compiles IR to PTX.

use std::path::Path;
use std::process::Command;
use std::{fs, os};

use test_support::{child, wheels};

pub const MODULE: &str = r#"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define void @set(i32* %place) {
  %value = mul i32 111, 111
  store i32 %value, i32* %place
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (i32*)* @set, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"#;

macro_rules! compile {
    ($module:ident) => {
        unsafe {
            use cybind_cuda::$module::nvvm;
            let mut program = nvvm::create_program().unwrap();
            nvvm::add_module_to_program(program, MODULE.as_bytes(), None).unwrap();
            nvvm::verify_program(program, &[]).unwrap();
            nvvm::compile_program(program, &[c"-arch=compute_80"]).unwrap();
            let ptx = String::from_utf8(nvvm::get_compiled_result(program).unwrap()).unwrap();
            assert!([".target sm_80", ".entry set(", "12321"].iter().all(|part| ptx.contains(part)), "{ptx}");
            nvvm::destroy_program(&mut program).unwrap();

            let program = nvvm::create_program().unwrap();
            nvvm::add_module_to_program(
                program,
                MODULE.replace("mul", "times").as_bytes(),
                Some(c"wrong.ll"),
            )
            .unwrap();
            let error: String = nvvm::compile_program(program, &[]).unwrap_err().to_string();
            assert!(error.starts_with("nvvmCompileProgram failed with NVVM_ERROR_"), "{error}");
            let log: String = nvvm::get_program_log(program).unwrap().into_string().unwrap();
            assert!(log.contains("wrong.ll") && log.contains("expected instruction"), "{log}");
        }
    };
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn cuda_13_compiles_a_module_and_logs_an_error() {
    wheels::in_venv("nvvm", "13.5", || compile!(v13_5));
}

#[test]
#[ignore = "needs nvcc's wheel"]
fn cuda_12_is_found_inside_the_compilers_wheel() {
    let install = |command: &mut Command, folder: &Path| {
        let lib64 = folder.join("venv/lib/python3.12/site-packages/nvidia/cuda_nvcc/nvvm/lib64");
        fs::create_dir_all(&lib64).unwrap();
        os::unix::fs::symlink(wheels::whole("nvvm", "12.9").join("lib/libnvvm.so"), lib64.join("libnvvm.so"))
            .unwrap();
        command.env_clear().env("VIRTUAL_ENV", folder.join("venv"));
    };
    child::run("with nvvm 12.9", install, |_| compile!(v12_9));
}
