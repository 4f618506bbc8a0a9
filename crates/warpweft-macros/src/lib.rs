//! The procedural macros of warpweft's Rust kernel language.
//!
//! Internal to `warpweft`, which is the only stable API and documents them.

mod body;
mod callable;
mod derive;
mod hiding;
mod kernel;
mod mirror;
mod names;
mod signature;
mod source;
mod standard;
mod view;

use proc_macro::TokenStream;
use quote::quote;
use syn::Error;

/// Lets a struct or enum be used in kernels, buffers and uniforms.
#[proc_macro_derive(GpuStruct, attributes(on_device, mirrors))]
pub fn derive_gpu_struct(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input);
    derive::expand(&input)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[proc_macro_attribute]
pub fn callable(options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion =
        syn::parse::<syn::parse::Nothing>(options).and_then(|_| callable::expand(syn::parse(item.clone())?));
    or_item(expansion, item)
}

#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion =
        syn::parse(options).and_then(|options| kernel::function(&options, &syn::parse(item.clone())?));
    or_item(expansion, item)
}

#[proc_macro]
pub fn kernel_closure(input: TokenStream) -> TokenStream {
    syn::parse(input)
        .and_then(kernel::closure)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// For the companions of callable traits.
#[proc_macro]
pub fn hiding_of_defaults(input: TokenStream) -> TokenStream {
    hiding::defaults(&syn::parse_macro_input!(input)).into()
}

/// The library's trait with the fallbacks of common methods.
#[proc_macro]
pub fn common_fallbacks(_: TokenStream) -> TokenStream {
    let names = Vec::from_iter(names::common_methods().map(|name| quote::format_ident!("{name}")));
    let fallbacks = body::fallback_trait(&quote!(pub), names.iter());
    quote! {
        #[allow(clippy::all, clippy::pedantic)]
        mod fallbacks {
            use ::warpweft::__private as __ww;
            #fallbacks
        }
        pub use fallbacks::TheCallableMethod as _;
    }
    .into()
}

/// After an error the item stays, so that its users do not add errors of their own.
fn or_item(expansion: syn::Result<proc_macro2::TokenStream>, item: TokenStream) -> TokenStream {
    let keep = |error: Error| {
        let (error, item) = (error.into_compile_error(), proc_macro2::TokenStream::from(item));
        quote!(#error #item)
    };
    expansion.unwrap_or_else(keep).into()
}
