//! Zeroes a private array only as far as it is used.
//!
//! A thread counts the elements at the array's start that have their values. A load from beyond them gives zero, and
//! a store first zeroes any gap below it. A stack, or an array that is filled in order, never has one.

use std::ops::Range;

use super::{accesses_of, arrays};
use crate::passes::memory::promote_variables;
use crate::{
    Access, Address, BinaryOp, Bounds, Builder, Instruction, Kernel, Op, ResourceId, ResourceKind, Scalar,
    Value,
};

/// Zeroing a larger element takes too many instructions.
const LARGEST_ELEMENT: u32 = 128;

struct Array {
    id: ResourceId,
    /// The bytes of an element, which divide every stride.
    element: u32,
    /// Where the count of elements with values is.
    filled: Address,
}

pub(in crate::passes::schedule) fn can_zero_lazily(kernel: &Kernel) -> bool {
    let arrays = arrays(kernel);
    !kernel.fills_private
        && !arrays.is_empty()
        && arrays.iter().all(|&(id, _)| element_size(kernel, id).is_some())
}

fn element_size(kernel: &Kernel, array: ResourceId) -> Option<u32> {
    let accesses = accesses_of(kernel, array);
    let strides: Vec<_> = accesses
        .iter()
        .flat_map(|it| &it.address.terms)
        .map(|term| term.stride)
        .collect();
    let least = strides.iter().copied().min().unwrap_or(4);
    let suits = |size: &u32| size.is_multiple_of(4) && strides.iter().all(|it| it.is_multiple_of(*size));
    [least, 4]
        .into_iter()
        .filter(|&size| size <= LARGEST_ELEMENT)
        .find(suits)
}

/// Does nothing unless it can do so for every array.
pub(in crate::passes::schedule) fn zero_lazily(kernel: &mut Kernel) {
    if !can_zero_lazily(kernel) {
        return;
    }
    for (id, size) in arrays(kernel) {
        let element = element_size(kernel, id).expect("it has been checked");
        kernel.resources[id.index()].kind = ResourceKind::Private {
            size: size.next_multiple_of(element),
        };
        let filled = Address::start_of(kernel.add_resource("filled", ResourceKind::Private { size: 4 }));
        let array = Array { id, element, filled };
        kernel.edit_blocks(&mut |kernel, block| {
            let (instructions, mut prepared) = (block.take_instructions(), 0);
            for (position, mut instruction) in instructions.iter().cloned().enumerate() {
                if instruction.op.resource() == Some(id) && position >= prepared {
                    let rest = &instructions[position..];
                    prepared = position
                        + Builder::append(kernel, block, |b| array.prepare(b, &mut instruction, rest));
                }
                block.instructions.push(instruction);
            }
        });
    }
    promote_variables(kernel);
    kernel.fills_private = true;
}

impl Array {
    /// Appends what an access needs, the first of `rest`. Returns how many of those that serves.
    fn prepare(&self, b: &mut Builder, instruction: &mut Instruction, rest: &[Instruction]) -> usize {
        let (bytes, count) = written_together(rest).unwrap_or((bytes_of(instruction), 1));
        let size = i64::from(self.element);
        let elements = bytes.start.div_euclid(size)..(bytes.end - 1).div_euclid(size) + 1;
        let (is_load, is_store) = (
            matches!(instruction.op, Op::Load(_)),
            matches!(instruction.op, Op::Store(..)),
        );
        let access = instruction.op.access_mut().expect("it has a resource");
        let guard = b.guard_of(access);
        let [first, end] = [elements.start, elements.end].map(|further| self.index(b, access, further));
        let filled = b.load(&self.filled, Scalar::U32, 1)[0];
        if is_load && elements.end == elements.start + 1 {
            let is_filled = b.lt(first, filled);
            access.bounds = Bounds::Guarded(b.and(guard, is_filled));
            return count;
        }
        let is_whole = is_store && bytes == (elements.start * size..elements.end * size);
        let needed = if is_whole { first } else { end };
        let is_short = b.lt(filled, needed);
        let has_gap = b.and(guard, is_short);
        b.when(has_gap, |b| self.zero(b, filled, needed));
        let further = b.max(filled, end);
        let filled = b.select(guard, further, filled);
        b.store(&self.filled, &[filled]);
        count
    }

    /// The element that an access's terms point to, and so many `further`.
    fn index(&self, b: &mut Builder, access: &Access, further: i64) -> Value {
        access
            .address
            .terms
            .iter()
            .fold(b.constant(further as u32), |sum, term| {
                let index = b.convert(term.index, Scalar::U32);
                let elements = b.binary_with(BinaryOp::Mul, index, term.stride / self.element);
                b.add(elements, sum)
            })
    }

    fn zero(&self, b: &mut Builder, start: Value, end: Value) {
        let (done, index) = b.begin_loop(&[start]);
        let element = b.element(&Address::start_of(self.id), index[0], self.element, None);
        let zero = b.constant(0u32);
        for offset in (0..self.element).step_by(4) {
            b.emit(
                Op::Store(
                    Access::proved(element.offset_by(offset), Scalar::U32),
                    [zero][..].into(),
                ),
                &[],
            );
        }
        let next = b.binary_with(BinaryOp::Add, index[0], 1u32);
        let goes_on = b.lt(next, end);
        b.break_unless(goes_on, done, &[]);
        b.end_loop(&[next]);
    }
}

fn bytes_of(instruction: &Instruction) -> Range<i64> {
    let access = instruction.op.access().expect("it is an access");
    let size = i64::from(access.element.size()) * instruction.moved().len() as i64;
    access.address.offset..access.address.offset + size
}

/// The bytes that the stores at the start of `instructions` write one after another, as to the fields of an element,
/// and how many instructions that takes.
fn written_together(instructions: &[Instruction]) -> Option<(Range<i64>, usize)> {
    let Op::Store(first, _) = &instructions[0].op else {
        return None;
    };
    let (mut bytes, mut count) = (bytes_of(&instructions[0]), 1);
    for (position, instruction) in instructions
        .iter()
        .enumerate()
        .skip(1)
        .filter(|(_, it)| !it.op.is_pure())
    {
        let Op::Store(access, _) = &instruction.op else {
            break;
        };
        let next = first.address.offset_by(bytes.end - bytes.start);
        if (&access.address, access.bounds) != (&next, first.bounds) {
            break;
        }
        (bytes.end, count) = (bytes_of(instruction).end, position + 1);
    }
    Some((bytes, count))
}
