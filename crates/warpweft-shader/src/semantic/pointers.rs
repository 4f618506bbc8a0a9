//! Pointers and references.

use std::rc::Rc;

use warpweft_ir::{self as ir, Address, Scalar};

use super::constants::Mode;
use super::conversions::COST_OF_USER_CODE;
use super::{Binding, Lowering, Lvalue, Operand, Origin, Qualified, Result, Storage, Type, Value};
use crate::syntax::ast::{AddressSpace, BinaryOp};

/// A pointer that is seen as a number has its resource's id above this many bits.
const OFFSET_BITS: u32 = 44;

/// For what C++ does not allow at all: a `&` that is not const and is bound to a temporary, or a `&&` that is
/// bound to a variable. Any function that it does allow is better.
const COST_OF_LAST_RESORT: u32 = 10 * COST_OF_USER_CODE;

/// What a kernel does with pointers, as far as that bears on how its arguments are bound.
#[derive(Clone, Copy, Default)]
pub struct PointerUse {
    /// Whether it may write to `device` memory that it declares `const`.
    pub casts_const_away: bool,
    /// Whether it can tell if two of its arguments are one buffer.
    pub compares: bool,
    /// Whether it casts a pointer to the host's memory to an integer.
    pub makes_integers: bool,
    /// Whether it casts an integer that it has computed to such a pointer.
    pub takes_integers: bool,
    /// Whether it follows a pointer that may lead into any of its `threadgroup` memory.
    pub chooses_threadgroup: bool,
}

/// Whether the host has a say in where a pointer points.
fn is_bound(pointee: &Qualified) -> bool {
    matches!(pointee.space, Some(AddressSpace::Device | AddressSpace::Constant))
}

