//! One syntax tree for HLSL and for Metal's C++.
//!
//! The parser resolves no names. It evens out spelling, so that later stages meet fewer forms:
//! - Declarators are folded into types: `float *a, b[2];` is two [`Variable`]s.
//! - `struct S { .. } s;` is a [`Struct`] and then a [`Variable`]. A nameless struct or enum gets a
//!   name that no source can spell.
//! - C's integer spellings become one word: `unsigned` is `uint`, `unsigned char` is `uchar`,
//!   `long long` is `long`, `unsigned int2` is `uint2`.
//! - `typedef A B;` and `using B = A;` are both an [`Alias`]. Parentheses leave only a flag.
//! - `float3(1, 2, 3)` is a [`ExprKind::Call`] whose callee happens to name a type.
//! - Operators, constructors and conversions are functions; see [`FunctionKind`].

use std::cmp::Ordering;
use std::sync::Arc;

pub use super::name::{Ident, Name, Position};
pub use super::operator::{BinaryOp, UnaryOp};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// A preprocessed and parsed file with everything that it includes.
#[derive(Clone, Debug, Default)]
pub struct TranslationUnit {
    pub declarations: Vec<Decl>,
    /// Whether HLSL's `precise` is written anywhere.
    pub declares_precise: bool,
    /// The names that are written in each declaration outside structs and functions.
    pub(super) mentions: Vec<(Decl, Arc<[Name]>)>,
}

/// `a`, `a::b<T>::c` or `::a`.
#[derive(Clone, Debug)]
pub struct Path {
    /// Whether the path starts with `::`.
    pub is_global: bool,
    /// Never empty.
    pub segments: Vec<PathSegment>,
    pub span: Span,
}

impl Path {
    /// The path that is just this identifier.
    pub fn from_ident(ident: Ident) -> Self {
        let span = ident.span;
        let segments = vec![PathSegment {
            ident,
            arguments: None,
        }];
        Self {
            is_global: false,
            segments,
            span,
        }
    }

    /// The final segment.
    pub fn last(&self) -> &PathSegment {
        &self.segments[self.segments.len() - 1]
    }

    /// The name in the final segment.
    pub fn name(&self) -> &Name {
        &self.last().ident.name
    }

    /// The identifier, if the path is one unqualified name without template arguments.
    pub fn as_ident(&self) -> Option<&Ident> {
        let first = &self.segments[0];
        (self.segments.len() == 1 && first.arguments.is_none() && !self.is_global).then_some(&first.ident)
    }
}

/// One name of a [`Path`], with its template arguments if it has angle brackets.
#[derive(Clone, Debug)]
pub struct PathSegment {
    pub ident: Ident,
    pub arguments: Option<Vec<TypeOrExpr>>,
}

/// A template argument, or the operand of `sizeof`.
#[derive(Clone, Debug)]
pub enum TypeOrExpr {
    Type(Type),
    Expr(Expr),
    /// A bare path: only name lookup can tell whether it is a type or a value.
    Path(Path),
    /// `pattern...`
    PackExpansion(Box<TypeOrExpr>),
}

/// A type as written.
#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    /// In `const device float *p` these sit on `float`, not on the pointer.
    pub qualifiers: Qualifiers,
    pub span: Span,
}

impl Type {
    pub fn unqualified(kind: TypeKind, span: Span) -> Self {
        let qualifiers = Qualifiers::default();
        Self {
            kind,
            qualifiers,
            span,
        }
    }
}

/// The shape of a [`Type`].
#[derive(Clone, Debug)]
pub enum TypeKind {
    /// Built-in types too, `void` among them.
    Named(Path),
    /// `decltype(e)::a::b`; `members` is usually empty.
    Decltype {
        operand: Box<Expr>,
        members: Vec<PathSegment>,
    },
    /// `__typeof__(e)`, which is never a reference.
    TypeOf(Box<Expr>),
    Auto,
    DecltypeAuto,
    Pointer(Box<Type>),
    /// `T&` or `T&&`.
    Reference(Box<Type>),
    /// `T a[2][3]` is an array of 2 arrays of 3.
    Array {
        element: Box<Type>,
        length: Option<Box<Expr>>,
    },
    Function {
        result: Box<Type>,
        parameters: Vec<Parameter>,
    },
}

/// Words that qualify a type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    /// On a reference, or after a method's parameters: whether it is written `&&`.
    pub is_rvalue: bool,
    /// After a method's parameters: whether `&` is written.
    pub is_lvalue: bool,
    /// HLSL's `groupshared` is [`AddressSpace::Threadgroup`].
    pub address_space: Option<AddressSpace>,
    pub matrix_order: Option<MatrixOrder>,
    pub normalization: Option<Normalization>,
}

