//! Reductions, prefix sums and sorting, against the standard library.

use warpweft::algorithms::{
    Max, Min, Reduction, Scratch, Sum, exclusive_sum, inclusive_sum, reduce, reduce_into, sort, sort_pairs,
};
use warpweft::prelude::*;
use warpweft::{CheckOptions, DeviceKind, Result};

use crate::harness::{assert_fails, each_device};

/// Around the sizes of a warp, a tile and a segment. A GPU also gets one with several tiles to a segment.
fn lengths(device: &Device) -> Vec<usize> {
    let is_gpu =
        !matches!(device.info().kind, DeviceKind::Checked | DeviceKind::Cpu) && !device.info().is_software;
    [0, 1, 33, 3840, 8192, 9001]
        .into_iter()
        .chain(is_gpu.then_some((1 << 24) + 5000))
        .collect()
}

fn random(length: usize) -> Vec<u32> {
    let next = |state: &u32| Some(state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453));
    std::iter::successors(Some(1), next)
        .map(|state| state ^ state >> 15)
        .take(length)
        .collect()
}

fn each_length(mut test: impl FnMut(&Device, Vec<u32>, &mut Scratch) -> Result<()>) {
    let scratch = &mut Scratch::new();
    each_device(|device| {
        lengths(device)
            .into_iter()
            .try_for_each(|length| test(device, random(length), scratch))
    });
}

#[test]
fn reductions_cover_every_element() {
    each_length(|device, values, scratch| {
        let buffer = device.buffer(&values)?;
        assert_eq!(
            reduce(&buffer, Sum, scratch)?,
            values.iter().fold(0, |sum, value| value.wrapping_add(sum))
        );
        assert_eq!(
            reduce(&buffer, Min, scratch)?,
            values.iter().copied().min().unwrap_or(u32::MAX)
        );
        let floats: Vec<_> = values.iter().map(|&value| -(value as f32)).collect();
        let greatest = floats.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        assert_eq!(reduce(&device.buffer(&floats)?, Max, scratch)?, greatest);
        Ok(())
    });
}

#[test]
fn a_reduction_can_be_the_users_own() {
    #[derive(Clone, Copy, GpuStruct)]
    struct Nearest(Vec2);

    #[callable]
    impl Reduction<Vec2> for Nearest {
        fn identity(self) -> Vec2 {
            Vec2::splat(1e9)
        }

        fn combine(self, a: Vec2, b: Vec2) -> Vec2 {
            if a.distance(self.0) < b.distance(self.0) {
                a
            } else {
                b
            }
        }
    }
    let points: Vec<_> = (0..5000).map(|n| vec2(n as f32, 1.0)).collect();
    each_device(|device| {
        assert_eq!(
            reduce(
                &device.buffer(&points)?,
                Nearest(vec2(4321.2, 0.0)),
                &mut Scratch::new()
            )?,
            points[4321]
        );
        Ok(())
    });
}

#[test]
fn prefix_sums_carry_across_tiles() {
    each_length(|device, values, scratch| {
        let mut expected = vec![0_u32];
        values
            .iter()
            .for_each(|value| expected.push(value.wrapping_add(expected[expected.len() - 1])));
        let (buffer, sums) = (device.buffer(&values)?, device.buffer_zeroed(values.len())?);
        inclusive_sum(&buffer, &sums, scratch)?;
        assert!(
            sums.to_vec()? == expected[1..],
            "inclusive, {} elements",
            values.len()
        );
        exclusive_sum(&buffer, &buffer, scratch)?;
        assert!(
            buffer.to_vec()? == expected[..values.len()],
            "exclusive, {} elements",
            values.len()
        );
        Ok(())
    });
}

#[test]
fn prefix_sums_carry_across_rows_of_tiles() {
    let values = Vec::from_iter(random((5 << 20) + 3).into_iter().map(u32::cast_signed));
    let expected = Vec::from_iter(values.iter().scan(0_i32, |sum, value| {
        *sum = sum.wrapping_add(*value);
        Some(*sum)
    }));
    each_device(|device| {
        if matches!(device.info().kind, DeviceKind::Cpu | DeviceKind::Cuda) {
            let buffer = device.buffer(&values)?;
            inclusive_sum(&buffer, &buffer, &mut Scratch::new())?;
            assert!(buffer.to_vec()? == expected);
        }
        Ok(())
    });
}

