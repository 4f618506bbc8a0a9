//! The processor as a device.

use std::num::NonZero;

use warpweft_backend::{Bytes, DeviceKind, Engine, Info, Launch, Referee, Result};
use warpweft_ir::{Grid, Kernel, Specialisation};

use crate::launch::{Call, Team};
use crate::layout::MAX_WIDTH;
use crate::program::Prepared;
use crate::target::InstructionSet;
use crate::x86;

pub struct Processor {
    info: Info,
    instructions: &'static InstructionSet,
    team: Team,
    referee: Referee,
}

impl Processor {
    pub fn new(instructions: &'static InstructionSet, cores: Option<NonZero<usize>>) -> Result<Self> {
        Ok(Self {
            info: Info::of_host(DeviceKind::Cpu, processor_name(), MAX_WIDTH as u32),
            instructions,
            team: Team::new(cores),
            referee: Referee::new()?,
        })
    }
}

impl Engine for Processor {
    type Program = Prepared;

    fn kernel(program: &Prepared) -> &Kernel {
        &program.general.kernel
    }

    fn info(&self) -> &Info {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Prepared> {
        Prepared::new(kernel, specialisation, self.instructions, &self.info.limits)
    }

    fn warm_up(&self, program: &Prepared, launch: &Launch<'_>, grid: Grid) -> Result<()> {
        Call::warm_up(&self.team, program, launch, grid)
    }

    fn referee(&self) -> Option<&Referee> {
        Some(&self.referee)
    }

    unsafe fn run(
        &self,
        program: &Prepared,
        launch: &Launch<'_>,
        grid: Grid,
        memories: &[&Bytes],
    ) -> Result<()> {
        // SAFETY: its conditions are this method's.
        let call = unsafe { Call::new(&self.team, program, launch, grid, memories) }?;
        program.launch(&call, &self.referee)
    }
}

/// An Arm processor cannot be asked for its name.
fn processor_name() -> String {
    match cfg!(target_arch = "aarch64") {
        true => "AArch64".into(),
        false => x86::processor_name(),
    }
}