/// Where an object lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    Thread,
    Threadgroup,
    Device,
    Constant,
    /// `threadgroup_imageblock`, `ray_data` or `object_data`.
    Graphics,
}

/// HLSL's `row_major` and `column_major`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixOrder {
    RowMajor,
    ColumnMajor,
}

/// HLSL's `unorm` and `snorm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Normalization {
    Unsigned,
    Signed,
}

/// Words that describe a declaration. Those with no meaning here (`inline`, `linear`) are dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Specifiers {
    pub is_static: bool,
    pub is_extern: bool,
    pub is_constexpr: bool,
    pub is_explicit: bool,
    pub is_friend: bool,
    pub is_mutable: bool,

    /// HLSL's `globallycoherent`. Metal's `coherent(device)` makes its type `volatile`.
    pub is_coherent: bool,
    /// `in` or `inout`.
    pub is_in: bool,
    /// `out` or `inout`.
    pub is_out: bool,
}

/// `[numthreads(8, 8, 1)]`, `[[buffer(0)]]`, `__attribute__((packed))` or `alignas(16)`.
///
/// Metal's `kernel`, `vertex` and `fragment` keywords become attributes of that name. A namespace
/// stays in the name: `vk::binding`.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Ident,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

impl Attribute {
    /// The name, without the ways in which GCC and Clang let it be dressed: `gnu::__packed__` is `packed`.
    pub fn word(&self) -> &str {
        let name = self.name.name.as_str();
        let bare = ["gnu::", "clang::"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix));
        bare.unwrap_or(name).trim_matches('_')
    }
}

/// What HLSL writes after a colon: `: SV_GroupID`, `: register(u0)`, `: packoffset(c1.y)`.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    pub semantic: Option<Ident>,
    /// The 3 of `register(u3, space1)`.
    pub register: Option<u32>,
    pub pack_offset: Option<PackOffset>,
}

/// `packoffset(c1.y)`.
#[derive(Clone, Copy, Debug)]
pub struct PackOffset {
    pub bytes: u32,
    pub span: Span,
}

/// A declaration in a file, namespace, struct or block.
#[derive(Clone, Debug)]
pub enum Decl {
    Variable(Arc<Variable>),
    Function(Arc<Function>),
    Struct(Arc<Struct>),
    Enum(Arc<Enum>),
    Alias(Arc<Alias>),
    Namespace(Arc<Namespace>),
    /// `using namespace a::b;`
    /// An empty path is the namespace around this one, which is inline.
    UsingNamespace(Path),
    /// `using a::b;`
    Using(Path),
    StaticAssert(Arc<StaticAssert>),
    /// HLSL's `cbuffer` and `tbuffer`.
    ConstantBuffer(Arc<ConstantBuffer>),
    Instantiation(Arc<Instantiation>),
}

/// `template <...>`. No parameters means an explicit specialisation.
#[derive(Clone, Debug)]
pub struct Template {
    pub parameters: Vec<TemplateParameter>,
}

/// `typename T = float` or `int N = 4`.
#[derive(Clone, Debug)]
pub struct TemplateParameter {
    pub name: Option<Ident>,
    pub kind: TemplateParameterKind,
    pub is_pack: bool,
    pub default: Option<TypeOrExpr>,
}

/// What a [`TemplateParameter`] stands for.
#[derive(Clone, Debug)]
pub enum TemplateParameterKind {
    Type,
    Value(Type),
    /// `template <typename> class C`
    Template,
}

/// A variable, a field or a constant.
#[derive(Clone, Debug)]
pub struct Variable {
    pub template: Option<Template>,
    /// What precedes the name in `int Owner::name = 1;`, which defines a member of a struct or a namespace.
    pub owner: Vec<PathSegment>,
    /// As [`Function::owner_template`].
    pub owner_template: Option<Template>,
    pub attributes: Vec<Attribute>,
    pub specifiers: Specifiers,
    pub ty: Type,
    /// Empty for a bit-field that is only padding.
    pub name: Ident,
    /// The arguments in `template <> constexpr int size<half> = 2;`.
    pub specialization: Option<Vec<TypeOrExpr>>,
    pub annotations: Annotations,
    pub bit_width: Option<Expr>,
    pub initializer: Option<Initializer>,
    /// As [`Function::position`].
    pub position: usize,
    pub span: Span,
}

impl Variable {
    /// Whether each object of the struct that declares it has one of its own.
    pub fn is_field(&self) -> bool {
        !self.specifiers.is_static && self.template.is_none()
    }
}

