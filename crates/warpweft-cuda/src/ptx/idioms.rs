//! Chains of operations that the hardware does in fewer steps together, with the same bits.

use warpweft_ir::analysis::{Byte, PackedBytes};
use warpweft_ir::{BinaryOp, Kernel, MathMode, Op, Scalar, UnaryOp, Value};

use super::Writer;
use super::operand::Operand;

/// A byte in the low bits of this float is added to it, with no conversion.
const BYTE_BIAS: f32 = (1 << 23) as f32;

#[derive(Clone, Copy)]
pub(super) enum Idiom {
    /// A byte times a small whole number, as an `f32`.
    ScaledByte(Byte, u8),
    /// A byte over 255, as the nearest `f32`.
    UnitByte(Byte),
    /// One byte less another, as an `f32`.
    ByteDifference(Byte, Byte),
    /// Some of the low 23 bits of a word, where they are, as an `f32`: a quantised weight, say.
    Field(Value, u32),
    /// `1 / sqrt(x)` of an `f32`, rounded twice.
    InverseRoot(Value),
    /// Two `f32`s, rounded to the low and the high half of a word.
    Halves(Value, Value),
    /// A word, rotated left by so many bits.
    Rotation(Value, u64),
    /// A pure operation that only idioms used.
    Absorbed,
}

/// What to write for each value instead of its own operation.
pub(super) fn find(kernel: &Kernel) -> Vec<Option<Idiom>> {
    let mut instructions = Vec::new();
    kernel
        .body
        .walk(&mut |instruction| instructions.push(instruction));
    let matcher = Matcher {
        kernel,
        bytes: PackedBytes::of(kernel),
    };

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
            Some(Idiom::ScaledByte(byte, _) | Idiom::UnitByte(byte)) => mark(byte.word),
            Some(Idiom::ByteDifference(a, b)) => [a.word, b.word].into_iter().for_each(mark),
            Some(Idiom::Field(x, _) | Idiom::InverseRoot(x) | Idiom::Rotation(x, _)) => mark(x),
            Some(Idiom::Halves(low, high)) => [low, high].into_iter().for_each(mark),
            Some(Idiom::Absorbed) => {}
        }
    }
    idioms
}

struct Matcher<'a> {
    kernel: &'a Kernel,
    bytes: PackedBytes<'a>,
}

