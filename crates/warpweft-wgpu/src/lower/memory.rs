//! Expresses every access in whole cells of its resource's [`View`], with no guard left.

use warpweft_ir::passes::{Rebuild, Rewriter};
use warpweft_ir::{
    Access, Address, AtomicOp, BinaryOp, Bounds, Builder, Error, Input, Instruction, Kernel, Op, ResourceId,
    ResourceKind, Scalar, Value, Values,
};

use super::{View, Views};
use crate::target::Target;

/// Can also zero shared memory, which wgpu would leave to a single thread on most adapters.
pub(super) fn access_cells(
    mut kernel: Kernel,
    views: &Views,
    zeroes_shared: bool,
    target: &Target,
) -> Result<Kernel, Error> {
    let body = std::mem::take(&mut kernel.body);
    let mut rewriter = Rewriter::new(kernel, |builder: &mut Builder, instruction: &Instruction| {
        let access = instruction.op.access()?;
        let id = access.address.target.fixed()?;
        let cells = Cells {
            id,
            view: views.get(id)?,
        };
        let guard = builder.guard_of(access);
        let nothing = builder.zero(access.element.widened());
        Some(match &instruction.op {
            Op::Store(_, values) => {
                builder.when(guard, |builder| cells.store(builder, access, values));
                Values::new()
            }
            Op::Atomic(op, _, operands) => builder.branch(
                guard,
                |builder| Values::from_elem(cells.atomic(builder, *op, access, operands), 1),
                |_| Values::from_elem(nothing, 1),
            ),
            // Its compiler predicates the load, which is cheaper than two selects and keeps loads in flight too.
            _ if target.is_nvidia => {
                let (count, always) = (instruction.results.len(), builder.constant(true));
                builder.branch(
                    guard,
                    |builder| cells.load(builder, access, count, always).into(),
                    |_| Values::from_elem(nothing, count),
                )
            }
            _ => {
                let loaded = cells.load(builder, access, instruction.results.len(), guard);
                loaded
                    .into_iter()
                    .map(|value| builder.select(guard, value, nothing))
                    .collect()
            }
        })
    });
    if zeroes_shared {
        zero_shared_memory(&mut rewriter.builder, views);
    }
    rewriter.copy(&body);
    rewriter.builder.finish()
}

fn zero_shared_memory(b: &mut Builder, views: &Views) {
    let threads = b.kernel().group_threads();
    let mut has_shared_memory = false;
    for (id, view) in views.iter() {
        let ResourceKind::Shared { size } = b.kernel().resource(id).kind else {
            continue;
        };
        has_shared_memory = true;
        let zeros = vec![b.zero(view.scalar); view.lanes as usize];
        let (first, count) = (b.input(Input::LocalIndex), b.constant(view.cells_in(size)));
        let (label, index) = b.begin_loop(&[first]);
        let is_left = b.lt(index[0], count);
        b.break_unless(is_left, label, &[]);
        Cells { id, view }.write(b, index[0], &zeros);
        let next = b.binary_with(BinaryOp::Add, index[0], threads);
        b.end_loop(&[next]);
    }
    if has_shared_memory {
        b.barrier();
    }
}

#[derive(Clone, Copy)]
struct Cells {
    id: ResourceId,
    view: View,
}

impl Cells {
    /// A load that its guard forbids reads cell 0, which always exists. Without branches, a thread's loads
    /// can all be in flight at once.
    fn load(self, b: &mut Builder, access: &Access, count: usize, guard: Value) -> Vec<Value> {
        let (element, zero) = (access.element, b.constant(0u32));
        let read = |b: &mut Builder, offset: u32| {
            let (index, shift) = self.locate(b, access, offset);
            let index = b.select(guard, index, zero);
            (self.read(b, index), shift)
        };
        let offsets = (0..count as u32).map(|position| position * element.size());
        if access.align < self.view.cell_size() {
            let load_part = |offset| {
                let (cell, shift) = read(b, offset);
                extract(b, cell[0], shift, element)
            };
            return offsets.map(load_part).collect();
        }

        let starts = (0..count as u32 * element.size()).step_by(self.view.cell_size() as usize);
        let scalars: Vec<_> = starts.flat_map(|offset| read(b, offset).0).collect();
        let size = self.view.scalar.size();
        if element.size() >= size {
            let needed = count * (element.size() / size) as usize;
            return b.reinterpret(&scalars[..needed], element);
        }
        let take_part = |offset: u32| {
            let shift = b.constant(offset % size * 8);
            extract(b, scalars[(offset / size) as usize], shift, element)
        };
        offsets.map(take_part).collect()
    }

