//! The warpweft device for NVIDIA GPUs, from Volta (compute capability 7.0) on.
//!
//! `compile` runs the passes, of which `tensor_cores` is the last. `ptx` writes their result as text, and `device`
//! hands that to the driver through the wrappers in `driver`, which hold every call into it. The driver's library is
//! loaded at run time, so a machine without one simply has no devices.
//!
//! Internal to `warpweft`, which is the only stable API.

mod compile;
mod device;
mod driver;
mod ptx;
mod tensor_cores;

use std::sync::Arc;

use warpweft_backend::{Backend, Info, Result};
use warpweft_ir::passes::optimise;
use warpweft_ir::passes::schedule::Scheduler;
use warpweft_ir::{Grid, Kernel, Specialisation};

use self::compile::Gpu;
pub use self::device::Cuda;
pub use self::driver::adapter_of as index_of;

/// The GPUs that can be opened. Without a driver there are none.
pub fn devices() -> Vec<Info> {
    let adapters =
        (0..driver::adapter_count().unwrap_or(0)).filter_map(|index| driver::Adapter::get(index).ok());
    adapters.map(|adapter| device::describe(&adapter)).collect()
}

/// Opens the GPU with this [index](Info::index), or says why it cannot be used.
pub fn open(index: u32) -> Result<Arc<dyn Backend>> {
    Ok(Arc::new(Cuda::open(driver::Adapter::get(index)?)?))
}

/// The PTX that a current data-centre GPU gets for a large launch. It needs no GPU.
pub fn emit(kernel: &Kernel, specialisation: &Specialisation) -> Result<String> {
    emit_for(kernel, specialisation, Some(Grid::large(kernel.group_size)))
}

/// As [`emit`], for a launch of this grid, or else for an indirect one.
pub fn emit_for(kernel: &Kernel, specialisation: &Specialisation, grid: Option<Grid>) -> Result<String> {
    let (gpu, math) = (Gpu::HOPPER, specialisation.math);
    let kernel = optimise(kernel, specialisation, &gpu.tuning(math))?;
    gpu.check(&kernel)?;
    let scheduler = Scheduler::new(&kernel, gpu.hardware());
    let plan = grid.map_or_else(|| scheduler.indirect(), |grid| scheduler.direct(&grid));
    Ok(gpu.translate(&kernel, plan, math)?.0.text)
}
