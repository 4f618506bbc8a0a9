//! What lets a launch pass a struct that borrows: the struct of buffers that the host holds for it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Generics, Result, Type, WherePredicate, parse_quote};

/// The host's struct.
struct Host {
    ty: TokenStream,
    definition: TokenStream,
    /// Those of the `impl`s that pass it.
    generics: Generics,
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let named = input.attrs.iter().find(|each| each.path().is_ident("on_device"));
    let fields = match (&input.data, named) {
        (Data::Struct(data), _) if input.generics.lifetimes().next().is_some() => &data.fields,
        (_, Some(attribute)) => {
            let message = "`#[on_device]` goes on a struct that borrows, such as `Mesh<'a>`";
            return Err(Error::new_spanned(attribute, message));
        }
        _ => return Ok(TokenStream::new()),
    };
    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(__ww::GpuData));
    }
    let Host {
        ty,
        definition,
        generics,
    } = match named {
        Some(attribute) => named_host(input, &attribute.parse_args()?, generics),
        None => made_host(input, fields, generics),
    };

    let (name, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
    let (view, (parameters, _, conditions)) = (quote!(#name #arguments), generics.split_for_impl());
    let supplies = fields.iter().zip(fields.members()).map(|(field, member)| {
        let ty = &field.ty;
        quote_spanned!(ty.span()=> __ww::Supplies::<#ty>::supply(&self.#member, __to)?;)
    });
    let traits = [quote!(ValueArgument), quote!(ReadArgument), quote!(WriteArgument)];
    let arguments = traits.iter().flat_map(|name| {
        [quote!(&), quote!(&&), quote!(&mut)].map(|borrow| {
            quote! {
                #[diagnostic::do_not_recommend]
                impl #parameters ::warpweft::#name<#view> for #borrow #ty #conditions {
                    fn pass(self, __arguments: &mut __ww::Arguments) -> ::warpweft::Result<()> {
                        <#ty as __ww::Supplies<#view>>::supply(&self, &mut __ww::Supply::Now(__arguments))
                    }
                }
            }
        })
    });
    Ok(quote! {
        #definition
        #(#arguments)*

        impl #parameters __ww::Supplies<#view> for #ty #conditions {
            fn supply(&self, __to: &mut __ww::Supply) -> ::warpweft::Result<()> {
                #(#supplies)*
                ::core::result::Result::Ok(())
            }
        }

        impl #parameters __ww::CaptureView<#view> for #ty #conditions {
            fn capture_in_kernel(&self, _: __ww::PhantomData<#view>) -> __ww::Captured {
                __ww::capture_view::<#view>(self)
            }
        }
    })
}

fn view_impl(input: &DeriveInput, generics: &Generics, host: impl ToTokens) -> TokenStream {
    let (name, (parameters, arguments, conditions)) = (&input.ident, generics.split_for_impl());
    quote!(impl #parameters __ww::View for #name #arguments #conditions { type OnDevice = #host; })
}

fn named_host(input: &DeriveInput, ty: &Type, generics: Generics) -> Host {
    Host {
        ty: ty.to_token_stream(),
        definition: view_impl(input, &generics, ty),
        generics,
    }
}

/// A struct that is generic over each field, so that it is valid even where a launch cannot pass one.
fn made_host(input: &DeriveInput, fields: &Fields, mut generics: Generics) -> Host {
    let (name, visibility) = (format_ident!("{}OnDevice", input.ident), &input.vis);
    let parameters: Vec<_> = (0..fields.len())
        .map(|index| format_ident!("__F{index}"))
        .collect();
    let declared = fields.iter().zip(&parameters).map(|(field, parameter)| {
        let (visibility, name, colon) = (&field.vis, &field.ident, &field.colon_token);
        quote!(#visibility #name #colon #parameter)
    });
    let body = match fields {
        Fields::Unnamed(_) => quote!((#(#declared),*);),
        _ => quote!({ #(#declared),* }),
    };

    // With `for<'_>`, a bound is not an error if it never holds.
    let (sources, mut view_generics) = (
        Vec::from_iter(fields.iter().map(|field| source(&field.ty))),
        generics.clone(),
    );
    let bounds = sources
        .iter()
        .map(|(ty, bound)| -> WherePredicate { parse_quote!(for<'__any> #ty: #bound) });
    view_generics.make_where_clause().predicates.extend(bounds);
    let held = sources
        .iter()
        .map(|(ty, bound)| quote!(<#ty as #bound>::OnDevice));
    let view = view_impl(input, &view_generics, quote!(#name<#(#held),*>));

    for (field, parameter) in fields.iter().zip(&parameters) {
        let ty = &field.ty;
        generics
            .params
            .push(parse_quote!(#parameter: __ww::Supplies<#ty>));
    }
    Host {
        ty: quote!(#name<#(#parameters),*>),
        definition: quote! {
            #[derive(::core::clone::Clone, ::core::fmt::Debug)]
            #visibility struct #name<#(#parameters),*> #body
            #view
        },
        generics,
    }
}

/// The type and the trait that say what the host holds for a field.
fn source(ty: &Type) -> (&Type, TokenStream) {
    match ty {
        Type::Group(inner) => source(&inner.elem),
        Type::Reference(reference) => (&reference.elem, quote!(__ww::Referent)),
        _ => (ty, quote!(__ww::View)),
    }
}
