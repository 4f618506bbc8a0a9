//! Threads that work together, print and fail.

use std::sync::{Arc, Mutex};

use warpweft::prelude::*;

use crate::harness::{assert_fails, each_device};

#[test]
fn a_group_shares_memory() {
    #[callable]
    fn fold_into_first(values: &mut [u32]) {
        let (own, mut width) = (local_index(), values.len() / 2);
        while width > 0 {
            barrier();
            if own < width {
                values[own] += values[own + width];
            }
            width /= 2;
        }
    }

    #[kernel(group_size = 64)]
    fn sum_groups(id: usize, values: &[u32], sums: &mut [u32]) {
        let mut tile = shared::<[u32; 64]>();
        tile[local_index()] = values[id];
        fold_into_first(&mut *tile);
        if local_index() == 0 {
            sums[group_id().x as usize] = tile[0];
        }
    }
    let values: Vec<u32> = (0..192).map(|n| n * n).collect();
    each_device(|device| {
        let sums = device.buffer_zeroed(3)?;
        sum_groups::launch(device, Grid::groups(3), &device.buffer(&values)?, &sums)?;
        assert_eq!(
            sums.to_vec()?,
            values
                .chunks(64)
                .map(|chunk| chunk.iter().sum())
                .collect::<Vec<u32>>()
        );
        Ok(())
    });
}

#[test]
fn atomics_lose_no_update() {
    #[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
    struct Tally {
        bins: [u32; 4],
        weight: f32,
        heaviest: f32,
        least: i32,
        debt: i32,
        bits: [u32; 3],
        winners: u32,
        flag: u32,
    }

    #[kernel]
    fn count(id: u32, tally: &mut Tally) {
        atomic::add(&mut tally.bins[id as usize % 4], id);
        atomic::add(&mut tally.weight, 0.5);
        atomic::max(&mut tally.heaviest, (id % 97) as f32);
        atomic::min(&mut tally.least, 100 - id as i32);
        atomic::sub(&mut tally.debt, 2);
        atomic::or(&mut tally.bits[0], 1 << (id % 9));
        atomic::xor(&mut tally.bits[1], id);
        atomic::and(&mut tally.bits[2], !(id & 6));
        if atomic::compare_exchange(&mut tally.flag, 0, 7) == 0 {
            let flag = atomic::load(&tally.flag);
            atomic::swap(&mut tally.winners, flag + 1);
        }
    }
    let start = Tally {
        bits: [0, 0, 255],
        ..Tally::default()
    };
    let mut expected = start;
    (0..999).for_each(|id| count(id, &mut expected));
    each_device(|device| {
        let tally = device.buffer(&[start])?;
        count::launch(device, 999, &tally)?;
        assert_eq!(tally.to_vec()?, [expected]);
        Ok(())
    });
}

#[test]
fn subgroups_exchange_values() {
    #[kernel(group_size = 64)]
    fn exchange(id: u32, results: &mut [[u32; 8]]) {
        let neighbour = subgroup::shuffle(uvec2(id, 1), subgroup::lane() ^ 1);
        results[id as usize] = [
            subgroup::size(),
            subgroup::sum(id),
            subgroup::exclusive_sum(id),
            subgroup::max(id),
            subgroup::broadcast_first(id),
            neighbour.element_sum(),
            subgroup::ballot(id.is_multiple_of(4)).count_ones(),
            u32::from(subgroup::any(id == 0)) + 2 * u32::from(subgroup::all(id > 0)),
        ];
    }
    each_device(|device| {
        let results = device.buffer_zeroed(64)?;
        exchange::launch(device, 64, &results)?;
        for (id, result) in (0..).zip(results.to_vec()?) {
            let size: u32 = result[0];
            let (first, end) = (id / size * size, id / size * size + size);
            let sums = [(first..end).sum(), (first..id).sum()];
            assert_eq!(
                result,
                [
                    size,
                    sums[0],
                    sums[1],
                    end - 1,
                    first,
                    (id ^ 1) + 1,
                    size / 4,
                    1 + first.min(1)
                ]
            );
        }
        Ok(())
    });
}

