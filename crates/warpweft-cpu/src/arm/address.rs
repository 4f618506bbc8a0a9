//! Addresses. An instruction takes an index or a small displacement, never both, so the rest is added up in
//! [`ANCHOR`]. Neighbouring accesses then share that sum.

use super::{ANCHOR, CONSTANTS, CONTEXT, Emitter, FRAME, held, register};
use crate::allocate::Step;
use crate::machine::{Class, Location, Reach, Width};

/// `base + (index << shift) + displacement`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address {
    pub base: u8,
    pub index: Option<(u8, u32)>,
    pub displacement: i32,
}

/// The address that [`ANCHOR`] holds.
pub(super) type Anchor = Address;

/// An address as one instruction can say it.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    /// A base, and up to 4,095 times the size of the access.
    Scaled(u8, u32),
    /// A base, and -256 to 255 bytes.
    Unscaled(u8, i32),
    /// A base, an index, and a shift that is zero or suits the size of the access.
    Indexed(u8, u8, u32),
}

impl Address {
    pub fn at(base: u8, displacement: i32) -> Self {
        Self {
            base,
            index: None,
            displacement,
        }
    }

    pub fn of_access(reach: Reach, step: &Step) -> Self {
        Self {
            base: held(step.operands[0]),
            index: register(step.operands[1]).map(|index| (index, reach.scale.ilog2())),
            displacement: reach.displacement,
        }
    }

    pub fn of_place(place: Location) -> Self {
        match place {
            Location::Context(offset) => Self::at(CONTEXT, offset),
            Location::Frame(offset) => Self::at(FRAME, offset),
            Location::Constant(first) => Self::at(CONSTANTS, 4 * first as i32),
            _ => unreachable!("{place:?} is not in memory"),
        }
    }

    /// How many bytes this lies past `other`, if they differ only in that.
    pub fn past(self, other: Self) -> Option<i32> {
        let is_related = (self.base, self.index) == (other.base, other.index);
        self.displacement
            .checked_sub(other.displacement)
            .filter(|_| is_related)
    }
}

impl Emitter<'_> {
    /// For an access of `size` bytes.
    pub(super) fn mode(&mut self, address: Address, size: u32) -> Mode {
        if let (Some((index, shift)), 0) = (address.index, address.displacement)
            && (shift == 0 || shift == size.ilog2())
        {
            return Mode::Indexed(address.base, index, shift);
        }
        let is_scaled = |offset: i32| (offset as u32).is_multiple_of(size) && offset as u32 / size < 4096;
        match self.base_and_offset(address, |offset| {
            is_scaled(offset) || (-256..256).contains(&offset)
        }) {
            (base, offset) if is_scaled(offset) => Mode::Scaled(base, offset as u32),
            (base, offset) => Mode::Unscaled(base, offset),
        }
    }

    /// A register that holds the whole address.
    pub(super) fn pointer(&mut self, address: Address) -> u8 {
        self.base_and_offset(address, |offset| offset == 0).0
    }

    /// A register, and the rest of the address, which `fits` in an instruction as zero does.
    pub(super) fn base_and_offset(&mut self, address: Address, fits: impl Fn(i32) -> bool) -> (u8, i32) {
        let displacement = address.displacement;
        if address.index.is_none() && fits(displacement) {
            return (address.base, displacement);
        }
        if let Some(offset) = self.anchor.and_then(|anchor| address.past(anchor))
            && fits(offset)
        {
            return (ANCHOR, offset);
        }
        // The rounder the anchor, the fewer instructions it takes and the more accesses it serves.
        let offset = [displacement, displacement & 0xfff, displacement & 0xff]
            .into_iter()
            .find(|&offset| fits(offset))
            .unwrap_or(0);
        self.drop_anchor(Address {
            displacement: displacement - offset,
            ..address
        });
        (ANCHOR, offset)
    }

    fn drop_anchor(&mut self, anchor: Anchor) {
        let mut sum = anchor.base;
        if anchor.displacement != 0 {
            self.add_number(ANCHOR, sum, anchor.displacement.into());
            sum = ANCHOR;
        }
        if let Some((index, shift)) = anchor.index {
            asm!(self; add X(ANCHOR), X(sum), X(index), lsl shift);
        }
        self.anchor = Some(anchor);
    }

    /// Forgets an anchor that was worked out from a register which now holds something else.
    pub(super) fn note_write(&mut self, place: Location) {
        let written = register(place).filter(|_| !matches!(place, Location::Register(Class::Vector, _)));
        let Some(written) = written else { return };
        self.anchor.take_if(|anchor| {
            anchor.base == written || anchor.index.is_some_and(|(index, _)| index == written)
        });
    }

    /// `sum = base + number`, for two different registers.
    pub(super) fn add_number(&mut self, sum: u8, base: u8, number: i64) {
        let Ok(small @ ..0x100_0000) = u32::try_from(number) else {
            self.load_number(Width::W64, sum, number);
            return asm!(self; add X(sum), X(base), X(sum));
        };
        let (high, low) = (small >> 12, small & 0xfff);
        if high != 0 {
            asm!(self; add XSP(sum), XSP(base), high, lsl 12);
        }
        if high == 0 || low != 0 {
            let partial = if high == 0 { base } else { sum };
            asm!(self; add XSP(sum), XSP(partial), low);
        }
    }
}
