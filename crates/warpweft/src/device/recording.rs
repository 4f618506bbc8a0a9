//! Work that is recorded once and replayed as one.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, Mutex};

use warpweft_backend::{Binding, Command, Launch, Progress, Replay, Threads, Transfer, lock};
use warpweft_ir::with_default_float_modes;

use super::{Device, LogBuffer};
use crate::error::{Error, Result};
use crate::launch::Program;
use crate::resource::LiveUniform;

thread_local! {
    /// The recordings that this thread is making, the innermost last.
    static OPEN: RefCell<Vec<(Device, Vec<Step>)>> = const { RefCell::new(Vec::new()) };
}

/// A [`Command`] that owns what it uses.
#[derive(Clone)]
enum Step {
    Launch {
        program: Arc<Program>,
        threads: Threads,
        bindings: Vec<Binding>,
        uniforms: Vec<u8>,
        live_uniforms: Vec<LiveUniform>,
    },
    Transfer(Transfer),
}

impl Step {
    fn new(command: &Command<'_>, program: Option<&Arc<Program>>, live: &[LiveUniform]) -> Option<Self> {
        Some(match command.clone() {
            Command::Launch(launch) => Self::Launch {
                program: program?.clone(),
                threads: launch.threads,
                bindings: launch.bindings.to_vec(),
                uniforms: launch.uniforms.to_vec(),
                live_uniforms: live.to_vec(),
            },
            Command::Transfer(transfer) => Self::Transfer(transfer.clone()),
        })
    }

    fn command(&self) -> Command<'_> {
        match self {
            Self::Launch {
                program,
                threads,
                bindings,
                uniforms,
                ..
            } => Command::Launch(Launch {
                program: &program.code,
                threads: threads.clone(),
                bindings,
                uniforms,
            }),
            Self::Transfer(transfer) => Command::Transfer(transfer),
        }
    }

    fn can_fail(&self) -> bool {
        matches!(self, Self::Launch { program, .. } if program.reporter.is_some())
    }

    fn log(&self) -> Option<Arc<LogBuffer>> {
        match self {
            Self::Launch { program, .. } => program.log.clone(),
            _ => None,
        }
    }

    /// Takes the present values of the step's `Uniform`s, and says whether any had changed.
    fn refresh(&mut self) -> Result<bool> {
        let Self::Launch {
            uniforms,
            live_uniforms,
            ..
        } = self
        else {
            return Ok(false);
        };
        live_uniforms
            .iter()
            .try_fold(false, |changed, live| Ok(live.refresh(uniforms)? | changed))
    }

    fn submit(&self, device: &Device) -> Result<()> {
        match self {
            Self::Launch {
                program,
                live_uniforms,
                ..
            } => device.submit_launch(&self.command(), program, live_uniforms),
            Self::Transfer(transfer) => device.submit(transfer),
        }
    }
}

/// Adds a command to the recording that this thread is making on `device`, if there is one.
pub(super) fn capture(
    device: &Device,
    command: &Command<'_>,
    program: Option<&Arc<Program>>,
    live_uniforms: &[LiveUniform],
) -> bool {
    with_open_steps(device, |steps| {
        steps.extend(Step::new(command, program, live_uniforms))
    })
}

fn with_open_steps(device: &Device, action: impl FnOnce(&mut Vec<Step>)) -> bool {
    // A thread's locals are gone while their destructors run, and it is then recording nothing.
    let found = OPEN.try_with(|open| {
        let mut open = open.borrow_mut();
        open.iter_mut()
            .rfind(|(recorded, _)| recorded == device)
            .map(|(_, steps)| action(steps))
    });
    matches!(found, Ok(Some(())))
}

/// Closes the innermost recording, even if the recorded code panics.
struct Open;

impl Drop for Open {
    fn drop(&mut self) {
        let _closed = OPEN.with_borrow_mut(Vec::pop);
    }
}

