//! 64-bit arithmetic on 32-bit words.

use warpweft_ir::{BinaryOp, Builder, CompareOp, Scalar, UnaryOp, Value, Values};

const WORD_RANGE: f32 = 4_294_967_296.0;

/// Two `u32`s.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Pair {
    pub low: Value,
    pub high: Value,
}

impl Pair {
    pub fn new(low: Value, high: Value) -> Self {
        Self { low, high }
    }

    /// The bits of a value of any 64-bit type.
    pub fn split(b: &mut Builder, value: Value) -> Self {
        let words = b.reinterpret(&[value], Scalar::U32);
        Self::new(words[0], words[1])
    }

    pub fn join(self, b: &mut Builder, ty: Scalar) -> Value {
        b.reinterpret(&self.words(), ty)[0]
    }

    pub fn words(self) -> [Value; 2] {
        [self.low, self.high]
    }

    pub fn map(self, mut map: impl FnMut(Value) -> Value) -> Self {
        Self::new(map(self.low), map(self.high))
    }

    fn of_word(b: &mut Builder, low: Value) -> Self {
        Self::new(low, b.constant(0u32))
    }

    pub fn select(b: &mut Builder, condition: Value, x: Self, y: Self) -> Self {
        Self::new(
            b.select(condition, x.low, y.low),
            b.select(condition, x.high, y.high),
        )
    }

    /// Converts a `bool`, a word or an `f32`.
    pub fn widen(b: &mut Builder, value: Value, is_signed: bool) -> Self {
        let ty = b.type_of(value);
        if ty.is_float() {
            return Self::from_float(b, value, is_signed);
        }
        let low = b.convert(value, Scalar::U32);
        match ty.is_signed() {
            true => Self::new(low, sign_of(b, low)),
            false => Self::of_word(b, low),
        }
    }

    fn from_float(b: &mut Builder, x: Value, is_signed: bool) -> Self {
        let (zero, is_nan) = (b.constant(0f32), b.is_nan(x));
        let x = b.select(is_nan, zero, x);
        let size = if is_signed { b.abs(x) } else { b.max(x, zero) };
        let high = b.binary_with(BinaryOp::Mul, size, 1.0 / WORD_RANGE);
        let high = b.floor(high);
        let taken = b.binary_with(BinaryOp::Mul, high, WORD_RANGE);
        let low = b.sub(size, taken);
        let exact = Self::new(low, high).map(|part| b.convert(part, Scalar::U32));

        let limit = b.constant(if is_signed { WORD_RANGE / 2.0 } else { WORD_RANGE });
        let greatest = b.constant(u64::MAX >> u32::from(is_signed));
        let (overflows, greatest) = (b.le(limit, high), Self::split(b, greatest));
        let positive = Self::select(b, overflows, greatest, exact);
        if !is_signed {
            return positive;
        }
        let (least, negated) = (greatest.map(|word| b.not(word)), exact.negate(b));
        let (negative, is_negative) = (Self::select(b, overflows, least, negated), b.lt(x, zero));
        Self::select(b, is_negative, negative, positive)
    }

    /// Converts to a `bool`, a word or an `f32`.
    pub fn narrow(self, b: &mut Builder, is_signed: bool, ty: Scalar) -> Value {
        match ty {
            Scalar::Bool => {
                let bits = b.or(self.low, self.high);
                b.convert(bits, ty)
            }
            Scalar::F32 if is_signed => {
                let (size, is_negative) = self.magnitude(b);
                let size = size.to_float(b);
                let negated = b.neg(size);
                b.select(is_negative, negated, size)
            }
            Scalar::F32 => self.to_float(b),
            _ => b.convert(self.low, ty),
        }
    }

