//! Expressions other than calls and control flow. Each function gives the tree, and turns the expression
//! into its inference copy.

use proc_macro2::{Ident, Span};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{
    BinOp, Expr, ExprBinary, ExprIndex, ExprStruct, ExprUnary, Lit, Member, RangeLimits, Result, UnOp,
};

use super::captures::is_fixed_place;
use super::patterns::variant_name;
use super::tree::{self, list, node, optional, text};
use super::{Body, Role, relocated, unsupported};
use crate::names;

/// Where an expression starts, or the token that says what it does. This is much cheaper than `span()`.
fn place_of(expression: &Expr) -> Span {
    match expression {
        Expr::Array(array) => array.bracket_token.span.join(),
        Expr::Assign(assign) => assign.eq_token.span,
        Expr::Binary(binary) => start_of(&binary.left),
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::Call(call) => place_of(&call.func),
        Expr::Cast(cast) => cast.as_token.span,
        Expr::Field(field) => place_of(&field.base),
        Expr::ForLoop(for_loop) => for_loop.for_token.span,
        Expr::If(branch) => branch.if_token.span,
        Expr::Index(index) => start_of(&index.expr),
        Expr::Loop(repeat) => repeat.loop_token.span,
        Expr::Match(choice) => choice.match_token.span,
        Expr::MethodCall(call) => call.method.span(),
        Expr::Paren(inner) => inner.paren_token.span.join(),
        Expr::Path(path) => path
            .path
            .segments
            .last()
            .map_or_else(|| path.span(), |last| last.ident.span()),
        Expr::Struct(literal) => literal.path.span(),
        Expr::Try(attempt) => attempt.question_token.span,
        Expr::While(repeat) => repeat.while_token.span,
        other => other.span(),
    }
}

/// The first token of an expression, which is where the host's panic places an operator or an index.
fn start_of(expression: &Expr) -> Span {
    match expression {
        Expr::Call(call) => start_of(&call.func),
        Expr::Cast(cast) => start_of(&cast.expr),
        Expr::Field(field) => start_of(&field.base),
        Expr::MethodCall(call) => start_of(&call.receiver),
        Expr::Path(path) => path.span(),
        Expr::Try(attempt) => start_of(&attempt.expr),
        other => place_of(other),
    }
}

/// The digits of a number, with its sign, if that is all `expression` is.
pub(super) fn number(expression: &Expr) -> Option<(String, &str)> {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => Some((number.base10_digits().to_string(), number.suffix())),
            Lit::Float(number) => Some((number.base10_digits().to_string(), number.suffix())),
            Lit::Byte(byte) => Some((byte.value().to_string(), "u8")),
            _ => None,
        },
        Expr::Unary(ExprUnary {
            op: UnOp::Neg(_),
            expr,
            ..
        }) => {
            let (digits, suffix) = number(expr).filter(|(digits, _)| !digits.starts_with('-'))?;
            Some((format!("-{digits}"), suffix))
        }
        Expr::Paren(inner) => number(&inner.expr),
        Expr::Group(inner) => number(&inner.expr),
        _ => None,
    }
}

/// The tree of a cast's operand, if it takes its type from the cast. A tag would get in the way of that.
fn bare_number(expression: &Expr) -> Option<String> {
    let span = place_of(expression);
    match (number(expression), expression) {
        (Some((digits, "")), _) => Some(tree::at(span, node!("Number", text(digits), "_"))),
        (_, Expr::Paren(inner)) => bare_number(&inner.expr),
        (
            _,
            Expr::Unary(ExprUnary {
                op: UnOp::Not(_),
                expr,
                ..
            }),
        ) => Some(tree::at(span, node!("Unary", "Not", "_", bare_number(expr)?))),
        _ => None,
    }
}

pub(super) fn member(member: &Member) -> String {
    match member {
        Member::Named(name) => text(names::text(name)),
        Member::Unnamed(position) => text(position.index),
    }
}

