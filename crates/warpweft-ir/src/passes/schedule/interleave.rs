//! Builds the physical kernel, in which a hardware thread runs one or several of the kernel's threads.
//!
//! Several *copies* advance in step: each instruction is issued for all of them before the next, so their
//! loads are in flight together, and what they agree on is done once. A region in which they may part ways
//! is issued whole, for one copy after another. Both orders are among those in which the threads could have
//! run anyway.
//!
//! Most kernels open with a guard such as `if (id < count)`, which nearly every copy passes. So while nothing
//! has been done yet, the code speculates that all copies go the likely way. Where that fails, the hardware
//! thread starts again in a loop that runs its copies one by one.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::atomics::combine::{self, Counter};
use super::choices::Copies;
use super::groups::{Arrays, Instances};
use super::plan::Arrangement;
use super::threads::{Position, Thread};
use super::{Plan, Schedule};
use crate::analysis::{Uniformity, differs_along};
use crate::passes::{forward_loads, settle_comparisons, simplify};
use crate::{BinaryOp, Block, Builder, Error, Exit, Instruction, Kernel, Label, Op, Value};

/// The most instructions that a failed speculation may have wasted.
const WASTE_LIMIT: usize = 64;

/// Some of a hardware thread's copies, by their numbers.
type CopyRange = Range<usize>;

pub(super) fn build(kernel: &Kernel, plan: &Plan) -> Result<Kernel, Error> {
    let Schedule {
        copies,
        privatises,
        peels_border,
        is_contiguous,
        ..
    } = plan.schedule;
    let (count, merges_groups) = (
        copies.count(),
        plan.arrangement == Arrangement::Kept && copies.count() > 1,
    );
    let mut kernel = Cow::Borrowed(kernel);
    // Threads that run one by one share nothing, and none may miss the barriers that `privatise` adds.
    let mut uniformity = (count > 1 && !privatises).then(|| among_copies(&kernel, copies, merges_groups));
    let mut counters = uniformity
        .as_ref()
        .map_or_else(Vec::new, |it| combine::counters(&kernel, it, plan.has_warps));
    if let Some(uniformity) = uniformity.as_mut().filter(|_| !counters.is_empty()) {
        combine::lift(kernel.to_mut(), uniformity, &counters);
        // What has become the result of a branch now differs, and may be a later atomic's address.
        *uniformity = among_copies(&kernel, copies, merges_groups);
        counters = combine::counters(&kernel, uniformity, plan.has_warps);
    }
    let kernel = &*kernel;

    let mut b = Builder::resume(kernel.clone());
    b.kernel_mut().group_size = plan.group_size();
    b.kernel_mut().input_bounds.exact_threads = plan.physical_threads(kernel);
    let position = Position::new(&mut b, plan, kernel);
    let mut weaver = Weaver {
        kernel,
        uniformity,
        counters,
        arrays: merges_groups.then(|| Instances::new(kernel, Arrays::of(kernel, copies), is_contiguous)),
        b,
        values: Vec::new(),
        threads: Vec::new(),
        labels: FxHashMap::default(),
        end_of_copy: None,
        speculation: None,
    };
    if privatises {
        weaver.one_by_one(&position, count);
    } else if merges_groups {
        // A thread cannot start again without the rest of its group, so merged groups do not speculate.
        weaver.place_threads(&position, count);
        weaver.tail(&kernel.body);
    } else if count > 1 || peels_border {
        weaver.in_step(&position, count, plan.interior(kernel).filter(|_| peels_border));
        weaver.one_by_one(&position, count);
    } else {
        weaver.place_threads(&position, 1);
        weaver.block(&kernel.body, 0..1, &[]);
    }
    let mut kernel = simplify(weaver.b.finish_unverified()?)?;
    settle_comparisons(&mut kernel);
    if count > 1 || peels_border {
        // What has been settled narrows further ranges, and neighbouring copies often read the same elements.
        kernel = simplify(kernel)?;
        settle_comparisons(&mut kernel);
        forward_loads(&mut kernel);
    }
    simplify(kernel)
}

/// What differs among the copies.
pub(super) fn among_copies(kernel: &Kernel, copies: Copies, merges_groups: bool) -> Uniformity {
    if merges_groups {
        return Arrays::of(kernel, copies).uniformity(kernel, copies.axes());
    }
    let differs = |input| {
        copies
            .axes()
            .any(|axis| differs_along(input, axis, kernel.group_size))
    };
    Uniformity::differing_in(kernel, differs)
}

