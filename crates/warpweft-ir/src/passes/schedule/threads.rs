//! Computes a thread's promised ids from the hardware's.

use std::ops::Range;

use super::plan::{Arrangement, FOLD, Plan};
use crate::passes::{Rebuild, Rewriter};
use crate::{
    Axis, BinaryOp, Builder, Error, Input, Instruction, Kernel, Op, Optimised, Scheduled, Value, Values,
};

/// The ids of one of the kernel's own threads.
#[derive(Clone, Copy)]
pub(super) struct Thread {
    global: [Value; 3],
    local: [Value; 3],
    group: [Value; 3],
    /// Whether it lies in the launched range.
    pub exists: Value,
}

/// Where a hardware thread is, in code that has been appended at the start of the kernel.
pub(super) struct Position<'a> {
    plan: &'a Plan,
    /// The size of the kernel's own groups.
    logical_size: [u32; 3],
    /// The whole grid, if the kernel is for one alone.
    exact_threads: Option<[u32; 3]>,
    tile: [Value; 3],
    /// The hardware thread's place in its tile.
    local: [Value; 3],
}

impl<'a> Position<'a> {
    /// Also ends the spare groups of a folded launch.
    pub fn new(b: &mut Builder, plan: &'a Plan, kernel: &Kernel) -> Self {
        let (mut local, logical_size) = (local_ids(b, plan.group_size()), kernel.group_size);
        if plan.arrangement == Arrangement::Kept && plan.group_size() != logical_size {
            let sizes = logical_size.map(|size| b.constant(size));
            local = unflatten(b, local[0], sizes);
        }
        let tile = Axis::ALL.map(|axis| b.input(Input::GroupId(axis)));
        let mut position = Self {
            plan,
            logical_size,
            exact_threads: kernel.input_bounds.exact_threads,
            tile,
            local,
        };
        if plan.is_folded {
            position.unfold(b);
        }
        position
    }

    fn unfold(&mut self, b: &mut Builder) {
        let number = flatten(b, self.tile, FOLD);
        let counts = Axis::ALL.map(|axis| {
            let (origin, end) = (self.origin(b, axis), self.end(b, axis));
            let (span, pitch) = (b.sub(end, origin), b.constant(self.plan.pitch(axis as usize)));
            divide_rounding_up(b, span, pitch)
        });
        self.tile = unflatten(b, number, counts);
        let is_spare = b.ge(self.tile[2], counts[2]);
        b.when(is_spare, Builder::return_from_kernel);
    }

    /// The thread that this hardware thread runs as its `copy`, a `u32`. If the last exists, all do.
    pub fn thread(&self, b: &mut Builder, copy: Value) -> Thread {
        let mut thread = Thread {
            global: self.local,
            local: self.local,
            group: self.tile,
            exists: b.constant(true),
        };
        for axis in Axis::ALL {
            let index = axis as usize;
            let (within, step) = self.place_in_tile(b, axis, copy);
            let origin = self.origin(b, axis);
            let passed = b.binary_with(BinaryOp::Mul, self.tile[index], self.plan.tile[index]);
            let corner = b.add(origin, passed);
            // The step comes last, so that the copies' ids visibly differ by constants.
            let first = b.add(corner, within);
            let global = b.add(first, step);

            let size = self.logical_size[index];
            thread.global[index] = global;
            if self.plan.arrangement == Arrangement::Kept {
                let skipped = b.binary_with(BinaryOp::Div, origin, size);
                let passed = b.binary_with(BinaryOp::Mul, self.tile[index], self.plan.tile[index] / size);
                let (first, further) = (b.add(skipped, passed), b.binary_with(BinaryOp::Div, step, size));
                thread.group[index] = b.add(first, further);
            } else {
                thread.local[index] = b.binary_with(BinaryOp::Rem, global, size);
                thread.group[index] = b.binary_with(BinaryOp::Div, global, size);
            }
            let within = b.add(within, step);
            let exists = self.exists_along(b, axis, corner, within);
            thread.exists = b.and(thread.exists, exists);
        }
        thread
    }

    /// The place of the hardware thread's first copy, and the distance from there to `copy`.
    fn place_in_tile(&self, b: &mut Builder, axis: Axis, copy: Value) -> (Value, Value) {
        let (local, counts) = (self.local[axis as usize], self.plan.schedule.copies.0);
        let count = counts[axis as usize];
        let copy = b.binary_with(
            BinaryOp::Div,
            copy,
            counts[..axis as usize].iter().product::<u32>(),
        );
        let copy = b.binary_with(BinaryOp::Rem, copy, count);
        match axis {
            _ if count == 1 => (local, b.constant(0u32)),
            _ if self.plan.arrangement == Arrangement::Kept => (
                local,
                b.binary_with(BinaryOp::Mul, copy, self.logical_size[axis as usize]),
            ),
            // Along a row, neighbours stay in neighbouring lanes, whose accesses the hardware merges.
            Axis::X if !self.plan.schedule.is_contiguous => (
                local,
                b.binary_with(BinaryOp::Mul, copy, self.plan.group_size()[0]),
            ),
            _ => (b.binary_with(BinaryOp::Mul, local, count), copy),
        }
    }

