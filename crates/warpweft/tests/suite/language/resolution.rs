//! Two methods of one name. A kernel calls the one that the host calls, or is refused.

use warpweft::Numeric;
use warpweft::prelude::*;

use super::{agrees, assert_refused};

const HIDDEN: &str = "hides the trait's";
const UNKNOWN: &str = "cannot tell";

#[callable]
trait Measure: Copy {
    fn plain(&self) -> u32;

    fn generic(&self, change: impl Fn(u32) -> u32) -> u32;

    fn defaulted(&self) -> u32 {
        self.plain() + 1
    }

    fn generic_default<const STEP: u32>(&self) -> u32 {
        self.plain() + STEP
    }

    fn inferred_default<T: Numeric>(&self, number: T) -> T {
        number + number
    }
}

#[callable]
trait Scale<T> {
    fn scale(&self, factor: T) -> T;
}

#[derive(Clone, Copy, GpuStruct)]
struct Open(u32);

#[derive(Clone, Copy, GpuStruct)]
struct Hidden(u32);

#[derive(Clone, Copy, GpuStruct)]
struct OpenBox<T>(u32, T);

#[derive(Clone, Copy, GpuStruct)]
struct HiddenBox<T>(u32, T);

macro_rules! implement {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[callable]
        impl<$($generics)*> Measure for $ty {
            fn plain(&self) -> u32 {
                self.0
            }

            fn generic(&self, change: impl Fn(u32) -> u32) -> u32 {
                change(self.0)
            }
        }

        #[callable]
        impl<Factor: Numeric, $($generics)*> Scale<Factor> for $ty {
            fn scale(&self, factor: Factor) -> Factor {
                factor + factor
            }
        }
    )*};
}

implement! {
    [] Open;
    [] Hidden;
    [T: Copy] OpenBox<T>;
    [T: Copy] HiddenBox<T>;
}

macro_rules! hide {
    ($($ty:ty),*) => {$(
        #[allow(dead_code, reason = "only kernels that are refused call these")]
        impl $ty {
            fn plain(&self) -> u32 {
                0
            }

            fn defaulted(&self) -> u32 {
                0
            }

            fn scale(&self, _: u32) -> u32 {
                0
            }
        }
    )*};
}

hide!(Hidden, HiddenBox<u8>);

#[allow(dead_code, reason = "only kernels that are refused call these")]
impl Hidden {
    fn generic(&self, change: impl Fn(u32) -> u32) -> u32 {
        change(0)
    }

    fn inferred_default(&self, number: u32) -> u32 {
        number
    }
}

#[test]
fn a_method_without_a_namesake_is_called() {
    #[callable]
    fn measure(n: u32) -> [[u32; 5]; 2] {
        let (open, boxed) = (Open(n), OpenBox(n, 0.5_f32));
        [
            [
                open.plain(),
                open.generic(|n| n * 3),
                open.defaulted(),
                open.generic_default::<5>(),
                open.scale(n),
            ],
            [
                boxed.plain(),
                boxed.generic(|n| n * 3),
                boxed.defaulted(),
                <OpenBox<f32> as Measure>::generic_default::<5>(&boxed),
                boxed.scale(n),
            ],
        ]
    }
    agrees!(measure, 0..3);
}

#[test]
fn a_hidden_method_is_called_by_its_trait_or_a_bound() {
    #[callable]
    fn by_bound(value: impl Measure) -> u32 {
        value.defaulted() + value.generic_default::<2>() + value.inferred_default(1)
    }

    #[callable]
    fn measure(n: u32) -> [u32; 3] {
        [
            <Hidden as Measure>::plain(&Hidden(n)),
            by_bound(Hidden(n)),
            by_bound(HiddenBox(n, 0_u8)),
        ]
    }
    agrees!(measure, 0..3);
}

