//! Heeds what a front end has noted.

use warpweft_ir::{Note, ResourceId, Span, Value};

use super::control::Subgroup;
use super::lanes::lanes;
use super::{Flow, Group};
use crate::check::{Event, Miss, Origin, Verb};
use crate::decode::Leaf;

impl<'a> Subgroup<'a> {
    pub(super) fn note(&mut self, group: &mut Group<'a>, leaf: &Leaf, note: &Note, span: Span) -> Flow {
        match note {
            &Note::Unset(variable) => self.unset_memory(group, variable),
            &Note::Index {
                index,
                length,
                writes,
            } => {
                let verb = if writes { Verb::Write } else { Verb::Read };
                self.registers.copy(leaf.results[0], index, self.active);
                self.check_index(group, leaf.results[0], length, verb, span);
            }
            Note::Rewrites { vector, length } => return self.rewrite(group, leaf, vector, *length, span),
            Note::Names(name, values) => {
                if let Some((trace, lane)) = self.trace(group) {
                    trace.named(name, self.shown(values, lane));
                }
            }
            &Note::Needed(Some(condition)) => {
                // Where the condition is undefined, either side may be the one.
                let holding =
                    self.registers.holding(condition, self.active) | self.undefined_lanes(&[condition]);
                self.needed.push(self.needed_lanes() & holding);
            }
            Note::Needed(None) => _ = self.needed.pop(),
            Note::Orders(_) => {}
        }
        Ok(())
    }

    /// The lanes that do not throw away what they now read and compute.
    #[inline(always)]
    pub(super) fn needed_lanes(&self) -> u64 {
        self.needed.last().copied().unwrap_or(u64::MAX)
    }

    pub(super) fn unset_cells(&self, variable: ResourceId, cells: &[Value]) {
        for &cell in cells {
            self.registers
                .set_origins(cell, self.active, Origin::unset(variable));
        }
    }

    fn unset_memory(&mut self, group: &mut Group<'a>, variable: ResourceId) {
        let region = &group.context.regions[variable.index()];
        for lane in lanes(self.active) {
            let start = region.base + lane * region.lane_stride;
            self.private_marks
                .set(start, region.size as usize, Origin::unset(variable));
        }
        if let Some((trace, _)) = self.trace(group) {
            trace.unset(variable);
        }
    }

    /// An index out of range becomes undefined, and so does whatever it picks.
    fn check_index(&self, group: &mut Group<'_>, value: Value, length: u32, verb: Verb, span: Span) {
        for lane in lanes(self.active) {
            let index = (self.registers.get(value, lane) as i32).into();
            if (0..length.into()).contains(&index) {
                continue;
            }
            let event = Event {
                thread: self.thread(group, lane),
                span,
                verb,
                resource: None,
            };
            if let Some(checker) = &mut group.checker {
                let origin = checker.missed(event, Miss::Part { index, length });
                self.add_origin(checker, &[value], lane, origin);
            }
        }
    }
}
