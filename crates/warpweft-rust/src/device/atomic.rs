//! Updates that no other thread can interrupt, on a number in a buffer or in shared memory.
//!
//! Each update gives the old value. All are relaxed: they order no other access, which is what
//! [`barrier`](super::thread::barrier()) and [`fence`](super::thread::fence()) are for.

use std::mem::replace;

use super::intrinsics;
use crate::number::{Integer, Numeric};

/// A number that can be updated atomically: `u32`, `i32`, `usize`, `u64`, `i64` or `f32`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be updated atomically",
    note = "atomic operations act on `u32`, `i32`, `usize`, `u64`, `i64` and `f32`"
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
    pub fn add<T: Atomic>(place: &mut T, value: T) -> T { replace(place, place.plus(value)) }

    /// Subtracts `value`. Integers wrap.
    pub fn sub<T: Atomic>(place: &mut T, value: T) -> T { replace(place, place.minus(value)) }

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
