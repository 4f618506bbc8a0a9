//! A GPU as a [`Backend`]: one stream, with every command on it.

mod clock;
mod guests;
mod latest;
mod operation;
mod program;
mod recording;
mod transfer;

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use warpweft_backend::{
    Backend, Call, Command, DeviceKind, Error, HostMemory, Info, Launch, Limits, Memory, Owner, Pending,
    Program, Progress, Referee, Replay, Result, Stop, Threads, length, within,
};
use warpweft_ir::{Kernel, Specialisation};

use self::clock::Clock;
use self::guests::{Borrowed, Guests, as_borrowed, uses_borrowed_memory};
use self::program::{Compiled, Variant};
use self::transfer::Staging;
use crate::compile::Gpu;
use crate::driver::{Adapter, Allocation, Allocator, Context, DeviceAddress, Function, Pinned, Stream};

pub struct Cuda {
    referee: Referee,
    info: Info,
    gpu: Gpu,
    stream: Arc<Stream>,
    allocator: Arc<Allocator>,
    staging: Arc<Staging>,
    clock: Arc<Clock>,
    guests: Arc<Guests>,
    /// The kernel that runs before each indirect launch.
    grid_kernel: OnceLock<Result<Arc<Variant>>>,
    /// The kernel that ends each round of a loop, if the driver's graphs can hold one.
    loop_test: Option<OnceLock<Result<Arc<Function>>>>,
}

impl Memory for Allocation {
    fn size(&self) -> u64 {
        self.size
    }

    fn address(&self) -> Option<u64> {
        Some(self.address)
    }

    fn expose(&self) {
        self.is_exposed.store(true, Ordering::Relaxed);
    }
}

impl HostMemory for Pinned {}

pub fn describe(adapter: &Adapter) -> Info {
    Info {
        kind: DeviceKind::Cuda,
        index: adapter.index,
        name: adapter.name.clone(),
        is_software: false,
        is_exact: true,
        limits: Limits {
            binding_size: adapter.memory,
            ..adapter.gpu.limits()
        },
    }
}

impl Cuda {
    pub(crate) fn open(adapter: Adapter) -> Result<Self> {
        let stream = Arc::new(Stream::new(&Context::retain(&adapter)?)?);
        Ok(Self {
            referee: Referee::new()?,
            info: describe(&adapter),
            gpu: adapter.gpu,
            allocator: Allocator::new(&adapter, &stream)?,
            staging: Arc::default(),
            clock: Clock::start(&stream)?,
            guests: Guests::new(&stream),
            grid_kernel: OnceLock::new(),
            loop_test: adapter.has_graph_loops.then(OnceLock::new),
            stream,
        })
    }

    /// Orders the commands that `work` gives from this thread with a stream of the application's.
    ///
    /// # Safety
    ///
    /// The stream belongs to the GPU's primary context, and lives until this returns.
    pub unsafe fn on_stream<T>(&self, stream: *mut c_void, work: impl FnOnce() -> T) -> Result<T> {
        // SAFETY: the caller vouches for the stream.
        unsafe { self.guests.lend(stream, work) }
    }

    /// Inside [`on_stream`](Self::on_stream), stands for a command that does nothing.
    pub fn join_streams(&self) -> Result<()> {
        self.guests.join(false)
    }

    /// The address of `size` bytes at `offset`, which must lie in the memory.
    fn address(&self, memory: &Arc<dyn Memory>, offset: u64, size: u64) -> Result<DeviceAddress> {
        let (start, is_own) = if as_borrowed(memory).is_some() {
            let borrowed: &Borrowed = within(memory, offset, size)?;
            (borrowed.address, Arc::ptr_eq(&borrowed.device, &self.guests))
        } else {
            let allocation: &Allocation = within(memory, offset, size)?;
            (allocation.address, allocation.is_from(&self.allocator))
        };
        is_own.then_some(start + offset).ok_or_else(Error::foreign_handle)
    }

