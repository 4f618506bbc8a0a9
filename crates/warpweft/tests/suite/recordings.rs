//! Recordings whose `Uniform`s change, those that loop, and launches that overlap.

use std::sync::{Arc, Mutex};

use warpweft::prelude::*;
use warpweft::{DeviceKind, Error, Recording, Result, Trials};

use crate::harness::{assert_fails, each_device, kernel_of};

/// Counts a round, and is done when there have been `wanted`.
#[kernel]
fn count_round(_: usize, rounds: &mut [u32], done: &mut [u32], wanted: u32) {
    rounds[0] += 1;
    done[0] = u32::from(rounds[0].is_multiple_of(wanted)) << 24;
}

struct Counter {
    rounds: Buffer<u32>,
    done: Buffer<u32>,
    wanted: Uniform<u32>,
    round: Recording,
}

impl Counter {
    fn new(device: &Device, wanted: u32) -> Result<Self> {
        let (rounds, wanted) = (device.buffer(&[0])?, Uniform::new(wanted));
        let done = device.buffer(&[9, 9, 9])?.slice(1..2)?;
        let round = device.record(|| count_round::launch(device, 1, &rounds, &done, &wanted))?;
        Ok(Self {
            rounds,
            done,
            wanted,
            round,
        })
    }

    fn rounds_after(&self, limit: u32) -> Result<u32> {
        self.round.replay_until(&self.done, limit)?;
        Ok(self.rounds.to_vec()?[0])
    }
}

#[test]
fn a_loop_ends_when_it_is_done_or_at_its_limit() {
    each_device(|device| {
        let counter = Counter::new(device, 20)?;
        assert_eq!(counter.rounds_after(0)?, 0);
        assert_eq!(counter.rounds_after(1)?, 1);
        assert_eq!(counter.rounds_after(7)?, 8);
        assert_eq!(counter.rounds_after(u32::MAX)?, 20);
        assert_eq!(counter.rounds_after(100)?, 40);

        counter.wanted.set(45);
        counter.round.replay()?;
        assert_eq!(counter.rounds_after(100)?, 45);
        // Another flag, which nothing sets.
        counter.round.replay_until(&device.buffer(&[0])?, 50)?;
        assert_eq!(counter.rounds_after(100)?, 135);
        device
            .record(|| Ok(()))?
            .replay_until(&device.buffer(&[0])?, u32::MAX)
    });
}

#[test]
fn a_solver_runs_until_it_converges() {
    /// Gives each cell the least label of its neighbours, unless it is a wall.
    #[kernel]
    fn spread(id: usize, labels: &[u32], next: &mut [u32], is_settled: &mut [u32]) {
        let beside = |other: usize| {
            if labels[other] == 0 {
                u32::MAX
            } else {
                labels[other]
            }
        };
        let least = beside(id.saturating_sub(1)).min(beside((id + 1).min(labels.len() - 1)));
        next[id] = labels[id].min(least);
        if next[id] != labels[id] {
            atomic::store(&mut is_settled[0], 0);
        }
    }

    let start: Vec<u32> = (0..300)
        .map(|cell| if cell % 100 == 99 { 0 } else { cell + 1 })
        .collect();
    let label = |cell: &u32| if *cell == 0 { 0 } else { cell / 100 * 100 + 1 };
    each_device(|device| {
        let (labels, next) = (device.buffer(&start)?, device.buffer_zeroed(start.len())?);
        let (is_settled, groups) = (device.buffer(&[0])?, device.buffer(&[3, 1, 1])?);
        let sweep = device.record(|| {
            is_settled.write(&[1])?;
            next.fill(7)?;
            spread::launch(
                device,
                Grid::indirect(&groups, 0).group_size(100),
                &labels,
                &next,
                &is_settled,
            )?;
            labels.copy_from(&next)
        })?;
        sweep.replay_until(&is_settled, 1000)?;
        assert_eq!(labels.to_vec()?, Vec::from_iter(start.iter().map(label)));
        assert_eq!(is_settled.to_vec()?, [1]);
        Ok(())
    });
}

