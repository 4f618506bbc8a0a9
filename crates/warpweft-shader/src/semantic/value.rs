//! What an expression evaluates to: a value, or an lvalue that holds one.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use smallvec::SmallVec;
use warpweft_ir::{self as ir, Address, ResourceId, Scalar, Values};

use super::memory::BitRange;
use super::spelling::Spelling;
use super::types::{Qualified, Type};
use crate::source::Span;
use crate::syntax::ast::{AddressSpace, Ident};

/// A typed value, split into the scalars of the IR.
///
/// The parts of an aggregate are those of its members in order. A pointer is a resource's id (`u32`) and a
/// byte offset (`i64`). An object is its handles.
#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub parts: Values,
    pub origin: Origin,
}

/// What is known about a [`Value`] beyond its parts.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    #[default]
    Computed,
    /// A literal without a suffix, at full precision. In HLSL it takes the type of what it is combined with.
    Literal(f64),
    /// The two factors of a product that a following addition may fuse with.
    Product(Rc<[Values; 2]>),
    /// Where a pointer, or a number made from one, points, with each index still apart from its stride.
    Address(Rc<Address>),
    /// The temporary in which an object was built, if the object may point into itself.
    Built(Rc<Lvalue>),
    /// A bit-field that is narrower than an `int`, and so in C++ becomes one in arithmetic.
    NarrowBits,
    Text(Rc<str>),
    List(Rc<[Item]>),
}

/// One element of a list in braces.
#[derive(Clone, Debug)]
pub struct Item {
    pub designator: Option<Ident>,
    pub operand: Operand,
    pub span: Span,
}

impl Value {
    pub fn new(ty: Type, parts: impl IntoIterator<Item = ir::Value>) -> Self {
        Self {
            ty,
            parts: parts.into_iter().collect(),
            origin: Origin::Computed,
        }
    }

    pub fn void() -> Self {
        Self::new(Type::Void, [])
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The same parts as another type that has them.
    pub fn retyped(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.origin, Origin::Literal(_))
    }

    /// The text of a string literal.
    pub fn as_text(&self) -> Option<&str> {
        match &self.origin {
            Origin::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value once it has left its expression: no longer a literal, nor a product to fuse with.
    pub fn settled(mut self) -> Self {
        if matches!(
            self.origin,
            Origin::Literal(_) | Origin::Product(_) | Origin::NarrowBits
        ) {
            self.origin = Origin::Computed;
        }
        self
    }
}

/// Something that can be read, and unless it is const, written.
#[derive(Clone, Debug)]
pub struct Lvalue {
    pub ty: Type,
    pub storage: Storage,
    pub space: AddressSpace,
    pub is_const: bool,
    /// `volatile` or `globallycoherent`.
    pub is_volatile: bool,
    pub spelling: Spelling,
    /// Whether it is a part of a struct that holds pointers or textures.
    pub is_beside_handles: bool,
    pub binding: Binding,
    /// What an argument held before later ones ran. A read gives this, while a reference reaches the storage.
    pub earlier: Option<Rc<Value>>,
    /// The vector that a store to this may write back: where it is, and its scalars' type and number.
    pub vector: Option<Rc<(Address, Scalar, u32)>>,
    /// The expression that names it.
    pub span: Span,
}

/// How an expression comes to name its [`Lvalue`], which C++'s `decltype` and overloads can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Direct,
    /// As a field that is declared `const` or not, whatever its object is.
    Field {
        is_const: bool,
    },
    /// By a name that is declared with `&`.
    Reference,
    /// By a name that is declared with `&&`.
    RvalueReference,
    /// By a cast or a call that gives a `&&`: the object may be moved from.
    Expiring,
}

impl Binding {
    /// That of a cast or a call that gives a reference.
    pub fn of_result(referent: &Qualified) -> Self {
        if referent.is_expiring {
            Self::Expiring
        } else {
            Self::Direct
        }
    }

    /// That of a variable or a field that is a reference.
    pub fn of_name(referent: &Qualified) -> Self {
        if referent.is_expiring {
            Self::RvalueReference
        } else {
            Self::Reference
        }
    }
}

/// Where an [`Lvalue`] keeps its value.
#[derive(Clone, Debug)]
pub enum Storage {
    Memory(Address),
    /// A vector whose components lie at these distances from an address.
    Scattered(Address, SmallVec<[u32; 4]>),
    /// Part of a value that never changes, from part `first`, which would lie at byte `offset`.
    Frozen {
        root: Rc<Frozen>,
        first: usize,
        offset: u32,
    },
    /// Part of a variable that lives in the compiler, from part `first`.
    Cell {
        cell: Rc<RefCell<Values>>,
        first: usize,
    },
    /// Some of the parts of another lvalue.
    Components(Rc<Lvalue>, SmallVec<[u32; 4]>),
    /// The element of a vector or matrix that a `u32` chooses at run time.
    Chosen(Rc<Lvalue>, ir::Value),
    /// A bit-field, in the words that it lies in.
    Bits(Rc<[Lvalue]>, BitRange),
    /// An object and an index: a texel, say. The dialect reads and writes it.
    Element(Rc<(Value, Value)>),
}

/// A value that is named but never written, and so needs no memory until it is indexed at run time.
#[derive(Debug)]
pub struct Frozen {
    pub value: Value,
    /// The table that holds it, if it is constant and has needed one.
    pub table: OnceCell<ResourceId>,
}

impl Lvalue {
    /// A writable lvalue.
    pub fn new(ty: Type, storage: Storage, space: AddressSpace, span: Span) -> Self {
        Self {
            ty,
            storage,
            space,
            is_const: false,
            is_volatile: false,
            spelling: Spelling::default(),
            is_beside_handles: false,
            binding: Binding::Direct,
            earlier: None,
            vector: None,
            span,
        }
    }

