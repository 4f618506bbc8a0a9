//! HLSL's built-in types.

use warpweft_ir::{Dimension, Scalar, TextureType};

use crate::reflection::BufferKind;
use crate::semantic::{Lowering, Result, TemplateArgument, Type};
use crate::syntax::legacy_type;

/// What an object type is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Buffer {
        kind: BufferKind,
        writable: bool,
    },
    Texture(TextureClass),
    Sampler,
    /// Shader Model 3's `sampler2D`: a texture and its sampler.
    Combined(Dimension),
    /// `texture.mips`
    Levels,
    /// `texture.mips[level]`, whose second part is the level.
    Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureClass {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub writable: bool,
}

impl TextureClass {
    /// How many numbers name a texel of one level.
    pub fn coordinates(self) -> u32 {
        self.dimension.axes() as u32 + u32::from(self.arrayed)
    }

    pub fn with_texel(self, texel: &Type) -> TextureType {
        let texel = texel.scalar().map_or(Scalar::F32, Scalar::widened);
        let texel = if texel == Scalar::Bool { Scalar::U32 } else { texel };
        TextureType {
            dimension: self.dimension,
            arrayed: self.arrayed,
            texel,
        }
    }
}

const fn buffer(kind: BufferKind, writable: bool) -> Class {
    Class::Buffer { kind, writable }
}

const fn texture(dimension: Dimension, arrayed: bool, writable: bool) -> Class {
    Class::Texture(TextureClass {
        dimension,
        arrayed,
        writable,
    })
}

pub const LEVELS: &str = "the mip levels of a texture";
pub const LEVEL: &str = "a mip level";

const OBJECTS: &[(&str, Class)] = &[
    ("StructuredBuffer", buffer(BufferKind::Structured, false)),
    ("RWStructuredBuffer", buffer(BufferKind::Structured, true)),
    ("AppendStructuredBuffer", buffer(BufferKind::Append, true)),
    ("ConsumeStructuredBuffer", buffer(BufferKind::Consume, false)),
    ("Buffer", buffer(BufferKind::Typed, false)),
    ("RWBuffer", buffer(BufferKind::Typed, true)),
    ("ByteAddressBuffer", buffer(BufferKind::Bytes, false)),
    ("RWByteAddressBuffer", buffer(BufferKind::Bytes, true)),
    ("Texture1D", texture(Dimension::D1, false, false)),
    ("Texture1DArray", texture(Dimension::D1, true, false)),
    ("Texture2D", texture(Dimension::D2, false, false)),
    ("Texture2DArray", texture(Dimension::D2, true, false)),
    ("Texture3D", texture(Dimension::D3, false, false)),
    ("TextureCube", texture(Dimension::Cube, false, false)),
    ("TextureCubeArray", texture(Dimension::Cube, true, false)),
    ("RWTexture1D", texture(Dimension::D1, false, true)),
    ("RWTexture1DArray", texture(Dimension::D1, true, true)),
    ("RWTexture2D", texture(Dimension::D2, false, true)),
    ("RWTexture2DArray", texture(Dimension::D2, true, true)),
    ("RWTexture3D", texture(Dimension::D3, false, true)),
    ("SamplerState", Class::Sampler),
    ("SamplerComparisonState", Class::Sampler),
    ("sampler1D", Class::Combined(Dimension::D1)),
    ("sampler2D", Class::Combined(Dimension::D2)),
    ("sampler3D", Class::Combined(Dimension::D3)),
    ("samplerCUBE", Class::Combined(Dimension::Cube)),
    (LEVELS, Class::Levels),
    (LEVEL, Class::Level),
];

/// The templates that are not objects.
const TEMPLATES: [&str; 4] = ["vector", "matrix", "ConstantBuffer", "TextureBuffer"];

const COMMON_NUMERIC_NAMES: [&str; 14] = [
    "bool", "int", "int2", "int3", "uint", "uint2", "uint3", "half", "float", "float2", "float3", "float4",
    "float4x4", "double",
];

/// The names that a misspelt type is compared with.
pub fn names() -> impl Iterator<Item = &'static str> {
    OBJECTS
        .iter()
        .map(|(name, _)| *name)
        .chain(TEMPLATES)
        .chain(COMMON_NUMERIC_NAMES)
}

fn scalar_named(name: &str, half: Scalar) -> Option<Scalar> {
    Some(match name {
        "bool" => Scalar::Bool,
        "int" | "int32_t" => Scalar::I32,
        "uint" | "uint32_t" | "dword" | "int8_t4_packed" | "uint8_t4_packed" => Scalar::U32,
        "float" | "float32_t" => Scalar::F32,
        "double" | "float64_t" => Scalar::F64,
        "half" | "min16float" | "min10float" => half,
        "min16int" | "min12int" => half.signed(),
        "min16uint" => half.unsigned(),
        "float16_t" => Scalar::F16,
        "int16_t" => Scalar::I16,
        "uint16_t" => Scalar::U16,
        "int64_t" => Scalar::I64,
        "uint64_t" => Scalar::U64,
        _ => return None,
    })
}

