//! Resources, addresses, loads, stores and atomics.

use std::sync::Arc;

use super::Builder;
use crate::{
    Access, Address, AtomicOp, BinaryOp, Layout, Leaf, Op, Query, ResourceId, ResourceKind, SamplerState,
    Scalar, Target, Term, TextureAction, TextureOp, TextureType, Value, Values,
};

impl Builder {
    /// Declares a buffer in the next free slot.
    pub fn buffer(&mut self, name: impl Into<String>, writable: bool, element_size: u32) -> ResourceId {
        let slot = self.kernel.slot_count() as u32;
        self.kernel.add_resource(
            name,
            ResourceKind::Buffer {
                slot,
                writable,
                element_size: element_size.max(1),
            },
        )
    }

    /// Declares a texture in the next free slot.
    pub fn texture(&mut self, name: impl Into<String>, writable: bool, ty: TextureType) -> ResourceId {
        let slot = self.kernel.slot_count() as u32;
        self.kernel
            .add_resource(name, ResourceKind::Texture { slot, writable, ty })
    }

    /// Declares a sampler: one that the source describes, or else the launch's next one.
    pub fn sampler(&mut self, name: impl Into<String>, state: Option<SamplerState>) -> ResourceId {
        let resources = self.kernel.resources.iter();
        let index = resources
            .filter(|resource| matches!(resource.kind, ResourceKind::Sampler { .. }))
            .count();
        self.kernel.add_resource(
            name,
            state.map_or(
                ResourceKind::Sampler { index: index as u32 },
                ResourceKind::FixedSampler,
            ),
        )
    }

    /// Declares a range of the launch's uniform bytes. `offset` is a multiple of its largest scalar's size.
    pub fn uniform(&mut self, name: impl Into<String>, offset: u32, size: u32) -> ResourceId {
        self.kernel
            .add_resource(name, ResourceKind::Uniform { offset, size })
    }

