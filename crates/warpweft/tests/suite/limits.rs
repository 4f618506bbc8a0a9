//! Kernels and launches that are large: they run, or are refused with the limit.

use warpweft::prelude::*;
use warpweft::{Result, Target};

use crate::harness::{assert_fails, each_device, kernel_of};

#[test]
fn a_launch_may_have_more_groups_than_a_gpu_has_along_an_axis() {
    // The barrier keeps the groups as they are.
    #[kernel(group_size = 1)]
    fn number(id: usize, ids: &mut [u32]) {
        barrier();
        ids[id] = group_id().x + 1;
    }
    each_device(|device| {
        for groups in [65_536, 65_539] {
            let ids = device.buffer_zeroed(groups)?;
            number::launch(device, Grid::groups(groups), &ids)?;
            assert!(ids.to_vec()?.into_iter().eq(1..=groups as u32));
        }
        Ok(())
    });
}

#[test]
fn ids_reach_beyond_three_billion() {
    const THREADS: u32 = 4_000_000_000;

    #[kernel]
    fn report(id: u32, last: &mut [UVec2]) {
        last[(THREADS - 1 - id) as usize] = uvec2(id, thread_count().x);
    }
    each_device(|device| {
        let last = device.buffer_zeroed(2)?;
        report::launch(device, Grid::threads(THREADS).range(THREADS - 2..THREADS), &last)?;
        assert_eq!(last.to_vec()?, [1, 2].map(|back| uvec2(THREADS - back, THREADS)));
        Ok(())
    });
}

#[test]
fn an_array_too_large_for_a_device_is_refused() {
    let with = |declaration: &str, local: &str| {
        let source = format!(
            "RWStructuredBuffer<uint> Data; {declaration}
             [numthreads(64, 1, 1)] void Large(uint id : SV_DispatchThreadID) {{
                 {local} large[Data[id]] = id; GroupMemoryBarrierWithGroupSync(); Data[id] = large[id];
             }}"
        );
        kernel_of("large.hlsl", &source).unwrap()
    };
    let kernels = [
        (with("groupshared uint large[1 << 20];", ""), "shared memory"),
        (with("static uint large[1 << 26];", ""), "limit"),
    ];
    each_device(|device| {
        for (kernel, cause) in &kernels {
            kernel.set_buffer("Data", &device.buffer_zeroed::<u32>(64)?)?;
            assert_fails(kernel.dispatch(device, 64), &[cause]);
        }
        Ok(())
    });
}

/// A scene of `2^depth` shapes, as a tree of calls.
fn nested_scene(depth: u32) -> String {
    let levels = (1..=depth).map(|level| {
        let inner = format!("Scene{}", level - 1);
        format!("float Scene{level}(float3 p) {{ return min({inner}(p.yzx - {level}), {inner}(p * 2)); }}\n")
    });
    format!(
        "RWStructuredBuffer<float> Data; float Scene0(float3 p) {{ return length(p) - 1; }}\n{}
         [numthreads(64, 1, 1)] void Draw(uint id : SV_DispatchThreadID) {{ Data[id] = Scene{depth}(Data[id]); }}",
        levels.collect::<String>()
    )
}

#[test]
fn a_deeply_nested_scene_runs() {
    fn scene(level: u32, p: Vec3) -> f32 {
        match level {
            0 => p.length() - 1.0,
            _ => scene(level - 1, p.yzx() - level as f32).min(scene(level - 1, p * 2.0)),
        }
    }
    let kernel = kernel_of("scene.hlsl", &nested_scene(7)).unwrap();
    each_device(|device| {
        let data = device.buffer(&[0.3_f32])?;
        kernel.set_buffer("Data", &data)?.dispatch(device, 1)?;
        assert!((data.to_vec()?[0] - scene(7, Vec3::splat(0.3))).abs() < 1e-3);
        Ok(())
    });
}

#[test]
fn the_same_source_gives_the_same_code() -> Result<()> {
    let [first, second] = [(); 2].map(|()| kernel_of("scene.hlsl", &nested_scene(3))?.emit(Target::Ir));
    assert_eq!(first?, second?);
    Ok(())
}

#[test]
fn thousands_of_loops_may_share_a_variable_name() -> Result<()> {
    let loops = "for (uint i = 0; i < id; i++) Data[i] += i;\n".repeat(4000);
    let source = format!(
        "#pragma kernel Many
         RWStructuredBuffer<uint> Data;
         [numthreads(1, 1, 1)] void Many(uint id : SV_DispatchThreadID) {{ {loops} }}"
    );
    let code = kernel_of("many.compute", &source)?.emit(Target::Ir)?;
    assert_eq!(
        String::from_utf8_lossy(&code).matches("store u32 @Data").count(),
        4000
    );
    Ok(())
}
