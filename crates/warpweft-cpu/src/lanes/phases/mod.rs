//! Runs a group from barrier to barrier, where all its threads are known to take the same way.
//!
//! The code between two barriers is a *phase*, and becomes a loop over the gangs. Around those loops is the
//! *skeleton*: the loops and branches that hold barriers, and the values that the whole group has in common.
//! A value of a thread that outlives its phase is computed again from the ids, or waits in the gang's frame.

mod prefix;
mod split;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use warpweft_ir::Value;
use warpweft_ir::analysis::may_spin;

use self::prefix::Prefix;
use self::split::{Phase, Split, Step};
use super::Lowering;
use super::linear::Guess;
use crate::layout;
use crate::machine::{Class, Condition, Label, Load, Pointer, Reg, ScalarOp, Store, Width};

/// Generated code reaches every frame with a 32-bit displacement.
const FRAMES_LIMIT: usize = 1 << 30;

pub(super) struct Phases<'a> {
    split: Split<'a>,
    /// Where in a frame each saved value is.
    slots: FxHashMap<Value, usize>,
    pub frame_size: usize,
}

/// The ways out of one gang's turn at a phase.
#[derive(Clone, Copy)]
struct Exits {
    next_gang: Label,
    end_of_phase: Label,
}

impl<'a> Lowering<'a> {
    /// The phases of a group of several gangs. Without them, its gangs have to take turns.
    pub(super) fn find_phases(&self) -> Option<Phases<'a>> {
        let (kernel, gangs) = (self.kernel, self.plan.gangs(self.kernel));
        // A phase that ends early would keep a thread from doing what another spins for.
        if gangs == 1 || may_spin(kernel) {
            return None;
        }
        let split = split::split(kernel, self.plan, &self.ranges)?;
        let mut saved: Vec<_> = split.lifetimes.iter().collect();
        saved.sort_by_key(|&(value, lifetime)| (lifetime.start(), value));

