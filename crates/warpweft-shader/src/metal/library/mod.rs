//! The functions of Metal's standard library that are built in.

mod atomics;
mod floats;
mod integers;
pub mod logging;
mod matrices;
mod samplers;
mod simd;
mod textures;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use warpweft_ir::Scalar;

pub use self::samplers::Samplers;
pub use self::textures::{call_method, has_method};
use crate::semantic::maths::{self, Domain, Intrinsic, exactly};
use crate::semantic::{Call, Lowering, Lvalue, Operand, Result, Signature, TemplateArgument, Type, Value};

/// A function whose arguments have rules of their own.
type Special = (&'static str, fn(&mut Lowering, &Call) -> Result<Value>);

#[derive(Clone, Copy)]
enum Function {
    /// One that HLSL has too, under this name.
    Shared(&'static str),
    Regular(&'static Intrinsic),
    Special(fn(&mut Lowering, &Call) -> Result<Value>),
}

/// Metal's names for shared functions.
const SYNONYMS: [(&str, &str); 1] = [("mix", "lerp")];

const GENERAL: &[Special] = &[
    ("as_type", as_type),
    ("select", |cx, call| {
        let [otherwise, then, condition] = exact_values(cx, call)?;
        cx.numeric_select(condition, then, otherwise)
    }),
    ("is_null_texture", |cx, call| {
        let [texture] = exact_values(cx, call)?;
        textures::is_null(cx, &texture)
    }),
];

static FUNCTIONS: LazyLock<FxHashMap<&'static str, Function>> = LazyLock::new(|| {
    let shared = maths::names()
        .filter(|name| *name != "lerp")
        .map(|name| (name, name))
        .chain(SYNONYMS);
    let regular = floats::REGULAR.iter().chain(integers::REGULAR);
    let special = [
        GENERAL,
        floats::SPECIAL,
        integers::SPECIAL,
        atomics::SPECIAL,
        matrices::SPECIAL,
        simd::SPECIAL,
    ]
    .into_iter()
    .flatten();
    let shared = shared.map(|(name, known_as)| (name, Function::Shared(known_as)));
    let regular = regular.map(|intrinsic| (intrinsic.0, Function::Regular(intrinsic)));
    shared
        .chain(regular)
        .chain(special.map(|&(name, call)| (name, Function::Special(call))))
        .collect()
});

pub fn has(name: &str) -> bool {
    FUNCTIONS.contains_key(name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.keys().copied()
}

pub fn signature_of(name: &str) -> Option<Signature> {
    use Domain::{Floats, Integers, Numbers};
    let function = FUNCTIONS.get(name)?;
    let (domain, last): (_, &[Scalar]) = match (name, function) {
        ("abs" | "min" | "max" | "clamp", _) => (Numbers, &[]),
        ("any" | "all" | "simd_any" | "simd_all" | "select", _) => (Numbers, &[Scalar::Bool]),
        ("refract", _) => (Floats, &[Scalar::F32]),
        ("ldexp", _) => (Floats, &[Scalar::I32]),
        ("rotate" | "simd_and" | "simd_or" | "simd_xor", _) => (Integers, &[]),
        ("extract_bits" | "insert_bits", _) => (Integers, &[Scalar::U32; 2]),
        (_, Function::Shared(_)) => (Floats, &[]),
        (_, Function::Regular(intrinsic)) => (intrinsic.2, &[]),
        _ if name == "simd_broadcast" || name.starts_with("simd_shuffle") => (Numbers, &[Scalar::U16]),
        _ if name.starts_with("simd_") => (Numbers, &[]),
        _ => return None,
    };
    let is_plain = last.is_empty() && !matches!(function, Function::Special(_));
    Some(Signature {
        domain,
        last,
        is_plain,
    })
}

pub fn call(cx: &mut Lowering, call: &Call) -> Result<Value> {
    match FUNCTIONS.get(call.name) {
        Some(Function::Shared(name)) => {
            let arguments = values(cx, call)?;
            maths::call(cx, name, arguments).map_err(|mut error| {
                error.message = error
                    .message
                    .replace(&format!("`{name}`"), &format!("`{}`", call.name));
                error
            })
        }
        Some(Function::Regular(intrinsic)) => {
            let arguments = values(cx, call)?;
            maths::apply(cx, intrinsic, arguments)
        }
        Some(Function::Special(function)) => function(cx, call),
        None => Err(cx.error(format!("`{}` is not declared", call.name))),
    }
}

/// The arguments, read. A list in braces takes the type of the first vector among them.
fn values(cx: &mut Lowering, call: &Call) -> Result<Vec<Value>> {
    let vector = call.arguments.iter().map(Operand::ty).find(|ty| ty.is_vector());
    // As in `min<uint>(a, b)`.
    let explicit = call
        .template_arguments
        .first()
        .and_then(TemplateArgument::as_type);
    let explicit = explicit.filter(|_| signature_of(call.name).is_some_and(|its| its.is_plain));
    let read = |argument: &Operand| match (argument.as_list(), vector) {
        _ if let Some(ty) = explicit => cx.convert(argument.clone(), ty),
        (Some(_), Some(ty)) => cx.convert(argument.clone(), ty),
        _ => cx.arithmetic_value(argument.clone()),
    };
    call.arguments.iter().map(read).collect()
}

fn exact_values<const N: usize>(cx: &mut Lowering, call: &Call) -> Result<[Value; N]> {
    let values = values(cx, call)?;
    exactly(cx, call.name, values)
}

/// `as_type<T>(x)`: the same bytes as another type.
fn as_type(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let [mut value] = exact_values(cx, call)?;
    let Some(to) = call
        .template_arguments
        .first()
        .and_then(TemplateArgument::as_type)
    else {
        return Err(cx.error("`as_type` needs a type, as in `as_type<uint>(x)`"));
    };
    if matches!((&value.ty, to), (Type::Pointer(_), _) | (_, Type::Pointer(_))) {
        return cx.cast(value, to);
    }
    // A packed vector has been read as an ordinary one, which is larger.
    let from = if value.ty.is_vector() && call.arguments[0].ty().is_vector() {
        call.arguments[0].ty()
    } else {
        &value.ty
    }
    .clone();
    cx.check_reinterpretation(&from, to)?;
    let (from_size, to_size) = (cx.size_of(&from)?, cx.size_of(to)?);
    if from_size != to_size {
        return Err(cx.error(format!(
            "`as_type` cannot make a `{to}` of {to_size} bytes from a `{from}` of {from_size}"
        )));
    }
    let is_flat = |ty: &Type| {
        !matches!(ty, Type::Matrix(_)) && ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool)
    };
    if let Some(scalar) = to.scalar().filter(|_| is_flat(&from) && is_flat(to)) {
        let mut parts = cx.builder.reinterpret(&value.parts, scalar);
        parts.resize(to.components() as usize, cx.builder.zero(scalar));
        return Ok(Value::new(to.clone(), parts));
    }
    value.ty = from;
    let copy = cx.private_copy("a temporary", value)?;
    let address = cx.address_of(&copy)?;
    cx.load(Lvalue::in_memory(&to.clone().into(), address, cx.span))
}
