//! The interpreter as a device.

use warpweft_backend::{Bytes, DeviceKind, Engine, Error, Info, Launch, Program, Quantity, Result};
use warpweft_ir::{Grid, Kernel, Specialisation};

use crate::Options;
use crate::decode::{self, Code};
use crate::failures;
use crate::run::{self, Bound};

/// The most bytes that the local variables of a whole group may take.
const PRIVATE_MEMORY: u64 = 1 << 29;

pub struct Interpreter {
    info: Info,
    options: Options,
}

impl Program for Code {}

impl Interpreter {
    pub fn new(options: Options) -> Self {
        let (kind, name) = match options.checks {
            true => (DeviceKind::Checked, "checking interpreter"),
            false => (DeviceKind::Cpu, "interpreter"),
        };
        let info = Info::of_host(kind, name.into(), options.subgroup_size);
        Self { info, options }
    }

    fn check_limits(&self, kernel: &Kernel, code: &Code) -> Result<()> {
        let lanes = u64::from(kernel.group_threads()).next_multiple_of(code.options.subgroup_size.into());
        let private = (
            Quantity::PrivateMemory,
            code.private_size,
            PRIVATE_MEMORY / lanes.max(1),
        );
        self.info.limits.check(
            "the CPU",
            &kernel.name,
            kernel.group_threads(),
            code.shared_size,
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
        let mut bindings = Vec::new();
        let address = |slot: usize| {
            let shift = launch.bindings[slot].extent.shift;
            memories[slot].start().wrapping_sub(shift as usize)
        };
        for (slot, binding) in launch.bindings.iter().enumerate() {
            let first = (0..slot).find(|&other| address(other) == address(slot));
            let (memory, extent) = (first.unwrap_or(slot), &binding.extent);
            bindings.push(Bound { memory, extent });
        }
        // Once a thread has failed, its work is missing. What is found then would only hide the cause.
        let report = code
            .kernel
            .report
            .and_then(|report| code.kernel.resource(report.buffer).slot());
        let has_failed = |slot: u32| memories[slot as usize].load(0, 4) != 0;
        match run::launch(code, grid, memories, &bindings, launch.uniforms) {
            Err(Error::Findings(_)) if report.is_some_and(has_failed) => Ok(()),
            outcome => outcome,
        }
    }
}
