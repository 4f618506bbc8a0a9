//! Guards `pointer[i]` in a loop by `i` alone.
//!
//! Its index is a 64-bit sum, of which the loop changes one word. The range that this word may have is worked out
//! ahead of the loop, which leaves a 32-bit guard that [can be proved](super::loop_guards) like any other.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Definitions, Expression};
use crate::{BinaryOp, Builder, CompareOp, Instruction, Kernel, Op, Scalar, Term, Value};

/// How far a sum is taken apart.
const DEPTH: u32 = 4;

/// Returns whether anything changed. Leaves dead code for `simplify`.
pub(crate) fn narrow_loop_guards(kernel: &mut Kernel) -> bool {
    if !kernel.body.holds_loop() {
        return false;
    }
    let (definitions, mut changed) = (Definitions::of(kernel), false);
    kernel.edit_blocks(&mut |kernel, block| {
        for mut instruction in block.take_instructions() {
            if let Op::Loop { parameters, body, .. } = &mut instruction.op {
                let results = body.instructions.iter().flat_map(|it| &it.results);
                let finder = Finder {
                    definitions: &definitions,
                    varying: results.chain(&*parameters).copied().collect(),
                };
                // For each index, its fixed part and its word.
                let mut parts = FxHashMap::default();
                for mut inner in body.take_instructions() {
                    if let Some(guard) = finder.guard(kernel, &inner.op) {
                        let (base, least, count) = Builder::append(kernel, block, |b| guard.range(b));
                        let place = Builder::append(kernel, body, |b| {
                            let word = b.convert(guard.word, Scalar::U32);
                            b.sub(word, least)
                        });
                        inner.op = Op::Compare(CompareOp::Lt, place, count);
                        parts.insert(guard.index, (base, guard.word));
                    }
                    readdress(&mut inner, &parts);
                    body.instructions.push(inner);
                }
                changed |= !parts.is_empty();
            }
            block.instructions.push(instruction);
        }
    });
    changed
}

fn readdress(instruction: &mut Instruction, parts: &FxHashMap<Value, (Value, Value)>) {
    if let Some(access) = instruction.op.access_mut()
        && let [term] = access.address.terms[..]
        && let Some(&(base, word)) = parts.get(&term.index)
    {
        access.address.terms = [base, word].map(|index| Term { index, ..term }).into();
    }
}

/// `index < length` as `u64`s, where `index` is the `fixed` values plus a `word`.
struct Guard {
    index: Value,
    length: Value,
    fixed: Vec<Value>,
    word: Value,
}

impl Guard {
    /// The sum of the fixed values, the least word that is in range, and how many are.
    fn range(&self, b: &mut Builder) -> (Value, Value, Value) {
        let base = self
            .fixed
            .iter()
            .fold(b.zero(Scalar::I64), |sum, &addend| b.add(sum, addend));
        let (lowest, highest) = b.type_of(self.word).range();
        let length = b.convert(self.length, Scalar::I64);
        let [least, end] = [b.neg(base), b.sub(length, base)].map(|bound| {
            let bound = b.binary_with(BinaryOp::Max, bound, lowest as i64);
            b.binary_with(BinaryOp::Min, bound, highest as i64 + 1)
        });
        let count = b.sub(end, least);
        let count = b.binary_with(BinaryOp::Max, count, 0);
        let count = b.binary_with(BinaryOp::Min, count, u32::MAX);
        (base, b.convert(least, Scalar::U32), b.convert(count, Scalar::U32))
    }
}

struct Finder<'a> {
    definitions: &'a Definitions,
    /// What the loop's body defines.
    varying: FxHashSet<Value>,
}

impl Finder<'_> {
    fn guard(&self, kernel: &Kernel, op: &Op) -> Option<Guard> {
        let &Op::Compare(CompareOp::Lt, unsigned, length) = op else {
            return None;
        };
        let &Expression::Convert(index) = self.definitions.get(unsigned)? else {
            return None;
        };
        let is_wide = (kernel.type_of(unsigned), kernel.type_of(index)) == (Scalar::U64, Scalar::I64);
        if !is_wide || self.varying.contains(&length) || !self.is_length(kernel, length, DEPTH) {
            return None;
        }
        let (mut fixed, mut changing) = (Vec::new(), Vec::new());
        self.take_apart(index, DEPTH, &mut fixed, &mut changing);
        match (&changing[..], self.definitions.get(*changing.first()?)?) {
            ([_], &Expression::Convert(word)) if kernel.type_of(word).is_word() => Some(Guard {
                index,
                length,
                fixed,
                word,
            }),
            _ => None,
        }
    }

    /// Whether this is far too small for any sum with it to wrap, as the length of a resource is.
    fn is_length(&self, kernel: &Kernel, value: Value, depth: u32) -> bool {
        let is_small = |value| depth > 0 && self.is_length(kernel, value, depth - 1);
        let divides = |value| kernel.constant_of(value).is_some_and(|it| it.bits > 0);
        match self.definitions.get(value) {
            Some(Expression::Query(..)) => true,
            Some(&Expression::Binary(BinaryOp::Shr | BinaryOp::Div, a, b)) => is_small(a) && divides(b),
            _ => kernel.constant_of(value).is_some_and(|it| it.bits < 1 << 56),
        }
    }

    fn take_apart(&self, value: Value, depth: u32, fixed: &mut Vec<Value>, changing: &mut Vec<Value>) {
        match self.definitions.get(value) {
            _ if !self.varying.contains(&value) => fixed.push(value),
            Some(&Expression::Binary(BinaryOp::Add, a, b)) if depth > 0 => {
                self.take_apart(a, depth - 1, fixed, changing);
                self.take_apart(b, depth - 1, fixed, changing);
            }
            _ => changing.push(value),
        }
    }
}
