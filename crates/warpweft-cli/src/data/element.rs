//! A type of the kernel's, as the list of scalars that a file's columns are matched to.

use anyhow::{Context, Result, anyhow, bail};
use warpweft::{Layout, LayoutKind, Number, ScalarType, bytemuck};

use super::names;
use super::number::Storage;

/// The type of a buffer's elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// As the source would write it.
    pub name: String,
    /// In bytes, with padding. Never zero.
    pub size: usize,
    /// In declaration order.
    pub members: Vec<Member>,
    pub shape: Shape,
    pub raw: Raw,
}

/// When a buffer takes an array's bytes as they are, and not its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Raw {
    Never,
    /// A buffer of `uchar`s or of words, into which integers of another size are converted.
    UnlessIntegers,
    /// A buffer of `char`s, which a kernel casts.
    Chars,
    /// It has been asked for.
    Always,
}

/// One scalar of an [`Element`].
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// Such as `life`, `position.x` or `weights[3]`. Empty if the element is just this scalar.
    pub name: String,
    /// The innermost struct field that holds it.
    pub field: String,
    /// Its place among that field's scalars.
    pub index: usize,
    /// Whether that field is a vector, whose components have letters.
    pub is_component: bool,
    pub storage: Storage,
    pub offset: usize,
}

/// How the scalars of a type nest.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Scalar {
        storage: Storage,
        offset: usize,
    },
    Vector(Vec<Shape>),
    /// An array or a matrix.
    List(Vec<Shape>),
    Struct(Vec<(String, Shape)>),
}

impl Shape {
    fn of(layout: &Layout, offset: usize) -> Self {
        let parts = layout
            .parts()
            .into_iter()
            .map(|part| (part.name, Self::of(&part.layout, offset + part.offset)));
        match layout.kind() {
            LayoutKind::Scalar(ty) => Self::Scalar {
                storage: Storage::of_scalar(ty, layout.size()),
                offset,
            },
            LayoutKind::Struct => Self::Struct(parts.collect()),
            LayoutKind::Vector => Self::Vector(parts.map(|(_, shape)| shape).collect()),
            _ => Self::List(parts.map(|(_, shape)| shape).collect()),
        }
    }

    fn holds_struct(&self) -> bool {
        match self {
            Self::Struct(_) => true,
            Self::List(items) => items.first().is_some_and(Self::holds_struct),
            _ => false,
        }
    }

    fn push_members(&self, path: &str, members: &mut Vec<Member>) {
        match self {
            Self::Struct(fields) => {
                fields
                    .iter()
                    .for_each(|(name, field)| field.push_members(&join(path, name), members));
            }
            Self::List(items) if self.holds_struct() => {
                for (index, item) in items.iter().enumerate() {
                    item.push_members(&format!("{path}[{index}]"), members);
                }
            }
            _ => {
                let is_component = matches!(self, Self::Vector(components) if components.len() <= 4);
                for (index, (storage, offset)) in self.scalars().into_iter().enumerate() {
                    let name = match self {
                        Self::Scalar { .. } => path.to_owned(),
                        _ if is_component => join(path, &"xyzw"[index..=index]),
                        _ => format!("{path}[{index}]"),
                    };
                    members.push(Member {
                        name,
                        field: path.to_owned(),
                        index,
                        is_component,
                        storage,
                        offset,
                    });
                }
            }
        }
    }

    fn scalars(&self) -> Vec<(Storage, usize)> {
        match self {
            &Self::Scalar { storage, offset } => vec![(storage, offset)],
            Self::Vector(items) | Self::List(items) => items.iter().flat_map(Self::scalars).collect(),
            Self::Struct(fields) => fields.iter().flat_map(|(_, field)| field.scalars()).collect(),
        }
    }
}

/// `name` as a field of whatever is at `path`.
pub fn join(path: &str, name: &str) -> String {
    if path.is_empty() {
        name.to_owned()
    } else {
        format!("{path}.{name}")
    }
}

