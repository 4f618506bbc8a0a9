//! Setting the parameters of HLSL and Metal kernels from the host.

use warpweft::glam::{Mat2, Vec2, Vec3, Vec3A, vec2, vec3};
use warpweft::{
    Device, Error, Format, Globals, GpuStruct, Grid, LayoutKind, Number, ParameterKind, Result, ScalarType,
    Shader, ShaderKernel, ShaderOptions, Target, TextureShape,
};

use crate::harness::{assert_fails, each_device, kernel_of};

/// The floats that one thread of a kernel writes to `Out`.
fn output(device: &Device, kernel: &ShaderKernel, length: usize) -> Result<Vec<f32>> {
    let out = device.buffer_zeroed(length)?;
    kernel.set_buffer("Out", &out)?.dispatch(device, 1)?;
    out.to_vec()
}

const CONSTANTS: &str = "#pragma kernel Main
    struct Light { float3 colour; int count; };
    float Weights[3]; Light Lights[2]; row_major float2x2 Turn; float Preset = 7; uint Unset; bool Unused;
    RWStructuredBuffer<float> Out;
    [numthreads(1, 1, 1)] void Main() {
        Out[0] = Weights[1]; Out[1] = Weights[2]; Out[2] = Lights[1].colour.y; Out[3] = Lights[1].count;
        Out[4] = Turn[0][1]; Out[5] = Preset + Unset;
    }";

#[test]
fn constants_are_padded_and_converted() {
    #[derive(Clone, Copy, GpuStruct)]
    struct Light {
        count: u8,
        colour: Vec3,
    }

    each_device(|device| {
        let kernel = kernel_of("constants.compute", CONSTANTS)?;
        let light = Light {
            count: 4,
            colour: vec3(0.0, 0.5, 0.0),
        };
        kernel
            .set("Weights", [1, 2, 3])?
            .set_slice("Lights", &[light; 2])?;
        kernel.set("Turn", Mat2::from_cols(vec2(1.0, 2.0), vec2(3.0, 4.0)))?;
        assert_eq!(output(device, &kernel, 6)?, [2.0, 3.0, 0.5, 4.0, 3.0, 7.0]);
        let warnings = kernel.unset_constants();
        assert!(
            matches!(&warnings[..], [only] if only.message.contains("`Unset`")),
            "{warnings:?}"
        );

        kernel
            .set_slice("Weights", &[8.0, 9.0])?
            .set("Lights[1].colour.y", -1)?
            .set("Preset", 0.25)?;
        kernel.set_numbers("Turn", &[1, 2, 3, 4].map(Number::from))?;
        assert_eq!(output(device, &kernel, 6)?, [9.0, 0.0, -1.0, 4.0, 2.0, 0.25]);
        Ok(())
    });
}

#[test]
fn a_refused_value_is_explained_and_changes_nothing() -> Result<()> {
    let (device, kernel) = (
        Device::open("checked")?,
        kernel_of("constants.compute", CONSTANTS)?,
    );
    kernel.set("Weights", [1, 2, 3])?;
    assert_fails(kernel.set("weights", 1), &["did you mean `Weights`"]);
    assert_fails(kernel.shader().set("Wieghts", 1), &["did you mean `Weights`"]);
    assert_fails(
        kernel.set("Weights", [0.0, 0.0, 1e300]),
        &["`Weights`", "does not fit", "f32"],
    );
    assert_fails(kernel.set("Weights", Vec2::ONE), &["3 numbers, not 2"]);
    assert_fails(kernel.set_slice("Weights", &[0; 4]), &["3 numbers, not 4"]);
    assert_fails(kernel.set("Unset", 0.5), &["0.5 does not fit"]);
    assert_fails(kernel.shader().set("Unset", -1), &["-1 does not fit"]);
    assert_fails(kernel.set("Unused", 2), &["2 does not fit"]);
    assert_fails(kernel.set("Lights[2].count", 1), &["has no `[2]`"]);
    assert_fails(kernel.set("Lights[0].color", 1), &["did you mean `colour`"]);
    assert_fails(kernel.set("Out", 1.0), &["RWStructuredBuffer", "plain value"]);
    assert_fails(
        kernel.set_texture("Out", &device.texture_2d(1, 1, Format::R8)?),
        &["a texture"],
    );
    assert_fails(kernel.set_keyword("FOG", true), &["no keyword `FOG`"]);
    assert_eq!(output(&device, &kernel, 6)?[..2], [2.0, 3.0]);
    Ok(())
}

