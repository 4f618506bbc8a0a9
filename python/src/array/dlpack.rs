//! Arrays through DLPack.

use std::sync::Arc;

use dlpark::ffi::{DLDataTypeCode, DLDevice, DLDeviceType, DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
use dlpark::python::{ImportedDlpack, dlpack_device, from_dlpack};
use dlpark::{DlpackFlags, TensorRef};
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

pub fn import(value: &Bound<'_, PyAny>, Producer { library, .. }: Producer) -> PyResult<Option<Array>> {
    let py = value.py();
    if !value.hasattr(intern!(py, "__dlpack__"))? {
        return Ok(None);
    }
    let value = match library {
        Library::Torch => value.call_method0(intern!(py, "detach"))?,
        _ => value.clone(),
    };
    let waiter = match library {
        _ if library != Library::Cupy && !is_cuda(dlpack_device(value.as_borrowed())?)? => None,
        _ if library.has_streams() => Some(NO_STREAM),
        _ => Some(LEGACY_STREAM),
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
    let stream_of = |device: DLDevice| library.current_stream(py, device.device_id as u32);
    describe_owned(
        from_dlpack(capsule.as_borrowed(), None, None)?,
        library,
        stream_of,
    )
    .map(Some)
}

fn is_cuda(device: DLDevice) -> PyResult<bool> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(false),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Ok(true),
        DLDeviceType(other) => Err(refusal(format!(
            "it is on a device of DLPack type {other}, and only the host's and CUDA's memory can be used"
        ))),
    }
}

pub fn describe_owned(
    imported: ImportedDlpack,
    library: Library,
    stream_of: impl FnOnce(DLDevice) -> PyResult<usize>,
) -> PyResult<Array> {
    let tensor = imported.validate().map_err(|error| refusal(error.to_string()))?;
    let mut array = describe(&tensor, library, stream_of)?;
    // A write to a copy would be lost.
    array.is_read_only |= imported
        .flags()
        .intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED);
    array.owner = Some(Arc::new(imported));
    Ok(array)
}

pub fn describe(
    tensor: &TensorRef<'_>,
    library: Library,
    stream_of: impl FnOnce(DLDevice) -> PyResult<usize>,
) -> PyResult<Array> {
    let (dtype, device) = (tensor.dtype(), tensor.device());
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
        place: match is_cuda(device)? {
            true => Place::Cuda {
                index: device.device_id as u32,
                stream: stream_of(device)?,
            },
            false => Place::Host,
        },
        is_read_only: false,
        item,
        library,
        owner: None,
    };
    array.settled()
}
