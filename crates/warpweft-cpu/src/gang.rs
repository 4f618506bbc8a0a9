//! How threads are put into gangs, which are the threads that run together in the lanes of a few vectors.

use warpweft_backend::interrupt_flag;
use warpweft_ir::analysis::{Among, Cooperation, Interval, Ranges, Reduction, Uniformity};
use warpweft_ir::passes::schedule::derive_group_count;
use warpweft_ir::passes::{rewrite, simplify};
use warpweft_ir::{
    Axis, BinaryOp, Builder, Error, Grid, Input, Instruction, Kernel, Op, ResourceId, Value, Values,
};

use crate::layout::MAX_WIDTH;
use crate::machine::QUAD;

const SUBGROUP_SIZE: u32 = MAX_WIDTH as u32;

/// A row of fewer threads is too short for a gang, if another axis is longer.
const SHORT_ROW: u32 = 8;

/// The most vectors in a gang that need not be a subgroup.
const MAX_PARTS: usize = 4;

/// The largest buffer that is copied for each core.
const MAX_COPY_SIZE: u64 = 1 << 19;

/// Below this, sizes and ids leave room for any arithmetic on addresses in 32 bits.
pub const SMALL: u64 = (1 << 31) - (1 << 16);

/// What may be chosen freely about how a kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The threads of a gang: whole vectors of them, or one.
    pub width: usize,
    /// The words of each of its vectors.
    pub words: usize,
    /// Whether one core runs the launch, so that its atomics need no locks.
    pub is_alone: bool,
}

/// Everything about a launch that its machine code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub arrangement: Arrangement,
    pub shape: Shape,
    /// Whether any binding or id is not [`SMALL`].
    pub is_large: bool,
    /// Whether every lane of every gang has a thread.
    pub is_whole: bool,
    /// A bit for each resource that is a [`Reduction`] with a copy for each core.
    pub privatised: u64,
    /// Whether loops watch for an interrupt.
    pub polls: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// Threads are independent. A call runs a row of them along this axis, one gang after the other.
    Rows(Axis),
    /// Threads cooperate. A call runs one group, all its gangs from one barrier to the next.
    Groups,
}

impl Plan {
    /// The vectors of a gang.
    pub fn parts(&self) -> usize {
        self.shape.width.div_ceil(self.shape.words)
    }

    pub fn width(&self) -> usize {
        self.shape.width
    }

    pub fn words(&self) -> usize {
        self.shape.words
    }

    pub fn is_privatised(&self, resource: ResourceId) -> bool {
        self.privatised.unbounded_shr(resource.0) & 1 == 1
    }

    /// How values step across the lanes of a gang, once the kernel's ids have been [derived](derive_ids).
    pub fn uniformity(&self, kernel: &Kernel) -> Uniformity {
        if self.width() == 1 {
            return Uniformity::of_one_thread(kernel);
        }
        Uniformity::of(kernel, Among::Subgroup, |input| match input {
            Input::SubgroupLane => Some(1),
            Input::GlobalId(axis) => Some((self.arrangement == Arrangement::Rows(axis)).into()),
            _ => Some(0),
        })
    }

    /// The bounds of values in every lane, whether it has a thread or not.
    pub fn ranges(&self, kernel: &Kernel) -> Ranges {
        let below = |count: u64| Some(Interval::new(0, i128::from(count) - 1));
        Ranges::of(kernel, |op, ty| match op {
            Op::Input(Input::SubgroupLane) => below(self.width() as u64),
            Op::Input(Input::SubgroupId) => below(self.gangs(kernel) as u64),
            Op::Input(_) if !self.is_large => below(SMALL + self.width() as u64 + 1),
            Op::Input(_) => Some(Interval::of_type(ty)),
            // A routine does these, and leaves idle lanes out.
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) if ty.size() == 8 => Some(Interval::of_type(ty)),
            _ => None,
        })
    }

    /// The gangs that run at once.
    pub fn gangs(&self, kernel: &Kernel) -> usize {
        match self.arrangement {
            Arrangement::Rows(_) => 1,
            Arrangement::Groups => (kernel.group_threads() as usize).div_ceil(self.width()),
        }
    }
}

/// Makes the plans for one optimised kernel.
pub struct Planner {
    pub cooperation: Cooperation,
    pub reductions: Vec<Reduction>,
    group_size: [u32; 3],
    /// Of the guess.
    width: usize,
    /// Of the widest vectors.
    words: usize,
    has_loops: bool,
    has_subgroups: bool,
    /// How many of its instructions are atomics that other cores could see.
    locks: u64,
}

/// The fewest and the most threads in a gang of vectors, on a processor whose widest have this many words.
fn width_limits(words: usize) -> (usize, usize) {
    (words.min(2 * QUAD), MAX_WIDTH.min(MAX_PARTS * words))
}