impl Element {
    pub fn new(name: String, size: usize, shape: Shape) -> Self {
        let mut members = Vec::new();
        shape.push_members("", &mut members);
        Self {
            name,
            size: size.max(1),
            members,
            shape,
            raw: Raw::Never,
        }
    }

    /// A shader's type.
    pub fn of(layout: &Layout) -> Self {
        let raw = match layout.kind() {
            LayoutKind::Scalar(ScalarType::I8) => Raw::Chars,
            LayoutKind::Scalar(ScalarType::U8) => Raw::UnlessIntegers,
            _ => Raw::Never,
        };
        Self {
            raw,
            ..Self::new(layout.to_string(), layout.size(), Shape::of(layout, 0))
        }
    }

    /// A scalar, or a vector with no padding.
    pub fn packed(storage: Storage, count: usize) -> Self {
        let scalar = |index| Shape::Scalar {
            storage,
            offset: index * storage.size,
        };
        match count {
            1 => Self::new(storage.to_string(), storage.size, scalar(0)),
            _ => {
                let shape = Shape::Vector((0..count).map(scalar).collect());
                Self::new(format!("{storage}x{count}"), count * storage.size, shape)
            }
        }
    }

    pub fn is_struct(&self) -> bool {
        self.shape.holds_struct()
    }

    /// The type of all the scalars, if they share one.
    pub fn only_storage(&self) -> Option<Storage> {
        let first = self.members.first()?.storage;
        self.members
            .iter()
            .all(|member| member.storage == first)
            .then_some(first)
    }

    /// Whether the scalars follow each other with no padding.
    pub fn is_packed(&self) -> bool {
        let end = self.members.iter().try_fold(0, |end, member| {
            (member.offset == end).then_some(end + member.storage.size)
        });
        end == Some(self.size)
    }

    /// Every scalar of `count` elements, with its offset from the first.
    pub fn scalars(&self, count: usize) -> impl Iterator<Item = (&Member, usize)> {
        let of_one = move |index| {
            self.members
                .iter()
                .map(move |member| (member, index * self.size + member.offset))
        };
        (0..count).flat_map(of_one)
    }

    /// The bytes of `count` elements.
    pub fn zeroed(&self, count: usize) -> Result<Vec<u8>> {
        let bytes = count
            .checked_mul(self.size)
            .and_then(|size| bytemuck::try_zeroed_vec(size).ok());
        bytes.with_context(|| anyhow!("{count} elements of {} bytes do not fit in memory", self.size))
    }

    /// Bytes, if they make whole elements.
    pub fn whole_elements(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        match bytes.len() % self.size {
            0 => Ok(bytes),
            rest => bail!(
                "its {} bytes are not whole elements: the stride of `{}` is {} bytes, which leaves {rest} over",
                bytes.len(),
                self.name,
                self.size
            ),
        }
    }

    /// The elements whose scalars are `numbers`.
    pub fn encode(&self, numbers: &[Number]) -> Result<Vec<u8>> {
        let count = numbers.len() / self.members.len().max(1);
        if count * self.members.len() != numbers.len() {
            bail!(
                "there are {} numbers, but each element takes {}",
                numbers.len(),
                self.describe()
            );
        }
        let mut bytes = self.zeroed(count)?;
        for (&number, (member, offset)) in numbers.iter().zip(self.scalars(count)) {
            member.storage.store(number, &mut bytes[offset..])?;
        }
        Ok(bytes)
    }

    pub fn member_list(&self) -> String {
        names::list(self.members.iter().map(|member| &member.name))
    }

    /// How many scalars there are, and which, for a message.
    pub fn describe(&self) -> String {
        match self.members.len() {
            count if self.is_struct() => format!("{count} (`{}`: {})", self.name, self.member_list()),
            count => format!("{count} (`{}`)", self.name),
        }
    }
}

impl Member {
    /// This scalar as text, from the bytes of its element.
    pub fn text(&self, element: &[u8]) -> String {
        self.storage.text(&element[self.offset..])
    }

    /// The name to add to a place in a message.
    pub fn in_parentheses(&self) -> String {
        if self.name.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.name)
        }
    }
}
