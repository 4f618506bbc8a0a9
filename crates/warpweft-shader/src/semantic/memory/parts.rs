//! Fields, elements and components of lvalues.

use std::rc::Rc;

use smallvec::SmallVec;
use warpweft_ir::{self as ir, Address, Builder, Scalar};

use super::Field;
use crate::semantic::names::Symbol;
use crate::semantic::types::StructType;
use crate::semantic::{Binding, Lowering, Lvalue, Result, Storage, Type};
use crate::syntax::ast::AddressSpace;

impl<'a> Lowering<'a> {
    /// The object of type `ty` that lies at a byte offset of an lvalue, and starts at one of its parts.
    fn sub_lvalue(&mut self, lvalue: &Lvalue, ty: &Type, bytes: u32, part: usize) -> Result<Lvalue> {
        let storage = match &lvalue.storage {
            Storage::Memory(address) => Storage::Memory(address.offset_by(bytes)),
            Storage::Frozen { root, first, offset } => Storage::Frozen {
                root: root.clone(),
                first: first + part,
                offset: offset + bytes,
            },
            Storage::Cell { cell, first } => Storage::Cell {
                cell: cell.clone(),
                first: first + part,
            },
            _ => {
                let indices = part as u32..(part + self.count_parts(ty)?) as u32;
                Storage::Components(Rc::new(lvalue.clone()), indices.collect())
            }
        };
        Ok(lvalue.part(ty.clone(), storage))
    }

    fn lvalue_in_memory(&mut self, lvalue: &Lvalue) -> Result<Lvalue> {
        Ok(lvalue.part(lvalue.ty.clone(), Storage::Memory(self.address_of(lvalue)?)))
    }

    /// The storage of a field. For a reference, that is the reference itself.
    pub(in crate::semantic) fn field_storage(&mut self, object: &Lvalue, field: &Field) -> Result<Lvalue> {
        let is_union = matches!(&object.ty, Type::Struct(ty) if self.structs[ty.id].definition.is_union);
        let object = if is_union {
            &self.lvalue_in_memory(object)?
        } else {
            object
        };
        let mut lvalue = match field.bits {
            Some(bits) => {
                let word = |index: u32| {
                    let (offset, part) = (
                        field.offset + index * bits.word.size(),
                        field.first_part + index as usize,
                    );
                    self.sub_lvalue(object, &Type::Scalar(bits.word), offset, part)
                };
                let words = (0..bits.words()).map(word).collect::<Result<_>>()?;
                object.part(field.ty.ty.clone(), Storage::Bits(words, bits))
            }
            None => self.sub_lvalue(object, &field.ty.ty, field.offset, field.first_part)?,
        };
        lvalue.is_const |= field.ty.is_const;
        lvalue.is_beside_handles |= self.holds_handle(&object.ty)?;
        let is_fixed = lvalue.space == AddressSpace::Constant || lvalue.is_frozen();
        if field.is_mutable() && !is_fixed {
            lvalue.is_const = false;
        }
        if !lvalue.is_expiring() {
            lvalue.binding = Binding::Field {
                is_const: field.ty.is_const,
            };
        }
        Ok(lvalue.declared_as(&field.ty))
    }

    /// A field of a struct or of its bases, if there is one of this name.
    fn find_field(&mut self, object: &Lvalue, name: &str) -> Result<Option<Lvalue>> {
        let Type::Struct(ty) = &object.ty else {
            return Ok(None);
        };
        let body = self.struct_body(ty)?;
        self.budget.scan(body.fields.len());
        if let Some(field) = body
            .fields
            .iter()
            .find(|field| field.name().is_some_and(|its| its == name))
        {
            return self.field_storage(object, field).map(Some);
        }
        // `using` may have chosen among the bases.
        if let Some([.., Symbol::Field(home)]) = self.scopes[self.structs[ty.id].scope]
            .names
            .get(name)
            .map(|its| &its[..])
            && let Some(base) = self.scopes.owner_of(*home).map(|id| self.structs[id].ty.clone())
            && self.structs.derives_from(ty, &base)
        {
            let inner = self.base_part(object, &base)?;
            return self.find_field(&inner, name);
        }
        for field in body.fields.iter().filter(|field| field.variable.is_none()) {
            let inner = self.field_storage(object, field)?;
            if let Some(lvalue) = self.find_field(&inner, name)? {
                return Ok(Some(lvalue));
            }
        }
        Ok(None)
    }

    pub fn field(&mut self, object: &Lvalue, name: &str) -> Result<Lvalue> {
        let found = self.find_field(object, name)?;
        let lvalue = found.ok_or_else(|| self.error(format!("`{}` has no field `{name}`", object.ty)))?;
        let Type::Reference(referent) = &lvalue.ty else {
            return Ok(lvalue);
        };
        let binding = Binding::of_name(referent);
        let reference = self.load(lvalue)?;
        Ok(self.dereference(&reference)?.bound(binding))
    }

    /// The part of an object that is one of its bases, or the object itself if it has no such base.
    pub(in crate::semantic) fn base_part(&mut self, object: &Lvalue, base: &StructType) -> Result<Lvalue> {
        let Type::Struct(ty) = &object.ty else {
            return Ok(object.clone());
        };
        if !self.structs.derives_from(ty, base) {
            return Ok(object.clone());
        }
        for field in &self.struct_body(ty)?.fields {
            if self.structs.is_or_derives_from(&field.ty.ty, base) {
                let inner = self.field_storage(object, field)?;
                return self.base_part(&inner, base);
            }
        }
        Ok(object.clone())
    }

