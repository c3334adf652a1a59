//! nvFatbin packs what NVRTC compiles.

use cybind_cuda::v13_5::{nvfatbin, nvjitlink, nvrtc};
use test_support::wheels::in_venv;

use crate::holds;
use crate::nvrtc::compiled;

const FATBIN_MAGIC: u32 = 0xBA55_ED50;

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn ptx_and_a_cubin_are_packed() {
    in_venv("nvfatbin", "13.5", || unsafe {
        let program = compiled(
            cr#"extern "C" __global__ void set(int *x) { *x = 7; }"#,
            &[c"-arch=sm_80", c"-rdc=true"],
        );
        let (ptx, cubin) = (nvrtc::get_ptx(program).unwrap(), nvrtc::get_cubin(program).unwrap());
        let mut packer = nvfatbin::create(&[c"-compress=false"]).unwrap();
        nvfatbin::add_ptx(packer, ptx.as_bytes_with_nul(), c"80", c"set.ptx", c"").unwrap();
        nvfatbin::add_cubin(packer, &cubin, c"80", c"set.cubin").unwrap();
        let fatbin: Vec<u8> = nvfatbin::get(packer).unwrap();
        assert!(fatbin.starts_with(&FATBIN_MAGIC.to_le_bytes()));
        assert!(holds(&fatbin, b".entry set") && holds(&fatbin, &cubin));

        let error: String = nvfatbin::add_cubin(packer, &cubin, c"90", c"other").unwrap_err().to_string();
        assert!(
            error.starts_with("nvFatbinAddCubin failed with NVFATBIN_ERROR_ELF_ARCH_MISMATCH"),
            "{error}"
        );
        nvfatbin::destroy(&mut packer).unwrap();

        // Another of NVIDIA's libraries can read it.
        let linker = nvjitlink::create(&[c"-arch=sm_80"]).unwrap();
        nvjitlink::add_data(linker, nvjitlink::sys::NVJITLINK_INPUT_FATBIN, &fatbin, None).unwrap();
        nvjitlink::complete(linker).unwrap();
        assert!(holds(&nvjitlink::get_linked_cubin(linker).unwrap(), b".text.set"));
    });
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn a_failed_create_leaks_nothing() {
    in_venv("nvfatbin", "13.5", || {
        let create = || {
            let error = nvfatbin::create(&[c"-bogus"]).unwrap_err();
            assert_eq!(error.code(), Some(nvfatbin::sys::NVFATBIN_ERROR_UNRECOGNIZED_OPTION.0));
        };
        assert_eq!(crate::leak_per_call(create), 0);
    });
}
