//! Forms that probably hold for a whole gang, and the scalar tests of whether they do.
//!
//! As for any inequality, a guess has a *slack*: here a 64-bit scalar that is negative when the guess may be
//! wrong. Only the sign counts, so the slack of several guesses is the `or` of theirs. Slacks are pure values:
//! they are shared, moved out of loops, and free unless tested.

use warpweft_ir::{BinaryOp, CompareOp, Op, Scalar, UnaryOp, Value};

use super::Lowering;
use crate::machine::{Builder, Condition, Reg, ScalarOp};
use warpweft_ir::analysis::step_of;

/// Beyond this step, lanes are too far apart for a guess about them to pay.
pub(super) const MAX_STEP: i64 = 1 << 20;

/// A constant up to this is taken for the low edge of a grid, and anything else for the high edge.
const LOW_EDGE: i128 = 8;

/// Unless `slack` is negative, lane `n` holds `base + n * step` in wrapping arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Linear {
    pub base: Reg,
    pub step: i64,
    pub slack: Reg,
}

impl Linear {
    pub fn certain(m: &Builder, base: Reg, step: i64) -> Self {
        Self {
            base,
            step,
            slack: m.immediate(0),
        }
    }

    fn with_slack(self, m: &Builder, slack: Reg) -> Self {
        Self {
            slack: any_of(m, [self.slack, slack]),
            ..self
        }
    }
}

/// For a `bool`: the slack of the guess that it holds in every lane, and that it holds in none. Only what is
/// likely is there.
#[derive(Clone, Copy, Default)]
pub(super) struct Guess {
    pub all: Option<Reg>,
    pub none: Option<Reg>,
}

impl Guess {
    pub fn negated(self) -> Self {
        Self {
            all: self.none,
            none: self.all,
        }
    }
}

pub(super) fn any_of(m: &Builder, slacks: impl IntoIterator<Item = Reg>) -> Reg {
    slacks
        .into_iter()
        .fold(m.immediate(0), |sum, slack| m.long(ScalarOp::Or, sum, slack))
}

/// The lanes of a linear form, as exact 64-bit numbers.
#[derive(Clone, Copy)]
struct Span {
    first: Reg,
    /// From the first to the last.
    reach: i64,
    slack: Reg,
    /// The slack of the guess that the lanes between do not wrap. A bound on the last makes it needless.
    wraps: Reg,
}