struct Weaver<'a> {
    kernel: &'a Kernel,
    /// What differs among the copies, if there are several.
    uniformity: Option<Uniformity>,
    /// Present if the copies belong to different groups.
    arrays: Option<Instances>,
    /// The atomics that all copies make as one.
    counters: Vec<Counter>,
    b: Builder,
    threads: Vec<Thread>,
    /// For each copy, what each of the original values now is.
    values: Vec<Vec<Value>>,
    /// What each original label now is, and the original results that its breaks give.
    labels: FxHashMap<Label, (Label, &'a [Value])>,
    /// Where a return leads while other copies have yet to run.
    end_of_copy: Option<Label>,
    /// Present while the hardware thread can still start again.
    speculation: Option<Speculation>,
}

struct Speculation {
    failed: Label,
    wasted: usize,
}

impl<'a> Weaver<'a> {
    /// Works out the ids of the copies, and ends a hardware thread that has none.
    fn place_threads(&mut self, position: &Position<'_>, count: u32) {
        for copy in 0..count {
            let copy = self.b.constant(copy);
            self.threads.push(position.thread(&mut self.b, copy));
            self.values.push(self.kernel.values().collect());
        }
        let is_absent = self.b.not(self.threads[0].exists);
        self.b.when(is_absent, Builder::return_from_kernel);
    }

    /// Appends code that returns unless a speculation fails, or the tile is not of the `interior`. Ids follow that
    /// test, which narrows their ranges.
    fn in_step(&mut self, position: &Position<'_>, count: u32, interior: Option<[Range<u32>; 3]>) {
        let failed = self.b.begin_scope();
        if let Some(tiles) = interior {
            let is_within = position.is_within(&mut self.b, tiles);
            self.b.break_unless(is_within, failed, &[]);
        }
        self.place_threads(position, count);
        let last = self.threads[self.threads.len() - 1];
        if self.b.constant_of(last.exists).is_none() {
            self.b.break_unless(last.exists, failed, &[]);
        }
        self.speculation = (count > 1).then_some(Speculation { failed, wasted: 0 });
        self.tail(&self.kernel.body);
        self.speculation = None;
        self.b.return_from_kernel();
        self.b.end_scope(&[]);
    }

    fn one_by_one(&mut self, position: &Position<'_>, count: u32) {
        if !self.b.is_reachable() {
            return;
        }
        let (zero, count) = (self.b.constant(0u32), self.b.constant(count));
        let (done, copy) = self.b.begin_loop(&[zero]);
        self.threads = vec![position.thread(&mut self.b, copy[0])];
        self.values = vec![self.kernel.values().collect()];
        self.b.begin_if(self.threads[0].exists);
        self.finish_copy(&self.kernel.body.instructions, 0);
        self.b.end_if(&[]);
        let next = self.b.binary_with(BinaryOp::Add, copy[0], 1u32);
        let goes_on = self.b.ne(next, count);
        self.b.break_unless(goes_on, done, &[]);
        self.b.end_loop(&[next]);
    }

    /// Appends, for all copies, a block after which the kernel ends.
    fn tail(&mut self, block: &'a Block) {
        let all = 0..self.threads.len();
        let mut rest = &block.instructions[..];
        loop {
            let returns = |instruction: &Instruction| instruction.op.may_return();
            let (plain, from_return) = rest.split_at(rest.iter().position(returns).unwrap_or(rest.len()));
            self.instructions(plain, all.clone());
            let Some((instruction, later)) = from_return.split_first() else {
                return;
            };
            rest = later;
            match self.likely_branch(&instruction.op) {
                Some(branch) if !branch.block.any_exit(&|exit| *exit == Exit::Return) => {
                    self.take(branch, &instruction.results)
                }
                Some(branch) if later.is_empty() => {
                    self.speculate_on(&branch);
                    return self.tail(branch.block);
                }
                _ => {
                    self.speculation = None;
                    return all.for_each(|copy| self.finish_copy(from_return, copy));
                }
            }
        }
    }

    /// Appends the last instructions that one copy runs.
    fn finish_copy(&mut self, instructions: &'a [Instruction], copy: usize) {
        self.end_of_copy = Some(self.b.begin_scope());
        self.instructions(instructions, copy..copy + 1);
        self.b.end_scope(&[]);
        self.end_of_copy = None;
    }

