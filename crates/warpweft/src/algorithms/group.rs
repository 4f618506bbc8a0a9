//! What the threads of one group compute together.
//!
//! A *warp* here is 32 threads with consecutive local indices. With `WARPS`, it is also a subgroup, and so
//! can exchange values without waiting for the rest of the group.

use crate::prelude::*;
use crate::{DeviceKind, Numeric};

/// The threads of a group.
pub const THREADS: usize = 256;

/// The threads of a warp.
pub const LANES: usize = 32;

/// Whether a device's subgroups are warps. The graphics APIs promise neither their size nor their order.
pub fn has_warps(device: &Device) -> bool {
    let info = device.info();
    let keeps_order = matches!(
        info.kind,
        DeviceKind::Cuda | DeviceKind::Cpu | DeviceKind::Checked
    );
    keeps_order && info.limits.subgroup_size as usize == LANES
}

/// Waits for at least the other threads of the warp.
#[callable]
pub fn warp_barrier<const WARPS: bool>() {
    if WARPS { subgroup::barrier() } else { barrier() }
}

/// The sum of `value` over the warps before this one, and over all. That of a warp is its last lane's.
///
/// `sums` is shared memory with an element for each warp. It is in use until the group's next barrier.
#[callable]
pub fn across_warps<T: Numeric>(value: T, sums: &mut [T]) -> (T, T) {
    let own = local_index();
    if own % LANES == LANES - 1 {
        sums[own / LANES] = value;
    }
    barrier();
    let (mut before, mut total) = (T::ZERO, T::ZERO);
    for (warp, &sum) in sums[..THREADS / LANES].iter().enumerate() {
        before = if warp == own / LANES { total } else { before };
        total = total.plus(sum);
    }
    (before, total)
}

/// The sum of `value` over the threads before this one, and over the whole group.
///
/// `sums` is shared memory with an element for each thread. It is in use until the group's next barrier.
#[callable]
pub fn prefix_and_total<T: Numeric, const WARPS: bool>(value: T, sums: &mut [T]) -> (T, T) {
    let own = local_index();
    if WARPS {
        let in_warp = subgroup::exclusive_sum(value);
        let (before, total) = across_warps(in_warp.plus(value), sums);
        return (before.plus(in_warp), total);
    }
    let mut sum = value;
    for level in 0..THREADS.ilog2() {
        sums[own] = sum;
        barrier();
        if own >= 1 << level {
            sum = sums[own - (1 << level)].plus(sum);
        }
        barrier();
    }
    sums[own] = sum;
    barrier();
    (if own == 0 { T::ZERO } else { sums[own - 1] }, sums[THREADS - 1])
}
