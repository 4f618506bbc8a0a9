//! Makes, moves and multiplies the matrices of a subgroup.

use super::Builder;
use crate::{Address, BinaryOp, Input, MatrixOp, Op, Scalar, SubgroupMatrix, Value, Values};

impl Builder {
    /// The row of this lane's elements, and the column of the first.
    pub fn matrix_place(&mut self) -> [Value; 2] {
        self.kernel.needs_32_lanes = true;
        let lane = self.input(Input::SubgroupLane);
        let mut bits = |op, shift: u32, mask: u32| {
            let shifted = self.binary_with(op, lane, shift);
            self.binary_with(BinaryOp::And, shifted, mask)
        };
        let row = [bits(BinaryOp::Shr, 2, 4), bits(BinaryOp::Shr, 1, 3)];
        let column = [bits(BinaryOp::Shr, 1, 4), bits(BinaryOp::Shl, 1, 2)];
        [row, column].map(|[high, low]| self.add(high, low))
    }

    /// A matrix with `value` on its diagonal, and zero elsewhere.
    pub fn diagonal_matrix(&mut self, value: Value) -> SubgroupMatrix {
        let ([row, first], zero) = (self.matrix_place(), self.zero(self.type_of(value)));
        SubgroupMatrix([0u32, 1].map(|element| {
            let column = self.binary_with(BinaryOp::Add, first, element);
            let is_on_diagonal = self.eq(row, column);
            self.select(is_on_diagonal, value, zero)
        }))
    }

    /// Reads the block at `start`, whose rows are `stride` elements apart, or its transpose.
    pub fn load_matrix(
        &mut self,
        start: &Address,
        ty: Scalar,
        stride: Value,
        transposes: Value,
    ) -> SubgroupMatrix {
        let addresses = self.matrix_addresses(start, ty, stride, transposes);
        let count = 2 / addresses.len();
        let elements: Values = addresses.iter().flat_map(|at| self.load(at, ty, count)).collect();
        SubgroupMatrix([elements[0], elements[1]])
    }

    /// The reverse of [`load_matrix`](Self::load_matrix). The subgroup writes as one, so none of its other accesses
    /// races with this.
    pub fn store_matrix(
        &mut self,
        matrix: SubgroupMatrix,
        start: &Address,
        stride: Value,
        transposes: Value,
    ) {
        let addresses = self.matrix_addresses(start, self.type_of(matrix.0[0]), stride, transposes);
        self.subgroup_barrier();
        for (address, elements) in addresses.iter().zip(matrix.0.chunks(2 / addresses.len())) {
            self.store(address, elements);
        }
        self.subgroup_barrier();
    }

    /// `a * b + c`, in any mix of types. It is computed in `f32`, and rounded to `ty` once.
    pub fn multiply_matrices(&mut self, [a, b, c]: [SubgroupMatrix; 3], ty: Scalar) -> SubgroupMatrix {
        self.kernel.needs_32_lanes = true;
        let elements = [a, b, c].into_iter().flat_map(|matrix| matrix.0);
        let operands = elements
            .map(|element| self.convert(element, Scalar::F32))
            .collect();
        let sums = self.emit(Op::Matrix(MatrixOp::MultiplyAdd, operands), &[Scalar::F32; 2]);
        SubgroupMatrix([sums[0], sums[1]].map(|sum| self.convert(sum, ty)))
    }

    /// Where this lane's two elements are: one address if they are sure to be neighbours.
    fn matrix_addresses(
        &mut self,
        start: &Address,
        ty: Scalar,
        stride: Value,
        transposes: Value,
    ) -> Vec<Address> {
        let stride = self.convert(stride, Scalar::I64);
        let [row, column] = self.matrix_place().map(|place| self.convert(place, Scalar::I64));
        let one = self.constant(1i64);
        let (down, across) = (
            self.select(transposes, one, stride),
            self.select(transposes, stride, one),
        );
        let (rows, columns) = (self.mul(row, down), self.mul(column, across));
        let first = self.add(rows, columns);
        let mut addresses = vec![self.element(start, first, ty.size(), None)];
        if across != one {
            let second = self.element(&addresses[0], across, ty.size(), None);
            addresses.push(second);
        }
        addresses
    }
}
