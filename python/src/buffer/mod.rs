//! Arrays that a device owns.

mod export;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};
use warpweft::{DeviceKind, Error, ScalarType};

use crate::array::{Array, Operand, copy};
use crate::device::{Device, Handle, Streams};
use crate::dtype::{Item, Shape, describe, lengths_of};
use crate::error::{exception, refusal, type_name};
use crate::process::{Inherited, detached};
use crate::recording;

/// An array on a device, which `Device.buffer` and `Device.zeros` make.
///
/// It stays there from one launch to the next. Other libraries take it through DLPack, with no copy.
#[pyclass(frozen, module = "warpweft")]
pub struct Buffer {
    pub bytes: Inherited<warpweft::Buffer<u8>>,
    pub device: Inherited<Handle>,
    pub item: Item,
    pub shape: Shape,
    /// Whether another library has this memory, and may have work on it.
    is_exported: Arc<AtomicBool>,
}

impl Buffer {
    pub fn new(device: &Handle, bytes: warpweft::Buffer<u8>, item: Item, shape: Shape) -> Self {
        Self {
            bytes: Inherited::new(bytes),
            device: Inherited::new(device.clone()),
            item,
            shape,
            is_exported: Arc::default(),
        }
    }

    /// Another view of the same memory.
    pub fn view(&self, bytes: warpweft::Buffer<u8>, item: Item, shape: Shape) -> Self {
        Self {
            is_exported: self.is_exported.clone(),
            ..Self::new(&self.device, bytes, item, shape)
        }
    }

    pub fn zeroed(device: &Handle, shape: &Bound<'_, PyAny>, dtype: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (item, axes) = Item::of_dtype(dtype)?;
        let mut shape: Shape = lengths_of(shape, "a shape")?;
        shape.extend(axes);
        Self::allocate(dtype.py(), device, item, shape)
    }

    pub fn holding(
        device: &Handle,
        data: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let item = dtype.map(Item::of_dtype).transpose()?.map(|(item, _)| item);
        let array = array_of(data, item.as_ref())?;
        let buffer = Self::allocate(
            data.py(),
            device,
            item.unwrap_or(array.item.clone()),
            array.shape.clone(),
        )?;
        buffer.upload(data.py(), array).map(|()| buffer)
    }

    fn allocate(py: Python<'_>, device: &Handle, item: Item, shape: Shape) -> PyResult<Self> {
        let size = item.size_of(&shape)?;
        device.check(py)?;
        let bytes = detached(py, || device.buffer_zeroed(size))?;
        Ok(Self::new(device, bytes, item, shape))
    }

    pub fn upload(&self, py: Python<'_>, array: Array) -> PyResult<()> {
        recording::refuse_transfer()?;
        if !array.item.to_numpy(py)?.eq(self.item.to_numpy(py)?)? || array.size() != self.bytes.len() {
            return Err(refusal(format!(
                "cannot copy {} into {}",
                describe(&array.item, &array.shape),
                describe(&self.item, &self.shape)
            )));
        }
        let mut streams = Streams::default();
        self.prepare(py, &mut streams)?;
        let source = Operand::new(py, array, false, &mut streams)?;
        let upload = || {
            // SAFETY: the copy is given inside the streams, while the array lives.
            let items = unsafe { source.at_home() }?;
            copy(&items, &self.bytes)
        };
        detached(py, || streams.run(upload))
    }

    /// Comes before any work on the buffer, which is then run inside `streams`.
    pub fn prepare(&self, py: Python<'_>, streams: &mut Streams) -> PyResult<()> {
        self.device.check(py)?;
        if self.is_exported.load(Ordering::Relaxed) && self.device.info().kind == DeviceKind::Cuda {
            streams.add_current(py, &self.device)?;
        }
        Ok(())
    }

    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> warpweft::Result<T> + Send,
    ) -> PyResult<T> {
        let mut streams = Streams::default();
        self.prepare(py, &mut streams)?;
        detached(py, || streams.run(work))
    }

    fn rows(&self, py: Python<'_>, start: usize, count: usize) -> PyResult<Self> {
        let size = self.bytes.len().checked_div(self.__len__()?).unwrap_or(0);
        let bytes = self.bytes.slice(start * size..(start + count) * size);
        let shape = [count]
            .into_iter()
            .chain(self.shape[1..].iter().copied())
            .collect();
        Ok(self.view(
            bytes.map_err(|error| exception(py, error))?,
            self.item.clone(),
            shape,
        ))
    }
}

#[pymethods]
impl Buffer {
    /// The device that holds the buffer.
    #[getter(device)]
    pub fn get_device(&self) -> Device {
        Device::new(self.device.clone())
    }

