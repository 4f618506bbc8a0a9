//! Breaks commands into the driver's operations, which are queued at once or kept for a graph.

use std::any::Any;
use std::sync::Arc;

use warpweft_backend::{
    Backend, Binding, Call, Command, Error, Launch, Memory, Result, Threads, Transfer, downcast, length, lock,
};
use warpweft_ir::passes::schedule::{IndirectGrid, indirect_kernel};
use warpweft_ir::{Extent, Grid, Specialisation};

use super::Cuda;
use super::latest::Latest;
use super::program::{Compiled, Variant};
use crate::driver::{Allocation, DeviceAddress, Stream};
use crate::ptx::Parameters;

/// Takes the operations that a command comes to.
pub trait Sink {
    /// The stream to queue them on.
    fn stream(&self) -> &Stream;

    /// Makes them wait for what has just been uploaded on the device's stream.
    fn await_upload(&self) -> Result<()> {
        Ok(())
    }

    /// Whether they go into a graph, and so cannot be timed.
    fn is_graph(&self) -> bool {
        false
    }

    fn launch(&self, variant: &Arc<Variant>, groups: [u32; 3], parameters: &[u8]) -> Result<()> {
        variant.code.function.launch(self.stream(), groups, parameters)
    }

    /// Takes memory that they use, beyond what the command names.
    fn keep(&self, _scratch: Allocation) {}
}

/// The device's own stream. It frees in order, so nothing needs keeping.
pub struct Immediate<'a>(pub &'a Stream);

impl Sink for Immediate<'_> {
    fn stream(&self) -> &Stream {
        self.0
    }
}

impl Cuda {
    pub(super) fn lower(&self, command: &Command<'_>, sink: &impl Sink) -> Result<()> {
        match command {
            Command::Launch(launch) => match launch.threads {
                Threads::Direct(ref grid) => self.launch_direct(launch, grid, sink),
                Threads::Indirect { ref memory, offset } => {
                    self.launch_indirect(launch, memory, offset, sink)
                }
            },
            Command::Transfer(Transfer::Fill {
                memory,
                range,
                pattern,
            }) => {
                let (to, size) = self.span(memory, range)?;
                fill(sink.stream(), to, size, pattern)
            }
            Command::Transfer(Transfer::Copy {
                from,
                range,
                to,
                offset,
            }) => match self.span(from, range)? {
                (_, 0) => Ok(()),
                (from, size) => sink.stream().copy(self.address(to, *offset, size)?, from, size),
            },
        }
    }

