//! A hexagon that turns into a star, drawn from their signed distances. Writes `sdf.png`.

use warpweft::prelude::*;

#[derive(Clone, Copy, GpuStruct)]
pub struct Radii {
    pub hexagon: f32,
    pub star: f32,
}

pub const RADII: Radii = Radii {
    hexagon: 0.3,
    star: 0.5,
};

const ROOT_3: f32 = 1.732_050_8;

/// Mirrors `p` to the side of a line through the origin that `normal` points to.
#[callable]
fn fold(p: Vec2, normal: Vec2) -> Vec2 {
    p - 2.0 * normal.dot(p).min(0.0) * normal
}

/// The signed distance to the edge at height `y` that runs from `left` to `right`.
#[callable]
fn edge(p: Vec2, left: f32, right: f32, y: f32) -> f32 {
    p.distance(vec2(p.x.clamp(left, right), y)).copysign(p.y - y)
}

#[callable]
pub fn shade(pixel: Vec2, size: Vec2, radii: Radii, seconds: f32) -> Vec3 {
    let p = ((2.0 * pixel - size) / size.y).abs();
    let (slant, reach) = (vec2(-0.5, 0.5 * ROOT_3), radii.hexagon / ROOT_3);
    let hexagon = edge(fold(p, -slant.yx()), -reach, reach, radii.hexagon);
    let tip = fold(fold(p, slant), slant.yx());
    let star = edge(tip, radii.star / ROOT_3, radii.star * ROOT_3, radii.star);
    let d = hexagon.lerp(star, seconds.sin().abs());

    let mut colour = if d > 0.0 {
        vec3(0.9, 0.6, 0.3)
    } else {
        vec3(0.65, 0.85, 1.0)
    };
    colour *= (1.0 - (-6.0 * d.abs()).exp()) * (0.8 + 0.2 * (140.0 * d).cos());
    let outline = 1.0 - d.abs().smoothstep(0.0, 0.015);
    colour.lerp(Vec3::ONE, outline)
}

#[kernel]
pub fn draw(id: UVec2, image: &mut Image2D, radii: Radii, seconds: f32) {
    let colour = shade(id.as_vec2(), image.size().as_vec2(), radii, seconds);
    image.write(id, colour.extend(1.0));
}

fn main() -> warpweft::Result<()> {
    let device = Device::auto()?;
    let image = device.texture_2d(640, 480, Format::Rgba8)?;
    draw::launch(&device, (640, 480), &image, RADII, 0.6)?;
    image.save("sdf.png")
}
