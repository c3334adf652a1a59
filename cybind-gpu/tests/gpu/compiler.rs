//! Compiling and linking, with NVIDIA's libraries and no GPU.

use std::fs::{self, FileTimes};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, SystemTime};

use cybind_gpu::{Compiler, ComputeCapability, ErrorKind, Image, ImageFormat, Result};
use test_support::{child, wheels, write};

use crate::{fails, refused};

pub const AMPERE: ComputeCapability = ComputeCapability { major: 8, minor: 0 };
pub const FUTURE: ComputeCapability = ComputeCapability { major: 99, minor: 0 };
pub const ANSWER: &str = "#include \"answer.h\"\nextern \"C\" __global__ void ask(int *x) { *x = ANSWER; }";
const HALF: &str =
    "#include <cuda_fp16.h>\nextern \"C\" __global__ void halve(__half *x) { *x = __hadd(*x, *x); }";
pub const CALLER: &str = r#"
extern __device__ int answer(int);
extern "C" __global__ void ask(int *result) { *result = answer(1000); }"#;
pub const CALLEE: &str = "__device__ int answer(int x) { return 12 * x + 345; }";

/// Runs `body` in a Python environment that has `library`, with an empty folder and a cache of its own.
#[track_caller]
pub fn with_wheel(library: &str, release: &str, body: impl FnOnce(&Path) -> Result<()>) {
    let configure = |command: &mut Command, folder: &Path| {
        wheels::activate(command, &folder.join("venv"), library, release);
        command.env("CYBIND_CACHE", folder.join("files/cache"));
    };
    child::run(release, configure, |folder| body(folder).unwrap());
}

pub fn holds(image: &Image, part: &str) -> bool {
    image.as_bytes().windows(part.len()).any(|window| window == part.as_bytes())
}

#[test]
#[ignore = "needs NVRTC's wheels"]
fn cuda_c_compiles_with_each_major() {
    for release in ["11.8", "12.9", "13.5"] {
        with_wheel("nvrtc", release, |_| {
            let compiler =
                Compiler::new().header("answer.h", "#define ANSWER (BASE + 1)").option("-DBASE=4710");
            let cubin = compiler.compile(ANSWER, AMPERE)?;
            assert_eq!((cubin.format(), cubin.log()), (ImageFormat::Cubin, ""));
            assert!(cubin.as_bytes().starts_with(b"\x7fELF") && holds(&cubin, ".text.ask"));

            let ptx = compiler.compile(ANSWER, FUTURE)?;
            assert!(ptx.format() == ImageFormat::Ptx && holds(&ptx, "4711"));
            assert!(holds(
                &compiler.clone().option("-arch=compute_75").compile(ANSWER, AMPERE)?,
                ".target sm_75"
            ));
            let ancient = ComputeCapability { major: 2, minor: 0 };
            fails(compiler.compile(ANSWER, ancient), ErrorKind::Unavailable, &["compute capability 2.0"]);

            let wrong = compiler.compile("__global__ void kernel() {\n    nothing();\n}", AMPERE);
            let error =
                fails(wrong, ErrorKind::Compile, &["does not compile", "source.cu(2)", "\"nothing\""]);
            assert!(error.log().unwrap().starts_with("source.cu(2)"));
            fails(compiler.clone().option("--fast").compile(ANSWER, AMPERE), ErrorKind::Compile, &["--fast"]);
            refused(compiler.compile("\0", AMPERE), &["the source holds a zero byte"]);

            // The second comes from the cache.
            for _ in 0..2 {
                assert!(
                    compiler.compile("__global__ void k() { int idle; }", AMPERE)?.log().contains("\"idle\"")
                );
            }
            match release {
                "11.8" => {
                    drop(fails(compiler.compile_lto(CALLEE, AMPERE), ErrorKind::Unavailable, &["12.0"]))
                }
                _ => assert_eq!(compiler.compile_lto(CALLEE, AMPERE)?.format(), ImageFormat::LtoIr),
            }
            Ok(())
        });
    }
}

