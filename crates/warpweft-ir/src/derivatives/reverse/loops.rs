//! Loops of any length, backwards.
//!
//! The replay counts the iterations. Each is then replayed and reversed, from the last. That takes the loop's
//! parameters as they were: a counter's is worked out, and the others come from [checkpoints](super::checkpoints).

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::checkpoints::{Checkpoints, MAX_KEPT_TRIPS};
use super::{Reverse, Side};
use crate::analysis::{Definitions, Expression, Loop, Uniformity};
use crate::derivatives::needs::Needs;
use crate::derivatives::replay::pick;
use crate::derivatives::rules::Factor;
use crate::derivatives::structure::{Plain, only_exit};
use crate::{Address, AtomicOp, BinaryOp, Instruction, Kernel, Label, Op, Scalar, SubgroupOp, Value, Values};

/// The most iterations that are reversed as one, and the most instructions that those may have.
const MAX_BATCH: usize = 8;
const MAX_BATCH_SIZE: usize = 512;

/// What is known of a loop, from before it lost its jumps.
#[derive(Clone)]
pub(super) struct Facts {
    /// Stands for the number of iterations. One that ends at an opening test is not among them.
    pub count: Value,
    /// The start and the end of a counter that rises by one, if that alone decides the number.
    range: Option<[Value; 2]>,
    /// A bound on that.
    most: Option<u32>,
    /// Whether the threads of a group that enter it together leave it together.
    is_uniform: bool,
    /// The integer parameters that rise evenly, each with the terms of its step.
    counters: FxHashMap<Value, Values>,
    /// Made by the replay.
    history: Option<Rc<History>>,
}

/// What the reversal of a loop's body needs.
struct History {
    needs: Rc<Needs>,
    /// The positions of the parameters that it needs, and that are no counters.
    state: Vec<usize>,
    checkpoints: Checkpoints,
}

impl Facts {
    /// The counts are new values of `kernel`, a copy of `source`.
    pub fn of_each_loop(
        source: &Kernel,
        uniformity: &Uniformity,
        kernel: &mut Kernel,
    ) -> FxHashMap<Label, Self> {
        let (definitions, mut facts) = (Definitions::of(source), FxHashMap::default());
        source.body.walk(&mut |Instruction { op, .. }| {
            let Op::Loop { label, .. } = *op else { return };
            let parts = Loop::of(op);
            let trips = parts.and_then(|parts| parts.trip_count(source, MAX_KEPT_TRIPS));
            let own = Self {
                count: kernel.new_value(Scalar::U32),
                range: parts.and_then(|parts| range(source, parts)),
                most: trips.map(|(trips, _)| trips as u32 + 1),
                is_uniform: !uniformity.is_divergent(label) && !uniformity.is_leaky(label),
                counters: parts
                    .map(|parts| counters(parts, &definitions))
                    .unwrap_or_default(),
                history: None,
            };
            facts.insert(label, own);
        });
        facts
    }
}

fn range(kernel: &Kernel, parts: Loop<'_>) -> Option<[Value; 2]> {
    let counter = parts.counter(kernel, &only_exit(parts.label, parts.body)?)?;
    let position = parts.parameters.iter().position(|&it| it == counter.parameter)?;
    (counter.step == 1 && !counter.includes_end).then(|| [parts.initial[position], counter.end])
}

fn counters(parts: Loop<'_>, definitions: &Definitions) -> FxHashMap<Value, Values> {
    let mut inner: FxHashSet<_> = parts.parameters.iter().copied().collect();
    parts
        .body
        .walk(&mut |instruction| inner.extend(instruction.results.iter().copied()));
    let counter = |(&parameter, &next): (&Value, &Value)| {
        let (mut value, mut step) = (next, Values::new());
        while value != parameter {
            let (rest, term) = match *definitions.get(value)? {
                Expression::Binary(BinaryOp::Add, a, b) if !inner.contains(&b) => (a, b),
                Expression::Binary(BinaryOp::Add, a, b) if !inner.contains(&a) => (b, a),
                _ => return None,
            };
            value = rest;
            step.push(term);
        }
        Some((parameter, step))
    };
    parts
        .parameters
        .iter()
        .zip(parts.body.exit.values())
        .filter_map(counter)
        .collect()
}

