//! `#[derive(GpuStruct)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Data, DataEnum, DeriveInput, Error, Fields, Generics, Member, Result, Type, Visibility, parse_quote,
};

use crate::{mirror, source, view};

/// What differs between structs and enums.
struct Parts {
    /// How many offsets the placement has.
    count: usize,
    placement: TokenStream,
    describe: TokenStream,
    write: TokenStream,
    read: TokenStream,
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let Parts {
        count,
        placement,
        describe,
        write,
        read,
    } = match &input.data {
        Data::Struct(data) => of_struct(&name.unraw().to_string(), &data.fields),
        Data::Enum(data) if data.variants.is_empty() => {
            return Err(Error::new(
                name.span(),
                "an enum with no variants cannot be used in a kernel",
            ));
        }
        Data::Enum(data) => of_enum(&name.unraw().to_string(), data),
        Data::Union(data) => {
            return Err(Error::new(
                data.union_token.span,
                "a union cannot be used in a kernel; use an enum",
            ));
        }
    };

    let derived = source::derived_traits(input);
    let [own_clone, own_debug] = ["Clone", "Debug"].map(|name| !derived.iter().any(|each| each == name));
    let inherent = source::inherent_methods(name, &format_ident!("clone"));
    let own_clone =
        (own_clone && !source::clone_is_copy(name)) || inherent.iter().any(|method| method.name == "clone");

