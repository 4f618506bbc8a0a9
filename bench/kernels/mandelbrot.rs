use warpweft::glam::{UVec2, Vec4};
use warpweft::{Image2D, callable, kernel};

#[callable]
pub fn shade(pixel: UVec2, side: u32, limit: u32) -> Vec4 {
    let real = pixel.x as f32 / side as f32 * 3.0 - 2.0;
    let imaginary = pixel.y as f32 / side as f32 * 3.0 - 1.5;
    let mut x: f32 = 0.0;
    let mut y: f32 = 0.0;
    let mut steps = 0;
    while steps < limit && x * x + y * y <= 4.0 {
        let next = x * x - y * y + real;
        y = 2.0 * x * y + imaginary;
        x = next;
        steps += 1;
    }
    let level = steps as f32 / limit as f32;
    Vec4::new(level, level * level, 1.0 - level, 1.0)
}

#[kernel]
pub fn draw(pixel: UVec2, image: &mut Image2D, side: u32, limit: u32) {
    image.write(pixel, shade(pixel, side, limit));
}
