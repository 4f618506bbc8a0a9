//! Runs kernels through wgpu.

mod adapter;
mod batch;
mod clock;
mod context;
mod helpers;
mod interop;
mod launch;
mod program;
#[cfg(target_os = "linux")]
mod quiet;
mod staging;
mod status;
mod transfer;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use warpweft_backend::{
    Backend, Binding, Call, Clock, Command, DeviceKind, Error, Info, Launch, Memory, Pending, Program,
    Progress, Ready, Referee, Result, Threads, Transfer, downcast, host_clock, length, lock, within,
};
use warpweft_ir::passes::schedule::IndirectGrid;
use warpweft_ir::{Grid, Kernel, Specialisation};
use wgpu::BufferUsages;

pub use self::adapter::adapters;
use self::batch::{Arguments, Batch};
use self::clock::Timestamp;
use self::context::Context;
use self::helpers::Helper;
use self::launch::{Operands, Slot};
use self::program::{Factory, GpuProgram};
use self::status::Status;

/// Whatever a kernel, or an application that is handed the buffer, may do with it.
const STORAGE_USAGE: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::VERTEX)
    .union(BufferUsages::INDEX)
    .union(BufferUsages::UNIFORM);

const SCRATCH_SIZE: u64 = 4 << 10;

/// Past this size it would not help to suggest another device.
const MORE_THAN_ANY_GPU: u64 = 1 << 40;

/// A Vulkan, Metal or DX12 device.
pub struct Gpu {
    referee: Referee,
    factory: Factory,
    context: Arc<Context>,
    batch: Arc<Mutex<Batch>>,
    helpers: Mutex<FxHashMap<Helper, Arc<GpuProgram>>>,
    /// These two are filled and used under one lock of the batch.
    indirect_grid: wgpu::Buffer,
    scratch: wgpu::Buffer,
}

struct GpuMemory {
    buffer: wgpu::Buffer,
    size: u64,
}

impl Memory for GpuMemory {
    fn size(&self) -> u64 {
        self.size
    }
}

impl Gpu {
    /// Opens one of the [`adapters`].
    pub fn open(kind: DeviceKind, index: u32) -> Result<Self> {
        let (device, queue) = adapter::open(kind, index)?;
        Self::new(kind, index, device, queue)
    }

    fn new(kind: DeviceKind, index: u32, device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let (adapter, features, limits) = (device.adapter_info(), device.features(), device.limits());
        let context = Arc::new(Context::new(device, queue));
        let arguments = Arguments::new(&context)?;
        let status = Status::new(&context, kind != DeviceKind::Vulkan)?;
        let factory = Factory {
            info: adapter::describe(kind, index, &adapter, features, &limits),
            limits,
            target: adapter::target(kind, &adapter, features),
            context: context.clone(),
            arguments: arguments.clone(),
            reports: status.reports.clone(),
        };
        Ok(Self {
            referee: Referee::new()?,
            factory,
            batch: Arc::new(Mutex::new(Batch::new(context.clone(), arguments, status))),
            helpers: Mutex::default(),
            indirect_grid: context.buffer(IndirectGrid::SIZE.into(), STORAGE_USAGE)?,
            scratch: context.buffer(SCRATCH_SIZE, STORAGE_USAGE)?,
            context,
        })
    }

    /// A buffer of whole cells, and of one at least, so that every view of it has a cell 0.
    fn storage(&self, size: u64) -> Result<wgpu::Buffer> {
        let most = self.factory.info.limits.binding_size;
        if size > MORE_THAN_ANY_GPU {
            return Err(Error::OutOfMemory { size });
        }
        if size > most {
            return Err(Error::Unsupported(format!(
                "a buffer or texture of {size} bytes is past the limit of {}, which is {most} bytes; the `cuda` and \
                 `cpu` devices have no such limit",
                self.factory.target.name,
            )));
        }
        self.context
            .buffer(size.max(1).next_multiple_of(16), STORAGE_USAGE)
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let program: &GpuProgram = downcast(&**launch.program)?;
        let slots = launch.bindings.iter().map(slot_of).collect::<Result<Vec<_>>>()?;
        let operands = Operands {
            slots: &slots,
            uniforms: launch.uniforms,
        };
        match launch.threads {
            Threads::Direct(grid) if grid.is_empty() => Ok(()),
            Threads::Direct(ref grid) => program.0.launch(self.call(launch, grid), |variant| {
                self.queue(&mut lock(&self.batch), variant, grid, operands)
            }),
            Threads::Indirect { ref memory, offset } => {
                self.launch_indirect(program, within(memory, offset, 12)?, offset, operands)
            }
        }
    }

