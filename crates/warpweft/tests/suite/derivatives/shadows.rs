//! Each way in which threads add to a gradient gives the sum, and a shadow starts as zeros or as its seed.

use warpweft::Result;
use warpweft::prelude::*;

use super::{assert_close, gradient_of_sum, hlsl, metal};
use crate::harness::{assert_fails, each_device};

/// Numbers that all differ, and whose small sums are exact.
fn ramp(count: usize) -> Vec<f32> {
    (0..count).map(|index| 1.0 + index as f32 / 4.0).collect()
}

#[kernel]
fn weigh_all(id: usize, table: &[Vec4], count: usize, y: &mut [f32]) {
    let mut sum = 0.0;
    for (j, entry) in table[..count].iter().enumerate() {
        sum += entry.truncate().dot(vec3(1.0, j as f32, id as f32));
    }
    y[id] = sum;
}

#[test]
fn lanes_sum_what_they_add_to_one_place() {
    each_device(|device| {
        // Two whole subgroups and a part of one, and loops of no, one and several batches.
        let (table, y) = (device.buffer(&[Vec4::ONE; 20])?, device.buffer(&ramp(70))?);
        let total: f32 = ramp(70).iter().sum();
        let moment: f32 = ramp(70)
            .iter()
            .zip(0u8..)
            .map(|(seed, id)| seed * f32::from(id))
            .sum();
        for count in [0, 3, 8, 19] {
            let tape = device.tape().track(&table);
            let tape = tape.record(|| weigh_all::launch(device, 70, &table, count, &y))?;
            let gradients = tape.backward(|seeds| seeds.of(&y)?.write(&ramp(70)))?;
            let each = |j| {
                if j < count {
                    vec4(total, j as f32 * total, moment, 0.0)
                } else {
                    Vec4::ZERO
                }
            };
            assert_eq!(gradients.of(&table)?.to_vec()?, Vec::from_iter((0..20).map(each)));
        }
        Ok(())
    });
}

#[kernel]
fn filter(id: usize, table: &[f32], starts: &[u32], y: &mut [f32]) {
    for tap in 0..7 {
        y[id] += (tap + 1) as f32 * table.get(starts[id] as usize + tap * tap).copied().unwrap_or(0.0);
    }
}

#[kernel]
fn pick(id: usize, table: &[Vec4], starts: &[u32], y: &mut [f32]) {
    let (own, next) = (
        table[starts[id] as usize % 16],
        table[(starts[id] as usize + 1) % 16],
    );
    y[id] = own.x + 2.0 * own.z + 3.0 * own.x + 5.0 * next.w;
}

#[test]
fn scattered_gradients_reach_their_own_places() {
    let starts: Vec<u32> = (0..70).map(|id| id * 37 % 61).collect();
    let (mut filtered, mut picked) = ([0.0; 64], [0.0; 64]);
    for (&start, seed) in starts.iter().zip(ramp(70)) {
        let start = start as usize;
        for tap in (0..7).filter(|tap| start + tap * tap < 64) {
            filtered[start + tap * tap] += seed * (tap + 1) as f32;
        }
        for (word, weight) in [(0, 4.0), (2, 2.0), (7, 5.0)] {
            picked[(4 * start + word) % 64] += seed * weight;
        }
    }
    each_device(|device| {
        let (table, starts, y) = (
            device.buffer(&ramp(64))?,
            device.buffer(&starts)?,
            device.buffer(&ramp(70))?,
        );
        let gradient = |work: &dyn Fn() -> Result<()>| {
            let tape = device.tape().track(&table).record(work)?;
            tape.backward(|seeds| seeds.of(&y)?.write(&ramp(70)))?
                .of(&table)?
                .to_vec()
        };
        assert_eq!(
            gradient(&|| filter::launch(device, 70, &table, &starts, &y))?,
            filtered
        );
        assert_eq!(
            gradient(&|| pick::launch(device, 70, &table.cast()?, &starts, &y))?,
            picked
        );
        Ok(())
    });
}

#[kernel]
fn odd_ones(id: usize, x: &[Vec2], y: &mut [f32]) {
    if id % 2 == 1 && id < x.len() {
        y[id] = 3.0 * x[id].y;
    }
}

#[test]
fn what_no_thread_reads_has_a_gradient_of_zero() {
    each_device(|device| {
        let (x, y) = (device.buffer(&[Vec2::ONE; 4])?, device.buffer(&[0.0f32; 4])?);
        for (threads, last) in [(2, 0.0), (4, 3.0), (9, 3.0)] {
            let tape = device
                .tape()
                .track(&x)
                .record(|| odd_ones::launch(device, threads, &x, &y))?;
            let gradients = tape.backward(|seeds| seeds.of(&y)?.fill(1.0))?;
            assert_eq!(
                gradients.of(&x)?.cast::<f32>()?.to_vec()?,
                [0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0, last]
            );
        }
        Ok(())
    });
}

