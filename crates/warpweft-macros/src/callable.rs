//! `#[callable]`, on functions, `impl` blocks, traits and derives.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Generics, ImplItem, ImplItemFn, Item, ItemFn, ItemImpl, ItemTrait, Path, Result,
    Signature, Token, TraitItem, WherePredicate, parse_quote,
};

use crate::body::Role;
use crate::hiding::{self, Implementation};
use crate::{names, signature, standard};

/// Lints have their say about the function itself.
pub fn quiet() -> TokenStream {
    quote! {
        #[allow(warnings, unused, unreachable_code, nonstandard_style)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// The item with its quotations.
pub fn expand(item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(function) => {
            let (name, visibility, quotation) =
                (&function.sig.ident, &function.vis, companion_function(&function));
            let quiet = quiet();
            Ok(quote! {
                #function
                #[doc(hidden)]
                #quiet
                #visibility enum #name {}
                impl #name { #quotation }
            })
        }
        Item::Impl(block) if block.trait_.is_some() => trait_impl(block),
        Item::Impl(block) => Ok(inherent_impl(block)),
        Item::Trait(definition) => Ok(trait_definition(definition)),
        Item::Struct(data) => derived_equality(&data, &data.attrs, &data.ident, &data.generics, &data.fields),
        Item::Enum(data) => {
            let fields = data.variants.iter().flat_map(|variant| &variant.fields);
            derived_equality(&data, &data.attrs, &data.ident, &data.generics, fields)
        }
        other => Err(Error::new_spanned(
            other,
            "`#[callable]` goes on a function, an `impl` block or a trait",
        )),
    }
}

pub fn with_requirements(generics: &Generics) -> Generics {
    let mut extended = generics.clone();
    let predicates = &mut extended.make_where_clause().predicates;
    predicates.extend(signature::requirements(generics));
    extended
}

/// The method of a function's companion that gives its quotation.
pub fn companion_function(function: &ItemFn) -> TokenStream {
    let quotation = signature::quotation(
        &function.sig,
        &function.block,
        Role::Function,
        &Generics::default(),
    );
    let generics = signature::with_requirements(&function.sig, &[]);
    let (parameters, _, conditions) = generics.split_for_impl();
    let (phantoms, quiet) = (signature::phantoms_parameter(&function.sig, false), quiet());
    quote! {
        #[doc(hidden)]
        #quiet
        pub fn __quotation #parameters(#phantoms) -> impl ::warpweft::__private::CallTarget #conditions {
            use ::warpweft::__private as __ww;
            __ww::Quoted(move || #quotation.of(::core::any::type_name::<Self>()))
        }
    }
}

/// The hidden method beside a callable one. `quotation` gives the library's `Function`.
struct CompanionMethod<'a> {
    signature: &'a Signature,
    attributes: &'a [Attribute],
    visibility: TokenStream,
    outer: &'a [WherePredicate],
    /// Whether the `impl` or trait has generics that a call may have to fix.
    needs_phantoms: bool,
    quotation: TokenStream,
}

impl ToTokens for CompanionMethod<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self {
            signature,
            visibility,
            quotation,
            ..
        } = self;
        let conditional = self
            .attributes
            .iter()
            .filter(|attribute| attribute.path().is_ident("cfg"));
        let generics = signature::with_requirements(signature, self.outer);
        let (parameters, _, conditions) = generics.split_for_impl();
        let (name, phantoms) = (
            names::companion(&signature.ident),
            signature::phantoms_parameter(signature, self.needs_phantoms),
        );
        let (others, quiet) = (signature::other_receivers(signature), quiet());
        tokens.extend(quote! {
            #(#conditional)*
            #[doc(hidden)]
            #quiet
            #visibility fn #name #parameters(&self, #phantoms)
                -> ::warpweft::__private::OfCallable<#others, impl ::warpweft::__private::CallTarget>
            #conditions {
                use ::warpweft::__private as __ww;
                __ww::found(move || #quotation)
            }
        });
    }
}

pub fn methods(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    })
}

fn inherent_impl(mut block: ItemImpl) -> TokenStream {
    let outer = signature::requirements(&block.generics);
    let mut companions = TokenStream::new();
    for method in methods(&block) {
        let companion = CompanionMethod {
            signature: &method.sig,
            attributes: &method.attrs,
            visibility: method.vis.to_token_stream(),
            outer: &outer,
            needs_phantoms: !block.generics.params.is_empty(),
            quotation: signature::quotation(&method.sig, &method.block, Role::Inherent, &block.generics),
        };
        companion.to_tokens(&mut companions);
    }
    block.items.push(ImplItem::Verbatim(companions));
    block.into_token_stream()
}

