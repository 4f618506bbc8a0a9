//! Kernels that search and sort.

use super::{Scale, UNIT, words};
use crate::suite::Class::{Cooperative, Divergent};
use crate::suite::Number::Integer;
use crate::suite::{Case, Contents, Dice, Role, Tolerance};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        hash_lookup(size([1 << 24, 1 << 21, 512])),
        kd_nearest(size([1 << 20, 1 << 17, 256])),
        block_sort(size([1 << 24, 1 << 20, 1024])),
    ]
}

/// The table is half full, and holds half of the keys that are asked for.
fn hash_lookup(count: u32) -> Case {
    let (capacity, stored) = (count / 4, count / 8);
    let hash = |key: u32| {
        let key = (key ^ key >> 16).wrapping_mul(0x85eb_ca6b);
        let key = (key ^ key >> 13).wrapping_mul(0xc2b2_ae35);
        key ^ key >> 16
    };
    let table = Contents::made(move || {
        let mut slots = vec![[0; 2]; capacity as usize];
        for key in 1..=stored {
            let mut index = hash(key) % capacity;
            while slots[index as usize][0] != 0 {
                index = (index + 1) % capacity;
            }
            slots[index as usize] = [key, 3 * key];
        }
        slots.into_flattened()
    });
    let keys = Contents::records(count, move |_, dice| 1 + dice.below(2 * stored));
    Case::new(shader!(hash_lookup.compute), Divergent, &[count])
        .given("Table", words(2 * capacity), table)
        .given("Keys", words(count), keys)
        .writing("Values", words(count))
        .constant("Capacity", Integer(capacity))
        .constant("Count", Integer(count))
}

fn kd_nearest(count: u32) -> Case {
    // Each point lies in the box that its ancestors leave it, and splits that near the middle.
    let points = Contents::records(count - 1, move |node, _| {
        let (path, depth) = (node + 1, (node + 1).ilog2());
        let (mut low, mut high, mut point) = ([0.0f32; 3], [1.0f32; 3], [0.0f32; 3]);
        for level in 0..=depth {
            let (axis, mut dice) = (level as usize % 3, Dice::new(count + (path >> (depth - level))));
            let mut shares: [f32; 3] = dice.floats(0.0, 1.0);
            shares[axis] = dice.between(0.4, 0.6);
            point = std::array::from_fn(|k| low[k] + (high[k] - low[k]) * shares[k]);
            let goes_right = level < depth && path >> (depth - level - 1) & 1 == 1;
            let bound = if goes_right { &mut low } else { &mut high };
            bound[axis] = point[axis];
        }
        point
    });
    Case::new(shader!(kd_nearest.metal), Divergent, &[count])
        .given("points", words(3 * (count - 1)), points)
        .given("queries", words(3 * count), UNIT)
        .writing("distances", words(count))
        .constant("count", Integer(count - 1))
        .within(Tolerance::Floats(1e-6))
}

fn block_sort(count: u32) -> Case {
    Case::new(shader!(block_sort.compute), Cooperative, &[count])
        .in_groups_of([512, 1, 1])
        .with("Keys", words(count), Contents::RandomBits, Role::Updated)
}
