//! Buffers, textures and samplers.

use warpweft::{Comparison, DeviceKind, Format, Sampler, Shader, TextureShape};

use super::{MODEL_6, Program, UNITY};
use crate::harness::{assert_fails, each_device, kernel_of};

#[test]
fn byte_address_buffers_hold_any_type() {
    Program {
        declarations: "RWByteAddressBuffer Bytes; struct Pair { float a; int b; };",
        statements: "uint size, before; Bytes.GetDimensions(size);
            Bytes.Store3(4, uint3(1, 2, 3)); Pair pair = { 0.5, -4 }; Bytes.Store(16, pair);
            Bytes.InterlockedMin(20, -9 * one, before); Bytes.InterlockedAdd(8, 40);",
        table: &[
            ("size", 32.0),
            ("Bytes.Load2(4 * two).x", 42.0),
            ("asint(before)", -4.0),
            ("Bytes.Load<Pair>(16).a + Bytes.Load<int>(20)", -8.5),
        ],
    }
    .check_with(MODEL_6, |device, kernel| {
        kernel
            .set_buffer("Bytes", &device.buffer_zeroed::<u32>(8)?)
            .map(drop)
    });
}

#[test]
fn the_words_of_an_access_that_are_in_range_count() {
    const SOURCE: &str = "RWByteAddressBuffer Bytes; RWStructuredBuffer<uint4> Out;
        struct Record { uint first; float2 rest; };
        [numthreads(1, 1, 1)] void Main() {
            uint start = Out[0].x;
            Out[0] = Bytes.Load4(start);
            Record record = Bytes.Load<Record>(start);
            Out[1] = uint4(record.first, asuint(record.rest), Bytes.Load2(~3u).y);
            Bytes.Store3(start, uint3(7, 8, 9));
        }";
    each_device(|device| {
        let (bytes, out) = (device.buffer(&[1u32, 2, 3])?, device.buffer(&[[4u32; 4]; 2])?);
        let kernel = kernel_of(MODEL_6, SOURCE)?;
        match kernel
            .set_buffer("Bytes", &bytes)?
            .set_buffer("Out", &out)?
            .dispatch(device, 1)
        {
            outcome if device.info().kind == DeviceKind::Checked => assert_fails(outcome, &["out of bounds"]),
            outcome => outcome?,
        }
        assert_eq!(out.to_vec()?, [[2, 3, 0, 0]; 2]);
        assert_eq!(bytes.to_vec()?, [1, 7, 8]);
        Ok(())
    });
}

#[test]
fn unity_compares_reversed_depths() {
    Program {
        declarations: "Texture2D<float> Depths, Sharp;
            SamplerComparisonState my_PointClampCompare, Trilinear_Repeat_Aniso4_compare, samplerDepths, samplerSharp;",
        table: &[
            ("Depths.SampleCmpLevelZero(my_PointClampCompare, 0.25, 0.5)", 1.0),
            ("Depths.SampleCmpLevelZero(my_PointClampCompare, 0.75, 0.5)", 0.0),
            ("Depths.SampleCmpLevelZero(Trilinear_Repeat_Aniso4_compare, 0.375, 0.5)", 0.75),
            ("Depths.SampleCmpLevelZero(samplerDepths, 0.375, 0.5)", 0.75),
            ("Sharp.SampleCmpLevelZero(samplerSharp, 0.375, 0.5)", 1.0),
            // The reference is clamped to the format's range.
            ("Depths.SampleCmpLevelZero(my_PointClampCompare, 0.75, 1.5)", 0.0),
        ],
        ..Program::default()
    }
    .check_with(UNITY, |device, kernel| {
        let depths = device.texture_from(TextureShape::d2(2, 1), Format::R16, &[100u16, u16::MAX])?;
        kernel.set_texture("Sharp", &depths.with_sampler(Sampler::NEAREST))?;
        kernel.set_texture("Depths", &depths).map(drop)
    });
}

