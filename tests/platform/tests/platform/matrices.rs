//! What the tests of the linear algebra libraries share: a product on the CPU.

use crate::device::DeviceArray;

/// Column-major, with no gap between columns.
#[derive(Clone)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f32>,
}

impl Matrix {
    pub fn from_fn(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        Self { rows, columns, values: (0..rows * columns).map(|at| value(at % rows, at / rows)).collect() }
    }

    /// Integers from -3 to 3, so that products are exact in any order of summing, even in half precision.
    pub fn sample(rows: usize, columns: usize, seed: usize) -> Self {
        Self::from_fn(rows, columns, |row, column| {
            ((row * row * 31 + column * 17 + row * column * 5 + seed * 13) % 101 % 7) as f32 - 3.0
        })
    }

    pub fn at(&self, row: usize, column: usize) -> f32 {
        self.values[column * self.rows + row]
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self.at(column, row))
    }

    pub fn upload(&self) -> DeviceArray<f32> {
        DeviceArray::new(&self.values)
    }
}

/// `alpha * a * b + beta * c`.
pub fn product(alpha: f32, a: &Matrix, b: &Matrix, beta: f32, c: &Matrix) -> Matrix {
    assert_eq!((a.rows, a.columns, b.columns), (c.rows, b.rows, c.columns));
    Matrix::from_fn(c.rows, c.columns, |row, column| {
        let sum: f32 = (0..a.columns).map(|inner| a.at(row, inner) * b.at(inner, column)).sum();
        alpha * sum + beta * c.at(row, column)
    })
}
