//! What a device is, and what it can do.

use std::fmt;

use warpweft_backend as backend;
pub use warpweft_backend::DeviceKind;

/// A description of a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's family.
    pub kind: DeviceKind,
    /// The device's place among those of its kind.
    pub index: u32,
    /// The hardware's own name.
    pub name: String,
    /// Whether this is a GPU's interface emulated on the CPU.
    pub is_software: bool,
    /// Whether precise results match those of `checked` to the bit.
    pub is_exact: bool,
    /// What kernels may use.
    pub limits: Limits,
}

/// What kernels may use on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most threads in a group.
    pub group_threads: u32,
    /// The most bytes of shared memory in a group.
    pub shared_memory: u32,
    /// The most bytes in a buffer or texture that a kernel uses.
    pub binding_size: u64,
    /// The threads in a subgroup, or 0 if the device has none of its own and slowly emulates subgroups of 32. Metal
    /// kernels, and HLSL with `[WaveSize(32)]`, get 32 on any device.
    pub subgroup_size: u32,
    /// Whether kernels can compute with `f64`.
    pub has_f64: bool,
    /// Whether kernels can compute with 64-bit integers.
    pub has_i64: bool,
}

impl DeviceInfo {
    pub(super) fn new(info: &backend::Info) -> Self {
        let limits = &info.limits;
        Self {
            kind: info.kind,
            index: info.index,
            name: info.name.clone(),
            is_software: info.is_software,
            is_exact: info.is_exact,
            limits: Limits {
                group_threads: limits.group_threads,
                shared_memory: limits.shared_memory,
                binding_size: limits.binding_size,
                subgroup_size: limits.subgroup_size,
                has_f64: limits.has_f64,
                has_i64: limits.has_i64,
            },
        }
    }

    /// The name that opens this device, such as `cuda:0` or `cpu`.
    pub fn id(&self) -> String {
        if self.kind.is_gpu() {
            format!("{}:{}", self.kind, self.index)
        } else {
            self.kind.to_string()
        }
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id(), self.name)
    }
}

/// What the `checked` device looks for. See [`Device::checked`](crate::Device::checked).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CheckOptions(warpweft_checked::Options);

impl CheckOptions {
    /// The options of the device named `checked`.
    pub fn new() -> Self {
        Self::default()
    }

    /// The threads in a subgroup: a power of two up to 64. Other than 32, it exposes code that assumes 32.
    /// Metal kernels, and HLSL with `[WaveSize(32)]`, are promised 32 and keep it.
    pub fn subgroup_size(mut self, threads: u32) -> Self {
        self.0.subgroup_size = threads;
        self
    }

    /// How many loop iterations a subgroup may run before the launch is stopped.
    pub fn step_budget(mut self, iterations: u64) -> Self {
        self.0.step_budget = iterations;
        self
    }

    /// Whether to report the first operation that makes a NaN out of numbers.
    pub fn report_nan(mut self, report: bool) -> Self {
        self.0.report_nan = report;
        self
    }

    /// The most findings that one launch reports, at least one.
    pub fn max_findings(mut self, count: usize) -> Self {
        self.0.max_findings = count.max(1);
        self
    }

    /// The most cores that a launch runs on, at least one. That changes no result and no finding.
    /// Otherwise `WARPWEFT_CPU_THREADS` says how many, or all are used.
    pub fn cores(mut self, count: usize) -> Self {
        self.0.cores = std::num::NonZero::new(count.max(1));
        self
    }

    /// Prints the path of the thread with this global id through each launch, with the values of each line.
    ///
    /// The text goes where [`Device::on_print`](crate::Device::on_print) says, while the launch runs, so a handler
    /// must not use the device.
    pub fn trace(mut self, thread: [u32; 3]) -> Self {
        self.0.trace = Some(thread);
        self
    }

    pub(super) fn to_interpreter(self) -> warpweft_checked::Options {
        let cores = self.0.cores.or_else(|| super::registry::cpu_threads().ok()?);
        warpweft_checked::Options { cores, ..self.0 }
    }
}