#[test]
fn a_sampler_setting_is_honoured_or_refused() {
    let kernel = |settings: &str| {
        let source = format!(
            "Texture2D Map; SamplerState Own {{ {settings} }};
            [numthreads(1, 1, 1)] void Main() {{ Map.SampleLevel(Own, 0, 0); }}"
        );
        kernel_of(UNITY, &source)
    };
    kernel("MaxAnisotropy = 16; BorderColor = float4(1, 1, 1, 1); MinLOD = 0; MaxLOD = 1e9;").unwrap();
    kernel("AddressU = Border; BorderColor = float4(0, 0, 0, 0);").unwrap();
    for setting in [
        "BorderColor = float4(1, 1, 1, 1)",
        "MipLODBias = 1",
        "MaxLOD = 2",
        "ComparisonFunc = ALWAYS",
        "Filter = MAXIMUM_MIN_MAG_MIP_LINEAR",
    ] {
        assert_fails(
            kernel(&format!("{setting}; AddressU = Border;")),
            &[setting, "test.compute:1"],
        );
    }
}

#[test]
fn a_resource_chosen_at_run_time_brings_its_counter() {
    Program {
        declarations: "struct Lists { RWStructuredBuffer<int> of[2]; int base; }; Lists lists;
            int Take(RWStructuredBuffer<int> list) { return list[list.IncrementCounter()] + lists.base; }",
        statements: "RWStructuredBuffer<int> chosen = lists.of[0]; if (one) chosen = lists.of[1];",
        table: &[
            ("Take(lists.of[one])", 120.0),
            ("Take(chosen)", 121.0),
            ("Take(lists.of[0])", 110.0),
            ("chosen.DecrementCounter()", 1.0),
        ],
    }
    .check_with(MODEL_6, |device, kernel| {
        kernel.set_buffer("lists.of[0]", &device.buffer(&[10, 11])?)?;
        kernel.set_buffer("lists.of[1]", &device.buffer(&[20, 21])?)?;
        kernel.set("lists.base", 100).map(drop)
    });
}

#[test]
fn an_array_without_a_length_holds_what_is_set() {
    Program {
        declarations: "Buffer<int> Rows[][2];",
        table: &[("Rows[one][zero][0] * 10 + Rows[0][1][0]", 21.0)],
        ..Program::default()
    }
    .check_with(MODEL_6, |device, kernel| {
        (0..4).try_for_each(|index| {
            kernel
                .set_buffer(&format!("Rows[{index}]"), &device.buffer(&[index])?)
                .map(drop)
        })
    });
}

#[test]
fn a_bindless_table_is_filled_in_part() {
    Program {
        declarations: "Texture2D<float> Maps[2048]; SamplerState linear_repeat;",
        table: &[
            ("Maps[two].SampleLevel(linear_repeat, 0.5, 0)", 12.0),
            (
                "Maps[NonUniformResourceIndex(one)][uint2(0, 0)] + Maps[0][uint2(0, 0)]",
                21.0,
            ),
        ],
        ..Program::default()
    }
    .check_with(UNITY, |device, kernel| {
        let map = |value: f32| device.texture_from(TextureShape::d2(1, 1), Format::R32Float, &[value]);
        kernel
            .set_texture("Maps[0]", &map(10.0)?)?
            .set_texture("Maps[2]", &map(12.0)?)?;
        assert_fails(
            kernel.set_texture("Maps[2048]", &map(0.0)?),
            &["an array of 2048"],
        );
        assert_fails(kernel.dispatch(device, 1), &["Maps[1]"]);
        kernel.set_texture("Maps[1]", &map(11.0)?).map(drop)
    });
}