    fn call<'a>(&'a self, launch: &'a Launch<'a>, grid: &'a Grid) -> Call<'a> {
        Call {
            referee: &self.referee,
            clock: self,
            launch,
            grid,
        }
    }
}

impl Clock for Gpu {
    fn is_running(&self) -> bool {
        self.context.device.features().contains(adapter::CLOCK_FEATURES)
    }

    fn timestamp(&self) -> Result<Box<dyn Pending<u64>>> {
        Backend::timestamp(self)
    }
}

impl Backend for Gpu {
    fn info(&self) -> &Info {
        &self.factory.info
    }

    fn allocate(&self, size: u64) -> Result<Arc<dyn Memory>> {
        let buffer = match self.storage(size) {
            // What has been dropped is freed only once the commands that use it have run.
            Err(Error::OutOfMemory { .. }) => self.wait().and_then(|()| self.storage(size)),
            outcome => outcome,
        }?;
        Ok(Arc::new(GpuMemory { buffer, size }))
    }

    fn write(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &[u8]) -> Result<()> {
        self.upload(buffer_with(memory, offset, bytes.len() as u64)?, offset, bytes)
    }

    fn read(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return self.wait();
        }
        transfer::download(
            &self.batch,
            buffer_with(memory, offset, bytes.len() as u64)?,
            offset,
            bytes,
        )
    }

    fn snapshot(&self, memory: &Arc<dyn Memory>, range: Range<u64>) -> Result<Box<dyn Pending<Vec<u8>>>> {
        let from = buffer_with(memory, range.start, length(&range))?;
        self.start_download(from, range)
    }

    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(GpuProgram::new(&self.factory, kernel, specialisation)?))
    }

    fn warm_up(&self, launch: &Launch<'_>) -> Result<()> {
        let program: &GpuProgram = downcast(&**launch.program)?;
        match launch.threads {
            Threads::Direct(grid) if grid.is_empty() => Ok(()),
            Threads::Direct(grid) => program.0.guess(Some(&grid)).map(drop),
            Threads::Indirect { .. } => program.0.guess(None).map(drop),
        }
    }

    fn referee(&self) -> Option<&Referee> {
        Some(&self.referee)
    }

    fn progress(&self, launch: &Launch<'_>) -> Result<Progress> {
        let program: &GpuProgram = downcast(&**launch.program)?;
        match &launch.threads {
            Threads::Direct(grid) if !grid.is_empty() && self.is_running() => {
                program.0.progress(self.call(launch, grid))
            }
            _ => Ok(Progress::Settled),
        }
    }

    fn submit(&self, command: &Command<'_>) -> Result<()> {
        match command {
            Command::Launch(launch) => self.launch(launch),
            Command::Transfer(Transfer::Fill {
                memory,
                range,
                pattern,
            }) => {
                let to = buffer_with(memory, range.start, length(range))?;
                self.fill(&mut lock(&self.batch), to, range.clone(), pattern)
            }
            Command::Transfer(Transfer::Copy {
                from,
                range,
                to,
                offset,
            }) => {
                let from = buffer_with(from, range.start, length(range))?;
                self.copy(
                    from,
                    range.clone(),
                    buffer_with(to, *offset, length(range))?,
                    *offset,
                )
            }
        }
    }

    fn wait(&self) -> Result<()> {
        let mut batch = lock(&self.batch);
        batch.submit()?;
        let wait = batch.waiter(0);
        drop(batch);
        wait()
    }

    fn timestamp(&self) -> Result<Box<dyn Pending<u64>>> {
        if self.is_running() {
            return Ok(Box::new(Timestamp::queue(&self.batch)?));
        }
        self.wait()?;
        Ok(Box::new(Ready(host_clock())))
    }
}

fn memory_of(memory: &Arc<dyn Memory>) -> Result<&GpuMemory> {
    downcast(&**memory)
}

fn buffer_with(memory: &Arc<dyn Memory>, offset: u64, size: u64) -> Result<&wgpu::Buffer> {
    Ok(&within::<GpuMemory>(memory, offset, size)?.buffer)
}

/// Guards trust the extent, so it must not promise more than the memory has.
fn slot_of(Binding { memory, extent }: &Binding) -> Result<Slot<'_>> {
    if extent.shift != extent.offset {
        return Err(Error::Invalid("a slot does not start with its buffer".into()));
    }
    let buffer = buffer_with(memory, extent.offset, length(&extent.held()))?;
    Ok((buffer, extent))
}
