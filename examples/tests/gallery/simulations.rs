//! The examples that step through time, held to the laws that they model.

use warpweft::DeviceKind;
use warpweft::prelude::*;
use warpweft_gallery::cloth::{self, Cloth};
use warpweft_gallery::fluid::Fluid;
use warpweft_gallery::mpm::{self, Material, Mpm};
use warpweft_gallery::particles::{self, Star};
use warpweft_gallery::sph::{self, Sph};

use crate::each_device;

#[test]
fn stars_keep_their_angular_momentum_and_are_all_counted() {
    each_device(|device| {
        let stars = device.buffer_zeroed::<Star>(500)?;
        particles::scatter::launch(device, stars.len(), &stars)?;
        let before = stars.to_vec()?;
        for _ in 0..30 {
            particles::advance::launch(device, stars.len(), &stars, 1.0 / 60.0)?;
        }
        for (before, after) in before.iter().zip(stars.to_vec()?) {
            let [was, is] = [before, &after].map(|star| star.position.perp_dot(star.velocity));
            assert!(
                (was - is).abs() < 1e-5 && before.position != after.position,
                "{before:?} {after:?}"
            );
            assert!((after.position.length() - before.position.length()).abs() < 0.03);
        }

        let counts = device.buffer_zeroed(32 * 16)?;
        stars.write(
            &before
                .iter()
                .map(|&star| Star {
                    position: star.position / 2.0,
                    ..star
                })
                .collect::<Vec<_>>(),
        )?;
        particles::count::launch(device, stars.len(), &stars, &counts, uvec2(32, 16))?;
        assert_eq!(counts.to_vec()?.iter().sum::<u32>(), 500);
        Ok(())
    });
}

#[test]
fn pressure_cancels_divergence_and_dye_follows_its_jet() {
    each_device(|device| {
        let mut fluid = Fluid::new(device, 32, 24)?;
        // A smooth spring in the middle, which the walls cannot let stand.
        let spring = |index: u32| {
            let offset = (uvec2(index % 32, index / 32).as_vec2() - vec2(15.5, 11.5)) / 4.0;
            (offset * (-offset.length_squared()).exp())
                .extend(0.0)
                .extend(0.0)
        };
        fluid.cells[0].write(&(0..32 * 24).map(spring).collect::<Vec<_>>())?;
        let in_middle = |fluid: &Fluid| {
            fluid.measure_divergence()?;
            fluid.divergence.to_vec::<f32>().map(|cells| cells[11 * 32 + 15])
        };
        let before = in_middle(&fluid)?;
        (0..3).try_for_each(|_| fluid.step())?;
        let after = in_middle(&fluid)?;
        assert!(before > 0.4 && after.abs() < 0.1 * before, "{before} {after}");

        let cells = fluid.cells[0].to_vec::<Vec4>()?;
        assert!(
            cells
                .iter()
                .all(|cell| cell.zw().min_element() >= 0.0 && cell.zw().max_element() <= 1.0)
        );
        let downstream = cells[13 * 32 + 4];
        assert!(
            downstream.x > 0.0 && downstream.z > 0.001 && downstream.w == 0.0,
            "{downstream}"
        );
        Ok(())
    });
}

#[test]
fn cloth_drapes_over_the_ball_without_stretching() {
    each_device(|device| {
        let mut cloth = Cloth::new(device, 9)?;
        (0..40).try_for_each(|_| cloth.step())?;
        let knots: Vec<_> = cloth.knots[0]
            .to_vec()?
            .iter()
            .map(|knot| knot.position)
            .collect();
        assert!(
            knots.iter().all(|knot| knot.length() > 0.4999),
            "a knot is inside the ball"
        );
        assert!(
            (knots[40].y - 0.5).abs() < 0.02 && knots[0].y < 0.3,
            "{} {}",
            knots[40],
            knots[0]
        );
        for pair in knots.chunks(9).flat_map(|row| row.windows(2)) {
            assert!((pair[0].distance(pair[1]) - 0.25).abs() < 0.005, "{pair:?}");
        }
        Ok(())
    });
}

