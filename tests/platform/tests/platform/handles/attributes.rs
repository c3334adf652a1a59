//! Typed attributes, against the sizes and the values that the libraries report.

use std::any::type_name;

use cybind_cuda::cublaslt::{self, Handle, MatmulDesc, MatmulPreference, MatrixLayout, attribute, sys};
use cybind_cuda::handles::{Attribute, Writable};
use cybind_cuda::{Error, Result};
use test_support::wheels::in_venv;

use super::arguments::{Arguments, call_with_extremes};
use super::in_own_process;
use super::samples::Sample;
use super::sweep::assert_none_crashes;
use crate::device::{DeviceArray, use_gpu};
use crate::matrices::{Matrix, product};

/// The descriptors of one product.
struct Problem {
    product: MatmulDesc,
    layout: MatrixLayout,
    preference: MatmulPreference,
    transform: cublaslt::MatrixTransformDesc,
    emulation: Result<cublaslt::EmulationDesc>,
    algorithm: sys::cublasLtMatmulAlgo_t,
}

impl Problem {
    fn new() -> Self {
        Self {
            product: Sample::sample().unwrap(),
            layout: Sample::sample().unwrap(),
            preference: Sample::sample().unwrap(),
            transform: Sample::sample().unwrap(),
            emulation: Sample::sample(),
            algorithm: Default::default(),
        }
    }
}

/// An enum of attributes.
trait Key: Copy + 'static {
    fn reported_size(self, problem: &Problem) -> Result<usize>;
    fn get<T, A>(attribute: Attribute<Self, T, A>, problem: &Problem) -> Result<T>;
    fn set<T: Copy>(_: Attribute<Self, T, Writable>, _: &mut Problem, _: T) {}
}

macro_rules! of_descriptors {
    ($($key:ident, $get:ident, |$problem:ident| $object:expr, $changed:expr;)*) => {$(
        impl Key for sys::$key {
            fn reported_size(self, $problem: &Problem) -> Result<usize> {
                unsafe { cublaslt::$get($object.as_raw(), self, &mut []) }
            }
            fn get<T, A>(attribute: Attribute<Self, T, A>, $problem: &Problem) -> Result<T> {
                $object.get(attribute)
            }
            fn set<T: Copy>(attribute: Attribute<Self, T, Writable>, $problem: &mut Problem, value: T) {
                let _ = $changed.set(attribute, value);
            }
        }
    )*};
}

of_descriptors! {
    cublasLtMatrixLayoutAttribute_t, matrix_layout_get_attribute, |it| it.layout, it.layout;
    cublasLtMatmulDescAttributes_t, matmul_desc_get_attribute, |it| it.product, it.product;
    cublasLtMatmulPreferenceAttributes_t, matmul_preference_get_attribute, |it| it.preference, it.preference;
    cublasLtMatrixTransformDescAttributes_t, matrix_transform_desc_get_attribute, |it| it.transform, it.transform;
    cublasLtEmulationDescAttributes_t, emulation_desc_get_attribute, |it| it.emulation.as_ref().unwrap(), it.emulation.as_mut().unwrap();
}

macro_rules! of_algorithms {
    ($($key:ident, $get:ident;)*) => {$(
        impl Key for sys::$key {
            fn reported_size(self, problem: &Problem) -> Result<usize> {
                unsafe { cublaslt::$get(&problem.algorithm, self, &mut []) }
            }
            fn get<T, A>(attribute: Attribute<Self, T, A>, problem: &Problem) -> Result<T> {
                unsafe { attribute::$get(&problem.algorithm, attribute) }
            }
        }
    )*};
}

of_algorithms! {
    cublasLtMatmulAlgoCapAttributes_t, matmul_algo_cap_get_attribute;
    cublasLtMatmulAlgoConfigAttributes_t, matmul_algo_config_get_attribute;
}

/// Compares the size of each attribute that `is_wanted` and that the loaded release has, and counts them.
fn compare_sizes(problem: &Problem, is_wanted: impl Fn(&str) -> bool) -> usize {
    type Compare = Box<dyn Fn(&Problem) -> bool>;
    fn entry<K: Key, T: 'static, A: 'static>(attribute: Attribute<K, T, A>) -> (&'static str, Compare) {
        let compare = move |problem: &Problem| {
            if let Err(Error::Load(error)) = K::get(attribute, problem)
                .map(drop)
                .inspect_err(|error| assert!(error.code().is_none(), "{attribute:?}: {error}"))
            {
                assert!(error.to_string().contains("It needs CUDA 1"), "{error}");
                return false;
            }
            let reported = attribute.key().reported_size(problem).unwrap();
            if type_name::<T>().contains("Vec<") {
                assert_eq!(reported % 4, 0, "{attribute:?}");
            } else {
                assert_eq!(size_of::<T>(), reported, "{attribute:?}");
            }
            true
        };
        (attribute.name(), Box::new(compare))
    }
    let entries = listed!(cublaslt, attributes);
    entries.iter().filter(|(name, compare)| is_wanted(name) && compare(problem)).count()
}

