//! Exchanges among the threads of a subgroup, which needs neither memory nor a barrier.
//!
//! A subgroup is [`size`](size()) threads with consecutive local indices: 32 on the `cuda`, `cpu` and
//! `checked` devices. Only its *active* threads take part: those that have come the same way to the call.

use super::intrinsics;
use crate::data::GpuData;
use crate::number::{Integer, Numeric};

intrinsics! {
    /// The number of threads in a whole subgroup.
    pub fn size() -> u32 { 1 }

    /// The thread's place in its subgroup.
    pub fn lane() -> u32 { 0 }

    /// The subgroup's place in its group.
    pub fn id() -> u32 { 0 }

    /// Whether this is the active thread with the lowest lane.
    pub fn is_first() -> bool { true }

    /// Waits for the other active threads, after which each sees what the others have written.
    pub fn barrier() -> () {}

    /// Whether `condition` holds in any active thread.
    pub fn any(condition: bool) -> bool { condition }

    /// Whether `condition` holds in every active thread.
    pub fn all(condition: bool) -> bool { condition }

    /// A bit for each lane, set where `condition` holds.
    pub fn ballot(condition: bool) -> u64 { condition.into() }

    /// `value` as the first active thread holds it.
    pub fn broadcast_first<T: GpuData>(value: T) -> T { value }

    /// `value` as the thread in `lane` holds it, or zeros if that thread is not active.
    pub fn shuffle<T: GpuData>(value: T, lane: u32) -> T {
        if lane == 0 { value } else { T::read_device_bytes(&vec![0; T::FOOTPRINT.size]).unwrap_or(value) }
    }

    /// The sum over the active threads.
    pub fn sum<T: Numeric>(value: T) -> T { value }

    /// The product over the active threads.
    pub fn product<T: Numeric>(value: T) -> T { value }

    /// The least value among the active threads.
    pub fn min<T: Numeric>(value: T) -> T { value }

    /// The greatest value among the active threads.
    pub fn max<T: Numeric>(value: T) -> T { value }

    /// The bits that are set in every active thread.
    pub fn and<T: Integer>(value: T) -> T { value }

    /// The bits that are set in any active thread.
    pub fn or<T: Integer>(value: T) -> T { value }

    /// The bits that are set in an odd number of active threads.
    pub fn xor<T: Integer>(value: T) -> T { value }

    /// The sum over the active threads up to and including this one.
    pub fn inclusive_sum<T: Numeric>(value: T) -> T { value }

    /// The sum over the active threads before this one.
    pub fn exclusive_sum<T: Numeric>(value: T) -> T {
        let _ = value;
        T::ZERO
    }

    /// The product over the active threads up to and including this one.
    pub fn inclusive_product<T: Numeric>(value: T) -> T { value }

    /// The product over the active threads before this one.
    pub fn exclusive_product<T: Numeric>(value: T) -> T {
        let _ = value;
        T::ONE
    }
}

intrinsics! {
    /// The row of the thread's elements of a matrix, and the column of the first.
    #[doc(hidden)]
    pub fn matrix_place() -> [u32; 2] { [0, 0] }

    /// The thread's elements of `a * b + c`.
    #[doc(hidden)]
    pub fn multiply_matrices(a: [f32; 2], b: [f32; 2], c: [f32; 2]) -> [f32; 2] {
        [a[0].mul_add(b[0], c[0]), a[0].mul_add(b[1], c[1])]
    }
}
