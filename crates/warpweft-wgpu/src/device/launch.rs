//! Queues launches.

use warpweft_backend::{Error, Result, Variant, lock};
use warpweft_ir::passes::schedule::IndirectGrid;
use warpweft_ir::{Extent, Grid};

use super::batch::{Batch, Groups};
use super::helpers::Helper;
use super::program::{GpuProgram, Pipeline, Source};
use super::{Gpu, GpuMemory};

/// The memory in a slot, and what the kernel sees of it.
pub(super) type Slot<'a> = (&'a wgpu::Buffer, &'a Extent);

/// What a kernel is run on.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub slots: &'a [Slot<'a>],
    pub uniforms: &'a [u8],
}

impl Gpu {
    pub(super) fn queue(
        &self,
        batch: &mut Batch,
        variant: &Variant<Pipeline>,
        grid: &Grid,
        operands: Operands<'_>,
    ) -> Result<()> {
        let groups = variant
            .plan
            .groups(grid)
            .ok_or_else(|| Error::too_many_groups(grid))?;
        self.encode(batch, &variant.code, grid, Groups::Direct(groups), operands)?;
        batch.count(grid.count())
    }

    /// A first kernel folds the counts into the device's limits, past which wgpu would run nothing.
    pub(super) fn launch_indirect(
        &self,
        program: &GpuProgram,
        counts: &GpuMemory,
        offset: u64,
        operands: Operands<'_>,
    ) -> Result<()> {
        let (variant, one_thread) = (program.0.guess(None)?, Grid::of_threads([1; 3]));
        let fold = self.helper(Helper::IndirectGrid)?.0.guess(Some(&one_thread))?;
        let fold_operands = Operands {
            slots: &[
                (&counts.buffer, &Extent::buffer(counts.buffer.size())),
                (&self.indirect_grid, &Extent::buffer(IndirectGrid::SIZE.into())),
            ],
            uniforms: &IndirectGrid::uniforms(&variant.plan, program.0.kernel().group_size, offset),
        };
        let mut batch = lock(&self.batch);
        self.queue(&mut batch, &fold, &one_thread, fold_operands)?;
        let unknown = Grid::of_threads([0; 3]);
        self.encode(
            &mut batch,
            &variant.code,
            &unknown,
            Groups::Indirect(&self.indirect_grid),
            operands,
        )?;
        batch.count(0)
    }

    fn encode(
        &self,
        batch: &mut Batch,
        pipeline: &Pipeline,
        grid: &Grid,
        groups: Groups<'_>,
        Operands { slots, uniforms }: Operands<'_>,
    ) -> Result<()> {
        let status = &batch.status;
        let buffer = |source: &Source| match source {
            Source::Slot(slot) => slots[*slot].0.clone(),
            Source::Table(table) => table.clone(),
            Source::IndirectGrid => self.indirect_grid.clone(),
            Source::Status => status.buffer.clone(),
        };
        let buffers = pipeline.sources.iter().map(buffer).collect();
        batch.dispatch(pipeline, buffers, groups, |block| {
            pipeline
                .prologue
                .run(grid, uniforms, |slot| slots[slot as usize].1, block);
        })
    }
}
