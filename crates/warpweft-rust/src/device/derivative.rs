//! What a kernel can say about its own derivatives.

use super::intrinsics;
use crate::data::GpuData;

intrinsics! {
    /// `value`, as a constant: no derivative passes through it.
    pub fn detach<T: GpuData>(value: T) -> T { value }

    /// `value`, with the derivative of `surrogate`.
    pub fn with_derivative<T: GpuData>(value: T, surrogate: T) -> T {
        let _ = surrogate;
        value
    }
}
