//! Expressions with operators, from the loosest binding to the tightest.

use super::{Parse, Parser};
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, CastKind, Expr, ExprKind, Type, UnaryOp};
use crate::syntax::token::TokenKind;

impl Parser {
    /// A node that reaches from `start` to here.
    pub(super) fn node(&self, start: Span, kind: ExprKind) -> Expr {
        Expr::new(kind, self.span_from(start))
    }

    pub(super) fn at_expression(&self) -> bool {
        match self.peek().kind {
            TokenKind::Identifier => BinaryOp::from_symbol(self.text()).is_none() || self.is_name_at(0),
            TokenKind::Number | TokenKind::String | TokenKind::Character => true,
            _ => matches!(self.text(), "(" | "::") || self.prefix_operator().is_some(),
        }
    }

    pub(super) fn expression(&mut self) -> Parse<Expr> {
        self.nested(|parser| {
            let mut left = parser.assignment()?;
            while parser.at(",") && !parser.peek_at(1).is("...") {
                parser.bump();
                let right = parser.assignment()?;
                parser.grow()?;
                left = parser.node(left.span, ExprKind::Comma(Box::new(left), Box::new(right)));
            }
            Ok(left)
        })
    }

    pub(super) fn assignment(&mut self) -> Parse<Expr> {
        if self.at("{") {
            return self.braced_list();
        }
        let target = self.conditional()?;
        let op = match self.text() {
            "=" => None,
            "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
                BinaryOp::from_symbol(self.text().trim_end_matches('='))
            }
            _ => return Ok(target),
        };
        self.bump();
        let value = Box::new(self.nested(Self::assignment)?);
        Ok(self.node(
            target.span,
            ExprKind::Assign {
                op,
                target: Box::new(target),
                value,
            },
        ))
    }

    pub(super) fn conditional(&mut self) -> Parse<Expr> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = Box::new(self.expression()?);
        self.expect(":")?;
        let otherwise = Box::new(self.nested(Self::assignment)?);
        Ok(self.node(
            condition.span,
            ExprKind::Conditional {
                condition: Box::new(condition),
                then,
                otherwise,
            },
        ))
    }

    /// Whether the two halves of a `>>` are here.
    pub(super) fn at_shift_right(&self) -> bool {
        self.at(">") && !self.peek_at(1).follows_space
    }

    /// The operator that is here, and how many tokens it has.
    pub(super) fn binary_operator(&self) -> Option<(BinaryOp, usize)> {
        if (self.at(">") && self.in_template_arguments) || self.is_name_at(0) {
            None
        } else if self.at_shift_right() {
            Some((BinaryOp::ShiftRight, 2))
        } else {
            BinaryOp::from_symbol(self.text()).map(|op| (op, 1))
        }
    }

    fn binary(&mut self, weakest: u8) -> Parse<Expr> {
        self.nested(|parser| {
            let mut left = parser.unary()?;
            while let Some((op, length)) = parser.binary_operator()
                && op.precedence() >= weakest
                && !parser.peek_at(length).is("...")
            {
                parser.skip(length);
                let right = parser.binary(op.precedence() + 1)?;
                parser.grow()?;
                left = parser.node(left.span, ExprKind::Binary(op, Box::new(left), Box::new(right)));
            }
            Ok(left)
        })
    }

    fn prefix_operator(&self) -> Option<UnaryOp> {
        Some(match (self.text(), self.is_hlsl()) {
            ("+", _) => UnaryOp::Plus,
            ("-", _) => UnaryOp::Negate,
            ("!", _) | ("not", false) => UnaryOp::Not,
            ("~", _) => UnaryOp::BitNot,
            ("++", _) => UnaryOp::PreIncrement,
            ("--", _) => UnaryOp::PreDecrement,
            ("*", false) => UnaryOp::Dereference,
            ("&", false) => UnaryOp::AddressOf,
            _ => return None,
        })
    }

    pub(super) fn unary(&mut self) -> Parse<Expr> {
        let start = self.span();
        if let Some(op) = self.prefix_operator() {
            self.bump();
            let operand = Box::new(self.nested(Self::unary)?);
            return Ok(self.node(start, ExprKind::Unary(op, operand)));
        }
        if self.at("(")
            && let Some(ty) = self.attempt(Self::cast_type)
        {
            if self.at("{") {
                let initializer = Box::new(self.direct_initializer()?);
                return self.postfix(self.node(
                    start,
                    ExprKind::Construct {
                        ty: Box::new(ty),
                        initializer,
                    },
                ));
            }
            let operand = Box::new(self.nested(Self::unary)?);
            return Ok(self.node(
                start,
                ExprKind::Cast {
                    kind: CastKind::CStyle,
                    ty: Box::new(ty),
                    operand,
                },
            ));
        }
        let primary = self.primary()?;
        self.postfix(primary)
    }

    /// `(T)`, if what follows makes it a cast.
    fn cast_type(&mut self) -> Option<Type> {
        self.bump();
        let is_comparison = self.is_value(self.text()) && self.peek_at(1).is("<");
        if !self.peek().is_identifier() || is_comparison {
            return None;
        }
        let ty = self
            .bracketed(false, Self::type_id)
            .ok()
            .filter(|_| self.eat(")"))?;
        let is_cast = if self.is_surely_type(&ty) {
            self.at_expression() || self.at("{")
        } else {
            // After a value in parentheses, none of these could follow.
            self.at_expression()
                && (self.peek().kind != TokenKind::Punctuation || matches!(self.text(), "~" | "!"))
        };
        is_cast.then_some(ty)
    }

    fn postfix(&mut self, mut base: Expr) -> Parse<Expr> {
        while matches!(self.text(), "(" | "[" | "." | "->" | "++" | "--") && !self.at_double_bracket() {
            let start = base.span;
            let operand = Box::new(base);
            let kind = if self.at("(") {
                ExprKind::Call {
                    callee: operand,
                    arguments: self.arguments()?,
                }
            } else if self.eat("[") {
                let index = Box::new(self.bracketed(false, Self::expression)?);
                self.expect("]")?;
                ExprKind::Index { base: operand, index }
            } else if self.eat(".") {
                self.member_of(operand)?
            } else if matches!(operand.kind, ExprKind::This) && self.at("->") && self.peek_at(2).is("::") {
                // `this->Base::name` is `Base::name`.
                self.bump();
                self.primary()?.kind
            } else if self.eat("->") {
                let target = Expr::new(ExprKind::Unary(UnaryOp::Arrow, operand), start);
                self.member_of(Box::new(target))?
            } else {
                let op = if self.word().name == "++" {
                    UnaryOp::PostIncrement
                } else {
                    UnaryOp::PostDecrement
                };
                ExprKind::Unary(op, operand)
            };
            self.grow()?;
            base = self.node(start, kind);
        }
        Ok(base)
    }

    /// What follows `.` or `->`. A call of a conversion operator by its name is a cast.
    fn member_of(&mut self, base: Box<Expr>) -> Parse<ExprKind> {
        if !(self.at("operator") && self.peek_at(1).is_identifier()) {
            return Ok(ExprKind::Member {
                base,
                member: self.member_name()?,
            });
        }
        self.bump();
        let ty = Box::new(self.base_type()?);
        self.expect("(")?;
        self.expect(")")?;
        Ok(ExprKind::Cast {
            kind: CastKind::Static,
            ty,
            operand: base,
        })
    }

    pub(super) fn arguments(&mut self) -> Parse<Vec<Expr>> {
        self.expect("(")?;
        self.list(")", Self::argument)
    }

    /// An expression in a list, which may expand a pack.
    pub(super) fn argument(&mut self) -> Parse<Expr> {
        let value = self.assignment()?;
        Ok(if self.eat("...") {
            self.node(value.span, ExprKind::PackExpansion(Box::new(value)))
        } else {
            value
        })
    }
}