impl Body {
    pub(super) fn expression(&mut self, expression: &mut Expr) -> Result<String> {
        let span = place_of(expression);
        self.with_overwrites(expression, span, |body, expression| body.read(expression, span))
    }

    fn read(&mut self, expression: &mut Expr, span: Span) -> Result<String> {
        if let Some((digits, _)) = number(expression) {
            return Ok(tree::at(
                span,
                node!("Number", text(digits), self.type_witness(expression, span)),
            ));
        }
        let node = match expression {
            Expr::Paren(inner) => return self.expression(&mut inner.expr),
            Expr::Group(group) => {
                // rustc does not see the invisible parentheses around a `$fragment` once we return them.
                let tree = self.expression(&mut group.expr)?;
                let inner = &group.expr;
                *expression = Expr::Verbatim(quote_spanned!(span=> (#inner)));
                return Ok(tree);
            }
            Expr::Macro(_) => return self.macro_call(expression),
            Expr::Lit(literal) => match &literal.lit {
                Lit::Bool(flag) => node!("Bool", flag.value),
                other => return unsupported(other, "text"),
            },
            Expr::Path(_) => self.path(expression, span)?,
            Expr::Const(_) => node!("Constant", self.constant_witness(expression, span)),
            Expr::Infer(_) => node!("Ignore"),
            Expr::Unary(unary) => self.unary(unary)?,
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Assign(assign) => {
                node!(
                    "Assign",
                    self.expression(&mut assign.left)?,
                    self.expression(&mut assign.right)?
                )
            }
            Expr::Reference(borrow) => {
                node!(
                    "Borrow",
                    borrow.mutability.is_some(),
                    self.expression(&mut borrow.expr)?
                )
            }
            Expr::Cast(cast) => {
                let span = cast.ty.span();
                let value = bare_number(&cast.expr).map_or_else(|| self.expression(&mut cast.expr), Ok)?;
                node!("Cast", value, self.type_witness(expression, span))
            }
            Expr::Field(field) => {
                let (is_fixed, first_use) = (is_fixed_place(&field.base), self.uses.len());
                let (base, name) = (self.expression(&mut field.base)?, member(&field.member));
                if let Some(used) = self.uses.get_mut(first_use).filter(|_| is_fixed) {
                    used.fields.push(name.clone());
                }
                node!("Field", base, name)
            }
            Expr::Index(index) => self.index(index)?,
            Expr::Tuple(tuple) => node!("Tuple", self.expressions(&mut tuple.elems)?),
            // It has no element to tell its type by.
            Expr::Array(array) if array.elems.is_empty() => {
                node!(
                    "Repeat",
                    tree::at(span, "Tuple [ ]"),
                    self.type_witness(expression, span)
                )
            }
            Expr::Array(array) => node!("Array", self.expressions(&mut array.elems)?),
            Expr::Repeat(repeat) => {
                let element = self.expression(&mut repeat.expr)?;
                node!("Repeat", element, self.type_witness(expression, span))
            }
            Expr::Range(range) => {
                let start = self.optional_expression(range.start.as_deref_mut())?;
                let end = self.optional_expression(range.end.as_deref_mut())?;
                node!(
                    "Range",
                    start,
                    end,
                    matches!(range.limits, RangeLimits::Closed(_))
                )
            }
            Expr::Struct(literal) => {
                let fields = self.struct_fields(literal)?;
                let phantom = self.tag(expression, span);
                self.iteration_witness(&phantom, span);
                node!(
                    "Struct",
                    fields,
                    self.witness(quote_spanned!(span=> __ww::type_of(#phantom)))
                )
            }
            Expr::Call(_) => self.call(expression, span)?,
            Expr::MethodCall(_) => self.method_call(expression, span)?,
            _ => self.control(expression)?,
        };
        Ok(tree::at(span, node))
    }

    pub(super) fn expressions<'a>(&mut self, all: impl IntoIterator<Item = &'a mut Expr>) -> Result<String> {
        Ok(list(
            all.into_iter()
                .map(|each| self.expression(each))
                .collect::<Result<Vec<_>>>()?,
        ))
    }

    pub(super) fn optional_expression(&mut self, expression: Option<&mut Expr>) -> Result<String> {
        Ok(optional(
            expression
                .map(|expression| self.expression(expression))
                .transpose()?,
        ))
    }

    fn path(&mut self, expression: &mut Expr, span: Span) -> Result<String> {
        let Expr::Path(path) = expression else {
            unreachable!("the caller matched a path")
        };
        let last = path
            .path
            .segments
            .last()
            .expect("a path has a segment")
            .ident
            .clone();
        let single = path.qself.is_none() && path.path.get_ident().is_some();
        if single && last == "self" {
            if self.role == Role::Closure {
                let message =
                    "a kernel cannot capture `self`; first bind the field you need: `let data = &self.data;`";
                return Err(syn::Error::new(span, message));
            }
            path.path.segments[0].ident = crate::signature::receiver_name(span);
            return self.path(expression, span);
        }
        Ok(match single.then(|| self.local(&last)).flatten() {
            Some(local) => node!("Local", local),
            None if names::is_capitalised(&last) => {
                node!("Constant", self.constant_witness(expression, span))
            }
            None if single && self.role == Role::Closure => node!("Local", self.capture(&last)),
            None => self.function(expression, span, false)?,
        })
    }

    fn index(&mut self, index: &mut ExprIndex) -> Result<String> {
        let variable = self.variable(&index.expr);
        let base = self.expression(&mut index.expr)?;
        let is_slice = variable.is_some_and(|local| self.slices.contains(&local));
        let position = self.expression(&mut index.index)?;
        let witness = (!is_slice).then(|| {
            let span = index.bracket_token.span.join();
            let (base, position) = (
                self.tag_exactly(&mut index.expr, span),
                self.tag(&mut index.index, span),
            );
            self.witness(quote_spanned!(span=> { use __ww::NotOwn as _; __ww::Sought(__ww::op::Index, #base, #position).__own() }))
        });
        Ok(node!("Index", base, position, optional(witness)))
    }

    fn unary(&mut self, unary: &mut ExprUnary) -> Result<String> {
        let (span, operand) = (unary.op.span(), self.expression(&mut unary.expr)?);
        let name = match unary.op {
            UnOp::Neg(_) => "Neg",
            UnOp::Not(_) => "Not",
            _ => {
                return Ok(node!(
                    "Dereference",
                    operand,
                    self.type_witness(&mut unary.expr, span)
                ));
            }
        };
        let phantom = self.tag(&mut unary.expr, span);
        // rustc expects the result's type of the operand too, and would hold a call to that. A field expects nothing.
        let tagged = &unary.expr;
        *unary.expr = Expr::Verbatim(quote_spanned!(span=> (#tagged,).0));
        Ok(node!(
            "Unary",
            name,
            self.operator_witness(name, &phantom, quote!(__ww::PhantomData::<()>), span),
            operand
        ))
    }

    pub(super) fn operator_witness(
        &mut self,
        name: &str,
        left: impl ToTokens,
        right: impl ToTokens,
        span: Span,
    ) -> usize {
        let marker = format_ident!("{name}", span = span);
        self.witness(quote_spanned!(span=> __ww::operator(__ww::op::#marker, #right, #left)))
    }

    /// The tree of an operand, and the phantom of its type if it is a number, which has one anyway.
    fn operand(&mut self, operand: &mut Expr) -> Result<(String, Option<Ident>)> {
        let is_number = number(operand).is_some();
        let tree = self.expression(operand)?;
        Ok((tree, self.phantoms.last().filter(|_| is_number).cloned()))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<String> {
        let span = binary.op.span();
        let order_matters = is_compound(binary.op)
            && !is_fixed_place(&binary.left)
            && (may_write(&binary.left) || may_write(&binary.right));
        let variable = self.variable(&binary.left);
        let (left, own_left) = self.operand(&mut binary.left)?;
        let (right, own_right) = self.operand(&mut binary.right)?;
        let symbol = binary.op.to_token_stream().to_string();
        let (name, assigns) = match binary.op {
            BinOp::And(_) => return Ok(node!("And", left, right)),
            BinOp::Or(_) => return Ok(node!("Or", left, right)),
            _ => match (
                operator_name(&symbol),
                symbol.strip_suffix('=').and_then(operator_name),
            ) {
                (Some(name), _) => (name, false),
                (None, Some(name)) => (name, true),
                (None, None) => return unsupported(binary.op, "this operator"),
            },
        };
        let is_equality = matches!(name, "Eq" | "Ne");
        // These operators borrow, so their operands may be unsized places.
        let left_phantom = match own_left {
            Some(own) => relocated(&own, span),
            None if assigns || is_equality || variable.is_some() => {
                self.tag_operand(&mut binary.left, variable, span)
            }
            None => self.tag(&mut binary.left, span),
        };
        let right_phantom = match own_right {
            Some(own) => relocated(&own, span),
            None => self.tag(&mut binary.right, span),
        };
        let order = order_matters.then(|| {
            self.witness(quote_spanned! {span=> {
                use __ww::Overloaded as _;
                __ww::Sides(#left_phantom, #right_phantom).evaluation_order()
            }})
        });
        let witness = match name {
            _ if is_equality => {
                self.witness(quote_spanned!(span=> __ww::equality(#right_phantom, #left_phantom)))
            }
            "Lt" | "Le" | "Gt" | "Ge" => {
                self.witness(quote_spanned!(span=> __ww::order(#right_phantom, #left_phantom)))
            }
            _ if assigns => {
                self.operator_witness(&format!("{name}Assign"), left_phantom, right_phantom, span)
            }
            _ => self.operator_witness(name, left_phantom, right_phantom, span),
        };
        Ok(if assigns {
            node!("Compound", name, witness, optional(order), left, right)
        } else {
            node!("Binary", name, witness, left, right)
        })
    }

    /// The variant's name, the fields and the base of a struct expression.
    fn struct_fields(&mut self, literal: &mut ExprStruct) -> Result<String> {
        let variant = variant_name(&literal.path);
        let mut fields = Vec::new();
        for field in &mut literal.fields {
            field.colon_token.get_or_insert_default();
            fields.push(format!(
                "{} {}",
                member(&field.member),
                self.expression(&mut field.expr)?
            ));
        }
        Ok(format!(
            "{variant} {} {}",
            list(fields),
            self.optional_expression(literal.rest.as_deref_mut())?
        ))
    }
}

fn is_compound(operator: BinOp) -> bool {
    let symbol = operator.to_token_stream().to_string();
    operator_name(&symbol).is_none() && symbol.ends_with('=')
}

/// Whether evaluating `expression` could change a variable.
fn may_write(expression: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expression: &Expr) {
            match expression {
                Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) | Expr::Assign(_) => self.0 = true,
                Expr::Binary(binary) if is_compound(binary.op) => self.0 = true,
                _ => visit::visit_expr(self, expression),
            }
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expression);
    finder.0
}

fn operator_name(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "+" => "Add",
        "-" => "Sub",
        "*" => "Mul",
        "/" => "Div",
        "%" => "Rem",
        "&" => "BitAnd",
        "|" => "BitOr",
        "^" => "BitXor",
        "<<" => "Shl",
        ">>" => "Shr",
        "==" => "Eq",
        "!=" => "Ne",
        "<" => "Lt",
        "<=" => "Le",
        ">" => "Gt",
        ">=" => "Ge",
        _ => return None,
    })
}
