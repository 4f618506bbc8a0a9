//! Everyday kernels of numerical code.

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use warpweft::glam::{Mat3A, Vec2, Vec3, Vec3A, Vec4, uvec2, vec2, vec3, vec3a};

use super::{CHUNK, Scalars, accumulate, clamped, fill, fill_rows, taps};
use crate::suite::Case;
use crate::suite::rust_kernels::lattice;

#[rustfmt::skip]
const K: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

pub(super) fn run(case: &Case, scalars: &Scalars, resources: &mut [&mut [u32]]) -> bool {
    let [width, height, _] = case.threads.map(|threads| threads as usize);
    match (case.name, resources) {
        ("transpose", [source, result]) => fill_rows(result, height, |y, x| source[y * width + x]),
        ("spmv", [starts, columns, values, x, y]) => {
            let (values, x): (&[f32], &[f32]) = (cast_slice(values), cast_slice(x));
            fill(cast_slice_mut(y), |row| -> f32 {
                let entries = starts[row] as usize..starts[row + 1] as usize;
                entries
                    .map(|entry| values[entry] * x[columns[entry] as usize])
                    .sum()
            });
        }
        ("sha256", [messages, digests]) => fill(cast_slice_mut(digests), |id| hash(cast_slice(messages)[id])),
        ("conv", [input, weights, bias, output]) => {
            let [input, weights, bias] = [input, weights, bias].map(|words| cast_slice(words));
            fill_rows(cast_slice_mut(output), width, |x, line| {
                convolve(
                    input,
                    weights,
                    bias,
                    [width, height],
                    [x, line % height, line / height],
                )
            });
        }
        ("p2g", [particles, grid]) => accumulate(cast_slice_mut(grid), width, |id, grid| {
            scatter(&cast_slice(particles)[id], grid, scalars.size(1));
        }),
        ("volume", [volume, image]) => fill_rows(cast_slice_mut(image), width, |x, y| {
            march(
                cast_slice(volume),
                scalars,
                (vec2(x as f32, y as f32) + 0.5) / width as f32,
            )
        }),
        ("minmax", [values, range]) => {
            let widen = |[low, high]: [i32; 2], [least, most]: [i32; 2]| [low.min(least), high.max(most)];
            let start = [range[0] as i32, range[1] as i32];
            let of_chunk = |chunk: &[u32]| chunk.iter().map(|&value| [value as i32; 2]).fold(start, widen);
            range.copy_from_slice(cast_slice(
                &values.par_chunks(CHUNK).map(of_chunk).reduce(|| start, widen),
            ));
        }
        ("scan", [input, output, totals]) => {
            (input.par_chunks(512), output.par_chunks_mut(512), &mut **totals)
                .into_par_iter()
                .for_each(|(input, output, total)| *total = scan(input, output))
        }
        ("matmul_plain", [a, b, c]) => {
            let (a, b, depth): (&[f32], &[f32], _) = (cast_slice(a), cast_slice(b), scalars.size(2));
            fill_rows(cast_slice_mut(c), width, |x, y| -> f32 {
                (0..depth).map(|k| a[y * depth + k] * b[k * width + x]).sum()
            });
        }
        ("jacobi", [pressure, divergence, result]) => {
            let (pressure, divergence): (&[f32], &[f32]) = (cast_slice(pressure), cast_slice(divergence));
            let (alpha, inverse_beta) = (scalars.float(2), scalars.float(3));
            fill_rows(cast_slice_mut(result), width, |x, y| {
                let at = |right, up| pressure[clamped(y, up, height) * width + clamped(x, right, width)];
                (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) + alpha * divergence[y * width + x])
                    * inverse_beta
            });
        }
        // The kernel's threads write all over one slice, so Rust can only run them in one loop.
        ("lattice", [before, after]) if rayon::current_num_threads() == 1 => {
            let (side, relaxation) = (scalars.word(0), scalars.float(1));
            for cell in (0..side).flat_map(|y| (0..side).map(move |x| uvec2(x, y))) {
                lattice::step(cell, cast_slice(before), cast_slice_mut(after), side, relaxation);
            }
        }
        ("chacha", [key, nonce, text]) => {
            let blocks = cast_slice_mut(text).par_iter_mut().enumerate();
            blocks.for_each(|(id, block)| encrypt(key, nonce, id as u32, block));
        }
        _ => return false,
    }
    true
}

fn compress(state: [u32; 8], block: [u32; 16]) -> [u32; 8] {
    let mut w = [0; 64];
    w[..16].copy_from_slice(&block);
    for i in 16..64 {
        let s0 = w[i - 15].rotate_right(7) ^ w[i - 15].rotate_right(18) ^ (w[i - 15] >> 3);
        let s1 = w[i - 2].rotate_right(17) ^ w[i - 2].rotate_right(19) ^ (w[i - 2] >> 10);
        w[i] = w[i - 16].wrapping_add(s0).wrapping_add(w[i - 7]).wrapping_add(s1);
    }
    let mixed = (0..64).fold(state, |[a, b, c, d, e, f, g, h], i| {
        let s1 = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
        let t1 = [s1, (e & f) ^ (!e & g), K[i], w[i]]
            .into_iter()
            .fold(h, u32::wrapping_add);
        let s0 = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
        let t2 = s0.wrapping_add((a & b) ^ (a & c) ^ (b & c));
        [t1.wrapping_add(t2), a, b, c, d.wrapping_add(t1), e, f, g]
    });
    std::array::from_fn(|word| state[word].wrapping_add(mixed[word]))
}