    fn store(self, b: &mut Builder, access: &Access, values: &[Value]) {
        let (element, cell_size) = (access.element, self.view.cell_size());
        if access.align < cell_size || !(values.len() as u32 * element.size()).is_multiple_of(cell_size) {
            for (position, &value) in (0..).zip(values) {
                let offset = position * element.size();
                if access.coherent && self.view.is_atomic {
                    // Threads may race to store different values here, and one must win whole.
                    let mut part = access.clone();
                    part.address = access.address.offset_by(offset);
                    self.atomic(b, AtomicOp::Exchange, &part, &[value]);
                } else {
                    let (index, shift) = self.locate(b, access, offset);
                    self.write_part(b, index, shift, value, element);
                }
            }
            return;
        }
        let scalars = self.pack(b, values, element);
        for (position, cell) in (0..).zip(scalars.chunks(self.view.lanes as usize)) {
            let (index, _) = self.locate(b, access, position * cell_size);
            self.write(b, index, cell);
        }
    }

    fn pack(self, b: &mut Builder, values: &[Value], element: Scalar) -> Vec<Value> {
        let scalar = self.view.scalar;
        if element.size() >= scalar.size() {
            return b.reinterpret(values, scalar);
        }
        let pack_one = |parts: &[Value]| {
            let mut bits = b.zero(scalar.unsigned());
            for (position, &part) in (0..).zip(parts) {
                let shift = b.constant(position * element.bits());
                let (placed, _) = self.place(b, part, shift, element);
                bits = b.or(bits, placed);
            }
            b.bitcast(bits, scalar)
        };
        values
            .chunks((scalar.size() / element.size()) as usize)
            .map(pack_one)
            .collect()
    }

    /// Leaves the rest of the cell to other threads. Only the bits that must change are touched, so a thread
    /// that writes the same value meanwhile never sees anything else.
    fn write_part(self, b: &mut Builder, index: Value, shift: Value, value: Value, element: Scalar) {
        let (placed, others) = self.place(b, value, shift, element);
        let kept = b.or(others, placed);
        for (op, operand) in [(AtomicOp::And, kept), (AtomicOp::Or, placed)] {
            let operand = b.bitcast(operand, self.view.scalar);
            self.update(b, op, index, &[operand]);
        }
    }

    fn atomic(self, b: &mut Builder, op: AtomicOp, access: &Access, operands: &[Value]) -> Value {
        let (element, scalar) = (access.element, self.view.scalar);
        if !self.view.is_atomic {
            let always = b.constant(true);
            let old = self.load(b, access, 1, always)[0];
            let new = combine(b, op, old, operands);
            self.store(b, access, &[new]);
            return old;
        }
        let (index, shift) = self.locate(b, access, 0);
        let is_native = match op {
            AtomicOp::Min | AtomicOp::Max => element == scalar,
            AtomicOp::Add if element.is_float() => element == scalar,
            _ => element.size() == scalar.size(),
        };
        if is_native {
            let operands: Vec<_> = operands
                .iter()
                .map(|&operand| b.bitcast(operand, scalar))
                .collect();
            let old = self.update(b, op, index, &operands);
            return b.bitcast(old, element);
        }

        let first_guess = self.read(b, index);
        let (label, guess) = b.begin_loop(&first_guess);
        let old = extract(b, guess[0], shift, element);
        let new = combine(b, op, old, operands);
        let (placed, others) = self.place(b, new, shift, element);
        let bits = b.bitcast(guess[0], scalar.unsigned());
        let kept = b.and(bits, others);
        let cell = b.or(kept, placed);
        let cell = b.bitcast(cell, scalar);
        let found = self.update(b, AtomicOp::CompareExchange, index, &[cell, guess[0]]);
        let missed = b.ne(found, guess[0]);
        b.break_unless(missed, label, &[old]);
        b.end_loop(&[found])[0]
    }

