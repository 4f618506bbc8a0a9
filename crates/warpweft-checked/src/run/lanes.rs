//! Sets of lanes, and the registers that hold a value for each.

use std::cell::Cell;
use std::ops::Range;

use warpweft_backend::{Error, Result};
use warpweft_ir::Value;

use crate::check::Origin;
use crate::decode::Code;

pub const MAX_LANES: usize = 64;

/// The lanes whose bits are set, lowest first.
#[inline(always)]
pub fn lanes(mask: u64) -> Lanes {
    Lanes(mask)
}

pub struct Lanes(u64);

impl Iterator for Lanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let rest = self.0;
        self.0 &= rest.wrapping_sub(1);
        (rest != 0).then_some(lowest(rest) % MAX_LANES)
    }
}

#[inline(always)]
pub fn lowest(mask: u64) -> usize {
    mask.trailing_zeros() as usize
}

/// The lanes from the lowest to the highest of a mask that is not empty.
#[inline(always)]
pub fn extent(mask: u64) -> Range<usize> {
    lowest(mask)..MAX_LANES - mask.leading_zeros() as usize
}

/// What is known of the lanes of a register, as masks.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// Lanes that all hold the same bits, so that one can stand for them.
    pub same: u64,
    /// Lanes whose bits the source language does not define. Each has an [`Origin`].
    pub undefined: u64,
}

impl Facts {
    #[inline(always)]
    pub fn same_in(lanes: u64) -> Self {
        Self {
            same: lanes,
            undefined: 0,
        }
    }
}

/// The bit patterns of a subgroup's values.
pub struct Registers<'a> {
    cells: Vec<Cell<u64>>,
    origins: Vec<Cell<Origin>>,
    facts: Vec<Cell<Facts>>,
    of_value: &'a [u32],
    width: usize,
}

fn filled<T: Clone + Default>(count: usize) -> Result<Vec<T>> {
    let (mut items, size) = (Vec::new(), (count * size_of::<T>()) as u64);
    items
        .try_reserve_exact(count)
        .map_err(|_| Error::OutOfMemory { size })?;
    items.resize(count, T::default());
    Ok(items)
}

impl<'a> Registers<'a> {
    pub fn new(code: &'a Code, width: usize) -> Result<Self> {
        let count = code.allocation.count.max(1);
        let registers = Self {
            cells: filled(count * width)?,
            origins: filled(count * width)?,
            facts: filled(count)?,
            of_value: &code.allocation.registers,
            width,
        };
        for &(value, bits) in &code.allocation.constants {
            registers.fill(value, bits);
        }
        Ok(registers)
    }

    #[inline(always)]
    fn number(&self, value: Value) -> usize {
        self.of_value[value.index()] as usize
    }

    /// A value in every lane.
    #[inline(always)]
    pub fn row(&self, value: Value) -> &[Cell<u64>] {
        &self.cells[self.number(value).wrapping_mul(self.width)..][..self.width]
    }

    #[inline(always)]
    pub fn get(&self, value: Value, lane: usize) -> u64 {
        self.row(value)[lane].get()
    }

    #[inline(always)]
    pub fn set(&self, value: Value, lane: usize, bits: u64) {
        self.row(value)[lane].set(bits);
    }

    /// Gives every lane the same bits.
    #[inline(always)]
    pub fn fill(&self, value: Value, bits: u64) {
        let (fours, rest) = self.row(value).as_chunks::<4>();
        for [a, b, c, d] in fours {
            a.set(bits);
            b.set(bits);
            c.set(bits);
            d.set(bits);
        }
        rest.iter().for_each(|cell| cell.set(bits));
        self.set_facts(value, Facts::same_in(u64::MAX));
    }

    #[inline(always)]
    pub fn facts(&self, value: Value) -> Facts {
        self.facts[self.number(value)].get()
    }

    #[inline(always)]
    pub fn set_facts(&self, value: Value, facts: Facts) {
        self.facts[self.number(value)].set(facts);
    }

    /// Whether the lanes of `mask` are known to hold the same bits.
    #[inline(always)]
    pub fn is_same(&self, value: Value, mask: u64) -> bool {
        mask & !self.facts(value).same == 0
    }

    #[inline]
    pub fn origin(&self, value: Value, lane: usize) -> Origin {
        match self.facts(value).undefined >> lane & 1 {
            0 => Origin::DEFINED,
            _ => self.origins[self.number(value) * self.width + lane].get(),
        }
    }

    #[inline]
    pub fn set_origin(&self, value: Value, lane: usize, origin: Origin) {
        let mut facts = self.facts(value);
        facts.undefined = facts.undefined & !(1 << lane) | u64::from(!origin.is_defined()) << lane;
        self.set_facts(value, facts);
        self.origins[self.number(value) * self.width + lane].set(origin);
    }

    /// Makes the lanes of `mask` undefined.
    pub fn set_origins(&self, value: Value, mask: u64, origin: Origin) {
        let number = self.number(value);
        let origins = &self.origins[number * self.width..][..self.width];
        lanes(mask).for_each(|lane| origins[lane].set(origin));
        self.facts[number].update(|facts| Facts {
            undefined: facts.undefined | mask,
            ..facts
        });
    }

    /// Copies the lanes of `mask`, and leaves the others.
    #[inline]
    pub fn copy(&self, to: Value, from: Value, mask: u64) {
        let (target, source, range) = (self.row(to), self.row(from), extent(mask));
        if range.len() == mask.count_ones() as usize {
            super::arithmetic::copy(&target[range.clone()], &source[range]);
        } else {
            lanes(mask).for_each(|lane| target[lane].set(source[lane].get()));
        }
        let Facts { same, undefined } = self.facts(from);
        let facts = Facts {
            same: same & mask,
            undefined: self.facts(to).undefined & !mask,
        };
        self.set_facts(to, facts);
        for lane in lanes(undefined & mask) {
            self.set_origin(to, lane, self.origin(from, lane));
        }
    }

    /// The lanes of `mask` in which a `bool` holds.
    #[inline]
    pub fn holding(&self, condition: Value, mask: u64) -> u64 {
        let (row, range) = (self.row(condition), extent(mask));
        if self.is_same(condition, mask) {
            return if row[range.start].get() != 0 { mask } else { 0 };
        }
        let mut holding = 0;
        for cell in row[..range.end].iter().rev() {
            holding = holding << 1 | cell.get() & 1;
        }
        holding & mask
    }
}