#[test]
fn a_prefix_sum_of_floats_has_the_same_bits_on_every_exact_device() {
    let values = Vec::from_iter(random(17_001).into_iter().map(|bits| bits as f32 / 1e9));
    let mut first = None;
    each_device(|device| {
        // A range that starts at an odd place cannot be read four elements at a time.
        let (buffer, sums) = (device.buffer(&values)?.slice(1..)?, device.buffer_zeroed(17_000)?);
        inclusive_sum(&buffer, &sums, &mut Scratch::new())?;
        let (sums, mut exact) = (sums.to_vec()?, 0.0);
        for (value, sum) in values[1..].iter().zip(&sums) {
            exact += f64::from(*value);
            assert!(
                (f64::from(*sum) / exact - 1.0).abs() < 1e-6,
                "{sum} is not {exact}"
            );
        }
        if matches!(
            device.info().kind,
            DeviceKind::Checked | DeviceKind::Cpu | DeviceKind::Cuda
        ) {
            assert!(*first.get_or_insert(sums.clone()) == sums);
        }
        Ok(())
    });
}

#[test]
fn sorting_pairs_is_stable() {
    each_length(|device, bits, scratch| {
        let keys: Vec<_> = bits
            .iter()
            .map(|&bits| (bits | 0x7e7e_7e7c).cast_signed())
            .collect();
        let (sorted, order) = (
            device.buffer(&keys)?,
            device.buffer(&Vec::from_iter(0..keys.len() as u32))?,
        );
        sort_pairs(&sorted, &order, scratch)?;
        let pairs: Vec<_> = sorted.to_vec()?.into_iter().zip(order.to_vec()?).collect();
        assert!(pairs.is_sorted_by(|a, b| a < b), "{} pairs", keys.len());
        assert!(
            pairs.iter().all(|&(key, index)| keys[index as usize] == key),
            "{} pairs",
            keys.len()
        );
        Ok(())
    });
}

#[test]
fn any_key_and_value_is_sorted() {
    let mut floats = [2.5, f32::INFINITY, -0.0, -1e30, 0.0, -3.0, f32::NAN, 1e-3];
    let (unsorted, mut bits) = (floats, random(4500));
    floats.sort_by(f32::total_cmp);
    let shuffled = bits.clone();
    bits.sort_unstable();
    each_device(|device| {
        let scratch = &mut Scratch::new();
        let (keys, values) = (
            device.buffer(&unsorted)?,
            device.buffer(&unsorted.map(|key| [key.to_bits(); 3]))?,
        );
        sort_pairs(&keys, &values, scratch)?;
        assert_eq!(keys.cast::<u32>()?.to_vec()?, floats.map(f32::to_bits));
        assert_eq!(values.to_vec()?, floats.map(|key| [key.to_bits(); 3]));
        let keys = device.buffer(&shuffled)?;
        sort(&keys, scratch)?;
        assert!(keys.to_vec()? == bits);
        Ok(())
    });
}

#[test]
fn subgroups_may_have_any_size() -> Result<()> {
    for size in [8, 64] {
        let device = Device::checked(CheckOptions::default().subgroup_size(size));
        let (keys, scratch) = (
            device.buffer(&Vec::from_iter((0..100_u32).rev()))?,
            &mut Scratch::new(),
        );
        sort(&keys, scratch)?;
        inclusive_sum(&keys, &keys, scratch)?;
        assert_eq!(keys.to_vec()?, Vec::from_iter((0..100).map(|n| n * (n + 1) / 2)));
    }
    Ok(())
}

#[test]
fn wrong_lengths_are_refused() {
    each_device(|device| {
        let (three, two, scratch) = (
            device.buffer(&[1_u32; 3])?,
            device.buffer(&[1_u32; 2])?,
            &mut Scratch::new(),
        );
        assert_fails(inclusive_sum(&three, &two, scratch), &["3 and 2"]);
        assert_fails(sort_pairs(&three, &two, scratch), &["3 and 2"]);
        assert_fails(reduce_into(&three, Sum, &two, scratch), &["one element, not 2"]);
        Ok(())
    });
}

#[test]
fn a_window_stands_for_the_elements_that_it_holds() {
    each_device(|device| {
        let scratch = &mut Scratch::new();
        let keys = device.buffer(&[3_u32, 1, 2])?.as_window(5000, 9000)?;
        let values = device.buffer(&[30_u32, 10, 20])?.as_window(7, 10)?;
        assert_eq!(reduce(&keys, Sum, scratch)?, 6);
        sort_pairs(&keys, &values, scratch)?;
        assert_eq!(values.to_vec()?, [10, 20, 30]);
        inclusive_sum(&keys, &values, scratch)?;
        assert_eq!(values.to_vec()?, [1, 3, 6]);
        Ok(())
    });
}
