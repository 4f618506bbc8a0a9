//! A program's say over the trials in which a device finds each hot kernel's fastest schedule.

pub use warpweft_backend::Trials;

use super::Device;

impl Device {
    /// Whether this device times several schedules on the launches of a hot kernel. An interpreter does not.
    pub fn trials(&self) -> Trials {
        self.backend()
            .referee()
            .map_or(Trials::Off, |referee| referee.trials())
    }

    /// Sets the [`trials`](Self::trials) for every handle to this device, in place of `WARPWEFT_TRIALS`.
    pub fn set_trials(&self, trials: Trials) {
        if let Some(referee) = self.backend().referee() {
            referee.set_trials(trials);
        }
    }

    /// Calls `work` until every kernel that it launches has its fastest schedule, waiting for the compiler as needed.
    ///
    /// The launches are real ones, so `work` is a step of the program, or something that may be done again. That takes
    /// about 100 launches of each kernel, or a few if the disk cache remembers its trials. `work` is called at least
    /// once, and must keep its kernels from one call to the next.
    pub fn finish_trials<E>(&self, mut work: impl FnMut() -> Result<(), E>) -> Result<(), E> {
        /// Work that makes new kernels each time would go on for ever.
        const MOST_CALLS: usize = 1000;
        let Some(referee) = self.backend().referee() else {
            return work();
        };
        referee.blocking(|| {
            for _ in 0..MOST_CALLS {
                let before = referee.launches_on_trial();
                work()?;
                if referee.launches_on_trial() == before {
                    break;
                }
            }
            Ok(())
        })
    }
}
