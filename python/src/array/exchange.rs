//! Arrays through the table of C functions that DLPack 1.3 has, which is several times faster than its methods.

use std::ffi::c_int;

use dlpark::ffi::{DLDevice, DLPACK_MAJOR_VERSION, DLPackExchangeAPI, DLPackExchangeAPIHeader, DLTensor};
use dlpark::python::ImportedDlpack;
use dlpark::{Managed, TensorRef};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyType};

use super::Array;
use super::dlpack::{describe, describe_owned};
use super::producer::Library;
use crate::error::refusal;

#[derive(Clone, Copy)]
pub struct ExchangeApi(&'static DLPackExchangeAPI);

// SAFETY: the table never changes, and its functions are called only with the interpreter's lock.
unsafe impl Send for ExchangeApi {}

impl ExchangeApi {
    /// None if the type has no table of our version.
    pub fn of(ty: &Bound<'_, PyType>) -> PyResult<Option<Self>> {
        let Some(capsule) = ty.getattr_opt("__dlpack_c_exchange_api__")? else {
            return Ok(None);
        };
        let table = capsule
            .cast::<PyCapsule>()?
            .pointer_checked(Some(c"dlpack_exchange_api"))?;
        // SAFETY: a table lives as long as the process, and every version starts with this header.
        unsafe {
            let version = table.cast::<DLPackExchangeAPIHeader>().as_ref().version;
            Ok((version.major == DLPACK_MAJOR_VERSION).then(|| Self(table.cast().as_ref())))
        }
    }

    /// `value` is of the table's type.
    pub fn import(self, value: &Bound<'_, PyAny>, library: Library) -> PyResult<Array> {
        // A view does not say whether it is read-only, which none of PyTorch's is.
        let (Some(view), Library::Torch) = (self.0.dltensor_from_py_object_no_sync, library) else {
            return self.import_owned(value, library);
        };
        let (py, mut tensor) = (value.py(), DLTensor::default());
        // SAFETY: the value is alive, and the tensor's shape is read before any Python code can change it.
        let tensor = unsafe {
            check(py, view(value.as_ptr().cast(), &raw mut tensor))?;
            TensorRef::from_raw(&tensor).map_err(|error| refusal(error.to_string()))?
        };
        let array = describe(&tensor, library, |device| self.current_stream(py, device))?;

        // PyTorch negates the imaginary part of a conjugate lazily, and the protocol has no word for that.
        let may_be_part = array.strides.is_some() || array.size() == array.item.size();
        if may_be_part && value.call_method0("is_neg")?.is_truthy()? {
            let negated = value.call_method0("resolve_neg")?;
            return Ok(Array {
                is_read_only: true,
                ..self.import(&negated, library)?.keeping(&negated)
            });
        }
        Ok(array)
    }

    fn import_owned(self, value: &Bound<'_, PyAny>, library: Library) -> PyResult<Array> {
        let export = self
            .0
            .managed_tensor_from_py_object_no_sync
            .ok_or_else(incomplete)?;
        let (py, mut tensor) = (value.py(), std::ptr::null_mut());
        // SAFETY: the value is alive, and the tensor that comes back is ours.
        let tensor = unsafe {
            check(py, export(value.as_ptr().cast(), &raw mut tensor))?;
            Managed::from_raw(tensor).map_err(|error| refusal(error.to_string()))?
        };
        describe_owned(ImportedDlpack::Versioned(tensor), library, |device| {
            self.current_stream(py, device)
        })
    }

    fn current_stream(self, py: Python<'_>, device: DLDevice) -> PyResult<usize> {
        let (current, mut stream) = (
            self.0.current_work_stream.ok_or_else(incomplete)?,
            std::ptr::null_mut(),
        );
        // SAFETY: the device is that of one of the library's arrays.
        check(py, unsafe {
            current(device.device_type, device.device_id, &raw mut stream)
        })?;
        Ok(stream as usize)
    }
}

fn check(py: Python<'_>, status: c_int) -> PyResult<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(PyErr::fetch(py))
    }
}

fn incomplete() -> PyErr {
    refusal("its table of DLPack functions lacks one")
}
