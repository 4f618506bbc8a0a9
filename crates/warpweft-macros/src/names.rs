//! What the spelling of a name says about it. A macro sees no types, so it goes by Rust's conventions.

use proc_macro2::Ident;
use quote::format_ident;
use syn::ext::IdentExt;

const PRIMITIVES: &[&str] = &[
    "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize", "f16", "bf16", "f32",
    "f64",
];

/// What stands for the type of the components in a name such as `u8vec3`.
const VECTOR_PREFIXES: &[&str] = &[
    "", "d", "b", "i", "u", "i8", "u8", "i16", "u16", "i64", "u64", "usize",
];

/// The `std::ops` traits, which have a marker of the same name in `warpweft_rust::quotation::op`.
pub const OPERATOR_TRAITS: &[&str] = &[
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Rem",
    "BitAnd",
    "BitOr",
    "BitXor",
    "Shl",
    "Shr",
    "Neg",
    "Not",
    "AddAssign",
    "SubAssign",
    "MulAssign",
    "DivAssign",
    "RemAssign",
    "BitAndAssign",
    "BitOrAssign",
    "BitXorAssign",
    "ShlAssign",
    "ShrAssign",
    "From",
];

/// Methods of the prelude's traits, which make `Self::name` ambiguous wherever another trait has them too.
pub const PRELUDE_METHODS: &[&str] = &[
    "min",
    "max",
    "clamp",
    "cmp",
    "partial_cmp",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "clone",
    "default",
    "from",
    "into",
    "try_from",
    "try_into",
    "to_owned",
    "to_string",
];

/// The methods of glam's `FloatExt`, whose names users often give to their own.
pub const FLOAT_EXTENSIONS: &[&str] = &[
    "lerp",
    "lerp_monotonic",
    "inverse_lerp",
    "smoothstep",
    "remap",
    "fract_gl",
    "step",
    "saturate",
    "move_towards",
];

/// The methods of `Iterator` that kernels know, and `into_iter`.
#[rustfmt::skip]
pub const ITERATOR_METHODS: &[&str] = &[
    "all", "any", "by_ref", "chain", "cloned", "copied", "count", "enumerate", "filter", "filter_map", "find",
    "find_map", "flat_map", "flatten", "fold", "for_each", "inspect", "into_iter", "last", "map", "map_while", "max",
    "max_by", "max_by_key", "min", "min_by", "min_by_key", "next", "nth", "position", "product", "reduce", "rev",
    "scan", "skip", "skip_while", "step_by", "sum", "take", "take_while", "zip",
];

/// Methods of numbers, vectors and matrices that no slice has.
#[rustfmt::skip]
const NUMBER_METHODS: &[&str] = &[
    "abs", "acos", "as_ivec2", "as_ivec3", "as_uvec2", "as_uvec3", "as_vec2", "as_vec3", "as_vec4", "asin", "atan",
    "atan2", "cbrt", "ceil", "clamp", "cmpge", "cmpgt", "cmple", "cmplt", "col", "copysign", "cos", "count_ones",
    "cross", "determinant", "distance", "distance_squared", "div_ceil", "dot", "element_sum", "exp", "exp2", "extend",
    "floor", "fract", "from_array", "from_bits", "from_cols", "from_diagonal", "hypot", "inverse", "is_finite",
    "is_multiple_of", "is_nan", "leading_zeros", "length", "length_squared", "lerp", "ln", "log2", "max",
    "max_element", "min", "min_element", "mul_add", "new", "normalize", "normalize_or_zero", "partial_cmp", "perp",
    "pow", "powf", "powi", "recip", "reflect", "rem_euclid", "round", "saturate",
    "saturating_add", "saturating_sub", "select", "signum", "sin", "sin_cos", "smoothstep", "splat", "sqrt", "tan",
    "tanh", "to_array", "to_bits", "total_cmp", "trailing_zeros", "transpose", "trunc", "truncate", "wrapping_add",
    "wrapping_mul", "wrapping_sub", "xy", "xyz",
];

#[rustfmt::skip]
const OTHER_METHODS: &[&str] = &[
    "and_then", "clone", "contains", "expect", "first", "get", "height", "is_empty", "is_none", "is_some", "iter",
    "iter_mut", "len", "map_or", "push", "read", "sample", "size", "swap", "then", "then_some", "unwrap", "unwrap_or",
    "width", "write",
];

