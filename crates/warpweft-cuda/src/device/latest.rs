//! A program's latest launch. The next one mostly has the same grid, sizes and constants, and then costs
//! little more than the driver's call.

use std::sync::Arc;

use warpweft_backend::Launch;
use warpweft_ir::{Extent, Grid};

use super::program::Variant;

/// The machine code and the groups for one grid, and the arguments that it was last given.
pub struct Latest {
    /// None for an indirect launch.
    pub grid: Option<Grid>,
    pub variant: Arc<Variant>,
    pub groups: [u32; 3],
    pub block: ArgumentBlock,
}

/// What a prologue has computed, and from what.
#[derive(Default)]
pub struct ArgumentBlock {
    bytes: Vec<u8>,
    extents: Vec<Extent>,
    uniforms: Vec<u8>,
}

impl ArgumentBlock {
    /// Forgets the arguments, and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    /// The arguments of `launch`, followed by room for the kernel's other parameters.
    pub fn fill(&mut self, variant: &Variant, grid: Option<&Grid>, launch: &Launch<'_>) -> &mut [u8] {
        let extents = launch.bindings.iter().map(|binding| &binding.extent);
        if self.bytes.is_empty() || self.uniforms != launch.uniforms || !extents.clone().eq(&self.extents) {
            self.extents.clear();
            self.extents.extend(extents.cloned());
            launch.uniforms.clone_into(&mut self.uniforms);
            let size = variant
                .code
                .parameters
                .size()
                .max(variant.code.prologue.size() as usize);
            self.bytes.resize(size, 0);
            let unknown = Grid::of_threads([0; 3]);
            let extent = |slot: u32| &self.extents[slot as usize];
            variant
                .code
                .prologue
                .run(grid.unwrap_or(&unknown), launch.uniforms, extent, &mut self.bytes);
        }
        &mut self.bytes
    }
}
