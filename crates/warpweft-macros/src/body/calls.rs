//! Calls: finding the quotation of what rustc calls on the host.
//!
//! A callable function has a *companion*: a type of the same name, which every `use` imports along with it.
//! A callable method has a hidden method as its companion, so rustc's own lookup finds it, through traits and
//! bounds too. What has neither reaches a fallback, which is either built in or an error that says what to
//! do.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Expr, ExprLit, ExprPath, Lit, LitStr, PathArguments, Result, parse_quote_spanned};

use super::tree::{self, node, text};
use super::{Body, Role};
use crate::{names, source};

/// A trait for every type, with two methods for each name.
///
/// The first is the fallback: taking `&&Self`, it loses to any companion. The second has the user's own name.
/// It is called on each form of receiver that the known method does not take, where it is ambiguous with
/// any other method that the host might have picked instead.
pub fn fallback_trait<'a>(visibility: &TokenStream, methods: impl Iterator<Item = &'a Ident>) -> TokenStream {
    let methods = methods.map(|name| {
        let (companion, key) = (names::companion(name), names::key(name));
        // These need not know their result, which may be an `impl Iterator`.
        let signature = match ["by_ref", "into_iter"].iter().any(|each| name == each) {
            true => quote!((__ww::PhantomData<()>, ())),
            false => quote!(__S),
        };
        quote! {
            fn #companion<__S>(self: &&Self, _: __S) -> __ww::OfBuiltin<Self, #signature, #key> { loop {} }
            fn #name(self) -> __ww::Unique where Self: Sized { loop {} }
        }
    });
    let methods = TokenStream::from_iter(methods);
    if methods.is_empty() {
        return methods;
    }
    quote! {
        #visibility trait TheCallableMethod { #methods }
        impl<__T: ?Sized> TheCallableMethod for __T {}
    }
}

