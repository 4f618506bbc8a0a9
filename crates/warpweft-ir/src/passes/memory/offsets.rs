//! Moves the constant part of each index into the offset of its address.
//!
//! Accesses that lie a fixed distance apart then have the same terms, so they share their arithmetic, and
//! [`widen`](super::widen) can join them. An index wraps and an offset does not, so a constant moves only as far
//! as the index's range, or its alignment, shows that it carries nothing.

use rustc_hash::FxHashMap;

use crate::analysis::{Interval, defined_intervals, index_values, trailing_zeros, trailing_zeros_of};
use crate::{Address, BinaryOp, Block, CompareOp, Constant, Instruction, Kernel, Op, Scalar, Span, Value};

/// No constant of more bits moves, so that offsets stay small.
const NEAR_BITS: u32 = 20;

/// Leaves copies and dead code for `simplify`.
pub(crate) fn gather_offsets(kernel: &mut Kernel) {
    let mut splitter = Splitter {
        is_index: index_values(kernel),
        intervals: defined_intervals(kernel),
        zeros: trailing_zeros(kernel),
        sums: FxHashMap::default(),
        output: Vec::new(),
        kernel,
    };
    let mut body = std::mem::take(&mut splitter.kernel.body);
    splitter.block(&mut body);
    kernel.body = body;
}

/// `base + constant`.
#[derive(Clone, Copy)]
struct Sum {
    base: Value,
    constant: i64,
}

struct Splitter<'a> {
    kernel: &'a mut Kernel,
    is_index: Vec<bool>,
    intervals: Vec<Interval>,
    zeros: Vec<u32>,
    /// What these values are, in their own wrapping arithmetic.
    sums: FxHashMap<Value, Sum>,
    output: Vec<Instruction>,
}

