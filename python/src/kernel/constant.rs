//! Python values as the numbers of a constant. The Rust API converts those to the declared types.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyTuple};
use smallvec::SmallVec;
use warpweft::{Layout, LayoutKind, Number};

use crate::error::{refusal, type_name};

pub type Numbers = SmallVec<[Number; 4]>;

/// No array has more axes, so a list that goes deeper holds itself.
const MAX_DEPTH: usize = 64;

/// How a constant's numbers are grouped.
pub enum Form {
    /// Any numbers, in the order of memory.
    Loose,
    Scalar,
    Vector(usize),
    Matrix {
        rows: usize,
        columns: usize,
        is_row_major: bool,
    },
    /// That of a buffer has no length.
    Array(Box<Form>, Option<usize>),
    Struct(Vec<(String, Form)>),
}

impl Form {
    pub fn of(layout: &Layout) -> Self {
        let parts = layout.parts();
        match (layout.kind(), parts.first()) {
            (LayoutKind::Scalar(_), _) => Self::Scalar,
            (LayoutKind::Vector, _) => Self::Vector(parts.len()),
            (LayoutKind::Matrix, Some(first)) => {
                let (stored, is_row_major) =
                    ((parts.len(), first.layout.parts().len()), layout.is_row_major());
                let (rows, columns) = if is_row_major {
                    stored
                } else {
                    (stored.1, stored.0)
                };
                Self::Matrix {
                    rows,
                    columns,
                    is_row_major,
                }
            }
            (LayoutKind::Array, Some(first)) => {
                Self::Array(Box::new(Self::of(&first.layout)), Some(parts.len()))
            }
            _ => Self::Struct(
                parts
                    .into_iter()
                    .map(|field| (field.name, Self::of(&field.layout)))
                    .collect(),
            ),
        }
    }

    /// The numbers of `value`, in the order of memory. `name` is for messages.
    pub fn numbers(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<Numbers> {
        let mut reader = Reader {
            name,
            numbers: Numbers::new(),
            is_stored: false,
        };
        reader.read(self, value).map(|()| reader.numbers)
    }

    /// How many numbers there are, if that is fixed.
    fn count(&self) -> Option<usize> {
        match self {
            Self::Loose => None,
            Self::Scalar => Some(1),
            Self::Vector(length) => Some(*length),
            Self::Matrix { rows, columns, .. } => Some(rows * columns),
            Self::Array(element, length) => Some(element.count()? * (*length)?),
            Self::Struct(fields) => fields.iter().map(|(_, field)| field.count()).sum(),
        }
    }
}

struct Reader<'a> {
    name: &'a str,
    numbers: Numbers,
    /// Whether the value is part of a structured array, whose matrices and padding are as they are in memory.
    is_stored: bool,
}

