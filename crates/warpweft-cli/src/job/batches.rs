//! Runs the repetitions of a step in recorded batches, where they are all alike.

use anyhow::Result;
use warpweft::Recording;

use super::{Progress, Session, Step};

/// Preparing a recording costs about as much as running it three times step by step.
const FEWEST_REPLAYS: u64 = 8;
const FEWEST_LAUNCHES: u64 = 128;

/// The most launches in a batch. A longer repetition has loops of its own to record.
const LONGEST_BATCH: u64 = 1024;

/// Some repetitions, after which every name stands for what it did before them.
struct Batch {
    recording: Recording,
    repetitions: u64,
    launches: u64,
}

impl Session {
    /// Runs some of the `left` repetitions of a step, and gives how many. Its first has taken `launches`.
    pub(super) fn run_batches(
        &mut self,
        step: &Step,
        left: u64,
        launches: u64,
        progress: &mut Progress,
    ) -> Result<u64> {
        let total = launches.saturating_mul(left);
        if total < FEWEST_LAUNCHES || launches > LONGEST_BATCH || !self.may_record(step) {
            return Ok(0);
        }
        // This balances what preparing a launch costs against what starting a replay does.
        let wanted = total.isqrt().min(LONGEST_BATCH) / launches;
        let most = (left / FEWEST_REPLAYS).min(2 * LONGEST_BATCH / launches);
        let Some(batch) = self.record_batch(step, wanted, most) else {
            return Ok(0);
        };
        let replays = left / batch.repetitions;
        for _ in 0..replays {
            batch.recording.replay()?;
            self.launched += batch.launches;
            progress.advance(&self.device, batch.launches)?;
        }
        Ok(replays * batch.repetitions)
    }

    /// Only a GPU gains. Elsewhere each step runs by itself, and so has its own progress, findings and failures.
    fn may_record(&self, step: &Step) -> bool {
        let saves = !self.job.skips_saves && step.saves_anything();
        !self.is_recording && step.index.is_none() && !saves && self.device.info().kind.is_gpu()
    }

    /// Gives none if the step needs the host, as it does to read a counter, or if it fails. Either way it then runs
    /// as usual, which reports a fault at its own place and time.
    fn record_batch(&mut self, step: &Step, wanted: u64, most: u64) -> Option<Batch> {
        let (start, resources) = (self.position.clone(), self.resources.clone());
        let (device, launched) = (self.device.clone(), self.launched);
        let mut period = None;
        self.is_recording = true;
        let recording = device.record(|| {
            period = (1..=most)
                .map_while(|count| {
                    self.queue_repetition(step, &mut Progress::default()).ok()?;
                    Some((count, self.position == start))
                })
                .find_map(|(count, is_back)| (is_back && count >= wanted.min(most / 2)).then_some(count));
            Ok(())
        });
        let launches = self.launched - launched;
        (self.position, self.resources) = (start, resources);
        (self.is_recording, self.launched) = (false, launched);
        Some(Batch {
            recording: recording.ok()?,
            repetitions: period?,
            launches,
        })
    }
}
