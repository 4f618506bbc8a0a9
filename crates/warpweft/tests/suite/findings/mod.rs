//! What the `checked` device finds, in each language. A line that a finding must point to ends in `// here`.

mod cores;
mod ordering;
mod printing;
mod shaders;
mod undefined;

use warpweft::prelude::*;
use warpweft::{CheckOptions, Error, Finding, FindingKind, Result};

const THREADS: usize = 64;

type Launch = fn(&Device, &Buffer<u32>) -> Result<()>;

/// One kernel in three languages. It has a buffer `data` of a word for each thread, and a shared `tile` as long.
struct Case {
    /// None for an access out of range, which in Rust is a failure on every device.
    rust: Option<Launch>,
    /// The body in HLSL and in Metal.
    c: &'static str,
}

macro_rules! case {
    ($c:literal) => {
        Case { rust: None, c: $c }
    };
    (|$id:ident, $data:ident, $tile:ident| $body:block, $c:literal) => {{
        #[kernel(group_size = 64)]
        fn buggy($id: usize, $data: &mut [u32]) {
            let mut storage = shared::<[u32; THREADS]>();
            let $tile = &mut *storage;
            $body
        }
        Case {
            rust: Some(|device, data| buggy::launch(device, THREADS, data)),
            c: $c,
        }
    }};
}

