//! The expressions of `#if` and `#elif`.

use super::directives::header_name;
use super::{Fatal, Preprocessor, past_limit};
use crate::diagnostic::Diagnostic;
use crate::limits::MAX_SYNTAX_DEPTH;
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Literal};
use crate::syntax::literal;
use crate::syntax::token::{Token, TokenKind};

impl Preprocessor<'_> {
    /// Whether a condition holds. One that is malformed is reported, and does not.
    pub(super) fn evaluate_condition(&mut self, line: Vec<Token>, span: Span) -> Fatal<bool> {
        self.in_condition = true;
        let tokens = self.expand_list(line, span)?;
        self.in_condition = false;

        let mut evaluator = Evaluator {
            tokens: &tokens,
            span,
            depth: 0,
        };
        let value = evaluator
            .conditional(true)
            .and_then(|value| match evaluator.tokens {
                [] => Ok(value.is_true()),
                _ => Err(evaluator.expected("an operator")),
            });
        Ok(value.unwrap_or_else(|error| {
            self.report(*error);
            false
        }))
    }

    /// Replaces `defined NAME`, `__has_include(..)` and Clang's other questions with their answers.
    pub(super) fn expand_condition_operator(&mut self, token: Token) -> Fatal<Token> {
        let is_question = token.text.starts_with("__has_") || token.is("__is_identifier");
        let operand = if (is_question || token.is("defined")) && self.eat_parenthesis()? {
            self.read_arguments(&token, 1)?.concat()
        } else if token.is("defined") {
            vec![self.next_unexpanded()?]
        } else {
            return Ok(token);
        };
        let answer = match (token.text.as_str(), operand.as_slice()) {
            ("defined", [name]) if name.is_identifier() => self.is_defined(&name.text),
            ("defined", _) => {
                self.report(Diagnostic::error(token.span, "`defined` needs one macro's name"));
                false
            }
            ("__has_include", _) => match header_name(&operand) {
                Some(name) => matches!(self.find_header(&name, token.span)?, Ok(Some(_))),
                None => false,
            },
            _ => false,
        };
        Ok(Token::new(
            TokenKind::Number,
            if answer { "1" } else { "0" },
            token.span,
        ))
    }
}

/// A 64-bit integer, signed unless an operand made it unsigned.
#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl Value {
    fn from_bool(value: bool) -> Self {
        Self {
            bits: value.into(),
            is_unsigned: false,
        }
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    /// `None` for a division by zero.
    fn apply(self, op: BinaryOp, other: Self) -> Option<Self> {
        let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
        let is_unsigned = self.is_unsigned || (other.is_unsigned && !is_shift);
        let widen = |bits: u64| {
            if is_unsigned {
                i128::from(bits)
            } else {
                i128::from(bits as i64)
            }
        };
        let (left, right) = (widen(self.bits), widen(other.bits));
        let number = |value: i128| {
            Some(Self {
                bits: value as u64,
                is_unsigned,
            })
        };
        let truth = |value: bool| Some(Self::from_bool(value));
        match op {
            BinaryOp::Add => number(left + right),
            BinaryOp::Subtract => number(left - right),
            BinaryOp::Multiply => number(left.wrapping_mul(right)),
            BinaryOp::Divide => number(left.checked_div(right)?),
            BinaryOp::Remainder => number(left.checked_rem(right)?),
            BinaryOp::ShiftLeft => number(left << (right & 63)),
            BinaryOp::ShiftRight => number(left >> (right & 63)),
            BinaryOp::BitAnd => number(left & right),
            BinaryOp::BitOr => number(left | right),
            BinaryOp::BitXor => number(left ^ right),
            BinaryOp::And => truth(left != 0 && right != 0),
            BinaryOp::Or => truth(left != 0 || right != 0),
            BinaryOp::Equal => truth(left == right),
            BinaryOp::NotEqual => truth(left != right),
            BinaryOp::Less => truth(left < right),
            BinaryOp::LessEqual => truth(left <= right),
            BinaryOp::Greater => truth(left > right),
            BinaryOp::GreaterEqual => truth(left >= right),
        }
    }
}

