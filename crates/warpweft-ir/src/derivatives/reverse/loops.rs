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
use crate::derivatives::structure::Plain;
use crate::{Address, AtomicOp, BinaryOp, Instruction, Kernel, Label, Op, Scalar, SubgroupOp, Value, Values};

/// What is known of a loop, from before it lost its jumps.
#[derive(Clone)]
pub(super) struct Facts {
    /// Stands for the number of iterations that were started.
    pub count: Value,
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
        let mut initial = self.replay.values(pick(parts.initial, &needed));
        initial.push(self.replay.b.zero(Scalar::U32));

        let (label, carried) = self.replay.b.begin_loop(&initial);
        self.replay.bind(pick(parts.parameters, &needed), &carried);
        let number = carried[needed.len()];
        if let Some(history) = &history {
            let state = self.replay.values(pick(parts.parameters, &history.state));
            history.checkpoints.store(&mut self.replay.b, number, &state);
        }
        self.run(parts.body, false);
        let count = self.replay.b.binary_with(BinaryOp::Add, number, 1u32);
        let mut last = self.replay.values(pick(parts.last, &results));
        let mut next = self.replay.values(pick(parts.next, &needed));
        last.push(count);
        next.push(count);
        let goes_on = self.replay.value(parts.goes_on);
        self.replay.b.break_unless(goes_on, label, &last);
        let values = self.replay.b.end_loop(&next);

        let count = self.loops[&parts.label].count;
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
            gradients,
            carried: pick(parts.parameters, &parameters).chain(free).collect(),
            parameters,
        };
        let outer = std::mem::replace(&mut self.needs, history.needs.clone());
        if history.checkpoints.keeps_all() {
            self.count_down(&reversal, total, zero, |this, end| {
                this.undo_iteration(&reversal, end)
            });
        } else {
            self.count_down(&reversal, total, zero, |this, end| {
                this.undo_block(&reversal, end)
            });
        }
        self.needs = outer;
        let gradients = self.take(parts.parameters);
        self.add_each(
            parts.initial,
            mask.map_or(Factor::ONE, |it| Factor::ONE.only_if(it)),
            &gradients,
        );
    }

    /// Repeats `step`, which takes the number of iterations that are left and gives a smaller one, until `start` are.
    fn count_down(
        &mut self,
        it: &Reversal<'a, '_>,
        end: Value,
        start: Value,
        step: impl FnOnce(&mut Self, Value) -> Value,
    ) {
        let mut initial = self.take_all(&it.carried);
        initial.push(end);
        let (label, carried) = self.replay.b.begin_loop(&initial);
        let (gradients, end) = (&carried[..it.carried.len()], carried[it.carried.len()]);
        let goes_on = self.replay.b.gt(end, start);
        self.replay.b.break_unless(goes_on, label, gradients);
        self.put(&it.carried, gradients);
        let left = step(self, end);
        let mut next = self.take_all(&it.carried);
        next.push(left);
        let gradients = self.replay.b.end_loop(&next);
        self.put(&it.carried, &gradients);
    }

    /// Reverses the block of iterations that ends at `end`. Lanes that refill their checkpoints do so together.
    fn undo_block(&mut self, it: &Reversal<'a, '_>, end: Value) -> Value {
        let (parts, history) = (it.parts, it.history);
        let last = self.replay.b.binary_with(BinaryOp::Sub, end, 1u32);
        let is_stale = self.replay.b.lt(end, it.count);
        self.replay.b.begin_if(is_stale);
        let first = history.checkpoints.before(&mut self.replay.b, end);
        let mut initial = history.checkpoints.load(&mut self.replay.b, first);
        initial.push(first);
        let (label, carried) = self.replay.b.begin_loop(&initial);
        let number = carried[history.state.len()];
        let goes_on = self.replay.b.lt(number, last);
        self.replay.b.break_unless(goes_on, label, &[]);
        self.bind_parameters(it, number, &carried);
        self.run(parts.body, false);
        let mut next = self.replay.values(pick(parts.next, &history.state));
        let number = self.replay.b.binary_with(BinaryOp::Add, number, 1u32);
        history.checkpoints.store(&mut self.replay.b, number, &next);
        next.push(number);
        self.replay.b.end_loop(&next);
        self.replay.b.end_if(&[]);

        let start = history.checkpoints.block_start(&mut self.replay.b, last);
        self.count_down(it, end, start, |this, end| this.undo_iteration(it, end));
        start
    }

    fn undo_iteration(&mut self, it: &Reversal<'a, '_>, end: Value) -> Value {
        let parts = it.parts;
        let number = self.replay.b.binary_with(BinaryOp::Sub, end, 1u32);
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

        let later = self.take(&it.carried[..it.parameters.len()]);
        self.add_each(
            &pick(parts.next, &it.parameters).collect::<Values>(),
            Factor::ONE,
            &later,
        );
        let is_last = self.replay.b.eq(end, it.count);
        self.add_each(parts.last, Factor::ONE.only_if(is_last), it.gradients);
        self.undo(parts.body, mask);
        number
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
