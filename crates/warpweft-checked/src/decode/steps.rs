//! What a kernel is flattened into.

use warpweft_ir::{AtomicOp, Op, ResourceId, Spaces, Span, Value, Values};

use crate::run::RowFunction;

pub struct Step {
    pub action: Action,
    pub span: Span,
}

/// Pairs of a destination and a source, copied in this order.
pub type Moves = Box<[(Value, Value)]>;

/// An index into [`Code::sites`](super::Code::sites): a span that is short enough to be kept for every word.
pub type Site = u16;

/// Every region pushes a frame, and its `End` pops it. Positions are indices of steps.
pub enum Action {
    Compute(Computation),
    /// Any other operation that holds no block, and has no action of its own.
    Leaf(Box<Leaf>),
    /// Reads a cell of a variable.
    Get {
        result: Value,
        cell: Value,
        may_be_unset: bool,
    },
    Set {
        cell: Value,
        value: Value,
    },
    Unset {
        variable: ResourceId,
        cells: Box<[Value]>,
    },
    Barrier(Barrier),
    SubgroupBarrier(Spaces),
    Fence(Spaces),
    /// Goes on with the lanes whose condition equals `first`. The others wait at `second`, an `Else`.
    If {
        condition: Value,
        first: bool,
        second: usize,
    },
    Else {
        end: usize,
    },
    /// Opens a loop or a scope.
    Enter {
        moves: Moves,
        end: usize,
    },
    /// Goes back to the start of a loop's body.
    Repeat {
        moves: Moves,
        start: usize,
    },
    /// Parks the active lanes until the frame at `depth` ends.
    Leave {
        moves: Moves,
        depth: usize,
    },
    End,
    Return,
    /// The end of the kernel.
    Finish,
}

pub struct Computation {
    pub op: Box<Op>,
    /// What computes many lanes at once, if the operation is a common one.
    pub function: Option<RowFunction>,
    /// The last is repeated if there are fewer.
    pub operands: [Value; 3],
    pub result: Value,
}

pub struct Leaf {
    pub op: Op,
    pub results: Values,
    pub site: Site,
    /// Whether nothing needs its results.
    pub is_blind: bool,
}

impl Leaf {
    /// Whether this is an atomic that its thread need not wait for.
    pub fn can_be_postponed(&self) -> bool {
        self.is_blind && matches!(self.op, Op::Atomic(op, ..) if op != AtomicOp::CompareExchange)
    }
}

#[derive(Clone, Copy)]
pub struct Barrier {
    pub orders: Spaces,
    /// Those of a fence just before it.
    pub fences: Spaces,
}

/// Takes out the steps that `is_dropped` marks. None of them is a part of a region's frame.
pub fn drop_steps(steps: &mut Vec<Step>, is_dropped: &[bool]) {
    let kept_before = |count: &mut usize, &is_dropped: &bool| {
        Some(std::mem::replace(count, *count + usize::from(!is_dropped)))
    };
    let positions: Vec<usize> = is_dropped.iter().scan(0, kept_before).collect();
    let mut marks = is_dropped.iter();
    steps.retain_mut(|step| {
        if let Action::If { second: target, .. }
        | Action::Else { end: target }
        | Action::Enter { end: target, .. }
        | Action::Repeat { start: target, .. } = &mut step.action
        {
            *target = positions[*target];
        }
        marks.next() == Some(&false)
    });
}
