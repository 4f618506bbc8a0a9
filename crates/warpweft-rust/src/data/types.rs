//! The run-time description of a kernel type.

use std::fmt;
use std::sync::Arc;

use warpweft_ir::{Layout, SamplerState, Scalar, Shape, TextureType};

use super::Footprint;

/// A type, with its device layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    /// The name of a struct, enum, variant or handle, or of `usize` or `isize`.
    pub name: &'static str,
    /// The whole path of a user's type, with its generic arguments.
    pub path: &'static str,
    pub size: usize,
    pub align: usize,
    pub kind: Kind,
    /// The components of a vector or quaternion, the columns of a matrix, the fields of a struct or tuple,
    /// or the tag of an enum followed by a struct for each variant.
    pub fields: Arc<[Field]>,
    /// Whether `clone` may be a user's code, and not a copy.
    pub has_own_clone: bool,
    /// Whether `Debug` may be a user's code, and not the derived one.
    pub has_own_debug: bool,
    pub private_fields: &'static [PrivateField],
}

/// A field that is not `pub`. Where it cannot be seen, its name means a field behind the struct's `Deref`.
#[derive(Debug, PartialEq)]
pub struct PrivateField {
    pub name: &'static str,
    /// Where the struct is defined.
    pub module: &'static str,
    /// The path from there to the module that sees the field, as in `pub(in path)`.
    pub scope: &'static str,
}

