//! What orders two accesses: barriers of the right kind, and atomics between fences.

use warpweft::FindingKind::{DataRace, OutOfBounds};
use warpweft::prelude::*;
use warpweft::{CheckOptions, Error, Result};

use super::shaders::{Source, metal, unity};

type Language = fn(&str) -> Source;

#[test]
fn a_barrier_orders_only_its_kind_of_memory() {
    let cases: [(Language, _, _, _); 9] = [
        (unity, "GroupMemoryBarrierWithGroupSync()", true, false),
        (unity, "DeviceMemoryBarrierWithGroupSync()", false, true),
        (unity, "AllMemoryBarrierWithGroupSync()", true, true),
        (
            unity,
            "DeviceMemoryBarrier(); flags[id] = 1; GroupMemoryBarrierWithGroupSync()",
            true,
            true,
        ),
        (
            unity,
            "GroupMemoryBarrierWithGroupSync(); DeviceMemoryBarrier()",
            true,
            false,
        ),
        (metal, "threadgroup_barrier(mem_flags::mem_none)", false, false),
        (
            metal,
            "threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_texture)",
            true,
            false,
        ),
        (metal, "threadgroup_barrier(mem_flags::mem_device)", false, true),
        (
            metal,
            "simdgroup_barrier(mem_flags::mem_threadgroup)",
            true,
            false,
        ),
    ];
    for (language, barrier, orders_shared, orders_buffers) in cases {
        for (name, is_ordered) in [("tile[local", orders_shared), ("data[id", orders_buffers)] {
            let body = format!("{name}] = id + 1; {barrier}; data[256 + id] = {name} ^ 1];");
            let source = language(&body).groups(4);
            match is_ordered {
                true => assert_eq!(source.is_clean()[256..260], [2, 1, 4, 3]),
                false => drop(source.has(DataRace, &["(0, 0, 0)", "(1, 0, 0)"])),
            }
        }
    }
    unity("data[id] = 1; GroupMemoryBarrierWithGroupSync(); flags[id] = data[id ^ 1];")
        .has(DataRace, &["the barrier between them does not order buffers"]);
}

#[test]
fn a_read_is_over_once_its_threads_have_met_in_any_way() {
    unity("tile[local] = data[id ^ 1]; GroupMemoryBarrierWithGroupSync(); data[id] = tile[local] + 1;")
        .groups(4)
        .is_clean();
    let shift = |from| {
        format!("tile[id] = id; GroupMemoryBarrierWithGroupSync(); tile[id] += WaveActiveSum(tile[{from}]);")
    };
    unity(&shift("id ^ 1")).is_clean();
    unity(&shift("id ^ 32")).has(DataRace, &[]);
    unity("tile[id] = id + 1; data[id] = WaveActiveSum(id); data[id] += tile[id ^ 1];").has(DataRace, &[]);
}

#[test]
fn a_read_that_unity_makes_for_nothing_is_no_race() {
    for body in [
        "if (id == 0 && data[0] == 0) data[0] = 1;",
        "if (!(id != 0 || data[0])) data[0] = 1;",
        "data[id] = id == 0 ? data[0] + 1 : 2;",
        "data[id] = id >= 1000 ? 2 : id == 0 && data[0] == 0;",
    ] {
        assert_eq!(unity(body).groups(32).is_clean()[0], 1);
        unity(&body.replace("id == 0", "id < 2").replace("id != 0", "id >= 2")).has(DataRace, &["`data`"]);
    }
    unity("bool is = id == 0 && flags[0] == 0; data[id] = data[0] + 1;").has(DataRace, &["`data`"]);
}

#[test]
fn threads_do_not_share_out_a_metal_vector() {
    let body = |ty, store| format!("device {ty}* vectors = (device {ty}*)data; {store};");
    for store in [
        "vectors[id / 4][id % 4] = 1",
        "if (id % 2) vectors[id / 2].xy = 1; else vectors[id / 2].w = 2",
    ] {
        metal(&body("uint4", store)).has(DataRace, &["write back"]);
    }
    metal("threadgroup float2x2 m; if (id < 2) m[0][id] = 1;").has(DataRace, &["write back"]);
    metal("threadgroup float2x2 m; if (id < 2) m[id] = 1;").is_clean();
    metal(&body("packed_uint4", "vectors[id / 4][id % 4] = 1")).is_clean();
    metal(&body(
        "uint4",
        "vectors[id].x = 1; vectors[id].zw = vectors[id ^ 1].y",
    ))
    .is_clean();
    unity("groupshared uint4 vectors[16]; --- vectors[id / 4][id % 4] = 1;").is_clean();
}

/// The body is clean, and races without any one of its fences, which are written `FENCE`.
#[track_caller]
fn needs_each_fence(language: Language, fence: &str, body: &str) -> Vec<u32> {
    for (start, _) in body.match_indices("FENCE") {
        let without = format!("{}{}", &body[..start], &body[start + "FENCE".len()..]);
        language(&without.replace("FENCE", fence))
            .groups(8)
            .has(DataRace, &[]);
    }
    language(&body.replace("FENCE", fence)).groups(8).is_clean()
}

#[test]
fn a_scan_may_look_back_at_what_earlier_groups_have_published() {
    let body = "if (local == 0) {
            uint sum = 0, flag = 0;
            if (group > 0) {
                while (flag == 0) InterlockedOr(flags[group - 1], 0, flag);
                FENCE;
                // The flag says as much of the groups before that one.
                sum = data[group - 1] + data[0];
            }
            data[group] = sum + 1;
            FENCE;
            InterlockedExchange(flags[group], 1, flag);
        }";
    let words = needs_each_fence(unity, "DeviceMemoryBarrier()", body);
    assert_eq!(words[..8], [1, 3, 5, 7, 9, 11, 13, 15]);
    unity(&body.replace("FENCE", "GroupMemoryBarrier()"))
        .groups(8)
        .has(DataRace, &["`data`"]);
    let too_late = body.replace("flag);\n        }", "flag); data[group] += 1; }");
    unity(&too_late.replace("FENCE", "DeviceMemoryBarrier()"))
        .groups(8)
        .has(DataRace, &["`data`"]);
}