    /// Compares places within the tile, because the ids of threads that do not exist may have wrapped.
    fn exists_along(&self, b: &mut Builder, axis: Axis, corner: Value, within: Value) -> Value {
        if self.plan.tile[axis as usize] == 1 {
            return b.constant(true);
        }
        if self.plan.drops(axis as usize) {
            let zero = b.constant(0u32);
            return b.eq(within, zero);
        }
        if self.plan.has_whole_tiles {
            return b.constant(true);
        }
        let end = self.end(b, axis);
        let room = b.sub(end, corner);
        let is_before_end = b.lt(within, room);
        if self.plan.starts_at_zero || self.plan.arrangement != Arrangement::Kept {
            return is_before_end;
        }
        let (start, global) = (b.input(Input::RangeStart(axis)), b.add(corner, within));
        let is_after_start = b.le(start, global);
        b.and(is_after_start, is_before_end)
    }

    /// Whether the hardware thread's tile is among these.
    pub fn is_within(&self, b: &mut Builder, tiles: [Range<u32>; 3]) -> Value {
        let mut is_within = b.constant(true);
        for (tile, range) in self.tile.into_iter().zip(tiles) {
            let [start, end] = [range.start, range.end].map(|bound| b.constant(bound));
            let (is_after, is_before) = (b.le(start, tile), b.lt(tile, end));
            let both = b.and(is_after, is_before);
            is_within = b.and(is_within, both);
        }
        is_within
    }

    fn end(&self, b: &mut Builder, axis: Axis) -> Value {
        match self.exact_threads {
            Some(threads) => b.constant(threads[axis as usize]),
            None => b.input(Input::RangeEnd(axis)),
        }
    }

    fn origin(&self, b: &mut Builder, axis: Axis) -> Value {
        if self.plan.starts_at_zero {
            return b.constant(0u32);
        }
        let start = b.input(Input::RangeStart(axis));
        if self.plan.arrangement != Arrangement::Kept {
            return start;
        }
        let excess = b.binary_with(BinaryOp::Rem, start, self.plan.tile[axis as usize]);
        b.sub(start, excess)
    }
}

impl Thread {
    /// What the thread sees of an input, in a kernel whose own groups have `group_size`.
    pub fn input(&self, b: &mut Builder, input: Input, group_size: [u32; 3]) -> Value {
        match input {
            Input::GlobalId(axis) => self.global[axis as usize],
            Input::LocalId(axis) => self.local[axis as usize],
            Input::GroupId(axis) => self.group[axis as usize],
            Input::LocalIndex => flatten(b, self.local, [group_size[0], group_size[1]]),
            Input::GroupCount(axis) => derive_group_count(b, axis, group_size),
            _ => b.input(input),
        }
    }
}

/// The schedule of a kernel that others launch: its own groups, with any threads beyond the grid ended.
pub fn keep_groups(kernel: Optimised) -> Result<Scheduled, Error> {
    let mut kernel = kernel.into_kernel();
    let (body, size) = (std::mem::take(&mut kernel.body), kernel.group_size);
    let mut rewriter = Rewriter::new(kernel, |b: &mut Builder, instruction: &Instruction| {
        let value = match instruction.op {
            Op::Input(Input::GroupCount(axis)) => derive_group_count(b, axis, size),
            Op::Input(Input::LocalIndex) => local_index(b),
            _ => return None,
        };
        Some(Values::from_elem(value, 1))
    });
    let b = &mut rewriter.builder;
    let mut is_spare = b.constant(false);
    for axis in Axis::ALL.into_iter().filter(|&axis| size[axis as usize] > 1) {
        let (id, count) = (b.input(Input::GlobalId(axis)), b.input(Input::ThreadCount(axis)));
        let is_beyond = b.ge(id, count);
        is_spare = b.or(is_spare, is_beyond);
    }
    b.when(is_spare, Builder::return_from_kernel);
    rewriter.copy(&body);
    Scheduled::new(rewriter.builder.finish_unverified()?)
}

/// [`Input::GroupCount`], for a kernel whose own groups have `group_size`.
pub fn derive_group_count(b: &mut Builder, axis: Axis, group_size: [u32; 3]) -> Value {
    let (threads, size) = (
        b.input(Input::ThreadCount(axis)),
        b.constant(group_size[axis as usize]),
    );
    divide_rounding_up(b, threads, size)
}

/// The hardware thread's place in its group.
pub(super) fn local_index(b: &mut Builder) -> Value {
    let size = b.kernel().group_size;
    let local = local_ids(b, size);
    flatten(b, local, [size[0], size[1]])
}

fn local_ids(b: &mut Builder, group_size: [u32; 3]) -> [Value; 3] {
    Axis::ALL.map(|axis| match group_size[axis as usize] {
        1 => b.constant(0u32),
        _ => b.input(Input::LocalId(axis)),
    })
}

fn flatten(b: &mut Builder, [x, y, z]: [Value; 3], [width, height]: [u32; 2]) -> Value {
    let [width, height] = [width, height].map(|size| b.constant(size));
    let row = b.fma(z, height, y);
    b.fma(row, width, x)
}

fn unflatten(b: &mut Builder, number: Value, [width, height, _]: [Value; 3]) -> [Value; 3] {
    let row = b.div(number, width);
    [b.rem(number, width), b.rem(row, height), b.div(row, height)]
}

pub(super) fn divide_rounding_up(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let (quotient, remainder) = (b.div(dividend, divisor), b.rem(dividend, divisor));
    let extra = b.binary_with(BinaryOp::Min, remainder, 1u32);
    b.add(quotient, extra)
}