    /// The cell that holds the byte `offset` after an access's start, and the bit at which that byte lies.
    fn locate(self, b: &mut Builder, access: &Access, offset: u32) -> (Value, Value) {
        let (address, cell_size) = (access.address.offset_by(offset), self.view.cell_size());
        let has_whole_strides = address
            .terms
            .iter()
            .all(|term| term.stride.is_multiple_of(cell_size));
        let unit = if has_whole_strides { cell_size } else { 1 };
        let mut sum = b.constant(0u32);
        for term in &address.terms {
            let index = b.convert(term.index, Scalar::U32);
            let scaled = b.binary_with(BinaryOp::Mul, index, term.stride / unit);
            sum = b.add(sum, scaled);
        }
        sum = b.binary_with(BinaryOp::Add, sum, address.offset.div_euclid(unit.into()));
        if has_whole_strides {
            return (sum, b.constant(address.offset.rem_euclid(unit.into()) as u32 * 8));
        }
        let byte = b.binary_with(BinaryOp::And, sum, cell_size - 1);
        let index = b.binary_with(BinaryOp::Shr, sum, cell_size.ilog2());
        (index, b.binary_with(BinaryOp::Shl, byte, 3u32))
    }

    /// An element's bits at their place in a scalar of the view, and the mask of all other bits.
    fn place(self, b: &mut Builder, value: Value, shift: Value, element: Scalar) -> (Value, Value) {
        let unsigned = self.view.scalar.unsigned();
        let bits = b.bitcast(value, element.widened().unsigned());
        let bits = b.binary_with(BinaryOp::And, bits, element.mask());
        let bits = b.convert(bits, unsigned);
        let mask = b.constant(warpweft_ir::Constant::from_bits(unsigned, element.mask()));
        let mask = b.shl(mask, shift);
        (b.shl(bits, shift), b.not(mask))
    }

    fn access(self, b: &mut Builder, index: Value) -> Access {
        let size = self.view.cell_size();
        Access {
            address: b.element(&Address::start_of(self.id), index, size, None),
            element: self.view.scalar,
            align: size,
            bounds: Bounds::Proved,
            coherent: self.view.is_atomic,
        }
    }

    fn read(self, b: &mut Builder, index: Value) -> Values {
        let access = self.access(b, index);
        b.load_through(access, self.view.lanes as usize)
    }

    fn write(self, b: &mut Builder, index: Value, cell: &[Value]) {
        let access = self.access(b, index);
        b.emit(Op::Store(access, cell.into()), &[]);
    }

    /// An atomic on a cell of one scalar. A thread's private memory needs no more than a read and a write.
    fn update(self, b: &mut Builder, op: AtomicOp, index: Value, operands: &[Value]) -> Value {
        if self.view.is_atomic {
            let access = self.access(b, index);
            return b.emit(Op::Atomic(op, access, operands.into()), &[self.view.scalar])[0];
        }
        let old = self.read(b, index)[0];
        let new = combine(b, op, old, operands);
        self.write(b, index, &[new]);
        old
    }
}

/// The element at bit `shift` of a scalar. A narrow one is extended to 32 bits.
fn extract(b: &mut Builder, scalar: Value, shift: Value, element: Scalar) -> Value {
    let bits = b.bitcast(scalar, b.type_of(scalar).unsigned());
    let bits = b.shr(bits, shift);
    let bits = b.convert(bits, element.widened().unsigned());
    let value = b.bitcast(bits, element.widened());
    if element.is_narrow() {
        b.wrap_to(value, element)
    } else {
        value
    }
}

/// What an atomic leaves in memory that held `old`.
fn combine(b: &mut Builder, op: AtomicOp, old: Value, operands: &[Value]) -> Value {
    match op.operator() {
        Some(operator) => b.binary(operator, old, operands[0]),
        None if op == AtomicOp::Exchange => operands[0],
        None => {
            let is_expected = b.eq(old, operands[1]);
            b.select(is_expected, operands[0], old)
        }
    }
}
