//! The examples that draw a picture from nothing, or from another picture.

use warpweft::Result;
use warpweft::prelude::*;
use warpweft_gallery::beads::Canvas;
use warpweft_gallery::blur::Blur;
use warpweft_gallery::knot::{self, Knot};
use warpweft_gallery::sph::Droplet;
use warpweft_gallery::{Demo, cornell, edges, fog, julia, mandelbrot, sdf};

use crate::each_device;

const SIZE: UVec2 = uvec2(25, 19);

struct Picture(Vec<Vec4>);

impl Picture {
    fn drawn(device: &Device, draw: impl FnOnce(&Texture) -> Result<()>) -> Result<Self> {
        let image = device.texture_2d(SIZE.x, SIZE.y, Format::Rgba32Float)?;
        draw(&image)?;
        image.to_vec().map(Self)
    }

    fn of_demo(device: &Device, demo: &Demo, seconds: f32) -> Result<Self> {
        Self::drawn(device, |image| (demo.start)(image.clone())?(seconds))
    }

    fn at(&self, pixel: UVec2) -> Vec3 {
        self.0[(pixel.y * SIZE.x + pixel.x) as usize].xyz()
    }

    fn pixels_unlike(&self, tolerance: f32, expected: impl Fn(UVec2) -> Vec3) -> usize {
        pixels()
            .filter(|&pixel| !self.at(pixel).abs_diff_eq(expected(pixel), tolerance))
            .count()
    }
}

fn pixels() -> impl Iterator<Item = UVec2> {
    (0..SIZE.y).flat_map(|y| (0..SIZE.x).map(move |x| uvec2(x, y)))
}

