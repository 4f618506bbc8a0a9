//! Implicit conversions, what they cost, and casts. Those among numbers are in [`numeric`](super::numeric).

use warpweft_ir::Scalar;

use super::types::StructType;
use super::{Binding, Lowering, Lvalue, Operand, Origin, Qualified, Result, Storage, Type, Value};
use crate::syntax::ast::{AddressSpace, CastKind};

/// Above every conversion that the language itself makes.
pub(super) const COST_OF_USER_CODE: u32 = 100_000;
const COST_OF_CONVERSION: u32 = 1000;
const COST_OF_ALIKE_AGGREGATE: u32 = 10_000;

impl Lowering<'_> {
    /// How bad a fit an operand is for a type: 0 is exact, and `None` is no fit at all.
    ///
    /// Constructors and conversion operators are considered only if `may_use_code`.
    pub(super) fn conversion_cost(
        &mut self,
        operand: &Operand,
        to: &Type,
        may_use_code: bool,
    ) -> Option<u32> {
        match (operand.ty(), to) {
            (_, Type::Reference(referent)) => self.reference_cost(operand, referent, may_use_code),
            (from, _) if from == to => Some(0),
            (from, _) if from.has_same_parts(to) => Some(u32::from(self.rules.aligns_vectors)),
            _ if operand.is_string_for(to) => Some(1),
            (&Type::FunctionName(id), _) => to.is_function_pointer().then(|| {
                if self.has_member_for(id, to) {
                    1
                } else {
                    COST_OF_USER_CODE
                }
            }),
            (Type::List, Type::Scalar(_)) if let Some([only]) = operand.as_list().map(|items| &items[..]) => {
                self.conversion_cost(&only.operand, to, may_use_code)
            }
            (Type::List, _) => {
                let fits = self.unevaluated(|cx| cx.convert(operand.clone(), to)).is_ok();
                fits.then_some(COST_OF_CONVERSION)
            }
            (from, _) if from.is_numeric() && to.is_numeric() => self.rules.numeric_cost(operand, to),
            (Type::Enum(from), _) if !from.is_scoped && to.is_numeric() => {
                let number = Lvalue::nowhere(&Type::Scalar(from.underlying).into(), self.span);
                Some(self.rules.numeric_cost(&number.into(), to)? + 10)
            }
            (Type::Scalar(_), Type::Enum(_)) if !self.rules.has_strict_enums => Some(COST_OF_CONVERSION),
            // Worse than becoming another pointer.
            (Type::Pointer(_), &Type::BOOL) => Some(2 * COST_OF_CONVERSION),
            (Type::Pointer(_) | Type::Array(..), Type::Pointer(to)) => self.pointer_cost(operand, to),
            (_, Type::Pointer(_)) if self.is_null(operand) => Some(COST_OF_CONVERSION),
            (Type::Array(from, _), Type::Array(to, 0)) if from.has_same_parts(to) => Some(1),
            (Type::Array(from, m), Type::Array(to, n)) if m == n && self.rules.flattens_aggregates => {
                (from.is_numeric() && from.components() == to.components()).then_some(COST_OF_CONVERSION)
            }
            (Type::Struct(from), Type::Struct(base)) if self.structs.derives_from(from, base) => {
                Some(COST_OF_CONVERSION + self.structs.distance(from, base))
            }
            (Type::Object(from), Type::Object(to)) => self
                .dialect
                .converts_object(from, to)
                .then_some(COST_OF_CONVERSION),
            (from, _) if self.rules.converts_alike_aggregates && self.are_alike(from, to) => {
                Some(COST_OF_ALIKE_AGGREGATE)
            }
            _ if may_use_code => {
                Some(COST_OF_USER_CODE + self.find_user_conversion(operand, to, false)?.cost)
            }
            _ => None,
        }
    }

    /// Whether two types, of which one is a struct or both are arrays, are made of the same scalars.
    fn are_alike(&mut self, from: &Type, to: &Type) -> bool {
        let is_aggregate = match (from, to) {
            (Type::Object(_), _) | (_, Type::Object(_)) => false,
            (Type::Struct(_), _) | (_, Type::Struct(_)) | (Type::Array(..), Type::Array(..)) => true,
            _ => false,
        };
        is_aggregate
            && matches!((self.part_types(from), self.part_types(to)), (Ok(a), Ok(b)) if a == b && !a.is_empty())
    }

    fn pointer_cost(&mut self, operand: &Operand, to: &Qualified) -> Option<u32> {
        let Type::Pointer(from) = self.rules.decayed_type(operand) else {
            return None;
        };
        match to.ty {
            Type::Void if from.ty != Type::Void => {
                Some(self.structs.view_cost(&from.with_type(Type::Void), to)? + COST_OF_CONVERSION)
            }
            _ => self.structs.view_cost(&from, to),
        }
    }

    /// Converts as an assignment or a call does. An array type without a length takes the operand's.
    pub fn convert(&mut self, operand: impl Into<Operand>, to: &Type) -> Result<Value> {
        let operand = operand.into();
        if let Type::Reference(referent) = to {
            let lvalue = self.bind_reference(operand, referent)?;
            let address = self.address_of(&lvalue)?;
            return Ok(self.pointer(lvalue.qualified(), address).retyped(to.clone()));
        }
        if let Some(items) = operand.as_list() {
            return self.initialize_from_list(to, items);
        }
        if operand.is_string_for(to) {
            return self.array_of_string(operand, to);
        }
        if operand.ty().has_same_parts(to) {
            return Ok(self.copy_of(operand)?.retyped(to.clone()));
        }
        if operand.ty().is_numeric() && to.is_numeric() {
            let value = self.load(operand)?;
            return self.convert_numeric(value, to, false);
        }
        if self.conversion_cost(&operand, to, false).is_some() {
            return self.cast(operand, to);
        }
        match self.find_user_conversion(&operand, to, false) {
            Some(conversion) => self.apply_user_conversion(conversion, operand, to),
            None => Err(self.error(format!(
                "cannot convert `{}` to `{to}`",
                self.rules.decayed_type(&operand)
            ))),
        }
    }

    /// Converts as `(T)x` does.
    pub fn cast(&mut self, operand: impl Into<Operand>, to: &Type) -> Result<Value> {
        let operand = operand.into();
        let from = operand.ty().clone();
        match (&from, to) {
            (_, Type::Void) => Ok(Value::void()),
            (Type::List, _) => self.convert(operand, to),
            (Type::FunctionName(_), Type::Pointer(_)) => {
                Err(self.unsupported("a function pointer that changes at run time"))
            }
            _ if from.has_same_parts(to) => self.convert(operand, to),
            (Type::Array(a, _), Type::Array(b, 0)) if a.has_same_parts(b) => self.load(operand),
            (Type::Scalar(_) | Type::Enum(_), Type::Enum(target)) => {
                let number = self.cast(operand, &Type::Scalar(target.underlying))?;
                Ok(Value::new(to.clone(), number.parts))
            }
            _ if to.is_numeric() && (from.is_numeric() || matches!(from, Type::Enum(_))) => {
                let value = self.arithmetic_value(operand)?;
                self.convert_numeric(value, to, true)
            }
            (Type::Pointer(_) | Type::Array(..), Type::Pointer(pointee)) if self.rules.has_pointers => {
                self.cast_pointer(CastKind::CStyle, operand, pointee)
            }
            (_, Type::Pointer(_)) if self.is_null(&operand) => self.zero(to),
            (Type::Scalar(scalar), Type::Pointer(pointee)) if scalar.is_integer() => {
                let bits = self.load(operand)?;
                Ok(self.pointer_from_bits(&bits, pointee))
            }
            (Type::Pointer(pointee), Type::Scalar(scalar)) if !scalar.is_float() => {
                if *to != Type::BOOL {
                    self.check_reinterpretation(&pointee.ty, &Type::Scalar(Scalar::U8))?;
                    self.pointer_use.makes_integers |= self.note_comparison(pointee);
                }
                let pointer = self.load(operand)?;
                let bits = self.pointer_bits(pointer)?;
                let origin = if scalar.size() == 8 {
                    bits.origin.clone()
                } else {
                    Origin::Computed
                };
                Ok(self.convert_numeric(bits, to, true)?.with_origin(origin))
            }
            (Type::Struct(derived), Type::Struct(base)) if self.structs.derives_from(derived, base) => {
                let whole = self.as_it_was(operand.into_lvalue(self.span))?;
                let part = self.base_part(&whole, base)?;
                self.copy_of(part.into())
            }
            (Type::Object(a), Type::Object(b)) if self.dialect.converts_object(a, b) => {
                let handles = self.load(operand)?.parts.into_iter().chain(self.zero(to)?.parts);
                Ok(Value::new(to.clone(), handles.take(b.handles as usize)))
            }
            _ if self.rules.flattens_aggregates => self.cast_by_parts(operand, to),
            _ => match self.find_user_conversion(&operand, to, true) {
                Some(conversion) => self.apply_user_conversion(conversion, operand, to),
                None => Err(self.error(format!("cannot cast `{from}` to `{to}`"))),
            },
        }
    }

    /// HLSL's casts to and from structs and arrays, which see only a list of scalars.
    fn cast_by_parts(&mut self, operand: Operand, to: &Type) -> Result<Value> {
        let value = self.load(operand)?;
        let types = self.part_types(to)?;
        let has_objects = matches!(value.ty, Type::Object(_)) || matches!(to, Type::Object(_));
        if has_objects || (value.parts.len() != 1 && value.parts.len() < types.len()) {
            return Err(self.error(format!("cannot cast `{}` to `{to}`", value.ty)));
        }
        if !self.is_zero(&value) && (self.contents(&value.ty)?.bit_fields || self.contents(to)?.bit_fields) {
            return Err(self.unsupported(format_args!(
                "a cast of `{}` to `{to}`, with its bit-fields,",
                value.ty
            )));
        }
        let parts = value.parts.iter().cycle().zip(types);
        Ok(Value::new(
            to.clone(),
            parts.map(|(&part, scalar)| self.builder.convert(part, scalar)),
        ))
    }

    fn cast_pointer(&mut self, kind: CastKind, operand: Operand, pointee: &Qualified) -> Result<Value> {
        let given = self.decay(operand)?;
        let before = self.dereference(&given)?;
        let after = self.view_as(kind, &before, pointee)?;
        let address = self.address_of(&after)?;
        let has_moved = before.address().is_some_and(|its| its.offset != address.offset);
        let mut pointer = self.pointer(after.qualified(), address);
        // A null pointer stays null on its way to or from a base.
        if has_moved {
            let null = self.builder.zero(Scalar::U32);
            let is_null = self.builder.eq(given.parts[0], null);
            pointer.parts[1] = self.builder.select(is_null, given.parts[1], pointer.parts[1]);
        }
        Ok(pointer)
    }

    /// The object of a derived struct that has an lvalue as one of its bases, or else the lvalue itself.
    fn derived_whole(&mut self, lvalue: &Lvalue, derived: &StructType) -> Result<Lvalue> {
        let (Type::Struct(base), whole) = (&lvalue.ty, Type::Struct(derived.clone())) else {
            return Ok(lvalue.clone());
        };
        if !self.structs.derives_from(derived, base) {
            return Ok(lvalue.clone());
        }
        let part = self.base_part(&Lvalue::nowhere(&whole.clone().into(), self.span), base)?;
        let mut address = self.address_of(lvalue)?;
        address.offset = address
            .offset
            .wrapping_sub(part.address().map_or(0, |its| its.offset));
        Ok(lvalue.part(whole, Storage::Memory(address)))
    }

    /// The same memory as an object of another type.
    fn view_as(&mut self, kind: CastKind, lvalue: &Lvalue, ty: &Qualified) -> Result<Lvalue> {
        if let Some(space) = ty.space.filter(|space| *space != lvalue.space) {
            let names = [lvalue.space, space].map(super::types::space_name);
            return Err(self.error(format!(
                "a cast cannot move from `{}` memory to `{}`",
                names[0], names[1]
            )));
        }
        self.check_reinterpretation(&lvalue.ty, &ty.ty)?;
        self.pointer_use.casts_const_away |=
            lvalue.space == AddressSpace::Device && lvalue.is_const && !ty.is_const;
        let start = match &ty.ty {
            Type::Struct(wanted) if kind != CastKind::Reinterpret => {
                let part = self.base_part(lvalue, wanted)?;
                self.derived_whole(&part, wanted)?
            }
            _ => lvalue.clone(),
        };
        let ty = Qualified {
            space: Some(lvalue.space),
            ..ty.clone()
        };
        if start.ty == ty.ty && start.address().is_none() {
            return Ok(start
                .bound(Binding::of_result(&ty))
                .const_if(ty.is_const || lvalue.space == AddressSpace::Constant));
        }
        Ok(Lvalue::in_memory(&ty, self.address_of(&start)?, self.span))
    }

    /// A cast expression, which may be to a reference.
    pub(super) fn cast_operand(&mut self, kind: CastKind, operand: Operand, to: &Type) -> Result<Operand> {
        if let (CastKind::Reinterpret, Type::Pointer(_), Type::Pointer(pointee)) = (kind, operand.ty(), to) {
            return self.cast_pointer(kind, operand, pointee).map(Operand::Value);
        }
        // In HLSL a struct that is cast to a base is still the same object.
        if let (Operand::Lvalue(lvalue), Type::Struct(base)) = (&operand, to)
            && !self.rules.has_references
            && self.structs.is_or_derives_from(&lvalue.ty, base)
        {
            return self.base_part(lvalue, base).map(Operand::Lvalue);
        }
        let Type::Reference(referent) = to else {
            return Ok(self.cast(operand, to)?.settled().into());
        };
        if matches!(kind, CastKind::CStyle | CastKind::Static)
            && let Some(conversion) = self.find_reference_conversion(&operand, referent, true)
        {
            let result = self.call_conversion_operator(&conversion, operand)?;
            return self.bind_reference(result, referent).map(Operand::Lvalue);
        }
        let is_struct = matches!(referent.ty, Type::Struct(_));
        let lvalue = match operand {
            Operand::Lvalue(lvalue) if kind != CastKind::Static || is_struct => {
                self.view_as(kind, &lvalue, referent)?
            }
            operand => self.bind_reference(operand, referent)?,
        };
        Ok(lvalue.into())
    }

    /// The value of an operand of a built-in operator or function: an enum gives its number, and a struct
    /// what it converts to.
    pub fn arithmetic_value(&mut self, operand: Operand) -> Result<Value> {
        if let Some(target) = self.natural_conversion(operand.ty()) {
            let converted = self.cast(operand, &target)?;
            return self.arithmetic_value(converted.into());
        }
        let value = self.decay(operand)?;
        Ok(match &value.ty {
            Type::Enum(ty) => Value::new(Type::Scalar(ty.underlying), value.parts),
            _ => value,
        })
    }
}