    /// The address and size of a range of the memory.
    fn span(&self, memory: &Arc<dyn Memory>, range: &Range<u64>) -> Result<(DeviceAddress, u64)> {
        let size = length(range);
        Ok((self.address(memory, range.start, size)?, size))
    }
}

impl Backend for Cuda {
    fn info(&self) -> &Info {
        &self.info
    }

    fn allocate(&self, size: u64) -> Result<Arc<dyn Memory>> {
        let allocation = self.allocator.allocate(size)?;
        self.stream.fill_bytes(allocation.address, 0, size)?;
        Ok(Arc::new(allocation))
    }

    fn allocate_unset(&self, size: u64) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(self.allocator.allocate(size)?))
    }

    unsafe fn borrow(&self, address: u64, size: u64, owner: Option<Owner>) -> Result<Arc<dyn Memory>> {
        self.guests.admit();
        Ok(Arc::new(Borrowed {
            address,
            size,
            owner,
            device: self.guests.clone(),
        }))
    }

    fn allocate_pinned(&self, size: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(Some(Box::new(Pinned::new(self.stream.context(), size)?)))
    }

    fn write(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &[u8]) -> Result<()> {
        let to = self.address(memory, offset, bytes.len() as u64)?;
        self.guests.join(as_borrowed(memory).is_some())?;
        self.staging.upload(&self.stream, to, bytes)
    }

    fn read(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let from = self.address(memory, offset, bytes.len() as u64)?;
        self.guests.join(as_borrowed(memory).is_some())?;
        self.staging.download(&self.stream, from, bytes)?;
        self.guests.release_owners();
        Ok(())
    }

    fn snapshot(&self, memory: &Arc<dyn Memory>, range: Range<u64>) -> Result<Box<dyn Pending<Vec<u8>>>> {
        let (from, size) = self.span(memory, &range)?;
        self.guests.join(as_borrowed(memory).is_some())?;
        // A snapshot also marks the end of all work so far.
        self.guests.wait_for_work_outside()?;
        self.staging
            .start_download(&self.stream, from, self.allocator.allocate(size)?)
    }

    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(Compiled::new(self, kernel, specialisation)?))
    }

    fn warm_up(&self, launch: &Launch<'_>) -> Result<()> {
        let compiled = self.compiled(launch)?;
        let grid = match &launch.threads {
            Threads::Direct(grid) if !grid.is_empty() => Some(grid),
            Threads::Indirect { .. } if compiled.can_loop => None,
            _ => return Ok(()),
        };
        compiled.tuner.guess(grid).map(drop)
    }

    fn referee(&self) -> Option<&Referee> {
        Some(&self.referee)
    }

    fn progress(&self, launch: &Launch<'_>) -> Result<Progress> {
        match &launch.threads {
            Threads::Direct(grid) if !grid.is_empty() => self.compiled(launch)?.tuner.progress(Call {
                referee: &self.referee,
                clock: &self.clock.on(&self.stream, false),
                launch,
                grid,
            }),
            _ => Ok(Progress::Settled),
        }
    }

    fn submit(&self, command: &Command<'_>) -> Result<()> {
        if self.guests.has_any() {
            if let Some(outcome) = self
                .guests
                .submit_outside(command, |sink| self.lower(command, sink))
            {
                return outcome;
            }
            self.guests.join(uses_borrowed_memory(command))?;
        }
        self.lower(command, &operation::Immediate(&self.stream))
    }

    fn wait(&self) -> Result<()> {
        self.guests.join(false)?;
        self.guests.wait_for_work_outside()?;
        self.stream.wait()?;
        self.guests.release_owners();
        Ok(())
    }

    fn timestamp(&self) -> Result<Box<dyn Pending<u64>>> {
        self.guests.join(false)?;
        self.clock.read(&self.stream)
    }

    fn record(&self, commands: &[Command<'_>], stop: Option<&Stop>) -> Result<Option<Box<dyn Replay>>> {
        recording::record(self, commands, stop)
    }
}
