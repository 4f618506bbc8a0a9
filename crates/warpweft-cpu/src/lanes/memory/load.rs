//! Loads. One may read more than it needs, as long as that is within its resource or its padding.

use warpweft_ir::{Access, Scalar, Value};

use super::{FIRST_DATA_PLANE, Site, Spaced, guard_of, transpose};
use crate::lanes::linear::any_of;
use crate::lanes::routine::plane;
use crate::lanes::{Lowering, arithmetic, width_of};
use crate::layout::PLANE_COUNT;
use crate::machine::{Condition, Feature, Load, Op, Pointer, QUAD, Reg, ScalarOp, Store, VectorOp, Width};

/// The type by which what [`Lowering::load_words`] gives is unpacked.
fn as_words(element: Scalar) -> Scalar {
    if element == Scalar::F64 {
        Scalar::U64
    } else {
        element
    }
}

impl Lowering<'_> {
    pub(in crate::lanes) fn load(&mut self, access: &Access, results: &[Value]) {
        let site = self.site(access);
        if site.is_private {
            return self.load_private(access, site, results);
        }
        if self.uniformity.is_uniform(results[0]) {
            return self.load_uniform(access, site, results);
        }
        let bytes = results.len() * access.element.size() as usize;
        let words = self.load_words(access, site, bytes);
        for (position, &result) in results.iter().enumerate() {
            let parts = words.chunks(bytes.div_ceil(4));
            self.define_vectors(
                result,
                parts
                    .map(|words| self.unpack(as_words(access.element), position, words))
                    .collect(),
            );
        }
    }

    fn load_uniform(&mut self, access: &Access, site: Site, results: &[Value]) {
        let (m, element) = (self.m, access.element);
        let first = self
            .spaced(access, site)
            .expect("a uniform address has a linear form")
            .first;
        let at = |position: usize| first.plus(position * element.size() as usize);
        let (load, zero) = match element.is_float() {
            true => (Load::Splat(width_of(element)), m.words(0)),
            false => (Load::Scalar(element.size() as u8), m.immediate(0)),
        };
        let loaded = self.if_permitted(
            access,
            || {
                (0..results.len())
                    .map(|position| m.load(load, at(position)))
                    .collect()
            },
            || vec![zero; results.len()],
        );
        for (&result, value) in results.iter().zip(loaded) {
            match element {
                Scalar::F32 => self.define_vectors(result, self.each_part(|_| [value, Reg::NONE])),
                Scalar::F64 => self.define_vectors(result, self.each_part(|_| [value; 2])),
                Scalar::I8 | Scalar::I16 => {
                    let unused = i64::from(32 - element.bits());
                    let raised = m.int(ScalarOp::Shl, value, unused);
                    self.define_linear(result, m.int(ScalarOp::Shr { signed: true }, raised, unused));
                }
                _ => self.define_linear(result, value),
            }
        }
    }

    /// The words of the first part, then those of the second, and so on. Those of an `f64` are interleaved already,
    /// which undoes what a contiguous load has to do.
    fn load_words(&self, access: &Access, site: Site, bytes: usize) -> Vec<Reg> {
        let (m, count) = (self.m, bytes.div_ceil(4));
        let typed = |words: Vec<Reg>| match access.element {
            Scalar::F64 => (words.chunks(2))
                .flat_map(|words| arithmetic::from_words(m, Scalar::F64, [words[0], words[1]]))
                .collect(),
            _ => words,
        };
        let guarded = |words: Vec<Reg>| {
            let restrict =
                |(position, word)| m.vector(VectorOp::And, word, self.guard_mask(access, position / count));
            typed(words.into_iter().enumerate().map(restrict).collect())
        };
        let gather = || guarded(self.gather(access, site, bytes));
        let Some(spaced) = self.spaced(access, site) else {
            return gather();
        };
        let guard_slack = guard_of(access).map_or(Some(m.immediate(0)), |guard| self.guess(guard).all);
        let load = || {
            (0..self.plan.parts())
                .flat_map(|part| self.load_spaced(spaced, bytes, part))
                .collect()
        };
        // If some lanes do not load, nothing says that their addresses are good.
        let is_readable = self.is_always_readable(access, site);
        let last_lane = spaced.step * (self.plan.width() - 1);
        let tail = if site.is_padded {
            0
        } else {
            self.tail_of(spaced.step, bytes)
        };
        let range_slack = match is_readable {
            true => m.immediate(0),
            false => self.slack_of_within(spaced, site, last_lane + tail),
        };
        let load_for_some = || m.either(any_of(m, [range_slack, spaced.slack]), || guarded(load()), gather);
        let Some(guard_slack) = guard_slack else {
            return load_for_some();
        };
        if is_readable || tail > bytes || !self.lanes.is_usually_full {
            return m.either(
                any_of(m, [range_slack, spaced.slack, guard_slack]),
                || typed(load()),
                gather,
            );
        }
        let slack = any_of(m, [self.slack_of_all(self.lanes.bits), spaced.slack, guard_slack]);
        // A speculative form fails mostly at an edge, where the lanes are not evenly spaced.
        match m.immediate_of(spaced.slack) {
            Some(0) => m.either(slack, || typed(load()), load_for_some),
            _ => m.either(slack, || typed(load()), gather),
        }
    }

    fn load_spaced(&self, Spaced { first, step, .. }: Spaced, bytes: usize, part: usize) -> Vec<Reg> {
        let (m, count) = (self.m, bytes.div_ceil(4));
        let lane = |lane: usize| first.plus(step * (part * self.plan.words() + lane));
        let each_word = |load| {
            (0..count)
                .map(|word| m.load(load, lane(0).plus(4 * word)))
                .collect()
        };
        match step {
            0 => each_word(Load::Splat(Width::W32)),
            4 => each_word(Load::Vector),
            1 | 2 if bytes <= step => vec![m.load(Load::Widened(step as u8), lane(0))],
            _ if self.permutes_records(step, bytes) => self.load_records(lane(0), step / 4, count),
            8 if count <= 2 => {
                let pairs = [0, 2].map(|first| m.load_quads(|quad| lane(QUAD * quad + first)));
                arithmetic::separate(m, pairs)[..count].to_vec()
            }
            _ => self.load_rows(count, lane),
        }
    }

    /// Loads 16 bytes for each lane of a part, and turns them into words.
    fn load_rows(&self, count: usize, lane: impl Fn(usize) -> Pointer) -> Vec<Reg> {
        let m = self.m;
        let four_words = |first: usize| {
            let row = |row: usize| m.load_quads(|quad| lane(QUAD * quad + row).plus(4 * first));
            transpose(m, std::array::from_fn(row))
        };
        (0..count).step_by(4).flat_map(four_words).take(count).collect()
    }

    /// Loads from anywhere. A lane that may not load reads the start of the resource instead.
    fn gather(&self, access: &Access, mut site: Site, bytes: usize) -> Vec<Reg> {
        let (m, count) = (self.m, bytes.div_ceil(4));
        if !site.is_padded {
            // If the resource is smaller than the access, no lane may load, and the context will do as well.
            let enough = Condition::GreaterOrEqual { signed: false };
            let fits = m.long(ScalarOp::Compare(enough), site.size, bytes as i64);
            let select = Op::Scalar(ScalarOp::Select, Width::W64);
            site.start.base = m.pure(select, &[fits, site.start.base, Reg::CONTEXT]);
        }
        let offsets = |part| {
            let mask = self.permitted_mask(access, part);
            self.offsets(access, part)
                .map(|word| m.vector(VectorOp::And, word, mask))
        };
        let parts = 0..self.plan.parts();
        // Most processors gather more slowly than they load lanes one by one, but the instruction is short.
        let is_worth_gathering = match count {
            1 => m.has(Feature::QuickGather) || m.has(Feature::Gather) && m.is_cold(),
            _ => m.has(Feature::QuickGather) && (count == 2 || m.is_cold()),
        };
        if is_worth_gathering && !self.plan.is_large && (site.is_padded || bytes.is_multiple_of(4)) {
            let gather = |part| {
                let (offsets, mask) = (self.offsets(access, part)[0], self.permitted_mask(access, part));
                (0..count).map(move |word| self.gather_word(site.start.plus(4 * word), offsets, mask))
            };
            return parts.flat_map(gather).collect();
        }
        self.write_offsets(offsets);
        let lane = |part: usize, lane: usize| {
            self.lane_pointer(site, m.immediate((part * self.plan.words() + lane) as i64))
        };
        let load = |part| match site.is_padded {
            true => self.load_rows(count, |number| lane(part, number)),
            false => self.load_exactly(bytes, part, |number| lane(part, number)),
        };
        parts.flat_map(load).collect()
    }

    /// For each lane of one part, the word at its offset from `start`, or zero where `mask` is clear. The word at
    /// `start` itself must be readable.
    pub(in crate::lanes) fn gather_word(&self, start: Pointer, offsets: Reg, mask: Reg) -> Reg {
        let m = self.m;
        if m.has(Feature::Gather) {
            return m.load_with(Load::Gather, m.indexed(start, offsets), mask);
        }
        let scratch = plane(PLANE_COUNT - 1);
        m.store(Store::Vector, scratch, m.vector(VectorOp::And, offsets, mask));
        let lane = |lane: usize| m.indexed(start, m.load(Load::Scalar(4), scratch.plus(4 * lane)));
        m.vector(VectorOp::And, m.load_each_word(lane), mask)
    }

    /// As [`load_rows`](Self::load_rows), but it reads only the bytes that are asked for.
    fn load_exactly(&self, bytes: usize, part: usize, lane: impl Fn(usize) -> Pointer) -> Vec<Reg> {
        let m = self.m;
        let mut words = self.load_rows(bytes / 16 * 4, &lane);
        for start in (bytes / 16 * 16..bytes).step_by(4) {
            let word = if start + 4 <= bytes {
                m.load_each_word(|number| lane(number).plus(start))
            } else {
                let words = plane(FIRST_DATA_PLANE).plus(self.part_start(part));
                for number in 0..self.plan.words() {
                    let word = self.load_part_of_word(lane(number).plus(start), bytes - start);
                    m.store(Store::Scalar(4), words.plus(4 * number), word);
                }
                m.load(Load::Vector, words)
            };
            words.push(word);
        }
        words
    }

    /// One, two or three bytes, as a scalar.
    fn load_part_of_word(&self, at: Pointer, bytes: usize) -> Reg {
        let m = self.m;
        let low = m.load(Load::Scalar(bytes.min(2) as u8), at);
        if bytes < 3 {
            return low;
        }
        let high = m.int(ScalarOp::Shl, m.load(Load::Scalar(1), at.plus(2)), 16);
        m.int(ScalarOp::Or, low, high)
    }

    /// How many bytes [`load_spaced`](Self::load_spaced) reads from the address of the last lane on.
    fn tail_of(&self, step: usize, bytes: usize) -> usize {
        match step {
            0 | 4 => bytes.next_multiple_of(4),
            1 | 2 if bytes <= step => step,
            _ if self.permutes_records(step, bytes) => step,
            8 if bytes <= 8 => 8,
            _ => bytes.next_multiple_of(16),
        }
    }
}
