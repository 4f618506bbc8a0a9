//! What users record and differentiate.

use std::fmt;

use super::recorder::Recorder;
use super::shadows::Mode;
use super::subjects::{Constant, Subject};
use super::watch::{self, Watching};
use super::{Derivatives, Differentiable};
use crate::{Device, Result};

impl Device {
    /// Starts a [`Tape`]: say what it tracks, and then record work.
    pub fn tape(&self) -> TapeBuilder {
        TapeBuilder {
            device: self.clone(),
            subjects: Vec::new(),
            budget: None,
        }
    }
}

/// A tape that is yet to be recorded.
#[must_use]
pub struct TapeBuilder {
    device: Device,
    pub(super) subjects: Vec<Subject>,
    budget: Option<u64>,
}

impl TapeBuilder {
    /// Takes derivatives with respect to `input`, as it is before the work. All else counts as constant.
    pub fn track(mut self, input: impl Differentiable) -> Self {
        self.subjects.push(input.subject());
        self
    }

    /// Saves about this many bytes at most, and runs launches again to make up for the rest.
    ///
    /// By default a tape saves 128 copies of the largest resource that it writes, up to 1 GiB, and for `n` steps that
    /// each overwrite it, `2.2 √n` copies.
    pub fn budget(mut self, bytes: u64) -> Self {
        self.budget = Some(bytes);
        self
    }

    /// Runs `work` as usual, and notes what it gives the device from this thread.
    pub fn record(self, work: impl FnOnce() -> Result<()>) -> Result<Tape> {
        self.record_from(false, work)
    }

    /// If it `keeps_start`, all of the work can be run again.
    pub(super) fn record_from(self, keeps_start: bool, work: impl FnOnce() -> Result<()>) -> Result<Tape> {
        let mut recorder = Recorder::new(&self.device);
        recorder.budget.limit = self.budget;
        if keeps_start {
            recorder.budget.limit = Some(u64::MAX);
            recorder.budget.open_segment(0);
        }
        for subject in self.subjects {
            match subject {
                Subject::Part(part) => {
                    part.check(&self.device)?;
                    recorder.include(part.memory(), part.scale, &part.floats())?;
                    recorder.parts.push(part);
                }
                Subject::Constant(constant) if recorder.constants.iter().any(|it| it.0 == constant) => {}
                Subject::Constant(constant) => {
                    let scalars = match &constant {
                        Constant::Named(_) => None,
                        Constant::Uniform(_, layout) => Some(layout.leaf_count()),
                    };
                    recorder.constants.push((constant, scalars));
                }
            }
        }
        let watching = Watching::start(&self.device);
        let mut recorded = watch::record(&self.device, recorder, work)?;
        recorded.check_whole()?;
        if recorded.budget.saves_all() && !keeps_start {
            recorded.budget.segments.clear();
        }
        recorded.pool.free_spare();
        Ok(Tape { recorded, watching })
    }
}

/// Work that has run, and what its derivatives need. See the [module](super).
///
/// It keeps its resources alive. They can be used freely meanwhile: what it still needs of one is saved first.
pub struct Tape {
    pub(super) recorded: Recorder,
    watching: Watching,
}

impl Tape {
    /// Reverse mode: the gradients of a loss with respect to all that is tracked.
    ///
    /// `seed` writes the loss's gradients with respect to resources as the work left them. The others' are zero.
    pub fn backward(&self, seed: impl FnOnce(&Derivatives<'_>) -> Result<()>) -> Result<Derivatives<'_>> {
        self.run(Mode::Reverse, seed)
    }

    /// Forward mode: how every resource, as the work left it, changes with a change of what is tracked.
    ///
    /// `seed` writes that change. Where it writes none, it is zero.
    pub fn forward(&self, seed: impl FnOnce(&Derivatives<'_>) -> Result<()>) -> Result<Derivatives<'_>> {
        self.run(Mode::Forward, seed)
    }

    /// The most bytes that the tape has held at once so far, besides the resources and their derivatives.
    pub fn peak_bytes(&self) -> u64 {
        self.recorded.pool.peak()
    }

    fn run(&self, mode: Mode, seed: impl FnOnce(&Derivatives<'_>) -> Result<()>) -> Result<Derivatives<'_>> {
        let device = &self.watching.0;
        device.refuse_while_recording("take derivatives")?;
        if device.is_taping() {
            return Err(super::recorder::refusal(
                "cannot take derivatives on a tape: there are no second derivatives",
            ));
        }
        let mut derivatives = Derivatives::new(&self.recorded, mode);
        seed(&derivatives)?;
        let outcome = derivatives.propagate();
        self.recorded.pool.free_spare();
        outcome.map(|()| derivatives)
    }
}

impl fmt::Debug for TapeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TapeBuilder").finish_non_exhaustive()
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Tape({} steps on {})",
            self.recorded.steps.len(),
            self.watching.0
        )
    }
}
