//! A value that the language leaves undefined is a finding where it is used, and only then.

use warpweft::FindingKind::{Misaligned, OutOfBounds, UninitialisedRead};
use warpweft::prelude::*;
use warpweft::{CheckOptions, Error, Format, Result, TextureShape};

use super::shaders::{metal, unity};

#[test]
fn a_read_out_of_range_is_no_finding_if_its_value_is_not_used() {
    for body in [
        "uint i = id + 4064; if (i < 4096 && flags[i] > 0) data[id] = 1;",
        "uint i = id + 4064; if (i >= 4096 || flags[i] == 0) data[id] = 1;",
        "data[id] = id > 0 ? flags[id - 1] : 0;",
        "uint i = id + 4064; data[id] = i < 4096 ? flags[flags[i]] + 1 : 0;",
        "uint i = id + 4064, value = flags[i] * 2; if (i < 4096) data[id] = value;",
        "data[id] = flags[id - 1] * (id > 0);",
        "data[id] = WaveReadLaneAt(flags[id - 1], 1);",
        "tile[id] = flags[id - 1]; GroupMemoryBarrierWithGroupSync(); data[id] = tile[max(id, 1)];",
        "uint own[2] = { 0, 0 }; own[id % 2] = flags[id - 1]; data[id] = own[1];",
        "if (id < 8) tile[id] = 1; GroupMemoryBarrierWithGroupSync(); data[id] = id < 8 ? tile[id] : 0;",
        "uint4 v = id; data[id] = id < 4 ? v[id] : 0;",
    ] {
        unity(body).is_clean();
    }
}

#[test]
fn it_is_one_wherever_the_value_matters() {
    for body in [
        "if (flags[id - 1] > 0) data[id] = 1;",
        "if (id < 64 && flags[id - 1] > 0) data[id] = 1;",
        "data[id + flags[id - 1]] = 1;",
        "data[id] = flags[flags[id - 1]];",
        "data[id] = flags[id - 1] > 0 ? 1 : 2;",
        "InterlockedAdd(data[0], flags[id - 1]);",
        "data[id] = WaveActiveSum(flags[id - 1]);",
        "uint sum = WavePrefixSum(flags[id - 1]); if (id == 5) data[0] = sum;",
        "uint first = WaveReadLaneAt(flags[id - 1], 0); if (id == 5) data[0] = first;",
        "tile[id] = flags[id - 1]; GroupMemoryBarrierWithGroupSync(); if (id == 63) data[0] = tile[0];",
        "uint own[2] = { 0, 0 }; own[id % 2] = flags[id - 1]; data[id] = own[0];",
        "uint sum = 0; for (uint i = 0; i < 3; i++) sum += flags[id + i - 1]; data[id] = sum;",
    ] {
        let findings = unity(body).has(OutOfBounds, &["thread (0, 0, 0) reads", "`flags`"]);
        assert_eq!((findings.len(), findings[0].count), (1, 1), "{body}");
    }
}

#[test]
fn a_finding_shows_the_read_and_its_first_use() {
    let source = unity("uint left = flags[id - 1];\nleft += 1;\ndata[id] = left;\ndata[id + 64] = left;");
    let findings = source.has(OutOfBounds, &["this read gives zero", "its value is used here"]);
    let [(read, _), (used, _)] = &findings[0].places[..] else {
        panic!("{findings:?}")
    };
    assert_eq!((findings.len(), used.line), (1, read.line + 2));
}

#[test]
fn a_local_has_to_be_set_on_the_path_that_uses_it() {
    for body in [
        "uint depth; if (id != 7) depth = 1; data[id] = depth;",
        "uint2 depth; depth.x = 1; if (id != 7) depth.y = 1; data[id] = depth.x + depth.y;",
        "uint depth[100]; depth[id] = 1; data[id] = depth[id == 7 ? 99 : id];",
        "struct S { uint a, b; }; --- S depth; depth.a = 1; S copy = depth; data[id] = id == 7 ? copy.b : copy.a;",
        "for (uint i = 0; i < 2; i++) { uint depth; if (i == 0 || id != 7) depth = i; data[id] += depth; }",
    ] {
        for source in [unity(body), metal(body)] {
            source.has(UninitialisedRead, &["thread (7, 0, 0)", "`depth`", "never set"]);
        }
        let mended = body.replace("id != 7", "id != 70").replace("id == 7", "id == 70");
        for source in [unity(&mended), metal(&mended)] {
            source.is_clean();
        }
    }
    unity("void Get(uint id, out uint depth) { if (id != 7) depth = 1; } --- Get(id, data[id]);")
        .has(UninitialisedRead, &["thread (7, 0, 0)", "`depth`"]);
}

