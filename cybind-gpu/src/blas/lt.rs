//! Products on cuBLASLt.
//!
//! A cuBLAS handle owns a large workspace and belongs to one stream. A cuBLASLt handle owns none, so one serves
//! all streams, graphs and threads of a context, and each of them has only the workspace that it needs.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::Mutex;

use bytemuck::bytes_of;
use cybind_cuda::cublas;
use cybind_cuda::cublaslt::{self, sys};
use smallvec::SmallVec;

use super::matrix::Layout;
use super::workspace::{self, Workspace};
use super::{Activation, Operand, Product};
use crate::library::HANDLE_BYTES;
use crate::{Context, Result, lock};

/// No kernel needs its matrices aligned to more than this.
const MOST_ALIGNMENT: u64 = 256;
/// A context forgets its choices of kernel when it has this many.
const MOST_CHOICES: usize = 4096;

/// The handles of contexts that this crate no longer uses, by their lasting ids. Destroying a handle would end
/// another library's capture, so it is kept for the context's next user.
static IDLE_HANDLES: Mutex<Vec<(u64, usize)>> = Mutex::new(Vec::new());

/// A descriptor, and the function that destroys it.
struct Owned<H: Copy>(H, unsafe fn(H) -> cublaslt::Result<()>);

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: this is the last use.
        let _ = unsafe { self.1(self.0) };
    }
}

struct Handle {
    raw: sys::cublasLtHandle_t,
    context_id: Option<u64>,
}

// SAFETY: cuBLASLt lets threads share a handle.
unsafe impl Send for Handle {}
unsafe impl Sync for Handle {}

impl Handle {
    fn new(context: &Context) -> Result<Self> {
        let context_id = context.lasting_id();
        let idle = lock(&IDLE_HANDLES).extract_if(.., |(id, _)| Some(*id) == context_id).next();
        if let Some((_, address)) = idle {
            return Ok(Self { raw: address as sys::cublasLtHandle_t, context_id });
        }
        // cuBLAS loads its own cuBLASLt, so a program that names the file of cuBLAS gets the matching one.
        cublas::loaded_path()?;
        let raw = context.create("a cuBLASLt handle", HANDLE_BYTES, || Ok(cublaslt::create()?))?;
        Ok(Self { raw, context_id })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        match self.context_id {
            Some(id) => lock(&IDLE_HANDLES).push((id, self.raw as usize)),
            // SAFETY: a context drops its handle after the work of its streams.
            None => drop(unsafe { cublaslt::destroy(self.raw) }),
        }
    }
}

/// The kernel that cuBLASLt has chosen for each kind of product. Asking again takes a tenth of a small product's time.
#[derive(Default)]
struct Choices(Mutex<HashMap<Problem, Choice>>);

type Choice = sys::cublasLtMatmulHeuristicResult_t;

/// All that the choice of kernel depends on.
#[derive(PartialEq, Eq, Hash)]
struct Problem {
    /// The layout, the type and the alignment of each matrix, and whether it has a scale.
    matrices: [(Layout, sys::cudaDataType, u32, bool); 3],
    bias_alignment: Option<u32>,
    activation: Option<Activation>,
    compute: sys::cublasComputeType_t,
}

fn alignment_of(address: u64) -> u32 {
    1 << (address | MOST_ALIGNMENT).trailing_zeros()
}

impl Operand<'_> {
    /// The alignment that every matrix of the batch has.
    fn alignment(self) -> u32 {
        alignment_of(self.address | (self.layout.batch_stride as u64 * self.element_bytes as u64))
    }
}

