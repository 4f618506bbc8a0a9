//! What a tape does between launches.

use warpweft::algorithms::{Max, Scratch, Sum, inclusive_sum, reduce_into, sort_pairs};
use warpweft::derivatives::{Rule, stop_gradient};
use warpweft::prelude::*;

use super::assert_close;
use crate::harness::each_device;

#[kernel]
fn square(id: usize, from: &[f32], to: &mut [f32]) {
    to[id] = from[id] * from[id];
}

#[test]
fn copies_fills_and_uploads_move_and_end_gradients() {
    each_device(|device| {
        let (x, y) = (
            device.buffer(&[1.0f32, 2.0, 3.0, 4.0])?,
            device.buffer_zeroed::<f32>(4)?,
        );
        let tape = device.tape().track(&x).record(|| {
            square::launch(device, 4, &x, &y)?;
            y.copy_range_from(&y, 0..3, 1)?;
            y.write_at(3, &[7.0])?;
            x.fill_range(..1, 0.0)?;
            x.copy_range_from(&y, 2..3, 1)
        })?;
        // What the tape needs of a buffer outlives the buffer's contents.
        x.write(&[9.0; 4])?;
        for _ in 0..2 {
            let gradients = tape.backward(|seeds| seeds.of(&y)?.fill(1.0).and(seeds.of(&x)?.fill(10.0)))?;
            assert_eq!(gradients.of(&x)?.to_vec()?, [4.0, 44.0, 10.0, 10.0]);
        }
        let tangents = tape.forward(|seeds| seeds.of(&x)?.fill(1.0))?;
        assert_eq!(tangents.of(&x)?.to_vec()?, [0.0, 4.0, 1.0, 1.0]);
        assert_eq!(tangents.of(&y)?.to_vec()?, [2.0, 2.0, 4.0, 0.0]);
        Ok(())
    });
}

#[kernel]
fn scale(id: usize, values: &mut [f32], factor: f32) {
    values[id] *= factor;
}

#[test]
fn recordings_and_indirect_launches_are_taped() {
    each_device(|device| {
        let (x, factor, groups) = (
            device.buffer(&[5.0f32])?,
            Uniform::new(2.0),
            device.buffer(&[1u32; 3])?,
        );
        let grid = Grid::indirect(&groups, 0).group_size(1);
        let recording = device.record(|| scale::launch(device, grid, &x, &factor))?;
        let tape = device
            .tape()
            .track(&x)
            .track(&factor)
            .record(|| (0..3).try_for_each(|_| recording.replay()))?;
        groups.fill(0)?;
        let gradients = tape.backward(|seeds| seeds.of(&x)?.fill(1.0))?;
        assert_eq!(
            (gradients.of(&x)?.to_vec()?, gradients.of(&factor)?),
            (vec![8.0], 60.0)
        );
        Ok(())
    });
}

#[test]
fn a_recording_stops_a_gradient_at_each_replay() {
    each_device(|device| {
        let (x, y) = (device.buffer(&[3.0f32, 5.0])?, device.buffer(&[0.0f32; 2])?);
        let record = || {
            device.record(|| {
                square::launch(device, 2, &x, &y)?;
                stop_gradient(&y.slice(..1)?);
                scale::launch(device, 2, &y, 2.0)
            })
        };
        let gradient = |work: &dyn Fn() -> warpweft::Result<()>| {
            let tape = device.tape().track(&x).record(work)?;
            tape.backward(|seeds| seeds.of(&y)?.fill(1.0))?.of(&x)?.to_vec()
        };
        let (earlier, never) = (record()?, device.buffer(&[0u32])?);
        let nested = device.record(|| earlier.replay_until(&never, 2))?;
        assert_eq!(gradient(&|| earlier.replay())?, [0.0, 20.0]);
        assert_eq!(gradient(&|| nested.replay())?, [0.0, 20.0]);
        assert_eq!(gradient(&|| record()?.replay())?, [0.0, 20.0]);
        // One that is never replayed stops nothing.
        let unused = || square::launch(device, 2, &x, &y).and_then(|()| record().map(drop));
        assert_eq!(gradient(&unused)?, [6.0, 10.0]);
        Ok(())
    });
}

#[test]
fn a_training_loop_reads_its_loss_and_reuses_its_buffers() {
    each_device(|device| {
        let (x, y) = (device.buffer(&[4.0f32, -8.0])?, device.buffer(&[0.0f32; 2])?);
        let (loss, scratch) = (device.buffer(&[0.0f32])?, &mut Scratch::new());
        let mut losses = Vec::new();
        for _ in 0..3 {
            let tape = device.tape().track(&x).record(|| {
                square::launch(device, 2, &x, &y)?;
                reduce_into(&y, Sum, &loss, scratch)?;
                losses.extend(loss.to_vec()?);
                Ok(())
            })?;
            let slopes = tape
                .backward(|seeds| seeds.of(&loss)?.fill(1.0))?
                .of(&x)?
                .to_vec()?;
            let moved = x
                .to_vec()?
                .into_iter()
                .zip(slopes)
                .map(|(x, slope)| x - slope / 4.0);
            x.write(&moved.collect::<Vec<_>>())?;
        }
        assert_eq!(losses, [80.0, 20.0, 5.0]);
        Ok(())
    });
}

