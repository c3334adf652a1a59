//! Dropping a handle frees it, in whichever order parents and children go.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::ptr::null_mut;

use cybind_cuda::cusparse::{self, sys};
use cybind_cuda::{Error, Result, driver, nvrtc};
use test_support::specs::SPECS;
use test_support::wheels::in_venv;

use super::in_own_process;
use super::samples::{Kind, ON_A_GPU, ON_SOME_GPUS, Sample, WITHOUT_A_GPU};
use super::sweep::assert_none_crashes;
use crate::device::{DeviceArray, use_gpu};
use crate::leak_per_call;

/// These have tests of their own.
const CHILDREN: [&str; 1] = ["cusparse::SpMmOpPlan"];

#[test]
fn every_type_of_the_specs_has_a_sample() {
    let kinds = [WITHOUT_A_GPU, ON_A_GPU, ON_SOME_GPUS].into_iter().flatten();
    let sampled = BTreeSet::from_iter(kinds.map(|kind| kind.name).chain(CHILDREN));
    for spec in SPECS.iter() {
        for name in spec.table.get("handle").iter().flat_map(|types| types.as_table().unwrap().keys()) {
            assert!(
                sampled.contains(&*format!("{}::{name}", spec.name)),
                "{}::{name} has no sample",
                spec.name
            );
        }
    }
}

fn assert_none_leaks(is_wanted: impl Fn(&Kind) -> bool) {
    let leak = |kind: &Kind| (kind.name, leak_per_call(|| kind.make_and_drop().expect(kind.name)));
    let leaks = Vec::from_iter(WITHOUT_A_GPU.iter().filter(|kind| is_wanted(kind)).map(leak));
    println!("{} types were made and dropped.", leaks.len());
    assert_eq!(Vec::from_iter(leaks.iter().filter(|(_, bytes)| *bytes > 0)), [&("", 0); 0]);
}

#[test]
#[ignore = "needs a whole toolkit's wheels, and cuDNN's"]
fn making_and_dropping_leaks_nothing() {
    in_venv("cublaslt", "13.5", || {
        assert_none_leaks(|kind| !kind.name.starts_with("cudnn"));
        // The measure does see a handle that nothing destroys.
        assert!(leak_per_call(|| _ = cusparse::MatDescr::new().unwrap().into_raw()) > 0);
    });
    in_venv("cudnn", "9.29", || assert_none_leaks(|kind| kind.name.starts_with("cudnn")));
}

#[test]
#[ignore = "needs a GPU that no other process uses, so run it alone"]
fn gpu_making_and_dropping_gives_the_memory_back() {
    in_own_process(|| {
        use_gpu();
        let free_after_rounds = |kind: &Kind| {
            (0..4).for_each(|_| kind.make_and_drop().expect(kind.name));
            driver::mem_get_info().unwrap().0
        };
        for kind in ON_A_GPU {
            if let Err(Error::Load(error)) = kind.make_and_drop() {
                println!("{}: not measured: {error}", kind.name);
                continue;
            }
            let (before, after) = (free_after_rounds(kind), free_after_rounds(kind));
            assert!(after >= before, "{}: {before} bytes were free, and then {after}", kind.name);
        }
        for kind in ON_SOME_GPUS {
            println!("{}: {:?}", kind.name, kind.make_and_drop().map_err(|error| error.to_string()));
        }
    });
}

/// Safe code can do this, by dropping the last `Context` of cybind-gpu.
#[test]
#[ignore = "needs a GPU"]
fn gpu_a_handle_outlives_the_release_of_the_primary_context() {
    in_own_process(|| {
        // Each type gets a process of its own, because another library could keep the context alive.
        for kind in ON_A_GPU.iter().filter(|it| it.name.ends_with("Handle") || it.name.starts_with("cufft")) {
            assert_none_crashes(&[kind.name.to_owned()], |_, note| {
                use_gpu();
                let mut object = match (kind.make)() {
                    Err(Error::Load(error)) => return println!("{}: not tried: {error}", kind.name),
                    made => made.unwrap(),
                };
                let device = driver::device_get(0).unwrap();
                unsafe { driver::device_primary_ctx_release(device).unwrap() };
                let (_, is_active) = driver::device_primary_ctx_get_state(device).unwrap();
                println!("{} keeps the context: {is_active:?}", kind.name);
                if let Some(plan) = object.downcast_mut::<cybind_cuda::cufft::Plan>() {
                    note(&"the plan's methods");
                    let property = cybind_cuda::cufft::sys::NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT;
                    let _ = (plan.set_auto_allocation(0), plan.set_property_int64(property, 1));
                    let _ = (plan.property_int64(property), plan.reset_property(property));
                }
                note(&"the drop");
                drop(object);
            });
        }
    });
}

fn operator(source: &CStr) -> Result<Vec<u8>> {
    let mut program = nvrtc::Program::new(source, None, &[], &[])?;
    program.compile(&[c"-arch=compute_80", c"-rdc=true", c"-dlto"])?;
    program.ltoir()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_plan_outlives_the_variables_that_it_was_made_from() -> Result<()> {
    use_gpu();
    let add = operator(c"__device__ float add_op(float a, float b) { return a + b; }")?;
    let multiply = operator(c"__device__ float mul_op(float a, float b) { return a * b; }")?;
    let epilogue = operator(c"__device__ float epilogue(float a, float b) { return a; }")?;
    let (offsets, columns) = (DeviceArray::new(&[0, 1, 2]), DeviceArray::new(&[1, 0]));
    let (values, b_values) = (DeviceArray::new(&[2.0f32, 3.0]), DeviceArray::new(&[1.0f32, 2.0, 3.0, 4.0]));
    for parents_go_first in [true, false] {
        let (mut handle, c_values) = (cusparse::Handle::sample()?, DeviceArray::<f32>::zeroed(4));
        let (real, index, plain) =
            (sys::CUDA_R_32F, sys::CUSPARSE_INDEX_32I, sys::CUSPARSE_OPERATION_NON_TRANSPOSE);
        unsafe {
            let (offsets, columns, values) =
                (offsets.ptr().cast(), columns.ptr().cast(), values.ptr().cast());
            let base = sys::CUSPARSE_INDEX_BASE_ZERO;
            let a = cusparse::SpMatDescr::csr(2, 2, 2, offsets, columns, values, index, index, base, real)?;
            let dense = |values: *mut f32| {
                cusparse::DnMatDescr::new(2, 2, 2, values.cast(), real, sys::CUSPARSE_ORDER_ROW)
            };
            let (b, c, algorithm) =
                (dense(b_values.ptr())?, dense(c_values.ptr())?, sys::CUSPARSE_SPMM_OP_ALG_DEFAULT);
            let (plan, bytes) = cusparse::SpMmOpPlan::new(
                &handle, plain, plain, &a, &b, &c, real, algorithm, &add, &multiply, &epilogue,
            )?;
            assert!(handle.set_pointer_mode(sys::CUSPARSE_POINTER_MODE_HOST).is_err());
            let parents = (!parents_go_first).then_some((handle, a, b, c));

            let workspace = DeviceArray::<u8>::zeroed(bytes);
            cusparse::spmm_op(plan.as_raw(), workspace.ptr().cast())?;
            assert_eq!(c_values.read(), [6.0, 8.0, 3.0, 6.0]);
            assert_eq!(plan.parent().stream()?, null_mut());
            drop(plan);
            if let Some((mut handle, ..)) = parents {
                handle.set_pointer_mode(sys::CUSPARSE_POINTER_MODE_HOST)?;
            }
        }
    }
    Ok(())
}
