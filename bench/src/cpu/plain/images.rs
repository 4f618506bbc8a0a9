//! Kernels that draw or filter an image.

use bytemuck::{cast_slice, cast_slice_mut};
use warpweft::glam::{Vec2, Vec3, Vec4, vec3};

use super::{Scalars, clamped, decode, draw, encode, fill_rows};
use crate::suite::Case;

pub(super) fn run(case: &Case, scalars: &Scalars, resources: &mut [&mut [u32]]) -> bool {
    let side = case.threads[0] as usize;
    match (case.name, resources) {
        ("sponge", [image]) => draw(image, side as u32, |pixel| {
            render((pixel.as_vec2() + 0.5) / side as f32 - 0.5, scalars.word(1)).extend(1.0)
        }),
        ("bilateral", [source, result]) => {
            fill_rows(result, side, |x, y| encode(smooth(source, scalars, x, y)))
        }
        ("median", [source, target]) => {
            fill_rows(cast_slice_mut(target), side, |x, y| {
                median(cast_slice(source), side, x, y)
            });
        }
        _ => return false,
    }
    true
}

fn sponge(p: Vec3, levels: u32) -> f32 {
    let q = p.abs() - 1.0;
    let (mut distance, mut scale) = (q.max(Vec3::ZERO).length() + q.max_element().min(0.0), 1.0);
    for _ in 0..levels {
        let cell = (p * scale * 0.5_f32).fract_gl() * 2.0 - 1.0;
        scale *= 3.0;
        let r = (1.0 - 3.0 * cell.abs()).abs();
        distance = distance.max((r.max(vec3(r.y, r.z, r.x)).min_element() - 1.0) / scale);
    }
    distance
}

fn render(uv: Vec2, levels: u32) -> Vec3 {
    let (direction, mut t) = (vec3(uv.x - 0.45, -uv.y - 0.4, 1.0).normalize(), 0.0);
    for step in 0..128 {
        let p = vec3(1.3, 1.2, -3.0) + t * direction;
        let distance = sponge(p, levels);
        if distance < 0.001 {
            let slope =
                Vec3::AXES.map(|axis| sponge(p + 0.002 * axis, levels) - sponge(p - 0.002 * axis, levels));
            let facing = (Vec3::from(slope) + 1e-6).normalize().dot(vec3(0.48, 0.64, -0.6));
            return vec3(0.9, 0.7, 0.5) * (0.2 + 0.8 * facing.clamp(0.0, 1.0)) * (1.0 - step as f32 / 128.0);
        }
        t += distance;
        if t >= 8.0 {
            break;
        }
    }
    vec3(0.6, 0.7, 0.9) - 0.2 * uv.y
}

fn smooth(source: &[u32], scalars: &Scalars, column: usize, row: usize) -> Vec4 {
    let (side, radius) = (scalars.size(0), scalars.size(1) as isize);
    let [space, range] = [2, 3].map(|place| 2.0 * scalars.float(place) * scalars.float(place));
    let (centre, mut sum, mut total) = (decode(source[row * side + column]), Vec3::ZERO, 0.0);
    for y in -radius..radius + 1 {
        for x in -radius..radius + 1 {
            let colour = decode(source[clamped(row, y, side) * side + clamped(column, x, side)]).truncate();
            let weight =
                (-(x * x + y * y) as f32 / space - colour.distance_squared(centre.truncate()) / range).exp();
            sum += colour * weight;
            total += weight;
        }
    }
    (sum / total).extend(centre.w)
}

fn median(source: &[f32], side: usize, x: usize, y: usize) -> f32 {
    let mut window: [f32; 25] = std::array::from_fn(|n| {
        source[clamped(y, n as isize / 5 - 2, side) * side + clamped(x, n as isize % 5 - 2, side)]
    });
    for i in 0..13 {
        for j in i + 1..25 {
            (window[i], window[j]) = (window[i].min(window[j]), window[i].max(window[j]));
        }
    }
    window[12]
}
