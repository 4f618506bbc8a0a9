//! Bounds on what source may ask of the preprocessor and parser. Each lies far above real files.

/// Bytes in one file, and in all the inclusions of one translation unit together.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// Files open at once through `#include`.
pub const MAX_INCLUDE_DEPTH: usize = 64;

/// `#include` lines carried out in one translation unit.
pub const MAX_INCLUSIONS: usize = 4096;

/// Tokens that reach the parser.
pub const MAX_TOKENS: usize = 2_000_000;

/// Tokens that macro expansion copies, intermediate results included.
pub const MAX_EXPANDED_TOKENS: usize = 4_000_000;

/// Macro uses inside the arguments or bodies of other macros.
pub const MAX_MACRO_DEPTH: usize = 256;

/// Height of the syntax tree. Every later stage recurses over it.
pub const MAX_SYNTAX_DEPTH: usize = 2000;

/// Errors after which the preprocessor or parser gives up.
pub const MAX_ERRORS: usize = 20;