impl Device {
    /// Records the launches, fills, copies and uploads that `work` gives this device from this thread,
    /// instead of running them.
    ///
    /// Resources are made at once as usual. Waiting or reading back inside `work` is an error.
    pub fn record(&self, work: impl FnOnce() -> Result<()>) -> Result<Recording> {
        OPEN.with_borrow_mut(|open| open.push((self.clone(), Vec::new())));
        let open = Open;
        work()?;
        let mut steps = Vec::new();
        with_open_steps(self, |recorded| steps = std::mem::take(recorded));
        drop(open);

        let can_fail = steps.iter().any(Step::can_fail);
        let logs = steps.iter().filter_map(Step::log).collect();
        let mut state = State {
            steps,
            prepared: None,
            is_on_trial: true,
        };
        state.prepare(self)?;
        Ok(Recording {
            device: self.clone(),
            logs,
            can_fail,
            state: Mutex::new(state),
        })
    }

    pub(crate) fn is_recording(&self) -> bool {
        with_open_steps(self, |_| ())
    }

    pub(crate) fn refuse_while_recording(&self, action: &str) -> Result<()> {
        if self.is_recording() {
            return Err(Error::argument(format!(
                "cannot {action} inside `Device::record`, where nothing runs until the recording is replayed"
            )));
        }
        Ok(())
    }
}

/// A sequence of work that runs as one: on `cuda`, a graph. See [`Device::record`].
///
/// It keeps its resources alive, and sees their contents as they are at each replay. So it does the values
/// of [`Uniform`](crate::Uniform)s. Any other argument, and what a [`Slot`](crate::Slot) held, is as it was
/// when recorded.
pub struct Recording {
    device: Device,
    logs: Vec<Arc<LogBuffer>>,
    can_fail: bool,
    state: Mutex<State>,
}

struct State {
    steps: Vec<Step>,
    /// None while stale. The inner option is the device's answer, which may be that it has no better way.
    prepared: Option<Option<Box<dyn Replay>>>,
    /// Whether a step may yet get a better schedule than the one that was prepared.
    is_on_trial: bool,
}

impl State {
    /// Whether the steps must go one by one this time, so that the device can time them.
    fn needs_timing(&mut self, device: &Device) -> Result<bool> {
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
            (self.is_on_trial, self.prepared) = (false, None);
        }
        Ok(least == Progress::NeedsLaunches)
    }

    fn prepare(&mut self, device: &Device) -> Result<Option<&dyn Replay>> {
        if self.prepared.is_none() && !self.steps.is_empty() {
            let commands: Vec<_> = self.steps.iter().map(Step::command).collect();
            self.prepared = Some(with_default_float_modes(|| device.backend().record(&commands))?);
        }
        Ok(self.prepared.as_ref().and_then(Option::as_deref))
    }
}

impl Recording {
    /// Queues the recorded work.
    pub fn replay(&self) -> Result<()> {
        let (device, mut state) = (&self.device, lock(&self.state));
        let changed = state
            .steps
            .iter_mut()
            .try_fold(false, |changed, step| Ok::<_, Error>(step.refresh()? | changed));
        if changed != Ok(false) {
            // Preparing again costs more than it saves if the values change before every replay.
            state.prepared = None;
            changed?;
        } else if !device.shared.profiling.is_on()
            && !device.is_recording()
            && !device.shared.watch.is_on()
            && !state.needs_timing(device)?
            && let Some(prepared) = state.prepare(device)?
        {
            let logs = &device.shared.logs;
            return logs.watch(device.backend(), &self.logs, || {
                prepared.replay()?;
                if self.can_fail {
                    logs.failures.expect();
                }
                Ok(())
            });
        }
        let mut findings = Vec::new();
        for step in &state.steps {
            match step.submit(device) {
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
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = lock(&self.state).steps.len();
        f.debug_struct("Recording")
            .field("device", &self.device)
            .field("steps", &steps)
            .finish()
    }
}