    /// Rounds once: the top word decides, and its last bit remembers whether anything lay below.
    fn to_float(self, b: &mut Builder) -> Value {
        let zeros = b.unary(UnaryOp::LeadingZeros, self.high);
        let raised = self.shift_left(b, zeros);
        let rest = b.binary_with(BinaryOp::Min, raised.low, 1u32);
        let top = b.or(raised.high, rest);
        let exponent = b.constant(127u32 + 32);
        let exponent = b.sub(exponent, zeros);
        let scale = b.binary_with(BinaryOp::Shl, exponent, 23u32);
        let (top, scale) = (b.convert(top, Scalar::F32), b.bitcast(scale, Scalar::F32));
        b.mul(top, scale)
    }

    pub fn add(self, b: &mut Builder, other: Self) -> Self {
        let (low, high) = (b.add(self.low, other.low), b.add(self.high, other.high));
        let carry = b.lt(low, other.low);
        let carry = b.convert(carry, Scalar::U32);
        Self::new(low, b.add(high, carry))
    }

    pub fn subtract(self, b: &mut Builder, other: Self) -> Self {
        let (low, high) = (b.sub(self.low, other.low), b.sub(self.high, other.high));
        let borrow = b.lt(self.low, other.low);
        let borrow = b.convert(borrow, Scalar::U32);
        Self::new(low, b.sub(high, borrow))
    }

    pub fn negate(self, b: &mut Builder) -> Self {
        let zero = b.constant(0u32);
        Self::new(zero, zero).subtract(b, self)
    }

    fn negate_if(self, b: &mut Builder, condition: Value) -> Self {
        let negated = self.negate(b);
        Self::select(b, condition, negated, self)
    }

    /// The size of a signed number, and whether it is negative.
    pub fn magnitude(self, b: &mut Builder) -> (Self, Value) {
        let sign = sign_of(b, self.high);
        let is_negative = b.convert(sign, Scalar::Bool);
        (self.negate_if(b, is_negative), is_negative)
    }

    pub fn multiply(self, b: &mut Builder, other: Self) -> Self {
        let high = b.binary(BinaryOp::MulHigh, self.low, other.low);
        let high = b.fma(self.low, other.high, high);
        Self::new(b.mul(self.low, other.low), b.fma(self.high, other.low, high))
    }

    /// The quotient and the remainder. The divisor is not zero.
    pub fn divide(self, b: &mut Builder, divisor: Self, is_signed: bool) -> (Self, Self) {
        if is_signed {
            let ((x, is_negative), (y, negates)) = (self.magnitude(b), divisor.magnitude(b));
            let (quotient, remainder) = x.divide(b, y, false);
            let signs_differ = b.xor(is_negative, negates);
            return (
                quotient.negate_if(b, signs_differ),
                remainder.negate_if(b, is_negative),
            );
        }
        let high_words = b.or(self.high, divisor.high);
        let is_wide = b.convert(high_words, Scalar::Bool);
        let words = b.branch(
            is_wide,
            |b| self.divide_by_bits(b, divisor),
            |b| {
                let zero = b.constant(0u32);
                [
                    b.div(self.low, divisor.low),
                    zero,
                    b.rem(self.low, divisor.low),
                    zero,
                ]
                .into()
            },
        );
        (Self::new(words[0], words[1]), Self::new(words[2], words[3]))
    }

    /// Long division. The dividend's bits leave at the top as the quotient's enter at the bottom.
    fn divide_by_bits(self, b: &mut Builder, divisor: Self) -> Values {
        let [zero, one, steps] = [0u32, 1, 64].map(|number| b.constant(number));
        let (label, state) = b.begin_loop(&[self.low, self.high, zero, zero, steps]);
        let is_unfinished = b.convert(state[4], Scalar::Bool);
        b.break_unless(is_unfinished, label, &state[..4]);

        let (bits, rest) = (Self::new(state[0], state[1]), Self::new(state[2], state[3]));
        let entering = b.binary_with(BinaryOp::Shr, bits.high, 31u32);
        let (mut bits, mut rest) = (bits.shift_left(b, one), rest.shift_left(b, one));
        rest.low = b.or(rest.low, entering);
        let (fits, reduced) = (
            divisor.compare(b, CompareOp::Le, rest, false),
            rest.subtract(b, divisor),
        );
        let (rest, digit) = (Self::select(b, fits, reduced, rest), b.convert(fits, Scalar::U32));
        bits.low = b.or(bits.low, digit);
        let steps = b.sub(state[4], one);
        b.end_loop(&[bits.low, bits.high, rest.low, rest.high, steps])
    }

