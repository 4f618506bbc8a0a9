//! Updates that no other thread can interrupt, on a number in a buffer or in shared memory.
//!
//! Each update gives the old value. All are relaxed: they order no other access, which is what
//! [`barrier`](super::thread::barrier()) and [`fence`](super::thread::fence()) are for.

use std::mem::replace;
use std::ops::{Add, Sub};

use glam::*;
#[cfg(feature = "num-complex")]
use num_complex::{Complex32, Complex64};

use super::intrinsics;
use crate::data::GpuData;
use crate::number::{Integer, Numeric};

/// A number that can be updated atomically: `u32`, `i32`, `usize`, `u64`, `i64`, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be updated atomically",
    note = "atomic operations act on `u32`, `i32`, `usize`, `u64`, `i64`, `f32` and `f64`"
)]
pub trait Atomic: Numeric {}

/// An integer that can be updated atomically.
pub trait AtomicInteger: Atomic + Integer {}

impl<T: Atomic + Integer> AtomicInteger for T {}

impl Atomic for u32 {}
impl Atomic for i32 {}
impl Atomic for usize {}
impl Atomic for u64 {}
impl Atomic for i64 {}
impl Atomic for f32 {}
impl Atomic for f64 {}

/// What [`add`](add()) and [`sub`](sub()) take: an [`Atomic`] number, or one of glam's vectors or matrices of them.
///
/// Each component is updated on its own. So every sum comes out right, but the old value that a thread gets may
/// hold only a part of what another has added.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be added to atomically",
    note = "`atomic::add` acts on `u32`, `i32`, `usize`, `u64`, `i64`, `f32`, `f64`, and their vectors and matrices"
)]
pub trait AtomicSum: GpuData {
    #[doc(hidden)]
    fn sum(self, other: Self) -> Self;

    #[doc(hidden)]
    fn difference(self, other: Self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Atomic> AtomicSum for T {
    fn sum(self, other: Self) -> Self {
        self.plus(other)
    }

    fn difference(self, other: Self) -> Self {
        self.minus(other)
    }
}

macro_rules! sums {
    ($($add:ident $sub:ident: $($ty:ident)*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl AtomicSum for $ty {
            fn sum(self, other: Self) -> Self {
                self.$add(other)
            }

            fn difference(self, other: Self) -> Self {
                self.$sub(other)
            }
        }
    )*)*};
}

sums! {
    add sub: Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 Mat2 Mat3 Mat3A Mat4 DMat2 DMat3 DMat4;
    wrapping_add wrapping_sub: IVec2 IVec3 IVec4 UVec2 UVec3 UVec4 I64Vec2 I64Vec3 I64Vec4 U64Vec2 U64Vec3 U64Vec4;
}

#[cfg(feature = "num-complex")]
sums!(add sub: Complex32 Complex64;);

intrinsics! {
    /// Reads a number that other threads may be writing.
    pub fn load<T: Atomic>(place: &T) -> T { *place }

    /// Writes a number that other threads may be reading.
    pub fn store<T: Atomic>(place: &mut T, value: T) -> () { *place = value }

    /// Writes `value`.
    pub fn swap<T: Atomic>(place: &mut T, value: T) -> T { replace(place, value) }

    /// Writes `new` if `place` holds the same bits as `expected`.
    pub fn compare_exchange<T: Atomic>(place: &mut T, expected: T, new: T) -> T {
        let is_expected = crate::data::encode(&[*place]) == crate::data::encode(&[expected]);
        replace(place, if is_expected { new } else { *place })
    }

    /// Adds `value`. Integers wrap.
    pub fn add<T: AtomicSum>(place: &mut T, value: T) -> T { replace(place, place.sum(value)) }

    /// Subtracts `value`. Integers wrap.
    pub fn sub<T: AtomicSum>(place: &mut T, value: T) -> T { replace(place, place.difference(value)) }

    /// Keeps the lesser of the two.
    pub fn min<T: Atomic>(place: &mut T, value: T) -> T { replace(place, place.lesser(value)) }

    /// Keeps the greater of the two.
    pub fn max<T: Atomic>(place: &mut T, value: T) -> T { replace(place, place.greater(value)) }

    /// `*place &= value`.
    pub fn and<T: AtomicInteger>(place: &mut T, value: T) -> T { replace(place, *place & value) }

    /// `*place |= value`.
    pub fn or<T: AtomicInteger>(place: &mut T, value: T) -> T { replace(place, *place | value) }

    /// `*place ^= value`.
    pub fn xor<T: AtomicInteger>(place: &mut T, value: T) -> T { replace(place, *place ^ value) }
}
