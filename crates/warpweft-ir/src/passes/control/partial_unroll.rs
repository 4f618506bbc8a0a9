//! Runs the iterations of a counted loop several at a time, so that their loads are in flight
//! together, and without the [guards that can be proved ahead](super::loop_guards).
//!
//! The new loop goes on for as long as that many are left. The original one follows, and does the rest, or
//! everything if a guard might fail.

use super::copier::Copier;
use super::early_loads::issue_loads_first;
use super::loop_guards::LoopGuards;
use super::rotate::TEST_SIZE;
use super::unroll::LOOP_LIMIT;
use crate::analysis::{Counter, Definitions, ExitTest, Loop, Uniformity};
use crate::{BinaryOp, Block, Builder, Exit, Instruction, Kernel, Op, Value, Values};

/// The most instructions that unrolling may make of a loop.
const UNROLLED_SIZE: usize = 256;

/// The largest loop that is copied only to be rid of its guards.
const VERSIONED_SIZE: usize = 1024;

/// A few such steps still fit in 32 bits.
const LARGEST_STEP: u64 = 1 << 24;

/// `factor` is how many iterations become one, or none to let the size of each loop decide. Loops with subgroup
/// operations are unrolled only where subgroups are warps.
pub(crate) fn unroll_partially(kernel: &mut Kernel, factor: Option<u32>, has_warps: bool) {
    if factor == Some(1) || !kernel.body.holds_loop() {
        return;
    }
    let facts = Facts::of(kernel, has_warps);
    kernel.edit_blocks(&mut |kernel, block| {
        for mut instruction in block.take_instructions() {
            let candidate = Candidate::of(kernel, &facts, &instruction.op, factor);
            let reached = candidate.map(|candidate| Builder::append(kernel, block, |b| candidate.build(b)));
            if let (Some(reached), Op::Loop { initial, .. }) = (reached, &mut instruction.op) {
                *initial = reached;
            }
            block.instructions.push(instruction);
        }
    });
}

/// Whether a factor would change anything.
pub(crate) fn can_unroll_partially(kernel: &Kernel, has_warps: bool) -> bool {
    let facts = Facts::of(kernel, has_warps);
    kernel
        .body
        .any(&|op| Candidate::of(kernel, &facts, op, Some(2)).is_some())
}

struct Facts {
    definitions: Definitions,
    /// Present if the kernel has subgroup operations, and its subgroups are warps.
    in_warp: Option<Uniformity>,
}

impl Facts {
    fn of(kernel: &Kernel, has_warps: bool) -> Self {
        let uses_lanes = kernel.body.ops().any(Op::holds_subgroup_op);
        Self {
            definitions: Definitions::of(kernel),
            in_warp: (has_warps && uses_lanes).then(|| Uniformity::within_warp(kernel)),
        }
    }

    fn lanes_share(&self, counter: Counter) -> bool {
        let is_even =
            |lanes: &Uniformity| lanes.is_uniform(counter.parameter) && lanes.is_uniform(counter.end);
        self.in_warp.as_ref().is_some_and(is_even)
    }
}

struct Candidate<'a> {
    repeated: Loop<'a>,
    test: ExitTest<'a>,
    counter: Counter,
    guards: LoopGuards<'a>,
    copies: usize,
    /// Whether the lanes of a subgroup must take the same loop.
    uses_lanes: bool,
}

impl<'a> Candidate<'a> {
    fn of(kernel: &Kernel, facts: &'a Facts, op: &'a Op, factor: Option<u32>) -> Option<Self> {
        let repeated = Loop::of(op).filter(|it| !it.body.holds_loop() && !op.holds_barrier())?;
        let size = Some(repeated.body.size()).filter(|&size| size <= VERSIONED_SIZE)?;
        let test = ExitTest::opening(&repeated.body.instructions, TEST_SIZE)?;
        let counter = repeated.counter(kernel, &test)?;
        let is_small = counter.step <= LARGEST_STEP && kernel.type_of(counter.end).size() == 4;
        if !is_small || may_leave(test.after) {
            return None;
        }
        // Lanes that run different numbers of iterations would meet in other ones than before.
        let uses_lanes = op.holds_subgroup_op();
        if uses_lanes && !facts.lanes_share(counter) {
            return None;
        }
        let guards = LoopGuards::of(kernel, &facts.definitions, repeated);
        let loads = test.after.iter().any(|it| matches!(it.op, Op::Load(_)));
        if factor.is_none() && !loads && guards.is_empty() {
            return None;
        }
        // A loop that a whole group strides through has few iterations for each thread.
        let usual = if counter.step >= 32 || has_branches(test.after) {
            4
        } else {
            8
        };
        let (most, limit) = factor.map_or((usual, UNROLLED_SIZE), |factor| (factor as usize, LOOP_LIMIT));
        let unrolled = [16, 8, 4, 2]
            .into_iter()
            .find(|&copies| copies <= most && copies * size <= limit);
        Some(Self {
            copies: unrolled.or((!guards.is_empty()).then_some(1))?,
            repeated,
            test,
            counter,
            guards,
            uses_lanes,
        })
    }

