//! Places: reading, writing, projecting and making them.

use std::sync::Arc;

use warpweft_ir::{self as ir, Address, Constant, ResourceKind, Scalar, Target};

use super::value::{Borrow, Memory, Place, Value, borrow_of};
use super::{Flow, Lowering};
use crate::data::{HostValue, Kind, Type};

/// The scalar type of a vector or array, whose neighbours move in one access.
fn run_of(ty: &Type) -> Option<Scalar> {
    let is_uniform = matches!(ty.kind, Kind::Vector | Kind::Quaternion | Kind::Array(..));
    match ty.parts().next()?.1.kind {
        Kind::Scalar(scalar) if is_uniform => Some(scalar),
        _ => None,
    }
}

fn stored(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool {
        Scalar::U8
    } else {
        scalar
    }
}

impl Lowering {
    fn kind_of(&self, target: Target) -> Option<&ResourceKind> {
        target
            .fixed()
            .map(|resource| &self.builder.kernel().resource(resource).kind)
    }

    pub(super) fn read(&mut self, place: &Place) -> Flow<Value> {
        match place {
            Place::Value(value) => Ok(value.clone()),
            Place::Memory(memory) if matches!(memory.ty.kind, Kind::Slice(_)) => {
                self.unexpected("a value of known size", &memory.ty)
            }
            Place::Memory(memory) => {
                self.check_size(&memory.ty)?;
                Ok(self.load(memory))
            }
            Place::Fields(ty, parts) => {
                let parts = parts.iter().map(|part| self.read(part));
                Ok(Value::Aggregate(ty.clone(), parts.collect::<Flow<_>>()?))
            }
        }
    }

    pub(super) fn read_scalar(&mut self, place: &Place) -> Flow<ir::Value> {
        let value = self.read(place)?;
        self.scalar(&value)
    }

    fn load(&mut self, memory: &Memory) -> Value {
        let Memory { address, ty, .. } = memory;
        if let Some(scalar) = run_of(ty) {
            let (count, mut parts) = (ty.parts().len(), Vec::new());
            for (offset, _) in ty.parts().step_by(4) {
                let run = self.load_run(
                    &address.offset_by(offset as i64),
                    scalar,
                    (count - parts.len()).min(4),
                );
                parts.extend(run.into_iter().map(Value::Scalar));
            }
            return Value::Aggregate(ty.clone(), parts.into());
        }
        match (&ty.kind, ty.referent()) {
            (Kind::Scalar(scalar), _) => Value::Scalar(self.load_run(address, *scalar, 1)[0]),
            (Kind::Image(_) | Kind::Sampler(_), _) => {
                let handle = self.load_run(address, Scalar::U32, 1)[0];
                Value::Resource(ty.clone(), self.builder.target(handle))
            }
            (_, Some(referent)) if ty.is_kept_as_copy() => {
                Value::reference(borrow_of(ty), Place::Value(self.load(&memory.part(0, referent))))
            }
            (_, Some(_)) => {
                let offset = self.load_run(address, Scalar::I64, 1)[0];
                let rest = self.load_run(&address.offset_by(8), Scalar::U32, 2);
                self.pointed_to(ty, [offset, rest[0], rest[1]])
            }
            _ => {
                let parts = ty.parts().map(|(offset, ty)| self.load(&memory.part(offset, ty)));
                Value::Aggregate(ty.clone(), parts.collect())
            }
        }
    }

    fn load_run(&mut self, address: &Address, scalar: Scalar, count: usize) -> Vec<ir::Value> {
        let loaded = match self.table_entries(address, stored(scalar), count) {
            Some(constants) => constants
                .into_iter()
                .map(|constant| self.builder.constant(constant))
                .collect(),
            None => self.builder.load(address, stored(scalar), count),
        };
        loaded
            .into_iter()
            .map(|value| self.builder.convert(value, scalar))
            .collect()
    }

    /// What a load gives, if it is from a known place in a table.
    fn table_entries(&self, address: &Address, scalar: Scalar, count: usize) -> Option<Vec<Constant>> {
        let ResourceKind::Constant(table) = self.kind_of(address.target)? else {
            return None;
        };
        let start = usize::try_from(address.offset)
            .ok()
            .filter(|_| address.terms.is_empty())?;
        let size = scalar.size() as usize;
        let entry = |bytes: &[u8]| {
            Constant::from_bits(
                scalar,
                bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            )
        };
        Some(
            table
                .get(start..start + size * count)?
                .chunks(size)
                .map(entry)
                .collect(),
        )
    }

