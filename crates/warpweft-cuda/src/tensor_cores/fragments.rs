//! Brings the factors of products into the registers that a tensor core reads: their *fragments*.

use rustc_hash::FxHashMap;
use warpweft_ir::{
    BinaryOp, Builder, CompareOp, MatrixOp, Op, Scalar, SubgroupMatrix, TensorFormat, Value, Values,
};

use super::numbers::{self, Half, Numbers};
use super::patterns::Patterns;
use super::shared_loads::{self, SharedLoads, Stored};

/// The bits of an `f32` that a product in `tf32` reads.
const TF32_BITS: u32 = 0xffff_e000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Factor {
    pub matrix: SubgroupMatrix,
    /// A tensor core takes the right factor transposed.
    pub is_right: bool,
    /// The 16-bit format that holds it exactly.
    pub format: Option<TensorFormat>,
}

/// Fragments in `tf32`. The sum of `large` and `small` is the factor, to 21 bits or more.
#[derive(Clone, Copy)]
pub(super) struct Singles {
    pub large: [Value; 2],
    /// `large` with zeros for its infinities. The other factor's small part may be zero, and would make NaN of them.
    pub finite: [Value; 2],
    pub small: Option<[Value; 2]>,
}

/// The fragments that have been made in one block.
pub(super) struct Fragments<'a> {
    numbers: &'a Numbers,
    patterns: &'a Patterns,
    pub loads: SharedLoads,
    words: FxHashMap<Factor, Value>,
    singles: FxHashMap<Factor, Singles>,
}

impl<'a> Fragments<'a> {
    pub fn new(numbers: &'a Numbers, patterns: &'a Patterns) -> Self {
        Self {
            numbers,
            patterns,
            loads: SharedLoads::default(),
            words: FxHashMap::default(),
            singles: FxHashMap::default(),
        }
    }

    /// Reads those of `factors` that can come from shared memory. Neighbours land in neighbouring registers.
    pub fn load(&mut self, b: &mut Builder, factors: impl Iterator<Item = Factor>) {
        let mut batches: Vec<Vec<(Factor, Stored)>> = Vec::new();
        for factor in factors.filter(|factor| !self.words.contains_key(factor)) {
            let is_new = batches.iter().flatten().all(|(other, _)| *other != factor);
            let Some(stored) = self.stored(b, factor).filter(|_| is_new) else {
                continue;
            };
            match batches
                .iter_mut()
                .find(|batch| batch.len() < 4 && batch[0].1.can_load_with(&stored))
            {
                Some(batch) => batch.push((factor, stored)),
                None => batches.push(vec![(factor, stored)]),
            }
        }
        for batch in batches
            .iter()
            .flat_map(|batch| batch.chunks(1 << batch.len().ilog2()))
        {
            let matrices: Vec<_> = batch.iter().map(|(_, stored)| stored).collect();
            let words = shared_loads::load(b, &matrices);
            self.words
                .extend(batch.iter().map(|&(factor, _)| factor).zip(words));
        }
    }

    fn stored(&self, b: &Builder, factor: Factor) -> Option<Stored> {
        let [first, second] =
            (factor.matrix.0).map(|value| self.numbers.bits_of(b.kernel(), value, factor.format?));
        let mut stored = self.loads.find(self.patterns, [first?, second?])?;
        stored.is_transposed ^= factor.is_right;
        Some(stored)
    }

    /// The fragment of a factor in its 16-bit format.
    pub fn word(&mut self, b: &mut Builder, factor: Factor, format: TensorFormat) -> Value {
        *self.words.entry(factor).or_insert_with(|| {
            let word = self.numbers.pack(b, factor.matrix.0, format);
            if factor.is_right { transpose(b, word) } else { word }
        })
    }

    /// A factor in `tf32`.
    pub fn singles(&mut self, b: &mut Builder, factor: Factor) -> Singles {
        if let Some(&known) = self.singles.get(&factor) {
            return known;
        }
        let bits = |b: &mut Builder, values: [Value; 2]| values.map(|value| b.bitcast(value, Scalar::U32));
        let parts = if let Some(format) = factor.format {
            let word = self.word(b, factor, format);
            let values = numbers::unpack(b, word, format);
            let large = bits(b, values);
            let finite = large.map(|word| without_infinity(b, word));
            Singles {
                large,
                finite,
                small: None,
            }
        } else {
            let mut whole = bits(b, factor.matrix.0);
            if factor.is_right {
                let halves = regroup(b, whole).map(|word| transpose(b, word));
                whole = regroup(b, halves);
            }
            let rest = whole.map(|word| without_infinity(b, word));
            let [large, finite] =
                [whole, rest].map(|words| words.map(|word| b.binary_with(BinaryOp::And, word, TF32_BITS)));
            let small = [0, 1].map(|element| {
                let [rest, finite] = [rest, finite].map(|words| b.bitcast(words[element], Scalar::F32));
                b.sub(rest, finite)
            });
            Singles {
                large,
                finite,
                small: Some(bits(b, small)),
            }
        };
        self.singles.insert(factor, parts);
        parts
    }
}

/// The bits of an `f32`, or zero if it is infinite.
fn without_infinity(b: &mut Builder, word: Value) -> Value {
    let magnitude = b.binary_with(BinaryOp::And, word, 0x7fff_ffffu32);
    let (infinity, zero) = (b.constant(f32::INFINITY.to_bits()), b.zero(Scalar::U32));
    let is_infinite = b.compare(CompareOp::Eq, magnitude, infinity);
    b.select(is_infinite, zero, word)
}

fn transpose(b: &mut Builder, word: Value) -> Value {
    b.emit(
        Op::Matrix(MatrixOp::Transpose, Values::from_elem(word, 1)),
        &[Scalar::U32],
    )[0]
}

/// The low halves of two words, and their high halves. Doing it twice changes nothing.
fn regroup(b: &mut Builder, words: [Value; 2]) -> [Value; 2] {
    [false, true].map(|is_high| {
        let [low, high] = words.map(|word| Half { word, is_high });
        numbers::join(b, low, high)
    })
}
