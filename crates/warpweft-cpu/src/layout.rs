//! The memory that generated code works in: one *context* for a call, and one *frame* for each of its gangs.

use warpweft_backend::{Bytes, Quantity, Result};
use warpweft_ir::analysis::Resources;
use warpweft_ir::{Kernel, ResourceKind};

/// The most threads in a gang.
pub const MAX_WIDTH: usize = 32;

/// How far past the end of a padded resource a load may reach. What it finds there is never used.
pub const PADDING: usize = 4 * MAX_WIDTH + 64;
const _: () = assert!(PADDING <= Bytes::PADDING);

/// In the context, three `u64`: the id of the running group, or the global id of the first thread of a row.
pub const IDS: i32 = 0;
/// In the context: the threads or the groups in the row.
pub const ROW_LENGTH: i32 = 24;
/// In the context: the address of the flag that stops the launch, or zero.
pub const INTERRUPT: i32 = 32;
/// In the context: room for one value on its way between two places.
pub const SPARE: i32 = 64;
/// In the context: arrays of one word for each lane, through which lanes are taken one at a time.
pub const PLANES: i32 = 128;
pub const PLANE_SIZE: usize = 4 * MAX_WIDTH;
pub const PLANE_COUNT: usize = 10;
/// In the context: the argument block.
pub const ARGUMENTS: i32 = PLANES + (PLANE_COUNT * PLANE_SIZE) as i32;

/// In a frame: the address at which the gang goes on.
pub const RESUME: i32 = 0;
/// In a frame: the addresses of the frames whose turns come after and before.
pub const NEXT_FRAME: i32 = 8;
pub const PREVIOUS_FRAME: i32 = 16;
/// In a frame: the barriers that the gang has passed but not waited for.
pub const ROUNDS_TO_WAIT: i32 = 24;
/// In a frame: the gang's place in its group.
pub const GANG_NUMBER: i32 = 32;
/// In a frame: a bit for each lane whose thread exists.
pub const EXISTING_LANES: i32 = 40;
/// In a frame: a bit for each lane whose thread had not returned by the end of the last phase.
pub const LIVING_LANES: i32 = 48;
const FRAME_HEADER: u64 = 64;

/// How far past the start of any shared resource a load may reach, whatever its size.
pub const SHARED_PADDING: usize = 1 << 13;

/// Shared memory is zeroed this many bytes at a time.
pub const SHARED_GRANULE: usize = 128;

/// The most private memory of the threads that are running on one core.
const PRIVATE_LIMIT: u64 = 1 << 29;

/// Where a resource is.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    Unused,
    /// Elsewhere. The context holds its address at this offset, and then its size.
    Bound(i32),
    Context(i32),
    /// Interleaved: each word of the resource is a row with one word for each lane.
    Frame(i32),
}

pub struct Layout {
    /// For each resource.
    pub storage: Vec<Storage>,
    /// The part of the context that is zero when a group starts.
    pub shared: std::ops::Range<usize>,
    pub context_size: usize,
    /// The part of a frame that is zero when a gang starts. What it keeps across barriers follows.
    pub private: std::ops::Range<u32>,
}

/// The frames of a call, which follow its context.
pub struct Ring {
    /// Whether a call runs groups. Otherwise it has one gang, which never waits.
    pub runs_groups: bool,
    /// Whether gangs take turns, each with spill slots in its frame. Otherwise the slots follow the frames.
    pub takes_turns: bool,
    pub gangs: usize,
    pub first_frame: usize,
    pub frame_size: usize,
    /// Where the frames and spill slots end, counted from the context.
    pub end: usize,
    /// As in [`Layout`].
    pub shared: std::ops::Range<usize>,
}

impl Ring {
    /// Where a gang's frame starts, counted from the context.
    pub fn frame(&self, gang: usize) -> usize {
        self.first_frame + gang * self.frame_size
    }
}

/// An odd number of cache lines, so that the frames do not all fall in the same sets.
pub fn padded_frame_size(size: usize) -> usize {
    size.next_multiple_of(64) | 64
}

impl Layout {
    /// For a hoisted kernel whose calls have `gangs` gangs of `width` threads.
    pub fn new(kernel: &Kernel, arguments_size: u32, width: usize, gangs: usize) -> Result<Self> {
        let mut storage = vec![Storage::Unused; kernel.resources.len()];
        let resources = Resources::of(kernel);
        let mut context_size = ARGUMENTS as usize + arguments_size as usize;
        let mut frame_size = FRAME_HEADER;
        for (id, resource) in resources.accessed(kernel) {
            match resource.kind {
                ResourceKind::Shared { .. } => {}
                ResourceKind::Uniform { offset, .. } => {
                    storage[id.index()] = Storage::Context(ARGUMENTS + offset as i32)
                }
                ResourceKind::Private { size } => {
                    storage[id.index()] = Storage::Frame(frame_size as i32);
                    frame_size += u64::from(size).next_multiple_of(4) * width as u64;
                }
                _ => {
                    storage[id.index()] = Storage::Bound(context_size as i32);
                    context_size += 16;
                }
            }
        }
        // Private memory is zeroed a vector at a time.
        frame_size = frame_size.next_multiple_of(if width == 1 { 16 } else { 1 });
        if frame_size * gangs as u64 > PRIVATE_LIMIT {
            let needed = (frame_size - FRAME_HEADER) / width as u64;
            let limit = PRIVATE_LIMIT / (width * gangs) as u64;
            return Err(Quantity::PrivateMemory.exceeded("the CPU", &kernel.name, needed, limit));
        }
        let shared_start = context_size.next_multiple_of(64);
        context_size = shared_start;
        for (id, resource) in resources.accessed(kernel) {
            if let ResourceKind::Shared { size } = resource.kind {
                storage[id.index()] = Storage::Context(context_size as i32);
                context_size += (size as usize).next_multiple_of(64);
            }
        }
        context_size = shared_start + (context_size - shared_start).next_multiple_of(SHARED_GRANULE);
        Ok(Self {
            storage,
            shared: shared_start..context_size,
            context_size: (context_size + PADDING).next_multiple_of(64),
            private: FRAME_HEADER as u32..frame_size as u32,
        })
    }
}
