//! The trait that a warpweft device implements.
//!
//! A device is one queue: commands take effect in the order they are given, from any thread, and may still
//! be running when the call returns. Whatever a command uses stays alive until it has run, even if the
//! caller drops it. A failure that comes later is reported by the next read or wait.
//!
//! Callers check ranges, slot counts and that every handle is this device's own, and give users the reasons.
//! A device that is handed something wrong anyway returns [`Error::Invalid`] or panics; it stays memory-safe.
//!
//! Internal to `warpweft`, which is the only stable API.

mod cache;
mod command;
mod error;
mod host;
mod info;
mod interrupt;
mod limits;
mod pending;
mod placement;
mod trials;
mod variants;

use std::any::Any;
use std::num::NonZeroU32;
use std::ops::{DerefMut, Range};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warpweft_ir::{Kernel, Specialisation};

pub use cache::Cache;
pub use command::{Binding, Command, Launch, Stop, Threads, Transfer};
pub use error::{Error, Finding, FindingKind, Result};
pub use host::{Bytes, Engine, Host};
pub use info::{DeviceKind, Info};
pub use interrupt::{interrupt_flag, interruptible};
pub use limits::{Limits, Quantity};
pub use pending::{Pending, Ready, host_clock};
pub use placement::place;
pub use trials::{Call, Clock, Compiler, Progress, Referee, Trials, Tuner, Variant};
pub use variants::Variants;

/// An allocation on a device, freed when the last handle and the last command that uses it are gone.
pub trait Memory: Any + Send + Sync {
    /// The size in bytes, as it was asked for.
    fn size(&self) -> u64;

    /// The address of the first byte, on a device that has pointers.
    fn address(&self) -> Option<u64> {
        None
    }

    /// Whether a kernel may read a little past the end, as those of `cpu` like to.
    fn is_padded(&self) -> bool {
        true
    }

    /// Notes that work which the device knows nothing of may use the memory from now on.
    fn expose(&self) {}

    /// Gives borrowed host memory back: waits for the command that is running, and makes later ones fail.
    fn revoke(&self) {}
}

/// What keeps borrowed memory alive.
pub type Owner = Box<dyn Any + Send + Sync>;

/// Host memory that a device copies to and from faster than it does ordinary memory.
pub trait HostMemory: DerefMut<Target = [u8]> + Send + Sync {}

/// A kernel compiled for one device and one [`Specialisation`].
pub trait Program: Any + Send + Sync {
    /// How the latest direct launch ran, on a device that chooses among schedules.
    fn latest_schedule(&self) -> Option<Arc<str>> {
        None
    }
}

/// Commands that a device has prepared to run as one.
pub trait Replay: Send + Sync {
    /// Queues the commands to run this many times, or fewer if they were recorded with a [`Stop`].
    fn replay(&mut self, times: NonZeroU32) -> Result<()>;

    /// Has later replays run `launch` as command number `place`, from which it differs only in its uniforms.
    fn update(&mut self, device: &dyn Backend, place: usize, launch: &Launch<'_>) -> Result<()>;
}

/// A device.
pub trait Backend: Any + Send + Sync {
    fn info(&self) -> &Info;

    /// Zeroed memory, aligned to 16 bytes at least. The size may be zero.
    fn allocate(&self, size: u64) -> Result<Arc<dyn Memory>>;

    /// The same with any contents, for a caller that overwrites all of it.
    fn allocate_unset(&self, size: u64) -> Result<Arc<dyn Memory>> {
        self.allocate(size)
    }

    /// Memory that others have allocated. `owner` is dropped once the commands that use it have run.
    ///
    /// # Safety
    ///
    /// The bytes lie in the device's address space, and are valid for whatever commands do with them, until those
    /// have run. Nothing else writes them meanwhile, or reads what the commands write.
    unsafe fn borrow(&self, _address: u64, _size: u64, _owner: Option<Owner>) -> Result<Arc<dyn Memory>> {
        Err(Error::Unsupported(format!(
            "`{}` cannot borrow memory, as `cpu`, `checked` and `cuda` can",
            self.info().kind
        )))
    }

