//! Shows the values of the lane that is traced.

use warpweft_ir::{Constant, Op, TextureAction, Value};

use super::Group;
use super::control::Subgroup;
use super::lanes::lowest;
use crate::decode::Leaf;
use crate::trace::Trace;

impl<'a> Subgroup<'a> {
    /// The trace and its lane, if that is active.
    #[inline(always)]
    pub(super) fn trace<'g>(&self, group: &'g mut Group<'a>) -> Option<(&'g mut Trace<'a>, usize)> {
        let trace = group.trace.as_mut().filter(|_| self.traced & self.active != 0)?;
        Some((trace, lowest(self.traced)))
    }

    pub(super) fn shown(&self, values: &[Value], lane: usize) -> Vec<String> {
        let show = |&value: &Value| {
            let (ty, bits) = (self.code.kernel.type_of(value), self.registers.get(value, lane));
            match self.registers.origin(value, lane).is_defined() {
                true => Constant { ty, bits }.to_string(),
                false => "undefined".into(),
            }
        };
        values.iter().map(show).collect()
    }

    /// What an access has written, or else its results.
    pub(super) fn shown_access(&self, leaf: &Leaf, lane: usize) -> Vec<String> {
        let values = match &leaf.op {
            Op::Store(_, values) => values,
            Op::Texture(op) if let TextureAction::Write(channels) = &op.action => channels,
            _ => &leaf.results,
        };
        self.shown(values, lane)
    }
}