        // Values of one size share a slot if no phase needs both.
        let (mut slots, mut end) = (FxHashMap::default(), self.layout.private.end as usize);
        let mut in_use: FxHashMap<usize, BinaryHeap<Reverse<(usize, usize)>>> = FxHashMap::default();
        for (&value, lifetime) in saved {
            let size = self.part_start(self.variable_classes(value).count());
            let in_use = in_use.entry(size).or_default();
            let slot = match in_use.peek() {
                Some(&Reverse((last_phase, slot))) if last_phase < *lifetime.start() => {
                    in_use.pop();
                    slot
                }
                _ => {
                    end += size;
                    end - size
                }
            };
            in_use.push(Reverse((*lifetime.end(), slot)));
            slots.insert(value, slot);
        }
        let frame_size = layout::padded_frame_size(end);
        (frame_size * gangs <= FRAMES_LIMIT).then_some(Phases {
            split,
            slots,
            frame_size,
        })
    }

    /// Runs the kernel for a whole group.
    pub(super) fn group(&mut self, phases: &'a Phases<'a>) {
        let (m, end) = (self.m, self.m.new_label());
        self.phases = Some(phases);
        let may_return = phases.split.first_after_return.is_some();
        if may_return || !self.layout.private.is_empty() {
            self.for_each_gang(phases, None, |this, _| {
                this.zero_private_memory();
                this.set_living_lanes(this.existing_lanes());
            });
        }
        self.start_threads(self.all_bits(), end);
        m.scoped(|| self.block(&phases.split.skeleton, end));
        m.place(end);
    }

    /// Runs `body` for the first `gangs` gangs, or else for all.
    fn for_each_gang(
        &mut self,
        phases: &Phases<'_>,
        gangs: Option<usize>,
        body: impl FnOnce(&mut Self, Exits),
    ) {
        let (m, gangs) = (self.m, gangs.unwrap_or(self.plan.gangs(self.kernel)) as i64);
        let exits = Exits {
            next_gang: m.new_label(),
            end_of_phase: m.new_label(),
        };
        let turn = |gang: &[Reg]| {
            (self.gang_number, self.frame) = (gang[0], gang[1]);
            m.scoped(|| body(self, exits));
            m.place(exits.next_gang);
        };
        let first = [m.immediate(0), Reg::FRAME];
        if gangs == 1 {
            // The ids are then constants, and so are the lanes that a test of them leaves.
            turn(&first);
        } else {
            m.repeat(&first, |gang| {
                turn(gang);
                let number = m.long(ScalarOp::Add, gang[0], 1);
                let frame = m.long(ScalarOp::Add, gang[1], phases.frame_size as i64);
                m.branch(Condition::Equal, Width::W64, number, gangs, exits.end_of_phase);
                vec![number, frame]
            });
        }
        m.place(exits.end_of_phase);
    }

    fn existing_lanes(&self) -> Reg {
        match self.plan.is_whole {
            true => self.all_bits(),
            false => self.load_lanes(layout::EXISTING_LANES),
        }
    }

    fn load_lanes(&self, offset: i32) -> Reg {
        self.m.load(Load::Scalar(4), Pointer::new(self.frame, offset))
    }

    fn set_living_lanes(&self, bits: Reg) {
        let at = Pointer::new(self.frame, layout::LIVING_LANES);
        self.m.store(Store::Scalar(4), at, bits);
    }

    /// Runs the phase that the skeleton has come to.
    pub(super) fn next_phase(&mut self, phases: &Phases<'_>) {
        let (m, number) = (self.m, self.phases_done);
        self.phases_done += 1;
        let phase = &phases.split.phases[number];
        let is_after_return = phases
            .split
            .first_after_return
            .is_some_and(|first| first <= number);
        let (lanes, regions) = (self.lanes.clone(), std::mem::take(&mut self.regions));
        let survivors = m.mutable(m.immediate(0));
        let gangs = phase.prefix.and_then(|prefix| prefix.gangs);
        self.for_each_gang(phases, gangs, |this, exits| {
            let bits = match is_after_return {
                true => this.load_lanes(layout::LIVING_LANES),
                false => this.existing_lanes(),
            };
            // A gang whose last threads return does not get to the end.
            if phase.may_return {
                this.set_living_lanes(m.immediate(0));
            }
            if m.immediate_of(bits).is_none() {
                m.branch_if_zero(bits, exits.next_gang);
            }
            this.start_threads(bits, exits.next_gang);
            this.turn(phases, phase, exits);
            if phase.may_return {
                this.set_living_lanes(this.lanes.bits);
                m.copy(survivors, this.lanes.bits);
            }
        });
        (self.lanes, self.regions) = (lanes, regions);
        // The skeleton's loops end, and its loads are in range, only as long as some thread is there.
        if phase.may_return {
            m.branch_if_zero(survivors, self.end_of_kernel());
        }
    }

    /// One gang's part of a phase.
    fn turn(&mut self, phases: &Phases<'_>, phase: &Phase<'_>, exits: Exits) {
        for step in &phase.steps {
            match *step {
                Step::Run(instruction) => {
                    self.instruction(instruction, exits.next_gang);
                    for &result in &instruction.results {
                        if let Some(&slot) = phases.slots.get(&result) {
                            self.save(slot, self.flatten(result, result));
                        }
                    }
                }
                Step::Restore(value) => self.restore(phases.slots[&value], value),
                Step::Enter(prefix) => self.enter(prefix, exits),
            }
        }
        for &(receiver, value) in &phase.deliveries {
            self.save(phases.slots[&receiver], self.flatten(receiver, value));
        }
    }

    /// Ends the phase at the first gang outside its prefix, unless it is known to end before that.
    fn enter(&mut self, prefix: Prefix, exits: Exits) {
        let (m, (none, all)) = (self.m, (self.m.immediate(0), self.all_bits()));
        let (inside, outside) = if prefix.truth { (all, none) } else { (none, all) };
        if prefix.gangs.is_none() {
            let bits = self.exact_bits(prefix.condition);
            m.branch(Condition::Equal, Width::W32, bits, outside, exits.end_of_phase);
        } else if prefix.is_whole {
            let certain = Guess {
                all: Some(m.immediate(0)),
                none: None,
            };
            let forms = &mut self.forms[prefix.condition.index()];
            forms.guess = if prefix.truth { certain } else { certain.negated() };
            forms.bits = Some(inside);
        }
    }

    fn in_slot(&self, slot: usize, position: usize) -> Pointer {
        Pointer::new(self.frame, 0).plus(slot + self.part_start(position))
    }

    fn save(&self, slot: usize, registers: Vec<Reg>) {
        for (position, reg) in registers.into_iter().enumerate() {
            let store = match self.m.class_of(reg) {
                Class::Scalar => Store::Scalar(8),
                Class::Vector | Class::Mask => Store::Vector,
            };
            self.m.store(store, self.in_slot(slot, position), reg);
        }
    }

    fn restore(&mut self, slot: usize, value: Value) {
        let load = |(position, class)| {
            let load = match class {
                Class::Scalar => Load::Scalar(8),
                Class::Vector | Class::Mask => Load::Vector,
            };
            self.m.load(load, self.in_slot(slot, position))
        };
        let registers: Vec<_> = self.variable_classes(value).enumerate().map(load).collect();
        self.adopt(value, &registers);
    }
}
