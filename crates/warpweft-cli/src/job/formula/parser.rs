//! Reads a formula, by precedence climbing.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};

use super::{Binary, Leaf, Measure, Node, Unary};
use crate::data::{names, number};

/// This bounds the depth of the tree too.
const MAX_TOKENS: usize = 400;

/// With C's precedence: the higher binds tighter.
const OPERATORS: &[(&str, u8, Binary)] = &[
    ("||", 1, Binary::Logical(|a, b| a || b)),
    ("&&", 2, Binary::Logical(|a, b| a && b)),
    ("|", 3, Binary::Bitwise(|a, b| a | b)),
    ("&", 4, Binary::Bitwise(|a, b| a & b)),
    ("==", 5, Binary::Compare(Ordering::is_eq)),
    ("!=", 5, Binary::Compare(Ordering::is_ne)),
    ("<", 6, Binary::Compare(Ordering::is_lt)),
    ("<=", 6, Binary::Compare(Ordering::is_le)),
    (">", 6, Binary::Compare(Ordering::is_gt)),
    (">=", 6, Binary::Compare(Ordering::is_ge)),
    ("<<", 7, Binary::ShiftLeft),
    (">>", 7, Binary::ShiftRight),
    ("+", 8, Binary::Add),
    ("-", 8, Binary::Subtract),
    ("*", 9, Binary::Multiply),
    ("/", 9, Binary::Divide),
    ("%", 9, Binary::Remainder),
];

#[derive(Clone, Copy)]
enum Function {
    Unary(Unary),
    Binary(Binary),
    Measure(Measure),
}

const FUNCTIONS: &[(&str, Function)] = &[
    ("ceil", Function::Unary(Unary::Round(f64::ceil))),
    ("floor", Function::Unary(Unary::Round(f64::floor))),
    ("round", Function::Unary(Unary::Round(f64::round))),
    ("abs", Function::Unary(Unary::Abs)),
    ("sqrt", Function::Unary(Unary::Real(f64::sqrt))),
    ("exp", Function::Unary(Unary::Real(f64::exp))),
    ("log", Function::Unary(Unary::Real(f64::ln))),
    ("log2", Function::Unary(Unary::Real(f64::log2))),
    ("sin", Function::Unary(Unary::Real(f64::sin))),
    ("cos", Function::Unary(Unary::Real(f64::cos))),
    ("tan", Function::Unary(Unary::Real(f64::tan))),
    ("min", Function::Binary(Binary::Min)),
    ("max", Function::Binary(Binary::Max)),
    ("pow", Function::Binary(Binary::Power)),
    ("xor", Function::Binary(Binary::Bitwise(|a, b| a ^ b))),
    ("len", Function::Measure(Measure::Length)),
    ("size", Function::Measure(Measure::Size)),
    ("width", Function::Measure(Measure::Axis(0))),
    ("height", Function::Measure(Measure::Axis(1))),
    ("depth", Function::Measure(Measure::Axis(2))),
    ("levels", Function::Measure(Measure::Levels)),
    ("counter", Function::Measure(Measure::Counter)),
];

pub fn parse(text: &str) -> Result<Node> {
    let tokens = tokens(text)?;
    let mut parser = Parser(&tokens);
    let root = joined(parser.list()?);
    match parser.0.first() {
        None => Ok(root),
        Some(&"^") => bail!("`^` could mean two things: write `pow(a, b)` or `xor(a, b)`"),
        Some(token) => bail!("unexpected `{token}`"),
    }
}

fn tokens(text: &str) -> Result<Vec<&str>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = if is_in_word(first) {
            word_length(rest)
        } else {
            let symbols = OPERATORS.iter().filter(|(symbol, ..)| rest.starts_with(symbol));
            symbols
                .map(|(symbol, ..)| symbol.len())
                .max()
                .unwrap_or(first.len_utf8())
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
        if tokens.len() > MAX_TOKENS {
            bail!("it is too long: name its parts in `set`");
        }
    }
    Ok(tokens)
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '[' | ']')
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// Of the number, or the path such as `lights[2].colour`, that the text starts with.
fn word_length(text: &str) -> usize {
    let end_from = |start: usize| {
        text[start..]
            .find(|it| !is_in_word(it))
            .map_or(text.len(), |end| start + end)
    };
    let end = end_from(0);
    let is_decimal = !is_name(text) && !text.starts_with("0x");
    match is_decimal && text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) {
        true => end_from(end + 1),
        false => end,
    }
}

fn joined(nodes: Vec<Node>) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(Node::List, |[only]| only)
}

/// The tokens that are still to be read.
struct Parser<'a>(&'a [&'a str]);

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a str> {
        self.0.split_off_first().copied().context("it ends too soon")
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0.first() == Some(&token) && self.next().is_ok()
    }

    fn close(&mut self) -> Result<()> {
        match self.next() {
            Ok(")") => Ok(()),
            Ok(other) => bail!("expected `)`, not `{other}`"),
            Err(_) => bail!("expected `)` at the end"),
        }
    }

    /// Sizes may be joined by `x`.
    fn list(&mut self) -> Result<Vec<Node>> {
        let mut items = vec![self.expression(0)?];
        while self.eat(",") || self.eat("x") {
            items.push(self.expression(0)?);
        }
        Ok(items)
    }

    /// Reads on while the operators bind tighter than `outer`.
    fn expression(&mut self, outer: u8) -> Result<Node> {
        let mut left = self.operand()?;
        while let Some(&(_, precedence, operation)) = OPERATORS
            .iter()
            .find(|(symbol, precedence, _)| *precedence > outer && self.eat(symbol))
        {
            left = Node::Binary(operation, Box::new([left, self.expression(precedence)?]));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Node> {
        let token = self.next()?;
        Ok(match token {
            "-" => Node::Unary(Unary::Negate, self.operand()?.into()),
            "!" => Node::Unary(Unary::Not, self.operand()?.into()),
            "(" => {
                let items = self.list()?;
                self.close()?;
                joined(items)
            }
            _ if is_name(token) && self.eat("(") => {
                let call = self.call(token)?;
                self.close()?;
                call
            }
            _ => match number::parse(token) {
                Some(number) => Node::Numbers(vec![number]),
                None if is_name(token) => Node::Leaf(Leaf::Name(token.to_owned())),
                None => bail!("unexpected `{token}`"),
            },
        })
    }

    fn call(&mut self, name: &str) -> Result<Node> {
        let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let hint = names::suggest(name, FUNCTIONS.iter().map(|(known, _)| *known));
            bail!("there is no function `{name}`: {hint}");
        };
        let mut arguments = self.list()?.into_iter();
        let first = arguments.next().context("it ends too soon")?;
        match (function, first, arguments.len()) {
            (Function::Unary(operation), operand, 0) => Ok(Node::Unary(operation, operand.into())),
            (Function::Unary(_), ..) => bail!("`{name}` takes one argument"),
            (Function::Measure(measure), Node::Leaf(Leaf::Name(resource)), 0) => {
                Ok(Node::Leaf(Leaf::Measure(measure, resource)))
            }
            (Function::Measure(_), ..) => bail!("`{name}` takes a resource's name"),
            (Function::Binary(operation), first, 1)
            | (Function::Binary(operation @ (Binary::Min | Binary::Max)), first, 2..) => Ok(arguments
                .fold(first, |left, right| {
                    Node::Binary(operation, Box::new([left, right]))
                })),
            (Function::Binary(_), ..) => bail!("`{name}` takes two arguments"),
        }
    }
}
