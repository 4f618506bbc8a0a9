//! What the devices that run on the host have in common. A command has run by the time that it has been submitted.

mod bytes;
mod scalars;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use smallvec::SmallVec;
use warpweft_ir::{Grid, Kernel, Specialisation};

pub use self::bytes::Bytes;
use crate::{
    Backend, Binding, Command, Error, Info, Launch, Memory, Owner, Program, Referee, Result, Threads,
    Transfer, downcast, length, lock, within,
};

/// A way to run kernels on the host's memory.
pub trait Engine: Send + Sync + 'static {
    type Program: Program;

    fn kernel(program: &Self::Program) -> &Kernel;

    fn info(&self) -> &Info;

    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Self::Program>;

    /// Makes whatever code `program` still lacks for a launch over `grid`.
    fn warm_up(&self, _program: &Self::Program, _launch: &Launch<'_>, _grid: Grid) -> Result<()> {
        Ok(())
    }

    /// Present if it holds trials among schedules.
    fn referee(&self) -> Option<&Referee> {
        None
    }

    /// Runs `launch` over `grid`, and returns when it is done.
    ///
    /// # Safety
    ///
    /// The grid is not empty. Each of the kernel's slots has a binding and one of `memories`, which is just what the
    /// binding's extent holds. Nothing else uses those meanwhile.
    unsafe fn run(
        &self,
        program: &Self::Program,
        launch: &Launch<'_>,
        grid: Grid,
        memories: &[&Bytes],
    ) -> Result<()>;
}

/// An [`Engine`] as a device.
pub struct Host<E> {
    engine: E,
    /// Held for the length of a command, which makes the device one queue.
    queue: Arc<Mutex<()>>,
}

struct Allocation {
    bytes: Bytes,
    queue: Arc<Mutex<()>>,
    loan: Option<Loan>,
}

/// The terms on which memory has been borrowed.
struct Loan {
    /// Read and written only by whoever has the turn.
    is_over: AtomicBool,
    _owner: Option<Owner>,
}

impl Memory for Allocation {
    fn size(&self) -> u64 {
        self.bytes.size() as u64
    }

    fn address(&self) -> Option<u64> {
        Some(self.bytes.start().expose_provenance() as u64)
    }

    fn is_padded(&self) -> bool {
        self.loan.is_none()
    }

    fn revoke(&self) {
        let _turn = lock(&self.queue);
        if let Some(loan) = &self.loan {
            loan.is_over.store(true, Ordering::Relaxed);
        }
    }
}

impl<E: Engine> Host<E> {
    pub fn open(engine: E) -> Arc<dyn Backend> {
        let queue = Arc::default();
        Arc::new(Self { engine, queue })
    }

    /// The bytes of one of this device's memories, if it has `size` of them at `offset`.
    fn bytes<'a>(&self, memory: &'a Arc<dyn Memory>, offset: u64, size: u64) -> Result<&'a Bytes> {
        let Allocation { bytes, queue, loan } = within(memory, offset, size)?;
        if loan
            .as_ref()
            .is_some_and(|loan| loan.is_over.load(Ordering::Relaxed))
        {
            return Err(Error::Unsupported(
                "a buffer is used after the slice that it borrowed was given back".into(),
            ));
        }
        let is_own = Arc::ptr_eq(queue, &self.queue);
        is_own.then_some(bytes).ok_or_else(Error::foreign_handle)
    }

    /// Some bytes of a memory, for as long as it is this command's turn.
    fn part<'a>(
        &self,
        _turn: &'a mut MutexGuard<'_, ()>,
        memory: &'a Arc<dyn Memory>,
        offset: u64,
        size: u64,
    ) -> Result<&'a mut [u8]> {
        let start = self.bytes(memory, offset, size)?.start();
        // SAFETY: the bytes are alive and in range, and whoever else would use them has to borrow the turn.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.add(offset as usize), size as usize) })
    }

    fn grid(
        &self,
        _turn: &mut MutexGuard<'_, ()>,
        program: &E::Program,
        launch: &Launch<'_>,
    ) -> Result<Grid> {
        Ok(match launch.threads {
            Threads::Direct(grid) => grid,
            Threads::Indirect { ref memory, offset } => {
                let bytes = self.bytes(memory, offset, 12)?;
                let groups = std::array::from_fn(|axis| bytes.load(offset as usize + 4 * axis, 4) as u32);
                Grid::of_groups(groups, E::kernel(program).group_size)
            }
        })
    }

    fn launch(&self, turn: &mut MutexGuard<'_, ()>, launch: &Launch<'_>) -> Result<()> {
        let program: &E::Program = downcast(&**launch.program)?;
        let grid = self.grid(turn, program, launch)?;
        if grid.is_empty() {
            return Ok(());
        }
        if launch.bindings.len() < E::kernel(program).slot_count() {
            return Err(Error::Invalid("a slot has no binding".into()));
        }
        let mut views = SmallVec::<[_; 16]>::new();
        for Binding { memory, extent } in launch.bindings {
            let (offset, size) = (extent.offset, length(&extent.held()));
            let start = self.bytes(memory, offset, size)?.start();
            // SAFETY: the bytes are in range, and the binding keeps them alive.
            views.push(unsafe { Bytes::view(start.wrapping_add(offset as usize), size as usize) });
        }
        let memories: SmallVec<[_; 16]> = views.iter().collect();
        // SAFETY: the grid and the bindings have been checked, and it is this command's turn.
        unsafe { self.engine.run(program, launch, grid, &memories) }
    }
}