fn trait_definition(mut definition: ItemTrait) -> TokenStream {
    let companion = hiding::companion(&definition);
    let mut outer = signature::requirements(&definition.generics);
    outer.push(parse_quote!(Self: Sized + ::warpweft::__private::KernelValue));
    let mut companions = quote! {
        #[doc(hidden)]
        fn marked_callable(_: &str) -> ::core::option::Option<::warpweft::__private::Hiding>
        where
            Self: Sized
        {
            ::core::option::Option::None
        }
    };
    for item in &mut definition.items {
        match item {
            TraitItem::Type(associated) => {
                associated.colon_token.get_or_insert_default();
                associated
                    .bounds
                    .push(parse_quote!(::warpweft::__private::KernelValue));
            }
            TraitItem::Fn(method) => {
                let (name, (_, arguments, _)) = (&definition.ident, definition.generics.split_for_impl());
                let text = name.to_string();
                let unmarked = quote!(__ww::Function::unmarked::<Self>(#text));
                // An `impl` that is not callable may have overridden the default without our knowing.
                let quotation = match &method.default {
                    Some(block) => {
                        let quotation =
                            signature::quotation(&method.sig, block, Role::Trait, &definition.generics);
                        let (own, output) = (
                            names::text(&method.sig.ident),
                            signature::output_note(&method.sig),
                        );
                        quote! {
                            match <Self as #name #arguments>::marked_callable(#own) {
                                ::core::option::Option::Some(__hiding) => #quotation.in_trait(__hiding) #output,
                                ::core::option::Option::None => #unmarked,
                            }
                        }
                    }
                    None => unmarked,
                };
                let (signature, attributes, visibility) =
                    (&method.sig, &method.attrs[..], TokenStream::new());
                CompanionMethod {
                    signature,
                    attributes,
                    visibility,
                    outer: &outer,
                    needs_phantoms: true,
                    quotation,
                }
                .to_tokens(&mut companions);
            }
            _ => {}
        }
    }
    for bound in signature::counterparts(&definition.supertraits, &quote!(Self)) {
        definition.supertraits.push(parse_quote!(#bound));
    }
    definition.items.push(TraitItem::Verbatim(companions));
    quote!(#definition #companion)
}

fn trait_impl(mut block: ItemImpl) -> Result<TokenStream> {
    let path = block
        .trait_
        .as_ref()
        .expect("the caller matched a trait impl")
        .0
        .clone();
    let last = path.segments.last().expect("a path has a segment");
    match last.ident.to_string().as_str() {
        // Kernels evaluate `default()` on the host.
        "Default" | "Copy" | "Eq" => return Ok(block.into_token_stream()),
        "Iterator" | "IntoIterator" | "Index" | "IndexMut" => return standard::own_impl(&block, &path),
        name @ ("Clone" | "PartialOrd" | "Ord" | "Deref" | "DerefMut" | "Drop" | "DoubleEndedIterator") => {
            let message = format!("`{name}` cannot be implemented for kernels; write a method instead");
            return Err(Error::new(last.ident.span(), message));
        }
        _ => {}
    }
    if let Some(counterpart) = signature::counterpart(last, &block.self_ty.to_token_stream()) {
        return standard::operator_impl(&block, &path, &counterpart);
    }

    let (defaults, quiet) = (hiding::ask_companion(&block, &path), quiet());
    let mut companions = quote_spanned! {last.ident.span()=>
        #quiet
        fn marked_callable(__name: &str) -> ::core::option::Option<::warpweft::__private::Hiding> {
            use ::warpweft::__private as __ww;
            ::core::option::Option::Some(__ww::Hiding::find(__name, &#defaults))
        }
    };
    for method in methods(&block) {
        let quotation = signature::quotation(&method.sig, &method.block, Role::Trait, &block.generics);
        let output = signature::output_note(&method.sig);
        let hiding = Implementation::new(&block, &path).hiding(&method.sig);
        let quotation = quote!(#quotation.in_trait(#hiding) #output);
        let (signature, attributes, visibility) = (&method.sig, &method.attrs[..], TokenStream::new());
        CompanionMethod {
            signature,
            attributes,
            visibility,
            outer: &[],
            needs_phantoms: true,
            quotation,
        }
        .to_tokens(&mut companions);
    }
    block.items.push(ImplItem::Verbatim(companions));
    block.generics = with_requirements(&block.generics);
    Ok(block.into_token_stream())
}

/// `#[callable]` above `#[derive(PartialEq)]`: kernels compare the type field by field.
fn derived_equality<'a>(
    item: impl ToTokens,
    attributes: &[Attribute],
    name: &Ident,
    generics: &Generics,
    fields: impl IntoIterator<Item = &'a syn::Field>,
) -> Result<TokenStream> {
    let derives = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"));
    let derives = derives.filter_map(|list| {
        list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
            .ok()
    });
    if !derives
        .flatten()
        .any(|path| crate::source::is_standard_derive(&path.to_token_stream().to_string(), "PartialEq"))
    {
        let message = "on a type, `#[callable]` goes above `#[derive(PartialEq)]`, and lets kernels use `==`";
        return Err(Error::new(name.span(), message));
    }
    let types: Vec<_> = fields.into_iter().map(|field| &field.ty).collect();
    if types.is_empty() {
        return Ok(item.into_token_stream());
    }
    let mut generics = generics.clone();
    let comparable = types
        .iter()
        .map(|ty| -> WherePredicate { parse_quote!(#ty: ::warpweft::__private::Equality<#ty>) });
    generics.make_where_clause().predicates.extend(comparable);
    let (parameters, arguments, conditions) = generics.split_for_impl();
    Ok(quote! {
        #item
        impl #parameters ::warpweft::__private::Equality<Self> for #name #arguments #conditions {
            fn witness() -> ::warpweft::__private::Witness {
                use ::warpweft::__private as __ww;
                __ww::structural(&[#(<#types as __ww::Equality<#types>>::witness()),*])
            }
        }
    })
}