    /// The memory behind `place`, once it is known that the kernel may write to it.
    pub(super) fn writable(&mut self, place: &Place) -> Flow<Memory> {
        let Place::Memory(memory) = place else {
            let ty = self.type_at(place);
            self.storage.thaw(&ty)?;
            return self.fail(format!("a kernel cannot assign to this `{ty}`"));
        };
        if let Some(ResourceKind::Constant(_) | ResourceKind::Uniform { .. }) =
            self.kind_of(memory.address.target)
        {
            return self.fail(
                "a kernel cannot change a constant or a uniform that it captures; \
                 copy it first with `let mut`, or keep it in a buffer",
            );
        }
        self.written.insert(memory.address.target);
        Ok(memory.clone())
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) -> Flow<()> {
        if let (Place::Value(Value::Iterator(old)), Value::Iterator(new)) = (place, &value)
            && self.replace_stream(old, new)?
        {
            return Ok(());
        }
        if let Place::Fields(_, targets) = place {
            let parts = self.parts(&value)?;
            let mut pairs = targets.iter().zip(parts.iter());
            return pairs.try_for_each(|(target, part)| self.write(target, part.clone()));
        }
        let memory = self.writable(place)?;
        self.note_write(&memory);
        self.store(&memory, value)
    }

    pub(super) fn store(&mut self, memory: &Memory, value: Value) -> Flow<()> {
        let Memory { address, ty, .. } = memory;
        match (self.coerce(value, ty)?, ty.referent()) {
            (Value::Scalar(scalar), None) => self.store_run(address, &[scalar]),
            (Value::Resource(_, target), None) => {
                let handle = self.builder.handle(target);
                self.store_run(address, &[handle]);
            }
            (value @ Value::Aggregate(..), None) if run_of(ty).is_some() => {
                for (run, (offset, _)) in self.flatten(&value)?.chunks(4).zip(ty.parts().step_by(4)) {
                    self.store_run(&address.offset_by(offset as i64), run);
                }
            }
            (Value::Aggregate(_, parts), None) => {
                for (part, (offset, ty)) in parts.iter().zip(ty.parts()) {
                    self.store(&memory.part(offset, ty), part.clone())?;
                }
            }
            (Value::Reference(_, place), Some(referent)) if ty.is_kept_as_copy() => {
                let copy = self.read(&place)?;
                self.store(&memory.part(0, referent), copy)?;
            }
            (Value::Reference(_, place), Some(_)) => {
                let pointer = self.pointer(&place)?;
                self.store_run(address, &pointer[..1]);
                self.store_run(&address.offset_by(8), &pointer[1..]);
            }
            (other, _) => return self.unexpected(&format!("`{ty}`"), &self.type_of(&other)),
        }
        Ok(())
    }

    fn store_run(&mut self, address: &Address, values: &[ir::Value]) {
        let ty = stored(self.builder.type_of(values[0]));
        let values: Vec<_> = values
            .iter()
            .map(|&value| self.builder.convert(value, ty))
            .collect();
        self.builder.store(address, &values);
    }

    /// A copy of `source` that never changes. Arrays go to memory, where an index can reach them.
    pub(super) fn immutable(&mut self, name: &str, source: &Place) -> Flow<Place> {
        let has_array = self
            .type_at(source)
            .contains(&|kind| matches!(kind, Kind::Array(..)));
        if let Place::Memory(memory) = source
            && has_array
            && let Some(ResourceKind::Constant(_) | ResourceKind::Uniform { .. }) =
                self.kind_of(memory.address.target)
        {
            return Ok(source.clone());
        }
        let value = self.copy(source)?;
        if has_array {
            match self.as_table(name, &value)? {
                Some(table) => Ok(table),
                None => self.variable(name, value),
            }
        } else {
            Ok(Place::Value(value))
        }
    }

