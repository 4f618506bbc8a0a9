//! Searching and sorting within a thread.

use std::cmp::Ordering;

use warpweft::prelude::*;

use super::agrees;

#[test]
fn searches() {
    #[callable]
    fn search((wanted, length): (u32, usize)) -> (usize, [Result<usize, usize>; 3], bool) {
        let sorted = &[1, 3, 3, 3, 4, 7, 7, 9][..length];
        let found = [
            sorted.binary_search(&wanted),
            sorted.binary_search_by(|&n| (n as f32).total_cmp(&(wanted as f32 + 0.5))),
            sorted.binary_search_by_key(&(wanted / 2, true), |n| (n / 2, n % 2 == 1)),
        ];
        (
            sorted.partition_point(|&n| n < wanted),
            found,
            sorted.contains(&wanted),
        )
    }
    agrees!(
        search,
        (0..11).flat_map(|wanted| (0..9).map(move |length| (wanted, length)))
    );
}

#[test]
fn sorts() {
    #[callable]
    fn sort(seed: u32) -> ([[u32; 7]; 3], [Vec2; 7]) {
        let numbers: [u32; 7] = std::array::from_fn(|index| (seed + 3 * index as u32).pow(2) % 11);
        let [mut plain, mut by_key, mut part] = [numbers; 3];
        plain.sort();
        by_key.sort_by_key(|n| (n % 3, n / 8));
        part[seed as usize % 8..].sort_unstable_by(|a, b| b.cmp(a));
        part[..seed as usize % 6].reverse();
        let mut points = numbers.map(|n| vec2((n % 4) as f32, n as f32));
        points.sort_by(|a, b| a.x.partial_cmp(&b.x).unwrap());
        ([plain, by_key, part], points)
    }
    agrees!(sort, 0..16);
}

#[test]
fn extremes_of_tuples() {
    type Placed = (i32, usize);

    #[callable]
    fn extremes(seed: u32) -> ([Option<Placed>; 2], [Option<usize>; 2]) {
        let numbers: [i32; 7] = std::array::from_fn(|index| (seed as i32 + 3 * index as i32).pow(2) % 11 - 5);
        let numbers = &numbers[seed as usize % 8..];
        let pairs = || numbers.iter().copied().zip(0_usize..);
        let least = numbers.iter().enumerate().min_by_key(|&(_, n)| (n % 2 == 0, n));
        let greatest = numbers.iter().enumerate().max_by_key(|&(_, n)| [n / 4, -n]);
        (
            [pairs().min(), pairs().max()],
            [least.map(|it| it.0), greatest.map(|it| it.0)],
        )
    }
    agrees!(extremes, 0..16);
}

#[test]
fn orderings_are_chained_and_reversed() {
    #[callable]
    fn order((a, b): (IVec2, IVec2)) -> ([bool; 6], [i32; 2]) {
        let first = a.x.cmp(&b.x);
        let both = [
            first.then(a.y.cmp(&b.y)),
            first.then_with(|| a.y.cmp(&b.y)).reverse(),
        ];
        (
            [
                first.is_lt(),
                first.is_le(),
                first.is_eq(),
                first.is_ne(),
                first.is_ge(),
                first.is_gt(),
            ],
            both.map(|it| i32::from(it == Ordering::Greater) - i32::from(it == Ordering::Less)),
        )
    }
    agrees!(order, (0..9).map(|n| (ivec2(n % 3, n / 3), IVec2::ONE)));
}
