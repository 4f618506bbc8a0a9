//! Operations among the lanes of a subgroup.

use warpweft_ir::{Spaces, SubgroupOp, Value, eval};

use super::control::Subgroup;
use super::lanes::{MAX_LANES, lanes, lowest};
use super::{Flow, Group};
use crate::check::{Checker, Origin};

impl Subgroup<'_> {
    pub(super) fn exchange(
        &self,
        group: &mut Group<'_>,
        op: SubgroupOp,
        operands: &[Value],
        result: Value,
    ) -> Flow {
        let (registers, active) = (&self.registers, self.active);
        let (offered, received) = (registers.row(operands[0]), registers.row(result));
        match op {
            SubgroupOp::Ballot => registers.fill(result, registers.holding(operands[0], active)),
            SubgroupOp::Shuffle => {
                for lane in lanes(active) {
                    let source = self.source_lane(operands[1], lane);
                    received[lane].set(source.map_or(0, |source| offered[source].get()));
                }
            }
            _ => {
                let mut values = [0; MAX_LANES];
                let values = &mut values[..self.code.options.subgroup_size as usize];
                lanes(active).for_each(|lane| values[lane] = offered[lane].get());
                eval::subgroup_combine(op, self.code.kernel.type_of(result), values, active);
                match op {
                    SubgroupOp::Reduce(_) => registers.fill(result, values[lowest(active)]),
                    _ => lanes(active).for_each(|lane| received[lane].set(values[lane])),
                }
            }
        }
        if let Some(checker) = &mut group.checker {
            if self.undefined_lanes(operands) != 0 {
                self.exchange_origins(checker, op, operands, result);
            }
            checker.meet_in_subgroup(self.first, active, Spaces::NONE)?;
        }
        Ok(())
    }

    /// The lane that a shuffle reads, if it is active.
    #[inline]
    fn source_lane(&self, sources: Value, lane: usize) -> Option<usize> {
        let source = self.registers.get(sources, lane) as usize;
        (source < MAX_LANES && self.active >> source & 1 == 1).then_some(source)
    }

    fn exchange_origins(&self, checker: &mut Checker<'_>, op: SubgroupOp, operands: &[Value], result: Value) {
        let (registers, origins) = (&self.registers, &mut checker.origins);
        let offered = |lane| registers.origin(operands[0], lane);
        let mut below = Origin::DEFINED;
        if let SubgroupOp::Ballot | SubgroupOp::Reduce(_) = op {
            let all = lanes(self.active).fold(below, |all, lane| origins.both(all, offered(lane)));
            return lanes(self.active).for_each(|lane| registers.set_origin(result, lane, all));
        }
        for lane in lanes(self.active) {
            let origin = if op == SubgroupOp::Shuffle {
                let read = self
                    .source_lane(operands[1], lane)
                    .map_or(Origin::DEFINED, offered);
                origins.both(registers.origin(operands[1], lane), read)
            } else {
                let inclusive = origins.both(below, offered(lane));
                let exclusive = std::mem::replace(&mut below, inclusive);
                let is_inclusive = matches!(op, SubgroupOp::InclusiveScan(_));
                if is_inclusive { inclusive } else { exclusive }
            };
            registers.set_origin(result, lane, origin);
        }
    }
}
