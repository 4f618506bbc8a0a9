//! What expressions evaluate to, and how that becomes a flat list of IR values and back.

use std::rc::Rc;

use warpweft_ir::{self as ir, Address, Scalar, Target};

use super::call::Callable;
use super::stream::Stream;
use super::{Flow, Lowering};
use crate::data::{Kind, Type};

/// The most scalars that one value may hold. Larger data belongs in a buffer.
const MAX_SCALARS: usize = 1 << 16;

#[derive(Clone)]
pub(super) enum Value {
    Scalar(ir::Value),
    /// One part for each field or element of the type.
    Aggregate(Type, Rc<[Value]>),
    Reference(Borrow, Rc<Place>),
    /// An image or a sampler.
    Resource(Type, Target),
    Callable(Rc<Callable>),
    Iterator(Rc<Stream>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Borrow {
    Shared,
    Mutable,
    /// The handle of a group's shared memory, which never points elsewhere.
    Owner,
}

/// What a place expression stands for, as in rustc: something that can be read, borrowed or assigned to.
#[derive(Clone)]
pub(super) enum Place {
    /// A temporary, or a variable that never changes.
    Value(Value),
    Memory(Memory),
    /// A struct or tuple whose fields each have a place of their own.
    Fields(Type, Rc<[Place]>),
}

#[derive(Clone)]
pub(super) struct Memory {
    pub address: Address,
    pub ty: Type,
    /// The number of elements, unless it is that of the array type or of the whole buffer.
    pub length: Option<ir::Value>,
}

impl Memory {
    pub fn whole(target: impl Into<Target>, ty: Type) -> Self {
        Self {
            address: Address::start_of(target),
            ty,
            length: None,
        }
    }

    /// A field or an element at a known offset.
    pub fn part(&self, offset: usize, ty: &Type) -> Self {
        Self {
            address: self.address.offset_by(offset as i64),
            ty: ty.clone(),
            length: None,
        }
    }
}

impl Value {
    pub fn reference(borrow: Borrow, place: Place) -> Self {
        Self::Reference(borrow, Rc::new(place))
    }

    /// A shared reference to a temporary.
    pub fn borrowed(self) -> Self {
        Self::reference(Borrow::Shared, Place::Value(self))
    }
}

impl Lowering {
    pub(super) fn type_of(&self, value: &Value) -> Type {
        match value {
            Value::Scalar(scalar) => Type::scalar(self.builder.type_of(*scalar)),
            Value::Aggregate(ty, _) | Value::Resource(ty, _) => ty.clone(),
            Value::Reference(Borrow::Shared, place) => Type::reference(self.type_at(place)),
            Value::Reference(_, place) => Type::mutable_reference(self.type_at(place)),
            Value::Callable(_) => Type::handle("closure", Kind::Handle),
            Value::Iterator(_) => Type::handle("iterator", Kind::Handle),
        }
    }

    pub(super) fn type_at(&self, place: &Place) -> Type {
        match place {
            Place::Value(value) => self.type_of(value),
            Place::Memory(memory) => memory.ty.clone(),
            Place::Fields(ty, _) => ty.clone(),
        }
    }

    pub(super) fn tuple(&self, parts: Vec<Value>) -> Value {
        Value::Aggregate(
            Type::tuple(parts.iter().map(|part| self.type_of(part))),
            parts.into(),
        )
    }

    /// The number that `value` is, or refers to.
    pub(super) fn scalar(&mut self, value: &Value) -> Flow<ir::Value> {
        match self.peeled(value)? {
            Value::Scalar(scalar) => Ok(scalar),
            other => self.unexpected("a number", &self.type_of(&other)),
        }
    }

    /// What lies behind any number of references.
    pub(super) fn peeled(&mut self, value: &Value) -> Flow<Value> {
        let place = self.peel(Place::Value(value.clone()))?;
        self.read(&place)
    }

    /// The fields or elements of what `value` is, or refers to.
    pub(super) fn parts(&mut self, value: &Value) -> Flow<Rc<[Value]>> {
        match self.peeled(value)? {
            Value::Aggregate(_, parts) => Ok(parts),
            other => self.unexpected("a value with fields", &self.type_of(&other)),
        }
    }

    pub(super) fn check_size(&self, ty: &Type) -> Flow<()> {
        if ty.scalar_count() > MAX_SCALARS {
            return self.fail(format!(
                "`{ty}` is too large to be copied in a kernel, whose values hold at most {MAX_SCALARS} \
                 numbers; borrow it, or keep it in a buffer"
            ));
        }
        Ok(())
    }

    /// Fails if rustc has made a reference to `wanted` from one to `found` by a user's `Deref`.
    pub(super) fn refuse_own_deref(&self, found: &Type, wanted: &Type) -> Flow<()> {
        let (found, wanted) = (found.innermost(), wanted.innermost());
        let is_own = |ty: &Type| matches!(ty.kind, Kind::Struct | Kind::Enum(_));
        // Where paths meet, the first one's type is the wanted one, so either may have the `Deref`.
        if (is_own(found) || is_own(wanted)) && (found.name, found.size) != (wanted.name, wanted.size) {
            return self.fail(format!(
                "a kernel cannot see through the `Deref` between `{found}` and `{wanted}`; borrow the field"
            ));
        }
        Ok(())
    }

    /// Applies the coercions that rustc has applied unseen, where `ty` is known to be the static type.
    pub(super) fn coerce(&mut self, value: Value, ty: &Type) -> Flow<Value> {
        match (&value, ty.referent()) {
            (Value::Reference(_, place), Some(referent)) => {
                self.refuse_own_deref(&self.type_at(place), referent)?;
                let mut place = (**place).clone();
                while self.type_at(&place).reference_depth() > referent.reference_depth() {
                    place = self.follow(&place)?;
                }
                let is_shared = matches!(ty.kind, Kind::Reference(_));
                Ok(Value::reference(
                    if is_shared {
                        Borrow::Shared
                    } else {
                        Borrow::Mutable
                    },
                    place,
                ))
            }
            (Value::Reference(..), None) => self.peeled(&value),
            (Value::Aggregate(_, parts), None) if ty.contains(&Kind::is_reference) => {
                let parts = parts
                    .iter()
                    .zip(ty.parts())
                    .map(|(part, (_, ty))| self.coerce(part.clone(), ty));
                Ok(Value::Aggregate(ty.clone(), parts.collect::<Flow<_>>()?))
            }
            _ => Ok(value),
        }
    }

    /// The scalars of a value, in the order that [`assemble`](Self::assemble) takes them.
    pub(super) fn flatten(&mut self, value: &Value) -> Flow<Vec<ir::Value>> {
        let mut scalars = Vec::new();
        self.flatten_into(value, &mut scalars)?;
        Ok(scalars)
    }

    fn flatten_into(&mut self, value: &Value, scalars: &mut Vec<ir::Value>) -> Flow<()> {
        match value {
            Value::Scalar(scalar) => scalars.push(*scalar),
            Value::Aggregate(_, parts) => {
                parts
                    .iter()
                    .try_for_each(|part| self.flatten_into(part, scalars))?;
            }
            Value::Resource(_, target) => scalars.push(self.builder.handle(*target)),
            Value::Reference(_, place) if self.type_of(value).is_kept_as_copy() => {
                let target = self.read(place)?;
                self.flatten_into(&target, scalars)?;
            }
            Value::Reference(_, place) => scalars.extend(self.pointer(place)?),
            Value::Callable(_) | Value::Iterator(_) => {
                return self.fail(
                    "a closure or an iterator cannot be chosen while a kernel runs; \
                     move the code that uses it into each branch",
                );
            }
        }
        Ok(())
    }

    /// A place as a byte offset, a resource and a length.
    pub(super) fn pointer(&mut self, place: &Place) -> Flow<[ir::Value; 3]> {
        let memory = self.in_memory(place)?;
        let (handle, offset) = self.builder.flatten(&memory.address);
        let length = match memory.ty.element() {
            Some(_) => self.length(&Place::Memory(memory))?,
            None => self.builder.zero(Scalar::U32),
        };
        Ok([offset, handle, length])
    }

    /// The reference of type `ty` that [`pointer`](Self::pointer) took apart.
    pub(super) fn pointed_to(&mut self, ty: &Type, [offset, handle, length]: [ir::Value; 3]) -> Value {
        let referent = ty.referent().expect("only references are pointers").clone();
        let length = referent.element().map(|_| length);
        let address = self.builder.unflatten(handle, offset);
        Value::reference(
            borrow_of(ty),
            Place::Memory(Memory {
                address,
                ty: referent,
                length,
            }),
        )
    }

    /// A value of type `ty`, from the scalars that `next` gives for each scalar type.
    pub(super) fn assemble(
        &mut self,
        ty: &Type,
        next: &mut dyn FnMut(&mut ir::Builder, Scalar) -> ir::Value,
    ) -> Value {
        match (&ty.kind, ty.referent()) {
            (Kind::Scalar(scalar), _) => Value::Scalar(next(&mut self.builder, *scalar)),
            (Kind::Image(_) | Kind::Sampler(_), _) => {
                let handle = next(&mut self.builder, Scalar::U32);
                Value::Resource(ty.clone(), self.builder.target(handle))
            }
            (_, Some(referent)) if ty.is_kept_as_copy() => {
                Value::reference(borrow_of(ty), Place::Value(self.assemble(referent, next)))
            }
            (_, Some(_)) => {
                let pointer = [Scalar::I64, Scalar::U32, Scalar::U32].map(|ty| next(&mut self.builder, ty));
                self.pointed_to(ty, pointer)
            }
            _ => Value::Aggregate(
                ty.clone(),
                ty.parts().map(|(_, ty)| self.assemble(ty, next)).collect(),
            ),
        }
    }

    /// A value of type `ty` from `scalars`, each converted to the type that it has there.
    pub(super) fn unflatten(&mut self, ty: &Type, scalars: &[ir::Value]) -> Flow<Value> {
        let (mut rest, mut is_short) = (scalars.iter(), false);
        let value = self.assemble(ty, &mut |builder, scalar| match rest.next() {
            Some(&value) => builder.convert(value, scalar),
            None => {
                is_short = true;
                builder.zero(scalar)
            }
        });
        if is_short || rest.next().is_some() {
            return self.fail(format!(
                "a kernel cannot make `{ty}` from {} numbers",
                scalars.len()
            ));
        }
        Ok(value)
    }

    /// The scalars of `value` as a `ty`.
    pub(super) fn converted(&mut self, value: &Value, ty: &Type) -> Flow<Value> {
        let scalars = self.flatten(value)?;
        self.unflatten(ty, &scalars)
    }

    pub(super) fn zeroed(&mut self, ty: &Type) -> Value {
        self.assemble(ty, &mut ir::Builder::zero)
    }

    /// `condition ? a : b`, without a branch.
    pub(super) fn select(&mut self, condition: ir::Value, a: &Value, b: &Value) -> Flow<Value> {
        let ty = self.type_of(a);
        let b = self.coerce(b.clone(), &ty)?;
        let pairs = self.flatten(a)?.into_iter().zip(self.flatten(&b)?);
        let chosen: Vec<_> = pairs.map(|(a, b)| self.builder.select(condition, a, b)).collect();
        self.unflatten(&ty, &chosen)
    }

    /// Variant number `index` of an enum. The other variants' fields are zero.
    pub(super) fn variant(&mut self, ty: &Type, index: usize, fields: Vec<Value>) -> Flow<Value> {
        let Kind::Enum(discriminants) = &ty.kind else {
            return self.unexpected("an enum", ty);
        };
        let mut parts = vec![Value::Scalar(self.builder.constant(discriminants[index] as u32))];
        parts.extend(ty.fields[1..].iter().map(|variant| self.zeroed(&variant.ty)));
        parts[index + 1] = self.structure(&ty.fields[index + 1].ty, fields)?;
        Ok(Value::Aggregate(ty.clone(), parts.into()))
    }

    pub(super) fn structure(&mut self, ty: &Type, fields: Vec<Value>) -> Flow<Value> {
        let fields = fields
            .into_iter()
            .zip(ty.parts())
            .map(|(field, (_, ty))| self.coerce(field, ty));
        Ok(Value::Aggregate(ty.clone(), fields.collect::<Flow<_>>()?))
    }

    /// `condition.then_some(value)`, as the `Option` type `ty`.
    pub(super) fn optional(&mut self, ty: &Type, condition: ir::Value, value: Value) -> Flow<Value> {
        let some = self.variant(ty, 1, vec![value])?;
        let mut parts = self.parts(&some)?.to_vec();
        parts[0] = Value::Scalar(self.builder.convert(condition, Scalar::U32));
        Ok(Value::Aggregate(ty.clone(), parts.into()))
    }

    /// Whether an `Option` or a `Result` has a value, that value, and the error of a `Result`.
    pub(super) fn outcome(&mut self, value: &Value) -> Flow<(ir::Value, Value, Option<Value>)> {
        let (is_second, second) = self.unwrapped(value)?;
        let parts = self.parts(value)?;
        Ok(match self.parts(&parts[1])?.first() {
            Some(first) => (self.builder.not(is_second), first.clone(), Some(second)),
            None => (is_second, second, None),
        })
    }

    /// Whether an `Option` is `Some`, and what it then holds.
    pub(super) fn unwrapped(&mut self, option: &Value) -> Flow<(ir::Value, Value)> {
        let parts = self.parts(option)?;
        let tag = self.scalar(&parts[0])?;
        Ok((
            self.builder.convert(tag, Scalar::Bool),
            self.parts(&parts[2])?[0].clone(),
        ))
    }
}

pub(super) fn borrow_of(reference: &Type) -> Borrow {
    if matches!(reference.kind, Kind::Reference(_)) {
        Borrow::Shared
    } else {
        Borrow::Mutable
    }
}
