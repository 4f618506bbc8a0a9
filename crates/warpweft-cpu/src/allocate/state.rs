//! What the physical registers hold at one point, and the moves that lead from one such state to another.

use super::Move;
use crate::layout;
use crate::machine::{Class, Code, Location, Reg};

/// The most registers of one class.
const CAPACITY: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct State {
    holders: [[Reg; CAPACITY]; Class::COUNT],
    occupied: [u32; Class::COUNT],
    /// The registers whose value is not in its slot too.
    dirty: [u32; Class::COUNT],
}

/// The numbers of the bits that are set.
pub(super) fn members(mut set: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        first
    })
}

impl State {
    pub const EMPTY: Self = Self {
        holders: [[Reg::NONE; CAPACITY]; Class::COUNT],
        occupied: [0; Class::COUNT],
        dirty: [0; Class::COUNT],
    };

    pub fn occupied(&self, class: Class) -> u32 {
        self.occupied[class as usize]
    }

    pub fn holder(&self, class: Class, number: u8) -> Reg {
        self.holders[class as usize][usize::from(number)]
    }

    pub fn is_dirty(&self, class: Class, number: u8) -> bool {
        self.dirty[class as usize] >> number & 1 == 1
    }

    pub fn find(&self, class: Class, reg: Reg) -> Option<u8> {
        let mut numbers = members(if reg == Reg::NONE { 0 } else { self.occupied(class) });
        numbers.find(|&number| self.holder(class, number) == reg)
    }

    /// Every register in use, with what it holds.
    pub fn contents(&self) -> impl Iterator<Item = (Class, u8, Reg)> {
        Class::ALL.into_iter().flat_map(move |class| {
            members(self.occupied(class)).map(move |number| (class, number, self.holder(class, number)))
        })
    }

    pub fn set(&mut self, class: Class, number: u8, reg: Reg, is_dirty: bool) {
        self.free(class, number);
        self.holders[class as usize][usize::from(number)] = reg;
        self.occupied[class as usize] |= 1 << number;
        self.dirty[class as usize] |= u32::from(is_dirty) << number;
    }

    pub fn free(&mut self, class: Class, number: u8) {
        self.holders[class as usize][usize::from(number)] = Reg::NONE;
        self.occupied[class as usize] &= !(1 << number);
        self.dirty[class as usize] &= !(1 << number);
    }

    pub fn retain(&mut self, keep: impl Fn(Reg) -> bool) {
        let before = *self;
        for (class, number, _) in before.contents().filter(|&(.., reg)| !keep(reg)) {
            self.free(class, number);
        }
    }

    pub fn place_of(&self, code: &Code, reg: Reg) -> Location {
        let info = &code.registers[reg.index()];
        self.find(info.class, reg)
            .map_or(info.home, |number| Location::Register(info.class, number))
    }

    /// The moves that turn this state into `target`, in which each parameter of `carries` has its new value.
    pub fn moves_to(
        &self,
        target: &Self,
        code: &Code,
        carries: &[(Reg, Reg)],
        is_live: impl Fn(Reg) -> bool,
    ) -> Vec<Move> {
        let is_carried = |reg| carries.iter().any(|&(parameter, _)| parameter == reg);
        let mut moves = Vec::new();
        for (class, number, reg) in self.contents() {
            let is_wanted_in_slot = || {
                target
                    .find(class, reg)
                    .is_none_or(|there| !target.is_dirty(class, there))
            };
            if self.is_dirty(class, number) && is_wanted_in_slot() && is_live(reg) && !is_carried(reg) {
                moves.push(Move::new(
                    class,
                    Location::Slot(reg),
                    Location::Register(class, number),
                ));
            }
        }
        for (class, number, reg) in target.contents() {
            if self.holder(class, number) != reg && !is_carried(reg) {
                moves.push(Move::new(
                    class,
                    Location::Register(class, number),
                    self.place_of(code, reg),
                ));
            }
        }
        for &(parameter, value) in carries {
            let class = code.registers[parameter.index()].class;
            moves.push(Move::new(
                class,
                target.place_of(code, parameter),
                self.place_of(code, value),
            ));
        }
        in_sequence(moves)
    }
}

/// Orders moves that are meant to happen at once.
fn in_sequence(mut pending: Vec<Move>) -> Vec<Move> {
    pending.retain(|step| step.to != step.from);
    let mut ordered = Vec::with_capacity(pending.len());
    while !pending.is_empty() {
        let is_safe = |step: &Move| pending.iter().all(|other| other.from != step.to);
        if let Some(position) = pending.iter().position(is_safe) {
            ordered.push(pending.swap_remove(position));
            continue;
        }
        // Only cycles are left. Setting one value aside frees a whole cycle before the next is touched.
        let aside = Move::new(
            pending[0].class,
            Location::Context(layout::SPARE),
            pending[0].from,
        );
        ordered.push(aside);
        for step in pending.iter_mut().filter(|step| step.from == aside.from) {
            step.from = aside.to;
        }
    }
    ordered
}
