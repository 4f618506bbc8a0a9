//! Guesses, from a kernel's code, which arrangement of its threads is fastest.

use rustc_hash::FxHashMap;

use super::choices::Copies;
use super::{arrays, groups, records};
use crate::analysis::{
    AffineForms, Coefficient, Cooperation, Resources, Uniformity, differs_along, launch_invariants,
};
use crate::{Axis, BinaryOp, Instruction, Kernel, Op, Value};

/// Up to this many instructions, a thread without loops costs little more than its accesses.
const LIGHT_SIZE: usize = 160;
/// The most instructions that interleaving may make. Beyond, registers and compile time cost more than it gains.
const INTERLEAVED_SIZE: usize = 800;
/// A stencil may make this many for each of its loads, since its copies share most of those.
const SIZE_FOR_A_LOAD: usize = 64;
/// The largest thread that runs in a box of sixteen.
const TILED_SIZE: usize = 320;
/// Light threads fill the memory bus with this many bytes of loads each. More copies only take longer to compile.
const BYTES_IN_FLIGHT: u32 = 32;
/// Private arrays of up to this many bytes cost less to zero than to keep track of.
const ZEROED_SIZE: u64 = 256;
/// A stencil has at least this many loads.
const STENCIL_LOADS: usize = 6;

pub(super) const BOX_WIDTH: u32 = 32;

/// What suits the threads of a kernel.
#[derive(Clone, Debug)]
pub(super) struct Preferences {
    /// The ways to run several threads as one that would pay, the best first.
    pub interleavings: Vec<Copies>,
    /// Whether several threads, or groups if they cooperate, can run as one at all.
    pub may_merge: bool,
    /// The instructions of a thread.
    pub size: usize,
    pub is_light: bool,
    pub has_records: bool,
    pub zeroes_lazily: bool,
    /// Whether a thread compares its position with a constant, as at the edges of a grid.
    pub tests_edges: bool,
    /// The best width for a group in a grid of several dimensions.
    pub row_width: u32,
    /// Whether the first of the interleavings is a box, which likes rows of [`BOX_WIDTH`] instead.
    pub has_box: bool,
}

/// What a thread costs.
#[derive(Default)]
struct Cost {
    /// Its instructions, without those that the host will run.
    size: usize,
    loads: usize,
    /// The bytes loaded from each element, by slot and by the values that index it.
    elements: FxHashMap<(u32, Vec<Value>), u32>,
}

impl Preferences {
    pub fn of(kernel: &Kernel, cooperation: Cooperation) -> Self {
        let (cost, is_loop) = (Cost::of(kernel), |op: &Op| matches!(op, Op::Loop { .. }));
        let has_loops = kernel.body.holds_loop();
        let diverges = has_loops && {
            let uniformity = Uniformity::within_group(kernel);
            kernel.body.any(&|op| is_loop(op) && uniformity.diverges(op))
        };
        let has_arrays = Resources::of(kernel)
            .accessed(kernel)
            .any(|(_, resource)| resource.is_private());
        // Threads that may wait for one another must be able to run at the same time, and those that run in turn would
        // find one another's values in their arrays.
        let may_merge = match cooperation {
            Cooperation { signals: true, .. } => false,
            Cooperation {
                keeps_groups: true, ..
            } => groups::keeps_together(kernel),
            _ => !has_arrays,
        };
        let may_interleave = may_merge && !diverges && !cooperation.keeps_groups;
        let is_light = cost.size <= LIGHT_SIZE && !has_loops;
        let bytes = if is_light { cost.streamed_bytes() } else { 0 };
        let copies = |axis: Axis| {
            // Copies along a row lie a whole group apart, and share nothing.
            let is_stencil =
                axis != Axis::X && cost.loads >= STENCIL_LOADS && looks_at_neighbours(kernel, axis);
            let limit = if is_stencil {
                (SIZE_FOR_A_LOAD * cost.loads).clamp(INTERLEAVED_SIZE, 6 * INTERLEAVED_SIZE)
            } else {
                INTERLEAVED_SIZE
            };
            let fits =
                |&copies: &u32| cost.size * copies as usize <= limit && bytes * copies <= BYTES_IN_FLIGHT;
            let reads_id =
                |op: &Op| matches!(*op, Op::Input(input) if differs_along(input, axis, kernel.group_size));
            (may_interleave && kernel.body.any(&reads_id))
                .then(|| [4, 2].into_iter().find(fits))
                .flatten()
                .unwrap_or(1)
        };
        let may_tile = may_interleave && has_loops && cost.size <= TILED_SIZE;
        let tile = may_tile.then(|| register_tile(kernel)).flatten();
        let transposes = !has_loops && transposes(kernel);
        // Along the slowest axis, a subgroup's accesses stay contiguous, and neighbours share their loads.
        // A transposing subgroup is only a few threads wide, so its copies finish the sectors along x instead.
        let axes = if transposes {
            Axis::ALL
        } else {
            [Axis::Z, Axis::Y, Axis::X]
        };
        let lines = axes.map(|axis| Copies::along(axis, copies(axis)));
        Self {
            interleavings: tile
                .into_iter()
                .chain(lines)
                .filter(|each| each.count() > 1)
                .collect(),
            has_box: tile.is_some(),
            may_merge,
            size: cost.size,
            is_light,
            zeroes_lazily: has_arrays
                && arrays::private_size(kernel) > ZEROED_SIZE
                && arrays::can_zero_lazily(kernel),
            has_records: records::widest_record(kernel, &kernel.body) > 0,
            tests_edges: kernel.input_bounds.exact_threads.is_some() && tests_edges(kernel),
            row_width: match cost.loads {
                // Threads that lie close together leave a loop at about the same time.
                _ if diverges => 8,
                // Where loops walk rows of their own, the source's shape is the best hint.
                _ if has_loops && kernel.group_size[1] > 1 => {
                    kernel.group_size[0].clamp(8, 32).next_power_of_two()
                }
                // A subgroup then covers whole sectors along y.
                _ if transposes => 4,
                // A stream wants long rows, and a stencil a tile whose rows it reads again.
                0..=3 => 128,
                _ => 32,
            },
        }
    }
}

