//! Kernels, which are called like functions.

mod call;
mod constant;
mod signature;
mod tape;

use std::ffi::CString;
use std::sync::Mutex;

use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use smallvec::SmallVec;
use warpweft::{Layout, Parameter, ParameterKind, ResourceAccess, ShaderKernel};

use self::call::Call;
use self::signature::{Role, Signature, choices_among, specialise};
pub use self::tape::Tape;
use crate::device::{Device, Handle};
use crate::dtype::dtype_of;
use crate::error::{refusal, type_name};
use crate::grid::{Grid, Size};
use crate::process::{Inherited, detached};
use crate::{helper, lock};

/// How many signatures a kernel keeps. The one that was used longest ago makes way.
const MAX_SIGNATURES: usize = 64;

type Argument<'py> = (Bound<'py, PyString>, Bound<'py, PyAny>);
type Arguments<'py> = SmallVec<[Argument<'py>; 8]>;

/// A kernel of a `Shader`. Calling it launches it: `kernel(grid, name=value, ...)`.
///
/// `grid` is a number of threads, a tuple of up to three, or a `Grid`. The other arguments go by the shader's names,
/// and outputs are written in place. The arrays pick the device, unless `device=` is a `Device` or the name of one.
#[pyclass(frozen, module = "warpweft")]
pub struct Kernel {
    /// It is never given a value.
    base: Inherited<ShaderKernel>,
    /// Those that no call is using, the latest last. Locked only with the interpreter's lock.
    #[allow(clippy::vec_box, reason = "each call moves one out and back")]
    signatures: Inherited<Mutex<Vec<Box<Signature>>>>,
}

impl Kernel {
    pub fn new(base: ShaderKernel) -> Self {
        Self {
            base: Inherited::new(base),
            signatures: Inherited::new(Mutex::default()),
        }
    }

    fn launch<'py>(
        &self,
        py: Python<'py>,
        grid: &Grid,
        device: Option<&Handle>,
        arguments: &[Argument<'py>],
        tracked: &[String],
    ) -> PyResult<Option<Tape>> {
        let mut signature = self.take_signature(py, arguments)?;
        let outcome = if signature
            .roles
            .iter()
            .any(|(_, role)| matches!(role, Role::Compound))
        {
            split_compounds(&signature, arguments)
                .and_then(|parts| self.launch(py, grid, device, &parts, tracked))
        } else {
            call(py, &mut signature, grid, device, arguments, tracked)
        };
        let mut idle = lock(&self.signatures);
        idle.push(signature);
        let oldest = (idle.len() > MAX_SIGNATURES).then(|| idle.remove(0));
        drop((idle, oldest));
        outcome
    }

    fn take_signature(&self, py: Python<'_>, arguments: &[Argument<'_>]) -> PyResult<Box<Signature>> {
        let choices = choices_among(self.base.shader(), arguments)?;
        let mut idle = lock(&self.signatures);
        if let Some(index) = idle.iter().rposition(|known| known.suits(arguments, &choices)) {
            return Ok(idle.remove(index));
        }
        drop(idle);
        Signature::new(py, &self.base, arguments, choices).map(Box::new)
    }

    fn reflect(
        &self,
        py: Python<'_>,
        choices: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<(Vec<Parameter>, Vec<ResourceAccess>)> {
        let arguments = arguments_of(choices)?;
        let choices = choices_among(self.base.shader(), &arguments)?;
        if let Some((key, _)) = arguments
            .iter()
            .find(|(key, _)| choices.iter().all(|it| *key != *it.0))
        {
            return Err(refusal(format!(
                "`{key}` is neither a keyword nor a function constant"
            )));
        }
        let (_, parameters, accesses) = detached(py, || specialise(&self.base, &choices))?;
        Ok((parameters, accesses))
    }
}

