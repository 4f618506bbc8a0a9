//! Kernels as tutorials write them.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use warpweft::glam::{UVec2, Vec2, Vec3, Vec4, uvec2};

use super::{CHUNK, Scalars, decode, draw, encode, taps};
use crate::suite::Case;
use crate::suite::rust_kernels::{hexagon, mandelbrot, particles, path_tracer};

pub(super) fn run(case: &Case, scalars: &Scalars, resources: &mut [&mut [u32]]) -> bool {
    let side = case.threads[0];
    match (case.name, resources) {
        ("square_1", [input, output]) => map(cast_slice(input), cast_slice_mut(output), |x: f32| x * x),
        ("square_64", [data]) => update(cast_slice_mut(data), |x: &mut f32| *x *= *x),
        ("add", [left, right, sums]) => add(cast_slice(left), cast_slice(right), cast_slice_mut(sums)),
        ("distance", [points, image]) => {
            let middle = Vec2::splat((side / 2) as f32);
            map(cast_slice(points), image, |point: Vec2| {
                encode(Vec3::splat((point - middle).length() / middle.length()).extend(1.0))
            });
        }
        ("copy", [source, target]) => map(source, target, |texel| encode(decode(texel))),
        ("particles", [all]) => {
            let step = scalars.float(0);
            update(cast_slice_mut(all), |particle| particles::advance(particle, step));
        }
        ("mandelbrot", [image]) => draw(image, side, |pixel| {
            mandelbrot::shade(pixel, side, scalars.word(1))
        }),
        ("path_tracer", [image]) => draw(image, side, |pixel| {
            path_tracer::shade(pixel, side, scalars.word(1))
        }),
        ("hexagon", [image]) => draw(image, side, |pixel| hexagon::shade(pixel, side, scalars.float(1))),
        ("histogram", [values, bins]) => histogram(cast_slice(values), bins),
        ("reduction", [values, sums]) => map(cast_slice(values), cast_slice_mut(sums), reduce),
        ("matmul", [left, right, product]) => {
            multiply(
                cast_slice(left),
                cast_slice(right),
                cast_slice_mut(product),
                side as usize,
            );
        }
        ("nbody", [bodies, accelerations]) => accelerate(cast_slice(bodies), cast_slice_mut(accelerations)),
        ("blur", [source, result]) => draw(result, side, |pixel| blur(source, side, pixel)),
        ("resample", [source, target]) => draw(target, side, |pixel| {
            bilinear(source, scalars.word(1), (pixel.as_vec2() + 0.5) / side as f32)
        }),
        ("advect", [field, result]) => draw(result, side, |cell| advect(field, side, scalars.float(1), cell)),
        ("stencil", [heat, next]) => diffuse(cast_slice(heat), cast_slice_mut(next), side as usize),
        _ => return false,
    }
    true
}

fn map<T: Copy + Sync, U: Send>(input: &[T], output: &mut [U], function: impl Fn(T) -> U + Sync) {
    let chunk = (4 * CHUNK / size_of::<T>()).max(1);
    output
        .par_chunks_mut(chunk)
        .zip(input.par_chunks(chunk))
        .for_each(|(output, input)| {
            output
                .iter_mut()
                .zip(input)
                .for_each(|(output, &input)| *output = function(input));
        });
}

fn update<T: Send>(data: &mut [T], change: impl Fn(&mut T) + Sync) {
    data.par_chunks_mut(CHUNK)
        .for_each(|chunk| chunk.iter_mut().for_each(&change));
}

fn add(left: &[f32], right: &[f32], sums: &mut [f32]) {
    (
        sums.par_chunks_mut(CHUNK),
        left.par_chunks(CHUNK),
        right.par_chunks(CHUNK),
    )
        .into_par_iter()
        .for_each(|(sums, left, right)| {
            sums.iter_mut()
                .zip(left)
                .zip(right)
                .for_each(|((sum, a), b)| *sum = a + b)
        });
}

