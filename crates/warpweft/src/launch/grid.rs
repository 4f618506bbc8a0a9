//! Which threads a launch runs.

use std::ops::Range;

use glam::{IVec2, IVec3, USizeVec2, USizeVec3, UVec2, UVec3};
use warpweft_backend::Threads;

use super::check_device;
use crate::error::{Error, Result};
use crate::resource::Resource;
use crate::{Buffer, Device, GpuData};

mod sealed {
    /// Up to three numbers, wide enough that none is cut before it is checked.
    pub trait Axes: Copy {
        fn axes(self) -> [Option<i128>; 3];
    }

    pub trait Integer: Copy {
        fn widen(self) -> i128;
    }
}

use sealed::{Axes, Integer};

/// One, two or three counts or coordinates: an integer, or a tuple, array or glam vector of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not one, two or three integers",
    note = "use `count`, `(width, height)`, `[x, y, z]` or one of glam's integer vectors"
)]
pub trait Dimensions: Axes {
    /// How many numbers there are.
    fn axis_count(self) -> usize {
        self.axes().iter().flatten().count()
    }

    /// The numbers as a size, with 1 for each that is left out. It is an error if one is no `u32`.
    fn to_extent(self) -> Result<[u32; 3]> {
        Given::of(self).or([1; 3], "a size")
    }
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Integer for $ty {
            fn widen(self) -> i128 {
                self as i128
            }
        }
        dimensions!(<> $ty, |x| [x]);
    )*};
}

macro_rules! dimensions {
    (<$($parameter:ident),*> $ty:ty, |$pattern:pat_param| [$($axis:expr),+]) => {
        impl<$($parameter: Integer),*> Axes for $ty {
            fn axes(self) -> [Option<i128>; 3] {
                let $pattern = self;
                let given = [$($axis.widen()),+];
                std::array::from_fn(|axis| given.get(axis).copied())
            }
        }
        impl<$($parameter: Integer),*> Dimensions for $ty {}
    };
}

integers!(i32, u32, i64, u64, usize);
dimensions!(<X> [X; 1], |[x]| [x]);
dimensions!(<X> [X; 2], |[x, y]| [x, y]);
dimensions!(<X> [X; 3], |[x, y, z]| [x, y, z]);
dimensions!(<X, Y> (X, Y), |(x, y)| [x, y]);
dimensions!(<X, Y, Z> (X, Y, Z), |(x, y, z)| [x, y, z]);
dimensions!(<> UVec2, |v| [v.x, v.y]);
dimensions!(<> UVec3, |v| [v.x, v.y, v.z]);
dimensions!(<> IVec2, |v| [v.x, v.y]);
dimensions!(<> IVec3, |v| [v.x, v.y, v.z]);
dimensions!(<> USizeVec2, |v| [v.x, v.y]);
dimensions!(<> USizeVec3, |v| [v.x, v.y, v.z]);

/// Up to three numbers, or the first that is no `u32`, which is refused when the grid is used.
#[derive(Clone, Copy, Debug)]
enum Given {
    Numbers([Option<u32>; 3]),
    OutOfRange(i128),
}

impl Given {
    fn of(numbers: impl Axes) -> Self {
        let wide = numbers.axes();
        match wide
            .into_iter()
            .flatten()
            .find(|&number| u32::try_from(number).is_err())
        {
            Some(number) => Self::OutOfRange(number),
            None => Self::Numbers(wide.map(|number| number.map(|number| number as u32))),
        }
    }

    /// The numbers, with `missing` for the axes that were left out.
    fn or(&self, missing: [u32; 3], what: &str) -> Result<[u32; 3]> {
        match *self {
            Self::Numbers([x, y, z]) => Ok([
                x.unwrap_or(missing[0]),
                y.unwrap_or(missing[1]),
                z.unwrap_or(missing[2]),
            ]),
            Self::OutOfRange(number) => Err(out_of_range(number, what)),
        }
    }
}

#[cold]
fn out_of_range(number: i128, what: &str) -> Error {
    Error::argument(format!(
        "{what} must be from 0 to {} along each axis, not {number}",
        u32::MAX
    ))
}

/// The threads of a launch.
///
/// Wherever a grid is expected, [`Dimensions`] stand for exactly that many threads. There is no limit on the
/// number of groups, and a grid may be empty.
#[derive(Clone, Debug)]
#[must_use]
pub struct Grid {
    size: Size,
    group_size: Option<Given>,
    range: Option<Range<Given>>,
}

#[derive(Clone, Debug)]
enum Size {
    Threads(Given),
    Groups(Given),
    Indirect { counts: Resource, offset: u64 },
}

