//! The warpweft device that runs kernels as SIMD machine code on all cores.
//!
//! One thread is one lane of a vector. `gang` decides which threads run together, `lanes` turns a kernel into
//! `machine` code for such a gang, `allocate` gives that code registers, and a `target` encodes it. `launch` then
//! spreads the grid over the cores, and `trials` time other ways to do all that.
//!
//! Internal to `warpweft`, which is the only stable API.

mod allocate;
mod arm;
mod device;
mod encode;
mod executable;
mod form;
mod gang;
mod lanes;
mod launch;
mod layout;
mod machine;
mod program;
mod target;
mod trials;
mod x86;

use std::num::NonZero;
use std::sync::Arc;

use warpweft_backend::{Backend, Host, Limits, Result};
use warpweft_ir::{Grid, Kernel, Specialisation};

pub use self::executable::check_permission;

/// The device, on this many cores or else on all. There is none if no target suits the processor.
///
/// It is an error if `WARPWEFT_CPU_TARGET` names a target that the processor does not run.
pub fn open(cores: Option<NonZero<usize>>) -> Result<Option<Arc<dyn Backend>>> {
    let open = |instructions| device::Processor::new(instructions, cores).map(Host::open);
    target::InstructionSet::chosen()?.map(open).transpose()
}

/// The machine code for a large launch, over virtual registers. It is that for AVX2, whatever the processor.
pub fn emit(kernel: &Kernel, specialisation: &Specialisation) -> Result<String> {
    let limits = Limits::of_host(layout::MAX_WIDTH as u32);
    let program = program::Prepared::new(kernel, specialisation, &x86::AVX2, &limits)?;
    let plan = program.general.plan_for(&Grid::large(kernel.group_size));
    program.general.listing(plan, specialisation)
}
