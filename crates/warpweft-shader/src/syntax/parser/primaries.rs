//! Expressions without operators: literals, names, lists, casts by keyword and lambdas.

use std::sync::Arc;

use super::types::named_type;
use super::{Parse, Parser};
use crate::syntax::ast::{
    BinaryOp, Capture, CastKind, Expr, ExprKind, Ident, Lambda, ListItem, Literal, Path, PathSegment, Type,
    TypeKind, TypeOrExpr,
};
use crate::syntax::literal;
use crate::syntax::token::TokenKind;

impl Parser {
    pub(super) fn primary(&mut self) -> Parse<Expr> {
        let start = self.span();
        let kind = match (self.peek().kind, self.text()) {
            (TokenKind::Number, text) => {
                let number = literal::number(text).map_err(|message| self.error(message))?;
                self.single(ExprKind::Literal(number))
            }
            (TokenKind::Character, _) => self.character(),
            (TokenKind::String, _) => ExprKind::Literal(Literal::String(self.string_bytes()?)),
            (_, text @ ("true" | "false")) => self.single(ExprKind::Literal(Literal::Bool(text == "true"))),
            (_, "this") => self.single(ExprKind::This),
            (_, "nullptr") if !self.is_hlsl() => self.single(ExprKind::Literal(Literal::Null)),
            (_, "(") => {
                self.bump();
                let inner = self.bracketed(false, Self::parenthesized)?;
                self.expect(")")?;
                return Ok(Expr {
                    is_parenthesized: true,
                    ..self.node(start, inner)
                });
            }
            (_, "[") if !self.is_hlsl() => self.scoped(Self::lambda)?,
            (_, "sizeof" | "alignof") => self.size_of()?,
            (_, "static_cast") => self.keyword_cast(CastKind::Static)?,
            (_, "reinterpret_cast") => self.keyword_cast(CastKind::Reinterpret)?,
            (_, "const_cast") => self.keyword_cast(CastKind::Const)?,
            (_, "operator") => ExprKind::Path(Path::from_ident(self.operator_name()?)),
            (_, "typename" | "decltype" | "unsigned" | "signed") => {
                let ty = self.base_type()?;
                match ty.kind {
                    // A static member is reached just as well through the operand.
                    TypeKind::Decltype { operand, mut members } if members.len() == 1 && !self.at("{") => {
                        ExprKind::Member {
                            base: operand,
                            member: members.remove(0),
                        }
                    }
                    kind => self.construct(Type { kind, ..ty })?,
                }
            }
            _ if self.is_name_at(0) || self.at("::") => self.name_or_construction()?,
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.node(start, kind))
    }

    /// Takes the one token that `kind` was made from.
    fn single(&mut self, kind: ExprKind) -> ExprKind {
        self.bump();
        kind
    }

    /// In C++, one character is a `char`.
    fn character(&mut self) -> ExprKind {
        let Ident { name, span, .. } = self.word();
        let literal = literal::character(&name);
        if self.is_hlsl() || !matches!(literal, Literal::Integer { value: ..=0xFF, .. }) {
            return ExprKind::Literal(literal);
        }
        ExprKind::Cast {
            kind: CastKind::Static,
            ty: Box::new(named_type(Ident::new("char", span))),
            operand: Box::new(Expr::new(ExprKind::Literal(literal), span)),
        }
    }

    /// One or more adjacent strings.
    pub(super) fn string(&mut self) -> Parse<String> {
        Ok(String::from_utf8_lossy(&self.string_bytes()?).into_owned())
    }

    fn string_bytes(&mut self) -> Parse<Vec<u8>> {
        if self.peek().kind != TokenKind::String {
            return Err(self.expected("a string"));
        }
        let mut text = Vec::new();
        while self.peek().kind == TokenKind::String {
            text.extend(literal::bytes_of(&self.word().name));
        }
        Ok(text)
    }

    fn name_or_construction(&mut self) -> Parse<ExprKind> {
        let mut path = self.value_path()?;
        if self.at("::") && self.peek_at(1).is("operator") {
            self.bump();
            let ident = self.operator_name()?;
            path.segments.push(PathSegment {
                ident,
                arguments: None,
            });
            path.span = self.span_from(path.span);
        }
        if !self.at("{") || self.is_hlsl() {
            return Ok(ExprKind::Path(path));
        }
        let span = path.span;
        self.construct(Type::unqualified(TypeKind::Named(path), span))
    }