#[test]
fn a_kernel_overrides_its_shader_which_overrides_the_globals() {
    each_device(|device| {
        let globals = Globals::new();
        let shader = ShaderOptions::new()
            .globals(&globals)
            .from_source("constants.compute", CONSTANTS)?;
        let (one, other) = (shader.kernel("Main")?, shader.kernel_at(0)?);
        let presets = || Ok::<_, Error>([output(device, &one, 6)?[5], output(device, &other, 6)?[5]]);
        globals.set("Preset", 1)?.set("OfAnotherShader", 0)?;
        assert_eq!(presets()?, [1.0, 1.0]);
        shader.set("Preset", 2)?;
        one.set("Preset", 3)?;
        assert_eq!(presets()?, [3.0, 2.0]);
        shader.set("Preset", 4)?;
        globals.set("Preset", 5)?.set("Unset", 10)?;
        assert_eq!(presets()?, [13.0, 14.0]);
        Ok(())
    });
}

#[test]
fn keywords_choose_the_code() {
    const SOURCE: &str = "#pragma kernel Main
        #pragma multi_compile _ LOW HIGH
        RWStructuredBuffer<float> Out;
        #if defined(HIGH)
        float Level;
        #elif defined(LOW)
        static float Level = 1;
        #else
        static float Level = -1;
        #endif
        [numthreads(1, 1, 1)] void Main() { Out[0] = Level; }";
    each_device(|device| {
        let shader = Shader::from_source("keywords.compute", SOURCE)?;
        let kernel = shader.set("Level", 9)?.kernel("Main")?;
        assert_eq!(shader.keywords().collect::<Vec<_>>(), ["LOW", "HIGH"]);
        for (keyword, enabled, level) in [
            ("LOW", false, -1.0),
            ("HIGH", true, 9.0),
            ("LOW", true, 1.0),
            ("LOW", false, 9.0),
        ] {
            shader.set_keyword(keyword, enabled)?;
            assert_eq!(output(device, &kernel, 1)?, [level], "{keyword} {enabled}");
        }
        Ok(())
    });
}

#[test]
fn a_struct_of_another_layout_is_refused() -> Result<()> {
    #[derive(Clone, Copy, GpuStruct)]
    #[repr(C)]
    struct Particle<V> {
        position: V,
        life: f32,
    }
    #[derive(Clone, Copy, GpuStruct)]
    #[repr(C)]
    struct Swapped {
        life: f32,
        position: Vec3,
    }

    let device = Device::open("checked")?;
    let kernel = kernel_of(
        "layout.hlsl",
        "struct P { float3 position; float life; }; RWStructuredBuffer<P> Swarm; StructuredBuffer<float3> Pull;
         [numthreads(1, 1, 1)] void Main() { Swarm[0].position = Pull[0]; }",
    )?;
    let padded = device.buffer_zeroed::<Particle<Vec3A>>(1)?;
    assert_fails(
        kernel.set_buffer("Swarm", &padded),
        &["`life`", "offset 12 in the shader and 16 in Rust"],
    );
    assert_fails(
        kernel.set_buffer("Swarm", &device.buffer_zeroed::<Swapped>(1)?),
        &["`position`", "and 4 in"],
    );
    assert_fails(
        kernel.set_buffer("Pull", &device.buffer_zeroed::<Vec3A>(3)?),
        &["12 bytes", "16 in Rust"],
    );
    assert_fails(
        kernel.set_buffer("Pull", &device.buffer_zeroed::<[i32; 3]>(1)?),
        &["f32", "i32 in Rust"],
    );
    assert_fails(
        kernel.set_buffer("Pull", &device.buffer_zeroed::<f32>(4)?),
        &["16 bytes", "stride of 12"],
    );
    assert_fails(kernel.dispatch(&device, 1), &["`Swarm`, `Pull`"]);

    let swarm = device.buffer_zeroed::<Particle<Vec3>>(1)?;
    kernel
        .set_buffer("Swarm", &padded.cast::<u8>()?)?
        .set_buffer("Swarm", &swarm)?;
    kernel
        .set_buffer("Pull", &device.buffer(&[1.0_f32, 2.0, 3.0])?)?
        .dispatch(&device, 1)?;
    assert_eq!(swarm.to_vec()?[0].position, vec3(1.0, 2.0, 3.0));
    Ok(())
}