    /// Appends a block, and returns what it yields to the original `receivers`.
    fn block(&mut self, block: &'a Block, copies: CopyRange, receivers: &[Value]) -> Vec<Value> {
        self.instructions(&block.instructions, copies.clone());
        match &block.exit {
            Exit::Yield(values) => return self.gather(values, receivers, copies),
            Exit::Break(label, values) => {
                let (label, results) = self.labels[label];
                let values = self.gather(values, results, copies);
                self.b.break_to(label, &values);
            }
            Exit::Return => match self.end_of_copy {
                Some(label) => self.b.break_to(label, &[]),
                None => self.b.return_from_kernel(),
            },
        }
        Vec::new()
    }

    /// Consecutive stores to buffers stay together for each copy, since they often fill one element.
    fn instructions(&mut self, instructions: &'a [Instruction], copies: CopyRange) {
        let kernel = self.kernel;
        let is_store = |Instruction { op, .. }: &Instruction| {
            matches!(op, Op::Store(..))
                && op
                    .resource()
                    .is_some_and(|id| kernel.resource(id).slot().is_some())
        };
        for run in instructions.chunk_by(|first, second| is_store(first) && is_store(second)) {
            for together in sharers(copies.clone(), run.len() == 1) {
                run.iter()
                    .for_each(|instruction| self.instruction(instruction, together.clone()));
            }
        }
    }

    fn instruction(&mut self, instruction: &'a Instruction, copies: CopyRange) {
        let Instruction { op, results, span } = instruction;
        self.b.set_span(*span);
        if !op.is_region() {
            return self.leaf(instruction, copies);
        }
        let diverges = copies.len() > 1
            && self
                .uniformity
                .as_ref()
                .is_some_and(|uniformity| uniformity.diverges(op));
        let gains = |branch: &Branch<'_>| branch.block.any(&|op| op.access().is_some());
        if diverges && let Some(branch) = self.likely_branch(op).filter(gains) {
            return self.take(branch, results);
        }
        if diverges || !matches!(op, Op::If { .. }) {
            self.speculation = None;
        }
        if diverges {
            copies.for_each(|copy| self.region(instruction, copy..copy + 1));
        } else {
            self.region(instruction, copies);
        }
    }

