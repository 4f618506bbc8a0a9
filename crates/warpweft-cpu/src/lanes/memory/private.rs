//! Private memory. Its lanes are interleaved word by word, so a uniform index moves whole vectors.

use warpweft_ir::{Access, Value};

use super::{Site, guard_of};
use crate::lanes::Lowering;
use crate::lanes::arithmetic::Pair;
use crate::machine::{Condition, Load, Pointer, ScalarOp, Store, VectorOp, Width};

impl Lowering<'_> {
    /// The bytes from one word of a thread to its next.
    pub(super) fn pitch(&self) -> usize {
        4 * self.plan.width()
    }

    pub(in crate::lanes) fn zero_private_memory(&self) {
        let (m, private) = (self.m, &self.layout.private);
        if private.is_empty() {
            return;
        }
        let end = m.new_label();
        m.repeat(&[m.immediate(private.start.into())], |row| {
            for part in 0..self.plan.parts() {
                let at = m
                    .indexed(Pointer::new(self.frame, 0), row[0])
                    .plus(self.part_start(part));
                m.store(Store::Vector, at, m.words(0));
            }
            let next = m.long(ScalarOp::Add, row[0], self.part_start(self.plan.parts()) as i64);
            m.branch(Condition::Equal, Width::W64, next, i64::from(private.end), end);
            vec![next]
        });
        m.place(end);
    }

    /// Where the access starts, if that is one row for every lane. If its guard fails it is the first row.
    fn uniform_row(&self, access: &Access, site: Site) -> Option<Pointer> {
        let (m, guard) = (self.m, guard_of(access));
        let mut indices = access.address.terms.iter().map(|term| term.index);
        if access.element.is_narrow() || !indices.all(|index| self.uniformity.is_uniform(index)) {
            return None;
        }
        let mut offset = m.long(
            ScalarOp::Add,
            self.linear_terms(access)?.base,
            access.address.offset,
        );
        if let Some(guard) = guard {
            self.uniformity.is_uniform(guard).then_some(())?;
            offset = m.long(ScalarOp::And, offset, m.extend(self.base(guard), true));
        }
        let row = m.long(ScalarOp::Mul, offset, self.plan.width() as i64);
        // A constant offset that no guard stands before may be in code that never runs.
        let is_sane = m
            .immediate_of(row)
            .is_none_or(|row| (0..self.layout.private.end.into()).contains(&row));
        is_sane.then(|| m.indexed(site.start, row))
    }

    /// Where each lane's byte `skipped` bytes into the access is.
    pub(super) fn interleaved_offsets(&self, access: &Access, skipped: usize, part: usize) -> Pair {
        let m = self.m;
        let offset = m.vector(VectorOp::Add, self.offsets(access, part)[0], skipped as i64);
        let row = m.vector(
            VectorOp::Mul,
            m.vector(VectorOp::And, offset, !3),
            self.plan.width() as i64,
        );
        let column = m.vector(
            VectorOp::Add,
            m.vector(VectorOp::And, offset, 3),
            self.by_lane(part, |lane| 4 * lane as u32),
        );
        [m.vector(VectorOp::Add, row, column), m.words(0)]
    }

    pub(super) fn load_private(&mut self, access: &Access, site: Site, results: &[Value]) {
        let (m, size) = (self.m, access.element.size() as usize);
        let row = self.uniform_row(access, site);
        for (position, &result) in results.iter().enumerate() {
            let word = |word: usize, part: usize| {
                let skipped = position * size + 4 * word;
                let loaded = match row {
                    Some(row) => m.load(
                        Load::Vector,
                        row.plus(skipped / 4 * self.pitch() + self.part_start(part)),
                    ),
                    None => {
                        let offsets = self.interleaved_offsets(access, skipped, part)[0];
                        self.gather_word(site.start, offsets, self.permitted_mask(access, part))
                    }
                };
                m.vector(VectorOp::And, loaded, self.guard_mask(access, part))
            };
            let vectors = self.each_part(|part| {
                let words: Vec<_> = (0..size.div_ceil(4)).map(|number| word(number, part)).collect();
                self.unpack(access.element, 0, &words)
            });
            self.define_vectors(result, vectors);
        }
    }

    pub(super) fn store_private(&self, access: &Access, site: Site, values: &[Value]) {
        let size = access.element.size() as usize;
        if let Some(row) = self.uniform_row(access, site) {
            for part in 0..self.plan.parts() {
                for (word, vector) in self.pack(access.element, values, part).into_iter().enumerate() {
                    let at = row.plus(word * self.pitch() + self.part_start(part));
                    self.store_blended(at, vector, self.permitted_mask(access, part));
                }
            }
            return;
        }
        // Narrow scalars may straddle two rows, so each goes by itself.
        let together = if access.element.is_narrow() {
            1
        } else {
            values.len()
        };
        let bits = self.permitted_bits(access);
        for (position, values) in values.chunks(together).enumerate() {
            let words = self.each_part(|part| self.pack(access.element, values, part));
            let offsets = |part| self.interleaved_offsets(access, position * size, part);
            self.scatter(bits, site, offsets, &words, values.len() * size, self.pitch());
        }
    }
}