    /// A table that holds `value`, if that is constant.
    fn as_table(&mut self, name: &str, value: &Value) -> Flow<Option<Place>> {
        let ty = self.type_of(value);
        if ty.is_data() {
            let scalars = self.flatten(value)?;
            let constants = scalars.iter().map(|&scalar| self.builder.constant_of(scalar));
            if let Some(constants) = constants.collect::<Option<Vec<_>>>() {
                let mut bytes = vec![0; ty.size];
                for (leaf, constant) in ty.layout().leaves().iter().zip(constants) {
                    leaf.write(&mut bytes, constant);
                }
                return Ok(Some(self.table(name, ty, &bytes)));
            }
        }
        Ok(None)
    }

    pub(super) fn table(&mut self, name: &str, ty: Type, bytes: &[u8]) -> Place {
        let entry = self.tables.entry(bytes.into());
        let table = *entry.or_insert_with_key(|bytes| self.builder.table(name, Arc::clone(bytes)));
        Place::Memory(Memory::whole(table, ty))
    }

    /// A host value, as part of the kernel.
    pub(super) fn place_of_constant(&mut self, constant: &HostValue) -> Place {
        let HostValue { ty, bytes } = constant;
        match (&ty.kind, ty.referent()) {
            (&Kind::Sampler(state), _) => {
                let sampler = self.builder.sampler("sampler", state);
                Place::Value(Value::Resource(Type::sampler(None), sampler.into()))
            }
            (_, Some(referent)) => {
                let target = self.place_of_constant(&HostValue {
                    ty: referent.clone(),
                    bytes: bytes.clone(),
                });
                Place::Value(Value::reference(Borrow::Shared, target))
            }
            _ => self.table("constant", ty.clone(), bytes),
        }
    }

    pub(super) fn in_memory(&mut self, place: &Place) -> Flow<Memory> {
        match place {
            Place::Memory(memory) => return Ok(memory.clone()),
            Place::Fields(ty, _) => self.storage.keep_whole(ty)?,
            Place::Value(_) => {}
        }
        let value = self.read(place)?;
        let copy = match self.as_table("temporary", &value)? {
            Some(table) => table,
            None => self.whole_variable("temporary", value)?,
        };
        match copy {
            Place::Memory(memory) => Ok(memory),
            place => self.unexpected("data", &self.type_at(&place)),
        }
    }

    /// `&mut place`. A temporary gets memory of its own, for the borrower to change.
    pub(super) fn borrow_mutably(&mut self, place: Place) -> Flow<Value> {
        let place = match place {
            Place::Value(value @ (Value::Scalar(_) | Value::Aggregate(..) | Value::Iterator(_))) => {
                self.variable("temporary", value)?
            }
            // A field's reference may be replaced through this, even where it is kept as a pointer.
            Place::Value(Value::Reference(..)) => {
                let ty = self.type_at(&place);
                self.storage.thaw(&ty).map(|()| place)?
            }
            place => place,
        };
        Ok(Value::reference(Borrow::Mutable, place))
    }

    /// The target of the reference at `place`.
    pub(super) fn follow(&mut self, place: &Place) -> Flow<Place> {
        match self.read(place)? {
            Value::Reference(_, target) => Ok((*target).clone()),
            other => self.unexpected("a reference", &self.type_of(&other)),
        }
    }

    /// Follows references for as long as there are any.
    pub(super) fn peel(&mut self, mut place: Place) -> Flow<Place> {
        loop {
            match &place {
                Place::Value(Value::Reference(..)) => {}
                Place::Memory(memory) if memory.ty.referent().is_some() => {}
                _ => return Ok(place),
            }
            place = self.follow(&place)?;
        }
    }

    /// The field or element at a known position.
    pub(super) fn part(&mut self, place: &Place, position: usize) -> Flow<Place> {
        let part = match place {
            Place::Value(Value::Aggregate(_, parts)) => parts.get(position).cloned().map(Place::Value),
            Place::Memory(memory) => memory
                .ty
                .parts()
                .nth(position)
                .map(|(offset, ty)| Place::Memory(memory.part(offset, ty))),
            Place::Fields(_, parts) => parts.get(position).cloned(),
            Place::Value(_) => None,
        };
        part.map_or_else(
            || self.unexpected("a value with more fields", &self.type_at(place)),
            Ok,
        )
    }

