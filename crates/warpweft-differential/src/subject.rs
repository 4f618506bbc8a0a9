//! What is compared with the interpreter.

use std::sync::Arc;

use warpweft_backend::{Backend, Result};
use warpweft_checked::Options;
use warpweft_ir::analysis::Size;
use warpweft_ir::passes::schedule::{Hardware, Scheduler, Search, keep_groups};
use warpweft_ir::passes::{FixedSizes, Measure, Rebuild, Rewriter, Tuning, hoist, optimise};
use warpweft_ir::{
    Address, Builder, Extent, Grid, Input, Instruction, Kernel, Optimised, ResourceId, Scheduled,
};

use crate::case::Outcome;
use crate::{Abilities, Buffer, Case};

pub enum Subject {
    /// The passes that every device runs, with the interpreter running what they make.
    Passes,
    /// The same, with threads arranged for a GPU so small that even these grids are interleaved and folded.
    Scheduled,
    Device(Arc<dyn Backend>),
    /// A device, on programs of integers that use subgroups and need 32 lanes.
    Lanes(Arc<dyn Backend>),
}

impl Subject {
    pub fn abilities(&self) -> Abilities {
        match self {
            Self::Device(device) => Abilities::of(device.info()),
            Self::Lanes(device) => Abilities::of(device.info()).on_integers_and_32_lanes(),
            _ => Abilities::of(interpreter().info()),
        }
    }

    pub(crate) fn run(&self, case: &Case) -> Result<Outcome> {
        match self {
            Self::Device(device) | Self::Lanes(device) => case.run(&**device),
            Self::Passes => hoisted(case, keep_groups(optimised(case)?)?)?.run(&*interpreter()),
            Self::Scheduled => scheduled(case)?.run(&*interpreter()),
        }
    }
}

/// The interpreter with its checks on, so that it notices if a program or a pass makes a race.
pub(crate) fn interpreter() -> Arc<dyn Backend> {
    warpweft_checked::open(Options {
        max_findings: usize::MAX,
        step_budget: 50_000,
        ..Options::default()
    })
}

pub(crate) fn optimised(case: &Case) -> Result<Optimised> {
    Ok(optimise(&case.kernel, &case.specialisation(), &Tuning::GPU)?)
}

/// A quarter of the programs get the scheduler's guess, and the others whatever trials could choose.
fn scheduled(case: &Case) -> Result<Case> {
    let hardware = Hardware {
        groups: [if case.number().is_multiple_of(3) {
            4
        } else {
            65_535
        }; 3],
        resident_threads: 1,
        ..Hardware::LARGE
    };
    let mut kernel = optimised(case)?;
    let mut plan = Scheduler::new(&kernel, hardware).direct(&case.grid);
    if case.number() >> 62 != 0 && !case.grid.is_empty() {
        let extents: Vec<Extent> = case.buffers.iter().map(Buffer::extent).collect();
        let mut sizes = FixedSizes::of(&Measured(case, &extents), &Size::all_of(&kernel));
        let (source, keys, number) = (&case.kernel, case.specialisation(), case.number());
        (kernel, plan) = Search::any(
            source,
            &keys,
            &Tuning::GPU,
            hardware,
            case.grid,
            &mut sizes,
            number,
        )?;
    }
    let groups = plan.groups(&case.grid).expect("generated grids are small");
    let direct = Case {
        is_indirect: false,
        ..case.clone()
    };
    Ok(Case {
        grid: Grid::of_groups(groups, plan.group_size()),
        ..hoisted(&direct, plan.apply(&kernel)?)?
    })
}

/// The interpreter zeroes all memory, some of which a GPU leaves as it finds it.
fn with_stale_memory(mut kernel: Kernel) -> Result<Kernel> {
    let (scratch, fills_private, threads) = (kernel.scratch, kernel.fills_private, kernel.group_threads());
    if !fills_private && scratch.is_none() {
        return Ok(kernel);
    }
    let (body, resources) = (std::mem::take(&mut kernel.body), kernel.resources.clone());
    let mut rewriter = Rewriter::new(kernel, |_: &mut Builder, _: &Instruction| None);
    let b = &mut rewriter.builder;
    let (stale, thread) = (b.constant(0xdead_beef_u32), b.input(Input::LocalIndex));
    for (id, resource) in (0..).map(ResourceId).zip(resources) {
        let (first, step) = match Address::start_of(id) {
            start if scratch == Some(id) => (b.element(&start, thread, 4, None), 4 * threads),
            start if fills_private && resource.is_private() => (start, 4),
            _ => continue,
        };
        for offset in (0..resource.fixed_size().unwrap_or(0)).step_by(step as usize) {
            b.store(&first.offset_by(offset), &[stale]);
        }
    }
    b.barrier();
    rewriter.copy(&body);
    Ok(rewriter.builder.finish()?)
}

struct Measured<'a>(&'a Case, &'a [Extent]);

impl Measure for Measured<'_> {
    fn grid(&self) -> &Grid {
        &self.0.grid
    }

    fn uniforms(&self) -> &[u8] {
        &self.0.uniforms
    }

    fn extent(&self, slot: u32) -> &Extent {
        &self.1[slot as usize]
    }
}

/// The launch of what is left of `kernel` once its prologue has run.
fn hoisted(case: &Case, kernel: Scheduled) -> Result<Case> {
    let (kernel, prologue) = hoist(kernel, !case.is_indirect)?;
    let kernel = with_stale_memory(kernel.into_kernel())?;
    let extents: Vec<Extent> = case.buffers.iter().map(Buffer::extent).collect();
    let mut uniforms = vec![0; prologue.size() as usize];
    prologue.run(
        &case.grid,
        &case.uniforms,
        |slot| &extents[slot as usize],
        &mut uniforms,
    );
    Ok(Case {
        kernel,
        uniforms,
        ..case.clone()
    })
}