#[test]
fn what_a_bindless_table_lacks_is_out_of_range() {
    const SOURCE: &str = "StructuredBuffer<int> Lists[500]; RWStructuredBuffer<int> Out;
        [numthreads(2, 1, 1)] void Main(uint id : SV_DispatchThreadID) { Out[id] = Lists[id * 7][0] + Lists[9][0]; }";
    each_device(|device| {
        let (kernel, out) = (kernel_of(UNITY, SOURCE)?, device.buffer(&[-1, -1])?);
        kernel.set_buffer("Lists[0]", &device.buffer(&[5])?)?;
        match kernel.set_buffer("Out", &out)?.dispatch(device, 2) {
            outcome if device.info().kind == DeviceKind::Checked => assert_fails(outcome, &["out of bounds"]),
            outcome => outcome?,
        }
        assert_eq!(out.to_vec()?, [5, 0]);
        Ok(())
    });
}

#[test]
fn a_load_with_a_status_is_refused_by_name() {
    let source =
        "StructuredBuffer<int> In; [numthreads(1, 1, 1)] void Main() { uint status; In.Load(0, status); }";
    assert_fails(kernel_of(MODEL_6, source), &["tiled resources"]);
}

#[test]
fn a_typed_buffer_converts_the_format_of_a_texture() {
    let source = "Buffer<float4> In; RWBuffer<unorm float2> Out; RWBuffer<uint> Count;
        float4 Get(Buffer<float4> from, uint at) { return from.Load(at); }
        [numthreads(3, 1, 1)] void Main(uint id : SV_DispatchThreadID) {
            uint length; In.GetDimensions(length);
            Out[id] = Get(In, length - 1 - id).xw * 2;
            InterlockedAdd(Count[0], Out.Length);
        }";
    each_device(|device| {
        let kernel = kernel_of(UNITY, source)?;
        let codes = [[0u8, 9, 9, 10], [20, 9, 9, 100], [128, 9, 9, 255]];
        let out = device.texture(TextureShape::d1(3), Format::Rg8)?;
        let count = device.texture(TextureShape::d1(1), Format::R32Uint)?;
        kernel.set_texture("Out", &out)?.set_texture("Count", &count)?;
        kernel.set_texture(
            "In",
            &device.texture_from(TextureShape::d1(3), Format::Rgba8, &codes)?,
        )?;
        kernel.dispatch(device, 3)?;
        assert_eq!(out.to_vec::<u8>()?, [255, 255, 40, 200, 0, 20]);
        assert_eq!(count.to_vec::<u32>()?, [9]);

        kernel
            .set_buffer("In", &device.buffer(&[[0.1f32; 4]; 3])?)?
            .dispatch(device, 3)?;
        assert_eq!(out.to_vec::<u8>()?, [51; 6]);
        assert_fails(
            kernel.set_buffer("In", &device.buffer(&codes)?),
            &["f32 in the shader and u8 in Rust"],
        );
        assert_fails(
            kernel.set_buffer("Out", &device.buffer(&codes)?),
            &["give it a 1D texture"],
        );
        Ok(())
    });
}

#[test]
fn typed_buffers_with_formats_are_chosen_at_run_time() {
    let source = "Buffer<snorm float> In[2]; RWStructuredBuffer<float> Out;
        [numthreads(2, 1, 1)] void Main(uint id : SV_DispatchThreadID) { Out[id] = In[id][0]; }";
    each_device(|device| {
        let (kernel, out) = (kernel_of(UNITY, source)?, device.buffer_zeroed::<f32>(2)?);
        kernel.set_texture(
            "In[0]",
            &device.texture_from(TextureShape::d1(1), Format::R8Snorm, &[-127i8])?,
        )?;
        kernel.set_texture(
            "In[1]",
            &device.texture_from(TextureShape::d1(1), Format::R16Snorm, &[i16::MAX])?,
        )?;
        kernel.set_buffer("Out", &out)?.dispatch(device, 2)?;
        assert_eq!(out.to_vec()?, [-1.0, 1.0]);
        Ok(())
    });
    let mixed = source
        .replace("Out;", "Out; Buffer<float> Plain;")
        .replace("In[id][0]", "Plain[0] + In[id][0]");
    assert_fails(kernel_of(UNITY, &mixed), &["only some have a format"]);
}