    pub(super) fn compiled<'a>(&self, launch: &Launch<'a>) -> Result<&'a Compiled> {
        let compiled = downcast::<Compiled>(&**launch.program as &dyn Any)?;
        compiled
            .is_for(self)
            .then_some(compiled)
            .ok_or_else(Error::foreign_handle)
    }

    fn launch_direct(&self, launch: &Launch<'_>, grid: &Grid, sink: &impl Sink) -> Result<()> {
        let compiled = self.compiled(launch)?;
        if grid.is_empty() {
            return Ok(());
        }
        let call = Call {
            referee: &self.referee,
            clock: &self.clock.on(sink.stream(), sink.is_graph()),
            launch,
            grid,
        };
        compiled.tuner.launch(call, |variant| {
            self.with_variant(compiled, variant, Some(grid), |latest| {
                self.start(launch, latest, None, sink)
            })
        })
    }

    fn launch_indirect(
        &self,
        launch: &Launch<'_>,
        counts: &Arc<dyn Memory>,
        offset: u64,
        sink: &impl Sink,
    ) -> Result<()> {
        let compiled = self.compiled(launch)?;
        let group_size = compiled.tuner.kernel().group_size;
        if !compiled.can_loop {
            let mut groups = [[0; 4]; 3];
            self.read(counts, offset, groups.as_flattened_mut())?;
            return self.launch_direct(
                launch,
                &Grid::of_groups(groups.map(u32::from_le_bytes), group_size),
                sink,
            );
        }
        let counts = self.address(counts, offset, 12)?;
        let variant = compiled.tuner.guess(None)?;
        let uniforms = IndirectGrid::uniforms(&variant.plan, group_size, counts % 16);
        // A slot starts on a multiple of 16.
        let counts = counts - counts % 16;
        self.with_variant(compiled, &variant, None, |plan| {
            let grid = self.derive_grid(counts, &uniforms, sink)?;
            self.start(launch, plan, Some(grid.address), sink)?;
            sink.keep(grid);
            Ok(())
        })
    }

    /// Gives `action` the way to run a grid, or else an indirect launch.
    fn with_variant(
        &self,
        compiled: &Compiled,
        variant: &Arc<Variant>,
        grid: Option<&Grid>,
        action: impl FnOnce(&mut Latest) -> Result<()>,
    ) -> Result<()> {
        let mut latest = lock(&compiled.latest);
        let is_same =
            |latest: &&mut Latest| latest.grid.as_ref() == grid && Arc::ptr_eq(&latest.variant, variant);
        if let Some(latest) = latest.as_mut().filter(is_same) {
            return action(latest);
        }
        let groups = match grid {
            Some(grid) => variant
                .plan
                .groups(grid)
                .ok_or_else(|| Error::too_many_groups(grid))?,
            None => [
                variant.code.function.occupancy()? * self.gpu.multiprocessors,
                1,
                1,
            ],
        };
        let mut block = latest.take().map(|earlier| earlier.block).unwrap_or_default();
        block.clear();
        action(latest.insert(Latest {
            grid: grid.copied(),
            variant: variant.clone(),
            groups,
            block,
        }))
    }

    /// Queues the kernel that fills an [`IndirectGrid`].
    fn derive_grid(&self, counts: DeviceAddress, uniforms: &[u8], sink: &impl Sink) -> Result<Allocation> {
        let one_thread = Grid::of_threads([1; 3]);
        let variant = self.grid_kernel.get_or_init(|| {
            let compiled = Compiled::new(self, &indirect_kernel()?, &Specialisation::default())?;
            compiled.tuner.guess(Some(&one_thread))
        });
        let variant = variant.as_ref().map_err(Error::clone)?;
        let grid = self.allocator.allocate(IndirectGrid::SIZE.into())?;
        let (extent, mut block) = (Extent::buffer(grid.size), [0; Parameters::LIMIT]);
        variant
            .code
            .prologue
            .run(&one_thread, uniforms, |_| &extent, &mut block);
        for (slot, offset) in variant.code.parameters.slots() {
            put(&mut block, offset, [counts, grid.address][slot as usize]);
        }
        sink.launch(variant, [1; 3], &block)?;
        Ok(grid)
    }

    fn start(
        &self,
        launch: &Launch<'_>,
        plan: &mut Latest,
        indirect_grid: Option<DeviceAddress>,
        sink: &impl Sink,
    ) -> Result<()> {
        let (variant, parameters) = (&plan.variant, &plan.variant.code.parameters);
        let mut block = plan.block.fill(variant, plan.grid.as_ref(), launch);
        let (mut spilled, mut addresses) = (None, None);
        if parameters.is_spilled {
            // Even for a graph this goes on the device's stream, once: other arguments get other memory.
            let memory = spilled.insert(self.allocator.allocate(parameters.arguments.into())?);
            self.stream
                .upload(memory.address, &block[..parameters.arguments as usize])?;
            sink.await_upload()?;
            block = addresses.insert(vec![0; parameters.size()]);
            put(block, 0, memory.address);
        }
        for (slot, offset) in parameters.slots() {
            let Binding { memory, extent } = &launch.bindings[slot as usize];
            let first_byte = self.address(memory, extent.offset, length(&extent.held()))?;
            put(block, offset, first_byte - extent.shift);
        }
        if let Some(address) = indirect_grid {
            put(block, parameters.grid_offset(), address);
        }
        sink.launch(variant, plan.groups, block)?;
        if let Some(memory) = spilled {
            sink.keep(memory);
        }
        Ok(())
    }
}

fn put(block: &mut [u8], offset: usize, address: DeviceAddress) {
    block[offset..][..8].copy_from_slice(&address.to_le_bytes());
}

fn fill(stream: &Stream, to: DeviceAddress, size: u64, pattern: &[u8]) -> Result<()> {
    let length = pattern.len() as u64;
    if size == 0 || length == 0 {
        return Ok(());
    }
    if !size.is_multiple_of(length) {
        return Err(Error::Invalid(format!(
            "a pattern of {length} bytes cannot fill {size}"
        )));
    }
    let repeats_every =
        |period: usize| (0..pattern.len()).all(|at| pattern[at] == pattern[(at + period) % pattern.len()]);
    if repeats_every(1) {
        return stream.fill_bytes(to, pattern[0], size);
    }
    let word_at =
        |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| pattern[(at + byte) % pattern.len()]));
    if repeats_every(4) && (to | size).is_multiple_of(4) {
        return stream.fill_words(to, word_at(0), size / 4);
    }
    // Any other pattern is written once, and then doubled.
    if (to | length).is_multiple_of(4) {
        (0..length)
            .step_by(4)
            .try_for_each(|at| stream.fill_words(to + at, word_at(at as usize), 1))?;
    } else {
        (to..)
            .zip(pattern)
            .try_for_each(|(at, &byte)| stream.fill_bytes(at, byte, 1))?;
    }
    let mut filled = length;
    while filled < size {
        stream.copy(to + filled, to, filled.min(size - filled))?;
        filled *= 2;
    }
    Ok(())
}
