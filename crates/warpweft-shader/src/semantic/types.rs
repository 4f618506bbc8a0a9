//! The types of both languages.

use std::fmt;
use std::rc::Rc;

use warpweft_ir::{Constant, Scalar};

use super::spelling::Spelling;
use crate::syntax::ast::{AddressSpace, Name};

/// A type, without its qualifiers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u32),
    /// Metal's `packed_float3`: a vector that is aligned like its components.
    Packed(Scalar, u32),
    Matrix(MatrixType),
    /// A length of zero is one that the source left out.
    Array(Rc<Type>, u32),
    Struct(StructType),
    Enum(EnumType),
    Pointer(Rc<Qualified>),
    /// Only declarations have this type. An expression that names a reference is an lvalue.
    Reference(Rc<Qualified>),
    Atomic(Scalar),
    /// A texture, a sampler or an HLSL buffer.
    Object(Rc<Object>),
    Function {
        /// `None` if the function's body decides.
        result: Option<Rc<Type>>,
        parameters: Rc<[Qualified]>,
    },
    Lambda(usize),
    /// The name of a function, as an argument. Calls are inlined, so the type tells which function it is.
    FunctionName(usize),
    /// The type of `nullptr`.
    Null,
    /// The type of a string literal.
    Text,
    /// The type of `{a, b}`, until it initialises something.
    List,
}

/// A matrix, seen as the vectors that `m[i]` gives: rows in HLSL, columns in Metal.
///
/// Its parts are those vectors, one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixType {
    pub scalar: Scalar,
    pub vectors: u32,
    pub length: u32,
    /// Whether memory holds the transpose, as for HLSL's `column_major`.
    pub is_transposed: bool,
}

/// One struct, or one instance of a struct template.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    pub(super) id: usize,
    pub name: Rc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EnumType {
    pub(super) id: usize,
    pub name: Name,
    pub underlying: Scalar,
    pub is_scoped: bool,
}

/// A type that only its dialect understands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub name: &'static str,
    pub arguments: Vec<TemplateArgument>,
    /// The parts of a value, each a resource's id as a `u32`: one, or two for a buffer with a counter.
    pub handles: u32,
}

/// A type with its qualifiers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Qualified {
    pub ty: Type,
    pub is_const: bool,
    pub is_volatile: bool,
    pub spelling: Spelling,
    /// Set on what a `&&` refers to.
    pub is_expiring: bool,
    pub space: Option<AddressSpace>,
}

/// What a template parameter is bound to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TemplateArgument {
    Type(Qualified),
    /// An integer, `bool` or enumerator, with its type.
    Value(Type, Constant),
    /// A built-in type's enumerator, with its name.
    Named(&'static str, i32),
    /// A template without arguments, by its index among the generics.
    Template(usize),
    /// A function's name, by its index among those that are arguments.
    Function(usize),
}

impl Type {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub const INT: Self = Self::Scalar(Scalar::I32);
    pub const UINT: Self = Self::Scalar(Scalar::U32);
    pub const FLOAT: Self = Self::Scalar(Scalar::F32);

    /// A scalar if `count` is one, else a vector.
    pub fn numeric(scalar: Scalar, count: u32) -> Self {
        if count == 1 {
            Self::Scalar(scalar)
        } else {
            Self::Vector(scalar, count)
        }
    }

    /// Reads a name like `float`, `float3` or `float3x4`, given the meaning of its first word.
    pub fn parse_numeric(name: &str, scalar_named: impl Fn(&str) -> Option<Scalar>) -> Option<Self> {
        if let Some(scalar) = scalar_named(name) {
            return Some(Self::Scalar(scalar));
        }
        let count = |digit: u8| u32::from(digit - b'0');
        match *name.as_bytes() {
            [.., vectors @ b'1'..=b'4', b'x', length @ b'1'..=b'4'] => Some(Self::Matrix(MatrixType {
                scalar: scalar_named(&name[..name.len() - 3])?,
                vectors: count(vectors),
                length: count(length),
                is_transposed: false,
            })),
            [.., length @ b'1'..=b'4'] => Some(Self::Vector(
                scalar_named(&name[..name.len() - 1])?,
                count(length),
            )),
            _ => None,
        }
    }