#[test]
fn the_algorithms_have_gradients() {
    each_device(|device| {
        let (keys, values) = (
            device.buffer(&[3.0f32, 1.0, 2.0])?,
            device.buffer(&[10.0f32, 30.0, 20.0])?,
        );
        let (total, greatest, scratch) = (
            device.buffer(&[0.0f32])?,
            device.buffer(&[0.0f32])?,
            &mut Scratch::new(),
        );
        let tape = device.tape().track(&keys).track(&values).record(|| {
            sort_pairs(&keys, &values, scratch)?;
            inclusive_sum(&keys, &keys, scratch)?;
            reduce_into(&keys, Sum, &total, scratch)?;
            reduce_into(&values, Max, &greatest, scratch)
        })?;
        assert_eq!(
            (total.to_vec()?[0], values.to_vec()?),
            (10.0, vec![30.0, 20.0, 10.0])
        );
        let gradients =
            tape.backward(|seeds| seeds.of(&total)?.fill(1.0).and(seeds.of(&greatest)?.fill(1.0)))?;
        assert_eq!(gradients.of(&keys)?.to_vec()?, [1.0, 3.0, 2.0]);
        assert_eq!(gradients.of(&values)?.to_vec()?, [0.0, 1.0, 0.0]);
        Ok(())
    });
}

#[kernel]
fn bend(id: usize, from: &[f32], to: &mut [f32], rate: f32) {
    to[id] = from[id] + rate * from[(id + 1) % from.len()] * (1.0 - from[id] * from[id]);
}

#[kernel]
fn shuffle(id: usize, from: &[f32], to: &mut [f32], next: &mut u32) {
    to[atomic::add(next, 1) as usize % to.len()] = from[id];
}

#[test]
fn a_budget_bounds_the_memory_and_leaves_the_gradient() {
    each_device(|device| {
        let start: Vec<_> = (0..16).map(|index| (index as f32).sin()).collect();
        let run = |budget: u64| {
            let (pair, rate) = (
                [device.buffer(&start)?, device.buffer_zeroed(16)?],
                Uniform::new(0.003),
            );
            let step =
                |number: usize| bend::launch(device, 16, &pair[number % 2], &pair[1 - number % 2], &rate);
            let tape = device.tape().track(&pair[0]).track(&rate).budget(budget);
            let tape = tape.record(|| (0..300).try_for_each(step))?;
            let gradients = tape.backward(|seeds| seeds.of(&pair[0])?.fill(1.0))?;
            let mut numbers = gradients.of(&pair[0])?.to_vec()?;
            numbers.push(gradients.of(&rate)?);
            numbers.extend(
                tape.forward(|seeds| seeds.set_uniform(&rate, 1.0))?
                    .of(&pair[0])?
                    .to_vec()?,
            );
            Ok::<_, warpweft::Error>((numbers, tape.peak_bytes() / 64))
        };
        let ((expected, all), (found, few)) = (run(u64::MAX)?, run(50 * 64)?);
        assert!(all >= 298 && few <= 55, "{all} and {few} states");
        assert_close(&found, &expected);
        assert_close(&run(0)?.0, &expected);
        Ok(())
    });
}

#[test]
fn launches_that_depend_on_their_order_never_run_again() {
    each_device(|device| {
        let start: Vec<_> = (0..256).map(|index| 1.0 + index as f32 / 4096.0).collect();
        let (x, y, next) = (
            device.buffer(&start)?,
            device.buffer_zeroed(256)?,
            device.buffer(&[5u32])?,
        );
        let round = |_| {
            shuffle::launch(device, 256, &x, &y, &next).and_then(|()| square::launch(device, 256, &y, &x))
        };
        let tape = device
            .tape()
            .track(&x)
            .budget(0)
            .record(|| (0..4).try_for_each(round))?;
        let gradients = tape.backward(|seeds| seeds.of(&x)?.fill(1.0))?;
        let expected: Vec<_> = start.iter().map(|x| 16.0 * x.powi(15)).collect();
        assert_close(&gradients.of(&x)?.to_vec()?, &expected);
        assert_eq!(next.to_vec()?, [5 + 4 * 256]);
        Ok(())
    });
}

#[kernel]
fn add_through_root(id: usize, roots: &[f32], outer: &[f32], gradient: &mut [f32]) {
    gradient[id] += outer[id] / (2.0 * roots[id]);
}

#[test]
fn users_stop_gradients_and_give_rules_that_differences_check() {
    each_device(|device| {
        let (x, roots) = (device.buffer(&[4.0f32, 16.0])?, device.buffer_zeroed::<f32>(2)?);
        let (input, output) = (x.clone(), roots.clone());
        let rule = Rule::new(move |cx| {
            add_through_root::launch(
                input.device(),
                2,
                &cx.output(&output)?,
                &cx.gradient(&output)?,
                &cx.gradient(&input)?,
            )
        });
        let on_host = || roots.write(&x.to_vec()?.into_iter().map(f32::sqrt).collect::<Vec<_>>());
        let tape = device.tape().track(&x).record(|| {
            rule.input(&x).output(&roots).run(device, on_host)?;
            scale::launch(device, 2, &roots, 8.0)?;
            stop_gradient(&x.slice(..1)?);
            Ok(())
        })?;
        let gradients = tape.backward(|seeds| seeds.of(&roots)?.fill(1.0).and(seeds.of(&x)?.fill(10.0)))?;
        assert_eq!(gradients.of(&x)?.to_vec()?, [2.0, 11.0]);

        let rate = Uniform::new(0.3);
        let work = || bend::launch(device, 2, &x, &roots, &rate);
        let found = device
            .tape()
            .track(&x)
            .track(&rate)
            .compare_with_differences(&roots, work)?;
        assert!(
            found.len() == 2 && found.iter().all(|it| it.error() < 1e-3),
            "{found:?}"
        );
        let wrong = || Rule::new(|_| Ok(())).input(&x).output(&roots).run(device, work);
        assert_eq!(
            device.tape().track(&x).compare_with_differences(&roots, wrong)?[0].error(),
            1.0
        );
        Ok(())
    });
}
