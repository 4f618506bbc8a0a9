//! Where the languages differ. The lowering asks for a rule, and never for a language.

use warpweft_ir::Scalar;

/// How the core treats a source. Names of types and functions are left to its [`Dialect`](super::Dialect).
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// `&&`, `||` and `?:` on scalars skip the side that is not needed.
    pub short_circuits: bool,
    /// A `for` loop's variable lives on after the loop.
    pub leaks_loop_variables: bool,
    /// `[unroll(n)]` ends a loop after `n` rounds.
    pub unroll_ends_loops: bool,
    /// A function with a result is refused if it can run off its end.
    pub requires_return: bool,

    /// A literal without a suffix takes the type of what it is combined with.
    pub literals_adapt: bool,
    /// So does one that is too large for an `int`, and integer literals are combined in 64 bits.
    pub large_literals_adapt: bool,
    /// What the suffixes `h` and `l` of a float mean.
    pub half: Scalar,
    pub double: Scalar,
    /// Narrow scalars are promoted and conversions ranked as in C++, and a vector decides a scalar's type.
    pub promotes: bool,
    /// Vectors and matrices are truncated and regrouped without a cast, and a scalar is a vector of one.
    pub reshapes: bool,
    /// A float can be an index, a length or a case.
    pub counts_with_floats: bool,
    /// `m[i]` is a column, and `*` the matrix product. Otherwise it is a row, and `*` goes by components.
    pub has_column_matrices: bool,
    /// `a * b + c` is rounded once.
    pub fuses_multiply_add: bool,
    /// A root, a logarithm or a trigonometric function takes a subnormal for zero.
    pub flushes_subnormals: bool,

    /// There are pointers: `this` is one, and an array or a function decays to one.
    pub has_pointers: bool,
    /// There are references, so `?:`, `++x` and assignments are lvalues, and a cast to a struct is not.
    pub has_references: bool,
    /// Making, copying, assigning and converting a struct may run its own code.
    pub has_constructors: bool,
    /// A variable can be called, and so hides a function of its name.
    pub calls_objects: bool,
    /// An enum takes a number only with a cast, and grows past `int` if its values need that.
    pub has_strict_enums: bool,
    /// Lists and casts see a struct or an array as a run of scalars.
    pub flattens_aggregates: bool,
    /// A struct converts without a cast to and from any type that is made of the same scalars.
    pub converts_alike_aggregates: bool,
    /// The arguments of a call must agree on a template's parameter.
    pub deduces_strictly: bool,
    pub shadowing: Shadowing,

    /// How memory holds a `bool`, and what `sizeof` gives.
    pub stored_bool: Scalar,
    pub size_type: Scalar,
    /// A vector that is not packed is padded and aligned to a power of two.
    pub aligns_vectors: bool,
    /// A store to a part of a vector that is not packed may write back the rest.
    pub rewrites_vectors: bool,
    /// Empty structs, bases and bit-fields lie as in the Itanium C++ ABI, rather than as in Direct3D.
    pub has_itanium_layout: bool,
    /// An `extern` variable is defined by a source, rather than set by the host.
    pub links_externs: bool,
    /// A constant that is assigned to becomes a variable of each thread.
    pub copies_written_constants: bool,
    /// A byte-address buffer's `Store` keeps the value's type, rather than convert it to `uint`.
    pub stores_any_type: bool,
}

/// When the source's own function is called rather than the built-in of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shadowing {
    IfItFits,
    /// If its arguments need at most a promotion.
    IfItFitsClosely,
    /// As C++ chooses, where the built-ins are overloads in the library's namespace.
    ByRank,
}

impl Rules {
    /// HLSL as FXC, Unity's compiler, reads it.
    pub const UNITY: Self = Self {
        short_circuits: false,
        leaks_loop_variables: true,
        unroll_ends_loops: true,
        requires_return: true,
        literals_adapt: true,
        large_literals_adapt: false,
        half: Scalar::F32,
        double: Scalar::F64,
        promotes: false,
        reshapes: true,
        counts_with_floats: true,
        has_column_matrices: false,
        fuses_multiply_add: true,
        flushes_subnormals: false,
        has_pointers: false,
        has_references: false,
        has_constructors: false,
        calls_objects: false,
        has_strict_enums: false,
        flattens_aggregates: true,
        converts_alike_aggregates: true,
        deduces_strictly: false,
        shadowing: Shadowing::IfItFits,
        stored_bool: Scalar::U32,
        size_type: Scalar::U32,
        aligns_vectors: false,
        rewrites_vectors: false,
        has_itanium_layout: false,
        links_externs: false,
        copies_written_constants: true,
        stores_any_type: false,
    };

    pub const HLSL_2021: Self = Self {
        short_circuits: true,
        leaks_loop_variables: false,
        large_literals_adapt: true,
        flushes_subnormals: true,
        converts_alike_aggregates: false,
        shadowing: Shadowing::IfItFitsClosely,
        copies_written_constants: false,
        stores_any_type: true,
        ..Self::UNITY
    };

    pub const METAL: Self = Self {
        short_circuits: true,
        leaks_loop_variables: false,
        unroll_ends_loops: false,
        requires_return: false,
        literals_adapt: false,
        large_literals_adapt: false,
        half: Scalar::F16,
        double: Scalar::F32,
        promotes: true,
        reshapes: false,
        counts_with_floats: false,
        has_column_matrices: true,
        fuses_multiply_add: true,
        flushes_subnormals: false,
        has_pointers: true,
        has_references: true,
        has_constructors: true,
        calls_objects: true,
        has_strict_enums: true,
        flattens_aggregates: false,
        converts_alike_aggregates: false,
        deduces_strictly: true,
        shadowing: Shadowing::ByRank,
        stored_bool: Scalar::U8,
        size_type: Scalar::U64,
        aligns_vectors: true,
        rewrites_vectors: true,
        has_itanium_layout: true,
        links_externs: true,
        copies_written_constants: false,
        stores_any_type: false,
    };
}