impl Matcher<'_> {
    fn idiom(&self, value: Value) -> Option<Idiom> {
        match self.kernel.type_of(value) {
            Scalar::F32 => {}
            Scalar::U32 => return self.rotation(value).or_else(|| self.halves(value)),
            _ => return None,
        }
        match *self.bytes.definition(value)? {
            Op::Convert(integer) => self
                .scaled_byte(value)
                .map(|(byte, factor)| Idiom::ScaledByte(byte, factor))
                .or_else(|| self.field(integer)),
            Op::Binary(BinaryOp::Sub, a, b) => {
                Some(Idiom::ByteDifference(self.float_byte(a)?, self.float_byte(b)?))
            }
            Op::Binary(BinaryOp::Div, byte, divisor) if self.equals(divisor, 255.0) => {
                self.float_byte(byte).map(Idiom::UnitByte)
            }
            // This is how textures divide by 255.
            Op::Binary(BinaryOp::Mul, tripled, factor) if self.equals(factor, 1.0 / 765.0) => {
                match self.scaled_byte(tripled)? {
                    (byte, 3) => Some(Idiom::UnitByte(byte)),
                    _ => None,
                }
            }
            Op::Binary(BinaryOp::Div, one, root) if self.equals(one, 1.0) => {
                match *self.bytes.definition(root)? {
                    Op::Unary(UnaryOp::Sqrt, x) => Some(Idiom::InverseRoot(x)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn field(&self, integer: Value) -> Option<Idiom> {
        let Op::Binary(BinaryOp::And, word, mask) = *self.bytes.definition(integer)? else {
            return None;
        };
        let mask = self.kernel.constant_of(mask)?;
        (mask.ty.size() == 4 && mask.bits < 1 << 23).then_some(Idiom::Field(word, mask.bits as u32))
    }

    fn halves(&self, value: Value) -> Option<Idiom> {
        let operand_of = |value, operator, constant: u32| match *self.bytes.definition(value)? {
            Op::Binary(op, a, b) if op == operator && self.kernel.constant_of(b) == Some(constant.into()) => {
                Some(a)
            }
            _ => None,
        };
        let rounded = |bits| match *self
            .bytes
            .definition(operand_of(bits, BinaryOp::And, 0xffff).unwrap_or(bits))?
        {
            Op::PackHalf(number) => Some(number),
            _ => None,
        };
        let Op::Binary(BinaryOp::Or, a, b) = *self.bytes.definition(value)? else {
            return None;
        };
        [(a, b), (b, a)].into_iter().find_map(|(low, high)| {
            Some(Idiom::Halves(
                rounded(low)?,
                rounded(operand_of(high, BinaryOp::Shl, 16)?)?,
            ))
        })
    }

    /// The assembler finds these too, but takes long over the many in a hash.
    fn rotation(&self, value: Value) -> Option<Idiom> {
        let shifted = |value, direction| match *self.bytes.definition(value)? {
            Op::Binary(op, word, count) if op == direction => {
                Some((word, self.kernel.constant_of(count)?.bits % 32))
            }
            _ => None,
        };
        let Op::Binary(BinaryOp::Or, a, b) = *self.bytes.definition(value)? else {
            return None;
        };
        [(a, b), (b, a)].into_iter().find_map(|(left, right)| {
            let (word, count) = shifted(left, BinaryOp::Shl)?;
            (shifted(right, BinaryOp::Shr)? == (word, 32 - count)).then_some(Idiom::Rotation(word, count))
        })
    }

    fn equals(&self, value: Value, number: f32) -> bool {
        self.kernel.constant_of(value) == Some(number.into())
    }

    fn scaled_byte(&self, value: Value) -> Option<(Byte, u8)> {
        let Op::Convert(integer) = *self.bytes.definition(value)? else {
            return None;
        };
        self.bytes.scaled(integer)
    }

    fn float_byte(&self, value: Value) -> Option<Byte> {
        let (byte, factor) = self.scaled_byte(value)?;
        (factor == 1).then_some(byte)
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
            Idiom::Field(word, mask) => {
                let (word, biased, d) = (
                    self.operand(word),
                    self.temporary(Scalar::F32),
                    self.operand(result),
                );
                let bias = Operand::single(BYTE_BIAS);
                // The table is that of `a & b | c`.
                emit!(
                    self,
                    "lop3.b32 {biased}, {word}, {mask:#x}, {:#x}, 0xea",
                    BYTE_BIAS.to_bits()
                );
                emit!(self, "sub.rn.f32 {d}, {biased}, {bias}");
            }
            Idiom::UnitByte(byte) => self.unit_byte(byte, result),
            Idiom::ByteDifference(a, b) => {
                let (a, b, d) = (self.biased(a), self.biased(b), self.operand(result));
                emit!(self, "sub.rn.f32 {d}, {a}, {b}");
            }
            Idiom::InverseRoot(x) => {
                let (x, d) = (self.operand(x), self.operand(result));
                match self.options.math {
                    MathMode::Fast => emit!(self, "rsqrt.approx.ftz.f32 {d}, {x}"),
                    _ => self.inverse_root(d, x),
                }
            }
            Idiom::Halves(low, high) => self.halves(low, high, result),
            Idiom::Rotation(word, count) => {
                let (word, d) = (self.operand(word), self.operand(result));
                emit!(self, "shf.l.wrap.b32 {d}, {word}, {word}, {count}");
            }
            Idiom::Absorbed => {}
        }
    }

    fn halves(&mut self, low: Value, high: Value, result: Value) {
        let (low, high, d) = (self.operand(low), self.operand(high), self.operand(result));
        if self.options.architecture >= 80 {
            return emit!(self, "cvt.rn.f16x2.f32 {d}, {high}, {low}");
        }
        let [first, second] = [(); 2].map(|()| self.temporary(Scalar::F16));
        emit!(self, "cvt.rn.f16.f32 {first}, {low}");
        emit!(self, "cvt.rn.f16.f32 {second}, {high}");
        emit!(self, "mov.b32 {d}, {{{first}, {second}}}");
    }

    fn biased(&mut self, byte: Byte) -> Operand {
        self.permuted(byte.word, 0x3214 + byte.position)
    }

    /// Each digit of `selector` picks a byte: 0 to 3 are those of the bias, and 4 to 7 those of the word.
    fn permuted(&mut self, word: Value, selector: u64) -> Operand {
        let (word, biased) = (self.operand(word), self.temporary(Scalar::F32));
        let bias = BYTE_BIAS.to_bits();
        emit!(self, "prmt.b32 {biased}, {bias:#x}, {word}, {selector:#x}");
        biased
    }

    /// In base 256 the quotient is the byte, repeated without end. Its 25th significant bit therefore equals its
    /// first, so the nearest float is always the one above, and four repeats are enough to round up from.
    fn unit_byte(&mut self, byte: Byte, result: Value) {
        const REPEAT_TWICE: f32 = 65_537.0 / (1u64 << 32) as f32;
        let twice = self.permuted(byte.word, 0x3244 + 0x11 * byte.position);
        let [factor, bias] = [REPEAT_TWICE, -REPEAT_TWICE * BYTE_BIAS].map(Operand::single);
        let d = self.operand(result);
        emit!(self, "fma.rp.f32 {d}, {twice}, {factor}, {bias}");
    }

    /// `sqrt.rn` and `rcp.rn` each test their operand and branch, which takes as long as their arithmetic and
    /// keeps a loop from overlapping its iterations. Here tiny operands are scaled instead, and one Newton
    /// step makes each of the hardware's estimates exact.
    fn inverse_root(&mut self, d: Operand, x: Operand) {
        let [scaled, root, negated, error, inverse] = [(); 5].map(|()| self.temporary(Scalar::F32));
        let [is_tiny, is_special] = [(); 2].map(|()| self.temporary(Scalar::Bool));
        let power = |exponent| Operand::single(2f32.powi(exponent));
        emit!(self, "setp.lt.f32 {is_tiny}, {x}, {}", power(-100));
        emit!(self, "mov.f32 {scaled}, {x}");
        emit!(self, "@{is_tiny} mul.rn.f32 {scaled}, {x}, {}", power(64));
        let estimate = self.root(root, scaled);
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
