//! What one launch does to derivatives.

use warpweft::derivatives::{detach, with_derivative};
use warpweft::half::f16;
use warpweft::prelude::*;
use warpweft::{DeviceKind, Result};

use super::{assert_close, gradient_of_sum, hlsl, metal};
use crate::harness::{assert_fails, each_device, kernel_of};

#[track_caller]
fn assert_gradients(
    cases: &[(&str, &[f32], &[f32])],
    kernel: impl Fn(&str) -> Result<warpweft::ShaderKernel>,
) {
    each_device(|device| {
        for (body, x, expected) in cases {
            println!("{body}");
            assert_close(&gradient_of_sum(device, &kernel(body)?, x)?, expected);
        }
        Ok(())
    });
}

#[test]
fn ties_share_the_gradient_and_infinite_slopes_count_as_zero() {
    let cases: [(_, &[f32], &[f32]); 7] = [
        (
            "Y[id] = max(X[id], 1) + 4 * abs(X[id]);",
            &[0.0, 1.0, 2.0],
            &[0.0, 4.5, 5.0],
        ),
        ("Y[id] = min(X[0], X[1]);", &[3.0, 3.0], &[1.0, 1.0]),
        (
            "Y[id] = saturate(X[id]);",
            &[-1.0, 0.0, 0.5, 1.0],
            &[0.0, 0.5, 1.0, 0.5],
        ),
        ("Y[id] = sqrt(X[id]) + pow(X[id], 0.5);", &[0.0, 4.0], &[0.0, 0.5]),
        (
            "Y[id] = length(float2(X[0], X[1])) + atan2(X[0], X[1]);",
            &[0.0, 0.0],
            &[0.0, 0.0],
        ),
        (
            "Y[id] = floor(X[id]) + int(X[id]) + step(1, X[id]) + frac(X[id]);",
            &[1.0, 2.5],
            &[1.0, 1.0],
        ),
        (
            "Y[id] = isnan(X[id]) ? 0 : X[id] * X[0];",
            &[2.0, f32::NAN, 3.0],
            &[7.0, 0.0, 2.0],
        ),
    ];
    assert_gradients(&cases, |body| hlsl("", body));
}

#[test]
fn floats_keep_their_derivatives_as_bits() {
    let cases: [(_, &[f32], &[f32]); 4] = [
        (
            "W[id] = as_type<uint>(X[id] * X[id]); Y[id] = 3 * as_type<float>(W[id]);",
            &[2.0],
            &[12.0],
        ),
        ("Y[id] = copysign(X[0], X[1]);", &[-2.0, 3.0], &[-2.0, 0.0]),
        (
            "int e; Y[id] = frexp(X[id], e) + ldexp(X[id], 3);",
            &[5.0, -0.3],
            &[8.125, 10.0],
        ),
        (
            "Y[id] = as_type<float>(as_type<uint>(X[id]) ^ 0x80000000u);",
            &[2.0],
            &[-1.0],
        ),
    ];
    assert_gradients(&cases, metal);
}

#[test]
fn every_function_of_metal_agrees_with_differences() {
    let functions = "acos acosh asin asinh atan atanh cos cosh cospi exp exp2 exp10 fabs fract log log2 log10 rsqrt \
                     saturate sin sinh sinpi sqrt tan tanh tanpi";
    let pairs = "atan2 copysign fdim fmax fmin fmod pow powr divide";
    let unary = functions
        .split(' ')
        .map(|name| format!("{name}(X[0] + {})", u8::from(name == "acosh")));
    let calls: Vec<_> = unary
        .chain(pairs.split(' ').map(|name| format!("{name}(X[1], X[0])")))
        .collect();
    each_device(|device| {
        if !matches!(device.info().kind, DeviceKind::Checked | DeviceKind::Cuda) {
            return Ok(());
        }
        for call in &calls {
            let (x, y) = (device.buffer(&[0.3f32, 0.8])?, device.buffer(&[0.0f32])?);
            let kernel = metal(&format!("Y[0] = {call};"))?;
            kernel.set_buffer("X", &x)?.set_buffer("Y", &y)?;
            let found = device
                .tape()
                .track(&x)
                .compare_with_differences(&y, || kernel.dispatch(device, 1))?;
            assert!(
                found[0].error() < 2e-3 && found[0].derivative != 0.0,
                "{call}: {found:?}"
            );
        }
        Ok(())
    });
}