fn hash(message: [u32; 16]) -> [u32; 8] {
    let start = [
        0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
    ];
    let mut padding = [0; 16];
    (padding[0], padding[15]) = (1 << 31, 512);
    compress(compress(start, message), padding)
}

fn convolve(
    input: &[f32],
    weights: &[f32],
    bias: &[f32],
    [width, height]: [usize; 2],
    [x, y, out]: [usize; 3],
) -> f32 {
    let (channels, mut sum) = (bias.len(), bias[out]);
    for channel in 0..channels {
        for ky in 0..3 {
            for kx in 0..3 {
                let (column, row) = ((x + kx).wrapping_sub(1), (y + ky).wrapping_sub(1));
                if column < width && row < height {
                    let weight = weights[((out * channels + channel) * 3 + ky) * 3 + kx];
                    sum += input[(channel * height + row) * width + column] * weight;
                }
            }
        }
    }
    sum.max(0.0)
}

fn scatter(particle: &[Vec4; 6], grid: &mut [f32], size: usize) {
    let [position, velocity, x_axis, y_axis, z_axis, mass] = particle.map(Vec3A::from_vec4);
    let (affine, base) = (
        Mat3A::from_cols(x_axis, y_axis, z_axis),
        (position - 0.5).as_uvec3(),
    );
    let f = position - base.as_vec3a();
    let w = [
        0.5 * (1.5 - f) * (1.5 - f),
        0.75 - (f - 1.0) * (f - 1.0),
        0.5 * (f - 0.5) * (f - 0.5),
    ];
    for k in 0..3 {
        for j in 0..3 {
            for i in 0..3 {
                let share = w[i].x * w[j].y * w[k].z * mass.x;
                let momentum = share * (velocity + affine * (vec3a(i as f32, j as f32, k as f32) - f));
                let cell = ((base.z as usize + k) * size + base.y as usize + j) * size + base.x as usize + i;
                cast_slice_mut::<_, Vec4>(grid)[cell] += momentum.extend(share);
            }
        }
    }
}

fn trilinear(volume: &[f32], side: u32, place: Vec3) -> f32 {
    let [(columns, across), (rows, down), (layers, back)] = place.to_array().map(|along| taps(along, side));
    let (mix, side) = (|[a, b]: [f32; 2], weight| a + (b - a) * weight, side as usize);
    let line = |layer, row| {
        mix(
            columns.map(|column| volume[(layer * side + row) * side + column]),
            across,
        )
    };
    mix(
        layers.map(|layer| mix(rows.map(|row| line(layer, row)), down)),
        back,
    )
}

fn march(volume: &[f32], scalars: &Scalars, uv: Vec2) -> Vec4 {
    let (steps, absorption, side) = (scalars.word(1), scalars.float(2), scalars.word(3));
    let delta = ((0.5 - uv) * 0.4 + 0.1).extend(1.0).normalize() / steps as f32;
    let (mut position, mut colour, mut transmittance) = (uv.extend(0.0), Vec3::ZERO, 1.0);
    for _ in 0..steps {
        let density = trilinear(volume, side, position);
        let alpha = 1.0 - (-density * absorption / steps as f32).exp();
        colour += transmittance * alpha * vec3(0.2, 0.3, 0.8).lerp(vec3(1.0, 0.8, 0.4), density);
        transmittance *= 1.0 - alpha;
        if transmittance < 0.01 {
            break;
        }
        position += delta;
    }
    colour.extend(1.0 - transmittance)
}

/// Blelloch's, as the kernel has it. Returns the total.
fn scan(input: &[u32], sums: &mut [u32]) -> u32 {
    sums.copy_from_slice(input);
    for level in 0..9 {
        for pair in sums.chunks_exact_mut(2 << level) {
            pair[(2 << level) - 1] = pair[(2 << level) - 1].wrapping_add(pair[(1 << level) - 1]);
        }
    }
    let total = std::mem::take(&mut sums[511]);
    for level in (0..9).rev() {
        for pair in sums.chunks_exact_mut(2 << level) {
            let (a, b) = ((1 << level) - 1, (2 << level) - 1);
            (pair[a], pair[b]) = (pair[b], pair[b].wrapping_add(pair[a]));
        }
    }
    total
}

fn encrypt(key: &[u32], nonce: &[u32], id: u32, block: &mut [u32; 16]) {
    let mut state = [id; 16];
    state[..4].copy_from_slice(&[0x61707865, 0x3320646e, 0x79622d32, 0x6b206574]);
    state[4..12].copy_from_slice(key);
    state[13..].copy_from_slice(nonce);
    let mut x = state;
    let mut quarter_round = |[a, b, c, d]: [usize; 4]| {
        for (sum, added, mixed, count) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
            x[sum] = x[sum].wrapping_add(x[added]);
            x[mixed] = (x[mixed] ^ x[sum]).rotate_left(count);
        }
    };
    for _ in 0..10 {
        for i in 0..4 {
            quarter_round([i, 4 + i, 8 + i, 12 + i]);
        }
        for i in 0..4 {
            quarter_round([i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4]);
        }
    }
    (0..16).for_each(|word| block[word] ^= x[word].wrapping_add(state[word]));
}
