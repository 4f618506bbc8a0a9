//! JSON: a list of elements, each a number, a list of numbers, or an object with the struct's fields.

mod value;

use std::io::Write;

use anyhow::{Context, Result, anyhow, bail};
use warpweft::Number;

use self::value::Value;
use super::element::{Element, Shape, join};
use super::{names, number};

/// The elements in `text`, as bytes. The list may also be JSON Lines, or inside an object: its only list, or
/// the one named `resource`.
pub fn read(text: &str, element: &Element, resource: &str, warnings: &mut Vec<String>) -> Result<Vec<u8>> {
    let documents: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let documents = documents.map_err(|error| {
        let line = text
            .lines()
            .nth(error.line().saturating_sub(1))
            .unwrap_or_default();
        let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        anyhow!(
            "not valid JSON: {error}, at `{}`",
            rest.chars().take(20).collect::<String>()
        )
    })?;
    if documents.is_empty() {
        bail!("the file is empty");
    }
    let items = regroup(unwrap(documents, element, resource)?, element)?;

    let mut bytes = element.zeroed(items.len())?;
    let mut matcher = Matcher {
        element,
        names: Vec::new(),
        columns: Vec::new(),
        warnings,
    };
    for (index, (item, bytes)) in items.iter().zip(bytes.chunks_exact_mut(element.size)).enumerate() {
        matcher
            .store(item, bytes)
            .with_context(|| format!("row {}", index + 1))?;
    }
    Ok(bytes)
}

/// Finds the list of elements.
fn unwrap(mut documents: Vec<Value>, element: &Element, resource: &str) -> Result<Vec<Value>> {
    let is_field = |key: &str| {
        element
            .members
            .iter()
            .any(|member| member.name.split(['.', '[']).next() == Some(key))
    };
    let entries = match &mut documents[..] {
        [Value::Array(items)] => return Ok(std::mem::take(items)),
        [Value::Object(entries)] if !entries.iter().any(|(key, _)| is_field(key)) => entries,
        _ => return Ok(documents),
    };
    let lists = entries.iter_mut().filter_map(|(key, value)| match value {
        Value::Array(items) => Some((key.as_str(), items)),
        _ => None,
    });
    let (mut named, mut others): (Vec<_>, Vec<_>) =
        lists.partition(|(key, _)| key.eq_ignore_ascii_case(resource));
    match (&mut named[..], &mut others[..]) {
        ([(_, items)], _) | ([], [(_, items)]) => Ok(std::mem::take(items)),
        ([], [_, _, ..]) if element.members.len() == 1 => bail!(
            "it has the lists {}; keep one, or name one `{resource}`",
            names::list(others.iter().map(|(key, _)| key))
        ),
        // The lists may be the fields of one element.
        _ => Ok(documents),
    }
}

/// Cuts one flat list of scalars into elements.
fn regroup(items: Vec<Value>, element: &Element) -> Result<Vec<Value>> {
    let width = element.members.len();
    if width <= 1
        || items
            .iter()
            .any(|item| matches!(item, Value::Array(_) | Value::Object(_)))
    {
        return Ok(items);
    }
    if !items.len().is_multiple_of(width) {
        bail!(
            "the list has {} numbers, but each element takes {}",
            items.len(),
            element.describe()
        );
    }
    let (count, mut items) = (items.len() / width, items.into_iter());
    Ok((0..count)
        .map(|_| Value::Array(items.by_ref().take(width).collect()))
        .collect())
}

/// Remembers how the last row's keys were matched, since most rows repeat them.
struct Matcher<'a> {
    element: &'a Element,
    names: Vec<String>,
    columns: Vec<usize>,
    warnings: &'a mut Vec<String>,
}

