//! The work of a recording: runs of steps, and the loops between them.

use std::num::NonZeroU32;

use warpweft_backend::{Binding, Stop};

use super::run::Run;
use super::step::Step;
use crate::derivatives;
use crate::device::Device;
use crate::error::{Error, Result};

/// What has been given to a device while it records.
#[derive(Clone)]
pub(super) enum Entry {
    Step(Step),
    Loop(Vec<Entry>, Until),
    StopGradient(derivatives::Part),
}

/// When a loop ends.
#[derive(Clone)]
pub(super) struct Until {
    pub flag: Binding,
    pub limit: NonZeroU32,
}

pub(super) struct Sequence(Vec<Part>);

enum Part {
    Run(Run),
    Loop(Sequence, Until),
    StopGradient(derivatives::Part),
}

impl Sequence {
    pub(super) fn new(device: &Device, entries: Vec<Entry>) -> Result<Self> {
        let (mut parts, mut entries) = (Vec::new(), entries.into_iter().peekable());
        while let Some(entry) = entries.next() {
            parts.push(match entry {
                Entry::Loop(body, until) => Part::Loop(Self::new(device, body)?, until),
                Entry::StopGradient(stopped) => Part::StopGradient(stopped),
                Entry::Step(first) => {
                    let mut steps = vec![first];
                    while let Some(Entry::Step(step)) = entries.next_if(|next| matches!(next, Entry::Step(_)))
                    {
                        steps.push(step);
                    }
                    let run = Run::new(steps);
                    run.warm_up(device)?;
                    Part::Run(run)
                }
            });
        }
        Ok(Self(parts))
    }

    /// For another recording that takes this one in.
    pub(super) fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for part in &self.0 {
            match part {
                Part::Run(run) => entries.extend(run.steps().iter().cloned().map(Entry::Step)),
                Part::Loop(body, until) => entries.push(Entry::Loop(body.entries(), until.clone())),
                Part::StopGradient(stopped) => entries.push(Entry::StopGradient(stopped.clone())),
            }
        }
        entries
    }

    fn report(&self) -> Option<&Binding> {
        self.0.iter().find_map(|part| match part {
            Part::Run(run) => run.report(),
            Part::Loop(body, _) => body.report(),
            Part::StopGradient(_) => None,
        })
    }

    pub(super) fn replay(&mut self, device: &Device) -> Result<()> {
        despite_findings(self.0.iter_mut().map(|part| match part {
            Part::Run(run) => {
                run.refresh(device)?;
                if run.replay(device, None, NonZeroU32::MIN)? {
                    return Ok(());
                }
                despite_findings(run.steps().iter().map(|step| step.submit(device)))
            }
            Part::Loop(body, until) => body.repeat(device, until),
            Part::StopGradient(stopped) => {
                stopped.stop_gradient();
                Ok(())
            }
        }))
    }

    /// The host runs the loop until the device can take over the rest of it, which some never can.
    pub(super) fn repeat(&mut self, device: &Device, until: &Until) -> Result<()> {
        let stop = Stop {
            flag: until.flag.clone(),
            failure: self.report().cloned(),
        };
        let mut findings = Ok(());
        for left in (1..=until.limit.get()).rev().filter_map(NonZeroU32::new) {
            if let [Part::Run(run)] = &mut self.0[..] {
                run.refresh(device)?;
                if run.replay(device, Some(&stop), left)? {
                    break;
                }
            }
            match self.replay(device) {
                // Later rounds would find the same again.
                found @ Err(Error::Findings(_)) => findings = findings.and(found),
                other => other?,
            }
            if left == NonZeroU32::MIN || self.0.is_empty() || has_stopped(device, &stop)? {
                break;
            }
        }
        findings
    }
}

fn has_stopped(device: &Device, stop: &Stop) -> Result<bool> {
    for Binding { memory, extent } in stop.words() {
        let mut word = [0; 4];
        device.backend().read(memory, extent.offset, &mut word)?;
        if word != [0; 4] {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A launch with findings has run, so the work goes on. Any other error ends it.
fn despite_findings(outcomes: impl Iterator<Item = Result<()>>) -> Result<()> {
    let mut findings = Vec::new();
    for outcome in outcomes {
        match outcome {
            Err(Error::Findings(more)) => findings.extend(more),
            other => other?,
        }
    }
    if findings.is_empty() {
        Ok(())
    } else {
        Err(Error::Findings(findings))
    }
}
