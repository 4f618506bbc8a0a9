//! What rustc accepts, but a kernel could not do as the host does. Each is an error with its place.

use std::ops::Index;

use warpweft::glam::{Vec2, vec2};
use warpweft::{GpuStruct, Kernel, Target, callable, kernel_closure};

use crate::harness::assert_fails;

#[track_caller]
fn assert_refused(kernel: &Kernel, cause: &str) {
    assert_fails(kernel.emit(Target::Ir), &["refusals.rs:", cause]);
}

#[derive(Clone, Copy, GpuStruct)]
struct Pair(u32, u32);

impl Pair {
    fn total(&self) -> u32 {
        self.0
    }
}

impl Index<usize> for Pair {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &self.1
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
fn a_method_that_the_host_would_not_call() {
    #[callable]
    trait Total {
        fn total(&self) -> u32;
    }

    #[callable]
    impl Total for Pair {
        fn total(&self) -> u32 {
            self.0 + self.1
        }
    }
    assert_ne!(Pair(1, 2).total(), Total::total(&Pair(1, 2)));
    assert_refused(
        &kernel_closure!(|id: u32| assert!(Pair(id, 2).total() > 0)),
        "hides the trait's",
    );
    assert!(
        kernel_closure!(|id: u32| assert!(<Pair as Total>::total(&Pair(id, 2)) > 0))
            .emit(Target::Ir)
            .is_ok()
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
fn iterators_that_keep_state() {
    let kept = kernel_closure!(|id: u32| {
        let mut numbers = 0..id;
        assert!(numbers.any(|n| n > 3) && numbers.any(|n| n > 3));
    });
    assert_refused(&kept, "kept in a variable");
    let lent = kernel_closure!(|id: u32| {
        let mut numbers = 0..id;
        assert!((&mut numbers).take(2).count() <= numbers.count());
    });
    assert_refused(&lent, "through a reference");
    let late = kernel_closure!(|id: u32| assert!((0..id).filter(|&n| n > 2).skip(1).count() > 0));
    assert_refused(&late, "`skip` has to come before");
    let cut = kernel_closure!(|id: u32| assert!((0..id).map(|n| n + 1).take(3).rev().count() > 0));
    assert_refused(&cut, "`rev` has to come before");
}

#[test]
fn values_that_a_kernel_cannot_hold() {
    let limit = 5_u32;
    assert_refused(
        &kernel_closure!(|id: u32| limit += id),
        "cannot change a constant",
    );
    assert_refused(
        &kernel_closure!(|id: usize| assert!(id < 5_000_000_000)),
        "`usize` and `isize` have 32 bits",
    );
    assert_refused(
        &kernel_closure!(|id: usize| assert!([0; 100_000][id] == 0)),
        "too large",
    );
}