impl Planner {
    /// For a processor whose widest vectors have this many words.
    pub fn new(kernel: &Kernel, words: usize) -> Self {
        let cooperation = Cooperation::of(kernel);
        let [row, height, depth] = kernel.group_size.map(|size| size as usize);
        let (least, most) = width_limits(words);
        let has_subgroups = kernel.body.ops().any(Op::holds_subgroup_op);
        let mut locks = 0;
        kernel.body.walk(&mut |Instruction { op, .. }| {
            let is_bound = op
                .resource()
                .is_some_and(|id| kernel.resource(id).slot().is_some());
            locks += u64::from(is_bound && matches!(op, Op::Atomic(..)));
        });
        let width = if has_subgroups {
            MAX_WIDTH
        } else if !cooperation.keeps_groups {
            2 * words
        } else if height * depth == 1 {
            row.next_power_of_two().clamp(least, most)
        } else if row.is_multiple_of(least) {
            // A gang that stays within one row of the group has contiguous accesses.
            most.min(1 << row.trailing_zeros())
        } else {
            2 * least
        };
        Self {
            cooperation,
            reductions: match kernel.is_relaxed {
                true => Reduction::find_with_floats(kernel),
                false => Reduction::find(kernel),
            },
            locks,
            group_size: kernel.group_size,
            width,
            words,
            has_subgroups,
            has_loops: kernel.body.holds_loop(),
        }
    }

    fn shape(&self, width: usize, is_alone: bool) -> Shape {
        Shape {
            width,
            words: width.clamp(QUAD, self.words),
            is_alone,
        }
    }

    /// The shape that a kernel starts with.
    pub fn guess(&self, cores: usize) -> Shape {
        self.shape(self.width, self.locks > 0 && cores == 1)
    }

    /// Those that are worth timing beside `best`.
    pub fn shapes(&self, best: Shape, cores: usize) -> Vec<Shape> {
        let (least, most) = width_limits(self.words);
        let widths = [1, 4, 8, 16, 32].into_iter().filter(|&width| match width {
            _ if self.has_subgroups => width == MAX_WIDTH,
            1 => !self.cooperation.keeps_groups,
            _ => (least..=most).contains(&width),
        });
        let mut shapes: Vec<_> = widths.map(|width| self.shape(width, best.is_alone)).collect();
        if self.words > 2 * QUAD && self.width > 2 * QUAD {
            let width = if self.has_subgroups { MAX_WIDTH } else { 4 * QUAD };
            shapes.push(Shape {
                width,
                words: 2 * QUAD,
                ..best
            });
        }
        if self.locks > 0 && cores > 1 {
            shapes.push(Shape {
                is_alone: !best.is_alone,
                ..best
            });
        }
        shapes
    }

    /// The plan for running `part` of a grid from this thread. `sizes` are those of the slots.
    pub fn plan(&self, shape: Shape, grid: &Grid, part: &Grid, sizes: &[u64]) -> Plan {
        let (extents, width) = (self.extents(grid), shape.width as u32);
        let (arrangement, is_whole) = if self.cooperation.keeps_groups {
            let is_aligned = |ids: [u32; 3]| {
                ids.iter()
                    .zip(self.group_size)
                    .all(|(id, size)| id.is_multiple_of(size))
            };
            let threads: u32 = self.group_size.iter().product();
            (
                Arrangement::Groups,
                [grid.start, grid.end, part.start, part.end]
                    .into_iter()
                    .all(is_aligned)
                    && threads.is_multiple_of(width),
            )
        } else {
            let fills_a_vector = |axis: &Axis| extents[*axis as usize] >= SHORT_ROW;
            let axis = Axis::ALL.into_iter().find(fills_a_vector).unwrap_or(Axis::X);
            (
                Arrangement::Rows(axis),
                [extents, self.extents(part)]
                    .iter()
                    .all(|extents| extents[axis as usize].is_multiple_of(width)),
            )
        };
        let threads = extents.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let pays = |reduction: &&Reduction| {
            let size = sizes.get(reduction.slot as usize);
            !shape.is_alone
                && size.is_some_and(|&size| {
                    size <= threads.saturating_mul(self.locks).clamp(4096, MAX_COPY_SIZE)
                })
        };
        let privatised = self.reductions.iter().filter(pays);
        Plan {
            arrangement,
            shape,
            is_large: grid
                .end
                .map(u64::from)
                .iter()
                .chain(sizes)
                .any(|&number| number >= SMALL),
            is_whole,
            polls: self.has_loops && interrupt_flag().is_some(),
            privatised: privatised
                .map(|reduction| 1u64.unbounded_shl(reduction.resource.0))
                .sum(),
        }
    }