/// How a [`Variable`] or a member is initialised.
#[derive(Clone, Debug)]
pub enum Initializer {
    /// `= value`, `= { .. }` or `{ .. }`; the last two hold an [`ExprKind::List`].
    Value(Expr),
    /// `(a, b)`
    Arguments(Vec<Expr>),
    /// HLSL's `SamplerState s { Filter = MIN_MAG_MIP_LINEAR; };`
    SamplerState(Vec<(Ident, Expr)>),
}

/// A function's declaration or definition.
#[derive(Clone, Debug)]
pub struct Function {
    pub template: Option<Template>,
    /// For a member of a struct template that is defined outside it, the struct's own header.
    pub owner_template: Option<Template>,
    pub attributes: Vec<Attribute>,
    pub specifiers: Specifiers,
    pub kind: FunctionKind,
    /// `void` for constructors and destructors; a trailing `-> T` replaces `auto`.
    pub result: Type,
    /// Qualified when a member is defined outside its struct. The last segment has arguments in a
    /// specialisation.
    pub name: Path,
    pub parameters: Vec<Parameter>,
    /// What follows a method's parameters: `const`, `thread`, `device`.
    pub this_qualifiers: Qualifiers,
    pub member_initializers: Vec<MemberInitializer>,
    pub body: FunctionBody,
    /// How many tokens of the unit precede its end, which orders declarations across files.
    pub position: usize,
    pub span: Span,
}

/// Which sort of function a [`Function`] is, and so how it is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Ordinary,
    /// Named `operator+`, `operator()`, `operator[]` and so on, without spaces.
    Operator,
    /// `operator float()`: named `operator`, with the target as its result.
    Conversion,
    /// Named as its struct.
    Constructor,
    /// Named `~Struct`.
    Destructor,
}

/// What follows a function's signature.
#[derive(Clone, Debug)]
pub enum FunctionBody {
    /// `;`
    Declared,
    Defined(Block),
    /// `= default;`
    Defaulted,
    /// `= delete;`
    Deleted,
}

/// A function's parameter.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub attributes: Vec<Attribute>,
    pub specifiers: Specifiers,
    pub ty: Type,
    /// `Args... args`
    pub is_pack: bool,
    pub name: Option<Ident>,
    pub annotations: Annotations,
    pub default: Option<Expr>,
    pub span: Span,
}

/// One entry after a constructor's colon: a field, a base or another constructor.
#[derive(Clone, Debug)]
pub struct MemberInitializer {
    pub target: Path,
    pub initializer: Initializer,
}

/// A `struct`, `class` or `union`.
#[derive(Clone, Debug)]
pub struct Struct {
    pub template: Option<Template>,
    pub attributes: Vec<Attribute>,
    pub is_union: bool,
    pub name: Ident,
    /// The arguments in `template <> struct Limits<half>`.
    pub specialization: Option<Vec<TypeOrExpr>>,
    /// `union { .. };` with no name and no variable: its fields belong to the enclosing scope.
    pub is_transparent: bool,
    pub bases: Vec<Type>,
    /// Whether a field is `private` or `protected`, which changes the layout of what derives from it.
    pub has_private_fields: bool,
    /// The alignment that Metal's `#pragma pack` limits its fields to.
    pub packing: Option<u32>,
    /// `None` in a forward declaration.
    pub members: Option<Vec<Decl>>,
    pub span: Span,
}

impl Struct {
    /// Whether the source can spell its name.
    pub fn is_named(&self) -> bool {
        !self.name.name.starts_with('(')
    }
}

/// An `enum` or `enum class`.
#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Ident,
    pub is_scoped: bool,
    /// Whether it takes the smallest type that holds its values.
    pub is_packed: bool,
    pub underlying: Option<Type>,
    pub enumerators: Vec<(Ident, Option<Expr>)>,
}

/// A `typedef` or `using` alias.
#[derive(Clone, Debug)]
pub struct Alias {
    pub template: Option<Template>,
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    pub ty: Type,
}

/// A named namespace. The members of a nameless or inline one are spliced into its parent.
#[derive(Clone, Debug)]
pub struct Namespace {
    pub name: Ident,
    pub declarations: Vec<Decl>,
}

/// `static_assert(condition, "message");`
#[derive(Clone, Debug)]
pub struct StaticAssert {
    pub condition: Expr,
    pub message: Option<String>,
    pub span: Span,
}

/// `cbuffer Name : register(b0) { .. }`
#[derive(Clone, Debug)]
pub struct ConstantBuffer {
    pub name: Ident,
    pub annotations: Annotations,
    pub members: Vec<Decl>,
}

/// `template [[host_name("f32")]] kernel void f<float>(..);`
#[derive(Clone, Debug)]
pub struct Instantiation {
    pub attributes: Vec<Attribute>,
    /// The template, with the arguments that are written.
    pub name: Path,
    /// A [`TypeKind::Function`], or an alias or `decltype` that names one.
    pub ty: Type,
}

