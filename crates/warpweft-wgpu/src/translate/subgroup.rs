//! The subgroup operations that lowering leaves.

use naga::valid::Capabilities;
use naga::{Barrier, BinaryOperator, CollectiveOperation, Expression, Statement, SubgroupOperation};
use warpweft_ir::{BinaryOp, Scalar, SubgroupOp, Value};

use super::{Expr, Translator};
use crate::target::Language;

impl Translator<'_> {
    pub(super) fn subgroup(&mut self, op: SubgroupOp, operands: &[Value], value: Value) {
        let argument = self.value(operands[0]);
        let (collective_op, operator) = match op {
            SubgroupOp::Ballot => {
                let lanes = self.ballot(argument);
                return self.define(value, lanes);
            }
            SubgroupOp::Shuffle => {
                let mode = naga::GatherMode::Shuffle(self.value(operands[1]));
                let ty = self.vector_type(self.kernel.type_of(value), 1);
                let result = self.append(Expression::SubgroupOperationResult { ty });
                self.push(Statement::SubgroupGather {
                    mode,
                    argument,
                    result,
                });
                return self.define(value, result);
            }
            SubgroupOp::Reduce(operator) => (CollectiveOperation::Reduce, operator),
            SubgroupOp::InclusiveScan(operator) => (CollectiveOperation::InclusiveScan, operator),
            SubgroupOp::ExclusiveScan(operator) => (CollectiveOperation::ExclusiveScan, operator),
        };
        let op = match operator {
            BinaryOp::Add => SubgroupOperation::Add,
            BinaryOp::Mul => SubgroupOperation::Mul,
            BinaryOp::Min => SubgroupOperation::Min,
            BinaryOp::Max => SubgroupOperation::Max,
            BinaryOp::And => SubgroupOperation::And,
            BinaryOp::Or => SubgroupOperation::Or,
            _ => SubgroupOperation::Xor,
        };
        // HLSL has the bitwise ones only for unsigned integers.
        let own = self.kernel.type_of(value);
        let is_bitwise = matches!(operator, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let combined = if is_bitwise && own.is_signed() {
            own.unsigned()
        } else {
            own
        };
        let (argument, ty) = (
            self.convert(argument, own, combined),
            self.vector_type(combined, 1),
        );
        let result = self.append(Expression::SubgroupOperationResult { ty });
        self.push(Statement::SubgroupCollectiveOperation {
            op,
            collective_op,
            argument,
            result,
        });
        let result = self.convert(result, combined, own);
        self.define(value, result);
    }

    fn ballot(&mut self, condition: Expr) -> Expr {
        let result = self.append(Expression::SubgroupBallotResult);
        self.push(Statement::SubgroupBallot {
            result,
            predicate: Some(condition),
        });
        let [low, high] = [0, 1].map(|index| {
            let word = self.emit(Expression::AccessIndex { base: result, index });
            self.convert(word, Scalar::U32, Scalar::U64)
        });
        let width = self.word(32);
        let high = self.operator(BinaryOperator::ShiftLeft, high, width);
        self.operator(BinaryOperator::InclusiveOr, low, high)
    }

    /// Where this would order too little, lowering has made a barrier of the whole group instead.
    pub(super) fn subgroup_barrier(&mut self) {
        let (language, waits) = (
            self.target.language,
            self.target.has(Capabilities::SUBGROUP_BARRIER),
        );
        self.push(match language {
            Language::Spirv if waits => Statement::ControlBarrier(Barrier::SUB_GROUP | self.ordered),
            Language::Msl => Statement::ControlBarrier(Barrier::SUB_GROUP),
            _ => Statement::MemoryBarrier(self.ordered),
        });
    }
}
