//! The product of the matrices that a subgroup holds.

use warpweft_ir::{Scalar, Spaces, Span, SubgroupMatrix, Value, eval};

use super::control::Subgroup;
use super::lanes::lanes;
use super::{Flow, Group};

const WHOLE: u64 = u32::MAX as u64;

/// For each `k`, the operand and the lane that hold the two factors of one of a lane's elements.
fn factors(operands: &[Value], lane: usize, element: usize) -> impl Iterator<Item = [(Value, usize); 2]> {
    let beside = move |own: u32, other: u32| lane & !(31 ^ own as usize) | other as usize;
    (0..SubgroupMatrix::SIDE).map(move |k| {
        let in_row = beside(SubgroupMatrix::ROW_BITS, SubgroupMatrix::lanes_of_column(k));
        let in_column = beside(SubgroupMatrix::COLUMN_BITS, SubgroupMatrix::lanes_of_row(k));
        [
            (operands[k as usize % 2], in_row),
            (operands[2 + element], in_column),
        ]
    })
}

impl Subgroup<'_> {
    pub(super) fn multiply_matrices(
        &self,
        group: &mut Group<'_>,
        operands: &[Value],
        results: &[Value],
        span: Span,
    ) -> Flow {
        let (registers, active) = (&self.registers, self.active);
        let is_active = |lane: usize| active >> lane & 1 == 1;
        let read = |(value, lane)| match is_active(lane) {
            true => registers.get(value, lane),
            false => 0,
        };
        for (element, &result) in results.iter().enumerate() {
            for lane in lanes(active) {
                let start = read((operands[4 + element], lane));
                let add = |sum, [a, b]: [_; 2]| eval::fma(Scalar::F32, read(a), read(b), sum);
                registers.row(result)[lane].set(factors(operands, lane, element).fold(start, add));
            }
        }

        let thread = self.first_of(group, active);
        let Some(checker) = &mut group.checker else {
            return Ok(());
        };
        if active & WHOLE != WHOLE {
            checker
                .findings
                .partial_product(thread, active.count_ones(), span);
        }
        if self.undefined_lanes(operands) != 0 {
            for (element, &result) in results.iter().enumerate() {
                for lane in lanes(active) {
                    let sources = factors(operands, lane, element).flatten();
                    let origin = sources.filter(|&(_, lane)| is_active(lane)).fold(
                        registers.origin(operands[4 + element], lane),
                        |all, (value, lane)| checker.origins.both(all, registers.origin(value, lane)),
                    );
                    registers.set_origin(result, lane, origin);
                }
            }
        }
        Ok(checker.meet_in_subgroup(self.first, active, Spaces::NONE)?)
    }
}
