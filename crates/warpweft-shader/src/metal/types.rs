//! Metal's built-in types.

use warpweft_ir::{Dimension, Scalar, TextureType};

use crate::semantic::{Lowering, MatrixType, Result, TemplateArgument, Type};

pub const SAMPLER: &str = "sampler";
pub const LOG: &str = "os_log";

const SCALARS: &[(&str, Scalar)] = &[
    ("bool", Scalar::Bool),
    ("char", Scalar::I8),
    ("uchar", Scalar::U8),
    ("short", Scalar::I16),
    ("ushort", Scalar::U16),
    ("int", Scalar::I32),
    ("uint", Scalar::U32),
    ("long", Scalar::I64),
    ("ulong", Scalar::U64),
    ("half", Scalar::F16),
    ("bfloat", Scalar::BF16),
    ("float", Scalar::F32),
];

/// Names that have no vector forms.
const SCALAR_ALIASES: &[(&str, Scalar)] = &[
    ("signed char", Scalar::I8),
    ("int8_t", Scalar::I8),
    ("uint8_t", Scalar::U8),
    ("int16_t", Scalar::I16),
    ("uint16_t", Scalar::U16),
    ("int32_t", Scalar::I32),
    ("uint32_t", Scalar::U32),
    ("int64_t", Scalar::I64),
    ("uint64_t", Scalar::U64),
    ("ptrdiff_t", Scalar::I64),
    ("intptr_t", Scalar::I64),
    ("size_t", Scalar::U64),
    ("uintptr_t", Scalar::U64),
];

const TEMPLATES: [&str; 5] = ["vec", "packed_vec", "matrix", "atomic", "_atomic"];

/// Each with its dimension, and whether it is an array.
const TEXTURES: &[(&str, Dimension, bool)] = &[
    ("texture1d", Dimension::D1, false),
    ("texture1d_array", Dimension::D1, true),
    ("texture_buffer", Dimension::D1, false),
    ("texture2d", Dimension::D2, false),
    ("texture2d_array", Dimension::D2, true),
    ("texture3d", Dimension::D3, false),
    ("texturecube", Dimension::Cube, false),
    ("texturecube_array", Dimension::Cube, true),
    ("depth2d", Dimension::D2, false),
    ("depth2d_array", Dimension::D2, true),
    ("depthcube", Dimension::Cube, false),
    ("depthcube_array", Dimension::Cube, true),
];

/// In the order of the header's `enum class access`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Sample,
    Read,
    Write,
    ReadWrite,
}

const ACCESSES: [(Access, &str); 4] = [
    (Access::Sample, "access::sample"),
    (Access::Read, "access::read"),
    (Access::Write, "access::write"),
    (Access::ReadWrite, "access::read_write"),
];

impl Access {
    pub fn name(self) -> &'static str {
        ACCESSES[self as usize].1
    }

    fn of(argument: &TemplateArgument) -> Option<Self> {
        Some(ACCESSES.get(usize::try_from(argument.as_integer()?).ok()?)?.0)
    }
}

/// What a texture's type says.
#[derive(Clone, Copy, Debug)]
pub struct Texture {
    pub dimension: Dimension,
    pub is_array: bool,
    pub is_depth: bool,
    pub component: Scalar,
    pub access: Access,
}

impl Texture {
    pub fn of(ty: &Type) -> Option<Self> {
        let object = ty.as_object()?;
        let &(name, dimension, is_array) = TEXTURES.iter().find(|(name, ..)| *name == object.name)?;
        let [component, access] = &object.arguments[..] else {
            return None;
        };
        let (component, access) = (component.as_type()?.scalar()?, Access::of(access)?);
        Some(Self {
            dimension,
            is_array,
            is_depth: name.starts_with("depth"),
            component,
            access,
        })
    }

    pub fn ir_type(self) -> TextureType {
        TextureType {
            dimension: self.dimension,
            arrayed: self.is_array,
            texel: self.component.widened(),
        }
    }

    pub fn can_write(self) -> bool {
        matches!(self.access, Access::Write | Access::ReadWrite)
    }

    pub fn channels(self) -> u8 {
        if self.is_depth { 1 } else { 4 }
    }
}

fn scalar_in(table: &[(&str, Scalar)], name: &str) -> Option<Scalar> {
    table
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, scalar)| *scalar)
}