impl Reader<'_> {
    fn read(&mut self, form: &Form, value: &Bound<'_, PyAny>) -> PyResult<()> {
        if let (Form::Scalar, Some(number)) = (form, self.plain_number(value)?) {
            self.numbers.push(number);
            return Ok(());
        }
        if let Form::Struct(fields) = form
            && let Some(names) = field_names(value)?
        {
            return self.read_fields(fields, &names, value);
        }
        if let (Form::Array(element, _), Ok(_)) = (form, value.cast::<PyDict>()) {
            return self.read(element, value);
        }
        let first = self.numbers.len();
        let items = items_of(value)?.unwrap_or_else(|| vec![value.clone()]);
        let is_flat = !items.iter().any(|item| item.len().is_ok());
        match form {
            Form::Vector(length) if self.is_stored => {
                self.read_loose(&items[..items.len().min(*length)], 0)?
            }
            &Form::Matrix {
                rows,
                columns,
                is_row_major,
            } if !is_flat => {
                self.read_matrix([rows, columns], is_row_major, &items)?;
            }
            Form::Array(element, _) if !is_flat => {
                items.iter().try_for_each(|item| self.read(element, item))?
            }
            Form::Struct(fields) if !is_flat && items.len() == fields.len() => {
                fields
                    .iter()
                    .zip(&items)
                    .try_for_each(|((_, field), item)| self.read(field, item))?;
            }
            _ => self.read_loose(&items, 0)?,
        }
        self.complete(form, first)
    }

    /// Checks how many numbers have come since `first`. An array may end early, and the rest is then zero.
    fn complete(&mut self, form: &Form, first: usize) -> PyResult<()> {
        let given = self.numbers.len() - first;
        let expected = match (form, form.count()) {
            (Form::Array(element, _), room) if room.is_none_or(|room| given <= room) => {
                let unit = element.count().unwrap_or(1).max(1);
                if given.is_multiple_of(unit) {
                    self.numbers
                        .resize(first + room.unwrap_or(given), Number::Integer(0));
                    return Ok(());
                }
                format!("a multiple of {unit}")
            }
            (_, Some(count)) if count != given => count.to_string(),
            _ => return Ok(()),
        };
        Err(refusal(format!(
            "`{}` was given {given} numbers where it takes {expected}",
            self.name
        )))
    }

    fn read_fields(
        &mut self,
        fields: &[(String, Form)],
        names: &[String],
        value: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (own, is_stored) = (self.name, !value.is_instance_of::<PyDict>());
        if let Some(extra) = names
            .iter()
            .find(|&name| !is_stored && fields.iter().all(|field| field.0 != *name))
        {
            let known: Vec<_> = fields.iter().map(|field| field.0.as_str()).collect();
            return Err(refusal(format!(
                "`{own}` has no field `{extra}`: it has {}",
                known.join(", ")
            )));
        }
        let outer = std::mem::replace(&mut self.is_stored, is_stored);
        for (name, field) in fields {
            if !names.contains(name) {
                return Err(refusal(format!("`{own}` was given no field `{name}`")));
            }
            self.read(field, &value.get_item(name)?)?;
        }
        self.is_stored = outer;
        Ok(())
    }

    fn read_matrix(
        &mut self,
        [rows, columns]: [usize; 2],
        is_row_major: bool,
        items: &[Bound<'_, PyAny>],
    ) -> PyResult<()> {
        let is_by_rows = is_row_major || !self.is_stored;
        let (count, length) = if is_by_rows {
            (rows, columns)
        } else {
            (columns, rows)
        };
        if items.len() != count {
            let (name, given) = (self.name, items.len());
            return Err(refusal(format!(
                "`{name}` has {rows} rows and {columns} columns, but was given {given} rows"
            )));
        }
        let first = self.numbers.len();
        items
            .iter()
            .try_for_each(|item| self.read(&Form::Vector(length), item))?;
        if is_by_rows && !is_row_major {
            let by_rows: Vec<_> = self.numbers.drain(first..).collect();
            self.numbers
                .extend((0..columns).flat_map(|column| by_rows[column..].iter().step_by(columns).copied()));
        }
        Ok(())
    }

    fn read_loose(&mut self, items: &[Bound<'_, PyAny>], depth: usize) -> PyResult<()> {
        for item in items {
            if let Some(number) = self.plain_number(item)? {
                self.numbers.push(number);
            } else if let Some(inner) = items_of(item)?.filter(|_| depth < MAX_DEPTH) {
                self.read_loose(&inner, depth + 1)?;
            } else if let Ok(float) = item.extract() {
                self.numbers.push(Number::Float(float));
            } else {
                return Err(refusal(format!(
                    "`{}` takes numbers, not a `{}`",
                    self.name,
                    type_name(item)
                )));
            }
        }
        Ok(())
    }

    fn plain_number(&self, value: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
        if let Ok(float) = value.cast::<PyFloat>() {
            return Ok(Some(Number::Float(float.value())));
        }
        if !value.is_instance_of::<PyInt>() {
            return Ok(None);
        }
        let integer = value
            .extract::<i64>()
            .map(Number::from)
            .or_else(|_| value.extract().map(Number::Integer));
        let number = integer.or_else(|_| value.extract().map(Number::Float));
        number.map(Some).map_err(|_| {
            refusal(format!(
                "`{}` was given an integer too large for any type",
                self.name
            ))
        })
    }
}

/// The keys of a dict, or the fields of one item of a structured array.
fn field_names(value: &Bound<'_, PyAny>) -> PyResult<Option<Vec<String>>> {
    if let Ok(dict) = value.cast::<PyDict>() {
        return dict
            .keys()
            .iter()
            .map(|key| Ok(Some(key.str()?.to_string())))
            .collect();
    }
    let is_one = value
        .getattr_opt(intern!(value.py(), "ndim"))?
        .is_some_and(|axes| axes.eq(0).unwrap_or(false));
    Ok(if is_one { structure_of(value)? } else { None })
}

fn structure_of(value: &Bound<'_, PyAny>) -> PyResult<Option<Vec<String>>> {
    let dtype = value.getattr_opt(intern!(value.py(), "dtype"))?;
    let names = dtype
        .map(|dtype| dtype.getattr_opt("names"))
        .transpose()?
        .flatten();
    names.map_or(Ok(None), |names| names.extract())
}

/// The items of a list, a tuple or any library's array. A scalar of such a library is its own one item.
fn items_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
    let is_list =
        |value: &Bound<'_, PyAny>| value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
    let list = if is_list(value) || structure_of(value)?.is_some() {
        value.clone()
    } else if let Some(to_list) = value.getattr_opt(intern!(value.py(), "tolist"))? {
        match to_list.call0()? {
            list if is_list(&list) => list,
            scalar => return Ok(Some(vec![scalar])),
        }
    } else {
        return Ok(None);
    };
    list.try_iter()?.collect::<PyResult<_>>().map(Some)
}