#[test]
fn an_inherent_method_hides_any_kind_of_trait_method() {
    let (value, boxed) = (Hidden(1), HiddenBox(1, 0_u8));
    let kernels = [
        kernel_closure!(|id: u32| assert!(value.plain() > id)),
        kernel_closure!(|id: u32| assert!(Hidden::plain(&value) > id)),
        kernel_closure!(|id: u32| assert!(value.generic(|n| n) > id)),
        kernel_closure!(|id: u32| assert!(value.defaulted() > id)),
        kernel_closure!(|id: u32| assert!(value.inferred_default(id) > id)),
        kernel_closure!(|id: u32| assert!(value.scale(id) > id)),
        kernel_closure!(|id: u32| assert!(boxed.plain() > id)),
        kernel_closure!(|id: u32| assert!(boxed.defaulted() > id)),
        kernel_closure!(|id: u32| assert!(boxed.scale(id) > id)),
    ];
    for kernel in kernels {
        assert_refused(&kernel, HIDDEN);
    }
    assert_refused(
        &kernel_closure!(|id: u32| assert!(boxed.generic_default::<1>() > id)),
        UNKNOWN,
    );
}

#[test]
fn an_impl_for_every_type_is_checked_on_numbers() {
    #[callable]
    trait Root: Copy {
        fn isqrt(self) -> Self;
    }

    #[callable]
    impl<T: Copy> Root for T {
        fn isqrt(self) -> Self {
            self
        }
    }

    #[callable]
    fn of_floats(x: f32) -> (f32, Vec2) {
        (x.isqrt(), Vec2::splat(x).isqrt())
    }
    agrees!(of_floats, [9.0]);
    assert_refused(
        &kernel_closure!(|id: u32| assert!(id.isqrt() > 0)),
        "`isqrt` of `u32`",
    );
    assert_refused(
        &kernel_closure!(|id: u32| assert!(Open(id).isqrt().0 > 0)),
        UNKNOWN,
    );
}

#[test]
fn two_traits_may_share_a_name() {
    #[callable]
    trait Blend {
        fn lerp(self, other: Self, t: f32) -> Self;
    }

    #[callable]
    impl Blend for f32 {
        fn lerp(self, other: Self, t: f32) -> Self {
            if t < 0.5 { self } else { other }
        }
    }

    #[callable]
    fn blend(t: f32) -> f32 {
        <f32 as Blend>::lerp(1.0, 2.0, t)
    }
    agrees!(blend, [0.25, 0.75]);
}

#[test]
fn a_trait_may_repeat_a_method_of_glam() {
    mod generic {
        use warpweft::prelude::*;

        #[callable]
        pub trait Dot {
            fn dot(self, other: Self) -> f32;
        }

        #[callable]
        impl Dot for Vec2 {
            fn dot(self, other: Self) -> f32 {
                Vec2::dot(self, other) + 1.0
            }
        }
    }

    #[callable]
    fn without_the_trait(x: f32) -> f32 {
        vec2(x, 1.0).dot(Vec2::ONE)
    }
    agrees!(without_the_trait, [2.0]);

    #[callable]
    fn by_the_trait(x: f32) -> f32 {
        <Vec2 as generic::Dot>::dot(Vec2::X, Vec2::splat(x))
    }
    agrees!(by_the_trait, [2.0]);
}

#[test]
fn a_number_of_no_settled_type_has_its_methods() {
    #[callable]
    fn unsettled(n: u32) -> (u32, f32) {
        (
            (0..3).filter(|&step| step.max(1) > 1).count() as u32 + n,
            0.5.lerp(1.5, 0.5) as f32,
        )
    }
    agrees!(unsettled, 0..2);
}