fn histogram(values: &[[f32; 256]], bins: &mut [u32]) {
    let totals: Vec<_> = bins.iter().copied().map(AtomicU32::new).collect();
    values.par_iter().for_each(|group| {
        let mut local = [0; 256];
        group
            .iter()
            .for_each(|value| local[usize::from((value * 256.0) as u8)] += 1);
        for (total, count) in totals.iter().zip(local).filter(|&(_, count)| count > 0) {
            total.fetch_add(count, Relaxed);
        }
    });
    bins.iter_mut()
        .zip(totals)
        .for_each(|(bin, total)| *bin = total.into_inner());
}

fn reduce(mut partial: [f32; 256]) -> f32 {
    for stride in (0..8).rev().map(|level| 1 << level) {
        let (low, high) = partial.split_at_mut(stride);
        low.iter_mut().zip(high).for_each(|(low, high)| *low += *high);
    }
    partial[0]
}

fn multiply(left: &[f32], right: &[f32], product: &mut [f32], side: usize) {
    product
        .par_chunks_mut(side)
        .zip(left.par_chunks(side))
        .for_each(|(sums, factors)| {
            sums.fill(0.0);
            for (factor, row) in factors.iter().zip(right.chunks(side)) {
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, value)| *sum += factor * value);
            }
        });
}

fn accelerate(bodies: &[Vec4], accelerations: &mut [Vec4]) {
    accelerations
        .par_iter_mut()
        .zip(bodies)
        .for_each(|(acceleration, body)| {
            let pull = |other: &Vec4| {
                let offset = other.truncate() - body.truncate();
                let inverse = 1.0 / (offset.length_squared() + 0.01).sqrt();
                offset * (other.w * inverse * inverse * inverse)
            };
            *acceleration = (bodies.iter().map(pull).sum::<Vec3>() / bodies.len() as f32).extend(0.0);
        });
}

fn blur(source: &[u32], side: u32, pixel: UVec2) -> Vec4 {
    const WEIGHTS: [f32; 9] = [0.028, 0.066, 0.124, 0.18, 0.204, 0.18, 0.124, 0.066, 0.028];
    let taps = |middle: u32| {
        (-4..)
            .map(move |step| middle.saturating_add_signed(step).min(side - 1))
            .zip(WEIGHTS)
    };
    let mut sum = Vec4::ZERO;
    for (y, above) in taps(pixel.y) {
        for (x, across) in taps(pixel.x) {
            sum += decode(source[(y * side + x) as usize]) * (across * above);
        }
    }
    sum
}

fn bilinear(image: &[u32], side: u32, place: Vec2) -> Vec4 {
    let ((columns, across), (rows, down)) = (taps(place.x, side), taps(place.y, side));
    let [above, below] = rows.map(|row| {
        let [left, right] = columns.map(|column| decode(image[row * side as usize + column]));
        left.lerp(right, across)
    });
    above.lerp(below, down)
}

fn advect(field: &[u32], side: u32, step: f32, cell: UVec2) -> Vec4 {
    let velocity = decode(field[(cell.y * side + cell.x) as usize]).truncate() - 0.5;
    let middle = uvec2(cell.x, cell.y % side).extend(cell.y / side).as_vec3() + 0.5;
    let origin = (middle - velocity * step) / side as f32;
    let (layers, weight) = taps(origin.z, side);
    let [near, far] =
        layers.map(|layer| bilinear(&field[layer * (side * side) as usize..], side, origin.truncate()));
    near.lerp(far, weight)
}

fn diffuse(heat: &[f32], next: &mut [f32], side: usize) {
    next.par_chunks_mut(side).enumerate().for_each(|(line, next)| {
        let row = |line: usize| &heat[line * side..][..side];
        next.copy_from_slice(row(line));
        if [line % side, line / side]
            .iter()
            .all(|place| (1..side - 1).contains(place))
        {
            let [here, up, down, front, back] = [line, line - 1, line + 1, line - side, line + side].map(row);
            for x in 1..side - 1 {
                let around = here[x - 1] + here[x + 1] + up[x] + down[x] + front[x] + back[x];
                next[x] += 0.1 * (around - 6.0 * here[x]);
            }
        }
    });
}
