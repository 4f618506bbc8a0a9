//! Chains of operations that the hardware does in fewer steps together, with the same bits.

use warpweft_ir::{BinaryOp, Kernel, MathMode, Op, Scalar, UnaryOp, Value};

use super::Writer;
use super::operand::Operand;

/// A byte in the low bits of this float is added to it, with no conversion.
const BYTE_BIAS: f32 = (1 << 23) as f32;

#[derive(Clone, Copy)]
pub(super) enum Idiom {
    /// A byte times a small whole number, as an `f32`.
    ScaledByte(Byte, u8),
    /// One byte less another, as an `f32`.
    ByteDifference(Byte, Byte),
    /// `1 / sqrt(x)` of an `f32`, rounded twice.
    InverseRoot(Value),
    /// A pure operation that only idioms used.
    Absorbed,
}

#[derive(Clone, Copy)]
pub(super) struct Byte {
    word: Value,
    position: u64,
}

/// What to write for each value instead of its own operation.
pub(super) fn find(kernel: &Kernel) -> Vec<Option<Idiom>> {
    let mut instructions = Vec::new();
    let mut matcher = Matcher {
        kernel,
        definitions: vec![None; kernel.value_count()],
    };
    kernel.body.walk(&mut |instruction| {
        instructions.push(instruction);
        if instruction.op.is_arithmetic() {
            matcher.definitions[instruction.results[0].index()] = Some(&instruction.op);
        }
    });

    let (mut idioms, mut is_used) = (
        vec![None; kernel.value_count()],
        vec![false; kernel.value_count()],
    );
    kernel.body.walk_exits(&mut |exit| {
        exit.values()
            .iter()
            .for_each(|value| is_used[value.index()] = true)
    });
    for instruction in instructions.into_iter().rev() {
        let idiom = instruction
            .op
            .is_arithmetic()
            .then(|| instruction.results[0])
            .and_then(|result| {
                let idiom = if is_used[result.index()] {
                    matcher.idiom(result)
                } else {
                    Some(Idiom::Absorbed)
                };
                idioms[result.index()] = idiom;
                idiom
            });
        let mut mark = |value: Value| is_used[value.index()] = true;
        match idiom {
            None => instruction.op.for_each_operand(mark),
            Some(Idiom::ScaledByte(byte, _)) => mark(byte.word),
            Some(Idiom::ByteDifference(a, b)) => [a.word, b.word].into_iter().for_each(mark),
            Some(Idiom::InverseRoot(x)) => mark(x),
            Some(Idiom::Absorbed) => {}
        }
    }
    idioms
}

struct Matcher<'a> {
    kernel: &'a Kernel,
    definitions: Vec<Option<&'a Op>>,
}

