//! From source text to a syntax tree, for both languages.

pub mod ast;
mod name;
mod operator;
