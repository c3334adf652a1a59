//! Modules, launches and their arguments.

use cybind_gpu::{Argument, Compiler, Dim, ErrorKind, Image, ImageFormat, Result};

use crate::compiler::{CALLEE, CALLER};
use crate::{delay, fails, kernel, refused, setup};

pub const PTX: &str = "
.version 7.0
.target sm_52
.address_size 64
.visible .entry store(.param .u64 to) {
    .reg .u64 %a;
    ld.param.u64 %a, [to];
    st.u32 [%a], 4711;
    ret;
}";

/// A fatbin of `PTX`, with the headers that nvFatbin writes under `-compress=false`.
fn fatbin() -> Vec<u8> {
    let mut text = PTX.as_bytes().to_vec();
    text.resize((text.len() + 1).next_multiple_of(8), 0);
    let len = text.len() as u32;
    let header = [0xba55ed50, 0x0010_0001, 80 + len, 0];
    let entry = [0x0101_0001, 80, len, 0, 0, 64, 0x0007_0000, 52, 0, 0, 0x11, 0, 0, 0, 0, 0, 72, 0, 0, 0];
    header.iter().chain(&entry).flat_map(|word: &u32| word.to_le_bytes()).chain(text).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_ptx_cubins_fatbins_and_linked_code_run() -> Result<()> {
    let (gpu, stream) = setup();
    let (compiler, target) = (Compiler::new().without_cache(), gpu.device().compute_capability()?);
    let stored = |image: &Image, name: &str| {
        let mut result = stream.zeros::<i32>(1)?;
        unsafe { stream.launch(&gpu.load(image)?.kernel(name)?).run((&mut result,))? };
        stream.download(&result).map(|values| (image.format(), values[0]))
    };
    assert_eq!(stored(&Image::from_ptx(PTX)?, "store")?, (ImageFormat::Ptx, 4711));
    assert_eq!(stored(&unsafe { Image::from_bytes(&fatbin())? }, "store")?, (ImageFormat::Fatbin, 4711));

    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("b.h"), "#define B 20")?;
    let source = r#"#include "a.h"
        #include <b.h>
        #include <cuda_fp16.h>
        extern "C" __global__ void sum(int *x) { *x = A + B + __half2int_rn(__float2half(C)); }"#;
    let configured =
        Compiler::new().header("a.h", "#define A 100").include_folder(folder.path()).option("-DC=3.0f");
    let configured = configured.cache_folder(folder.path().join("cache"));
    let cubin = configured.compile(source, target)?;
    assert_eq!(cubin.log(), "");
    for image in
        [&cubin, &configured.compile(source, target)?, &unsafe { Image::from_bytes(cubin.as_bytes())? }]
    {
        assert_eq!(stored(image, "sum")?, (ImageFormat::Cubin, 123));
    }

    let (caller, callee) = (compiler.compile_lto(CALLER, target)?, compiler.compile_lto(CALLEE, target)?);
    assert_eq!(stored(&compiler.link(&[&caller, &callee], target)?, "ask")?, (ImageFormat::Cubin, 12345));
    refused(gpu.load(&caller), &["Compiler::link"]);
    fails(
        gpu.load(&Image::from_ptx(&PTX.replace("st.u32", "sit.u32"))?),
        ErrorKind::Compile,
        &["line 8", "sit"],
    );
    fails(gpu.compile("nonsense"), ErrorKind::Compile, &["source.cu(1)"]);
    refused(gpu.compile("__global__ void mangled() {}")?.kernel("mangled"), &["`mangled`", "extern \"C\""]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_globals_are_buffers() -> Result<()> {
    let (gpu, stream) = setup();
    let module = gpu.compile(
        r#"__constant__ int weights[3] = {1, 2, 3};
        __device__ int total;
        extern "C" __global__ void sum() { total = weights[0] + weights[1] + weights[2]; }"#,
    )?;
    let (mut weights, total, sum) =
        (module.global::<i32>("weights")?, module.global::<i32>("total")?, module.kernel("sum")?);
    refused(module.global::<i64>("weights"), &["`weights`", "12 bytes"]);
    refused(module.global::<i32>("absent"), &["no global `absent`"]);
    refused(stream.copy(&module.global("weights")?, &mut weights), &["overlap"]);
    drop(module);

    assert_eq!(stream.download(&weights)?, [1, 2, 3]);
    stream.fill(weights.slice_mut(1..)?, 50)?;
    unsafe { stream.launch(&sum).run(())? };
    drop((sum, weights));
    assert_eq!(stream.download(&total)?, [101]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_launch_is_ordered_with_the_globals_that_its_kernel_names() -> Result<()> {
    let (gpu, stream) = setup();
    let (other, slow_add) = (gpu.stream()?, kernel(&gpu, "slow_add"));
    let source = r#"__constant__ int step = 1;
        __device__ int total;
        extern "C" __global__ void count() { total += step; }"#;
    let target = gpu.device().compute_capability()?;
    for compiler in [Compiler::new(), Compiler::new().option("-arch=compute_75")] {
        let module = gpu.load(&compiler.compile(source, target)?)?;
        let count = module.kernel("count")?;
        let graph = gpu.capture(|capture| unsafe { capture.launch(&count).run(()) })?;
        delay(&stream, &slow_add);
        unsafe { stream.launch(&count).run(())? };
        other.fill(&mut module.global("step")?, 10)?;
        delay(&other, &slow_add);
        other.fill(&mut module.global("step")?, 100)?;
        stream.replay(&graph)?;
        assert_eq!(other.download(&module.global::<i32>("total")?)?, [101]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_launch_has_the_shape_that_was_asked_for() -> Result<()> {
    let (gpu, stream) = setup();
    let module = gpu.compile(
        r#"__device__ void report(dim3 *x) { x[0] = gridDim; x[1] = blockDim; }
        extern "C" __global__ void shape(dim3 *x) { report(x); }
        extern "C" __global__ void __launch_bounds__(64) narrow(dim3 *x) { report(x); }"#,
    )?;
    let (shape, narrow) = (module.kernel("shape")?, module.kernel("narrow")?);
    let (launch, one) = (stream.launch(&shape), [1, 1, 1]);
    for (launch, expected) in [
        (launch, [one, one]),
        (launch.grid((2, 3)).block([4, 5]), [[2, 3, 1], [4, 5, 1]]),
        (launch.grid((2, 3, 4)).block([7, 6, 5]), [[2, 3, 4], [7, 6, 5]]),
        (launch.grid(9).block(Dim { x: 1, y: 2, z: 3 }), [[9, 1, 1], [1, 2, 3]]),
        (launch.grid(9usize).block((2usize, 3)), [[9, 1, 1], [2, 3, 1]]),
        (launch.elements(513), [[3, 1, 1], [256, 1, 1]]),
        (launch.elements(512).block(32), [[16, 1, 1], [32, 1, 1]]),
        (launch.elements(0), [[0; 3]; 2]),
        (stream.launch(&narrow).elements(65), [[2, 1, 1], [64, 1, 1]]),
    ] {
        let mut seen = stream.zeros::<[u32; 3]>(2)?;
        unsafe { launch.run((&mut seen,))? };
        assert_eq!(stream.download(&seen)?, expected);
    }
    for launch in [launch.grid((1usize << 32) + 1), launch.block(-1), launch.cluster([1, -2])] {
        refused(unsafe { launch.run((0u64,)) }, &["negative, or too large"]);
    }
    refused(unsafe { launch.elements(usize::MAX).run((0u64,)) }, &["more blocks"]);
    refused(unsafe { launch.elements(1).block(0).run((0u64,)) }, &["launching `shape`"]);
    assert_eq!((narrow.name(), narrow.resources().max_threads_per_block), ("narrow", 64));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_kind_of_argument_arrives() -> Result<()> {
    let (gpu, stream) = setup();
    let source = r#"struct Pair { float x, y; };
        extern "C" __global__ void sum(double *to, char a, double b, bool c, Pair d, const int *e, const int *f,
                                       const int *g, const int *h, const int *i, const int *j) {
            *to += a + b + c + d.x * d.y + *e + *f + *g + *h + *i + *j;
        }"#;
    let sum = gpu.compile(source)?.kernel("sum")?;
    let (buffer, mut other) = (stream.upload(&[100, 200, 400])?, stream.upload(&[800])?);
    let (mut pinned, mut managed) = (gpu.pinned::<i32>(1)?, gpu.managed::<i32>(1)?);
    (pinned.host_mut()?[0], managed.host_mut()?[0]) = (1600, 3200);
    let (second, third, other) = (buffer.slice(1..)?, buffer.slice(2..)?, other.slice_mut(..)?);
    let mut total = stream.zeros::<f64>(1)?;
    let launch = stream.launch(&sum);
    unsafe {
        let to = &mut total.slice_mut(..)?;
        launch.run((to, 2i8, 0.5, true, [3f32, 4.0], &buffer, second, &third, &other, &pinned, &managed))?;
        let list: &mut [&mut dyn Argument] = &mut [
            &mut &mut total,
            &mut 0i8,
            &mut 0.25,
            &mut false,
            &mut [0f32; 2],
            &mut &buffer,
            &mut &buffer,
            &mut &buffer,
            &mut &buffer,
            &mut &mut pinned,
            &mut &mut managed,
        ];
        launch.run(list)?;
    }
    assert_eq!(stream.download(&total)?, [6315.5 + 5200.25]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_wrong_arguments_name_the_parameter() -> Result<()> {
    let (gpu, stream) = setup();
    let (add, mut data) = (kernel(&gpu, "add"), stream.zeros::<u32>(1)?);
    let launch = stream.launch(&add);
    unsafe {
        refused(
            launch.run((&mut data, 1u32, 1u32)),
            &["parameter 2 of 3 of kernel `add` has 8 bytes", "(u32) has 4"],
        );
        refused(launch.run((0u64, 0usize, &data)), &["parameter 3 of 3", "(pointer) has 8"]);
        refused(launch.run((&mut data, 1usize)), &["has 3 parameters", "got 2"]);
        refused(launch.elements(0).run((&mut data, 1usize, 1u32, 1u32)), &["has 3 parameters", "got 4"]);
        refused(launch.run(()), &["got 0"]);
    }
    assert_eq!(stream.download(&data)?, [0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_block_can_have_all_the_shared_memory() -> Result<()> {
    let (gpu, stream) = setup();
    let source = r#"extern "C" __global__ void sum(unsigned long long *to, unsigned count) {
        extern __shared__ unsigned values[];
        __shared__ unsigned first[64];
        first[threadIdx.x] = 1;
        for (unsigned i = threadIdx.x; i < count; i += blockDim.x) values[i] = i;
        __syncthreads();
        for (unsigned i = threadIdx.x; i < count; i += blockDim.x) atomicAdd(to, values[count - 1 - i] * first[63 - i % 64]);
    }"#;
    let sum = gpu.compile(source)?.kernel("sum")?;
    let (properties, resources) = (gpu.device().properties()?, sum.resources());
    assert!(resources.static_shared_memory == 256 && resources.local_memory == 0 && resources.registers > 0);
    let most = properties.max_shared_memory_per_block - 256;
    let (count, mut total) = (most as u64 / 4, stream.zeros::<u64>(1)?);
    let launch = stream.launch(&sum).block(64);
    unsafe { launch.shared_memory(most).run((&mut total, count as u32))? };
    assert_eq!(stream.download(&total)?, [(0..count).sum::<u64>()]);
    for bytes in [most + 1, 1 << 32] {
        refused(unsafe { launch.shared_memory(bytes).run((&mut total, 0u32)) }, &[&most.to_string()]);
    }

    assert_eq!(sum.occupancy(64, most)?.blocks, properties.multiprocessors);
    let best = sum.best_occupancy(0)?;
    assert_eq!(best.block * best.blocks_per_multiprocessor, properties.max_threads_per_multiprocessor);
    refused(sum.occupancy(0, 0), &["0 threads"]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU of compute capability 9.0"]
fn gpu_blocks_work_together_in_clusters_and_cooperatively() -> Result<()> {
    let (gpu, stream) = setup();
    let module = gpu.compile(
        r#"extern "C" __global__ void ranks(unsigned *to) { to[blockIdx.x] = __clusterRelativeBlockRank(); }
        // It ends only if all blocks run at once.
        extern "C" __global__ void meet(unsigned *arrived) {
            if (threadIdx.x == 0) for (atomicAdd(arrived, 1); atomicAdd(arrived, 0) < gridDim.x;) {}
        }"#,
    )?;
    let (ranks, meet) = (module.kernel("ranks")?, module.kernel("meet")?);
    let mut seen = stream.zeros::<u32>(8)?;
    unsafe { stream.launch(&ranks).elements(5).block(1).cluster(4).run((&mut seen,))? };
    assert_eq!(stream.download(&seen)?, [0, 1, 2, 3, 0, 1, 2, 3]);
    unsafe { stream.launch(&ranks).grid(8).cluster(2).cooperative().run((&mut seen,))? };
    assert_eq!(stream.download(&seen)?, [0, 1, 0, 1, 0, 1, 0, 1]);
    refused(unsafe { stream.launch(&ranks).grid(5).cluster(4).run((&mut seen,)) }, &["launching `ranks`"]);
    refused(unsafe { stream.launch(&ranks).cluster(0).run((&mut seen,)) }, &["a cluster cannot"]);

    let (fit, mut arrived) = (meet.occupancy(1024, 0)?.blocks, stream.zeros::<u32>(1)?);
    let launch = stream.launch(&meet).block(1024).cooperative();
    unsafe { launch.grid(fit).run((&mut arrived,))? };
    assert_eq!(stream.download(&arrived)?, [fit]);
    refused(unsafe { launch.grid(fit + 1).run((&mut arrived,)) }, &["COOPERATIVE_LAUNCH_TOO_LARGE"]);
    Ok(())
}
