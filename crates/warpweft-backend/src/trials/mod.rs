//! Chooses a GPU kernel's schedule by timing several on its real launches.
//!
//! A kernel starts with the scheduler's guess, which suits any sizes. Once it is hot, it is compiled again in the
//! background for the sizes that have stayed the same, under each schedule of a [`Search`]. Those take turns at the
//! launches that come anyway, and the fastest stays. No launch runs twice, and none waits for the compiler.
//!
//! [`Search`]: warpweft_ir::passes::schedule::Search

mod entrants;
mod heat;
mod referee;
mod stopwatch;
mod workload;

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxBuildHasher;
use warpweft_ir::analysis::Size;
use warpweft_ir::passes::schedule::{Hardware, Plan, Scheduler};
use warpweft_ir::passes::{FixedSizes, Measure, Tuning, optimise};
use warpweft_ir::{Extent, Grid, Kernel, Optimised, Specialisation};

pub use self::referee::{Referee, Trials};
use self::workload::Workload;
use crate::{Error, Launch, Pending, Result, Variants, lock};

/// A kernel whose grids are of more kinds than this keeps the guess for the rest.
const MAX_WORKLOADS: usize = 32;

/// Makes a GPU's machine code, on any thread.
pub trait Compiler: Send + Sync + 'static {
    type Code: Send + Sync;

    fn hardware(&self) -> Hardware;
    fn tuning(&self) -> Tuning;
    /// The GPU and its driver, for which a choice is remembered.
    fn identity(&self) -> String;
    fn compile(&self, kernel: &Optimised, plan: Plan) -> Result<Self::Code>;
}

/// The machine code for one plan.
pub struct Variant<Code> {
    pub code: Code,
    pub plan: Plan,
    pub description: Arc<str>,
}

/// How far the trials for a launch have got, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    NeedsLaunches,
    /// For the compiler, or for the times of launches that are queued.
    Waiting,
    Settled,
}

/// A kernel on one GPU, with the code that it has for each kind of launch.
pub struct Tuner<C: Compiler> {
    source: Arc<Source<C>>,
    scheduler: Scheduler,
    guesses: Variants<Plan, Variant<C::Code>>,
    shuffled: Variants<(Grid, FixedSizes), Variant<C::Code>>,
    state: Mutex<State<C>>,
}

/// What every variant is compiled from.
struct Source<C> {
    compiler: C,
    /// As its front end made it.
    kernel: Kernel,
    specialisation: Specialisation,
    /// Optimised for any sizes.
    general: Optimised,
    sizes: OnceLock<Vec<Size>>,
}

struct State<C: Compiler> {
    workloads: Vec<Workload<C>>,
    /// The latest grid, and the place of its workload.
    latest: Option<(Grid, usize)>,
    ran: Option<Arc<Variant<C::Code>>>,
}

/// The clock of the queue that a launch goes to.
pub trait Clock {
    /// False if launches cannot be timed now, as while they are recorded.
    fn is_running(&self) -> bool;
    fn timestamp(&self) -> Result<Box<dyn Pending<u64>>>;
}

/// A direct launch, of a grid that is not empty.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub referee: &'a Referee,
    pub clock: &'a dyn Clock,
    pub launch: &'a Launch<'a>,
    pub grid: &'a Grid,
}

impl Measure for Call<'_> {
    fn grid(&self) -> &Grid {
        self.grid
    }

    fn uniforms(&self) -> &[u8] {
        self.launch.uniforms
    }

    fn extent(&self, slot: u32) -> &Extent {
        &self.launch.bindings[slot as usize].extent
    }
}

impl<C: Compiler> Tuner<C> {
    pub fn new(compiler: C, kernel: &Kernel, specialisation: &Specialisation) -> Result<Self> {
        let general = optimise(kernel, specialisation, &compiler.tuning())?;
        Ok(Self {
            scheduler: Scheduler::new(&general, compiler.hardware()),
            source: Arc::new(Source {
                compiler,
                kernel: kernel.clone(),
                specialisation: specialisation.clone(),
                general,
                sizes: OnceLock::new(),
            }),
            guesses: Variants::default(),
            shuffled: Variants::default(),
            state: Mutex::new(State {
                workloads: Vec::new(),
                latest: None,
                ran: None,
            }),
        })
    }

