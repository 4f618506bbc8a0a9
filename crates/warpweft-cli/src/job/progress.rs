//! A progress bar that follows the device, not the queue.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use warpweft::{Device, Pending};

/// Shorter jobs show no bar.
const DELAY: Duration = Duration::from_millis(500);

/// The fewest and the most launches between two fences. Waiting for the earlier fence keeps the device busy meanwhile.
const SPACING: (u64, u64) = (64, 4096);

/// A fence costs as much as several small launches, so they are spaced further apart while they come faster than this.
const INTERVAL: Duration = Duration::from_millis(10);

/// Counts launches. The default shows nothing.
#[derive(Default)]
pub struct Progress(Option<Shown>);

struct Shown {
    bar: ProgressBar,
    /// When the bar is to appear, until it has.
    due: Option<Instant>,
    fence: Option<Pending<()>>,
    /// The launches that had been queued at the latest fence, and when that was.
    fenced: (u64, Instant),
    spacing: u64,
}

impl Progress {
    /// A bar on standard error, if that is a terminal.
    pub fn of(launches: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} launches, {eta} left");
        let bar = ProgressBar::with_draw_target(Some(launches), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self(Some(Shown {
            bar,
            due: Some(Instant::now() + DELAY),
            fence: None,
            fenced: (0, Instant::now()),
            spacing: SPACING.0,
        }))
    }

    pub(super) fn advance(&mut self, device: &Device, launches: u64) -> Result<()> {
        let Some(shown) = &mut self.0 else {
            return Ok(());
        };
        if shown.due.take_if(|due| Instant::now() >= *due).is_some() {
            shown.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        shown.bar.inc(launches);
        let queued = shown.bar.position();
        if queued - shown.fenced.0 < shown.spacing {
            return Ok(());
        }
        if let Some(earlier) = shown.fence.replace(device.fence()?) {
            earlier.wait()?;
            shown.spacing = match shown.fenced.1.elapsed() < INTERVAL {
                true => (shown.spacing * 2).min(SPACING.1),
                false => (shown.spacing / 2).max(SPACING.0),
            };
        }
        shown.fenced = (queued, Instant::now());
        Ok(())
    }
}
