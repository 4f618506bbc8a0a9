//! The warpweft device that interprets kernels and finds their bugs.
//!
//! It runs the IR as the front end made it, and shares no pass with the other devices: it is the definition
//! that they are tested against. It also runs what the passes make of a kernel, and then fails with
//! [`Error::Invalid`](warpweft_backend::Error::Invalid) if a guard or a proof lets a bad access through. For
//! a hoisted kernel, the launch's uniform bytes are the argument block.
//!
//! `decode` flattens a kernel into steps, `launch` shares out its groups among the cores, `run` executes each
//! subgroup in lockstep under a mask, and `check` watches it do so.
//!
//! Internal to `warpweft`, which is the only stable API.

mod check;
mod decode;
mod device;
mod failures;
mod launch;
mod run;
mod trace;

use std::num::NonZero;
use std::sync::Arc;

use warpweft_backend::{Backend, Host, Limits};

const MAX_GROUP_THREADS: u32 = Limits::of_host(1).group_threads;

/// Takes the lines of a trace, while the launch runs.
pub type Printer = Box<dyn Fn(&str) + Send + Sync>;

/// How the interpreter runs kernels, and what it looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether to look for bugs. Otherwise this is the `cpu` device.
    pub checks: bool,
    /// Why it is the `cpu` device, if users could not guess that. Its name says so.
    pub reason: Option<&'static str>,
    /// The most cores that a launch runs on, if not all.
    pub cores: Option<NonZero<usize>>,
    /// The threads in a subgroup: a power of two up to 64. Compiling refuses any other number.
    pub subgroup_size: u32,
    /// How many loop iterations a subgroup may run, in all its loops together, before the launch is stopped.
    pub step_budget: u64,
    /// Whether to report the first operation that makes a NaN out of numbers.
    pub report_nan: bool,
    /// The most findings that one launch reports.
    pub max_findings: usize,
    /// The global id of a thread whose path is printed.
    pub trace: Option<[u32; 3]>,
}

impl Options {
    /// No checks.
    pub fn unchecked() -> Self {
        Self {
            checks: false,
            ..Self::default()
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            checks: true,
            reason: None,
            cores: None,
            subgroup_size: 32,
            step_budget: 10_000_000,
            report_nan: false,
            max_findings: 20,
            trace: None,
        }
    }
}

/// A new interpreter. A launch has run by the time `submit` returns, with its findings as the error.
pub fn open(options: Options) -> Arc<dyn Backend> {
    open_printing(options, Box::new(|text| print!("{text}")))
}

/// As [`open`], with another place than standard output for a trace.
pub fn open_printing(options: Options, printer: Printer) -> Arc<dyn Backend> {
    Host::open(device::Interpreter::new(options, printer))
}