/// The type and the trait before the last segment of a path, if it names an associated function.
fn owner(path: &ExprPath) -> Option<(TokenStream, Option<TokenStream>)> {
    let colon = &path.path.leading_colon;
    let segments: Vec<_> = path
        .path
        .segments
        .iter()
        .take(path.path.segments.len() - 1)
        .collect();
    match &path.qself {
        Some(qualified) => {
            let (ty, (bound, rest)) = (&qualified.ty, segments.split_at(qualified.position));
            let bound = (!bound.is_empty()).then(|| quote!(as #colon #(#bound)::*));
            let prefix = quote!(<#ty #bound> #(::#rest)*);
            Some(if rest.is_empty() && bound.is_some() {
                (quote!(<#ty>), Some(prefix))
            } else {
                (prefix, None)
            })
        }
        None => names::is_type(&segments.last()?.ident).then(|| (quote!(#colon #(#segments)::*), None)),
    }
}

/// How to find a companion.
struct Lookup {
    /// A reference to the type that has it.
    owner: TokenStream,
    /// `<Type as Trait>`, if the call names a trait.
    bound: Option<TokenStream>,
    turbofish: TokenStream,
    /// The phantoms of the result and of the arguments, last first, which fix the companion's generics.
    signature: TokenStream,
    receiver: Option<Receiver>,
}

struct Receiver {
    /// Of its type as it is written, with its references.
    phantom: Ident,
    /// Whether the syntax shows that it is no reference.
    is_value: bool,
}

impl Body {
    pub(super) fn call(&mut self, expression: &mut Expr, span: Span) -> Result<String> {
        let Expr::Call(call) = expression else {
            unreachable!("the caller matched a call")
        };
        while let Expr::Group(group) = &*call.func {
            call.func = group.expr.clone();
        }
        if let Expr::Path(path) = &*call.func {
            let name = path
                .path
                .segments
                .last()
                .expect("a path has a segment")
                .ident
                .clone();
            let is_local = path
                .path
                .get_ident()
                .is_some_and(|name| self.local(name).is_some());
            if names::is_capitalised(&name) && !is_local {
                let arguments = self.expressions(&mut call.args)?;
                let (callee, result) = (self.tag(&mut call.func, span), self.tag(expression, span));
                if name != "Some" {
                    self.iteration_witness(&result, span);
                }
                let witness = self.witness(quote_spanned!(span=> __ww::constructor(#callee, #result)));
                return Ok(node!("Construct", text(names::text(&name)), arguments, witness));
            }
            if name == "default" && call.args.is_empty() && owner(path).is_some() {
                return Ok(node!("Constant", self.constant_witness(expression, span)));
            }
            if !is_local {
                let function = tree::at(span, self.function(&mut call.func, span, true)?);
                return Ok(node!("Call", function, self.arguments(&mut call.args)?));
            }
        }
        Ok(node!(
            "Call",
            self.expression(&mut call.func)?,
            self.expressions(&mut call.args)?
        ))
    }

    /// Here a name in `CamelCase` may be a constructor.
    fn arguments<'a>(&mut self, all: impl IntoIterator<Item = &'a mut Expr>) -> Result<String> {
        let mut trees = Vec::new();
        for argument in all {
            let name = match &*argument {
                Expr::Path(path) => path.path.segments.last().map(|last| last.ident.clone()),
                _ => None,
            };
            let is_free = self.variable(argument).is_none();
            trees.push(
                match name.filter(|name| is_free && names::is_camel_case(name) && name != "None") {
                    Some(name) => self.named(argument, &name),
                    None => self.expression(argument)?,
                },
            );
        }
        Ok(tree::list(trees))
    }

    fn named(&mut self, expression: &mut Expr, name: &Ident) -> String {
        let (original, span) = (expression.to_token_stream(), name.span());
        let (phantom, constants) = (self.tag_exactly(expression, span), self.constants(span));
        let witness = self.witness(quote_spanned! {span=> {
            use __ww::{NamedConstant as _, NamedConstructor as _};
            __ww::Named(#phantom).__named(&mut #constants, &__ww::tag(#phantom, #original))
        }});
        tree::at(span, node!("Named", text(names::text(name)), witness))
    }

    /// A path that names a function, whether it is called here or passed on.
    pub(super) fn function(&mut self, expression: &mut Expr, span: Span, is_called: bool) -> Result<String> {
        let Expr::Path(mut path) = expression.clone() else {
            unreachable!("the caller matched a path")
        };
        let owner = owner(&path);
        let last = path.path.segments.last_mut().expect("a path has a segment");
        let (name, turbofish) = (
            last.ident.clone(),
            std::mem::replace(&mut last.arguments, PathArguments::None),
        );
        let calls_itself = match (&owner, self.role) {
            (None, Role::Function) => path.path.segments.len() == 1,
            (Some((ty, None)), Role::Inherent) => ty.to_string() == "Self",
            _ => false,
        };
        if calls_itself && name == self.name {
            let message =
                format!("`{name}` calls itself, and kernels cannot recurse; use a loop and an array");
            return Err(Error::new(span, message));
        }

        // rustc reports it in the function itself. Looking for a companion would add two errors to that one.
        if path.path.segments.len() == 1
            && !names::is_in_prelude(&name)
            && source::is_misspelt(&names::text(&name))
        {
            let reason = "a kernel cannot tell where this function comes from; call it by its path";
            let witness = self.witness(quote!(__ww::Witness::Refused(#reason)));
            return Ok(node!("Function", text(names::text(&name)), witness));
        }

        let item = self.tag(expression, span);
        let signature = quote_spanned!(span=> __ww::signature(#item));
        let witness = match owner {
            Some(_) if name == "from" => self.witness(quote_spanned!(span=> __ww::conversion(#item))),
            Some((ty, bound)) => {
                let owner = quote_spanned!(span=> #ty::__owner());
                let turbofish = turbofish.into_token_stream();
                self.find_companion(
                    &name,
                    Lookup {
                        owner,
                        bound,
                        turbofish,
                        signature,
                        receiver: None,
                    },
                )
            }
            None => {
                let found = self.phantom(span);
                let (fallback, turbofish) = if names::may_be_foreign(&name) {
                    (quote!(Foreign), PathArguments::None)
                } else {
                    (quote!(NotCallable), turbofish)
                };
                let resolution = if is_called || names::may_be_foreign(&name) {
                    quote_spanned! {span=> {
                        type __Companion = __ww::#fallback;
                        {
                            use #path as __Companion;
                            __ww::tag(#found, __Companion::__quotation #turbofish(#signature));
                        }
                    }}
                } else {
                    // It may well be a misspelt variable, which rustc should not report as an import.
                    quote_spanned!(span=> __ww::tag(#found, #path::__quotation #turbofish(#signature));)
                };
                self.resolve(resolution);
                self.witness(quote_spanned!(span=> __ww::function(#item, #found)))
            }
        };
        Ok(node!("Function", text(names::text(&name)), witness))
    }

    pub(super) fn method_call(&mut self, expression: &mut Expr, span: Span) -> Result<String> {
        let Expr::MethodCall(call) = expression else {
            unreachable!("the caller matched a method call")
        };
        let (name, turbofish) = (call.method.clone(), call.turbofish.clone());
        let (is_value, variable) = (self.is_value(&call.receiver), self.variable(&call.receiver));
        let receiver = self.expression(&mut call.receiver)?;
        let arguments = match call.args.first() {
            // A kernel has no text, except in a format. So the library is given a closure that panics.
            Some(Expr::Lit(ExprLit {
                lit: Lit::Str(message),
                ..
            })) if name == "expect" => {
                let format = LitStr::new(
                    &message.value().replace('{', "{{").replace('}', "}}"),
                    message.span(),
                );
                self.expressions([&mut parse_quote_spanned!(span=> move || panic!(#format))])?
            }
            _ => self.arguments(&mut call.args)?,
        };
        let receiver_phantom = self.tag_operand(&mut call.receiver, variable, span);

        let mut signature = quote_spanned!(span=> ());
        let is_of_numbers = (name == "min" || name == "max") && !call.args.is_empty();
        if names::ITERATOR_METHODS.contains(&names::text(&name).as_str()) && !is_of_numbers {
            self.iteration_witness(&receiver_phantom, span);
        }
        for argument in &mut call.args {
            let phantom = self.tag(argument, span);
            if name == "zip" || name == "chain" {
                self.iteration_witness(&phantom, span);
            }
            signature = quote_spanned!(span=> (#phantom, #signature));
        }
        let has_arguments = !call.args.is_empty();
        let result = self.tag_exactly(expression, span);
        if name == "flat_map" || name == "flatten" {
            let inner = quote_spanned!(span=> { use __ww::NotNested as _; __ww::Nested(#result).__inner() });
            self.iteration_witness(inner, span);
        }

        let witness = if name == "into" && !has_arguments {
            self.resolve(quote_spanned!(span=> {
                let __concrete = __ww::PhantomData;
                __ww::borrow(#receiver_phantom).__peel().__concrete(__concrete);
                let __source = __ww::if_concrete(__concrete, #receiver_phantom);
                __ww::is_conversion(__ww::value(__source).into(), __source);
            }));
            self.operator_witness("From", result, receiver_phantom, span)
        } else {
            // A built-in method learns what it needs from its result.
            let is_builtin = ["sum", "product"].iter().any(|builtin| name == builtin) && !has_arguments;
            let turbofish = turbofish.filter(|_| !is_builtin).into_token_stream();
            let signature = quote_spanned!(span=> (#result, #signature));
            let peel = (!is_value).then(|| quote_spanned!(span=> .__peel()));
            let owner = quote_spanned!(span=> __ww::borrow(#receiver_phantom) #peel);
            self.find_companion(
                &name,
                Lookup {
                    owner,
                    bound: None,
                    turbofish,
                    signature,
                    receiver: Some(Receiver {
                        phantom: receiver_phantom,
                        is_value,
                    }),
                },
            )
        };
        Ok(node!(
            "Method",
            text(names::text(&name)),
            witness,
            receiver,
            arguments
        ))
    }

    /// A witness of the method or associated function `name`.
    fn find_companion(&mut self, name: &Ident, lookup: Lookup) -> usize {
        let Lookup {
            owner,
            bound,
            turbofish,
            signature,
            receiver,
        } = lookup;
        let span = name.span();
        let (companion, found, concrete) = (names::companion(name), self.phantom(span), self.phantom(span));
        let lookup = match bound {
            None => quote_spanned!(span=> #owner.__concrete(#concrete).#companion #turbofish(#signature)),
            Some(bound) => {
                let receiver = quote_spanned!(span=> __ww::qualified(#concrete, #owner));
                quote_spanned!(span=> #bound::#companion #turbofish(#receiver, #signature))
            }
        };
        let resolution = quote_spanned!(span=> #lookup.__resolve(#found));
        self.resolve(match receiver {
            None => quote_spanned!(span=> #resolution;),
            Some(Receiver { phantom, is_value }) => {
                // Only an array has more than two other forms, and only a reference has any around it.
                let own_count = if names::is_of_numbers(name) { 2 } else { 4 };
                let [own, outer] = [own_count, if is_value { 0 } else { 6 }]
                    .map(|count| (0..count).map(|index| syn::Index { index, span }));
                let references = (!is_value).then(
                    || quote_spanned!(span=> let __outer = __ww::references(__others.4, #owner, #phantom);),
                );
                quote_spanned! {span=>
                    let __others = #resolution;
                    #references
                    __ww::unique([#(__others.#own.#name(),)* #(__outer.#outer.#name()),*]);
                }
            }
        });
        self.methods
            .entry(names::text(name))
            .or_insert_with(|| name.clone());
        let mut witness = quote_spanned!(span=> __ww::method(#found, #concrete));
        if names::FLOAT_EXTENSIONS.contains(&names::text(name).as_str()) {
            let probe = quote!({
                use __ww::WithoutFloatExt as _;
                0_f32.lerp_monotonic(0.0, 0.0)
            });
            witness = quote_spanned!(span=> __ww::float_extension(#witness, #probe));
        }
        self.witness(witness)
    }
}
