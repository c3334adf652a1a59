//! Arguments beyond buffers and numbers: options, lists, tables of pointers and tensor maps.

use cybind_gpu::{ArgumentList, Arguments, Launch, Result};

use crate::driver::{self, sys};
use crate::{add, kernel, refused, setup};

const SOURCE: &str = r#"
extern "C" __global__ void pick(const unsigned *from, unsigned otherwise, unsigned *to) {
    if (to) *to = from ? *from : otherwise;
}
struct Table { const unsigned **inputs; size_t count; unsigned *total; };
extern "C" __global__ void sum(Table table) {
    for (size_t i = 0; i < table.count; i++) *table.total += *table.inputs[i];
}"#;

/// A function that was written before arguments had kinds.
unsafe fn pass_on(launch: Launch<'_>, arguments: impl Arguments) -> Result<()> {
    unsafe { launch.run(arguments) }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_an_option_is_a_pointer_that_may_be_null() -> Result<()> {
    let (gpu, stream) = setup();
    let pick = gpu.compile(SOURCE)?.kernel("pick")?;
    let (launch, mut from, mut to) = (stream.launch(&pick), stream.zeros::<u32>(1)?, stream.zeros::<u32>(4)?);
    add(&gpu.stream()?, &kernel(&gpu, "slow_add"), &mut from, 5)?;
    unsafe {
        for (index, from) in [Some(&from), None].into_iter().enumerate() {
            launch.run((from, 7, Some(to.slice_mut(index..)?)))?;
        }
        launch.run((&from, 0, None::<&mut cybind_gpu::Buffer<u32>>))?;
        pass_on(launch, (&from, 0u32, to.slice_mut(2..)?))?;
        let mut list = ArgumentList::new();
        list.push(None::<&cybind_gpu::Buffer<u32>>).push(8u32);
        refused(launch.run(&list), &["has 3 parameters", "got 2"]);
        list.push(Some(to.slice_mut(3..)?));
        assert_eq!(format!("{list:?}"), r#"["pointer", "u32", "pointer"]"#);
        launch.run(list)?;
    }
    assert_eq!(stream.download(&to)?, [5, 7, 5, 8]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_declared_memory_is_ordered_like_an_argument() -> Result<()> {
    let (gpu, stream) = setup();
    let (other, slow_add, sum) =
        (gpu.stream()?, kernel(&gpu, "slow_add"), gpu.compile(SOURCE)?.kernel("sum")?);
    let mut inputs: Vec<_> = (1..=20u32).map(|number| stream.upload(&[number])).collect::<Result<_>>()?;
    let mut total = stream.zeros::<u32>(1)?;
    add(&other, &slow_add, &mut inputs[13], 1000)?;

    let mut list = ArgumentList::new();
    let table = stream.upload(&Vec::from_iter(inputs.iter().map(|input| list.reads(input))))?;
    let value = [list.reads(&table), inputs.len() as u64, list.writes(&mut total)];
    list.push(value);
    unsafe { stream.launch(&sum).run(&list)? };
    let graph = gpu.capture(|capture| unsafe { capture.launch(&sum).run(&list) })?;
    add(&other, &slow_add, &mut inputs[2], 5000)?;
    drop((inputs, table));
    stream.replay(&graph)?;
    assert_eq!(other.download(&total)?, [1210 + 6210]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU of compute capability 9.0"]
fn gpu_a_tensor_map_loads_a_tile() -> Result<()> {
    let source = r#"struct alignas(64) TensorMap { char opaque[128]; };
    extern "C" __global__ void tile(const __grid_constant__ TensorMap map, unsigned *to) {
        __shared__ alignas(128) unsigned values[8];
        __shared__ unsigned long long barrier;
        unsigned at = __cvta_generic_to_shared(values), done = __cvta_generic_to_shared(&barrier);
        asm volatile("{ .reg .pred p; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;"
            "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 32;"
            "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {4, 1}], [%1];"
            "again: mbarrier.try_wait.parity.shared.b64 p, [%1], 0; @!p bra again; }"
            :: "r"(at), "r"(done), "l"(&map) : "memory");
        for (int i = 0; i < 8; i++) to[i] = values[i];
    }"#;
    let (gpu, stream) = setup();
    let tile = gpu.compile(source)?.kernel("tile")?;
    let (matrix, mut to) = (stream.upload(&Vec::from_iter(0..32u32))?, stream.zeros::<u32>(16)?);
    let mut list = ArgumentList::new();
    unsafe {
        let map = driver::tensor_map_encode_tiled(
            sys::CU_TENSOR_MAP_DATA_TYPE_UINT32,
            list.reads(&matrix) as _,
            &[8, 4],
            [32].as_ptr(),
            &[4, 2],
            &[1, 1],
            sys::CU_TENSOR_MAP_INTERLEAVE_NONE,
            sys::CU_TENSOR_MAP_SWIZZLE_NONE,
            sys::CU_TENSOR_MAP_L2_PROMOTION_NONE,
            sys::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )?;
        stream.launch(&tile).run((map, &mut to))?;
        stream.launch(&tile).run(&*list.push(map).push(to.slice_mut(8..)?))?;
    }
    assert_eq!(stream.download(&to)?, [12, 13, 14, 15, 20, 21, 22, 23].repeat(2));
    Ok(())
}
