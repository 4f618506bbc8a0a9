//! Computes 64-bit integers in 32 bits, where they are known to fit or only their low half is used.
//!
//! That is what keeps the indices of a language with a 64-bit `usize` cheap. The low half of each wide
//! operation is put beside it, and `simplify` drops whichever of the two nothing needs.

use rustc_hash::FxHashMap;

use crate::analysis::{Interval, defined_intervals, launch_invariants};
use crate::passes::simplify;
use crate::{
    BinaryOp, Block, CompareOp, Constant, Error, Exit, Instruction, Kernel, Op, Scalar, Span, UnaryOp, Value,
    Values,
};

pub(crate) fn narrow_wide_integers(mut kernel: Kernel) -> Result<Kernel, Error> {
    let invariant = launch_invariants(&kernel, false);
    if !computes_wide(&kernel, &invariant) {
        return Ok(kernel);
    }
    let intervals = defined_intervals(&kernel);
    let (signed_intervals, mut body) = (
        signed_intervals(&kernel, &intervals),
        std::mem::take(&mut kernel.body),
    );
    let mut narrowing = Narrowing {
        kernel: &mut kernel,
        intervals,
        signed_intervals,
        invariant,
        low_halves: FxHashMap::default(),
        floats: FxHashMap::default(),
        output: Vec::new(),
    };
    narrowing.block(&mut body, &[]);
    kernel.body = body;
    simplify(kernel)
}

fn is_wide(ty: Scalar) -> bool {
    ty.is_integer() && ty.size() == 8
}

fn computes_wide(kernel: &Kernel, invariant: &[bool]) -> bool {
    kernel.body.any(&|op| {
        let mut found = false;
        op.for_each_operand(|operand| {
            found |= is_wide(kernel.type_of(operand)) && !invariant[operand.index()];
        });
        found
    })
}

/// The interval of each wide value's bits as an `i64`. It is still small for `id - 1`, which as a `u64` may wrap.
fn signed_intervals(kernel: &Kernel, intervals: &[Interval]) -> Vec<Interval> {
    let unknown = Interval::of_type(Scalar::I64);
    let as_signed = |interval: &Interval| interval.wrapped(Scalar::I64);
    let mut signed: Vec<_> = intervals
        .iter()
        .map(|each| as_signed(each).unwrap_or(unknown))
        .collect();
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let found = match *op {
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) => {
                Interval::apply(op, Scalar::I64, signed[a.index()], signed[b.index()])
            }
            Op::Convert(a) if kernel.type_of(a).is_integer() => Some(signed[a.index()]),
            _ => return,
        };
        let result = results[0];
        if is_wide(kernel.type_of(result)) && signed[result.index()] == unknown {
            signed[result.index()] = found.as_ref().and_then(as_signed).unwrap_or(unknown);
        }
    });
    signed
}

struct Narrowing<'a> {
    kernel: &'a mut Kernel,
    intervals: Vec<Interval>,
    signed_intervals: Vec<Interval>,
    invariant: Vec<bool>,
    /// As `u32`s, each defined where its value is.
    low_halves: FxHashMap<Value, Value>,
    /// The float that each of these `u64`s was converted from.
    floats: FxHashMap<Value, Value>,
    /// The block being built.
    output: Vec<Instruction>,
}

