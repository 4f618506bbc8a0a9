//! Builtins on matrices.

use crate::{BinaryOp, Builder, Value};

/// A matrix of values. A column vector has one column, and a row vector one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matrix {
    pub columns: usize,
    pub rows: usize,
    /// Column by column, which is the order of a matrix's [leaves](crate::Layout::leaves).
    pub elements: Vec<Value>,
}

impl Matrix {
    pub fn from_columns(columns: usize, rows: usize, elements: impl Into<Vec<Value>>) -> Self {
        Self {
            columns,
            rows,
            elements: elements.into(),
        }
    }

    pub fn column(&self, column: usize) -> &[Value] {
        &self.elements[column * self.rows..][..self.rows]
    }

    pub fn row(&self, row: usize) -> Vec<Value> {
        self.elements
            .iter()
            .skip(row)
            .step_by(self.rows)
            .copied()
            .collect()
    }

    #[must_use]
    pub fn transposed(&self) -> Self {
        let elements = (0..self.rows).flat_map(|row| self.row(row)).collect();
        Self {
            columns: self.rows,
            rows: self.columns,
            elements,
        }
    }

    fn without(&self, column: usize, row: usize) -> Self {
        let kept = |(index, _): &(usize, Value)| index / self.rows != column && index % self.rows != row;
        let elements = self
            .elements
            .iter()
            .copied()
            .enumerate()
            .filter(kept)
            .map(|(_, value)| value)
            .collect();
        Self {
            columns: self.columns - 1,
            rows: self.rows - 1,
            elements,
        }
    }
}

impl Builder {
    /// `a` has as many columns as `b` has rows.
    pub fn matrix_product(&mut self, a: &Matrix, b: &Matrix) -> Matrix {
        let element = |index: usize| self.dot(&a.row(index % a.rows), b.column(index / a.rows));
        let elements = (0..a.rows * b.columns).map(element).collect();
        Matrix {
            columns: b.columns,
            rows: a.rows,
            elements,
        }
    }

    /// Of a square matrix.
    pub fn determinant(&mut self, matrix: &Matrix) -> Value {
        if let [only] = matrix.elements[..] {
            return only;
        }
        let cofactors: Vec<_> = (0..matrix.rows)
            .map(|row| self.cofactor(matrix, 0, row))
            .collect();
        let terms = self.zip(BinaryOp::Mul, matrix.column(0), &cofactors);
        terms[1..].iter().fold(terms[0], |sum, &term| self.add(sum, term))
    }

    /// Of a square matrix of floats, with two rows or more.
    pub fn inverse(&mut self, matrix: &Matrix) -> Matrix {
        let determinant = self.determinant(matrix);
        let factor = self.reciprocal(determinant);
        let size = matrix.rows;
        let adjugate: Vec<_> = (0..size * size)
            .map(|index| self.cofactor(matrix, index % size, index / size))
            .collect();
        Matrix::from_columns(size, size, self.scale(&adjugate, factor))
    }

    fn cofactor(&mut self, matrix: &Matrix, column: usize, row: usize) -> Value {
        let minor = self.determinant(&matrix.without(column, row));
        if (column + row).is_multiple_of(2) {
            minor
        } else {
            self.neg(minor)
        }
    }
}
