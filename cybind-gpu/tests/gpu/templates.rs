//! Kernels and globals with C++ names, and the headers and targets that such code needs.

use cybind_gpu::{Compiler, ComputeCapability, ErrorKind, Kernel, Result, Stream};
use test_support::{wheels, write};

use crate::compiler::{AMPERE, CALLEE, FUTURE, holds, with_wheel};
use crate::vector_clocks::with_vector_clocks_and;
use crate::{fails, refused, setup};

const SOURCE: &str = r#"#include <cstdint>
// NVRTC makes a global of each of these constants, which the code does not use.
constexpr int ONE = 1;
template <typename T> struct Size { static constexpr int bytes = sizeof(T); };
template <typename T, int N = 1> __global__ void size(std::uint32_t *to) { *to = ONE * N * Size<T>::bytes; }
namespace model { __global__ void step(uint32_t *to) { *to = 77; } }"#;

const WITH_A_GLOBAL: &str = r#"namespace model { __device__ unsigned base; }
template <typename T> __global__ void size(unsigned *to) { *to = model::base + sizeof(T); }"#;

const HOPPER: ComputeCapability = ComputeCapability { major: 9, minor: 0 };
const NEEDS_SM_90A: &str = r#"extern "C" __global__ void fence(unsigned *to) { asm volatile("wgmma.fence.sync.aligned;"); *to = 90; }"#;

