//! Grids, windows, aliases and logs.

use std::sync::{Arc, Mutex};

use warpweft::{
    Device, DeviceKind, Error, FindingKind, Format, Grid, Result, Shader, ShaderKernel, TextureShape,
};

use crate::harness::{assert_fails, each_device, kernel_of};

/// Writes one more than each thread's id.
fn numbering() -> Result<ShaderKernel> {
    kernel_of(
        "number.hlsl",
        "RWStructuredBuffer<uint> Ids;
         [numthreads(4, 1, 1)] void Number(uint id : SV_DispatchThreadID) { Ids[id] = id + 1; }",
    )
}

#[test]
fn a_grid_is_exact_threads_or_whole_groups() {
    each_device(|device| {
        let (kernel, ids) = (numbering()?, device.buffer_zeroed::<u32>(8)?);
        let run = |grid: Grid| {
            ids.fill(0)?;
            kernel.set_buffer("Ids", &ids)?.dispatch(device, grid)?;
            ids.to_vec()
        };
        assert_eq!(run(5.into())?, [1, 2, 3, 4, 5, 0, 0, 0]);
        assert_eq!(run(Grid::groups(2))?, [1, 2, 3, 4, 5, 6, 7, 8]);
        assert_eq!(run(Grid::threads(7).range(3..6))?, [0, 0, 0, 4, 5, 6, 0, 0]);
        assert_eq!(run(Grid::threads(7).range(7..7))?, [0; 8]);
        assert_eq!(run((8, 0).into())?, [0; 8]);
        Ok(())
    });
}

#[test]
fn a_launch_sees_each_thing_that_differs_from_the_last() {
    each_device(|device| {
        let kernel = kernel_of(
            "stamp.hlsl",
            "RWStructuredBuffer<uint> Out; uint Base;
             [numthreads(1, 1, 1)] void Stamp(uint id : SV_DispatchThreadID) {
                 uint length, stride;
                 Out.GetDimensions(length, stride);
                 Out[id] += Base + length;
             }",
        )?;
        let [first, second, longer] = [2, 2, 3].map(|length| device.buffer_zeroed::<u32>(length));
        let (first, second, longer) = (first?, second?, longer?);
        let launches = [
            (&first, 10, 1),
            (&first, 10, 1),
            (&second, 10, 1),
            (&second, 100, 1),
            (&longer, 100, 1),
            (&longer, 100, 3),
        ];
        for (buffer, base, threads) in launches {
            kernel.set_buffer("Out", buffer)?.set("Base", base)?;
            kernel.dispatch(device, threads)?;
        }
        assert_eq!(first.to_vec()?, [24, 0]);
        assert_eq!(second.to_vec()?, [114, 0]);
        assert_eq!(longer.to_vec()?, [206, 103, 103]);
        Ok(())
    });
}

