//! Formulas: the arithmetic with which a job works out sizes and constants.
//!
//! Every value is a list of numbers, and operations apply to each. Integers stay exact.

mod arithmetic;
mod parser;

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};
use warpweft::Number;

use self::arithmetic::{Binary, Unary};
use super::syntax::Numbers;

#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    root: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Numbers(Vec<Number>),
    List(Vec<Node>),
    Leaf(Leaf),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
}

/// What a formula takes from its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leaf {
    /// A constant or an index.
    Name(String),
    Measure(Measure, String),
}

/// What a formula can ask of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// All the elements or texels.
    Length,
    /// The length of each axis that it has.
    Size,
    Axis(usize),
    Levels,
    Counter,
}

impl Formula {
    /// A formula that is just a name.
    pub fn name(name: &str) -> Self {
        Self::leaf(name, Leaf::Name(name.to_owned()))
    }

    /// The size of a resource.
    pub fn size_of(name: &str) -> Self {
        Self::leaf(name, Leaf::Measure(Measure::Size, name.to_owned()))
    }

    fn leaf(text: &str, leaf: Leaf) -> Self {
        Self {
            text: text.to_owned(),
            root: Node::Leaf(leaf),
        }
    }

    /// The numbers of several formulas in a row.
    pub fn list(items: Vec<Self>) -> Self {
        if let Some(lists) = items.iter().map(Self::plain).collect::<Option<Vec<_>>>() {
            return lists.concat().into();
        }
        Self {
            text: items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "),
            root: Node::List(items.into_iter().map(|item| item.root).collect()),
        }
    }

    /// The numbers, if they are all that is written.
    pub fn plain(&self) -> Option<&[Number]> {
        match &self.root {
            Node::Numbers(numbers) => Some(numbers),
            _ => None,
        }
    }

    /// The name, if that is all that is written.
    pub fn as_name(&self) -> Option<&str> {
        match &self.root {
            Node::Leaf(Leaf::Name(name)) => Some(name),
            _ => None,
        }
    }

    pub fn leaves(&self) -> Vec<&Leaf> {
        let (mut leaves, mut pending) = (Vec::new(), vec![&self.root]);
        while let Some(node) = pending.pop() {
            match node {
                Node::Numbers(_) => {}
                Node::Leaf(leaf) => leaves.push(leaf),
                Node::List(items) => pending.extend(items),
                Node::Unary(_, operand) => pending.push(operand),
                Node::Binary(_, operands) => pending.extend(operands.iter()),
            }
        }
        leaves
    }

    pub fn evaluate(&self, value_of: &mut dyn FnMut(&Leaf) -> Result<Vec<Number>>) -> Result<Vec<Number>> {
        self.root
            .evaluate(value_of)
            .with_context(|| format!("in `{self}`"))
    }
}

impl Node {
    fn evaluate(&self, value_of: &mut dyn FnMut(&Leaf) -> Result<Vec<Number>>) -> Result<Vec<Number>> {
        match self {
            Self::Numbers(numbers) => Ok(numbers.clone()),
            Self::Leaf(leaf) => value_of(leaf),
            Self::List(items) => {
                let lists = items.iter().map(|item| item.evaluate(value_of));
                Ok(lists.collect::<Result<Vec<_>>>()?.concat())
            }
            Self::Unary(operation, operand) => {
                let numbers = operand.evaluate(value_of)?.into_iter();
                numbers.map(|number| operation.apply(number)).collect()
            }
            Self::Binary(operation, operands) => {
                let (left, right) = (operands[0].evaluate(value_of)?, operands[1].evaluate(value_of)?);
                let count = match (left.len(), right.len()) {
                    (1, count) | (count, 1) => count,
                    (count, other) if count == other => count,
                    (count, other) => bail!("{count} numbers cannot be paired with {other}"),
                };
                (0..count)
                    .map(|index| operation.apply(left[index % left.len()], right[index % right.len()]))
                    .collect()
            }
        }
    }
}

impl From<Vec<Number>> for Formula {
    fn from(numbers: Vec<Number>) -> Self {
        Self {
            text: String::new(),
            root: Node::Numbers(numbers),
        }
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(Numbers(numbers)) = text.parse() {
            return Ok(numbers.into());
        }
        Ok(Self {
            text: text.trim().to_owned(),
            root: parser::parse(text).with_context(|| format!("`{text}` is not a number or a formula"))?,
        })
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.plain() {
            Some(numbers) => f.write_str(
                &numbers
                    .iter()
                    .map(Number::to_string)
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            None => f.write_str(&self.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<String> {
        let numbers = text.parse::<Formula>()?.evaluate(&mut |leaf| {
            Ok(match leaf {
                Leaf::Name(_) => vec![100.into()],
                Leaf::Measure(..) => vec![20.into(), 9.into()],
            })
        })?;
        Ok(Formula::from(numbers).to_string())
    }

    #[test]
    fn operators_bind_as_in_c() {
        let cases = [
            ("1 + 2 * 3 - 4 - 1", "2"),
            ("1 << 2 + 1", "8"),
            ("-2 * -(N - 1) % 7", "2"),
            ("N > 64 && !(N == 3) || 0", "1"),
            ("0xF0 >> 4 & 6 | 1", "7"),
            ("ceil(N / 64), floor(N / 64), N / 8, N / 4", "2, 1, 12.5, 25"),
            ("ceil(size(A) / 8) x 3", "3, 2, 3"),
            (
                "max(1, p.size[0] >> 9, -3), min(2.5e-1, N), log2(1024), pow(2, 70)",
                "1, 0.25, 10.0, 1180591620717411303424",
            ),
            ("0xFFFFFFFFFFFFFFFF - 1", "18446744073709551614"),
            ("1 << log2(8)", "8"),
        ];
        for (text, expected) in cases {
            assert_eq!(value(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_fault_is_explained() {
        let cases = [
            ("N /", "ends too soon"),
            ("(N", "expected `)`"),
            ("N 2", "unexpected `2`"),
            ("2 ^ N", "pow"),
            ("cei(N)", "did you mean `ceil`"),
            ("pow(N)", "takes two"),
            ("len(3)", "a resource's name"),
            ("1 / (N - 100)", "division by zero"),
            ("N % 0", "division by zero"),
            ("1 << -1", "shift"),
            ("N << 126", "too large"),
            ("2.5 << 1", "2.5 is not a whole number"),
            ("sqrt(-N)", "not a finite number"),
            ("size(A) + (1, 2, 3)", "2 numbers cannot be paired with 3"),
            (&"(".repeat(100_000), "too long"),
        ];
        for (text, expected) in cases {
            let said = format!("{:#}", value(text).unwrap_err());
            assert!(said.contains(expected), "{text}: {said}");
        }
    }
}
