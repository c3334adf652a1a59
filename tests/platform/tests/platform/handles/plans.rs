//! The plans of cuSPARSELt and cuTENSOR, which are made from several other objects.

use std::ptr::null_mut;

use cybind_cuda::handles::{Attribute, Writable};
use cybind_cuda::{Error, Result, cusparselt as lt, cutensor};
use half::f16;

use super::arguments::{Arguments, EXTREMES};
use super::in_own_process;
use super::samples::{Sample, shared};
use super::sweep::assert_none_crashes;
use crate::device::{DeviceArray, use_gpu};
use crate::matrices::{Matrix, product};

const SIZE: usize = 64;

/// Two of every four neighbours in a row of the first matrix are zero.
fn operands() -> [Matrix; 3] {
    let full = Matrix::sample(SIZE, SIZE, 1);
    let sparse = Matrix::from_fn(
        SIZE,
        SIZE,
        |row, column| if (row + column) % 4 < 2 { full.at(row, column) } else { 0.0 },
    );
    [sparse, Matrix::sample(SIZE, SIZE, 2), Matrix::sample(SIZE, SIZE, 3)]
}

pub fn lt_matrix(handle: &lt::Handle, is_sparse: bool) -> Result<lt::MatDescriptor> {
    let (size, real, order) = (SIZE as i64, lt::sys::CUDA_R_16F, lt::sys::CUSPARSE_ORDER_COL);
    if is_sparse {
        lt::MatDescriptor::structured(
            handle,
            size,
            size,
            size,
            16,
            real,
            order,
            lt::sys::CUSPARSELT_SPARSITY_50_PERCENT,
        )
    } else {
        lt::MatDescriptor::dense(handle, size, size, size, 16, real, order)
    }
}

pub fn lt_product(sparse: &lt::MatDescriptor, dense: &lt::MatDescriptor) -> Result<lt::MatmulDescriptor> {
    let (plain, compute) = (lt::sys::CUSPARSE_OPERATION_NON_TRANSPOSE, lt::sys::CUSPARSE_COMPUTE_32F);
    lt::MatmulDescriptor::new(sparse.parent(), plain, plain, sparse, dense, dense, dense, compute)
}

pub fn lt_selection(product: &lt::MatmulDescriptor) -> Result<lt::MatmulAlgSelection> {
    lt::MatmulAlgSelection::new(product.parent(), product, lt::sys::CUSPARSELT_MATMUL_ALG_DEFAULT)
}

pub fn lt_plan(product: &lt::MatmulDescriptor) -> Result<lt::MatmulPlan> {
    unsafe { lt::MatmulPlan::new(product.parent(), product, &lt_selection(product)?) }
}

pub fn square_tensor(handle: &cutensor::Handle) -> Result<cutensor::TensorDescriptor> {
    cutensor::TensorDescriptor::new(handle, &[SIZE as i64; 2], None, cutensor::sys::CUDA_R_32F, 128)
}

/// The product of two matrices that `tensor` describes.
pub fn contraction(tensor: &cutensor::TensorDescriptor) -> Result<cutensor::OperationDescriptor> {
    let ([a, b, c], plain) = ([[0, 2], [2, 1], [0, 1]], cutensor::sys::CUTENSOR_OP_IDENTITY);
    let (handle, a, b, c) = (tensor.parent(), a.as_ptr(), b.as_ptr(), c.as_ptr());
    unsafe {
        let compute = *cutensor::sys::CUTENSOR_COMPUTE_DESC_32F()?;
        cutensor::OperationDescriptor::contraction(
            handle, tensor, a, plain, tensor, b, plain, tensor, c, plain, tensor, c, compute,
        )
    }
}