/// The old compiler also takes these names in another letter case.
fn object_named(name: &str) -> Option<(&'static str, Class)> {
    let name = match name {
        "sampler" => "SamplerState",
        "texture1D" => "Texture1D",
        "texture" | "texture2D" => "Texture2D",
        "texture3D" => "Texture3D",
        "textureCUBE" => "TextureCube",
        other => other,
    };
    OBJECTS.iter().copied().find(|(known, _)| *known == name)
}

pub fn has(name: &str) -> bool {
    let name = legacy_type(name).unwrap_or(name);
    Type::parse_numeric(name, |word| scalar_named(word, Scalar::F32)).is_some()
        || TEMPLATES.contains(&name)
        || object_named(name).is_some()
}

/// The class of an object type.
pub fn class_of(ty: &Type) -> Option<Class> {
    Some(object_named(ty.as_object()?.name)?.1)
}

/// What a buffer or a texture holds.
pub fn element_of(ty: &Type) -> Type {
    let written = ty
        .as_object()
        .and_then(|object| object.arguments.first()?.as_type());
    match (written, class_of(ty)) {
        (Some(element), _) => element.clone(),
        (None, Some(Class::Buffer { .. })) => Type::UINT,
        (None, _) => Type::Vector(Scalar::F32, 4),
    }
}

/// The 1D texture that has the elements of a typed buffer.
pub fn row_of_texels(cx: &Lowering, buffer: &Type, writable: bool) -> Result<Type> {
    let element = element_of(buffer);
    if !is_texel(&element) {
        return Err(cx.unsupported(format_args!("a format for a `{buffer}`")));
    }
    Ok(object(
        if writable { "RWTexture1D" } else { "Texture1D" },
        Some(element),
        1,
    ))
}

fn is_texel(ty: &Type) -> bool {
    (1..=4).contains(&ty.components()) && ty.scalar().is_some_and(|its| its.size() < 8)
}

/// An object type with at most one argument.
pub fn object(name: &'static str, argument: Option<Type>, handles: u32) -> Type {
    Type::object(name, argument.into_iter().map(Into::into).collect(), handles)
}

pub fn resolve(cx: &mut Lowering, name: &str, arguments: &[TemplateArgument]) -> Result<Type> {
    let (name, half) = (legacy_type(name).unwrap_or(name), cx.rules.half);
    let ty = if let Some(numeric) = Type::parse_numeric(name, |word| scalar_named(word, half)) {
        Some(numeric).filter(|_| arguments.is_empty())
    } else if let Some((name, class)) = object_named(name) {
        resolve_object(cx, name, class, arguments)?
    } else if name == "vector" || name == "matrix" {
        resolve_shape(cx, name == "matrix", arguments)
    } else if let [TemplateArgument::Type(contents)] = arguments {
        // A `ConstantBuffer<T>` is a constant of type `T`.
        Some(contents.ty.clone())
    } else {
        None
    };
    ty.ok_or_else(|| {
        let list = crate::semantic::comma_list(arguments);
        cx.error(if list.is_empty() {
            format!("`{name}` needs an element type")
        } else {
            format!("`{name}<{list}>` is not a type")
        })
    })
}

fn resolve_shape(cx: &Lowering, is_matrix: bool, arguments: &[TemplateArgument]) -> Option<Type> {
    let scalar = match arguments.first().map(TemplateArgument::as_type) {
        None => Scalar::F32,
        Some(Some(&Type::Scalar(scalar))) => scalar,
        Some(_) => return None,
    };
    let size = |position: usize| {
        let size = arguments
            .get(position)
            .map_or(Some(4), TemplateArgument::as_integer)?;
        (1..=4).contains(&size).then_some(size as u32)
    };
    match (is_matrix, arguments.len()) {
        (false, ..=2) => Some(Type::Vector(scalar, size(1)?)),
        (true, ..=3) => Some(cx.rules.matrix_type(scalar, size(1)?, size(2)?)),
        _ => None,
    }
}

fn resolve_object(
    cx: &mut Lowering,
    name: &'static str,
    class: Class,
    arguments: &[TemplateArgument],
) -> Result<Option<Type>> {
    let holds_texels = matches!(
        class,
        Class::Texture(_)
            | Class::Buffer {
                kind: BufferKind::Typed,
                ..
            }
    );
    let holds_structs =
        matches!(class, Class::Buffer { kind, .. } if kind != BufferKind::Bytes) && !holds_texels;
    let element = match arguments {
        [] if holds_texels => Some(Type::Vector(Scalar::F32, 4)),
        [] if !holds_structs => None,
        [TemplateArgument::Type(element)] if holds_texels || holds_structs => Some(element.ty.clone()),
        _ => return Ok(None),
    };
    if let Some(element) = &element {
        let is_refused = match class {
            Class::Texture(_) => !is_texel(element),
            _ => cx.contents(element)?.handles || cx.size_of(element)? == 0,
        };
        if is_refused {
            return Err(cx.unsupported(format_args!("a `{name}` of `{element}`")));
        }
    }
    Ok(Some(object(
        name,
        element,
        if matches!(class, Class::Combined(_)) { 2 } else { 1 },
    )))
}