/// A type that takes no template arguments.
fn plain(name: &str) -> Option<Type> {
    if let Some(scalar) = scalar_in(SCALAR_ALIASES, name) {
        return Some(Type::Scalar(scalar));
    }
    if let Some(scalar) = name.strip_prefix("atomic_") {
        return atomic(scalar_in(SCALARS, scalar)?);
    }
    // `simd/simd.h` has these spellings, for headers that the host's code shares.
    let shared = ["simd_", "vector_", "matrix_"]
        .into_iter()
        .find_map(|prefix| name.strip_prefix(prefix));
    let name = shared.unwrap_or(name);
    let packed = name.strip_prefix("packed_");
    match (
        Type::parse_numeric(packed.unwrap_or(name), |name| scalar_in(SCALARS, name))?,
        packed,
    ) {
        (Type::Vector(scalar, count @ 2..), Some(_)) => Some(Type::Packed(scalar, count)),
        (Type::Matrix(shape), None) => matrix(shape.scalar, shape.vectors, shape.length),
        (Type::Vector(scalar, 1), None) => shared.map(|_| Type::Scalar(scalar)),
        (scalar @ Type::Scalar(_), None) => shared.is_none().then_some(scalar),
        (vector, None) => Some(vector),
        _ => None,
    }
}

fn atomic(scalar: Scalar) -> Option<Type> {
    match scalar {
        Scalar::Bool => Some(Type::Atomic(Scalar::U32)),
        _ => (scalar.size() >= 4).then_some(Type::Atomic(scalar)),
    }
}

fn matrix(scalar: Scalar, vectors: u32, length: u32) -> Option<Type> {
    let is_valid = scalar.is_float() && vectors >= 2 && length >= 2;
    is_valid.then_some(Type::Matrix(MatrixType {
        scalar,
        vectors,
        length,
        is_transposed: false,
    }))
}

pub fn has(name: &str) -> bool {
    plain(name).is_some()
        || [SAMPLER, LOG].contains(&name)
        || TEMPLATES.contains(&name)
        || TEXTURES.iter().any(|its| its.0 == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    const COMMON: [&str; 12] = [
        "float2", "float3", "float4", "half2", "half3", "half4", "uint2", "uint3", "int2", "float3x3",
        "float4x4", SAMPLER,
    ];
    let scalars = SCALARS.iter().chain(SCALAR_ALIASES).map(|its| its.0);
    scalars.chain(TEXTURES.iter().map(|its| its.0)).chain(COMMON)
}

pub fn resolve(cx: &Lowering, name: &str, arguments: &[TemplateArgument]) -> Result<Type> {
    let plain_object = [SAMPLER, LOG]
        .into_iter()
        .find(|&its| its == name && arguments.is_empty());
    let ty = if let Some(name) = plain_object {
        Some(Type::object(name, Vec::new(), 1))
    } else if arguments.is_empty() {
        plain(name)
    } else {
        instance(name, arguments)
    };
    ty.ok_or_else(|| match arguments {
        [] => cx.error(format!("`{name}` needs template arguments")),
        _ => cx.error(format!(
            "there is no `{name}<{}>`",
            crate::semantic::comma_list(arguments)
        )),
    })
}

fn instance(name: &str, arguments: &[TemplateArgument]) -> Option<Type> {
    let &Type::Scalar(scalar) = arguments[0].as_type()? else {
        return None;
    };
    let count = |argument: &TemplateArgument| {
        argument
            .as_integer()
            .filter(|count| (1..=4).contains(count))
            .map(|count| count as u32)
    };
    match (name, &arguments[1..]) {
        ("vec", [length]) if matches!(length.as_integer(), Some(8 | 16 | 32 | 64)) => {
            Some(Type::Vector(scalar, length.as_integer()? as u32))
        }
        ("vec", [length]) => Some(Type::Vector(scalar, count(length)?)),
        ("packed_vec", [length]) => Some(Type::Packed(scalar, count(length)?)),
        ("matrix", [columns]) => matrix(scalar, count(columns)?, count(columns)?),
        ("matrix", [columns, rows]) => matrix(scalar, count(columns)?, count(rows)?),
        ("atomic" | "_atomic", []) => atomic(scalar),
        (_, rest) => {
            let name = TEXTURES.iter().find(|its| its.0 == name)?.0;
            let default = if name == "texture_buffer" {
                Access::Read
            } else {
                Access::Sample
            };
            let access = rest.first().map_or(Some(default), Access::of)?;
            let arguments = vec![
                Type::Scalar(scalar).into(),
                TemplateArgument::Named(access.name(), access as i32),
            ];
            let is_valid = matches!(scalar.size(), 2 | 4) && scalar != Scalar::BF16;
            is_valid.then(|| Type::object(name, arguments, 1))
        }
    }
}
