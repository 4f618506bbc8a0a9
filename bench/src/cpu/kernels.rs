//! Times each kernel of the suite beside its peers.

use std::cell::RefCell;

use anyhow::{Context, Result};
use memmap2::MmapMut;
use rayon::{ThreadPool, ThreadPoolBuilder};
use warpweft::Device;

use super::clock::Contender;
use super::ispc::Build;
use super::{Machine, Options, plain};
use crate::report::{Row, Table};
use crate::suite::{Case, Instance, Role, Source};

const PLAIN: &str = "× plain Rust";
const ISPC: &str = "× ISPC";
const ISPC_FUSED: &str = "× ISPC fused";
const AVX2: &str = "× our AVX2";
const LAVAPIPE: &str = "× lavapipe";

pub fn measure(cases: &[Case], machine: &Machine, builds: &[Build], options: &Options) -> Result<Table> {
    let pool = ThreadPoolBuilder::new().num_threads(machine.cores).build()?;
    let mut table = Table::new(format!(
        "Speed over each peer's, on {} of the cores",
        machine.cores
    ));
    for case in cases {
        let row = compare(case, machine, &pool, builds, options);
        table
            .rows
            .extend(row.with_context(|| format!("in `{}`", case.name))?);
    }
    let means = [("mean", false), ("mean, set aside", true)].map(|(name, is_set_aside)| {
        let counts =
            |row: &Row| (cases.iter()).any(|case| case.name == row.name && case.is_set_aside == is_set_aside);
        table.mean(name, &[PLAIN, ISPC, ISPC_FUSED, AVX2, LAVAPIPE], counts)
    });
    table
        .rows
        .extend(means.into_iter().filter(|mean| !mean.cells.is_empty()));
    Ok(table)
}

/// A peer's copy of a case's resources, in pages like those of our device.
struct PeerMemory<'a> {
    case: &'a Case,
    inputs: &'a [Vec<u32>],
    pages: Vec<MmapMut>,
}

impl<'a> PeerMemory<'a> {
    fn new(case: &'a Case, inputs: &'a [Vec<u32>]) -> Result<Self> {
        let copy = |words: &Vec<u32>| {
            let mut pages = MmapMut::map_anon(4 * words.len())?;
            #[cfg(target_os = "linux")]
            pages.advise(memmap2::Advice::HugePage).ok();
            pages.copy_from_slice(bytemuck::cast_slice(words));
            Ok(pages)
        };
        Ok(Self {
            case,
            inputs,
            pages: inputs.iter().map(copy).collect::<Result<_>>()?,
        })
    }

    /// Runs an ISPC build, or else plain Rust. Returns whether that has a port.
    fn run(&mut self, pool: &ThreadPool, build: Option<&Build>) -> Result<bool> {
        let (case, pages) = (self.case, self.pages.iter_mut());
        let mut words: Vec<_> = pages.map(|pages| bytemuck::cast_slice_mut(pages)).collect();
        pool.install(|| match build {
            Some(build) if build.has_port_of(case) => build.run(case, &mut words).map(|()| true),
            Some(_) => Ok(false),
            None => Ok(plain::run(case, &mut words)),
        })
    }

    /// The resources that a launch writes and that `needs` it.
    fn restore(&mut self, needs: impl Fn(Role) -> bool) {
        for place in self
            .case
            .written()
            .filter(|&place| needs(self.case.resources[place].role))
        {
            self.pages[place].copy_from_slice(bytemuck::cast_slice(&self.inputs[place]));
        }
    }

    fn result(&self) -> Vec<u32> {
        let written = self
            .case
            .written()
            .map(|place| bytemuck::cast_slice(&self.pages[place]));
        written.collect::<Vec<_>>().concat()
    }
}

pub fn contender<'a>(device: &'a Device, instance: &'a Instance<'a>) -> Contender<'a> {
    Box::new(move |runs| {
        if runs {
            instance.launch()?
        } else {
            instance.restore()?
        }
        Ok(device.wait()?)
    })
}

/// There is no row for a kernel that has no port.
fn compare(
    case: &Case,
    machine: &Machine,
    pool: &ThreadPool,
    builds: &[Build],
    options: &Options,
) -> Result<Option<Row>> {
    let inputs = case.inputs();
    let mut memory = PeerMemory::new(case, &inputs)?;
    // Rust never fuses, so its kernels are judged against builds that do not either.
    let is_rust = matches!(case.source, Source::Rust(_));
    let ports =
        builds
            .iter()
            .filter(|build| build.fuses || is_rust)
            .map(|build| match build.fuses && is_rust {
                true => (ISPC_FUSED, Some(build)),
                false => (ISPC, Some(build)),
            });
    let (mut peers, mut expected) = (Vec::new(), None);
    for (column, build) in [(PLAIN, None)].into_iter().chain(ports) {
        memory.restore(|_| true);
        if memory.run(pool, build)? {
            let found = memory.result();
            case.compare(&found, expected.get_or_insert_with(|| found.clone()))
                .context("the ports differ")?;
            peers.push((column, build));
        }
    }
    let Some(expected) = expected else {
        return Ok(None);
    };

    let mut instances = Vec::new();
    let devices = [
        ("ms", Some(&machine.ours)),
        (AVX2, machine.avx2.as_ref()),
        (LAVAPIPE, machine.lavapipe.as_ref()),
    ];
    for (column, device) in devices {
        let Some(device) = device else { continue };
        let instance = Instance::new(device, case, &inputs)?;
        if column != LAVAPIPE {
            device.finish_trials(|| instance.step())?;
        }
        instance.clear()?;
        instance.launch()?;
        let agrees = case.compare(&instance.result()?, &expected);
        agrees.with_context(|| format!("{} differs from the ports", device.info().name))?;
        instances.push((column, device, instance));
    }

    let memory = &RefCell::new(memory);
    let of_devices =
        (instances.iter()).map(|(column, device, instance)| (*column, contender(device, instance)));
    let of_peers = peers.into_iter().map(|(column, build)| -> (_, Contender<'_>) {
        let run = move |runs| {
            if runs {
                memory.borrow_mut().run(pool, build)?;
            } else {
                memory.borrow_mut().restore(|role| role == Role::Updated);
            }
            Ok(())
        };
        (column, Box::new(run))
    });
    let (columns, mut contenders): (Vec<_>, Vec<_>) = of_devices.chain(of_peers).unzip();
    let times = options.clock.race(&mut contenders, options.rounds)?;

    let mut row = Row::new(case.name);
    row.set("ms", times[0]);
    for column in [PLAIN, ISPC, ISPC_FUSED, AVX2, LAVAPIPE] {
        let its_times = columns.iter().zip(&times).filter(|(own, _)| **own == column);
        if let Some(best) = its_times.map(|(_, &time)| time).min_by(f64::total_cmp) {
            row.set(column, best / times[0]);
        }
    }
    Ok(Some(row))
}
