//! Finds the accesses of a block that could be made together.

use std::ops::Range;

use crate::{Access, AtomicOp, Block, Instruction, Op};

/// How many runs are open at once, and how long each may be. This keeps the pass linear.
const CAPACITY: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    Store,
    /// An atomic add of a float, whose result is unused.
    Add,
}

/// Accesses that differ only in their offsets, and do not overlap. Loads may move up to the first of their run,
/// and the others down to the last.
pub(crate) struct Run<'a> {
    pub action: Action,
    pub first: &'a Access,
    /// Where in the block each access is, and its bytes.
    pub members: Vec<(usize, Range<i64>)>,
    /// The bytes that have been written since a run of loads began.
    written: Vec<Range<i64>>,
}

impl Run<'_> {
    fn holds(&self, bytes: &Range<i64>) -> bool {
        self.members.iter().any(|(_, held)| overlap(held, bytes))
    }

    /// Notes an access to the same resource, and returns whether members may still move past it.
    fn survives(&mut self, op: &Op, access: &Access, bytes: &Range<i64>) -> bool {
        let is_beside = access.address.terms == self.first.address.terms;
        if self.action != Action::Load {
            return is_beside && !self.holds(bytes);
        }
        let writes = op.effects().writes.is_some();
        self.written.extend(writes.then(|| bytes.clone()));
        (is_beside || !writes) && self.written.len() <= CAPACITY
    }

    fn admits(&self, action: Action, access: &Access, bytes: &Range<i64>) -> bool {
        let (own, other) = (&self.first.address, &access.address);
        (self.action, own.target, &own.terms) == (action, other.target, &other.terms)
            && self.members.len() < CAPACITY
            && !self.holds(bytes)
            && !self.written.iter().any(|written| overlap(written, bytes))
    }
}

pub(crate) fn find_runs<'a>(block: &'a Block, is_used: &[bool]) -> Vec<Run<'a>> {
    let (mut open, mut closed) = (Vec::<Run<'a>>::new(), Vec::new());
    for (position, instruction) in block.instructions.iter().enumerate() {
        let (op, action) = (&instruction.op, action_of(instruction, is_used));
        if op.is_region() || (op.effects().synchronises() && action.is_none()) {
            closed.append(&mut open);
        }
        let Some(access) = op.access() else { continue };
        let size = i64::from(access.element.size()) * instruction.moved().len() as i64;
        let bytes = access.address.offset..access.address.offset.saturating_add(size);
        closed.extend(open.extract_if(.., |run| {
            run.first.address.target == access.address.target && !run.survives(op, access, &bytes)
        }));
        let Some(action) = action else { continue };
        if let Some(run) = open.iter_mut().rfind(|run| run.admits(action, access, &bytes)) {
            run.members.push((position, bytes));
            continue;
        }
        if open.len() == CAPACITY {
            closed.append(&mut open);
        }
        // A write that is still open may move down past this access.
        let is_write =
            |run: &&Run<'_>| run.action != Action::Load && run.first.address.target == access.address.target;
        let written = open.iter().filter(is_write).flat_map(|run| &run.members);
        open.push(Run {
            action,
            first: access,
            written: written.map(|(_, bytes)| bytes.clone()).collect(),
            members: vec![(position, bytes)],
        });
    }
    closed.append(&mut open);
    closed
}

fn action_of(Instruction { op, results, .. }: &Instruction, is_used: &[bool]) -> Option<Action> {
    let access = op.access().filter(|it| !it.coherent && it.element.size() <= 4)?;
    match op {
        Op::Load(_) => Some(Action::Load),
        Op::Store(..) => Some(Action::Store),
        Op::Atomic(AtomicOp::Add, ..) if access.element.is_float() && !is_used[results[0].index()] => {
            Some(Action::Add)
        }
        _ => None,
    }
}

fn overlap(first: &Range<i64>, second: &Range<i64>) -> bool {
    first.start < second.end && second.start < first.end
}
