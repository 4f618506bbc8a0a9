//! A progress bar that counts kernels, since one file of a library may hold thousands.

use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Shorter work shows no bar.
const DELAY: Duration = Duration::from_millis(500);

/// On standard error, if that is a terminal. The total grows as files are read, and the bar goes when this does.
pub struct Progress {
    bar: ProgressBar,
    appearance: Once,
}

impl Progress {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} kernels, {msg}{elapsed}");
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
        Self {
            bar: bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
            appearance: Once::new(),
        }
    }

    pub(super) fn expect_kernels(&self, count: usize) {
        self.bar.inc_length(count as u64);
    }

    pub(super) fn finish_kernel(&self) {
        self.appear_when_due();
        self.bar.inc(1);
    }

    pub(super) fn count_files(&self, done: usize, all: usize) {
        self.appear_when_due();
        self.bar.set_message(format!("{done}/{all} files, "));
    }

    /// Takes the bar away while `print` runs.
    pub(super) fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    fn appear_when_due(&self) {
        if self.bar.elapsed() >= DELAY {
            (self.appearance).call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
    }
}