impl Matcher<'_> {
    fn store(&mut self, item: &Value, bytes: &mut [u8]) -> Result<()> {
        let element = self.element;
        let mut leaves = Vec::new();
        flatten(item, "", &mut leaves);
        let (names, leaves): (Vec<_>, Vec<_>) = leaves.into_iter().unzip();
        let is_lone = element.members.len() == 1 && leaves.len() == 1;
        if holds_object(item) && !is_lone {
            self.match_names(names)?;
        } else if leaves.len() == element.members.len() {
            (self.names, self.columns) = (Vec::new(), (0..leaves.len()).collect());
        } else {
            bail!(
                "there are {} values, but an element takes {}",
                leaves.len(),
                element.describe()
            );
        }
        for (member, &column) in element.members.iter().zip(&self.columns) {
            let stored =
                number_in(leaves[column]).and_then(|n| member.storage.store(n, &mut bytes[member.offset..]));
            stored.with_context(|| format!("value {}{}", column + 1, member.in_parentheses()))?;
        }
        Ok(())
    }

    fn match_names(&mut self, names: Vec<String>) -> Result<()> {
        if names != self.names || names.is_empty() {
            let given: Vec<_> = names.iter().map(String::as_str).collect();
            let named = names::match_columns(self.element, &given)?;
            self.columns = names::require_all(self.element, &named, &given)?;
            self.refuse_lists_for_scalars(&given)?;
            names::warn_of_unused(self.element, &self.columns, &given, self.warnings);
            self.names = names;
        }
        Ok(())
    }

    /// A table saved column by column, as pandas does, must not pass for its first row.
    fn refuse_lists_for_scalars(&self, given: &[&str]) -> Result<()> {
        for (member, &column) in self.element.members.iter().zip(&self.columns) {
            let first = given[column];
            let second = if let Some(list) = first.strip_suffix("[0]") {
                format!("{list}[1]")
            } else if let Some(list) = first
                .strip_suffix('0')
                .filter(|list| list.is_empty() || list.ends_with('.'))
            {
                format!("{list}1")
            } else {
                continue;
            };
            let second_column = given.iter().position(|name| *name == second);
            if member.name == member.field && second_column.is_some_and(|at| !self.columns.contains(&at)) {
                bail!(
                    "`{first}` and `{second}` are several values where one is expected; \
                     if they are a column, save the table as a list of rows"
                );
            }
        }
        Ok(())
    }
}

fn holds_object(value: &Value) -> bool {
    match value {
        Value::Object(_) => true,
        Value::Array(items) => items.iter().any(holds_object),
        _ => false,
    }
}

/// Lists the leaves of a value under the names that an [`Element`] gives its members.
fn flatten<'a>(value: &'a Value, path: &str, leaves: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Object(entries) => entries
            .iter()
            .for_each(|(key, value)| flatten(value, &join(path, key), leaves)),
        Value::Array(items) if holds_object(value) => {
            for (index, item) in items.iter().enumerate() {
                flatten(item, &format!("{path}[{index}]"), leaves);
            }
        }
        Value::Array(items) => {
            let first = leaves.len();
            items.iter().for_each(|item| flatten(item, "", leaves));
            for (index, (name, _)) in leaves[first..].iter_mut().enumerate() {
                *name = format!("{path}[{index}]");
            }
        }
        leaf => leaves.push((path.to_owned(), leaf)),
    }
}

fn number_in(leaf: &Value) -> Result<Number> {
    match leaf {
        Value::Number(number) => Ok(*number),
        Value::Text(text) => number::parse(text.trim()).ok_or_else(|| anyhow!("{text:?} is not a number")),
        _ => bail!("null is not a number"),
    }
}

/// Writes a list with one element on each line. JSON has no `nan` or `inf`, so those are strings.
pub fn write(output: &mut dyn Write, element: &Element, bytes: &[u8]) -> Result<()> {
    write!(output, "[")?;
    for (index, bytes) in bytes.chunks_exact(element.size).enumerate() {
        let separator = if index == 0 { "" } else { "," };
        write!(output, "{separator}\n  {}", text(&element.shape, bytes))?;
    }
    Ok(writeln!(output, "\n]")?)
}

fn text(shape: &Shape, bytes: &[u8]) -> String {
    match shape {
        &Shape::Scalar { storage, offset } => match storage.text(&bytes[offset..]) {
            text if storage.load(&bytes[offset..]).to_f64().is_finite() => text,
            text => format!("\"{text}\""),
        },
        Shape::Vector(items) | Shape::List(items) => {
            let items: Vec<_> = items.iter().map(|item| text(item, bytes)).collect();
            format!("[{}]", items.join(", "))
        }
        Shape::Struct(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(name, field)| format!("\"{name}\": {}", text(field, bytes)))
                .collect();
            format!("{{{}}}", fields.join(", "))
        }
    }
}
