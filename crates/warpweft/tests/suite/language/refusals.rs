//! What rustc accepts, but a kernel could not do as the host does. Each is an error with its place.

use std::iter::Sum;
use std::ops::{Deref, Index};

use warpweft::glam::{Vec2, vec2};
use warpweft::{GpuStruct, callable, kernel_closure};

use super::assert_refused;

#[derive(Clone, Copy, GpuStruct)]
struct Pair(u32, u32);

impl Index<usize> for Pair {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &self.1
    }
}

impl Iterator for Pair {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        None
    }
}

impl Sum<Pair> for u16 {
    fn sum<I: Iterator<Item = Pair>>(pairs: I) -> Self {
        pairs.map(|pair| (pair.0 * pair.1) as u16).sum()
    }
}

#[test]
fn mutual_recursion() {
    #[callable]
    fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[callable]
    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1)
    }
    assert_refused(
        &kernel_closure!(|id: u32| assert!(is_even(id))),
        "`is_even` is called from within itself",
    );
}

#[test]
fn an_extension_that_is_named_like_a_builtin() {
    trait Mine {
        fn step(self, edge: f32) -> f32;
    }

    impl Mine for f32 {
        fn step(self, edge: f32) -> f32 {
            f32::from(self >= edge)
        }
    }

    trait Planar {
        fn cross(self, other: Self) -> f32;
    }

    impl Planar for Vec2 {
        fn cross(self, other: Self) -> f32 {
            self.perp_dot(other)
        }
    }
    assert_refused(
        &kernel_closure!(|id: u32| assert!((id as f32).step(1.0) > 0.0)),
        "`FloatExt`",
    );
    assert_refused(
        &kernel_closure!(|id: u32| assert!(vec2(id as f32, 0.0).cross(Vec2::Y) > 0.0)),
        "`cross` of `Vec2`",
    );
}

#[test]
fn an_impl_that_is_not_callable() {
    #[callable]
    trait Weight {
        fn weight(self) -> u32;
    }

    impl Weight for Pair {
        fn weight(self) -> u32 {
            self.1
        }
    }
    assert_refused(
        &kernel_closure!(|id: u32| assert!(Pair(id, 1).weight() > 0)),
        "needs `#[callable]`",
    );
    assert_refused(
        &kernel_closure!(|id: u32| assert!(Pair(id, 1)[0] > 0)),
        "cannot index `Pair`",
    );
}

#[test]
fn iterators_that_cannot_be_paused_or_reversed() {
    let paused = kernel_closure!(|id: u32| {
        let mut numbers = (0..id).flat_map(|n| 0..n);
        assert!(numbers.any(|n| n > 3) && numbers.any(|n| n > 3));
    });
    assert_refused(&paused, "cannot pause");
    let cut = kernel_closure!(|id: u32| assert!((0..id).map(|n| n + 1).take(3).rev().count() > 0));
    assert_refused(&cut, "put `rev` earlier");
}

#[test]
fn an_iterator_that_is_not_callable() {
    assert_refused(
        &kernel_closure!(|id: u32| assert!(Pair(id, 1).count() > 0)),
        "its `impl Iterator`",
    );

    #[derive(GpuStruct)]
    struct Endless;

    #[callable]
    impl Iterator for Endless {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            Some(1)
        }
    }

    impl Endless {
        fn last(self) -> Option<u32> {
            None
        }
    }
    assert_refused(
        &kernel_closure!(|id: u32| assert!(Endless.last() == Some(id))),
        "hides the trait's",
    );
}

#[test]
fn values_that_a_kernel_cannot_hold() {
    let limit = 5_u32;
    assert_refused(
        &kernel_closure!(|id: u32| limit += id),
        "cannot change a constant",
    );
    assert_refused(
        &kernel_closure!(|id: usize| assert!([0; 100_000][id] == 0)),
        "too large",
    );
}

#[test]
fn a_coercion_through_deref() {
    #[derive(Clone, Copy, GpuStruct)]
    struct Labelled(u32, Pair);

    impl Deref for Labelled {
        type Target = Pair;

        fn deref(&self) -> &Pair {
            &self.1
        }
    }

    #[callable]
    fn first(pair: &Pair) -> u32 {
        pair.0
    }

    #[callable]
    fn inner(labelled: &Labelled) -> &Pair {
        labelled
    }
    let labelled = Labelled(1, Pair(2, 3));
    let kernels = [
        kernel_closure!(|id: u32| assert!(first(&labelled) > id)),
        kernel_closure!(|id: u32| assert!(inner(&labelled).0 > id)),
        kernel_closure!(|id: u32| {
            let pair: &Pair = &labelled;
            assert!(pair.0 > id);
        }),
    ];
    for kernel in kernels {
        assert_refused(&kernel, "`Deref` between `Labelled` and `Pair`");
    }
}

#[test]
fn a_sum_of_ones_own() {
    let kernel = kernel_closure!(|id: u32| assert!((0..id).map(|n| Pair(n, 2)).sum::<u16>() > 0));
    assert_refused(&kernel, "use `fold`");
}
