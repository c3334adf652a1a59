//! Products on cuBLASLt.
//!
//! A cuBLAS handle owns a large workspace and belongs to one stream. A cuBLASLt handle owns none, so one serves
//! all streams, graphs and threads of a context, and each of them has only the workspace that it needs.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex};

use cybind_cuda::cublas;
use cybind_cuda::cublaslt::{self, MatmulDesc, MatmulPreference, MatrixLayout, attribute, sys};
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
static IDLE_HANDLES: Mutex<Vec<(u64, Arc<cublaslt::Handle>)>> = Mutex::new(Vec::new());

/// A context drops its handle after the work of its streams.
struct Handle {
    shared: Arc<cublaslt::Handle>,
    context_id: Option<u64>,
}

impl Handle {
    fn new(context: &Context) -> Result<Self> {
        let context_id = context.lasting_id();
        let idle = lock(&IDLE_HANDLES).extract_if(.., |(id, _)| Some(*id) == context_id).next();
        if let Some((_, shared)) = idle {
            return Ok(Self { shared, context_id });
        }
        // cuBLAS loads its own cuBLASLt, so a program that names the file of cuBLAS gets the matching one.
        cublas::loaded_path()?;
        let made = context.create("a cuBLASLt handle", HANDLE_BYTES, || Ok(cublaslt::Handle::new()?))?;
        Ok(Self { shared: Arc::new(made), context_id })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        lock(&IDLE_HANDLES).extend(self.context_id.map(|id| (id, Arc::clone(&self.shared))));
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
        let handle = context.locals().get_or_make(|| Handle::new(context))?;
        let handle = &handle.shared;
        let operation = self.operation()?;
        let (a, b, c) = (self.layout(self.a)?, self.layout(self.b)?, self.layout(self.c)?);
        // cuBLASLt adds no FP8 matrix, and wants the type of the bias for the one that beta would multiply.
        let is_to_fp8 = self.c.data == sys::CUDA_R_8F_E4M3;
        let wide = is_to_fp8.then(|| self.layout(Operand { data: self.bias_data, ..self.c })).transpose()?;
        let addend = wide.as_ref().unwrap_or(&c);
        let choose = || {
            let found =
                handle.matmul_algo_get_heuristic(&operation, [&a, &b, addend, &c], &self.preference()?, 1);
            // If the cause is not the shape, cuBLAS meets it too and reports it.
            Ok(found.ok().and_then(|found| found.first().copied()))
        };
        let Some(best) = self.remembered(choose)? else { return Ok(false) };

        let workspace = Workspace::new(self.stream, best.workspaceSize)?;
        let uses: SmallVec<[_; 8]> =
            self.matrices.into_iter().chain(self.extras()).chain(workspace.used()).collect();
        // SAFETY: each matrix fits memory that outlives the work that it is noted for, and so does the workspace.
        // cuBLASLt reads the scalars before it returns.
        let multiply = || unsafe {
            Ok(cublaslt::matmul(
                handle.as_raw(),
                operation.as_raw(),
                self.alpha.as_ptr().cast(),
                self.a.pointer(),
                a.as_raw(),
                self.b.pointer(),
                b.as_raw(),
                self.beta.as_ptr().cast(),
                if is_to_fp8 { ptr::null() } else { self.c.pointer() },
                addend.as_raw(),
                self.c.pointer(),
                c.as_raw(),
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

    fn operation(&self) -> Result<MatmulDesc> {
        let mut operation = MatmulDesc::new(self.compute, self.scalar)?;
        operation.set(attribute::MATMUL_DESC_TRANSA, self.a.operation())?;
        operation.set(attribute::MATMUL_DESC_TRANSB, self.b.operation())?;
        if let Some(epilogue) = self.epilogue() {
            operation.set(attribute::MATMUL_DESC_EPILOGUE, epilogue)?;
        }
        if let Some(bias) = self.bias {
            // SAFETY: the product borrows the bias for longer than the descriptor lives, and notes its use.
            unsafe { operation.set_retained(attribute::MATMUL_DESC_BIAS_POINTER, bias.address() as _)? };
            operation.set(attribute::MATMUL_DESC_BIAS_DATA_TYPE, self.bias_data)?;
        }
        for (key, operand) in [
            (attribute::MATMUL_DESC_A_SCALE_POINTER, self.a),
            (attribute::MATMUL_DESC_B_SCALE_POINTER, self.b),
            (attribute::MATMUL_DESC_D_SCALE_POINTER, self.c),
        ] {
            if let Some(scale) = operand.scale {
                // SAFETY: as for the bias.
                unsafe { operation.set_retained(key, scale.address() as _)? };
            }
        }
        Ok(operation)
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

    fn layout(&self, operand: Operand<'_>) -> Result<MatrixLayout> {
        let stored = if operand.layout.is_row_major { operand.layout.transposed() } else { operand.layout };
        let (rows, columns, step) =
            (stored.rows as u64, stored.columns as u64, stored.leading_dimension.into());
        let mut layout = MatrixLayout::new(operand.data, rows, columns, step)?;
        layout.set(attribute::MATRIX_LAYOUT_BATCH_COUNT, self.c.layout.count)?;
        layout.set(attribute::MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stored.batch_stride)?;
        Ok(layout)
    }

    fn preference(&self) -> Result<MatmulPreference> {
        // The other schemes keep the parts of a long sum in the result's type, where f16 overflows.
        let is_narrow = self.c.data != self.scalar;
        let reductions = if is_narrow {
            sys::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
        } else {
            sys::CUBLASLT_REDUCTION_SCHEME_MASK
        };
        let mut preference = MatmulPreference::new()?;
        preference.set(attribute::MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace::MOST_BYTES)?;
        preference.set(attribute::MATMUL_PREF_REDUCTION_SCHEME_MASK, reductions)?;
        preference.set(attribute::MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, self.a.alignment())?;
        preference.set(attribute::MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, self.b.alignment())?;
        preference.set(attribute::MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, self.c.alignment())?;
        preference.set(attribute::MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, self.c.alignment())?;
        Ok(preference)
    }
}