    /// Appends the new loop, and returns the parameters that it ends with.
    fn build(mut self, b: &mut Builder) -> Values {
        let Loop {
            parameters, initial, ..
        } = self.repeated;
        let position = parameters
            .iter()
            .position(|&parameter| parameter == self.counter.parameter);
        let position = position.expect("a counter is a parameter");
        let (limit, mut is_safe) = (
            self.limit(b),
            self.guards.all_hold(b, self.counter, initial[position]),
        );
        if self.uses_lanes && b.constant_of(is_safe).is_none() {
            is_safe = b.subgroup_all(is_safe);
        }
        let limit = b.select(is_safe, limit, initial[position]);

        let (label, mut carried) = b.begin_loop(initial);
        let has_enough = b.lt(carried[position], limit);
        b.break_unless(has_enough, label, &carried);
        let mut body = Block::default();
        for iteration in 0..self.copies {
            carried = Builder::append(b.kernel_mut(), &mut body, |b| {
                self.iteration(b, &carried, iteration)
            });
        }
        // An assembler brings the loads of straight code together, but moves none past a branch.
        if has_branches(self.test.after) {
            issue_loads_first(&mut body);
        }
        body.instructions.into_iter().for_each(|it| b.push(it));
        let mut reached = b.end_loop(&carried);
        // If the original loop is known to have nothing left, rotation takes it away.
        if let [Some(start), Some(limit)] = [initial[position], limit].map(|value| b.constant_of(value)) {
            let stride = self.copies as u64 * self.counter.step;
            let span = (limit.as_integer() - start.as_integer()).max(0) as u64;
            reached[position] =
                b.binary_with(BinaryOp::Add, initial[position], span.next_multiple_of(stride));
        }
        reached
    }

    /// While the counter is below this, each of the next `copies` iterations passes the loop's test.
    fn limit(&self, b: &mut Builder) -> Value {
        let Counter {
            step,
            end,
            includes_end,
            ..
        } = self.counter;
        // A last iteration at the end itself is left to the original loop, rather than risk a limit that wraps.
        let reach = ((self.copies as i64 - 1) * step as i64 - i64::from(includes_end)).max(0);
        let unwrapped = b.binary_with(BinaryOp::Max, end, b.type_of(end).range().0 as i64 + reach);
        let limit = b.binary_with(BinaryOp::Sub, unwrapped, reach);
        // The last step must not wrap the counter, which would then be below the limit again.
        let greatest = b.type_of(end).range().1 as i64;
        b.binary_with(
            BinaryOp::Min,
            limit,
            greatest - self.copies as i64 * step as i64 + 1,
        )
    }

    /// Appends one iteration without its test, and returns the parameters of the next.
    fn iteration(&mut self, b: &mut Builder, arguments: &[Value], number: usize) -> Values {
        let mut originals = Block {
            instructions: [self.test.before, self.test.after].concat(),
            ..Block::default()
        };
        let parts = |op: &Op| self.guards.parts_of(b.kernel(), op.access()?);
        let parts: Vec<_> = originals.ops().map(parts).collect();
        let holds = b.constant(true);
        originals.walk_mut(&mut |Instruction { op, results, .. }| {
            if results.first().is_some_and(|&result| self.guards.proves(result)) {
                *op = Op::Bitcast(holds);
            }
        });

        let (mut copier, mut copies) = (
            Copier::new(b.kernel_mut(), self.repeated.parameters, arguments),
            Vec::new(),
        );
        for (instruction, mut parts) in originals.instructions.into_iter().zip(parts) {
            if let Some((_, sum)) = &mut parts {
                sum.addends = copier.values(&sum.addends);
            }
            copies.push((copier.instruction(instruction), parts));
        }
        let next = copier.values(self.repeated.body.exit.values());
        for (mut copy, parts) in copies {
            if let Some((access, parts)) = copy.op.access_mut().zip(parts) {
                self.guards.readdress(b, access, parts, number as i64);
            }
            b.push(copy);
        }
        next
    }
}

fn has_branches(instructions: &[Instruction]) -> bool {
    instructions.iter().any(|instruction| instruction.op.is_region())
}

/// Whether control may leave these instructions other than at their end.
fn may_leave(instructions: &[Instruction]) -> bool {
    instructions.iter().any(|Instruction { op, .. }| {
        op.any_exit(&|exit| match *exit {
            Exit::Yield(_) => false,
            Exit::Break(label, _) => !op.any(&|inner| inner.label() == Some(label)),
            Exit::Return => true,
        })
    })
}
