//! Devices, and what every device has: a queue that can be recorded, timed and waited for.

mod failures;
mod info;
mod logs;
mod pending;
mod profiler;
mod recording;
mod registry;
mod trials;

use std::fmt;
use std::sync::{Arc, OnceLock};

use warpweft_backend::{Backend, Command, Memory, Transfer};
use warpweft_ir::Kernel;
use warpweft_ir::with_default_float_modes;

pub(crate) use failures::Reporter;
pub use info::{CheckOptions, DeviceInfo, DeviceKind, Limits};
pub(crate) use logs::LogBuffer;
pub use pending::Pending;
pub use profiler::{KernelTimes, Profile, Profiler, TimedLaunch};
pub use recording::Recording;
pub use trials::Trials;
pub use warpweft_ir::MathMode;

use crate::derivatives::{Watch, intercept};
use crate::error::{Error, Result, suggest};
use crate::launch::{Program, ProgramCache};
use crate::resource::LiveUniform;

/// The variable that says which device [`Device::auto`] opens.
const DEVICE_VARIABLE: &str = "WARPWEFT_DEVICE";

/// A GPU, the CPU, or the interpreter that finds bugs.
///
/// A device is one queue: work takes effect in the order it is given, from any thread. A clone is another
/// handle to the same device. Opening a name again gives a new device, which shares no resources.
#[derive(Clone)]
pub struct Device {
    pub(crate) shared: Arc<Shared>,
    math: MathMode,
}

/// What the handles of one device have in common.
pub(crate) struct Shared {
    pub(crate) programs: ProgramCache,
    pub(crate) watch: Watch,
    logs: logs::Logs,
    profiling: profiler::Profiling,
    scratch: OnceLock<Arc<dyn Memory>>,
    info: DeviceInfo,
    pub(crate) backend: Arc<dyn Backend>,
}

impl Device {
    /// The device that `WARPWEFT_DEVICE` names, or else the best one present: an NVIDIA GPU, another GPU,
    /// the CPU.
    pub fn auto() -> Result<Self> {
        match std::env::var_os(DEVICE_VARIABLE).filter(|name| !name.is_empty() && name != "auto") {
            Some(name) => Self::open(&name.to_string_lossy()).map_err(|error| match error {
                Error::NoDevice(reason) => Error::NoDevice(format!("{DEVICE_VARIABLE}: {reason}")),
                other => other,
            }),
            None => Self::best(),
        }
    }

    /// The device with this name: `auto`, `cuda`, `vulkan`, `metal`, `dx12`, `cpu` or `checked`.
    /// `NAME:INDEX` picks among several.
    pub fn open(name: &str) -> Result<Self> {
        if name == "auto" {
            return Self::auto();
        }
        let (family, index) = name.split_once(':').unwrap_or((name, "0"));
        let Some(&kind) = DeviceKind::ALL.iter().find(|kind| kind.name() == family) else {
            let names = DeviceKind::ALL.iter().map(|kind| kind.name());
            let hint = suggest(
                family,
                names.chain(["auto"].into_iter().filter(|&auto| auto != family)),
            );
            return Err(Error::NoDevice(format!("there is no device `{name}`: {hint}")));
        };
        let index = index.parse().map_err(|_| {
            Error::NoDevice(format!("there is no device `{name}`: `{index}` is not an index"))
        })?;
        registry::open(kind, index).map(Self::from_backend)
    }

    /// The `checked` device, with other than its usual options.
    pub fn checked(options: CheckOptions) -> Self {
        let printer = logs::Printer::default();
        let of_trace = printer.clone();
        let trace = Box::new(move |line: &str| of_trace.print(&crate::printable(line)));
        Self::with_printer(
            warpweft_checked::open_printing(options.to_interpreter(), trace),
            printer,
        )
    }

    /// Every device that is present, the best first.
    pub fn list() -> Vec<DeviceInfo> {
        let mut devices: Vec<_> = DeviceKind::ALL
            .iter()
            .flat_map(|&kind| registry::list(kind))
            .collect();
        devices.sort_by_key(|info| info.is_software || info.kind == DeviceKind::Checked);
        devices
    }

    fn best() -> Result<Self> {
        let gpu_kinds = DeviceKind::ALL.iter().filter(|kind| kind.is_gpu());
        for info in gpu_kinds
            .flat_map(|&kind| registry::list(kind))
            .filter(|info| !info.is_software)
        {
            match registry::open(info.kind, info.index) {
                Ok(backend) => return Ok(Self::from_backend(backend)),
                Err(error) => tracing::warn!("passing over {}: {error}", info.id()),
            }
        }
        registry::open(DeviceKind::Cpu, 0).map(Self::from_backend)
    }