#[test]
fn an_atomic_whose_result_is_ignored_waits_for_nothing() {
    for atomic in [
        "InterlockedAdd(flags[0], 1)",
        "InterlockedCompareStore(flags[0], group, group + 1)",
        "uint was; InterlockedExchange(flags[0], group + 1, was)",
    ] {
        let body = format!(
            "data[id] = id + 1;
            AllMemoryBarrierWithGroupSync();
            if (local == 0) {{ {atomic}; }}
            AllMemoryBarrierWithGroupSync();
            if (group > 0) data[256 + id] = data[id - 64];"
        );
        unity(&body).groups(4).has(DataRace, &["`data`"]);
    }
    unity(
        "tile[local] = 1; GroupMemoryBarrier(); InterlockedAdd(flags[0], 1); GroupMemoryBarrier();
        data[id] = tile[local % 32];",
    )
    .has(DataRace, &["`tile`"]);
}

#[test]
fn a_lock_orders_what_it_guards() {
    let lock = |word: &str, guarded: &str| {
        format!(
            "if (local == 0) tile[0] = tile[1] = 0;
            GroupMemoryBarrierWithGroupSync();
            for (uint was = 1; was != 0;) {{
                InterlockedCompareExchange({word}, 0, 1, was);
                if (was == 0) {{ FENCE; {guarded} += 1; FENCE; InterlockedAnd({word}, 0); }}
            }}
            GroupMemoryBarrierWithGroupSync();
            data[1 + id] = tile[1];"
        )
    };
    assert_eq!(
        needs_each_fence(unity, "DeviceMemoryBarrier()", &lock("flags[0]", "data[0]"))[0],
        512
    );
    assert_eq!(
        needs_each_fence(unity, "GroupMemoryBarrier()", &lock("tile[0]", "tile[1]"))[1],
        64
    );
    let two_locks = lock("flags[id % 2]", "data[0]").replace("FENCE", "DeviceMemoryBarrier()");
    unity(&two_locks).has(DataRace, &["`data`"]);
}

#[test]
fn one_thread_may_signal_and_wait_for_its_whole_group() {
    let body = "data[id] = 1;
        FENCE;
        threadgroup_barrier(mem_flags::mem_threadgroup);
        if (local == 0) tile[0] = atomic_fetch_add_explicit(flags, 1, memory_order_relaxed);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        FENCE;
        for (uint other = 0; other < 7 && tile[0] == 7; other++) data[512 + local] += data[64 * other + 63 - local];";
    let fence = "atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst)";
    assert_eq!(needs_each_fence(metal, fence, body)[512..576], [7; 64]);

    let body = "data[id] = 1;
        FENCE;
        if (local == 0) InterlockedAdd(flags[0], 1, tile[0]);
        GroupMemoryBarrierWithGroupSync();
        FENCE;
        if (tile[0] == 7) data[512 + local] = data[63 - local];";
    needs_each_fence(unity, "DeviceMemoryBarrierWithGroupSync()", body);
}

#[test]
fn a_rust_kernel_may_hand_its_work_to_the_last_group() -> Result<()> {
    #[kernel(group_size = 32)]
    fn total(id: usize, fences: u32, data: &mut [u32], done: &mut [u32]) {
        data[id] = 1;
        barrier();
        if local_index() == 0 {
            if fences & 1 != 0 {
                fence();
            }
            if atomic::add(&mut done[0], 1) == 3 {
                if fences & 2 != 0 {
                    fence();
                }
                done[1] = data[5] + data[37] + data[69];
            }
        }
    }
    let device = Device::checked(CheckOptions::new());
    for fences in 0..4 {
        let done = device.buffer_zeroed(2)?;
        let outcome = total::launch(&device, 128, fences, &device.buffer_zeroed(128)?, &done);
        assert_eq!(
            matches!(outcome, Err(Error::Findings(_))),
            fences != 3,
            "{outcome:?}"
        );
        assert_eq!(done.to_vec()?, [4, 3]);
    }
    Ok(())
}

#[test]
fn a_comment_accepts_one_kind_of_finding_at_one_place() -> Result<()> {
    for language in [unity, metal] {
        language("data[0] = id; // warpweft: allow(data-race), as any one will do").is_clean();
        language("/* warpweft: allow(out of bounds, data race) */\ndata[id / 2 - 1] = id;").is_clean();
        language("data[id] = id;\ndata[64 + id] = data[id ^ 1]; // warpweft: allow(data-race)").is_clean();
        language("data[id / 2 - 1] = id; // warpweft: allow(data-race)").has(OutOfBounds, &[]);
        language("data[0] = id; // warpweft: allow(data-race)\ndata[1] = id;").has(DataRace, &["element 1"]);
        language("data[0] = id; // warpweft: allow(race)").has(DataRace, &[]);
    }

    #[kernel]
    fn elect(id: usize, winners: &mut [u32]) {
        // warpweft: allow(data-race)
        winners[0] = id as u32;
        winners[1] = id as u32;
    }
    let device = Device::checked(CheckOptions::new());
    let Err(Error::Findings(findings)) = elect::launch(&device, 4, &device.buffer_zeroed(2)?) else {
        panic!("the second line races")
    };
    assert!(
        findings.len() == 1 && findings[0].message.contains("element 1"),
        "{findings:?}"
    );
    Ok(())
}
