//! `#[callable]` on the `impl` of a standard trait: an operator, a conversion, an index or an iterator.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, ImplItem, ImplItemFn, ItemImpl, Path, PathArguments, Result, Type, parse_quote};

use crate::body::Role;
use crate::callable::{methods, quiet, with_requirements};
use crate::{names, signature, source};

/// Replaces the likes of `Self::Output`, which mean nothing outside the trait's own `impl`.
struct ReplaceAssociated<'a>(&'a ItemImpl, &'a Path);

impl VisitMut for ReplaceAssociated<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let name = match &*ty {
            Type::Path(named) if named.qself.is_none() && named.path.segments.len() == 2 => {
                Some(&named.path.segments[1].ident).filter(|_| named.path.segments[0].ident == "Self")
            }
            _ => None,
        };
        let (Self(block, path), Some(name)) = (&*self, name) else {
            return visit_mut::visit_type_mut(self, ty);
        };
        let written = block.items.iter().find_map(|item| match item {
            ImplItem::Type(associated) if associated.ident == *name => Some(associated.ty.clone()),
            _ => None,
        });
        match (written, path.segments.last()) {
            (Some(written), _) => {
                *ty = written;
                self.visit_type_mut(ty);
            }
            (None, Some(last)) if last.ident == "IndexMut" => {
                let arguments = &last.arguments;
                *ty = parse_quote!(<Self as ::core::ops::Index #arguments>::#name);
            }
            _ => {}
        }
    }
}

/// Code that gives the witness of an `impl`'s one `method`.
fn method_witness(block: &ItemImpl, path: &Path, method: &ImplItemFn) -> TokenStream {
    let mut method = method.clone();
    ReplaceAssociated(block, path).visit_impl_item_fn_mut(&mut method);
    let quotation = signature::quotation(&method.sig, &method.block, Role::Trait, &block.generics);
    let (name, trait_name) = (
        &method.sig.ident,
        path.segments.last().map(|last| last.ident.to_string()),
    );
    quote!(__ww::overloaded(#trait_name, &<Self as #path>::#name, || #quotation))
}

/// `block`, and beside it the `impl` of the library's `counterpart`.
fn with_counterpart(block: &ItemImpl, counterpart: &TokenStream, witness: &TokenStream) -> TokenStream {
    let generics = with_requirements(&block.generics);
    let ((parameters, _, conditions), ty, quiet) = (generics.split_for_impl(), &block.self_ty, quiet());
    quote! {
        #block
        #quiet
        impl #parameters #counterpart for #ty #conditions {
            fn witness() -> ::warpweft::__private::Witness {
                use ::warpweft::__private as __ww;
                #witness
            }
        }
    }
}

pub fn operator_impl(block: &ItemImpl, path: &Path, counterpart: &TokenStream) -> Result<TokenStream> {
    match Vec::from_iter(methods(block))[..] {
        [] => Ok(block.to_token_stream()),
        [method] => Ok(with_counterpart(
            block,
            counterpart,
            &method_witness(block, path, method),
        )),
        [_, second, ..] => Err(Error::new(
            second.sig.ident.span(),
            "a callable operator has exactly one method",
        )),
    }
}

/// `Iterator`, `IntoIterator`, `Index` or `IndexMut`.
pub fn own_impl(block: &ItemImpl, path: &Path) -> Result<TokenStream> {
    let last = path.segments.last().expect("a path has a segment");
    // No kernel asks for the hint.
    let mut written = methods(block).filter(|method| method.sig.ident != "size_hint");
    let is_required = |method: &&ImplItemFn| last.ident != "Iterator" || method.sig.ident == "next";
    let Some(method) = methods(block).find(is_required) else {
        return Ok(block.to_token_stream());
    };
    if let Some(other) = written.find(|method| !is_required(method)) {
        let message = "a kernel builds every other method of `Iterator` on `next`, so it cannot use this one";
        return Err(Error::new(other.sig.ident.span(), message));
    }
    let (method, argument) = (
        method_witness(block, path, method),
        match &last.arguments {
            PathArguments::AngleBracketed(arguments) => arguments.args.first().to_token_stream(),
            _ => quote!(()),
        },
    );
    let (marker, witness) = match last.ident.to_string().as_str() {
        "IndexMut" => (quote!(IndexMut), method),
        "Index" => (
            quote!(Index),
            quote! {
                __ww::Witness::Index(|| #method, || {
                    use __ww::NotOwn as _;
                    __ww::Sought(__ww::op::IndexMut, __ww::PhantomData::<Self>, __ww::PhantomData::<#argument>).__own()
                })
            },
        ),
        name => {
            let (is_iterator, hidden) = (name == "Iterator", hidden_methods(&block.self_ty));
            (
                quote!(IntoIterator),
                quote! {
                    __ww::Witness::Iteration(|| __ww::Iteration {
                        ty: <Self as __ww::KernelType>::describe,
                        is_iterator: #is_iterator,
                        method: || #method,
                        hidden: &[#(#hidden),*],
                    })
                },
            )
        }
    };
    let counterpart = quote!(::warpweft::__private::Own<::warpweft::__private::op::#marker, #argument>);
    Ok(with_counterpart(block, &counterpart, &witness))
}

/// The methods of `Iterator` that `ty` hides with ones that are not callable.
fn hidden_methods(ty: &Type) -> Vec<&'static str> {
    let Type::Path(path) = ty else { return Vec::new() };
    let own = &path.path.segments.last().expect("a path has a segment").ident;
    let is_hidden = |name: &&str| {
        let found = source::inherent_methods(own, &format_ident!("{name}"));
        found.iter().any(|method| method.name == *name)
    };
    names::ITERATOR_METHODS
        .iter()
        .copied()
        .filter(is_hidden)
        .collect()
}