impl Splitter<'_> {
    fn block(&mut self, block: &mut Block) {
        let outer = std::mem::take(&mut self.output);
        for mut instruction in std::mem::take(&mut block.instructions) {
            instruction.op.blocks_mut().for_each(|inner| self.block(inner));
            match (&mut instruction.op, &instruction.results[..]) {
                (Op::Compare(CompareOp::Lt, index, limit) | Op::Compare(CompareOp::Le, limit, index), _) => {
                    // What an aligned index has gained cannot take it past a limit that is as aligned.
                    *index = self.carry_free(*index, self.zeros_of(*limit)).base;
                }
                (op, &[result]) if op.is_arithmetic() && self.is_index[result.index()] => {
                    if let Some(sum) = self.split(op, self.kernel.type_of(result)) {
                        *op = self.with(BinaryOp::Add, sum.base, sum.constant);
                        self.sums.insert(result, sum);
                    }
                }
                (op, _) => op
                    .access_mut()
                    .into_iter()
                    .for_each(|it| self.readdress(&mut it.address)),
            }
            self.output.push(instruction);
        }
        block.instructions = std::mem::replace(&mut self.output, outer);
    }

    fn readdress(&mut self, address: &mut Address) {
        for term in &mut address.terms {
            let Sum { base, constant } = self.exact(term.index);
            let moved = constant.checked_mul(term.stride.into());
            if let Some(offset) = moved.and_then(|moved| moved.checked_add(address.offset))
                && offset.unsigned_abs() < 1 << 30
            {
                (term.index, address.offset) = (base, offset);
            }
        }
    }

    /// The result of `op` with its constant outermost, if an operand has one.
    fn split(&mut self, op: &Op, ty: Scalar) -> Option<Sum> {
        if op.all_operands(|operand| !self.sums.contains_key(&operand)) {
            let &Op::Binary(BinaryOp::Add, base, addend) = op else {
                return None;
            };
            let constant = self.number(addend)?;
            return Some(Sum { base, constant });
        }
        let (base, constant) = match *op {
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let (a, b) = (self.wrapping(a), self.wrapping(b));
                let addend = if op == BinaryOp::Add {
                    b.constant
                } else {
                    b.constant.wrapping_neg()
                };
                (Op::Binary(op, a.base, b.base), a.constant.wrapping_add(addend))
            }
            Op::Binary(op, a, b) => {
                let (base, constant) = self.split_operand(op, a, self.number(b)?, ty)?;
                (Op::Binary(op, base, b), constant)
            }
            Op::Convert(a) => {
                let widens = self.kernel.type_of(a).size() < ty.size();
                let sum = if widens { self.exact(a) } else { self.wrapping(a) };
                (Op::Convert(sum.base), sum.constant)
            }
            _ => return None,
        };
        Some(Sum {
            base: self.emit(base, ty),
            constant: signed(ty, constant as u64),
        })
    }

    /// For `a op number`, what to apply the operation to instead, and what to add to its result.
    fn split_operand(&mut self, op: BinaryOp, a: Value, number: i64, ty: Scalar) -> Option<(Value, i64)> {
        let count = number as u32 % ty.bits();
        let sum = match op {
            BinaryOp::Mul | BinaryOp::Shl => self.wrapping(a),
            BinaryOp::Shr | BinaryOp::And => self.carry_free(a, NEAR_BITS),
            BinaryOp::Div | BinaryOp::Rem if ty.is_unsigned() && number > 0 => {
                self.carry_free(a, number.trailing_zeros())
            }
            _ => return None,
        };
        let constant = match op {
            BinaryOp::Mul => sum.constant.wrapping_mul(number),
            BinaryOp::Shl => sum.constant << count,
            BinaryOp::Shr => sum.constant >> count,
            BinaryOp::And => sum.constant & number,
            BinaryOp::Div => 0,
            _ => sum.constant,
        };
        Some((sum.base, constant))
    }

    /// `value`, in its own wrapping arithmetic.
    fn wrapping(&mut self, value: Value) -> Sum {
        let (base, constant) = match self.number(value) {
            Some(constant) => (self.constant(self.kernel.type_of(value), 0), constant),
            None => (value, 0),
        };
        self.sums.get(&value).copied().unwrap_or(Sum { base, constant })
    }

    /// `value`, as a sum that does not wrap.
    fn exact(&mut self, value: Value) -> Sum {
        let (sum, ty) = (self.wrapping(value), self.kernel.type_of(value));
        let Interval { low, high } = self.intervals[value.index()];
        let of_base = Interval::new(low - i128::from(sum.constant), high - i128::from(sum.constant));
        // An address has 64 bits, and wraps as such an index does.
        if of_base.fits(ty) || ty.size() == 8 {
            sum
        } else {
            self.carry_free(value, NEAR_BITS)
        }
    }

    /// `value`, as an aligned base and a constant of at most `bits` bits that only fills its zeros.
    fn carry_free(&mut self, value: Value, bits: u32) -> Sum {
        let Some(&Sum { base, constant }) = self.sums.get(&value) else {
            return Sum {
                base: value,
                constant: 0,
            };
        };
        let low = constant & ((1 << self.zeros_of(base).min(bits).min(NEAR_BITS)) - 1);
        let aligned = self.with(BinaryOp::Add, base, constant - low);
        Sum {
            base: self.emit(aligned, self.kernel.type_of(value)),
            constant: low,
        }
    }

    fn number(&self, value: Value) -> Option<i64> {
        let constant = self.kernel.constant_of(value)?;
        Some(signed(constant.ty, constant.bits))
    }

    fn zeros_of(&self, value: Value) -> u32 {
        self.zeros[value.index()]
    }

    fn with(&mut self, op: BinaryOp, a: Value, number: i64) -> Op {
        Op::Binary(op, a, self.constant(self.kernel.type_of(a), number))
    }

    fn constant(&mut self, ty: Scalar, number: i64) -> Value {
        let constant = Constant::from_bits(ty, number as u64);
        let value = self.kernel.constant(constant);
        self.zeros
            .resize(self.kernel.value_count(), constant.bits.trailing_zeros());
        value
    }

    fn emit(&mut self, op: Op, ty: Scalar) -> Value {
        self.zeros.push(trailing_zeros_of(self.kernel, &op, &self.zeros));
        let result = self.kernel.new_value(ty);
        self.output.push(Instruction::defining(result, op, Span::NONE));
        result
    }
}

/// `x - 1` is `x + MAX` in the IR, so a constant is read as signed whatever its type.
fn signed(ty: Scalar, bits: u64) -> i64 {
    Constant::from_bits(ty.signed(), bits).as_integer() as i64
}
