//! What a kernel may assume about the sizes that its launches give it.

/// The bounds that sizes are rounded up to: two of the first can be multiplied in 32 bits, and the second leaves
/// room for sums and small factors. There are few, since a kernel is compiled again for each.
const TIERS: [u32; 2] = [1 << 15, 1 << 28];

/// Upper bounds on a launch's sizes. With them, most arithmetic on 64-bit sizes can be done in 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InputBounds {
    /// On the threads along each axis of the grid.
    pub threads: Option<u32>,
    /// On the magnitude of each [`SizeArgument`].
    pub arguments: Option<u32>,
    /// The whole grid, in a kernel that is compiled for [one alone](crate::passes::FixedSizes).
    pub exact_threads: Option<[u32; 3]>,
}

/// A 64-bit integer among the uniform bytes that is likely to be small, such as a `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SizeArgument {
    pub offset: u32,
    pub is_signed: bool,
}

impl InputBounds {
    /// The bound for a grid of `threads`. One of a single row has no two ids to multiply.
    pub fn on_threads(threads: [u32; 3]) -> Option<u32> {
        let tiers = &TIERS[usize::from(threads[1..] == [1, 1])..];
        let holds = |&bound: &u32| threads.iter().all(|&count| count <= bound);
        tiers.iter().copied().find(holds)
    }

    /// The bound for `arguments`, which lie in `uniforms`.
    pub fn on_arguments(arguments: &[SizeArgument], uniforms: &[u8]) -> Option<u32> {
        let magnitude = |argument: &SizeArgument| {
            let bits: u64 = bytemuck::pod_read_unaligned(&uniforms[argument.offset as usize..][..8]);
            match argument.is_signed {
                true => bits.cast_signed().unsigned_abs(),
                false => bits,
            }
        };
        let greatest = arguments.iter().map(magnitude).max()?;
        TIERS.into_iter().find(|&bound| greatest <= bound.into())
    }
}
