//! Counts the memory that histories take. Linux grants more than it has and then kills the process, so an
//! allocation that succeeds proves nothing, and the system is asked as they grow.

use warpweft_backend::{Error, Result};

/// How many bytes may be taken before the system is asked again.
const STEP: u64 = 16 << 20;

/// What is left for the rest of the program.
const RESERVE: u64 = 4 * STEP;

pub struct Budget {
    taken: u64,
    spare_memory: fn() -> u64,
}

impl Budget {
    pub fn new() -> Self {
        Self {
            taken: 0,
            spare_memory,
        }
    }

    /// An empty vector with room for exactly `count` items.
    pub fn vector<T>(&mut self, count: usize) -> Result<Vec<T>> {
        self.take(count * size_of::<T>())?;
        let mut items = Vec::new();
        items.try_reserve_exact(count).map_err(|_| self.exhausted())?;
        Ok(items)
    }

    fn take(&mut self, bytes: usize) -> Result<()> {
        let steps = self.taken / STEP;
        self.taken += bytes as u64;
        match self.taken / STEP > steps && (self.spare_memory)() < RESERVE {
            true => Err(self.exhausted()),
            false => Ok(()),
        }
    }

    pub fn exhausted(&self) -> Error {
        Error::OutOfMemory { size: self.taken }
    }
}

#[cfg(target_os = "linux")]
fn spare_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else {
        return u64::MAX;
    };
    system.refresh_memory();
    if system.total_memory() == 0 {
        return u64::MAX;
    }
    // A container's free memory leaves out the file cache, which gives way.
    let in_container = system
        .cgroup_limits()
        .map(|limits| limits.total_memory.saturating_sub(limits.rss) + limits.free_swap);
    (system.available_memory() + system.free_swap()).min(in_container.unwrap_or(u64::MAX))
}

#[cfg(not(target_os = "linux"))]
fn spare_memory() -> u64 {
    u64::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn histories_stop_growing_when_the_system_has_no_more() {
        let mut full = Budget {
            taken: 0,
            spare_memory: || RESERVE - 1,
        };
        assert!(full.take(STEP as usize - 1).is_ok());
        assert!(matches!(full.take(1), Err(Error::OutOfMemory { size: STEP })));
        assert!(Budget::new().take(STEP as usize).is_ok());
    }
}
