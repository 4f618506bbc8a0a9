//! The quotation of a function body: code that describes the body to the library.
//!
//! The macro writes the syntax down as a [`tree`], but only rustc knows the types and what each call means.
//! So the quotation also holds an *inference copy* of the body, which is type-checked but never run. In it,
//! literals, operands and callees pass through identity functions that pin their types to `PhantomData`
//! variables. From these phantoms, live code makes the *witnesses* that the tree refers to by number.

mod calls;
mod captures;
mod control;
mod expressions;
mod macros;
mod patterns;
mod tree;

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit::Visit;
use syn::{Attribute, Block, Error, Expr, Item, Member, Pat, Result, Stmt, Type, UseTree};

pub use self::calls::fallback_trait;
use crate::names;

/// A parameter, and an expression of its type for the inference copy.
pub struct Parameter {
    pub pattern: Pat,
    /// None if it holds a closure or an `impl Trait`.
    pub ty: Option<Type>,
    pub value: TokenStream,
}

/// What a quotation is made from.
pub struct Source {
    pub name: Ident,
    /// `Absent`, `Value`, `Shared` or `Mutable`. A receiver is the first parameter.
    pub receiver: &'static str,
    pub parameters: Vec<Parameter>,
    /// None has it inferred.
    pub output: Option<Type>,
    pub block: Block,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Function,
    /// A function of an inherent `impl`.
    Inherent,
    /// A function of a trait or of its `impl`.
    Trait,
    /// A closure whose free names are captures. They become parameters after its own.
    Closure,
}

pub struct Quotation {
    /// An expression that gives the library's `Function`.
    pub function: TokenStream,
    /// Each captured name, and the phantom that the caller must declare for its type in the kernel.
    pub captures: Vec<(Ident, Ident)>,
}

struct Body {
    name: Ident,
    role: Role,
    phantoms: Vec<Ident>,
    witnesses: Vec<TokenStream>,
    /// Statements that find what each call means, once the inference copy has given the types.
    resolutions: TokenStream,
    /// The name of each method and associated function called.
    methods: BTreeMap<String, Ident>,
    /// The variables in scope, with their numbers.
    scope: Vec<(Ident, usize)>,
    local_count: usize,
    /// The variables that are written as arrays or slices.
    slices: Vec<usize>,
    /// The variables that are written in a way that shows them to be no references.
    values: Vec<usize>,
    /// The phantom of each variable whose type has been pinned.
    variable_phantoms: BTreeMap<usize, Ident>,
    has_constants: bool,
    /// Each use of a variable so far.
    uses: Vec<captures::Use>,
    borrowers: Vec<captures::Borrower>,
    /// The tree of each statement so far that sets a borrower's stale flag.
    overwrites: Vec<String>,
    captures: Vec<(Ident, usize)>,
    /// The items of the enclosing inner blocks, which witnesses need in scope.
    items: Vec<TokenStream>,
    /// The glob imports of the enclosing blocks, each with the number of variables that it could hide.
    globs: Vec<(usize, TokenStream)>,
    targets: Vec<control::Target>,
    target_count: usize,
    /// Whether the function or closure being read has a `return` or a `?`.
    returns: bool,
}