#[test]
fn subgroups_combine_by_products_and_extremes() {
    let cases: [(_, &[f32], &[f32]); 6] = [
        (
            "Y[id] = simd_product(X[id]);",
            &[2.0, 0.0, 3.0],
            &[0.0, 18.0, 0.0],
        ),
        (
            "Y[id] = simd_prefix_inclusive_product(X[id]);",
            &[2.0, 5.0, 3.0],
            &[21.0, 8.0, 10.0],
        ),
        (
            "Y[id] = simd_prefix_exclusive_product(X[id]);",
            &[0.0, 5.0, 3.0],
            &[6.0, 0.0, 0.0],
        ),
        (
            "Y[id] = simd_max(X[id]);",
            &[4.0, 1.0, 4.0, 2.0],
            &[2.0, 0.0, 2.0, 0.0],
        ),
        (
            "if (id > 0) Y[id] = simd_min(X[id]);",
            &[0.0, 2.0, 1.0],
            &[0.0, 0.0, 2.0],
        ),
        (
            "for (uint k = 0; k < id; k++) Y[id] += simd_sum(X[id]);",
            &[1.0; 4],
            &[0.0, 3.0, 5.0, 6.0],
        ),
    ];
    assert_gradients(&cases, metal);
}

#[test]
fn equal_stores_and_shared_sums_count_once() {
    let shared_sum =
        "threadgroup atomic_float sum; if (id == 0) atomic_store_explicit(&sum, 0, memory_order_relaxed);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        atomic_fetch_add_explicit(&sum, X[id] * X[id], memory_order_relaxed);
        threadgroup_barrier(mem_flags::mem_threadgroup);
        Y[id] = X[id] * atomic_load_explicit(&sum, memory_order_relaxed);";
    let cases: [(_, &[f32], &[f32]); 2] = [
        ("Y[0] = 2 * X[1];", &[1.0; 3], &[0.0, 2.0, 0.0]),
        (shared_sum, &[1.0, 2.0], &[11.0, 17.0]),
    ];
    assert_gradients(&cases, metal);
}

#[test]
fn a_compare_exchange_loop_that_adds_is_an_atomic_sum() {
    let loops = [
        "uint old, seen = 0;
        do { old = seen; InterlockedCompareExchange(W[0], old, asuint(asfloat(old) + X[id]), seen); }
        while (seen != old);",
        "float x = X[id]; uint sum = asuint(x), old = 0, seen;
        while (true) {
            InterlockedCompareExchange(W[0], old, sum, seen);
            if (seen == old) break;
            old = seen; sum = asuint(x + asfloat(seen));
        }",
    ];
    let bodies =
        loops.map(|it| format!("{it} AllMemoryBarrierWithGroupSync(); Y[id] = X[id] * asfloat(W[0]);"));
    let cases = [0, 1].map(|at| (&*bodies[at], &[1.0f32, 2.0][..], &[6.0f32, 6.0][..]));
    assert_gradients(&cases, |body| hlsl("", body));

    let product = hlsl("", &bodies[0].replace("asfloat(old) +", "asfloat(old) *")).unwrap();
    each_device(|device| {
        assert_fails(
            gradient_of_sum(device, &product, &[1.0, 2.0]),
            &["test.compute:6", "atomic"],
        );
        Ok(())
    });
}

#[test]
fn a_load_beside_a_return_sees_no_later_store() {
    let body = "if (X[id] > 1) {} else { float y = Y[id]; if (y < 5) Y[id] = X[id] * (y + 2); return; } Y[id] = X[id];";
    assert_gradients(&[(body, &[0.5, 2.0], &[2.0, 1.0])], |body| hlsl("", body));
}

#[test]
fn loops_cross_every_kind_of_checkpoint() {
    // Each trip weighs its state by its number, so a state from another trip would show.
    let body = "float v = X[id], sum = 0; uint n = uint(floor(X[id]));
        for (uint k = 0; k < n; k++) { v -= 0.999; sum += v * v * (k % 3); } Y[id] = sum;";
    let x = [0.5f32, 1.5, 127.5, 128.5, 129.5, 512.5, 641.5, 700.5];
    let slope = |x: f32| {
        (0..x as u32)
            .map(|k| 2.0 * (x - 0.999 * (k + 1) as f32) * (k % 3) as f32)
            .sum::<f32>()
    };
    // A loop with a second way out is reversed in another form.
    let with_break = body.replace("k < n; k++) {", "k < 999; k++) { if (k == n) break;");
    for body in [body, &with_break] {
        assert_gradients(&[(body, &x, &x.map(slope))], |body| hlsl("", body));
    }
}

#[test]
fn shaders_detach_values_and_give_their_own_rules() {
    let cases: [(_, &[f32], &[f32]); 2] = [
        ("Y[id] = X[id] * detach(X[id]);", &[3.0], &[3.0]),
        (
            "Y[id] = X[id] * with_derivative(floor(X[id]), 10 * X[id]);",
            &[2.5],
            &[27.0],
        ),
    ];
    assert_gradients(&cases, |body| hlsl("", body));
    assert_gradients(&cases, metal);
    let own = "float detach(float x) { return 2 * x; }";
    assert_gradients(&[("Y[id] = detach(X[id]);", &[3.0], &[2.0])], |body| {
        hlsl(own, body)
    });
}

