//! Consecutive records of a few words, moved as whole vectors and sorted by permutations of two vectors.

use crate::lanes::Lowering;
use crate::machine::{Feature, Load, Op, Pointer, Reg, Store, VectorOp};

/// Longer records take fewer instructions a quad at a time.
const LONGEST: usize = 16;

impl Lowering<'_> {
    /// Whether `bytes` of records that are `step` apart move in this way.
    pub(super) fn permutes_records(&self, step: usize, bytes: usize) -> bool {
        self.m.has(Feature::PermuteTwo) && step.is_multiple_of(4) && (bytes.max(8)..=LONGEST).contains(&step)
    }

    /// The first `count` words of one part's records, which have `length` words.
    pub(super) fn load_records(&self, first: Pointer, length: usize, count: usize) -> Vec<Reg> {
        let load = |vector| self.m.load(Load::Vector, first.plus(self.part_start(vector)));
        let vectors: Vec<_> = (0..length).map(load).collect();
        let field = |field| self.picked(&vectors, &|lane| lane * length + field);
        (0..count).map(field).collect()
    }

    pub(super) fn store_records(&self, first: Pointer, fields: &[Reg]) {
        let (words, length) = (self.plan.words(), fields.len());
        for vector in 0..length {
            let source = |word: usize| {
                let place = vector * words + word;
                place % length * words + place / length
            };
            let at = first.plus(self.part_start(vector));
            self.m.store(Store::Vector, at, self.picked(fields, &source));
        }
    }

    /// In each word, the one that `source` names among those of two or more vectors, end to end.
    fn picked(&self, vectors: &[Reg], source: &dyn Fn(usize) -> usize) -> Reg {
        let (m, words) = (self.m, self.plan.words());
        let permute = |a, b, name: &dyn Fn(usize) -> usize| {
            let names = m.constant(|word| (name(word) % (2 * words)) as u32);
            m.pure(Op::Vector(VectorOp::PermuteTwo), &[names, a, b])
        };
        let first = permute(vectors[0], vectors[1], source);
        (2..vectors.len()).fold(first, |so_far, next| {
            let name = |word| match source(word) / words == next {
                true => words + source(word) % words,
                false => word,
            };
            permute(so_far, vectors[next], &name)
        })
    }
}