    /// An lvalue in memory, with the qualifiers of its type.
    pub fn in_memory(ty: &Qualified, address: Address, span: Span) -> Self {
        let space = ty.space.unwrap_or(AddressSpace::Thread);
        Self {
            is_const: ty.is_read_only(),
            is_volatile: ty.is_volatile,
            spelling: ty.spelling,
            binding: Binding::of_result(ty),
            ..Self::new(ty.ty.clone(), Storage::Memory(address), space, span)
        }
    }

    /// An lvalue that reads as zeros and cannot be written.
    pub fn nowhere(ty: &Qualified, span: Span) -> Self {
        Self::in_memory(ty, Address::start_of(ResourceId(0)), span)
    }

    /// The address, if the lvalue is one run of memory.
    pub fn address(&self) -> Option<&Address> {
        match &self.storage {
            Storage::Memory(address) => Some(address),
            _ => None,
        }
    }

    /// A const lvalue that holds a value.
    pub fn frozen(mut value: Value, span: Span) -> Self {
        if matches!(value.origin, Origin::Built(_)) {
            value.origin = Origin::Computed;
        }
        let ty = value.ty.clone();
        let root = Rc::new(Frozen {
            value: value.settled(),
            table: OnceCell::new(),
        });
        let storage = Storage::Frozen {
            root,
            first: 0,
            offset: 0,
        };
        Self {
            is_const: true,
            ..Self::new(ty, storage, AddressSpace::Thread, span)
        }
    }

    /// A part of this lvalue, with the same qualifiers.
    pub fn part(&self, ty: Type, storage: Storage) -> Self {
        Self {
            ty,
            storage,
            binding: if self.is_expiring() {
                Binding::Expiring
            } else {
                Binding::Direct
            },
            earlier: None,
            vector: None,
            ..*self
        }
    }

    /// The same storage, named in another way from now on.
    pub fn bound(self, binding: Binding) -> Self {
        Self {
            binding,
            earlier: None,
            ..self
        }
    }

    /// The same storage, as a variable, field or reference of this type names it.
    pub fn declared_as(self, ty: &Qualified) -> Self {
        Self {
            is_volatile: self.is_volatile || ty.is_volatile,
            spelling: ty.spelling,
            ..self
        }
    }

    /// Whether every access must reach memory, where other threads see it.
    pub fn is_coherent(&self) -> bool {
        self.is_volatile && self.space != AddressSpace::Thread
    }

    pub fn writable(self) -> Self {
        self.const_if(false)
    }

    pub fn const_if(self, is_const: bool) -> Self {
        Self { is_const, ..self }
    }

    pub fn is_frozen(&self) -> bool {
        matches!(self.storage, Storage::Frozen { .. })
    }

    pub fn in_space(self, space: AddressSpace) -> Self {
        Self { space, ..self }
    }

    pub fn is_expiring(&self) -> bool {
        self.binding == Binding::Expiring
    }

    pub fn qualified(&self) -> Qualified {
        Qualified {
            ty: self.ty.clone(),
            is_const: self.is_const && self.space != AddressSpace::Constant,
            is_volatile: self.is_volatile,
            spelling: self.spelling,
            is_expiring: false,
            space: Some(self.space),
        }
    }
}

/// The result of an expression.
#[derive(Clone, Debug)]
pub enum Operand {
    Value(Value),
    Lvalue(Lvalue),
}

impl Operand {
    pub fn ty(&self) -> &Type {
        match self {
            Self::Value(value) => &value.ty,
            Self::Lvalue(lvalue) => &lvalue.ty,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Value(value) if value.is_literal())
    }

    /// The elements of a list in braces.
    pub fn as_list(&self) -> Option<&Rc<[Item]>> {
        match self {
            Self::Value(value) if let Origin::List(items) = &value.origin => Some(items),
            _ => None,
        }
    }

    /// The lvalue, or for a value, a const lvalue that holds it.
    pub fn into_lvalue(self, span: Span) -> Lvalue {
        match self {
            Self::Value(value) => Lvalue::frozen(value, span),
            Self::Lvalue(lvalue) => lvalue,
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Lvalue> for Operand {
    fn from(lvalue: Lvalue) -> Self {
        Self::Lvalue(lvalue)
    }
}