    /// The independent threads along each axis, without those that only repeat others.
    pub fn extents(&self, grid: &Grid) -> [u32; 3] {
        std::array::from_fn(|axis| {
            if self.cooperation.repeats[axis] {
                1
            } else {
                grid.end[axis] - grid.start[axis]
            }
        })
    }
}

/// Derives a thread's ids from those that the lane stage has: the global id in a row, and otherwise the
/// group's id with the gang's number and the lane, which it calls `SubgroupId` and `SubgroupLane`.
pub fn derive_ids(kernel: Kernel, plan: &Plan) -> Result<Kernel, Error> {
    let is_row = matches!(plan.arrangement, Arrangement::Rows(_));
    let is_derived = |op: &Op| match op {
        Op::Input(Input::GlobalId(_)) => !is_row,
        Op::Input(Input::ThreadCount(_)) => false,
        _ => matches!(op, Op::Input(_)),
    };
    if !kernel.body.any(&is_derived) {
        return Ok(kernel);
    }
    let ids = Ids {
        size: kernel.group_size,
        plan,
    };
    simplify(rewrite(kernel, |builder, instruction| match instruction.op {
        Op::Input(input) => Some(Values::from_elem(ids.derive(builder, input), 1)),
        _ => None,
    })?)
}

struct Ids<'a> {
    size: [u32; 3],
    plan: &'a Plan,
}

impl Ids<'_> {
    fn derive(&self, b: &mut Builder, input: Input) -> Value {
        let is_row = matches!(self.plan.arrangement, Arrangement::Rows(_));
        let size = |axis: Axis| self.size[axis as usize];
        match input {
            Input::GroupCount(axis) => derive_group_count(b, axis, self.size),
            Input::SubgroupSize => b.constant(SUBGROUP_SIZE),
            Input::SubgroupLane | Input::SubgroupId if self.plan.width() == MAX_WIDTH && !is_row => {
                b.input(input)
            }
            Input::SubgroupLane => self.scaled(b, Input::LocalIndex, BinaryOp::Rem, SUBGROUP_SIZE),
            Input::SubgroupId => self.scaled(b, Input::LocalIndex, BinaryOp::Div, SUBGROUP_SIZE),
            Input::LocalId(axis) if is_row => {
                self.scaled(b, Input::GlobalId(axis), BinaryOp::Rem, size(axis))
            }
            Input::GroupId(axis) if is_row => {
                self.scaled(b, Input::GlobalId(axis), BinaryOp::Div, size(axis))
            }
            Input::LocalIndex if is_row => {
                let zero = b.constant(0u32);
                Axis::ALL.into_iter().rev().fold(zero, |index, axis| {
                    let (size, local) = (b.constant(size(axis)), self.derive(b, Input::LocalId(axis)));
                    b.fma(index, size, local)
                })
            }
            Input::LocalIndex => {
                let (first, lane) = self.first_and_lane(b);
                b.add(first, lane)
            }
            Input::LocalId(axis) => self.local_id(b, axis),
            Input::GlobalId(axis) if !is_row => {
                let first = self.scaled(b, Input::GroupId(axis), BinaryOp::Mul, size(axis));
                let local = self.local_id(b, axis);
                b.add(first, local)
            }
            _ => b.input(input),
        }
    }

    fn scaled(&self, b: &mut Builder, input: Input, op: BinaryOp, number: u32) -> Value {
        let value = self.derive(b, input);
        b.binary_with(op, value, number)
    }

    /// The local index of the gang's first thread, and the thread's distance from it.
    fn first_and_lane(&self, b: &mut Builder) -> (Value, Value) {
        let gang = b.input(Input::SubgroupId);
        (
            b.binary_with(BinaryOp::Mul, gang, self.plan.width() as u32),
            b.input(Input::SubgroupLane),
        )
    }

    fn local_id(&self, b: &mut Builder, axis: Axis) -> Value {
        let (first, lane) = self.first_and_lane(b);
        let (faster, slower) = (&self.size[..axis as usize], &self.size[axis as usize + 1..]);
        let (pitch, size) = (faster.iter().product::<u32>(), self.size[axis as usize]);
        let width = self.plan.width() as u32;
        let is_shared_by_gang = pitch.is_multiple_of(width);
        let is_contiguous = pitch == 1 && size.is_multiple_of(width);
        if is_contiguous && size == width {
            return lane;
        }
        let index = if is_shared_by_gang || is_contiguous {
            first
        } else {
            b.add(first, lane)
        };
        let mut id = b.binary_with(BinaryOp::Div, index, pitch);
        if slower.iter().any(|&size| size > 1) || size == 1 {
            id = b.binary_with(BinaryOp::Rem, id, size);
        }
        if is_contiguous { b.add(id, lane) } else { id }
    }
}