impl Narrowing<'_> {
    /// The block also yields the low halves of its values at the positions `narrowed`.
    fn block(&mut self, block: &mut Block, narrowed: &[usize]) {
        let outer = std::mem::take(&mut self.output);
        for instruction in std::mem::take(&mut block.instructions) {
            match instruction.results[..] {
                _ if instruction.op.is_region() => self.region(instruction),
                [result] if instruction.op.is_arithmetic() && !self.is_invariant(result) => {
                    let op = self.cheaper(&instruction.op, result).unwrap_or(instruction.op);
                    self.output.push(Instruction { op, ..instruction });
                }
                _ => self.output.push(instruction),
            }
        }
        if let Exit::Yield(values) = &mut block.exit {
            for &position in narrowed {
                values.push(self.low(values[position]));
            }
        }
        block.instructions = std::mem::replace(&mut self.output, outer);
    }

    fn region(&mut self, mut instruction: Instruction) {
        let mut widenings = Vec::new();
        match &mut instruction.op {
            Op::Loop {
                parameters,
                initial,
                body,
                ..
            } => {
                let narrowed = self.add_low_halves(parameters, &mut widenings);
                for &position in &narrowed {
                    initial.push(self.low(initial[position]));
                }
                self.block(body, &narrowed);
                body.instructions.splice(..0, widenings.drain(..));
            }
            Op::If { then, otherwise, .. } => {
                let narrowed = self.add_low_halves(&mut instruction.results, &mut widenings);
                self.block(then, &narrowed);
                self.block(otherwise, &narrowed);
            }
            op => op.blocks_mut().for_each(|block| self.block(block, &[])),
        }
        self.output.push(instruction);
        self.output.append(&mut widenings);
    }

    /// Appends to a region's `receivers` the low half of each wide one that fits, and returns their positions.
    /// Those are now to be defined by `widenings`.
    fn add_low_halves(&mut self, receivers: &mut Values, widenings: &mut Vec<Instruction>) -> Vec<usize> {
        let mut positions = Vec::new();
        for position in 0..receivers.len() {
            let (value, ty) = (receivers[position], self.kernel.type_of(receivers[position]));
            if let Some(narrow) = self.narrow_type([value]).filter(|_| is_wide(ty)) {
                let (low, extended) = (self.kernel.new_value(Scalar::U32), self.kernel.new_value(narrow));
                widenings.push(Instruction::defining(extended, Op::Convert(low), Span::NONE));
                widenings.push(Instruction::defining(value, Op::Convert(extended), Span::NONE));
                receivers[position] = self.kernel.new_value(ty);
                receivers.push(low);
                self.low_halves.insert(value, low);
                positions.push(position);
            }
        }
        positions
    }

    /// Another way to compute `result`. Notes its low half on the way.
    fn cheaper(&mut self, op: &Op, result: Value) -> Option<Op> {
        let ty = self.kernel.type_of(result);
        match *op {
            Op::Convert(a) if ty == Scalar::U64 && self.kernel.type_of(a).is_float() => {
                self.floats.insert(result, a);
                None
            }
            _ if is_wide(ty) => {
                let Some(low) = self.low_half(op) else {
                    return self.divide_narrow_if_fitting(op, ty);
                };
                self.low_halves.insert(result, low);
                let narrow = self
                    .narrow_type([result])
                    .or(self.is_sign_extended(result).then_some(Scalar::I32))?;
                Some(Op::Convert(self.emit(Op::Convert(low), narrow)))
            }
            Op::Convert(a) if is_wide(self.kernel.type_of(a)) => match ty {
                _ if ty.is_integer() => Some(Op::Convert(self.low(a))),
                _ => Some(Op::Convert(self.narrowed(a, self.narrow_type([a])?))),
            },
            // This is how an index is found to fit.
            Op::Compare(CompareOp::Le, a, b)
                if self.may_have_wrapped(a) && self.is_within(b, 1 << 31, 1 << 63) =>
            {
                let zero = self.kernel.constant(0i32.into());
                Some(Op::Compare(CompareOp::Le, zero, self.narrowed(a, Scalar::I32)))
            }
            Op::Compare(op, a, b) if is_wide(self.kernel.type_of(a)) => {
                let ([a, b], _) = self.narrow_operands(a, b)?;
                Some(Op::Compare(op, a, b))
            }
            _ => None,
        }
    }

    /// The low half of a wide operation, if that needs no high halves.
    fn low_half(&mut self, op: &Op) -> Option<Value> {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let is_short_shift = |count| self.is_within(count, 0, 31);
        let low = match *op {
            Op::Convert(a) | Op::Bitcast(a) if !self.kernel.type_of(a).is_float() => {
                return Some(self.low(a));
            }
            Op::Unary(op @ (UnaryOp::Neg | UnaryOp::Not), a) => Op::Unary(op, self.low(a)),
            Op::Select(condition, a, b) => Op::Select(condition, self.low(a), self.low(b)),
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor), a, b) => {
                Op::Binary(op, self.low(a), self.low(b))
            }
            Op::Binary(Shl, a, b) if is_short_shift(b) => Op::Binary(Shl, self.low(a), self.low(b)),
            Op::Binary(op @ (Min | Max | Div | Rem | Shr), a, b) => {
                let is_exact = match op {
                    Shr => is_short_shift(b) && self.narrow_type([a, b]).is_some(),
                    Max => {
                        [a, b].iter().all(|&each| self.is_sign_extended(each))
                            || self.narrow_type([a, b]).is_some()
                    }
                    // The low halves of a division by zero, and of `i32::MIN / -1`, agree too.
                    Div | Rem => self.narrow_type([a, b]).is_some() || self.is_below_max(a),
                    _ => true,
                };
                let ([a, b], ty) = is_exact.then(|| self.narrow_operands(a, b))??;
                Op::Convert(self.emit(Op::Binary(op, a, b), ty))
            }
            _ => return None,
        };
        Some(self.emit(low, Scalar::U32))
    }

    /// Sizes and their products nearly always fit too, and a wide division costs far more than finding that out.
    fn divide_narrow_if_fitting(&mut self, op: &Op, ty: Scalar) -> Option<Op> {
        let &Op::Binary(operator @ (BinaryOp::Div | BinaryOp::Rem), a, b) = op else {
            return None;
        };
        let [one, most] = [1, u32::MAX].map(|number| self.kernel.constant(u64::from(number).into()));
        let [dividend, divisor] = [a, b].map(|operand| self.emit(Op::Convert(operand), Scalar::U64));
        let mut condition = self.emit(Op::Compare(CompareOp::Le, dividend, most), Scalar::Bool);
        if !self.is_within(b, 1, u32::MAX.into()) {
            // A divisor of zero sets all 64 bits.
            let lowered = self.emit(Op::Binary(BinaryOp::Sub, divisor, one), Scalar::U64);
            let fits = self.emit(Op::Compare(CompareOp::Lt, lowered, most), Scalar::Bool);
            condition = self.emit(Op::Binary(BinaryOp::And, condition, fits), Scalar::Bool);
        }
        let then = self.yielding(|this| {
            let [a, b] = [a, b].map(|operand| this.low(operand));
            let low = this.emit(Op::Binary(operator, a, b), Scalar::U32);
            this.emit(Op::Convert(low), ty)
        });
        let otherwise = self.yielding(|this| this.emit(op.clone(), ty));
        let choice = Op::If {
            condition,
            then,
            otherwise,
        };
        Some(Op::Bitcast(self.emit(choice, ty)))
    }

    fn yielding(&mut self, build: impl FnOnce(&mut Self) -> Value) -> Block {
        let outer = std::mem::take(&mut self.output);
        let exit = Exit::Yield(Values::from_elem(build(self), 1));
        Block {
            instructions: std::mem::replace(&mut self.output, outer),
            exit,
        }
    }

    /// Two values in a 32-bit type that orders them as their own does.
    fn narrow_operands(&mut self, a: Value, b: Value) -> Option<([Value; 2], Scalar)> {
        if let Some(ty) = self.narrow_type([a, b]) {
            return Some(([a, b].map(|value| self.narrowed(value, ty)), ty));
        }
        if self.is_sign_extended(a) && self.is_sign_extended(b) {
            let ty = if self.kernel.type_of(a).is_signed() {
                Scalar::I32
            } else {
                Scalar::U32
            };
            return Some(([a, b].map(|value| self.narrowed(value, ty)), ty));
        }
        // Beside a lesser number, one that is cheap to saturate may as well be `u32::MAX`.
        let saturates = |small, large| {
            let is_cheap = self.is_invariant(large) || self.floats.contains_key(&large);
            self.is_below_max(small) && is_cheap && self.interval(large).low >= 0
        };
        let pair = if saturates(a, b) {
            [self.low(a), self.saturated(b)]
        } else if saturates(b, a) {
            [self.saturated(a), self.low(b)]
        } else {
            return None;
        };
        Some((pair, Scalar::U32))
    }

    fn narrow_type<const N: usize>(&self, values: [Value; N]) -> Option<Scalar> {
        let fits = |&ty: &Scalar| values.iter().all(|&value| self.interval(value).fits(ty));
        [Scalar::U32, Scalar::I32].into_iter().find(fits)
    }

    fn interval(&self, value: Value) -> Interval {
        self.intervals[value.index()]
    }

    fn is_within(&self, value: Value, low: i128, high: i128) -> bool {
        self.interval(value).low >= low && self.interval(value).high <= high
    }

    fn is_sign_extended(&self, value: Value) -> bool {
        self.signed_intervals[value.index()].fits(Scalar::I32)
    }

    /// Whether this is a `u64` that is small, unless it has gone a little below zero.
    fn may_have_wrapped(&self, value: Value) -> bool {
        let is_small = self.is_within(value, 0, i32::MAX.into());
        self.kernel.type_of(value) == Scalar::U64 && self.is_sign_extended(value) && !is_small
    }

    fn is_below_max(&self, value: Value) -> bool {
        self.is_within(value, 0, i128::from(u32::MAX) - 1)
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.invariant[value.index()]
    }

    fn low(&mut self, value: Value) -> Value {
        match self.low_halves.get(&value) {
            Some(&low) => low,
            None => self.emit(Op::Convert(value), Scalar::U32),
        }
    }

    fn narrowed(&mut self, value: Value, ty: Scalar) -> Value {
        let low = self.low(value);
        self.emit(Op::Convert(low), ty)
    }

    fn saturated(&mut self, value: Value) -> Value {
        if let Some(&float) = self.floats.get(&value) {
            return self.emit(Op::Convert(float), Scalar::U32);
        }
        let ty = self.kernel.type_of(value);
        let most = self.kernel.constant(Constant::from_bits(ty, u32::MAX.into()));
        let saturated = self.emit(Op::Binary(BinaryOp::Min, value, most), ty);
        self.emit(Op::Convert(saturated), Scalar::U32)
    }

    fn emit(&mut self, op: Op, ty: Scalar) -> Value {
        let result = self.kernel.new_value(ty);
        self.output.push(Instruction::defining(result, op, Span::NONE));
        result
    }
}