/// One loop that is being reversed.
struct Reversal<'a, 'b> {
    parts: &'b Plain<'a>,
    history: &'b History,
    /// This thread's number of iterations.
    count: Value,
    /// Whether other threads may have more, which this one then sits out.
    is_masked: bool,
    /// How many iterations are reversed as one.
    batch: u32,
    /// With respect to the loop's results.
    gradients: &'b [Option<Value>],
    parameters: Vec<usize>,
    /// The values whose gradients go from one iteration to the next: those parameters, and values from outside.
    carried: Vec<Value>,
}

impl<'a> Reverse<'a> {
    pub(super) fn run_loop(&mut self, instruction: &'a Instruction, parts: &Plain<'a>, keeps: bool) {
        let history = keeps.then(|| self.plan(instruction, parts));
        let (needed, results) = (
            self.needs.among(parts.parameters),
            self.needs.among(&instruction.results),
        );
        let Facts { count, range, .. } = self.loops[&parts.label];
        let has_state = history.as_ref().is_some_and(|it| !it.state.is_empty());
        if let Some(range) = range.filter(|_| results.is_empty() && !has_state) {
            let (range, b) = (self.replay.values(range), &mut self.replay.b);
            let end = b.max(range[0], range[1]);
            let length = b.sub(end, range[0]);
            let length = b.convert(length, Scalar::U32);
            return self.replay.bind([count], &[length]);
        }
        let mut initial = self.replay.values(pick(parts.initial, &needed));
        initial.push(self.replay.b.zero(Scalar::U32));

        let (label, carried) = self.replay.b.begin_loop(&initial);
        self.replay.bind(pick(parts.parameters, &needed), &carried);
        let number = carried[needed.len()];
        let test = |this: &mut Self, count: Value| {
            let mut last = this.replay.values(pick(parts.last, &results));
            last.push(count);
            let goes_on = this.replay.value(parts.goes_on);
            this.replay.b.break_unless(goes_on, label, &last);
        };
        let (head, rest) = parts.body.split_at(parts.opening_test.unwrap_or(0));
        if parts.opening_test.is_some() {
            self.run(head, false);
            test(self, number);
        }
        if let Some(history) = &history {
            let state = self.replay.values(pick(parts.parameters, &history.state));
            history.checkpoints.store(&mut self.replay.b, number, &state);
        }
        self.run(rest, false);
        let mut next = self.replay.values(pick(parts.next, &needed));
        next.push(self.replay.b.binary_with(BinaryOp::Add, number, 1u32));
        if parts.opening_test.is_none() {
            test(self, next[needed.len()]);
        }
        let values = self.replay.b.end_loop(&next);
        self.replay
            .bind(pick(&instruction.results, &results).chain([count]), &values);
    }

    fn plan(&mut self, instruction: &Instruction, parts: &Plain<'_>) -> Rc<History> {
        let needs = Needs::of_part(std::slice::from_ref(instruction), self.replay.activity);
        let facts = self
            .loops
            .get_mut(&parts.label)
            .expect("every loop has its facts");
        let mut state = needs.among(parts.parameters);
        state.retain(|&at| !facts.counters.contains_key(&parts.parameters[at]));
        let types: Vec<_> = pick(parts.parameters, &state)
            .map(|it| self.replay.b.type_of(it))
            .collect();
        let history = History {
            checkpoints: Checkpoints::declare(&mut self.replay.b, &types, facts.most),
            needs: Rc::new(needs),
            state,
        };
        facts.history.insert(Rc::new(history)).clone()
    }