const HLSL: &str = "#define barrier GroupMemoryBarrierWithGroupSync
#define add InterlockedAdd
RWStructuredBuffer<uint> data;
groupshared uint tile[64];
[numthreads(64, 1, 1)] void buggy(uint id : SV_DispatchThreadID) {";

const METAL: &str = "#include <metal_stdlib>
using namespace metal;
#define barrier() threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)
#define add(word, n) atomic_fetch_add_explicit((device atomic_uint*)&word, n, memory_order_relaxed)
kernel void buggy(device uint* data, uint id [[thread_position_in_grid]]) {
    threadgroup uint tile[64];";

impl Case {
    /// How the launch ends in each language, with the source that its places refer to.
    fn outcomes(&self, options: CheckOptions) -> Vec<(Result<()>, String)> {
        let device = Device::checked(options);
        let data = || device.buffer_zeroed(THREADS).unwrap();
        let rust = (self.rust).map(|launch| (launch(&device, &data()), include_str!("mod.rs").to_owned()));
        let mut outcomes = Vec::from_iter(rust);
        for (file, head) in [("buggy.hlsl", HLSL), ("buggy.metal", METAL)] {
            let source = format!("{head}\n{}\n}}", self.c);
            let kernel = Shader::from_source(file, &source)
                .and_then(|shader| shader.kernel("buggy"))
                .unwrap();
            kernel.set_buffer("data", &data()).unwrap();
            outcomes.push((
                kernel.dispatch(&device, Grid::groups(1).group_size(THREADS)),
                source,
            ));
        }
        outcomes
    }

    #[track_caller]
    fn finds(&self, options: CheckOptions, kind: FindingKind, words: &[&str]) -> Vec<Finding> {
        let check = |(outcome, source): (Result<()>, String)| {
            let Err(Error::Findings(findings)) = outcome else {
                panic!("no finding: {outcome:?}")
            };
            let [finding] = &findings[..] else {
                panic!("{}", Error::Findings(findings))
            };
            assert_eq!(finding.kind, kind, "{finding}");
            assert!(
                words.iter().all(|word| finding.message.contains(word)),
                "{finding}"
            );
            assert!(!finding.places.is_empty(), "{finding}");
            for (place, _) in &finding.places {
                let line = source.lines().nth(place.line as usize - 1).unwrap();
                assert!(line.ends_with("// here"), "{finding}");
            }
            finding.clone()
        };
        self.outcomes(options).into_iter().map(check).collect()
    }
}

#[test]
fn an_access_past_the_end_names_resource_index_and_length() {
    let case = case!("data[2 * id] = 1; // here");
    let findings = case.finds(
        CheckOptions::new(),
        FindingKind::OutOfBounds,
        &["`data`", "element 64", "64 elements"],
    );
    assert!(findings.iter().all(|finding| finding.count == 32));
}

#[test]
fn each_resource_on_a_line_has_a_finding_of_its_own() {
    let case = case!("data[id + 1] = tile[id + 64] + tile[id + 65];");
    for (outcome, _) in case.outcomes(CheckOptions::new()) {
        let Err(Error::Findings(findings)) = outcome else {
            panic!("no finding: {outcome:?}")
        };
        let mut counts: Vec<_> = findings
            .iter()
            .map(|it| (it.message.contains("`data`"), it.count))
            .collect();
        counts.sort();
        assert_eq!(counts, [(false, 128), (true, 1)], "{findings:?}");
    }
}

#[test]
fn shared_arrays_have_bounds_too() {
    let case = case!("tile[id + 1] = 1; // here");
    case.finds(
        CheckOptions::new(),
        FindingKind::OutOfBounds,
        &["(63, 0, 0)", "64"],
    );
}

#[test]
fn a_missing_barrier_shows_both_accesses() {
    let case = case!(
        |id, data, tile| {
            tile[id] = id as u32; // here
            data[id] = tile[id ^ 1]; // here
        },
        "tile[id] = id; // here
         data[id] = tile[id ^ 1]; // here"
    );
    // On hardware, neighbours in one subgroup hide this race.
    for width in [4, 32, 64] {
        let options = CheckOptions::new().subgroup_size(width);
        for finding in case.finds(options, FindingKind::DataRace, &["(0, 0, 0)", "(1, 0, 0)"]) {
            assert_ne!(finding.places[0].0.line, finding.places[1].0.line);
        }
    }
}

#[test]
fn two_writers_of_device_memory_race() {
    let case = case!(
        |id, data, _tile| {
            data[id / 2] = id as u32 + 1; // here
        },
        "data[id / 2] = id + 1; // here"
    );
    case.finds(CheckOptions::new(), FindingKind::DataRace, &["`data`", "writes"]);
}

#[test]
fn atomics_barriers_equal_writes_and_early_returns_are_no_finding() {
    let case = case!(
        |id, data, tile| {
            tile[id] = id as u32;
            data[0] = 7;
            if id >= 40 {
                return;
            }
            barrier();
            atomic::add(&mut data[1], tile[63 - id]);
        },
        "tile[id] = id; data[0] = 7; if (id >= 40) return; barrier(); add(data[1], tile[63 - id]);"
    );
    for (outcome, _) in case.outcomes(CheckOptions::new().report_nan(true)) {
        outcome.unwrap();
    }
}

#[test]
fn a_barrier_that_some_pass_by_is_shown_with_its_condition() {
    let case = case!(
        |id, data, _tile| {
            #[rustfmt::skip]
            if id < 10 { // here
                barrier(); // here
            };
            data[id] = 1;
        },
        "if (id < 10) { // here
             barrier(); // here
         }
         data[id] = 1;"
    );
    let findings = case.finds(
        CheckOptions::new(),
        FindingKind::DivergentBarrier,
        &["(10, 0, 0)"],
    );
    assert!(findings.iter().all(|finding| finding.places.len() == 2));
}

#[test]
fn shared_memory_must_be_written_before_it_is_read() {
    let case = case!(
        |id, data, tile| {
            tile[id / 2] = 1;
            barrier();
            data[id] = tile[id]; // here
        },
        "tile[id / 2] = 1; barrier();
         data[id] = tile[id]; // here"
    );
    case.finds(
        CheckOptions::new(),
        FindingKind::UninitialisedRead,
        &["(32, 0, 0)", "element 32"],
    );
}

#[test]
fn an_endless_loop_is_stopped() {
    let case = case!(
        |id, data, _tile| {
            #[rustfmt::skip]
            while data[id] != 1 { // here
                data[id] += 2;
            };
        },
        "while (data[id] != 1) data[id] += 2; // here"
    );
    case.finds(
        CheckOptions::new().step_budget(100),
        FindingKind::StepBudget,
        &["100 iterations"],
    );
}

#[test]
fn the_first_nan_is_reported_on_request() {
    let case = case!(
        |id, data, _tile| {
            let root = (9.0 - id as f32).sqrt(); // here
            data[id] = (root + 1.0) as u32;
        },
        "float root = sqrt(9.0f - id); // here
         data[id] = root + 1;"
    );
    case.finds(
        CheckOptions::new().report_nan(true),
        FindingKind::Nan,
        &["(10, 0, 0)", "sqrt(-1.0)"],
    );
    assert!(
        case.outcomes(CheckOptions::new())
            .iter()
            .all(|(outcome, _)| outcome.is_ok())
    );
}

#[test]
fn findings_are_capped() {
    let case = case!("data[id + 100] = 1;\ndata[id + 200] = 1;\ndata[id + 300] = 1;");
    for (cap, count) in [(2, 2), (20, 3)] {
        for (outcome, _) in case.outcomes(CheckOptions::new().max_findings(cap)) {
            assert!(
                matches!(&outcome, Err(Error::Findings(found)) if found.len() == count),
                "{outcome:?}"
            );
        }
    }
}

#[test]
fn another_subgroup_width_exposes_code_that_assumes_32() -> Result<()> {
    #[kernel(group_size = 64)]
    fn count(id: usize, totals: &mut [u32]) {
        let total = subgroup::sum(1);
        if id.is_multiple_of(32) {
            totals[id / 32] = total;
        }
    }
    for width in [4, 32, 64] {
        let device = Device::checked(CheckOptions::new().subgroup_size(width));
        let totals = device.buffer_zeroed(2)?;
        count::launch(&device, 64, &totals)?;
        assert_eq!(totals.to_vec()?, [width; 2]);
    }
    Ok(())
}

#[test]
fn a_shader_can_assert() -> Result<()> {
    for (file, head) in [("buggy.hlsl", HLSL), ("buggy.metal", METAL)] {
        let device = Device::checked(CheckOptions::new());
        let kernel = Shader::from_source(file, &format!("{head}\nassert(id != 5); }}"))?.kernel("buggy")?;
        kernel.set_buffer("data", &device.buffer_zeroed::<u32>(THREADS)?)?;
        let outcome = kernel.dispatch(&device, THREADS).and_then(|()| device.wait());
        let line = head.lines().count() as u32 + 1;
        assert!(
            matches!(&outcome, Err(Error::Assertion { place: Some(at), .. }) if at.line == line),
            "{outcome:?}"
        );
    }
    Ok(())
}