#[test]
fn a_texture_is_read_sampled_and_gathered() {
    Program {
        declarations: "Texture2D<float> Map; SamplerComparisonState given; sampler2D Old; SamplerState sampler_linear_clamp, point_repeat;
            SamplerComparisonState shadow { Filter = COMPARISON_MIN_MAG_LINEAR_MIP_POINT; ComparisonFunc = LESS; };",
        statements: "uint width, height, levels; Map.GetDimensions(one, width, height, levels);",
        table: &[
            ("width * 100 + height * 10 + levels", 112.0),
            ("Map.Length.x", 2.0),
            ("Map[uint3(one, 0, 7)] + Map.Load(int3(0, 0, 0), int2(0, 1)) * 10", 32.0),
            ("Map.mips[one][uint2(0, 0)]", 9.0),
            ("Map.SampleLevel(sampler_linear_clamp, 0.5, 0)", 2.5),
            ("Map.SampleLevel(point_repeat, float2(1.25, 0.25), 0, int2(1, 0))", 2.0),
            ("Map.SampleGrad(point_repeat, 0.25, float2(one, 0), 0)", 9.0),
            ("dot(Map.Gather(sampler_linear_clamp, 0.5), float4(1, 10, 100, 1000))", 1243.0),
            ("Map.SampleCmpLevelZero(shadow, 0.5, 3.5)", 0.25),
            ("dot(Map.GatherCmp(given, 0.5, 3), 1)", 2.0),
("tex2Dlod(Old, float4(0.5, 0.25, 0, 0)).r", 1.5),
        ],
    }
    .check_with(UNITY, |device, kernel| {
        let map = device.texture(TextureShape::d2(2, 2).with_levels(2), Format::R32Float)?;
        map.level(0)?.write(&[1f32, 2.0, 3.0, 4.0])?;
        map.level(1)?.write(&[9f32])?;
kernel.set_sampler("given", Sampler::NEAREST.compare(Comparison::Greater))?;
        kernel.set_texture("Map", &map)?.set_texture("Old", &map).map(drop)
    });
}

#[test]
fn a_texel_is_updated_in_parts_and_atomically() {
    Program {
        declarations: "RWTexture2DArray<float4> Colours; RWTexture3D<uint> Counts;",
        statements: "uint3 at = uint3(0, 1, one); uint before;
            Colours[at] = 1; Colours[at].gb += float2(1, 2);
            InterlockedAdd(Counts[at], 5); InterlockedMax(Counts[at].x, 7, before);",
        table: &[
            ("dot(Colours[at], float4(1, 10, 100, 1000))", 1321.0),
            ("before * 10 + Counts.Load(at)", 57.0),
        ],
    }
    .check_with(UNITY, |device, kernel| {
        kernel.set_texture(
            "Colours",
            &device.texture(TextureShape::d2_array(2, 2, 2), Format::Rgba32Float)?,
        )?;
        kernel
            .set_texture(
                "Counts",
                &device.texture(TextureShape::d3(2, 2, 2), Format::R32Uint)?,
            )
            .map(drop)
    });
}

#[test]
fn the_edge_detector_marks_a_step() {
    each_device(|device| {
        let shader = Shader::from_source(UNITY, include_str!("../../../examples/edges/edges.compute"))?;
        let (kernel, shape) = (shader.kernel("FindEdges")?, TextureShape::d2(3, 2));
        let source = device.texture_from(shape, Format::R32Float, &[0f32, 0.0, 1.0, 0.0, 0.0, 1.0])?;
        let edges = device.texture(shape, Format::R32Float)?;
        kernel
            .set_texture("Source", &source)?
            .set_texture("Edges", &edges)?;
        kernel.set("Threshold", 0.1)?.dispatch(device, [3, 2])?;
        assert_eq!(edges.to_vec::<f32>()?, [0.0, 1.0, 0.0, 0.0, 1.0, 0.0]);
        Ok(())
    });
}