#[test]
#[ignore = "needs cuBLAS's oldest and newest wheels"]
fn each_attribute_has_the_size_that_the_library_reports() {
    // An algorithm has no capabilities until a GPU has initialised it.
    let needs_no_gpu = |name: &str| !name.contains("_ALGO_CAP_");
    in_venv("cublaslt", "11.8", || {
        let problem = Problem::new();
        assert_eq!(
            compare_sizes(&problem, |name| needs_no_gpu(name) && !name.contains("_EMULATION_DESC_")),
            55
        );
        // 11.8 uses this attribute's number for its `SM_COUNT_TARGET`.
        let error = Problem::new()
            .preference
            .set(attribute::MATMUL_PREF_GROUPED_AVERAGE_REDUCTION_DIM, 1)
            .unwrap_err();
        for part in [
            "CUBLASLT_MATMUL_PREF_GROUPED_AVERAGE_REDUCTION_DIM",
            "It needs CUDA 13.1 or later",
            "(CUDA 11.8)",
        ] {
            assert!(error.to_string().contains(part), "{error}");
        }
    });
    in_venv("cublaslt", "13.5", || assert_eq!(compare_sizes(&Problem::new(), needs_no_gpu), 82));
}

#[forbid(unsafe_code)]
fn transposed_product() -> Result<MatmulDesc> {
    let mut product = MatmulDesc::new(sys::CUBLAS_COMPUTE_32F, sys::CUDA_R_32F)?;
    assert_eq!(product.get(attribute::MATMUL_DESC_TRANSA)?, sys::CUBLAS_OP_N);
    product.set(attribute::MATMUL_DESC_TRANSA, sys::CUBLAS_OP_T)?;
    assert_eq!(product.get(attribute::MATMUL_DESC_TRANSA)?, sys::CUBLAS_OP_T);
    Ok(product)
}