#[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
struct Body {
    position: Vec2,
    seed: u32,
    weight: f32,
}

#[kernel]
fn wander(id: usize, bodies: &mut [Body], pull: Body) {
    let body = &mut bodies[id];
    body.seed = body.seed.wrapping_mul(747_796_405).wrapping_add(1);
    let noise = f32::from_bits(0x3f80_0000 | (body.seed >> 31));
    body.position =
        detach(body.position) * pull.position + with_derivative(body.position.floor(), body.position);
    body.weight *= noise.floor() * body.weight * pull.weight;
}

#[test]
fn rust_structs_have_gradients_in_their_floats_alone() {
    each_device(|device| {
        let body = |x, y, seed, weight| Body {
            position: vec2(x, y),
            seed,
            weight,
        };
        let (bodies, pull) = (
            device.buffer(&[body(1.5, 2.5, 7, 3.0)])?,
            Uniform::new(body(2.0, 2.0, 1, 2.0)),
        );
        let tape = device
            .tape()
            .track(&bodies)
            .track(&pull)
            .record(|| wander::launch(device, 1, &bodies, &pull))?;
        assert_eq!(bodies.to_vec()?[0].position, vec2(4.0, 7.0));
        let gradients = tape.backward(|seeds| seeds.of(&bodies)?.fill(body(1.0, 2.0, 99, 1.0)))?;
        assert_eq!(gradients.of(&bodies)?.to_vec()?, [body(1.0, 2.0, 0, 12.0)]);
        assert_eq!(gradients.of(&pull)?, body(1.5, 5.0, 0, 9.0));

        let tangents = tape.forward(|seeds| seeds.set_uniform(&pull, body(1.0, 0.0, 0, 1.0)))?;
        assert_eq!(tangents.of(&bodies)?.to_vec()?, [body(1.5, 0.0, 0, 9.0)]);
        Ok(())
    });
}

#[kernel]
fn shifted_product(id: usize, from: &[f32], to: &mut [f32]) {
    to[id] *= from[id];
    to[id] *= from[id];
}

#[test]
fn bindings_may_share_memory() {
    each_device(|device| {
        let values = device.buffer(&[2.0f32, 3.0, 4.0, 5.0, 6.0])?;
        let tape = device.tape().track(&values).record(|| {
            shifted_product::launch(device, 1, &values, &values)?;
            shifted_product::launch(device, 2, &values.slice(1..3)?, &values.slice(3..)?)
        })?;
        assert_eq!(values.to_vec()?, [16.0, 3.0, 4.0, 45.0, 96.0]);
        let gradients = tape.backward(|seeds| seeds.of(&values)?.fill(1.0))?;
        assert_eq!(gradients.of(&values)?.to_vec()?, [32.0, 31.0, 49.0, 9.0, 16.0]);
        Ok(())
    });
}

#[test]
fn a_small_table_takes_the_gradients_of_many_threads() {
    let body = "Y[id] = dot(Table[W[id]], float4(1, 2, 3, 4));";
    each_device(|device| {
        // An index past the table reads zeros, which `checked` reports.
        let places = if device.info().kind == DeviceKind::Checked {
            2
        } else {
            3
        };
        let indices = device.buffer(&(0..12288).map(|id| id % places).collect::<Vec<u32>>())?;
        let (table, y) = (
            device.buffer(&[Vec4::ONE; 2])?,
            device.buffer_zeroed::<f32>(12288)?,
        );
        let kernel = hlsl("StructuredBuffer<float4> Table;", body)?;
        kernel
            .set_buffer("Table", &table)?
            .set_buffer("W", &indices)?
            .set_buffer("Y", &y)?;
        let tape = device
            .tape()
            .track(&table)
            .record(|| kernel.dispatch(device, y.len()))?;
        let gradients = tape.backward(|seeds| seeds.of(&y)?.fill(1.0))?;
        let each = vec4(1.0, 2.0, 3.0, 4.0) * (12288 / places) as f32;
        assert_eq!(gradients.of(&table)?.to_vec()?, [each; 2]);
        Ok(())
    });
}