    pub fn shift_left(self, b: &mut Builder, count: Value) -> Self {
        let (low, high) = (b.shl(self.low, count), b.shl(self.high, count));
        let crossing = shift_by_rest(b, BinaryOp::Shr, self.low, count);
        let near = Self::new(low, b.or(high, crossing));
        let (far, is_far) = (Self::new(b.constant(0u32), low), is_a_word_or_more(b, count));
        Self::select(b, is_far, far, near)
    }

    pub fn shift_right(self, b: &mut Builder, count: Value, is_signed: bool) -> Self {
        let high = b.bitcast(self.high, if is_signed { Scalar::I32 } else { Scalar::U32 });
        let (low, high) = (b.shr(self.low, count), b.shr(high, count));
        let high = b.bitcast(high, Scalar::U32);
        let crossing = shift_by_rest(b, BinaryOp::Shl, self.high, count);
        let near = Self::new(b.or(low, crossing), high);
        let fill = if is_signed {
            sign_of(b, self.high)
        } else {
            b.constant(0u32)
        };
        let is_far = is_a_word_or_more(b, count);
        Self::select(b, is_far, Self::new(high, fill), near)
    }

    pub fn compare(self, b: &mut Builder, op: CompareOp, other: Self, is_signed: bool) -> Value {
        let (low_holds, highs_match) = (b.compare(op, self.low, other.low), b.eq(self.high, other.high));
        let ty = if is_signed { Scalar::I32 } else { Scalar::U32 };
        let (x, y) = (b.bitcast(self.high, ty), b.bitcast(other.high, ty));
        let high_holds = b.compare(op, x, y);
        b.select(highs_match, low_holds, high_holds)
    }

    /// The lesser and the greater.
    pub fn order(self, b: &mut Builder, other: Self, is_signed: bool) -> (Self, Self) {
        let is_less = self.compare(b, CompareOp::Lt, other, is_signed);
        (
            Self::select(b, is_less, self, other),
            Self::select(b, is_less, other, self),
        )
    }

    /// Counts ones or zeros, or reverses the bits.
    pub fn count_bits(self, b: &mut Builder, op: UnaryOp) -> Self {
        let counts = self.map(|word| b.unary(op, word));
        let both = b.add(counts.low, counts.high);
        let (first_word, first_count) = match op {
            UnaryOp::ReverseBits => return Self::new(counts.high, counts.low),
            UnaryOp::LeadingZeros => (self.high, counts.high),
            UnaryOp::TrailingZeros => (self.low, counts.low),
            _ => return Self::of_word(b, both),
        };
        let stops_there = b.convert(first_word, Scalar::Bool);
        let count = b.select(stops_there, first_count, both);
        Self::of_word(b, count)
    }
}

/// A word of copies of the top bit.
pub(in crate::lower) fn sign_of(b: &mut Builder, word: Value) -> Value {
    let signed = b.bitcast(word, Scalar::I32);
    let sign = b.binary_with(BinaryOp::Shr, signed, 31u32);
    b.bitcast(sign, Scalar::U32)
}

/// Shifts by `32 - count % 32`, in two steps since that may be the whole word.
fn shift_by_rest(b: &mut Builder, op: BinaryOp, word: Value, count: Value) -> Value {
    if b.constant_of(count)
        .is_some_and(|count| count.bits.is_multiple_of(32))
    {
        return b.constant(0u32);
    }
    let (once, rest) = (b.binary_with(op, word, 1u32), b.not(count));
    b.binary(op, once, rest)
}

fn is_a_word_or_more(b: &mut Builder, count: Value) -> Value {
    let bit = b.binary_with(BinaryOp::And, count, 32u32);
    b.convert(bit, Scalar::Bool)
}
