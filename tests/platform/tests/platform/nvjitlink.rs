//! nvJitLink, whose whole API is inline forwarders in C.

use std::ffi::CStr;

use cybind_cuda::v13_5::nvjitlink::{self, sys};
use cybind_cuda::v13_5::nvrtc;
use test_support::wheels::in_venv;

use crate::holds;
use crate::nvrtc::compiled;

pub const CALLER: &CStr = cr#"
extern __device__ int answer(int);
extern "C" __global__ void ask(int *result) { *result = answer(1000); }"#;
pub const CALLEE: &CStr = c"__device__ int answer(int x) { return 12 * x + 345; }";

unsafe fn linker(sources: &[&CStr], options: &[&CStr]) -> sys::nvJitLinkHandle {
    let linker = nvjitlink::create(options).unwrap();
    for source in sources {
        unsafe {
            let module: Vec<u8> =
                nvrtc::get_ltoir(compiled(source, &[c"-dlto", c"-arch=compute_80"])).unwrap();
            nvjitlink::add_data(linker, sys::NVJITLINK_INPUT_LTOIR, &module, None).unwrap();
        }
    }
    linker
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn two_lto_modules_are_linked_and_optimised_together() {
    in_venv("nvjitlink", "13.5", || unsafe {
        let mut both = linker(&[CALLER, CALLEE], &[c"-lto", c"-arch=sm_80"]);
        nvjitlink::complete(both).unwrap();
        let cubin: Vec<u8> = nvjitlink::get_linked_cubin(both).unwrap();
        assert!(cubin.starts_with(b"\x7fELF") && holds(&cubin, b".text.ask"));
        nvjitlink::destroy(&mut both).unwrap();

        // Only an optimiser that sees both modules can know this number.
        let both = linker(&[CALLER, CALLEE], &[c"-lto", c"-arch=sm_80", c"-ptx"]);
        nvjitlink::complete(both).unwrap();
        let ptx: String = nvjitlink::get_linked_ptx(both).unwrap().into_string().unwrap();
        assert!(ptx.contains("12345"), "{ptx}");

        let alone = linker(&[CALLER], &[c"-lto", c"-arch=sm_80"]);
        let error: String = nvjitlink::complete(alone).unwrap_err().to_string();
        assert!(error.contains("failed with NVJITLINK_ERROR_"), "{error}");
        let log: String = nvjitlink::get_error_log(alone).unwrap().into_string().unwrap();
        assert!(log.contains("answer"), "{log}");
    });
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn a_failed_create_names_the_option_and_frees_the_linker() {
    in_venv("nvjitlink", "13.5", || {
        let options = [c"-arch=sm_80", c"-bogus"];
        for error in
            [nvjitlink::create(&options).unwrap_err(), cybind_cuda::nvjitlink::create(&options).unwrap_err()]
        {
            assert_eq!(error.code(), Some(sys::NVJITLINK_ERROR_UNRECOGNIZED_OPTION.0));
            assert!(error.to_string().contains("unrecognized option: -bogus"), "{error}");
        }
        // In C, each such call leaks 1,440 bytes. nvJitLink loses 128 of those even if the linker is destroyed.
        assert!(crate::leak_per_call(|| drop(nvjitlink::create(&options))) <= 128);

        // nvJitLink itself ends the process on these.
        for option in [c"-arch=sm_9", c"-arch=sm_8x", c"-arch=lto_1", c"-arch=sm_+1", c"-arch=sm_4294967297"]
        {
            assert!(nvjitlink::create(&[option]).unwrap_err().to_string().contains("names no architecture"));
        }
        unsafe { nvjitlink::destroy(&mut nvjitlink::create(&[c"-arch=sm_90a"]).unwrap()).unwrap() };
    });
}