impl Matcher<'_> {
    fn idiom(&self, value: Value) -> Option<Idiom> {
        if self.kernel.type_of(value) != Scalar::F32 {
            return None;
        }
        match *self.definitions[value.index()]? {
            Op::Convert(integer) => match self.with_constant(integer, BinaryOp::Mul) {
                Some((byte, factor)) => Some(Idiom::ScaledByte(self.byte(byte)?, factor.try_into().ok()?)),
                None => Some(Idiom::ScaledByte(self.byte(integer)?, 1)),
            },
            Op::Binary(BinaryOp::Sub, a, b) => {
                Some(Idiom::ByteDifference(self.float_byte(a)?, self.float_byte(b)?))
            }
            Op::Binary(BinaryOp::Div, one, root) if self.kernel.constant_of(one) == Some(1.0f32.into()) => {
                match *self.definitions[root.index()]? {
                    Op::Unary(UnaryOp::Sqrt, x) => Some(Idiom::InverseRoot(x)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn float_byte(&self, value: Value) -> Option<Byte> {
        match *self.definitions[value.index()]? {
            Op::Convert(integer) => self.byte(integer),
            _ => None,
        }
    }

    fn byte(&self, value: Value) -> Option<Byte> {
        let shifted = |value| {
            self.with_constant(value, BinaryOp::Shr)
                .filter(|(_, bits)| matches!(bits, 8 | 16 | 24))
        };
        let (word, bits) = match self.with_constant(value, BinaryOp::And) {
            Some((masked, 0xff)) => shifted(masked).unwrap_or((masked, 0)),
            _ => shifted(value)
                .filter(|&(word, bits)| bits == 24 && self.kernel.type_of(word) == Scalar::U32)?,
        };
        Some(Byte {
            word,
            position: bits / 8,
        })
    }

    /// The operands of a 32-bit integer that is `x op constant`, whatever signs it has been given since.
    fn with_constant(&self, value: Value, wanted: BinaryOp) -> Option<(Value, u64)> {
        match *self.definitions[value.index()]? {
            _ if !matches!(self.kernel.type_of(value), Scalar::I32 | Scalar::U32) => None,
            Op::Convert(inner) | Op::Bitcast(inner) => self.with_constant(inner, wanted),
            Op::Binary(op, x, constant) if op == wanted => Some((x, self.kernel.constant_of(constant)?.bits)),
            _ => None,
        }
    }
}

impl Writer<'_> {
    pub(super) fn idiom(&mut self, idiom: Idiom, result: Value) {
        match idiom {
            Idiom::ScaledByte(byte, factor) => {
                let (biased, d, factor) = (self.biased(byte), self.operand(result), f32::from(factor));
                let [factor, bias] = [factor, -factor * BYTE_BIAS].map(Operand::single);
                emit!(self, "fma.rn.f32 {d}, {biased}, {factor}, {bias}");
            }
            Idiom::ByteDifference(a, b) => {
                let (a, b, d) = (self.biased(a), self.biased(b), self.operand(result));
                emit!(self, "sub.rn.f32 {d}, {a}, {b}");
            }
            Idiom::InverseRoot(x) => {
                let (x, d) = (self.operand(x), self.operand(result));
                match self.options.math {
                    MathMode::Precise => self.inverse_root(d, x),
                    MathMode::Fast => emit!(self, "rsqrt.approx.ftz.f32 {d}, {x}"),
                }
            }
            Idiom::Absorbed => {}
        }
    }

    fn biased(&mut self, Byte { word, position }: Byte) -> Operand {
        let (word, biased) = (self.operand(word), self.temporary(Scalar::F32));
        emit!(
            self,
            "prmt.b32 {biased}, {:#x}, {word}, 0x321{}",
            BYTE_BIAS.to_bits(),
            4 + position
        );
        biased
    }

    /// `sqrt.rn` and `rcp.rn` each test their operand and branch, which takes as long as their arithmetic and
    /// keeps a loop from overlapping its iterations. Here tiny operands are scaled instead, and one Newton
    /// step makes each of the hardware's estimates exact.
    fn inverse_root(&mut self, d: Operand, x: Operand) {
        let [scaled, estimate, half, root, negated, error, inverse] =
            [(); 7].map(|()| self.temporary(Scalar::F32));
        let [is_tiny, is_special] = [(); 2].map(|()| self.temporary(Scalar::Bool));
        let power = |exponent| Operand::single(2f32.powi(exponent));
        emit!(self, "setp.lt.f32 {is_tiny}, {x}, {}", power(-100));
        emit!(self, "mov.f32 {scaled}, {x}");
        emit!(self, "@{is_tiny} mul.rn.f32 {scaled}, {x}, {}", power(64));
        emit!(self, "rsqrt.approx.ftz.f32 {estimate}, {scaled}");
        emit!(self, "mul.rn.f32 {root}, {scaled}, {estimate}");
        emit!(self, "mul.rn.f32 {half}, {estimate}, {}", power(-1));
        emit!(self, "neg.f32 {negated}, {root}");
        emit!(self, "fma.rn.f32 {error}, {negated}, {root}, {scaled}");
        emit!(self, "fma.rn.f32 {root}, {error}, {half}, {root}");
        emit!(self, "rcp.approx.ftz.f32 {inverse}, {root}");
        emit!(self, "neg.f32 {negated}, {root}");
        emit!(self, "fma.rn.f32 {error}, {negated}, {inverse}, {}", power(0));
        // For zero, infinity and negative numbers the steps give NaN, and the estimate is the answer.
        emit!(self, "setp.nan.f32 {is_special}, {root}, {root}");
        emit!(self, "mov.f32 {d}, {estimate}");
        emit!(
            self,
            "@!{is_special} fma.rn.f32 {d}, {inverse}, {error}, {inverse}"
        );
        emit!(self, "@{is_tiny} mul.rn.f32 {d}, {d}, {}", power(32));
    }
}
