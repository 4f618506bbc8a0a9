//! Kernels that draw or filter an image.

use super::*;

#[cube(launch)]
pub fn mandelbrot(image: &mut Array<u32>, side: u32, limit: u32) {
    let real = ABSOLUTE_POS_X as f32 / side as f32 * 3.0 - 2.0;
    let imaginary = ABSOLUTE_POS_Y as f32 / side as f32 * 3.0 - 1.5;
    let mut x = 0.0f32;
    let mut y = 0.0f32;
    let mut steps = 0u32;
    while steps < limit && x * x + y * y <= 4.0 {
        let next = x * x - y * y + real;
        y = 2.0 * x * y + imaginary;
        x = next;
        steps += 1;
    }
    let shade = steps as f32 / limit as f32;
    image[pixel(side)] = encode(four(shade, shade * shade, 1.0 - shade, 1.0));
}

/// Mirrors a point across the line with this normal, if it lies behind it.
#[cube]
fn fold(point: Four, x: f32, y: f32) -> Four {
    point - scale(three(x, y, 0.0), 2.0 * min(x * point[0] + y * point[1], 0.0))
}

#[cube]
fn to_edge(point: Four, from: f32, to: f32, radius: f32) -> f32 {
    let offset = point - three(clamp(point[0], from, to), radius, 0.0);
    length_squared(offset).sqrt() * select(offset[1] < 0.0, -1.0f32, 1.0f32)
}

#[cube(launch)]
pub fn hexagon(image: &mut Array<u32>, side: u32, time: f32) {
    let size = side as f32;
    let x = (2.0 * ABSOLUTE_POS_X as f32 - size) / size;
    let y = (2.0 * ABSOLUTE_POS_Y as f32 - size) / size;
    let point = three(x.abs(), y.abs(), 0.0);
    let hexagon = to_edge(fold(point, -0.866_025_4, 0.5), -0.173_205_08, 0.173_205_08, 0.3);
    let folded = fold(fold(point, -0.5, 0.866_025_4), 0.866_025_4, -0.5);
    let star = to_edge(folded, 0.288_675_13, 0.866_025_4, 0.5);
    let blend = time.sin().abs();
    let d = star * blend + hexagon * (1.0 - blend);

    let base = select(d > 0.0, three(0.9, 0.6, 0.3), three(0.65, 0.85, 1.0));
    let (fade, ripple) = (f32::exp(-6.0 * d.abs()), f32::cos(140.0 * d));
    let shaded = scale(base, (1.0 - fade) * (0.8 + 0.2 * ripple));
    let t = clamp(d.abs() / 0.015, 0.0, 1.0);
    let colour = mix(shaded, Four::new(1.0f32), 1.0 - t * t * (3.0 - 2.0 * t));
    image[pixel(side)] = encode(four(colour[0], colour[1], colour[2], 1.0));
}

#[cube(launch)]
pub fn blur(source: &Array<u32>, result: &mut Array<u32>, width: u32, height: u32) {
    let weights = Array::<f32>::from_data(comptime![vec![
        0.028f32, 0.066, 0.124, 0.18, 0.204, 0.18, 0.124, 0.066, 0.028
    ]]);
    let mut sum = Four::new(0.0f32);
    for y in 0..9i32 {
        for x in 0..9i32 {
            let column = clamp(ABSOLUTE_POS_X as i32 + x - 4, 0, width as i32 - 1);
            let row = clamp(ABSOLUTE_POS_Y as i32 + y - 4, 0, height as i32 - 1);
            let texel = source[(row * width as i32 + column) as usize];
            sum += scale(decode(texel), weights[x as usize] * weights[y as usize]);
        }
    }
    result[pixel(width)] = encode(sum);
}

/// The two texels under a linear, clamping filter along one axis, and the weight of the second.
#[derive(CubeType)]
pub struct Taps {
    pub low: u32,
    pub high: u32,
    pub weight: f32,
}

#[cube]
pub fn taps(coordinate: f32, size: u32) -> Taps {
    let position = coordinate * size as f32 - 0.5;
    let first = position.floor();
    Taps {
        low: clamp(first as i32, 0, size as i32 - 1) as u32,
        high: clamp(first as i32 + 1, 0, size as i32 - 1) as u32,
        weight: position - first,
    }
}

#[cube]
fn linear(image: &Array<u32>, start: u32, x: &Taps) -> Four {
    let (low, high) = (image[(start + x.low) as usize], image[(start + x.high) as usize]);
    mix(decode(low), decode(high), x.weight)
}

#[cube]
pub fn bilinear(image: &Array<u32>, start: u32, width: u32, x: &Taps, y: &Taps) -> Four {
    let above = linear(image, start + y.low * width, x);
    mix(above, linear(image, start + y.high * width, x), y.weight)
}

#[cube(launch)]
pub fn resample(source: &Array<u32>, target: &mut Array<u32>, side: u32, source_side: u32) {
    let x = taps((ABSOLUTE_POS_X as f32 + 0.5) / side as f32, source_side);
    let y = taps((ABSOLUTE_POS_Y as f32 + 0.5) / side as f32, source_side);
    target[pixel(side)] = encode(bilinear(source, 0, source_side, &x, &y));
}
