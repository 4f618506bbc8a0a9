//! The run-time description of a kernel type.

use std::fmt;
use std::sync::Arc;

use warpweft_ir::{Layout, Scalar, Shape};

use super::Footprint;

/// A type, with its device layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    /// The name of a struct, enum, variant or handle.
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    pub kind: Kind,
    /// The components of a vector or quaternion, the columns of a matrix, the fields of a struct or tuple,
    /// or the tag of an enum followed by a struct for each variant.
    pub fields: Arc<[Field]>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Scalar(Scalar),
    Vector,
    Matrix,
    Quaternion,
    Tuple,
    Struct,
    /// With each variant's discriminant, whose low 32 bits are its tag. Variants do not overlap, so that the
    /// fields of a local enum can live in registers.
    Enum(Arc<[i64]>),
    Array(Arc<Type>, usize),
    Slice(Arc<Type>),
    /// A shared reference. In memory it is a copy of its target, which cannot change while it is borrowed.
    Reference(Arc<Type>),
    MutableReference(Arc<Type>),
    Atomic(Scalar),
    /// Something that exists only while the kernel is compiled: an iterator, a closure or an image.
    Handle,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Empty in a tuple.
    pub name: &'static str,
    pub offset: usize,
    pub ty: Type,
}

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];
const COLUMNS: [&str; 4] = ["x_axis", "y_axis", "z_axis", "w_axis"];

impl Type {
    fn leaf(kind: Kind, size: usize, align: usize) -> Self {
        Self { name: "", size, align, kind, fields: Arc::default() }
    }