    /// The component type of a scalar, vector or matrix.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) | Self::Packed(scalar, _) => Some(scalar),
            Self::Matrix(matrix) => Some(matrix.scalar),
            _ => None,
        }
    }

    /// The number of components of a scalar, vector or matrix; zero for anything else.
    pub fn components(&self) -> u32 {
        match *self {
            Self::Scalar(_) => 1,
            Self::Vector(_, count) | Self::Packed(_, count) => count,
            Self::Matrix(matrix) => matrix.vectors * matrix.length,
            _ => 0,
        }
    }

    /// The same shape with another component type.
    pub fn with_scalar(&self, scalar: Scalar) -> Self {
        match *self {
            Self::Vector(_, count) | Self::Packed(_, count) => Self::Vector(scalar, count),
            Self::Matrix(matrix) => Self::Matrix(MatrixType { scalar, ..matrix }),
            _ => Self::Scalar(scalar),
        }
    }

    /// Whether it is one integer, which a `bool` is not.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.is_integer())
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Self::Vector(..) | Self::Packed(..))
    }

    pub fn is_callable(&self) -> bool {
        matches!(self, Self::Struct(_) | Self::Lambda(_) | Self::FunctionName(_))
    }

    pub fn is_function_pointer(&self) -> bool {
        matches!(self, Self::Pointer(pointee) if matches!(pointee.ty, Self::Function { .. }))
    }

    pub fn is_numeric(&self) -> bool {
        self.scalar().is_some()
    }

    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn object(name: &'static str, arguments: Vec<TemplateArgument>, handles: u32) -> Self {
        Self::Object(Rc::new(Object {
            name,
            arguments,
            handles,
        }))
    }

    pub fn pointer_to(pointee: Qualified) -> Self {
        Self::Pointer(Rc::new(pointee))
    }

    pub fn reference_to(referent: Qualified) -> Self {
        Self::Reference(Rc::new(referent))
    }

    /// How many pointers, references, arrays and parameters the type is written with.
    pub fn complexity(&self) -> usize {
        match self {
            Self::Array(element, _) => 1 + element.complexity(),
            Self::Pointer(inner) | Self::Reference(inner) => 1 + inner.ty.complexity(),
            Self::Function { result, parameters } => {
                let types = parameters.iter().map(|its| &its.ty).chain(result.as_deref());
                types.map(|ty| 1 + ty.complexity()).sum()
            }
            _ => 0,
        }
    }

    /// What an array of any rank is made of, or else the type itself.
    pub fn innermost(&self) -> &Self {
        let mut ty = self;
        while let Self::Array(element, _) = ty {
            ty = element;
        }
        ty
    }

    /// Whether the two differ at most in how they lie in memory, so that their values have the same parts.
    pub fn has_same_parts(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Vector(a, m) | Self::Packed(a, m), Self::Vector(b, n) | Self::Packed(b, n)) => {
                (a, m) == (b, n)
            }
            (Self::Matrix(a), Self::Matrix(b)) => {
                (a.scalar, a.vectors, a.length) == (b.scalar, b.vectors, b.length)
            }
            (Self::Array(a, m), Self::Array(b, n)) => m == n && a.has_same_parts(b),
            _ => self == other,
        }
    }
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self {
            ty,
            is_const: false,
            is_volatile: false,
            spelling: Spelling::default(),
            is_expiring: false,
            space: None,
        }
    }
}

impl Qualified {
    /// Another type with the same qualifiers.
    pub fn with_type(&self, ty: Type) -> Self {
        Self { ty, ..self.clone() }
    }

    /// What a reference refers to, or else the type itself.
    pub fn referent(&self) -> &Self {
        match &self.ty {
            Type::Reference(referent) => referent,
            _ => self,
        }
    }