#[test]
fn subgroups_reduce_and_scan() {
    /// Odd, so that products never become zero.
    #[callable]
    fn own(id: u32) -> u32 {
        id.wrapping_mul(0x9e37_79b9) | 0x101
    }

    #[kernel(group_size = 64)]
    fn combine(id: u32, results: &mut [[u32; 12]]) {
        let (value, mut tile) = (own(id), shared::<[u32; 64]>());
        atomic::store(&mut tile[local_index()], value);
        fence();
        subgroup::barrier();
        results[id as usize] = [
            subgroup::size(),
            subgroup::id(),
            subgroup::is_first().into(),
            atomic::load(&tile[local_index() ^ 1]),
            subgroup::min(value),
            subgroup::and(value),
            subgroup::or(value),
            subgroup::xor(value),
            subgroup::product(value),
            subgroup::inclusive_sum(value),
            subgroup::inclusive_product(value),
            subgroup::exclusive_product(value),
        ];
    }
    each_device(|device| {
        let results = device.buffer_zeroed(64)?;
        combine::launch(device, 64, &results)?;
        for (id, result) in (0..).zip(results.to_vec()?) {
            let size: u32 = result[0];
            let first = id / size * size;
            let until = |end: u32| (first..end).map(own);
            let all = || until(first + size);
            let expected = [
                size,
                id / size,
                (id == first).into(),
                own(id ^ 1),
                all().fold(u32::MAX, u32::min),
                all().fold(u32::MAX, |a, b| a & b),
                all().fold(0, |a, b| a | b),
                all().fold(0, |a, b| a ^ b),
                all().fold(1, u32::wrapping_mul),
                until(id + 1).fold(0, u32::wrapping_add),
                until(id + 1).fold(1, u32::wrapping_mul),
                until(id).fold(1, u32::wrapping_mul),
            ];
            assert_eq!(result, expected, "in thread {id}");
        }
        Ok(())
    });
}

#[test]
fn threads_append() {
    #[kernel]
    fn multiples(id: u32, found: &mut Append<u32>) {
        if id.is_multiple_of(7) {
            found.push(id);
        }
    }
    each_device(|device| {
        let found = device.buffer_zeroed(100)?;
        multiples::launch(device, 300, &found)?;
        let appender = found.appender();
        kernel_closure!(|id: u32| appender.push(1000 + id)).launch(device, 2)?;
        let mut all = found.read_appended()?;
        all.sort_unstable();
        assert_eq!(all, (0..300).step_by(7).chain([1000, 1001]).collect::<Vec<u32>>());
        Ok(())
    });
}

#[test]
fn a_kernel_prints_as_the_host_does() {
    #[derive(Clone, Copy, Debug, GpuStruct)]
    struct Hit {
        at: Vec2,
        side: Option<(u32, bool)>,
    }

    #[kernel]
    fn report(id: i32, hit: Hit, x: f32) {
        println!(
            "{id} {{}} {:>6.2} {0:e} {n:04x} {hit:?} {}",
            x,
            hit.at,
            n = id + 171
        );
    }
    let (hit, x) = (
        Hit {
            at: vec2(1.0, -0.5),
            side: Some((3, true)),
        },
        12.345_f32,
    );
    each_device(|device| {
        let printed = Arc::new(Mutex::new(String::new()));
        let sink = printed.clone();
        device.on_print(move |text| sink.lock().unwrap().push_str(text));
        report::launch(device, 1, hit, x)?;
        device.wait()?;
        assert_eq!(
            *printed.lock().unwrap(),
            format!("0 {{}} {x:>6.2} {x:e} 00ab {hit:?} {}\n", hit.at)
        );
        Ok(())
    });
}

#[test]
fn a_failed_assertion_names_its_place() {
    #[kernel]
    fn insist(id: u32, forbidden: u32, missing: u32) {
        assert_ne!(id, forbidden);
        assert!(id.checked_sub(missing).unwrap() < 100, "{id} is too large");
    }
    each_device(|device| {
        let run = |count, forbidden, missing| {
            insist::launch(device, count, forbidden, missing).and_then(|()| device.wait())
        };
        run(100, 100, 0)?;
        assert_fails(run(9, 5, 0), &["groups.rs:", "`insist`", "left 5, right 5"]);
        assert_fails(run(101, 200, 0), &["100 is too large"]);
        assert_fails(run(9, 200, 1), &["`None`"]);
        Ok(())
    });
}