#[test]
fn a_loop_can_be_recorded_and_looped() {
    each_device(|device| {
        let (inner, outer) = (Counter::new(device, 5)?, Counter::new(device, 3)?);
        let frame = device.record(|| {
            inner.round.replay_until(&inner.done, 100)?;
            outer.round.replay()
        })?;
        assert_eq!(inner.rounds.to_vec()?, [0]);
        frame.replay()?;
        inner.wanted.set(10);
        frame.replay_until(&outer.done, 100)?;
        assert_eq!([inner.rounds.to_vec()?, outer.rounds.to_vec()?], [[20], [3]]);
        Ok(())
    });
}

#[test]
fn a_panic_ends_a_loop() {
    #[kernel]
    fn walk(_: usize, place: &mut [u32], visits: &mut [u32]) {
        place[0] += 1;
        visits[place[0] as usize] += 1;
    }

    each_device(|device| {
        let (place, visits) = (device.buffer(&[0])?, device.buffer_zeroed::<u32>(30)?);
        let step = device.record(|| walk::launch(device, 1, &place, &visits))?;
        let outcome = step.replay_until(&device.buffer(&[0])?, u32::MAX);
        assert_fails(outcome.and_then(|()| device.wait()), &["walk", "out of bounds"]);
        assert_eq!(place.to_vec()?, [30]);
        Ok(())
    });
}

#[test]
fn a_loop_needs_one_word_of_its_own_device() {
    each_device(|device| {
        let round = Counter::new(device, 2)?.round;
        assert_fails(
            round.replay_until(&device.buffer(&[0, 0])?, 5),
            &["one element, not 2"],
        );
        assert_fails(round.replay_until(&device.buffer(&[])?, 5), &["not 0"]);
        let foreign = Device::open("checked")?.buffer(&[0])?;
        assert_fails(round.replay_until(&foreign, 5), &["another device"]);
        let unaligned = device.buffer(&[0_u8, 0, 0, 0, 1])?.slice(1..)?.cast()?;
        round.replay_until(&unaligned, u32::MAX)
    });
}

#[test]
fn the_findings_of_a_loop_are_those_of_one_round() -> Result<()> {
    let device = Device::open("checked")?;
    let source = "RWStructuredBuffer<uint> Values;
        [numthreads(1, 1, 1)] void Stray() { Values[0] += 1; Values[5] = 1; }";
    let (kernel, values) = (kernel_of("stray.hlsl", source)?, device.buffer(&[0_u32])?);
    kernel.set_buffer("Values", &values)?;
    let round = device.record(|| kernel.dispatch(&device, 1))?;
    let outcome = round.replay_until(&device.buffer(&[0])?, 4);
    assert!(matches!(outcome, Err(Error::Findings(found)) if found.len() == 1));
    assert_eq!(values.to_vec()?, [4]);
    Ok(())
}

#[test]
fn recorded_kernels_print_in_order() {
    each_device(|device| {
        let printed = Arc::new(Mutex::new(String::new()));
        let sink = printed.clone();
        device.on_print(move |text| sink.lock().unwrap().push_str(text));
        let say = |word| format!("[numthreads(1, 1, 1)] void Say() {{ printf(\"{word}\"); }}");
        let kernels = [kernel_of("a.hlsl", &say("a"))?, kernel_of("b.hlsl", &say("b"))?];
        let round = device.record(|| {
            [0, 1, 0]
                .iter()
                .try_for_each(|&it| kernels[it].dispatch(device, 1))
        })?;
        round.replay_until(&device.buffer(&[0])?, 2)?;
        assert_eq!(printed.lock().unwrap().replace('\n', ""), "abaaba");
        Ok(())
    });
}

