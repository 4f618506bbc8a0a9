//! Constant buffers as wholes.

use warpweft::glam::{Vec2, Vec3, vec3};
use warpweft::{Device, GpuStruct, ParameterKind, Result, ShaderKernel};

use super::{MODEL_6, Program, UNITY};
use crate::harness::{assert_fails, each_device, kernel_of};

/// The offsets of the members of a block that is called `Block`, and then its size.
fn offsets(declarations: &str) -> Result<Vec<usize>> {
    let kernel = kernel_of(
        MODEL_6,
        &format!("{declarations} [numthreads(1, 1, 1)] void Main() {{}}"),
    )?;
    let block = kernel
        .parameters()?
        .into_iter()
        .find(|parameter| parameter.name == "Block");
    let Some(ParameterKind::Constant { layout, .. }) = block.map(|block| block.kind) else {
        panic!("no block in {declarations}");
    };
    Ok(layout
        .parts()
        .iter()
        .map(|part| part.offset)
        .chain([layout.size()])
        .collect())
}

#[test]
fn members_are_packed_into_registers() -> Result<()> {
    for (members, expected) in [
        ("float3 a; float b; float2 c; float3 d;", &[0, 12, 16, 32, 48][..]),
        ("float a; float b[2]; float c;", &[0, 16, 36, 48]),
        (
            "bool a; float3x3 b; int c; row_major float2x3 d;",
            &[0, 16, 60, 64, 96],
        ),
        (
            "float a; double b; struct { float x; } c; float d;",
            &[0, 8, 16, 20, 32],
        ),
        ("float a; Texture2D map; static float own; float b;", &[0, 4, 16]),
        (
            "float2 a : packoffset(c2.z); float b : packoffset(c0.y); float c;",
            &[40, 4, 48, 64],
        ),
    ] {
        assert_eq!(
            offsets(&format!("cbuffer Block {{ {members} }};"))?,
            expected,
            "{members}"
        );
    }
    let whole = "struct S { float2 a; float3 b; }; ConstantBuffer<S> Block;";
    assert_eq!(offsets(whole)?, [0, 16, 32]);
    Ok(())
}

#[test]
fn an_impossible_offset_is_refused() {
    for (declarations, cause) in [
        (
            "cbuffer B { float4 b : packoffset(c1); float a : packoffset(c1.w); };",
            "`a` at byte 28 overlaps `b`",
        ),
        (
            "cbuffer B { float3 a : packoffset(c0.z); };",
            "cannot start at byte 8",
        ),
        (
            "cbuffer B { float a[1] : packoffset(c0.y); };",
            "cannot start at byte 4",
        ),
        ("float a : packoffset(c0);", "only a member of a `cbuffer`"),
    ] {
        let source = format!("{declarations} [numthreads(1, 1, 1)] void Main() {{ a; }}");
        assert_fails(kernel_of(UNITY, &source), &["test.compute:1:", cause]);
    }
}

#[test]
fn a_buffer_is_read_at_the_packed_offsets() {
    // Each word holds its own number.
    let words: Vec<f32> = (0..48u8).map(f32::from).collect();
    Program {
        declarations: "struct Pair { float2 a; float3 b; };
            cbuffer Frame { float late : packoffset(c11.y); float list[3] : packoffset(c0);
                float2x2 turn : packoffset(c3); Pair pair : packoffset(c5); float4 rows[2] : packoffset(c8); };
            ConstantBuffer<Pair> Whole;",
        table: &[
            ("late", 45.0),
            ("list[one] * 10 + list[2]", 48.0),
            ("turn[0][1] * 100 + turn[one][0]", 1613.0),
            ("pair.b.z", 26.0),
            ("rows[one].y", 37.0),
            ("Whole.a.y * 10 + Whole.b.x", 14.0),
        ],
        ..Program::default()
    }
    .check_with(MODEL_6, |device, kernel| {
        let buffer = device.buffer(&words)?;
        kernel.shader().set_buffer("Frame", &buffer)?;
        kernel.set_buffer("Whole", &buffer).map(drop)
    });
}

const FRAME: &str = "cbuffer Frame : register(b0) { float2 size; float3 wind; int unused; float gain; };
    RWStructuredBuffer<float> Out : register(u0);
    [numthreads(1, 1, 1)] void Main() { Out[0] = size.y; Out[1] = wind.x; Out[2] = gain; }";

#[derive(Clone, Copy, GpuStruct)]
#[repr(C)]
struct Tight {
    size: Vec2,
    wind: Vec3,
    unused: i32,
    gain: f32,
}