#[test]
fn a_range_cannot_split_a_group_that_cooperates() {
    each_device(|device| {
        let kernel = kernel_of(
            "swap.hlsl",
            "RWStructuredBuffer<uint> Ids; groupshared uint pair[2];
             [numthreads(2, 1, 1)] void Swap(uint id : SV_DispatchThreadID) {
                 pair[id % 2] = id;
                 GroupMemoryBarrierWithGroupSync();
                 Ids[id] = pair[1 - id % 2];
             }",
        )?;
        let ids = device.buffer_zeroed::<u32>(6)?;
        kernel.set_buffer("Ids", &ids)?;
        for range in [1..4, 2..5] {
            assert_fails(
                kernel.dispatch(device, Grid::threads(6).range(range)),
                &["split a group"],
            );
        }
        kernel.dispatch(device, Grid::threads(6).range(2..4))?;
        assert_eq!(ids.to_vec()?, [0, 0, 3, 2, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_bad_grid_is_refused() -> Result<()> {
    let (device, kernel) = (Device::open("checked")?, numbering()?);
    let counts = device.buffer(&[1_u32; 3])?;
    kernel.set_buffer("Ids", &counts)?;
    assert_fails(kernel.dispatch(&device, -1), &["not -1"]);
    assert_fails(kernel.dispatch(&device, 1_u64 << 32), &["not 4294967296"]);
    assert_fails(
        kernel.dispatch(&device, Grid::groups(1 << 30)),
        &["not 4294967296"],
    );
    assert_fails(
        kernel.dispatch(&device, Grid::threads(4).range(2..5)),
        &["not a range"],
    );
    assert_fails(
        kernel.dispatch(&device, Grid::threads(4).group_size(2)),
        &["declares", "[4, 1, 1]"],
    );
    assert_fails(
        kernel.dispatch(&device, Grid::indirect(&counts, 1)),
        &["12 bytes from byte 4"],
    );
    assert_fails(
        kernel.dispatch(&device, Grid::indirect(&counts, 0).range(0..1)),
        &["range"],
    );
    assert_fails(
        kernel.dispatch(&Device::open("checked")?, 1),
        &["`Ids`", "another device"],
    );
    Ok(())
}

#[test]
fn a_kernel_can_write_the_size_of_the_next_launch() {
    const SOURCE: &str = "
        RWStructuredBuffer<uint> Groups, Visits; uint Wanted;
        [numthreads(1, 1, 1)] void Plan() { Groups[1] = Wanted; Groups[2] = 1; Groups[3] = 1; }
        [numthreads(2, 1, 1)] void Visit(uint id : SV_DispatchThreadID) { Visits[id] += 1; }";
    let shader = Shader::from_source("indirect.hlsl", SOURCE).unwrap();
    each_device(|device| {
        let (groups, visits) = (
            device.buffer_zeroed::<u32>(4)?,
            device.buffer_zeroed::<u32>(140_010)?,
        );
        shader
            .set_buffer("Groups", &groups)?
            .set_buffer("Visits", &visits)?;
        let (plan, visit) = (shader.kernel("Plan")?, shader.kernel("Visit")?);
        for wanted in [70_000, 0] {
            let work = || {
                visits.fill(0)?;
                plan.set("Wanted", wanted)?.dispatch(device, 1)?;
                visit.dispatch(device, Grid::indirect(&groups, 1))
            };
            let expected: Vec<u32> = (0..140_010).map(|id| u32::from(id < 2 * wanted)).collect();
            work()?;
            assert!(visits.to_vec()? == expected, "{wanted} groups");
            let recording = device.record(work)?;
            groups.fill(1)?;
            visits.fill(7)?;
            recording.replay()?;
            assert!(visits.to_vec()? == expected, "{wanted} groups, recorded");
        }
        Ok(())
    });
}

#[test]
fn one_buffer_can_fill_two_slots() {
    each_device(|device| {
        let kernel = kernel_of(
            "alias.hlsl",
            "RWStructuredBuffer<int> A, B;
             [numthreads(1, 1, 1)] void Main() { A[0] = 1; B[0] = 2; A[1] = A[0]; }",
        )?;
        let (a, b) = (device.buffer_zeroed::<i32>(2)?, device.buffer_zeroed::<i32>(2)?);
        for (second, expected) in [(&b, [1, 1]), (&a, [2, 2]), (&b, [1, 1])] {
            kernel
                .set_buffer("A", &a)?
                .set_buffer("B", second)?
                .dispatch(device, 1)?;
            assert_eq!(a.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_window_is_indexed_as_the_whole() {
    each_device(|device| {
        let kernel = kernel_of(
            "window.hlsl",
            "StructuredBuffer<int> In; RWStructuredBuffer<int> Out;
             [numthreads(4, 1, 1)] void Main(uint id : SV_DispatchThreadID) {
                 uint count, stride; In.GetDimensions(count, stride);
                 Out[id] = In[id - 1] + In[id + 1] + count;
             }",
        )?;
        let input = device.buffer(&[10, 20, 30, 40])?.as_window(500, 1000)?;
        let output = device.buffer_zeroed::<i32>(3)?.as_window(501, 1000)?;
        kernel.set_buffer("In", &input)?.set_buffer("Out", &output)?;
        kernel.dispatch(device, Grid::threads(1000).range(501..503))?;
        assert_eq!(output.to_vec()?, [1040, 1060, 0]);

        let beyond = kernel.dispatch(device, Grid::threads(1000).range(503..505));
        match (device.info().kind, beyond) {
            (DeviceKind::Checked, Err(Error::Findings(found))) => {
                assert_eq!(found[0].kind, FindingKind::OutOfBounds);
                assert!(found[0].message.contains("500..504"), "{}", found[0]);
            }
            (kind, outcome) => assert_eq!((kind == DeviceKind::Checked, outcome), (false, Ok(()))),
        }
        assert_eq!(output.to_vec()?, [1040, 1060, 1030]);
        assert_fails(output.as_window(998, 1000), &["not a window"]);
        Ok(())
    });
}

#[test]
fn a_texture_window_is_sampled_as_the_whole() {
    each_device(|device| {
        let kernel = kernel_of(
            "window.compute",
            "#pragma kernel Main
             Texture2D<float> In; RWTexture2D<float> Out; SamplerState linear_clamp_sampler;
             [numthreads(2, 2, 1)] void Main(uint2 id : SV_DispatchThreadID) {
                 uint2 size; In.GetDimensions(size.x, size.y);
                 Out[id] = In.SampleLevel(linear_clamp_sampler, (id + float2(0.5, 1)) / size, 0);
             }",
        )?;
        let rows = [0.0_f32, 1.0, 10.0, 11.0, 30.0, 31.0];
        let input = device
            .texture_from(TextureShape::d2(2, 3), Format::R32Float, &rows)?
            .as_window(5, 16)?;
        let output = device.texture_2d(2, 2, Format::R32Float)?.as_window(5, 16)?;
        kernel.set_texture("In", &input)?.set_texture("Out", &output)?;
        kernel.dispatch(device, Grid::threads((2, 16)).range((0, 5)..(1, 7)))?;
        assert_eq!(output.to_vec::<f32>()?, [5.0, 0.0, 20.0, 0.0]);
        Ok(())
    });
}

#[test]
fn what_kernels_print_comes_in_order() {
    each_device(|device| {
        let printed = Arc::new(Mutex::new(String::new()));
        let sink = printed.clone();
        device.on_print(move |text| sink.lock().unwrap().push_str(text));
        let printer = |word: &str| {
            let source =
                format!(r#"int N; [numthreads(1, 1, 1)] void Main() {{ printf("{word} %d\n", N); }}"#);
            kernel_of("print.hlsl", &source)
        };
        let (first, second) = (printer("ping")?, printer("pong")?);
        first.set("N", 1)?.dispatch(device, 1)?;
        second.set("N", 2)?.dispatch(device, 1)?;
        let recording = device.record(|| first.set("N", 3)?.dispatch(device, 2))?;
        recording.replay()?;
        assert_eq!(*printed.lock().unwrap(), "ping 1\npong 2\nping 3\nping 3\n");
        Ok(())
    });
}

#[test]
fn a_buffer_may_be_larger_than_four_gibibytes() {
    each_device(|device| {
        if !matches!(device.info().kind, DeviceKind::Cuda | DeviceKind::Cpu) {
            return Ok(());
        }
        // Only the pages that are touched take memory on the host.
        let length = (1 << 30) + 8;
        let ids = match device.buffer_zeroed::<u32>(length) {
            Err(Error::OutOfMemory { .. }) => {
                println!("skipped: {device} has no room");
                return Ok(());
            }
            other => other?,
        };
        numbering()?
            .set_buffer("Ids", &ids)?
            .dispatch(device, Grid::threads(length).range(length - 2..length))?;
        ids.fill_range(length - 4..length - 3, 7)?;
        ids.copy_range_from(&ids, length - 1.., 0)?;
        let last = length as u32;
        assert_eq!(ids.read(length - 4..)?, [7, 0, last - 1, last]);
        assert_eq!(ids.read(..8)?, [last, 0, 0, 0, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_loop_reads_its_bound_again_if_the_buffer_is_also_written() {
    each_device(|device| {
        let kernel = kernel_of(
            "bound.hlsl",
            "StructuredBuffer<uint> Bounds; RWStructuredBuffer<uint> Out;
             [numthreads(1, 1, 1)] void Count() {
                 for (uint i = 0; i < Bounds[0]; i++) { Out[0] -= 1; Out[1] += 1; }
             }",
        )?;
        let (bounds, out) = (device.buffer(&[10_u32, 0])?, device.buffer(&[10_u32, 0])?);
        kernel.set_buffer("Bounds", &bounds)?;
        kernel.set_buffer("Out", &out)?.dispatch(device, 1)?;
        kernel.set_buffer("Out", &bounds)?.dispatch(device, 1)?;
        assert_eq!((out.to_vec()?, bounds.to_vec()?), (vec![0, 10], vec![5, 5]));
        Ok(())
    });
}

#[test]
fn one_atomic_store_wins_whole_beside_wider_atomics() {
    each_device(|device| {
        let kernel = kernel_of(
            "stores.metal",
            "#include <metal_stdlib>
             using namespace metal;
             struct Cells { atomic_ulong wide; atomic_uint narrow; };
             kernel void race(device Cells *cells, uint id [[thread_position_in_grid]]) {
                 atomic_max_explicit(&cells->wide, ulong(id), memory_order_relaxed);
                 atomic_store_explicit(&cells->narrow, 1u << id, memory_order_relaxed);
             }",
        )?;
        let cells = device.buffer_zeroed::<u32>(4)?;
        match kernel
            .set_buffer("cells", &cells.cast::<u8>()?)?
            .dispatch(device, 8)
        {
            Err(Error::Unsupported(_)) if !device.info().is_exact => return Ok(()),
            outcome => outcome?,
        }
        let words = cells.to_vec()?;
        assert_eq!((words[0], words[2].count_ones()), (7, 1));
        Ok(())
    });
}
