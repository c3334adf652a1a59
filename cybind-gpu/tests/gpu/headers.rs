//! Which headers NVRTC is given, and that the cache notices a change in any of them. The wheels of headers are
//! made up here, in the layout that pip installs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use cybind_gpu::{Compiler, ErrorKind, Image, Result};
use test_support::{child, target_folder, wheels, write};

use crate::compiler::{ANSWER, FUTURE, holds};
use crate::fails;

const SITE: &str = "lib/python3.12/site-packages";

/// Runs `body` with the folder of an environment that has only NVRTC's libraries.
#[track_caller]
fn with_nvrtc(release: &str, environment: &str, body: impl FnOnce(&Path) -> Result<()>) {
    let mut copy = None;
    let configure = |command: &mut Command, folder: &Path| {
        let (home, is_old) = (folder.join("files"), release < "13");
        let package =
            home.join(environment).join(SITE).join(if is_old { "nvidia/cuda_nvrtc" } else { "nvidia/cu13" });
        // A link to the fetched libraries would lead to the fetched headers too.
        let libraries = copy.insert(tempfile::tempdir_in(target_folder()).unwrap()).path().join("lib");
        fs::create_dir(&libraries).unwrap();
        for entry in fs::read_dir(wheels::whole("nvrtc", release).join("lib")).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if name.starts_with("libnvrtc") && !name.contains(".alt.") {
                fs::copy(entry.path(), libraries.join(name)).unwrap();
            }
        }
        fs::create_dir_all(&package).unwrap();
        symlink(&libraries, package.join("lib")).unwrap();
        let file = package.join(if is_old { "lib/libnvrtc.so.12" } else { "lib/libnvrtc.so.13" });
        command.env_clear().env("HOME", &home).env("CYBIND_NVRTC_PATH", file);
    };
    child::run(release, configure, |home| body(&home.join(environment)).unwrap());
}

/// Installs a wheel with one header, whose path is below `nvidia`.
fn install(environment: &Path, wheel: &str, header: &str, text: &str) -> PathBuf {
    let site = environment.join(SITE);
    write(
        site.join(format!("{wheel}-1.0.dist-info/RECORD")),
        format!("nvidia/{header},sha256=0,{}\r\n", text.len()),
    );
    write(site.join("nvidia").join(header), text);
    site.join("nvidia").join(header)
}

fn including(header: &str) -> Result<Image> {
    Compiler::new().compile(&ANSWER.replace("\"answer.h\"", &format!("<{header}>")), FUTURE)
}

#[track_caller]
fn assert_asks_for(header: &str, wheels: &str) {
    fails(including(header), ErrorKind::Compile, &[&format!("pip install {wheels}\n")]);
}