pub fn preference(handle: &cutensor::Handle) -> Result<cutensor::PlanPreference> {
    cutensor::PlanPreference::new(
        handle,
        cutensor::sys::CUTENSOR_ALGO_DEFAULT,
        cutensor::sys::CUTENSOR_JIT_MODE_NONE,
    )
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_sparse_product_is_right_whether_its_parents_go_first_or_last() -> Result<()> {
    use_gpu();
    let [a, b, c] = operands();
    let (expected, alpha, beta) = (product(2.0, &a, &b, -1.0, &c), 2.0f32, -1.0f32);
    let upload =
        |it: &Matrix| DeviceArray::new(&Vec::from_iter(it.values.iter().copied().map(f16::from_f32)));
    for parents_go_first in [true, false] {
        let handle = lt::Handle::new()?;
        let (sparse, dense) = (lt_matrix(&handle, true)?, lt_matrix(&handle, false)?);
        let operation = lt_product(&sparse, &dense)?;
        let selection = lt_selection(&operation)?;
        let plan = unsafe { lt::MatmulPlan::new(&handle, &operation, &selection)? };
        let _parents = (!parents_go_first).then_some((handle, sparse, dense, operation, selection));

        let (a, b, c, (compressed, scratch)) = (upload(&a), upload(&b), upload(&c), plan.compressed_size()?);
        let [compressed, scratch, workspace] =
            [compressed, scratch, plan.workspace()?].map(DeviceArray::<u8>::zeroed);
        unsafe {
            let (raw_handle, raw_plan, sparse) =
                (&*plan.parent().as_raw(), &*plan.as_raw(), compressed.ptr().cast());
            lt::spmma_compress(
                raw_handle,
                raw_plan,
                a.ptr().cast(),
                sparse,
                scratch.ptr().cast(),
                null_mut(),
            )?;
            let (alpha, beta, sum) = ((&raw const alpha).cast(), (&raw const beta).cast(), c.ptr().cast());
            lt::matmul(
                raw_handle,
                raw_plan,
                alpha,
                sparse,
                b.ptr().cast(),
                beta,
                sum,
                sum,
                workspace.ptr().cast(),
                &mut [],
            )?;
        }
        assert_eq!(Vec::from_iter(c.read().into_iter().map(f16::to_f32)), expected.values);
        drop(plan);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_contraction_is_right_whether_its_parents_go_first_or_last() -> Result<()> {
    use_gpu();
    let [a, b, c] = operands();
    let (expected, alpha, beta) = (product(2.0, &a, &b, -1.0, &c), 2.0f32, -1.0f32);
    for parents_go_first in [true, false] {
        let handle = cutensor::Handle::new()?;
        let (tensor, preference) = (square_tensor(&handle)?, preference(&handle)?);
        let operation = contraction(&tensor)?;
        assert_eq!(
            operation.get(cutensor::attribute::OPERATION_DESCRIPTOR_SCALAR_TYPE)?,
            cutensor::sys::CUDA_R_32F
        );
        let limit =
            operation.estimate_workspace_size(&preference, cutensor::sys::CUTENSOR_WORKSPACE_DEFAULT)?;
        let plan = cutensor::Plan::new(&handle, &operation, &preference, limit)?;
        let _parents = (!parents_go_first).then_some((handle, tensor, preference, operation));

        let size = plan.get(cutensor::attribute::PLAN_REQUIRED_WORKSPACE)?;
        let (a, b, c, workspace) =
            (a.upload(), b.upload(), c.upload(), DeviceArray::<u8>::zeroed(size as usize));
        let (alpha, beta) = ((&raw const alpha).cast(), (&raw const beta).cast());
        let (left, right, sum, room) =
            (a.ptr().cast(), b.ptr().cast(), c.ptr().cast(), workspace.ptr().cast());
        unsafe {
            cutensor::contract(
                plan.parent().as_raw(),
                plan.as_raw(),
                alpha,
                left,
                right,
                beta,
                sum,
                sum,
                room,
                size,
                null_mut(),
            )?
        };
        assert_eq!(c.read(), expected.values);
        drop(plan);
    }
    Ok(())
}

/// An enum of attributes, which belong to one of the objects that a plan is made from.
trait Key: Copy + 'static {
    fn get<T, A>(attribute: Attribute<Self, T, A>) -> Result<()>;
    fn set_and_plan<T: Copy>(_: Attribute<Self, T, Writable>, _: T) -> Result<()> {
        Ok(())
    }
}

macro_rules! keys {
    ($($key:ty: $object:ty $(, |$changed:ident| $plan:expr)?;)*) => {$(
        impl Key for $key {
            fn get<T, A>(attribute: Attribute<Self, T, A>) -> Result<()> {
                shared::<$object>()?.get(attribute).map(drop)
            }
            $(fn set_and_plan<T: Copy>(attribute: Attribute<Self, T, Writable>, value: T) -> Result<()> {
                let mut $changed = <$object>::sample()?;
                // A refused value may have been stored all the same.
                let _ = $changed.set(attribute, value);
                $plan.map(drop)
            })?
        }
    )*};
}

keys! {
    lt::sys::cusparseLtMatDescAttribute_t: lt::MatDescriptor,
        |dense| lt_product(&lt_matrix(shared()?, true)?, &dense).and_then(|it| lt_selection(&it));
    lt::sys::cusparseLtMatmulDescAttribute_t: lt::MatmulDescriptor, |product| lt_selection(&product);
    lt::sys::cusparseLtMatmulAlgAttribute_t: lt::MatmulAlgSelection, |selection| selection.get(lt::attribute::MATMUL_ALG_CONFIG_MAX_ID);
    cutensor::sys::cutensorOperationDescriptorAttribute_t: cutensor::OperationDescriptor,
        |operation| cutensor::Plan::new(shared()?, &operation, shared()?, 0);
    cutensor::sys::cutensorPlanPreferenceAttribute_t: cutensor::PlanPreference,
        |preference| cutensor::Plan::new(shared()?, shared()?, &preference, 0);
    cutensor::sys::cutensorPlanAttribute_t: cutensor::Plan;
}

/// The entries that `entry` makes of a list of both libraries' attributes.
macro_rules! of_both {
    ($list:ident) => {{
        let of_lt = {
            use lt::attribute;
            listed!(cusparselt, $list)
        };
        let of_tensors = {
            use cutensor::attribute;
            listed!(cutensor, $list)
        };
        of_lt.into_iter().chain(of_tensors)
    }};
}

/// The libraries refuse a value of another size than the attribute's.
#[test]
#[ignore = "needs a GPU"]
fn gpu_each_attribute_of_a_plan_has_a_size_that_its_library_accepts() {
    fn entry<K: Key, T, A>(attribute: Attribute<K, T, A>) -> (&'static str, Result<()>) {
        (attribute.name(), K::get(attribute))
    }
    use_gpu();
    let known = of_both!(attributes).filter(|(_, result)| !matches!(result, Err(Error::Load(_))));
    let (read, refused): (Vec<_>, Vec<_>) = known.partition(|(_, result)| result.is_ok());
    println!("{} attributes were read.", read.len());
    assert!(refused.is_empty() && read.len() > 20, "{refused:#?}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_attribute_crashes_the_making_of_a_plan() {
    type Set = Box<dyn Fn(&Arguments)>;
    fn entry<K: Key, T: Copy + Default + 'static>(attribute: Attribute<K, T, Writable>) -> (String, Set) {
        (
            attribute.name().to_owned(),
            Box::new(move |arguments| drop(K::set_and_plan(attribute, arguments.next()))),
        )
    }
    in_own_process(|| {
        let (names, setters): (Vec<String>, Vec<Set>) = of_both!(writable).unzip();
        assert_none_crashes(&names, |position, note| {
            // Each attribute is one number, and a plan is slow to make, so each extreme is tried only once.
            for number in EXTREMES.into_iter().chain([0, 1]) {
                note(&number);
                setters[position](&Arguments::all(number));
            }
            println!("{}: swept", names[position]);
        });
    });
}
