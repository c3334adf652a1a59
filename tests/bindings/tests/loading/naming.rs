//! A file that the program or a variable names, and the libraries that load it in turn.

use std::path::PathBuf;

use cybind_cuda::v13_4::{driver, runtime};
use cybind_cuda::{Error, v11_8, v13_3};
use test_support::cufile::Process;

use crate::{EXACT, FILE, bare, fake, link, real};

/// The real libcudart reports the version of whichever libcuda it gets.
fn driver_of_version(version: u32) -> PathBuf {
    let source = format!("int cuDriverGetVersion(int *version) {{ *version = {version}; return 0; }}");
    // libcudart unloads a driver that lacks its other functions, and keeps a real one.
    fake(&format!("driver-{version}/libcuda.so.1"), &source, &["-Wl,-z,nodelete"])
}

#[test]
fn a_program_names_a_file_over_any_variable() {
    bare().env(EXACT, "files/absent.so").run(|folder| unsafe {
        let absent = v11_8::runtime::load_from(folder.join("other.so")).unwrap_err();
        assert!(matches!(absent, Error::Load(_)) && absent.to_string().contains("other.so: no such file"));

        let named = link(&real(), folder.join("named"));
        v11_8::runtime::load_from(&named).unwrap();
        assert_eq!(v11_8::runtime::loaded_path().unwrap(), named);
        v11_8::runtime::load_from(real()).unwrap();

        std::fs::copy(real(), folder.join(FILE)).unwrap();
        let late = v11_8::runtime::load_from(folder.join(FILE)).unwrap_err();
        assert!(late.to_string().contains("named/libcudart.so.11.0 is loaded already"), "{late}");
    });
}

#[test]
fn the_runtime_uses_the_driver_that_was_named() {
    let [system, named] = [13010, 13020].map(driver_of_version);
    let process = |variable: &PathBuf| {
        Process::new("13.4")
            .env("LD_LIBRARY_PATH", system.parent().unwrap())
            .env("CYBIND_DRIVER_PATH", variable)
    };
    let both = || [runtime::driver_get_version().unwrap(), v13_3::driver::driver_get_version().unwrap()];

    process(&named).run(|_| assert_eq!(both(), [13020; 2]));
    process(&named).run(|_| assert_eq!((driver::driver_get_version().unwrap(), both()), (13020, [13020; 2])));
    process(&PathBuf::new()).run(|_| {
        runtime::loaded_path().unwrap();
        unsafe { driver::load_from(&named).unwrap() };
        assert_eq!(both(), [13020; 2]);
    });
    process(&PathBuf::new()).run(|_| {
        assert_eq!(runtime::driver_get_version().unwrap(), 13010);
        let late = unsafe { driver::load_from(&named) }.unwrap_err();
        assert!(late.to_string().contains("13010/libcuda.so.1 is loaded already"), "{late}");
    });
    process(&"files/absent.so".into()).run(|_| {
        let error = runtime::driver_get_version().unwrap_err().to_string();
        assert!(error.contains("CYBIND_DRIVER_PATH names files/absent.so: no such file"), "{error}");
    });
}
