//! Coalesces the stores of *records*, which are array elements with several fields.
//!
//! When each lane writes one field of its own element, every instruction touches every sector of the
//! subgroup's elements, and the traffic is multiplied by the number of fields. So a subgroup that finds its
//! elements to be consecutive lays them out in shared memory, and writes them back as consecutive pieces.

use crate::{
    Access, Address, BinaryOp, Block, Bounds, Builder, Input, Instruction, Kernel, Op, ResourceId,
    ResourceKind, Scalar, Term, Value,
};

/// The lanes of a subgroup.
const LANES: u32 = 32;

/// Larger elements would take too much shared memory.
const MAX_STRIDE: u32 = 64;

/// Fewer store instructions than this cost less than the detour.
const MIN_PIECES: u32 = 3;

/// For threads that neither cooperate nor wait for one another, in groups of whole subgroups of 32 lanes.
pub(super) fn coalesce_records(kernel: &mut Kernel) {
    let widest = widest_record(kernel, &kernel.body);
    if widest == 0 {
        return;
    }
    let size = widest * kernel.group_threads();
    let scratch = kernel.add_resource("records", ResourceKind::Shared { size });
    kernel.scratch = Some(scratch);

    kernel.edit_blocks(&mut |kernel, block| {
        let mut rest = block.take_instructions().into_iter();
        while !rest.as_slice().is_empty() {
            let Some(record) = Record::at(kernel, rest.as_slice()) else {
                block.instructions.extend(rest.next());
                continue;
            };
            Builder::append(kernel, block, |b| record.store(b, scratch, widest));
            rest.nth(record.stores.len() - 1);
        }
    });
}

/// The stride of the largest record in a block, or 0 if it has none.
pub(super) fn widest_record(kernel: &Kernel, block: &Block) -> u32 {
    let own =
        (0..block.instructions.len()).filter_map(|first| Record::at(kernel, &block.instructions[first..]));
    let inner = block
        .ops()
        .flat_map(Op::blocks)
        .map(|inner| widest_record(kernel, inner));
    own.map(|record| record.index.stride)
        .chain(inner)
        .max()
        .unwrap_or(0)
}

/// Consecutive stores to the 32-bit fields of one element of a buffer.
struct Record<'a> {
    stores: &'a [Instruction],
    first: &'a Access,
    index: Term,
    /// The bytes that move as one: the most that every store starts at a multiple of, and fills.
    piece: u32,
}

impl<'a> Record<'a> {
    /// The record that these instructions start with, if it is worth the detour.
    fn at(kernel: &Kernel, instructions: &'a [Instruction]) -> Option<Self> {
        let op @ Op::Store(first, _) = &instructions.first()?.op else {
            return None;
        };
        let &[index] = &first.address.terms[..] else {
            return None;
        };
        let suits = index.stride <= MAX_STRIDE && kernel.type_of(index.index) == Scalar::U32;
        kernel.resource(op.resource()?).slot().filter(|_| suits)?;

        let (mut count, mut issued, mut piece) = (0, 0, 1 << index.stride.trailing_zeros().min(4));
        // More stores than an element has words only overwrite one another.
        for (access, values) in stores(instructions).take(MAX_STRIDE as usize / 4) {
            let (address, size) = (&access.address, 4 * values.len() as u32);
            let is_same_element = (address.target, &address.terms, access.bounds)
                == (first.address.target, &first.address.terms, first.bounds);
            let is_within = (0..=i64::from(index.stride) - i64::from(size)).contains(&address.offset);
            if !is_same_element || !is_within || access.element.size() != 4 {
                break;
            }
            piece = piece.min(1 << (address.offset as u32 | size).trailing_zeros());
            issued += size.div_ceil(access.align);
            count += 1;
        }
        (issued >= MIN_PIECES && piece >= 4).then(|| Self {
            stores: &instructions[..count],
            first,
            index,
            piece,
        })
    }

    /// Each subgroup has room in `scratch` for elements of `widest` bytes.
    fn store(&self, b: &mut Builder, scratch: ResourceId, widest: u32) {
        b.set_span(self.stores[0].span);
        let (index, lane, zero) = (self.index.index, b.input(Input::SubgroupLane), b.constant(0u32));
        let start = b.sub(index, lane);
        let first_start = b.shuffle(start, zero);
        // An index that has wrapped round is not consecutive.
        let (agrees, is_unwrapped) = (b.eq(start, first_start), b.le(start, index));
        let mut takes_part = b.and(agrees, is_unwrapped);
        if let Bounds::Guarded(guard) = self.first.bounds {
            takes_part = b.and(takes_part, guard);
        }
        let (lanes, all) = (b.ballot(takes_part), b.constant(u32::MAX));
        let lanes = b.convert(lanes, Scalar::U32);
        let are_consecutive = b.eq(lanes, all);

        b.begin_if(are_consecutive);
        let subgroup = b.input(Input::SubgroupId);
        let area = b.element(&Address::start_of(scratch), subgroup, LANES * widest, None);
        let elements = b.element(
            &Address::start_of(self.first.address.target),
            start,
            self.index.stride,
            None,
        );
        self.store_together(b, lane, &area, &elements);
        b.begin_else(&[]);
        self.stores.iter().for_each(|store| b.push(store.clone()));
        b.end_if(&[]);
    }

    /// Writes the subgroup's `elements` by way of its `area`.
    fn store_together(&self, b: &mut Builder, lane: Value, area: &Address, elements: &Address) {
        let (words, rows) = (self.piece as usize / 4, self.index.stride / self.piece);
        let own = b.element(area, lane, self.index.stride, None);
        // A bit for each piece of an element.
        let mut written = 0u32;
        for (access, values) in stores(self.stores) {
            for (position, piece) in (access.address.offset as u32 / self.piece..).zip(values.chunks(words)) {
                let bits = piece.iter().map(|&value| b.bitcast(value, Scalar::U32)).collect();
                b.emit(Op::Store(self.access(&own, position, Bounds::Proved), bits), &[]);
                written |= 1 << position;
            }
        }
        // The two barriers also order the pieces that another lane writes among the owner's own accesses.
        b.subgroup_barrier();
        let [from, to] = [area, elements].map(|start| b.element(start, lane, self.piece, None));
        for row in 0..rows {
            let bounds = if written.count_ones() == rows {
                Bounds::Proved
            } else {
                let number = b.binary_with(BinaryOp::Add, lane, LANES * row);
                let (position, written) = (b.binary_with(BinaryOp::Rem, number, rows), b.constant(written));
                let shifted = b.shr(written, position);
                let bit = b.binary_with(BinaryOp::And, shifted, 1u32);
                Bounds::Guarded(b.convert(bit, Scalar::Bool))
            };
            let piece = b.load_through(self.access(&from, LANES * row, bounds), words);
            b.emit(Op::Store(self.access(&to, LANES * row, bounds), piece), &[]);
        }
        b.subgroup_barrier();
    }

    /// The piece that lies `position` pieces after `start`.
    fn access(&self, start: &Address, position: u32, bounds: Bounds) -> Access {
        Access {
            align: self.piece,
            bounds,
            ..Access::new(start.offset_by(position * self.piece), Scalar::U32)
        }
    }
}

/// The stores that `instructions` start with.
fn stores(instructions: &[Instruction]) -> impl Iterator<Item = (&Access, &[Value])> {
    instructions
        .iter()
        .map_while(|instruction| match &instruction.op {
            Op::Store(access, values) => Some((access, &values[..])),
            _ => None,
        })
}
