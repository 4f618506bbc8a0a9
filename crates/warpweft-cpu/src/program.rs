//! A kernel on its way to machine code, which is made for each plan when a launch first needs it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use warpweft_backend::{Bytes, Limits, Program, Result, Variants};
use warpweft_ir::analysis::{Reduction, shared_size};
use warpweft_ir::passes::{Prologue, Tuning, hoist, optimise};
use warpweft_ir::{Grid, Kernel, Optimised, Physical, Scheduled, Specialisation};

use crate::allocate::allocate;
use crate::executable::Executable;
use crate::gang::{Arrangement, Plan, Planner, derive_ids};
use crate::lanes::{Lowered, Routines, lower, split_quotients};
use crate::layout::{self, Layout, Ring};
use crate::target::InstructionSet;

pub struct Prepared {
    pub kernel: Optimised,
    pub specialisation: Specialisation,
    pub planner: Planner,
    instructions: &'static InstructionSet,
    /// For each resource, its bytes if it is a table.
    pub tables: Vec<Option<Bytes>>,
    variants: Variants<Plan, Compiled>,
}

impl Program for Prepared {}

pub struct Compiled {
    pub plan: Plan,
    pub layout: Layout,
    pub prologue: Prologue,
    pub executable: Executable,
    pub group_size: [u32; 3],
    pub ring: Ring,
    /// Whether one group may wait for another.
    pub signals: bool,
    /// About how long a gang takes, in nanoseconds. It is measured again by each launch if there are loops.
    pub gang_time: AtomicU64,
    pub has_loops: bool,
    pub privatised: Vec<Reduction>,
    _routines: Box<dyn Send + Sync>,
}

/// A loop's counter is one scalar beside the vectors of a gang, so only a short loop is worth its copies.
const TUNING: Tuning = Tuning {
    unroll_budget: 320,
    speculates_loads: false,
    ..Tuning::GPU
};

/// What a gang with loops is taken to need until it has been measured.
const UNKNOWN_TIME: u64 = 100_000;

impl Prepared {
    pub fn new(
        source: &Kernel,
        specialisation: &Specialisation,
        instructions: &'static InstructionSet,
        limits: &Limits,
    ) -> Result<Self> {
        let kernel = optimise(source, specialisation, &TUNING)?;
        limits.check(
            "the CPU",
            &kernel.name,
            kernel.group_threads(),
            shared_size(&kernel),
            &[],
        )?;
        let planner = Planner::new(&kernel, instructions.words());
        let plan = planner.plan(&Grid::of_threads(kernel.group_size), &[]);
        Layout::new(&kernel, 0, plan.width, plan.gangs(&kernel))?;
        Ok(Self {
            tables: Bytes::of_tables(&kernel)?,
            planner,
            instructions,
            specialisation: specialisation.clone(),
            variants: Variants::default(),
            kernel,
        })
    }

    pub fn compiled(&self, plan: Plan) -> Result<Arc<Compiled>> {
        self.variants.get_or_compile(plan, || self.compile(plan))
    }

    /// The machine code for `plan` as text, before it is given registers.
    pub fn listing(&self, plan: Plan) -> Result<String> {
        let (kernel, _, layout) = self.arrange(&plan)?;
        let lowered = lower(
            &kernel,
            &plan,
            self.instructions.target(plan.words).description(),
            &layout,
            &self.specialisation,
            &Routines::default(),
        );
        Ok(lowered.code.to_string())
    }

    fn arrange(&self, plan: &Plan) -> Result<(Physical, Prologue, Layout)> {
        let kernel = split_quotients(derive_ids(self.kernel.clone().into_kernel(), plan)?, plan)?;
        let (kernel, prologue) = hoist(Scheduled::new(kernel)?, true)?;
        let layout = Layout::new(&kernel, prologue.size(), plan.width, plan.gangs(&kernel))?;
        Ok((kernel, prologue, layout))
    }

    fn compile(&self, plan: Plan) -> Result<Compiled> {
        let (kernel, prologue, layout) = self.arrange(&plan)?;
        let gangs = plan.gangs(&kernel);
        let (routines, target) = (Routines::default(), self.instructions.target(plan.words));
        let Lowered { code, frame_size } = lower(
            &kernel,
            &plan,
            target.description(),
            &layout,
            &self.specialisation,
            &routines,
        );
        let slots_start = frame_size.map_or(layout.private.end, |size| (size * gangs) as u32);
        let allocated = allocate(&code, target, slots_start);
        let with_slots =
            layout::padded_frame_size(allocated.frame_size as usize + code.description.vector_size());
        let has_loops = kernel.body.holds_loop();
        let straight_time = allocated.steps.iter().filter(|step| !step.is_cold).count() as u64 / 6 + 1;
        let takes_turns = gangs > 1 && frame_size.is_none();
        let ring = Ring {
            runs_groups: plan.arrangement == Arrangement::Groups,
            takes_turns,
            gangs,
            first_frame: layout.context_size,
            frame_size: frame_size.unwrap_or(with_slots),
            end: layout.context_size + with_slots * if takes_turns { gangs } else { 1 },
            shared: layout.shared.clone(),
        };
        Ok(Compiled {
            executable: Executable::new(&target.emit(&code, &allocated, &ring))?,
            group_size: kernel.group_size,
            signals: self.planner.cooperation.signals,
            gang_time: AtomicU64::new(if has_loops { UNKNOWN_TIME } else { straight_time }),
            has_loops,
            privatised: (self.planner.reductions.iter().copied())
                .filter(|reduction| plan.is_privatised(reduction.resource))
                .collect(),
            _routines: routines.into_anchor(),
            plan,
            layout,
            prologue,
            ring,
        })
    }
}