    /// The lengths of its axes.
    #[getter(shape)]
    pub fn get_shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// The type of its items in NumPy, which has `uint16` for `bfloat16`.
    #[getter]
    pub fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.item.to_numpy(py)
    }

    /// The count of elements that kernels have appended and not consumed, as a buffer of one `uint32`.
    #[getter]
    fn counter(&self, py: Python<'_>) -> PyResult<Self> {
        let bytes = self.run(py, || self.bytes.counter()?.cast())?;
        Ok(self.view(bytes, Item::Scalar(ScalarType::U32), Shape::from_slice(&[1])))
    }

    /// Waits for the work so far, and gives a copy on the host.
    pub fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        recording::refuse_transfer()?;
        let result = py
            .import("numpy")?
            .call_method1("empty", (self.get_shape(py)?, self.dtype(py)?))?;
        let target = array_of(&result, None)?;
        // SAFETY: the array is dense, and nobody else has it yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut(target.span().start as *mut u8, target.size()) };
        self.run(py, || self.bytes.read_into(bytes)).map(|()| result)
    }

    /// A copy of as many rows as the counter says. It is an error if kernels appended more than there is room for.
    fn appended<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let count = self.run(py, || self.bytes.counter()?.to_vec())?[0] as usize;
        let room = self.__len__()?;
        if count > room {
            let lost = format!(
                "{count} items were appended to a buffer with room for {room}, so the rest were lost"
            );
            return Err(exception(py, Error::InvalidData(lost)));
        }
        self.rows(py, 0, count)?.numpy(py)
    }

    /// Replaces every item. `data` is an array of the same dtype and size, on any device, or a list.
    pub fn write(&self, data: &Bound<'_, PyAny>) -> PyResult<()> {
        match Array::of(data, "data")? {
            Some(array) => self.upload(data.py(), array),
            None => self.upload(data.py(), array_of(data, Some(&self.item))?),
        }
    }

    /// Sets every item to `value`, which NumPy converts and broadcasts.
    pub fn fill(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = value.py();
        let one = converted(value, &self.item)?;
        let spread = py
            .import("numpy")?
            .call_method1("broadcast_to", (&one, self.get_shape(py)?))?;
        let pattern: Vec<u8> = one.call_method0("tobytes")?.extract()?;
        match pattern[..] {
            [byte, ..] if pattern.iter().all(|&other| other == byte) => {
                self.run(py, || self.bytes.fill(byte))
            }
            [a, b, c, d] if self.item.size() == 4 => self.run(py, || self.bytes.cast()?.fill([a, b, c, d])),
            _ => self.write(&spread),
        }
    }

    fn __len__(&self) -> PyResult<usize> {
        self.shape
            .first()
            .copied()
            .ok_or_else(|| refusal("a buffer of shape () has no length"))
    }

    /// A range of the first axis, as a buffer that shares its memory.
    fn __getitem__(&self, rows: &Bound<'_, PyAny>) -> PyResult<Self> {
        let range = rows.cast::<PySlice>().map_err(|_| {
            refusal(format!(
                "a buffer takes a slice, not a `{}`: `numpy()` gives its items",
                type_name(rows)
            ))
        })?;
        let range = range.indices(self.__len__()? as isize)?;
        if range.step != 1 {
            return Err(refusal(format!(
                "a slice of a buffer has the step 1, not {}",
                range.step
            )));
        }
        self.rows(rows.py(), range.start as usize, range.slicelength)
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    pub fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(PyValueError::new_err(
                "this takes a copy, and `numpy.from_dlpack` takes none",
            ));
        }
        py.import("numpy")?
            .call_method1("asarray", (self.numpy(py)?, dtype))
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    pub fn __dlpack__(
        &self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        self.export(py, stream, max_version, dl_device, copy)
    }

    pub fn __dlpack_device__(&self) -> (u32, i32) {
        let device = self.dlpack_device();
        (device.device_type.0, device.device_id)
    }

    fn __repr__(&self) -> String {
        let contents = describe(&self.item, &self.shape);
        format!("<warpweft.Buffer of {contents} on {}>", self.device.info().id())
    }
}

/// `data` itself if it is an array of such items, and otherwise what NumPy makes of it.
pub fn array_of(data: &Bound<'_, PyAny>, item: Option<&Item>) -> PyResult<Array> {
    let suits = |array: &Array| {
        item.is_none_or(|item| item.scalar().is_some() && item.scalar() == array.item.scalar())
    };
    if let Some(array) = Array::of(data, "data")?.filter(suits) {
        return Ok(array);
    }
    let made = match item {
        Some(item) => converted(data, item)?,
        None => data.py().import("numpy")?.call_method1("asarray", (data,))?,
    };
    Array::of(&made, "data")?.ok_or_else(|| refusal(format!("a `{}` is no array", type_name(data))))
}

fn converted<'py>(data: &Bound<'py, PyAny>, item: &Item) -> PyResult<Bound<'py, PyAny>> {
    let numpy = data.py().import("numpy")?;
    if item.scalar() == Some(ScalarType::BF16) && numpy.call_method1("any", (data,))?.is_truthy()? {
        return Err(refusal(
            "NumPy cannot convert to bfloat16: pass an array that has that dtype",
        ));
    }
    numpy.call_method1("asarray", (data, item.to_numpy(data.py())?))
}