#[test]
fn what_is_left_after_the_last_whole_vector_has_a_gradient_of_zero() {
    each_device(|device| {
        let kernel = metal("if (id < 1) Y[id] = length_squared(((const device float4 *)X)[id]);")?;
        let gradient = gradient_of_sum(device, &kernel, &ramp(6))?;
        assert_eq!(gradient, [2.0, 2.5, 3.0, 3.5, 0.0, 0.0]);
        Ok(())
    });
}

#[test]
fn a_sampled_texture_and_its_offsets_have_gradients_at_every_texel() {
    let source = "#pragma kernel Main
        Texture2D<float> From; Texture2D<float2> Flow; RWTexture2D<float> To; SamplerState sampler_linear_clamp;
        [numthreads(8, 8, 1)] void Main(uint2 id : SV_DispatchThreadID) {
            To[id] = From.SampleLevel(sampler_linear_clamp, (id + 0.5 + Flow[id]) / float2(16, 4), 0);
        }";
    each_device(|device| {
        let (shape, kernel) = (
            TextureShape::d2(16, 4),
            crate::harness::kernel_of("warp.compute", source)?,
        );
        let from = device.texture_from(shape, Format::R32Float, &ramp(64))?;
        let flow = device.texture_from(shape, Format::Rg32Float, &[[0.25f32, 0.5]; 64])?;
        let to = device.texture_2d(16, 4, Format::R32Float)?;
        kernel
            .set_texture("From", &from)?
            .set_texture("Flow", &flow)?
            .set_texture("To", &to)?;
        for (width, height) in [(16, 4), (15, 3)] {
            let (mut texels, mut offsets) = ([0.0; 64], [0.0; 128]);
            for (x, y) in (0..width * height).map(|at| (at % width, at / width)) {
                let (right, below, seed) = (15.min(x + 1), 3.min(y + 1), ramp(64)[16 * y + x]);
                for (column, row, weight) in [
                    (x, y, 0.375),
                    (right, y, 0.125),
                    (x, below, 0.375),
                    (right, below, 0.125),
                ] {
                    texels[16 * row + column] += seed * weight;
                }
                offsets[2 * (16 * y + x)] = seed * 0.25 * (right - x) as f32;
                offsets[2 * (16 * y + x) + 1] = seed * 4.0 * (below - y) as f32;
            }
            let tape = device.tape().track(&from).track(&flow);
            let tape = tape.record(|| kernel.dispatch(device, [width as u32, height as u32]))?;
            let gradients = tape.backward(|seeds| seeds.set(&to, &from))?;
            assert_close(&gradients.of(&from)?.to_vec()?, &texels);
            assert_close(&gradients.of(&flow)?.to_vec()?, &offsets);
        }
        Ok(())
    });
}

#[test]
fn a_seed_that_is_set_stays_as_it_is() {
    each_device(|device| {
        let (x, y) = (device.buffer(&[1.0f32, 2.0])?, device.buffer(&[0.0f32; 2])?);
        let seed = device.buffer(&[3.0f32, 5.0])?;
        // Only the first leaves the gradient of `Y` alone.
        for (body, launches) in [
            ("Y[id] = X[id] * X[id];", 1),
            ("Y[id] = X[id] * X[id];", 2),
            ("Y[id] = X[id]; Y[id] *= X[id];", 1),
        ] {
            let kernel = hlsl("", body)?;
            kernel.set_buffer("X", &x)?.set_buffer("Y", &y)?;
            let tape = device.tape().track(&x);
            let tape = tape.record(|| (0..launches).try_for_each(|_| kernel.dispatch(device, 2)))?;
            assert_eq!(
                tape.backward(|seeds| seeds.set(&y, &seed))?.of(&x)?.to_vec()?,
                [6.0, 20.0]
            );
            assert_eq!(
                tape.backward(|seeds| seeds.set(&y, &y))?.of(&x)?.to_vec()?,
                [2.0, 16.0]
            );
            assert_eq!(
                tape.forward(|seeds| seeds.set(&x, &seed))?.of(&y)?.to_vec()?,
                [6.0, 20.0]
            );
            assert_eq!((seed.to_vec()?, y.to_vec()?), (vec![3.0, 5.0], vec![1.0, 4.0]));
            assert_fails(
                tape.backward(|seeds| seeds.set(&y, &seed.slice(..1)?)),
                &["8 bytes", "has 4"],
            );
        }
        Ok(())
    });
}