    pub fn table(&mut self, name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> ResourceId {
        self.kernel
            .add_resource(name, ResourceKind::Constant(bytes.into()))
    }

    pub fn shared(&mut self, name: impl Into<String>, size: u32) -> ResourceId {
        self.kernel.add_resource(name, ResourceKind::Shared { size })
    }

    /// Declares a variable. It is zeroed once for each thread, not each time a loop passes its declaration.
    pub fn private(&mut self, name: impl Into<String>, size: u32) -> ResourceId {
        self.kernel.add_resource(name, ResourceKind::Private { size })
    }

    pub fn query(&mut self, target: impl Into<Target>, query: Query) -> Value {
        self.pure(Op::Query(target.into(), query), query.result_type())
    }

    /// How many whole elements a resource holds, as a `u32` that saturates.
    pub fn length(&mut self, target: impl Into<Target>, element_size: u32) -> Value {
        let size = self.query(target, Query::Size);
        let length = self.binary_with(BinaryOp::Div, size, element_size.max(1));
        let length = self.binary_with(BinaryOp::Min, length, u32::MAX);
        self.convert(length, Scalar::U32)
    }

    /// The address of element `index`, of any integer type, in an array at `base`. A `u64` is read as signed.
    pub fn element(&mut self, base: &Address, index: Value, stride: u32, limit: Option<u32>) -> Address {
        let index = match self.type_of(index) {
            Scalar::U64 => self.convert(index, Scalar::I64),
            Scalar::Bool => self.convert(index, Scalar::U32),
            _ => self.widen(index),
        };
        let mut address = base.clone();
        address.terms.push(Term { index, stride, limit });
        address.fold_constants(&self.kernel);
        address
    }

    /// The `bool` under which an optimised access happens.
    pub fn guard_of(&mut self, access: &Access) -> Value {
        match access.bounds {
            crate::Bounds::Guarded(guard) => guard,
            _ => self.constant(true),
        }
    }

    /// A resource as a `u32`, to keep in a variable. [`Builder::target`] turns it back.
    pub fn handle(&mut self, target: Target) -> Value {
        match target {
            Target::Fixed(resource) => {
                self.kernel.escaped.insert(resource);
                self.constant(resource.0)
            }
            Target::Chosen(value) => value,
        }
    }

    /// The resource that a [handle](Self::handle) names.
    pub fn target(&self, handle: Value) -> Target {
        match self.constant_of(handle) {
            Some(id) if id.bits < self.kernel.resources.len() as u64 => ResourceId(id.bits as u32).into(),
            _ => Target::Chosen(handle),
        }
    }

    /// An address as a handle and an `i64` byte offset, to keep in a variable. Its limits are forgotten, but
    /// accesses through it still stay within the resource.
    pub fn flatten(&mut self, address: &Address) -> (Value, Value) {
        let mut offset = self.constant(address.offset);
        for term in &address.terms {
            let index = self.convert(term.index, Scalar::I64);
            let scaled = self.binary_with(BinaryOp::Mul, index, term.stride);
            offset = self.add(offset, scaled);
        }
        (self.handle(address.target), offset)
    }

    /// The address that [`flatten`](Self::flatten) took apart.
    pub fn unflatten(&mut self, handle: Value, offset: Value) -> Address {
        self.element(&Address::start_of(self.target(handle)), offset, 1, None)
    }

    /// Reads `count` consecutive scalars, at most four, of any type but `bool`.
    pub fn load(&mut self, address: &Address, ty: Scalar, count: usize) -> Values {
        self.load_through(Access::new(address.clone(), ty), count)
    }

    /// As [`load`](Self::load), through an access that the caller has adjusted.
    pub fn load_through(&mut self, access: Access, count: usize) -> Values {
        let types = [access.element; 4];
        self.emit(Op::Load(access), &types[..count.min(4)])
    }

    /// Writes up to four consecutive scalars of one type, which is not `bool`.
    pub fn store(&mut self, address: &Address, values: &[Value]) {
        if let Some(&first) = values.first() {
            self.emit(
                Op::Store(Access::new(address.clone(), self.type_of(first)), values.into()),
                &[],
            );
        }
    }

    /// Reads a whole value as its [leaves](Layout::leaves), each vector in one access.
    pub fn load_value(&mut self, address: &Address, layout: &Layout, coherent: bool) -> Vec<Value> {
        let mut values = Vec::new();
        for run in layout.leaves().chunk_by(Leaf::is_followed_by) {
            let access = Access {
                coherent,
                ..Access::new(address.offset_by(run[0].offset), run[0].stored)
            };
            for stored in self.load_through(access, run.len()) {
                values.push(self.convert(stored, run[0].ty));
            }
        }
        values
    }

    /// Writes a whole value from its [leaves](Layout::leaves), each vector in one access.
    pub fn store_value(&mut self, address: &Address, layout: &Layout, values: &[Value], coherent: bool) {
        let leaves = layout.leaves();
        if !leaves
            .iter()
            .map(|leaf| leaf.ty)
            .eq(values.iter().map(|&value| self.type_of(value)))
        {
            return self.fail(&format!(
                "values of types {:?} were stored as `{layout}`",
                self.types_of(values)
            ));
        }
        let mut values = values.iter();
        for run in leaves.chunk_by(Leaf::is_followed_by) {
            let access = Access {
                coherent,
                ..Access::new(address.offset_by(run[0].offset), run[0].stored)
            };
            let stored = values
                .by_ref()
                .take(run.len())
                .map(|&value| self.convert(value, run[0].stored));
            let op = Op::Store(access, stored.collect());
            self.emit(op, &[]);
        }
    }

    /// Returns the old value. Also takes `Min` and `Max` of floats and `Exchange` of an `f64`, in a loop. For a
    /// compare-exchange, see [`compare_exchange`](Self::compare_exchange).
    pub fn atomic(&mut self, op: AtomicOp, address: &Address, value: Value) -> Value {
        let ty = self.type_of(value);
        match (op, ty) {
            (AtomicOp::Min, _) if ty.is_float() => {
                self.atomic_update(address, ty, |b, old| b.min(old, value))
            }
            (AtomicOp::Max, _) if ty.is_float() => {
                self.atomic_update(address, ty, |b, old| b.max(old, value))
            }
            (AtomicOp::Exchange, Scalar::F64) => self.atomic_update(address, ty, |_, _| value),
            _ => {
                let access = Access::new(address.clone(), ty);
                self.emit(Op::Atomic(op, access, Values::from_elem(value, 1)), &[ty])[0]
            }
        }
    }

    /// Writes `value` if the memory holds the bits of `expected`, and returns what it held.
    pub fn compare_exchange(&mut self, address: &Address, expected: Value, value: Value) -> Value {
        let ty = self.type_of(value);
        let operands = [value, expected].map(|operand| self.bitcast(operand, ty.unsigned()));
        let access = Access::new(address.clone(), ty.unsigned());
        let old = self.emit(
            Op::Atomic(AtomicOp::CompareExchange, access, operands[..].into()),
            &[ty.unsigned()],
        );
        self.bitcast(old[0], ty)
    }

    /// Replaces a scalar by `update` of it, indivisibly, and returns the old value.
    pub fn atomic_update(
        &mut self,
        address: &Address,
        ty: Scalar,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let first_guess = self.zero(ty.unsigned());
        let (label, guess) = self.begin_loop(&[first_guess]);
        let old = self.bitcast(guess[0], ty);
        let new = update(self, old);
        let new = self.bitcast(new, ty.unsigned());
        let found = self.compare_exchange(address, guess[0], new);
        let missed = self.ne(found, guess[0]);
        self.break_unless(missed, label, &[old]);
        self.end_loop(&[found])[0]
    }

    /// Appends a texture operation whose channels have type `texel`. Integer coordinates, layers and levels
    /// may have any integer type; a negative one is out of range.
    pub fn texture_op(&mut self, mut op: TextureOp, texel: Scalar) -> Values {
        for value in op
            .coordinates
            .iter_mut()
            .chain(&mut op.layer)
            .chain(&mut op.level)
        {
            let ty = if self.type_of(*value).is_float() {
                Scalar::F32
            } else {
                Scalar::U32
            };
            *value = self.convert(*value, ty);
        }
        let count = match op.action {
            TextureAction::Write(_) => 0,
            TextureAction::Atomic(..) => 1,
            _ => 4,
        };
        self.emit(Op::Texture(Box::new(op)), &[texel; 4][..count])
    }

    pub fn barrier(&mut self) {
        self.emit(Op::Barrier, &[]);
    }

    pub fn fence(&mut self) {
        self.emit(Op::Fence, &[]);
    }
}
