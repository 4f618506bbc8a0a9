//! The methods, members and indexing of buffers and textures.

mod buffers;
mod sampling;
mod textures;

use warpweft_ir::Scalar;

pub use self::sampling::sample_combined;
pub use self::textures::Texture;

use self::buffers::Buffer;
use super::bindings::Bindings;
use super::types::{self, Class};
use crate::semantic::{Call, Failure, Lowering, Operand, Result, Type, Value};

pub fn call_method(
    cx: &mut Lowering,
    bindings: &Bindings,
    object: &Value,
    receiver: &str,
    call: &Call,
) -> Result<Value> {
    let methods = match types::class_of(&object.ty) {
        Some(Class::Buffer { kind, writable }) => {
            let buffer = Buffer::new(cx, bindings, object, kind, writable)?;
            if buffer.methods().contains(&call.name) {
                return buffer.call(cx, call);
            }
            buffer.methods()
        }
        Some(Class::Texture(_)) => {
            let texture = Texture::of(cx, object)?;
            if texture.methods().contains(&call.name) {
                return texture.call(cx, call);
            }
            texture.methods()
        }
        _ => Vec::new(),
    };
    let error = cx.error(format!(
        "`{receiver}` is a `{}`, which has no method `{}`",
        object.ty, call.name
    ));
    Err(error.with_suggestion(call.name, methods).into())
}

/// `mips`, or the old compiler's `Length`.
pub fn member(cx: &mut Lowering, bindings: &Bindings, object: &Value, name: &str) -> Result<Value> {
    match (types::class_of(&object.ty), name) {
        (Some(Class::Texture(class)), "mips") if !class.writable => Ok(Value::new(
            types::object(types::LEVELS, Some(object.ty.clone()), 1),
            object.parts.clone(),
        )),
        (Some(Class::Texture(_)), "Length") => {
            let sizes = Texture::of(cx, object)?.sizes(cx, None);
            Ok(Value::new(Type::numeric(Scalar::U32, sizes.len() as u32), sizes))
        }
        (Some(Class::Buffer { kind, writable }), "Length") => {
            let stride = cx.size_of(&types::element_of(&object.ty))?;
            let length = Buffer::new(cx, bindings, object, kind, writable)?.length(cx, stride);
            Ok(Value::new(Type::UINT, [length]))
        }
        _ => Err(cx.error(format!("a `{}` has no member `{name}`", object.ty))),
    }
}

pub fn index(cx: &mut Lowering, bindings: &Bindings, object: Value, index: Value) -> Result<Operand> {
    match types::class_of(&object.ty) {
        Some(Class::Buffer { kind, writable }) => {
            let buffer = Buffer::new(cx, bindings, &object, kind, writable)?;
            if buffer.can_be_indexed() {
                return Ok(buffer.element(cx, index.into())?.into());
            }
        }
        Some(Class::Texture(class)) if class.dimension != warpweft_ir::Dimension::Cube => {
            return Ok(Texture::of(cx, &object)?.texel(cx, object, index)?.into());
        }
        Some(Class::Levels) => {
            let level = integer(cx, &index.into())?;
            let ty = types::object(types::LEVEL, Some(types::element_of(&object.ty)), 2);
            return Ok(Value::new(ty, [object.parts[0], level]).into());
        }
        Some(Class::Level) => {
            let texture = Texture::of(cx, &Value::new(types::element_of(&object.ty), [object.parts[0]]))?;
            let position = cx.convert(index, &texture.position_type())?;
            return Ok(texture.read(cx, &position.parts, Some(object.parts[1])).into());
        }
        _ => {}
    }
    Err(cx.error(format!("a `{}` cannot be indexed", object.ty)))
}

/// An argument as a `uint`.
fn integer(cx: &mut Lowering, argument: &Operand) -> Result<warpweft_ir::Value> {
    Ok(cx.convert(argument.clone(), &Type::UINT)?.parts[0])
}

fn wrong_count(cx: &Lowering, call: &Call, wanted: &str) -> Failure {
    cx.error(format!(
        "here `{}` takes {wanted}, but is given {} arguments",
        call.name,
        call.arguments.len()
    ))
}
