//! A kernel on this device: the form that suits any launch, and the trials of others.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;
use warpweft_backend::{Limits, Program, Referee, Result, Trials, Variants, lock};
use warpweft_ir::analysis::{Size, shared_size};
use warpweft_ir::passes::schedule::can_merge;
use warpweft_ir::passes::{FixedSizes, Measure, Tuning, optimise, optimise_for};
use warpweft_ir::{Grid, Kernel, Optimised, Specialisation};

use crate::form::Form;
use crate::launch::Call;
use crate::layout::Layout;
use crate::target::InstructionSet;
use crate::trials::{self, Entrant, Workload};

pub struct Prepared {
    /// As its front end made it.
    source: Kernel,
    pub specialisation: Specialisation,
    pub instructions: &'static InstructionSet,
    pub general: Arc<Form>,
    optimising_time: Duration,
    /// Of the first machine code.
    lowering_time: OnceLock<Duration>,
    sizes: OnceLock<Vec<Size>>,
    may_merge: OnceLock<bool>,
    workloads: Mutex<Vec<Workload>>,
    shuffled: Variants<(Grid, FixedSizes), Entrant>,
}

impl Program for Prepared {}

/// A loop's counter is one scalar beside the vectors of a gang, so only a short loop is worth its copies.
const TUNING: Tuning = Tuning {
    unroll_budget: 320,
    speculates_loads: false,
    ..Tuning::GPU
};

/// A hot kernel is worth a longer compile.
const HOT_TUNING: Tuning = Tuning {
    speculates_loads: false,
    ..Tuning::GPU
};

impl Prepared {
    pub fn new(
        source: &Kernel,
        specialisation: &Specialisation,
        instructions: &'static InstructionSet,
        limits: &Limits,
    ) -> Result<Self> {
        let started = Instant::now();
        let kernel = optimise(source, specialisation, &TUNING)?;
        limits.check(
            "the CPU",
            &kernel.name,
            kernel.group_threads(),
            shared_size(&kernel),
            &[],
        )?;
        let general = Form::new(kernel, instructions)?;
        let plan = general.plan_for(&Grid::of_threads(source.group_size));
        Layout::new(&general.kernel, 0, plan.shape.width, plan.gangs(&general.kernel))?;
        Ok(Self {
            source: source.clone(),
            specialisation: specialisation.clone(),
            instructions,
            general: Arc::new(general),
            optimising_time: started.elapsed(),
            lowering_time: OnceLock::new(),
            sizes: OnceLock::new(),
            may_merge: OnceLock::new(),
            workloads: Mutex::default(),
            shuffled: Variants::default(),
        })
    }

    pub fn launch(&self, call: &Call<'_>, referee: &Referee) -> Result<()> {
        let (guess, grid, trials) = (call.guess(), call.grid(), referee.trials());
        let compiled = call.compiled(&guess, grid)?;
        // Groups that wait for one another must start in order.
        if trials == Trials::Off || compiled.signals {
            return call.run_compiled(&guess.form, &compiled, grid);
        }
        if trials == Trials::Shuffled {
            return trials::shuffle(call);
        }
        if call.is_brief(&compiled) {
            return call.run_compiled(&guess.form, &compiled, grid);
        }
        self.lowering_time.get_or_init(|| compiled.compile_time);
        let (mut workloads, magnitude) = (lock(&self.workloads), grid.count().ilog2());
        let found = workloads
            .iter()
            .position(|workload| workload.magnitude == magnitude);
        let place = found.unwrap_or_else(|| {
            workloads.push(Workload::new(call, magnitude));
            workloads.len() - 1
        });
        workloads[place].launch(call, referee)
    }

    /// From the front end's kernel to the first machine code.
    pub fn compile_time(&self) -> Duration {
        self.optimising_time + self.lowering_time.get().copied().unwrap_or_default()
    }

    pub fn sizes(&self) -> &[Size] {
        self.sizes.get_or_init(|| Size::all_of(&self.general.kernel))
    }

    pub fn may_merge(&self) -> bool {
        *self
            .may_merge
            .get_or_init(|| can_merge(&self.general.kernel, [1; 3]))
    }

    pub fn optimised_for(&self, sizes: &FixedSizes) -> Result<Optimised> {
        Ok(optimise_for(
            &self.source,
            &self.specialisation,
            &HOT_TUNING,
            sizes,
        )?)
    }

    /// Some entrant, which is the same whenever the launch is.
    pub fn shuffled(&self, call: &Call<'_>) -> Result<Arc<Entrant>> {
        let (grid, sizes) = (*call.grid(), call.all_sizes());
        let number = FxBuildHasher.hash_one((grid, &sizes.values, self.source.body.size()));
        self.shuffled
            .get_or_compile((grid, sizes), || Ok(Entrant::any(call, number)))
    }
}