    fn construct(&mut self, ty: Type) -> Parse<ExprKind> {
        Ok(ExprKind::Construct {
            ty: Box::new(ty),
            initializer: Box::new(self.direct_initializer()?),
        })
    }

    /// An expression or a fold, between parentheses.
    fn parenthesized(&mut self) -> Parse<ExprKind> {
        let left = if self.at("...") {
            None
        } else {
            Some(self.expression()?)
        };
        let mut op = None;
        match left {
            Some(inner) if self.at(")") => return Ok(inner.kind),
            Some(_) => op = self.fold_operator()?,
            None => {}
        }
        self.expect("...")?;
        let mut right = None;
        if !self.at(")") {
            op = self.fold_operator()?;
            right = Some(Box::new(self.unary()?));
        }
        Ok(ExprKind::Fold {
            op,
            left: left.map(Box::new),
            right,
        })
    }

    fn fold_operator(&mut self) -> Parse<Option<BinaryOp>> {
        if self.eat(",") {
            return Ok(None);
        }
        let (op, length) = self.binary_operator().ok_or_else(|| self.expected("`)`"))?;
        self.skip(length);
        Ok(Some(op))
    }

    pub(super) fn braced_list(&mut self) -> Parse<Expr> {
        let start = self.span();
        self.expect("{")?;
        let items = self.list("}", |parser| {
            let positions = parser.array_designator()?;
            let designator = parser.after(".", Self::ident)?;
            if designator.is_some() && !parser.at("{") {
                parser.expect("=")?;
            }
            Ok(ListItem {
                designator,
                positions,
                value: parser.argument()?,
            })
        })?;
        Ok(self.node(start, ExprKind::List(items)))
    }

    /// `[index] =` or `[first ... last] =`, unless the bracket opens a lambda.
    fn array_designator(&mut self) -> Parse<Option<Box<[Expr; 2]>>> {
        let is_designator = self.at("[")
            && self.look_ahead(|parser| {
                parser.skip_group();
                parser.at("=")
            });
        if !is_designator {
            return Ok(None);
        }
        self.bump();
        let first = self.bracketed(false, Self::conditional)?;
        let last = if self.eat("...") {
            self.bracketed(false, Self::conditional)?
        } else {
            first.clone()
        };
        self.expect("]")?;
        self.expect("=")?;
        Ok(Some(Box::new([first, last])))
    }

    fn size_of(&mut self) -> Parse<ExprKind> {
        let wrap = if self.word().name == "sizeof" {
            ExprKind::SizeOf
        } else {
            ExprKind::AlignOf
        };
        let is_pack = self.eat("...");
        if !self.eat("(") {
            return Ok(wrap(Box::new(TypeOrExpr::Expr(self.nested(Self::unary)?))));
        }
        let kind = if is_pack {
            ExprKind::SizeOfPack(self.ident()?)
        } else {
            wrap(Box::new(
                self.bracketed(false, |parser| parser.type_or_expression(")"))?,
            ))
        };
        self.expect(")").map(|()| kind)
    }

    fn keyword_cast(&mut self, kind: CastKind) -> Parse<ExprKind> {
        self.bump();
        self.expect("<")?;
        let ty = Box::new(self.bracketed(true, Self::type_id)?);
        self.expect(">")?;
        self.expect("(")?;
        let operand = Box::new(self.bracketed(false, Self::expression)?);
        self.expect(")")?;
        Ok(ExprKind::Cast { kind, ty, operand })
    }

    fn lambda(&mut self) -> Parse<ExprKind> {
        self.bump();
        let mut copies_by_default = false;
        let captures = self.list("]", |parser| {
            let (is_copy_default, by_reference) = (parser.eat("="), parser.eat("&"));
            copies_by_default |= is_copy_default;
            if is_copy_default || parser.eat("this") || (by_reference && !parser.is_name_at(0)) {
                return Ok(None);
            }
            let name = parser.ident()?;
            let initializer = parser.after("=", Self::assignment)?;
            Ok(Some(Capture {
                name,
                by_reference,
                initializer,
            }))
        })?;
        let captures = captures.into_iter().flatten().collect();
        let parameters = if self.at("(") {
            self.parameters()?
        } else {
            Vec::new()
        };
        let is_mutable = self.at("mutable") || self.peek_at(1).is("mutable");
        self.modifiers(&mut Default::default())?;
        let result = self.after("->", Self::type_id)?;
        let body = self.block()?;
        Ok(ExprKind::Lambda(Arc::new(Lambda {
            copies_by_default,
            captures,
            is_mutable,
            parameters,
            result,
            body,
        })))
    }
}
