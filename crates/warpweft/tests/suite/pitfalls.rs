//! What goes wrong, often in silence, in other tools for compute kernels.

use std::hash::{DefaultHasher, Hasher};

use warpweft::glam::Vec3A;
use warpweft::prelude::*;
use warpweft::{DeviceKind, Error, Result, Target};

use crate::harness::{assert_fails, each_device, in_a_process_of_its_own, kernel_of};

#[test]
fn a_struct_has_the_layout_of_its_language_on_every_device() {
    let hlsl = kernel_of(
        "layout.hlsl",
        "struct Item { int2 a; float4 b; }; RWStructuredBuffer<Item> items;
         [numthreads(1, 1, 1)] void Main() { items[1].a.y = 1; items[1].b.x = asfloat(0x40000000); }",
    );
    let metal = kernel_of(
        "layout.metal",
        "struct Item { int2 a; float4 b; };
         kernel void fill(device Item *items) { items[1].a.y = 1; items[1].b.x = 2; }",
    );
    // In words: the stride, and the offset of `b`.
    let layouts = [(hlsl.unwrap(), 6, 2), (metal.unwrap(), 8, 4)];
    each_device(|device| {
        for (kernel, stride, offset) in &layouts {
            let words = device.buffer_zeroed::<u32>(2 * stride)?;
            kernel
                .set_buffer("items", &words.cast::<u8>()?)?
                .dispatch(device, 1)?;
            let mut expected = vec![0; 2 * stride];
            (expected[stride + 1], expected[stride + offset]) = (1, 2.0_f32.to_bits());
            assert_eq!(words.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_metal_float3_takes_sixteen_bytes() {
    let source =
        "kernel void grow(device float3 *points, uint id [[thread_position_in_grid]]) { points[id] += id; }";
    each_device(|device| {
        let kernel = kernel_of("grow.metal", source)?;
        assert_fails(
            kernel.set_buffer("points", &device.buffer(&[Vec3::X; 4])?),
            &["16 bytes", "12 in Rust"],
        );
        let points = device.buffer(&[Vec3A::X; 2])?;
        kernel.set_buffer("points", &points)?.dispatch(device, 2)?;
        assert_eq!(points.to_vec()?, [Vec3A::X, Vec3A::new(2.0, 1.0, 1.0)]);
        Ok(())
    });
}

#[test]
fn the_second_and_third_axes_may_have_too_many_groups_too() {
    const GROUPS: u32 = 65_537;

    // The barrier keeps the groups as they are.
    #[kernel(group_size = (1, 1, 1))]
    fn number(id: UVec3, ids: &mut [u32]) {
        barrier();
        ids[(id.y + id.z) as usize] = group_id().element_sum() + group_count().max_element();
    }
    each_device(|device| {
        for groups in [[1, GROUPS, 1], [1, 1, GROUPS]] {
            let ids = device.buffer_zeroed(GROUPS as usize)?;
            number::launch(device, Grid::groups(groups), &ids)?;
            assert!(ids.to_vec()?.into_iter().eq(GROUPS..2 * GROUPS), "{groups:?}");
        }
        Ok(())
    });
}

/// WebGPU's default limit is 128 MiB, whatever the hardware can do.
#[test]
fn a_buffer_is_limited_only_by_what_the_device_says() {
    const LENGTH: usize = 147_000_000 / 4;

    #[kernel]
    fn mark(id: usize, words: &mut [u32]) {
        words[words.len() - 1 - id] = words.len() as u32;
    }
    each_device(|device| {
        let (info, words) = (device.info(), device.buffer_zeroed(LENGTH));
        if info.is_software && info.limits.binding_size < 4 * LENGTH as u64 {
            assert_fails(words, &[&info.limits.binding_size.to_string()]);
            return Ok(());
        }
        let words = words?;
        mark::launch(device, 1, &words)?;
        assert_eq!(words.read(LENGTH - 2..)?, [0, LENGTH as u32]);
        Ok(())
    });
}

#[test]
fn a_loop_counts_past_what_a_word_holds() {
    #[kernel]
    fn count(_id: usize, results: &mut [u64], end: u64) {
        for value in (0..end).step_by(1_000_000) {
            results[0] += 1;
            results[1] = value;
        }
        for value in (end as u32 - 3)..end as u32 {
            results[2] += value as u64;
        }
    }
    each_device(|device| {
        for end in [3_000_000_000, 9_000_000_000] {
            let results = device.buffer_zeroed(3)?;
            count::launch(device, 1, &results, end)?;
            let last_three = 3 * u64::from(end as u32) - 6;
            assert_eq!(results.to_vec()?, [end / 1_000_000, end - 1_000_000, last_three]);
        }
        Ok(())
    });
}

#[test]
fn an_access_out_of_range_reads_zero_and_writes_nothing() {
    let kernel = kernel_of(
        "stray.hlsl",
        "RWStructuredBuffer<int> Data, Seen; RWTexture2D<int> Image; int Index;
         [numthreads(1, 1, 1)] void Main() {
             Data[Index] = 9; Image[int2(Index, 1)] = 9;
             Seen[0] = Data[Index]; Seen[1] = Image[int2(Index, 1)];
         }",
    )
    .unwrap();
    each_device(|device| {
        let (data, seen) = (device.buffer(&[5; 4])?, device.buffer_zeroed::<i32>(2)?);
        let image = device.texture_from(TextureShape::d2(4, 3), Format::R32Sint, &[5; 12])?;
        kernel
            .set_buffer("Data", &data)?
            .set_buffer("Seen", &seen)?
            .set_texture("Image", &image)?;
        // The last is in range if its offset in bytes wraps.
        for index in [-1, 4, 1 << 30] {
            seen.fill(7)?;
            match (
                device.info().kind,
                kernel.set("Index", index)?.dispatch(device, 1),
            ) {
                (DeviceKind::Checked, Err(Error::Findings(found))) => assert_eq!(found.len(), 4, "{found:?}"),
                (kind, outcome) => assert_eq!((kind == DeviceKind::Checked, outcome), (false, Ok(()))),
            }
            assert_eq!(seen.to_vec()?, [0, 0], "at {index}");
            assert_eq!(
                (data.to_vec()?, image.to_vec()?),
                (vec![5; 4], vec![5; 12]),
                "at {index}"
            );
        }
        Ok(())
    });
}

#[test]
fn memory_that_was_just_freed_comes_back_as_zeros() {
    each_device(|device| {
        for length in [1, 1000, 1 << 19] {
            for _ in 0..3 {
                let buffer = device.buffer_zeroed::<u32>(length)?;
                let texture = device.texture_2d(length as u32, 1, Format::R32Uint)?;
                assert!(buffer.to_vec()? == vec![0; length] && texture.to_vec::<u32>()? == vec![0; length]);
                assert_eq!(buffer.counter()?.to_vec()?, [0]);
                buffer.fill(u32::MAX)?;
                buffer.counter()?.fill(u32::MAX)?;
                texture.fill(u32::MAX)?;
                device.wait()?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_kernel_takes_an_empty_buffer() {
    let kernel = kernel_of(
        "collide.hlsl",
        "StructuredBuffer<float4> Colliders; RWStructuredBuffer<float> Total;
         [numthreads(1, 1, 1)] void Main() {
             uint count, stride; Colliders.GetDimensions(count, stride);
             Total[0] = 100 + count;
             for (uint index = 0; index < count; index++) Total[0] += Colliders[index].w;
         }",
    )
    .unwrap();
    each_device(|device| {
        let total = device.buffer_zeroed::<f32>(1)?;
        for (colliders, expected) in [(&[][..], 100.0), (&[Vec4::splat(10.0)], 111.0)] {
            kernel
                .set_buffer("Colliders", &device.buffer(colliders)?)?
                .set_buffer("Total", &total)?
                .dispatch(device, 1)?;
            assert_eq!(total.to_vec()?, [expected]);
        }
        Ok(())
    });
}

#[test]
fn a_resource_of_a_second_opening_of_the_device_is_refused() {
    #[kernel]
    fn copy(id: UVec2, source: &Image2D, target: &mut [Vec4]) {
        target[id.x as usize] = source.read(id);
    }
    each_device(|device| {
        let twin = Device::open(&device.info().id())?;
        let image = |device: &Device| device.texture_2d(1, 1, Format::Rgba8);
        let (own, foreign) = (device.buffer_zeroed(1)?, twin.buffer_zeroed(1)?);
        assert_fails(
            copy::launch(device, (1, 1), &image(&twin)?, &own),
            &["`source`", "another device"],
        );
        assert_fails(
            copy::launch(device, (1, 1), &image(device)?, &foreign),
            &["`target`", "another device"],
        );
        assert_fails(image(device)?.copy_from(&image(&twin)?), &["another device"]);
        copy::launch(device, (1, 1), &image(device)?, &own)
    });
}

#[test]
fn a_faulty_kernel_is_refused_with_its_line_before_any_launch() {
    let outcome = kernel_of(
        "march.compute",
        "#pragma kernel March
         RWStructuredBuffer<float> Density;
         [numthreads(8, 1, 1)] void March(uint id : SV_DispatchThreadID) {
             Density[id] = isoLevel;
         }",
    );
    assert_fails(outcome, &["march.compute:4", "`isoLevel`"]);
}

#[test]
fn an_edited_kernel_never_runs_stale() {
    each_device(|device| {
        let out = device.buffer_zeroed::<u32>(1)?;
        for value in [1, 2, 1] {
            let source = format!(
                "RWStructuredBuffer<uint> Out; [numthreads(1, 1, 1)] void Main() {{ Out[0] = {value}; }}"
            );
            kernel_of("edited.hlsl", &source)?
                .set_buffer("Out", &out)?
                .dispatch(device, 1)?;
            assert_eq!(out.to_vec()?, [value]);
        }
        Ok(())
    });
}

/// The disk cache is keyed on the code, so an address or a seeded hash that reached it would make every run a miss.
#[test]
fn every_process_writes_the_same_code() -> Result<()> {
    #[kernel(group_size = 64)]
    fn glow(id: usize, image: &Image2D, lights: &[Vec4], sums: &mut [f32], time: f32) {
        let mut tile = shared::<[f32; 64]>();
        let colour = image.sample(Sampler::LINEAR, Vec2::splat(id as f32 * time.sin()));
        tile[local_index()] = lights.iter().map(|light| light.dot(colour).exp()).sum();
        barrier();
        atomic::add(&mut sums[id / 3], tile[63 - local_index()]);
    }
    let shader = kernel_of(
        "glow.hlsl",
        "RWStructuredBuffer<float4> A, B; float4x4 Turn; float Gains[4];
         [numthreads(8, 8, 1)] void Main(uint2 id : SV_DispatchThreadID) {
             for (uint n = 0; n < id.y; n++) if (B[n].x > 0) A[id.x] += mul(Turn, B[n]) * Gains[n & 3];
         }",
    )?;
    let mut hasher = DefaultHasher::new();
    for (target, is_built) in [
        (Target::Ir, true),
        (Target::Ptx, cfg!(feature = "cuda")),
        (Target::Spirv, cfg!(feature = "wgpu")),
    ] {
        if is_built {
            hasher.write(&glow::emit(target)?);
            hasher.write(&shader.emit(target)?);
        }
    }
    let digest = format!("the code's digest is {:x}", hasher.finish());
    match in_a_process_of_its_own("pitfalls::every_process_writes_the_same_code") {
        Some(report) => assert!(report.contains(&digest), "{digest}, but: {report}"),
        None => println!("{digest}"),
    }
    Ok(())
}
