//! NVRTC compiles with no GPU, and its kernels run on one.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

use cybind_cuda::v13_0::driver::{self, sys};
use cybind_cuda::{v13_0, v13_5};
use test_support::wheels::in_venv;

use crate::device::{DeviceArray, use_gpu};

const KERNEL: &CStr = cr#"
#include "factor.h"
template <typename T> __global__ void scale(T *values, T offset) {
    values[threadIdx.x] = FACTOR * values[threadIdx.x] + offset;
}"#;
const HEADER: &CStr = c"#define FACTOR 3";
const INSTANCE: &CStr = c"scale<float>";
/// The instance's name in the Itanium C++ ABI.
const MANGLED: &CStr = c"_Z5scaleIfEvPT_S0_";

macro_rules! compiles {
    ($test:ident, $module:ident, $release:literal) => {
        #[test]
        #[ignore = "needs NVRTC's wheel"]
        fn $test() {
            use cybind_cuda::$module::nvrtc;
            in_venv("nvrtc", $release, || unsafe {
                assert_eq!(nvrtc::loaded_version().unwrap().to_string(), $release);
                assert!(nvrtc::get_supported_archs().unwrap().contains(&80));

                let mut program = nvrtc::create_program(KERNEL, None, &[HEADER], &[c"factor.h"]).unwrap();
                nvrtc::add_name_expression(program, INSTANCE).unwrap();
                nvrtc::compile_program(program, &[c"-arch=sm_80", c"-std=c++17"]).unwrap();
                assert_eq!(&*nvrtc::get_lowered_name(program, INSTANCE).unwrap(), MANGLED);
                let ptx: String = nvrtc::get_ptx(program).unwrap().into_string().unwrap();
                assert_eq!(ptx.len() + 1, nvrtc::get_ptx_size(program).unwrap());
                // The last is the header's 3, as a float.
                for part in [".target sm_80", MANGLED.to_str().unwrap(), "0f40400000"] {
                    assert!(ptx.contains(part), "{ptx}");
                }
                assert!(nvrtc::get_cubin(program).unwrap().starts_with(b"\x7fELF"));
                nvrtc::destroy_program(&mut program).unwrap();

                let wrong: &CStr = c"__global__ void kernel() {\n    int x = 1\n}";
                let program = nvrtc::create_program(wrong, Some(c"wrong.cu"), &[], &[]).unwrap();
                let error: String = nvrtc::compile_program(program, &[]).unwrap_err().to_string();
                assert!(
                    error.starts_with("nvrtcCompileProgram failed with NVRTC_ERROR_COMPILATION"),
                    "{error}"
                );
                let log: String = nvrtc::get_program_log(program).unwrap().into_string().unwrap();
                assert!(log.contains("wrong.cu(3): error: expected a \";\""), "{log}");
            });
        }
    };
}

compiles!(cuda_11_compiles_a_kernel_and_logs_a_syntax_error, v11_8, "11.8");
compiles!(cuda_12_compiles_a_kernel_and_logs_a_syntax_error, v12_9, "12.9");
compiles!(cuda_13_compiles_a_kernel_and_logs_a_syntax_error, v13_5, "13.5");

/// A compiled program of the portable base, for the tests of the libraries that take its output.
pub fn compiled(source: &CStr, options: &[&CStr]) -> v13_5::nvrtc::sys::nvrtcProgram {
    let program = v13_5::nvrtc::create_program(source, None, &[], &[]).unwrap();
    unsafe { v13_5::nvrtc::compile_program(program, options).unwrap() };
    program
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_compiled_kernel_runs_through_the_driver() {
    use v13_0::nvrtc;
    use_gpu();
    let device: sys::CUdevice = driver::device_get(0).unwrap();
    let [major, minor] = [
        sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    ]
    .map(|attribute| driver::device_get_attribute(attribute, device).unwrap());
    let architecture = CString::new(format!("-arch=sm_{major}{minor}")).unwrap();
    let numbers: Vec<f32> = (0..100u8).map(f32::from).collect();
    let values = DeviceArray::new(&numbers);
    unsafe {
        let program = nvrtc::create_program(KERNEL, None, &[HEADER], &[c"factor.h"]).unwrap();
        nvrtc::add_name_expression(program, INSTANCE).unwrap();
        nvrtc::compile_program(program, &[&architecture]).unwrap();
        let cubin: Vec<u8> = nvrtc::get_cubin(program).unwrap();
        let module = driver::module_load_data(cubin.as_ptr().cast()).unwrap();
        let name: CString = nvrtc::get_lowered_name(program, INSTANCE).unwrap();
        let kernel = driver::module_get_function(module, &name).unwrap();

        let (mut address, mut offset) = (values.ptr(), 0.5f32);
        let mut arguments: [*mut c_void; 2] = [(&raw mut address).cast(), (&raw mut offset).cast()];
        driver::launch_kernel(kernel, 1, 1, 1, 100, 1, 1, 0, null_mut(), arguments.as_mut_ptr(), null_mut())
            .unwrap();
    }
    assert_eq!(values.read(), Vec::from_iter(numbers.iter().map(|number| 3.0 * number + 0.5)));
}

#[test]
#[ignore = "needs NVRTC's wheel"]
fn bundled_headers_never_take_the_users_files_with_them() {
    use std::fs;
    use std::time::{Duration, SystemTime};

    use cybind_cuda::nvrtc::{install_bundled_headers as install, remove_bundled_headers as remove, sys};
    const OVERWRITE: u32 = sys::NVRTC_INSTALL_HEADERS_FORCE_OVERWRITE as u32;
    let assert_kept = |result: cybind_cuda::Result<()>, file: &str| {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(&format!("NVRTC did not install {file}")), "{error}");
        assert_eq!(fs::read(file).unwrap(), b"mine");
    };
    // The body runs in a scratch folder.
    in_venv("nvrtc", "13.5", || {
        test_support::write("own/cuda_fp16.h", "mine");
        for result in [remove(c"own"), install(c"own", OVERWRITE), install(c"own", 0)] {
            assert_kept(result, "own/cuda_fp16.h");
        }
        assert!(install(c"absent/../own", OVERWRITE).is_err());
        assert_eq!(fs::read_dir("own").unwrap().count(), 1);

        for flags in [0, 0, OVERWRITE] {
            install(c"new/headers", flags).unwrap();
            assert!(fs::exists("new/headers/cuda_fp16.h").unwrap());
        }
        // A file that is added later, and one that is moved in with its older time.
        let (added, day) = ("new/headers/cccl/notes.txt", Duration::from_secs(86_400));
        for time in [SystemTime::now(), SystemTime::now() - day] {
            fs::write(added, "mine").unwrap();
            fs::File::open(added).unwrap().set_modified(time).unwrap();
            assert_kept(remove(c"new/headers"), added);
            assert_kept(install(c"new/headers", OVERWRITE), added);
            install(c"new/headers", 0).unwrap();
        }
        fs::remove_file(added).unwrap();

        let version = "new/headers/.nvrtc_headers_version";
        fs::write(version, fs::read_to_string(version).unwrap().replace("major=13", "major=12")).unwrap();
        let error = install(c"new/headers", 0).unwrap_err().to_string();
        assert!(error.contains("version mismatch (installed CUDA 12.5"), "{error}");

        remove(c"new/headers").unwrap();
        assert!(!fs::exists("new/headers/cuda_fp16.h").unwrap());
    });
}
