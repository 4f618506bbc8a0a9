//! Work that is recorded once and replayed as one.

mod run;
mod sequence;
mod step;

use std::cell::RefCell;
use std::fmt;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use warpweft_backend::{Command, lock};

use self::sequence::{Entry, Sequence, Until};
use self::step::Step;
use super::Device;
use crate::derivatives;
use crate::error::{Error, Result};
use crate::launch::{Program, check_device};
use crate::resource::{Buffer, LiveUniform};

thread_local! {
    /// The recordings that this thread is making, the innermost last.
    static OPEN: RefCell<Vec<(Device, Vec<Entry>)>> = const { RefCell::new(Vec::new()) };
}

/// Adds a command to the recording that this thread is making on `device`, if there is one.
pub(super) fn capture(
    device: &Device,
    command: &Command<'_>,
    program: Option<&Arc<Program>>,
    live_uniforms: &[LiveUniform],
) -> bool {
    with_open_entries(device, |entries| {
        entries.extend(Step::new(command, program, live_uniforms).map(Entry::Step))
    })
}

fn with_open_entries(device: &Device, action: impl FnOnce(&mut Vec<Entry>)) -> bool {
    // A thread's locals are gone while their destructors run, and it is then recording nothing.
    let found = OPEN.try_with(|open| {
        let mut open = open.borrow_mut();
        open.iter_mut()
            .rfind(|(recorded, _)| recorded == device)
            .map(|(_, entries)| action(entries))
    });
    matches!(found, Ok(Some(())))
}

/// Closes the innermost recording, even if the recorded code panics.
struct Open;

impl Drop for Open {
    fn drop(&mut self) {
        let _closed = OPEN.with_borrow_mut(Vec::pop);
    }
}

impl Device {
    /// Records the launches, fills, copies and uploads that `work` gives this device from this thread,
    /// instead of running them.
    ///
    /// Resources are made at once as usual. Waiting or reading back inside `work` is an error.
    pub fn record(&self, work: impl FnOnce() -> Result<()>) -> Result<Recording> {
        OPEN.with_borrow_mut(|open| open.push((self.clone(), Vec::new())));
        let open = Open;
        work()?;
        let mut entries = Vec::new();
        with_open_entries(self, |recorded| entries = std::mem::take(recorded));
        drop(open);
        Ok(Recording {
            device: self.clone(),
            length: entries.len(),
            sequence: Mutex::new(Sequence::new(self, entries)?),
        })
    }

    pub(crate) fn is_recording(&self) -> bool {
        with_open_entries(self, |_| ())
    }

    /// Returns whether a recording has taken a `stop_gradient`.
    pub(crate) fn capture_stop(&self, part: &derivatives::Part) -> bool {
        with_open_entries(self, |entries| entries.push(Entry::StopGradient(part.clone())))
    }

    pub(crate) fn refuse_while_recording(&self, action: &str) -> Result<()> {
        if self.is_recording() {
            return Err(Error::argument(format!(
                "cannot {action} inside `Device::record`, where nothing runs until the recording is replayed"
            )));
        }
        Ok(())
    }
}

/// A sequence of work that runs as one: on `cuda`, a graph. See [`Device::record`].
///
/// It keeps its resources alive, and sees their contents as they are at each replay. So it does the values
/// of [`Uniform`](crate::Uniform)s. Any other argument, and what a [`Slot`](crate::Slot) held, is as it was
/// when recorded.
pub struct Recording {
    device: Device,
    length: usize,
    sequence: Mutex<Sequence>,
}

impl Recording {
    /// Queues the recorded work.
    pub fn replay(&self) -> Result<()> {
        let mut sequence = lock(&self.sequence);
        if with_open_entries(&self.device, |entries| entries.extend(sequence.entries())) {
            return Ok(());
        }
        sequence.replay(&self.device)
    }

    /// Queues the recorded work to run again and again, until `done` is not zero after a round, or for `limit` rounds.
    ///
    /// `done` is a buffer of one element, which the work writes. What it holds before the first round does not matter.
    /// A Rust kernel that panics ends the loop too. On `cuda` the GPU decides by itself, unless rounds print or are
    /// timed; otherwise the host reads `done` after each round. The call can itself be recorded.
    pub fn replay_until(&self, done: &Buffer<u32>, limit: u32) -> Result<()> {
        check_device(done.resource(), &self.device, "the buffer that ends the loop")?;
        if done.len() != 1 {
            return Err(Error::argument(format!(
                "the buffer that ends a loop has one element, not {}; `slice` gives one of a longer buffer",
                done.len()
            )));
        }
        let Some(limit) = NonZeroU32::new(limit) else {
            return Ok(());
        };
        let flag = done.resource().binding();
        let (until, mut sequence) = (Until { flag, limit }, lock(&self.sequence));
        let record = |entries: &mut Vec<_>| entries.push(Entry::Loop(sequence.entries(), until.clone()));
        if with_open_entries(&self.device, record) {
            return Ok(());
        }
        sequence.repeat(&self.device, &until)
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("device", &self.device)
            .field("steps", &self.length)
            .finish()
    }
}