    /// Whether an object of this type cannot be written.
    pub fn is_read_only(&self) -> bool {
        self.is_const || self.space == Some(AddressSpace::Constant)
    }
}

impl TemplateArgument {
    pub fn as_type(&self) -> Option<&Type> {
        match self {
            Self::Type(qualified) => Some(&qualified.ty),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Value(_, constant) => Some(constant.as_integer()),
            Self::Named(_, number) => Some((*number).into()),
            _ => None,
        }
    }

    /// Equality, in which `1` and `1u` are the same.
    pub fn matches(&self, other: &Self) -> bool {
        self == other || (self.as_integer().is_some() && self.as_integer() == other.as_integer())
    }
}

impl From<Type> for TemplateArgument {
    fn from(ty: Type) -> Self {
        Self::Type(ty.into())
    }
}

/// A scalar's name in the source.
pub fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "char",
        Scalar::U8 => "uchar",
        Scalar::I16 => "short",
        Scalar::U16 => "ushort",
        Scalar::I32 => "int",
        Scalar::U32 => "uint",
        Scalar::I64 => "long",
        Scalar::U64 => "ulong",
        Scalar::F16 => "half",
        Scalar::BF16 => "bfloat",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}

/// An address space's name in Metal.
pub fn space_name(space: AddressSpace) -> &'static str {
    match space {
        AddressSpace::Thread => "thread",
        AddressSpace::Threadgroup => "threadgroup",
        AddressSpace::Device => "device",
        AddressSpace::Constant => "constant",
        AddressSpace::Graphics => "threadgroup_imageblock",
    }
}

/// Items with commas between them.
pub fn comma_list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Scalar(scalar) => f.write_str(scalar_name(*scalar)),
            Self::Vector(scalar, count) => write!(f, "{}{count}", scalar_name(*scalar)),
            Self::Packed(scalar, count) => write!(f, "packed_{}{count}", scalar_name(*scalar)),
            Self::Matrix(its) => write!(f, "{}{}x{}", scalar_name(its.scalar), its.vectors, its.length),
            Self::Array(..) => {
                let (mut element, mut lengths) = (self, String::new());
                while let Self::Array(inner, length) = element {
                    lengths += &if *length == 0 {
                        "[]".to_owned()
                    } else {
                        format!("[{length}]")
                    };
                    element = inner;
                }
                write!(f, "{element}{lengths}")
            }
            Self::Struct(ty) => f.write_str(&ty.name),
            Self::Enum(ty) => f.write_str(&ty.name),
            Self::Pointer(pointee) => write!(f, "{pointee} *"),
            Self::Reference(referent) if referent.is_expiring => write!(f, "{referent} &&"),
            Self::Reference(referent) => write!(f, "{referent} &"),
            Self::Atomic(scalar) => write!(f, "atomic_{}", scalar_name(*scalar)),
            Self::Object(object) if object.arguments.is_empty() => f.write_str(object.name),
            Self::Object(object) => write!(f, "{}<{}>", object.name, comma_list(&object.arguments)),
            Self::Function { parameters, .. } => write!(f, "function({})", comma_list(parameters.iter())),
            Self::Lambda(_) => f.write_str("lambda"),
            Self::FunctionName(_) => f.write_str("function"),
            Self::Null => f.write_str("nullptr_t"),
            Self::Text => f.write_str("string"),
            Self::List => f.write_str("{...}"),
        }
    }
}

impl fmt::Display for Qualified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_const {
            f.write_str("const ")?;
        }
        if let Some(space) = self.space {
            write!(f, "{} ", space_name(space))?;
        }
        self.ty.fmt(f)
    }
}

impl fmt::Display for TemplateArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type(ty) => ty.fmt(f),
            Self::Value(Type::Enum(ty), constant) => write!(f, "{}({constant})", ty.name),
            Self::Value(_, constant) => constant.fmt(f),
            Self::Named(name, _) => f.write_str(name),
            Self::Template(_) => f.write_str("template"),
            Self::Function(_) => f.write_str("function"),
        }
    }
}
