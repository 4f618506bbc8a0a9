//! Devices.

mod handle;
mod streams;

use pyo3::prelude::*;
use pyo3::types::PyString;
use warpweft::{CheckOptions, DeviceInfo, MathMode, Trials};

pub use self::handle::Handle;
pub use self::streams::Streams;
use crate::buffer::Buffer;
use crate::error::{choose, refusal, type_name};
use crate::process::{Inherited, detached};
use crate::profile::Profile;
use crate::recording::Recording;
use crate::texture::Texture;

const MATH_MODES: [(&str, MathMode); 2] = [("precise", MathMode::Precise), ("fast", MathMode::Fast)];
const TRIALS: [(&str, Trials); 3] = [
    ("on", Trials::On),
    ("blocking", Trials::Blocking),
    ("off", Trials::Off),
];

/// A GPU, the CPU, or the interpreter that finds bugs.
///
/// `name` is `auto`, `cuda`, `vulkan`, `metal`, `dx12`, `cpu` or `checked`, with an optional index as in `cuda:1`.
/// A name always gives the same device. `math="fast"` allows approximations in the launches that this object is used
/// for. The other options make a `checked` device of their own.
#[pyclass(frozen, module = "warpweft")]
pub struct Device(Inherited<Handle>);

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (
        name = "auto", *, math = "precise", subgroup_size = None, step_budget = None, report_nan = None
    ))]
    fn open(
        py: Python<'_>,
        name: &str,
        math: &str,
        subgroup_size: Option<u32>,
        step_budget: Option<u64>,
        report_nan: Option<bool>,
    ) -> PyResult<Self> {
        let math = choose("math", math, &MATH_MODES)?;
        let mut options = CheckOptions::new();
        options = subgroup_size.map_or(options, |threads| options.subgroup_size(threads));
        options = step_budget.map_or(options, |iterations| options.step_budget(iterations));
        options = report_nan.map_or(options, |report| options.report_nan(report));
        let handle = match name {
            _ if options == CheckOptions::new() => Handle::named(py, name)?,
            "checked" => Handle::checked(options),
            _ => {
                return Err(refusal(format!(
                    "`subgroup_size`, `step_budget` and `report_nan` are options of `checked`, not of `{name}`"
                )));
            }
        };
        Ok(Self::new(handle.with_math(math)))
    }

    /// The name that opens the device, such as `cuda:0` or `cpu`.
    #[getter]
    fn name(&self) -> String {
        self.0.info().id()
    }

    /// The hardware's own name.
    #[getter]
    fn hardware(&self) -> &str {
        &self.0.info().name
    }

    /// Whether a GPU times several schedules on the launches of a hot kernel, and keeps the fastest.
    ///
    /// `on` compiles them in the background, `blocking` has launches wait for that, and `off` keeps the first guess.
    /// It holds for every object that stands for this device. `cpu` and `checked` are always `off`.
    #[getter]
    fn trials(&self) -> &'static str {
        let found = TRIALS.iter().find(|(_, trials)| *trials == self.0.trials());
        found.map_or("shuffled", |(name, _)| name)
    }

    #[setter]
    fn set_trials(&self, trials: &str) -> PyResult<()> {
        self.0.set_trials(choose("trials", trials, &TRIALS)?);
        Ok(())
    }

    /// Calls `work` until every kernel that it launches has its fastest schedule: at least once, and often 100 times.
    fn finish_trials(&self, work: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.check(work.py())?;
        self.0.finish_trials(|| {
            work.py().check_signals()?;
            work.call0().map(drop)
        })
    }

    /// A buffer that holds a copy of `data`, which is an array, or anything that NumPy makes one of with `dtype`.
    #[pyo3(signature = (data, dtype = None))]
    fn buffer(&self, data: &Bound<'_, PyAny>, dtype: Option<&Bound<'_, PyAny>>) -> PyResult<Buffer> {
        Buffer::holding(&self.0, data, dtype)
    }

    /// A buffer whose bytes are zero.
    fn zeros(&self, shape: &Bound<'_, PyAny>, dtype: &Bound<'_, PyAny>) -> PyResult<Buffer> {
        Buffer::zeroed(&self.0, shape, dtype)
    }

    /// A texture that holds a copy of an array, or of zeros if `source` is a size such as `(width, height)`.
    ///
    /// `format` is such as `rgba8` or `r32f`, and an array's dtype implies one. `kind` is `1d`, `2d`, `3d`, `cube`,
    /// `1d_array`, `2d_array` or `cube_array`. `levels=None` gives mip levels down to one texel.
    #[pyo3(signature = (source, format = None, *, kind = None, levels = 1))]
    fn texture(
        &self,
        source: &Bound<'_, PyAny>,
        format: Option<&str>,
        kind: Option<&str>,
        levels: Option<u32>,
    ) -> PyResult<Texture> {
        Texture::create(&self.0, source, format, kind, levels)
    }

    /// Calls `work`, and records its launches on this device instead of running them. It can decorate a function.
    fn record(&self, work: &Bound<'_, PyAny>) -> PyResult<Recording> {
        Recording::of(&self.0, work)
    }

    /// A context manager that times every launch on this device, by the device's own clock.
    fn profile(&self) -> Profile {
        Profile::new(&self.0)
    }

    /// Waits for the work so far, and raises what went wrong in it.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        self.0.check(py)?;
        detached(py, || self.0.wait())
    }

    fn __eq__(&self, other: &Self) -> bool {
        **self.0 == **other.0 && self.0.math() == other.0.math()
    }

    fn __hash__(&self) -> u64 {
        (self.0.info().kind as u64) << 32 | u64::from(self.0.info().index)
    }

    fn __repr__(&self) -> String {
        format!("<warpweft.Device {}>", **self.0)
    }
}

impl Device {
    pub fn new(handle: Handle) -> Self {
        Self(Inherited::new(handle))
    }

    /// Whether a value can only be meant as a device: one of these, or a name.
    pub fn is_meant_by(value: &Bound<'_, PyAny>) -> bool {
        value.is_instance_of::<Self>() || value.is_instance_of::<PyString>()
    }

    pub fn handle_of(value: &Bound<'_, PyAny>) -> PyResult<Handle> {
        if let Ok(device) = value.cast::<Self>() {
            return Ok(device.get().0.clone());
        }
        match value.cast::<PyString>() {
            Ok(name) => Handle::named(value.py(), name.to_str()?),
            Err(_) => Err(refusal(format!(
                "after the grid only a device may go without its name, not a `{}`: pass arguments as `name=value`",
                type_name(value)
            ))),
        }
    }
}

/// The names of the devices that are present, the best first.
#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Vec<String>> {
    if handle::check_gpus_are_usable(py).is_err() {
        return Ok(vec!["cpu".into(), "checked".into()]);
    }
    detached(py, || {
        Ok(warpweft::Device::list().iter().map(DeviceInfo::id).collect())
    })
}
