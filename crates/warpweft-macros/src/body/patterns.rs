//! Patterns.

use proc_macro2::Ident;
use quote::{ToTokens, quote_spanned};
use syn::{
    Expr, ExprPath, Lit, Pat, PatIdent, Path, RangeLimits, Result, Type, parse_quote, parse_quote_spanned,
};

use super::expressions::{member, number};
use super::tree::{list, node, optional, text};
use super::{Body, is_same_name, unsupported};
use crate::{names, source};

/// The pattern that binds a capture.
pub(super) fn capture(local: usize, name: &Ident) -> String {
    node!("Capture", local, text(names::text(name)))
}

fn last_name(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

fn is_bare(pattern: &PatIdent) -> bool {
    pattern.by_ref.is_none() && pattern.mutability.is_none() && pattern.subpat.is_none()
}

/// Whether a lone name is a constant or a variant. A variable may be named as in a formula, like `F` or `R0`.
fn is_item(name: &Ident) -> bool {
    names::is_capitalised(name) && (!names::is_symbol(name) || source::may_define(&names::text(name)))
}

fn follows_type(path: &Path) -> bool {
    let mut earlier = path.segments.iter().rev().skip(1);
    earlier.next().is_some_and(|owner| names::is_type(&owner.ident))
}

/// The name by which the library finds a variant. One that an import may have renamed is that of none.
///
/// One without its type is followed by a colon and the enums that it may belong to.
pub(super) fn variant_name(path: &Path) -> String {
    let name = names::text(last_name(path));
    if follows_type(path) {
        return text(name);
    }
    let module = path
        .segments
        .iter()
        .rev()
        .nth(1)
        .map(|owner| names::text(&owner.ident));
    match (
        source::original_of(&name),
        source::enums_of(module.as_deref(), &name),
    ) {
        (Some(original), _) => text(format!("{original} as {name}")),
        (None, Some(enums)) => text(format!("{name}:{}", enums.join(","))),
        (None, None) => text(name),
    }
}

/// What holds for the whole of a pattern.
#[derive(Clone, Copy)]
struct Context {
    /// Where the pattern's own variables start in the scope.
    first_variable: usize,
    is_refutable: bool,
}

impl Body {
    /// A pattern of a `match`, an `if let` or a `let ... else`. Its variables come into scope.
    pub(super) fn pattern(&mut self, pattern: &mut Pat) -> Result<String> {
        self.subpattern(
            pattern,
            Context {
                first_variable: self.scope.len(),
                is_refutable: true,
            },
        )
    }

    /// A pattern that always matches, so that every lone name in it is a variable.
    pub(super) fn irrefutable_pattern(&mut self, pattern: &mut Pat) -> Result<String> {
        self.subpattern(
            pattern,
            Context {
                first_variable: self.scope.len(),
                is_refutable: false,
            },
        )
    }

    /// The tree of a pattern that is written with a type.
    pub(super) fn typed(&mut self, pattern: String, ty: Option<&Type>) -> String {
        match ty.and_then(|ty| self.reference_witness(ty)) {
            Some(witness) => node!("Typed", witness, pattern),
            None => pattern,
        }
    }

    fn subpattern(&mut self, pattern: &mut Pat, context: Context) -> Result<String> {
        Ok(match pattern {
            Pat::Wild(_) => node!("Ignore"),
            Pat::Paren(inner) => self.subpattern(&mut inner.pat, context)?,
            Pat::Type(typed) => {
                let inner = self.subpattern(&mut typed.pat, context)?;
                self.typed(inner, Some(&typed.ty))
            }
            Pat::Reference(inner) => node!("Dereference", self.subpattern(&mut inner.pat, context)?),
            Pat::Ident(named) if is_bare(named) && context.is_refutable && is_item(&named.ident) => {
                let name = &named.ident;
                self.path_pattern(parse_quote!(#name), pattern)?
            }
            Pat::Ident(named) => self.name_pattern(named, context)?,
            Pat::Path(path) => self.path_pattern(path.clone(), pattern)?,
            Pat::Lit(literal) => node!("Equal", self.bound(&Expr::Lit(literal.clone()))?),
            Pat::Range(range) => {
                let start = range
                    .start
                    .as_deref()
                    .map(|start| self.bound(start))
                    .transpose()?;
                let end = range.end.as_deref().map(|end| self.bound(end)).transpose()?;
                node!(
                    "Range",
                    optional(start),
                    optional(end),
                    matches!(range.limits, RangeLimits::Closed(_))
                )
            }
            Pat::Or(any) => {
                let cases = any.cases.iter_mut().map(|case| self.subpattern(case, context));
                node!("Any", list(cases.collect::<Result<Vec<_>>>()?))
            }
            Pat::Tuple(tuple) => node!("Sequence", text(""), self.sequence(&mut tuple.elems, context)?),
            Pat::Slice(slice) => node!("Sequence", text(""), self.sequence(&mut slice.elems, context)?),
            Pat::TupleStruct(tuple) => {
                let variant = variant_name(&tuple.path);
                node!("Sequence", variant, self.sequence(&mut tuple.elems, context)?)
            }
            Pat::Struct(fields) => {
                let mut members = Vec::new();
                for field in &mut fields.fields {
                    field.colon_token.get_or_insert_default();
                    members.push(format!(
                        "{} {}",
                        member(&field.member),
                        self.subpattern(&mut field.pat, context)?
                    ));
                }
                node!("Struct", variant_name(&fields.path), list(members))
            }
            other => return unsupported(other, "this pattern"),
        })
    }

    fn name_pattern(&mut self, pattern: &mut PatIdent, context: Context) -> Result<String> {
        let name = pattern.ident.clone();
        let inner = pattern
            .subpat
            .as_mut()
            .map(|(_, inner)| self.subpattern(inner, context))
            .transpose()?;
        if is_bare(pattern) && context.is_refutable {
            // If the name is a constant's after all, this makes rustc say so.
            pattern.subpat = Some((Default::default(), Box::new(parse_quote!(_))));
        }
        // The alternatives of `a | b` bind the same variables.
        let earlier = self.scope[context.first_variable..]
            .iter()
            .find(|(known, _)| is_same_name(known, &name));
        let local = earlier
            .map(|(_, local)| *local)
            .unwrap_or_else(|| self.declare(&name));
        let mode = match (pattern.by_ref, pattern.mutability) {
            (None, None) => "Copy",
            (None, Some(_)) => "Variable",
            (Some(_), None) => "Borrow",
            (Some(_), Some(_)) => "BorrowMutably",
        };
        Ok(node!(
            "Bind",
            local,
            text(names::text(&name)),
            mode,
            optional(inner)
        ))
    }

    /// A variant without fields, or a constant.
    fn path_pattern(&mut self, path: ExprPath, pattern: &mut Pat) -> Result<String> {
        let name = last_name(&path.path);
        if !names::is_camel_case(name) {
            return Ok(node!("Equal", self.bound(&Expr::Path(path))?));
        }
        // Braces make rustc refuse a constant. They would also make a lone name mean a struct that has it too.
        let suspects_constant = follows_type(&path.path) || source::has_constant(&names::text(name));
        if suspects_constant && path.qself.is_none() {
            *pattern = parse_quote_spanned!(name.span()=> #path {});
        }
        Ok(node!("Unit", variant_name(&path.path)))
    }

    /// A literal or constant that a value is compared with.
    fn bound(&mut self, value: &Expr) -> Result<String> {
        Ok(match (number(value), value) {
            (Some((digits, _)), _) => node!("Number", text(digits)),
            (_, Expr::Lit(literal)) => match &literal.lit {
                Lit::Bool(flag) => node!("Number", text(u8::from(flag.value))),
                other => return unsupported(other, "text"),
            },
            (_, Expr::Path(path)) => {
                let (span, path) = (last_name(&path.path).span(), path.to_token_stream());
                let constants = self.constants(span);
                node!(
                    "Constant",
                    self.witness(quote_spanned!(span=> #constants.add(__ww::PhantomData, &#path)))
                )
            }
            _ => return unsupported(value, "this pattern"),
        })
    }

    /// The patterns before a `..`, and those after it if there is one.
    fn sequence<'a>(
        &mut self,
        elements: impl IntoIterator<Item = &'a mut Pat>,
        context: Context,
    ) -> Result<String> {
        let (mut before, mut after) = (Vec::new(), None);
        for element in elements {
            match element {
                Pat::Rest(_) => after = Some(Vec::new()),
                _ => after
                    .as_mut()
                    .unwrap_or(&mut before)
                    .push(self.subpattern(element, context)?),
            }
        }
        Ok(format!("{} {}", list(before), optional(after.map(list))))
    }
}