/// The names whose fallbacks the library holds, so that no callable needs its own. Any others work too.
pub fn common_methods() -> impl Iterator<Item = &'static str> {
    let iterators = ITERATOR_METHODS
        .iter()
        .filter(|name| !NUMBER_METHODS.contains(name));
    iterators.chain(NUMBER_METHODS).chain(OTHER_METHODS).copied()
}

pub fn is_common(name: &Ident) -> bool {
    let name = text(name);
    [ITERATOR_METHODS, NUMBER_METHODS, OTHER_METHODS]
        .iter()
        .any(|list| list.contains(&name.as_str()))
}

pub fn is_of_numbers(name: &Ident) -> bool {
    NUMBER_METHODS.contains(&text(name).as_str())
}

/// The same, but for the names that a type of the user's might give a reference by.
pub fn gives_number(name: &Ident) -> bool {
    is_of_numbers(name)
        && !["col", "min", "max", "select", "to_array", "xy", "xyz"]
            .iter()
            .any(|other| name == other)
}

/// Whether this names a number or one of glam's types.
pub fn is_number(name: &Ident) -> bool {
    let name = text(name);
    PRIMITIVES.contains(&name.as_str()) || is_glam_constructor(&name.to_lowercase())
}

/// Whether this is like `F`, `R0`, `Fp` or `F_new`.
pub fn is_symbol(name: &Ident) -> bool {
    let rest: String = text(name).chars().skip(1).collect();
    let is_subscript = rest.len() <= 1 || rest.starts_with('_') || rest.chars().all(|c| c.is_ascii_digit());
    is_subscript && !rest.contains(char::is_uppercase) && name != "Ok"
}

pub fn text(name: &Ident) -> String {
    name.unraw().to_string()
}

/// Whether this names a type, a variant or a constant.
pub fn is_capitalised(name: &Ident) -> bool {
    text(name).trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether this is in `CamelCase`, and so not a constant.
pub fn is_camel_case(name: &Ident) -> bool {
    is_capitalised(name) && text(name).contains(char::is_lowercase)
}

pub fn is_type(name: &Ident) -> bool {
    is_capitalised(name) || PRIMITIVES.contains(&text(name).as_str())
}

/// Whether this may name a struct with a lifetime.
pub fn may_borrow(name: &Ident) -> bool {
    is_capitalised(name) && !is_number(name)
}

/// Whether glam or the standard library may have a function of this name that kernels know. Its whole path
/// decides.
pub fn may_be_foreign(name: &Ident) -> bool {
    let name = text(name);
    is_glam_constructor(&name)
        || matches!(
            name.as_str(),
            "swap" | "replace" | "min" | "max" | "from_fn" | "once" | "successors" | "repeat" | "zip"
        )
}

fn is_glam_constructor(name: &str) -> bool {
    VECTOR_PREFIXES.iter().any(|prefix| {
        let shapes = [
            "vec2", "vec3", "vec3a", "vec4", "vec4a", "mat2", "mat3", "mat3a", "mat4", "quat",
        ];
        name.strip_prefix(prefix)
            .is_some_and(|shape| shapes.contains(&shape))
    })
}

/// Whether warpweft's prelude or the standard one has a function of this name.
pub fn is_in_prelude(name: &Ident) -> bool {
    #[rustfmt::skip]
    const FUNCTIONS: &[&str] = &[
        "barrier", "fence", "global_id", "group_count", "group_id", "group_size", "local_id", "local_index", "shared",
        "thread_count", "drop", "size_of", "size_of_val", "align_of", "align_of_val",
    ];
    may_be_foreign(name) || FUNCTIONS.contains(&text(name).as_str())
}

/// The hidden method that stands beside a callable one.
pub fn companion(name: &Ident) -> Ident {
    format_ident!("__quotation_{}", name)
}

/// Whether this is like `xy` or `with_z`.
pub fn is_swizzle(name: &Ident) -> bool {
    let name = text(name);
    let components = name.strip_prefix("with_").unwrap_or(&name);
    (1..=4).contains(&components.len()) && components.chars().all(|c| "xyzw".contains(c))
}

/// The key of a built-in method: FNV-1a, as `warpweft_rust::quotation::key` computes it. Swizzles share one.
pub fn key(name: &Ident) -> u64 {
    let name = if is_swizzle(name) {
        "swizzle".into()
    } else {
        text(name)
    };
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
