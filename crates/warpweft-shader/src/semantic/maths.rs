//! The intrinsics that both languages have, under HLSL's names, and the means to define more.

use warpweft_ir::{self as ir, Builder, MathFn, Matrix, Scalar, Values};

use super::{Lowering, MatrixType, Result, Type, Value};

/// How an intrinsic turns arguments of one type into its result.
#[derive(Clone, Copy)]
pub enum Definition {
    Math(MathFn),
    /// On each component.
    Each(fn(&mut Builder, &[ir::Value]) -> ir::Value),
    /// From whole vectors to a scalar.
    Reduce(fn(&mut Builder, &[&[ir::Value]]) -> ir::Value),
    /// From whole vectors to a vector.
    Vector(fn(&mut Builder, &[&[ir::Value]]) -> Vec<ir::Value>),
}

/// What an intrinsic computes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    /// Integers are converted.
    Floats,
    /// A `bool` is converted.
    Numbers,
    /// A float is refused.
    Integers,
}

/// A name, its number of arguments, and its meaning.
pub type Intrinsic = (&'static str, usize, Domain, Definition);

use Definition::{Each, Math, Reduce, Vector};
use Domain::{Floats, Numbers};

const SHARED: &[Intrinsic] = &[
    ("sin", 1, Floats, Math(MathFn::Sin)),
    ("cos", 1, Floats, Math(MathFn::Cos)),
    ("tan", 1, Floats, Math(MathFn::Tan)),
    ("asin", 1, Floats, Math(MathFn::Asin)),
    ("acos", 1, Floats, Math(MathFn::Acos)),
    ("atan", 1, Floats, Math(MathFn::Atan)),
    ("atan2", 2, Floats, Math(MathFn::Atan2)),
    ("sinh", 1, Floats, Math(MathFn::Sinh)),
    ("cosh", 1, Floats, Math(MathFn::Cosh)),
    ("tanh", 1, Floats, Math(MathFn::Tanh)),
    ("asinh", 1, Floats, Math(MathFn::Asinh)),
    ("acosh", 1, Floats, Math(MathFn::Acosh)),
    ("atanh", 1, Floats, Math(MathFn::Atanh)),
    ("exp", 1, Floats, Math(MathFn::Exp)),
    ("exp2", 1, Floats, Math(MathFn::Exp2)),
    ("log", 1, Floats, Math(MathFn::Log)),
    ("log2", 1, Floats, Math(MathFn::Log2)),
    ("log10", 1, Floats, Math(MathFn::Log10)),
    ("pow", 2, Floats, Math(MathFn::Pow)),
    ("rsqrt", 1, Floats, Math(MathFn::Rsqrt)),
    ("fmod", 2, Floats, Math(MathFn::Fmod)),
    ("sqrt", 1, Floats, Each(|b, x| b.sqrt(x[0]))),
    ("floor", 1, Floats, Each(|b, x| b.floor(x[0]))),
    ("ceil", 1, Floats, Each(|b, x| b.ceil(x[0]))),
    ("trunc", 1, Floats, Each(|b, x| b.trunc(x[0]))),
    ("abs", 1, Numbers, Each(|b, x| b.abs(x[0]))),
    ("min", 2, Numbers, Each(|b, x| b.min(x[0], x[1]))),
    ("max", 2, Numbers, Each(|b, x| b.max(x[0], x[1]))),
    ("clamp", 3, Numbers, Each(|b, x| b.clamp(x[0], x[1], x[2]))),
    ("saturate", 1, Floats, Each(|b, x| b.saturate(x[0]))),
    ("lerp", 3, Floats, Each(|b, x| b.lerp(x[0], x[1], x[2]))),
    ("step", 2, Floats, Each(|b, x| b.step(x[0], x[1]))),
    (
        "smoothstep",
        3,
        Floats,
        Each(|b, x| b.smoothstep(x[0], x[1], x[2])),
    ),
    ("fma", 3, Floats, Each(|b, x| b.fma(x[0], x[1], x[2]))),
    ("detach", 1, Floats, Each(|b, x| b.detach(x[0]))),
    (
        "with_derivative",
        2,
        Floats,
        Each(|b, x| b.with_derivative(x[0], x[1])),
    ),
    ("isnan", 1, Floats, Each(|b, x| b.is_nan(x[0]))),
    ("isinf", 1, Floats, Each(|b, x| b.is_infinite(x[0]))),
    ("isfinite", 1, Floats, Each(|b, x| b.is_finite(x[0]))),
    ("dot", 2, Numbers, Reduce(|b, v| b.dot(v[0], v[1]))),
    ("length", 1, Floats, Reduce(|b, v| b.magnitude(v[0]))),
    ("distance", 2, Floats, Reduce(|b, v| b.distance(v[0], v[1]))),
    ("normalize", 1, Floats, Vector(|b, v| b.normalize(v[0]))),
    ("reflect", 2, Floats, Vector(|b, v| b.reflect(v[0], v[1]))),
    (
        "faceforward",
        3,
        Floats,
        Vector(|b, v| b.face_forward(v[0], v[1], v[2])),
    ),
];

/// Those whose arguments have rules of their own.
const IRREGULAR: [&str; 6] = ["any", "all", "cross", "refract", "transpose", "determinant"];

pub fn names() -> impl Iterator<Item = &'static str> {
    SHARED.iter().map(|intrinsic| intrinsic.0).chain(IRREGULAR)
}

