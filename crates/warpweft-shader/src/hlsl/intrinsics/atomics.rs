//! The `Interlocked` functions, and barriers.

use warpweft_ir::{self as ir, AtomicOp, Note, Scalar, Spaces, TextureAction, Values};

use super::{Family, values, write_argument};
use crate::hlsl::objects::Texture;
use crate::semantic::maths::check_count;
use crate::semantic::{Call, Lowering, Lvalue, Operand, Result, Storage, Type, Value};
use crate::syntax::ast::AddressSpace;

const FUNCTIONS: &[&str] = &[
    "InterlockedAdd",
    "InterlockedAnd",
    "InterlockedOr",
    "InterlockedXor",
    "InterlockedMin",
    "InterlockedMax",
    "InterlockedExchange",
    "InterlockedCompareExchange",
    "InterlockedCompareStore",
    "InterlockedCompareExchangeFloatBitwise",
    "InterlockedCompareStoreFloatBitwise",
];

/// A byte-address buffer has no element type, so its methods name one.
const TYPED_METHODS: &[&str] = &[
    "InterlockedAdd64",
    "InterlockedAnd64",
    "InterlockedOr64",
    "InterlockedXor64",
    "InterlockedMin64",
    "InterlockedMax64",
    "InterlockedExchange64",
    "InterlockedCompareExchange64",
    "InterlockedCompareStore64",
    "InterlockedExchangeFloat",
];

const BARRIERS: &[&str] = &[
    "GroupMemoryBarrier",
    "DeviceMemoryBarrier",
    "AllMemoryBarrier",
    "GroupMemoryBarrierWithGroupSync",
    "DeviceMemoryBarrierWithGroupSync",
    "AllMemoryBarrierWithGroupSync",
];

pub const SPECIAL: &[Family] = &[(FUNCTIONS, interlocked), (BARRIERS, barrier)];

/// The atomic methods of a byte-address buffer.
pub fn method_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().chain(TYPED_METHODS).copied()
}

/// The type that one of the [`method_names`] acts on.
pub fn type_in_bytes(cx: &Lowering, name: &str, operands: &[Operand]) -> Type {
    let is_signed = operands.first().is_some_and(|operand| match operand {
        Operand::Value(literal) if literal.is_literal() => cx
            .builder
            .constant_of(literal.parts[0])
            .is_some_and(|number| number.as_integer() < 0),
        other => other.ty().scalar().is_some_and(Scalar::is_signed),
    });
    let scalar = if name.ends_with("64") {
        Scalar::U64
    } else {
        Scalar::U32
    };
    Type::Scalar(if name.contains("Float") {
        Scalar::F32
    } else if is_signed {
        scalar.signed()
    } else {
        scalar
    })
}

fn barrier(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let [] = values(cx, call)?;
    let spaces = match call.name {
        name if name.starts_with("Group") => Spaces::SHARED,
        name if name.starts_with("Device") => Spaces::BUFFERS | Spaces::TEXTURES,
        _ => Spaces::ALL,
    };
    if call.name != "GroupMemoryBarrierWithGroupSync" {
        cx.builder.note(Note::Orders(spaces));
        cx.builder.fence();
    }
    if call.name.ends_with("GroupSync") {
        cx.builder.note(Note::Orders(spaces));
        cx.builder.barrier();
    }
    Ok(Value::void())
}

fn interlocked(cx: &mut Lowering, call: &Call) -> Result<Value> {
    match call.arguments {
        [Operand::Lvalue(destination), operands @ ..]
            if matches!(
                destination.space,
                AddressSpace::Device | AddressSpace::Threadgroup
            ) =>
        {
            update(cx, call.name, destination, operands)
        }
        _ => Err(cx.error(format!(
            "`{}` needs an element of a buffer or texture, or `groupshared` memory",
            call.name
        ))),
    }
}

/// Carries out an `Interlocked` function or method. The operands are the arguments after the destination.
pub fn update(cx: &mut Lowering, name: &str, destination: &Lvalue, operands: &[Operand]) -> Result<Value> {
    let action = name
        .trim_start_matches("Interlocked")
        .trim_end_matches("64")
        .trim_end_matches("Bitwise");
    let op = match action.trim_end_matches("Float") {
        "Add" => AtomicOp::Add,
        "And" => AtomicOp::And,
        "Or" => AtomicOp::Or,
        "Xor" => AtomicOp::Xor,
        "Min" => AtomicOp::Min,
        "Max" => AtomicOp::Max,
        "Exchange" => AtomicOp::Exchange,
        _ => AtomicOp::CompareExchange,
    };
    let ty = &destination.ty;
    let takes_floats = op == AtomicOp::Exchange || action.ends_with("Float");
    let is_allowed = |scalar: &Scalar| {
        (scalar.is_integer() && scalar.size() >= 4) || (*scalar == Scalar::F32 && takes_floats)
    };
    let Some(scalar) = ty.scalar().filter(is_allowed).filter(|_| ty.components() == 1) else {
        return Err(cx.error(format!("`{name}` needs a 32- or 64-bit integer, not a `{ty}`")));
    };
    if destination.is_const {
        return Err(cx.error(format!(
            "`{name}` cannot write to `{}`, which is read-only",
            cx.quote(destination.span)
        )));
    }
    let inputs = if op == AtomicOp::CompareExchange { 2 } else { 1 };
    if operands.len() != inputs + 1 {
        check_count(cx, name, operands.len() + 1, inputs + 1)?;
    }
    // The IR wants the new value before the expected one.
    let converted = operands[..inputs]
        .iter()
        .rev()
        .map(|operand| Ok(cx.convert(operand.clone(), &Type::Scalar(scalar))?.parts[0]));
    let converted = converted.collect::<Result<Values>>()?;
    let original = emit(cx, op, destination, converted)?;
    if let Some(output) = operands.get(inputs) {
        write_argument(cx, name, output, Value::new(Type::Scalar(scalar), [original]))?;
    }
    Ok(Value::void())
}

fn emit(cx: &mut Lowering, op: AtomicOp, destination: &Lvalue, operands: Values) -> Result<ir::Value> {
    match &destination.storage {
        Storage::Element(texel) => {
            let (texture, position) = &**texel;
            let texture = Texture::of(cx, texture)?;
            Ok(texture.access(cx, TextureAction::Atomic(op, operands), &position.parts, None)[0])
        }
        Storage::Components(whole, first)
            if first[..] == [0] && matches!(whole.storage, Storage::Element(_)) =>
        {
            emit(cx, op, whole, operands)
        }
        _ => {
            let address = cx.address_of(destination)?;
            Ok(match operands[..] {
                [value, expected] => cx.builder.compare_exchange(&address, expected, value),
                _ => cx.builder.atomic(op, &address, operands[0]),
            })
        }
    }
}