#[test]
#[ignore = "needs cuBLAS's oldest and newest wheels"]
fn a_value_that_was_set_is_read_back() {
    for release in ["11.8", "13.5"] {
        in_venv("cublaslt", release, || drop(transposed_product().unwrap()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_product_with_an_algorithm_from_the_heuristics() -> Result<()> {
    use_gpu();
    let (a, b, c) = (Matrix::sample(16, 24, 1), Matrix::sample(16, 40, 2), Matrix::sample(24, 40, 3));
    let expected = product(2.0, &a.transposed(), &b, -1.0, &c);
    let layout =
        |it: &Matrix| MatrixLayout::new(sys::CUDA_R_32F, it.rows as u64, it.columns as u64, it.rows as i64);
    let (handle, operation, layouts) =
        (Handle::new()?, transposed_product()?, [layout(&a)?, layout(&b)?, layout(&c)?]);
    let [a_layout, b_layout, c_layout] = layouts.each_ref();
    let found = handle.matmul_algo_get_heuristic(
        &operation,
        [a_layout, b_layout, c_layout, c_layout],
        &MatmulPreference::new()?,
        1,
    )?;
    let (a, b, c, alpha, beta) = (a.upload(), b.upload(), c.upload(), 2.0f32, -1.0f32);
    unsafe {
        cublaslt::matmul(
            handle.as_raw(),
            operation.as_raw(),
            (&raw const alpha).cast(),
            a.ptr().cast(),
            a_layout.as_raw(),
            b.ptr().cast(),
            b_layout.as_raw(),
            (&raw const beta).cast(),
            c.ptr().cast(),
            c_layout.as_raw(),
            c.ptr().cast(),
            c_layout.as_raw(),
            Some(&found[0].algo),
            std::ptr::null_mut(),
            0,
            std::ptr::null_mut(),
        )?;
        assert!(
            !attribute::matmul_algo_cap_get_attribute(&found[0].algo, attribute::ALGO_CAP_TILE_IDS)?
                .is_empty()
        );
    }
    assert_eq!(c.read(), expected.values);
    let problem = Problem { algorithm: found[0].algo, ..Problem::new() };
    assert!(compare_sizes(&problem, |name| name.contains("_ALGO_CAP_")) >= 18);
    Ok(())
}

/// Sets each writable attribute to extreme values, and then calls `use_it`.
fn sweep_attributes(use_it: impl Fn(&Problem)) {
    type Set = Box<dyn Fn(&mut Problem, &Arguments)>;
    fn entry<K: Key, T: Copy + Default + 'static>(attribute: Attribute<K, T, Writable>) -> (String, Set) {
        (
            attribute.name().to_owned(),
            Box::new(move |problem, arguments| K::set(attribute, problem, arguments.next())),
        )
    }
    let (names, setters): (Vec<String>, Vec<Set>) = listed!(cublaslt, writable).into_iter().unzip();
    assert_none_crashes(&names, |position, note| {
        call_with_extremes(|arguments| {
            note(arguments);
            let mut problem = Problem::new();
            setters[position](&mut problem, arguments);
            use_it(&problem);
        });
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_attribute_crashes_the_heuristics() {
    in_own_process(|| {
        let objects = std::sync::OnceLock::new();
        sweep_attributes(|Problem { product, layout, preference, .. }| {
            let (handle, plain) =
                objects.get_or_init(|| (Handle::new().unwrap(), MatrixLayout::sample().unwrap()));
            for layouts in [
                [layout; 4],
                [layout, plain, plain, plain],
                [plain, layout, plain, plain],
                [plain, plain, layout, layout],
            ] {
                let _ = handle.matmul_algo_get_heuristic(product, layouts, preference, 4);
            }
        });
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_pointers_ranges_and_pools_have_typed_attributes() -> Result<()> {
    use cybind_cuda::driver::{self, attribute, sys};
    use cybind_cuda::runtime;

    use_gpu();
    let array = DeviceArray::<u8>::zeroed(3 << 20);
    let start = array.ptr() as u64;
    assert_eq!(
        attribute::pointer_get_attribute(start + 5, attribute::POINTER_ATTRIBUTE_RANGE_START_ADDR)?,
        start
    );
    assert_eq!(attribute::pointer_get_attribute(start, attribute::POINTER_ATTRIBUTE_RANGE_SIZE)?, 3 << 20);
    assert_eq!(
        attribute::pointer_get_attribute(start, attribute::POINTER_ATTRIBUTE_MEMORY_TYPE)?,
        sys::CU_MEMORYTYPE_DEVICE
    );

    let managed = driver::mem_alloc_managed(1 << 20, sys::CU_MEM_ATTACH_GLOBAL.into())?;
    assert_eq!(attribute::pointer_get_attribute(managed, attribute::POINTER_ATTRIBUTE_IS_MANAGED)?, 1);
    let devices =
        attribute::mem_range_get_attribute(managed, 1 << 20, attribute::MEM_RANGE_ATTRIBUTE_ACCESSED_BY)?;
    assert_eq!(devices[0], sys::CU_DEVICE_INVALID);
    let read_mostly = runtime::attribute::MEM_RANGE_ATTRIBUTE_READ_MOSTLY;
    assert_eq!(runtime::attribute::mem_range_get_attribute(managed as _, 1 << 20, read_mostly)?, 0);
    for address in [0, 1, start, managed, u64::MAX / 2, u64::MAX] {
        for count in [0, 1, usize::MAX / 2, usize::MAX] {
            let _ = attribute::mem_range_get_attribute(
                address,
                count,
                attribute::MEM_RANGE_ATTRIBUTE_ACCESSED_BY,
            );
            let _ = runtime::attribute::mem_range_get_attribute(address as _, count, read_mostly);
        }
    }

    let pool = driver::device_get_default_mem_pool(0)?;
    unsafe {
        attribute::mem_pool_set_attribute(pool, attribute::MEMPOOL_ATTR_RELEASE_THRESHOLD, 5 << 32)?;
        let threshold = runtime::attribute::MEM_POOL_ATTR_RELEASE_THRESHOLD;
        assert_eq!(runtime::attribute::mem_pool_get_attribute(pool, threshold)?, 5 << 32);
    }

    // These calls are not told how much room they have, so this looks at how much they write.
    fn entry<K: Copy + Into<i32>, T, A>(attribute: Attribute<K, T, A>) -> (&'static str, i32, usize) {
        (attribute.name(), attribute.key().into(), size_of::<T>())
    }
    for (name, key, size) in listed!(driver, attributes) {
        for address in [start, managed, 0, u64::MAX] {
            let mut room = [u64::MAX / 3; 8];
            let _ = match name.split('_').nth(1) {
                Some("POINTER") => unsafe {
                    driver::pointer_get_attribute(
                        room.as_mut_ptr().cast(),
                        sys::CUpointer_attribute_enum(key),
                        address,
                    )
                },
                Some("MEMPOOL") => unsafe {
                    driver::mem_pool_get_attribute(
                        pool,
                        sys::CUmemPool_attribute_enum(key),
                        room.as_mut_ptr().cast(),
                    )
                },
                _ => continue,
            };
            let written = room
                .map(u64::to_ne_bytes)
                .as_flattened()
                .iter()
                .rposition(|byte| *byte != 0x55)
                .map_or(0, |last| last + 1);
            assert!(written <= size, "{name} has {size} bytes, and the driver wrote {written}");
        }
    }
    Ok(())
}
