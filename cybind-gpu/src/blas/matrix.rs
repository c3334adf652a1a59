//! How a matrix lies in memory, and the proof that it fits there.

use crate::{Error, Result};

/// Memory seen as a matrix, or as a batch of matrices of one shape.
///
/// `M` is a reference to a [`Buffer`](crate::Buffer), or anything else that gives a [`Slice`](crate::Slice)
/// or, for a result, a [`SliceMut`](crate::SliceMut). The matrix starts at its first element, and need not
/// fill it. All numbers count elements, and are checked when the matrix is used.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Matrix<M> {
    pub(super) memory: M,
    pub(super) shape: Shape,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub count: usize,
    is_row_major: bool,
    leading_dimension: Option<usize>,
    batch_stride: Option<usize>,
}

/// A shape that is known to fit its memory, in cuBLAS's types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    pub rows: i32,
    pub columns: i32,
    pub count: i32,
    pub is_row_major: bool,
    pub leading_dimension: i32,
    /// 0 for a single matrix, which then serves a whole batch.
    pub batch_stride: i64,
}

impl<M> Matrix<M> {
    /// A matrix that is stored row after row, as in C, NumPy and PyTorch.
    pub fn row_major(memory: M, rows: usize, columns: usize) -> Self {
        let shape: Shape = Shape {
            rows,
            columns,
            count: 1,
            is_row_major: true,
            leading_dimension: None,
            batch_stride: None,
        };
        Self { memory, shape }
    }

    /// A matrix that is stored column after column, as in Fortran and cuBLAS.
    pub fn column_major(memory: M, rows: usize, columns: usize) -> Self {
        Self::row_major(memory, columns, rows).transposed()
    }

    /// The transpose, in the same memory. Nothing is copied.
    pub fn transposed(mut self) -> Self {
        let Shape { rows, columns, is_row_major, .. } = self.shape;
        self.shape = Shape { rows: columns, columns: rows, is_row_major: !is_row_major, ..self.shape };
        self
    }

    /// Sets the distance between the starts of two stored rows, or of two stored columns. By default there
    /// is no gap. This picks a block out of a larger matrix.
    pub fn leading_dimension(mut self, elements: usize) -> Self {
        self.shape.leading_dimension = Some(elements);
        self
    }

    /// Makes it `count` matrices, one after another.
    pub fn batch(mut self, count: usize) -> Self {
        self.shape.count = count;
        self
    }

    /// Sets the distance between the starts of two matrices of a [batch](Self::batch). Factors may overlap.
    /// Results lie one after another, or side by side within the leading dimension.
    pub fn batch_stride(mut self, elements: usize) -> Self {
        self.shape.batch_stride = Some(elements);
        self
    }
}

impl Shape {
    /// Checks that the matrices lie within `len` elements and, if they are written, share none.
    pub fn fit(self, name: &str, len: usize, is_written: bool) -> Result<Layout> {
        let refuse = |reason: String| Error::invalid(format!("gemm: `{name}` {reason}"));
        let narrow = |number: usize, what: &str| {
            i32::try_from(number)
                .map_err(|_| refuse(format!("has {number} {what}, and cuBLAS takes {} at most", i32::MAX)))
        };
        let (rows, columns): (i32, i32) = (narrow(self.rows, "rows")?, narrow(self.columns, "columns")?);
        let count: i32 = narrow(self.count, "matrices")?;

        // A line is a stored row or column.
        let (lines, line, kind): (usize, usize, &str) = match self.is_row_major {
            true => (self.rows, self.columns, "row"),
            false => (self.columns, self.rows, "column"),
        };
        let step: usize = self.leading_dimension.unwrap_or(line);
        if step < line {
            return Err(refuse(format!(
                "has a leading dimension of {step}, but {line} elements in a {kind}"
            )));
        }
        let leading_dimension: i32 = narrow(step.max(1), "for its leading dimension")?;
        let layout: Layout = Layout {
            rows,
            columns,
            count,
            is_row_major: self.is_row_major,
            leading_dimension,
            batch_stride: 0,
        };
        if lines == 0 || line == 0 || count == 0 {
            return Ok(layout);
        }

        // All but the stride have 31 bits, so nothing overflows.
        let stride: usize = if count == 1 { 0 } else { self.batch_stride.unwrap_or(lines * step) };
        let span: u128 = ((lines - 1) * step + line) as u128;
        let last_start: u128 = (self.count - 1) as u128 * stride as u128;
        if last_start + span > len as u128 {
            return Err(refuse(format!("needs {} elements, but its memory has {len}", last_start + span)));
        }
        let is_side_by_side: bool = stride >= line && last_start + line as u128 <= step as u128;
        if is_written && count > 1 && (stride as u128) < span && !is_side_by_side {
            return Err(refuse(format!(
                "has matrices that overlap: each spans {span} elements, and the batch stride is {stride}"
            )));
        }
        Ok(Layout { batch_stride: stride as i64, ..layout })
    }
}

impl Layout {
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_row_major: !self.is_row_major, ..self }
    }
}
