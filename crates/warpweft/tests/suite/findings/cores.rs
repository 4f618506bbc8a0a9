//! The number of cores changes no result and no finding.

use warpweft::prelude::*;
use warpweft::{CheckOptions, FindingKind};

use super::shaders::{Source, metal, unity};

/// The kinds of the findings, which like the results are the same every time.
#[track_caller]
fn kinds(source: Source) -> Vec<FindingKind> {
    // Only a kernel with a loop gets every core, however short it is.
    let source = source
        .ending_with("for (uint last = 0; last < 2; last++) {}")
        .groups(64);
    let options = CheckOptions::new()
        .report_nan(true)
        .step_budget(3000)
        .max_findings(3);
    let run_on = |cores| source.run_on(&Device::checked(options.cores(cores)));
    let in_order = run_on(1);
    for cores in [2, 3, 8, 8] {
        let (findings, words) = run_on(cores);
        assert_eq!(findings, in_order.0, "on {cores} cores");
        assert!(words == in_order.1, "other results on {cores} cores");
    }
    in_order.0.iter().map(|finding| finding.kind).collect()
}

#[test]
fn atomics_happen_in_one_order() {
    for source in [
        unity("uint slot; if (id % 3 == 0) { InterlockedAdd(flags[0], 1, slot); data[slot] = id; }"),
        unity("InterlockedAdd(flags[id % 5], id); InterlockedXor(flags[id % 7], id);"),
        unity("InterlockedAdd(flags[0], 1); if (id % 1000 == 0) InterlockedMax(flags[0], 0, data[id]);"),
        metal(
            "atomic_fetch_add_explicit((device atomic_float*)flags, 1.0f / (id + 1), memory_order_relaxed);",
        ),
    ] {
        assert_eq!(kinds(source), []);
    }
}

#[test]
fn groups_that_race_are_run_in_order() {
    for body in [
        "data[id] += data[(id + 64) % 4096] + 1;",
        "data[id] += 1; if (id == 0 || id == 4095) flags[0] += id + 1;",
        "if (id == 0) flags[0] = 1; if (id == 4095) { data[0] = flags[0]; flags[0] = 1; }",
        "InterlockedAdd(flags[0], 1); if (id == 2000) data[0] = flags[0];",
        "flags[0] = 1; if (id == 64) flags[0] = 2;",
    ] {
        let found = kinds(unity(body));
        assert!(
            !found.is_empty() && found.iter().all(|&kind| kind == FindingKind::DataRace),
            "{body}"
        );
    }
    assert_eq!(kinds(unity("flags[0] = 1; data[id] += 1;")), []);
}

#[test]
fn the_findings_of_all_cores_are_counted_and_capped_as_one_list() {
    use FindingKind::{DataRace, Nan, OutOfBounds, StepBudget};
    let body = "if (group > 50) data[id + 4096] = 1;
        if (group > 40) flags[id + 4096] = 1;
        if (group > 20) tile[0] = id;
        if (group > 30) data[id] = sqrt(-1.0 * id);";
    assert_eq!(kinds(unity(body)), [DataRace, Nan, OutOfBounds]);
    assert_eq!(
        kinds(unity("data[id] += 1; while (group == 9) flags[id] += 1;")),
        [StepBudget]
    );
}