pub fn quotation(source: Source) -> Result<Quotation> {
    let Source {
        name,
        receiver,
        mut parameters,
        output,
        mut block,
        role,
    } = source;
    refuse_conditional_code(&block)?;
    let items: Vec<_> = block
        .stmts
        .extract_if(.., |statement| matches!(statement, Stmt::Item(_)))
        .collect();

    let mut body = Body::new(name.clone(), role);
    let mut patterns = Vec::new();
    for parameter in &mut parameters {
        let pattern = body.irrefutable_pattern(&mut parameter.pattern)?;
        let (variable, ty) = (body.bound_by(&parameter.pattern), parameter.ty.as_ref());
        body.slices.extend(variable.filter(|_| ty.is_some_and(is_slice)));
        body.values.extend(variable.filter(|_| ty.is_some_and(is_number)));
        patterns.push(body.typed(pattern, ty));
    }
    body.enter_items(&items)?;
    let result = tree::optional(output.as_ref().and_then(|ty| body.reference_witness(ty)));
    let statements = body.block(&mut block, None)?;
    patterns.extend(
        body.captures
            .iter()
            .map(|(name, local)| patterns::capture(*local, name)),
    );
    let tree = format!(
        "{receiver} {} {result} {} _ {statements}",
        tree::list(patterns),
        body.returns
    );

    let phantom_of = |(name, local): &(Ident, usize)| (name.clone(), hidden("capture", *local, name.span()));
    let captures: Vec<_> = body.captures.iter().map(phantom_of).collect();
    let views = captures
        .iter()
        .map(|(name, phantom)| quote!(let mut #name = __ww::value(#phantom);));
    let parameters = parameters
        .iter()
        .map(|Parameter { pattern, value, .. }| quote!(let #pattern = #value;));
    let uncommon = body.methods.values().filter(|name| !names::is_common(name));
    let fallback = fallback_trait(&TokenStream::new(), uncommon);
    // A user's trait with a swizzle's name is then ambiguous with glam's, even where that is not imported.
    let swizzles = (body.methods.values().any(names::is_swizzle)).then(|| {
        quote!(
            use __ww::{Vec2Swizzles as _, Vec3Swizzles as _, Vec4Swizzles as _};
        )
    });
    let Body {
        phantoms,
        witnesses,
        resolutions,
        ..
    } = &body;
    let (text, file) = (names::text(&name), block.brace_token.span.open().unwrap().file());
    let (module, remarks) = (
        crate::source::module_path(),
        crate::source::remarks(block.brace_token.span),
    );
    // While a variable has to be dropped, each call costs rustc a path to unwind by.
    let constants = Vec::from_iter(body.has_constants.then(|| constants(Span::call_site())));
    let lookups = (!body.methods.is_empty() || !resolutions.is_empty()).then(|| {
        quote!(
            use __ww::lookups::*;
        )
    });
    let copy = quote!(#(#views)* #(#parameters)* #block);
    let output = output.iter();
    // Only a `return` needs a closure, which costs rustc much more than a block.
    let copy = match body.returns {
        true => quote!(let _ = || #(-> #output)* { loop {}; #copy };),
        false => quote!(let _ #(: #output)* = { #copy };),
    };
    let function = quote! {{
        #(#items)*
        #(let #phantoms = __ww::PhantomData;)*
        #(let mut #constants = __ww::Constants::default();)*
        if false {
            #swizzles
            loop {};
            #copy
            { #lookups #fallback #resolutions }
        }
        __ww::Function::new(#text, #file, #module, #tree, &[#(#witnesses),*]) #(.with_constants(#constants))* #remarks
    }};
    Ok(Quotation { function, captures })
}

/// A variable of the quotation. Errors about it point at `span` only if it has the user's own hygiene.
fn hidden(stem: &str, number: usize, span: Span) -> Ident {
    format_ident!("__{stem}{number}", span = span)
}

/// The same variable, with errors about it pointing at `span`.
fn relocated(variable: &Ident, span: Span) -> Ident {
    let mut moved = variable.clone();
    moved.set_span(variable.span().located_at(span));
    moved
}

/// The variable that collects the values of constants.
fn constants(span: Span) -> Ident {
    hidden("constants", 0, Span::call_site().located_at(span))
}

/// A macro sees code before `#[cfg]` removes it, so the kernel would keep what the host drops.
fn refuse_conditional_code(block: &Block) -> Result<()> {
    struct Finder(Option<Error>);
    impl Visit<'_> for Finder {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            if attribute.path().is_ident("cfg") {
                let message = "`#[cfg]` cannot be used inside a kernel; write `if cfg!(...)`";
                self.0.get_or_insert(Error::new_spanned(attribute, message));
            }
        }

        fn visit_item(&mut self, _: &Item) {}
    }
    let mut finder = Finder(None);
    finder.visit_block(block);
    finder.0.map_or(Ok(()), Err)
}

/// Code for a function that describes `ty`. It is no error if that is no kernel type.
pub fn described(ty: &Type, span: Span) -> TokenStream {
    quote_spanned!(span=> { use __ww::Undescribed as _; __ww::Described(__ww::PhantomData::<#ty>).__describe() })
}

/// Whether this is spelt as a number or one of glam's types.
fn is_number(ty: &Type) -> bool {
    matches!(ty, Type::Path(path) if path.path.get_ident().is_some_and(names::is_number))
}

fn is_slice(ty: &Type) -> bool {
    match ty {
        Type::Reference(reference) => is_slice(&reference.elem),
        _ => matches!(ty, Type::Array(_) | Type::Slice(_)),
    }
}

fn unsupported<T>(tokens: impl ToTokens, what: &str) -> Result<T> {
    Err(Error::new_spanned(
        tokens,
        format!("{what} cannot be used in a kernel"),
    ))
}

impl Body {
    fn new(name: Ident, role: Role) -> Self {
        Self {
            name,
            role,
            phantoms: Vec::new(),
            witnesses: Vec::new(),
            resolutions: TokenStream::new(),
            methods: BTreeMap::new(),
            scope: Vec::new(),
            local_count: 0,
            slices: Vec::new(),
            values: Vec::new(),
            variable_phantoms: BTreeMap::new(),
            has_constants: false,
            uses: Vec::new(),
            borrowers: Vec::new(),
            overwrites: Vec::new(),
            captures: Vec::new(),
            items: Vec::new(),
            globs: Vec::new(),
            targets: Vec::new(),
            target_count: 0,
            returns: false,
        }
    }

    fn phantom(&mut self, span: Span) -> Ident {
        let phantom = hidden("phantom", self.phantoms.len(), span);
        self.phantoms.push(phantom.clone());
        phantom
    }

    /// Pins the type of `expression`, after any coercion, to a new phantom.
    fn tag(&mut self, expression: &mut Expr, span: Span) -> Ident {
        let phantom = self.phantom(span);
        *expression = Expr::Verbatim(match expression {
            // Inside a call, a closure would no longer learn its signature from where it is passed.
            Expr::Closure(_) => {
                quote_spanned!(span=> '__tag: { if false { break '__tag __ww::value(#phantom); } #expression })
            }
            _ => quote_spanned!(span=> __ww::tag(#phantom, #expression)),
        });
        phantom
    }

    /// Pins the type of `expression`, before any coercion, to a new phantom. The result is a place.
    fn tag_exactly(&mut self, expression: &mut Expr, span: Span) -> Ident {
        let phantom = self.phantom(span);
        *expression = Expr::Verbatim(quote_spanned!(span=> (*__ww::place(#phantom, &(#expression)))));
        phantom
    }

    /// Puts `code` where the items around the current expression are in scope.
    fn with_items(&self, code: TokenStream) -> TokenStream {
        self.items
            .iter()
            .rev()
            .fold(code, |code, items| quote!({ #items #code }))
    }

    /// Adds code that is type-checked after the inference copy.
    fn resolve(&mut self, code: TokenStream) {
        self.resolutions.extend(self.with_items(code));
    }

    fn witness(&mut self, code: TokenStream) -> usize {
        self.witnesses.push(self.with_items(code));
        self.witnesses.len() - 1
    }

    /// A witness of the type of `expression`.
    fn type_witness(&mut self, expression: &mut Expr, span: Span) -> usize {
        let phantom = self.tag(expression, span);
        self.witness(quote_spanned!(span=> __ww::type_of(#phantom)))
    }

    /// A witness of the callable `Iterator` or `IntoIterator` of a type, if it has one.
    fn iteration_witness(&mut self, phantom: impl ToTokens, span: Span) -> usize {
        self.witness(quote_spanned! {span=>
            { use __ww::NotOwn as _; __ww::Sought(__ww::op::IntoIterator, #phantom, __ww::PhantomData::<()>).__own() }
        })
    }

    /// A witness of the value that `expression` has on the host.
    fn constant_witness(&mut self, expression: &mut Expr, span: Span) -> usize {
        let original = expression.to_token_stream();
        let (phantom, constants) = (self.tag_exactly(expression, span), self.constants(span));
        self.witness(quote_spanned!(span=> #constants.add(#phantom, &#original)))
    }

    /// The variable that collects the values of constants.
    fn constants(&mut self, span: Span) -> Ident {
        self.has_constants = true;
        constants(span)
    }

    /// The variable that takes the whole value of `pattern`, which has just been read.
    fn bound_by(&self, pattern: &Pat) -> Option<usize> {
        let is_whole =
            matches!(pattern, Pat::Ident(named) if named.subpat.is_none() && named.by_ref.is_none());
        is_whole.then(|| self.local_count - 1)
    }

    /// The variable that `expression` is, before it is read.
    fn variable(&self, expression: &Expr) -> Option<usize> {
        let Expr::Path(path) = expression else { return None };
        let index = self.position_in_scope(path.path.get_ident().filter(|_| path.qself.is_none())?)?;
        Some(self.scope[index].1)
    }

    /// Whether `expression`, before it is read, is written as arithmetic, which gives no reference.
    fn is_value(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Paren(inner) => self.is_value(&inner.expr),
            Expr::Lit(_) | Expr::Binary(_) => true,
            Expr::Cast(cast) => is_number(&cast.ty),
            Expr::Field(field) => {
                matches!(&field.member, Member::Named(name) if names::is_swizzle(name))
                    && self.is_value(&field.base)
            }
            Expr::MethodCall(call) => names::gives_number(&call.method) && self.is_value(&call.receiver),
            _ => self
                .variable(expression)
                .is_some_and(|local| self.values.contains(&local)),
        }
    }

    /// As [`tag_exactly`](Self::tag_exactly), where a `variable` needs that only once.
    fn tag_operand(&mut self, expression: &mut Expr, variable: Option<usize>, span: Span) -> Ident {
        if let Some(known) = variable.and_then(|local| self.variable_phantoms.get(&local)) {
            return relocated(known, span);
        }
        let phantom = self.tag_exactly(expression, span);
        self.variable_phantoms
            .extend(variable.map(|local| (local, phantom.clone())));
        phantom
    }

    fn declare(&mut self, name: &Ident) -> usize {
        self.scope.push((name.clone(), self.local_count));
        self.local_count += 1;
        self.local_count - 1
    }

    /// An item hides the variables of the blocks around it, which [`local`](Self::local) would still find.
    fn enter_items<'a>(&mut self, statements: impl IntoIterator<Item = &'a Stmt>) -> Result<()> {
        for statement in statements {
            let Stmt::Item(item) = statement else { continue };
            let names = value_names(item);
            let is_variable = |name: &&&Ident| self.scope.iter().any(|(known, _)| known == **name);
            if let Some(name) = names.iter().flatten().find(is_variable) {
                let message = format!("in a kernel, an item cannot hide the variable `{name}`; rename one");
                return Err(Error::new(name.span(), message));
            }
            if names.contains(&None) {
                self.globs.push((self.scope.len(), item.to_token_stream()));
            }
        }
        Ok(())
    }

    /// Has rustc check that no glob import brings in `name`, after the first `earlier` variables.
    fn refuse_hiding_globs(&mut self, name: &Ident, earlier: usize) {
        let checks = self
            .globs
            .iter()
            .filter(|(variables, _)| *variables >= earlier)
            .map(|(_, glob)| {
                quote_spanned! {name.span()=> {
                    const #name: __ww::Variable = __ww::Variable;
                    { #glob __ww::unhidden(&#name); }
                }}
            });
        let checks: TokenStream = checks.collect();
        if !checks.is_empty() {
            self.resolve(checks);
        }
    }

    /// A witness of a written type, if it is a reference that a user's `Deref` could coerce to.
    fn reference_witness(&mut self, ty: &Type) -> Option<usize> {
        struct Blanks(bool);
        impl Visit<'_> for Blanks {
            fn visit_type(&mut self, ty: &Type) {
                self.0 |= matches!(ty, Type::Infer(_) | Type::ImplTrait(_));
                syn::visit::visit_type(self, ty);
            }

            fn visit_expr(&mut self, length: &Expr) {
                self.0 |= matches!(length, Expr::Infer(_));
            }
        }
        let mut blanks = Blanks(false);
        blanks.visit_type(ty);
        match ty {
            Type::Group(group) => self.reference_witness(&group.elem),
            Type::Reference(reference) if !blanks.0 => {
                let span = reference.and_token.span;
                let describe = described(ty, span);
                Some(self.witness(quote_spanned!(span=> __ww::Witness::Type(#describe))))
            }
            _ => None,
        }
    }

    /// The variable that `name` means here.
    fn position_in_scope(&self, name: &Ident) -> Option<usize> {
        let mut candidates = (0..self.scope.len())
            .rev()
            .filter(|&index| self.scope[index].0 == *name);
        let same = candidates
            .clone()
            .find(|&index| is_same_name(&self.scope[index].0, name));
        // Another procedural macro may give one variable several contexts. But in a closure, a name of
        // another context is a capture.
        same.or_else(|| candidates.next().filter(|_| self.role != Role::Closure))
    }

    /// The same, noted as a use.
    fn local(&mut self, name: &Ident) -> Option<usize> {
        let index = self.position_in_scope(name)?;
        let (local, fields) = (self.scope[index].1, Vec::new());
        self.refuse_hiding_globs(name, index + 1);
        self.uses.push(captures::Use { local, fields });
        Some(local)
    }

    fn capture(&mut self, name: &Ident) -> usize {
        self.refuse_hiding_globs(name, 0);
        if let Some((_, local)) = self.captures.iter().find(|(known, _)| is_same_name(known, name)) {
            return *local;
        }
        self.captures.push((name.clone(), self.local_count));
        self.local_count += 1;
        self.local_count - 1
    }
}

/// In the output of `macro_rules!`, one spelling can name several variables or labels. Their spans differ in
/// hygiene, which only the debug text shows.
fn is_same_name(first: &Ident, second: &Ident) -> bool {
    first == second
        && format!("{:?}", first.span().located_at(second.span())) == format!("{:?}", second.span())
}

/// The names of the values that an item brings into scope. `None` stands for those of a glob.
fn value_names(item: &Item) -> Vec<Option<&Ident>> {
    fn imported(tree: &UseTree) -> Vec<Option<&Ident>> {
        match tree {
            UseTree::Path(path) => imported(&path.tree),
            UseTree::Name(name) => vec![Some(&name.ident)],
            UseTree::Rename(renamed) => vec![Some(&renamed.rename)],
            UseTree::Group(group) => group.items.iter().flat_map(imported).collect(),
            UseTree::Glob(_) => vec![None],
        }
    }
    match item {
        Item::Fn(function) => vec![Some(&function.sig.ident)],
        Item::Const(constant) => vec![Some(&constant.ident)],
        Item::Static(variable) => vec![Some(&variable.ident)],
        Item::Use(import) => imported(&import.tree),
        _ => Vec::new(),
    }
}