/// Calls one of the [`names`].
pub fn call(cx: &mut Lowering, name: &str, arguments: Vec<Value>) -> Result<Value> {
    if let Some(intrinsic) = SHARED.iter().find(|intrinsic| intrinsic.0 == name) {
        return apply(cx, intrinsic, arguments);
    }
    match name {
        "any" | "all" => {
            let [vector] = exactly(cx, name, arguments)?;
            cx.common_type_of_values(std::slice::from_ref(&vector))?;
            let combine = if name == "any" { Builder::any } else { Builder::all };
            Ok(Value::new(Type::BOOL, [combine(&mut cx.builder, &vector.parts)]))
        }
        "cross" => {
            let sides: [Value; 2] = exactly(cx, name, arguments)?;
            let ty = Type::Vector(scalar_in(Floats, &cx.common_type_of_values(&sides)?), 3);
            let [a, b] = sides.map(|side| cx.convert_numeric(side, &ty, false));
            Ok(Value::new(ty, cx.builder.cross(&a?.parts, &b?.parts)))
        }
        "refract" => {
            let [incident, normal, eta] = exactly(cx, name, arguments)?;
            let (ty, vectors) = unify(cx, vec![incident, normal], true)?;
            let eta = cx.convert_numeric(eta, &Type::Scalar(scalar_in(Floats, &ty)), false)?;
            Ok(Value::new(
                ty,
                cx.builder
                    .refract(&vectors[0].parts, &vectors[1].parts, eta.parts[0]),
            ))
        }
        _ => {
            let [matrix] = exactly(cx, name, arguments)?;
            of_matrix(cx, name, matrix)
        }
    }
}

/// `transpose` or `determinant`. Neither minds whether the parts are rows or columns.
fn of_matrix(cx: &mut Lowering, name: &str, value: Value) -> Result<Value> {
    let Type::Matrix(ty @ MatrixType { vectors, length, .. }) = value.ty else {
        return Err(cx.error(format!("`{name}` needs a matrix, not a `{}`", value.ty)));
    };
    let as_matrix = |value: &Value| Matrix::from_columns(vectors as usize, length as usize, &value.parts[..]);
    if name == "transpose" {
        let ty = Type::Matrix(MatrixType {
            vectors: length,
            length: vectors,
            ..ty
        });
        return Ok(Value::new(ty, as_matrix(&value).transposed().elements));
    }
    if vectors != length {
        return Err(cx.error(format!("`{name}` needs a square matrix, not a `{}`", value.ty)));
    }
    let scalar = scalar_in(Floats, &value.ty);
    let ty = value.ty.with_scalar(scalar);
    let value = cx.convert_numeric(value, &ty, true)?;
    Ok(Value::new(
        Type::Scalar(scalar),
        [cx.builder.determinant(&as_matrix(&value))],
    ))
}