#[test]
#[ignore = "needs NVRTC's wheel"]
fn the_cache_is_used_only_while_it_is_whole_and_current() {
    with_wheel("nvrtc", "13.5", |folder| {
        let cache = folder.join("cache/kernels");
        let entries = || Vec::from_iter(fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()));
        write(folder.join("include/answer.h"), "#include \"deep/inner.h\"");
        write(folder.join("include/deep/inner.h"), "#include \"number.h\"");
        let number = folder.join("include/deep/number.h");
        write(&number, "#define ANSWER 4711");
        let compiler = Compiler::new().include_folder(folder.join("include"));
        let first = compiler.compile(ANSWER, FUTURE)?;
        let [entry] = &entries()[..] else { panic!("{:?}", entries()) };

        // A hit does not write the entry again.
        fs::File::open(entry)?.set_modified(SystemTime::UNIX_EPOCH)?;
        assert_eq!(compiler.compile(ANSWER, FUTURE)?.as_bytes(), first.as_bytes());
        assert_eq!(fs::metadata(entry)?.modified()?, SystemTime::UNIX_EPOCH);

        write(&number, "#define ANSWER 4712");
        assert!(holds(&compiler.compile(ANSWER, FUTURE)?, "4712"));
        write(&number, "#define ANSWER 4711");
        let whole = fs::read(entry)?;
        let another = fs::read(entries().iter().find(|other| *other != entry).unwrap())?;
        let mut flipped = whole.clone();
        flipped[whole.len() - 20] ^= 1;
        for damaged in [&[][..], &whole[..20], &whole[..whole.len() - 1], &flipped, &another] {
            write(entry, damaged);
            assert_eq!(compiler.compile(ANSWER, FUTURE)?.as_bytes(), first.as_bytes());
            assert_eq!(fs::read(entry)?, whole);
        }

        // Where the text does not tell what decides the result, nothing is cached.
        let by_macro = ANSWER.replace("#include \"answer.h\"", "#define FILE \"answer.h\"\n#include FILE");
        compiler.compile(&by_macro, FUTURE)?;
        compiler.compile("__device__ char built[] = __TIME__;", FUTURE)?;
        Compiler::new().option(format!("-I{}", folder.join("include").display())).compile(ANSWER, FUTURE)?;
        compiler.clone().without_cache().compile(ANSWER, AMPERE)?;
        compiler.clone().cache_folder(number.join("below-a-file")).compile(ANSWER, AMPERE)?;
        assert_eq!(entries().len(), 2);
        compiler.cache_folder(folder.join("elsewhere")).compile(ANSWER, AMPERE)?;
        assert_eq!(fs::read_dir(folder.join("elsewhere"))?.count(), 1);
        Ok(())
    });
}

#[test]
#[ignore = "needs NVRTC's wheel"]
fn the_cache_drops_the_least_recently_used_entries() {
    with_wheel("nvrtc", "13.5", |folder| {
        let cache = folder.join("cache/kernels");
        // The files have holes, so they take no room.
        let old_file = |name: &str, start: &[u8], age: u64| -> Result<_> {
            write(cache.join(name), start);
            let file = fs::File::options().write(true).open(cache.join(name))?;
            file.set_len(100 << 20)?;
            file.set_times(FileTimes::new().set_accessed(SystemTime::now() - Duration::from_secs(age)))?;
            Ok(cache.join(name))
        };
        let entries = [("a", 30), ("b", 10), ("c", 20)]
            .map(|(digit, age)| old_file(&digit.repeat(64), b"", age).unwrap());
        let others = [old_file("notes", b"", 40)?, old_file(&"d".repeat(64), &[b'x'; 64], 50)?];
        Compiler::new().compile(CALLEE, FUTURE)?;
        assert_eq!(entries.map(|file| file.exists()), [false, true, true]);
        assert!(others.iter().all(|file| file.exists()));

        // Three small entries fit. The first is used again, so the fourth pushes out the second.
        let cache = folder.join("small");
        let compiler = Compiler::new().cache_folder(&cache).cache_limit(100 << 10);
        let source = |number: u32| format!("__device__ int number = {number};");
        for number in [4711, 4712, 4713, 4711, 4714] {
            compiler.compile(&source(number), FUTURE)?;
        }
        let texts = Vec::from_iter(test_support::tree(&cache).into_values());
        let is_kept = |number: &str| {
            texts.iter().any(|text| String::from_utf8_lossy(text).contains(&format!("= {number}")))
        };
        assert_eq!(["4711", "4712", "4713", "4714"].map(is_kept), [true, false, true, true]);
        Ok(())
    });
}

