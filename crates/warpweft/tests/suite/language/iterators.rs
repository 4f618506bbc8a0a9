//! A user's own `Iterator`, `IntoIterator` and `Index`, and adaptors that keep state.

use std::iter;
use std::ops::{Index, IndexMut, Range};

use warpweft::Numeric;
use warpweft::prelude::*;

use super::agrees;

/// Depends on every item and on their order.
#[callable]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(7, |hash: u32, item| hash.wrapping_mul(31).wrapping_add(item))
}

#[derive(Clone, Copy, GpuStruct)]
struct Collatz(u32);

#[callable]
impl Iterator for Collatz {
    type Item = u32;

    fn next(&mut self) -> Option<Self::Item> {
        if self.0 <= 1 {
            return None;
        }
        self.0 = if self.0.is_multiple_of(2) {
            self.0 / 2
        } else {
            3 * self.0 + 1
        };
        Some(self.0)
    }
}

#[test]
fn own_iterator() {
    #[callable]
    fn orbit(n: u32) -> [u32; 6] {
        let mut peak = 0;
        for step in Collatz(n) {
            if step == 5 {
                continue;
            }
            if step > 80 {
                break;
            }
            peak = peak.max(step);
        }
        let mut kept = Collatz(n);
        let first = kept.next().unwrap_or(0);
        let early: u32 = kept.by_ref().take(3).sum();
        let later = digest(kept.filter(|step| step % 2 == 1).skip(1).step_by(2));
        let pairs = (0..5).zip(Collatz(n)).map(|(a, b)| a * b);
        [
            peak,
            first,
            early,
            later,
            digest(pairs),
            Collatz(n).max().unwrap_or(9),
        ]
    }
    agrees!(orbit, 0..12);
}

#[test]
fn own_iterator_with_a_stack_and_a_slice() {
    #[derive(GpuStruct)]
    struct Descent<'a, T> {
        heap: &'a [T],
        stack: [u32; 12],
        top: usize,
    }

    #[callable]
    impl<'a, T: Numeric> Iterator for Descent<'a, T> {
        type Item = &'a T;

        fn next(&mut self) -> Option<&'a T> {
            while self.top > 0 {
                self.top -= 1;
                let node = self.stack[self.top];
                if let Some(value) = self.heap.get(node as usize) {
                    self.push(2 * node + 2);
                    self.push(2 * node + 1);
                    return Some(value);
                }
            }
            None
        }
    }

    #[callable]
    impl<T> Descent<'_, T> {
        fn push(&mut self, node: u32) {
            self.stack[self.top] = node;
            self.top += 1;
        }
    }

    #[callable]
    fn descend<T: Numeric>(heap: &[T]) -> impl Iterator<Item = &T> {
        Descent {
            heap,
            stack: [0; 12],
            top: 1,
        }
    }

    #[callable]
    fn preorder(n: usize) -> u32 {
        digest(
            descend(&[3, 1, 4, 1, 5, 9, 2, 6, 5][..n])
                .copied()
                .enumerate()
                .map(|(at, x)| at as u32 + x),
        )
    }
    agrees!(preorder, 0..10);
}

#[test]
fn own_iterator_that_changes_its_references() {
    #[derive(GpuStruct)]
    struct Runs<'a>(&'a [u32]);

    #[callable]
    impl<'a> Iterator for Runs<'a> {
        type Item = &'a [u32];

        fn next(&mut self) -> Option<&'a [u32]> {
            let first = *self.0.first()?;
            let (run, rest) = self
                .0
                .split_at(self.0.iter().take_while(|&&x| x == first).count());
            self.0 = rest;
            Some(run)
        }
    }

    #[derive(GpuStruct)]
    struct Differences<I> {
        inner: I,
        last: u32,
    }

    #[callable]
    impl<I: Iterator<Item = u32>> Iterator for Differences<I> {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            let item = self.inner.next()?;
            Some(item.wrapping_sub(std::mem::replace(&mut self.last, item)))
        }
    }

    #[callable]
    fn runs(n: u32) -> [u32; 3] {
        let numbers = [1, 1, n, n, 2, 3, 3];
        let inner = Runs(&numbers).map(|run| run.len() as u32);
        let (mut a, mut b) = (Runs(&numbers), Runs(&numbers[3..]));
        let chosen = if n > 1 { &mut a } else { &mut b };
        chosen.next();
        [
            digest(Differences { inner, last: 0 }),
            a.count() as u32,
            digest(b.flatten().copied()),
        ]
    }
    agrees!(runs, 0..4);
}