    /// Appends one region for copies that all take the same way through it.
    fn region(&mut self, instruction: &'a Instruction, copies: CopyRange) {
        let results = &instruction.results;
        let values = match &instruction.op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                self.b.begin_if(self.values[copies.start][condition.index()]);
                let yielded = self.block(then, copies.clone(), results);
                self.b.begin_else(&yielded);
                let yielded = self.block(otherwise, copies.clone(), results);
                self.b.end_if(&yielded)
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                let initial = self.gather(initial, parameters, copies.clone());
                let (new_label, new_parameters) = self.b.begin_loop(&initial);
                self.labels.insert(*label, (new_label, results));
                self.scatter(&new_parameters, parameters, copies.clone());
                let next = self.block(body, copies.clone(), parameters);
                self.b.end_loop(&next)
            }
            Op::Scope { label, body } => {
                self.labels.insert(*label, (self.b.begin_scope(), results));
                let yielded = self.block(body, copies.clone(), results);
                self.b.end_scope(&yielded)
            }
            _ => return,
        };
        self.scatter(&values, results, copies);
    }

    fn leaf(&mut self, instruction: &Instruction, copies: CopyRange) {
        let Instruction { op, results, .. } = instruction;
        let is_shared = match results.first() {
            Some(&result) => !self.varies(result),
            None => op.effects().collective.is_some(),
        };
        self.count_waste(op, is_shared);
        if copies.len() > 1
            && let Some(&counter) = self.counters.iter().find(|it| results.contains(&it.result))
        {
            let atomics: Vec<_> = copies.clone().map(|copy| self.op_of(op, copy)).collect();
            let olds = combine::combine(&mut self.b, counter, &atomics);
            return self.scatter(&olds, results, copies);
        }
        for sharers in sharers(copies, is_shared) {
            let mut op = self.op_of(op, sharers.start);
            let retarget =
                |arrays: &mut Instances| arrays.retarget(self.b.kernel_mut(), &mut op, sharers.start);
            if !self.arrays.as_mut().is_none_or(retarget) {
                continue;
            }
            let values = match op {
                Op::Input(input) => {
                    let thread = self.threads[sharers.start];
                    [thread.input(&mut self.b, input, self.kernel.group_size)][..].into()
                }
                _ => self.b.emit_like(op, results),
            };
            for (&result, value) in results.iter().zip(values) {
                self.bind(result, value, sharers.clone());
            }
        }
    }

    /// An operation, with one copy's operands.
    fn op_of(&self, op: &Op, copy: usize) -> Op {
        let mut op = op.clone();
        op.map_operands(|operand| self.values[copy][operand.index()]);
        op
    }

    /// Speculation ends at the first write, which cannot be undone, and at the first load of a thread's own
    /// data, after which no way is likely.
    fn count_waste(&mut self, op: &Op, is_shared: bool) {
        let Some(speculation) = &mut self.speculation else {
            return;
        };
        speculation.wasted += usize::from(!is_shared);
        if speculation.wasted > WASTE_LIMIT || !(op.is_pure() || is_shared || op.effects().may_fail) {
            self.speculation = None;
        }
    }

    /// The branch to speculate on, if that is still possible: the one that does not just return, or else the larger.
    fn likely_branch(&self, op: &'a Op) -> Option<Branch<'a>> {
        let (
            Op::If {
                condition,
                then,
                otherwise,
            },
            Some(speculation),
        ) = (op, &self.speculation)
        else {
            return None;
        };
        let weight = |block: &Block| (block.exit != Exit::Return, block.size());
        let holds = weight(then) >= weight(otherwise);
        Some(Branch {
            condition: *condition,
            holds,
            block: if holds { then } else { otherwise },
            failed: speculation.failed,
        })
    }

    fn speculate_on(&mut self, branch: &Branch<'_>) {
        let mut all_agree = self.b.constant(true);
        for values in &self.values {
            let condition = values[branch.condition.index()];
            let agrees = if branch.holds {
                condition
            } else {
                self.b.not(condition)
            };
            all_agree = self.b.and(all_agree, agrees);
        }
        self.b.break_unless(all_agree, branch.failed, &[]);
    }

    /// Speculates on a branch, and appends it in place of its `if`.
    fn take(&mut self, branch: Branch<'a>, results: &[Value]) {
        self.speculate_on(&branch);
        let all = 0..self.threads.len();
        let yielded = self.block(branch.block, all.clone(), results);
        self.scatter(&yielded, results, all);
    }

    /// The present `values` for some original `receivers`: one for each copy, or one for all.
    fn gather(&self, values: &[Value], receivers: &[Value], copies: CopyRange) -> Vec<Value> {
        let pairs = values.iter().zip(receivers);
        pairs
            .flat_map(|(value, &receiver)| {
                sharers(copies.clone(), !self.varies(receiver))
                    .map(|sharers| self.values[sharers.start][value.index()])
            })
            .collect()
    }

    /// The reverse of [`gather`](Self::gather). A region that never ends has no values to give.
    fn scatter(&mut self, values: &[Value], receivers: &[Value], copies: CopyRange) {
        let mut values = values.iter().copied();
        for &receiver in receivers {
            for sharers in sharers(copies.clone(), !self.varies(receiver)) {
                let value = values
                    .next()
                    .unwrap_or_else(|| self.b.zero(self.b.type_of(receiver)));
                self.bind(receiver, value, sharers);
            }
        }
    }

    fn bind(&mut self, original: Value, value: Value, copies: CopyRange) {
        for values in &mut self.values[copies] {
            values[original.index()] = value;
        }
    }

    fn varies(&self, value: Value) -> bool {
        self.uniformity
            .as_ref()
            .is_some_and(|uniformity| !uniformity.is_uniform(value))
    }
}

/// One side of an `if`, which is taken when the condition's value is `holds`.
struct Branch<'a> {
    condition: Value,
    holds: bool,
    block: &'a Block,
    /// Where to go if a copy takes the other side.
    failed: Label,
}

/// Splits copies into the sets that have one value between them.
fn sharers(copies: CopyRange, is_shared: bool) -> impl Iterator<Item = CopyRange> {
    let size = if is_shared { copies.len() } else { 1 };
    copies.step_by(size).map(move |first| first..first + size)
}
