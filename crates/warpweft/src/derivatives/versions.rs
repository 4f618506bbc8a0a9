//! What a memory held at some time. It is copied only when it is about to be overwritten.

use std::sync::{Arc, Mutex};

use warpweft_backend::{self as backend, Command, Memory, Transfer, lock};

use crate::{Device, DeviceKind, Result};

/// Names a memory while a handle to it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct MemoryId(usize);

impl MemoryId {
    pub fn of(memory: &Arc<dyn Memory>) -> Self {
        Self(Arc::as_ptr(memory).addr())
    }
}

/// Gives a tape its memory, and counts it.
#[derive(Default)]
pub(super) struct Pool(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    held: u64,
    peak: u64,
    /// Memory that was given back. Most of what a tape saves has the size of something that it has just dropped.
    spare: Vec<Arc<dyn Memory>>,
}

/// Memory from a [`Pool`], with whatever it held last.
pub(super) struct Loan {
    pub memory: Arc<dyn Memory>,
    pool: Arc<Pool>,
}

impl Pool {
    pub fn lend(self: &Arc<Self>, device: &Device, size: u64) -> Result<Loan> {
        let mut counts = lock(&self.0);
        let memory = match counts.spare.iter().rposition(|memory| memory.size() == size) {
            Some(position) => counts.spare.swap_remove(position),
            None => {
                counts.spare.clear();
                unset_memory(device, size)?
            }
        };
        counts.held += size;
        counts.peak = counts.peak.max(counts.held);
        Ok(Loan {
            memory,
            pool: self.clone(),
        })
    }

    pub fn held(&self) -> u64 {
        lock(&self.0).held
    }

    pub fn peak(&self) -> u64 {
        lock(&self.0).peak
    }

    pub fn free_spare(&self) {
        lock(&self.0).spare.clear();
    }

    pub fn copy_of(self: &Arc<Self>, device: &Device, memory: &Arc<dyn Memory>) -> Result<Loan> {
        let copy = self.lend(device, memory.size())?;
        copy_whole(device, memory, &copy.memory)?;
        Ok(copy)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut counts = lock(&self.pool.0);
        counts.held -= self.memory.size();
        counts.spare.push(self.memory.clone());
    }
}

/// Memory that its user overwrites. On `checked` it holds NaNs, so that a word which is missed shows.
pub(super) fn unset_memory(device: &Device, size: u64) -> Result<Arc<dyn Memory>> {
    let memory = device.backend().allocate_unset(size)?;
    if device.info().kind == DeviceKind::Checked && size > 0 {
        let fill = Transfer::fill(&memory, 0..size, &[u8::MAX]);
        device.backend().submit(&Command::Transfer(&fill))?;
    }
    Ok(memory)
}

/// A copy that no tape sees.
pub(super) fn copy_whole(
    device: &Device,
    from: &Arc<dyn Memory>,
    to: &Arc<dyn Memory>,
) -> backend::Result<()> {
    if from.size() == 0 {
        return Ok(());
    }
    device.backend().submit(&Command::Transfer(&Transfer::Copy {
        from: from.clone(),
        range: 0..from.size(),
        to: to.clone(),
        offset: 0,
    }))
}

pub(super) struct Version(Mutex<Place>);

enum Place {
    /// In the memory itself, still.
    Original(Arc<dyn Memory>, Arc<Pool>),
    Copy(Loan),
}

impl Version {
    pub fn present(memory: &Arc<dyn Memory>, pool: &Arc<Pool>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Place::Original(memory.clone(), pool.clone()))))
    }

    pub fn in_copy(copy: Loan) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Place::Copy(copy))))
    }

    pub fn memory(&self) -> Arc<dyn Memory> {
        match &*lock(&self.0) {
            Place::Original(memory, _) | Place::Copy(Loan { memory, .. }) => memory.clone(),
        }
    }

    pub fn is_copy(&self) -> bool {
        matches!(*lock(&self.0), Place::Copy(_))
    }

    /// Moves out of the original.
    pub fn save(&self, device: &Device) -> Result<()> {
        let mut place = lock(&self.0);
        if let Place::Original(memory, pool) = &*place {
            *place = Place::Copy(pool.copy_of(device, memory)?);
        }
        Ok(())
    }
}