#[derive(Clone, Copy, GpuStruct)]
struct Ring {
    items: [u32; 4],
    length: usize,
}

#[callable]
impl<'a> IntoIterator for &'a Ring {
    type Item = &'a u32;
    type IntoIter = std::slice::Iter<'a, u32>;

    fn into_iter(self) -> Self::IntoIter {
        self.items[..self.length].iter()
    }
}

#[callable]
impl IntoIterator for Ring {
    type Item = u32;
    type IntoIter = Range<u32>;

    fn into_iter(self) -> Range<u32> {
        self.items[0]..self.items[1]
    }
}

#[callable]
impl Index<i32> for Ring {
    type Output = u32;

    fn index(&self, at: i32) -> &Self::Output {
        &self.items[at.rem_euclid(4) as usize]
    }
}

#[callable]
impl IndexMut<i32> for Ring {
    fn index_mut(&mut self, at: i32) -> &mut Self::Output {
        self.length += 1;
        &mut self.items[at.rem_euclid(4) as usize]
    }
}

#[test]
fn own_into_iterator() {
    #[callable]
    fn total(items: impl IntoIterator<Item = u32>) -> u32 {
        items.into_iter().sum()
    }

    #[callable]
    fn walk(n: u32) -> [u32; 4] {
        let ring = Ring {
            items: [n, 4, 5, 6],
            length: 3,
        };
        let mut sum = 0;
        for item in &ring {
            sum += item;
        }
        let rings = [ring; 2];
        [
            sum,
            total(ring),
            digest(rings.iter().flatten().copied()),
            digest(ring.into_iter().chain(ring)),
        ]
    }
    agrees!(walk, 0..6);
}

#[test]
#[allow(
    clippy::toplevel_ref_arg,
    clippy::swap_with_temporary,
    reason = "it is what is tested"
)]
fn own_index() {
    #[callable]
    fn bump(ring: &mut Ring, at: i32) {
        ring[at] += ring[at + 1];
    }

    #[callable]
    fn turn(at: i32) -> ([u32; 4], usize, u32) {
        let mut ring = Ring {
            items: [1, 2, 3, 4],
            length: 0,
        };
        ring[at] = 9;
        bump(&mut ring, at - 1);
        std::mem::swap(&mut ring[2], &mut 8);
        let ref mut first = ring[0];
        *first += 1;
        (ring.items, ring.length, ring[-1].pow(2))
    }
    agrees!(turn, -3..3);
}

#[test]
fn nested_loops() {
    #[callable]
    fn around(centre: IVec2) -> impl Iterator<Item = IVec2> {
        (-1..=1)
            .flat_map(move |y| (-1..=1).map(move |x| centre + ivec2(x, y)))
            .filter(move |&at| at != centre)
    }

    #[callable]
    fn neighbours(n: i32) -> ([u32; 6], [i32; 5]) {
        let cells = || {
            around(ivec2(n, 1))
                .filter(|at| at.x >= 0)
                .map(|at| (at.x + 8 * at.y) as u32)
        };
        let mut found = 0;
        'search: for (number, cell) in cells().enumerate() {
            for bit in 0..3 {
                if number > 1 && cell >> bit == 2 {
                    break 'search;
                }
            }
            found += cell;
        }
        let mut firsts = [-1; 5];
        for (slot, at) in firsts
            .iter_mut()
            .zip(around(IVec2::splat(n)).skip(n.unsigned_abs() as usize * 2))
        {
            *slot = at.x;
        }
        let next = cells().next().unwrap_or(99);
        let odd = cells().position(|cell| cell % 2 == 1).unwrap_or(99) as u32;
        let optional = digest([Some(1), None, Some(n as u32)].into_iter().flatten());
        (
            [
                found,
                next,
                odd,
                digest(cells().take(4).zip(3..).map(|(a, b)| a * b)),
                digest(cells().chain(0..2)),
                optional,
            ],
            firsts,
        )
    }
    agrees!(neighbours, -2..4);
}