impl Lowering<'_> {
    /// The form that follows from the operands' forms by the rules of uniformity.
    pub(super) fn linear_result(&self, op: &Op, ty: Scalar) -> Option<Linear> {
        let (mut has_floats, mut slack) = (ty.is_float(), self.m.immediate(0));
        op.for_each_operand(|operand| has_floats |= self.type_of(operand).is_float());
        if has_floats {
            return None;
        }
        let step = step_of(self.kernel, op, ty, |value| Some(self.linear(value)?.step))?;
        op.for_each_operand(|operand| {
            slack = any_of(
                self.m,
                self.linear(operand)
                    .map(|linear| linear.slack)
                    .into_iter()
                    .chain([slack]),
            );
        });
        let base = self.scalar_result(op, ty)?;
        Some(Linear { base, step, slack })
    }

    /// The form that a varying integer has away from the edges.
    pub(super) fn likely_linear(&self, op: &Op, ty: Scalar) -> Option<Linear> {
        if !ty.is_integer() {
            return None;
        }
        let m = self.m;
        let is_stepping = |value| self.linear(value).is_some_and(|linear| linear.step != 0);
        match *op {
            Op::Convert(a) if self.type_of(a).is_integer() && self.type_of(a).size() < ty.size() => {
                let span = self.span(a)?;
                Some(Linear {
                    base: span.first,
                    step: self.linear(a)?.step,
                    slack: any_of(m, [span.slack, span.wraps]),
                })
            }
            Op::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let (inner, edge) = if is_stepping(a) { (a, b) } else { (b, a) };
                let (low, high) = if op == BinaryOp::Min {
                    (inner, edge)
                } else {
                    (edge, inner)
                };
                Some(
                    self.linear(inner)?
                        .with_slack(m, self.slack_of_order(low, high, false)?),
                )
            }
            Op::Select(condition, a, b) => {
                let guess = self.guess(condition);
                let [first, second] = [(a, guess.all), (b, guess.none)]
                    .map(|(side, slack)| Some(self.linear(side)?.with_slack(m, slack?)));
                if is_stepping(b) {
                    second.or(first)
                } else {
                    first.or(second)
                }
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Shr), a, b) => self.within_block(op, a, b),
            _ => None,
        }
    }

    /// The low or the high bits of lanes that all lie in one block of a power of two.
    fn within_block(&self, op: BinaryOp, a: Value, b: Value) -> Option<Linear> {
        let (m, ty, linear) = (self.m, self.type_of(a), self.linear(a)?);
        let number = self.kernel.constant_of(b)?.bits;
        let low_bits = if op == BinaryOp::And {
            number
        } else {
            (1 << (number % u64::from(ty.bits()))) - 1
        };
        let room = i64::from(i32::try_from(low_bits).ok()?) - self.reach(linear.step)?;
        if room < 0 || !(low_bits + 1).is_power_of_two() {
            return None;
        }
        let place = m.long(ScalarOp::And, linear.base, low_bits as i64);
        let base = super::scalar::binary(m, op, ty, linear.base, self.base(b))?;
        let step = if op == BinaryOp::And { linear.step } else { 0 };
        Some(Linear { base, step, ..linear }.with_slack(m, m.long(ScalarOp::Sub, room, place)))
    }

    /// How much more the last lane holds than the first, for a step that is worth following.
    pub(super) fn reach(&self, step: i64) -> Option<i64> {
        (0..=MAX_STEP)
            .contains(&step)
            .then(|| step * (self.plan.width() as i64 - 1))
    }

    fn span(&self, value: Value) -> Option<Span> {
        let (m, ty, linear) = (self.m, self.type_of(value), self.linear(value)?);
        let reach = self.reach(linear.step)?;
        if ty.size() == 8 {
            // Differences cannot overflow among numbers from 0 to 2⁶².
            let doubled = m.long(ScalarOp::Shl, linear.base, 1);
            return Some(Span {
                first: linear.base,
                reach,
                slack: any_of(m, [linear.slack, linear.base, doubled]),
                wraps: m.immediate(0),
            });
        }
        let first = m.extend(linear.base, ty.is_signed());
        Some(Span {
            first,
            reach,
            slack: linear.slack,
            wraps: match reach == 0 || self.ranges[value].high + reach as f64 <= ty.range().1 as f64 {
                true => m.immediate(0),
                false => m.long(ScalarOp::Sub, ty.range().1 as i64 - reach, first),
            },
        })
    }

    /// The slack of the guess that every lane of `low` is below every lane of `high`, or at most that unless
    /// `is_strict`.
    fn slack_of_order(&self, low: Value, high: Value, is_strict: bool) -> Option<Reg> {
        let (m, low, high) = (self.m, self.span(low)?, self.span(high)?);
        let margin = low.reach + i64::from(is_strict);
        // The margin goes with the side that is the same for longer.
        let gap = match low.reach {
            0 => m.long(
                ScalarOp::Sub,
                high.first,
                m.long(ScalarOp::Add, low.first, margin),
            ),
            _ => m.long(
                ScalarOp::Sub,
                m.long(ScalarOp::Sub, high.first, margin),
                low.first,
            ),
        };
        Some(any_of(m, [high.slack, high.wraps, low.slack, gap]))
    }

    pub(super) fn guess(&self, condition: Value) -> Guess {
        let m = self.m;
        match self.linear(condition) {
            Some(Linear { base, slack, .. }) => {
                let unless = |flag| Some(any_of(m, [slack, m.extend(flag, true)]));
                Guess {
                    all: unless(m.int(ScalarOp::Xor, base, -1)),
                    none: unless(base),
                }
            }
            None => self.forms[condition.index()].guess,
        }
    }

    pub(super) fn guess_result(&self, op: &Op, ty: Scalar) -> Guess {
        match *op {
            _ if ty != Scalar::Bool => Guess::default(),
            Op::Unary(UnaryOp::Not, a) => self.guess(a).negated(),
            Op::Binary(BinaryOp::And, a, b) => self.guess_both([a, b], |guess| guess),
            Op::Binary(BinaryOp::Or, a, b) => self.guess_both([a, b], Guess::negated).negated(),
            Op::Compare(op, a, b) if self.type_of(a).is_integer() => self.guess_comparison(op, a, b),
            _ => Guess::default(),
        }
    }

    /// The guess for a conjunction of operands, each seen through `view`.
    fn guess_both(&self, operands: [Value; 2], view: impl Fn(Guess) -> Guess) -> Guess {
        let [a, b] = operands.map(|operand| view(self.guess(operand)));
        match (a.all, b.all) {
            (Some(a), Some(b)) => Guess {
                all: Some(any_of(self.m, [a, b])),
                none: None,
            },
            _ => Guess {
                all: None,
                none: [a, b]
                    .into_iter()
                    .filter(|guess| guess.all.is_none())
                    .find_map(|guess| guess.none),
            },
        }
    }

    /// Most gangs lie inside the edges that a kernel compares its ids with.
    fn guess_comparison(&self, op: CompareOp, a: Value, b: Value) -> Guess {
        let a_steps = self.linear(a).is_some_and(|linear| linear.step != 0);
        let (inner, edge) = if a_steps { (a, b) } else { (b, a) };
        // Within a group, an edge in the lower half has most gangs above it.
        let high = self.ranges[inner].high;
        let low_edge = if high < 1024.0 {
            LOW_EDGE.max((high as i128 + 1) / 2)
        } else {
            LOW_EDGE
        };
        let is_low_edge = self
            .kernel
            .constant_of(edge)
            .is_some_and(|edge| edge.as_integer() <= low_edge);
        let a_is_lower = a_steps != is_low_edge;
        let (slack, holds) = match op {
            CompareOp::Lt | CompareOp::Le if a_is_lower => {
                (self.slack_of_order(a, b, op == CompareOp::Lt), true)
            }
            CompareOp::Lt | CompareOp::Le => (self.slack_of_order(b, a, op == CompareOp::Le), false),
            _ if a_is_lower => (self.slack_of_order(a, b, true), op == CompareOp::Ne),
            _ => (self.slack_of_order(b, a, true), op == CompareOp::Ne),
        };
        let guess = Guess {
            all: slack,
            none: None,
        };
        if holds { guess } else { guess.negated() }
    }

    /// The lanes in which a `bool` holds, where that follows from comparing consecutive numbers with an edge.
    pub(super) fn scalar_bits_result(&self, op: &Op, ty: Scalar) -> Option<Reg> {
        let m = self.m;
        let not = |bits| m.int(ScalarOp::Xor, bits, self.all_bits());
        Some(match *op {
            _ if ty != Scalar::Bool => return None,
            Op::Unary(UnaryOp::Not, a) => not(self.scalar_bits(a)?),
            Op::Binary(op, a, b) => {
                super::scalar::binary(m, op, ty, self.scalar_bits(a)?, self.scalar_bits(b)?)?
            }
            Op::Compare(op, a, b) => {
                let a_steps = self.uniformity.step(a) == Some(1);
                let (inner, edge) = if a_steps { (a, b) } else { (b, a) };
                let [below, up_to] = [
                    self.lanes_below(inner, edge, 0)?,
                    self.lanes_below(inner, edge, 1)?,
                ];
                match (op, a_steps) {
                    (CompareOp::Lt, true) => below,
                    (CompareOp::Le, true) => up_to,
                    (CompareOp::Lt, false) => not(up_to),
                    (CompareOp::Le, false) => not(below),
                    (CompareOp::Eq, _) => m.int(ScalarOp::Xor, below, up_to),
                    (CompareOp::Ne, _) => not(m.int(ScalarOp::Xor, below, up_to)),
                }
            }
            _ => return None,
        })
    }

    pub(super) fn scalar_bits(&self, condition: Value) -> Option<Reg> {
        match self.uniformity.is_uniform(condition) {
            true => Some(self.m.int(ScalarOp::And, self.base(condition), self.all_bits())),
            false => self.forms[condition.index()].bits,
        }
    }

    /// The lanes in which `inner < edge + slack`.
    fn lanes_below(&self, inner: Value, edge: Value, slack: i64) -> Option<Reg> {
        let is_word = self.type_of(inner).is_word();
        (is_word && self.uniformity.step(inner) == Some(1) && self.uniformity.is_uniform(edge))
            .then_some(())?;
        let (m, inner, edge) = (self.m, self.span(inner)?, self.span(edge)?);
        (m.immediate_of(inner.wraps) == Some(0)).then_some(())?;
        let count = m.long(
            ScalarOp::Sub,
            m.long(ScalarOp::Add, edge.first, slack),
            inner.first,
        );
        let count = m.long(ScalarOp::Pick(Condition::Greater { signed: true }), count, 0);
        let count = m.long(
            ScalarOp::Pick(Condition::Less { signed: true }),
            count,
            inner.reach + 1,
        );
        Some(m.int(ScalarOp::Add, m.long(ScalarOp::Shl, 1, count), -1))
    }

    /// The index of an address as a 64-bit linear form.
    pub(super) fn linear_index(&self, index: Value) -> Option<Linear> {
        let (ty, linear) = (self.type_of(index), self.linear(index)?);
        if ty.size() == 8 {
            return Some(linear);
        }
        let extended = Linear {
            base: self.m.extend(linear.base, ty.is_signed()),
            ..linear
        };
        // An index that wraps moves its address by 4 GiB, which within a small resource it cannot.
        Some(if self.plan.is_large {
            extended.with_slack(self.m, self.span(index)?.wraps)
        } else {
            extended
        })
    }
}