/// Calls an intrinsic from a table like the shared one.
pub fn apply(cx: &mut Lowering, intrinsic: &Intrinsic, arguments: Vec<Value>) -> Result<Value> {
    let &(name, count, domain, definition) = intrinsic;
    check_count(cx, name, arguments.len(), count)?;
    let (ty, arguments) = unify(cx, arguments, domain == Floats)?;
    let is_refused = match definition {
        Reduce(_) | Vector(_) => {
            matches!(ty, Type::Matrix(matrix) if matrix.vectors > 1 && matrix.length > 1)
        }
        _ => domain == Domain::Integers && ty.scalar().is_some_and(Scalar::is_float),
    };
    if is_refused {
        return Err(cx.error(format!("`{name}` cannot take a `{ty}`")));
    }
    let vectors: Vec<&[ir::Value]> = arguments.iter().map(|argument| &argument.parts[..]).collect();
    Ok(match definition {
        Math(function) => map(cx, &ty, &arguments, |builder, operands| {
            builder.math(function, operands)
        }),
        Each(function) => map(cx, &ty, &arguments, function),
        Reduce(function) => {
            let result = function(&mut cx.builder, &vectors);
            Value::new(Type::Scalar(cx.builder.type_of(result)), [result])
        }
        Vector(function) => Value::new(ty, function(&mut cx.builder, &vectors)),
    })
}

/// Fails unless a built-in is given as many arguments as it takes.
pub fn check_count(cx: &Lowering, name: &str, given: usize, wanted: usize) -> Result<()> {
    if given == wanted {
        return Ok(());
    }
    let plural = if wanted == 1 { "" } else { "s" };
    Err(cx.error(format!(
        "`{name}` takes {wanted} argument{plural}, but is given {given}"
    )))
}

/// The arguments of a built-in that takes `N`.
pub fn exactly<T, const N: usize>(cx: &Lowering, name: &str, arguments: Vec<T>) -> Result<[T; N]> {
    check_count(cx, name, arguments.len(), N)?;
    arguments
        .try_into()
        .map_err(|_| cx.error(format!("`{name}` takes {N} arguments")))
}

/// Converts arguments to their common type, which is never `bool`, and with `want_float` never an integer.
pub fn unify(cx: &mut Lowering, arguments: Vec<Value>, want_float: bool) -> Result<(Type, Vec<Value>)> {
    let common = cx.common_type_of_values(&arguments)?;
    let ty = common.with_scalar(scalar_in(if want_float { Floats } else { Numbers }, &common));
    let is_explicit = !cx.rules.reshapes;
    let converted = arguments
        .into_iter()
        .map(|argument| cx.convert_numeric(argument, &ty, is_explicit));
    let converted = converted.collect::<Result<_>>()?;
    Ok((ty, converted))
}

fn scalar_in(domain: Domain, ty: &Type) -> Scalar {
    match ty.scalar().unwrap_or(Scalar::F32) {
        scalar if domain == Floats && !scalar.is_float() => Scalar::F32,
        Scalar::Bool => Scalar::I32,
        scalar => scalar,
    }
}

/// Applies a function to each component of arguments that have the shape of `ty`. The result has that shape,
/// and the scalar that the function gives.
pub fn map(
    cx: &mut Lowering,
    ty: &Type,
    arguments: &[Value],
    mut function: impl FnMut(&mut Builder, &[ir::Value]) -> ir::Value,
) -> Value {
    let component = |index: usize| {
        let operands: Values = arguments.iter().map(|argument| argument.parts[index]).collect();
        function(&mut cx.builder, &operands)
    };
    let parts: Values = (0..ty.components() as usize).map(component).collect();
    Value::new(ty.with_scalar(cx.builder.type_of(parts[0])), parts)
}
