//! Subgroups of 32 on any adapter.

use std::sync::Arc;
use std::time::Duration;

use warpweft_backend::Backend;
use warpweft_differential::{Subject, check};
use warpweft_ir::{Address, AtomicOp};
use warpweft_wgpu::{Language, export};

use crate::cooperation::subgroup_trial;
use crate::harness::{gpus_with_and_without_subgroups, seeds};
use crate::table::Table;

#[test]
fn a_kernel_that_needs_32_lanes_gets_them() {
    let mut trial = subgroup_trial();
    trial.case.kernel.needs_32_lanes = true;
    for gpu in gpus_with_and_without_subgroups() {
        trial.check(&trial.case.run(&gpu).unwrap()[1], 32);
    }
}

#[test]
fn an_adapter_without_subgroups_emulates_them() {
    let trial = subgroup_trial();
    if let Some(gpu) = gpus_with_and_without_subgroups().pop() {
        trial.check(&trial.case.run(&gpu).unwrap()[1], 32);
    }
}

#[test]
fn random_programs_on_32_lanes_agree_with_the_interpreter() {
    for (gpu, first) in gpus_with_and_without_subgroups()
        .into_iter()
        .zip([0, 1 << 32, 1 << 33])
    {
        let subject = Subject::Lanes(Arc::new(gpu));
        for seed in seeds(6) {
            if let Err(failure) = check(&subject, first + seed, Duration::from_secs(20)) {
                panic!("{failure:#}");
            }
        }
    }
}

#[test]
fn an_exported_shader_asks_for_32_lanes_or_does_without_subgroups() {
    let mut case = subgroup_trial().case;
    for needs_32_lanes in [false, true] {
        case.kernel.needs_32_lanes = needs_32_lanes;
        let has = |language, word| {
            let text = export(&case.kernel, &case.specialisation(), language).unwrap();
            String::from_utf8(text).unwrap().contains(word)
        };
        assert!(has(Language::Msl, "simd_sum") && has(Language::Hlsl, "WaveActiveSum"));
        assert_eq!(has(Language::Hlsl, "[WaveSize(32)]"), needs_32_lanes);
        assert_eq!(has(Language::Wgsl, "subgroupAdd"), !needs_32_lanes);
        assert_eq!(has(Language::Glsl, "subgroupAdd"), !needs_32_lanes);
    }
}

#[test]
fn an_emulation_that_finds_no_room_is_named_as_the_cause() {
    let Some(gpu) = gpus_with_and_without_subgroups().pop() else {
        return;
    };
    let mut table = Table::new(64);
    let all = Address::start_of(table.b.shared("all", gpu.info().limits.shared_memory));
    let place = table.b.element(&all, table.id, 4, None);
    let count = table.b.atomic(AtomicOp::Add, &place, table.id);
    let first = table.b.broadcast_first(count);
    table.exactly("first", first);
    let mut case = table.finish(64, &[]).case;
    case.kernel.needs_32_lanes = true;
    let message = case.run(&gpu).unwrap_err().to_string();
    assert!(
        message.contains("shared memory") && message.contains("emulating 32 lanes"),
        "{message}"
    );
}