#[test]
fn halves_have_gradients_that_are_halves() {
    let source =
        "kernel void test(const device half *x, device half *y, uint id [[thread_position_in_grid]]) {
        y[2 - id] = x[id] * x[2]; }";
    each_device(|device| {
        let [x, y] = [[1.0, 2.0, 3.0], [0.0; 3]].map(|values| device.buffer(&values.map(f16::from_f32)));
        let (x, y, kernel) = (x?, y?, kernel_of("test.metal", source)?);
        kernel.set_buffer("x", &x)?.set_buffer("y", &y)?;
        let tape = device.tape().track(&x).record(|| kernel.dispatch(device, 3))?;
        let gradients = tape.backward(|seeds| seeds.of(&y)?.fill(f16::ONE))?;
        assert_eq!(gradients.of(&x)?.to_vec()?, [3.0, 3.0, 9.0].map(f16::from_f32));
        Ok(())
    });
}

#[test]
fn narrow_texels_have_the_gradients_of_their_channels() {
    let declarations = "Texture2D<float4> From; RWTexture2D<float4> To; SamplerState sampler_linear_clamp;";
    let body = "To[uint2(0, 0)] = 2 * From.SampleLevel(sampler_linear_clamp, float2(X[0], 0.5), 0);";
    each_device(|device| {
        let texels = [[0u8, 51, 255, 0], [102, 51, 255, 0]];
        let from = device.texture_from(TextureShape::d2(2, 1), Format::Rgba8, &texels)?;
        let (x, kernel) = (device.buffer(&[0.375f32])?, hlsl(declarations, body)?);
        // Blue is past 1, which only a float format keeps.
        for (format, blue) in [(Format::Rgba8, 0.0), (Format::Rgba16Float, 1.0)] {
            let to = device.texture_2d(1, 1, format)?;
            kernel
                .set_texture("From", &from)?
                .set_texture("To", &to)?
                .set_buffer("X", &x)?;
            let tape = device
                .tape()
                .track(&from)
                .track(&x)
                .record(|| kernel.dispatch(device, 1))?;
            let gradients = tape.backward(|seeds| seeds.of(&to)?.fill(vec4(1.0, 2.0, 1.0, 0.0)))?;
            let expected = [1.5, 3.0, 1.5 * blue, 0.0, 0.5, 1.0, 0.5 * blue, 0.0];
            assert_close(&gradients.of(&from)?.to_vec()?, &expected);
            assert_close(&gradients.of(&x)?.to_vec()?, &[1.6]);
        }
        Ok(())
    });
}

#[test]
fn gradients_come_back_through_mip_levels() {
    let declarations = "Texture2D<float> From; SamplerState sampler_trilinear_clamp;";
    let body = "Y[0] = From.SampleLevel(sampler_trilinear_clamp, float2(0.25, 0.25), X[0]);";
    each_device(|device| {
        let shape = TextureShape::d2(2, 2).with_all_levels();
        let from = device.texture_from(shape, Format::R32Float, &[1.0f32, 2.0, 3.0, 6.0])?;
        let (x, y, kernel) = (
            device.buffer(&[0.5f32])?,
            device.buffer(&[0.0f32])?,
            hlsl(declarations, body)?,
        );
        kernel
            .set_texture("From", &from)?
            .set_buffer("X", &x)?
            .set_buffer("Y", &y)?;
        let work = || from.generate_mips().and_then(|()| kernel.dispatch(device, 1));
        let tape = device.tape().track(&from).track(&x).record(work)?;
        let gradients = tape.backward(|seeds| seeds.of(&y)?.fill(1.0))?;
        assert_close(&gradients.of(&from)?.to_vec()?, &[0.625, 0.125, 0.125, 0.125]);
        assert_close(&gradients.of(&x)?.to_vec()?, &[2.0]);
        Ok(())
    });
}

#[kernel]
fn noisy(id: usize, values: &mut [f32], weights: &[Option<f32>]) {
    values[id] *= weights[id].unwrap_or(values[id]);
    println!("{}", values[id]);
    assert!(values[id] < 100.0, "{} is too large", values[id]);
    values[id] *= values[id];
}

#[test]
fn kernels_print_once_fail_as_usual_and_read_enums() {
    each_device(|device| {
        let printed = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
        let sink = printed.clone();
        device.on_print(move |text| sink.lock().unwrap().push_str(text));
        let (values, weights) = (device.buffer(&[3.0f32])?, device.buffer(&[None::<f32>])?);
        let tracked = || device.tape().track(&values);
        let tape = tracked().record(|| noisy::launch(device, 1, &values, &weights))?;
        let gradients = tape.backward(|seeds| seeds.of(&values)?.fill(1.0))?;
        assert_eq!(gradients.of(&values)?.to_vec()?, [108.0]);
        assert_eq!(*printed.lock().unwrap(), "9\n");

        let failing = tracked().record(|| noisy::launch(device, 1, &values, &weights));
        assert_fails(failing.and_then(|_| device.wait()), &["too large"]);
        assert_fails(gradients.of(&weights), &["enum"]);
        Ok(())
    });
}
