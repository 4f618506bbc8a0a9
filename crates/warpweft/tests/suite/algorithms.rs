//! Reductions, scans, compaction and sorting, against the standard library.

use warpweft::algorithms::{
    Map, Max, Min, PerComponent, Product, Reduction, Scratch, Sum, compact, compact_by, exclusive_scan,
    exclusive_sum, inclusive_scan, inclusive_sum, map_exclusive_scan, map_inclusive_scan, map_reduce,
    map_reduce_into, reduce, reduce_into, sort, sort_pairs,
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

#[derive(Clone, Copy, GpuStruct)]
struct Below(u32);

#[callable]
impl Map<u32, bool> for Below {
    fn apply(self, value: u32) -> bool {
        value < self.0
    }
}

#[derive(Clone, Copy, GpuStruct)]
struct LowByte;

#[callable]
impl Map<u32, u64> for LowByte {
    fn apply(self, value: u32) -> u64 {
        u64::from(value & 0xff)
    }
}

#[test]
fn a_reduction_maps_one_input_or_two() {
    each_length(|device, values, scratch| {
        let total: u64 = values.iter().map(|&value| LowByte.apply(value)).sum();
        assert_eq!(
            map_reduce(&device.buffer(&values)?, LowByte, Sum, scratch)?,
            total
        );

        let digits = |shift: u32| values.iter().map(move |value| (value >> shift & 7) as i32 - 3);
        let [x, y] = [0, 9].map(|shift| device.buffer(&Vec::from_iter(digits(shift))));
        let dot: i32 = digits(0).zip(digits(9)).map(|(x, y)| x * y).sum();
        assert_eq!(map_reduce((&x?, &y?), Product, Sum, scratch)?, dot);
        Ok(())
    });
}

#[test]
fn vectors_reduce_and_a_dot_product_has_a_gradient() {
    let points: Vec<_> = (0..5000).map(|n| vec3(n as f32 % 7.0, -2.0, 0.5)).collect();
    each_device(|device| {
        let (buffer, loss, scratch) = (
            device.buffer(&points)?,
            device.buffer(&[0.0])?,
            &mut Scratch::new(),
        );
        assert_eq!(reduce(&buffer, PerComponent(Sum), scratch)?, points.iter().sum());
        assert_eq!(reduce(&buffer, PerComponent(Max), scratch)?, vec3(6.0, -2.0, 0.5));
        let square = || map_reduce_into((&buffer, &buffer), Product, Sum, &loss, scratch);
        let tape = device.tape().track(&buffer).record(square)?;
        assert_eq!(
            loss.to_vec()?,
            [points.iter().map(|p| p.length_squared()).sum::<f32>()]
        );
        let gradients = tape.backward(|seeds| seeds.of(&loss)?.fill(1.0))?;
        assert!(gradients.of(&buffer)?.to_vec()? == Vec::from_iter(points.iter().map(|&p| 2.0 * p)));
        Ok(())
    });
}

#[test]
fn values_too_large_for_shared_memory_reduce() {
    #[derive(Clone, Copy, GpuStruct)]
    struct Bins;

    #[callable]
    impl Map<u32, [u32; 64]> for Bins {
        fn apply(self, value: u32) -> [u32; 64] {
            std::array::from_fn(|bin| (value as usize % 64 == bin) as u32)
        }
    }

    #[callable]
    impl Reduction<[u32; 64]> for Bins {
        fn identity(self) -> [u32; 64] {
            [0; 64]
        }

        fn combine(self, a: [u32; 64], b: [u32; 64]) -> [u32; 64] {
            std::array::from_fn(|bin| a[bin] + b[bin])
        }
    }
    each_device(|device| {
        for values in [random(0), random(300)] {
            let expected = values
                .iter()
                .fold([0; 64], |bins, &value| Bins.combine(bins, Bins.apply(value)));
            assert_eq!(
                map_reduce(&device.buffer(&values)?, Bins, Bins, &mut Scratch::new())?,
                expected
            );
        }
        Ok(())
    });
}

/// The function `x * scale + shift`.
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
struct Line {
    scale: u32,
    shift: u32,
}

/// Composition, for which the order matters.
#[derive(Clone, Copy, GpuStruct)]
struct Then;

#[callable]
impl Reduction<Line> for Then {
    fn identity(self) -> Line {
        Line { scale: 1, shift: 0 }
    }

    fn combine(self, a: Line, b: Line) -> Line {
        Line {
            scale: a.scale.wrapping_mul(b.scale),
            shift: a.shift.wrapping_mul(b.scale).wrapping_add(b.shift),
        }
    }
}

#[test]
fn a_scan_keeps_the_order_of_its_values() {
    each_length(|device, bits, scratch| {
        // Eight bytes for each, so the longest is cut to fit any GPU's buffers.
        let lines = Vec::from_iter(bits.iter().take(1 << 22).map(|&bits| Line {
            scale: bits | 1,
            shift: bits >> 7,
        }));
        let mut expected = vec![Then.identity()];
        lines
            .iter()
            .for_each(|&line| expected.push(Then.combine(expected[expected.len() - 1], line)));
        let (buffer, results) = (device.buffer(&lines)?, device.buffer_zeroed(lines.len())?);
        inclusive_scan(&buffer, Then, &results, scratch)?;
        assert!(results.to_vec()? == expected[1..], "{} lines", lines.len());
        exclusive_scan(&buffer, Then, &buffer, scratch)?;
        assert!(
            buffer.to_vec()? == expected[..lines.len()],
            "{} lines",
            lines.len()
        );
        Ok(())
    });
}

#[test]
fn a_scan_maps_its_inputs_and_may_overlap_them() {
    each_device(|device| {
        let (scratch, words) = (&mut Scratch::new(), device.buffer(&[0x103_u32, 0x201, 0x305])?);
        let greatest = device.buffer_zeroed(3)?;
        map_inclusive_scan(&words, LowByte, Max, &greatest, scratch)?;
        assert_eq!(greatest.to_vec()?, [3, 3, 5]);

        let numbers = device.buffer(&[2_u32; 41])?;
        let (early, late) = (numbers.slice(..40)?, numbers.slice(1..)?);
        map_exclusive_scan((&early, &early), Product, Sum, &late, scratch)?;
        assert_eq!(late.to_vec()?, Vec::from_iter((0..40).map(|n| 4 * n)));
        Ok(())
    });
}

#[test]
fn compaction_keeps_the_order_and_counts() {
    each_length(|device, values, scratch| {
        let below = Below(1 << 30);
        let expected = Vec::from_iter(values.iter().copied().filter(|&value| below.apply(value)));
        let flags = device.buffer(&Vec::from_iter(values.iter().map(|&value| below.apply(value))))?;
        let (buffer, kept) = (device.buffer(&values)?, device.buffer_zeroed(expected.len())?);
        kept.counter()?.fill(77)?;
        compact(&buffer, &flags, &kept, scratch)?;
        assert!(kept.read_appended()? == expected, "{} values", values.len());
        compact_by(&buffer, below, &buffer, scratch)?;
        assert!(buffer.read_appended()? == expected, "{} values", values.len());
        Ok(())
    });
}

#[test]
fn what_compaction_cannot_fit_is_an_error() {
    each_device(|device| {
        let (values, kept) = (device.buffer(&[5_u32, 0, 6, 7])?, device.buffer_zeroed(2)?);
        compact(&values, &values, &kept, &mut Scratch::new())?;
        assert_eq!(kept.to_vec()?, [5, 6]);
        assert_fails(kept.read_appended(), &["3", "2"]);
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
fn keys_of_64_bits_are_sorted_and_stay_stable() {
    let words = random(1200);
    // Few different halves, so that both decide, and many keys are equal.
    let half = |word: u32| u64::from(word & 0x8010_0001);
    let bits = Vec::from_iter(words.chunks(2).map(|pair| half(pair[0]) << 32 | half(pair[1])));
    let order_by = |compare: fn(u64, u64) -> std::cmp::Ordering| {
        let mut order = Vec::from_iter(0..bits.len() as u32);
        order.sort_by(|&a, &b| compare(bits[a as usize], bits[b as usize]));
        (
            Vec::from_iter(order.iter().map(|&index| bits[index as usize])),
            order,
        )
    };
    each_device(|device| {
        let (scratch, keys) = (&mut Scratch::new(), device.buffer(&bits)?);
        let order = device.buffer(&Vec::from_iter(0..bits.len() as u32))?;
        sort_pairs(&keys.cast::<f64>()?, &order, scratch)?;
        let as_floats = order_by(|a, b| f64::from_bits(a).total_cmp(&f64::from_bits(b)));
        assert!((keys.to_vec()?, order.to_vec()?) == as_floats);
        sort(&keys, scratch)?;
        assert!(keys.to_vec()? == order_by(|a, b| a.cmp(&b)).0);
        sort(&keys.cast::<i64>()?, scratch)?;
        assert!(keys.to_vec()? == order_by(|a, b| a.cast_signed().cmp(&b.cast_signed())).0);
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
        assert_fails(inclusive_scan(&three, Max, &two, scratch), &["3 and 2"]);
        assert_fails(compact(&three, &two, &three, scratch), &["3 and 2"]);
        assert_fails(map_reduce((&three, &two), Product, Sum, scratch), &["3 and 2"]);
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
