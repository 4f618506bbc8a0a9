//! The elements of a shader's buffers as dtypes, and which arrays can hold them.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use warpweft::{Layout, LayoutKind, ScalarType};

use super::{Item, describe};
use crate::error::refusal;
use crate::helper;

/// The element of a buffer parameter.
pub struct Element {
    /// The parameter's type, as the source has it.
    declared: String,
    layout: Layout,
    /// Its one type of scalar and how many it has, if it has no other type.
    scalars: Option<(ScalarType, usize)>,
    dtype: PyOnceLock<Py<PyAny>>,
}

impl Element {
    pub fn new(declared: &str, layout: &Layout) -> Self {
        Self {
            declared: declared.to_owned(),
            scalars: scalars_of(layout),
            layout: layout.clone(),
            dtype: PyOnceLock::new(),
        }
    }

    /// Refuses an array for the parameter `name`, if a kernel would misread it.
    pub fn check(&self, py: Python<'_>, name: &str, item: &Item, shape: &[usize]) -> PyResult<()> {
        let layout = &self.layout;
        let scalar = match item {
            Item::Scalar(scalar) => *scalar,
            Item::Record { dtype, .. } => return self.check_record(name, dtype.bind(py)),
        };
        let (is_struct, size) = (layout.kind() == LayoutKind::Struct, layout.size());
        let suits = match self.scalars {
            Some((expected, count)) if can_stand_for(scalar, expected) => {
                let with_padding = size / expected.size();
                has_rows_of(with_padding, shape) || (count == with_padding && is_run_of(count, shape))
            }
            // Only NumPy and CuPy have structs, so the others bring bytes.
            Some(_) => {
                is_struct && scalar == ScalarType::U8 && shape.len() > 1 && shape.last() == Some(&size)
            }
            None => scalar == ScalarType::U8 && is_run_of(size, shape),
        };
        if suits {
            return Ok(());
        }
        Err(refusal(format!(
            "`{name}` is declared as `{}`, so it takes {}, not {}",
            self.declared,
            self.expectation(name),
            describe(item, shape)
        )))
    }

    /// As [`check`](Self::check), for a buffer of any shape from whose start one element is read.
    pub fn check_item(&self, py: Python<'_>, name: &str, item: &Item) -> PyResult<()> {
        self.check(py, name, item, &[1, self.layout.size() / item.size().max(1)])
    }

    fn expectation(&self, name: &str) -> String {
        let structured = format!("the dtype that `kernel.dtype(\"{name}\")` gives");
        let Some((scalar, count)) = self.scalars else {
            return format!("{structured}, or uint8 of shape (n, {})", self.layout.size());
        };
        let (item, lanes) = (Item::Scalar(scalar), self.layout.size() / scalar.size());
        let plain = match lanes {
            1 => item.to_string(),
            _ if lanes == count => format!("{item} of shape (n, {lanes})"),
            _ => format!("{item} of shape (n, {lanes}), padding included"),
        };
        match self.layout.kind() {
            LayoutKind::Struct => format!("{structured}, or {plain}"),
            _ => plain,
        }
    }

    /// Every time, since NumPy drops the padding of a dtype in `concatenate` and others.
    fn check_record(&self, name: &str, given: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, layout) = (given.py(), &self.layout);
        let expected = self
            .dtype
            .get_or_try_init(py, || dtype_of(py, layout).map(Bound::unbind))?;
        if given.eq(expected)? {
            return Ok(());
        }
        let difference = helper(py, "_dtypes", "difference")?.call1((given, expected))?;
        match difference.extract::<Option<String>>()? {
            None => Ok(()),
            Some(difference) => Err(refusal(format!(
                "`{name}` holds `{layout}`, which is not laid out as {given}: {difference}"
            ))),
        }
    }
}

/// Whether the last axes together have exactly `count` items.
fn has_rows_of(count: usize, shape: &[usize]) -> bool {
    let mut products = shape.iter().rev().scan(1usize, |product, &length| {
        *product = product.saturating_mul(length);
        Some(*product)
    });
    count == 1 || products.any(|product| product == count)
}

/// Whether the last axis is whole elements of `count` items.
fn is_run_of(count: usize, shape: &[usize]) -> bool {
    shape.last().is_some_and(|length| length.is_multiple_of(count))
}

/// Signs may differ, since PyTorch can do little with unsigned integers. NumPy has only the bits of a `bfloat`.
fn can_stand_for(given: ScalarType, expected: ScalarType) -> bool {
    let are_integers = !given.is_float() && !expected.is_float() && given.size() == expected.size();
    given == expected || are_integers || (given, expected) == (ScalarType::U16, ScalarType::BF16)
}

/// The type in memory, which for HLSL's `bool` is a word.
fn stored(scalar: ScalarType, layout: &Layout) -> ScalarType {
    if layout.size() == scalar.size() {
        scalar
    } else {
        ScalarType::U32
    }
}

fn scalars_of(layout: &Layout) -> Option<(ScalarType, usize)> {
    match layout.kind() {
        LayoutKind::Scalar(scalar) => Some((stored(scalar, layout), 1)),
        LayoutKind::Struct => {
            let fields = layout.parts().into_iter().map(|field| scalars_of(&field.layout));
            let join = |one: Option<(ScalarType, usize)>, other: Option<(ScalarType, usize)>| {
                let ((scalar, count), (other, more)) = one.zip(other)?;
                (scalar == other).then_some((scalar, count + more))
            };
            fields.reduce(join)?
        }
        _ => {
            let parts = layout.parts();
            scalars_of(&parts.first()?.layout).map(|(scalar, count)| (scalar, count * parts.len()))
        }
    }
}

/// The dtype of a buffer of these, with the shader's offsets and size.
pub fn dtype_of<'py>(py: Python<'py>, layout: &Layout) -> PyResult<Bound<'py, PyAny>> {
    dtype_filling(py, layout, Some(layout.size()))
}

/// A subarray has no padding, so a vector that must fill `room` gets more components.
fn dtype_filling<'py>(py: Python<'py>, layout: &Layout, room: Option<usize>) -> PyResult<Bound<'py, PyAny>> {
    let (dtype, parts) = (py.import("numpy")?.getattr("dtype")?, layout.parts());
    match (layout.kind(), parts.first()) {
        (LayoutKind::Scalar(scalar), _) => Item::Scalar(stored(scalar, layout)).to_numpy(py),
        (LayoutKind::Struct, _) | (_, None) => {
            let formats = parts.iter().map(|field| dtype_filling(py, &field.layout, None));
            let description = PyDict::new(py);
            description.set_item("names", Vec::from_iter(parts.iter().map(|field| &field.name)))?;
            description.set_item("formats", formats.collect::<PyResult<Vec<_>>>()?)?;
            description.set_item("offsets", Vec::from_iter(parts.iter().map(|field| field.offset)))?;
            description.set_item("itemsize", room.unwrap_or(layout.size()))?;
            dtype.call1((description,))
        }
        (kind, Some(first)) => {
            let stride = parts.get(1).map_or(first.layout.size(), |second| second.offset);
            let count = match room {
                Some(room) if kind == LayoutKind::Vector => room / stride,
                _ => parts.len(),
            };
            let part = dtype_filling(py, &first.layout, Some(stride))?;
            let shape = PyTuple::new(py, [count])?.add(part.getattr("shape")?)?;
            dtype.call1(((part.getattr("base")?, shape),))
        }
    }
}
