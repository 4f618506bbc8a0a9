//! Stores. One touches no byte that its lanes do not write, unless no other core could notice.

use warpweft_ir::{Access, Value};

use super::{FIRST_DATA_PLANE, Site, Spaced, guard_of, transpose};
use crate::lanes::arithmetic::{self, Pair};
use crate::lanes::linear::any_of;
use crate::lanes::{Lowering, Parts};
use crate::machine::{Feature, Load, Pointer, QUAD, Reg, ScalarOp, Store, VectorOp, Width};

impl Lowering<'_> {
    pub(in crate::lanes) fn store(&self, access: &Access, values: &[Value]) {
        let (m, site) = (self.m, self.site(access));
        if site.is_private {
            return self.store_private(access, site, values);
        }
        if let Some(at) = self.single_address(access, site)
            && values.iter().all(|&value| self.uniformity.is_uniform(value))
        {
            return self.store_single(access, at, values);
        }
        let bytes = values.len() * access.element.size() as usize;
        let words = self.each_part(|part| self.pack(access.element, values, part));
        let scatter = |bits| self.scatter(bits, site, |part| self.offsets(access, part), &words, bytes, 4);
        let is_simple = |spaced: &Spaced| {
            spaced.step == bytes && bytes <= 2 || spaced.step >= bytes && bytes.is_multiple_of(4)
        };
        let Some(spaced) = self.spaced(access, site).filter(is_simple) else {
            return scatter(self.permitted_bits(access));
        };

        let guard_slack = guard_of(access).map_or(Some(m.immediate(0)), |guard| self.guess(guard).all);
        let lanes_slack = match guard_slack {
            Some(guard_slack) => any_of(m, [self.slack_of_all(self.lanes.bits), guard_slack]),
            None => self.slack_of_all(self.permitted_bits(access)),
        };
        let store_all = || {
            words
                .iter()
                .enumerate()
                .for_each(|(part, words)| self.store_spaced(spaced, words, part))
        };
        let store_some = || {
            let scatter = || scatter(self.permitted_bits(access));
            if (spaced.step, bytes) != (4, 4) || !(site.is_local || m.has(Feature::MaskedStore)) {
                return scatter();
            }
            let slack = self.slack_of_start(spaced, site);
            m.do_either(
                slack,
                || self.store_masked(access, site, spaced.first, &words),
                scatter,
            );
        };
        m.do_either(any_of(m, [lanes_slack, spaced.slack]), store_all, store_some);
    }

    fn store_spaced(&self, Spaced { first, step, .. }: Spaced, words: &[Reg], part: usize) {
        let m = self.m;
        let lane = |lane: usize| first.plus(step * (part * self.plan.words() + lane));
        match (step, words) {
            (1 | 2, &[word]) => {
                let low = m.vector(VectorOp::And, word, (1i64 << (8 * step)) - 1);
                m.store(Store::Narrowed(step as u8), lane(0), low);
            }
            (4, &[word]) => m.store(Store::Vector, lane(0), word),
            _ if step == 4 * words.len() && self.permutes_records(step, step) => {
                self.store_records(lane(0), words)
            }
            (8, &[low, high]) => {
                let pairs = arithmetic::interleave(m, Width::W32, [low, high]);
                for first in (0..self.plan.words()).step_by(QUAD) {
                    let store = Store::Quad((first / QUAD) as u8);
                    m.store(store, lane(first), pairs[0]);
                    m.store(store, lane(first + 2), pairs[1]);
                }
            }
            _ => {
                for (chunk, words) in words.chunks(4).enumerate() {
                    self.store_rows(words, |number| lane(number).plus(16 * chunk));
                }
            }
        }
    }

    /// Stores up to four words at the address of each lane of a part.
    pub(super) fn store_rows(&self, words: &[Reg], lane: impl Fn(usize) -> Pointer) {
        let m = self.m;
        let rows = transpose(m, std::array::from_fn(|word| words[word.min(words.len() - 1)]));
        for number in 0..self.plan.words() {
            let (at, row, quad) = (lane(number), rows[number % QUAD], (number / QUAD) as u8);
            let lowered = |vector| match quad {
                0 => vector,
                _ => m.unary(VectorOp::Quad(quad), vector),
            };
            match words.len() {
                1 => m.store(Store::Word((number % QUAD) as u8), at, lowered(words[0])),
                4 => m.store(Store::Quad(quad), at, row),
                count => {
                    m.store(Store::Pair, at, lowered(row));
                    if count == 3 {
                        m.store(Store::Word(2), at.plus(8), lowered(row));
                    }
                }
            }
        }
    }

    fn store_masked(&self, access: &Access, site: Site, first: Pointer, words: &Parts<Vec<Reg>>) {
        for (part, words) in words.iter().enumerate() {
            let (at, mask) = (
                first.plus(self.part_start(part)),
                self.permitted_mask(access, part),
            );
            if self.m.word_of(mask) == Some(0) {
                continue;
            }
            if site.is_local {
                self.store_blended(at, words[0], mask);
            } else {
                self.m.store_masked(Store::Masked, at, words[0], mask);
            }
        }
    }

    pub(super) fn store_blended(&self, at: Pointer, vector: Reg, mask: Reg) {
        let m = self.m;
        m.store(
            Store::Vector,
            at,
            m.select(mask, vector, m.load(Load::Vector, at)),
        );
    }

    /// Stores `bytes` for each lane in `bits`, one lane at a time, with its words `pitch` bytes apart.
    pub(super) fn scatter(
        &self,
        bits: Reg,
        site: Site,
        offsets: impl Fn(usize) -> Pair,
        words: &Parts<Vec<Reg>>,
        bytes: usize,
        pitch: usize,
    ) {
        let m = self.m;
        // Word by word, a longer store would take more instructions, and another core could see half of a scalar.
        if m.has(Feature::Scatter)
            && !self.plan.is_large
            && (bytes == 4 || site.is_private && bytes.is_multiple_of(4))
        {
            for (part, words) in words.iter().enumerate() {
                let (at, mask) = (m.indexed(site.start, offsets(part)[0]), self.mask_of(bits, part));
                for (position, &word) in words.iter().enumerate() {
                    m.store_masked(Store::Scatter, at.plus(position * pitch), word, mask);
                }
            }
            return;
        }
        self.write_offsets(offsets);
        for word in 0..bytes.div_ceil(4) {
            self.write_plane(FIRST_DATA_PLANE + word, |part| words[part][word]);
        }
        // Eight bytes go at once where they can, since they may be one scalar that another core reads.
        let widest = if pitch == 4 { 8 } else { 4 };
        self.for_each_lane(bits, |lane| {
            let (at, mut done) = (self.lane_pointer(site, lane), 0);
            while done < bytes {
                let size = 1 << (bytes - done).min(widest).ilog2();
                let word = self.read_lane(FIRST_DATA_PLANE + done / 4, lane, size);
                let piece = m.long(ScalarOp::Shr { signed: false }, word, (done % 4 * 8) as i64);
                m.store(
                    Store::Scalar(size as u8),
                    at.plus(done / 4 * pitch + done % 4),
                    piece,
                );
                done += size;
            }
        });
    }
}