    pub(super) fn field(&mut self, place: &Place, name: &str) -> Flow<Place> {
        let position = self.position_of(&self.type_at(place), name)?;
        self.part(place, position)
    }

    pub(super) fn position_of(&self, ty: &Type, name: &str) -> Flow<usize> {
        let named = ty.fields.iter().position(|field| field.name == name);
        match named.or_else(|| name.parse().ok().filter(|_| ty.kind == Kind::Tuple)) {
            Some(position) => Ok(position),
            None => self.fail(format!(
                "`{ty}` has no field or variant `{name}`; a kernel cannot see through `Deref` \
                 or a renamed variant, so write `Type::Variant`"
            )),
        }
    }

    /// The number of elements of an array or a slice.
    pub(super) fn length(&mut self, place: &Place) -> Flow<ir::Value> {
        let ty = self.type_at(place);
        match (place, &ty.kind) {
            (
                Place::Memory(Memory {
                    length: Some(length), ..
                }),
                _,
            ) => Ok(*length),
            (_, Kind::Array(_, length)) => Ok(self.builder.constant(*length as u32)),
            (Place::Memory(memory), Kind::Slice(element)) => {
                Ok(self.builder.length(memory.address.target, element.size as u32))
            }
            _ => self.unexpected("an array or a slice", &ty),
        }
    }

    /// The element at a `u32` that is not checked. It lies nowhere if that is out of range.
    pub(super) fn element(&mut self, place: &Place, index: ir::Value) -> Flow<Place> {
        if let Place::Value(Value::Aggregate(ty, parts)) = place {
            let position = self.builder.constant_of(index).map(|index| index.bits as usize);
            if let Some(part) = position.and_then(|position| parts.get(position)) {
                return Ok(Place::Value(part.clone()));
            }
            if ty.kind == Kind::Vector {
                let components = self.flatten(&Value::Aggregate(ty.clone(), parts.clone()))?;
                return Ok(Place::Value(Value::Scalar(self.builder.pick(&components, index))));
            }
        }
        let memory = self.in_memory(place)?;
        let (index, limit) = match (memory.length, &memory.ty.kind) {
            (Some(length), _) => match self.builder.constant_of(length) {
                Some(length) => (index, Some(length.bits as u32)),
                None => {
                    let (is_inside, outside) =
                        (self.builder.lt(index, length), self.builder.constant(u32::MAX));
                    (self.builder.select(is_inside, index, outside), Some(u32::MAX))
                }
            },
            (None, Kind::Slice(_)) => (index, None),
            (None, _) => (index, Some(memory.ty.parts().len() as u32)),
        };
        self.element_within(&memory, index, limit).map(Place::Memory)
    }

    /// An element whose index needs no check but that of `limit`.
    pub(super) fn element_within(
        &mut self,
        memory: &Memory,
        index: ir::Value,
        limit: Option<u32>,
    ) -> Flow<Memory> {
        let Some(element) = memory
            .ty
            .element()
            .or_else(|| memory.ty.parts().next().map(|(_, ty)| ty))
        else {
            return self.unexpected("an array, a slice or a vector", &memory.ty);
        };
        let address = self
            .builder
            .element(&memory.address, index, element.size as u32, limit);
        Ok(Memory {
            address,
            ty: element.clone(),
            length: None,
        })
    }

    /// `length` elements from `start`, which the caller knows to be in range.
    pub(super) fn window(&mut self, memory: &Memory, start: ir::Value, length: ir::Value) -> Flow<Place> {
        let first = self.element_within(memory, start, None)?;
        Ok(Place::Memory(Memory {
            address: first.address,
            ty: Type::slice(first.ty),
            length: Some(length),
        }))
    }

    /// The elements between two `u32`s that are not checked, cut to the part that exists.
    pub(super) fn slice(&mut self, place: &Place, start: ir::Value, end: Option<ir::Value>) -> Flow<Place> {
        let (memory, length) = (self.in_memory(place)?, self.length(place)?);
        let end = end.map_or(length, |end| self.builder.min(end, length));
        let start = self.builder.min(start, end);
        let length = self.builder.sub(end, start);
        self.window(&memory, start, length)
    }
}
