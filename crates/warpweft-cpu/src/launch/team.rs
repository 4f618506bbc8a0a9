//! Spreads a launch over the cores. The caller works too, and never waits for a helper that has not started.

use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::{process, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

use warpweft_backend::{Result, lock};
use warpweft_ir::with_default_float_modes;

use super::SHARING_TIME;
use super::copies::Copies;
use super::job::Job;
use super::progress::{ClaimSize, Claims, Progress};
use super::workspace::Workspace;
use crate::form::Compiled;

/// A core takes this fraction of its fair share of what is left, so that all of them end together.
const SHARE_DIVISOR: u64 = 8;

/// Fewer nanoseconds of work than this are not worth coming back for.
const CLAIM_TIME: u64 = 2_000;

/// The helpers have a pool of their own, so a launch from inside the user's `rayon` code cannot deadlock.
pub struct Team {
    pub(super) cores: usize,
    helpers: Mutex<Option<Helpers>>,
}

struct Helpers {
    pool: Option<ThreadPool>,
    /// The process that has the pool's threads. A fork leaves them behind.
    process: u32,
}

impl Drop for Helpers {
    fn drop(&mut self) {
        if self.process != process::id() {
            // Its locks may be held by threads that do not exist here.
            std::mem::forget(self.pool.take());
        }
    }
}

struct Shared {
    compiled: Arc<Compiled>,
    job: Job,
    header: Vec<u8>,
    progress: Progress,
}

impl Team {
    /// A team of this many cores, or else of all.
    pub fn new(cores: Option<NonZero<usize>>) -> Self {
        Self {
            cores: cores
                .or(thread::available_parallelism().ok())
                .map_or(1, NonZero::get),
            helpers: Mutex::default(),
        }
    }

    /// Runs every unit of `job`, and returns how many cores were asked to.
    ///
    /// # Safety
    ///
    /// As for [`Job::run`].
    pub(super) unsafe fn run(
        &self,
        compiled: &Arc<Compiled>,
        job: Job,
        workspace: &mut Workspace,
        time: u64,
    ) -> Result<u64> {
        let units = job.unit_count();
        let cores = (self.cores as u64).min(units).min(time / SHARING_TIME + 1);
        let least = (units as f64 * CLAIM_TIME as f64 / time as f64) as u64;
        let claim_size = if compiled.signals && compiled.ring.runs_groups {
            ClaimSize::ONE
        } else {
            ClaimSize {
                least: least.max(1),
                divisor: cores * SHARE_DIVISOR,
            }
        };
        let shared = Arc::new(Shared {
            compiled: compiled.clone(),
            job,
            header: workspace.header(compiled).to_vec(),
            progress: Progress::new(units, claim_size),
        });
        let mut copies = Copies::new(compiled, workspace)?;
        shared.progress.lead(|claims| {
            // Without helpers, or without room for their workspaces, the caller does it all.
            if cores > 1 {
                self.call_helpers(&shared, cores - 1);
            }
            // SAFETY: the caller vouches for the workspace.
            unsafe { shared.work(workspace, &mut copies, claims) };
        });
        Ok(cores)
    }

    fn call_helpers(&self, shared: &Arc<Shared>, count: u64) {
        let (mut helpers, process) = (lock(&self.helpers), process::id());
        helpers.take_if(|helpers| helpers.process != process);
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.cores - 1);
            let pool = builder.thread_name(|number| format!("warpweft-{number}")).build();
            Helpers {
                pool: pool.ok(),
                process,
            }
        };
        let Some(pool) = &helpers.get_or_insert_with(start).pool else {
            return;
        };
        for _ in 0..count {
            let shared = shared.clone();
            pool.spawn(move || shared.progress.help(|claims| drop(shared.help(claims))));
        }
    }
}

impl Shared {
    fn help(&self, claims: &mut Claims<'_>) -> Result<()> {
        Workspace::with(&self.compiled, |workspace| {
            workspace.header(&self.compiled).copy_from_slice(&self.header);
            let mut copies = Copies::new(&self.compiled, workspace)?;
            // SAFETY: while a claimed unit is unfinished, the caller keeps the bindings alive.
            with_default_float_modes(|| unsafe { self.work(workspace, &mut copies, claims) });
            Ok(())
        })?
    }

    /// Runs units until none is left to claim.
    unsafe fn work(&self, workspace: &mut Workspace, copies: &mut Copies, claims: &mut Claims<'_>) {
        while let Some(units) = claims.next() {
            // SAFETY: the caller vouches for the workspace.
            unsafe { self.job.run(&self.compiled, workspace, units) };
            if workspace.is_interrupted() {
                claims.abandon();
            }
        }
        if claims.holds_any() {
            // SAFETY: these units are not yet counted as finished, so the launch is still on.
            unsafe { copies.merge() };
        }
    }
}
