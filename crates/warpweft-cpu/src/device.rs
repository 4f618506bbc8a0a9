//! The processor as a device. A command has run by the time that it has been submitted.

use std::any::Any;
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warpweft_backend::{
    Backend, Command, Error, Info, Kind, Launch, Limits, Memory, Program, Result, Threads, downcast, span,
};
use warpweft_ir::{Grid, Kernel, Specialisation};

use crate::launch::{self, Team, allocation_of};
use crate::layout::MAX_WIDTH;
use crate::memory::Allocation;
use crate::program::Prepared;
use crate::x86;

pub struct Processor {
    info: Info,
    team: Team,
    /// Held for the length of a command, which makes the device one queue.
    queue: Mutex<()>,
}

/// The bytes of a memory, for as long as it is this command's turn.
fn bytes_of<'a>(
    _turn: &'a mut MutexGuard<'_, ()>,
    memory: &'a Arc<dyn Memory>,
    range: Range<u64>,
) -> Result<&'a mut [u8]> {
    let bytes = allocation_of(&**memory)?.part(range)?;
    // SAFETY: the bytes are alive, and whoever else would use them has to borrow the turn.
    Ok(unsafe { &mut *bytes })
}

impl Processor {
    pub fn new(cores: Option<NonZero<usize>>) -> Self {
        let info = Info {
            kind: Kind::Cpu,
            index: 0,
            name: x86::processor_name(),
            is_software: false,
            is_exact: true,
            limits: Limits::of_host(MAX_WIDTH as u32),
        };
        Self {
            info,
            team: Team::new(cores),
            queue: Mutex::new(()),
        }
    }

    fn turn(&self) -> MutexGuard<'_, ()> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let program = downcast::<Prepared>(&**launch.program as &dyn Any)?;
        let mut turn = self.turn();
        let grid = match launch.threads {
            Threads::Direct(grid) => grid,
            Threads::Indirect { memory, offset } => {
                let (counts, _) = bytes_of(&mut turn, memory, span(offset, 12))?.as_chunks();
                let groups = std::array::from_fn(|axis| u32::from_le_bytes(counts[axis]));
                Grid::of_groups(groups, program.kernel.group_size)
            }
        };
        // SAFETY: it is this command's turn.
        unsafe { launch::run(&self.team, program, launch, grid) }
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

impl Backend for Processor {
    fn info(&self) -> &Info {
        &self.info
    }

    fn allocate(&self, size: u64) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(Allocation::zeroed(size)?))
    }

    fn write(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &[u8]) -> Result<()> {
        bytes_of(&mut self.turn(), memory, span(offset, bytes.len()))?.copy_from_slice(bytes);
        Ok(())
    }

    fn read(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(bytes_of(&mut self.turn(), memory, span(offset, bytes.len()))?);
        Ok(())
    }

    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(Prepared::new(
            kernel,
            specialisation,
            &self.info.limits,
        )?))
    }

    fn submit(&self, command: &Command<'_>) -> Result<()> {
        match command {
            Command::Launch(launch) => self.launch(launch),
            Command::Fill {
                memory,
                range,
                pattern,
            } => fill(bytes_of(&mut self.turn(), memory, range.clone())?, pattern),
            Command::Copy {
                from,
                range,
                to,
                offset,
            } => {
                let source = allocation_of(&***from)?.part(range.clone())?;
                let target = allocation_of(&***to)?.part(span(*offset, source.len()))?;
                let _turn = self.turn();
                // SAFETY: both are alive and of this length, and it is this command's turn.
                unsafe { std::ptr::copy(source.cast::<u8>(), target.cast(), source.len()) };
                Ok(())
            }
        }
    }

    fn wait(&self) -> Result<()> {
        drop(self.turn());
        Ok(())
    }
}
