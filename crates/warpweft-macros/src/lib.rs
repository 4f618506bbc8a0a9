//! The procedural macros of warpweft's Rust kernel language.
//!
//! Internal to `warpweft`, which is the only stable API.

mod derive;

use proc_macro::TokenStream;

/// Lets a struct or enum be used in kernels, buffers and uniforms.
#[proc_macro_derive(GpuStruct)]
pub fn derive_gpu_struct(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input);
    derive::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}