fn fill(image: &Texture, colour: impl Fn(UVec2) -> Vec3) -> Result<()> {
    image.write(
        &pixels()
            .map(|pixel| colour(pixel).extend(1.0))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn the_hexagon_is_as_far_away_as_geometry_says() {
    // Straight above the centre, the hexagon's edge lies at its radius.
    let on_edge = sdf::shade(vec2(100.0, 130.0), Vec2::splat(200.0), sdf::RADII, 0.0);
    assert!(on_edge.abs_diff_eq(Vec3::ONE, 1e-4), "{on_edge}");
    each_device(|device| {
        let picture = Picture::of_demo(device, &sdf::DEMO, 0.6)?;
        let on_host = |pixel: UVec2| sdf::shade(pixel.as_vec2(), SIZE.as_vec2(), sdf::RADII, 0.6);
        assert_eq!(picture.pixels_unlike(2e-3, on_host), 0);
        Ok(())
    });
}

#[test]
fn the_mandelbrot_set_holds_its_two_large_bulbs() {
    each_device(|device| {
        let picture = Picture::drawn(device, |image| {
            mandelbrot::draw::launch(device, SIZE, image, -0.5 * Vec2::X, 3.0)
        })?;
        for pixel in pixels() {
            let c = (pixel.as_vec2() + 0.5 - 0.5 * SIZE.as_vec2()) / SIZE.y as f32 * 3.0 - 0.5 * Vec2::X;
            let radius = c.distance(0.25 * Vec2::X);
            let is_in_cardioid = c.x <= radius - 2.0 * radius * radius + 0.25;
            let is_black = picture.at(pixel) == Vec3::ZERO;
            assert!(
                is_black || !(is_in_cardioid || c.distance(-Vec2::X) < 0.25),
                "{c}"
            );
            assert!(!is_black || (c.x < 0.5 && c.y.abs() < 1.2), "{c}");
        }
        Ok(())
    });
}

#[test]
fn a_julia_set_is_the_same_upside_down_and_filled_if_its_centre_stays() {
    each_device(|device| {
        // At this time the constant is -0.7885, which is in the Mandelbrot set.
        let picture = Picture::of_demo(device, &julia::DEMO, (std::f32::consts::PI - 2.6) / 0.12)?;
        assert_eq!(
            picture.pixels_unlike(1e-4, |pixel| picture.at(SIZE - 1 - pixel)),
            0
        );
        assert_eq!(picture.at(SIZE / 2), Vec3::ZERO);
        assert!(picture.at(UVec2::ZERO).z > 0.05);
        Ok(())
    });
}

#[test]
fn the_cornell_box_has_its_walls_and_matches_the_host() {
    each_device(|device| {
        let sums = device.buffer_zeroed(SIZE.element_product() as usize)?;
        let picture = Picture::drawn(device, |image| {
            (0..3).try_for_each(|round| cornell::accumulate::launch(device, SIZE, &sums, image, round))
        })?;
        let (left, right) = (picture.at(uvec2(4, 7)), picture.at(uvec2(20, 7)));
        assert!(left.x > 2.0 * left.y && right.y > 1.3 * right.x, "{left} {right}");
        assert!(picture.at(uvec2(12, 2)).min_element() > 0.99, "the lamp");

        // A path that grazes an edge can go another way when a sine differs in its last bit.
        let sums = Picture(sums.to_vec()?.into_iter().map(|sum| sum.extend(0.0)).collect());
        let on_host = |pixel| (0..3).map(|round| cornell::sample(pixel, SIZE, round)).sum();
        assert!(sums.pixels_unlike(0.02, on_host) < 10);
        Ok(())
    });
}

#[test]
fn the_knot_is_orange_and_shades_the_floor() {
    each_device(|device| {
        let mut knot = Knot::new(device, uvec2(5, 36))?;
        knot.ripple(0.5)?;
        let picture = Picture::drawn(device, |image| {
            knot::render::launch(device, SIZE, &knot.mesh, image, 1)
        })?;
        let count = |test: fn(Vec3) -> bool| pixels().filter(|&pixel| test(picture.at(pixel))).count();
        let (orange, shaded) = (count(|c| c.x > 1.3 * c.z), count(|c| c.z > c.x && c.x < 0.62));
        assert!(
            (70..200).contains(&orange) && (10..100).contains(&shaded),
            "{orange} {shaded}"
        );
        assert!(
            picture.at(UVec2::ZERO).min_element() > 0.75,
            "the corner is sunlit floor"
        );
        Ok(())
    });
}

#[test]
fn the_nearer_of_two_beads_is_drawn() {
    let towards_camera = Vec3::Z.rotate_x(-0.45).rotate_y(0.5);
    let drop = |distance: f32, speed: f32| Droplet {
        position: vec3(0.5, 0.25, 0.5) + distance * towards_camera,
        velocity: speed * Vec3::X,
    };
    each_device(|device| {
        let drops = device.buffer(&[drop(-0.2, 9.0), drop(0.2, 0.0), drop(0.0, 9.0)])?;
        let picture = Picture::drawn(device, |image| Canvas::new(image.clone())?.draw(&drops, 0.1))?;
        let (middle, corner) = (picture.at(SIZE / 2), picture.at(UVec2::ZERO));
        assert!(
            middle.z > 0.5 && middle.x < 0.2 && corner.z < 0.2,
            "{middle} {corner}"
        );
        Ok(())
    });
}

#[test]
fn fog_hides_the_ground_and_clear_air_shows_the_sky() {
    let kernel = fog::kernel().unwrap();
    each_device(|device| {
        let [clear, thick] = [0.0, 1e4].map(|density| {
            Picture::drawn(device, |image| {
                kernel
                    .set("time", 0)?
                    .set("Density", density)?
                    .set_texture("Image", image)?
                    .dispatch(device, SIZE)
            })
        });
        let (clear, thick) = (clear?, thick?);
        let exposed = |light: Vec3| (1.0 - (-light).exp()).powf(1.0 / 2.2);
        let skylight = vec3(0.10, 0.14, 0.22);
        assert!(clear.at(UVec2::ZERO).abs_diff_eq(exposed(2.0 * skylight), 2e-3));
        // Thick fog shows only itself, lit by the sky at least. Clear ground is darker than that.
        assert!(pixels().all(|pixel| thick.at(pixel).z > exposed(skylight).z - 2e-3));
        assert!(clear.at(SIZE - 1).z < exposed(skylight).z - 0.1);
        Ok(())
    });
}

#[test]
fn a_step_in_brightness_is_an_edge_two_pixels_wide() {
    let filters = edges::filters().unwrap();
    let half_green = |pixel: UVec2| if pixel.x < 10 { Vec3::ZERO } else { Vec3::Y };
    each_device(|device| {
        let source = device.texture_2d(SIZE.x, SIZE.y, Format::Rgba32Float)?;
        fill(&source, half_green)?;
        for (name, bright) in [("grey", 10..SIZE.x), ("edges", 9..11)] {
            let kernel = filters.kernel(name)?;
            let picture = Picture::drawn(device, |target| {
                kernel
                    .set_texture("source", &source)?
                    .set_texture("target", target)?
                    .dispatch(device, SIZE)
            })?;
            let expected = |pixel: UVec2| Vec3::splat(if bright.contains(&pixel.x) { 0.7152 } else { 0.0 });
            assert_eq!(picture.pixels_unlike(1e-5, expected), 0, "{name}");
        }
        Picture::of_demo(device, &edges::DEMO, 0.0).map(drop)
    });
}

#[test]
fn a_blurred_point_is_a_gaussian() {
    let (point, sigma) = (uvec2(12, 8), 2.0);
    each_device(|device| {
        let picture = Picture::drawn(device, |image| {
            fill(image, |pixel| Vec3::splat(f32::from(pixel == point)))?;
            Blur::new(image.clone())?.apply(sigma)
        })?;
        let gaussian = |pixel: UVec2| {
            let exponent = -0.5 * pixel.as_vec2().distance_squared(point.as_vec2()) / (sigma * sigma);
            Vec3::splat(exponent.exp() / (std::f32::consts::TAU * sigma * sigma))
        };
        assert_eq!(picture.pixels_unlike(1e-6, gaussian), 0);
        Ok(())
    });
}
