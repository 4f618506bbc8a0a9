//! What a kernel's code allows, and what would suit it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Variance;
use crate::passes::launch_invariants;
use crate::{Axis, BinaryOp, Input, Instruction, Kernel, Op, ResourceKind, Value};

/// Up to this many instructions, a thread without loops costs little more than its accesses.
const LIGHT_SIZE: usize = 160;
/// The most instructions that interleaving may make. Beyond, registers and compile time cost more than it gains.
const INTERLEAVED_SIZE: usize = 800;
/// The same for a stencil, most of whose copies turn out to be shared.
const INTERLEAVED_STENCIL_SIZE: usize = 5000;
/// Light threads fill the memory bus with this many bytes of loads each. More copies only take longer to compile.
const BYTES_IN_FLIGHT: u32 = 32;
/// A stencil has at least this many loads.
const STENCIL_LOADS: usize = 6;

/// The facts about a prepared kernel that decide how its threads may be arranged.
#[derive(Clone, Debug)]
pub struct Survey {
    /// Whether threads depend on their group: through a barrier, shared memory or their subgroup.
    pub cooperates: bool,
    /// Whether threads may signal one another: fences, coherent accesses, or atomics in a loop.
    pub signals: bool,
    /// The axes along which every thread does the same, and doing it twice changes nothing.
    pub repeats: [bool; 3],
    /// How many threads along each axis are best run as one.
    pub(super) copies: [u32; 3],
    pub(super) is_light: bool,
    /// The best width for a group in a grid of several dimensions.
    pub(super) row_width: u32,
}

/// The facts that one walk over the instructions gathers.
#[derive(Default)]
struct Uses {
    cooperates: bool,
    axes: [bool; 3],
    read: FxHashSet<u32>,
    written: FxHashSet<u32>,
    loads: usize,
    /// The bytes loaded from each element, by slot and by the values that index it.
    elements: FxHashMap<(u32, Vec<Value>), u32>,
    has_atomics: bool,
    has_loops: bool,
    has_private_memory: bool,
    signals: bool,
}

impl Survey {
    pub fn of(kernel: &Kernel) -> Self {
        let mut uses = Uses::default();
        kernel
            .body
            .walk(&mut |instruction| uses.note(kernel, instruction));
        let (invariant, mut size) = (launch_invariants(kernel, true), 0);
        kernel.body.walk(&mut |instruction| {
            size += usize::from(
                !instruction
                    .results
                    .first()
                    .is_some_and(|result| invariant[result.index()]),
            );
        });

        let is_idempotent = !uses.has_atomics && !uses.signals && uses.read.is_disjoint(&uses.written);
        let diverges = uses.has_loops && has_divergent_loop(kernel, &Variance::within_group(kernel));
        let may_interleave = !(uses.signals || uses.has_private_memory || diverges);
        let is_light = size <= LIGHT_SIZE && !uses.has_loops;
        let bytes = if is_light { uses.streamed_bytes() } else { 0 };
        let copies = |axis: Axis| {
            // Copies along a row lie a whole group apart, and share nothing.
            let is_stencil =
                axis != Axis::X && uses.loads >= STENCIL_LOADS && looks_at_neighbours(kernel, axis);
            let limit = if is_stencil {
                INTERLEAVED_STENCIL_SIZE
            } else {
                INTERLEAVED_SIZE
            };
            let fits = |&copies: &u32| size * copies as usize <= limit && bytes * copies <= BYTES_IN_FLIGHT;
            (may_interleave && uses.axes[axis as usize])
                .then(|| [4, 2].into_iter().find(fits))
                .flatten()
                .unwrap_or(1)
        };
        Self {
            cooperates: uses.cooperates,
            signals: uses.signals,
            repeats: uses.axes.map(|is_read| is_idempotent && !is_read),
            copies: Axis::ALL.map(copies),
            is_light,
            row_width: match uses.loads {
                // Threads that lie close together leave a loop at about the same time.
                _ if diverges => 8,
                // A stream wants long rows, and a stencil a tile whose rows it reads again.
                0..=3 => 128,
                _ => 32,
            },
        }
    }
}

impl Uses {
    /// The bytes that a thread needs from memory. Other elements of the same slot are its neighbours', and cached.
    fn streamed_bytes(&self) -> u32 {
        let mut largest = FxHashMap::default();
        for (&(slot, _), &bytes) in &self.elements {
            let most = largest.entry(slot).or_insert(0);
            *most = bytes.max(*most);
        }
        largest.values().sum()
    }

    fn note(&mut self, kernel: &Kernel, Instruction { op, results, .. }: &Instruction) {
        match op {
            Op::Barrier | Op::SubgroupBarrier | Op::Subgroup(..) => self.cooperates = true,
            Op::Input(Input::SubgroupLane | Input::SubgroupId) => self.cooperates = true,
            Op::Input(input) => {
                for axis in Axis::ALL {
                    self.axes[axis as usize] |= differs_along(*input, axis, kernel.group_size);
                }
            }
            Op::Fence => self.signals = true,
            Op::Loop { body, .. } => {
                self.has_loops = true;
                self.signals |= body.any(&|op| matches!(op, Op::Atomic(..)));
            }
            _ => {}
        }
        let Some(access) = op.access() else { return };
        self.signals |= access.coherent;
        self.has_atomics |= matches!(op, Op::Atomic(..));
        match access.address.target.fixed().map(|id| &kernel.resource(id).kind) {
            Some(ResourceKind::Shared { .. }) => self.cooperates = true,
            Some(ResourceKind::Private { .. }) => self.has_private_memory = true,
            Some(&ResourceKind::Buffer { slot, .. } | &ResourceKind::Texture { slot, .. }) => {
                if op.written().is_some() {
                    self.written.insert(slot);
                } else {
                    self.read.insert(slot);
                    self.loads += 1;
                    let indices = access.address.terms.iter().map(|term| term.index).collect();
                    *self.elements.entry((slot, indices)).or_default() +=
                        access.element.size() * results.len() as u32;
                }
            }
            _ => {}
        }
    }
}

/// Whether two threads whose global ids differ only along `axis` may see different values of `input`.
pub(super) fn differs_along(input: Input, axis: Axis, group_size: [u32; 3]) -> bool {
    let is_wide = group_size[axis as usize] > 1;
    match input {
        Input::GlobalId(along) | Input::GroupId(along) => along == axis,
        Input::LocalId(along) => along == axis && is_wide,
        Input::LocalIndex => is_wide,
        _ => false,
    }
}

/// Whether the kernel adds several constants to its id along `axis`.
fn looks_at_neighbours(kernel: &Kernel, axis: Axis) -> bool {
    let (mut ids, mut neighbours) = (FxHashSet::default(), 0);
    kernel.body.walk(&mut |instruction| match instruction.op {
        Op::Input(input) if input == Input::GlobalId(axis) => ids.extend(instruction.results.iter().copied()),
        Op::Convert(id) if ids.contains(&id) => ids.extend(instruction.results.iter().copied()),
        Op::Binary(BinaryOp::Add, id, step) if ids.contains(&id) && kernel.constant_of(step).is_some() => {
            neighbours += 1
        }
        _ => {}
    });
    neighbours > 1
}

fn has_divergent_loop(kernel: &Kernel, variance: &Variance) -> bool {
    kernel
        .body
        .any(&|op| matches!(op, Op::Loop { .. }) && variance.diverges(op))
}