impl<D: Dimensions> From<D> for Grid {
    fn from(threads: D) -> Self {
        Self::threads(threads)
    }
}

impl From<&Grid> for Grid {
    fn from(grid: &Grid) -> Self {
        grid.clone()
    }
}

impl Grid {
    fn new(size: Size) -> Self {
        Self {
            size,
            group_size: None,
            range: None,
        }
    }

    /// Exactly these threads: groups at the edges may be partial. Metal's `dispatchThreads`.
    pub fn threads(threads: impl Dimensions) -> Self {
        Self::new(Size::Threads(Given::of(threads)))
    }

    /// Whole groups. Unity's `Dispatch`, and Metal's `dispatchThreadgroups`.
    pub fn groups(groups: impl Dimensions) -> Self {
        Self::new(Size::Groups(Given::of(groups)))
    }

    /// Whole groups, as many as three `u32`s say that start at element `index` of `counts` when the launch
    /// begins. An earlier kernel can write them, and nothing is read back.
    pub fn indirect<T: GpuData>(counts: &Buffer<T>, index: usize) -> Self {
        let offset = (index as u64).saturating_mul(Buffer::<T>::STRIDE as u64);
        Self::new(Size::Indirect {
            counts: counts.resource().clone(),
            offset,
        })
    }

    /// The size of a group, for a kernel whose source does not fix it.
    pub fn group_size(self, threads: impl Dimensions) -> Self {
        Self {
            group_size: Some(Given::of(threads)),
            ..self
        }
    }

    /// Runs only the threads whose global ids lie in `ids`. Their ids, and the size of the grid as they see
    /// it, stay as they are. An axis that is left out runs whole.
    ///
    /// If the kernel has barriers, shared memory or subgroup operations, the range must hold whole groups.
    pub fn range<D: Dimensions>(self, ids: Range<D>) -> Self {
        Self {
            range: Some(Given::of(ids.start)..Given::of(ids.end)),
            ..self
        }
    }

    pub(crate) fn chosen_group_size(&self) -> Result<Option<[u32; 3]>> {
        self.group_size
            .as_ref()
            .map(|size| size.or([1; 3], "a group size"))
            .transpose()
    }

    /// How many axes there are, up to the last that is longer than one.
    pub(crate) fn rank(&self) -> usize {
        match &self.size {
            Size::Threads(Given::Numbers(counts)) | Size::Groups(Given::Numbers(counts)) => {
                counts
                    .iter()
                    .rposition(|count| count.is_some_and(|count| count > 1))
                    .unwrap_or(0)
                    + 1
            }
            _ => 1,
        }
    }

    pub(super) fn threads_on(&self, device: &Device, group_size: [u32; 3]) -> Result<Threads> {
        let threads = match &self.size {
            Size::Threads(threads) => threads.or([1; 3], "the number of threads")?,
            Size::Groups(groups) => {
                let mut threads = groups.or([1; 3], "the number of groups")?;
                for (count, size) in threads.iter_mut().zip(group_size) {
                    let product = u64::from(*count) * u64::from(size);
                    let too_many = |_| out_of_range(product.into(), "the number of threads");
                    *count = product.try_into().map_err(too_many)?;
                }
                threads
            }
            Size::Indirect { counts, offset } => {
                self.check_indirect(device, counts, *offset)?;
                return Ok(Threads::Indirect {
                    memory: counts.memory().clone(),
                    offset: counts.offset() + offset,
                });
            }
        };
        let mut grid = warpweft_ir::Grid::of_threads(threads);
        if let Some(range) = &self.range {
            grid.start = range.start.or(grid.start, "the start of a range")?;
            grid.end = range.end.or(grid.end, "the end of a range")?;
            if (0..3).any(|axis| grid.start[axis] > grid.end[axis] || grid.end[axis] > threads[axis]) {
                return Err(Error::argument(format!(
                    "the ids {:?}..{:?} are not a range within a grid of {threads:?} threads",
                    grid.start, grid.end
                )));
            }
        }
        Ok(Threads::Direct(grid))
    }

    fn check_indirect(&self, device: &Device, counts: &Resource, offset: u64) -> Result<()> {
        check_device(counts, device, "the buffer of group counts")?;
        let size = counts.size();
        if self.range.is_some() {
            Err(Error::argument("an indirect launch cannot have a range"))
        } else if !counts.is_aligned(offset, 4) {
            Err(Error::argument(format!(
                "group counts must start at a multiple of 4 bytes, not at {}",
                counts.offset().saturating_add(offset)
            )))
        } else if offset.saturating_add(12) > size {
            Err(Error::argument(format!(
                "three group counts take 12 bytes from byte {offset}, but their buffer has {size}"
            )))
        } else {
            Ok(())
        }
    }
}
