//! Finds the integers that are a value which a whole warp shares, plus a constant for each lane.

use std::array;

use warpweft_ir::analysis::{Uniformity, trailing_zeros};
use warpweft_ir::{Address, Axis, BinaryOp, Block, Exit, Input, Kernel, Op, Scalar, Value, eval};

/// `shared + lanes[lane]` in the low 32 bits, where `shared` is a multiple of `1 << zeros`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    pub zeros: u32,
    pub lanes: [u32; 32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fact {
    /// All the bits, in each lane.
    Known([u64; 32]),
    /// All the bits are the same in every lane, and so many low ones are zero.
    Uniform(u32),
    Offset(Pattern),
    Unknown,
}

impl Pattern {
    fn uniform(zeros: u32) -> Self {
        Self {
            zeros,
            lanes: [0; 32],
        }
    }

    /// The most that any lane's value can be, modulo a power of two.
    pub fn highest_in(self, modulus: u32) -> u32 {
        let own = 1 << self.zeros.min(modulus.ilog2());
        modulus - own + self.lanes.iter().map(|lane| lane % own).max().unwrap_or(0)
    }

    fn plus(self, other: Self) -> Self {
        Self {
            zeros: self.zeros.min(other.zeros),
            lanes: array::from_fn(|lane| self.lanes[lane].wrapping_add(other.lanes[lane])),
        }
    }

    fn times(self, factor: u32) -> Self {
        Self {
            zeros: (self.zeros + factor.trailing_zeros()).min(32),
            lanes: self.lanes.map(|own| own.wrapping_mul(factor)),
        }
    }

    /// Whether the two parts have no bit in common, so that bitwise operations apply to each alone.
    fn is_disjoint(self) -> bool {
        self.lanes
            .iter()
            .all(|&own| u64::from(own) >> self.zeros.min(31) == 0)
    }
}

impl Fact {
    fn pattern(self) -> Option<Pattern> {
        match self {
            Self::Known(lanes) => Some(Pattern {
                zeros: 32,
                lanes: lanes.map(|bits| bits as u32),
            }),
            Self::Uniform(zeros) => Some(Pattern::uniform(zeros)),
            Self::Offset(pattern) => Some(pattern),
            Self::Unknown => None,
        }
    }

    fn is_uniform(self) -> bool {
        match self {
            Self::Known(lanes) => lanes == [lanes[0]; 32],
            other => matches!(other, Self::Uniform(_)),
        }
    }

    /// What holds of a value that is one of two in the whole warp.
    fn either(self, other: Self) -> Self {
        let Some((first, second)) = self.pattern().zip(other.pattern()).filter(|_| self != other) else {
            return if self == other { self } else { Self::Unknown };
        };
        let difference = first.plus(second.times(u32::MAX));
        let zeros = difference.zeros.min(difference.lanes[0].trailing_zeros());
        if self.is_uniform() && other.is_uniform() {
            Self::Uniform(zeros.min(first.lanes[0].trailing_zeros()))
        } else if difference.lanes == [difference.lanes[0]; 32] {
            Self::Offset(Pattern { zeros, ..first })
        } else {
            Self::Unknown
        }
    }
}

/// Only what holds while all 32 lanes are active counts, so each is then in the same round of every loop.
pub(super) struct Patterns(Vec<Option<Box<Fact>>>);

impl Patterns {
    pub fn of(kernel: &Kernel) -> Self {
        let known = |value| Some(Box::new(Fact::Known([kernel.constant_of(value)?.bits; 32])));
        let mut search = Search {
            kernel,
            uniformity: Uniformity::within_group(kernel),
            zeros: trailing_zeros(kernel),
            found: Self(kernel.values().map(known).collect()),
            changed: true,
        };
        while std::mem::take(&mut search.changed) {
            search.block(&kernel.body);
        }
        search.found
    }

    /// That of the sum of an address's terms.
    pub fn of_terms(&self, address: &Address) -> Option<Pattern> {
        address.terms.iter().try_fold(Pattern::uniform(32), |sum, term| {
            Some(sum.plus(self.fact(term.index).pattern()?.times(term.stride)))
        })
    }

    fn fact(&self, value: Value) -> Fact {
        let fact = self.0.get(value.index()).and_then(Option::as_deref);
        fact.copied().unwrap_or(Fact::Unknown)
    }
}

struct Search<'a> {
    kernel: &'a Kernel,
    uniformity: Uniformity,
    zeros: Vec<u32>,
    found: Patterns,
    changed: bool,
}

