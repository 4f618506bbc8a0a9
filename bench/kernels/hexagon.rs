use warpweft::glam::{UVec2, Vec2, Vec3, Vec4};
use warpweft::{Image2D, callable, kernel};

/// Mirrors a point across the line with this normal, if it lies behind it.
#[callable]
fn fold(point: Vec2, normal: Vec2) -> Vec2 {
    point - 2.0 * normal.dot(point).min(0.0) * normal
}

/// The signed distance to a level edge at the height `radius`.
#[callable]
fn to_edge(point: Vec2, from: f32, to: f32, radius: f32) -> f32 {
    let offset = point - Vec2::new(point.x.max(from).min(to), radius);
    offset.length() * offset.y.signum()
}

#[callable]
pub fn shade(pixel: UVec2, side: u32, time: f32) -> Vec4 {
    let point = ((2.0 * pixel.as_vec2() - side as f32) / side as f32).abs();
    let folded = fold(point, Vec2::new(-0.866_025_4, 0.5));
    let hexagon = to_edge(folded, -0.577_350_26 * 0.3, 0.577_350_26 * 0.3, 0.3);
    let folded = fold(
        fold(point, Vec2::new(-0.5, 0.866_025_4)),
        Vec2::new(0.866_025_4, -0.5),
    );
    let star = to_edge(folded, 0.577_350_26 * 0.5, 1.732_050_8 * 0.5, 0.5);
    let blend = time.sin().abs();
    let d = star * blend + hexagon * (1.0 - blend);

    let colour = if d > 0.0 {
        Vec3::new(0.9, 0.6, 0.3)
    } else {
        Vec3::new(0.65, 0.85, 1.0)
    };
    let colour = colour * (1.0 - (-6.0 * d.abs()).exp()) * (0.8 + 0.2 * (140.0 * d).cos());
    let t = (d.abs() / 0.015).clamp(0.0, 1.0);
    let outline = 1.0 - t * t * (3.0 - 2.0 * t);
    (colour + (Vec3::ONE - colour) * outline).extend(1.0)
}

#[kernel]
pub fn draw(pixel: UVec2, image: &mut Image2D, side: u32, time: f32) {
    image.write(pixel, shade(pixel, side, time));
}
