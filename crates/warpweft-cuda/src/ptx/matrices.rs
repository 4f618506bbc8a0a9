//! The instructions of the tensor cores.
//!
//! Each needs its whole warp. One that a part of a warp comes to is skipped, which leaves unspecified values.

use warpweft_ir::{MatrixOp, Op, Scalar, TensorFormat, Value};

use super::Writer;
use super::operand::Operand;

impl Writer<'_> {
    pub(super) fn matrix(&mut self, op: &Op, results: &[Value]) {
        self.uses_tensor_cores = true;
        let (is_whole, d) = (self.temporary(Scalar::Bool), self.registers_of(results));
        emit!(self, "setp.eq.u32 {is_whole}, %active, -1");
        let zero = Operand::integer(Scalar::U32, 0);
        let fallback = match op {
            Op::Matrix(MatrixOp::TensorProduct(_), operands) => {
                self.operands(&operands[operands.len() - 4..])
            }
            _ => vec![zero; results.len()],
        };
        for (result, value) in self.operands(results).into_iter().zip(fallback) {
            emit!(self, "mov.b32 {result}, {value}");
        }
        match op {
            Op::Matrix(MatrixOp::TensorProduct(format), operands) => {
                let width = (operands.len() - 4) / 3;
                let (a, b) = (
                    self.registers_of(&operands[..2 * width]),
                    self.registers_of(&operands[2 * width..3 * width]),
                );
                let (name, depth) = match format {
                    TensorFormat::F16 => ("f16", 8 * width),
                    TensorFormat::Bf16 => ("bf16", 8 * width),
                    TensorFormat::Tf32 => ("tf32", 4 * width),
                };
                emit!(
                    self,
                    "@{is_whole} mma.sync.aligned.m16n8k{depth}.row.col.f32.{name}.{name}.f32 {d}, {a}, {b}, {d}"
                );
            }
            Op::Matrix(MatrixOp::Transpose, operands) => {
                let (d, a) = (self.operand(results[0]), self.in_register(operands[0]));
                emit!(self, "@{is_whole} movmatrix.sync.aligned.m8n8.trans.b16 {d}, {a}");
            }
            Op::LoadMatrices { rows, transposes } if let Some(location) = self.locate(rows) => {
                let (count, order) = (results.len(), if *transposes { ".trans" } else { "" });
                let address = location.at(0);
                emit!(
                    self,
                    "@{is_whole} ldmatrix.sync.aligned.m8n8.x{count}{order}.shared.b16 {d}, {address}"
                );
            }
            _ => self.refuse(op),
        }
    }

    fn in_register(&mut self, value: Value) -> Operand {
        let operand = self.operand(value);
        if operand.constant().is_none() {
            return operand;
        }
        let register = self.temporary(Scalar::U32);
        emit!(self, "mov.b32 {register}, {operand}");
        register
    }

    /// `{a, b, ..}`.
    fn registers_of(&mut self, values: &[Value]) -> String {
        let names: Vec<_> = values
            .iter()
            .map(|&value| self.in_register(value).to_string())
            .collect();
        format!("{{{}}}", names.join(", "))
    }
}
