//! The argument block of an exported shader, which a host fills by hand.
//!
//! | Bytes | Hold |
//! | --- | --- |
//! | 16 | The threads along x, y and z |
//! | 32 for each slot | Its size in bytes, layers and levels; then at 16 its width, height and depth |
//! | The rest | The kernel's own constants |

use warpweft_ir::passes::schedule::keep_groups;
use warpweft_ir::{
    BinaryOp, Builder, Error, Input, Kernel, Op, Optimised, Physical, Query, ResourceKind, Scalar, Value,
};

use crate::lower::{ArgumentBlock, read_launch_from_memory};
use crate::translate::{ENTRY_POINT, Shader};

const THREADS_SIZE: u32 = 16;
const SLOT_SIZE: u32 = 32;

const BYTES: u32 = 0;
const LAYERS: u32 = 4;
const LEVELS: u32 = 8;
const TEXELS: u32 = 16;

pub(super) struct Interface {
    pub slots: u32,
    constants_size: u32,
}

impl Interface {
    pub fn of(kernel: &Kernel) -> Self {
        Self {
            slots: kernel.slot_count() as u32,
            constants_size: kernel.uniform_size(),
        }
    }

    fn size(&self) -> u32 {
        (slot_start(self.slots) + self.constants_size).next_multiple_of(16)
    }

    /// Makes a kernel read the block, and end the threads beyond the grid.
    pub fn apply(&self, kernel: Optimised) -> Result<Physical, Error> {
        read_launch_from_memory(
            keep_groups(kernel)?.into_kernel(),
            self.size(),
            slot_start(self.slots),
            read,
        )
    }

    pub fn describe(&self, kernel: &Kernel, shader: &Shader) -> String {
        let [x, y, z] = kernel.group_size;
        let mut lines = vec![
            format!("`{}`, compiled by warpweft.", kernel.name),
            format!("The entry point is `{ENTRY_POINT}`, and each group runs {x} x {y} x {z} threads."),
            String::new(),
            format!("`arguments` holds {} bytes:", self.size()),
            "     0  u32 x 3  the threads along x, y and z".into(),
        ];
        let is_bound = |slot| shader.buffers.iter().any(|buffer| buffer.binding == slot);
        let (mut constants, mut bindings) = (Vec::new(), Vec::new());
        for resource in &kernel.resources {
            let name = &resource.name;
            match resource.kind {
                ResourceKind::Buffer { slot, .. } => {
                    lines.push(format!("{:6}  u32      the bytes in `{name}`", slot_start(slot)));
                }
                ResourceKind::Texture { slot, .. } => {
                    let start = slot_start(slot);
                    lines.push(format!(
                        "{start:6}  u32 x 3  the bytes, layers and levels of `{name}`"
                    ));
                    lines.push(format!(
                        "{:6}  u32 x 3  its width, height and depth",
                        start + TEXELS
                    ));
                }
                ResourceKind::Uniform { offset, size } => {
                    let start = slot_start(self.slots) + offset;
                    constants.push(format!("{start:6}  {:7}  `{name}`", format!("{size} B")));
                }
                _ => {}
            }
            if let Some(slot) = resource.slot().filter(|&slot| is_bound(slot)) {
                bindings.push(format!("Buffer {slot} is `{name}`."));
            }
        }
        lines.extend(constants.into_iter().chain([String::new()]).chain(bindings));
        let comment = |line: &String| format!("// {line}").trim_end().to_owned() + "\n";
        lines.iter().map(comment).collect::<String>() + "\n"
    }
}

fn slot_start(slot: u32) -> u32 {
    THREADS_SIZE + slot * SLOT_SIZE
}

fn read(b: &mut Builder, block: ArgumentBlock, op: &Op) -> Option<Value> {
    let word = |b: &mut Builder, offset| block.read(b, offset, Scalar::U32);
    Some(match *op {
        Op::Input(Input::ThreadCount(axis) | Input::RangeEnd(axis)) => word(b, 4 * axis as u32),
        Op::Input(Input::RangeStart(_)) => b.constant(0u32),
        Op::Query(target, query) => {
            let start = slot_start(b.kernel().resource(target.fixed()?).slot()?);
            read_extent(b, query, |b, offset| word(b, start + offset))
        }
        _ => return None,
    })
}

fn read_extent(b: &mut Builder, query: Query, word: impl Fn(&mut Builder, u32) -> Value) -> Value {
    match query {
        Query::Size | Query::WindowSize => {
            // A known limit lets arithmetic on the size stay within a word.
            let size = word(b, BYTES);
            let size = b.binary_with(BinaryOp::Min, size, i32::MAX);
            b.convert(size, Scalar::U64)
        }
        Query::WindowStart | Query::Shift => b.constant(0u64),
        Query::Texels(axis) => word(b, TEXELS + 4 * axis as u32),
        Query::Layers => word(b, LAYERS),
        Query::Levels => word(b, LEVELS),
        Query::LevelStart(level) => (0..level).fold(b.constant(0u32), |start, earlier| {
            let texels = (0..3).fold(word(b, LAYERS), |texels, axis| {
                let full = word(b, TEXELS + 4 * axis);
                let halved = b.binary_with(BinaryOp::Shr, full, earlier);
                let extent = b.binary_with(BinaryOp::Max, halved, 1u32);
                b.mul(texels, extent)
            });
            b.add(start, texels)
        }),
    }
}