#[test]
#[ignore = "needs NVRTC's wheel"]
fn deeply_nested_code_compiles_on_a_thread_with_a_small_stack() {
    with_wheel("nvrtc", "13.5", |_| {
        let branches = String::from_iter(
            (1..=2000).map(|number| format!("else if (*x == {number}) *x = {};\n", number * 7919)),
        );
        let source =
            format!("extern \"C\" __global__ void pick(int *x) {{ if (*x == 0) *x = 1; {branches} }}");
        let compile = move || Compiler::new().without_cache().compile(&source, FUTURE);
        let image = thread::Builder::new().stack_size(256 << 10).spawn(compile)?.join().unwrap()?;
        assert!(holds(&image, &(2000 * 7919).to_string()));
        Ok(())
    });
}

#[test]
#[ignore = "needs NVRTC's wheel"]
fn the_toolkits_headers_are_found_beside_nvrtc() {
    // CUDA 11.8's `cuda_fp16.h` needs no third wheel.
    let configure = |command: &mut Command, folder: &Path| {
        wheels::activate(command, &folder.join("venv"), "nvrtc", "11.8");
        symlink(test_support::toolkit("11.8"), folder.join("files/runtime")).unwrap();
    };
    child::run("11.8", configure, |folder| {
        let compiler = Compiler::new().without_cache();
        fails(compiler.compile(HALF, AMPERE), ErrorKind::Compile, &["pip install nvidia-cuda-runtime-cu11"]);
        let wheel = folder.join("../venv/lib/python3.12/site-packages/nvidia/cuda_runtime");
        fs::rename(folder.join("runtime"), wheel).unwrap();
        assert!(holds(&compiler.compile(HALF, AMPERE).unwrap(), ".text.halve"));
    });
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn sources_link_with_lto() {
    with_wheel("nvjitlink", "13.5", |_| {
        let compiler = Compiler::new();
        let (caller, callee) = (compiler.compile_lto(CALLER, AMPERE)?, compiler.compile_lto(CALLEE, AMPERE)?);
        assert_eq!(unsafe { Image::from_bytes(caller.as_bytes())? }.format(), ImageFormat::LtoIr);
        let linked = compiler.link(&[&caller, &callee], AMPERE)?;
        // The callee is inlined.
        assert!(holds(&linked, ".text.ask") && !holds(&linked, ".text._Z6answeri"));

        let apart = compiler.clone().option("-rdc=true");
        let (cubin, ptx) =
            (apart.compile(CALLER, AMPERE)?, apart.option("-arch=compute_80").compile(CALLEE, AMPERE)?);
        assert!(holds(&compiler.link(&[&cubin, &ptx], AMPERE)?, ".text._Z6answeri"));

        fails(compiler.link(&[&caller], AMPERE), ErrorKind::Compile, &["do not link", "answer"]);
        assert!(compiler.link(&[&caller, &callee], FUTURE).unwrap_err().to_string().contains("99"));
        refused(compiler.link(&[], AMPERE), &["no images"]);
        refused(compiler.option("-dlto").compile(CALLEE, AMPERE), &["compile_lto"]);
        Ok(())
    });
}

#[test]
fn a_missing_library_names_its_wheel() {
    let configure = |command: &mut Command, _: &Path| {
        command.envs(
            ["DRIVER", "NVRTC", "NVJITLINK"].map(|name| (format!("CYBIND_{name}_PATH"), "/no/such.so")),
        );
    };
    child::run("without CUDA", configure, |_| {
        let (compiler, image) = (Compiler::new(), Image::from_ptx(".version 7.0").unwrap());
        fails(compiler.compile("", AMPERE), ErrorKind::Unavailable, &["pip install nvidia-cuda-nvrtc"]);
        fails(compiler.link(&[&image], AMPERE), ErrorKind::Unavailable, &["pip install nvidia-nvjitlink"]);
    });
}

#[test]
fn the_wheel_is_of_the_chosen_major() {
    let configure = |command: &mut Command, _: &Path| {
        command.env("CYBIND_CUDA_MAJOR", "12").env("CYBIND_NVRTC_PATH", "/no/such.so");
    };
    child::run("with CUDA 12", configure, |_| {
        fails(
            Compiler::new().compile("", AMPERE),
            ErrorKind::Unavailable,
            &["pip install nvidia-cuda-nvrtc-cu12"],
        );
    });
}

#[test]
fn safe_code_cannot_pass_a_binary_as_text() {
    for text in ["", "\x7fELF\x02\x01\x01 .version 7.0", ".version 7.0\0\x7fELF"] {
        refused(Image::from_ptx(text), &["not PTX"]);
    }
    refused(unsafe { Image::from_bytes(&[0xff; 64]) }, &["no cubin"]);
    assert_eq!(unsafe { Image::from_bytes(b"\n// text\0") }.unwrap().as_bytes(), b"\n// text");
}
