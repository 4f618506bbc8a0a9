//! Times each kernel on `cuda`, on `vulkan`, under nvcc and in CubeCL. The line-by-line port is the reference for all.

use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use warpweft::{Device, MathMode, Profile};

use super::raw::Driver;
use super::trial::{ROUNDS, Trial};
use super::{contained, nvcc};
use crate::report::{Report, Row, Table};
use crate::suite::{self, Case, Class, Scale, Source};

pub const PRECISE_TITLE: &str = "Kernels, precise math";
pub const OVER_NVCC: &str = "× nvcc";
const GUESS_OVER_NVCC: &str = "guess × nvcc";
const OVER_TUNED: &str = "× tuned";
const OVER_CUBECL: &str = "× CubeCL";
const VULKAN: &str = "vulkan ÷ cuda";

/// A port's machine code, built three ways.
struct Builds {
    /// As precise as our kernel: for Rust, which fuses nothing, with `-fmad=false`.
    matching: Vec<u8>,
    /// Where that is not what nvcc does unasked.
    default: Option<Vec<u8>>,
    fast: Vec<u8>,
}

impl Builds {
    fn of(case: &Case, architecture: u32) -> Result<Self> {
        let build = |flags: &[&str]| nvcc::build(case.port, architecture, flags);
        let is_rust = matches!(case.source, Source::Rust(_));
        Ok(Self {
            matching: build(if is_rust { &["-fmad=false"] } else { &[] })?,
            default: is_rust.then(|| build(&[])).transpose()?,
            fast: build(&["--use_fast_math"])?,
        })
    }
}

/// What is timed beside `cuda` and nvcc, where it is present.
pub struct Others<'a> {
    pub vulkan: Option<Device>,
    pub cubecl: Option<&'a Path>,
    pub has_fast: bool,
    pub shows_trials: bool,
}

/// Returns what could not be timed, and why.
pub fn measure(
    report: &mut Report,
    cases: &[Case],
    cuda: &Device,
    others: &Others<'_>,
    driver: &Driver,
) -> Result<Vec<String>> {
    let builds: Vec<_> = cases
        .par_iter()
        .map(|case| Builds::of(case, driver.architecture))
        .collect();
    let bandwidth = copy_bandwidth(driver)?;
    let (mut precise, mut fast) = (Table::new(PRECISE_TITLE), Table::new("Kernels, fast math"));
    let mut failures = Vec::new();
    for (case, builds) in cases.iter().zip(builds) {
        eprintln!("{} ({})", case.name, case.language());
        let mut rows = [Row::new(case.name), Row::new(case.name)];
        let errors = contained(|| {
            let builds = builds?;
            let trial = Trial::new(case, driver, &builds.matching)?;
            Ok(fill_rows(&mut rows, &trial, &builds, cuda, others))
        });
        for error in errors.unwrap_or_else(|error| vec![error]) {
            failures.push(format!("{}: {error:#}", case.name));
        }
        let [mut precise_row, fast_row] = rows;
        if let (Class::Streaming, Some(ours)) = (case.class, precise_row.get("ms")) {
            precise_row.set("% of copy", 100.0 * case.traffic() as f64 / ours / bandwidth);
        }
        precise.rows.push(precise_row);
        fast.rows.push(fast_row);
    }
    for mut table in std::iter::once(precise).chain(others.has_fast.then_some(fast)) {
        table.rows.extend(means(&table, cases));
        report.add(table);
    }
    let mut limit = Table::new("Device-to-device copy");
    limit.rows.push(Row {
        name: "read and written".into(),
        cells: vec![("GB/s".into(), bandwidth / 1e6)],
    });
    report.add(limit);
    Ok(failures)
}