    fn in_order(kind: Kind, fields: impl IntoIterator<Item = (&'static str, Self)>) -> Self {
        let mut footprint = Footprint::NONE;
        let place = |(name, ty): (_, Self)| Field { name, offset: footprint.append(ty.footprint()), ty };
        let fields = fields.into_iter().map(place).collect();
        Self { fields, ..Self::leaf(kind, 0, 1) }.sized(footprint.padded())
    }

    fn footprint(&self) -> Footprint {
        Footprint { size: self.size, align: self.align, plain: false }
    }

    pub(crate) fn sized(self, footprint: Footprint) -> Self {
        Self { size: footprint.size, align: footprint.align, ..self }
    }

    pub(crate) fn scalar(scalar: Scalar) -> Self {
        Self::leaf(Kind::Scalar(scalar), scalar.size() as usize, scalar.size() as usize)
    }

    pub(crate) fn atomic(scalar: Scalar) -> Self {
        Self { kind: Kind::Atomic(scalar), ..Self::scalar(scalar) }
    }

    pub(crate) fn vector(scalar: Scalar, count: usize) -> Self {
        Self::in_order(Kind::Vector, COMPONENTS[..count].iter().map(|&name| (name, Self::scalar(scalar))))
    }

    pub(crate) fn quaternion(scalar: Scalar) -> Self {
        Self { kind: Kind::Quaternion, ..Self::vector(scalar, 4) }
    }

    pub(crate) fn matrix(column: &Self) -> Self {
        let names = COLUMNS[..column.fields.len()].iter();
        Self::in_order(Kind::Matrix, names.map(|&name| (name, column.clone())))
    }

    pub(crate) fn tuple(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::in_order(Kind::Tuple, elements.into_iter().map(|ty| ("", ty)))
    }

    pub(crate) fn array(element: Self, length: usize) -> Self {
        let (size, align) = (element.size.saturating_mul(length), element.align);
        Self::leaf(Kind::Array(Arc::new(element), length), size, align)
    }

    pub(crate) fn slice(element: Self) -> Self {
        Self::leaf(Kind::Slice(Arc::new(element)), 0, 1)
    }

    pub(crate) fn reference(target: Self) -> Self {
        let (size, align) = (target.size, target.align);
        Self::leaf(Kind::Reference(Arc::new(target)), size, align)
    }

    pub(crate) fn mutable_reference(target: Self) -> Self {
        Self::leaf(Kind::MutableReference(Arc::new(target)), 0, 1)
    }

    pub(crate) fn handle(name: &'static str) -> Self {
        Self { name, ..Self::leaf(Kind::Handle, 0, 1) }
    }

    pub(crate) fn option(inner: Self) -> Self {
        let mut footprint = Footprint { size: 4, align: 4, plain: false };
        let offset = footprint.append(inner.footprint());
        let variants = vec![("None", 0, vec![]), ("Some", 1, vec![("0", offset, inner)])];
        Self::enumeration("Option", footprint.padded(), variants)
    }

    /// A struct, from each field's name, offset and type.
    pub fn structure(name: &'static str, footprint: Footprint, fields: Members) -> Self {
        let fields = fields.into_iter().map(|(name, offset, ty)| Field { name, offset, ty }).collect();
        Self { name, size: footprint.size, align: footprint.align, kind: Kind::Struct, fields }
    }

    /// An enum, from each variant's name, discriminant and fields. Offsets count from the enum's start.
    pub fn enumeration(
        name: &'static str,
        footprint: Footprint,
        variants: Vec<(&'static str, i64, Members)>,
    ) -> Self {
        let kind = Kind::Enum(variants.iter().map(|variant| variant.1).collect());
        let mut fields = vec![("tag", 0, Self::scalar(Scalar::U32))];
        for (name, _, members) in variants {
            fields.push((name, 0, Self::structure(name, footprint, members)));
        }
        Self { kind, ..Self::structure(name, footprint, fields) }
    }

    /// The layout in memory. What is never stored is an empty struct.
    pub fn layout(&self) -> Layout {
        let narrow = |bytes: usize| u32::try_from(bytes).unwrap_or(u32::MAX);
        let count = self.fields.len() as u32;
        let shape = match &self.kind {
            Kind::Scalar(scalar) | Kind::Atomic(scalar) => Shape::Scalar(*scalar),
            Kind::Reference(target) => return target.layout(),
            Kind::Vector | Kind::Quaternion => {
                Shape::Vector { component: Arc::new(self.fields[0].ty.layout()), count }
            }
            Kind::Matrix => {
                let column = &self.fields[0].ty;
                let component = Arc::new(column.fields[0].ty.layout());
                let stride = narrow(column.size);
                Shape::Matrix { component, columns: count, rows: count, stride, row_major: false }
            }
            Kind::Array(element, length) => Shape::Array {
                element: Arc::new(element.layout()),
                count: narrow(*length),
                stride: narrow(element.size),
            },
            _ => {
                let fields = self.fields.iter().enumerate().map(|(index, field)| warpweft_ir::Field {
                    name: if field.name.is_empty() { index.to_string().into() } else { field.name.into() },
                    offset: narrow(field.offset),
                    layout: field.ty.layout(),
                });
                Shape::Struct { name: self.to_string().into(), fields: fields.collect() }
            }
        };
        Layout { size: narrow(self.size), align: narrow(self.align), shape }
    }
}

/// The name, offset and type of each field.
pub type Members = Vec<(&'static str, usize, Type)>;

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.fields.len();
        match &self.kind {
            Kind::Scalar(scalar) => write!(f, "{scalar}"),
            Kind::Atomic(scalar) => write!(f, "Atomic<{scalar}>"),
            Kind::Vector => write!(f, "vector of {count} {}", self.fields[0].ty),
            Kind::Matrix => write!(f, "{count}x{count} matrix"),
            Kind::Quaternion => f.write_str("quaternion"),
            Kind::Tuple => {
                let elements: Vec<_> = self.fields.iter().map(|field| field.ty.to_string()).collect();
                write!(f, "({})", elements.join(", "))
            }
            Kind::Array(element, length) => write!(f, "[{element}; {length}]"),
            Kind::Slice(element) => write!(f, "[{element}]"),
            Kind::Reference(target) => write!(f, "&{target}"),
            Kind::MutableReference(target) => write!(f, "&mut {target}"),
            Kind::Struct | Kind::Enum(_) | Kind::Handle => f.write_str(self.name),
        }
    }
}