#[test]
#[allow(clippy::double_ended_iterator_last, reason = "it is what is tested")]
fn adaptors_that_keep_state() {
    #[callable]
    fn adapted(n: u32) -> [u32; 12] {
        let evens = || (0..n).filter(|x| x % 2 == 0);
        let mut calls = 0;
        let lazy = digest((0..n).inspect(|_| calls += 1).filter(|x| x % 3 > 0).take(2));
        let mut state = n;
        let halves = iter::from_fn(|| {
            state /= 2;
            (state > 0).then_some(state)
        });
        [
            lazy,
            calls,
            digest(halves),
            digest(evens().enumerate().map(|(at, x)| at as u32 * x)),
            digest(evens().chain(iter::once(50)).chain(1..3).rev()),
            digest(
                evens()
                    .zip((0..n).filter(|x| x % 3 == 1).chain(iter::repeat(4)))
                    .map(|(a, b)| a + 9 * b),
            ),
            digest((0..n).map(|x| x * x).skip(2).step_by(3)),
            digest(
                evens()
                    .skip_while(|x| x % 8 < 3)
                    .map_while(|x| 12_u32.checked_sub(x)),
            ),
            digest((1..n).scan(0, |sum, x| {
                *sum += x;
                (*sum < 20).then_some(*sum)
            })),
            digest(iter::successors(Some(n), |&x| (x > 2).then(|| x - 3))),
            evens().last().unwrap_or(99),
            evens().nth(2).unwrap_or(99),
        ]
    }
    agrees!(adapted, 0..16);
}

#[test]
#[allow(clippy::while_let_on_iterator, reason = "it is what is tested")]
fn iterators_in_variables() {
    #[callable]
    fn skip_two(items: &mut impl Iterator<Item = u32>) {
        items.nth(1);
    }

    #[callable]
    fn kept(n: u8) -> [u32; 8] {
        let mut top = 250 + n..=255;
        let mut sum = 0;
        while let Some(x) = top.next() {
            sum += u32::from(x);
        }
        let n = u32::from(n);
        let mut numbers = 0..n + 4;
        let twice = numbers.any(|x| x > 2) && numbers.any(|x| x > 5);
        let table = [5, 6, 7, n, 9, 10, 11];
        let mut items = table.iter().copied();
        skip_two(&mut items);
        let (copy, left) = (items.clone(), items.len() as u32);
        for item in &mut items {
            if item < 5 {
                break;
            }
        }
        let mut low = table.into_iter().take_while(|&x| x > 2);
        let before = low.by_ref().count() as u32;
        [
            sum,
            twice.into(),
            digest(numbers),
            left,
            digest(copy),
            digest(items.rev()),
            before,
            digest(low),
        ]
    }
    agrees!(kept, 0..6);
}

#[test]
fn a_reference_in_a_field_is_replaced_through_a_pointer() {
    #[callable]
    fn advance(n: u32) -> (u32, u32) {
        let mut halves = (&[1, 2, 3][..], &[4, 5, 6][..]);
        let chosen = if n > 0 { &mut halves.0 } else { &mut halves.1 };
        *chosen = &chosen[1..];
        (halves.0[0], halves.1[0])
    }
    agrees!(advance, 0..2);
}

#[test]
fn own_iterator_that_replaces_a_slices() {
    #[derive(GpuStruct)]
    struct Rows<'a> {
        items: &'a [u32],
        lengths: std::slice::Iter<'a, usize>,
        row: std::slice::Iter<'a, u32>,
    }

    #[callable]
    impl Iterator for Rows<'_> {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            loop {
                if let Some(&item) = self.row.next() {
                    return Some(item);
                }
                self.row = self.items[..*self.lengths.next()?].iter();
            }
        }
    }

    #[callable]
    fn walk(n: usize) -> (u32, u32) {
        let (items, lengths) = ([3, 1, 4, n as u32], [2, 0, n]);
        let mut row = items.iter();
        row.next();
        let old = std::mem::replace(&mut row, items[n..].iter());
        (
            digest(Rows {
                items: &items,
                lengths: lengths.iter(),
                row: [].iter(),
            }),
            digest(old.chain(row).copied()),
        )
    }
    agrees!(walk, 0..5);
}
