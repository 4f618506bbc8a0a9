//! Arrays on the host, through Python's buffer protocol.

use std::sync::Arc;

use dlpark::ffi::DLDataTypeCode;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::{ffi, intern};

use super::producer::{Library, Producer};
use super::{Array, Place};
use crate::dtype::Item;
use crate::error::refusal;

pub fn import(value: &Bound<'_, PyAny>, producer: Producer) -> PyResult<Option<Array>> {
    // SAFETY: the object is alive.
    let has_protocol = unsafe { ffi::PyObject_CheckBuffer(value.as_ptr()) } != 0;
    // CuPy offers managed memory in this way too, without its stream.
    if !has_protocol || matches!(producer.library, Library::Cupy | Library::Jax) {
        return Ok(None);
    }
    let view = PyUntypedBuffer::get(value).ok();
    let (view, item) = match view.and_then(|view| scalar_of(&view).map(|item| (view, item))) {
        Some(plain) => plain,
        None => through_numpy(value)?,
    };
    if view.suboffsets().is_some() {
        return Err(refusal("it is an array of pointers"));
    }
    let array = Array {
        item,
        shape: view.shape().into(),
        start: view.buf_ptr() as usize,
        strides: Some(view.strides().into()),
        place: Place::Host,
        is_read_only: view.readonly(),
        library: producer.library,
        owner: Some(Arc::new(view)),
    };
    array.settled().map(Some)
}

fn scalar_of(view: &PyUntypedBuffer) -> Option<Item> {
    let ([letter] | [b'@' | b'=' | b'<', letter]) = view.format().to_bytes() else {
        return None;
    };
    let code = match letter {
        b'e' | b'f' | b'd' => DLDataTypeCode::FLOAT,
        b'b' | b'h' | b'i' | b'l' | b'q' | b'n' => DLDataTypeCode::INT,
        b'B' | b'H' | b'I' | b'L' | b'Q' | b'N' | b'c' => DLDataTypeCode::UINT,
        b'?' => DLDataTypeCode::BOOL,
        _ => return None,
    };
    Item::of_code(code, view.item_size())
}

/// For structs, for `bfloat16`, which has no letter, and for views that lack a shape or strides.
fn through_numpy(value: &Bound<'_, PyAny>) -> PyResult<(PyUntypedBuffer, Item)> {
    let py = value.py();
    let array = py
        .import(intern!(py, "numpy"))?
        .call_method1(intern!(py, "asarray"), (value,))?;
    let (item, _) = Item::of_dtype(&array.getattr(intern!(py, "dtype"))?)?;
    let mut opaque = array.call_method1(intern!(py, "view"), (format!("V{}", item.size()),))?;
    // NumPy copies its scalars, and a write to the copy would be lost.
    if !array.is(value) && array.getattr(intern!(py, "base"))?.is_none() {
        opaque.call_method1("setflags", (false,))?;
    }
    if opaque.getattr(intern!(py, "ndim"))?.eq(0)? {
        opaque = opaque.call_method1("reshape", (1,))?;
    }
    Ok((PyUntypedBuffer::get(&opaque)?, item))
}