    /// Some of the components of a scalar, vector or matrix, as an object of type `ty`.
    pub fn components(&mut self, lvalue: &Lvalue, ty: Type, indices: &[u32]) -> Result<Lvalue> {
        let storage = match &lvalue.storage {
            Storage::Memory(address) | Storage::Scattered(address, _) => {
                let leaves = self.leaves_of_lvalue(lvalue)?;
                let offsets: SmallVec<_> = indices
                    .iter()
                    .map(|&index| leaves[index as usize].offset)
                    .collect();
                let size = leaves[0].stored.size();
                if offsets.windows(2).all(|pair| pair[1] == pair[0] + size) {
                    Storage::Memory(address.offset_by(offsets[0]))
                } else {
                    Storage::Scattered(address.clone(), offsets)
                }
            }
            _ => Storage::Components(Rc::new(lvalue.clone()), indices.into()),
        };
        Ok(self.component_part(lvalue, ty, storage))
    }

    fn component_part(&self, whole: &Lvalue, ty: Type, storage: Storage) -> Lvalue {
        Lvalue {
            vector: self.vector_around(whole),
            ..whole.part(ty, storage)
        }
    }

    /// An element of an array, vector or matrix. The index is any integer.
    pub fn element(&mut self, lvalue: &Lvalue, index: ir::Value) -> Result<Lvalue> {
        let (ty, count) = match &lvalue.ty {
            Type::Array(element, length) => return self.array_element(lvalue, element, *length, index),
            &Type::Scalar(scalar) if self.rules.reshapes => (Type::Scalar(scalar), 1),
            &Type::Vector(scalar, count) | &Type::Packed(scalar, count) => (Type::Scalar(scalar), count),
            Type::Matrix(matrix) => (Type::Vector(matrix.scalar, matrix.length), matrix.vectors),
            other => return Err(self.error(format!("a `{other}` cannot be indexed"))),
        };
        if let Some(position) = position_within(&self.builder, index, count) {
            let width = ty.components();
            let indices: SmallVec<[u32; 4]> = (position * width..(position + 1) * width).collect();
            return self.components(lvalue, ty, &indices);
        }
        let storage = match &lvalue.storage {
            // A thread's own vectors stay in registers, since they are never indexed in memory.
            Storage::Memory(address) if lvalue.space != AddressSpace::Thread => {
                let leaves = self.leaves(&lvalue.ty)?;
                let width = ty.components() as usize;
                let stride = leaves
                    .get(width)
                    .map_or(leaves[0].stored.size(), |next| next.offset);
                let address = self.builder.element(address, index, stride, Some(count));
                match &lvalue.ty {
                    Type::Matrix(matrix) if matrix.is_transposed => {
                        Storage::Scattered(address, leaves[..width].iter().map(|leaf| leaf.offset).collect())
                    }
                    _ => Storage::Memory(address),
                }
            }
            // Other threads may be writing to the other components.
            Storage::Scattered(address, offsets) if lvalue.space != AddressSpace::Thread => {
                Storage::Memory(self.scattered_element(address, offsets, &ty, index)?)
            }
            _ => Storage::Chosen(Rc::new(lvalue.clone()), self.builder.convert(index, Scalar::U32)),
        };
        Ok(self.component_part(lvalue, ty, storage))
    }

    /// The address of the one that an index picks among components at some offsets.
    fn scattered_element(
        &mut self,
        start: &Address,
        offsets: &[u32],
        ty: &Type,
        index: ir::Value,
    ) -> Result<Address> {
        let (count, stride) = (offsets.len() as u32, offsets[1].wrapping_sub(offsets[0]));
        if offsets
            .windows(2)
            .all(|pair| pair[1] > pair[0] && pair[1] - pair[0] == stride)
        {
            return Ok(self
                .builder
                .element(&start.offset_by(offsets[0]), index, stride, Some(count)));
        }
        // Counted from one, so that the zero which is picked out of range stays out of range.
        let size = self.size_of(ty)?;
        let positions: Vec<_> = offsets
            .iter()
            .map(|offset| self.builder.constant(offset / size + 1))
            .collect();
        let picked = self.builder.pick(&positions, index);
        let position = self.builder.binary_with(ir::BinaryOp::Sub, picked, 1);
        let limit = offsets.iter().max().map(|last| last / size + 1);
        Ok(self.builder.element(start, position, size, limit))
    }

    fn array_element(&mut self, array: &Lvalue, ty: &Type, length: u32, index: ir::Value) -> Result<Lvalue> {
        let element = self.measure(ty)?;
        if let Some(position) = position_within(&self.builder, index, length) {
            return self.sub_lvalue(
                array,
                ty,
                position * element.size,
                position as usize * element.parts,
            );
        }
        // A buffer's last field is often declared with one element, and used with many.
        let is_bound = matches!(array.space, AddressSpace::Device | AddressSpace::Constant);
        let is_open = length == 0 || (length == 1 && is_bound && self.rules.has_pointers);
        let base = self.address_of(array)?;
        let address = self
            .builder
            .element(&base, index, element.size, (!is_open).then_some(length));
        Ok(array.part(ty.clone(), Storage::Memory(address)))
    }
}

/// An index, if it is a constant below `count`.
fn position_within(builder: &Builder, index: ir::Value, count: u32) -> Option<u32> {
    let position = u32::try_from(builder.constant_of(index)?.as_integer()).ok()?;
    (position < count).then_some(position)
}
