//! What to load, and how to compile it.

use std::path::{Path, PathBuf};

use warpweft_ir::Constant;

/// The text of a shader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A file. Its folder is searched for includes.
    File(PathBuf),
    /// Text in memory, with the name that diagnostics show.
    Text { name: String, text: String },
}

/// A language that shaders are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// HLSL as Unity reads it, the language of `.compute` files. `&&` and `?:` work per component and
    /// evaluate both sides.
    UnityHlsl,
    /// HLSL 2021 for Shader Model 6, the language of `.hlsl` files.
    Hlsl2021,
    /// The Metal Shading Language, of `.metal` files.
    Metal,
}

impl Language {
    /// The language that a file's extension stands for, in any letter case.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        match path.as_ref().extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "compute" => Some(Self::UnityHlsl),
            "hlsl" => Some(Self::Hlsl2021),
            "metal" => Some(Self::Metal),
            _ => None,
        }
    }
}

/// How a source is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Without one, the extension of the source's name decides.
    pub language: Option<Language>,
    /// Folders that are searched for includes.
    pub include_dirs: Vec<PathBuf>,
    /// Macros, or Unity keywords, with their values.
    pub defines: Vec<(String, String)>,
    /// Whether HLSL's `half` is 16 bits wide.
    pub native_16bit_types: bool,
}

/// The choices that make one kernel of a loaded module into one piece of IR.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Unity keywords that are on, beyond those among [`Options::defines`].
    pub keywords: Vec<String>,
    /// Metal function constants by name, each with one value for every component.
    pub function_constants: Vec<(String, Vec<Constant>)>,
    /// Metal `constant T&` arguments and HLSL constant buffers that are bound to buffers, not given as plain values.
    pub constants_in_buffers: Vec<String>,
    /// HLSL's `Buffer<T>`s that are bound to 1D textures, for their formats.
    pub buffers_in_textures: Vec<String>,
    /// Metal buffer arguments that are bound to the same buffer as another, each with the first of those. It
    /// matters only to a kernel that [compares pointers](crate::Compiled::compares_pointers).
    pub same_buffers: Vec<(String, String)>,
    /// Those that may be different ranges of one buffer. The uniform block starts with an `i64` for each, which is
    /// the number that its pointer is seen as. These are at least 2^62, and so unlike any other pointer's.
    pub ranges: Vec<String>,
    /// Whether casts to integers ignore those numbers, as they must if the kernel
    /// [casts them back](crate::Compiled::rebuilds_pointers).
    pub casts_ignore_ranges: bool,
    /// How many elements each of the [open arrays](crate::Compiled::open_arrays) holds, if not one.
    pub array_lengths: Vec<(String, u32)>,
}
