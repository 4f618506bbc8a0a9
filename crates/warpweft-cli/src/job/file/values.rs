//! TOML's values as numbers, formulas and sizes.

use anyhow::{Context, Result, anyhow, bail};
use toml::Value;
use warpweft::Number;

use crate::data::element;
use crate::job::Tolerance;
use crate::job::formula::Formula;
use crate::job::syntax::{Named, Numbers, Triple};

pub fn formula(value: &Value) -> Result<Formula> {
    Ok(match value {
        &Value::Integer(integer) => vec![Number::from(integer)].into(),
        &Value::Float(float) => vec![Number::from(float)].into(),
        &Value::Boolean(truth) => vec![Number::from(truth)].into(),
        Value::String(text) => text.parse()?,
        Value::Array(items) => Formula::list(items.iter().map(formula).collect::<Result<_>>()?),
        _ => bail!("{value} is not a number or a list of numbers"),
    })
}

pub fn numbers(value: &Value) -> Result<Numbers> {
    let formula = formula(value)?;
    let numbers = formula
        .plain()
        .with_context(|| format!("`{formula}` is not a number"))?;
    Ok(Numbers(numbers.to_vec()))
}

/// A formula for up to `most` numbers that count something. Plain ones are checked at once.
pub fn counts(value: &Value, most: usize, greatest: u64) -> Result<Formula> {
    let formula = formula(value)?;
    let Some(numbers) = formula.plain() else {
        return Ok(formula);
    };
    let is_count =
        |number: &&Number| matches!(number, Number::Integer(it) if (0..=greatest.into()).contains(it));
    if let Some(number) = numbers.iter().find(|number| !is_count(number)) {
        bail!("{number} is not a whole number from 0 to {greatest}");
    }
    if !(1..=most).contains(&numbers.len()) {
        let expected = if most == 1 {
            "one number"
        } else {
            "one to three numbers"
        };
        bail!("expected {expected}, not {}", numbers.len());
    }
    Ok(formula)
}

pub fn count(value: &Value) -> Result<Formula> {
    counts(value, 1, u64::MAX)
}

pub fn triple(value: &Value) -> Result<Formula> {
    // As flags write it: `8x8`.
    match value.as_str().map(str::parse::<Triple>) {
        Some(Ok(triple)) => Ok(triple.into()),
        _ => counts(value, 3, u32::MAX.into()),
    }
}

/// The constants under a key. A table stands for a struct.
pub fn constants(name: &str, value: &Value) -> Result<Vec<Named<Formula>>> {
    let Value::Table(fields) = value else {
        let value = formula(value).with_context(|| format!("`{name}`"))?;
        return Ok(vec![Named {
            name: name.to_owned(),
            value,
        }]);
    };
    let fields = fields
        .iter()
        .map(|(key, value)| constants(&element::join(name, key), value));
    Ok(fields.collect::<Result<Vec<_>>>()?.concat())
}

pub fn tolerance(value: &Value) -> Result<Tolerance> {
    let one_number = |both| Tolerance {
        absolute: both,
        relative: both,
        is_one_number: true,
        ..Tolerance::default()
    };
    let tolerance = match value {
        &Value::Integer(both) => one_number(both as f64),
        &Value::Float(both) => one_number(both),
        Value::Table(_) => value
            .clone()
            .try_into()
            .map_err(|error| anyhow!("{}", error.message()))?,
        Value::String(text) if text == "any order" => Tolerance {
            any_order: true,
            ..Tolerance::default()
        },
        _ => bail!(
            "expected a number, \"any order\", or a table of `absolute`, `relative`, `ulps`, `any_order` and `equal_nan`"
        ),
    };
    match [tolerance.absolute, tolerance.relative]
        .into_iter()
        .find(|it| !(0.0..f64::INFINITY).contains(it))
    {
        Some(fault) => bail!("expected a finite number of 0 or more, not {fault}"),
        None => Ok(tolerance),
    }
}