const TIGHT: Tight = Tight {
    size: Vec2::Y,
    wind: vec3(2.0, 0.0, 0.0),
    unused: 0,
    gain: 3.0,
};

fn output(device: &Device, kernel: &ShaderKernel) -> Result<Vec<f32>> {
    let out = device.buffer_zeroed(3)?;
    kernel.set_buffer(0, &out)?.dispatch(device, 1)?;
    out.to_vec()
}

#[test]
fn a_block_and_its_members_replace_each_other() {
    each_device(|device| {
        let kernel = kernel_of(UNITY, FRAME)?;
        kernel.shader().set("gain", 9)?.set("Frame", TIGHT)?;
        assert_eq!(output(device, &kernel)?, [1.0, 2.0, 3.0]);
        assert!(kernel.unset_constants().is_empty());
        kernel.set("gain", 4)?.shader().set("Frame.wind.x", 5)?;
        assert_eq!(output(device, &kernel)?, [1.0, 5.0, 4.0]);
        kernel.set("Frame", TIGHT)?.shader().set("gain", 6)?;
        assert_eq!(output(device, &kernel)?, [1.0, 2.0, 3.0]);
        assert_fails(kernel.set("Frame.gian", 1), &["did you mean `gain`"]);
        Ok(())
    });
}

#[test]
fn a_buffer_for_a_block_must_have_its_layout() {
    #[derive(Clone, Copy, GpuStruct)]
    #[repr(C)]
    struct Padded {
        size: Vec2,
        padding: Vec2,
        wind: Vec3,
        unused: i32,
        gain: f32,
    }

    each_device(|device| {
        let kernel = kernel_of(UNITY, FRAME)?;
        assert_fails(
            kernel.set_buffer("Frame", &device.buffer(&[TIGHT; 2])?),
            &["`wind` is at offset 16 in the shader and 8 in Rust"],
        );
        assert_fails(
            kernel.set_buffer("Frame", &device.buffer(&[0u8; 32])?),
            &["32 bytes", "take 36"],
        );

        let frame = Padded {
            size: Vec2::ONE,
            padding: Vec2::ZERO,
            wind: Vec3::NEG_X,
            unused: 0,
            gain: 7.0,
        };
        let buffer = device.buffer(&[frame])?;
        kernel.set_buffer("Frame", &buffer)?;
        assert_eq!(output(device, &kernel)?, [1.0, -1.0, 7.0]);
        buffer.write(&[Padded { gain: 8.0, ..frame }])?;
        assert_fails(kernel.set("gain", 1), &["`Frame` is bound to a buffer"]);
        assert_fails(kernel.set("Frame.gain", 1), &["`Frame` is bound to a buffer"]);
        assert_eq!(output(device, &kernel)?, [1.0, -1.0, 8.0]);

        kernel.set("Frame", TIGHT)?;
        assert_eq!(output(device, &kernel)?, [1.0, 2.0, 3.0]);
        Ok(())
    });
}

#[test]
fn a_shared_value_cannot_reach_into_a_buffer() {
    each_device(|device| {
        let kernel = kernel_of(UNITY, FRAME)?;
        let buffer = device.buffer(&[0u8; 48])?;
        kernel.shader().set("gain", 1)?.set_buffer("Frame", &buffer)?;
        assert_eq!(output(device, &kernel)?, [0.0; 3]);
        kernel.shader().set("gain", 2)?;
        assert_fails(
            output(device, &kernel),
            &["`Frame` is bound to a buffer", "`gain`"],
        );
        Ok(())
    });
}

#[test]
fn namesakes_are_set_with_their_namespaces() {
    Program {
        declarations: "float speed; namespace Wind { float speed, gust; Buffer<float> map; }
            namespace Rain { cbuffer Wet { float speed; }; Buffer<float> map; }
            namespace Snow { cbuffer Cold { float depth, speed; }; }",
        table: &[
            ("speed * 10 + Wind::speed", 12.0),
            ("Wind::gust * 10 + Rain::speed", 34.0),
            ("Wind::map[0] * 10 + Rain::map[0]", 56.0),
            ("Snow::speed", 8.0),
        ],
        ..Program::default()
    }
    .check_with(MODEL_6, |device, kernel| {
        kernel
            .set("speed", 1)?
            .set("Wind::speed", 2)?
            .set("gust", 3)?
            .set("Wet.speed", 4)?;
        kernel
            .set_slice("Wind::map", &[5f32])?
            .set_slice("Rain::map", &[6f32])?;
        kernel.set_buffer("Cold", &device.buffer(&[7f32, 8.0])?).map(drop)
    });
}
