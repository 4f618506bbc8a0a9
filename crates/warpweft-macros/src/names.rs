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
    is_capitalised(name) && !is_glam_constructor(&text(name).to_lowercase())
}

/// Whether glam or the standard library may have a function of this name that kernels know. Its whole path
/// decides.
pub fn may_be_foreign(name: &Ident) -> bool {
    let name = text(name);
    is_glam_constructor(&name)
        || matches!(
            name.as_str(),
            "swap" | "replace" | "min" | "max" | "from_fn" | "once" | "successors" | "repeat"
        )
}

fn is_glam_constructor(name: &str) -> bool {
    VECTOR_PREFIXES.iter().any(|prefix| {
        let shapes = [
            "vec2", "vec3", "vec3a", "vec4", "vec4a", "mat2", "mat3", "mat4", "quat",
        ];
        name.strip_prefix(prefix)
            .is_some_and(|shape| shapes.contains(&shape))
    })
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