    /// Zeroed host memory, aligned to 256 bytes at least, if the device has a kind that it prefers. Uploads and
    /// downloads recognise it by its address.
    fn allocate_pinned(&self, _size: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(None)
    }

    /// Queues an upload. `bytes` has been copied by the time this returns.
    fn write(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Waits for the commands so far, and downloads.
    fn read(&self, memory: &Arc<dyn Memory>, offset: u64, bytes: &mut [u8]) -> Result<()>;

    /// Queues a download of `range` as it is now, from a copy on the device if need be. The default suits a
    /// device whose commands are over when they return.
    fn snapshot(&self, memory: &Arc<dyn Memory>, range: Range<u64>) -> Result<Box<dyn Pending<Vec<u8>>>> {
        read_now(self, memory, range)
    }

    /// Queues a download, or waits for it if the device has no room for a [`snapshot`](Self::snapshot).
    fn start_read(&self, memory: &Arc<dyn Memory>, range: Range<u64>) -> Result<Box<dyn Pending<Vec<u8>>>> {
        match self.snapshot(memory, range.clone()) {
            Err(Error::OutOfMemory { .. }) => read_now(self, memory, range),
            outcome => outcome,
        }
    }

    /// Compiles a kernel as its front end made it. The device runs the passes that it wants.
    fn compile(&self, kernel: &Kernel, specialisation: &Specialisation) -> Result<Arc<dyn Program>>;

    /// Makes the machine code that a launch needs, which it would otherwise make when it is submitted.
    fn warm_up(&self, launch: &Launch<'_>) -> Result<()>;

    /// Present if the device holds trials among schedules.
    fn referee(&self) -> Option<&Referee> {
        None
    }

    /// How far the trials have got for launches like this one.
    fn progress(&self, _launch: &Launch<'_>) -> Result<Progress> {
        Ok(Progress::Settled)
    }

    /// Queues a command.
    fn submit(&self, command: &Command<'_>) -> Result<()>;

    /// Waits for the commands so far.
    fn wait(&self) -> Result<()>;

    /// Queues a reading of the device's clock, in nanoseconds from an origin of its choice.
    fn timestamp(&self) -> Result<Box<dyn Pending<u64>>> {
        self.wait()?;
        Ok(Box::new(Ready(host_clock())))
    }

    /// Prepares `commands` to run as one, if that beats submitting each. With a `stop`, the device must be able to
    /// repeat them without the host.
    fn record(&self, _commands: &[Command<'_>], _stop: Option<&Stop>) -> Result<Option<Box<dyn Replay>>> {
        Ok(None)
    }
}

fn read_now(
    device: &(impl Backend + ?Sized),
    memory: &Arc<dyn Memory>,
    range: Range<u64>,
) -> Result<Box<dyn Pending<Vec<u8>>>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    device.read(memory, range.start, &mut bytes)?;
    Ok(Box::new(Ready(bytes)))
}

/// A handle as the device's own type.
pub fn downcast<T: Any>(handle: &dyn Any) -> Result<&T> {
    handle.downcast_ref().ok_or_else(Error::foreign_handle)
}

/// The memory as the device's own type, if it has `size` bytes at `offset`.
pub fn within<T: Any>(memory: &Arc<dyn Memory>, offset: u64, size: u64) -> Result<&T> {
    let whole = memory.size();
    if offset.checked_add(size).is_none_or(|end| end > whole) {
        return Err(Error::Invalid(format!(
            "{size} bytes at {offset} are outside a memory of {whole}"
        )));
    }
    downcast(&**memory)
}

/// A range that runs backwards is longer than any memory.
pub fn length(range: &Range<u64>) -> u64 {
    range.end.checked_sub(range.start).unwrap_or(u64::MAX)
}

/// What warpweft's locks guard is whole between calls, so a panic on another thread does not spoil it.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
