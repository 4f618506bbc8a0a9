//! Arrays on a GPU, through `__cuda_array_interface__`. Unlike DLPack, it can describe structs.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpweft::Device;

use super::producer::Producer;
use super::{Array, Place};
use crate::dtype::Item;
use crate::error::refusal;

pub fn import(value: &Bound<'_, PyAny>, producer: Producer) -> PyResult<Option<Array>> {
    let Some(interface) = value.getattr_opt(intern!(value.py(), "__cuda_array_interface__"))? else {
        return Ok(None);
    };
    let interface = interface.cast::<PyDict>()?;
    let optional = |key| PyResult::Ok(interface.get_item(key)?.filter(|value| !value.is_none()));
    let required = |key| optional(key)?.ok_or_else(|| refusal(format!("its interface has no `{key}`")));
    if optional("mask")?.is_some() {
        return Err(refusal("it is masked"));
    }

    let letters = required("typestr")?;
    let dtype = match optional("descr")? {
        Some(fields) if letters.str()?.to_str()?.contains('V') => {
            // Unlike `numpy.dtype`, this takes the fields without a name for padding.
            let formats = value.py().import("numpy.lib.format")?;
            formats.call_method1("descr_to_dtype", (fields,))?
        }
        _ => letters,
    };
    let (start, is_read_only): (usize, bool) = required("data")?.extract()?;
    let strides: Option<Vec<isize>> = optional("strides")?.map(|it| it.extract()).transpose()?;
    let stream = optional("stream")?.map_or(Ok(0), |it| it.extract())?;
    let mut array = Array {
        item: Item::of_dtype(&dtype)?.0,
        shape: required("shape")?.extract::<Vec<usize>>()?.into(),
        start,
        strides: strides.map(Into::into),
        place: Place::Host,
        is_read_only,
        library: producer.library,
        owner: Some(Arc::new(value.clone().unbind())),
    }
    .settled()?;

    // The interface names no GPU, and an empty array has no address to ask the driver about.
    if array.size() > 0 {
        let span = array.span();
        let [first, last] =
            [span.start, span.end - 1].map(|address| Device::cuda_index_of(address as *const _));
        let index = first.filter(|_| first == last);
        let index =
            index.ok_or_else(|| refusal(format!("no NVIDIA GPU here has the addresses {span:#x?}")))?;
        array.place = Place::Cuda { index, stream };
    }
    Ok(Some(array))
}
