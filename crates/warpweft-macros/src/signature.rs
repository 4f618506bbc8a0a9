//! From a function's signature to its quotation's.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Error, FnArg, GenericArgument, GenericParam, Generics, PathArguments, PathSegment, Receiver,
    ReceiverKind, Result, ReturnType, Safety, Signature, Token, Type, TypeImplTrait, TypeParamBound,
    WherePredicate, parse_quote,
};

use crate::body::{self, Parameter, Role, Source};
use crate::names;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// What `self` is called in an inference copy, which is not a method.
pub fn receiver_name(span: Span) -> Ident {
    Ident::new("self_", span)
}

fn traits(bounds: &Bounds) -> impl Iterator<Item = &PathSegment> {
    bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    })
}

fn is_closure(bounds: &Bounds) -> bool {
    traits(bounds).any(|bound| ["Fn", "FnMut", "FnOnce"].iter().any(|name| bound.ident == name))
}

/// Whether `bounds` say that a type can be iterated, and nothing else. It may then be an `impl Iterator`, which is
/// not known to be a kernel type.
fn is_only_iterated(bounds: &Bounds) -> bool {
    let names = [
        "Iterator",
        "IntoIterator",
        "ExactSizeIterator",
        "DoubleEndedIterator",
    ];
    let mut iterates = traits(bounds)
        .map(|bound| names.iter().any(|name| bound.ident == name))
        .peekable();
    iterates.peek().is_some() && iterates.all(|iterates| iterates)
}

/// The generics of a function, with what its quotation needs of them and of the `outer` ones.
pub fn with_requirements(signature: &Signature, outer: &[WherePredicate]) -> Generics {
    let (mut generics, free) = (signature.generics.clone(), iterator_parameters(signature));
    let own = requirements_but(&signature.generics, &free);
    (generics.make_where_clause().predicates).extend(own.into_iter().chain(outer.iter().cloned()));
    generics
}

/// The names of a function's type parameters that are only iterated, and that no struct is made with.
fn iterator_parameters(signature: &Signature) -> Vec<String> {
    let names = signature
        .generics
        .type_params()
        .map(|parameter| parameter.ident.to_string());
    let is_iterator = |name: &String| {
        let own = predicates(&signature.generics)
            .filter(|(ty, bounds)| ty.to_string() == *name && !bounds.is_empty());
        let (own, names) = (Vec::from_iter(own), [name.clone()]);
        let is_wrapped = output(signature).is_some_and(|ty| mentions(&ty, &names));
        !own.is_empty() && own.iter().all(|(_, bounds)| is_only_iterated(bounds)) && !is_wrapped
    };
    names.filter(is_iterator).collect()
}

/// Each type that `generics` bound, with its bounds.
fn predicates(generics: &Generics) -> impl Iterator<Item = (TokenStream, &Bounds)> {
    let inline = generics
        .type_params()
        .map(|parameter| (parameter.ident.to_token_stream(), &parameter.bounds));
    let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    inline.chain(clauses.filter_map(|predicate| match predicate {
        WherePredicate::Type(typed) if typed.lifetimes.is_none() => {
            Some((typed.bounded_ty.to_token_stream(), &typed.bounds))
        }
        _ => None,
    }))
}

