//! Kernels as functions and as closures, with every kind of argument and capture.

use warpweft::prelude::*;
use warpweft::{Numeric, Slot, Target};

use crate::harness::{assert_fails, each_device};

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
struct Particle {
    position: Vec2,
    velocity: Vec2,
    life: f32,
}

#[callable]
fn advance(particle: &mut Particle, dt: f32) {
    particle.position += particle.velocity * dt;
    particle.life -= dt;
}

#[kernel]
fn step(id: usize, particles: &mut [Particle], dt: f32) {
    if particles[id].life > 0.0 {
        advance(&mut particles[id], dt);
    }
}

#[test]
fn a_kernel_does_what_its_function_does() {
    let particle = |n| Particle {
        position: vec2(n as f32, 0.0),
        velocity: vec2(1.0, -2.0),
        life: (n % 3) as f32,
    };
    let initial: Vec<_> = (0..300).map(particle).collect();
    let mut expected = initial.clone();
    for dt in [0.25, 0.5] {
        (0..expected.len()).for_each(|id| step(id, &mut expected, dt));
    }
    each_device(|device| {
        let mut particles = device.buffer(&initial)?;
        step::launch(device, initial.len(), &mut particles, 0.25)?;
        step::launch(device, initial.len(), &particles, &Uniform::new(0.5))?;
        assert_eq!(particles.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn values_of_every_alignment_are_passed() {
    type Values = (bool, Vec4, u16, Particle, Option<u32>);

    #[kernel]
    fn gather(
        _: u32,
        flag: bool,
        v: Vec4,
        (index, _): (u16, u8),
        out: &mut Values,
        all: &[Particle; 3],
        mut n: Option<u32>,
    ) {
        n = n.map(|n| n + 1);
        *out = (flag, v, index, all[index as usize], n);
    }
    let all = [1.0, 2.0, 3.0].map(|life| Particle {
        position: Vec2::X,
        velocity: Vec2::Y,
        life,
    });
    each_device(|device| {
        let out = device.buffer_zeroed(1)?;
        gather::launch(device, 1, true, Vec4::W, (2, 9), &out, &all, Some(4))?;
        assert_eq!(out.to_vec()?, [(true, Vec4::W, 2, all[2], Some(5))]);
        let two = device.buffer_zeroed(2)?;
        assert_fails(
            gather::launch(device, 1, true, Vec4::W, (2, 9), &two, &all, None),
            &["`out`", "buffer of 2"],
        );
        Ok(())
    });
}

#[test]
fn a_generic_kernel_is_compiled_for_each_type() {
    #[kernel(group_size = 8 * TIMES)]
    fn multiply<T: Numeric, const TIMES: usize>(id: usize, values: &mut [T], factor: T) {
        for _ in 0..TIMES {
            values[id] *= factor;
        }
    }
    each_device(|device| {
        let (floats, integers) = (device.buffer(&[1.5_f32, -2.0])?, device.buffer(&[3_u32])?);
        multiply::launch::<_, 1>(device, 2, &floats, 2.0)?;
        multiply::launch::<_, 2>(device, 2, &floats, 2.0)?;
        multiply::launch::<_, 2>(device, 1, &integers, 5)?;
        assert_eq!(
            (floats.to_vec()?, integers.to_vec()?),
            (vec![12.0, -16.0], vec![75])
        );
        Ok(())
    });
}

#[test]
fn threads_know_their_place() {
    #[kernel]
    fn locate(id: IVec3, places: &mut [[UVec3; 4]]) {
        let count = thread_count();
        let index = id.as_uvec3().dot(uvec3(1, count.x, count.x * count.y)) as usize;
        places[index] = [
            global_id(),
            local_id(),
            group_id() * group_size(),
            group_count().with_z(local_index() as u32),
        ];
    }
    each_device(|device| {
        let (count, size) = (uvec3(5, 3, 4), uvec3(4, 2, 2));
        let places = device.buffer_zeroed(60)?;
        locate::launch(device, Grid::threads(count).group_size(size), &places)?;
        for (index, place) in (0..).zip(places.to_vec()?) {
            let id = uvec3(index % 5, index / 5 % 3, index / 15);
            assert_eq!(
                place,
                [
                    id,
                    id % size,
                    id / size * size,
                    uvec3(2, 2, (id % size).dot(uvec3(1, 4, 8)))
                ]
            );
        }
        Ok(())
    });
}

#[test]
fn a_grid_has_the_axes_of_the_id() {
    each_device(|device| {
        assert_fails(
            step::launch(device, (4, 4), &device.buffer_zeroed(4)?, 0.0),
            &["`step`", "1D id", "2D grid"],
        );
        let flat = kernel_closure!(name = "flat", group_size = (4, 4), |_: usize| {});
        assert_fails(flat.launch(device, 16), &["`flat`", "[4, 4, 1]"]);
        Ok(())
    });
}

#[test]
fn a_closure_captures_resources_and_constants() {
    each_device(|device| {
        let (input, output) = (Slot::new(), device.buffer_zeroed::<f32>(3)?);
        let (weights, offset, is_doubled) = (vec![1.0, 10.0], Uniform::new(0.5), true);
        let borrowed = &output;
        let weigh = kernel_closure!(|id: usize| {
            let sum: f32 = weights.iter().sum();
            borrowed[id] = if is_doubled { 2.0 * sum } else { sum } + offset;
        });
        weigh.launch(device, 3)?;
        assert_eq!(output.to_vec()?, [22.5; 3]);
        offset.set(1.0);
        weigh.launch(device, 2)?;
        assert_eq!(output.to_vec()?, [23.0, 23.0, 22.5]);

        input.attach(&output);
        let negate = kernel_closure!(group_size = weights.len(), |id: u32| input[id as usize] *= -1.0);
        let other = device.buffer(&[1.0, 2.0])?;
        input.attach(&other);
        negate.launch(device, Grid::groups(1))?;
        assert_eq!((other.to_vec()?, output.to_vec()?[0]), (vec![-1.0, -2.0], 23.0));
        input.detach();
        assert_fails(negate.launch(device, 1), &["`input`", "nothing attached"]);
        Ok(())
    });
}

#[test]
fn code_is_shown_without_a_device() {
    let text = String::from_utf8(step::emit(Target::Ir).unwrap()).unwrap();
    assert!(text.contains("step") && text.contains("particles"), "{text}");
}

#[test]
fn images_are_read_written_and_sampled() {
    #[kernel]
    fn enlarge(id: UVec2, source: &Image2D<f32>, sampler: Sampler, target: &mut Image2D<Vec2>) {
        let centre = (id.as_vec2() + 0.5) / target.size().as_vec2();
        let nearest = source.read(id.as_ivec2() / 2) + source.sample(Sampler::NEAREST, centre);
        target.write(id, vec2(source.sample(sampler, centre), nearest));
    }
    each_device(|device| {
        let source = device.texture_2d(2, 1, Format::R32Float)?;
        source.write(&[1.0_f32, 3.0])?;
        let target = device.texture_2d(4, 1, Format::Rgba32Float)?;
        enlarge::launch(device, (4, 1), &source, Sampler::LINEAR, &target)?;
        let expected = [(1.0, 2.0), (1.5, 2.0), (2.5, 6.0), (3.0, 6.0)].map(|(x, y)| vec4(x, y, 0.0, 1.0));
        assert_eq!(target.to_vec::<Vec4>()?, expected);

        let counts = device.texture_2d(4, 1, Format::R32Uint)?;
        let view = counts.view::<Image2D<u32>>();
        kernel_closure!(|id: UVec2| view.write(id, target.read(id).y as u32 + view.width()))
            .launch(device, (4, 1))?;
        assert_eq!(counts.to_vec::<u32>()?, [6, 6, 10, 10]);
        Ok(())
    });
}
