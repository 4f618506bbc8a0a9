//! Times launches by the device's clock, without waiting for them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::{Call, Clock};
use crate::{Pending, Result};

/// Asking whether a time has arrived costs about as much as a launch, so it is done no more often than this.
const POLL_INTERVAL: Duration = Duration::from_micros(500);

/// How much work the host may have queued while trials go on. It is more than a frame's.
const LEAD: Duration = Duration::from_millis(20);

type Timestamp = Box<dyn Pending<u64>>;

/// The time of one launch.
pub(super) struct Lap {
    pub entrant: usize,
    pub duration: Duration,
    pub threads: u64,
}

#[derive(Default)]
pub(super) struct Stopwatch {
    running: VecDeque<(Lap, [Timestamp; 2])>,
    polled: Option<Instant>,
}

impl Stopwatch {
    pub fn time(&mut self, call: Call<'_>, entrant: usize, start: impl FnOnce() -> Result<()>) -> Result<()> {
        let before = call.clock.timestamp()?;
        start()?;
        let lap = Lap {
            entrant,
            duration: Duration::ZERO,
            threads: call.grid.count(),
        };
        // The launch is queued, so it must not seem to have failed.
        self.running
            .extend(call.clock.timestamp().map(|after| (lap, [before, after])));
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// The laps that have ended, or if it `waits` all of them.
    pub fn read(&mut self, waits: bool) -> Result<Vec<Lap>> {
        let mut laps = Vec::new();
        if self.is_idle() || (!waits && self.polled.is_some_and(|at| at.elapsed() < POLL_INTERVAL)) {
            return Ok(laps);
        }
        self.polled = Some(Instant::now());
        while let Some((lap, [start, end])) =
            self.running.pop_front_if(|(_, [_, end])| waits || end.is_ready())
        {
            let duration = Duration::from_nanos(end.wait()?.saturating_sub(start.wait()?));
            laps.push(Lap { duration, ..lap });
        }
        Ok(laps)
    }
}

/// Keeps the host from queueing all of a program's launches before the first has been timed. The device always
/// has work, so no launch runs later for it.
#[derive(Default)]
pub(super) struct Pacer {
    marks: VecDeque<Timestamp>,
    since_mark: Duration,
}

impl Pacer {
    /// Notes a launch that takes about this long.
    pub fn pace(&mut self, clock: &dyn Clock, duration: Duration) -> Result<()> {
        self.since_mark += duration;
        if self.since_mark < LEAD / 2 {
            return Ok(());
        }
        self.since_mark = Duration::ZERO;
        let mut mark = clock.timestamp()?;
        // Asking starts what is queued before it.
        mark.is_ready();
        self.marks.push_back(mark);
        if self.marks.len() > 2 {
            self.marks.pop_front().map(|oldest| oldest.wait()).transpose()?;
        }
        Ok(())
    }
}
