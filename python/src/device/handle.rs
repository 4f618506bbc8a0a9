//! The devices that are open. A name stands for one device in the whole process, so that arrays find the same one.

use std::ops::Deref;
use std::sync::Mutex;

use pyo3::prelude::*;
use warpweft::{CheckOptions, Device, DeviceKind, Error, MathMode};

use crate::error::exception;
use crate::lock;
use crate::process::{Generation, detached};

/// Locked only with the interpreter's lock, and so never at a fork.
static OPEN: Mutex<Vec<&'static Handle>> = Mutex::new(Vec::new());

const AFTER_FORK: &str = "a GPU that a process has used cannot be used in a fork of it: \
    start workers with `multiprocessing.get_context(\"spawn\")`, or run them on `cpu`";

/// A device, and the process that opened it.
#[derive(Clone)]
pub struct Handle {
    device: Device,
    generation: Generation,
}

impl Handle {
    pub fn named(py: Python<'_>, name: &str) -> PyResult<Self> {
        let (family, index) = name.split_once(':').unwrap_or((name, "0"));
        let kind = DeviceKind::ALL.iter().find(|kind| kind.name() == family);
        match (kind, index.parse()) {
            (Some(&kind), Ok(index)) => Self::shared(py, kind, index),
            _ if name == "auto" && has_inherited_gpu() => Self::shared(py, DeviceKind::Cpu, 0),
            _ => Self::open(py, name),
        }
        .cloned()
    }

    pub fn shared(py: Python<'_>, kind: DeviceKind, index: u32) -> PyResult<&'static Self> {
        if let Some(open) = find(&lock(&OPEN), kind, index) {
            return Ok(open);
        }
        if kind.is_gpu() {
            check_gpus_are_usable(py)?;
        }
        Self::open(py, &format!("{kind}:{index}"))
    }

    /// A `checked` device that is not shared.
    pub fn checked(options: CheckOptions) -> Self {
        Self::new(Device::checked(options))
    }

    fn open(py: Python<'_>, name: &str) -> PyResult<&'static Self> {
        let explain = |error| match error {
            // Another library may have started the driver before the fork.
            Error::NoDevice(reason)
                if Generation::current().is_forked() && reason.contains("driver failed") =>
            {
                Error::NoDevice(format!("{reason}; {AFTER_FORK}"))
            }
            other => other,
        };
        let new = Self::new(detached(py, || Device::open(name).map_err(explain))?);
        let mut open = lock(&OPEN);
        Ok(find(&open, new.info().kind, new.info().index).unwrap_or_else(|| {
            let new = &*Box::leak(Box::new(new));
            open.push(new);
            new
        }))
    }

    fn new(device: Device) -> Self {
        // In a notebook, only what goes through `sys.stdout` shows.
        device.on_print(|text| {
            Python::try_attach(|py| {
                let stdout = py.import("sys").and_then(|sys| sys.getattr("stdout"));
                if let Err(error) = stdout.and_then(|stdout| stdout.call_method1("write", (text,))) {
                    error.write_unraisable(py, None);
                }
            });
        });
        Self {
            device,
            generation: Generation::current(),
        }
    }

    pub fn with_math(&self, math: MathMode) -> Self {
        Self {
            device: self.device.with_math(math),
            generation: self.generation,
        }
    }

    /// Refuses a device that did not survive a fork.
    pub fn check(&self, py: Python<'_>) -> PyResult<()> {
        let reason = match self.is_usable() {
            true => return Ok(()),
            false if self.info().kind.is_gpu() => AFTER_FORK,
            false => "another thread was using it when this process was forked: open it again",
        };
        let message = format!("{} is not usable here, since {reason}", self.info().id());
        Err(exception(py, Error::NoDevice(message)))
    }

    fn is_usable(&self) -> bool {
        self.generation == Generation::current() || !(self.info().kind.is_gpu() || self.generation.is_torn())
    }
}

impl Deref for Handle {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

fn find(open: &[&'static Handle], kind: DeviceKind, index: u32) -> Option<&'static Handle> {
    let is_it = |open: &&Handle| (open.info().kind, open.info().index) == (kind, index) && open.is_usable();
    open.iter().copied().find(is_it)
}

fn has_inherited_gpu() -> bool {
    let is_inherited = |open: &Handle| open.info().kind.is_gpu() && !open.is_usable();
    lock(&OPEN).iter().copied().any(is_inherited)
}

pub fn check_gpus_are_usable(py: Python<'_>) -> PyResult<()> {
    match has_inherited_gpu() {
        true => Err(exception(py, Error::NoDevice(AFTER_FORK.into()))),
        false => Ok(()),
    }
}
