//! One way to optimise a kernel, with its machine code, which is made for each plan when a launch first needs it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use warpweft_backend::{Bytes, Result, Variants};
use warpweft_ir::analysis::Reduction;
use warpweft_ir::passes::{FixedSizes, Measure, Prologue, end_at_checks, hoist};
use warpweft_ir::{Grid, Optimised, Physical, Scheduled, Specialisation};

use crate::allocate::allocate;
use crate::executable::Executable;
use crate::gang::{Arrangement, Plan, Planner, derive_ids};
use crate::lanes::{Lowered, Routines, lower, split_quotients};
use crate::layout::{self, Layout, Ring};
use crate::target::InstructionSet;

pub struct Form {
    pub kernel: Optimised,
    /// What it takes as given.
    pub sizes: FixedSizes,
    /// The box of the launch's threads, or groups, that each of its own runs.
    pub copies: [u32; 3],
    pub planner: Planner,
    /// For each resource, its bytes if it is a table.
    pub tables: Vec<Option<Bytes>>,
    instructions: &'static InstructionSet,
    variants: Variants<Plan, Compiled>,
}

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
    pub compile_time: Duration,
    _routines: Box<dyn Send + Sync>,
}

/// What a gang with loops is taken to need until it has been measured.
const UNKNOWN_TIME: u64 = 100_000;

impl Form {
    /// For any sizes, with one thread in each.
    pub fn new(kernel: Optimised, instructions: &'static InstructionSet) -> Result<Self> {
        Ok(Self {
            sizes: FixedSizes::default(),
            copies: [1; 3],
            planner: Planner::new(&kernel, instructions.words()),
            tables: Bytes::of_tables(&kernel)?,
            instructions,
            variants: Variants::default(),
            kernel,
        })
    }

    #[must_use]
    pub fn given(self, sizes: FixedSizes, copies: [u32; 3]) -> Self {
        Self {
            sizes,
            copies,
            ..self
        }
    }

    /// Whether its code is right for this launch, and so safe.
    pub fn suits(&self, launch: &impl Measure) -> bool {
        self.sizes.hold(launch) && self.fills(launch.grid())
    }

    /// Whether a grid, or a part of one, is whole boxes.
    pub fn fills(&self, grid: &Grid) -> bool {
        // The groups of a kernel that has merged independent threads are single threads.
        let is_whole = |axis: usize| {
            let side = self.copies[axis] * self.kernel.group_size[axis];
            grid.start[axis].is_multiple_of(side) && grid.end[axis].is_multiple_of(side)
        };
        self.copies == [1; 3] || (0..3).all(is_whole)
    }

    /// Its own threads that run those of `grid`.
    pub fn divided(&self, grid: &Grid) -> Grid {
        if self.copies == [1; 3] {
            return *grid;
        }
        let divide = |ids: [u32; 3]| [0, 1, 2].map(|axis| ids[axis] / self.copies[axis]);
        Grid {
            threads: divide(grid.threads),
            start: divide(grid.start),
            end: divide(grid.end),
        }
    }

    /// The guess for a launch with small buffers, on several cores.
    pub fn plan_for(&self, grid: &Grid) -> Plan {
        self.planner.plan(self.planner.guess(usize::MAX), grid, grid, &[])
    }

    pub fn compiled(&self, plan: Plan, specialisation: &Specialisation) -> Result<Arc<Compiled>> {
        self.variants
            .get_or_compile(plan, || self.compile(plan, specialisation))
    }

    /// The machine code for `plan` as text, before it is given registers.
    pub fn listing(&self, plan: Plan, specialisation: &Specialisation) -> Result<String> {
        let (kernel, _, layout) = self.arrange(&plan)?;
        let lowered = lower(
            &kernel,
            &plan,
            self.instructions.target(plan.shape.words).description(),
            &layout,
            specialisation,
            &Routines::default(),
        );
        Ok(lowered.code.to_string())
    }

    fn arrange(&self, plan: &Plan) -> Result<(Physical, Prologue, Layout)> {
        let mut kernel = split_quotients(derive_ids(self.kernel.clone().into_kernel(), plan)?, plan)?;
        if plan.width() == 1 {
            kernel = end_at_checks(kernel)?;
        }
        let (kernel, prologue) = hoist(Scheduled::new(kernel)?, true)?;
        let layout = Layout::new(&kernel, prologue.size(), plan.shape.width, plan.gangs(&kernel))?;
        Ok((kernel, prologue, layout))
    }

    fn compile(&self, plan: Plan, specialisation: &Specialisation) -> Result<Compiled> {
        let started = Instant::now();
        let (kernel, prologue, layout) = self.arrange(&plan)?;
        let gangs = plan.gangs(&kernel);
        let (routines, target) = (Routines::default(), self.instructions.target(plan.shape.words));
        let Lowered { code, frame_size } = lower(
            &kernel,
            &plan,
            target.description(),
            &layout,
            specialisation,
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
            compile_time: started.elapsed(),
            plan,
            layout,
            prologue,
            ring,
        })
    }
}
