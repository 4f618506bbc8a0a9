//! Arrays through DLPack.

use std::sync::Arc;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataTypeCode, DLDevice, DLDeviceType, DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::{ImportedDlpack, dlpack_device, from_dlpack};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use super::producer::{Library, Producer};
use super::{Array, Place};
use crate::dtype::Item;
use crate::error::refusal;

/// What a producer is asked to make wait for its work on the array. Nothing need, if the launch goes on its own stream.
const NO_STREAM: i32 = -1;
const LEGACY_STREAM: i32 = 1;

/// Through the table of C functions that DLPack 1.3 has, which is several times faster than its methods.
pub fn exchange(value: &Bound<'_, PyAny>, library: Library) -> PyResult<Array> {
    let api = ExchangeApi::from_object(value.as_borrowed())?;
    let api = api.ok_or_else(|| refusal("its type has lost its DLPack functions"))?;
    let (tensor, stream) = api.import_managed_no_sync(value.as_borrowed())?.into_parts();
    let array = describe(ImportedDlpack::Versioned(tensor), stream as usize, library)?;
    // PyTorch negates lazily, and the protocol has no word for that.
    if library == Library::Torch && array.may_be_negated() && value.call_method0("is_neg")?.is_truthy()? {
        return exchange(&value.call_method0("resolve_neg")?, library).map(Array::read_only);
    }
    Ok(array)
}

impl Array {
    /// Such a tensor is the imaginary part of a conjugate, so its items are not side by side.
    fn may_be_negated(&self) -> bool {
        self.strides.is_some() || self.size() == self.item.size()
    }

    fn read_only(mut self) -> Self {
        self.is_read_only = true;
        self
    }
}

pub fn import(value: &Bound<'_, PyAny>, Producer { library, .. }: Producer) -> PyResult<Option<Array>> {
    let py = value.py();
    if !value.hasattr(intern!(py, "__dlpack__"))? {
        return Ok(None);
    }
    let value = match library {
        Library::Torch => value.call_method0(intern!(py, "detach"))?,
        _ => value.clone(),
    };
    let (stream, waiter) = match place_of(dlpack_device(value.as_borrowed())?, 0)? {
        Place::Host => (0, None),
        Place::Cuda { index, .. } => match library.current_stream(py, index)? {
            Some(own) => (own, Some(NO_STREAM)),
            None => (0, Some(LEGACY_STREAM)),
        },
    };
    let options = [(intern!(py, "stream"), waiter)].into_py_dict(py)?;
    options.set_item(
        intern!(py, "max_version"),
        (DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION),
    )?;
    let capsule = match value.call_method(intern!(py, "__dlpack__"), (), Some(&options)) {
        // The protocol has had versions only since 2024.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            options.del_item("max_version")?;
            value.call_method("__dlpack__", (), Some(&options))
        }
        outcome => outcome,
    }?;
    describe(from_dlpack(capsule.as_borrowed(), None, None)?, stream, library).map(Some)
}

fn place_of(device: DLDevice, stream: usize) -> PyResult<Place> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(Place::Host),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Ok(Place::Cuda {
            index: device.device_id as u32,
            stream,
        }),
        DLDeviceType(other) => Err(refusal(format!(
            "it is on a device of DLPack type {other}, and only the host's and CUDA's memory can be used"
        ))),
    }
}

fn describe(imported: ImportedDlpack, stream: usize, library: Library) -> PyResult<Array> {
    let tensor = imported.validate().map_err(|error| refusal(error.to_string()))?;
    let dtype = tensor.dtype();
    let is_plain = dtype.lanes == 1 && dtype.bits.is_multiple_of(8);
    let Some(item) = Item::of_code(dtype.code, usize::from(dtype.bits / 8)).filter(|_| is_plain) else {
        let name = match dtype.code {
            DLDataTypeCode::COMPLEX => format!("complex{}", dtype.bits),
            DLDataTypeCode(code) => format!("of {} bits with DLPack code {code}", dtype.bits),
        };
        return Err(refusal(format!("no shader has a type for the dtype {name}")));
    };
    let in_bytes = |&stride: &i64| (stride as isize).saturating_mul(item.size() as isize);
    let array = Array {
        shape: tensor.shape().iter().map(|&length| length as usize).collect(),
        start: match tensor.data_ptr() as usize {
            0 => 0,
            data => data.saturating_add(tensor.byte_offset() as usize),
        },
        strides: tensor
            .strides()
            .map(|strides| strides.iter().map(in_bytes).collect()),
        place: place_of(tensor.device(), stream)?,
        // A write to a copy would be lost.
        is_read_only: imported
            .flags()
            .intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED),
        item,
        library,
        owner: Arc::new(imported),
    };
    array.settled()
}
