//! Collects what kernels print, and their failed assertions.
//!
//! A kernel that prints is waited for, so that its output appears at once and in order. One that only
//! asserts is not: its log is read at the next wait or readback.

use std::sync::{Arc, Mutex};

use warpweft_backend::{Backend, Command, Memory, Transfer, lock};
use warpweft_ir::Kernel;
use warpweft_ir::log::{HEADER_WORDS, Log, Output};

use super::failures::Failures;
use crate::error::{Error, Place, Result};

/// The bytes for the output of one launch.
const PRINT_CAPACITY: u64 = 4 << 20;
/// The bytes for the first few failures.
const ASSERTION_CAPACITY: u64 = 4 << 10;

type Handler = Arc<dyn Fn(&str) + Send + Sync>;

/// Where a device's text goes.
#[derive(Clone, Default)]
pub(super) struct Printer(Arc<Mutex<Option<Handler>>>);

impl Printer {
    pub(super) fn set_handler(&self, handler: Handler) {
        *lock(&self.0) = Some(handler);
    }

    pub(super) fn print(&self, text: &str) {
        let handler = lock(&self.0).clone();
        match handler {
            Some(handler) => handler(text),
            None => print!("{text}"),
        }
    }
}

/// The log of one compiled program.
pub(crate) struct LogBuffer {
    pub(crate) memory: Arc<dyn Memory>,
    kernel: Arc<Kernel>,
    log: Log,
    pub(super) prints: bool,
}

impl LogBuffer {
    /// A log for `kernel`, if it prints or asserts.
    pub(crate) fn new(backend: &dyn Backend, kernel: &Arc<Kernel>) -> Result<Option<Arc<Self>>> {
        let Some(log) = kernel.log.clone() else {
            return Ok(None);
        };
        let prints = log.messages.iter().any(|message| !message.is_failure);
        let memory = backend.allocate(if prints {
            PRINT_CAPACITY
        } else {
            ASSERTION_CAPACITY
        })?;
        Ok(Some(Arc::new(Self {
            memory,
            kernel: kernel.clone(),
            log,
            prints,
        })))
    }

    /// Reads the log and empties it.
    fn take(&self, backend: &dyn Backend) -> Result<Output> {
        let mut words = vec![0_u32; HEADER_WORDS];
        backend.read(&self.memory, 0, bytemuck::cast_slice_mut(&mut words))?;
        if words.iter().all(|&word| word == 0) {
            return Ok(Output::default());
        }
        let capacity = self.memory.size() as usize / size_of::<u32>();
        words.resize((HEADER_WORDS + words[0] as usize).min(capacity), 0);
        backend.read(&self.memory, 0, bytemuck::cast_slice_mut(&mut words))?;
        let range = 0..size_of_val(words.as_slice()) as u64;
        backend.submit(&Command::Transfer(&Transfer::fill(&self.memory, range, &[0; 4])))?;
        Ok(warpweft_ir::with_default_float_modes(|| self.log.decode(&words)))
    }
}

/// The logs of one device.
#[derive(Default)]
pub(super) struct Logs {
    /// Those that may hold something. It stays locked while one is read or a launch that writes one is queued.
    unread: Mutex<Vec<Arc<LogBuffer>>>,
    pub(super) printer: Printer,
    pub(super) failures: Failures,
}

impl Logs {
    pub(super) fn new(printer: Printer) -> Self {
        Self {
            printer,
            ..Self::default()
        }
    }

    /// Calls `submit`, which queues work that writes to `logs`.
    pub(super) fn watch(
        &self,
        backend: &dyn Backend,
        logs: &[Arc<LogBuffer>],
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut unread = lock(&self.unread);
        for log in logs {
            if !unread.iter().any(|other| Arc::ptr_eq(other, log)) {
                unread.push(log.clone());
            }
        }
        let submitted = submit();
        // Without a bound, short-lived kernels that are never waited for would keep their logs for ever.
        let must_flush = unread.len() > 64 || logs.iter().any(|log| log.prints);
        drop(unread);
        if must_flush {
            submitted.and(self.flush(backend))
        } else {
            submitted
        }
    }

    /// Whether no log can hold anything.
    pub(super) fn are_read(&self) -> bool {
        lock(&self.unread).is_empty()
    }

    /// Prints what has been printed, and reports the first failed assertion or check.
    pub(super) fn flush(&self, backend: &dyn Backend) -> Result<()> {
        let (failed, logged) = (self.failures.take(backend), self.read(backend));
        match failed? {
            Some(failed) if !failed.is_logged || logged.is_ok() => Err(failed.error),
            _ => logged,
        }
    }

    fn read(&self, backend: &dyn Backend) -> Result<()> {
        let outputs: Vec<_> = lock(&self.unread)
            .drain(..)
            .map(|log| (log.take(backend), log))
            .collect();
        let mut outcome = Ok(());
        for (output, log) in outputs {
            outcome = outcome.and(output.and_then(|output| self.report(&log, output)));
        }
        outcome
    }

    fn report(&self, log: &LogBuffer, output: Output) -> Result<()> {
        let (failures, prints): (Vec<_>, Vec<_>) =
            output.entries.into_iter().partition(|entry| entry.is_failure);
        let mut text: String = prints.into_iter().map(|entry| entry.text).collect();
        if output.overflowed && log.prints {
            text += &format!("[kernel `{}` printed more than its log holds]\n", log.kernel.name);
        }
        if !text.is_empty() {
            self.printer.print(&text);
        }
        failures.into_iter().next().map_or(Ok(()), |failure| {
            Err(Error::Assertion {
                kernel: log.kernel.name.clone(),
                message: failure.text.trim_end().to_owned(),
                place: log.kernel.place(failure.span).map(Place::new),
            })
        })
    }
}