impl PrivateField {
    pub(crate) fn is_visible_in(&self, module: &str) -> bool {
        let mut scope: Vec<_> = self.module.split("::").collect();
        for segment in self.scope.split("::") {
            match segment {
                "self" => {}
                "super" => scope.truncate(scope.len().saturating_sub(1)),
                "crate" | "$crate" => scope.truncate(1),
                name => scope.push(name),
            }
        }
        Vec::from_iter(module.split("::")).starts_with(&scope)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Scalar(Scalar),
    Vector,
    Matrix,
    Quaternion,
    Tuple,
    Struct,
    Range {
        is_inclusive: bool,
    },
    /// With each variant's discriminant, whose low 32 bits are its tag. Variants do not overlap, so that the
    /// fields of a local enum can live in registers.
    Enum(Arc<[i64]>),
    Array(Arc<Type>, usize),
    Slice(Arc<Type>),
    Reference(Arc<Type>),
    MutableReference(Arc<Type>),
    Image(TextureType),
    /// With its state, if that is compiled in.
    Sampler(Option<SamplerState>),
    /// Its fields are references to its items and to their count.
    Append,
    /// An array with two or three axes. Its fields are a reference to its elements, and its size.
    Shaped,
    /// Something that exists only while the kernel is compiled: an iterator or a closure.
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

impl Kind {
    pub(crate) fn is_reference(&self) -> bool {
        matches!(self, Self::Reference(_) | Self::MutableReference(_))
    }
}

impl Type {
    fn leaf(kind: Kind, size: usize, align: usize) -> Self {
        Self {
            name: "",
            path: "",
            size,
            align,
            kind,
            fields: Arc::default(),
            has_own_clone: false,
            has_own_debug: false,
            private_fields: &[],
        }
    }

    fn in_order(kind: Kind, fields: impl IntoIterator<Item = (&'static str, Self)>) -> Self {
        let mut footprint = Footprint::NONE;
        let place = |(name, ty): (_, Self)| Field {
            name,
            offset: footprint.append(ty.footprint()),
            ty,
        };
        let fields = fields.into_iter().map(place).collect();
        Self {
            fields,
            ..Self::leaf(kind, 0, 1)
        }
        .sized(footprint.padded())
    }

    fn footprint(&self) -> Footprint {
        Footprint {
            size: self.size,
            align: self.align,
            plain: false,
        }
    }

    pub(crate) fn sized(self, footprint: Footprint) -> Self {
        Self {
            size: footprint.size,
            align: footprint.align,
            ..self
        }
    }

    pub(crate) fn scalar(scalar: Scalar) -> Self {
        Self::leaf(
            Kind::Scalar(scalar),
            scalar.size() as usize,
            scalar.size() as usize,
        )
    }

    pub(crate) fn vector(scalar: Scalar, count: usize) -> Self {
        Self::in_order(
            Kind::Vector,
            COMPONENTS[..count]
                .iter()
                .map(|&name| (name, Self::scalar(scalar))),
        )
    }

    pub(crate) fn quaternion(scalar: Scalar) -> Self {
        Self {
            kind: Kind::Quaternion,
            ..Self::vector(scalar, 4)
        }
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
        let footprint = target.footprint().of_reference();
        Self::leaf(Kind::Reference(Arc::new(target)), 0, 1).sized(footprint)
    }

    pub(crate) fn mutable_reference(target: Self) -> Self {
        Self::leaf(Kind::MutableReference(Arc::new(target)), 0, 1).sized(Footprint::POINTER)
    }

    /// A texture as a kernel sees it. In memory it is a handle.
    pub fn image(name: &'static str, texture: TextureType) -> Self {
        Self {
            name,
            ..Self::leaf(Kind::Image(texture), 4, 4)
        }
    }

    pub fn sampler(state: Option<SamplerState>) -> Self {
        Self {
            name: "Sampler",
            ..Self::leaf(Kind::Sampler(state), 4, 4)
        }
    }

    pub fn append(item: Self) -> Self {
        let parts = [("items", Self::slice(item)), ("count", Self::scalar(Scalar::U32))];
        let parts = parts.map(|(name, target)| (name, Self::mutable_reference(target)));
        Self {
            name: "Append",
            ..Self::in_order(Kind::Append, parts)
        }
    }

    pub fn shaped(name: &'static str, element: Self, size: Self) -> Self {
        let elements = Self::mutable_reference(Self::slice(element));
        Self {
            name,
            ..Self::in_order(Kind::Shaped, [("elements", elements), ("size", size)])
        }
    }

    pub(crate) fn handle(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            ..Self::leaf(kind, 0, 1)
        }
    }

    /// One of the standard library's ranges, whose `bounds` are some of `start` and `end`.
    pub(crate) fn range(bounds: &[&'static str], bound: &Self, is_inclusive: bool) -> Self {
        let fields = bounds.iter().map(|&name| (name, bound.clone()));
        Self {
            name: "range",
            ..Self::in_order(Kind::Range { is_inclusive }, fields)
        }
    }

    /// Whether `test` holds for this type or for one that it is made of.
    pub(crate) fn contains(&self, test: &impl Fn(&Kind) -> bool) -> bool {
        test(&self.kind)
            || self.fields.iter().any(|field| field.ty.contains(test))
            || matches!(&self.kind, Kind::Array(element, _) | Kind::Slice(element) if element.contains(test))
    }

    /// The type, among this one and its parts, whose `clone` may be more than a copy.
    pub(crate) fn with_own_clone(&self) -> Option<&Self> {
        let mut parts = self.fields.iter().map(|field| &field.ty).chain(self.element());
        (self.has_own_clone.then_some(self)).or_else(|| parts.find_map(Self::with_own_clone))
    }

    /// The type of a scalar, or of the scalars of a vector, matrix or quaternion.
    pub fn number(&self) -> Option<Scalar> {
        match self.kind {
            Kind::Scalar(scalar) => Some(scalar),
            Kind::Vector | Kind::Matrix | Kind::Quaternion => self.fields[0].ty.number(),
            _ => None,
        }
    }

    /// The offset and type of each field or element.
    pub(crate) fn parts(&self) -> impl ExactSizeIterator<Item = (usize, &Self)> {
        let count = if let Kind::Array(_, length) = self.kind {
            length
        } else {
            self.fields.len()
        };
        (0..count).map(|index| match self.element() {
            Some(element) => (index * element.size, element),
            None => (self.fields[index].offset, &self.fields[index].ty),
        })
    }

    /// The element of an array or slice.
    pub(crate) fn element(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Array(element, _) | Kind::Slice(element) => Some(element),
            _ => None,
        }
    }

    /// The target of a reference.
    pub(crate) fn referent(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Reference(target) | Kind::MutableReference(target) => Some(target),
            _ => None,
        }
    }

    /// What lies behind any number of references.
    pub(crate) fn innermost(&self) -> &Self {
        self.referent().map_or(self, Self::innermost)
    }

    pub(crate) fn reference_depth(&self) -> usize {
        self.referent().map_or(0, |target| 1 + target.reference_depth())
    }

    /// How many numbers a value of plain data holds.
    pub(crate) fn scalar_count(&self) -> usize {
        match &self.kind {
            Kind::Scalar(_) => 1,
            Kind::Array(element, length) => element.scalar_count().saturating_mul(*length),
            _ => self.fields.iter().map(|field| field.ty.scalar_count()).sum(),
        }
    }

    /// Whether this is a reference that is stored as a copy of its target. A target cannot change while it is
    /// shared, and a handle never does. That keeps `Option<&T>` in registers.
    pub(crate) fn is_kept_as_copy(&self) -> bool {
        self.referent().is_some_and(|target| match target.kind {
            Kind::Image(_) | Kind::Append | Kind::Shaped | Kind::Handle => true,
            Kind::Array(..) | Kind::Slice(_) => false,
            _ => matches!(self.kind, Kind::Reference(_)) && target.size <= Footprint::LARGEST_COPIED,
        })
    }

    /// Whether a value can be kept in memory.
    pub(crate) fn is_storable(&self) -> bool {
        let inner = self.element().or(self.referent());
        !matches!(self.kind, Kind::Handle | Kind::Append | Kind::Shaped)
            && inner
                .into_iter()
                .chain(self.fields.iter().map(|field| &field.ty))
                .all(Self::is_storable)
    }

    /// Whether a value is numbers and nothing else.
    pub(crate) fn is_data(&self) -> bool {
        !self.contains(&|kind| {
            kind.is_reference()
                || matches!(
                    kind,
                    Kind::Image(_) | Kind::Sampler(_) | Kind::Append | Kind::Handle
                )
        })
    }

    pub(crate) fn is_iterator(&self) -> bool {
        matches!(self.kind, Kind::Range { .. } | Kind::Handle)
    }

    pub(crate) fn is_option(&self) -> bool {
        self.is_built_in("Option")
    }

    /// Whether this is the library's type `name`, and not a user's.
    pub(crate) fn is_built_in(&self, name: &str) -> bool {
        self.name == name && self.path.is_empty() && !self.fields.is_empty()
    }

    pub(crate) fn is_affine(&self) -> bool {
        self.kind == Kind::Struct && self.name.contains("Affine") && self.path.is_empty()
    }

    pub(crate) fn option(inner: Self) -> Self {
        let mut footprint = Footprint {
            size: 4,
            align: 4,
            plain: false,
        };
        let offset = footprint.append(inner.footprint());
        let variants = vec![("None", 0, vec![]), ("Some", 1, vec![("0", offset, inner)])];
        Self::enumeration("Option", footprint.padded(), variants)
    }

    /// A struct, from each field's name, offset and type.
    pub fn structure(name: &'static str, footprint: Footprint, fields: Members) -> Self {
        let fields = fields
            .into_iter()
            .map(|(name, offset, ty)| Field { name, offset, ty })
            .collect();
        Self {
            name,
            fields,
            ..Self::leaf(Kind::Struct, footprint.size, footprint.align)
        }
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
        Self {
            kind,
            ..Self::structure(name, footprint, fields)
        }
    }

    /// The layout in memory. What is never stored is an empty struct.
    pub fn layout(&self) -> Layout {
        let narrow = |bytes: usize| u32::try_from(bytes).unwrap_or(u32::MAX);
        let count = self.fields.len() as u32;
        let shape = match &self.kind {
            Kind::Scalar(scalar) => Shape::Scalar(*scalar),
            Kind::Vector | Kind::Quaternion => Shape::Vector {
                component: Arc::new(self.fields[0].ty.layout()),
                count,
            },
            Kind::Matrix => {
                let column = &self.fields[0].ty;
                let component = Arc::new(column.fields[0].ty.layout());
                let stride = narrow(column.size);
                Shape::Matrix {
                    component,
                    columns: count,
                    rows: count,
                    stride,
                    row_major: false,
                }
            }
            Kind::Array(element, length) => Shape::Array {
                element: Arc::new(element.layout()),
                count: narrow(*length),
                stride: narrow(element.size),
            },
            _ => {
                let fields = self
                    .fields
                    .iter()
                    .enumerate()
                    .map(|(index, field)| warpweft_ir::Field {
                        name: if field.name.is_empty() {
                            index.to_string().into()
                        } else {
                            field.name.into()
                        },
                        offset: narrow(field.offset),
                        layout: field.ty.layout(),
                    });
                Shape::Struct {
                    name: self.to_string().into(),
                    fields: fields.collect(),
                }
            }
        };
        Layout {
            size: narrow(self.size),
            align: narrow(self.align),
            shape,
        }
    }
}

/// The name, offset and type of each field.
pub type Members = Vec<(&'static str, usize, Type)>;

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.fields.len();
        match &self.kind {
            Kind::Scalar(scalar) => write!(f, "{scalar}"),
            Kind::Vector | Kind::Matrix | Kind::Quaternion if !self.name.is_empty() => f.write_str(self.name),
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
            _ => f.write_str(self.name),
        }
    }
}
