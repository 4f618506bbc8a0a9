//! The interpreter as a device.

use warpweft_backend::{Bytes, DeviceKind, Engine, Error, Info, Launch, Program, Quantity, Result};
use warpweft_ir::{Grid, Kernel, Specialisation};

use crate::decode::{self, Code};
use crate::{Options, Printer, failures, launch};

/// The most bytes that the local variables of a whole group may take.
const PRIVATE_MEMORY: u64 = 1 << 29;

pub struct Interpreter {
    info: Info,
    options: Options,
    printer: Printer,
}

impl Program for Code {}

impl Interpreter {
    pub fn new(mut options: Options, printer: Printer) -> Self {
        let (kind, name) = match options.checks {
            true => (DeviceKind::Checked, "checking interpreter"),
            false => (DeviceKind::Cpu, "interpreter"),
        };
        let name = options
            .reason
            .map_or(name.into(), |reason| format!("{name}, since {reason}"));
        let info = Info::of_host(kind, name, options.subgroup_size);
        options.cores = options
            .cores
            .or_else(|| std::thread::available_parallelism().ok());
        Self {
            info,
            options,
            printer,
        }
    }

    fn check_limits(&self, kernel: &Kernel, code: &Code) -> Result<()> {
        let lanes = u64::from(kernel.group_threads()).next_multiple_of(code.options.subgroup_size.into());
        let private = (
            Quantity::PrivateMemory,
            code.variables_size,
            PRIVATE_MEMORY / lanes.max(1),
        );
        self.info.limits.check(
            "the CPU",
            &kernel.name,
            kernel.group_threads(),
            code.shared.size,
            &[private],
        )
    }
}

impl Engine for Interpreter {
    type Program = Code;

    fn kernel(code: &Code) -> &Kernel {
        &code.kernel
    }

    fn info(&self) -> &Info {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Code> {
        let width = self.options.subgroup_size;
        if !width.is_power_of_two() || width > 64 {
            return Err(Error::Unsupported(format!(
                "a subgroup has 1, 2, 4, 8, 16, 32 or 64 threads, not {width}"
            )));
        }
        warpweft_ir::verify(kernel)?;
        let options = Options {
            subgroup_size: if kernel.needs_32_lanes { 32 } else { width },
            ..self.options
        };
        let branching =
            (!kernel.checks.is_empty()).then(|| failures::with_branches(kernel, self.options.checks));
        let branching = branching.transpose()?;
        let kernel = branching.as_ref().unwrap_or(kernel);
        let code = decode::decode(kernel, specialisation, options);
        self.check_limits(kernel, &code)?;
        Ok(code)
    }

    unsafe fn run(&self, code: &Code, launch: &Launch<'_>, grid: Grid, memories: &[&Bytes]) -> Result<()> {
        // Once a thread has failed, its work is missing. What is found then would only hide the cause.
        let report = code
            .kernel
            .report
            .and_then(|report| code.kernel.resource(report.buffer).slot());
        let has_failed = |slot: u32| memories[slot as usize].load(0, 4) != 0;
        match launch::launch(code, launch, grid, memories, &self.printer) {
            Err(Error::Findings(_)) if report.is_some_and(has_failed) => Ok(()),
            outcome => outcome,
        }
    }
}