/// Sets each cell that can be measured, and returns why the others cannot.
fn fill_rows(
    [precise, fast]: &mut [Row; 2],
    trial: &Trial<'_>,
    builds: &Builds,
    cuda: &Device,
    others: &Others<'_>,
) -> Vec<anyhow::Error> {
    let mut errors = Vec::new();
    let mut keep = |what: &str, time: Result<Option<f64>>| {
        time.context(what.to_owned()).unwrap_or_else(|error| {
            errors.push(error);
            None
        })
    };
    let ours_on = |device: &Device, shows: bool| {
        let ours = trial.ours(device)?;
        eprintln!(
            "    {}: {} launches on trial, then {}",
            device.info().kind,
            ours.tried.launches().len(),
            ours.schedule
        );
        if shows && others.shows_trials {
            show(&ours.tried);
        }
        Ok(ours)
    };
    let fast_cuda = cuda.with_math(MathMode::Fast);
    for (mode, row, device, code) in [
        ("precise", &mut *precise, cuda, &builds.matching),
        ("fast", fast, &fast_cuda, &builds.fast),
    ]
    .into_iter()
    .take(if others.has_fast { 2 } else { 1 })
    {
        let port = keep(&format!("the port, {mode}"), trial.port(code).map(Some));
        let mut guessed = None;
        let ours = keep(
            &format!("cuda, {mode}"),
            ours_on(device, mode == "precise").map(|ours| {
                guessed = Some(ours.guessed_ms);
                Some(ours.ms)
            }),
        );
        let tuned = keep(&format!("the tuned port, {mode}"), trial.tuned(code));
        if let Some(ours) = ours {
            row.set("ms", ours);
        }
        set_ratio(row, OVER_NVCC, port, ours);
        set_ratio(row, OVER_TUNED, tuned, ours);
        set_ratio(row, GUESS_OVER_NVCC, port, guessed);
    }

    let ours = precise.get("ms");
    let fused = builds.default.as_ref().map(|code| trial.port(code));
    set_ratio(
        precise,
        "× nvcc, fused",
        keep("the port, fused", fused.transpose()),
        ours,
    );
    let hardware = trial.hardware(&builds.matching);
    set_ratio(
        precise,
        "× texture unit",
        keep("the texture unit", hardware),
        ours,
    );
    let vulkan = others
        .vulkan
        .as_ref()
        .map(|device| ours_on(device, true).map(|ours| ours.ms));
    set_ratio(precise, VULKAN, ours, keep("vulkan", vulkan.transpose()));
    let is_common = suite::common(Scale::Tiny)
        .iter()
        .any(|case| case.name == precise.name);
    let cubecl = others
        .cubecl
        .filter(|_| is_common)
        .map(|program| trial.cubecl(program));
    set_ratio(precise, OVER_CUBECL, keep("CubeCL", cubecl.transpose()), ours);
    errors
}

/// Prints the least time of each schedule, in the order in which they were first tried.
fn show(tried: &Profile) {
    let mut shown = Vec::new();
    for schedule in tried.launches().iter().map(|launch| &launch.schedule) {
        if !shown.contains(&schedule) {
            shown.push(schedule);
            let launches = tried
                .launches()
                .iter()
                .filter(|launch| launch.schedule == *schedule);
            let least = launches.map(|launch| launch.duration).min().unwrap_or_default();
            eprintln!(
                "        {least:>10.1?}  {}",
                schedule.as_deref().unwrap_or_default()
            );
        }
    }
}

fn set_ratio(row: &mut Row, column: &str, above: Option<f64>, below: Option<f64>) {
    if let (Some(above), Some(below)) = (above, below) {
        row.set(column, above / below);
    }
}

/// The cases that are set aside count only in rows of their own, so the others mean the same in every run.
fn means(table: &Table, cases: &[Case]) -> Vec<Row> {
    let mean = |name, is_set_aside, counted: &dyn Fn(&Case) -> bool| {
        table.mean(
            name,
            &[OVER_NVCC, GUESS_OVER_NVCC, OVER_TUNED, OVER_CUBECL, VULKAN],
            |row| {
                let case = cases.iter().find(|case| case.name == row.name);
                case.is_some_and(|case| case.is_set_aside == is_set_aside && counted(case))
            },
        )
    };
    // A port in groups of one thread is so slow that it would carry the mean.
    let has_groups = |case: &Case| case.group_size != [1; 3];
    let is_independent = |case: &Case| has_groups(case) && case.class != Class::Cooperative;
    let mut means = vec![
        mean("mean, general", false, &|case| case.class == Class::General),
        mean("mean, independent threads", false, &is_independent),
        mean("mean, without groups of one", false, &has_groups),
        mean("mean, all", false, &|_| true),
        mean("mean, set aside, independent threads", true, &is_independent),
        mean("mean, set aside", true, &|_| true),
    ];
    means.retain(|row| !row.cells.is_empty());
    means
}

/// In bytes a millisecond.
fn copy_bandwidth(driver: &Driver) -> Result<f64> {
    let source = driver
        .stream
        .clone_htod(&suite::Contents::RandomBits.generate(1 << 28, 1))?;
    let mut target = driver.stream.alloc_zeros::<u32>(source.len())?;
    let time = driver.time(
        ROUNDS,
        || Ok(()),
        || Ok(driver.stream.memcpy_dtod(&source, &mut target)?),
    )?;
    Ok(2.0 * source.num_bytes() as f64 / time)
}
