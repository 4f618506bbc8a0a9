//! Gives buffers to other libraries, through DLPack.

use std::sync::atomic::Ordering;

use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::metadata::Dynamic;
use dlpark::python::{CudaStreamRequest, ExportRequest};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use warpweft::DeviceKind;

use super::Buffer;
use crate::array::copy;
use crate::device::Handle;
use crate::error::exception;
use crate::process::Inherited;
use crate::recording;

impl Buffer {
    /// No library takes a graphics API's memory, so what is there is exported as a copy on the host.
    pub(super) fn dlpack_device(&self) -> DLDevice {
        match self.device.info() {
            info if info.kind == DeviceKind::Cuda => DLDevice {
                device_type: DLDeviceType::CUDA,
                device_id: info.index as i32,
            },
            _ => DLDevice::CPU,
        }
    }

    pub(super) fn export(
        &self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        device: Option<(u32, i32)>,
        wants_copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream, max_version, device, None)?;
        let wants_host = request.device().unwrap_or(self.dlpack_device()) == DLDevice::CPU;
        let must_move = wants_host && self.device.info().kind.is_gpu();
        let destination = match wants_copy {
            Some(false) if must_move => {
                let device = self.device.info().id();
                return Err(PyBufferError::new_err(format!(
                    "only a copy brings memory of {device} to the host"
                )));
            }
            _ if must_move => Handle::shared(py, DeviceKind::Cpu, 0)?,
            Some(true) => &self.device,
            _ => return self.share(py, &request),
        };
        recording::refuse_transfer()?;
        let duplicate = Self::allocate(py, destination, self.item.clone(), self.shape.clone())?;
        self.run(py, || copy(&self.bytes, &duplicate.bytes))?;
        duplicate.share(py, &request)
    }

    fn share(&self, py: Python<'_>, request: &ExportRequest<'_>) -> PyResult<Py<PyAny>> {
        self.device.check(py)?;
        let device = self.dlpack_device();
        request.validate_zero_copy(device, DlpackFlags::empty())?;
        if device != DLDevice::CPU {
            let stream = match request.cuda_stream()? {
                CudaStreamRequest::NoSync => None,
                CudaStreamRequest::Omitted | CudaStreamRequest::LegacyDefault => Some(1),
                CudaStreamRequest::PerThreadDefault => Some(2),
                CudaStreamRequest::Pointer(stream) => Some(stream),
            };
            if let Some(stream) = stream {
                // SAFETY: the consumer vouches for its stream.
                self.run(py, || unsafe { self.device.join_cuda_stream(stream as *mut _) })?;
            }
        }
        self.is_exported.store(true, Ordering::Relaxed);
        request.export_zero_copy(
            py,
            device,
            DlpackFlags::empty(),
            || self.tensor(py),
            || self.tensor(py),
        )
    }

    fn tensor<M: ManagedTensorBase>(&self, py: Python<'_>) -> PyResult<Managed<M>> {
        let dtype = self.item.to_dlpack();
        let dtype =
            dtype.ok_or_else(|| PyBufferError::new_err("DLPack has no structs: `numpy()` gives a copy"))?;
        let start = self.bytes.as_ptr().map_err(|error| exception(py, error))?;
        // It holds no Python object, so any thread may drop it, at any time.
        let owner = Box::new(Inherited::new(self.bytes.clone()));
        let tensor = Dynamic::compact(self.shape.to_vec()).initialize_as::<M>(owner);
        let mut tensor = tensor.map_err(|error| PyBufferError::new_err(error.to_string()))?;
        tensor
            .set_data(start.cast())
            .set_dtype(dtype)
            .set_device(self.dlpack_device());
        // SAFETY: the owner keeps the memory alive, and that holds this shape of these items.
        Ok(unsafe { tensor.finish() })
    }
}