    let generics = bounded(&input.generics, &quote!(__ww::KernelType));
    let (parameters, arguments, conditions) = generics.split_for_impl();
    // A type that borrows exists only inside kernels.
    let data = input.generics.lifetimes().next().is_none().then(|| {
        // With `for<'a>`, a bound is not an error if it never holds: the type then exists only in kernels.
        let mut generics = bounded(&input.generics, &quote!(__ww::GpuData));
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(for<'a> Self: ::core::marker::Copy));
        for ty in field_types(&input.data) {
            predicates.push(parse_quote!(for<'a> #ty: __ww::GpuData));
        }
        let (parameters, _, conditions) = generics.split_for_impl();
        quote! {
            unsafe impl #parameters __ww::GpuData for #name #arguments #conditions {
                #[inline]
                fn read_device_bytes(__bytes: &[u8]) -> ::core::result::Result<Self, __ww::DataError> { #read }
            }
        }
    });

    let (view, mirrors) = (view::expand(input)?, mirror::expand(input)?);
    let equality = match &input.data {
        Data::Enum(data) if is_fieldless(data) && input.generics.params.is_empty() => {
            let variants = data.variants.iter().map(|variant| &variant.ident);
            quote! {
                impl __ww::Equality<Self> for #name where for<'a> #name: ::core::cmp::PartialEq {
                    fn witness() -> __ww::Witness { __ww::distinct(&[#(Self::#variants),*]) }
                }
            }
        }
        _ => TokenStream::new(),
    };

    Ok(quote! {
        #[allow(warnings, clippy::all, clippy::pedantic, clippy::restriction)]
        const _: () = {
            use ::warpweft::__private as __ww;

            impl #parameters #name #arguments #conditions {
                const __PLACEMENT: __ww::Placement<#count> = #placement;
            }

            impl #parameters __ww::KernelType for #name #arguments #conditions {
                const FOOTPRINT: __ww::Footprint = Self::__PLACEMENT.footprint;

                fn describe() -> __ww::Type {
                    const { __ww::refuse_drop::<Self>() };
                    __ww::Type { path: ::core::any::type_name::<Self>(), has_own_clone: #own_clone, has_own_debug: #own_debug, ..#describe }
                }

                #[inline]
                fn write_device_bytes(&self, __bytes: &mut [u8]) -> ::core::result::Result<(), __ww::DataError> {
                    match self { #write }
                    ::core::result::Result::Ok(())
                }
            }

            impl #parameters __ww::KernelValue for #name #arguments #conditions {
                type Family = __ww::family::Other;
            }

            #data
            #equality
            #view
            #mirrors
        };
    })
}

fn field_types(data: &Data) -> Vec<&Type> {
    let fields: Vec<_> = match data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    fields.into_iter().map(|field| &field.ty).collect()
}

fn bounded(generics: &Generics, bound: &TokenStream) -> Generics {
    let mut generics = generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#bound));
    }
    generics
}

/// An item of `ty`'s `KernelType` impl. If there is no such impl, the error points at `ty`.
fn item_of(ty: &Type, item: &str) -> TokenStream {
    let item = format_ident!("{item}", span = ty.span());
    quote_spanned!(ty.span()=> <#ty as __ww::KernelType>::#item)
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// The code for the fields of a struct or a variant.
struct Members {
    describe: TokenStream,
    /// A match arm.
    write: TokenStream,
    read: TokenStream,
}

/// `first` is the index of the first field's offset, and `prologue` is written before the fields.
fn members(path: &TokenStream, fields: &Fields, first: usize, prologue: &TokenStream) -> Members {
    let members: Vec<_> = fields.members().collect();
    let names = members.iter().map(member_name);
    let bindings: Vec<_> = (0..fields.len())
        .map(|index| format_ident!("__field{index}"))
        .collect();
    let offsets: Vec<_> = (first..first + fields.len())
        .map(|index| quote!(Self::__PLACEMENT.offsets[#index]))
        .collect();
    let describe = fields.iter().map(|field| item_of(&field.ty, "describe"));
    let write = fields
        .iter()
        .map(|field| item_of(&field.ty, "write_device_bytes"));
    let read = fields.iter().map(|field| {
        let ty = &field.ty;
        quote_spanned!(ty.span()=> <#ty as __ww::GpuData>::read_device_bytes)
    });
    Members {
        describe: quote!(::std::vec![#((#names, #offsets, #describe())),*]),
        write: quote! {
            #path { #(#members: #bindings),* } => {
                #prologue
                #(#write(#bindings, &mut __bytes[#offsets..])?;)*
            }
        },
        read: quote!(::core::result::Result::Ok(#path { #(#members: #read(&__bytes[#offsets..])?),* })),
    }
}

fn of_struct(name: &str, fields: &Fields) -> Parts {
    let positions = fields.iter().zip(fields.members()).map(|(field, member)| {
        let (ty, footprint) = (&field.ty, item_of(&field.ty, "FOOTPRINT"));
        quote! {
            __ww::Position(#footprint, ::core::mem::offset_of!(Self, #member), ::core::mem::size_of::<#ty>())
        }
    });
    let Members {
        describe,
        write,
        read,
    } = members(&quote!(Self), fields, 0, &TokenStream::new());
    let private_fields = fields.iter().zip(fields.members()).filter_map(|(field, member)| {
        let scope = match &field.vis {
            Visibility::Public(_) => return None,
            Visibility::Restricted(scope) => scope.path.to_token_stream().to_string().replace(' ', ""),
            _ => "self".into(),
        };
        let (name, module) = (member_name(&member), source::module_path());
        Some(quote!(__ww::PrivateField { name: #name, module: #module, scope: #scope }))
    });
    Parts {
        count: fields.len(),
        placement: quote!(__ww::Placement::of_struct::<Self>([#(#positions),*])),
        describe: quote!(__ww::Type {
            private_fields: &[#(#private_fields),*],
            ..__ww::Type::structure(#name, Self::__PLACEMENT.footprint, #describe)
        }),
        write,
        read,
    }
}

/// Whether no variant has fields, so that the enum can be cast to an integer.
fn is_fieldless(data: &DataEnum) -> bool {
    data.variants
        .iter()
        .all(|variant| matches!(variant.fields, Fields::Unit))
}

fn of_enum(name: &str, data: &DataEnum) -> Parts {
    let mut footprints = vec![quote!(<u32 as __ww::KernelType>::FOOTPRINT)];
    let [mut describe, mut write, mut read, mut checks] = std::array::from_fn(|_| TokenStream::new());
    for (index, variant) in data.variants.iter().enumerate() {
        let (ident, text) = (&variant.ident, variant.ident.unraw().to_string());
        let discriminant = if is_fieldless(data) {
            checks.extend(quote_spanned! {ident.span()=>
                ::core::assert!(
                    Self::#ident as i128 >= i32::MIN as i128 && Self::#ident as i128 <= u32::MAX as i128,
                    "a discriminant must fit 32 bits to be used in a kernel",
                );
            });
            quote!((Self::#ident as i64))
        } else {
            (index as i64).into_token_stream()
        };
        let tag = quote!(__ww::KernelType::write_device_bytes(&(#discriminant as u32), __bytes)?;);
        let members = members(&quote!(Self::#ident), &variant.fields, footprints.len(), &tag);
        let Members {
            describe: fields,
            read: value,
            ..
        } = &members;
        describe.extend(quote!((#text, #discriminant, #fields),));
        read.extend(quote!(__tag if __tag == #discriminant as u32 => #value,));
        write.extend(members.write);
        footprints.extend(variant.fields.iter().map(|field| item_of(&field.ty, "FOOTPRINT")));
    }
    Parts {
        count: footprints.len(),
        placement: quote!({ #checks __ww::Placement::in_order([#(#footprints),*]) }),
        describe: quote!(__ww::Type::enumeration(#name, Self::__PLACEMENT.footprint, ::std::vec![#describe])),
        write,
        read: quote! {
            match <u32 as __ww::GpuData>::read_device_bytes(__bytes)? {
                #read
                __tag => ::core::result::Result::Err(__ww::DataError::bad_tag::<Self>(__tag)),
            }
        },
    }
}