/// In each method, `is_live` is false within an operand that short-circuiting passes over.
struct Evaluator<'a> {
    tokens: &'a [Token],
    span: Span,
    depth: usize,
}

impl Evaluator<'_> {
    fn expected(&self, what: &str) -> Box<Diagnostic> {
        let (span, found) = match self.tokens.first() {
            Some(token) => (token.span, token.describe()),
            None => (self.span, "the end of the line".to_owned()),
        };
        Diagnostic::error(span, format!("expected {what} in this condition, found {found}")).into()
    }

    fn eat(&mut self, text: &str) -> bool {
        let matches = self.tokens.first().is_some_and(|token| token.is(text));
        self.tokens = &self.tokens[usize::from(matches)..];
        matches
    }

    fn expect(&mut self, text: &str) -> Fatal<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Fatal<Value>) -> Fatal<Value> {
        if self.depth >= MAX_SYNTAX_DEPTH {
            return Err(past_limit(
                self.span,
                "the nesting of this condition",
                MAX_SYNTAX_DEPTH,
            ));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, is_live: bool) -> Fatal<Value> {
        let condition = self.binary(0, is_live)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(|this| this.conditional(is_live && condition.is_true()))?;
        self.expect(":")?;
        let otherwise = self.nested(|this| this.conditional(is_live && !condition.is_true()))?;
        Ok(if condition.is_true() { then } else { otherwise })
    }

    fn binary(&mut self, weakest: u8, is_live: bool) -> Fatal<Value> {
        let mut left = self.unary(is_live)?;
        while let [token, rest @ ..] = self.tokens
            && let Some(op) = BinaryOp::from_symbol(&token.text).filter(|op| op.precedence() >= weakest)
        {
            self.tokens = rest;
            let is_decided =
                (op == BinaryOp::And && !left.is_true()) || (op == BinaryOp::Or && left.is_true());
            let right = self.binary(op.precedence() + 1, is_live && !is_decided)?;
            left = match left.apply(op, right) {
                Some(value) => value,
                None if is_live => return Err(Diagnostic::error(token.span, "division by zero").into()),
                None => left,
            };
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Fatal<Value> {
        let [token, rest @ ..] = self.tokens else {
            return Err(self.expected("a value"));
        };
        let is_prefix = matches!(token.text.as_str(), "(" | "+" | "-" | "~" | "!" | "not");
        if !is_prefix {
            let value = atom(token).ok_or_else(|| self.expected("an integer"))?;
            self.tokens = rest;
            return Ok(value);
        }
        self.tokens = rest;
        if token.is("(") {
            let value = self.nested(|this| this.conditional(is_live))?;
            return self.expect(")").map(|()| value);
        }
        let operand = self.nested(|this| this.unary(is_live))?;
        Ok(match token.text.as_str() {
            "+" => operand,
            "-" => Value {
                bits: operand.bits.wrapping_neg(),
                ..operand
            },
            "~" => Value {
                bits: !operand.bits,
                ..operand
            },
            _ => Value::from_bool(!operand.is_true()),
        })
    }
}

/// A name that is no macro counts as zero.
fn atom(token: &Token) -> Option<Value> {
    let literal = match token.kind {
        TokenKind::Identifier => return Some(Value::from_bool(token.is("true"))),
        TokenKind::Number => literal::number(&token.text).ok()?,
        TokenKind::Character => literal::character(&token.text),
        _ => return None,
    };
    match literal {
        Literal::Integer {
            value, is_unsigned, ..
        } => Some(Value {
            bits: value,
            is_unsigned: is_unsigned || value > i64::MAX as u64,
        }),
        _ => None,
    }
}
