//! Hands out a launch's units, and knows when no core is at work on them any more.
//!
//! Helpers use memory that the caller only lends, so the caller must outwait them whoever panics.

use std::any::Any;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use warpweft_backend::lock;

/// How long the caller watches the last helpers before it sleeps.
const SPIN_TIME: Duration = Duration::from_micros(50);

/// A claim takes what is left over `divisor`, and no fewer units than `least`.
#[derive(Clone, Copy)]
pub(super) struct ClaimSize {
    pub least: u64,
    pub divisor: u64,
}

impl ClaimSize {
    pub const ONE: Self = Self {
        least: 1,
        divisor: u64::MAX,
    };
}

pub(super) struct Progress {
    units: u64,
    claim_size: ClaimSize,
    /// Units are claimed in order, so a group that waits for an earlier one never waits for ever.
    claimed: AtomicU64,
    finished: AtomicU64,
    first_panic: Mutex<Option<Box<dyn Any + Send>>>,
    caller: Thread,
}

/// One core's ranges of units. They count as finished once its work has returned.
pub(super) struct Claims<'a> {
    progress: &'a Progress,
    held: u64,
}

impl Progress {
    /// For a launch that this thread will [lead](Self::lead).
    pub fn new(units: u64, claim_size: ClaimSize) -> Self {
        Self {
            units,
            claim_size,
            claimed: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            first_panic: Mutex::new(None),
            caller: thread::current(),
        }
    }

    /// Does `work`, which claims until nothing is left, and waits for the helpers. Only then does a panic of
    /// its own or of theirs go on.
    pub fn lead(&self, work: impl FnOnce(&mut Claims<'_>)) {
        self.take_part(work);
        let waiting_since = Instant::now();
        while self.finished.load(Ordering::Acquire) < self.units {
            if waiting_since.elapsed() < SPIN_TIME {
                std::hint::spin_loop()
            } else {
                thread::park()
            }
        }
        let first_panic = lock(&self.first_panic).take();
        if let Some(panic) = first_panic {
            panic::resume_unwind(panic);
        }
    }

    /// Does `work` on a thread other than the caller's. It never unwinds.
    pub fn help(&self, work: impl FnOnce(&mut Claims<'_>)) {
        if self.take_part(work) {
            self.caller.unpark();
        }
    }

    /// Returns whether this finished the launch.
    fn take_part(&self, work: impl FnOnce(&mut Claims<'_>)) -> bool {
        let mut claims = Claims {
            progress: self,
            held: 0,
        };
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| work(&mut claims))) {
            lock(&self.first_panic).get_or_insert(panic);
            claims.abandon();
        }
        let held = claims.held;
        held > 0 && self.finished.fetch_add(held, Ordering::AcqRel) + held == self.units
    }
}

impl Claims<'_> {
    pub fn holds_any(&self) -> bool {
        self.held > 0
    }

    /// Takes all that is left of a launch that has failed, so that nobody runs it.
    pub fn abandon(&mut self) {
        let Progress { units, claimed, .. } = self.progress;
        self.hold(claimed.fetch_max(*units, Ordering::Relaxed), *units);
    }

    /// Counts the units that exist of a range that has been claimed.
    fn hold(&mut self, first: u64, end: u64) -> Range<u64> {
        let units = first..end.min(self.progress.units);
        self.held += units.end.saturating_sub(units.start);
        units
    }
}

impl Iterator for Claims<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let Progress {
            units,
            claim_size,
            claimed,
            ..
        } = self.progress;
        let left = units.saturating_sub(claimed.load(Ordering::Relaxed));
        let count = (left / claim_size.divisor).max(claim_size.least);
        let first = claimed.fetch_add(count, Ordering::Relaxed);
        Some(self.hold(first, first + count)).filter(|units| !units.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::AtomicBool;

    use super::*;

    fn message_of(lead: impl FnOnce()) -> &'static str {
        let panic = panic::catch_unwind(AssertUnwindSafe(lead)).expect_err("the panic reaches the caller");
        *panic.downcast().unwrap()
    }

    #[test]
    fn a_caller_that_panics_outwaits_its_helpers() {
        let progress = Progress::new(100, ClaimSize::ONE);
        let (has_claimed, helper_is_done) = (Barrier::new(2), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                progress.help(|claims| {
                    assert_eq!(claims.next(), Some(0..1));
                    has_claimed.wait();
                    while progress.finished.load(Ordering::Acquire) < 99 {
                        thread::yield_now();
                    }
                    assert_eq!(claims.next(), None);
                    thread::sleep(Duration::from_millis(20));
                    helper_is_done.store(true, Ordering::Relaxed);
                });
            });
            has_claimed.wait();
            assert_eq!(message_of(|| progress.lead(|_| panic!("caller"))), "caller");
            assert!(helper_is_done.load(Ordering::Relaxed));
        });
    }

    #[test]
    fn a_helper_that_panics_fails_the_launch_on_the_caller() {
        let progress = Progress::new(100, ClaimSize::ONE);
        let has_claimed = Barrier::new(2);
        thread::scope(|scope| {
            scope.spawn(|| {
                progress.help(|claims| {
                    claims.next();
                    has_claimed.wait();
                    panic!("helper");
                });
            });
            has_claimed.wait();
            assert_eq!(
                message_of(|| progress.lead(|claims| claims.for_each(drop))),
                "helper"
            );
        });
    }
}
