//! One command of a recording.

use std::sync::Arc;

use warpweft_backend::{Binding, Command, Launch, Threads, Transfer};

use crate::device::{Device, LogBuffer};
use crate::error::Result;
use crate::launch::Program;
use crate::resource::LiveUniform;

/// A [`Command`] that owns what it uses.
#[derive(Clone)]
pub(super) enum Step {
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
    pub(super) fn new(
        command: &Command<'_>,
        program: Option<&Arc<Program>>,
        live: &[LiveUniform],
    ) -> Option<Self> {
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

    pub(super) fn command(&self) -> Command<'_> {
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

    /// Where the step reports a failed check, if it can fail one.
    pub(super) fn report(&self) -> Option<&Binding> {
        match self {
            Self::Launch { program, .. } => Some(&program.reporter.as_ref()?.binding),
            Self::Transfer(_) => None,
        }
    }

    pub(super) fn log(&self) -> Option<Arc<LogBuffer>> {
        match self {
            Self::Launch { program, .. } => program.log.clone(),
            _ => None,
        }
    }

    /// Takes the present values of the step's `Uniform`s, and says whether any had changed.
    pub(super) fn refresh(&mut self) -> Result<bool> {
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

    pub(super) fn submit(&self, device: &Device) -> Result<()> {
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