impl Product<'_> {
    /// Starts the product and gives `true`, or gives `false` if cuBLASLt has no kernel for it.
    pub(super) fn try_with_lt(&self) -> Result<bool> {
        let context = self.stream.context();
        let _relaxed = context.enter()?;
        let handle = context.locals().get_or_make(|| Handle::new(context))?.raw;
        let operation = self.operation()?;
        let (a, b, c) = (self.layout(self.a)?, self.layout(self.b)?, self.layout(self.c)?);
        // cuBLASLt adds no FP8 matrix, and wants the type of the bias for the one that beta would multiply.
        let is_to_fp8 = self.c.data == sys::CUDA_R_8F_E4M3;
        let wide = is_to_fp8.then(|| self.layout(Operand { data: self.bias_data, ..self.c })).transpose()?;
        let addend = wide.as_ref().unwrap_or(&c);
        let choose = || {
            let (preference, mut best) = (self.preference()?, [Choice::default()]);
            // SAFETY: the handle and the descriptors are alive.
            let found = unsafe {
                cublaslt::matmul_algo_get_heuristic(
                    handle,
                    operation.0,
                    a.0,
                    b.0,
                    addend.0,
                    c.0,
                    preference.0,
                    &mut best,
                )
            };
            // If the cause is not the shape, cuBLAS meets it too and reports it.
            Ok(matches!(found, Ok(1)).then_some(best[0]))
        };
        let Some(best) = self.remembered(choose)? else { return Ok(false) };

        let workspace = Workspace::new(self.stream, best.workspaceSize)?;
        let uses: SmallVec<[_; 8]> =
            self.matrices.into_iter().chain(self.extras()).chain(workspace.used()).collect();
        // SAFETY: each matrix fits memory that outlives the work that it is noted for, and so does the workspace.
        // cuBLASLt reads the scalars before it returns.
        let multiply = || unsafe {
            Ok(cublaslt::matmul(
                handle,
                operation.0,
                self.alpha.as_ptr().cast(),
                self.a.pointer(),
                a.0,
                self.b.pointer(),
                b.0,
                self.beta.as_ptr().cast(),
                if is_to_fp8 { ptr::null() } else { self.c.pointer() },
                addend.0,
                self.c.pointer(),
                c.0,
                Some(&best.algo),
                workspace.address() as *mut c_void,
                best.workspaceSize,
                self.stream.as_raw(),
            )?)
        };
        match self.stream.call(&uses, || context.reclaiming(multiply)) {
            Err(error) if error.code() == Some(sys::CUBLAS_STATUS_NOT_SUPPORTED.0) => Ok(false),
            started => started.map(|()| true),
        }
    }

    fn remembered(&self, choose: impl FnOnce() -> Result<Option<Choice>>) -> Result<Option<Choice>> {
        let problem = Problem {
            matrices: [self.a, self.b, self.c]
                .map(|it| (it.layout, it.data, it.alignment(), it.scale.is_some())),
            bias_alignment: self.bias.map(|bias| alignment_of(bias.address())),
            activation: self.activation,
            compute: self.compute,
        };
        let choices = self.stream.context().locals().get_or_make(|| Ok(Choices::default()))?;
        if let Some(known) = lock(&choices.0).get(&problem) {
            return Ok(Some(*known));
        }
        let Some(choice) = choose()? else { return Ok(None) };
        let mut choices = lock(&choices.0);
        if choices.len() >= MOST_CHOICES {
            choices.clear();
        }
        choices.insert(problem, choice);
        Ok(Some(choice))
    }

    fn operation(&self) -> Result<Owned<sys::cublasLtMatmulDesc_t>> {
        let transposes =
            [(sys::CUBLASLT_MATMUL_DESC_TRANSA, self.a), (sys::CUBLASLT_MATMUL_DESC_TRANSB, self.b)];
        // SAFETY: the descriptor is new, and each value has its attribute's type.
        unsafe {
            let raw = cublaslt::matmul_desc_create(self.compute, self.scalar)?;
            let operation = Owned(raw, cublaslt::matmul_desc_destroy);
            for (attribute, operand) in transposes {
                cublaslt::matmul_desc_set_attribute(raw, attribute, bytes_of(&operand.operation().0))?;
            }
            let set = |attribute, value: &[u8]| cublaslt::matmul_desc_set_attribute(raw, attribute, value);
            if let Some(epilogue) = self.epilogue() {
                set(sys::CUBLASLT_MATMUL_DESC_EPILOGUE, bytes_of(&epilogue.0))?;
            }
            if let Some(bias) = self.bias {
                set(sys::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bytes_of(&bias.address()))?;
                set(sys::CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, bytes_of(&self.bias_data.0))?;
            }
            for (attribute, operand) in [
                (sys::CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, self.a),
                (sys::CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, self.b),
                (sys::CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, self.c),
            ] {
                operand.scale.map_or(Ok(()), |scale| set(attribute, bytes_of(&scale.address())))?;
            }
            Ok(operation)
        }
    }

    fn epilogue(&self) -> Option<sys::cublasLtEpilogue_t> {
        match (self.bias, self.activation) {
            (None, None) => None,
            (None, Some(Activation::Relu)) => Some(sys::CUBLASLT_EPILOGUE_RELU),
            (None, Some(Activation::Gelu)) => Some(sys::CUBLASLT_EPILOGUE_GELU),
            (Some(_), None) => Some(sys::CUBLASLT_EPILOGUE_BIAS),
            (Some(_), Some(Activation::Relu)) => Some(sys::CUBLASLT_EPILOGUE_RELU_BIAS),
            (Some(_), Some(Activation::Gelu)) => Some(sys::CUBLASLT_EPILOGUE_GELU_BIAS),
        }
    }

    fn layout(&self, operand: Operand<'_>) -> Result<Owned<sys::cublasLtMatrixLayout_t>> {
        let stored = if operand.layout.is_row_major { operand.layout.transposed() } else { operand.layout };
        let (rows, columns, step) =
            (stored.rows as u64, stored.columns as u64, stored.leading_dimension.into());
        let batch = [
            (sys::CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, bytes_of(&self.c.layout.count)),
            (sys::CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, bytes_of(&stored.batch_stride)),
        ];
        // SAFETY: the descriptor is new, and each value has its attribute's type.
        unsafe {
            let raw = cublaslt::matrix_layout_create(operand.data, rows, columns, step)?;
            let layout = Owned(raw, cublaslt::matrix_layout_destroy);
            for (attribute, value) in batch {
                cublaslt::matrix_layout_set_attribute(raw, attribute, value)?;
            }
            Ok(layout)
        }
    }

    fn preference(&self) -> Result<Owned<sys::cublasLtMatmulPreference_t>> {
        // The other schemes keep the parts of a long sum in the result's type, where f16 overflows.
        let is_narrow = self.c.data != self.scalar;
        let reductions = if is_narrow {
            sys::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
        } else {
            sys::CUBLASLT_REDUCTION_SCHEME_MASK
        };
        let (a, b, c) = (self.a.alignment(), self.b.alignment(), self.c.alignment());
        let attributes = [
            (sys::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, bytes_of(&workspace::MOST_BYTES)),
            (sys::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, bytes_of(&reductions.0)),
            (sys::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, bytes_of(&a)),
            (sys::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, bytes_of(&b)),
            (sys::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, bytes_of(&c)),
            (sys::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, bytes_of(&c)),
        ];
        let preference = Owned(cublaslt::matmul_preference_create()?, cublaslt::matmul_preference_destroy);
        for (attribute, value) in attributes {
            // SAFETY: the descriptor is new, and each value has its attribute's type.
            unsafe { cublaslt::matmul_preference_set_attribute(preference.0, attribute, value)? };
        }
        Ok(preference)
    }
}