    pub fn compiler(&self) -> &C {
        &self.source.compiler
    }

    pub fn kernel(&self) -> &Optimised {
        &self.source.general
    }

    /// The scheduler's guess for `grid`, or else for an indirect launch.
    pub fn guess(&self, grid: Option<&Grid>) -> Result<Arc<Variant<C::Code>>> {
        let plan = grid.map_or_else(|| self.scheduler.indirect(), |grid| self.scheduler.direct(grid));
        let compile = || self.source.compile(self.kernel(), plan, &FixedSizes::default());
        self.guesses.get_or_compile(plan, compile)
    }

    /// Has `start` queue a launch, once, with the variant whose turn it is.
    pub fn launch(
        &self,
        call: Call<'_>,
        mut start: impl FnMut(&Arc<Variant<C::Code>>) -> Result<()>,
    ) -> Result<()> {
        let state = &mut *lock(&self.state);
        let mut ran = state.ran.take();
        let mut start = |variant: &Arc<Variant<C::Code>>| {
            if !ran.as_ref().is_some_and(|ran| Arc::ptr_eq(ran, variant)) {
                ran = Some(variant.clone());
            }
            start(variant)
        };
        let outcome = if call.referee.trials() == Trials::Shuffled {
            start(&self.shuffle(call)?)
        } else if let Some(workload) = self.workload(state, call.grid)? {
            workload.launch(&self.source, call, &mut start)
        } else {
            start(&self.guess(Some(call.grid))?)
        };
        state.ran = ran;
        outcome
    }

    /// Also takes in the times and the code that have arrived.
    pub fn progress(&self, call: Call<'_>) -> Result<Progress> {
        match self.workload(&mut lock(&self.state), call.grid)? {
            Some(workload) => workload.progress(&self.source, call),
            None => Ok(Progress::Settled),
        }
    }

    /// How the latest direct launch ran.
    pub fn latest_schedule(&self) -> Option<Arc<str>> {
        Some(lock(&self.state).ran.as_ref()?.description.clone())
    }

    /// Grids count as one workload if they get the same guess, and their sizes are within the same power of two.
    fn workload<'a>(&self, state: &'a mut State<C>, grid: &Grid) -> Result<Option<&'a mut Workload<C>>> {
        if let Some((_, place)) = state.latest.filter(|(latest, _)| latest == grid) {
            return Ok(Some(&mut state.workloads[place]));
        }
        let (guess, magnitude) = (self.guess(Some(grid))?, grid.count().max(1).ilog2());
        let found = state.workloads.iter().position(|it| it.is_for(&guess, magnitude));
        let place = found.unwrap_or(state.workloads.len());
        if place == MAX_WORKLOADS {
            return Ok(None);
        }
        if found.is_none() {
            let is_trivial = self.scheduler.is_trivial(grid);
            state.workloads.push(Workload::new(guess, magnitude, is_trivial));
        }
        state.latest = Some((*grid, place));
        Ok(Some(&mut state.workloads[place]))
    }

    /// Any variant that trials could choose, were the GPU so small that this launch fills it.
    fn shuffle(&self, call: Call<'_>) -> Result<Arc<Variant<C::Code>>> {
        let all = FixedSizes::of(&call, self.source.sizes());
        let number = scramble((call.grid, &all.values, self.kernel().body.size()));
        let compile = || self.source.compile_any(*call.grid, all.clone(), number);
        match self.shuffled.get_or_compile((*call.grid, all.clone()), compile) {
            Err(Error::Unsupported(_)) => self.guess(Some(call.grid)),
            outcome => outcome,
        }
    }
}

fn scramble(value: impl Hash) -> u64 {
    let bytes = blake3::hash(&FxBuildHasher.hash_one(value).to_le_bytes());
    u64::from_le_bytes(*bytes.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}
