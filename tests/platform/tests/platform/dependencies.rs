//! NVIDIA's libraries in a Python environment, while `LD_LIBRARY_PATH` has older builds of what they need.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use cybind_cuda::cudnn::v9_12 as cudnn;
use cybind_cuda::v12_9::cusparse;
use test_support::child;
use test_support::specs::spec;
use test_support::wheels::{activate, whole};

const NVJITLINK: &str = "libnvJitLink.so.12";

/// The files in this process whose names start with `name`.
pub fn mapped(name: &str) -> Vec<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let files = maps.lines().filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    files.filter(|file| file.file_name().unwrap().to_string_lossy().starts_with(name)).collect()
}

/// Installs cuSPARSE 12.9 with its nvJitLink, and sets `variable` to `value` below the `lib/` of nvJitLink 12.1.
fn beside_an_old_nvjitlink(variable: &str, value: &str) -> impl FnOnce(&mut Command, &Path) {
    move |command, folder| {
        let venv = folder.join("venv");
        activate(command, &venv, "cusparse", "12.9");
        activate(command, &venv, "nvjitlink", "12.9");
        command.env(variable, whole("nvjitlink", "12.1").join("lib").join(value));
    }
}

#[test]
#[ignore = "needs cuSPARSE's wheels"]
fn cusparse_gets_its_own_nvjitlink_when_the_library_path_has_an_older_one() {
    child::run("with nvJitLink 12.1 on the path", beside_an_old_nvjitlink("LD_LIBRARY_PATH", ""), |_| {
        assert!(cusparse::loaded_version().unwrap().to_string().starts_with("12.5"));
        let own = fs::canonicalize("venv/lib/python3.12/site-packages/nvidia/nvjitlink/lib").unwrap();
        let used = mapped(NVJITLINK);
        assert!(!used.is_empty() && used.iter().all(|file| file.starts_with(&own)), "{used:?}");
    });
}

#[test]
#[ignore = "needs cuSPARSE's wheels"]
fn cusparse_names_an_older_nvjitlink_that_is_already_loaded() {
    child::run("with nvJitLink 12.1 loaded", beside_an_old_nvjitlink("LD_PRELOAD", NVJITLINK), |_| {
        let message = cusparse::loaded_path().unwrap_err().to_string();
        let culprit = format!("has already loaded {}", std::env::var("LD_PRELOAD").unwrap());
        assert!(message.contains(&culprit) && !message.contains("Install it"), "{message}");
    });
}

#[test]
#[ignore = "needs cuDNN's wheels"]
fn cudnn_gets_its_own_parts_when_the_library_path_has_others() {
    let configure = |command: &mut Command, folder: &Path| {
        let release = spec("cudnn").newest();
        activate(command, &folder.join("venv"), "cudnn", release);
        // A second cuDNN would be a download of 500 MB, so another library stands in for its parts.
        fs::create_dir(folder.join("other")).unwrap();
        for part in ["graph", "ops", "heuristic", "engines_precompiled"] {
            let link = folder.join(format!("other/libcudnn_{part}.so.9"));
            symlink(whole("nvjitlink", "12.1").join("lib").join(NVJITLINK), link).unwrap();
        }
        command.env("LD_LIBRARY_PATH", folder.join("other"));
    };
    child::run("with other parts on the path", configure, |_| unsafe {
        let descriptor = cudnn::create_tensor_descriptor().unwrap();
        cudnn::destroy_tensor_descriptor(descriptor).unwrap();
        // cuDNN asks for its engines by name once it has a GPU, and must then get its own.
        assert!(!mapped("libcudnn_engines_precompiled").is_empty() && mapped(NVJITLINK).is_empty());
    });
}