/// Repeats `pattern` by copying ever longer runs of it, up to a length that stays in the cache.
fn fill(bytes: &mut [u8], pattern: &[u8]) -> Result<()> {
    if !bytes.len().is_multiple_of(pattern.len()) {
        return Err(Error::Invalid("a fill is not a whole number of patterns".into()));
    }
    let mut filled = pattern.len().min(bytes.len());
    bytes[..filled].copy_from_slice(&pattern[..filled]);
    let longest = (1usize << 14).next_multiple_of(filled.max(1));
    while filled < bytes.len() {
        let length = filled.min(longest).min(bytes.len() - filled);
        bytes.copy_within(..length, filled);
        filled += length;
    }
    Ok(())
}

impl<E: Engine> Backend for Host<E> {
    fn info(&self) -> &Info {
        self.engine.info()
    }

    fn allocate(&self, size: u64) -> Result<Arc<dyn Memory>> {
        let (bytes, queue) = (Bytes::zeroed(size)?, self.queue.clone());
        Ok(Arc::new(Allocation {
            bytes,
            queue,
            loan: None,
        }))
    }

    unsafe fn borrow(&self, address: u64, size: u64, owner: Option<Owner>) -> Result<Arc<dyn Memory>> {
        let start = std::ptr::with_exposed_provenance_mut(address as usize);
        Ok(Arc::new(Allocation {
            // SAFETY: the caller vouches for the bytes.
            bytes: unsafe { Bytes::view(start, size as usize) },
            queue: self.queue.clone(),
            loan: Some(Loan {
                is_over: AtomicBool::new(false),
                _owner: owner,
            }),
        }))
    }

    fn write(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &[u8]) -> Result<()> {
        self.part(&mut lock(&self.queue), memory, offset, bytes.len() as u64)?
            .copy_from_slice(bytes);
        Ok(())
    }

    fn read(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let _turn = lock(&self.queue);
        let start = self.bytes(memory, offset, bytes.len() as u64)?.start();
        // SAFETY: the bytes are alive and in range, and it is this command's turn. They may be read-only.
        bytes.copy_from_slice(unsafe { std::slice::from_raw_parts(start.add(offset as usize), bytes.len()) });
        Ok(())
    }

    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(self.engine.compile(kernel, specialisation)?))
    }

    fn warm_up(&self, launch: &Launch<'_>) -> Result<()> {
        let program: &E::Program = downcast(&**launch.program)?;
        match self.grid(&mut lock(&self.queue), program, launch)? {
            grid if grid.is_empty() => Ok(()),
            grid => self.engine.warm_up(program, launch, grid),
        }
    }

    fn referee(&self) -> Option<&Referee> {
        self.engine.referee()
    }

    fn submit(&self, command: &Command<'_>) -> Result<()> {
        let turn = &mut lock(&self.queue);
        match command {
            Command::Launch(launch) => self.launch(turn, launch),
            Command::Transfer(Transfer::Fill {
                memory,
                range,
                pattern,
            }) => fill(self.part(turn, memory, range.start, length(range))?, pattern),
            Command::Transfer(Transfer::Copy {
                from,
                range,
                to,
                offset,
            }) => {
                let size = length(range);
                let source = self
                    .bytes(from, range.start, size)?
                    .start()
                    .wrapping_add(range.start as usize);
                let target = self
                    .bytes(to, *offset, size)?
                    .start()
                    .wrapping_add(*offset as usize);
                // SAFETY: both are alive and of this size, and it is this command's turn.
                unsafe { std::ptr::copy(source, target, size as usize) };
                Ok(())
            }
        }
    }

    fn wait(&self) -> Result<()> {
        drop(lock(&self.queue));
        Ok(())
    }
}