#[test]
fn what_the_language_sets_is_set() {
    for source in [
        unity("static uint calls; --- calls++; data[id] = calls;"),
        unity("static uint calls; calls++; data[id] = calls;"),
        unity("void Get(out uint depth) { depth = 1; } --- uint depth; Get(depth); data[id] = depth;"),
        unity("uint size, stride; data.GetDimensions(size, stride); data[id] = size * stride / 16384;"),
        unity("uint4 v; v[id % 4] = 1; data[id] = v[id % 4];"),
        metal("struct S { uint a = 1, b; }; --- S s; data[id] = s.a;"),
        metal("struct S { uint a; S() : a(1) {} }; --- S s[2]; data[id] = s[id % 2].a;"),
        metal("struct S { uint a : 4, b : 4; }; --- S s; s.a = 1; data[id] = s.a;"),
        metal("uint a[3] = {}; uint b{}; data[id] = a[id % 3] + b + 1;"),
        metal(
            "void get(thread uint* to) { *to = 1; } --- uint a, b; get(id % 2 ? &a : &b); data[id] = id % 2 ? a : b;",
        ),
    ] {
        assert_eq!(source.is_clean()[..64], [1; 64]);
    }
}

#[test]
fn an_atomic_does_not_set_shared_memory_unless_it_replaces_it() {
    let body = |atomic| format!("uint old; {atomic}; GroupMemoryBarrierWithGroupSync(); data[id] = tile[0];");
    unity(&body("InterlockedAdd(tile[0], 1)")).has(UninitialisedRead, &["atomically updates", "`tile`"]);
    unity(&body("InterlockedExchange(tile[0], 1, old)")).is_clean();
}

#[test]
fn a_channel_that_the_texture_lacks_needs_no_value() -> Result<()> {
    let source = "#include <metal_stdlib>
        kernel void Main(metal::texture2d<float, metal::access::write> image, uint2 id [[thread_position_in_grid]]) {
            float4 colour; colour.r = 1; image.write(colour, id);
        }";
    let device = Device::checked(CheckOptions::new());
    let kernel = Shader::from_source("test.metal", source)?.kernel("Main")?;
    for (format, is_enough) in [(Format::R32Float, true), (Format::Rgba8, false)] {
        kernel.set_texture("image", &device.texture(TextureShape::d2(4, 4), format)?)?;
        match kernel.dispatch(&device, [4, 4]) {
            Err(Error::Findings(findings)) if !is_enough => assert_eq!(findings[0].kind, UninitialisedRead),
            outcome => assert!(is_enough && outcome.is_ok(), "{outcome:?}"),
        }
    }
    Ok(())
}

#[test]
fn an_index_stays_within_a_threads_own_vector_or_matrix() {
    for (body, words) in [
        ("uint3 v = id; data[id] = v[id % 4];", "(3, 0, 0) reads index 3"),
        (
            "uint3 v = id; v[id % 4] = 1; data[id] = v.x;",
            "(3, 0, 0) writes index 3",
        ),
        (
            "uint4 v = id; data[id] = v.xy[int(id) - 1];",
            "(0, 0, 0) reads index -1",
        ),
        (
            "float2x2 m = float2x2(id, 0, 0, id); data[id] = m[id % 3].x;",
            "(2, 0, 0) reads index 2",
        ),
        (
            "float2x2 m = float2x2(id, 0, 0, id); m[0][id % 3] = 1; data[id] = m[0].x;",
            "(2, 0, 0) writes index 2",
        ),
    ] {
        for source in [unity(body), metal(body)] {
            source.has(OutOfBounds, &[words]);
        }
    }
}

#[test]
fn a_byte_address_is_a_multiple_of_its_scalars_size() {
    for source in [
        unity("data[id] = bytes.Load(4 * id + 2 * (id == 3));"),
        unity("data[id] = bytes.Load2(4 * id + 2 * (id == 3)).y;"),
        unity("bytes.Store(4 * id + 2 * (id == 3), 1);"),
        unity("bytes.InterlockedAdd(4 * id + 2 * (id == 3), 1);"),
        metal("data[id] = *(device uint*)((device uchar*)bytes + 4 * id + 2 * (id == 3));"),
    ] {
        source.has(Misaligned, &["thread (3, 0, 0)", "`bytes`", "no multiple of 4"]);
    }
    unity("data[id] = bytes.Load4(4 * id).w;").is_clean();
}