/// The names of the type and const parameters, as a turbofish lists them.
pub fn parameters(generics: &Generics) -> Vec<&Ident> {
    let names = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(ty) => Some(&ty.ident),
        GenericParam::Const(constant) => Some(&constant.ident),
        GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

/// The names of the type parameters that stand for closures.
fn closure_parameters(generics: &Generics) -> Vec<String> {
    predicates(generics)
        .filter(|(_, bounds)| is_closure(bounds))
        .map(|(ty, _)| ty.to_string())
        .collect()
}

/// The library's counterpart of a standard trait, as a bound on `ty`.
pub fn counterpart(bound: &PathSegment, ty: &TokenStream) -> Option<TokenStream> {
    let name = &bound.ident;
    let argument = match &bound.arguments {
        PathArguments::AngleBracketed(arguments) => arguments
            .args
            .first()
            .filter(|argument| matches!(argument, GenericArgument::Type(_))),
        _ => None,
    };
    let right = argument.map_or_else(|| ty.clone(), ToTokens::to_token_stream);
    let private = quote!(::warpweft::__private);
    Some(match name.to_string().as_str() {
        "PartialEq" | "Eq" => quote!(#private::Equality<#right>),
        "PartialOrd" | "Ord" => quote!(#private::Ordered<#right>),
        "Neg" | "Not" => quote!(#private::Operator<#private::op::#name, ()>),
        text if names::OPERATOR_TRAITS.contains(&text) => {
            quote!(#private::Operator<#private::op::#name, #right>)
        }
        _ => return None,
    })
}

/// The counterparts of all the standard traits among `bounds`.
pub fn counterparts(bounds: &Bounds, ty: &TokenStream) -> Vec<TokenStream> {
    traits(bounds)
        .filter_map(|bound| counterpart(bound, ty))
        .collect()
}

/// What a quotation needs of `generics` beyond their own bounds: kernel types, and callable operators.
pub fn requirements(generics: &Generics) -> Vec<WherePredicate> {
    requirements_but(generics, &[])
}

fn requirements_but(generics: &Generics, iterators: &[String]) -> Vec<WherePredicate> {
    let closures = [&closure_parameters(generics), iterators].concat();
    let values = generics.type_params().map(|parameter| &parameter.ident);
    let values = values.filter(|name| !closures.contains(&name.to_string()));
    let mut requirements: Vec<_> = values
        .map(|name| parse_quote!(#name: ::warpweft::__private::KernelValue))
        .collect();
    for (ty, bounds) in predicates(generics) {
        requirements.extend(
            counterparts(bounds, &ty)
                .iter()
                .map(|bound| -> WherePredicate { parse_quote!(#ty: #bound) }),
        );
    }
    requirements
}

/// Whether `ty` holds an `impl Trait`, or one of the type parameters `names`.
fn mentions(ty: &Type, names: &[String]) -> bool {
    struct Finder<'a>(&'a [String], bool);
    impl Visit<'_> for Finder<'_> {
        fn visit_type(&mut self, ty: &Type) {
            self.1 |= match ty {
                Type::ImplTrait(_) => true,
                Type::Path(path) => path
                    .path
                    .get_ident()
                    .is_some_and(|name| self.0.contains(&name.to_string())),
                _ => false,
            };
            visit::visit_type(self, ty);
        }
    }
    let mut finder = Finder(names, false);
    finder.visit_type(ty);
    finder.1
}

/// Makes every `impl Trait` but a closure or an iterator a kernel type.
struct RequireValues;

impl VisitMut for RequireValues {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(TypeImplTrait { bounds, .. }) = ty
            && !is_closure(bounds)
            && !is_only_iterated(bounds)
        {
            *ty = parse_quote!((impl ::warpweft::__private::KernelValue + #bounds));
        }
    }
}

fn receiver_type(receiver: &Receiver) -> TokenStream {
    let span = receiver.self_token.span;
    match &receiver.kind {
        ReceiverKind::Reference(_, lifetime, mutability) => {
            quote_spanned!(span=> &#lifetime #mutability Self)
        }
        ReceiverKind::Typed(_, ty) => ty.to_token_stream(),
        _ => quote_spanned!(span=> Self),
    }
}

fn typed_inputs(signature: &Signature) -> impl Iterator<Item = &syn::PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    })
}

/// Whether a call has to tell the function's quotation any types.
pub fn is_generic(signature: &Signature) -> bool {
    signature.generics.params.len() > signature.generics.lifetimes().count()
        || typed_inputs(signature).any(|input| mentions(&input.ty, &[]))
}

/// The return type, unless it cannot be written down.
fn output(signature: &Signature) -> Option<Type> {
    match &signature.output {
        ReturnType::Default => Some(parse_quote!(())),
        ReturnType::Type(_, ty) if mentions(ty, &[]) || matches!(**ty, Type::Never(_)) => None,
        ReturnType::Type(_, ty) => Some((**ty).clone()),
    }
}

/// The quotation's one parameter: phantoms for the result and the arguments, last first. Through it, a call
/// fixes the quotation's generics as it does the function's. Whether a receiver comes before them is left
/// open.
pub fn phantoms_parameter(signature: &Signature, is_needed: bool) -> TokenStream {
    if !is_needed && !is_generic(signature) {
        return quote!(_: impl Sized);
    }
    let (mut pattern, mut types) = (quote!(_), quote!(impl Sized));
    for (index, input) in typed_inputs(signature).enumerate() {
        let (name, mut ty) = (format_ident!("__argument{index}"), (*input.ty).clone());
        RequireValues.visit_type_mut(&mut ty);
        pattern = quote!((#name, #pattern));
        types = quote!((::warpweft::__private::PhantomData<#ty>, #types));
    }
    let result = output(signature).unwrap_or_else(|| parse_quote!(impl Sized));
    quote!((_, #pattern): (::warpweft::__private::PhantomData<#result>, #types))
}

fn receiver_form(signature: &Signature) -> &'static str {
    let borrow = |mutability: Option<Token![mut]>| if mutability.is_some() { "Mutable" } else { "Shared" };
    match signature.receiver().map(|receiver| &receiver.kind) {
        None => "Absent",
        Some(ReceiverKind::Reference(_, _, mutability)) => borrow(*mutability),
        Some(ReceiverKind::Typed(_, ty)) => match &**ty {
            Type::Reference(reference) => borrow(reference.mutability),
            _ => "Value",
        },
        Some(_) => "Value",
    }
}

/// The two forms of receiver that a method does not take, and the one that it does.
pub fn other_receivers(signature: &Signature) -> TokenStream {
    let private = quote!(::warpweft::__private);
    let (others, own) = match receiver_form(signature) {
        "Value" => (quote!(&Self, &mut Self), quote!(ByValue)),
        "Shared" => (quote!(Self, &mut Self), quote!(ByReference)),
        "Mutable" => (quote!(Self, &Self), quote!(ByMutableReference)),
        _ => (quote!(#private::Unique, #private::Unique), quote!(ByValue)),
    };
    quote!(#others, #private::#own)
}

/// A call that tells the quotation of a trait's method its result, if a built-in method may hide it.
pub fn output_note(signature: &Signature) -> Option<TokenStream> {
    let describe = body::described(&output(signature)?, Span::call_site());
    Some(quote!(.with_output(#describe)))
}

/// An expression that gives the library's `Function` for a function's body.
///
/// An error takes its place, so that the function still has a companion, and its callers add none of their own.
pub fn quotation(signature: &Signature, block: &Block, role: Role, outer: &Generics) -> TokenStream {
    try_quotation(signature, block, role, outer).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!({ #error __ww::Function::unmarked::<()>("") })
    })
}

fn try_quotation(signature: &Signature, block: &Block, role: Role, outer: &Generics) -> Result<TokenStream> {
    if let Some(keyword) = signature.asyncness {
        return Err(Error::new(
            keyword.span,
            "an `async` function cannot run in a kernel",
        ));
    }
    if let Safety::Unsafe(keyword) = signature.safety {
        return Err(Error::new(
            keyword.span,
            "an `unsafe` function cannot run in a kernel",
        ));
    }
    let mut parameters = Vec::new();
    if let Some(receiver) = signature.receiver() {
        let (span, mutability, ty) = (
            receiver.self_token.span,
            receiver.mutability,
            receiver_type(receiver),
        );
        let name = receiver_name(span);
        let value = quote_spanned!(span=> __ww::argument::<#ty>());
        parameters.push(Parameter {
            pattern: parse_quote!(#mutability #name),
            ty: Some(parse_quote!(#ty)),
            value,
        });
    }
    let closures = [
        closure_parameters(&signature.generics),
        closure_parameters(outer),
        iterator_parameters(signature),
    ]
    .concat();
    for (index, input) in typed_inputs(signature).enumerate() {
        if let Some(attribute) = input
            .attrs
            .iter()
            .find(|attribute| attribute.path().is_ident("cfg"))
        {
            return Err(Error::new_spanned(
                attribute,
                "`#[cfg]` cannot be used on a kernel's parameter",
            ));
        }
        let (ty, phantom) = (&input.ty, format_ident!("__argument{index}"));
        let is_nameable = !mentions(ty, &closures);
        let value = if is_nameable {
            quote_spanned!(ty.span()=> __ww::argument::<#ty>())
        } else {
            quote!(__ww::value(#phantom))
        };
        parameters.push(Parameter {
            pattern: (*input.pat).clone(),
            ty: is_nameable.then(|| (**ty).clone()),
            value,
        });
    }
    let output = output(signature).filter(|ty| !mentions(ty, &closures));
    let (name, receiver) = (signature.ident.clone(), receiver_form(signature));
    let source = Source {
        name,
        receiver,
        parameters,
        output,
        block: block.clone(),
        role,
    };
    Ok(body::quotation(source)?.function)
}