#[test]
fn a_counter_follows_appends_and_can_size_a_launch() {
    const SOURCE: &str = "
        AppendStructuredBuffer<uint> Odd; ConsumeStructuredBuffer<uint> Left; RWStructuredBuffer<uint> Sum;
        [numthreads(8, 1, 1)] void Pick(uint id : SV_DispatchThreadID) { if (id & 1) Odd.Append(id); }
        [numthreads(1, 1, 1)] void Add() { InterlockedAdd(Sum[0], Left.Consume()); }";
    let shader = Shader::from_source("append.hlsl", SOURCE).unwrap();
    each_device(|device| {
        let (odd, sum) = (device.buffer_zeroed::<u32>(16)?, device.buffer_zeroed::<u32>(1)?);
        shader
            .kernel("Pick")?
            .set_buffer("Odd", &odd)?
            .dispatch(device, 10)?;
        let mut appended = odd.read_appended()?;
        appended.sort();
        assert_eq!(appended, [1, 3, 5, 7, 9]);

        let groups = device.buffer(&[0, 1, 1])?;
        groups.copy_range_from(&odd.counter()?, .., 0)?;
        let add = shader.kernel("Add")?;
        add.set_buffer("Left", &odd)?
            .set_buffer("Sum", &sum)?
            .dispatch(device, Grid::indirect(&groups, 0))?;
        assert_eq!((sum.to_vec()?, odd.counter()?.to_vec()?), (vec![25], vec![0]));
        Ok(())
    });
}

#[test]
fn an_array_of_textures_is_set_by_element() {
    each_device(|device| {
        let kernel = kernel_of(
            "array.hlsl",
            "Texture2D<float> Maps[2]; uint Which; RWStructuredBuffer<float> Out;
             [numthreads(1, 1, 1)] void Main() { Out[0] = Maps[Which][uint2(0, 0)]; }",
        )?;
        let texel = |value: f32| device.texture_from(TextureShape::d2(1, 1), Format::R32Float, &[value]);
        kernel.set_texture("Maps[0]", &texel(1.0)?)?.set("Which", 1)?;
        assert_fails(output(device, &kernel, 1), &["`Maps[1]`"]);
        assert_fails(kernel.set_texture("Maps", &texel(0.0)?), &["array of 2"]);
        assert_fails(
            kernel.set_texture("Maps[1]", &device.texture(TextureShape::d3(1, 1, 1), Format::R8)?),
            &["3D"],
        );
        kernel.set_texture("Maps[1]", &texel(2.0)?)?;
        assert_eq!(output(device, &kernel, 1)?, [2.0]);
        Ok(())
    });
}

const METAL: &str = "
    #include <metal_stdlib>
    using namespace metal;
    constant bool kDouble [[function_constant(0)]];
    struct Settings { float3 offset; short count; };
    kernel void mix(device float *Out [[buffer(0)]], constant Settings &settings [[buffer(1)]],
                    constant float *gains [[buffer(4)]], threadgroup float *scratch [[threadgroup(0)]],
                    uint size [[threads_per_threadgroup]], uint id [[thread_position_in_grid]]) {
        scratch[id] = gains[settings.count] * (kDouble ? 2 : 1);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        Out[id] = scratch[size - 1 - id] + settings.offset.z + size;
    }";