#[test]
#[ignore = "needs NVRTC's wheels"]
fn the_headers_of_every_wheel_of_the_loaded_major_are_found() {
    with_nvrtc("12.9", "venv", |venv| {
        assert_asks_for("curand_kernel.h", "nvidia-curand-cu12");
        assert_asks_for("crt/mma.h", "nvidia-cuda-nvcc-cu12");
        assert_asks_for("thrust/complex.h", "nvidia-cuda-cccl-cu12");
        assert!(!including("mine.h").unwrap_err().to_string().contains("pip"));
        install(venv, "nvidia_curand_cu12", "curand/include/curand_kernel.h", "#define ANSWER 4711");
        assert!(holds(&including("curand_kernel.h")?, "4711"));
        Ok(())
    });
    with_nvrtc("13.5", "venv", |venv| {
        assert_asks_for("nccl_device.h", "nvidia-nccl-cu13");
        assert_asks_for("curand_kernel.h", "nvidia-curand");
        install(venv, "nvidia_nccl_cu13", "nccl/include/nccl_device.h", "#define ANSWER 4711");
        install(venv, "nvidia_curand", "cu13/include/curand_kernel.h", "#define ANSWER 4712");
        install(venv, "nvidia_mathdx", "mathdx/include/cufftdx.hpp", "#define ANSWER 4713");
        for (header, answer) in
            [("nccl_device.h", "4711"), ("curand_kernel.h", "4712"), ("cufftdx.hpp", "4713")]
        {
            assert!(holds(&including(header)?, answer));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs NVRTC's wheels"]
fn the_headers_of_another_major_are_not_used() {
    with_nvrtc("13.5", "venv", |venv| {
        install(venv, "nvidia_cuda_runtime_cu12", "cuda_runtime/include/cuda_fp16.h", "#define ANSWER 12");
        install(venv, "nvidia_nccl_cu12", "nccl/include/nccl.h", "#define ANSWER 12");
        assert_asks_for("cuda_fp16.h", "nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt");
        assert_asks_for("nccl.h", "nvidia-nccl-cu13");
        Ok(())
    });
    with_nvrtc("12.9", "venv", |venv| {
        let header = "cuda_runtime/include/cuda_fp16.h";
        install(venv, "nvidia_cuda_runtime", "cu13/include/cuda_fp16.h", "#define ANSWER 13");
        install(venv, "nvidia_cuda_runtime_cu11", header, "#define ANSWER 11");
        let wheels = "nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12";
        assert_asks_for("cuda_fp16.h", wheels);
        // The wheels of CUDA 11 and 12 overwrite each other's files.
        install(venv, "nvidia_cuda_runtime_cu12", header, "#define ANSWER 4712");
        assert!(holds(&including("cuda_fp16.h")?, "4712"));
        install(venv, "nvidia_cuda_runtime_cu11", header, "#define ANSWER 11");
        assert_asks_for("cuda_fp16.h", wheels);
        Ok(())
    });
}

#[test]
#[ignore = "needs NVRTC's wheel"]
fn the_headers_of_pyenvs_selected_python_are_found() {
    with_nvrtc("13.5", "elsewhere", |elsewhere| {
        let pyenv = elsewhere.with_file_name(".pyenv");
        for (version, answer) in [("3.12.1", 4711), ("3.12.10", 4712)] {
            let text = format!("#define ANSWER {answer}");
            install(
                &pyenv.join("versions").join(version),
                "nvidia_curand",
                "cu13/include/curand_kernel.h",
                &text,
            );
        }
        assert_asks_for("curand_kernel.h", "nvidia-curand");
        write(pyenv.join("version"), "3.12.10\n");
        assert!(holds(&including("curand_kernel.h")?, "4712"));
        write(".python-version", "3.12.1\n");
        assert!(holds(&including("curand_kernel.h")?, "4711"));
        Ok(())
    });
}

/// Changes the file's number, and not its size or its time of modification.
#[track_caller]
fn assert_change_is_seen(file: &Path, compile: impl Fn() -> Result<Image>) -> Result<()> {
    for answer in ["4711", "4711", "4712"] {
        let text = format!("#define ANSWER {answer}");
        if fs::read_to_string(file).ok().as_ref() != Some(&text) {
            write(file, text);
            fs::File::open(file)?.set_modified(std::time::UNIX_EPOCH)?;
        }
        assert!(holds(&compile()?, answer), "{} is stale", file.display());
    }
    Ok(())
}

#[test]
#[ignore = "needs NVRTC's wheel"]
fn the_cache_sees_a_change_in_any_header_that_another_includes() {
    with_nvrtc("13.5", "venv", |venv| {
        let landmark =
            install(venv, "nvidia_cuda_runtime", "cu13/include/cuda_fp16.h", "#include <nv/target>");
        let toolkit = landmark.parent().unwrap();
        assert_change_is_seen(&toolkit.join("cccl/nv/target"), || including("cuda_fp16.h"))?;

        // CCCL names some headers through a macro.
        write(toolkit.join("cccl/thrust/copy.h"), "#define SYSTEM <thrust/system.h>\n#include SYSTEM");
        assert_change_is_seen(&toolkit.join("cccl/thrust/system.h"), || including("thrust/copy.h"))?;
        let cache = venv.with_file_name(".cache/cybind/kernels");
        assert_eq!(fs::read_dir(cache)?.count(), 4, "an unchanged source was not found in the cache");

        // The user's folder may lie in the toolkit's, and have a header that the toolkit's include.
        let in_folder =
            |folder: PathBuf| move || Compiler::new().include_folder(&folder).compile(ANSWER, FUTURE);
        write(toolkit.join("mine/answer.h"), "#include \"inner.h\"");
        assert_change_is_seen(&toolkit.join("mine/inner.h"), in_folder(toolkit.join("mine")))?;
        write(venv.join("own/answer.h"), "#include <cuda_fp16.h>");
        assert_change_is_seen(&venv.join("own/nv/target"), in_folder(venv.join("own")))?;

        // One header that is linked into two folders includes another file in each.
        write(venv.join("linked/answer.h"), "#include \"a/both.h\"\n#include \"b/both.h\"");
        write(venv.join("linked/a/both.h"), "#include \"inner.h\"");
        write(venv.join("linked/a/inner.h"), "");
        fs::create_dir(venv.join("linked/b"))?;
        symlink("../a/both.h", venv.join("linked/b/both.h"))?;
        assert_change_is_seen(&venv.join("linked/b/inner.h"), in_folder(venv.join("linked")))
    });
}
