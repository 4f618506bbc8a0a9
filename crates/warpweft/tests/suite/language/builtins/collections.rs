//! The methods of slices, iterators and `Option` that the tests of control flow and data leave out.

use super::{EXACT, compare, triples};

const ARRAYS: [([i32; 5], usize); 4] = [
    ([3, -1, 4, -1, 5], 0),
    ([3, -1, 4, -1, 5], 2),
    ([0, 9, i32::MIN, 7, 7], 3),
    ([2, 7, 1, 8, 2], 5),
];

#[test]
fn slices() {
    compare!(ARRAYS, EXACT, |values, n|
        (values[..n].len(), values[..n].is_empty(), values.as_slice().len());
        (values[..n].first().copied(), values[..n].last().cloned(), values.get(n).copied());
        (values.get(n..n + 2).map(|pair| pair[1]), values.get(..=n).map(|start| start.len()));
        (values.split_at(n).0.len(), values.split_at(n).1.first().copied());
        values.chunks_exact(n.max(1)).fold(0, |hash, chunk| (hash * 3) ^ (chunk[chunk.len() - 1] >> 8));
    );
}

#[test]
fn mutable_slices() {
    compare!(ARRAYS, EXACT, |values, n|
        {
            let mut values = values;
            let (front, back) = values.as_mut_slice().split_at_mut(n);
            if let (Some(last), Some(first)) = (front.last_mut(), back.first_mut()) {
                std::mem::swap(last, first);
            }
            if let Some(value) = values.get_mut(n + 1) {
                *value = 100;
            }
            values
        };
        {
            let mut values = values;
            values.chunks_mut(n.max(1)).for_each(|chunk| chunk[0] = chunk.len() as i32);
            values.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1));
            values
        };
    );
}

#[test]
fn iterators() {
    compare!(ARRAYS, EXACT, |values, n|
        (values[..n].iter().cloned().reduce(i32::wrapping_sub), values.iter().skip(n).len(), (2..n).len());
        values[n..].iter().find_map(|&value| (value > 3).then_some(value - 3));
        (std::cmp::min(values[0], values[1]), std::mem::replace(&mut [n; 2][1], 0), (..=3).contains(&n));
    );
}

#[test]
fn options() {
    compare!(triples(&[None, Some(0_u32), Some(7)]), EXACT, |a, b, c|
        (a.is_some(), a.is_none(), a == b, a.or_else(|| b.filter(|&b| b > 0)));
        (a.map_or_else(|| b.unwrap_or(1), |a| a + c.unwrap_or(2)), a.as_ref().cloned());
    );
}