    pub(super) fn undo_loop(
        &mut self,
        instruction: &'a Instruction,
        parts: &Plain<'a>,
        gradients: &[Option<Value>],
        mask: Option<Value>,
    ) {
        let facts = self.loops[&parts.label].clone();
        let history = facts.history.expect("a loop is replayed before it is reversed");
        let (count, zero) = (self.replay.value(facts.count), self.replay.b.zero(Scalar::U32));
        let count = mask.map_or(count, |mask| self.replay.b.select(mask, count, zero));
        // Threads that act together must be in the same iteration, counted from the first.
        let total = if facts.is_uniform && mask.is_none() {
            count
        } else if self.holds_barrier(instruction) {
            self.greatest_in_group(count)
        } else if self.holds(instruction, |op| op.effects().collective.is_some()) {
            self.replay.b.subgroup(SubgroupOp::Reduce(BinaryOp::Max), count)
        } else {
            count
        };

        let parameters = self.replay.activity.active_among(parts.parameters);
        let ends = [parts.next, parts.last].concat();
        let mut free = self.free_values(&[Side {
            instructions: parts.body,
            yields: &ends,
        }]);
        free.retain(|value| !parts.parameters.contains(value));
        let reversal = Reversal {
            parts,
            history: &history,
            count,
            is_masked: total != count,
            batch: if facts.is_uniform && mask.is_none() {
                self.batch(parts)
            } else {
                1
            },
            gradients,
            carried: pick(parts.parameters, &parameters).chain(free).collect(),
            parameters,
        };
        let entered = mask.map_or(Factor::ONE, |it| Factor::ONE.only_if(it));
        if parts.opening_test.is_some() {
            self.add_each(parts.last, entered, gradients);
        }
        let outer = std::mem::replace(&mut self.needs, history.needs.clone());
        if history.checkpoints.keeps_all() {
            self.undo_iterations(&reversal, zero, total);
        } else {
            self.repeat(&reversal, zero, total, |this, done| {
                let end = this.replay.b.sub(total, done);
                let start = this.undo_block(&reversal, end);
                this.replay.b.sub(total, start)
            });
        }
        self.needs = outer;
        let gradients = self.take(parts.parameters);
        self.add_each(parts.initial, entered, &gradients);
    }

    /// How many iterations it takes to give each lane one of the gradients that a whole subgroup adds to.
    fn batch(&self, parts: &Plain<'_>) -> u32 {
        let activity = self.replay.activity;
        let is_common = |it: &&Instruction| {
            matches!(it.op, Op::Load(_)) && it.op.all_operands(|operand| self.uniform.contains(&operand))
        };
        let common = parts.body.iter().filter(is_common);
        let scalars: usize = common
            .map(|load| activity.active_among(&load.results).len())
            .sum();
        let regions = parts.body.iter().filter(|it| it.op.is_region()).count();
        if scalars == 0 || regions > usize::from(parts.opening_test.is_some()) {
            return 1;
        }
        let batch =
            (activity.frame.request.subgroup_size as usize / scalars).min(MAX_BATCH_SIZE / parts.body.len());
        1 << batch.clamp(1, MAX_BATCH).ilog2()
    }

    /// Repeats `step`, which takes a number and gives a greater one, from `start` up to `end`.
    fn repeat(
        &mut self,
        it: &Reversal<'a, '_>,
        start: Value,
        end: Value,
        step: impl FnOnce(&mut Self, Value) -> Value,
    ) {
        let mut initial = self.take_all(&it.carried);
        initial.push(start);
        let (label, carried) = self.replay.b.begin_loop(&initial);
        let (gradients, number) = (&carried[..it.carried.len()], carried[it.carried.len()]);
        let goes_on = self.replay.b.lt(number, end);
        self.replay.b.break_unless(goes_on, label, gradients);
        self.put(&it.carried, gradients);
        let number = step(self, number);
        let mut next = self.take_all(&it.carried);
        next.push(number);
        let gradients = self.replay.b.end_loop(&next);
        self.put(&it.carried, &gradients);
    }

    /// Reverses the iterations from `start` up to `end`. The counter rises, since passes know such loops best.
    fn undo_iterations(&mut self, it: &Reversal<'a, '_>, start: Value, end: Value) {
        let (count, mut done) = (self.replay.b.sub(end, start), self.replay.b.zero(Scalar::U32));
        for batch in (it.batch > 1).then_some(it.batch).into_iter().chain([1]) {
            let whole = self.replay.b.binary_with(BinaryOp::And, count, !(batch - 1));
            self.repeat(it, done, whole, |this, done| {
                let left = this.replay.b.sub(end, done);
                for back in 1..=batch {
                    let number = this.replay.b.binary_with(BinaryOp::Sub, left, back);
                    this.undo_iteration(it, number);
                }
                this.replay.b.binary_with(BinaryOp::Add, done, batch)
            });
            done = whole;
        }
    }