#[test]
fn metal_arguments_are_values_or_buffers_by_name_or_index() {
    each_device(|device| {
        let (kernel, out) = (kernel_of("mix.metal", METAL)?, device.buffer_zeroed::<f32>(3)?);
        let run = |threads: u32| {
            kernel.dispatch(device, Grid::groups(1).group_size(threads))?;
            Ok::<_, Error>(out.to_vec()?[0])
        };
        assert_fails(
            run(1),
            &["`Out`", "`settings`", "`gains`", "`scratch`", "`kDouble`"],
        );
        kernel
            .set_buffer(0, &out)?
            .set(1, (vec3(0.0, 0.0, 100.0), 1))?
            .set_slice(4, &[10, 20, 30])?;
        kernel.set_threadgroup_bytes(0, 16)?.set("kDouble", false)?;
        assert_eq!(run(2)?, 122.0);
        kernel.set("kDouble", true)?.set("settings.count", 2)?;
        assert_eq!(run(3)?, 163.0);

        let settings = device.buffer(&[[0.0_f32, 0.0, 500.0, 0.0, 0.0, 0.0, 0.0, 0.0]])?;
        kernel
            .set_buffer("settings", &settings.cast::<u8>()?)?
            .set("gains", 4.0)?;
        assert_eq!(run(1)?, 509.0);
        kernel
            .set("settings", (Vec3::ZERO, 0))?
            .set_buffer("gains", &device.buffer(&[7.0_f32])?)?;
        assert_eq!(run(1)?, 15.0);
        assert_fails(kernel.set(2, 1.0), &["nothing at index 2"]);
        assert_fails(run(2048), &["2048 threads", "limit"]);
        Ok(())
    });
}

#[test]
fn only_threadgroup_memory_that_may_be_touched_needs_a_size() {
    const SOURCE: &str = "
        void fill(device uint *out, threadgroup uint *scratch, uint id) {
            device uint *rows[2] = {out, out + 1};
            rows[id][0] = 7;
        }
        kernel void passes(device uint *out, threadgroup uint *scratch, uint id [[thread_position_in_grid]]) {
            fill(out, scratch, id);
        }
        kernel void chooses(device uint *out, threadgroup uint *scratch, threadgroup uint *other,
                            uint id [[thread_position_in_grid]]) {
            threadgroup uint *either[2] = {scratch, other};
            either[id][1] = 7;
        }";
    each_device(|device| {
        let shader = warpweft::Shader::from_source("scratch.metal", SOURCE)?;
        let out = device.buffer_zeroed::<u32>(2)?;
        shader
            .kernel("passes")?
            .set_buffer("out", &out)?
            .dispatch(device, 2)?;
        assert_eq!(out.to_vec()?, [7, 7]);
        assert_fails(
            shader.kernel("chooses")?.dispatch(device, 2),
            &["`scratch`", "`other`"],
        );
        Ok(())
    });
}

#[test]
fn reflection_gives_each_field_its_place() -> Result<()> {
    let kernel = kernel_of("mix.metal", METAL)?;
    let parameters = kernel.parameters()?;
    let names: Vec<_> = parameters
        .iter()
        .map(|parameter| parameter.name.as_str())
        .collect();
    assert_eq!(names, ["Out", "settings", "gains", "scratch", "kDouble"]);
    let ParameterKind::Constant { layout, .. } = &parameters[1].kind else {
        panic!("{parameters:?}")
    };
    let parts: Vec<_> = layout
        .parts()
        .into_iter()
        .map(|part| (part.name, part.offset, part.layout.kind()))
        .collect();
    let count = ("count".into(), 16, LayoutKind::Scalar(ScalarType::I16));
    assert_eq!(parts, [("offset".into(), 0, LayoutKind::Vector), count]);
    assert_eq!(layout.size(), 32);
    assert_eq!(kernel.group_size(), None);
    assert!(
        String::from_utf8(kernel.emit(Target::Ir)?)
            .unwrap()
            .contains("barrier")
    );
    Ok(())
}