    pub(crate) fn from_backend(backend: Arc<dyn Backend>) -> Self {
        Self::with_printer(backend, logs::Printer::default())
    }

    fn with_printer(backend: Arc<dyn Backend>, printer: logs::Printer) -> Self {
        let shared = Shared {
            programs: ProgramCache::default(),
            watch: Watch::default(),
            logs: logs::Logs::new(printer),
            profiling: profiler::Profiling::default(),
            scratch: OnceLock::new(),
            info: DeviceInfo::new(backend.info()),
            backend,
        };
        Self {
            shared: Arc::new(shared),
            math: MathMode::default(),
        }
    }

    /// What the device is, and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.shared.info
    }

    /// Another handle to this device, whose launches compute floats in this way.
    #[must_use]
    pub fn with_math(&self, math: MathMode) -> Self {
        Self {
            shared: self.shared.clone(),
            math,
        }
    }

    /// How launches through this handle compute floats.
    pub fn math(&self) -> MathMode {
        self.math
    }

    /// Waits for the work so far, and reports any of it that failed.
    pub fn wait(&self) -> Result<()> {
        self.refuse_while_recording("wait")?;
        self.backend().wait()?;
        self.flush_logs()
    }

    /// Marks the work so far, uploads included, so that its end can be polled, waited for or awaited.
    pub fn fence(&self) -> Result<Pending<()>> {
        self.refuse_while_recording("make a fence")?;
        Pending::new(self, self.scratch()?, 0..4, |_| Ok(()))
    }

    /// Sends what kernels print to `handler` instead of standard output.
    pub fn on_print(&self, handler: impl Fn(&str) + Send + Sync + 'static) {
        self.shared.logs.printer.set_handler(Arc::new(handler));
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    /// A few bytes that nothing depends on.
    pub(crate) fn scratch(&self) -> Result<&Arc<dyn Memory>> {
        if let Some(memory) = self.shared.scratch.get() {
            return Ok(memory);
        }
        let memory = self.backend().allocate(16)?;
        Ok(self.shared.scratch.get_or_init(|| memory))
    }

    /// Prints what kernels have printed, and reports a failed assertion.
    pub(crate) fn flush_logs(&self) -> Result<()> {
        self.shared.logs.flush(self.backend())
    }

    /// Has `kernel` report the checks that it fails.
    pub(crate) fn enrol(&self, kernel: &mut Kernel) -> Result<Arc<Reporter>> {
        let failures = &self.shared.logs.failures;
        if failures.is_crowded() {
            self.flush_logs()?;
        }
        failures.enrol(self.backend(), kernel)
    }

    /// Queues or records a fill or a copy.
    pub(crate) fn submit(&self, transfer: &Transfer) -> Result<()> {
        let command = &Command::Transfer(transfer);
        if !recording::capture(self, command, None, &[]) && !intercept(self, command, None, &[])? {
            self.backend().submit(command)?;
        }
        Ok(())
    }

    /// Queues or records a launch of `program`.
    pub(crate) fn submit_launch(
        &self,
        command: &Command<'_>,
        program: &Arc<Program>,
        live_uniforms: &[LiveUniform],
    ) -> Result<()> {
        if recording::capture(self, command, Some(program), live_uniforms)
            || intercept(self, command, Some(program), live_uniforms)?
        {
            return Ok(());
        }
        self.queue_launch(command, program)
    }

    /// Queues a launch that no recording or tape sees.
    pub(crate) fn queue_launch(&self, command: &Command<'_>, program: &Arc<Program>) -> Result<()> {
        // Every device computes part of a launch on the host.
        let launch = || self.shared.profiling.time(self.backend(), program, command);
        let submit = || {
            let submitted = with_default_float_modes(launch);
            if program.reporter.is_some() {
                self.shared.logs.failures.expect();
            }
            submitted
        };
        match &program.log {
            Some(log) => self
                .shared
                .logs
                .watch(self.backend(), std::slice::from_ref(log), submit),
            None => submit(),
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // Nobody is left to return a failed assertion to.
        if let Err(error) = self.logs.flush(&*self.backend) {
            eprintln!("warpweft: {error}");
        }
    }
}

/// Whether two handles are of the same device.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
