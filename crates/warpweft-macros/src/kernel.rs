//! `#[kernel]` and `kernel_closure!`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{
    Error, Expr, ExprClosure, FnArg, ItemFn, Pat, PatType, Result, ReturnType, Token, Type, parse_quote,
    parse_quote_spanned,
};

use crate::body::{self, Parameter, Role, Source};
use crate::{callable, names};

const NEEDS_ID: &str = "a kernel's first parameter is the thread's id, such as `id: usize` or `id: UVec2`";

/// `name = ..` and `group_size = ..`.
#[derive(Default)]
pub struct Options {
    name: Option<Expr>,
    group_size: Option<Expr>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self::default();
        while input.peek(syn::Ident) {
            let key: Ident = input.parse()?;
            let option = match key.to_string().as_str() {
                "name" => &mut options.name,
                "group_size" => &mut options.group_size,
                _ => {
                    return Err(Error::new(
                        key.span(),
                        "a kernel's options are `group_size` and `name`",
                    ));
                }
            };
            input.parse::<Token![=]>()?;
            if option.replace(input.parse()?).is_some() {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

impl Options {
    /// Code that starts the library's `Definition`.
    fn definition(&self, default_name: &str, id: &Type, function: &TokenStream) -> TokenStream {
        let name = self
            .name
            .as_ref()
            .map_or_else(|| default_name.to_token_stream(), ToTokens::to_token_stream);
        let group_size = self.group_size.iter();
        quote!(__ww::Definition::new::<#id>(#name, #function) #(.group_size(#group_size))*)
    }
}

/// The trait that a launch's argument needs, to be passed for a parameter of this type.
fn argument_trait(ty: &Type) -> Result<TokenStream> {
    Ok(match ty {
        Type::Group(inner) => argument_trait(&inner.elem)?,
        Type::Paren(inner) => argument_trait(&inner.elem)?,
        Type::ImplTrait(_) => {
            return Err(Error::new_spanned(
                ty,
                "a kernel needs a named type parameter here",
            ));
        }
        Type::Reference(reference) => {
            let target = without_elision(&reference.elem);
            match reference.mutability {
                Some(_) => quote!(::warpweft::WriteArgument<#target>),
                None => quote!(::warpweft::ReadArgument<#target>),
            }
        }
        _ => {
            let ty = without_elision(ty);
            quote!(::warpweft::ValueArgument<#ty>)
        }
    })
}

/// The `T` of a `&T`.
fn shared_target(ty: &Type) -> Option<TokenStream> {
    match ty {
        Type::Group(inner) => shared_target(&inner.elem),
        Type::Paren(inner) => shared_target(&inner.elem),
        Type::Reference(reference) if reference.mutability.is_none() => {
            Some(without_elision(&reference.elem))
        }
        _ => None,
    }
}

/// `ty` as a bound can name it. A path may leave out a lifetime without showing it.
fn without_elision(ty: &Type) -> TokenStream {
    match ty {
        Type::Group(inner) => without_elision(&inner.elem),
        Type::Path(path)
            if path
                .path
                .segments
                .last()
                .is_some_and(|last| names::may_borrow(&last.ident)) =>
        {
            quote_spanned!(ty.span()=> <fn(&'static ()) -> #ty as ::warpweft::__private::Elided>::Type)
        }
        _ => ty.to_token_stream(),
    }
}

/// What `launch` calls a parameter.
fn argument_name(position: usize, input: &PatType) -> Ident {
    match &*input.pat {
        Pat::Ident(named) => named.ident.clone(),
        _ => format_ident!("argument{position}"),
    }
}

fn check_output(output: &ReturnType) -> Result<()> {
    match output {
        ReturnType::Type(_, ty) if !matches!(&**ty, Type::Tuple(unit) if unit.elems.is_empty()) => {
            Err(Error::new_spanned(
                ty,
                "a kernel returns nothing; write its result to a `&mut` parameter",
            ))
        }
        _ => Ok(()),
    }
}

pub fn function(options: &Options, function: &ItemFn) -> Result<TokenStream> {
    let (signature, visibility) = (&function.sig, &function.vis);
    let (name, text) = (&signature.ident, names::text(&signature.ident));
    check_output(&signature.output)?;
    let inputs = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => Ok(typed),
        FnArg::Receiver(_) => Err(Error::new_spanned(
            input,
            "a kernel is a free function, and takes no `self`",
        )),
    });
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let (id, inputs) = inputs
        .split_first()
        .ok_or_else(|| Error::new(name.span(), NEEDS_ID))?;

    let mut generics = callable::with_requirements(&signature.generics);
    generics
        .type_params_mut()
        .for_each(|parameter| parameter.bounds.push(parse_quote!('static)));
    let forwarded = crate::signature::parameters(&generics);
    let turbofish = quote!(::<#(#forwarded),*>);
    let (parameters, _, conditions) = generics.split_for_impl();

    let arguments: Vec<_> = inputs
        .iter()
        .enumerate()
        .map(|(index, input)| argument_name(index, input))
        .collect();
    let traits = inputs
        .iter()
        .map(|input| argument_trait(&input.ty))
        .collect::<Result<Vec<_>>>()?;
    let (types, count) = (
        inputs
            .iter()
            .map(|input| body::described(&input.ty, Span::call_site())),
        inputs.len(),
    );
    let (positions, elements) = (0..count, Ident::new("elements", Span::mixed_site()));
    let are_elements =
        inputs
            .iter()
            .zip(&arguments)
            .map(|(input, argument)| match shared_target(&input.ty) {
                Some(target) => quote!(::warpweft::__private::is_element::<#target>(&#argument)),
                None => quote!(false),
            });
    let phantoms = (0..=inputs.len()).fold(quote!(()), |earlier, _| quote!((__ww::PhantomData, #earlier)));
    let quotation =
        quote!(__ww::function_of(|| Self::__quotation #turbofish((__ww::PhantomData::<()>, #phantoms))));
    let quotation = if crate::signature::is_generic(signature) {
        quotation
    } else {
        quote!(__ww::function_of(|| Self::__quotation(())))
    };
    let definition = options.definition(&text, &id.ty, &quotation);

    let [device, grid, launch] =
        ["device", "grid", "launch"].map(|name| Ident::new(name, Span::mixed_site()));
    let (quotation, quiet) = (callable::companion_function(function), callable::quiet());
    let summary = format!("Launches the kernel [`{text}()`].");
    Ok(quote! {
        #[allow(dead_code, clippy::too_many_arguments)]
        #function

        #[doc = #summary]
        #quiet
        #visibility enum #name {}

        #quiet
        impl #name {
            #quotation

            fn __compiled #parameters(#elements: [bool; #count]) -> ::warpweft::Result<&'static ::warpweft::__private::Compiled>
            #conditions {
                use ::warpweft::__private as __ww;
                static INSTANCES: __ww::Instances = __ww::Instances::new();
                INSTANCES.get(&#elements, move || #definition #(.parameter(#types, #elements[#positions]))*)
            }

            /// Queues the kernel, to run once for each thread of `grid`.
            pub fn launch #parameters(
                #device: &::warpweft::Device,
                #grid: impl ::core::convert::Into<::warpweft::Grid>,
                #(#arguments: impl #traits),*
            ) -> ::warpweft::Result<()> #conditions {
                let mut #launch = Self::__compiled #turbofish([#(#are_elements),*])?.start(#device);
                #(<_ as #traits>::pass(#arguments, &mut #launch)?;)*
                #launch.run(&#grid.into())
            }

            /// The kernel's code for a target, which needs no device.
            pub fn emit #parameters(
                options: impl ::core::convert::Into<::warpweft::EmitOptions>,
            ) -> ::warpweft::Result<::std::vec::Vec<u8>> #conditions {
                Self::__compiled #turbofish([false; #count])?.emit(&options.into())
            }
        }
    })
}

/// The input of `kernel_closure!`.
pub struct Closure(Options, ExprClosure);

impl Parse for Closure {
    fn parse(input: ParseStream) -> Result<Self> {
        let closure = Self(input.parse()?, input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        Ok(closure)
    }
}

pub fn closure(Closure(options, closure): Closure) -> Result<TokenStream> {
    check_output(&closure.output)?;
    if let Some(second) = closure.inputs.iter().nth(1) {
        return Err(Error::new_spanned(
            second,
            "a closure kernel takes only the thread's id, and captures the rest",
        ));
    }
    let Some(Pat::Type(id)) = closure.inputs.first() else {
        let span = closure
            .inputs
            .first()
            .map_or(closure.inputs_end.span(), Spanned::span);
        return Err(Error::new(span, NEEDS_ID));
    };
    let (ty, body) = (&id.ty, &closure.body);
    let block = match &**body {
        Expr::Block(block) if block.label.is_none() => block.block.clone(),
        _ => parse_quote_spanned!(body.span()=> { #body }),
    };
    let quotation = body::quotation(Source {
        name: Ident::new("closure", Span::call_site()),
        receiver: "Absent",
        parameters: vec![Parameter {
            pattern: (*id.pat).clone(),
            ty: None,
            value: quote_spanned!(ty.span()=> __ww::argument::<#ty>()),
        }],
        output: Some(parse_quote!(())),
        block,
        role: Role::Closure,
    })?;
    let phantoms = quotation.captures.iter().map(|(_, phantom)| phantom);
    let captures = quotation
        .captures
        .iter()
        .map(|(name, phantom)| quote_spanned!(name.span()=> #name.capture_in_kernel(#phantom)));
    let (definition, quiet) = (
        options.definition("closure", ty, &quotation.function),
        callable::quiet(),
    );
    Ok(quote! {{
        #quiet
        let __kernel = {
            use ::warpweft::__private::{self as __ww, Capture as _, CaptureView as _};
            #(let #phantoms = __ww::PhantomData;)*
            let __captures = ::std::vec![#(#captures),*];
            #definition.capturing(__captures)
        };
        __kernel
    }})
}
