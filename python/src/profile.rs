//! The times of launches.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use warpweft::{Profiler, TimedLaunch};

use crate::device::Handle;
use crate::error::refusal;
use crate::process::{Inherited, detached};
use crate::{helper, lock};

enum State {
    Unused,
    Running(Profiler),
    Finished(Arc<warpweft::Profile>),
}

/// The times of the launches inside `with device.profile()`, without those of compiling. It prints as a table.
#[pyclass(frozen, module = "warpweft")]
pub struct Profile {
    device: Inherited<Handle>,
    state: Inherited<Mutex<State>>,
}

impl Profile {
    pub fn new(device: &Handle) -> Self {
        Self {
            device: Inherited::new(device.clone()),
            state: Inherited::new(Mutex::new(State::Unused)),
        }
    }

    fn times(&self) -> PyResult<Arc<warpweft::Profile>> {
        let times = match &*lock(&self.state) {
            State::Finished(times) => Some(times.clone()),
            _ => None,
        };
        times.ok_or_else(|| refusal("a profile has its times after its `with` block"))
    }
}

#[pymethods]
impl Profile {
    fn __enter__<'py>(this: Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let Self { device, state } = this.get();
        device.check(this.py())?;
        let profiler = detached(this.py(), || device.profiler())?;
        *lock(state) = State::Running(profiler);
        Ok(this)
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let py = _exception.py();
        self.device.check(py)?;
        let state = std::mem::replace(&mut *lock(&self.state), State::Unused);
        if let State::Running(profiler) = state {
            let times = detached(py, move || profiler.take())?;
            *lock(&self.state) = State::Finished(Arc::new(times));
        }
        Ok(())
    }

    /// Every launch, in order.
    #[getter]
    fn launches<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let class = helper(py, "_records", "TimedLaunch")?;
        let convert = |launch: &TimedLaunch| {
            let threads = launch.threads.map(<(u32, u32, u32)>::from);
            class.call1((
                &*launch.kernel,
                threads,
                launch.start.as_secs_f64(),
                launch.duration.as_secs_f64(),
                launch.schedule.as_deref(),
            ))
        };
        self.times()?.launches().iter().map(convert).collect()
    }

    /// The times for each kernel's name, the greatest total first.
    #[getter]
    fn kernels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (class, kernels) = (helper(py, "_records", "KernelTimes")?, PyDict::new(py));
        for times in self.times()?.kernels() {
            let [min, median, mean, max, total] =
                [times.min, times.median, times.mean, times.max, times.total].map(|time| time.as_secs_f64());
            kernels.set_item(
                &*times.kernel,
                class.call1((
                    times.count,
                    min,
                    median,
                    mean,
                    max,
                    total,
                    times.schedule.as_deref(),
                ))?,
            )?;
        }
        Ok(kernels)
    }

    /// The launches as JSON in the Trace Event format, which Perfetto and `chrome://tracing` open.
    fn chrome_trace(&self) -> PyResult<String> {
        Ok(self.times()?.chrome_trace())
    }

    fn __repr__(&self) -> String {
        let unfinished = |_| format!("<warpweft.Profile of {}>", self.device.info().id());
        self.times().map_or_else(unfinished, |times| times.to_string())
    }
}