impl Search<'_> {
    fn block(&mut self, block: &Block) {
        for instruction in &block.instructions {
            let op = &instruction.op;
            if let Op::Loop {
                parameters,
                initial,
                body,
                ..
            } = op
            {
                self.receive(parameters, initial);
                self.block(body);
                if let Exit::Yield(next) = &body.exit {
                    self.receive(parameters, next);
                }
            } else {
                op.blocks().for_each(|inner| self.block(inner));
            }
            for &result in &instruction.results {
                let fact = self.result(op, result);
                self.found.0[result.index()] = (fact != Fact::Unknown).then(|| Box::new(fact));
            }
        }
    }

    fn receive(&mut self, parameters: &[Value], values: &[Value]) {
        for (parameter, &value) in parameters.iter().zip(values) {
            let (given, before) = (
                self.found.fact(value),
                self.found.0[parameter.index()].as_deref().copied(),
            );
            let after = before.map_or(given, |before| before.either(given));
            self.changed |= before != Some(after);
            self.found.0[parameter.index()] = Some(Box::new(after));
        }
    }

    fn result(&self, op: &Op, result: Value) -> Fact {
        let (ty, fact) = (self.kernel.type_of(result), |value| self.found.fact(value));
        let uniform = Fact::Uniform(self.zeros[result.index()].min(32));
        let is_whole_rows = self.kernel.group_size[0].is_multiple_of(32);
        let counting = array::from_fn(|lane| lane as u32);
        match *op {
            _ if ty.is_float() => Fact::Unknown,
            Op::Input(Input::SubgroupLane) => Fact::Known(counting.map(u64::from)),
            Op::Input(Input::LocalId(Axis::X)) if self.kernel.group_size[0] == 32 => {
                Fact::Known(counting.map(u64::from))
            }
            Op::Input(Input::LocalId(Axis::X)) if is_whole_rows => Fact::Offset(Pattern {
                zeros: 5,
                lanes: counting,
            }),
            Op::Input(Input::LocalId(_)) if is_whole_rows => uniform,
            Op::Input(Input::SubgroupId) => uniform,
            _ if op.is_arithmetic() && op.all_operands(|it| matches!(fact(it), Fact::Known(_))) => {
                Fact::Known(array::from_fn(|lane| {
                    let bits = |value| {
                        if let Fact::Known(lanes) = fact(value) {
                            lanes[lane]
                        } else {
                            0
                        }
                    };
                    eval::arithmetic(self.kernel, op, ty, bits).unwrap_or(0)
                }))
            }
            _ if self.uniformity.is_uniform(result) => uniform,
            _ if op.is_arithmetic() && op.all_operands(|it| fact(it).is_uniform()) => uniform,
            Op::Select(condition, a, b) if fact(condition).is_uniform() => fact(a).either(fact(b)),
            Op::Convert(a) | Op::Bitcast(a) if ty.is_integer() && self.kernel.type_of(a).is_integer() => {
                fact(a)
            }
            Op::Binary(op, a, b) if ty.is_integer() => match self.binary(op, ty, a, b) {
                Some(pattern) if ty.size() == 4 && pattern.lanes == [0; 32] => Fact::Uniform(pattern.zeros),
                Some(pattern) if ty.size() == 4 && pattern.zeros == 32 => {
                    Fact::Known(pattern.lanes.map(u64::from))
                }
                pattern => pattern.map_or(Fact::Unknown, Fact::Offset),
            },
            _ => Fact::Unknown,
        }
    }

    fn binary(&self, op: BinaryOp, ty: Scalar, a: Value, b: Value) -> Option<Pattern> {
        if op.is_commutative() && self.kernel.constant_of(a).is_some() && self.kernel.constant_of(b).is_none()
        {
            return self.binary(op, ty, b, a);
        }
        let (left, right) = (self.found.fact(a).pattern()?, self.found.fact(b).pattern()?);
        let constant = self.kernel.constant_of(b).map(|constant| constant.bits as u32);
        let has_parts = ty.size() == 4 && left.is_disjoint();
        let shifted = |count: u32| Pattern {
            zeros: left.zeros.saturating_sub(count),
            lanes: left.lanes.map(|own| own >> count),
        };
        let masked = |mask: u32| Pattern {
            zeros: (mask & (u64::MAX << left.zeros) as u32).trailing_zeros(),
            lanes: left.lanes.map(|own| own & mask),
        };
        Some(match (op, constant) {
            (BinaryOp::Add, _) => left.plus(right),
            (BinaryOp::Sub, _) => left.plus(right.times(u32::MAX)),
            (BinaryOp::Mul, Some(factor)) => left.times(factor),
            (BinaryOp::Shl, Some(count @ ..32)) => left.times(1 << count),
            (BinaryOp::Shr, Some(count @ ..32)) if has_parts => shifted(count),
            (BinaryOp::And, Some(mask)) if has_parts => masked(mask),
            (BinaryOp::Or, Some(bits)) if has_parts && u64::from(bits) >> left.zeros == 0 => Pattern {
                lanes: left.lanes.map(|own| own | bits),
                ..left
            },
            _ => return None,
        })
    }
}