    /// Reverses the block of iterations that ends at `end`. Lanes that refill their checkpoints do so together.
    fn undo_block(&mut self, it: &Reversal<'a, '_>, end: Value) -> Value {
        let (parts, history) = (it.parts, it.history);
        let last = self.replay.b.binary_with(BinaryOp::Sub, end, 1u32);
        let is_stale = self.replay.b.lt(end, it.count);
        self.replay.b.begin_if(is_stale);
        let first = history.checkpoints.before(&mut self.replay.b, end);
        let mut initial = history.checkpoints.load_sparse(&mut self.replay.b, first);
        initial.push(first);
        let (label, carried) = self.replay.b.begin_loop(&initial);
        let number = carried[history.state.len()];
        history
            .checkpoints
            .store(&mut self.replay.b, number, &carried[..history.state.len()]);
        let goes_on = self.replay.b.lt(number, last);
        self.replay.b.break_unless(goes_on, label, &[]);
        self.bind_parameters(it, number, &carried);
        self.run(parts.body, false);
        let mut next = self.replay.values(pick(parts.next, &history.state));
        next.push(self.replay.b.binary_with(BinaryOp::Add, number, 1u32));
        self.replay.b.end_loop(&next);
        self.replay.b.end_if(&[]);

        let start = history.checkpoints.block_start(&mut self.replay.b, last);
        self.undo_iterations(it, start, end);
        start
    }

    fn undo_iteration(&mut self, it: &Reversal<'a, '_>, number: Value) {
        let parts = it.parts;
        let state = it.history.checkpoints.load(&mut self.replay.b, number);
        self.bind_parameters(it, number, &state);
        let mask = it.is_masked.then(|| self.replay.b.lt(number, it.count));
        match mask {
            Some(mask) => {
                let body = Side {
                    instructions: parts.body,
                    yields: &[],
                };
                self.run_branch(mask, [body, Side::default()], &[], true);
            }
            None => self.run(parts.body, true),
        }

        let parameters = &it.carried[..it.parameters.len()];
        let (later, next) = (
            self.take(parameters),
            Values::from_iter(pick(parts.next, &it.parameters)),
        );
        match (parts.opening_test, mask) {
            // The results' gradients wait in the parameters until the thread's own last iteration.
            (Some(_), Some(mask)) => {
                let sits_out = self.replay.b.not(mask);
                self.add_each(parameters, Factor::ONE.only_if(sits_out), &later);
                self.add_each(&next, Factor::ONE.only_if(mask), &later);
            }
            (Some(_), None) => self.add_each(&next, Factor::ONE, &later),
            (None, _) => {
                self.add_each(&next, Factor::ONE, &later);
                let end = self.replay.b.binary_with(BinaryOp::Add, number, 1u32);
                let is_last = self.replay.b.eq(end, it.count);
                self.add_each(parts.last, Factor::ONE.only_if(is_last), it.gradients);
            }
        }
        self.undo(parts.body, mask);
    }

    fn bind_parameters(&mut self, it: &Reversal<'a, '_>, number: Value, state: &[Value]) {
        let (parts, replay) = (it.parts, &mut self.replay);
        replay.bind(pick(parts.parameters, &it.history.state), state);
        for at in it.history.needs.among(parts.parameters) {
            let Some(step) = self.loops[&parts.label].counters.get(&parts.parameters[at]) else {
                continue;
            };
            let mut value = replay.value(parts.initial[at]);
            for term in replay.values(step.iter().copied()) {
                let times = replay.b.convert(number, replay.b.type_of(term));
                value = replay.b.fma(times, term, value);
            }
            replay.bind([parts.parameters[at]], &[value]);
        }
    }

    fn greatest_in_group(&mut self, count: Value) -> Value {
        let b = &mut self.replay.b;
        let (word, zero) = (
            Address::start_of(b.shared("the most iterations", 4)),
            b.zero(Scalar::U32),
        );
        b.store(&word, &[zero]);
        b.barrier();
        b.atomic(AtomicOp::Max, &word, count);
        b.barrier();
        let greatest = b.load(&word, Scalar::U32, 1)[0];
        b.barrier();
        greatest
    }
}
