//! Vector instructions. Their operands are all in registers.

use super::address::Address;
use super::{Emitter, VECTOR_SCRATCH, ZERO, held, register};
use crate::machine::{Class, Condition, FloatOp, Location, Precision, Relation, Rounding, VectorOp, Width};

/// An instruction whose registers all have one arrangement.
macro_rules! each {
    ($emitter:expr, $arrangement:ident; $op:ident $($register:expr),+) => {
        asm!($emitter; $op $(V($register).$arrangement),+)
    };
}

/// The same, on floats of either precision.
macro_rules! floats {
    ($emitter:expr, $precision:expr; $op:ident $($register:expr),+) => {
        match $precision {
            Precision::Single => each!($emitter, s4; $op $($register),+),
            Precision::Double => each!($emitter, d2; $op $($register),+),
        }
    };
}

const T: u8 = VECTOR_SCRATCH[0];
const U: u8 = VECTOR_SCRATCH[1];

/// `fcvtl v0.4s, v0.4h` and `fcvtn v0.4h, v0.4s`, which `dynasm!` knows only between `f32` and `f64`.
const WIDEN_HALVES: u32 = 0x0e21_7800;
const NARROW_TO_HALVES: u32 = 0x0e21_6800;

impl Emitter<'_> {
    pub(super) fn move_vector(&mut self, to: Location, from: Location) {
        let is_all = |first, word| self.code.constant(first) == [word; 4];
        match (register(to), from) {
            _ if to == from => {}
            (Some(to), Location::Register(_, from)) => self.copy_register(to, from),
            (Some(to), Location::Constant(first)) if is_all(first, 0) => asm!(self; movi V(to).d2, 0),
            (Some(to), _) => self.load_vector(to, Address::of_place(from), 16),
            (None, Location::Register(_, from)) => self.store_vector(from, Address::of_place(to), 16),
            (None, _) => {
                self.move_vector(Location::Register(Class::Vector, T), from);
                self.store_vector(T, Address::of_place(to), 16);
            }
        }
    }

    fn copy_register(&mut self, to: u8, from: u8) {
        if to != from {
            each!(self, b16; mov to, from);
        }
    }

    pub(super) fn vector(&mut self, op: VectorOp, d: u8, operands: [Location; 3]) {
        let [a, b, c] = operands.map(|place| {
            if place == Location::Nowhere {
                ZERO
            } else {
                held(place)
            }
        });
        match op {
            VectorOp::Add => each!(self, s4; add d, a, b),
            VectorOp::Sub => each!(self, s4; sub d, a, b),
            VectorOp::Mul => each!(self, s4; mul d, a, b),
            VectorOp::MulHigh { signed } => {
                match signed {
                    true => asm!(self; smull V(T).d2, V(a).s2, V(b).s2; smull2 V(d).d2, V(a).s4, V(b).s4),
                    false => asm!(self; umull V(T).d2, V(a).s2, V(b).s2; umull2 V(d).d2, V(a).s4, V(b).s4),
                }
                each!(self, s4; uzp2 d, T, d);
            }
            VectorOp::Min { signed: true } => each!(self, s4; smin d, a, b),
            VectorOp::Min { signed: false } => each!(self, s4; umin d, a, b),
            VectorOp::Max { signed: true } => each!(self, s4; smax d, a, b),
            VectorOp::Max { signed: false } => each!(self, s4; umax d, a, b),
            VectorOp::Abs => each!(self, s4; abs d, a),
            VectorOp::And => each!(self, b16; and d, a, b),
            VectorOp::AndNot => each!(self, b16; bic d, b, a),
            VectorOp::Or => each!(self, b16; orr d, a, b),
            VectorOp::Xor => each!(self, b16; eor d, a, b),
            VectorOp::Shl | VectorOp::Shr { .. } => self.shift(op, d, a, b),
            VectorOp::ShlBy(0) | VectorOp::ShrBy { count: 0, .. } => self.copy_register(d, a),
            VectorOp::ShlBy(count) => asm!(self; shl V(d).s4, V(a).s4, u32::from(count)),
            VectorOp::ShrBy { signed: true, count } => asm!(self; sshr V(d).s4, V(a).s4, u32::from(count)),
            VectorOp::ShrBy { signed: false, count } => asm!(self; ushr V(d).s4, V(a).s4, u32::from(count)),
            VectorOp::RotateBy(count) => {
                let (count, work) = (u32::from(count), if d == a { T } else { d });
                asm!(self; shl V(work).s4, V(a).s4, count; sri V(work).s4, V(a).s4, 32 - count);
                self.copy_register(d, work);
            }
            VectorOp::LeadingZeros => each!(self, s4; clz d, a),
            VectorOp::CountOnes => {
                asm!(self; cnt V(d).b16, V(a).b16; uaddlp V(d).h8, V(d).b16; uaddlp V(d).s4, V(d).h8)
            }
            VectorOp::ReverseBits => asm!(self; rbit V(d).b16, V(a).b16; rev32 V(d).b16, V(d).b16),
            VectorOp::Compare(condition) => self.compare_words(condition, d, a, b),
            VectorOp::Blend => self.blend(d, a, b, c),

            VectorOp::Float(op, precision) => self.float(op, precision, d, a, b),
            VectorOp::Fma {
                precision,
                negates_product,
                negates_addend,
            } => {
                // The instruction adds to its result.
                let is_in_place = d == c && !negates_addend;
                let sum = if is_in_place || ![a, b].contains(&d) { d } else { T };
                match negates_addend {
                    true => floats!(self, precision; fneg sum, c),
                    false => self.copy_register(sum, c),
                }
                match negates_product {
                    true => floats!(self, precision; fmls sum, a, b),
                    false => floats!(self, precision; fmla sum, a, b),
                }
                self.copy_register(d, sum);
            }
            VectorOp::ToFloat => each!(self, s4; scvtf d, a),
            VectorOp::UnsignedToFloat => each!(self, s4; ucvtf d, a),
            VectorOp::Saturate { signed: true } => each!(self, s4; fcvtzs d, a),
            VectorOp::Saturate { signed: false } => each!(self, s4; fcvtzu d, a),
            VectorOp::ToDouble { from_integers, high } => match (from_integers, high) {
                (false, false) => asm!(self; fcvtl V(d).d2, V(a).s2),
                (false, true) => asm!(self; fcvtl2 V(d).d2, V(a).s4),
                (true, false) => asm!(self; sxtl V(d).d2, V(a).s2; scvtf V(d).d2, V(d).d2),
                (true, true) => asm!(self; sxtl2 V(d).d2, V(a).s4; scvtf V(d).d2, V(d).d2),
            },
            VectorOp::FromDoubles { to_integers: true } => {
                asm!(self; fcvtzs V(T).d2, V(a).d2; fcvtzs V(d).d2, V(b).d2; uzp1 V(d).s4, V(T).s4, V(d).s4)
            }
            VectorOp::FromDoubles { to_integers: false } => {
                let work = if d == b { T } else { d };
                asm!(self; fcvtn V(work).s2, V(a).d2; fcvtn2 V(work).s4, V(b).d2);
                self.copy_register(d, work);
            }
            VectorOp::HalfToSingle => {
                asm!(self; xtn V(d).h4, V(a).s4; .u32 WIDEN_HALVES | u32::from(d) << 5 | u32::from(d))
            }
            VectorOp::SingleToHalf => {
                asm!(self; .u32 NARROW_TO_HALVES | u32::from(a) << 5 | u32::from(d); uxtl V(d).s4, V(d).h4)
            }

            VectorOp::Splat => asm!(self; dup V(d).s4, W(a)),
            VectorOp::FirstWord => asm!(self; fmov W(d), S(a)),
            VectorOp::Sum => asm!(self; addv S(T), V(a).s4; fmov W(d), S(T)),
            VectorOp::SignBits => {
                let word_numbers = Location::Constant(self.code.constants.len() as u32);
                self.load_vector(U, Address::of_place(word_numbers), 16);
                asm!(self; ushr V(T).s4, V(a).s4, 31; ushl V(T).s4, V(T).s4, V(U).s4);
                asm!(self; addv S(T), V(T).s4; fmov W(d), S(T));
            }
            VectorOp::Interleave { high, element } => match (high, element) {
                (false, Width::W32) => each!(self, s4; zip1 d, a, b),
                (true, Width::W32) => each!(self, s4; zip2 d, a, b),
                (false, Width::W64) => each!(self, d2; zip1 d, a, b),
                (true, Width::W64) => each!(self, d2; zip2 d, a, b),
            },
            VectorOp::EVEN => each!(self, s4; uzp1 d, a, b),
            VectorOp::ODD => each!(self, s4; uzp2 d, a, b),
            VectorOp::Shuffle(order) => {
                for (word, source) in (0..).zip([a, a, b, b]) {
                    asm!(self; ins V(T).s[word], V(source).s[u32::from(order) >> (2 * word) & 3]);
                }
                self.copy_register(d, T);
            }
            VectorOp::PermuteBytes => asm!(self; tbl V(d).b16, {V(a).b16 * 1}, V(b).b16),

            VectorOp::MulShort
            | VectorOp::MulEven { .. }
            | VectorOp::ToInteger
            | VectorOp::Keep
            | VectorOp::Logic(_)
            | VectorOp::Permute
            | VectorOp::PermuteTwo
            | VectorOp::Quad(_) => unreachable!("NEON lacks {op:?}"),
        }
    }

    /// The instruction reads only the low byte of a count, and shifts to the right if that is negative.
    fn shift(&mut self, op: VectorOp, d: u8, a: u8, count: u8) {
        asm!(self; movi V(T).s4, 32; umin V(T).s4, V(T).s4, V(count).s4);
        match op {
            VectorOp::Shr { signed: true } => {
                asm!(self; neg V(T).s4, V(T).s4; sshl V(d).s4, V(a).s4, V(T).s4)
            }
            VectorOp::Shr { signed: false } => {
                asm!(self; neg V(T).s4, V(T).s4; ushl V(d).s4, V(a).s4, V(T).s4)
            }
            _ => each!(self, s4; ushl d, a, T),
        }
    }

    fn compare_words(&mut self, condition: Condition, d: u8, a: u8, b: u8) {
        match condition {
            Condition::Equal => each!(self, s4; cmeq d, a, b),
            Condition::NotEqual => asm!(self; cmeq V(d).s4, V(a).s4, V(b).s4; not V(d).b16, V(d).b16),
            Condition::Greater { signed: true } => each!(self, s4; cmgt d, a, b),
            Condition::Greater { signed: false } => each!(self, s4; cmhi d, a, b),
            Condition::GreaterOrEqual { signed: true } => each!(self, s4; cmge d, a, b),
            Condition::GreaterOrEqual { signed: false } => each!(self, s4; cmhs d, a, b),
            Condition::Less { .. } | Condition::LessOrEqual { .. } => {
                self.compare_words(condition.reversed(), d, b, a)
            }
        }
    }

    /// There is an instruction for each operand that the result may replace.
    fn blend(&mut self, d: u8, otherwise: u8, when_set: u8, mask: u8) {
        if d == otherwise {
            each!(self, b16; bit d, when_set, mask);
        } else if d == when_set {
            each!(self, b16; bif d, otherwise, mask);
        } else {
            self.copy_register(d, mask);
            each!(self, b16; bsl d, when_set, otherwise);
        }
    }

    fn float(&mut self, op: FloatOp, precision: Precision, d: u8, a: u8, b: u8) {
        match op {
            FloatOp::Add => floats!(self, precision; fadd d, a, b),
            FloatOp::Sub => floats!(self, precision; fsub d, a, b),
            FloatOp::Mul => floats!(self, precision; fmul d, a, b),
            FloatOp::Div => floats!(self, precision; fdiv d, a, b),
            FloatOp::MinNumber => floats!(self, precision; fminnm d, a, b),
            FloatOp::MaxNumber => floats!(self, precision; fmaxnm d, a, b),
            FloatOp::Min | FloatOp::Max => {
                let wins = if op == FloatOp::Min {
                    Relation::Less
                } else {
                    Relation::Greater
                };
                self.compare_floats(wins, precision, T, a, b);
                self.blend(d, b, a, T);
            }
            FloatOp::Sqrt => floats!(self, precision; fsqrt d, a),
            FloatOp::Round(Rounding::Nearest) => floats!(self, precision; frintn d, a),
            FloatOp::Round(Rounding::Down) => floats!(self, precision; frintm d, a),
            FloatOp::Round(Rounding::Up) => floats!(self, precision; frintp d, a),
            FloatOp::Round(Rounding::TowardZero) => floats!(self, precision; frintz d, a),
            FloatOp::Compare(relation) => self.compare_floats(relation, precision, d, a, b),
        }
    }

    fn compare_floats(&mut self, relation: Relation, precision: Precision, d: u8, a: u8, b: u8) {
        match relation {
            Relation::Equal | Relation::NotEqual => floats!(self, precision; fcmeq d, a, b),
            Relation::Less => floats!(self, precision; fcmgt d, b, a),
            Relation::LessOrEqual => floats!(self, precision; fcmge d, b, a),
            Relation::Greater => floats!(self, precision; fcmgt d, a, b),
            Relation::GreaterOrEqual => floats!(self, precision; fcmge d, a, b),
            Relation::Unordered if a == b => floats!(self, precision; fcmeq d, a, a),
            Relation::Unordered => {
                floats!(self, precision; fcmge U, a, b);
                floats!(self, precision; fcmgt d, b, a);
                each!(self, b16; orr d, d, U);
            }
        }
        if matches!(relation, Relation::NotEqual | Relation::Unordered) {
            each!(self, b16; not d, d);
        }
    }
}
