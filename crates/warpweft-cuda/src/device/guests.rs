//! The application's memory and streams.
//!
//! While a thread has lent a stream, a launch on nothing but the application's memory goes straight there, and costs
//! no more than one of the application's own. Any other command *joins* the lent streams: the device's stream waits
//! for them, and they wait for it when they are given back.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use warpweft_backend::{Command, Memory, Owner, Result, Threads, lock};

use super::operation::Sink;
use crate::driver::{Allocation, DeviceAddress, Event, Stream};

thread_local! {
    /// The streams that this thread has lent, the innermost last.
    static LOANS: RefCell<Vec<Loan>> = const { RefCell::new(Vec::new()) };
}

struct Loan {
    device: *const Guests,
    stream: Stream,
    is_joined: bool,
}

/// Ends the innermost loan, even if its user panics.
struct Lent<'a>(&'a Stream);

impl Lent<'_> {
    fn end(&self) -> Result<()> {
        match LOANS.with_borrow_mut(Vec::pop) {
            Some(loan) if loan.is_joined => loan.stream.follow(self.0),
            _ => Ok(()),
        }
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.end().ok();
    }
}

/// What one device knows of the work that it shares with the application.
pub struct Guests {
    stream: Arc<Stream>,
    /// Whether the application has ever lent memory or a stream. Until then, commands have nothing to look for.
    has_any: AtomicBool,
    /// Whether a launch on a lent stream may still be running.
    has_work_outside: Mutex<bool>,
    /// Whether the device's stream has used borrowed memory outside a loan. No launch may overtake it then.
    has_work_inside: AtomicBool,
    /// The owners of memory that has been dropped, each with the end of its last use.
    retired: Mutex<VecDeque<(Event, Owner)>>,
}

impl Guests {
    pub fn new(stream: &Arc<Stream>) -> Arc<Self> {
        Arc::new(Self {
            stream: stream.clone(),
            has_any: AtomicBool::new(false),
            has_work_outside: Mutex::new(false),
            has_work_inside: AtomicBool::new(false),
            retired: Mutex::default(),
        })
    }

    /// Comes before any memory or stream is taken.
    pub fn admit(&self) {
        self.has_any.store(true, Ordering::Relaxed);
    }

    pub fn has_any(&self) -> bool {
        self.has_any.load(Ordering::Relaxed)
    }

    /// # Safety
    ///
    /// The stream belongs to the device's context, and lives until this returns.
    pub unsafe fn lend<T>(&self, stream: *mut c_void, work: impl FnOnce() -> T) -> Result<T> {
        self.admit();
        let loan = Loan {
            device: self,
            // SAFETY: the loan is over when this returns.
            stream: unsafe { Stream::borrowed(self.stream.context(), stream) },
            is_joined: false,
        };
        LOANS.with_borrow_mut(|loans| loans.push(loan));
        let lent = Lent(&self.stream);
        let outcome = work();
        std::mem::ManuallyDrop::new(lent).end().map(|()| outcome)
    }

    /// Has `submit` queue a command on the lent stream, if it can go there.
    pub fn submit_outside(
        &self,
        command: &Command<'_>,
        submit: impl FnOnce(&Outside<'_>) -> Result<()>,
    ) -> Option<Result<()>> {
        let Command::Launch(launch) = command else {
            return None;
        };
        let needs_nothing = |memory| as_borrowed(memory).is_some_and(|borrowed| borrowed.owner.is_none());
        if !matches!(launch.threads, Threads::Direct(_))
            || !launch
                .bindings
                .iter()
                .all(|binding| needs_nothing(&binding.memory))
            || self.has_work_inside.load(Ordering::Relaxed)
        {
            return None;
        }
        let outcome = LOANS.try_with(|loans| {
            let loans = loans.borrow();
            let mut own = loans.iter().filter(|loan| std::ptr::eq(loan.device, self));
            let only = own
                .next()
                .filter(|loan| !loan.is_joined && own.next().is_none())?;
            let outcome = submit(&Outside {
                lent: &only.stream,
                own: &self.stream,
            });
            *lock(&self.has_work_outside) = true;
            Some(outcome)
        });
        outcome.ok().flatten()
    }

    /// Comes before each command on the device's stream.
    pub fn join(&self, uses_borrowed_memory: bool) -> Result<()> {
        let joined = LOANS.try_with(|loans| {
            let (mut loans, mut is_lent) = (loans.borrow_mut(), false);
            for loan in loans.iter_mut().filter(|loan| std::ptr::eq(loan.device, self)) {
                if !loan.is_joined {
                    self.stream.follow(&loan.stream)?;
                }
                (loan.is_joined, is_lent) = (true, true);
            }
            Result::Ok(is_lent)
        });
        // A thread's locals are gone while their destructors run, and it has then lent nothing.
        if !joined.unwrap_or(Ok(false))? && uses_borrowed_memory {
            self.has_work_inside.store(true, Ordering::Relaxed);
            self.wait_for_work_outside()?;
        }
        Ok(())
    }

    /// The streams that were lent may be gone by now, so this waits for all.
    pub fn wait_for_work_outside(&self) -> Result<()> {
        let mut has_work = lock(&self.has_work_outside);
        if std::mem::take(&mut *has_work) {
            self.stream.context().wait()?;
        }
        Ok(())
    }

    /// Drops the owners of the memory that the GPU has finished with.
    pub fn release_owners(&self) {
        let mut retired = lock(&self.retired);
        let count = retired.iter().take_while(|(used, _)| used.is_reached()).count();
        let released: Vec<_> = retired.drain(..count).collect();
        // An owner's drop may run any code.
        drop(retired);
        drop(released);
    }

    fn retire(&self, owner: Owner) {
        let used = Event::new(self.stream.context(), false);
        match used.and_then(|used| used.record(&self.stream).map(|()| used)) {
            Ok(used) => lock(&self.retired).push_back((used, owner)),
            Err(_) => drop(self.stream.wait()),
        }
        self.release_owners();
    }
}

impl Drop for Guests {
    fn drop(&mut self) {
        if !lock(&self.retired).is_empty() {
            self.stream.wait().ok();
        }
    }
}

/// A lent stream, as the place for a launch.
pub struct Outside<'a> {
    lent: &'a Stream,
    own: &'a Stream,
}

impl Sink for Outside<'_> {
    fn stream(&self) -> &Stream {
        self.lent
    }

    fn await_upload(&self) -> Result<()> {
        self.lent.follow(self.own)
    }

    fn keep(&self, _scratch: Allocation) {
        // It is freed in the order of the device's stream. A failure has lost the device, as the next wait says.
        self.own.follow(self.lent).ok();
    }
}

/// Device memory of the application's.
pub struct Borrowed {
    pub address: DeviceAddress,
    pub size: u64,
    pub owner: Option<Owner>,
    pub device: Arc<Guests>,
}

impl Memory for Borrowed {
    fn size(&self) -> u64 {
        self.size
    }

    fn address(&self) -> Option<u64> {
        Some(self.address)
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        if let Some(owner) = self.owner.take() {
            self.device.retire(owner);
        }
    }
}

pub fn as_borrowed(memory: &Arc<dyn Memory>) -> Option<&Borrowed> {
    (&**memory as &dyn std::any::Any).downcast_ref()
}

pub fn uses_borrowed_memory(command: &Command<'_>) -> bool {
    command.memories().any(|memory| as_borrowed(memory).is_some())
}