fn stored(stream: &Stream, kernel: &Kernel) -> Result<u32> {
    let mut result = stream.zeros::<u32>(1)?;
    unsafe { stream.launch(kernel).block(128).run((&mut result,))? };
    Ok(stream.download(&result)?[0])
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_template_is_instantiated_by_its_name() -> Result<()> {
    let (gpu, stream) = setup();
    let module = gpu.compile(SOURCE)?;
    for (name, expected) in
        [("size<float>", 4), ("size<double, 3>", 24), ("model::step", 77), ("size<float>", 4)]
    {
        let kernel = module.kernel(name)?;
        assert_eq!((stored(&stream, &kernel)?, kernel.name()), (expected, name));
    }
    assert_eq!(module.kernel("size<float>")?.as_raw(), module.kernel("size<float>")?.as_raw());
    fails(module.kernel("size<nothing>"), ErrorKind::Compile, &["instantiating `size<nothing>`"]);
    refused(
        unsafe { stream.launch(&module.kernel("size<char>")?).run(()) },
        &["`size<char>` has 1 parameters"],
    );

    refused(gpu.compile(WITH_A_GLOBAL)?.kernel("size<short>"), &["second copy", "Compiler::instantiate"]);
    let compiler = Compiler::new().instantiate("size<short>").instantiate("&model::base");
    let module = gpu.load(&compiler.compile(WITH_A_GLOBAL, gpu.device().compute_capability()?)?)?;
    stream.fill(&mut module.global("model::base")?, 100u32)?;
    assert_eq!(stored(&stream, &module.kernel("size<short>")?)?, 102);
    Ok(())
}

#[test]
#[ignore = "needs a GPU of compute capability 9.0"]
fn gpu_linked_code_keeps_its_variant_and_its_names() -> Result<()> {
    let (gpu, stream) = setup();
    let (variant, plain) = (Compiler::new().option("-arch=sm_90a"), Compiler::new().instantiate("size<int>"));
    let images = [&variant.compile_lto(NEEDS_SM_90A, HOPPER)?, &plain.compile_lto(SOURCE, HOPPER)?];
    // The second round comes from the cache.
    for _ in 0..2 {
        let module = gpu.load(&Compiler::new().link(&images, HOPPER)?)?;
        assert_eq!(
            [stored(&stream, &module.kernel("fence")?)?, stored(&stream, &module.kernel("size<int>")?)?],
            [90, 4]
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn link_reaches_the_variant_of_its_images() {
    with_wheel("nvjitlink", "13.5", |_| {
        let compiler = Compiler::new();
        let lto = compiler.clone().option("-arch=sm_90a").compile_lto(NEEDS_SM_90A, HOPPER)?;
        let ptx = compiler.clone().option("--gpu-architecture=compute_90a").compile(NEEDS_SM_90A, HOPPER)?;
        let text = cybind_gpu::Image::from_ptx(str::from_utf8(ptx.as_bytes()).unwrap())?;
        for image in [&lto, &text] {
            assert!(holds(&compiler.link(&[image], HOPPER)?, ".text.fence"));
        }
        // An option for another architecture does not take the target's place.
        let older = compiler.option("-arch=compute_75");
        assert!(holds(
            &older.link(&[&older.clone().option("-rdc=true").compile(CALLEE, AMPERE)?], AMPERE)?,
            "sm_80"
        ));
        Ok(())
    });
}

#[test]
#[ignore = "needs NVRTC's wheels"]
fn the_standard_integers_and_instances_compile_with_each_major() {
    let integers = r#"#include <stdint.h>
        #include <cstdint>
        static_assert(sizeof(std::int64_t) == 8 && sizeof(uintptr_t) == sizeof(void *) && int8_t(-1) < 0, "");
        static_assert(uint16_t(-1) == UINT16_MAX && INT32_MIN + INT32_MAX == -1 && size_t(-1) == SIZE_MAX, "");
        #if UINT64_C(1) << 63 != INT64_MAX + UINT64_C(1)
        #error
        #endif"#;
    for release in ["11.8", "12.9", "13.5"] {
        with_wheel("nvrtc", release, |folder| {
            let compiler = Compiler::new().option("-std=c++17");
            assert_eq!(compiler.compile(integers, AMPERE)?.log(), "");
            write(folder.join("own/stdint.h"), "#define ANSWER 4711");
            let own = Compiler::new().include_folder(folder.join("own"));
            assert!(holds(&own.compile("#include <stdint.h>\n__device__ int x = ANSWER;", FUTURE)?, "4711"));

            // Each instance has an entry of its own in the cache.
            for (name, symbol) in
                [("size<float>", "_Z4sizeIfLi1E"), ("size<char>", "_Z4sizeIcLi1E")].repeat(2)
            {
                assert!(holds(&compiler.clone().instantiate(name).compile(SOURCE, AMPERE)?, symbol));
            }
            fails(
                compiler.instantiate("absent<int>").compile(SOURCE, AMPERE),
                ErrorKind::Compile,
                &["absent"],
            );
            Ok(())
        });
    }
}

#[test]
#[ignore = "needs NVRTC's wheels"]
fn an_instance_may_copy_nvidias_constants_and_no_other_global() {
    with_vector_clocks_and(
        |command, folder| {
            wheels::activate(command, &folder.join("venv"), "nvrtc", "13.5");
            command.env("CYBIND_CACHE", folder.join("files/cache"));
        },
        |gpu, _| {
            let instance = |declaration: &str, value: &str| {
                let source = format!(
                    "{declaration}\n template <typename T> __global__ void read(T *to) {{ *to = {value}; }}
                     __global__ void first(double *to) {{ *to = {value}; }}"
                );
                gpu.load(&Compiler::new().compile(&source, AMPERE)?)?.kernel("read<float>")
            };
            for (declaration, name) in [
                ("namespace model { __device__ int cubic_weights; }", "model::cubic_weights"),
                ("namespace model { __device__ int cub; }", "model::cub"),
                ("namespace model { namespace thrust { __device__ int x; } }", "model::thrust::x"),
                ("namespace cuda { __device__ int counter; }", "cuda::counter"),
                ("__device__ int __steps;", "__steps"),
                ("__device__ int my_precalc_xorwow_matrix;", "my_precalc_xorwow_matrix"),
                ("namespace { __device__ int hidden; }", "hidden"),
            ] {
                refused(instance(declaration, &format!("{name}++")), &["second copy"]);
            }
            // These name the compiler's tables and texts, and a constant in a namespace of libcu++.
            instance("", "(assert(*to), sin(double(*to)) + sinf(*to))")?;
            instance(
                "namespace cuda { namespace std { __device__ const int ignore = 0; } }",
                "size_t(&cuda::std::ignore)",
            )?;
            Ok(())
        },
    );
}