#[test]
fn each_queued_replay_keeps_its_own_values() {
    #[kernel]
    fn look_up(id: usize, sums: &mut [u32], table: [u32; 1100], at: u32) {
        sums[id] = sums[id]
            .wrapping_mul(3)
            .wrapping_add(table[(id + at as usize) % 1100]);
    }
    #[kernel]
    fn add(id: usize, sums: &mut [u32], addend: u32) {
        sums[id] = sums[id].wrapping_add(addend);
    }

    each_device(|device| {
        let (sums, groups) = (device.buffer_zeroed::<u32>(2)?, device.buffer(&[1, 1, 1])?);
        // The table is more than a GPU's launch can carry.
        let (table, at) = (Uniform::new([0; 1100]), Uniform::new(0));
        let step = device.record(|| {
            add::launch(device, 2, &sums, 5)?;
            look_up::launch(device, 2, &sums, &table, &at)?;
            add::launch(device, Grid::indirect(&groups, 0).group_size(2), &sums, &at)
        })?;
        let mut expected = [0_u32; 2];
        for round in 0..30 {
            table.set(std::array::from_fn(|index| index as u32 * (round / 2)));
            at.set(round / 3 * 100);
            step.replay()?;
            for (id, sum) in expected.iter_mut().enumerate() {
                let found = table.get()[id + at.get() as usize];
                *sum = sum.wrapping_add(5).wrapping_mul(3).wrapping_add(found + at.get());
            }
        }
        assert_eq!(sums.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn code_for_fixed_sizes_gives_way_when_a_uniform_changes_them() {
    #[kernel]
    fn add_up(id: usize, values: &[u32], sums: &mut [u32], count: u32) {
        let mut sum = 0;
        for tap in 0..count {
            sum += values
                .get((id as u32 * count + tap) as usize)
                .copied()
                .unwrap_or(0);
        }
        sums[id] = sum;
    }

    each_device(|device| {
        let is_large = device.info().kind == DeviceKind::Cuda;
        let threads: usize = if is_large { 1 << 22 } else { 300 };
        let values = device.buffer(&vec![1_u32; threads * 8])?;
        let (sums, count) = (device.buffer_zeroed::<u32>(threads)?, Uniform::new(8));
        for trials in [Trials::On, Trials::Shuffled] {
            device.set_trials(trials);
            count.set(8);
            let step = device.record(|| add_up::launch(device, threads, &values, &sums, &count))?;
            if is_large {
                device.finish_trials(|| step.replay())?;
            }
            for taps in [8, 8, 3, 8, 40] {
                count.set(taps as u32);
                step.replay()?;
                let expected =
                    (0..threads).map(|id| (threads * 8).saturating_sub(id * taps).min(taps) as u32);
                assert!(sums.to_vec()?.into_iter().eq(expected), "{taps} taps");
            }
        }
        Ok(())
    });
}

/// Each launch reads, through the read-only cache, what other groups of the one before have written.
#[test]
fn a_launch_sees_all_that_the_one_before_wrote() {
    #[kernel]
    fn mix(id: usize, from: &[u32], to: &mut [u32]) {
        to[id] = from[0].rotate_left(5) ^ from[from.len() - 1 - id].wrapping_mul(31).wrapping_add(id as u32);
    }

    each_device(|device| {
        let (length, pairs) = if device.info().kind == DeviceKind::Cuda {
            (20_000, 100)
        } else {
            (500, 4)
        };
        let buffers = [
            device.buffer_zeroed::<u32>(length)?,
            device.buffer_zeroed(length)?,
        ];
        let chain = || {
            (0..2 * pairs)
                .try_for_each(|at| mix::launch(device, length, &buffers[at % 2], &buffers[1 - at % 2]))
        };
        let recording = device.record(chain)?;
        chain()?;
        recording.replay()?;
        recording.replay()?;

        let (mut from, mut to) = (vec![0; length], vec![0; length]);
        for _ in 0..6 * pairs {
            (0..length).for_each(|id| mix(id, &from, &mut to));
            std::mem::swap(&mut from, &mut to);
        }
        assert!(buffers[0].to_vec()? == from);
        Ok(())
    });
}
