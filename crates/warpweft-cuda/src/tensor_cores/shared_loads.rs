//! Finds the matrices that lie in shared memory as eight aligned rows, and reads up to four with one `ldmatrix`.

use std::array;

use rustc_hash::FxHashMap;
use warpweft_ir::{
    Access, Address, BinaryOp, Bounds, Builder, Input, Instruction, Kernel, Op, Scalar, Term, Value, Values,
};

use super::numbers::Half;
use super::patterns::Patterns;

/// The loads from shared memory that would still give the same, were they made now.
#[derive(Default)]
pub(super) struct SharedLoads(FxHashMap<Value, (Address, u32)>);

/// A matrix of 16-bit numbers in shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stored {
    /// Of each lane's first element.
    pub address: Address,
    /// From there to the row of memory that the lane names for `ldmatrix`.
    pub to_row: [u32; 32],
    /// Whether the rows of memory are the matrix's columns.
    pub is_transposed: bool,
}

impl SharedLoads {
    pub fn note(&mut self, kernel: &Kernel, Instruction { op, results, .. }: &Instruction) {
        let is_shared = op.resource().is_some_and(|id| kernel.resource(id).is_shared());
        if let (
            Op::Load(
                access @ Access {
                    bounds: Bounds::Proved,
                    coherent: false,
                    ..
                },
            ),
            true,
        ) = (op, is_shared)
        {
            let size = access.element.size();
            for (position, &result) in (0..).zip(results) {
                self.0
                    .insert(result, (access.address.offset_by(position * size), size));
            }
        }
    }

    pub fn forget(&mut self) {
        self.0.clear();
    }

    fn address_of(&self, half: Half) -> Option<Address> {
        let (address, size) = self.0.get(&half.word)?;
        let offset = if half.is_high { 2 } else { 0 };
        (offset + 2 <= *size).then(|| address.offset_by(offset))
    }

    /// The matrix of which each lane has loaded these two elements.
    pub fn find(&self, patterns: &Patterns, elements: [Half; 2]) -> Option<Stored> {
        let (address, second) = (self.address_of(elements[0])?, self.address_of(elements[1])?);
        let pattern = patterns.of_terms(&address)?;
        if (address.target, &address.terms) != (second.target, &second.terms) || pattern.zeros < 4 {
            return None;
        }
        let step = (second.offset - address.offset) as u32;
        let place = |row: usize, column: usize| {
            pattern.lanes[4 * row + column / 2].wrapping_add(step.wrapping_mul(column as u32 % 2))
        };
        [false, true].into_iter().find_map(|is_transposed| {
            let place = |line, position| {
                if is_transposed {
                    place(position, line)
                } else {
                    place(line, position)
                }
            };
            let is_row = |line| {
                let start = place(line, 0);
                start.wrapping_add(address.offset as u32).is_multiple_of(16)
                    && (0..8).all(|position| place(line, position) == start.wrapping_add(2 * position as u32))
            };
            let to_row = array::from_fn(|lane| place(lane % 8, 0).wrapping_sub(pattern.lanes[lane]));
            ((0..8).all(is_row) && is_linear(&to_row)).then(|| Stored {
                address: address.clone(),
                to_row,
                is_transposed,
            })
        })
    }
}

impl Stored {
    pub fn can_load_with(&self, other: &Self) -> bool {
        (self.address.target, &self.address.terms) == (other.address.target, &other.address.terms)
            && (self.to_row, self.is_transposed) == (other.to_row, other.is_transposed)
    }
}

/// What each bit of a lane's number adds to its entry.
fn weights(table: &[u32; 32]) -> [u32; 5] {
    array::from_fn(|bit| table[1 << bit].wrapping_sub(table[0]))
}

fn is_linear(table: &[u32; 32]) -> bool {
    let weights = weights(table);
    let entry = |lane: usize| {
        let set = (0..5).filter(|bit| lane >> bit & 1 == 1);
        set.fold(table[0], |sum, bit| sum.wrapping_add(weights[bit]))
    };
    (0..32).all(|lane| table[lane] == entry(lane))
}

/// Loads one, two or four matrices that can be loaded with one another.
pub(super) fn load(b: &mut Builder, matrices: &[&Stored]) -> Values {
    let (first, lane) = (matrices[0], b.input(Input::SubgroupLane));
    let mut distance = b.constant(first.to_row[0]);
    for (bit, weight) in (0u32..).zip(weights(&first.to_row)) {
        let shifted = b.binary_with(BinaryOp::Shr, lane, bit);
        let is_set = b.binary_with(BinaryOp::And, shifted, 1);
        let added = b.binary_with(BinaryOp::Mul, is_set, weight);
        distance = b.add(distance, added);
    }
    let starts = matrices
        .iter()
        .map(|it| b.constant((it.address.offset - first.address.offset) as u32));
    let starts: Values = starts.collect();
    let eighth = b.binary_with(BinaryOp::Shr, lane, 3);
    let own = b.binary_with(BinaryOp::And, eighth, matrices.len() as u32 - 1);
    let start = b.pick(&starts, own);

    let mut address = first.address.clone();
    address.terms.push(Term {
        index: b.add(distance, start),
        stride: 1,
        limit: None,
    });
    let op = Op::LoadMatrices {
        rows: Access {
            align: 16,
            ..Access::proved(address, Scalar::U32)
        },
        transposes: first.is_transposed,
    };
    b.emit(op, &[Scalar::U32; 4][..matrices.len()])
}
