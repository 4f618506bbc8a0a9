//! Turns a product of matrices into shuffles and multiply-adds, for a device that has no unit for it.

use rustc_hash::FxHashMap;

use crate::{BinaryOp, Builder, Input, Instruction, Kernel, MatrixOp, Op, SubgroupMatrix, Value};

/// Leaves copies for `simplify`. Returns whether there was a product.
pub fn expand_matrix_products(kernel: &mut Kernel) -> bool {
    if !kernel.body.any(&|op| matches!(op, Op::Matrix(..))) {
        return false;
    }
    kernel.edit_blocks(&mut |kernel, block| {
        let instructions = block.take_instructions();
        Builder::append(kernel, block, |b| {
            let mut fetched = Fetched::default();
            for instruction in instructions {
                if let Op::Matrix(MatrixOp::MultiplyAdd, operands) = &instruction.op {
                    b.set_span(instruction.span);
                    for (element, &result) in instruction.results.iter().enumerate() {
                        let sum = fetched.dot_product(b, operands, element);
                        b.push(Instruction::copy(result, sum));
                    }
                    continue;
                }
                // Lanes may leave in a region.
                if instruction.op.is_region() {
                    fetched.0.clear();
                }
                b.push(instruction);
            }
        });
    });
    true
}

/// The shuffles so far. Neighbouring products share most of their operands.
#[derive(Default)]
struct Fetched(FxHashMap<(Value, u32, u32), Value>);

impl Fetched {
    fn dot_product(&mut self, b: &mut Builder, operands: &[Value], element: usize) -> Value {
        (0..SubgroupMatrix::SIDE).fold(operands[4 + element], |sum, k| {
            let (column, row) = (
                SubgroupMatrix::lanes_of_column(k),
                SubgroupMatrix::lanes_of_row(k),
            );
            let left = self.fetch(b, operands[k as usize % 2], SubgroupMatrix::ROW_BITS, column);
            let right = self.fetch(b, operands[2 + element], SubgroupMatrix::COLUMN_BITS, row);
            b.fma(left, right, sum)
        })
    }

    /// `value` in the lane that has this one's `kept` bits, and the `other` bits.
    fn fetch(&mut self, b: &mut Builder, value: Value, kept: u32, other: u32) -> Value {
        *self.0.entry((value, kept, other)).or_insert_with(|| {
            let own = b.input(Input::SubgroupLane);
            let shared = b.binary_with(BinaryOp::And, own, kept);
            let lane = b.binary_with(BinaryOp::Or, shared, other);
            b.shuffle(value, lane)
        })
    }
}
