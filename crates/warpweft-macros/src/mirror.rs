//! `#[mirrors(Other)]`: conversions between a kernel type and another crate's struct with the same fields.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result, Type};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let attributes = input.attrs.iter().filter(|each| each.path().is_ident("mirrors"));
    let (name, (parameters, arguments, conditions)) = (&input.ident, input.generics.split_for_impl());
    let conversions = attributes.map(|attribute| {
        let Data::Struct(data) = &input.data else {
            return Err(Error::new_spanned(attribute, "`#[mirrors]` goes on a struct"));
        };
        let (other, members) = (
            attribute.parse_args::<Type>()?,
            Vec::from_iter(data.fields.members()),
        );
        // Each way names every field, so rustc finds one that either side lacks.
        let body = quote!(Self { #(#members: ::core::convert::Into::into(__value.#members)),* });
        Ok(quote! {
            impl #parameters ::core::convert::From<#other> for #name #arguments #conditions {
                fn from(__value: #other) -> Self { #body }
            }

            impl #parameters ::core::convert::From<#name #arguments> for #other #conditions {
                fn from(__value: #name #arguments) -> Self { #body }
            }
        })
    });
    conversions.collect()
}