/// `{ statements }`
#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Stmt>,
    pub span: Span,
}

/// A statement.
#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    /// `[unroll]`, `[branch]` and the like.
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

/// The forms of [`Stmt`].
#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    Declarations(Vec<Decl>),
    Block(Block),
    /// A declaration in the condition is moved to a block around the `if`.
    If {
        is_constexpr: bool,
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    For {
        init: Option<Box<Stmt>>,
        condition: Option<Expr>,
        step: Option<Expr>,
        body: Box<Stmt>,
    },
    RangeFor {
        variable: Arc<Variable>,
        range: Expr,
        body: Box<Stmt>,
    },
    While {
        condition: Expr,
        body: Box<Stmt>,
    },
    DoWhile {
        body: Box<Stmt>,
        condition: Expr,
    },
    Switch {
        selector: Expr,
        cases: Vec<SwitchCase>,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    /// HLSL's `discard`.
    Discard,
    /// Source that did not parse. It is an error only if a kernel reaches it.
    Invalid(Box<Diagnostic>),
}

/// Labels and the statements under them. Control falls through to the next case.
#[derive(Clone, Debug)]
pub struct SwitchCase {
    /// `None` is `default`.
    pub labels: Vec<Option<Expr>>,
    pub statements: Vec<Stmt>,
    pub span: Span,
}

/// An expression.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// Only `decltype` minds.
    pub is_parenthesized: bool,
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self {
            kind,
            span,
            is_parenthesized: false,
        }
    }
}

/// The forms of [`Expr`].
#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    Path(Path),
    This,
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `target = value`, or `target op= value`.
    Assign {
        op: Option<BinaryOp>,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Comma(Box<Expr>, Box<Expr>),
    /// A method call's callee is a [`ExprKind::Member`].
    Call {
        callee: Box<Expr>,
        arguments: Vec<Expr>,
    },
    /// `base.member`; in `base->member`, the base is under a [`UnaryOp::Arrow`].
    Member {
        base: Box<Expr>,
        member: PathSegment,
    },
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    Cast {
        kind: CastKind,
        ty: Box<Type>,
        operand: Box<Expr>,
    },
    /// `T{a, b}`, or `T(a, b)` where `T` is no plain path (`decltype(x)(0)`, `typename A::B(0)`).
    Construct {
        ty: Box<Type>,
        initializer: Box<Initializer>,
    },
    /// `{a, b}` or `{.x = a}`.
    List(Vec<ListItem>),
    SizeOf(Box<TypeOrExpr>),
    AlignOf(Box<TypeOrExpr>),
    /// `sizeof...(pack)`
    SizeOfPack(Ident),
    /// `pattern...` among arguments.
    PackExpansion(Box<Expr>),
    /// `(left op ... op right)`, with either side left out. `op` is `None` for the comma.
    Fold {
        op: Option<BinaryOp>,
        left: Option<Box<Expr>>,
        right: Option<Box<Expr>>,
    },
    Lambda(Arc<Lambda>),
}

/// One element of an [`ExprKind::List`].
#[derive(Clone, Debug)]
pub struct ListItem {
    pub designator: Option<Ident>,
    /// The bounds in `[first ... last] = value`.
    pub positions: Option<Box<[Expr; 2]>>,
    pub value: Expr,
}

/// `[&](int i) { .. }`
#[derive(Clone, Debug)]
pub struct Lambda {
    /// Whether names that are not listed are copied (`[=]`) rather than referred to.
    pub copies_by_default: bool,
    pub captures: Vec<Capture>,
    pub is_mutable: bool,
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    pub body: Block,
}

/// A name in a lambda's brackets.
#[derive(Clone, Debug)]
pub struct Capture {
    pub name: Ident,
    pub by_reference: bool,
    pub initializer: Option<Expr>,
}

/// A literal value. A character is an integer.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Bool(bool),
    /// `is_decimal` matters to C++, where only other bases may turn unsigned without a suffix.
    Integer {
        value: u64,
        is_unsigned: bool,
        is_long: bool,
        is_decimal: bool,
    },
    Float {
        /// The nearest `f64`.
        value: f64,
        /// On which side of `value` the digits lie, where that decides how they round to a narrower type.
        side: Ordering,
        suffix: FloatSuffix,
    },
    /// Adjacent strings are joined, and escapes are resolved.
    String(Vec<u8>),
    Null,
}

/// The letters after a floating-point literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSuffix {
    None,
    /// `h`
    Half,
    /// `bf`
    BFloat,
    /// `f`
    Float,
    /// `l` or `lf`
    Double,
}

/// How a cast is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastKind {
    /// `(T)x`
    CStyle,
    Static,
    Reinterpret,
    Const,
}
