//! Follows undefined values from where they are read to where they matter.
//!
//! A read out of range, or of what was never set, is a finding only once its value decides a branch, an address
//! that is written to, or what a buffer or texture gets.

use warpweft_ir::{BinaryOp, Op, Span, Value};

use super::Group;
use super::control::Subgroup;
use super::lanes::lanes;
use crate::check::{Checker, Event, Origin, Verb};
use crate::decode::Computation;

impl Subgroup<'_> {
    /// The active lanes in which any of `values` is undefined.
    #[inline(always)]
    pub(super) fn undefined_lanes(&self, values: &[Value]) -> u64 {
        let mut undefined = 0;
        for &value in values {
            undefined |= self.registers.facts(value).undefined;
        }
        undefined & self.active
    }

    /// Reports what is undefined in `values`, which the lanes of `mask` use here.
    #[inline]
    pub(super) fn use_values(&self, group: &mut Group<'_>, values: &[Value], mask: u64, span: Span) {
        for lane in lanes(self.undefined_lanes(values) & mask) {
            let thread = self.thread(group, lane);
            if let Some(checker) = &mut group.checker {
                for &value in values {
                    checker.used(self.registers.origin(value, lane), thread, span);
                }
            }
        }
    }

    /// Makes `results` undefined in the lanes of `mask` in which any of `operands` is.
    pub(super) fn inherit(&self, group: &mut Group<'_>, operands: &[Value], results: &[Value], mask: u64) {
        let Some(checker) = &mut group.checker else { return };
        for lane in lanes(self.undefined_lanes(operands) & mask) {
            let origin = self.origin_of_all(checker, operands, lane);
            self.add_origin(checker, results, lane, origin);
        }
    }

    pub(super) fn add_origin(
        &self,
        checker: &mut Checker<'_>,
        results: &[Value],
        lane: usize,
        origin: Origin,
    ) {
        for &result in results {
            let both = checker.origins.both(self.registers.origin(result, lane), origin);
            self.registers.set_origin(result, lane, both);
        }
    }

    fn origin_of_all(&self, checker: &mut Checker<'_>, values: &[Value], lane: usize) -> Origin {
        let origins = values.iter().map(|&value| self.registers.origin(value, lane));
        origins.fold(Origin::DEFINED, |all, origin| checker.origins.both(all, origin))
    }

    /// Works out whether a result is undefined, in lanes in which an operand is.
    #[cold]
    pub(super) fn spread(&self, group: &mut Group<'_>, computation: &Computation, mask: u64) {
        let Some(checker) = &mut group.checker else { return };
        let (registers, ty) = (&self.registers, self.code.kernel.type_of(computation.result));
        let operands = computation.op.operands();
        for lane in lanes(mask) {
            let is = |value, bits| {
                registers.origin(value, lane).is_defined() && registers.get(value, lane) == bits
            };
            let origin = match *computation.op {
                Op::Select(condition, a, b) => {
                    let chosen = if registers.get(condition, lane) != 0 { a } else { b };
                    self.origin_of_all(checker, &[condition, chosen], lane)
                }
                // Not so for floats, since what is undefined may be a NaN.
                Op::Binary(BinaryOp::And | BinaryOp::Mul, a, b)
                    if !ty.is_float() && (is(a, 0) || is(b, 0)) =>
                {
                    Origin::DEFINED
                }
                Op::Binary(BinaryOp::Or, a, b) if is(a, ty.mask()) || is(b, ty.mask()) => Origin::DEFINED,
                _ => self.origin_of_all(checker, &operands, lane),
            };
            registers.set_origin(computation.result, lane, origin);
        }
    }

    /// Notes where a variable was read, in the lanes that found it unset.
    #[cold]
    pub(super) fn read_unset(&self, group: &mut Group<'_>, result: Value, span: Span) {
        for lane in lanes(self.undefined_lanes(&[result])) {
            let event = Event {
                thread: self.thread(group, lane),
                span,
                verb: Verb::Read,
                resource: None,
            };
            if let Some(checker) = &mut group.checker {
                let origin = checker.read_of(self.registers.origin(result, lane), event, 0, None);
                self.registers.set_origin(result, lane, origin);
            }
        }
    }
}
