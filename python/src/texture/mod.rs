//! Images and volumes that a device owns.

pub mod layout;

use std::io::Cursor;

use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};
use warpweft::image::ImageFormat;
use warpweft::{Error, Format, TextureKind};

use self::layout::{Formats, KINDS};
use crate::buffer::{Buffer, array_of};
use crate::device::{Device, Handle};
use crate::dtype::lengths_of;
use crate::error::{choose, exception, refusal};
use crate::process::{Inherited, detached};

/// Texels on a device, which `Device.texture` makes.
///
/// As an array it is its first level, of shape `(height, width, channels)`, with row 0 at y = 0. One channel has no
/// axis. A notebook shows a 2D texture as a picture.
#[pyclass(frozen, module = "warpweft")]
pub struct Texture {
    pub texture: Inherited<warpweft::Texture>,
    /// Those of the first level.
    pub texels: Buffer,
}

impl Texture {
    pub fn create(
        device: &Handle,
        source: &Bound<'_, PyAny>,
        format: Option<&str>,
        kind: Option<&str>,
        levels: Option<u32>,
    ) -> PyResult<Self> {
        let py = source.py();
        let format = format
            .map(str::parse::<Format>)
            .transpose()
            .map_err(|error| exception(py, error))?;
        let kind = kind.map(|kind| choose("kind", kind, &KINDS)).transpose()?;
        let (shape, format, array) = if source.is_instance_of::<PyTuple>() || source.is_instance_of::<PyInt>()
        {
            let size = lengths_of(source, "the size of a texture")?;
            let kind = kind.unwrap_or(KINDS[size.len().clamp(1, 3) - 1].1);
            let format =
                format.ok_or_else(|| refusal("a texture of zeros needs a `format`, such as \"rgba8\""))?;
            (layout::of_size(kind, &size)?, format, None)
        } else {
            let (array, formats) = (
                array_of(source, None)?,
                format.map_or(Formats::Any, Formats::Exactly),
            );
            let kind = kind.unwrap_or(TextureKind::D2);
            let (shape, format) = layout::of_array("source", kind, formats, &array.item, &array.shape)?;
            (shape, format, Some(array))
        };
        let shape = levels.map_or(shape.with_all_levels(), |levels| shape.with_levels(levels));

        device.check(py)?;
        let texture = detached(py, || device.texture(shape, format))?;
        let (item, lengths) = layout::to_array(shape, format);
        let texels = Buffer::new(device, texture.as_buffer(), item, lengths);
        array.map(|array| texels.upload(py, array)).transpose()?;
        Ok(Self {
            texture: Inherited::new(texture),
            texels,
        })
    }
}

#[pymethods]
impl Texture {
    /// The device that holds the texture.
    #[getter]
    fn device(&self) -> Device {
        self.texels.get_device()
    }

    /// The width, the height, and the depth or the layers: the grid that covers it.
    #[getter]
    fn size(&self) -> (u32, u32, u32) {
        self.texture.extent().into()
    }

    /// How the texels are stored, such as `rgba8`.
    #[getter]
    fn format(&self) -> &str {
        self.texture.format().name()
    }

    /// The number of mip levels.
    #[getter]
    fn levels(&self) -> u32 {
        self.texture.shape().levels()
    }

    /// The shape of the array that it is.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.texels.get_shape(py)
    }

    /// The dtype of the array that it is.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.texels.dtype(py)
    }

    /// A texture that shares this one's memory, and whose first level is this one's `level`.
    fn level(&self, py: Python<'_>, level: u32) -> PyResult<Self> {
        let texture = self.texture.level(level).map_err(|error| exception(py, error))?;
        let (item, lengths) = layout::to_array(texture.shape(), texture.format());
        Ok(Self {
            texels: self.texels.view(texture.as_buffer(), item, lengths),
            texture: Inherited::new(texture),
        })
    }

    /// Fills each level after the first from the one before.
    fn generate_mips(&self, py: Python<'_>) -> PyResult<()> {
        self.texels.run(py, || self.texture.generate_mips())
    }

    /// Waits for the work so far, and gives a copy on the host, of the texels as they are stored.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.texels.numpy(py)
    }

    /// Replaces every texel. `data` is an array of the same dtype and size, on any device, or a list.
    fn write(&self, data: &Bound<'_, PyAny>) -> PyResult<()> {
        self.texels.write(data)
    }

    /// Sets every texel to `value`, which is as it is stored.
    fn fill(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.texels.fill(value)
    }

    /// The picture that a notebook shows. Integers, volumes and layers have none.
    fn _repr_png_(&self, py: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        if self.texture.shape().kind() != TextureKind::D2 || self.texture.format().is_integer() {
            return Ok(None);
        }
        self.texels.run(py, || {
            let (picture, mut file) = (self.texture.to_image()?.into_rgba8(), Cursor::new(Vec::new()));
            let written = picture.write_to(&mut file, ImageFormat::Png);
            written.map_err(|error| Error::Internal(error.to_string()))?;
            Ok(Some(file.into_inner()))
        })
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.texels.__array__(py, dtype, copy)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__(
        &self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        self.texels.__dlpack__(py, stream, max_version, dl_device, copy)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        self.texels.__dlpack_device__()
    }

    fn __repr__(&self) -> String {
        let (shape, device) = (self.texture.shape(), self.texels.device.info().id());
        format!("<warpweft.Texture {shape} of {} on {device}>", self.format())
    }
}