#[pymethods]
impl Kernel {
    // With any other signature, PyO3 would copy the keywords.
    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>, kwargs: Option<&Bound<'py, PyDict>>) -> PyResult<()> {
        let mut positional = args.iter();
        let (Some(grid), device, None) = (positional.next(), positional.next(), positional.next()) else {
            return Err(refusal(
                "a kernel takes a grid, and then its arguments as `name=value`",
            ));
        };
        self._launch(&grid, device, Vec::new(), kwargs).map(drop)
    }

    /// A call, on a tape if any arguments are `tracked`.
    fn _launch<'py>(
        &self,
        grid: &Bound<'py, PyAny>,
        device: Option<Bound<'py, PyAny>>,
        tracked: Vec<String>,
        arguments: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Option<Tape>> {
        let mut arguments = arguments_of(arguments)?;
        // A shader may have a parameter of that name too.
        let named = arguments
            .iter()
            .position(|(key, value)| key == "device" && Device::is_meant_by(value));
        let device = device.filter(|device| !device.is_none());
        let device = device.or_else(|| named.map(|index| arguments.remove(index).1));
        let device = device.as_ref().map(Device::handle_of).transpose()?;
        match grid.cast_exact::<Grid>() {
            Ok(given) => self.launch(grid.py(), given.get(), device.as_ref(), &arguments, &tracked),
            Err(_) => self.launch(
                grid.py(),
                &Grid::threads(grid, None)?,
                device.as_ref(),
                &arguments,
                &tracked,
            ),
        }
    }

    /// The kernel's name.
    #[getter]
    fn name(&self) -> &str {
        self.base.name()
    }

    /// The size of a group, if the source fixes it.
    #[getter]
    fn group_size(&self) -> Option<(u32, u32, u32)> {
        self.base.group_size().map(Into::into)
    }

    /// What a launch can be given, by name, if it has these keywords and function constants.
    #[pyo3(signature = (**choices))]
    fn parameters<'py>(
        &self,
        py: Python<'py>,
        choices: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (parameters, accesses) = self.reflect(py, choices)?;
        let (class, described) = (helper(py, "_records", "Parameter")?, PyDict::new(py));
        for parameter in &parameters {
            let (kind, dtype) = match &parameter.kind {
                ParameterKind::Buffer { element, .. } => ("buffer", Some(dtype_of(py, element)?)),
                ParameterKind::Texture { .. } => ("texture", None),
                ParameterKind::Sampler { .. } => ("sampler", None),
                ParameterKind::Threadgroup { .. } => ("threadgroup", None),
                ParameterKind::FunctionConstant { .. } => ("function_constant", None),
                _ => ("constant", None),
            };
            let is_written = accesses
                .iter()
                .any(|access| access.name == parameter.name && access.is_written);
            let fields = (kind, &parameter.type_name, dtype, parameter.is_used, is_written);
            described.set_item(&parameter.name, class.call1(fields)?)?;
        }
        Ok(described)
    }

    /// The dtype of a buffer's elements or of a constant, with the shader's offsets and size.
    #[pyo3(signature = (name, /, **choices))]
    fn dtype<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        choices: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (parameters, _) = self.reflect(py, choices)?;
        let typed = parameters
            .iter()
            .filter_map(|it| Some((it.name.as_str(), layout_of(it)?)));
        if let Some((_, layout)) = typed.clone().find(|(known, _)| *known == name) {
            return dtype_of(py, layout);
        }
        let names: Vec<_> = typed.map(|(name, _)| name).collect();
        Err(refusal(format!(
            "kernel `{}` has no buffer or constant `{name}`: it has {}",
            self.name(),
            names.join(", ")
        )))
    }

    fn __repr__(&self) -> String {
        format!(
            "<warpweft.Kernel {} of {}>",
            self.name(),
            self.base.shader().name()
        )
    }
}

/// That of a constant, or of a buffer's elements.
pub fn layout_of(parameter: &Parameter) -> Option<&Layout> {
    match &parameter.kind {
        ParameterKind::Constant { layout, .. } | ParameterKind::FunctionConstant { layout, .. } => {
            Some(layout)
        }
        ParameterKind::Buffer { element, .. } | ParameterKind::Threadgroup { element, .. } => Some(element),
        _ => None,
    }
}

/// `None` is as good as no value.
fn arguments_of<'py>(given: Option<&Bound<'py, PyDict>>) -> PyResult<Arguments<'py>> {
    let items = given
        .into_iter()
        .flat_map(|given| given.iter())
        .filter(|(_, value)| !value.is_none());
    items.map(|(key, value)| Ok((key.cast_into()?, value))).collect()
}

fn call<'py>(
    py: Python<'py>,
    signature: &mut Signature,
    grid: &Grid,
    device: Option<&Handle>,
    arguments: &[Argument<'py>],
    tracked: &[String],
) -> PyResult<Option<Tape>> {
    let mut call = Call::default();
    for ((name, role), (_, value)) in signature.roles.iter().zip(arguments) {
        call.add(name, role, value)?;
    }
    if let Size::Indirect { counts, .. } = &grid.size {
        call.add_counts(counts.bind(py))?;
    }
    let tape = call.run(
        py,
        &signature.kernel,
        &mut signature.leftovers,
        grid,
        device,
        tracked,
    )?;
    if !std::mem::replace(&mut signature.has_run, true) {
        for unset in signature.kernel.unset_constants() {
            PyErr::warn(
                py,
                &py.get_type::<PyUserWarning>(),
                &CString::new(unset.message)?,
                1,
            )?;
        }
    }
    Ok(tape)
}

/// Gives each item of a list or dict that stands for several parameters its own name.
fn split_compounds<'py>(signature: &Signature, arguments: &[Argument<'py>]) -> PyResult<Arguments<'py>> {
    let mut parts = Arguments::new();
    for ((name, role), (key, value)) in signature.roles.iter().zip(arguments) {
        let named = |path: String, part| (PyString::new(value.py(), &path), part);
        if !matches!(role, Role::Compound) {
            parts.push((key.clone(), value.clone()));
        } else if let Ok(fields) = value.cast::<PyDict>() {
            for (field, part) in fields.copy()? {
                parts.push(named(format!("{name}.{field}"), part));
            }
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            for (index, part) in value.try_iter()?.enumerate() {
                parts.push(named(format!("{name}[{index}]"), part?));
            }
        } else {
            return Err(refusal(format!(
                "`{name}` holds several resources, so it takes a list or a dict of them, not a `{}`",
                type_name(value)
            )));
        }
    }
    parts.retain(|(_, part)| !part.is_none());
    Ok(parts)
}
