//! The ranks of a job, and how it starts and ends.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mpi::Threading;
use mpi::traits::Communicator;
use warpweft::bytemuck::{self, Pod};
use warpweft::{Buffer, Device, DeviceInfo, DeviceKind, Format, GpuData, Texture, TextureShape};

use crate::halo::Staging;
use crate::messages::{ROOT, World};
use crate::rows::{self, Rows};
use crate::{AnyError, Error, Reducible, Reduction, Result, Slab, Split};

/// Starts MPI, runs `work` as this rank's part of the job, and shuts MPI down. A process can do so once.
///
/// If `work` fails or panics on any rank, that rank prints its message and the whole job ends with status 1.
/// So it does if ranks disagree about which collective call comes next. Started without `mpirun`, a program
/// is a job of one rank.
///
/// # Panics
///
/// If this process has started MPI before.
pub fn run<T>(work: impl FnOnce(&Job) -> Result<T, AnyError>) -> T {
    // Devices have threads of their own, but only this one calls MPI.
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI can be started only once");
    let world = universe.world();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let local_rank = world.split_shared(world.rank()).rank() as usize;
        let job = Job {
            world: World::new(universe.world()),
            device: open_device(local_rank)?,
            slabs: Cell::new(0),
            staging: RefCell::default(),
        };
        let result = work(&job)?;
        job.device.wait()?;
        job.world.agree(format_args!("the end of the job"));
        // `mpirun` can hang or crash if one rank aborts while another shuts MPI down.
        job.world.barrier();
        Ok(result)
    }));
    match outcome.unwrap_or_else(|_| Err(AnyError::from("it panicked"))) {
        Ok(result) => result,
        Err(error) => World::new(world).abort(with_causes(&*error)),
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The ranks of one host take turns among its devices of the best kind, or of the kind that is asked for.
fn open_device(local_rank: usize) -> warpweft::Result<Device> {
    let asked = std::env::var("WARPWEFT_DEVICE")
        .ok()
        .filter(|name| !name.is_empty() && name != "auto");
    let is_gpu_kind = |name: &str| {
        DeviceKind::ALL
            .iter()
            .any(|kind| kind.is_gpu() && kind.name() == name)
    };
    if asked.as_deref().is_some_and(|name| !is_gpu_kind(name)) {
        return Device::auto();
    }
    let mut present = Device::list();
    present.retain(|info| asked.as_deref().is_none_or(|name| info.kind.name() == name));
    let class = |info: &DeviceInfo| (info.kind, info.is_software);
    let best = present.first().map(class);
    present.retain(|info| Some(class(info)) == best);
    match local_rank.checked_rem(present.len()) {
        Some(turn) => Device::open(&present[turn].id()),
        None => Device::auto(),
    }
}

/// One rank's view of a job. See [`run`].
///
/// A *collective* method must be called by every rank, in the same order and with the same sizes.
pub struct Job {
    pub(crate) world: World,
    device: Device,
    /// How many slabs have been made, which names them alike on every rank.
    slabs: Cell<u64>,
    pub(crate) staging: RefCell<Staging>,
}

impl Job {
    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.world.rank()
    }

    /// The number of ranks.
    pub fn ranks(&self) -> usize {
        self.world.ranks()
    }

    /// Whether this is rank 0, which scatters, gathers and broadcasts.
    pub fn is_root(&self) -> bool {
        self.rank() == ROOT
    }

    /// This rank's device: a GPU by its rank on its host, or else the CPU. `WARPWEFT_DEVICE` picks the kind.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// This rank's part of a zeroed buffer of `rows` rows, each of `row_length` elements. Collective.
    pub fn buffer<T: GpuData>(
        &self,
        rows: usize,
        row_length: usize,
        split: Split,
    ) -> Result<Slab<'_, Buffer<T>>> {
        let total = rows.checked_mul(row_length).ok_or_else(|| {
            Error::argument(format!(
                "{rows} rows of {row_length} are more than a `usize` counts"
            ))
        })?;
        let held = split.held(rows, self.rank(), self.ranks());
        let local = self.device.buffer_zeroed::<T>(held.len() * row_length)?;
        let window = local.as_window(held.start * row_length, total)?;
        Ok(self.slab(
            window,
            rows,
            row_length.saturating_mul(Buffer::<T>::STRIDE),
            split,
        ))
    }

    /// This rank's part of a zeroed texture, whose "rows" lie along its last axis: the rows of an image, the
    /// slices of a volume, the layers of an array. Collective.
    pub fn texture(&self, shape: TextureShape, format: Format, split: Split) -> Result<Slab<'_, Texture>> {
        let (axis, mut extent) = (rows::last_axis(shape.kind()), shape.extent());
        let rows = std::mem::replace(&mut extent[axis], 1);
        let held = split.held(rows as usize, self.rank(), self.ranks());
        // A texture cannot be empty, so a rank with no rows keeps one that it never uses.
        let (start, count) = if held.is_empty() {
            (0, rows.min(1))
        } else {
            (held.start as u32, held.len() as u32)
        };
        let window = self
            .device
            .texture(rows::with_rows(shape, count)?, format)?
            .as_window(start, rows)?;
        let row_size = extent.iter().map(|&count| count as usize).product::<usize>() * format.size() as usize;
        Ok(self.slab(window, rows as usize, row_size, split))
    }

    fn slab<R: Rows>(&self, local: R, rows: usize, row_size: usize, split: Split) -> Slab<'_, R> {
        self.world.agree(format_args!(
            "a new slab of {rows} rows of {row_size} bytes, with a halo of {}, in multiples of {}",
            split.halo, split.multiple
        ));
        let number = self.slabs.replace(self.slabs.get() + 1);
        Slab {
            job: self,
            number,
            local,
            rows,
            row_size,
            split,
        }
    }

    /// Waits until every rank is here. Collective.
    pub fn barrier(&self) {
        self.world.agree(format_args!("a barrier"));
        self.world.barrier();
    }

    /// Gives every rank the root's `values`. Collective.
    pub fn broadcast<T: Pod>(&self, values: &mut [T]) {
        self.world
            .agree(format_args!("a broadcast of {} bytes", size_of_val(values)));
        self.world.broadcast(bytemuck::cast_slice_mut(values));
    }

    /// Combines `values` element by element over all ranks, and gives every rank the result. Collective.
    ///
    /// The rounding of a sum or product of floats depends on the number of ranks.
    pub fn all_reduce<T: Reducible>(&self, values: &mut [T], reduction: Reduction) {
        let (count, ty) = (values.len(), std::any::type_name::<T>());
        self.world
            .agree(format_args!("an all-reduce of {count} {ty} by {reduction:?}"));
        self.world.all_reduce(values, reduction);
    }

    /// As [`all_reduce`](Self::all_reduce), for a buffer of which each rank has its own. Collective.
    pub fn all_reduce_buffer<T: Reducible + GpuData>(
        &self,
        buffer: &Buffer<T>,
        reduction: Reduction,
    ) -> Result<()> {
        let mut values = buffer.to_vec()?;
        self.all_reduce(&mut values, reduction);
        Ok(buffer.write(&values)?)
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Job(rank {} of {} on {})",
            self.rank(),
            self.ranks(),
            self.device
        )
    }
}
