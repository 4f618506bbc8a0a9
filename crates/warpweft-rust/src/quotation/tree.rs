//! A function's syntax, read from the text that the macros write.
//!
//! The text is words between spaces, in prefix notation. A struct is its fields in order, and an enum is a
//! variant's name and then its fields. A list stands between `[` and `]`, and `_` is `None`. Text starts with
//! `'`, and has `%s` for a space and `%p` for a percent sign.
//!
//! Variables, loops and witnesses go by number.

use std::iter::Peekable;
use std::rc::Rc;
use std::str::Split;

type Words<'a> = Peekable<Split<'a, char>>;

trait Read: Sized {
    fn read(words: &mut Words) -> Option<Self>;
}

macro_rules! grammar {
    () => {};
    (
        $(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty),* $(,)? }
        $($rest:tt)*
    ) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name { $($(#[$field_doc])* pub $field: $ty),* }

        impl Read for $name {
            fn read(words: &mut Words) -> Option<Self> {
                Some(Self { $($field: Read::read(words)?),* })
            }
        }

        grammar!($($rest)*);
    };
    (
        $(#[$attribute:meta])* enum $name:ident {
            $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $ty:ty),* })?),* $(,)?
        }
        $($rest:tt)*
    ) => {
        $(#[$attribute])*
        #[derive(Debug)]
        pub enum $name { $($(#[$doc])* $variant $({ $($field: $ty),* })?),* }

        impl Read for $name {
            fn read(words: &mut Words) -> Option<Self> {
                match words.next()? {
                    $(stringify!($variant) => Some(Self::$variant $({ $($field: Read::read(words)?),* })?),)*
                    _ => None,
                }
            }
        }

        grammar!($($rest)*);
    };
}

type Child = Box<Expression>;

grammar! {
    struct Definition { receiver: Receiver, routine: Routine }

    #[derive(Clone, Copy, PartialEq)]
    enum Receiver { Absent, Value, Shared, Mutable }

    /// A function or a closure.
    struct Routine {
        parameters: Vec<Pattern>,
        /// The type of the result, if that is a reference.
        output: Option<usize>,
        /// Whether the body has a `return` or a `?`.
        returns: bool,
        /// A hidden variable of a closure without `move`, which an `Overwrite` sets.
        stale_flag: Option<usize>,
        body: Expression,
    }

    struct Expression { line: usize, column: usize, kind: Syntax }

    enum Syntax {
        /// Without a type, it is the operand of a cast.
        Number { digits: String, ty: Option<usize> },
        Bool { value: bool },
        Local { local: usize },
        Constant { witness: usize },
        /// A constant, or a constructor that is passed as a function.
        Named { name: String, witness: usize },
        Function { name: String, witness: usize },
        /// `_`, on the left of an assignment.
        Ignore,

        Unary { operator: Operator, witness: Option<usize>, operand: Child },
        Binary { operator: Operator, witness: usize, left: Child, right: Child },
        /// Without an `order`, it does not matter which side is evaluated first.
        Compound { operator: Operator, witness: usize, order: Option<usize>, left: Child, right: Child },
        Assign { left: Child, right: Child },
        And { left: Child, right: Child },
        Or { left: Child, right: Child },
        Cast { value: Child, ty: usize },

        Borrow { is_mutable: bool, target: Child },
        Dereference { pointer: Child, ty: usize },
        Field { base: Child, name: String },
        /// Without a witness, the base is known to be an array or a slice.
        Index { base: Child, index: Child, witness: Option<usize> },

        Tuple { elements: Vec<Expression> },
        Array { elements: Vec<Expression> },
        Repeat { element: Child, ty: usize },
        Range { start: Option<Child>, end: Option<Child>, is_inclusive: bool },
        Struct { variant: String, fields: Vec<(String, Expression)>, base: Option<Child>, ty: usize },
        /// A tuple struct or variant.
        Construct { variant: String, fields: Vec<Expression>, witness: usize },

        Call { callee: Child, arguments: Vec<Expression> },
        Method { name: String, witness: usize, receiver: Child, arguments: Vec<Expression> },
        /// `moved` holds the variables that a `move` closure takes, and `borrowed` those that any other uses,
        /// each with the path to a field.
        Closure { routine: Rc<Routine>, moved: Vec<usize>, borrowed: Vec<(usize, Vec<String>)> },
        /// A place changes that an earlier closure uses. The witness says whether that could go unseen by it.
        Overwrite { stale_flag: usize, witness: usize },

        Group { inner: Child },
        Block { target: Option<usize>, statements: Vec<Statement>, result: Option<Child> },
        If { condition: Child, then: Child, otherwise: Option<Child> },
        /// `let`, in a condition.
        Matches { pattern: Pattern, value: Child },
        Match { value: Child, arms: Vec<Arm> },
        Loop { condition: Option<Child>, body: LoopBody },
        /// Without a witness, the sequence is written as a range.
        For { pattern: Pattern, sequence: Child, witness: Option<usize>, body: LoopBody },
        Break { target: usize, value: Option<Child> },
        Continue { target: usize },
        Return { value: Option<Child> },
        /// `output` is the type that the enclosing function returns, and `conversion` gives it its error.
        Try { value: Child, output: usize, conversion: usize },
        Print { pieces: Vec<Piece>, arguments: Vec<Expression>, fails: bool },
    }

    #[derive(Clone, Copy, PartialEq)]
    enum Operator {
        Neg, Not, Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge,
    }

    enum Statement {
        Let { pattern: Pattern, value: Option<Expression>, otherwise: Option<Child> },
        Evaluate { expression: Expression },
    }

    struct Arm { pattern: Pattern, guard: Option<Expression>, body: Expression }

    struct LoopBody { target: usize, is_continued: bool, block: Child }

    enum Piece { Text { text: String }, Argument { index: usize, style: String } }

    #[derive(Clone)]
    enum Pattern {
        Ignore,
        Bind { local: usize, name: String, mode: Mode, inner: Option<Box<Pattern>> },
        /// A variable that a closure kernel takes from the host. It is not copied.
        Capture { local: usize, name: String },
        Dereference { inner: Box<Pattern> },
        /// A pattern that is written with a reference type.
        Typed { ty: usize, inner: Box<Pattern> },
        /// A struct or variant without fields.
        Unit { name: String },
        Equal { value: Bound },
        Range { start: Option<Bound>, end: Option<Bound>, is_inclusive: bool },
        Any { cases: Vec<Pattern> },
        /// A tuple, an array, a slice, or a tuple struct or variant. `after` follows a `..`.
        Sequence { variant: String, before: Vec<Pattern>, after: Option<Vec<Pattern>> },
        Struct { variant: String, fields: Vec<(String, Pattern)> },
    }

    #[derive(Clone, Copy, PartialEq)]
    enum Mode { Copy, Variable, Borrow, BorrowMutably }

    #[derive(Clone)]
    enum Bound { Number { digits: String }, Constant { witness: usize } }
}

impl Expression {
    /// Whether the value belongs to no variable.
    pub fn is_temporary(&self) -> bool {
        use Syntax::{Borrow, Dereference, Field, Index, Local};
        !matches!(
            self.kind,
            Local { .. } | Field { .. } | Index { .. } | Dereference { .. } | Borrow { .. }
        )
    }
}

impl Definition {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ').peekable();
        Self::read(&mut words).filter(|_| words.next().is_none())
    }
}

impl Read for usize {
    fn read(words: &mut Words) -> Option<Self> {
        words.next()?.parse().ok()
    }
}

impl Read for bool {
    fn read(words: &mut Words) -> Option<Self> {
        words.next()?.parse().ok()
    }
}

impl Read for String {
    fn read(words: &mut Words) -> Option<Self> {
        Some(
            words
                .next()?
                .strip_prefix('\'')?
                .replace("%s", " ")
                .replace("%p", "%"),
        )
    }
}

impl<T: Read> Read for Box<T> {
    fn read(words: &mut Words) -> Option<Self> {
        T::read(words).map(Self::new)
    }
}

impl<T: Read> Read for Rc<T> {
    fn read(words: &mut Words) -> Option<Self> {
        T::read(words).map(Self::new)
    }
}

impl<T: Read> Read for Option<T> {
    fn read(words: &mut Words) -> Option<Self> {
        if words.next_if_eq(&"_").is_some() {
            Some(None)
        } else {
            T::read(words).map(Some)
        }
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(words: &mut Words) -> Option<Self> {
        words.next_if_eq(&"[")?;
        let mut items = Vec::new();
        while words.next_if_eq(&"]").is_none() {
            items.push(T::read(words)?);
        }
        Some(items)
    }
}

impl<A: Read, B: Read> Read for (A, B) {
    fn read(words: &mut Words) -> Option<Self> {
        Some((A::read(words)?, B::read(words)?))
    }
}
