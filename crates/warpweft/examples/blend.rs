//! An orbiting circle that melts into a box, drawn by a closure kernel. Writes `blend-0.png` to `blend-3.png`.

use warpweft::prelude::*;

#[derive(Clone, Copy, GpuStruct)]
struct Shapes {
    radius: f32,
    half_box: Vec2,
    /// 0 is the circle, and 1 the box.
    blend: f32,
}

#[callable]
fn circle(p: Vec2, radius: f32) -> f32 {
    p.length() - radius
}

#[callable]
fn rectangle(p: Vec2, half_size: Vec2) -> f32 {
    let beyond = p.abs() - half_size;
    beyond.max(Vec2::ZERO).length() + beyond.max_element().min(0.0)
}

fn main() -> warpweft::Result<()> {
    let device = Device::auto()?;
    let size = uvec2(640, 480);
    let image = device.texture_2d(size.x, size.y, Format::Rgba8)?;
    let seconds = Uniform::new(0.0_f32);
    let shapes = Uniform::new(Shapes {
        radius: 0.25,
        half_box: Vec2::splat(0.3),
        blend: 0.0,
    });

    // `size` becomes a constant of the kernel, while the uniforms are read at each launch.
    let draw = kernel_closure!(|id: UVec2| {
        let p = (2.0 * id.as_vec2() - size.as_vec2()) / size.y as f32;
        let orbit = 0.3 * Vec2::from_angle(2.0 * seconds);
        let d = circle(p - orbit, shapes.radius).lerp(rectangle(p, shapes.half_box), shapes.blend);

        let side = if d > 0.0 {
            vec3(0.65, 0.85, 1.0)
        } else {
            vec3(0.9, 0.6, 0.3)
        };
        let shaded = side * (1.0 - (-4.0 * d.abs()).exp());
        image.write(
            id,
            Vec3::ONE.lerp(shaded, d.abs().smoothstep(0.0, 0.02)).extend(1.0),
        );
    });

    for frame in 0..4 {
        seconds.set(0.5 * frame as f32);
        shapes.set(Shapes {
            blend: 0.5 - 0.5 * (2.0 * seconds.get()).cos(),
            ..shapes.get()
        });
        draw.launch(&device, size)?;
        image.save(format!("blend-{frame}.png"))?;
    }
    Ok(())
}
