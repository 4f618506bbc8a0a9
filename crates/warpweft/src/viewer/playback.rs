//! A window's clock, which can be paused and restarted, and the frame time that it shows.

use std::time::{Duration, Instant};

/// The shown frame time is the mean over this long.
const AVERAGING: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Playback {
    pub is_paused: bool,
    index: u32,
    time: Duration,
    /// When the last frame was drawn, unless the clock has stood still since.
    last_tick: Option<Instant>,
}

impl Playback {
    /// Starts a frame: its number, its time, and the time since the one before.
    pub fn tick(&mut self) -> (u32, Duration, Duration) {
        let now = Instant::now();
        let step = self.last_tick.map_or(Duration::ZERO, |last| now - last);
        self.last_tick = (!self.is_paused).then_some(now);
        self.time += step;
        let index = self.index;
        self.index = index.saturating_add(1);
        (index, self.time, step)
    }

    pub fn toggle_pause(&mut self) {
        self.is_paused = !self.is_paused;
        self.last_tick = None;
    }

    pub fn restart(&mut self) {
        *self = Self {
            is_paused: self.is_paused,
            ..Self::default()
        };
    }
}

#[derive(Default)]
pub(super) struct FrameTimes {
    pub mean: Duration,
    total: Duration,
    count: u32,
    next_mean: Option<Instant>,
}

impl FrameTimes {
    pub fn add(&mut self, time: Duration) {
        self.total += time;
        self.count += 1;
        let now = Instant::now();
        if self.next_mean.is_none_or(|due| now >= due) {
            *self = Self {
                mean: self.total / self.count,
                next_mean: Some(now + AVERAGING),
                ..Self::default()
            };
        }
    }
}
