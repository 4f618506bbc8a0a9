//! One launch on a tape, for `warpweft.torch`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpweft::derivatives::Derivatives;
use warpweft::{Buffer, Device, Error, Layout, ParameterKind, Result, ShaderKernel, Texture};

use super::constant::Form;
use crate::array::{Array, Operand, copy};
use crate::device::{Handle, Streams};
use crate::error::refusal;
use crate::process::{Inherited, interruptibly};

/// An argument, as a tape knows it.
pub enum Subject {
    /// With the type of its elements, unless the kernel takes any bytes.
    Buffer(Buffer<u8>, Option<Layout>),
    Texture(Texture),
    Constant(Form),
}

impl Subject {
    /// The subjects of a launch. Those without a `resource` are constants, if they are anything.
    pub fn of_each(
        kernel: &ShaderKernel,
        resource: impl Fn(&str) -> Result<Option<Self>>,
    ) -> Result<Vec<(String, Self)>> {
        let mut subjects = Vec::new();
        for parameter in kernel.parameters()? {
            let subject = match (resource(&parameter.name)?, &parameter.kind) {
                (Some(Self::Buffer(buffer, _)), ParameterKind::Buffer { element, kind, .. }) => {
                    let is_typed = *kind != warpweft::BufferKind::Bytes && element.size() > 1;
                    Self::Buffer(buffer, is_typed.then(|| element.clone()))
                }
                (None, ParameterKind::Constant { layout, .. }) => Self::Constant(Form::of(layout)),
                (Some(subject), _) => subject,
                (None, _) => continue,
            };
            subjects.push((parameter.name, subject));
        }
        Ok(subjects)
    }

    fn gradient_in(&self, derivatives: &Derivatives<'_>) -> Result<Buffer<u8>> {
        match self {
            Self::Buffer(buffer, Some(layout)) => derivatives.of((buffer, layout)),
            Self::Buffer(buffer, None) => derivatives.of(buffer),
            Self::Texture(texture) => Ok(derivatives.of(texture)?.as_buffer()),
            Self::Constant(_) => Err(Error::InvalidArgument("a constant's gradient is no array".into())),
        }
    }
}

/// A launch that has run, and what its gradients need.
pub struct Taped {
    tape: warpweft::derivatives::Tape,
    subjects: Vec<(String, Subject)>,
}

impl Taped {
    /// A name that is no subject's is of an argument that the kernel does not use.
    pub fn record(
        device: &Device,
        subjects: Vec<(String, Subject)>,
        tracked: &[String],
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let mut tape = device.tape();
        for (name, subject) in subjects.iter().filter(|(name, _)| tracked.contains(name)) {
            tape = match subject {
                Subject::Buffer(buffer, Some(layout)) => tape.track((buffer, layout)),
                Subject::Buffer(buffer, None) => tape.track(buffer),
                Subject::Texture(texture) => tape.track(texture),
                Subject::Constant(_) => tape.track(name.as_str()),
            };
        }
        let tape = tape.record(launch)?;
        Ok(Self { tape, subjects })
    }

    fn find(&self, name: &str) -> Option<&Subject> {
        self.subjects.iter().find(|it| it.0 == name).map(|it| &it.1)
    }
}

/// The gradients of one launch. `warpweft.torch` is its interface.
#[pyclass(frozen, module = "warpweft")]
pub struct Tape {
    taped: Inherited<Taped>,
    device: Inherited<Handle>,
    /// Dropped after the tape, which borrows their memory.
    _arrays: Vec<Array>,
}

impl Tape {
    pub fn new(taped: Taped, device: Handle, arrays: Vec<Array>) -> Self {
        Self {
            taped: Inherited::new(taped),
            device: Inherited::new(device),
            _arrays: arrays,
        }
    }

    /// Each array of a dict whose name the launch has used.
    fn operands(
        &self,
        arrays: &Bound<'_, PyDict>,
        is_written: bool,
        streams: &mut Streams,
    ) -> PyResult<Vec<(&Subject, Operand)>> {
        let mut operands = Vec::new();
        for (name, value) in arrays {
            let name: String = name.extract()?;
            let array = Array::of(&value, &name)?.ok_or_else(|| refusal(format!("`{name}` is no array")))?;
            if is_written {
                array.check_output(&value, &name)?;
            }
            let operand = Operand::new(value.py(), array, is_written, streams)?;
            operands.extend(self.taped.find(&name).map(|subject| (subject, operand)));
        }
        Ok(operands)
    }
}

#[pymethods]
impl Tape {
    /// Fills the arrays of `results` with gradients, and gives those of `constants` in the order of memory.
    fn backward(
        &self,
        seeds: &Bound<'_, PyDict>,
        results: &Bound<'_, PyDict>,
        constants: Vec<String>,
    ) -> PyResult<Vec<Vec<f64>>> {
        let (py, mut streams) = (seeds.py(), Streams::default());
        self.device.check(py)?;
        let (seeds, results) = (
            self.operands(seeds, false, &mut streams)?,
            self.operands(results, true, &mut streams)?,
        );
        let seed = |derivatives: &Derivatives<'_>| {
            seeds.iter().try_for_each(|(subject, operand)| {
                // SAFETY: the copy is given inside the streams, while the array lives.
                copy(&unsafe { operand.at_home() }?, &subject.gradient_in(derivatives)?)
            })
        };
        let backward = || {
            let derivatives = self.taped.tape.backward(seed)?;
            for (subject, operand) in &results {
                // SAFETY: as above.
                copy(&subject.gradient_in(&derivatives)?, &unsafe {
                    operand.at_home()
                }?)?;
            }
            constants
                .iter()
                .map(|name| derivatives.of(name.as_str()))
                .collect()
        };
        interruptibly(py, &self.device, || streams.run(backward))
    }

    /// The numbers of a value for a constant, in the order of memory.
    fn in_memory_order(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
        let Some(Subject::Constant(form)) = self.taped.find(name) else {
            return Err(refusal(format!("`{name}` is no constant")));
        };
        Ok(form
            .numbers(name, value)?
            .iter()
            .map(|number| number.to_f64())
            .collect())
    }
}