impl Lowering<'_> {
    /// A pointer to an object of a type at an address.
    pub fn pointer(&mut self, pointee: Qualified, address: Address) -> Value {
        let (handle, offset) = self.builder.flatten(&address);
        let value = Value::new(Type::pointer_to(pointee), [handle, offset]);
        value.with_origin(Origin::Address(Rc::new(address)))
    }

    /// `&lvalue`.
    pub(super) fn pointer_to_lvalue(&mut self, lvalue: &Lvalue) -> Result<Value> {
        let mut address = self.address_of(lvalue)?;
        // `&a[n]` may point just past its array.
        if let Some(term) = address.terms.last_mut() {
            term.limit = None;
        }
        Ok(self.pointer(lvalue.qualified(), address))
    }

    /// The lvalue that a pointer or a reference points to.
    pub fn dereference(&mut self, pointer: &Value) -> Result<Lvalue> {
        let (Type::Pointer(pointee) | Type::Reference(pointee)) = &pointer.ty else {
            return Err(self.error(format!("expected a pointer, not `{}`", pointer.ty)));
        };
        let address = match &pointer.origin {
            Origin::Address(address) => Address::clone(address),
            _ => self.builder.unflatten(pointer.parts[0], pointer.parts[1]),
        };
        self.pointer_use.chooses_threadgroup |= address.target.fixed().is_none() && !is_bound(pointee);
        Ok(Lvalue::in_memory(pointee, address, self.span))
    }

    /// `pointer[index]`.
    pub(super) fn pointee_at(&mut self, pointer: &Value, index: ir::Value) -> Result<Lvalue> {
        let first = self.dereference(pointer)?;
        let (base, stride) = (self.address_of(&first)?, self.size_of(&first.ty)?);
        let address = self.builder.element(&base, index, stride, None);
        Ok(Lvalue {
            storage: Storage::Memory(address),
            ..first
        })
    }

    /// The value of an operand. In Metal an array gives a pointer to its first element.
    pub fn decay(&mut self, operand: Operand) -> Result<Value> {
        match (&operand, self.rules.decayed_type(&operand)) {
            (Operand::Lvalue(array), Type::Pointer(element)) if matches!(array.ty, Type::Array(..)) => {
                let address = self.address_of(array)?;
                Ok(self.pointer(Qualified::clone(&element), address))
            }
            _ => self.load(operand),
        }
    }

    /// An operator that has a pointer, or `nullptr`, on at least one side.
    pub(super) fn pointer_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Result<Value> {
        use BinaryOp::{Add, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual, Subtract};
        let is_integer = |value: &Value| matches!(value.ty, Type::Scalar(scalar) if !scalar.is_float());
        match (op, &left.ty, &right.ty) {
            (Add, _, Type::Pointer(_)) if is_integer(&left) => self.pointer_binary(op, right, left),
            (Add | Subtract, Type::Pointer(pointee), _) if is_integer(&right) => {
                let mut count = right.parts[0];
                if op == Subtract {
                    let wide = self.builder.convert(count, Scalar::I64);
                    count = self.builder.neg(wide);
                }
                let lvalue = self.pointee_at(&left, count)?;
                let address = self.address_of(&lvalue)?;
                Ok(self.pointer(Qualified::clone(pointee), address))
            }
            (Subtract, Type::Pointer(pointee), Type::Pointer(_)) => {
                let size = self.size_of(&pointee.ty)?;
                let depends_on_host = left.parts[0] != right.parts[0] && self.note_comparison(pointee);
                let offset = match self.has_ranges(pointee) {
                    true => self.offset_from(&left, &right),
                    false => left.parts[1],
                };
                let bytes = self.builder.sub(offset, right.parts[1]);
                let count = self.builder.binary_with(ir::BinaryOp::Div, bytes, size);
                self.hidden_if(depends_on_host, Value::new(Type::Scalar(Scalar::I64), [count]))
            }
            (Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual, ..) => {
                let are_bound = match (&left.ty, &right.ty) {
                    (Type::Pointer(pointee), Type::Pointer(_)) => self.note_comparison(pointee),
                    _ => false,
                };
                let left = self.toward_base(left, &right.ty)?;
                let right = self.toward_base(right, &left.ty)?;
                let [left, right] = match (&left.ty, &right.ty) {
                    (Type::Pointer(pointee), Type::Pointer(_)) if self.has_ranges(pointee) => {
                        let offsets = [self.offset_from(&left, &right), right.parts[1]];
                        offsets.map(|offset| Value::new(Type::Scalar(Scalar::I64), [offset]))
                    }
                    _ => [self.pointer_bits(left)?, self.pointer_bits(right)?],
                };
                let truth = self.numeric_binary(op, left, right)?;
                self.hidden_if(are_bound, truth)
            }
            (_, a, b) => Err(self.error(format!("`{}` does not apply to `{a}` and `{b}`", op.symbol()))),
        }
    }

    /// Notes that the kernel looks at where a pointer points, and says whether the host has a say in that.
    pub(super) fn note_comparison(&mut self, pointee: &Qualified) -> bool {
        self.pointer_use.compares |= is_bound(pointee);
        is_bound(pointee)
    }

    /// What the host decides is no constant, so both sides of a branch on it are checked, and reach their arguments.
    fn hidden_if(&mut self, depends_on_host: bool, value: Value) -> Result<Value> {
        if !depends_on_host || !self.is_constant(&value) || self.mode != Mode::Running {
            return Ok(value);
        }
        let hidden = self.private_copy("a comparison", value)?;
        self.load(hidden)
    }

    /// Whether pointers to this may lead into one buffer through different resources.
    fn has_ranges(&self, pointee: &Qualified) -> bool {
        !self.range_starts.is_empty() && is_bound(pointee) && self.mode == Mode::Running
    }

    /// The first of the numbers that name the resource which a pointer leads into.
    fn handle_bits(&mut self, pointer: &Value) -> ir::Value {
        let wide = self.builder.convert(pointer.parts[0], Scalar::I64);
        self.builder.binary_with(ir::BinaryOp::Shl, wide, OFFSET_BITS)
    }

    /// The number of a pointer to the first byte of the resource that this one leads into.
    fn start_of(&mut self, pointer: &Value) -> ir::Value {
        let handle = pointer.parts[0];
        let mut start = self.handle_bits(pointer);
        if matches!(&pointer.ty, Type::Pointer(pointee) if self.has_ranges(pointee)) {
            for (resource, address) in &self.range_starts {
                let id = self.builder.constant(resource.0);
                let is_it = self.builder.compare(ir::CompareOp::Eq, handle, id);
                let given = self.builder.load(address, Scalar::I64, 1)[0];
                start = self.builder.select(is_it, given, start);
            }
        }
        start
    }

    /// A pointer's offset, counted from the start of another's resource. That is free if they turn out to share one.
    fn offset_from(&mut self, pointer: &Value, other: &Value) -> ir::Value {
        if pointer.parts[0] == other.parts[0] {
            return pointer.parts[1];
        }
        let (start, others) = (self.start_of(pointer), self.start_of(other));
        let distance = self.builder.sub(start, others);
        self.builder.add(pointer.parts[1], distance)
    }

    /// A pointer as the type of another, if that points to one of its bases.
    fn toward_base(&mut self, pointer: Value, other: &Type) -> Result<Value> {
        if let (Type::Pointer(own), Type::Pointer(wanted)) = (&pointer.ty, other)
            && let (Type::Struct(derived), Type::Struct(base)) = (&own.ty, &wanted.ty)
            && self.structs.derives_from(derived, base)
        {
            let ty = Type::pointer_to(own.with_type(wanted.ty.clone()));
            return self.cast(pointer, &ty);
        }
        Ok(pointer)
    }

    /// A number that orders pointers, and shows their alignment.
    pub(super) fn pointer_bits(&mut self, pointer: Value) -> Result<Value> {
        let address = self
            .dereference(&pointer)
            .ok()
            .and_then(|lvalue| lvalue.address().cloned());
        let bits = match pointer.ty {
            Type::Pointer(_) => {
                let start = match self.casts_ignore_ranges {
                    true => self.handle_bits(&pointer),
                    false => self.start_of(&pointer),
                };
                self.builder.add(start, pointer.parts[1])
            }
            _ if self.is_null(&pointer.clone().into()) => self.builder.zero(Scalar::I64),
            other => return Err(self.error(format!("a pointer cannot be compared with a `{other}`"))),
        };
        let origin = address.map_or(Origin::Computed, |address| Origin::Address(Rc::new(address)));
        Ok(Value::new(Type::Scalar(Scalar::I64), [bits]).with_origin(origin))
    }

    /// The address that a sum stands for, if one side was a pointer. With it, the resource stays known.
    pub(super) fn address_of_sum(&mut self, left: &Value, right: &Value) -> Option<Rc<Address>> {
        let (start, bytes) = match (&left.origin, &right.origin) {
            (Origin::Address(start), _) => (start, right),
            (_, Origin::Address(start)) => (start, left),
            _ => return None,
        };
        let is_integer = bytes.ty.is_integer();
        is_integer.then(|| Rc::new(self.builder.element(start, bytes.parts[0], 1, None)))
    }

    pub(super) fn pointer_from_bits(&mut self, bits: &Value, pointee: &Qualified) -> Value {
        if let Origin::Address(address) = &bits.origin {
            return self.pointer(pointee.clone(), Address::clone(address));
        }
        self.pointer_use.takes_integers |= is_bound(pointee);
        let bits = self.builder.convert(bits.parts[0], Scalar::I64);
        let handle = self.builder.binary_with(ir::BinaryOp::Shr, bits, OFFSET_BITS);
        let offset = self
            .builder
            .binary_with(ir::BinaryOp::And, bits, (1i64 << OFFSET_BITS) - 1);
        Value::new(
            Type::pointer_to(pointee.clone()),
            [self.builder.convert(handle, Scalar::U32), offset],
        )
    }

    /// Whether an operand is `nullptr` or the constant 0.
    pub(super) fn is_null(&self, operand: &Operand) -> bool {
        match operand {
            Operand::Value(value) if value.ty.is_integer() => self.is_zero(value),
            _ => *operand.ty() == Type::Null,
        }
    }

    /// What it costs to bind a reference to an operand.
    pub(super) fn reference_cost(
        &mut self,
        operand: &Operand,
        referent: &Qualified,
        may_use_code: bool,
    ) -> Option<u32> {
        if let Some(object) = self.structs.braced_object(operand, &referent.ty) {
            return self.reference_cost(&object, referent, may_use_code);
        }
        if let Operand::Lvalue(lvalue) = operand
            && let Some(cost) = self.structs.view_cost(&lvalue.qualified(), referent)
        {
            return Some(match (lvalue.is_expiring(), referent.is_expiring) {
                (true, true) | (false, false) => cost,
                (true, false) if referent.is_read_only() => cost + 1,
                _ => cost + COST_OF_LAST_RESORT,
            });
        }
        if may_use_code && let Some(conversion) = self.find_reference_conversion(operand, referent, false) {
            return Some(COST_OF_USER_CODE + conversion.cost);
        }
        let takes_temporary = referent.is_const || (referent.is_expiring && *operand.ty() != referent.ty);
        if matches!(operand, Operand::Lvalue(_)) && !takes_temporary {
            return None;
        }
        let is_temporary = matches!(referent.space, None | Some(AddressSpace::Thread));
        let cost = self
            .conversion_cost(operand, &referent.ty, may_use_code)
            .filter(|_| is_temporary)?;
        Some(
            cost + match (referent.is_expiring, referent.is_const) {
                (true, _) => 1,
                (false, true) => 2,
                (false, false) => COST_OF_LAST_RESORT,
            },
        )
    }

    /// The lvalue that a reference refers to, once it is bound to an operand.
    pub(super) fn bind_reference(&mut self, operand: Operand, referent: &Qualified) -> Result<Lvalue> {
        let operand = self
            .structs
            .braced_object(&operand, &referent.ty)
            .unwrap_or(operand);
        if let Some([only]) = operand.as_list().map(|items| &items[..])
            && only.designator.is_none()
            && *only.operand.ty() == referent.ty
        {
            return self.bind_reference(only.operand.clone(), referent);
        }
        if let Operand::Lvalue(lvalue) = &operand
            && self.structs.view_cost(&lvalue.qualified(), referent).is_some()
            && !(referent.is_const && matches!(lvalue.storage, Storage::Bits(..)))
        {
            let mut lvalue = match &referent.ty {
                Type::Struct(base) => self.base_part(lvalue, base)?,
                _ => lvalue.clone(),
            };
            lvalue.is_const |= referent.is_const;
            return Ok(lvalue.declared_as(referent).bound(Binding::of_result(referent)));
        }
        if let Some(conversion) = self.find_reference_conversion(&operand, referent, false) {
            let result = self.call_conversion_operator(&conversion, operand)?;
            return self.bind_reference(result, referent);
        }
        if self.reference_cost(&operand, referent, true).is_none() {
            let given = match &operand {
                Operand::Lvalue(lvalue) => lvalue.qualified(),
                Operand::Value(value) => value.ty.clone().into(),
            };
            return Err(self.error(format!("a `{referent} &` cannot refer to a `{given}`")));
        }
        // An object in another address space is brought over as it is. A copy constructor may be waiting for it.
        let value = match operand {
            Operand::Lvalue(lvalue) if matches!(lvalue.ty, Type::Struct(_)) && lvalue.ty == referent.ty => {
                self.load(lvalue)?
            }
            operand => self.convert(operand, &referent.ty)?,
        };
        let temporary = if referent.is_const && !self.contents(&value.ty)?.mutable_fields {
            Lvalue::frozen(value, self.span)
        } else {
            self.private_copy("a temporary", value)?
        };
        Ok(temporary
            .bound(Binding::of_result(referent))
            .const_if(referent.is_const))
    }
}
