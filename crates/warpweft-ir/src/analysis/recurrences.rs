//! Finds the values of a loop's body that change by the same amount in every iteration.

use rustc_hash::FxHashMap;

use super::Coefficient::{self, Known, Uniform};
use super::Loop;
use crate::{BinaryOp, Constant, Instruction, Kernel, Op, Scalar, Value};

/// The step of each value that has one: zero for a value of any type that never changes, and otherwise that of
/// an integer, in wrapping arithmetic. Pure code in the loop's branches has one too, as it could run anywhere.
pub struct Recurrences(FxHashMap<Value, Option<Coefficient>>);

impl Recurrences {
    pub fn of(kernel: &Kernel, repeated: Loop<'_>) -> Self {
        let results = repeated
            .body
            .instructions
            .iter()
            .flat_map(|instruction| &instruction.results);
        let mut found = Self(
            results
                .chain(repeated.parameters)
                .map(|&value| (value, None))
                .collect(),
        );
        let mut inductions = repeated.inductions();
        inductions.retain(|induction| {
            let is_steady = induction.op == BinaryOp::Add && !found.0.contains_key(&induction.step);
            is_steady && is_counted(kernel.type_of(induction.parameter))
        });
        for induction in inductions {
            found
                .0
                .insert(induction.parameter, Some(number(kernel, induction.step)));
        }
        repeated.body.walk(&mut |Instruction { op, results, .. }| {
            let step = op
                .is_pure()
                .then(|| found.of_operation(kernel, op, results[0]))
                .flatten();
            let parameters = if let Op::Loop { parameters, .. } = op {
                &parameters[..]
            } else {
                &[]
            };
            found
                .0
                .extend(results.iter().chain(parameters).map(|&value| (value, step)));
        });
        found
    }

    pub fn step(&self, value: Value) -> Option<Coefficient> {
        self.0.get(&value).copied().unwrap_or(Some(Known(0)))
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.step(value) == Some(Known(0))
    }

    fn of_operation(&self, kernel: &Kernel, op: &Op, result: Value) -> Option<Coefficient> {
        let ty = kernel.type_of(result);
        let keeps_low_bits = |from: Scalar| from.is_integer() && from.size() >= ty.size();
        Some(match *op {
            _ if op.all_operands(|operand| self.is_invariant(operand)) => Known(0),
            _ if !is_counted(ty) => return None,
            Op::Convert(a) | Op::Bitcast(a) if keeps_low_bits(kernel.type_of(a)) => self.step(a)?,
            Op::Binary(BinaryOp::Add, a, b) => self.step(a)? + self.step(b)?,
            Op::Binary(BinaryOp::Sub, a, b) => self.step(a)? + self.step(b)? * Known(-1),
            Op::Binary(BinaryOp::Mul, a, b) if self.is_invariant(b) => self.step(a)? * number(kernel, b),
            Op::Binary(BinaryOp::Mul, a, b) if self.is_invariant(a) => self.step(b)? * number(kernel, a),
            Op::Binary(BinaryOp::Shl, a, b) => {
                self.step(a)? * Known(1 << (kernel.constant_of(b)?.bits as u32 % ty.bits()))
            }
            _ => return None,
        })
    }
}

fn is_counted(ty: Scalar) -> bool {
    ty.is_integer() && !ty.is_narrow()
}

fn number(kernel: &Kernel, value: Value) -> Coefficient {
    let signed = |constant: Constant| Known(constant.convert(constant.ty.signed()).as_integer() as i64);
    kernel.constant_of(value).map_or(Uniform, signed)
}