#[test]
fn an_extension_that_other_types_have_built_in() {
    #[allow(clippy::wrong_self_convention, reason = "it is glam's name")]
    trait Mine: Sized {
        fn signum(self) -> Self {
            self
        }

        fn as_vec2(self) -> Self {
            self
        }

        fn from_translation(_: Vec2) -> Mat2 {
            Mat2::ZERO
        }
    }

    impl Mine for u32 {}
    impl Mine for Vec2 {}
    impl Mine for Mat2 {}

    let kernels = [
        kernel_closure!(|id: u32| assert!(id.signum() > 0)),
        kernel_closure!(|_: u32| assert!(Vec2::X.as_vec2().x > 0.0)),
        kernel_closure!(|_: u32| assert!(Mat2::from_translation(Vec2::X).is_nan())),
    ];
    for kernel in kernels {
        assert_refused(&kernel, "comes from a trait that needs `#[callable]`");
    }
}

mod areas {
    use warpweft::prelude::*;

    #[derive(Clone, Copy, GpuStruct)]
    pub struct Square(pub u32);

    #[derive(Clone, Copy, GpuStruct)]
    pub struct Tile(pub u32);

    #[callable]
    pub trait Extent {
        fn area(&self) -> u32;

        fn perimeter(&self) -> u32;

        fn volume(&self) -> u32 {
            0
        }
    }

    #[derive(Clone, Copy, GpuStruct)]
    pub struct Plot(pub u32);

    #[callable]
    impl Extent for Plot {
        fn area(&self) -> u32 {
            self.0 * self.0
        }

        fn perimeter(&self) -> u32 {
            4 * self.0
        }
    }

    #[callable]
    impl Extent for Tile {
        fn area(&self) -> u32 {
            self.0 * self.0
        }

        fn perimeter(&self) -> u32 {
            4 * self.0
        }
    }

    #[callable]
    impl Extent for Square {
        fn area(&self) -> u32 {
            self.0 * self.0
        }

        fn perimeter(&self) -> u32 {
            4 * self.0
        }
    }
}

#[path = "elsewhere/by_path.rs"]
mod in_another_file;

#[path = "elsewhere/folder"]
mod in_another_folder {
    mod inside;
}

mod with_private_methods {
    use warpweft::prelude::*;

    use super::areas::{Extent, Square};
    use super::{agrees, assert_refused};

    impl Square {
        fn area(&self) -> u32 {
            1
        }

        fn volume(&self) -> u32 {
            2
        }
    }

    #[test]
    fn a_method_that_is_private_to_the_caller_hides_the_traits() {
        assert_eq!((Square(3).area(), Square(3).volume()), (1, 2));
        let kernels = [
            kernel_closure!(|id: u32| assert!(Square(id).area() > 0)),
            kernel_closure!(|id: u32| assert!(Square(id).volume() > 0)),
            kernel_closure!(|id: u32| assert!([Square(id)].iter().map(Square::area).count() > 0)),
        ];
        for kernel in kernels {
            assert_refused(&kernel, "the private `");
        }

        #[callable]
        fn unhidden(n: u32) -> (u32, u32) {
            (Square(n).perimeter(), <Square as Extent>::area(&Square(n)))
        }
        agrees!(unhidden, 0..4);
    }
}

#[test]
fn a_private_method_hides_nothing_outside_its_module() {
    use areas::{Extent, Square};

    #[callable]
    fn area(n: u32) -> u32 {
        Square(n).area() + Square(n).volume()
    }
    agrees!(area, 0..4);
}

#[test]
fn a_method_is_called_through_references() {
    #[derive(Clone, Copy, GpuStruct)]
    struct Celsius(f32);

    #[callable]
    impl From<Celsius> for f32 {
        fn from(degrees: Celsius) -> Self {
            degrees.0 + 273.0
        }
    }

    #[callable]
    #[allow(
        clippy::needless_borrow,
        clippy::unnecessary_mut_passed,
        reason = "they are what is tested"
    )]
    fn borrowed(n: u32) -> (u32, u32, i32, f32) {
        let mut open = Open(n);
        let measures = (&&open).plain() + (&&&open).defaulted() + (&mut &mut open).plain();
        let order = (&&n).cmp(&&2) as i32;
        (measures, (&&&n).count_ones(), order, Celsius(n as f32).into())
    }
    agrees!(borrowed, 0..4);
}