#[test]
fn cloth_is_drawn_above_the_ball() {
    each_device(|device| {
        let image = device.texture_2d(16, 16, Format::Rgba32Float)?;
        (cloth::DEMO.start)(image.clone())?(0.0)?;
        let pixels = image.to_vec::<Vec4>()?;
        let (cloth, ball) = (pixels[2 * 16 + 8], pixels[8 * 16 + 8]);
        assert!(
            cloth.x > cloth.z && ball.z > 2.0 * ball.x && ball.z > 0.4,
            "{cloth} {ball}"
        );
        Ok(())
    });
}

#[test]
fn material_points_keep_their_mass_and_momentum_until_they_land() {
    each_device(|device| {
        let mpm = Mpm::new(device, 16)?;
        // Lifts the blocks clear of the floor, and squeezes them so that their stress has work to do.
        let mut particles = mpm.particles.to_vec()?;
        for particle in &mut particles {
            particle.position = particle.position * vec3(0.8, 0.5, 0.8) + vec3(0.1, 0.3, 0.1);
            particle.deformation = Mat3::from_diagonal(vec3(0.9, 1.0, 0.95));
        }
        mpm.particles.write(&particles)?;
        (0..3).try_for_each(|_| mpm.step())?;
        let (moved, count) = (mpm.particles.to_vec()?, particles.len() as f32);
        let mass: f32 = mpm.grid.to_vec()?.iter().map(|node| node.w).sum();
        let mean = moved.iter().map(|particle| particle.velocity).sum::<Vec3>() / count;
        assert!((mass - count).abs() < 0.01, "{mass}");
        assert!(
            mean.abs_diff_eq(particles[0].velocity + 3.0 * mpm.dt * mpm::GRAVITY, 1e-3),
            "{mean}"
        );
        assert!(moved.iter().any(|particle| particle.velocity.x.abs() > 0.05));

        if device.info().kind != DeviceKind::Checked {
            (0..300).try_for_each(|_| mpm.step())?;
            let landed = mpm.particles.to_vec()?;
            assert!(
                landed
                    .iter()
                    .all(|particle| particle.position.min_element() > 0.08)
            );
            let width = |material| {
                let sides = landed.iter().filter(|particle| particle.material == material);
                let (low, high) = sides.fold((1.0, 0.0), |(low, high), particle| {
                    (particle.position.x.min(low), particle.position.x.max(high))
                });
                high - low
            };
            assert!(
                width(Material::Water) > 1.3 * width(Material::Jelly),
                "water spreads, and jelly does not"
            );
        }
        Ok(())
    });
}

#[test]
fn water_has_its_density_and_runs_out_along_the_floor() {
    each_device(|device| {
        let mut sph = Sph::new(device, 6)?;
        sph.step()?;
        let densest = sph.densities.to_vec()?.into_iter().fold(0.0, f32::max);
        let mean = sph.drops.to_vec()?.iter().map(|drop| drop.velocity).sum::<Vec3>() / 216.0;
        assert!((densest - 1.0).abs() < 0.05, "{densest}");
        assert!(
            mean.abs_diff_eq(sph.dt * sph::GRAVITY, 1e-4),
            "the forces between drops cancel: {mean}"
        );

        if device.info().kind != DeviceKind::Checked {
            (0..120).try_for_each(|_| sph.step())?;
            let positions = Vec::from_iter(sph.drops.to_vec()?.iter().map(|drop| drop.position));
            assert!(
                positions
                    .iter()
                    .all(|position| position.distance(position.saturate()) < 0.05)
            );
            assert!(positions.iter().any(|position| position.x > 0.9));
            assert!(positions.iter().map(|position| position.y).sum::<f32>() < 0.15 * 216.0);
        }
        Ok(())
    });
}
