//! Timestamps from events.

use std::sync::{Arc, Mutex};

use warpweft_backend::{Pending, Result, lock};

use crate::driver::{Event, Stream};

/// The driver gives intervals as an `f32` of milliseconds, which up to here resolves a few nanoseconds.
const ANCHOR_SPACING_MS: f32 = 50.0;

/// Measures each event from a recent one, so that the clock stays fine however long it runs.
pub struct Clock {
    /// An event that has been reached, and its time in nanoseconds.
    anchor: Mutex<(Event, u64)>,
}

impl Clock {
    pub fn start(stream: &Stream) -> Result<Arc<Self>> {
        let origin = timed_event(stream)?;
        origin.wait()?;
        Ok(Arc::new(Self {
            anchor: Mutex::new((origin, 0)),
        }))
    }

    pub fn on<'a>(self: &'a Arc<Self>, stream: &'a Stream, is_stopped: bool) -> impl warpweft_backend::Clock {
        StreamClock {
            clock: self,
            stream,
            is_stopped,
        }
    }

    pub fn read(self: &Arc<Self>, stream: &Stream) -> Result<Box<dyn Pending<u64>>> {
        Ok(Box::new(Reading {
            event: timed_event(stream)?,
            clock: self.clone(),
        }))
    }
}

struct StreamClock<'a> {
    clock: &'a Arc<Clock>,
    stream: &'a Stream,
    is_stopped: bool,
}

impl warpweft_backend::Clock for StreamClock<'_> {
    fn is_running(&self) -> bool {
        // The application may be capturing a stream that it has lent.
        !self.is_stopped && self.stream.is_captured() == Ok(false)
    }

    fn timestamp(&self) -> Result<Box<dyn Pending<u64>>> {
        self.clock.read(self.stream)
    }
}

fn timed_event(stream: &Stream) -> Result<Event> {
    let event = Event::new(stream.context(), true)?;
    event.record(stream)?;
    Ok(event)
}

struct Reading {
    event: Event,
    clock: Arc<Clock>,
}

impl Pending<u64> for Reading {
    fn is_ready(&mut self) -> bool {
        self.event.is_reached()
    }

    fn wait(self: Box<Self>) -> Result<u64> {
        let Self { event, clock } = *self;
        event.wait()?;
        let mut anchor = lock(&clock.anchor);
        let elapsed = event.milliseconds_since(&anchor.0)?;
        let time = anchor
            .1
            .saturating_add_signed((f64::from(elapsed) * 1e6).round() as i64);
        if elapsed.abs() > ANCHOR_SPACING_MS {
            *anchor = (event, time);
        }
        Ok(time)
    }
}