impl Cost {
    fn of(kernel: &Kernel) -> Self {
        let (invariant, mut cost) = (launch_invariants(kernel, true), Self::default());
        kernel.body.walk(&mut |Instruction { op, results, .. }| {
            cost.size += usize::from(!results.first().is_some_and(|result| invariant[result.index()]));
            if let Op::Load(access) = op
                && let Some(slot) = op.resource().and_then(|id| kernel.resource(id).slot())
            {
                let indices = access.address.terms.iter().map(|term| term.index).collect();
                *cost.elements.entry((slot, indices)).or_default() +=
                    access.element.size() * results.len() as u32;
                cost.loads += 1;
            }
        });
        cost
    }

    /// The bytes that a thread needs from memory. Other elements of the same slot are its neighbours', and cached.
    fn streamed_bytes(&self) -> u32 {
        let mut largest = FxHashMap::default();
        for (&(slot, _), &bytes) in &self.elements {
            let most = largest.entry(slot).or_insert(0);
            *most = bytes.max(*most);
        }
        largest.values().sum()
    }
}

/// Whether the kernel adds several constants to its id along `axis`.
fn looks_at_neighbours(kernel: &Kernel, axis: Axis) -> bool {
    let (forms, mut neighbours) = (AffineForms::of(kernel), 0);
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        if let Op::Binary(BinaryOp::Add, ..) = op
            && let Some(form) = forms.get(results[0])
            && form.step_along(axis) == Some(Coefficient::Known(1))
        {
            neighbours += usize::from(matches!(form.offset, Coefficient::Known(offset) if offset != 0));
        }
    });
    neighbours > 1
}

fn tests_edges(kernel: &Kernel) -> bool {
    let forms = AffineForms::of(kernel);
    let is_position = |value| forms.get(value).is_some_and(|form| form.as_uniform().is_none());
    kernel.body.any(&|op| match *op {
        Op::Compare(_, a, b)
        | Op::Binary(BinaryOp::Min | BinaryOp::Max | BinaryOp::Rem | BinaryOp::And, a, b) => [(a, b), (b, a)]
            .iter()
            .any(|&(id, edge)| is_position(id) && kernel.constant_of(edge).is_some()),
        _ => false,
    })
}

/// Whether some access is contiguous along y, and scattered along x.
fn transposes(kernel: &Kernel) -> bool {
    const SECTOR: i64 = 32;
    if !kernel
        .body
        .any(&|op| matches!(op, Op::Input(input) if differs_along(*input, Axis::Y, kernel.group_size)))
    {
        return false;
    }
    let forms = AffineForms::of(kernel);
    let is_near =
        |step| matches!(step, Some(Coefficient::Known(bytes)) if (-SECTOR..=SECTOR).contains(&bytes));
    kernel.body.any(&|op| {
        let Some(form) = op.access().and_then(|access| forms.of_address(&access.address)) else {
            return false;
        };
        let [x, y] = [Axis::X, Axis::Y].map(|axis| form.step_along(axis));
        !is_near(x) && is_near(y) && y != Some(Coefficient::Known(0))
    })
}

/// A box of four by four threads, if the loads in loops are shared along two axes, as in a matrix product.
fn register_tile(kernel: &Kernel) -> Option<Copies> {
    let along = Axis::ALL
        .map(|axis| Uniformity::differing_in(kernel, |input| differs_along(input, axis, kernel.group_size)));
    // For each load, the axes along which it differs.
    let mut loads = Vec::new();
    kernel.body.walk(&mut |instruction| {
        let Op::Loop { body, .. } = &instruction.op else {
            return;
        };
        for load in body
            .instructions
            .iter()
            .filter(|inner| matches!(inner.op, Op::Load(_)))
        {
            loads.push(
                along
                    .each_ref()
                    .map(|uniformity| !uniformity.is_uniform(load.results[0])),
            );
        }
    });
    // The loads that sixteen threads make.
    let cost = |Copies(copies): Copies| -> u32 {
        let sharers = |differs: &[bool; 3]| {
            (0..3)
                .filter(|&axis| !differs[axis])
                .map(|axis| copies[axis])
                .product::<u32>()
        };
        loads.iter().map(|differs| 16 / sharers(differs)).sum()
    };
    let is_used = |axis: usize| loads.iter().any(|differs| differs[axis]);
    let best = |candidates: [[u32; 3]; 3]| {
        let applies = |each: &Copies| (0..3).all(|axis| each.0[axis] == 1 || is_used(axis));
        candidates
            .map(Copies)
            .into_iter()
            .filter(applies)
            .min_by_key(|&each| cost(each))
    };
    let line = best([[1, 1, 4], [1, 4, 1], [4, 1, 1]])?;
    best([[1, 4, 4], [4, 1, 4], [4, 4, 1]]).filter(|&tile| 2 * cost(tile) <= cost(line))
}
