//! Consecutive steps, which a device may prepare to run as one.

use std::num::NonZeroU32;
use std::sync::Arc;

use warpweft_backend::{Binding, Command, Progress, Replay, Stop};
use warpweft_ir::with_default_float_modes;

use super::step::Step;
use crate::device::{Device, LogBuffer, Trials};
use crate::error::Result;

pub(super) struct Run {
    steps: Vec<Step>,
    logs: Vec<Arc<LogBuffer>>,
    report: Option<Binding>,
    /// At most one without a stop, and one with.
    prepared: Vec<Prepared>,
    /// Whether a step may yet get a better schedule than the one that it would be prepared with.
    is_on_trial: bool,
    /// Whether the device held trials at the last replay.
    had_trials: bool,
}

struct Prepared {
    stop: Option<Stop>,
    /// None if the device has no better way than step by step.
    replay: Option<Box<dyn Replay>>,
}

impl Run {
    pub(super) fn new(steps: Vec<Step>) -> Self {
        Self {
            logs: steps.iter().filter_map(Step::log).collect(),
            report: steps.iter().find_map(Step::report).cloned(),
            steps,
            prepared: Vec::new(),
            is_on_trial: true,
            had_trials: true,
        }
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub(super) fn report(&self) -> Option<&Binding> {
        self.report.as_ref()
    }

    /// Compiles now what the first replay would have to.
    pub(super) fn warm_up(&self, device: &Device) -> Result<()> {
        for step in self.steps.iter().filter(|_| device.info().kind.is_gpu()) {
            if let Command::Launch(launch) = step.command() {
                with_default_float_modes(|| device.backend().warm_up(&launch))?;
            }
        }
        Ok(())
    }

    /// Takes the present values of the `Uniform`s, into the steps and into what has been prepared.
    pub(super) fn refresh(&mut self, device: &Device) -> Result<()> {
        let refreshed = self.steps.iter_mut().enumerate().try_for_each(|(place, step)| {
            if step.refresh()?
                && let Command::Launch(launch) = step.command()
            {
                for replay in self.prepared.iter_mut().filter_map(|it| it.replay.as_mut()) {
                    with_default_float_modes(|| replay.update(device.backend(), place, &launch))?;
                }
            }
            Result::Ok(())
        });
        refreshed.inspect_err(|_| self.prepared.clear())
    }

    /// Queues the steps as one, `times` times or until `stop`. Returns false if that cannot be done now.
    pub(super) fn replay(&mut self, device: &Device, stop: Option<&Stop>, times: NonZeroU32) -> Result<bool> {
        // Each kernel has a log of its own, so only a wait after each launch keeps their output in order.
        let prints = self.logs.iter().any(|log| log.prints);
        let is_observed = device.shared.profiling.is_on() || device.shared.watch.is_on();
        if prints || is_observed || self.needs_timing(device)? {
            return Ok(false);
        }
        let place = self.prepare(device, stop)?;
        let Some(replay) = &mut self.prepared[place].replay else {
            return Ok(false);
        };
        let logs = &device.shared.logs;
        logs.watch(device.backend(), &self.logs, || {
            replay.replay(times)?;
            if self.report.is_some() {
                logs.failures.expect();
            }
            Ok(())
        })?;
        Ok(true)
    }

    /// Whether the steps must go one by one this time, so that the device can time them.
    fn needs_timing(&mut self, device: &Device) -> Result<bool> {
        let has_trials = device.trials() != Trials::Off;
        self.is_on_trial |= std::mem::replace(&mut self.had_trials, has_trials) != has_trials;
        if !self.is_on_trial {
            return Ok(false);
        }
        let mut least = Progress::Settled;
        for step in &self.steps {
            if let Command::Launch(launch) = step.command() {
                least = least.min(device.backend().progress(&launch)?);
            }
        }
        if least == Progress::Settled {
            self.is_on_trial = false;
            self.prepared.clear();
        }
        Ok(least == Progress::NeedsLaunches)
    }

    /// Gives the place in `prepared` of the form with this stop.
    fn prepare(&mut self, device: &Device, stop: Option<&Stop>) -> Result<usize> {
        let flag = |stop: Option<&Stop>| {
            stop.map(|Stop { flag, .. }| (Arc::as_ptr(&flag.memory).addr(), flag.extent.offset))
        };
        let has_flag = |prepared: &Prepared| flag(prepared.stop.as_ref()) == flag(stop);
        if let Some(place) = self.prepared.iter().position(has_flag) {
            return Ok(place);
        }
        self.prepared
            .retain(|other| other.stop.is_some() != stop.is_some());
        let commands: Vec<_> = self.steps.iter().map(Step::command).collect();
        self.prepared.push(Prepared {
            replay: with_default_float_modes(|| device.backend().record(&commands, stop))?,
            stop: stop.cloned(),
        });
        Ok(self.prepared.len() - 1)
    }
}
