//! Declares each resource as an array of its view's cells, and moves cells.

use std::num::NonZeroU32;

use naga::valid::Capabilities;
use naga::{
    AddressSpace, ArraySize, AtomicFunction, BinaryOperator, Expression, Handle, Literal, MathFunction,
    MemoryDecorations, ResourceBinding, Span, Statement, StorageAccess, TypeInner,
};
use warpweft_ir::{Access, AtomicOp, Resource, ResourceId, ResourceKind, Scalar, Value};

use super::control::repeated;
use super::{ARGUMENT_GROUP, BufferUse, Contents, Expr, Translator, naga_scalar};
use crate::lower::View;

/// Drivers may copy a table that lies in the shader for each thread, so larger ones get a buffer.
const LARGEST_INLINE_TABLE: usize = 64;

impl Translator<'_> {
    pub(super) fn declare_resources(&mut self) {
        for (id, view) in self.views.iter() {
            let array = self.declare(self.kernel.resource(id), view);
            self.arrays.insert(id, array);
        }
    }

    fn declare(&mut self, resource: &Resource, view: View) -> Expr {
        let cell = match view.is_atomic {
            true => self.type_of(TypeInner::Atomic(naga_scalar(view.scalar))),
            false => self.vector_type(view.scalar, view.lanes),
        };
        let count = resource.fixed_size().map(|size| view.cells_in(size));
        let name = &resource.name;
        let global = match &resource.kind {
            ResourceKind::Private { size } => {
                self.shader.private_memory += u64::from(*size);
                let ty = self.array_type(cell, view.cell_size(), count);
                return self.variable(name.clone(), ty);
            }
            ResourceKind::Shared { size } => {
                self.shader.shared_memory += u64::from(*size).next_multiple_of(16);
                global(
                    name,
                    AddressSpace::WorkGroup,
                    self.array_type(cell, view.cell_size(), count),
                )
            }
            ResourceKind::Uniform { size, .. } => {
                self.shader.argument_size = *size;
                let row = self.vector_type(Scalar::U32, 4);
                let ty = self.array_type(row, 16, Some(size.div_ceil(16).max(1)));
                naga::GlobalVariable {
                    binding: Some(ResourceBinding {
                        group: ARGUMENT_GROUP,
                        binding: 0,
                    }),
                    ..global(name, AddressSpace::Uniform, ty)
                }
            }
            ResourceKind::Constant(bytes)
                if self.target.is_exported || bytes.len() <= LARGEST_INLINE_TABLE =>
            {
                let ty = self.array_type(cell, view.cell_size(), count);
                naga::GlobalVariable {
                    init: Some(self.table(bytes, view, cell, ty)),
                    ..global(name, AddressSpace::Private, ty)
                }
            }
            ResourceKind::Constant(bytes) => self.buffer(name, Contents::Table(bytes.clone()), view, cell),
            _ => self.buffer(
                name,
                Contents::Slot(resource.slot().unwrap_or_default()),
                view,
                cell,
            ),
        };
        self.pointer_to(global)
    }

    fn buffer(
        &mut self,
        name: &str,
        contents: Contents,
        view: View,
        cell: Handle<naga::Type>,
    ) -> naga::GlobalVariable {
        let binding = match contents {
            Contents::Slot(slot) if self.target.is_exported => slot,
            _ => self.shader.buffers.len() as u32,
        };
        self.shader.buffers.push(BufferUse {
            binding,
            contents,
            is_written: view.is_written,
        });
        let mut access = StorageAccess::LOAD;
        access.set(StorageAccess::STORE, view.is_written);
        let ty = self.array_type(cell, view.cell_size(), None);
        let mut buffer = global(name, AddressSpace::Storage { access }, ty);
        buffer.binding = Some(ResourceBinding { group: 0, binding });
        let is_coherent = view.is_coherent && self.target.has(Capabilities::MEMORY_DECORATION_COHERENT);
        buffer
            .memory_decorations
            .set(MemoryDecorations::COHERENT, is_coherent);
        buffer
    }

    /// The words of a table, which is viewed as `u32`s.
    fn table(&mut self, bytes: &[u8], view: View, cell: Handle<naga::Type>, ty: Handle<naga::Type>) -> Expr {
        let mut padded = bytes.to_vec();
        padded.resize((view.cells_in(bytes.len() as u32) * view.cell_size()) as usize, 0);
        let mut add = |expression| {
            self.shader
                .module
                .global_expressions
                .append(expression, Span::UNDEFINED)
        };
        let literals = padded
            .as_chunks()
            .0
            .iter()
            .map(|&word| Literal::U32(u32::from_le_bytes(word)));
        let mut components: Vec<_> = literals.map(Expression::Literal).map(&mut add).collect();
        if view.lanes > 1 {
            let cells = components.chunks(view.lanes as usize);
            components = cells
                .map(|words| {
                    add(Expression::Compose {
                        ty: cell,
                        components: words.into(),
                    })
                })
                .collect();
        }
        add(Expression::Compose { ty, components })
    }

    /// A buffer that the kernel itself knows nothing of.
    pub(super) fn written_words(&mut self, name: &str, contents: Contents) -> Expr {
        let view = View {
            scalar: Scalar::U32,
            lanes: 1,
            is_atomic: false,
            is_written: true,
            is_coherent: false,
        };
        let word = self.vector_type(view.scalar, 1);
        let global = self.buffer(name, contents, view, word);
        self.pointer_to(global)
    }

    pub(super) fn shared_words(&mut self, name: &str, count: u32) -> Expr {
        let word = self.vector_type(Scalar::U32, 1);
        let ty = self.array_type(word, 4, Some(count));
        self.shader.shared_memory += u64::from(4 * count).next_multiple_of(16);
        self.pointer_to(global(name, AddressSpace::WorkGroup, ty))
    }

    fn pointer_to(&mut self, global: naga::GlobalVariable) -> Expr {
        let handle = self
            .shader
            .module
            .global_variables
            .append(global, Span::UNDEFINED);
        self.append(Expression::GlobalVariable(handle))
    }

    fn array_type(
        &mut self,
        base: Handle<naga::Type>,
        stride: u32,
        count: Option<u32>,
    ) -> Handle<naga::Type> {
        let size = count
            .and_then(NonZeroU32::new)
            .map_or(ArraySize::Dynamic, ArraySize::Constant);
        self.type_of(TypeInner::Array { base, size, stride })
    }

    pub(super) fn load(&mut self, access: &Access, results: &[Value]) {
        let pointer = self.cell(access);
        let base = self.read(pointer);
        let (_, view) = self.accessed(access);
        if view.lanes == 1 {
            return self.define(results[0], base);
        }
        // Lanes that nothing uses may have been trimmed from either end.
        let first_lane =
            access.address.offset.rem_euclid(view.cell_size().into()) as u32 / view.scalar.size();
        for (index, &result) in (first_lane..).zip(results) {
            let lane = self.emit(Expression::AccessIndex { base, index });
            self.define(result, lane);
        }
    }

    pub(super) fn store(&mut self, access: &Access, values: &[Value]) {
        let components: Vec<_> = values.iter().map(|&value| self.value(value)).collect();
        let ty = self.vector_type(access.element, values.len() as u32);
        let value = match components[..] {
            [scalar] => scalar,
            _ => self.emit(Expression::Compose { ty, components }),
        };
        let pointer = self.cell(access);
        self.write(pointer, value);
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, access: &Access, operands: &[Value], old: Value) {
        let (pointer, value) = (self.cell(access), self.value(operands[0]));
        let fun = match op {
            AtomicOp::Add => AtomicFunction::Add,
            AtomicOp::And => AtomicFunction::And,
            AtomicOp::Or => AtomicFunction::InclusiveOr,
            AtomicOp::Xor => AtomicFunction::ExclusiveOr,
            AtomicOp::Min => AtomicFunction::Min,
            AtomicOp::Max => AtomicFunction::Max,
            AtomicOp::Exchange => AtomicFunction::Exchange { compare: None },
            AtomicOp::CompareExchange => {
                let expected = self.value(operands[1]);
                return self.strong_exchange(pointer, value, expected, old);
            }
        };
        let ty = self.vector_type(access.element, 1);
        let result = self.append(Expression::AtomicResult {
            ty,
            comparison: false,
        });
        self.push(Statement::Atomic {
            pointer,
            fun,
            value,
            result: Some(result),
        });
        self.define(old, result);
    }

    fn strong_exchange(&mut self, pointer: Expr, value: Expr, expected: Expr, old: Value) {
        let scalar = naga_scalar(self.kernel.type_of(old));
        let outcome = naga::PredeclaredType::AtomicCompareExchangeWeakResult(scalar);
        let ty = self.shader.module.generate_predeclared_type(outcome);
        let attempt = |this: &mut Self| {
            let base = this.append(Expression::AtomicResult { ty, comparison: true });
            let fun = AtomicFunction::Exchange {
                compare: Some(expected),
            };
            this.push(Statement::Atomic {
                pointer,
                fun,
                value,
                result: Some(base),
            });
            [0, 1].map(|index| this.emit(Expression::AccessIndex { base, index }))
        };
        if !self.target.has_weak_exchange() {
            let [found, _] = attempt(self);
            return self.define(old, found);
        }
        let variable = self.variables_for(&[old])[0];
        let body = self.nested(|this| {
            let [found, has_exchanged] = attempt(this);
            this.write(variable, found);
            let differs = this.operator(BinaryOperator::NotEqual, found, expected);
            let is_settled = this.operator(BinaryOperator::LogicalOr, has_exchanged, differs);
            this.when(is_settled, |this| this.push(Statement::Break));
        });
        self.push(repeated(body));
        let found = self.read(variable);
        self.define(old, found);
    }

    fn accessed(&self, access: &Access) -> (ResourceId, View) {
        let id = access.address.target.fixed();
        id.and_then(|id| Some((id, self.views.get(id)?)))
            .expect("every resource that is accessed has a view")
    }

    /// A pointer to the cell that an access moves.
    fn cell(&mut self, access: &Access) -> Expr {
        let (id, view) = self.accessed(access);
        let first = access.address.offset.div_euclid(view.cell_size().into()) as u32;
        let mut index = None;
        for term in &access.address.terms {
            let mut part = self.value(term.index);
            part = self.convert(part, self.kernel.type_of(term.index), Scalar::U32);
            if term.stride != view.cell_size() {
                part = self.with_word(BinaryOperator::Multiply, part, term.stride / view.cell_size());
            }
            index = Some(index.map_or(part, |sum| self.operator(BinaryOperator::Add, sum, part)));
        }
        match index {
            None => self.known_cell(id, view, first),
            Some(index) if first == 0 => self.computed_cell(id, view, index),
            Some(index) => {
                let index = self.with_word(BinaryOperator::Add, index, first);
                self.computed_cell(id, view, index)
            }
        }
    }

    /// A constant index that is out of range is never reached, but naga would refuse it.
    fn known_cell(&mut self, id: ResourceId, view: View, index: u32) -> Expr {
        let most = (u32::MAX / view.cell_size()).min(i32::MAX as u32);
        let count = self
            .kernel
            .resource(id)
            .fixed_size()
            .map_or(most, |size| view.cells_in(size));
        let (base, index) = (self.arrays[&id], index.min(count - 1));
        if !self.has_rows(id) {
            return self.emit(Expression::AccessIndex { base, index });
        }
        let base = self.emit(Expression::AccessIndex {
            base,
            index: index / 4,
        });
        self.emit(Expression::AccessIndex {
            base,
            index: index % 4,
        })
    }

    fn computed_cell(&mut self, id: ResourceId, view: View, mut index: Expr) -> Expr {
        // FXC refuses an index that it finds to be out of range, even where a guard keeps it from being used.
        if let Some(size) = self.kernel.resource(id).fixed_size()
            && self.target.may_be_fxc()
        {
            let last = self.word(view.cells_in(size) - 1);
            index = self.call(MathFunction::Min, &[index, last]);
        }
        let base = self.arrays[&id];
        if !self.has_rows(id) {
            return self.emit(Expression::Access { base, index });
        }
        let row = self.with_word(BinaryOperator::ShiftRight, index, 2);
        let column = self.with_word(BinaryOperator::And, index, 3);
        let base = self.emit(Expression::Access { base, index: row });
        self.emit(Expression::Access { base, index: column })
    }

    /// A uniform array must have rows of 16 bytes.
    fn has_rows(&self, id: ResourceId) -> bool {
        matches!(self.kernel.resource(id).kind, ResourceKind::Uniform { .. })
    }

    fn with_word(&mut self, op: BinaryOperator, left: Expr, word: u32) -> Expr {
        let right = self.word(word);
        self.operator(op, left, right)
    }
}

fn global(name: &str, space: AddressSpace, ty: Handle<naga::Type>) -> naga::GlobalVariable {
    naga::GlobalVariable {
        name: Some(name.into()),
        space,
        binding: None,
        ty,
        init: None,
        memory_decorations: MemoryDecorations::empty(),
    }
}
